//! The keys of recurrent networks.

use crate::config::{Config, Keys, OneOrMore, read_directed, read_truth, read_weight};
use graphburn_data::graphs::Metric;
use graphburn_data::table::{Format, SplitBy};
use graphburn_data::temporal::{Extent, MAX_SNAPSHOTS};
use graphburn_models::network::Cell;
use serde::{Deserialize, Serialize};

const MAX_HOPS: u64 = 128;
const MAX_LAGS: u64 = 512;

/// The recurrent units that `model.kind` can name.
pub const CELLS: [(&str, Cell); 2] = [("tgcn", Cell::Tgcn), ("gconvgru", Cell::GConvGru)];

#[derive(Clone)]
pub struct Settings {
    pub config: Config,
    pub format: Format,
    pub ignore: OneOrMore,
    pub directed: Option<bool>,
    pub metric: Option<Metric>,
    pub cell: Cell,
    pub hops: usize,
    pub dropout: f64,
    pub weight_decay: f64,
    pub graph: Graph,
}

impl Settings {
    pub fn read(keys: &mut Keys) -> Self {
        let config = Config::read(keys);
        let named = CELLS.into_iter().find(|(name, _)| *name == config.kind);
        let (_, cell) = named.unwrap_or(CELLS[0]);
        let follows_time = config.data.format.split_by != Some(SplitBy::Random);
        keys.require(
            "data.split_by",
            follows_time,
            "must be time, since what comes next is predicted",
        );
        let about_gaps =
            "Whether a period with no row has missing values. If not, rows are equally far apart.";
        let format = Format {
            weight: read_weight(keys),
            truth: read_truth(keys, &config.data.format),
            fills_gaps: keys.key("data.gaps", true, about_gaps).free_on_resume().read(),
            split_by: None,
            ..config.data.format.clone()
        };
        Self {
            config,
            format,
            ignore: keys
                .key(
                    "data.ignore",
                    OneOrMore::default(),
                    "Columns in a table of signals that are no nodes.",
                )
                .read(),
            directed: read_directed(keys),
            metric: keys
                .key(
                    "task.metric",
                    None,
                    "What picks the best model. Unset, it is average_precision or mse.",
                )
                .read(),
            cell,
            hops: keys
                .key("model.hops", 1, "How far the filters reach in one snapshot.")
                .only_if(cell == Cell::GConvGru, "gconvgru")
                .count(MAX_HOPS)
                .read(),
            dropout: keys
                .key("model.dropout", 0.0, "The dropout rate of the state that the head reads.")
                .fraction()
                .read(),
            weight_decay: keys
                .key("train.weight_decay", 0.0, "This times a matrix is added to its gradient.")
                .not_negative()
                .read(),
            graph: Graph::read(keys),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GraphStore {
    Gpma,
    Rebuild,
}

/// The `graph` keys, which say how time is cut into snapshots.
#[derive(Clone)]
pub struct Graph {
    pub store: GraphStore,
    pub snapshots: usize,
    pub stride: Option<Extent>,
    pub window: Option<Extent>,
    pub lags: usize,
}

impl Graph {
    fn read(keys: &mut Keys) -> Self {
        let mut extent = |name, about| {
            let rule = "must be a number of events, or a time in weeks or less, such as \"7 days\"";
            let is_valid = |extent: &Option<Extent>| extent.as_ref().is_none_or(Extent::is_valid);
            keys.key(name, None, about).require(is_valid, rule).read()
        };
        let stride = extent(
            "graph.stride",
            "The events or the time from one snapshot to the next, such as \"7 days\".",
        );
        let window = extent(
            "graph.window",
            "The events or the time that a snapshot holds. Unset, it is all so far.",
        );
        Self {
            snapshots: keys
                .key(
                    "graph.snapshots",
                    100,
                    "How many snapshots to cut the events into, unless graph.stride is set.",
                )
                .effective_if(stride.is_none(), "events with no graph.stride")
                .require(
                    |count| (2..=MAX_SNAPSHOTS).contains(count),
                    format!("must be from 2 to {MAX_SNAPSHOTS}"),
                )
                .read(),
            stride,
            window,
            lags: keys
                .key("graph.lags", 8, "The past values of a signal that a snapshot has.")
                .count(MAX_LAGS)
                .read(),
            store: keys
                .key(
                    "graph.store",
                    GraphStore::Gpma,
                    "gpma changes one graph in place, and rebuild makes each snapshot anew.",
                )
                .free_on_resume()
                .read(),
        }
    }
}
