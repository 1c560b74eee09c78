//! The workloads of path networks: training and ranking.

use super::{PathData, PathModel, Settings};
use crate::error::Result;
use crate::task::Known;
use crate::task::bench::{Bench, Figure, Measurement, STEPS_PER_ROUND, Workload, measure};
use crate::task::triples::{TripleModel, source};
use std::sync::Arc;

/// The shape of NBFNet (Zhu et al. 2021), with sums.
const NETWORK: &[&str] = &["model.kind=paths model.dim=32  model.layers=6 loss.negatives=32 \
    train.hide=triple train.batch_size=16 train.optimizer=adam train.learning_rate=0.005 eval.max_triples=1024"];

pub const WORKLOADS: &[Workload] =
    &[Workload::new("path-train", NETWORK), Workload::new("path-rank", NETWORK)];

pub fn run(settings: &Settings, bench: &Bench, name: &str) -> Result<Measurement> {
    let data = Arc::new(PathData::new(settings.clone(), source::read(&settings.triples)?, None)?);
    let rate = |items: usize| Figure::Rate { items: items as f64, unit: "queries/s" };
    bench.workers.run(|worker| {
        let model = PathModel::new(data.clone(), worker);
        if name == "path-train" {
            return Ok(bench
                .train(&model, worker, STEPS_PER_ROUND)?
                .told_as(rate(model.batch_size())));
        }
        let weights = bench.weights(&model, worker)?;
        let data = &data.triples;
        let query_set = data.query_set(
            data.graph.last_answered(),
            &data.focus,
            Some(data.settings.max_triples),
        )?;
        let rank = || {
            let exam = data.exam(&query_set, None, Known::Excluded)?;
            <dyn TripleModel>::own_ranks(&model, &weights, &exam, &mut |_| Ok(())).map(drop)
        };
        Ok(measure(worker, 1, rank)?.told_as(rate(query_set.queries.len())))
    })
}
