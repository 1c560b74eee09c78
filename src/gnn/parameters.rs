//! A network's matrices as the first tables of a task.

use crate::config::Config;
use crate::error::Result;
use crate::rows::TableSpec;
use crate::tape::Tape;
use crate::weights::Weights;
use burn::tensor::{Device, Tensor};
use graphburn_models::network::{Parameter, Source};

pub struct Parameters(pub Vec<Parameter>);

fn in_turn(values: Vec<Tensor<2>>) -> impl Source {
    let mut values = values.into_iter();
    move |_| values.next().expect("each parameter has its values")
}

impl Parameters {
    /// Those that `init` asks for.
    pub fn of(init: impl FnOnce(&mut dyn Source)) -> Self {
        let mut parameters = Vec::new();
        init(&mut |parameter| {
            parameters.push(parameter);
            Tensor::zeros([1, 1], &Device::flex())
        });
        Self(parameters)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn tables(&self) -> impl Iterator<Item = TableSpec> {
        self.0.iter().map(|parameter| TableSpec {
            init_mean: parameter.mean,
            learns: parameter.learns,
            ..TableSpec::small(&parameter.name, parameter.shape, parameter.spread)
        })
    }

    /// Their values, to train. Only matrices decay, and not biases or the scales of a norm.
    pub fn pull(&self, tape: &mut Tape, config: &Config) -> Result<impl Source + use<>> {
        let decay = |parameter: &Parameter| {
            if parameter.spread > 0.0 { config.train.weight_decay as f32 } else { 0.0 }
        };
        let values =
            self.0.iter().enumerate().map(|(table, parameter)| tape.whole(table, decay(parameter)));
        values.collect::<Result<_>>().map(in_turn)
    }

    /// Their values, to predict with.
    pub fn read(&self, weights: &Weights) -> Result<impl Source + use<>> {
        weights.tables[..self.count()]
            .iter()
            .map(|table| table.whole())
            .collect::<Result<_>>()
            .map(in_turn)
    }
}
