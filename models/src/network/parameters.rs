//! Where a network gets its weights. It is put together anew for each pass, from wherever they live.

use burn::tensor::Tensor;

/// A matrix that a network needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Its path in the network, such as `layer0.linear.weight`.
    pub name: String,
    /// `[rows, width]`
    pub shape: [usize; 2],
    /// Its values start uniform around this,
    pub mean: f32,
    /// and within this distance.
    pub spread: f32,
    /// Otherwise it is a running statistic, which a training pass replaces.
    pub learns: bool,
}

/// Gives the values of a network's parameters, which are always asked for in the same order.
pub trait Source: FnMut(Parameter) -> Tensor<2> {}

impl<F: FnMut(Parameter) -> Tensor<2>> Source for F {}

/// The part of a [`Source`] that serves one module.
pub struct Scope<'a> {
    source: &'a mut dyn Source,
    /// Starts the names of its parameters.
    pub prefix: String,
}

impl<'a> Scope<'a> {
    pub fn root(source: &'a mut dyn Source) -> Self {
        Self { source, prefix: String::new() }
    }

    pub fn at(&mut self, name: impl std::fmt::Display) -> Scope<'_> {
        Scope { source: self.source, prefix: format!("{}{name}.", self.prefix) }
    }

    /// Starts as Glorot and Bengio (2010) advise.
    pub fn matrix(&mut self, name: &str, shape: [usize; 2]) -> Tensor<2> {
        self.take(name, shape, 0.0, (6.0 / (shape[0] + shape[1]) as f32).sqrt(), true)
    }

    /// `[1, width]`
    pub fn row(&mut self, name: &str, width: usize, start: f32) -> Tensor<2> {
        self.take(name, [1, width], start, 0.0, true)
    }

    /// `[1, width]`
    pub fn statistic(&mut self, name: &str, width: usize, start: f32) -> Tensor<2> {
        self.take(name, [1, width], start, 0.0, false)
    }

    fn take(
        &mut self,
        name: &str,
        shape: [usize; 2],
        mean: f32,
        spread: f32,
        learns: bool,
    ) -> Tensor<2> {
        (self.source)(Parameter { name: self.prefix.clone() + name, shape, mean, spread, learns })
    }
}
