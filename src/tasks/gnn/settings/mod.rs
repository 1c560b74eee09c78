//! The keys of message-passing networks.

mod model;

pub use model::{LAYERS, Model};

use crate::config::{Config, Keys, OneOrMore, TableSize, Word, read_directed, read_weight};
use graphburn_data::graphs::partition::Partition;
use graphburn_data::graphs::{Level, Limits, Metric, Mode, Target};
use graphburn_data::table::Column;

use std::path::PathBuf;

const MAX_LAYERS: u64 = 128;
const MAX_FANOUT: i32 = 100_000;

#[derive(Clone)]
pub struct Settings {
    pub config: Config,
    pub tables: Tables,
    pub problem: Problem,
    pub model: Model,
    pub weight_decay: f64,
    pub batching: Batching,
    pub sampling: Sampling,
    /// Whether the graph is held in parts to be sampled from, and not whole.
    pub is_sampled: bool,
}

impl Settings {
    pub fn read(keys: &mut Keys) -> Self {
        let mut config = Config::read(keys);
        let layers =
            keys.key("model.layers", 2, "The layers that pass messages.").count(MAX_LAYERS).read();
        let sampling = Sampling::read(keys, layers);
        // Relations leave most of a graph out of reach of its labels, and a sampler passes that over.
        let is_sampled =
            config.kind == "rgcn" || is_partition(&config) || !sampling.fanouts.is_empty();
        config.read_storage(keys, if is_sampled { TableSize::Large } else { TableSize::Small });
        Self {
            tables: Tables::read(keys, &config),
            problem: Problem::read(keys),
            model: Model::read(keys, &config, layers, is_sampled),
            weight_decay: keys
                .key("train.weight_decay", 0.0, "This times a matrix is added to its gradient.")
                .not_negative()
                .read(),
            batching: Batching::read(keys, is_sampled),
            sampling,
            is_sampled,
            config,
        }
    }

    pub fn is_partition(&self) -> bool {
        is_partition(&self.config)
    }
}

fn is_partition(config: &Config) -> bool {
    !config.data.is_sample() && Partition::is_in(&config.data.path)
}

/// The `data` keys that say which tables and columns make up the graphs.
#[derive(Clone)]
pub struct Tables {
    pub nodes: Option<PathBuf>,
    pub edges: Option<PathBuf>,
    pub graphs: Option<PathBuf>,
    pub features: Option<PathBuf>,
    pub id: Option<Column>,
    pub graph: Option<Column>,
    pub label: OneOrMore,
    pub categorical: OneOrMore,
    pub numeric: OneOrMore,
    pub ignore: OneOrMore,
    pub types: Option<Column>,
    pub weight: Option<Column>,
    pub directed: Option<bool>,
}

impl Tables {
    fn read(keys: &mut Keys, config: &Config) -> Self {
        let mut table = |name, about| keys.key(name, None, about).free_on_resume().read();
        let nodes = table(
            "data.nodes",
            "The table of nodes, in the folder data.path. Unset, it is detected.",
        );
        let edges = table("data.edges", "The table of edges. Unset, it is detected.");
        let graphs = table(
            "data.graphs",
            "The table of graphs, which makes them the examples. Unset, it is detected.",
        );
        let mut column = |name, about| keys.key(name, None, about).free_on_resume().read();
        let id = column("data.id", "The column of a node's id. Unset, it is detected.");
        let graph = column("data.graph", "The column of a node's graph. Unset, it is detected.");
        let types = column(
            "data.types",
            "The column of a node's kind, or \"none\". Unset, it is detected.",
        );
        let mut columns = |name, about| keys.key(name, OneOrMore::default(), about).read();
        Self {
            nodes,
            edges,
            graphs,
            id,
            graph,
            label: columns(
                "data.label",
                "The column or the columns to predict. With none, it is detected.",
            ),
            categorical: columns(
                "data.categorical",
                "Columns that are categories, whatever they look like.",
            ),
            numeric: columns("data.numeric", "Columns that are numbers, whatever they look like."),
            ignore: columns("data.ignore", "Columns that are no features."),
            features: config.data.read_features(keys),
            types,
            weight: read_weight(keys),
            directed: read_directed(keys),
        }
    }

    /// Whether edges have a direction, where the files have `stated` that. What they call undirected is so.
    pub fn is_directed(&self, stated: Option<bool>) -> bool {
        stated != Some(false) && self.directed.or(stated).unwrap_or(false)
    }
}

/// The `task` keys, which follow from the data unless they are set.
#[derive(Clone)]
pub struct Problem {
    pub level: Option<Level>,
    pub target: Option<Target>,
    pub metric: Option<Metric>,
    pub positive: Option<String>,
}

impl Problem {
    fn read(keys: &mut Keys) -> Self {
        let about_level = "What an example is: node, graph or link. Unset, it is detected.";
        let level = keys.key("task.kind", None, about_level).read();
        let has_labels = level != Some(Level::Link);
        let for_labels = "the labels of nodes or graphs";
        let positive: Option<Word> = keys
            .key("task.positive", None, "The class of interest among two. Unset, it is detected.")
            .only_if(has_labels, for_labels)
            .read();
        Self {
            level,
            target: keys
                .key(
                    "task.target",
                    None,
                    "binary, multi-class, multi-label or regression. Unset, it is detected.",
                )
                .only_if(has_labels, for_labels)
                .read(),
            metric: keys
                .key(
                    "task.metric",
                    None,
                    "What picks the best model: roc_auc, average_precision, accuracy, rmse or mse.",
                )
                .read(),
            positive: positive.map(|Word(name)| name),
        }
    }
}

pub const FOR_MANY_GRAPHS: &str = "data whose examples are whole graphs";
pub const FOR_LEARNED_ROWS: &str = "embeddings, and sampled nodes with no features";

#[derive(Clone)]
pub struct Batching {
    pub mode: Mode,
    pub limits: Limits,
}

impl Batching {
    fn read(keys: &mut Keys, is_sampled: bool) -> Self {
        let mode = keys
            .key(
                "batching.mode",
                Mode::Budget,
                "How batches of graphs are padded: budget or power-of-two.",
            )
            .only_if(!is_sampled, FOR_MANY_GRAPHS)
            .read();
        let mut budget = |name, about| {
            keys.key(name, None, about)
                .only_if(!is_sampled, FOR_MANY_GRAPHS)
                .count(i32::MAX as u64)
                .require(
                    |limit: &Option<usize>| limit.is_none() || mode == Mode::Budget,
                    "needs batching.mode = \"budget\"",
                )
                .read()
        };
        let limits = Limits {
            nodes: budget(
                "batching.nodes",
                "The most nodes in a step. Unset, it follows the data.",
            ),
            edges: budget(
                "batching.edges",
                "The most edges in a step. Unset, it follows the data.",
            ),
            graphs: budget(
                "batching.graphs",
                "The most graphs in a step. Unset, it is twice train.batch_size.",
            ),
        };
        Self { mode, limits }
    }
}

#[derive(Clone)]
pub struct Sampling {
    pub fanouts: Vec<i32>,
    pub replace: bool,
}

impl Sampling {
    fn read(keys: &mut Keys, layers: usize) -> Self {
        let is_count = |count: &i32| *count == -1 || (1..=MAX_FANOUT).contains(count);
        let about = "For each layer, how many of a node's edges to draw, or -1 for all. With none, a graph trains whole.";
        let fanouts = keys
            .key("sampling.fanouts", Vec::new(), about)
            .require(
                |fanouts| fanouts.iter().all(is_count),
                format!("each must be from 1 to {MAX_FANOUT}, or -1 for all"),
            )
            .require(
                |fanouts| fanouts.is_empty() || fanouts.len() == layers,
                format!("needs a number for each of the {layers} model.layers"),
            )
            .read();
        let replace = keys
            .key("sampling.replace", false, "Whether an edge may be drawn twice.")
            .effective_if(!fanouts.is_empty(), "sampling, which sampling.fanouts turns on")
            .read();
        Self { fanouts, replace }
    }
}
