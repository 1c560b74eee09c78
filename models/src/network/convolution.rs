//! The trait of every kind of layer, built in or a user's own.

use super::{Block, Input, Layer, LayerShape, NetworkConfig, Param, Pass, Projection, Scope};
use super::{Sequential, Stack, Weighting};
use burn::tensor::Tensor;
use graphburn_kernels::{Adjacency, Place};
use std::fmt::Debug;
use std::sync::Arc;

/// A kind of layer: one round of messages.
///
/// Most layers need only [`weights`](Self::weights) and [`forward`](Self::forward). The network then
/// adds a bias or a batch norm, and between layers a ReLU and dropout. A layer that reads sparse
/// features or edge features, or that has its own way to stack, implements [`stack`](Self::stack)
/// in their place.
pub trait Convolution: Debug + Send + Sync + 'static {
    /// The shape of each matrix that a layer of these widths learns. By default there is none.
    fn weights(&self, _inputs: usize, _outputs: usize) -> Vec<[usize; 2]> {
        Vec::new()
    }

    /// The new rows of the receivers of `edges`. These are the first of the senders: all of them,
    /// unless the graph is sampled. It must use each of its `weights`. By default a receiver keeps
    /// its row.
    ///
    /// # Shapes
    /// - `senders`: `[senders, inputs]`
    /// - result: `[receivers, outputs]`
    fn forward(&self, _weights: &[Tensor<2>], senders: Tensor<2>, edges: &Adjacency) -> Tensor<2> {
        senders.narrow(0, 0, edges.rows(Place::Receiver))
    }

    /// What the layer needs of its batches.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// How much memory a layer of the width `dim` takes, by which a step that cannot fit is refused.
    fn footprint(&self, dim: usize) -> Footprint {
        Footprint::of_nodes(dim)
    }

    /// Builds all layers of a network, and declares their parameters in `scope`.
    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        let layer = |scope: Scope, shape| Plain::new(scope, self.clone(), shape, config.dim);
        Box::new(Sequential::new(scope, config, layer))
    }
}

/// What a [`Convolution`] needs of its batches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    /// Each node has exactly one edge to itself.
    pub self_loops: bool,
    /// [`Block::kinds`] has the features of the edges, if the data has any.
    pub edge_features: bool,
    /// [`Block::relations`] has the edges by their types. Such a layer learns the labels of one graph's nodes.
    pub relations: bool,
    /// What [`Block::weights`] has for each edge.
    pub weighting: Weighting,
    /// Dropout acts on edges, so a sampled edge must be known by its ends.
    pub edge_dropout: bool,
    /// A row for each graph takes part, so graphs cannot be sampled.
    pub whole_graphs: bool,
}

/// The floats that one layer takes.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The width of its widest matrix with a row for each node.
    pub node_width: usize,
    /// The width of its widest matrix with a row for each edge.
    pub edge_width: usize,
    /// What it keeps of each node for the backward pass, as measured on the CPU.
    pub kept_per_node: usize,
    /// What it keeps of each edge for the backward pass, as measured on the CPU.
    pub kept_per_edge: usize,
}

impl Footprint {
    /// The footprint of a layer that sums the rows of nodes, and makes no row for an edge.
    pub fn of_nodes(dim: usize) -> Self {
        Self { node_width: dim, edge_width: 1, kept_per_node: 2 * dim, kept_per_edge: 0 }
    }
}

/// A layer that is given by [`Convolution::weights`] and [`Convolution::forward`].
#[derive(Debug)]
struct Plain<C: ?Sized> {
    convolution: Arc<C>,
    /// Makes sparse features dense.
    encoder: Option<Projection>,
    weights: Vec<Param>,
}

impl<C: Convolution + ?Sized> Plain<C> {
    /// Sparse inputs are first brought to the width `dim`.
    fn new(mut scope: Scope, convolution: Arc<C>, shape: LayerShape, dim: usize) -> Self {
        let LayerShape { inputs, outputs, .. } = shape;
        let encoder = inputs.is_sparse.then(|| Projection::new(scope.at("encoder"), inputs, dim));
        let columns = if inputs.is_sparse { dim } else { inputs.columns };
        let shapes = convolution.weights(columns, outputs).into_iter().enumerate();
        let weights = shapes.map(|(index, shape)| scope.matrix(&format!("weight{index}"), shape));
        Self { weights: weights.collect(), convolution, encoder }
    }
}

impl<C: Convolution + ?Sized> Layer for Plain<C> {
    fn forward(&self, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let senders = match (nodes, &self.encoder) {
            (Input::Dense(rows), _) => rows,
            (sparse, encoder) => {
                encoder.as_ref().expect("sparse inputs have an encoder").forward(sparse, pass)
            }
        };
        let weights = Vec::from_iter(self.weights.iter().map(|&weight| pass.value(weight)));
        self.convolution.forward(&weights, senders, &block.edges)
    }
}
