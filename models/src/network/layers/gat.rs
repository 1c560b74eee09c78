//! Graph attention (Veličković et al. 2018). For each head, with `z = W h`:
//! `h'ᵢ = Σⱼ softmaxⱼ(LeakyReLU(aₛ · zⱼ + aᵣ · zᵢ)) zⱼ`.

use crate::network::batch::dropout_narrow;
use crate::network::dense::Projection;
use crate::network::{Block, Input, Pass, Width, parameters::Scope};
use burn::module::Module;
use burn::tensor::{Tensor, TensorData, activation::leaky_relu};
use graphburn_kernels::Place::{Edge, Receiver, Sender};
use graphburn_kernels::{Metric, pairwise};

const NEGATIVE_SLOPE: f64 = 0.2;

#[derive(Module, Debug)]
pub struct Gat {
    projection: Projection,
    /// `[heads, dim]`
    sender: Tensor<2>,
    receiver: Tensor<2>,
    /// Otherwise the heads stand side by side.
    averages: bool,
    dropout: f32,
}

impl Gat {
    pub fn new(
        mut scope: Scope,
        inputs: Width,
        [heads, dim]: [usize; 2],
        averages: bool,
        dropout: f32,
    ) -> Self {
        Self {
            sender: scope.matrix("sender", [heads, dim]),
            receiver: scope.matrix("receiver", [heads, dim]),
            projection: Projection::new(scope, inputs, heads * dim),
            averages,
            dropout,
        }
    }

    pub fn forward(&self, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let ([heads, dim], edges) = (self.sender.dims(), &block.edges);
        let nodes = self.projection.forward(nodes);
        let identity = (0..heads * heads).map(|at| f32::from(at % (heads + 1) == 0)).collect();
        let own =
            Tensor::<3>::from_data(TensorData::new(identity, [heads, heads, 1]), &nodes.device());
        let scores = |vectors: &Tensor<2>, end| {
            // Each head's vector in its own columns, and zeros elsewhere.
            let blocks =
                (own.clone() * vectors.clone().unsqueeze_dim(0)).reshape([heads, heads * dim]);
            let rows = if end == Sender { nodes.clone() } else { block.receivers(nodes.clone()) };
            edges.sum(pairwise(Metric::Dot, rows, blocks), end, Edge)
        };
        let scores = scores(&self.sender, Sender) + scores(&self.receiver, Receiver);
        let attention = edges.softmax(leaky_relu(scores, NEGATIVE_SLOPE));
        let ids = block.identities.as_ref().map(|ids| &ids.edges);
        let sums =
            edges.weighted_sum(nodes, dropout_narrow(attention, ids, pass.mask(self.dropout)));
        match self.averages {
            true => sums.reshape([edges.rows(Receiver), heads, dim]).mean_dim(1).squeeze_dim(1),
            false => sums,
        }
    }
}
