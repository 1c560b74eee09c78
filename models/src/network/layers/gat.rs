use crate::network::batch::dropout_narrow;
use crate::network::{Block, Convolution, Footprint, Input, Layer, LayerShape, Needs};
use crate::network::{NetworkConfig, Param, Pass, Projection, Scope, Sequential, Stack, Weighting};
use burn::tensor::{Tensor, TensorData, activation::leaky_relu};
use graphburn_kernels::Place::{Edge, Receiver, Sender};
use graphburn_kernels::{Metric, pairwise};
use std::sync::Arc;

const NEGATIVE_SLOPE: f64 = 0.2;

/// Graph attention (Veličković et al. 2018). For each head, with `z = W h`:
/// `h'ᵢ = Σⱼ softmaxⱼ(LeakyReLU(aₛ · zⱼ + aᵣ · zᵢ) + ln wⱼᵢ) zⱼ`.
#[derive(Clone, Copy, Debug)]
pub struct Gat {
    /// The number of heads. They share a layer's width, but in the last layer they are averaged.
    pub heads: usize,
    /// The dropout rate of the attention.
    pub dropout: f32,
}

impl Convolution for Gat {
    fn needs(&self) -> Needs {
        Needs {
            self_loops: true,
            edge_dropout: true,
            weighting: Weighting::Logarithm,
            ..Needs::default()
        }
    }

    fn footprint(&self, dim: usize) -> Footprint {
        Footprint {
            node_width: self.heads * dim,
            edge_width: self.heads,
            kept_per_edge: 4 * self.heads,
            ..Footprint::of_nodes(dim)
        }
    }

    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        Box::new(Sequential::new(scope, config, |scope, shape| GatLayer::new(scope, shape, *self)))
    }
}

#[derive(Debug)]
struct GatLayer {
    projection: Projection,
    /// `[heads, head width]`: `aₛ`.
    sender: Param,
    /// `[heads, head width]`: `aᵣ`.
    receiver: Param,
    /// Whether the heads are averaged. If not, they stand side by side.
    averages: bool,
    dropout: f32,
}

impl GatLayer {
    fn new(mut scope: Scope, shape: LayerShape, Gat { heads, dropout }: Gat) -> Self {
        let dim = if shape.is_last { shape.outputs } else { shape.outputs / heads };
        Self {
            sender: scope.matrix("sender", [heads, dim]),
            receiver: scope.matrix("receiver", [heads, dim]),
            projection: Projection::new(scope, shape.inputs, heads * dim),
            averages: shape.is_last,
            dropout,
        }
    }
}

impl Layer for GatLayer {
    fn forward(&self, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let [heads, dim] = pass.value(self.sender).dims();
        let edges = &block.edges;
        let nodes = self.projection.forward(nodes, pass);
        let identity = (0..heads * heads).map(|at| f32::from(at % (heads + 1) == 0)).collect();
        let identity =
            Tensor::<3>::from_data(TensorData::new(identity, [heads, heads, 1]), &nodes.device());
        let scores = |vectors: Param, end| {
            // Each head's vector in its own columns, and zeros elsewhere.
            let blocks = identity.clone() * pass.value(vectors).unsqueeze_dim(0);
            let blocks = blocks.reshape([heads, heads * dim]);
            let rows = if end == Sender { nodes.clone() } else { block.receivers(nodes.clone()) };
            edges.sum(pairwise(Metric::Dot, rows, blocks), end, Edge)
        };
        let scores = scores(self.sender, Sender) + scores(self.receiver, Receiver);
        let scores = leaky_relu(scores, NEGATIVE_SLOPE);
        let attention = edges.softmax(match &block.weights {
            Some(logarithms) => scores + logarithms.clone(),
            None => scores,
        });
        let ids = block.identities.as_ref().map(|ids| &ids.edges);
        let sums =
            edges.weighted_sum(nodes, dropout_narrow(attention, ids, pass.mask(self.dropout)));
        match self.averages {
            true => sums.reshape([edges.rows(Receiver), heads, dim]).mean_dim(1).squeeze_dim(1),
            false => sums,
        }
    }
}
