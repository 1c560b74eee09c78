//! The workloads, as config keys.

use clap::ValueEnum;

const EMBEDDINGS: &str = "model.dim=256 model.init_scale=0.04 loss.kind=log-sigmoid loss.negatives=256 \
    loss.temperature=1 train.batch_size=1024 train.optimizer=adagrad train.learning_rate=0.05 \
    eval.max_triples=1024";
const NODES: &str = "model.layers=3 model.dim=256 model.dropout=0.5 task.target=multi-class \
    train.optimizer=adam train.learning_rate=0.001";
const GRAPHS: &str = "model.layers=5 model.dim=300 model.dropout=0.5 model.batch_norm=true \
    train.batch_size=32 train.optimizer=adam train.learning_rate=0.001";
const EVENTS: &str = "model.kind=tgcn model.dim=32 data.directed=true train.batch_size=10 \
    train.optimizer=adam train.learning_rate=0.001";

#[derive(Clone, Copy, ValueEnum)]
pub enum Name {
    TrainTranseL1,
    TrainTranseL2,
    TrainDistmult,
    RankTranseL1,
    RankTranseL2,
    RankDistmult,
    NodeGcn,
    NodeSage,
    NodeGat,
    GraphGin,
    SampleNeighbours,
    TemporalTgcn,
    UpdateGraph,
}

impl Name {
    /// The config keys of its workload.
    pub fn keys(self, is_sample: bool) -> [&'static str; 2] {
        use Name::*;
        match self {
            TrainTranseL1 | RankTranseL1 => {
                [EMBEDDINGS, "model.kind=transe model.norm=1 loss.margin=9"]
            }
            TrainTranseL2 | RankTranseL2 => {
                [EMBEDDINGS, "model.kind=transe model.norm=2 loss.margin=9"]
            }
            TrainDistmult | RankDistmult => [EMBEDDINGS, "model.kind=distmult loss.margin=0"],
            NodeGcn => [NODES, "model.kind=gcn"],
            NodeSage => [NODES, "model.kind=sage"],
            NodeGat => [NODES, "model.kind=gat model.heads=4 model.attention_dropout=0.5"],
            GraphGin => [GRAPHS, "model.kind=gin"],
            TemporalTgcn if !is_sample => [EVENTS, "graph.window=250000 graph.stride=2500"],
            TemporalTgcn | UpdateGraph => [EVENTS, ""],
            SampleNeighbours => {
                [NODES, "model.kind=sage sampling.fanouts=[15,10,5] train.batch_size=1024"]
            }
        }
    }
}
