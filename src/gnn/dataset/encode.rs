//! Turns graphs as their files have them into features, labels and splits.

use super::{Dataset, Examples, Store, layer, metric};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::Origin;
use graphburn_data::graphs::{
    Encoded, Encoding, Graphs, Level, Links, Signature, Targets, Visible, Wiring,
};
use std::collections::HashSet;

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
        let reads_edges = layer(config).reads_edges();
        if !reads_edges && !graphs.edge_attributes.is_empty() {
            tracing::warn!("the edges have features, which only gin and graphnet read");
        }
        prepare(&mut graphs, level, is_sampled, reads_edges || is_sampled).map_err(fault)?;
        let contents = if level == Level::Link { Vec::new() } else { graphs.content_hashes() };
        let (targets, examples, visible) = if level == Level::Link {
            let links = Links::new(&graphs, &config.splitter());
            warn_of_leaks("pairs of nodes", links.leaks().count());
            let edges = graphs.edges.iter().map(|&edge| !links.is_held_out(edge)).collect();
            (None, Examples::Links(links), Visible { nodes: vec![true; graphs.nodes()], edges })
        } else {
            let (targets, splits) = fit_labels(&graphs, &contents, config).map_err(fault)?;
            let values = targets.values(&graphs).map_err(fault)?;
            let visible = graphs.visible(&splits);
            (Some(targets), Examples::Labelled { values, splits }, visible)
        };
        let metric = metric(config, targets.as_ref().map(|targets| targets.kind), graphs.metric)?;
        let signature = Signature {
            encoding: Encoding::fit(&graphs, level, targets, &visible),
            metric,
            digest: 0,
        };
        let data = Self::new(&graphs, signature, examples, contents, config, is_sampled)?;
        match data.counts() {
            [0, ..] => Err(fault("there is nothing labelled to train on".into())),
            [_, 0, _] if graphs.declares_valid && config.eval.enabled => Err(fault(
                "the valid split is empty; fill or remove its mask, or set eval.enabled = false"
                    .into(),
            )),
            _ => Ok(data),
        }
    }

    pub(super) fn new(
        graphs: &Graphs,
        mut signature: Signature,
        examples: Examples,
        contents: Vec<u64>,
        config: &Config,
        is_sampled: bool,
    ) -> Result<Self> {
        let layer = layer(config);
        let wiring = Wiring {
            is_directed: config.data.directed,
            has_loops: layer.needs_loops() && !is_sampled,
        };
        let carries =
            |edge| !matches!(&examples, Examples::Links(links) if links.is_held_out(edge));
        let encoded = Encoded::new(graphs, &signature.encoding, wiring, carries);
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
        Ok(Self {
            signature,
            layer,
            ids: graphs.ids.clone(),
            graphs: Store::Whole(encoded),
            examples,
            contents,
            origin: Origin::Same,
            is_format_1: false,
        })
    }
}

/// The targets as training alone shows them, and the examples of each split.
fn fit_labels(
    graphs: &Graphs,
    contents: &[u64],
    config: &Config,
) -> Result<(Targets, [Vec<u32>; 3]), String> {
    let flags = |examples: &[u32]| {
        let mut flags = vec![false; graphs.ids.count()];
        examples.iter().for_each(|&example| flags[example as usize] = true);
        flags
    };
    if graphs.splits.as_ref().is_some_and(|[train, ..]| train.is_empty()) {
        return Err("its split leaves nothing to train on".into());
    }
    // Where the split is still to be made, it needs the classes of all.
    let known = graphs
        .splits
        .as_ref()
        .map_or_else(|| vec![true; graphs.ids.count()], |[train, ..]| flags(train));
    let first = Targets::fit(graphs, &known, config.task.target, None)?;
    let splits = graphs.split(&first, &first.values(graphs)?, contents, &config.splitter());
    let targets = Targets::fit(
        graphs,
        &flags(&splits[0]),
        Some(first.kind),
        config.task.positive.as_deref(),
    )?;
    if let Some(cause) = targets.unknown_class(graphs) {
        tracing::warn!("a class that training lacks counts as a wrong answer: {cause}");
    }
    if let Some([_, valid, _]) = &graphs.splits {
        if config.eval.enabled && !valid.is_empty() && splits[1].is_empty() {
            return Err(format!(
                "none of the {} valid examples has a label; label some, or set eval.enabled = false",
                valid.len()
            ));
        }
        let is_graphs = graphs.level == Level::Graph;
        let identity =
            |&example: &u32| if is_graphs { contents[example as usize] } else { example.into() };
        let trained: HashSet<_> = splits[0].iter().map(identity).collect();
        let leaks =
            splits[1..].iter().flatten().filter(|example| trained.contains(&identity(example)));
        warn_of_leaks(if is_graphs { "graphs" } else { "nodes" }, leaks.count());
    }
    Ok((targets, splits))
}

pub(super) fn warn_of_leaks(examples: &str, count: usize) {
    if count > 0 {
        tracing::warn!(
            "held-out {examples} that leak from training, which inflates the metrics: {count}"
        );
    }
}

/// Leaves the attributes that the network reads. Sampled nodes with no features get rows of a large
/// table, and so need none.
pub(super) fn prepare(
    graphs: &mut Graphs,
    level: Level,
    is_sampled: bool,
    reads_edges: bool,
) -> Result<(), String> {
    if !reads_edges {
        graphs.edge_attributes.clear();
    }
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
