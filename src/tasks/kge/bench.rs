//! The workloads of embeddings: training and ranking.

use super::{KgeData, KgeModel, Settings, source};
use crate::error::Result;
use crate::task::Known;
use crate::task::bench::{Bench, Figure, Measurement, STEPS_PER_ROUND, Workload, measure};

const COMMON: &str = "model.dim=256 model.init_scale=0.04 loss.kind=log-sigmoid loss.negatives=256 \
    loss.temperature=1 train.batch_size=1024 train.optimizer=adagrad train.learning_rate=0.05 \
    eval.max_triples=1024";
const TRANSE_L1: &[&str] = &[COMMON, "model.kind=transe model.norm=1 loss.margin=9"];
const TRANSE_L2: &[&str] = &[COMMON, "model.kind=transe model.norm=2 loss.margin=9"];
const DISTMULT: &[&str] = &[COMMON, "model.kind=distmult loss.margin=0"];

pub const WORKLOADS: &[Workload] = &[
    Workload::new("train-transe-l1", TRANSE_L1),
    Workload::new("train-transe-l2", TRANSE_L2),
    Workload::new("train-distmult", DISTMULT),
    Workload::new("rank-transe-l1", TRANSE_L1),
    Workload::new("rank-transe-l2", TRANSE_L2),
    Workload::new("rank-distmult", DISTMULT),
];

pub fn run(settings: &Settings, bench: &Bench, name: &str) -> Result<Measurement> {
    let data = KgeData::new(settings.clone(), source::read(settings)?);
    bench.workers.run(|worker| {
        let model = KgeModel::new(&data, worker);
        model.check_step_size()?;
        if !name.starts_with("rank-") {
            let figure = Figure::Rate { items: model.batch_size() as f64, unit: "triples/s" };
            return Ok(bench.train(&model, worker, STEPS_PER_ROUND)?.told_as(figure));
        }
        let weights = bench.weights(&model, worker)?;
        let query_set = model.query_set(data.graph.last_answered(), Some(settings.max_triples))?;
        let rank = || model.evaluate(&weights, &query_set, Known::Excluded, |_| Ok(())).map(drop);
        let figure = Figure::Rate { items: query_set.queries.len() as f64, unit: "queries/s" };
        Ok(measure(worker, 1, rank)?.told_as(figure))
    })
}
