//! The graphs that a config names, encoded, labelled and split; and what a run keeps of them.

use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::archive;
use graphburn_data::Labels;
use graphburn_data::graphs::{
    self, Encoded, Encoding, Graphs, Level, Links, Metric, Options, Target, Targets, Wiring,
};
use graphburn_models::network::Layer;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const FILE: &str = "graphs.bin";

/// What a run keeps of its data: enough to read new graphs, and to know the old ones again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub encoding: Encoding,
    /// What early stopping goes by.
    pub metric: Metric,
    digest: u64,
}

impl Stored {
    pub fn open(run: &Path) -> Result<Self> {
        Ok(archive::Reader::open(&run.join(FILE))?.0)
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        archive::write(&run.join(FILE), self, |_| Ok(()))
    }
}

pub struct Dataset {
    pub stored: Stored,
    pub layer: Layer,
    /// Of the nodes, or of the graphs if those are the examples.
    pub ids: Labels,
    pub graphs: Encoded,
    pub examples: Examples,
    /// Whether the files themselves say which split an example is in.
    pub has_own_split: bool,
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
    /// To train on.
    pub fn fit(mut graphs: Graphs, config: &Config) -> Result<Self> {
        let fault = |cause: String| Error::in_file(&config.data.path, cause);
        let level = config.task.kind.unwrap_or(graphs.level);
        require_level(&graphs, level).map_err(fault)?;
        graphs.ensure_attributes();
        let targets = (level != Level::Link).then(|| Targets::fit(&graphs, config.task.target));
        let targets = targets.transpose().map_err(fault)?;
        let kind = targets.as_ref().map_or(Target::Binary, |targets| targets.kind);
        let published = graphs.metric.filter(|metric| kind.metrics().contains(metric));
        let metric = config.task.metric.or(published).unwrap_or(kind.metrics()[0]);
        if !kind.metrics().contains(&metric) {
            let names: Vec<_> = kind.metrics().iter().map(|metric| metric.name()).collect();
            let (metric, kind, names) = (metric.name(), kind.name(), names.join(", "));
            return Err(fault(format!("task.metric is {metric}, but a {kind} target has {names}")));
        }
        let reads_edges = config.model.layer().is_some_and(Layer::reads_edges);
        if !reads_edges && !graphs.edge_attributes.is_empty() {
            tracing::warn!("the edges have features, which only gin and graphnet read");
        }
        let encoding = Encoding::fit(&graphs, level, targets, reads_edges);
        let data = Self::new(graphs, Stored { encoding, metric, digest: 0 }, config)?;
        match &data.examples {
            Examples::Unlabelled(cause) => Err(fault(cause.clone())),
            _ if data.counts()[0] == 0 => {
                Err(fault("there is nothing labelled to train on".into()))
            }
            _ => Ok(data),
        }
    }

    /// The data that `config` names, as a run with this encoding sees it.
    pub fn apply(stored: Stored, config: &Config) -> Result<Self> {
        let mut graphs = read(config, Some(&stored.encoding))?;
        require_level(&graphs, stored.encoding.level)
            .map_err(|cause| Error::in_file(&config.data.path, cause))?;
        graphs.ensure_attributes();
        Self::new(graphs, stored, config)
    }

    fn new(graphs: Graphs, mut stored: Stored, config: &Config) -> Result<Self> {
        let layer = config.model.layer().expect("only networks read such graphs");
        let examples = match &stored.encoding.targets {
            None => Examples::Links(Links::new(&graphs, &config.splitter())),
            Some(targets) => targets.values(&graphs).map_or_else(Examples::Unlabelled, |values| {
                Examples::Labelled {
                    splits: graphs.split(targets, &values, &config.splitter()),
                    values,
                }
            }),
        };
        let wiring = Wiring { is_directed: config.data.directed, has_loops: layer.needs_loops() };
        let carries =
            |edge| !matches!(&examples, Examples::Links(links) if links.is_held_out(edge));
        let encoded = Encoded::new(&graphs, &stored.encoding, wiring, carries);
        let encoded = encoded.map_err(|cause| Error::in_file(&config.data.path, cause))?;
        stored.digest = encoded.digest(&match &examples {
            Examples::Labelled { values, splits: [a, b, c] } => {
                vec![bytemuck::cast_slice(values), &a[..], b, c]
            }
            Examples::Links(links) => {
                links.splits.iter().map(|pairs| pairs.as_flattened()).collect()
            }
            Examples::Unlabelled(_) => Vec::new(),
        });
        let has_own_split = graphs.splits.is_some();
        Ok(Self { stored, layer, ids: graphs.ids, graphs: encoded, examples, has_own_split })
    }

    pub fn level(&self) -> Level {
        self.stored.encoding.level
    }

    /// Unless it predicts links.
    pub fn targets(&self) -> Option<&Targets> {
        self.stored.encoding.targets.as_ref()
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
        let ([train, valid, test], metric) = (self.counts(), self.stored.metric.name());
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

fn require_level(graphs: &Graphs, level: Level) -> Result<(), String> {
    match [graphs.level, level].map(|level| level == Level::Graph) {
        [true, false] => Err("these are many graphs with a label each, but the task is about the nodes or links of one".into()),
        [false, true] => Err("this is one graph, but the task is about whole graphs; name their table with data.graphs".into()),
        _ => Ok(()),
    }
}
