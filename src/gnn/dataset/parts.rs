//! One graph in parts, to be sampled from: read from a partition, or split as it is loaded.

use super::stored::Stored;
use super::{Dataset, Examples, Store, layer, metric};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::{Origin, Reopening};
use crate::group::Workers;
use graphburn_data::graphs::Level;
use graphburn_data::graphs::partition::{self, InMemory, Labelling, Partition};

/// Who will hold a graph that is sampled from.
#[derive(Clone, Copy)]
pub struct Spread {
    pub workers: usize,
    /// The one that this process is, unless it is all of them.
    pub own: Option<usize>,
}

impl Spread {
    pub const ALONE: Self = Self { workers: 1, own: None };

    pub fn over(workers: &Workers) -> Self {
        let peers = &workers.peers.group;
        Self { workers: workers.count(), own: (peers.size > 1).then_some(peers.rank) }
    }
}

impl Dataset {
    pub(super) fn partitioned(config: &Config, run: Option<(&Stored, Reopening)>) -> Result<Self> {
        let (path, (graph, labelling)) = (&config.data.path, Partition::open(&config.data.path)?);
        let Labelling { mut signature, ids, values, splits } = labelling;
        let kind = signature.encoding.targets.as_ref().map(|targets| targets.kind);
        if config.task.kind.is_some_and(|level| level != Level::Node)
            || config.task.target.is_some_and(|target| Some(target) != kind)
        {
            return Err(Error::in_file(
                path,
                "a partition serves only the task that it was made for; give the original data",
            ));
        }
        if let (Some(targets), Some(positive)) =
            (&signature.encoding.targets, &config.task.positive)
        {
            let advice = |cause| {
                Error::in_file(path, format!("{cause}; `data partition` takes that key too"))
            };
            targets.require_positive(positive).map_err(advice)?;
        }
        signature.metric = match run.map(|(stored, _)| &stored.signature) {
            Some(run) if run.encoding != signature.encoding => {
                return Err(Error::in_file(
                    path,
                    "its features or labels are encoded otherwise than the run's; give the original data",
                ));
            }
            Some(run) => run.metric,
            None => metric(config, kind, Some(signature.metric))?,
        };
        tracing::info!(
            "data: {} nodes and {} directed edges, in {} parts",
            ids.count(),
            graph.edge_count(),
            graph.count()
        );
        let (layer, examples) = (layer(config), Examples::Labelled { values, splits });
        let mut data = Self {
            signature,
            layer,
            ids,
            graphs: Store::Parts(graph),
            examples,
            contents: Vec::new(),
            origin: Origin::Same,
            is_format_1: false,
        };
        if let Some((stored, reopening)) =
            run.filter(|(stored, _)| stored.signature != data.signature)
        {
            data.settle(stored.split.as_ref(), reopening, true);
        }
        Ok(data)
    }

    /// Its one whole graph, and all else that a partition of it holds.
    pub fn into_source(self) -> (InMemory, Labelling) {
        let Store::Whole(graph) = self.graphs else { unreachable!("it is not in parts yet") };
        let (values, splits) = if let Examples::Labelled { values, splits } = self.examples {
            (values, splits)
        } else {
            Default::default()
        };
        let graph = InMemory::new(graph, self.signature.encoding.has_features());
        (graph, Labelling { signature: self.signature, ids: self.ids, values, splits })
    }

    /// Every process chooses the same parts, and keeps its own.
    pub(super) fn into_parts(mut self, Spread { workers, own }: Spread) -> Result<Self> {
        let Self { layer, origin, is_format_1, .. } = self;
        let contents = std::mem::take(&mut self.contents);
        let unlabelled = if let Examples::Unlabelled(cause) = &self.examples {
            Some(Examples::Unlabelled(cause.clone()))
        } else {
            None
        };
        let (graph, labelling) = self.into_source();
        let (owners, quality) = partition::assign(&graph, &labelling.splits[0], workers);
        if workers > 1 {
            tracing::info!(
                "split into {workers} parts, which cut {:.1}% of the edges",
                100.0 * quality.edge_cut
            );
        }
        let parts = Partition::in_memory(&graph, &labelling, &owners, workers, |part| {
            own.is_none_or(|own| own == part)
        });
        let graphs = Store::Parts(
            parts.map_err(|error| Error::Failure(format!("cannot split the graph: {error}")))?,
        );
        let Labelling { signature, ids, values, splits } = labelling;
        Ok(Self {
            signature,
            layer,
            ids,
            graphs,
            examples: unlabelled.unwrap_or(Examples::Labelled { values, splits }),
            contents,
            origin,
            is_format_1,
        })
    }
}
