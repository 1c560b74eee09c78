//! The graphs that a config names, encoded, labelled and split; and what a run keeps of them.

mod encode;
mod parts;

pub use parts::Spread;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::archive;
use graphburn_data::Labels;
use graphburn_data::graphs::partition::Partition;
use graphburn_data::graphs::{
    self, Encoded, Encoding, Graphs, Level, Links, Metric, Options, Signature, Target, Targets,
};
use graphburn_models::network::Layer;
use std::path::Path;

pub const FILE: &str = "graphs.bin";

/// What a run keeps of its data.
pub fn stored(run: &Path) -> Result<Signature> {
    Ok(archive::Reader::open(&run.join(FILE))?.0)
}

pub struct Dataset {
    pub signature: Signature,
    pub layer: Layer,
    /// Of the nodes, or of the graphs if those are the examples.
    pub ids: Labels,
    pub graphs: Store,
    pub examples: Examples,
    /// Whether the files themselves say which split an example is in.
    pub has_own_split: bool,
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

/// The files as they are. A run's `encoding` settles what their columns hold.
pub fn read(config: &Config, encoding: Option<&Encoding>) -> Result<Graphs> {
    let data = &config.data;
    if data.is_sample() {
        return Ok(Graphs::sample(sample_level(config)));
    }
    crate::fetch::ensure(&data.path)?;
    let options = Options {
        format: data.format(),
        files: [&data.nodes, &data.edges, &data.graphs].map(Option::as_deref),
        features: data.features.as_deref(),
        id: data.id.as_ref(),
        graph: data.graph.as_ref(),
        split: data.split.as_ref(),
        labels: &data.label,
        categorical: &data.categorical,
        ignored: &data.ignore,
        encoding,
    };
    Ok(graphs::read(&data.path, &options)?)
}

pub fn sample_level(config: &Config) -> Level {
    let suits_graphs = config.model.layer().is_some_and(Layer::reads_edges);
    config.task.kind.unwrap_or(if suits_graphs { Level::Graph } else { Level::Node })
}

impl Dataset {
    /// The data that `config` names: to train on, or as a run with this signature sees it.
    pub fn open(config: &Config, run: Option<Signature>, spread: Spread) -> Result<Self> {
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
        let graphs = read(config, run.as_ref().map(|run| &run.encoding))?;
        let data = match run {
            Some(run) => Self::apply(graphs, run, config, is_sampled),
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

    pub fn write_signature(&self, run: &Path) -> Result<()> {
        archive::write(&run.join(FILE), &self.signature, |_| Ok(()))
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
                (1, classes) => format!("`{}` ({classes} classes)", first.name),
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
