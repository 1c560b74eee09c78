//! The graphs that a config names, encoded, labelled and split; and what a run keeps of them.

use crate::config::Config;
use crate::error::{Error, Result};
use crate::group::Workers;
use crate::run::archive;
use graphburn_data::Labels;
use graphburn_data::graphs::partition::{self, InMemory, Labelling, Partition};
use graphburn_data::graphs::{
    self, Encoded, Encoding, Graphs, Level, Links, Metric, Options, Signature, Target, Targets,
    Wiring,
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

    fn partitioned(config: &Config, run: Option<Signature>) -> Result<Self> {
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
        signature.metric = match run {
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
        Ok(Self {
            signature,
            layer,
            ids,
            graphs: Store::Parts(graph),
            examples,
            has_own_split: true,
        })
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
    fn into_parts(self, Spread { workers, own }: Spread) -> Result<Self> {
        let (layer, has_own_split) = (self.layer, self.has_own_split);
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
            has_own_split,
        })
    }

    /// To train on. A graph that `is_sampled` is encoded alike for every kind of layer.
    pub fn fit(mut graphs: Graphs, config: &Config, is_sampled: bool) -> Result<Self> {
        let origin = config
            .data
            .is_sample()
            .then(|| format!("{}, with ", Graphs::about_sample(graphs.level)));
        tracing::info!("data: {}{}", origin.unwrap_or_default(), graphs.inspect());
        let fault = |cause: String| Error::in_file(&config.data.path, cause);
        let level = config.task.kind.unwrap_or(graphs.level);
        prepare(&mut graphs, level, is_sampled).map_err(fault)?;
        let targets = (level != Level::Link).then(|| Targets::fit(&graphs, config.task.target));
        let targets = targets.transpose().map_err(fault)?;
        let metric = metric(config, targets.as_ref().map(|targets| targets.kind), graphs.metric)?;
        let reads_edges = layer(config).reads_edges();
        if !reads_edges && !graphs.edge_attributes.is_empty() {
            tracing::warn!("the edges have features, which only gin and graphnet read");
        }
        let encoding = Encoding::fit(&graphs, level, targets, reads_edges || is_sampled);
        let data =
            Self::new(graphs, Signature { encoding, metric, digest: 0 }, config, is_sampled)?;
        match &data.examples {
            Examples::Unlabelled(cause) => Err(fault(cause.clone())),
            _ if data.counts()[0] == 0 => {
                Err(fault("there is nothing labelled to train on".into()))
            }
            _ => Ok(data),
        }
    }

    fn apply(
        mut graphs: Graphs,
        run: Signature,
        config: &Config,
        is_sampled: bool,
    ) -> Result<Self> {
        let fault = |cause| Error::in_file(&config.data.path, cause);
        prepare(&mut graphs, run.encoding.level, is_sampled).map_err(fault)?;
        Self::new(graphs, run, config, is_sampled)
    }

    fn new(
        graphs: Graphs,
        mut signature: Signature,
        config: &Config,
        is_sampled: bool,
    ) -> Result<Self> {
        let layer = layer(config);
        let examples = match &signature.encoding.targets {
            None => Examples::Links(Links::new(&graphs, &config.splitter())),
            Some(targets) => targets.values(&graphs).map_or_else(Examples::Unlabelled, |values| {
                Examples::Labelled {
                    splits: graphs.split(targets, &values, &config.splitter()),
                    values,
                }
            }),
        };
        let wiring = Wiring {
            is_directed: config.data.directed,
            has_loops: layer.needs_loops() && !is_sampled,
        };
        let carries =
            |edge| !matches!(&examples, Examples::Links(links) if links.is_held_out(edge));
        let encoded = Encoded::new(&graphs, &signature.encoding, wiring, carries);
        let encoded = encoded.map_err(|cause| Error::in_file(&config.data.path, cause))?;
        signature.digest = encoded.digest(&match &examples {
            Examples::Labelled { values, splits: [a, b, c] } => {
                vec![bytemuck::cast_slice(values), &a[..], b, c]
            }
            Examples::Links(links) => {
                links.splits.iter().map(|pairs| pairs.as_flattened()).collect()
            }
            Examples::Unlabelled(_) => Vec::new(),
        });
        let has_own_split = graphs.splits.is_some();
        Ok(Self {
            signature,
            layer,
            ids: graphs.ids,
            graphs: Store::Whole(encoded),
            examples,
            has_own_split,
        })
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

/// Sampled nodes with no features get rows of a large table, and so need none.
fn prepare(graphs: &mut Graphs, level: Level, is_sampled: bool) -> Result<(), String> {
    if !is_sampled {
        graphs.ensure_attributes();
    } else if level != Level::Node {
        return Err(
            "only the labels of one graph's nodes are learned by sampling or from a partition"
                .into(),
        );
    }
    match [graphs.level, level].map(|level| level == Level::Graph) {
        [true, false] => Err("these are many graphs with a label each, but the task is about the nodes or links of one".into()),
        [false, true] => Err("this is one graph, but the task is about whole graphs; name their table with data.graphs".into()),
        _ => Ok(()),
    }
}
