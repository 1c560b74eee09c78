//! What makes a pass in training differ from one that predicts.

use burn::tensor::Tensor;
use graphburn_kernels::Population;

/// One pass through a network.
#[derive(Default)]
pub struct Pass {
    training: Option<Training>,
    /// The new value of each running statistic, by its name.
    pub statistics: Vec<(String, Tensor<2>)>,
}

/// What a pass in training needs.
#[derive(Clone)]
pub struct Training {
    /// Decides all dropout.
    pub key: u64,
    /// The real nodes of the step.
    pub nodes: Population,
    /// Its real edges.
    pub edges: Population,
    /// Its real graphs.
    pub graphs: Population,
}

/// What the rows of a matrix stand for.
#[derive(Clone, Copy, Debug)]
pub enum Rows {
    Nodes,
    Edges,
    Graphs,
}

impl Pass {
    /// A pass with dropout and batch statistics. The default has neither.
    pub fn training(training: Training) -> Self {
        Self { training: Some(training), statistics: Vec::new() }
    }

    /// The rate and the key of the next dropout.
    pub(super) fn mask(&mut self, rate: f32) -> (f32, u64) {
        let Some(Training { key, .. }) = &mut self.training else { return (0.0, 0) };
        // A step of Knuth's congruential generator, which the kernel then hashes.
        *key = key.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (rate, *key)
    }

    pub(super) fn dropout(&mut self, rows: Tensor<2>, rate: f32) -> Tensor<2> {
        let (rate, key) = self.mask(rate);
        graphburn_kernels::dropout(rows, rate, key)
    }

    pub(super) fn population(&self, rows: Rows) -> Option<&Population> {
        self.training.as_ref().map(|training| match rows {
            Rows::Nodes => &training.nodes,
            Rows::Edges => &training.edges,
            Rows::Graphs => &training.graphs,
        })
    }
}
