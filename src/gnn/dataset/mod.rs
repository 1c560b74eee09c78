//! The graphs that a config names, encoded, labelled and split; and what a run keeps of them.

mod encode;
mod parts;
mod reopen;
mod stored;

pub use parts::Spread;
pub use stored::FILE;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::{Origin, Reopening};
use graphburn_data::Labels;
use graphburn_data::graphs::partition::Partition;
use graphburn_data::graphs::{
    self, Encoded, Graphs, Level, Links, Metric, Options, Signature, SplitTable, Target, Targets,
};
use graphburn_models::network::Layer;
use std::collections::BTreeSet;
use std::path::PathBuf;
use stored::Stored;

pub struct Dataset {
    pub signature: Signature,
    pub layer: Layer,
    /// Of the nodes, or of the graphs if those are the examples.
    pub ids: Labels,
    pub graphs: Store,
    pub examples: Examples,
    /// A hash of each node or graph, where that is needed to know it again.
    contents: Vec<u64>,
    pub origin: Origin,
    /// Such a run has let its held-out examples shape its batches and its negatives.
    pub is_format_1: bool,
}

#[allow(clippy::large_enum_variant)]
pub enum Store {
    Whole(Encoded),
    /// To be sampled from.
    Parts(Partition),
}

pub enum Examples {
    Labelled {
        /// As [`Targets::values`] gives them.
        values: Vec<f32>,
        splits: [Vec<u32>; 3],
    },
    Links(Links),
    /// New data, which a run can still predict for. This is why its labels are of no use.
    Unlabelled(String),
}

/// The files as they are.
pub fn read(config: &Config) -> Result<Graphs> {
    read_for(config, None)
}

/// The same, where a `run` settles what their columns hold.
fn read_for(config: &Config, run: Option<&Stored>) -> Result<Graphs> {
    if config.data.is_sample() {
        return Ok(Graphs::sample(sample_level(config)));
    }
    crate::fetch::ensure(&config.data.path)?;
    Ok(graphs::read(&config.data.location(), &options(config, run))?)
}

/// The files and folders that [`read`] reads.
pub fn files(config: &Config) -> Result<Vec<PathBuf>> {
    let path = &config.data.path;
    match Partition::entries(path) {
        Some(names) => Ok(names.iter().map(|name| path.join(name)).collect()),
        None => Ok(graphs::files(&config.data.location(), &options(config, None))?),
    }
}

fn options<'a>(config: &'a Config, run: Option<&'a Stored>) -> Options<'a> {
    let data = &config.data;
    let split_table = match run {
        Some(Stored { split: None, .. }) => SplitTable::LabelsWithoutMasks,
        _ if config.task.kind == Some(Level::Link) => SplitTable::Edges,
        _ => SplitTable::Labels,
    };
    Options {
        format: data.format(),
        files: [&data.nodes, &data.edges, &data.graphs].map(Option::as_deref),
        features: data.features.as_deref(),
        id: data.id.as_ref(),
        graph: data.graph.as_ref(),
        split_table,
        labels: &data.label,
        categorical: &data.categorical,
        ignored: &data.ignore,
        encoding: run.map(|run| &run.signature.encoding),
    }
}

pub fn sample_level(config: &Config) -> Level {
    let suits_graphs = config.model.layer().is_some_and(Layer::reads_edges);
    config.task.kind.unwrap_or(if suits_graphs { Level::Graph } else { Level::Node })
}

impl Dataset {
    /// The data that `config` names: to train on, or as a run sees it.
    pub fn open(config: &Config, reopening: Option<Reopening>, spread: Spread) -> Result<Self> {
        let stored = reopening.map(|reopening| Stored::open(reopening.run)).transpose()?;
        let run = stored.as_ref().zip(reopening);
        let is_partition = !config.data.is_sample() && Partition::is_in(&config.data.path);
        let is_sampled = is_partition || !config.sampling.fanouts.is_empty();
        if is_sampled
            && (config.model.layer() == Some(Layer::GraphNet)
                || config.model.layer() == Some(Layer::Gin) && config.model.virtual_node)
        {
            return Err(Error::Input("a global row or a virtual node needs whole graphs, and so neither sampling nor a partition".into()));
        } else if is_partition {
            return Self::partitioned(config, run);
        }
        let graphs = read_for(config, stored.as_ref())?;
        let data = match run {
            Some((stored, reopening)) => Self::apply(graphs, stored, reopening, config, is_sampled),
            None => Self::fit(graphs, config, is_sampled),
        }?;
        if is_sampled { data.into_parts(spread) } else { Ok(data) }
    }

    pub fn level(&self) -> Level {
        self.signature.encoding.level
    }

    /// Unless it predicts links.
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

    /// The examples in each split.
    pub fn counts(&self) -> [usize; 3] {
        match &self.examples {
            Examples::Labelled { splits, .. } => splits.each_ref().map(Vec::len),
            Examples::Links(links) => links.splits.each_ref().map(Vec::len),
            Examples::Unlabelled(_) => [0; 3],
        }
    }

    /// The problem that was worked out from the data, in a line.
    pub fn task(&self) -> String {
        let ([train, valid, test], metric) = (self.counts(), self.signature.metric.name());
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

fn layer(config: &Config) -> Layer {
    config.model.layer().expect("only networks read such graphs")
}

/// The config's, or else the `usual` one if that suits a target of this `kind`, which links lack.
pub(super) fn metric(
    config: &Config,
    kind: Option<Target>,
    usual: Option<Metric>,
) -> Result<Metric> {
    let kind = kind.unwrap_or(Target::Binary);
    match config.task.metric.or(usual.filter(|metric| kind.metrics().contains(metric))) {
        Some(metric) if !kind.metrics().contains(&metric) => {
            let names: Vec<_> = kind.metrics().iter().map(|metric| metric.name()).collect();
            let (metric, kind, names) = (metric.name(), kind.name(), names.join(", "));
            Err(Error::in_file(
                &config.data.path,
                format!("task.metric is {metric}, but a {kind} target has {names}"),
            ))
        }
        metric => Ok(metric.unwrap_or(kind.metrics()[0])),
    }
}
