//! The graphs that a config names, encoded, labelled and split; and what a run keeps of them.

mod encode;
mod parts;
mod reopen;
mod stored;
mod training;

pub use parts::to_partition;
pub use stored::FILE;

use super::Settings;
use crate::cluster::Workers;
use crate::error::{Error, Result};
use crate::task::{Origin, Purpose, Reopening};
use crate::train::Supervision;
use burn::tensor::Device;
use graphburn_data::graphs::partition::Partition;
use graphburn_data::graphs::{
    self, Encoded, Graphs, Level, Links, Options, Signature, SplitTable, Target, Targets,
};
use graphburn_data::{Labels, table::Format, triples::Split};
use graphburn_models::network::Needs;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use stored::Stored;

pub struct GnnData {
    pub settings: Settings,
    pub signature: Signature,
    /// The ids of the nodes, or of the graphs if those are the examples.
    pub ids: Labels,
    pub graphs: Store,
    pub examples: Examples,
    /// A hash of each node or graph, where that is needed to know it again.
    contents: Vec<u64>,
    pub origin: Origin,
    /// Whether its run has format 1, and so lets held-out examples shape its batches and its negatives.
    pub is_format_1: bool,
    /// Whether the files say which split an example is in.
    has_own_split: bool,
    /// Whether it was read from a user's tables.
    is_of_tables: bool,
    /// For a partition, the `data` keys that it was made with.
    partition_keys: BTreeMap<String, serde_json::Value>,
    /// The run's own data, if this has no training examples to fit baselines on.
    pub trained: Option<Arc<Self>>,
}

pub enum Store {
    Whole(Arc<Encoded>),
    /// One graph in parts, to be sampled from.
    Parts(Arc<Partition>),
}

pub enum Examples {
    Labelled {
        /// `[examples, outputs]`, as [`Targets::values`] gives them.
        values: Vec<f32>,
        splits: [Vec<u32>; 3],
    },
    Links(Box<Links>),
    /// New data, which a run can still predict for. The text says why its labels are of no use.
    Unlabelled(String),
}

/// The files as they are. A `run` settles what their columns hold.
pub(super) fn read(settings: &Settings, run: Option<&Stored>) -> Result<Graphs> {
    let data = &settings.config.data;
    if !data.is_sample() {
        return Ok(graphs::read(&data.location(), &options(settings, run))?);
    }
    let suits_graphs = settings.model.convolution.needs().edge_features;
    let usual = if suits_graphs { Level::Graph } else { Level::Node };
    Ok(Graphs::sample(settings.problem.level.unwrap_or(usual)))
}

/// The files and folders that [`read`] reads.
pub fn files(settings: &Settings) -> Result<Vec<PathBuf>> {
    let data = &settings.config.data;
    match Partition::entries(&data.path) {
        Some(names) => Ok(names.iter().map(|name| data.path.join(name)).collect()),
        None => Ok(graphs::files(&data.location(), &options(settings, None))?),
    }
}

fn options<'a>(settings: &'a Settings, run: Option<&'a Stored>) -> Options<'a> {
    let tables = &settings.tables;
    let split_table = match run {
        Some(Stored { split: None, .. }) => SplitTable::LabelsWithoutMasks,
        _ if settings.problem.level == Some(Level::Link) => SplitTable::Edges,
        _ => SplitTable::Labels,
    };
    Options {
        format: Format { weight: tables.weight.clone(), ..settings.config.data.format.clone() },
        types: tables.types.as_ref(),
        numeric: &tables.numeric.0,
        nodes: tables.nodes.as_deref(),
        edges: tables.edges.as_deref(),
        graphs: tables.graphs.as_deref(),
        features: tables.features.as_deref(),
        id: tables.id.as_ref(),
        graph: tables.graph.as_ref(),
        split_table,
        labels: &tables.label.0,
        categorical: &tables.categorical.0,
        ignored: &tables.ignore.0,
        encoding: run.map(|run| &run.signature.encoding),
    }
}

impl GnnData {
    /// The data that `settings` name: to train on, or as a run sees it.
    pub fn open(
        settings: &Settings,
        reopening: Option<Reopening>,
        workers: &Workers,
    ) -> Result<Self> {
        let stored = reopening.map(|reopening| Stored::open(reopening.run.folder())).transpose()?;
        let run = stored.as_ref().zip(reopening);
        if settings.is_sampled && settings.model.convolution.needs().whole_graphs {
            return Err(Error::input(
                "a global row or a virtual node needs whole graphs, and so neither sampling nor a partition",
            ));
        } else if settings.is_partition() {
            return Self::partitioned(settings, run);
        }
        let graphs = read(settings, stored.as_ref())?;
        let data = match run {
            Some((stored, reopening)) => Self::apply(graphs, stored, reopening, settings),
            None => Self::fit(graphs, settings),
        }?;
        if settings.is_sampled { data.into_parts(workers) } else { Ok(data) }
    }

    /// Adds the data that the run was trained on, if baselines need it and it is still there.
    pub fn with_trained(self, reopening: Reopening) -> Self {
        let is_needed = self.counts()[0] == 0 && self.held_out().next().is_some();
        if !is_needed || reopening.purpose != Purpose::Evaluate {
            return self;
        }
        let settings = Settings { config: reopening.trained.clone(), ..self.settings.clone() };
        let own = Reopening { is_given: false, is_elsewhere: false, ..reopening };
        let trained = Self::open(&settings, Some(own), reopening.workers)
            .ok()
            .filter(|it| it.origin == Origin::Same);
        // Ranks must agree on whether they fit any.
        let is_everywhere =
            reopening.workers.peers.group.all_gather(vec![u8::from(trained.is_some())]);
        let trained =
            trained.filter(|_| is_everywhere.is_ok_and(|flags| !flags.concat().contains(&0)));
        if trained.is_none() {
            tracing::warn!(
                "there are no baselines, since the data that the run was trained on has moved or changed"
            );
        }
        Self { trained: trained.map(Arc::new), ..self }
    }

    /// Fails if the model has learned a row for each node, and these are other nodes.
    pub fn require_own_nodes(&self) -> Result<()> {
        match self.signature.encoding.has_features() || self.origin == Origin::Same {
            true => Ok(()),
            false => Err(self.fault("the run has learned a row for each node of another graph")),
        }
    }

    /// An error about the data as a whole.
    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(&self.settings.config.data.path, cause)
    }

    /// How many rows of `model.dim` a node has for links: as a source and as a target, or one for both.
    pub fn link_halves(&self) -> usize {
        1 + usize::from(self.signature.encoding.is_directed)
    }

    /// What its layers need of their batches.
    pub fn needs(&self) -> Needs {
        self.settings.model.convolution.needs()
    }

    /// The labels of this worker's `own` examples among `all` of a step. Each is given after its row
    /// among the network's `rows`, and they are padded to `slots`.
    pub fn supervision(
        &self,
        all: &[u32],
        own: impl Iterator<Item = (u32, u32)>,
        rows: usize,
        slots: usize,
        device: &Device,
    ) -> Supervision {
        let targets = self.targets().expect("these are no links");
        let examples = Vec::from_iter(own.map(|(row, example)| (row, self.labels(example))));
        let labels = all.iter().flat_map(|&example| self.labels(example));
        let count = labels.filter(|label| !label.is_nan()).count();
        Supervision::labelled(targets, &examples, count, rows, slots, device)
    }

    pub fn level(&self) -> Level {
        self.signature.encoding.level
    }

    /// What is predicted of each example, unless the examples are links.
    pub fn targets(&self) -> Option<&Targets> {
        self.signature.encoding.targets.as_ref()
    }

    /// The labelled examples of training.
    pub fn train(&self) -> &[u32] {
        if let Examples::Labelled { splits: [train, ..], .. } = &self.examples {
            train
        } else {
            &[]
        }
    }

    /// A value for each output, if it has labels at all.
    pub fn labels(&self, example: u32) -> &[f32] {
        let Examples::Labelled { values, .. } = &self.examples else { return &[] };
        let width = values.len() / self.ids.count();
        &values[example as usize * width..][..width]
    }

    /// The share of the training examples that are positive, if the label has two classes.
    pub fn positive_share(&self) -> Option<f64> {
        let train = self.trained.as_deref().unwrap_or(self);
        let positives =
            train.train().iter().filter(|&&example| train.labels(example)[0] == 1.0).count();
        let is_binary = self.targets()?.kind == Target::Binary && !train.train().is_empty();
        is_binary.then(|| positives as f64 / train.train().len() as f64)
    }

    /// What its model is asked, in a sentence.
    pub fn question(&self) -> String {
        let Some(targets) = self.targets() else {
            return "Which pairs of nodes are linked?".into();
        };
        let example = match &self.signature.encoding.labelled_kinds[..] {
            [kind] => kind,
            _ if self.level() == Level::Graph => "graph",
            _ => "node",
        };
        match &targets.outputs[..] {
            [own] if targets.has_positives() => {
                format!("Is the `{}` of each {example} `{}`?", own.name, own.classes[1])
            }
            [own] => format!("What is the `{}` of each {example}?", own.name),
            all => format!("What are the {} labels of each {example}?", all.len()),
        }
    }

    /// The examples in each split.
    pub fn counts(&self) -> [usize; 3] {
        match &self.examples {
            Examples::Labelled { splits, .. } => splits.each_ref().map(Vec::len),
            Examples::Links(links) => links.splits.each_ref().map(Vec::len),
            Examples::Unlabelled(_) => [0; 3],
        }
    }

    pub fn has_examples(&self, split: Split) -> bool {
        self.counts()[split as usize] > 0
    }

    /// The problem that was worked out from the data, in a line.
    pub fn describe(&self) -> String {
        let [train, valid, test] = self.counts();
        let metric = self.signature.metric.name();
        let problem = self.targets().map_or("link prediction".into(), |targets| {
            let first = &targets.outputs[0];
            let label = match (targets.outputs.len(), first.classes.len()) {
                (1, 0) => format!("`{}`", first.name),
                (1, _) if targets.has_positives() => {
                    format!("`{}` (positive class `{}`)", first.name, first.classes[1])
                }
                (1, classes) => format!("`{}` ({classes} classes)", first.name),
                (count, _) if targets.has_positives() => {
                    let positives = BTreeSet::from_iter(
                        targets.outputs.iter().map(|output| output.classes[1].as_str()),
                    );
                    format!(
                        "{count} labels (positive: `{}`)",
                        Vec::from_iter(positives).join("`, `")
                    )
                }
                (count, _) => format!("{count} labels"),
            };
            let level = if self.level() == Level::Graph { "graph" } else { "node" };
            format!("{}, of each {level}'s {label}", targets.kind.name())
        });
        format!(
            "{problem}, judged by {metric}; {train} train, {valid} valid and {test} test examples"
        )
    }
}
