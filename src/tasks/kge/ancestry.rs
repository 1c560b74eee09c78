//! What the runs before this one trained on, which would flatter its metrics if it were held out.

use super::{Settings, inheritance::parent};
use crate::config::Config;
use crate::error::Result;
use crate::run::Run;
use crate::task::triples::store::Stored;
use graphburn_data::triples::{Focus, Graph, Hashes, Protocol, Split, Triples};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The run that `train.init_from` names, and those that it started from in turn.
pub struct Ancestry {
    /// The ancestors' graphs, the parent's first. Only runs of format 1 need any but that one.
    graphs: Vec<Graph>,
    /// What the last of those has recorded of the runs before it.
    inherited: Vec<Hashes>,
}

impl Ancestry {
    /// The ancestry of a new run, unless it starts from nothing.
    pub fn of(settings: &Settings) -> Result<Option<Self>> {
        let Some(folder) = &settings.init_from else { return Ok(None) };
        let mut ancestry = Self { graphs: Vec::new(), inherited: Vec::new() };
        parent(folder, settings)?;
        ancestry.add(folder, &mut Vec::new()).map(|()| Some(ancestry))
    }

    fn add(&mut self, folder: &Path, visited: &mut Vec<PathBuf>) -> Result<()> {
        let settings = Settings::of_run(&Run::open(folder)?)?;
        let mut stored = Stored::open(folder)?;
        let inherited = stored.inherited.take();
        self.graphs.push(stored.into_labelled(&settings.triples)?);
        visited.push(folder.into());
        match (inherited, &settings.init_from) {
            (Some(inherited), _) => self.inherited = inherited,
            (None, Some(earlier)) if !visited.contains(earlier) => {
                if let Err(error) = self.add(earlier, visited) {
                    tracing::warn!(
                        "{error}; what that run trained on may be held out, and flatter the metrics"
                    );
                }
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn trained(&self) -> impl Iterator<Item = Hashes> {
        self.graphs
            .iter()
            .flat_map(|graph| hashes(graph, Split::Train))
            .chain(self.inherited.iter().copied())
    }

    /// Splits `graph` anew, so that each pair which an ancestor trained on trains, and each other
    /// pair of the parent's keeps its side. The user's own split stays, and is warned of.
    pub fn split(&self, graph: &mut Graph, focus: &Focus, config: &Config) {
        if graph.has_own_split {
            return self.warn_of_leaks(graph);
        }
        let held_out = |side, share: f64| {
            hashes(&self.graphs[0], side)
                .filter(move |_| share > 0.0)
                .map(move |hashes| (hashes.pair, side))
        };
        let test = held_out(Split::Test, config.data.test_fraction);
        let valid = held_out(Split::Valid, config.data.valid_fraction);
        let trained = self.trained().map(|hashes| (hashes.pair, Split::Train));
        let sides: HashMap<_, _> = test.chain(valid).chain(trained).collect();
        let triples = graph.splits.iter().flat_map(Triples::iter).collect();
        let settled = |triple| sides.get(&graph.hashes(triple).pair).copied();
        graph.splits = config.splitter().split_around(graph, triples, focus, settled);
    }

    fn warn_of_leaks(&self, graph: &Graph) {
        let held_out = hashes(graph, Split::Valid).chain(hashes(graph, Split::Test));
        let mut unseen: HashSet<_> = held_out.collect();
        if let leaks @ 1.. = self.trained().filter(|hashes| unseen.remove(hashes)).count() {
            tracing::warn!(
                "the earlier run trained on {leaks} of the valid and test triples, or its ancestors did, so the metrics will be too good"
            );
        }
    }

    /// What they trained on and a run on `graph` does not, if that run keeps a copy of its triples.
    pub fn beyond(&self, graph: &Graph) -> Vec<Hashes> {
        if graph.protocol != Protocol::Filtered {
            return Vec::new();
        }
        let mut known: HashSet<_> = hashes(graph, Split::Train).collect();
        self.trained().filter(|&hashes| known.insert(hashes)).collect()
    }
}

fn hashes(graph: &Graph, split: Split) -> impl Iterator<Item = Hashes> {
    graph.triples(split).iter().map(|triple| graph.hashes(triple))
}
