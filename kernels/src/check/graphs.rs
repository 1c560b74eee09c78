//! The cases of message passing. Their formulas use a matrix of zeros and ones for each place.

use super::inputs::{matrix, number};
use super::{Case, gradients::Differentiable};
use crate::Place::{self, Edge, Kind, Receiver, Sender};
use crate::{Activation, Adjacency, Population, Reduction};
use burn::tensor::{Device, Tensor, TensorData, activation::relu};
use std::sync::Arc;

const HEADS: usize = 2;
const KINDS: usize = 5;
/// Rows that no edge names.
const PADDING: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Passing {
    Aggregate(Reduction),
    Weighted,
    Rectified,
    Softmax,
    Dots,
    /// Over graphs of up to so many rows.
    BatchNorm(Activation, usize),
}

pub fn cases() -> Vec<Box<dyn Case>> {
    use {Passing::*, Reduction::*};
    let all = [
        Aggregate(Sum),
        Aggregate(Mean),
        Aggregate(Max),
        Weighted,
        Rectified,
        Softmax,
        Dots,
        BatchNorm(Activation::Identity, 150),
        BatchNorm(Activation::Relu, 2),
    ];
    all.map(|operation| Box::new(operation) as _).into()
}

impl Differentiable for Passing {
    type Setting = Adjacency;
    type Output = Tensor<2>;
    const TIMED_SIZE: [usize; 3] = [4096, 65_536, 256];

    fn name(&self) -> String {
        match self {
            Self::Aggregate(how) => format!("aggregate {how:?}"),
            Self::Weighted | Self::Rectified => format!("aggregate {self:?}"),
            Self::Softmax | Self::Dots => format!("edge {self:?}"),
            Self::BatchNorm(activation, _) => format!("batch norm {activation:?}"),
        }
        .to_lowercase()
    }

    /// `[nodes, edges, dim]`: with no edges, with every size of tile, with a hub at both ends,
    /// in whole vectors, and in several slabs.
    fn sizes(&self) -> Vec<[usize; 3]> {
        vec![[2, 0, 2], [5, 7, 6], [37, 90, 2 * 251], [9, 4500, 6], [20, 300, 24], [6, 200, 70]]
    }

    fn work(&self, [nodes, edges, dim]: [usize; 3]) -> (&'static str, usize) {
        match self {
            Self::Softmax => ("scores/s", edges * HEADS),
            Self::BatchNorm(..) => ("values/s", nodes * dim),
            _ => ("terms/s", edges * dim),
        }
    }

    fn setting(&self, [nodes, edges, _]: [usize; 3]) -> Adjacency {
        let end = |edge, salt| (number(edge, salt, 2) * number(edge, salt + 1, nodes)) as u32;
        let kinds = (0..edges).map(|edge| number(edge, 5, KINDS - 1) as u32).collect();
        let ends = (0..edges).map(|edge| [end(edge, 1), end(edge, 3)]);
        Adjacency::with_kinds(ends, [nodes + PADDING; 2], (kinds, KINDS), edges + PADDING)
    }

    fn inputs(&self, [nodes, edges, dim]: [usize; 3], device: &Device) -> Vec<Tensor<2>> {
        let rows = |salt| matrix([nodes + PADDING, dim], salt, device);
        let weights = || matrix([edges + PADDING, HEADS], 2, device);
        let few = |count, salt| matrix([count, dim], salt, device);
        match self {
            Self::Aggregate(_) => vec![rows(1)],
            Self::Weighted => vec![rows(1), weights()],
            Self::Rectified => vec![rows(1), few(KINDS, 2)],
            Self::Softmax => vec![weights() * 2.0 + 100.0],
            Self::Dots => vec![rows(1), rows(2)],
            Self::BatchNorm(..) => vec![rows(1) + 30.0, few(1, 2), few(1, 4)],
        }
    }

    fn kernel(&self, edges: &Adjacency, inputs: &[Tensor<2>]) -> Tensor<2> {
        let input = |index: usize| inputs[index].clone();
        match *self {
            Self::Aggregate(how) => edges.aggregate(how, input(0), Sender, Receiver),
            Self::Weighted => edges.weighted_sum(input(0), input(1)),
            Self::Rectified => edges.rectified_sum(input(0), input(1)),
            Self::Softmax => edges.softmax(input(0)),
            Self::Dots => edges.dots(input(0), input(1)),
            Self::BatchNorm(activation, size) => {
                let real = edges.rows(Sender) - PADDING;
                let sizes =
                    Vec::from_iter((0..real).step_by(size).map(|first| size.min(real - first)));
                let population = Population::new(&sizes, |_| true, Arc::new(|sums| sums));
                let running = [1, 2].map(|index| input(index).detach());
                let (rows, running) =
                    population.normalize(input(0), [1, 2].map(input), running, activation);
                let running = running.map(Tensor::autodiff);
                Tensor::cat([rows].into_iter().chain(running).collect(), 0)
            }
        }
    }

    fn formula(&self, edges: &Adjacency, inputs: &[Tensor<2>]) -> Tensor<2> {
        let input = |index: usize| inputs[index].clone();
        let device = inputs[0].device();
        // `[edges, rows]`
        let incidence = |place: Place| {
            let shape = [edges.rows(Edge), edges.rows(place)];
            let mut ones = vec![0f32; shape[0] * shape[1]];
            for (edge, &row) in edges.ids(place).iter().enumerate() {
                ones[edge * shape[1] + row as usize] = 1.0;
            }
            Tensor::<2>::from_data(TensorData::new(ones, shape), &device)
        };
        let at = |place, rows| incidence(place).matmul(rows);
        let received = |messages| incidence(Receiver).transpose().matmul(messages);
        let count = edges.rows(Edge);
        let dim = input(0).dims()[1];
        match self {
            Self::Aggregate(Reduction::Sum) => received(at(Sender, input(0))),
            Self::Aggregate(Reduction::Mean) => {
                let degrees = received(Tensor::ones([count, 1], &device)).clamp_min(1.0);
                received(at(Sender, input(0))) / degrees
            }
            // The mean of the messages that are the largest. Inputs are at least −2.
            Self::Aggregate(Reduction::Max) => {
                let messages = at(Sender, input(0));
                let lifted = (messages.clone().detach() + 3.0).unsqueeze_dim::<3>(1);
                let peaks = (incidence(Receiver).unsqueeze_dim(2) * lifted).max_dim(0) - 3.0;
                let wins = at(Receiver, peaks.squeeze_dim(0)).equal(messages.clone()).float();
                received(messages * wins.clone()) / received(wins).clamp_min(1.0)
            }
            Self::Weighted => {
                let parts = at(Sender, input(0)).reshape([count, HEADS, dim / HEADS]);
                received((parts * input(1).unsqueeze_dim(2)).reshape([count, dim]))
            }
            Self::Rectified => received(relu(at(Sender, input(0)) + at(Kind, input(1)))),
            Self::Softmax => {
                let powers = at(Edge, (input(0) - 100.0).exp());
                powers.clone() / at(Receiver, received(powers)).clamp_min(1e-9)
            }
            Self::Dots => (at(Sender, input(0)) * at(Receiver, input(1))).sum_dim(1),
            Self::BatchNorm(activation, _) => {
                let real = input(0).narrow(0, 0, edges.rows(Sender) - PADDING);
                let mean = real.clone().mean_dim(0);
                let count = real.dims()[0] as f32;
                let centred = real - mean.clone();
                let variance = centred.clone().square().mean_dim(0);
                let deviation = (variance.clone() + Population::EPSILON).sqrt();
                let running = [(1, mean), (2, variance * count / (count - 1.0))]
                    .map(|(old, new)| (input(old) * 0.9 + new * 0.1).detach());
                let padding = Tensor::zeros([PADDING, dim], &device);
                let rows = centred / deviation * input(1) + input(2);
                let rows = if *activation == Activation::Relu { relu(rows) } else { rows };
                Tensor::cat([[rows, padding], running].concat(), 0)
            }
        }
    }
}
