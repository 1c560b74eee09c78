//! The two ways that graphs reach a network: whole, or as sampled neighbourhoods.

use super::lesson::Lesson;
use super::{Outputs, Stage};
use crate::config::Policy;
use crate::error::Result;
use crate::learner::Watch;
use crate::rows::Caching;
use crate::weights::Weights;
use graphburn_data::graphs::Size;
use graphburn_models::network::{GraphBatch, Input, Network, Training, Width};
use std::sync::Arc;

pub struct Step {
    pub nodes: Nodes,
    pub graphs: GraphBatch,
    pub lesson: Lesson,
    pub training: Training,
}

/// What the first layer reads.
#[allow(clippy::large_enum_variant)]
pub enum Nodes {
    Features(Input),
    /// These rows of the last table.
    Learned(Vec<u32>),
}

pub trait Feed: Sync {
    /// The features of nodes and of edges. Nodes with none each have a learned row.
    fn widths(&self) -> [Option<Width>; 2];

    fn largest_step(&self) -> Size;

    fn steps_per_epoch(&self) -> u64;

    fn step(&self, step: u64) -> Result<Step>;

    /// The examples that this worker takes among `examples`, and their rows after `stage`.
    fn outputs(
        &self,
        network: &Network,
        weights: &Weights,
        stage: Stage,
        examples: &[u32],
        watch: &mut dyn Watch,
    ) -> Result<(Vec<u32>, Outputs)>;

    /// As [`Task`](crate::learner::Task) has them.
    fn padding(&self) -> Option<f64> {
        None
    }

    fn heat(&self, _: Policy) -> Result<Vec<[u32; 2]>> {
        Ok(Vec::new())
    }

    fn cache(&self, _: &Arc<Caching>) -> Result<()> {
        Ok(())
    }
}
