//! Modules that treat each row alone.

use super::parameters::Scope;
use super::pass::{Pass, Rows};
use super::{Block, Input, Width};
use burn::module::Module;
use burn::tensor::Tensor;
use graphburn_kernels::{Metric, Place, Population, activate, add_bias, pairwise};

/// `W x`. Of one-hot categories, that is the sum of their embeddings: OGB's atom and bond encoders.
#[derive(Module, Debug)]
pub struct Projection {
    /// `[outputs, inputs]`, or `[inputs, outputs]` for sparse inputs.
    weight: Tensor<2>,
}

impl Projection {
    pub fn new(mut scope: Scope, inputs: impl Into<Width>, outputs: usize) -> Self {
        let Width { columns, is_sparse } = inputs.into();
        let shape = if is_sparse { [columns, outputs] } else { [outputs, columns] };
        Self { weight: scope.matrix("weight", shape) }
    }

    pub fn forward(&self, input: Input) -> Tensor<2> {
        match input {
            // Unlike a matrix product, `pairwise` gives a row the same bits in every batch.
            Input::Dense(rows) => pairwise(Metric::Dot, rows, self.weight.clone()),
            Input::Sparse { entries, values } => entries.weighted_sum(self.weight.clone(), values),
        }
    }

    /// The same for the receivers of `block` alone.
    pub fn of_receivers(&self, input: Input, block: &Block) -> Tensor<2> {
        match input {
            Input::Dense(rows) => self.forward(Input::Dense(block.receivers(rows))),
            input => block.receivers(self.forward(input)),
        }
    }

    /// `aggregate(W x)` for an aggregation that is linear, and so can come first if that is less work.
    pub fn around(
        &self,
        input: Input,
        block: &Block,
        aggregate: impl Fn(Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        /// What a value on an edge costs, in multiplications of a matrix product.
        const EDGE_COST: usize = 8;
        let ([outputs, inputs], rows) = (self.weight.dims(), |place| block.edges.rows(place));
        let cost =
            |nodes, width| rows(nodes) * inputs * outputs + EDGE_COST * rows(Place::Edge) * width;
        match input {
            Input::Dense(rows) if cost(Place::Receiver, inputs) < cost(Place::Sender, outputs) => {
                self.forward(Input::Dense(aggregate(rows)))
            }
            input => aggregate(self.forward(input)),
        }
    }
}

/// `W x + b`
#[derive(Module, Debug)]
pub struct Linear {
    pub projection: Projection,
    /// `[1, outputs]`
    pub bias: Tensor<2>,
}

impl Linear {
    pub fn new(mut scope: Scope, inputs: impl Into<Width>, outputs: usize) -> Self {
        let bias = scope.row("bias", outputs, 0.0);
        Self { projection: Projection::new(scope, inputs, outputs), bias }
    }

    pub fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
        add_bias(self.projection.forward(Input::Dense(rows)), self.bias.clone())
    }
}

/// Batch normalisation (Ioffe and Szegedy 2015), with PyTorch's constants.
#[derive(Module, Debug)]
pub struct BatchNorm {
    scale: Tensor<2>,
    shift: Tensor<2>,
    mean: Tensor<2>,
    variance: Tensor<2>,
    prefix: String,
    #[module(skip)]
    rows: Rows,
}

impl BatchNorm {
    pub fn new(mut scope: Scope, width: usize, rows: Rows) -> Self {
        Self {
            scale: scope.row("scale", width, 1.0),
            shift: scope.row("shift", width, 0.0),
            mean: scope.statistic("mean", width, 0.0),
            variance: scope.statistic("variance", width, 1.0),
            prefix: scope.prefix,
            rows,
        }
    }

    pub fn forward(&self, rows: Tensor<2>, pass: &mut Pass) -> Tensor<2> {
        let Self { scale, shift, mean, variance, .. } = self.clone();
        // One row has no variance, so it takes the running statistics too.
        let Some(population) = pass.population(self.rows).filter(|all| all.count > 1) else {
            return (rows - mean) * (scale / (variance + Population::EPSILON).sqrt()) + shift;
        };
        let (rows, running) = population.normalize(rows, [scale, shift], [mean, variance]);
        let names = ["mean", "variance"].map(|name| self.prefix.clone() + name);
        pass.statistics.extend(names.into_iter().zip(running));
        rows
    }
}

/// A [`Linear`], or a [`Projection`] and a [`BatchNorm`], which would cancel a bias.
#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
pub enum Dense {
    Plain(Linear),
    Normalized(Normalized),
}

#[derive(Module, Debug)]
pub struct Normalized {
    projection: Projection,
    norm: BatchNorm,
}

impl Dense {
    /// It is normalised over `norm`, if that is given.
    pub fn new(mut scope: Scope, inputs: usize, outputs: usize, norm: Option<Rows>) -> Self {
        let Some(rows) = norm else { return Self::Plain(Linear::new(scope, inputs, outputs)) };
        let norm = BatchNorm::new(scope.at("norm"), outputs, rows);
        Self::Normalized(Normalized { projection: Projection::new(scope, inputs, outputs), norm })
    }

    pub fn forward(&self, rows: Tensor<2>, pass: &mut Pass) -> Tensor<2> {
        match self {
            Self::Plain(linear) => linear.forward(rows),
            Self::Normalized(Normalized { projection, norm }) => {
                norm.forward(projection.forward(Input::Dense(rows)), pass)
            }
        }
    }
}

/// Two [`Dense`] layers with a ReLU between them.
#[derive(Module, Debug)]
pub struct Mlp {
    hidden: Dense,
    output: Dense,
}

impl Mlp {
    pub fn new(
        mut scope: Scope,
        [inputs, hidden, outputs]: [usize; 3],
        norm: Option<Rows>,
    ) -> Self {
        Self {
            hidden: Dense::new(scope.at("hidden"), inputs, hidden, norm),
            output: Dense::new(scope.at("output"), hidden, outputs, norm),
        }
    }

    pub fn forward(&self, rows: Tensor<2>, pass: &mut Pass) -> Tensor<2> {
        let hidden = activate(self.hidden.forward(rows, pass), None, None, 0.0, 0);
        self.output.forward(hidden, pass)
    }
}
