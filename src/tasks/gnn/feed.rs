//! The two ways that graphs reach a network: whole, or as sampled neighbourhoods.

use super::{GnnData, Store, sampled::Sampled, whole::Whole};
use crate::cluster::Worker;
use crate::config::Policy;
use crate::error::Result;
use crate::eval::{Outputs, Stage};
use crate::observer::Watch;
use crate::store::{Caching, Popularity, Weights};
use crate::train::Supervision;
use burn::tensor::Tensor;
use graphburn_data::graphs::{Matrix, Size};
use graphburn_models::network::{GraphBatch, Input, Network, Pass, Training, Width};
use std::sync::Arc;

#[derive(Clone)]
pub struct Step {
    pub nodes: Nodes,
    pub graphs: GraphBatch,
    pub supervision: Supervision,
    pub training: Training,
}

/// What the first layer reads.
#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Nodes {
    Features(Input),
    /// The ids of rows in the last table.
    Learned(Vec<u32>),
}

/// A network with its weights, to predict with.
pub struct Inference<'a> {
    pub network: &'a Network,
    pub weights: &'a Weights,
    /// The values of the network's parameters.
    pub values: Vec<Tensor<2>>,
    /// Where rows leave the network.
    pub stage: Stage,
}

impl Inference<'_> {
    pub fn pass(&self) -> Pass {
        Pass::inference(self.values.clone())
    }

    /// Takes the rows after the last layer on to the stage.
    pub fn finish(&self, embeddings: Tensor<2>, pass: &Pass) -> Tensor<2> {
        match self.stage {
            Stage::Embedding => embeddings,
            Stage::Result => self.network.head(embeddings, pass),
        }
    }
}

/// One worker's feed of `data`.
pub fn open(data: &Arc<GnnData>, worker: &Worker) -> Result<Box<dyn Feed>> {
    Ok(match &data.graphs {
        Store::Whole(graphs) => Box::new(Whole::new(data, graphs, worker)?),
        Store::Parts(graph) => Box::new(Sampled::new(data, graph, worker)?),
    })
}

pub trait Feed: Send + Sync {
    /// The features of a node. If there are none, each node has a learned row.
    fn node_input(&self) -> Option<Width>;

    /// The features of an edge, if there are any that the layers read.
    fn edge_input(&self) -> Option<Width>;

    fn largest_step(&self) -> Size;

    fn steps_per_epoch(&self) -> u64;

    fn step(&self, step: u64) -> Result<Step>;

    /// The examples that this worker takes among `examples`, and their rows.
    fn outputs(
        &self,
        inference: &Inference,
        examples: &[u32],
        watch: &mut dyn Watch,
    ) -> Result<(Vec<u32>, Outputs)>;

    /// The features of these nodes, or the sums of those of these graphs. All workers ask alike.
    fn columns(&self, examples: &[u32]) -> Result<Matrix>;

    /// Each edge that reaches one of these distinct `nodes`: its sender, and the place of that node. All
    /// workers ask alike.
    fn incoming(&self, nodes: &[u32]) -> Result<Vec<[u32; 2]>>;

    /// The share of the node slots that are padding, if batches are padded.
    fn padding(&self) -> Option<f64> {
        None
    }

    fn popularity(&self, _: Policy) -> Result<Vec<Popularity>> {
        Ok(Vec::new())
    }

    fn cache(&self, _: &Arc<Caching>) -> Result<()> {
        Ok(())
    }
}
