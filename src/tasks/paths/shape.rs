//! What a run has fitted to its graph, and so must keep for any other.

use super::settings::{Hide, Settings};
use crate::error::Result;
use crate::run::archive;
use graphburn_data::random::Key;
use graphburn_data::triples::{
    Frontier, Graph, Hidden, Neighbours, Probe, Query, Reach, Split, Triple,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const FILE: &str = "shape.bin";
/// The triples that stand for a split.
const SAMPLE: u64 = 256;
const DEPTHS: std::ops::RangeInclusive<usize> = 3..=6;
/// The most messages of a mean query, over all its layers, at the depth that is chosen.
const MAX_MESSAGES: usize = 60_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub layers: usize,
    pub hide: Hide,
}

impl Shape {
    /// What `settings` say, and for the rest what suits `graph`, whose training triples are `neighbours`.
    pub fn fit(settings: &Settings, graph: &Graph, neighbours: &Neighbours) -> Self {
        // Training must pose its queries as validation does. If no held-out pair has another triple, none may help.
        let usual_hide = || {
            let valid = sample(graph, Split::Valid);
            let joined =
                valid.iter().filter(|&&[head, _, tail]| neighbours.joins([head, tail])).count();
            if 100 * joined < valid.len() { Hide::Pair } else { Hide::Triple }
        };
        let is_affordable = |&layers: &usize| {
            let reach = Reach { layers, max_edges: settings.max_edges };
            let queries =
                Vec::from_iter(sample(graph, Split::Train).into_iter().flat_map(Query::of));
            let messages = queries.par_iter().map(|&(query, answer)| {
                Frontier::new(neighbours, Probe { query, hidden: Hidden::Triple(answer) }, reach)
                    .messages()
            });
            messages.sum::<usize>() <= MAX_MESSAGES * queries.len()
        };
        let usual_layers = || match settings.is_ultra() {
            true => *DEPTHS.end(),
            false => DEPTHS.take_while(is_affordable).last().unwrap_or(*DEPTHS.start()),
        };
        Self {
            layers: settings.layers.unwrap_or_else(usual_layers),
            hide: settings.hide.unwrap_or_else(usual_hide),
        }
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        archive::write(&run.join(FILE), self, |_| Ok(()))
    }

    pub fn read(run: &Path) -> Result<Self> {
        Ok(archive::Reader::open(&run.join(FILE))?.0)
    }
}

fn sample(graph: &Graph, split: Split) -> Vec<Triple> {
    let count = graph.triples(split).len() as u64;
    graph
        .triples(split)
        .pick((0..SAMPLE.min(count)).map(|index| Key::new(0).shuffled(index, count) as usize))
}
