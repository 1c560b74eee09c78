//! The workloads of graphs over time: training, and changing the graph.

use super::{Settings, TemporalData, TemporalModel};
use crate::error::Result;
use crate::task::bench::{Bench, Figure, Measurement, Workload, measure};
use graphburn_kernels::Place;
use std::sync::Arc;

const EVENTS: &str = "model.kind=tgcn model.dim=32 data.directed=true train.batch_size=10 \
    train.optimizer=adam train.learning_rate=0.001";
const UPDATES: &str = "update-graph";

pub const WORKLOADS: &[Workload] = &[
    Workload {
        keys_for_data: "graph.window=250000 graph.stride=2500",
        ..Workload::new("temporal-tgcn", &[EVENTS])
    },
    Workload::new(UPDATES, &[EVENTS]),
];

pub fn run(settings: &Settings, bench: &Bench, name: &str) -> Result<Measurement> {
    let data = Arc::new(TemporalData::open(settings, None)?);
    if name == UPDATES {
        return update(data, bench);
    }
    bench.workers.run(|worker| {
        let model = TemporalModel::new(data.clone(), worker)?;
        let figure = Figure::Time { items: model.snapshots_per_step() as f64, unit: "ms/snapshot" };
        Ok(bench.train(&model, worker, 1)?.told_as(figure))
    })
}

/// A round goes through all snapshots and back, and makes each ready for both passes.
fn update(data: Arc<TemporalData>, bench: &Bench) -> Result<Measurement> {
    let worker = bench.workers.alone();
    let last = data.history.count() - 1;
    let model = TemporalModel::new(data, &worker)?;
    let store = model.store()?;
    let cost = measure(&worker, 2 * last.max(1), || {
        for snapshot in (1..=last).chain((0..last).rev()) {
            store.at(snapshot)?.arrange(Place::Sender);
        }
        store.check()
    })?;
    let details = vec![("edges", store.at(last)?.count().into()), ("bytes", store.bytes().into())];
    Ok(Measurement { cost, figure: Figure::Time { items: 1.0, unit: "ms/snapshot" }, details })
}
