//! A network's parameters as the first tables of a model.

use super::Tape;
use crate::error::Result;
use crate::store::{TableSpec, Weights};
use burn::tensor::Tensor;
use graphburn_models::network::Parameter;

/// Each parameter has the table with its own index.
#[derive(Clone, Copy)]
pub struct Parameters<'a>(pub &'a [Parameter]);

impl Parameters<'_> {
    /// The number of the first table after the parameters.
    pub fn next_table(self) -> usize {
        self.0.len()
    }

    pub fn tables(self) -> impl Iterator<Item = TableSpec> {
        self.0.iter().map(|parameter| TableSpec {
            init_mean: parameter.mean,
            learns: parameter.learns,
            ..TableSpec::small(&parameter.name, parameter.shape, parameter.spread)
        })
    }

    /// The values to train with. Only matrices decay, and not biases or the scales of a norm.
    pub fn pull(self, tape: &mut Tape, weight_decay: f64) -> Result<Vec<Tensor<2>>> {
        let pull = |(table, parameter): (usize, &Parameter)| {
            tape.whole(table, if parameter.spread > 0.0 { weight_decay as f32 } else { 0.0 })
        };
        self.0.iter().enumerate().map(pull).collect()
    }

    /// The values to predict with.
    pub fn read(self, weights: &Weights) -> Result<Vec<Tensor<2>>> {
        weights.tables[..self.0.len()].iter().map(|table| table.whole()).collect()
    }
}
