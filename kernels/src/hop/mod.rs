//! The messages of one layer of a path network, where each query has a subgraph of its own.
//!
//! For a receiver `v` with the state `h[v]` so far, the result is `h[v]` and then
//! `b[v] + Σ h[u] ∘ w[r]` over its edges `(u, r, v)`. `b` is the query's row at its start, and else 0.
//!
//! A core takes a whole subgraph, and needs its edges in no order. A GPU has them grouped, for
//! the kernel of `messages/`.

mod cpu;

use crate::Adjacency;
use crate::Place::{Receiver, Sender};
use crate::form::is_on_cpu;
use crate::gradient::differentiable;
use burn::tensor::Tensor;
use std::sync::Arc;

/// One query's part of a layer. Its rows count from 0.
#[derive(Clone, Debug)]
pub struct Subgraph {
    /// How many rows have a state before the layer.
    pub senders: usize,
    /// Each is a sender, a kind and a receiver.
    pub edges: Arc<Vec<[u32; 3]>>,
    /// For each receiver, the sender that is the same node. Any number past the senders stands for none.
    pub own: Vec<u32>,
    /// The receiver that the query starts from.
    pub start: u32,
}

/// The subgraphs of some queries, whose rows stand one below another. A clone shares them.
#[derive(Clone, Debug)]
pub struct Hop(pub Arc<[Subgraph]>);

impl Hop {
    /// How many senders all its subgraphs have.
    pub fn senders(&self) -> usize {
        self.0.iter().map(|part| part.senders).sum()
    }

    /// How many receivers all its subgraphs have.
    pub fn receivers(&self) -> usize {
        self.0.iter().map(|part| part.own.len()).sum()
    }

    /// Each receiver's own state, beside the sum of its messages.
    ///
    /// # Shapes
    /// - `states`: `[senders, dim]`, where `dim` is a multiple of 16
    /// - `weights`: `[queries × kinds, dim]`
    /// - `starts`: `[queries, dim]`
    /// - result: `[receivers, 2 dim]`
    pub fn messages(&self, states: Tensor<2>, weights: Tensor<2>, starts: Tensor<2>) -> Tensor<2> {
        let [queries, dim] = starts.dims();
        let kinds = weights.dims()[0] / queries;
        let fits =
            states.dims() == [self.senders(), dim] && weights.dims() == [queries * kinds, dim];
        assert!(
            fits && queries == self.0.len() && dim.is_multiple_of(16),
            "hop: the shapes differ"
        );
        if !is_on_cpu(&states) {
            let [own, edges, from_starts] = self.adjacencies(kinds);
            let sums = edges.product_sum(states.clone(), weights)
                + from_starts.sum(starts, Sender, Receiver);
            return Tensor::cat(vec![own.sum(states, Sender, Receiver), sums], 1);
        }
        let hop = self.clone();
        differentiable([states, weights, starts], |[states, weights, starts]| {
            let joined = cpu::forward(self, [states.clone(), weights.clone(), starts]);
            (joined, move |gradient, _| {
                cpu::backward(&hop, [states.clone(), weights.clone(), gradient]).map(Some)
            })
        })
    }

    /// Among the rows of all queries: the edges from each node to itself, those of the graph, and those from the starts.
    pub(crate) fn adjacencies(&self, kinds: usize) -> [Adjacency; 3] {
        let [mut own, mut edges, mut starts] = [(); 3].map(|()| Vec::new());
        let mut edge_kinds = Vec::new();
        let mut senders = 0;
        let mut receivers = 0;
        for (query, part) in (0..).zip(&*self.0) {
            let kept =
                (receivers..).zip(&part.own).filter(|(_, own)| (**own as usize) < part.senders);
            own.extend(kept.map(|(receiver, own)| [senders + own, receiver]));
            edges.extend(part.edges.iter().map(|[from, _, to]| [senders + from, receivers + to]));
            edge_kinds.extend(part.edges.iter().map(|[_, kind, _]| query * kinds as u32 + kind));
            starts.push([query, receivers + part.start]);
            senders += part.senders as u32;
            receivers += part.own.len() as u32;
        }
        let rows = [senders as usize, receivers as usize];
        let edge_rows = edges.len().max(1);
        [
            Adjacency::new(own, rows),
            Adjacency::with_kinds(edges, rows, (edge_kinds, self.0.len() * kinds), edge_rows),
            Adjacency::new(starts, [self.0.len(), rows[1]]),
        ]
    }
}
