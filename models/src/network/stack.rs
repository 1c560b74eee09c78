//! Layers one after another, from a batch's features to a row for each node.

use super::{
    BatchNorm, Block, GraphBatch, Input, NetworkConfig, Param, Pass, Projection, Rows, Scope, Width,
};
use burn::tensor::Tensor;
use graphburn_kernels::{Activation, add_bias, elementwise};
use std::fmt::Debug;

/// Beside a path of its own, a node's messages start this weak. They then grow only as far as they help.
const MESSAGE_GAIN: f32 = 0.01;

/// All layers of a network.
pub trait Stack: Debug + Send + Sync {
    /// The rows after the last layer.
    fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Embeddings;

    /// The rows of the receivers of `block` after the layer `index` alone. It is never called for a
    /// convolution that [needs whole graphs](super::Needs::whole_graphs).
    fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2>;

    /// The width of a node's row and its graph's together, which a linear head reads. With `None`,
    /// the last layer gives the network's result itself.
    fn head_inputs(&self) -> Option<usize>;
}

/// What a [`Stack`] makes of a batch.
pub struct Embeddings {
    /// `[receivers of the last block, width]`
    pub nodes: Tensor<2>,
    /// `[graphs, width]`, if the layers keep a row for each graph that the head should read.
    pub graphs: Option<Tensor<2>>,
}

/// One layer of a [`Sequential`].
pub trait Layer: Debug + Send + Sync {
    /// The `[receivers, outputs]` rows of `block`, from the `[senders, inputs]` rows `nodes`.
    fn forward(&self, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2>;
}

/// The place of one [`Layer`] in its stack.
#[derive(Clone, Copy, Debug)]
pub struct LayerShape {
    /// The rows that it reads.
    pub inputs: Width,
    /// The width of the rows that it makes.
    pub outputs: usize,
    /// Whether no layer follows it.
    pub is_last: bool,
    /// Whether the stack maps each node's own row, so that the layer need not.
    pub has_own_path: bool,
}

/// Layers with a bias or a batch norm after each, and a ReLU and dropout between them.
#[derive(Debug)]
pub struct Sequential<L> {
    stages: Vec<Stage<L>>,
    head_inputs: Option<usize>,
    dropout: f32,
}

/// A layer with either a batch norm or a bias, which a norm would cancel.
#[derive(Debug)]
struct Stage<L> {
    layer: L,
    own: Option<Projection>,
    norm: Option<BatchNorm>,
    bias: Option<Param>,
}

impl<L> Sequential<L> {
    /// Builds each layer with `layer`. With no readout, the last gives a node's result, as in the papers.
    pub fn new(
        scope: &mut Scope,
        config: &NetworkConfig,
        layer: impl Fn(Scope, LayerShape) -> L,
    ) -> Self {
        let head_inputs = config.readout.map(|_| config.dim);
        let stage = |index: usize| {
            let mut scope = scope.at(format!("layer{index}"));
            let is_last = index + 1 == config.layers;
            let inputs = if index == 0 { config.node_input } else { Width::from(config.dim) };
            let outputs = if is_last { head_inputs.unwrap_or(config.outputs) } else { config.dim };
            let norm = config.norm(Rows::Nodes).filter(|_| !is_last);
            let norm = norm.map(|rows| BatchNorm::new(scope.at("norm"), outputs, rows));
            let start = if is_last && head_inputs.is_none() { config.output_bias } else { 0.0 };
            let bias = norm.is_none().then(|| scope.row("bias", outputs, start));
            let has_own_path = config.has_own_path;
            let own = has_own_path.then(|| Projection::new(scope.at("own"), inputs, outputs));
            let scope = scope.with_gain(if has_own_path { MESSAGE_GAIN } else { 1.0 });
            Stage {
                layer: layer(scope, LayerShape { inputs, outputs, is_last, has_own_path }),
                own,
                norm,
                bias,
            }
        };
        let stages = (0..config.layers).map(stage).collect();
        Self { stages, head_inputs, dropout: config.dropout }
    }
}

impl<L: Layer> Stack for Sequential<L> {
    fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Embeddings {
        let mut nodes = self.layer(0, nodes, batch.block(0), pass);
        for index in 1..self.stages.len() {
            nodes = self.layer(index, Input::Dense(nodes), batch.block(index), pass);
        }
        Embeddings { nodes, graphs: None }
    }

    fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let Stage { layer, own, norm, bias } = &self.stages[index];
        pass.layer = index;
        let own = own.as_ref().map(|own| own.of_receivers(nodes.clone(), block, pass));
        let mut rows = own.into_iter().fold(layer.forward(nodes, block, pass), elementwise::add);
        if let Some(norm) = norm {
            rows = norm.forward(rows, Activation::Identity, pass);
        }
        match *bias {
            bias if index + 1 < self.stages.len() => pass.activate(rows, bias, block, self.dropout),
            Some(bias) => add_bias(rows, pass.value(bias)),
            None => rows,
        }
    }

    fn head_inputs(&self) -> Option<usize> {
        self.head_inputs
    }
}
