//! The cases of a path network's layer.

use super::inputs::{matrix, number};
use super::{Case, gradients::Differentiable};
use crate::{Combination, Hop, Subgraph, combine};
use burn::tensor::{Device, Int, Tensor};

const QUERIES: usize = 3;
const KINDS: usize = 5;

#[derive(Clone, Copy)]
enum Part {
    Messages,
    Combine,
}

pub fn cases() -> Vec<Box<dyn Case>> {
    vec![Box::new(Part::Messages), Box::new(Part::Combine)]
}

fn combination(inputs: &[Tensor<2>]) -> Combination {
    let [weight, bias, gain, shift] = [1, 2, 3, 4].map(|index| inputs[index].clone());
    Combination { weight, bias, gain, shift }
}

impl Differentiable for Part {
    type Setting = Hop;
    type Output = Tensor<2>;
    const TIMED_SIZE: [usize; 3] = [4096, 32_768, 32];

    fn name(&self) -> String {
        match self {
            Self::Messages => "path messages".into(),
            Self::Combine => "path combine".into(),
        }
    }

    /// `[nodes, edges, dim]`: with no edges, with each width that has code of its own, and with several tasks.
    fn sizes(&self) -> Vec<[usize; 3]> {
        vec![[1, 0, 16], [5, 1500, 32], [13, 40, 64], [401, 90, 48]]
    }

    fn work(&self, [nodes, edges, dim]: [usize; 3]) -> (&'static str, usize) {
        match self {
            Self::Messages => ("terms/s", QUERIES * edges * dim),
            Self::Combine => ("terms/s", nodes * 2 * dim * dim),
        }
    }

    /// The first query has fewer receivers than senders, and the last has more.
    fn setting(&self, [nodes, edges, _]: [usize; 3]) -> Hop {
        let part = |query: usize| {
            let senders = nodes + 1;
            let receivers = nodes + query;
            let edge = |edge| {
                [(1, senders), (2, KINDS), (3, receivers)]
                    .map(|(salt, bound)| number(edge, 4 * query + salt, bound) as u32)
            };
            Subgraph {
                senders,
                edges: Vec::from_iter((0..edges).map(edge)).into(),
                own: (0..receivers).map(|row| number(row, query, 2 * senders) as u32).collect(),
                start: number(query, 7, receivers) as u32,
            }
        };
        Hop((0..QUERIES).map(part).collect())
    }

    fn inputs(&self, [nodes, _, dim]: [usize; 3], device: &Device) -> Vec<Tensor<2>> {
        let shapes = match self {
            Self::Messages => {
                vec![[QUERIES * (nodes + 1), dim], [QUERIES * KINDS, dim], [QUERIES, dim]]
            }
            Self::Combine => vec![[nodes, 2 * dim], [dim, 2 * dim], [1, dim], [1, dim], [1, dim]],
        };
        // With no zeros, a value seldom lies on the ReLU's kink.
        (4..).zip(shapes).map(|(salt, shape)| matrix(shape, salt, device) + 0.125).collect()
    }

    fn kernel(&self, hop: &Hop, inputs: &[Tensor<2>]) -> Tensor<2> {
        match self {
            Self::Messages => hop.messages(inputs[0].clone(), inputs[1].clone(), inputs[2].clone()),
            Self::Combine => combine(inputs[0].clone(), combination(inputs)),
        }
    }

    fn formula(&self, hop: &Hop, inputs: &[Tensor<2>]) -> Tensor<2> {
        if let Self::Combine = self {
            return combine::formula(inputs[0].clone(), combination(inputs));
        }
        // `[ids, count]`: a 1 at each id, unless that is past the count.
        let one_hot = |ids: Vec<u32>, count: usize| {
            let ids =
                Tensor::<1, Int>::from_data(&ids[..], &inputs[0].device()).unsqueeze_dim::<2>(1);
            (Tensor::<1, Int>::arange(0..count as i64, &inputs[0].device()).unsqueeze() - ids)
                .equal_elem(0)
                .float()
        };
        let one = |(query, part): (usize, &Subgraph)| {
            let [states, weights, start] =
                [0, 1, 2].map(|index| inputs[index].clone().chunk(QUERIES, 0).remove(query));
            // A further edge that names no row keeps the matrices from being empty.
            let at = |place: usize, count| {
                one_hot(
                    part.edges.iter().map(|edge| edge[place]).chain([count as u32]).collect(),
                    count,
                )
            };
            let messages =
                at(0, part.senders).matmul(states.clone()) * at(1, KINDS).matmul(weights);
            let sums = at(2, part.own.len()).transpose().matmul(messages);
            let start = one_hot(vec![part.start], part.own.len()).transpose().matmul(start);
            Tensor::cat(
                vec![one_hot(part.own.clone(), part.senders).matmul(states), sums + start],
                1,
            )
        };
        Tensor::cat(hop.0.iter().enumerate().map(one).collect(), 0)
    }
}
