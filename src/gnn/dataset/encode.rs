//! Turns graphs as their files have them into features, labels and splits.

use super::{Dataset, Examples, Store, layer, metric};
use crate::config::Config;
use crate::error::{Error, Result};
use graphburn_data::graphs::{Encoded, Encoding, Graphs, Level, Links, Signature, Targets, Wiring};

impl Dataset {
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

    pub(super) fn apply(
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
