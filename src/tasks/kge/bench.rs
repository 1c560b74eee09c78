//! The workloads of embeddings: training and ranking.

use super::{KgeData, KgeModel, Settings};
use crate::error::{Error, Result};
use crate::task::Known;
use crate::task::bench::{Bench, Figure, Measurement, STEPS_PER_ROUND, Workload, measure};
use crate::task::triples::{TripleModel, source};
use graphburn_data::triples::wikikg::Generator;

const COMMON: &str = "model.dim=256 model.init_scale=0.04 loss.kind=log-sigmoid loss.negatives=256 \
    loss.temperature=1 train.batch_size=1024 train.optimizer=adagrad train.learning_rate=0.05 \
    eval.max_triples=1024";
const TRANSE_L1: &[&str] = &[COMMON, "model.kind=transe model.norm=1 loss.margin=9"];
const TRANSE_L2: &[&str] = &[COMMON, "model.kind=transe model.norm=2 loss.margin=9"];
const DISTMULT: &[&str] = &[COMMON, "model.kind=distmult loss.margin=0"];

/// The shape at which Cattaneo et al. (2022) timed their entry.
const WIKIKG: &[&str] = &["model.kind=transe model.dim=256 model.norm=1 model.reciprocal=false \
    model.init_scale=0.0068 model.feature_scale=1 loss.kind=sampled-softmax loss.negatives=1536 \
    loss.answer_negatives=512 loss.group_size=512 loss.l3=1e-6 loss.l3_roles=both train.batch_size=8192 \
    train.queries=tails train.sampling=cube-root train.optimizer=adam train.learning_rate=1e-3 \
    train.epsilon=1.3e-14 store.dtype=f16 eval.max_triples=15000"];
/// The entities of the graph that those workloads generate, if they are given none.
const WIKIKG_ENTITIES: usize = 100_000;

pub const WORKLOADS: &[Workload] = &[
    Workload::new("train-transe-l1", TRANSE_L1),
    Workload::new("train-transe-l2", TRANSE_L2),
    Workload::new("train-distmult", DISTMULT),
    Workload::new("train-wikikg", WIKIKG),
    Workload::new("rank-transe-l1", TRANSE_L1),
    Workload::new("rank-transe-l2", TRANSE_L2),
    Workload::new("rank-distmult", DISTMULT),
    Workload::new("rank-wikikg", WIKIKG),
];

pub fn run(settings: &Settings, bench: &Bench, name: &str) -> Result<Measurement> {
    let mut settings = settings.clone();
    if name.ends_with("-wikikg") && settings.triples.config.data.is_sample() {
        let folder = bench.files.folder.with_file_name("wikikg");
        std::fs::create_dir_all(&folder)
            .and_then(|()| Generator::new(WIKIKG_ENTITIES).write(&folder, |_| ()))
            .map_err(|error| Error::writing(&folder, error))?;
        settings.triples.config.data.path = folder;
    }
    let data = KgeData::new(settings.clone(), source::read(&settings.triples)?)?;
    bench.workers.run(|worker| {
        let model = KgeModel::new(&data, worker);
        model.check_step_size()?;
        if !name.starts_with("rank-") {
            let figure = Figure::Rate { items: model.batch_size() as f64, unit: "triples/s" };
            return Ok(bench.train(&model, worker, STEPS_PER_ROUND)?.told_as(figure));
        }
        let weights = bench.weights(&model, worker)?;
        let data = &data.triples;
        let query_set = data.query_set(
            data.graph.last_answered(),
            &data.focus,
            Some(data.settings.max_triples),
        )?;
        let exam = data.exam(&query_set, None, Known::Excluded)?;
        let rank =
            || <dyn TripleModel>::own_ranks(&model, &weights, &exam, &mut |_| Ok(())).map(drop);
        let figure = Figure::Rate { items: query_set.queries.len() as f64, unit: "queries/s" };
        Ok(measure(worker, 1, rank)?.told_as(figure))
    })
}
