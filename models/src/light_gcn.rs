//! Users and items as rows that are smoothed over their interactions.

use burn::tensor::Tensor;
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::{Adjacency, Metric, Selection, paired};

/// The shape of a [`LightGcn`].
#[derive(Clone, Copy, Debug)]
pub struct LightGcnConfig {
    /// The rounds of messages.
    pub layers: usize,
    /// Whether rows are scaled to length 1 before each round.
    pub normalizes: bool,
    /// A message is divided by its sender's degree to the first power, and by its receiver's to the second.
    pub powers: [f32; 2],
    /// The share of a node's own row in its result. The rounds share the rest equally.
    pub own_share: f32,
}

/// LightGCN (He et al. 2020), with the scaling and the pooling of LightGCN++ (Lee et al. 2024).
#[derive(Debug)]
pub struct LightGcn {
    config: LightGcnConfig,
    edges: Adjacency,
}

impl LightGcnConfig {
    /// The model of so many `nodes`, where messages go both ways between each of `pairs`.
    pub fn init(self, pairs: &[[u32; 2]], nodes: usize) -> LightGcn {
        let mut degrees = vec![0u32; nodes];
        pairs.as_flattened().iter().for_each(|&node| degrees[node as usize] += 1);
        let [of_senders, of_receivers] = self.powers.map(|power| {
            Vec::from_iter(degrees.iter().map(|&degree| (degree.max(1) as f32).powf(-power)))
        });
        let edges = pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]);
        let weight = |[from, to]: [u32; 2]| of_senders[from as usize] * of_receivers[to as usize];
        let edges = Adjacency::weighted(edges.clone(), edges.map(weight).collect(), [nodes; 2]);
        LightGcn { config: self, edges }
    }
}

impl LightGcn {
    /// The results of some nodes.
    ///
    /// # Shapes
    /// - `rows`: `[nodes, dim]`, the learned rows of all
    /// - result: `[picked, dim]`
    pub fn forward(&self, rows: Tensor<2>, picked: &Selection) -> Tensor<2> {
        let LightGcnConfig { layers, normalizes, own_share, .. } = self.config;
        let round = |[rows, sum]: [Tensor<2>; 2], _| {
            let senders = if normalizes { unit_rows(rows) } else { rows };
            let rows = self.edges.scaled_sum(senders, Sender, Receiver);
            picked.tap(rows, (1.0 - own_share) / layers as f32, Some(sum))
        };
        let [_, sum] = (0..layers).fold(picked.tap(rows, own_share, None), round);
        sum
    }
}

/// Scales each of `[rows, dim]` to length 1, unless it is 0.
fn unit_rows(rows: Tensor<2>) -> Tensor<2> {
    let squares = paired(Metric::Dot, rows.clone(), rows.clone());
    rows * (squares + 1e-12).sqrt().recip()
}
