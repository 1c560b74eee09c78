//! Parts of a network that treat each row alone.

use super::{Block, Input, Param, Pass, Rows, Scope, Width};
use burn::tensor::Tensor;
use graphburn_kernels::{Activation, Metric, Place, Population, activate, add_bias, pairwise};

/// `W x`. Of one-hot categories, that is the sum of their embeddings: OGB's atom and bond encoders.
#[derive(Debug)]
pub struct Projection {
    /// `[outputs, inputs]`, or `[inputs, outputs]` for sparse inputs.
    weight: Param,
}

impl Projection {
    /// Declares its `weight` in `scope`.
    pub fn new(mut scope: Scope, inputs: impl Into<Width>, outputs: usize) -> Self {
        let Width { columns, is_sparse } = inputs.into();
        let shape = if is_sparse { [columns, outputs] } else { [outputs, columns] };
        Self { weight: scope.matrix("weight", shape) }
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, input: Input, pass: &Pass) -> Tensor<2> {
        let weight = pass.value(self.weight);
        match input {
            // Unlike a matrix product, `pairwise` gives a row the same bits in every batch.
            Input::Dense(rows) => pairwise(Metric::Dot, rows, weight),
            Input::Sparse { entries, values } => entries.weighted_sum(weight, values),
        }
    }

    /// Maps the `[senders, inputs]` rows of `block` to `[receivers, outputs]`, with no messages.
    pub fn of_receivers(&self, input: Input, block: &Block, pass: &Pass) -> Tensor<2> {
        match input {
            Input::Dense(rows) => self.forward(Input::Dense(block.receivers(rows)), pass),
            input => block.receivers(self.forward(input, pass)),
        }
    }

    /// `aggregate(W x)` for an aggregation that is linear, and so can come first if that is less work.
    pub fn around(
        &self,
        input: Input,
        block: &Block,
        pass: &Pass,
        aggregate: impl Fn(Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        /// What a value on an edge costs, in multiplications of a matrix product.
        const EDGE_COST: usize = 8;
        let [outputs, inputs] = pass.value(self.weight).dims();
        let rows = |place| block.edges.rows(place);
        let cost =
            |nodes, width| rows(nodes) * inputs * outputs + EDGE_COST * rows(Place::Edge) * width;
        match input {
            Input::Dense(rows) if cost(Place::Receiver, inputs) < cost(Place::Sender, outputs) => {
                self.forward(Input::Dense(aggregate(rows)), pass)
            }
            input => aggregate(self.forward(input, pass)),
        }
    }
}

/// `W x + b`
#[derive(Debug)]
pub struct Linear {
    projection: Projection,
    /// `[1, outputs]`
    bias: Param,
}

impl Linear {
    /// Declares its `bias` and its `weight` in `scope`.
    pub fn new(scope: Scope, inputs: usize, outputs: usize) -> Self {
        Self::around(scope, inputs, outputs, 0.0)
    }

    /// The same, with a bias that starts at `start`.
    pub fn around(mut scope: Scope, inputs: usize, outputs: usize, start: f32) -> Self {
        let bias = scope.row("bias", outputs, start);
        Self { projection: Projection::new(scope, inputs, outputs), bias }
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, rows: Tensor<2>, pass: &Pass) -> Tensor<2> {
        add_bias(self.projection.forward(Input::Dense(rows), pass), pass.value(self.bias))
    }
}

/// Batch normalisation (Ioffe and Szegedy 2015), with PyTorch's constants.
#[derive(Debug)]
pub struct BatchNorm {
    scale: Param,
    shift: Param,
    mean: Param,
    variance: Param,
    rows: Rows,
}

impl BatchNorm {
    /// A norm of `width` columns over the real `rows` of a step.
    pub fn new(mut scope: Scope, width: usize, rows: Rows) -> Self {
        Self {
            scale: scope.row("scale", width, 1.0),
            shift: scope.row("shift", width, 0.0),
            mean: scope.statistic("mean", width, 0.0),
            variance: scope.statistic("variance", width, 1.0),
            rows,
        }
    }

    /// Normalises `[rows, width]`, and applies `activation`. In training, it leaves the new running statistics in `pass`.
    pub fn forward(&self, rows: Tensor<2>, activation: Activation, pass: &mut Pass) -> Tensor<2> {
        let [scale, shift, mean, variance] =
            [self.scale, self.shift, self.mean, self.variance].map(|param| pass.value(param));
        // One row has no variance, so it takes the running statistics too.
        let Some(population) = pass.population(self.rows).filter(|all| all.count > 1) else {
            let factors = scale / (variance + Population::EPSILON).sqrt();
            return activated((rows - mean) * factors + shift, activation);
        };
        let (rows, running) =
            population.normalize(rows, [scale, shift], [mean, variance], activation);
        pass.statistics.extend([self.mean, self.variance].into_iter().zip(running));
        rows
    }
}

#[derive(Debug)]
enum Dense {
    Plain(Linear),
    /// A map with a norm and no bias, which the norm would cancel.
    Normalized(Projection, BatchNorm),
}

impl Dense {
    fn new(mut scope: Scope, inputs: usize, outputs: usize, norm: Option<Rows>) -> Self {
        let Some(rows) = norm else { return Self::Plain(Linear::new(scope, inputs, outputs)) };
        let norm = BatchNorm::new(scope.at("norm"), outputs, rows);
        Self::Normalized(Projection::new(scope, inputs, outputs), norm)
    }

    fn forward(&self, rows: Tensor<2>, activation: Activation, pass: &mut Pass) -> Tensor<2> {
        match self {
            Self::Plain(linear) => activated(linear.forward(rows, pass), activation),
            Self::Normalized(projection, norm) => {
                norm.forward(projection.forward(Input::Dense(rows), pass), activation, pass)
            }
        }
    }
}

fn activated(rows: Tensor<2>, activation: Activation) -> Tensor<2> {
    match activation {
        Activation::Identity => rows,
        Activation::Relu => activate(rows, None, None, 0.0, 0),
    }
}

/// Two linear maps with a ReLU between them.
#[derive(Debug)]
pub struct Mlp {
    hidden: Dense,
    output: Dense,
}

impl Mlp {
    /// With `norm`, each map is followed by a batch norm over those rows.
    pub fn new(
        mut scope: Scope,
        inputs: usize,
        hidden: usize,
        outputs: usize,
        norm: Option<Rows>,
    ) -> Self {
        Self {
            hidden: Dense::new(scope.at("hidden"), inputs, hidden, norm),
            output: Dense::new(scope.at("output"), hidden, outputs, norm),
        }
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, rows: Tensor<2>, pass: &mut Pass) -> Tensor<2> {
        let hidden = self.hidden.forward(rows, Activation::Relu, pass);
        self.output.forward(hidden, Activation::Identity, pass)
    }
}
