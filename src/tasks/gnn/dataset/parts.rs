//! One graph in parts, to be sampled from: read from a partition, or split as it is loaded.

use super::reopen::SplitOrigin;
use super::stored::Stored;
use super::{Examples, GnnData, Store};
use crate::cluster::Workers;
use crate::config::{Ineffective, Resolved};
use crate::error::{Error, Result};
use crate::eval::choose_metric;
use crate::task::{Origin, Reopening};
use crate::tasks::gnn::Settings;
use graphburn_data::graphs::partition::{self, InMemory, Labelling, Partition, Source};
use graphburn_data::graphs::{Level, Target};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The keys that a partition was made with, and that cannot change it afterwards.
const FIXED_BY_PARTITION: [&str; 29] = [
    "data.valid_fraction",
    "data.test_fraction",
    "data.separator",
    "data.header",
    "data.skip_rows",
    "data.columns",
    "data.split",
    "data.nodes",
    "data.edges",
    "data.graphs",
    "data.features",
    "data.id",
    "data.graph",
    "data.label",
    "data.categorical",
    "data.ignore",
    "data.directed",
    "data.sheet",
    "data.infer",
    "data.missing",
    "data.decimal",
    "data.date_order",
    "data.time",
    "data.time_unit",
    "data.split_by",
    "data.bipartite",
    "data.types",
    "data.numeric",
    "data.weight",
];

/// The keys of a partition that has `recorded` their values, which training may repeat but not change.
pub(super) fn fixed_keys(recorded: &BTreeMap<String, Value>) -> Vec<Ineffective> {
    let purpose = "the original data, which `data partition` has read and split already";
    let fixed = |key: Ineffective| Ineffective { fixed: recorded.get(&key.name).cloned(), ..key };
    Ineffective::all(&FIXED_BY_PARTITION, purpose).map(fixed).collect()
}

/// The graph that `settings` name, to be written as a partition. It may be one already.
pub fn to_partition(settings: &Settings, keys: &Resolved) -> Result<(Box<dyn Source>, Labelling)> {
    if settings.is_partition() {
        let (graph, labelling) = Partition::open(&settings.config.data.path)?;
        keys.refuse_ineffective(&fixed_keys(&labelling.keys))?;
        graph.open_parts(0..graph.count())?;
        return Ok((Box::new(graph), labelling));
    }
    let settings = Settings { is_sampled: true, ..settings.clone() };
    let (graph, labelling) = GnnData::fit(super::read(&settings, None)?, &settings)?.into_source();
    let keys = FIXED_BY_PARTITION.map(|name| (name.into(), keys.value(name).clone())).into();
    Ok((Box::new(graph), Labelling { keys, ..labelling }))
}

impl GnnData {
    pub(super) fn partitioned(
        settings: &Settings,
        run: Option<(&Stored, Reopening)>,
    ) -> Result<Self> {
        let Settings { config, problem, .. } = settings;
        let path = &config.data.path;
        let (graph, labelling) = Partition::open(path)?;
        let Labelling { mut signature, ids, values, splits, keys } = labelling;
        let kind = signature.encoding.targets.as_ref().map(|targets| targets.kind);
        if problem.level.is_some_and(|level| level != Level::Node)
            || problem.target.is_some_and(|target| Some(target) != kind)
        {
            return Err(Error::in_file(
                path,
                "a partition serves only the task that it was made for; give the original data",
            ));
        }
        if settings.model.convolution.needs().relations && signature.encoding.relations().is_empty()
        {
            return Err(Error::in_file(
                path,
                "its edges have no relations; partition the data with --config hetero.toml",
            ));
        }
        if let (Some(targets), Some(positive)) = (&signature.encoding.targets, &problem.positive) {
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
            None => choose_metric(
                kind.unwrap_or(Target::Binary),
                problem.metric,
                Some(signature.metric),
            )
            .map_err(|cause| Error::in_file(path, cause))?,
        };
        tracing::info!(
            "data: {} nodes and {} directed edges, in {} parts",
            ids.count(),
            graph.edge_count(),
            graph.count()
        );
        let mut data = Self {
            settings: settings.clone(),
            signature,
            ids,
            graphs: Store::Parts(graph.into()),
            examples: Examples::Labelled { values, splits },
            partition_keys: keys,
            contents: Vec::new(),
            origin: Origin::Same,
            is_format_1: false,
            has_own_split: false,
            is_of_tables: true,
            trained: None,
        };
        if let Some((stored, reopening)) =
            run.filter(|(stored, _)| stored.signature != data.signature)
        {
            data.settle(stored.split.as_ref(), reopening, SplitOrigin::Files);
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
        let graph = Arc::into_inner(graph).expect("no model reads it yet");
        let graph = InMemory::new(graph, self.signature.encoding.has_features());
        (
            graph,
            Labelling {
                signature: self.signature,
                ids: self.ids,
                values,
                splits,
                keys: self.partition_keys,
            },
        )
    }

    /// Splits the graph into a part for each worker. Every process chooses the same parts, and keeps its own.
    pub(super) fn into_parts(mut self, workers: &Workers) -> Result<Self> {
        let peers = &workers.peers.group;
        let workers = workers.count();
        let Self { origin, is_format_1, has_own_split, is_of_tables, .. } = self;
        let settings = self.settings.clone();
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
            peers.size == 1 || peers.rank == part
        });
        let graphs = Store::Parts(
            parts
                .map_err(|error| Error::failure(format!("cannot split the graph: {error}")))?
                .into(),
        );
        let Labelling { signature, ids, values, splits, keys } = labelling;
        Ok(Self {
            settings,
            partition_keys: keys,
            signature,
            ids,
            graphs,
            examples: unlabelled.unwrap_or(Examples::Labelled { values, splits }),
            contents,
            origin,
            is_format_1,
            has_own_split,
            is_of_tables,
            trained: None,
        })
    }
}
