//! The workloads of networks: training on nodes and on graphs, and sampling.

use super::sampled::Sampled;
use super::{GnnData, GnnModel, Settings, Store};
use crate::error::{Error, Result};
use crate::task::bench::{Bench, Figure, Measurement, STEPS_PER_ROUND, Workload, measure};
use crate::train::Objective;
use std::sync::Arc;

const NODES: &str = "model.layers=3 model.dim=256 model.dropout=0.5 task.target=multi-class \
    train.optimizer=adam train.learning_rate=0.001";
const GRAPHS: &str = "model.layers=5 model.dim=300 model.dropout=0.5 model.batch_norm=true \
    train.batch_size=32 train.optimizer=adam train.learning_rate=0.001";
const TYPED: &str = "model.kind=rgcn model.layers=3 model.dim=64 model.dropout=0.5 model.init_scale=0.17 \
    train.optimizer=adam train.learning_rate=0.005";
const SAMPLING: &str = "sample-neighbours";

pub const WORKLOADS: &[Workload] = &[
    Workload::new("node-gcn", &[NODES, "model.kind=gcn"]),
    Workload::new("node-sage", &[NODES, "model.kind=sage"]),
    Workload::new("node-gat", &[NODES, "model.kind=gat model.heads=4 model.attention_dropout=0.5"]),
    Workload { keys_for_data: "data.features=none", ..Workload::new("typed-sage", &[TYPED]) },
    Workload::new("graph-gin", &[GRAPHS, "model.kind=gin"]),
    Workload::new(
        SAMPLING,
        &[NODES, "model.kind=sage sampling.fanouts=[15,10,5] train.batch_size=1024"],
    ),
];

pub fn run(settings: &Settings, bench: &Bench, name: &str) -> Result<Measurement> {
    let data = Arc::new(GnnData::open(settings, None, bench.workers)?);
    if name == SAMPLING { sample(&data, bench) } else { train(&data, bench) }
}

fn train(data: &Arc<GnnData>, bench: &Bench) -> Result<Measurement> {
    bench.workers.run(|worker| {
        let model = GnnModel::new(data.clone(), worker)?;
        let epochs = 1.0 / model.steps_per_epoch() as f64;
        let graphs = data.counts()[0] as f64 * epochs;
        let (steps, figure) = match model.padding() {
            Some(_) => (STEPS_PER_ROUND, Figure::Rate { items: graphs, unit: "graphs/s" }),
            None => (1, Figure::Time { items: epochs, unit: "ms/epoch" }),
        };
        Ok(bench.train(&model, worker, steps)?.told_as(figure))
    })
}

fn sample(data: &Arc<GnnData>, bench: &Bench) -> Result<Measurement> {
    let Store::Parts(graph) = &data.graphs else {
        return Err(Error::input("this needs sampling.fanouts"));
    };
    bench.workers.run(|worker| {
        let feed = Sampled::new(data, graph, worker)?;
        let mut steps = 0..;
        let sample =
            || steps.by_ref().take(1).try_for_each(|step| feed.sample("sampling", step).map(drop));
        Ok(measure(worker, 1, sample)?.told_as(Figure::Rate { items: 1.0, unit: "batches/s" }))
    })
}
