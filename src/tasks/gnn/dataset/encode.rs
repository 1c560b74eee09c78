//! Turns graphs as their files have them into features, labels and splits.

use super::{Examples, GnnData, Store};
use crate::error::{Error, Result};
use crate::eval::choose_metric;
use crate::task::Origin;
use crate::tasks::gnn::Settings;
use graphburn_data::graphs::{
    Encoded, Encoding, Graphs, Level, Links, Signature, Target, Targets, Visible, Wiring,
};
use graphburn_data::triples::Splitter;
use graphburn_models::network::{Needs, Weighting};
use std::collections::HashSet;

impl GnnData {
    /// Encodes `graphs` to train on. A sampled graph is encoded alike for every kind of layer.
    pub fn fit(mut graphs: Graphs, settings: &Settings) -> Result<Self> {
        let config = &settings.config;
        let origin = config
            .data
            .is_sample()
            .then(|| format!("{}, with ", Graphs::about_sample(graphs.level)));
        tracing::info!("data: {}{}", origin.unwrap_or_default(), graphs.inspect());
        let fault = |cause: String| Error::in_file(&config.data.path, cause);
        let level = settings.problem.level.unwrap_or(graphs.level);
        let Needs { edge_features, weighting, relations, .. } = settings.model.convolution.needs();
        if let (false, names @ [_, ..]) = (edge_features, &graphs.edge_feature_names()[..]) {
            tracing::warn!(
                "the edges have features, which only gin and graphnet read: {}",
                names.join(", ")
            );
        }
        let is_directed = settings.tables.is_directed(graphs.is_directed);
        if settings.model.tabular && level == Level::Node && graphs.is_tabular() {
            let stated = settings.tables.directed.or(graphs.is_directed).map(|_| is_directed);
            graphs.add_degrees(stated, None);
        }
        let is_weighted = graphs.weights.iter().flatten().any(|&weight| weight != 1.0);
        if is_weighted && !edge_features && !relations && weighting == Weighting::None {
            tracing::warn!("the edges have weights, which this layer does not read");
        }
        if !settings.is_sampled {
            graphs.edge_attributes.retain(|_| edge_features);
            graphs.weights.take_if(|_| weighting == Weighting::None);
        }
        graphs.is_directed = Some(is_directed);
        // Where nothing is inferred, only messages have a direction.
        let has_direction = is_directed && config.data.format.infers;
        let has_own_split = if level == Level::Link {
            graphs.edge_splits.is_some()
        } else {
            graphs.splits.is_some()
        };
        match (config.data.splits_by_time(), &graphs.times) {
            (true, _) if has_own_split => return Err(fault(Splitter::BOTH.into())),
            (true, None) => {
                return Err(fault("data.split_by needs a time, and this data has none".into()));
            }
            _ => {}
        }
        prepare(&mut graphs, level, settings, None).map_err(fault)?;
        let contents = if level == Level::Link { Vec::new() } else { graphs.content_hashes() };
        let (targets, examples, visible) = if level == Level::Link {
            let links = Links::new(&graphs, has_direction, &config.splitter());
            warn_of_leaks("pairs of nodes", links.leaks().count());
            let edges = graphs.edges.iter().map(|&edge| !links.is_held_out(edge)).collect();
            (
                None,
                Examples::Links(links.into()),
                Visible { nodes: vec![true; graphs.nodes()], edges },
            )
        } else {
            let (targets, splits) = fit_labels(&graphs, &contents, settings).map_err(fault)?;
            let values = targets.values(&graphs).map_err(fault)?;
            let visible = graphs.visible(&splits);
            (Some(targets), Examples::Labelled { values, splits }, visible)
        };
        let kind = targets.as_ref().map_or(Target::Binary, |targets| targets.kind);
        let metric = choose_metric(kind, settings.problem.metric, graphs.metric).map_err(fault)?;
        let mut encoding = Encoding::fit(&graphs, level, targets, &visible);
        encoding.is_directed = has_direction;
        let signature = Signature { encoding, metric, digest: 0 };
        let data = Self::new(&graphs, signature, examples, contents, settings)?;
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
        settings: &Settings,
    ) -> Result<Self> {
        let wiring = Wiring {
            is_directed: graphs.is_directed == Some(true),
            has_loops: settings.model.convolution.needs().self_loops && !settings.is_sampled,
        };
        let carries =
            |edge| !matches!(&examples, Examples::Links(links) if links.is_held_out(edge));
        let encoded = Encoded::new(graphs, &signature.encoding, wiring, carries);
        let encoded = encoded.map_err(|cause| Error::in_file(&settings.config.data.path, cause))?;
        signature.digest = encoded.digest(&match &examples {
            Examples::Labelled { values, splits: [a, b, c] } => {
                vec![bytemuck::cast_slice(values), &a[..], b, c]
            }
            Examples::Links(links) => {
                links.splits.iter().map(|pairs| pairs.as_flattened()).collect()
            }
            Examples::Unlabelled(_) => Vec::new(),
        });
        let own_split =
            if let Examples::Links(_) = examples { &graphs.edge_splits } else { &graphs.splits };
        Ok(Self {
            has_own_split: own_split.is_some() || graphs.given_pairs.is_some(),
            is_of_tables: !graphs.columns.is_empty(),
            settings: settings.clone(),
            signature,
            ids: graphs.ids.clone(),
            graphs: Store::Whole(encoded.into()),
            examples,
            contents,
            origin: Origin::Same,
            is_format_1: false,
            partition_keys: Default::default(),
            trained: None,
        })
    }
}

/// The targets as training alone shows them, and the examples of each split.
fn fit_labels(
    graphs: &Graphs,
    contents: &[u64],
    settings: &Settings,
) -> Result<(Targets, [Vec<u32>; 3]), String> {
    let Settings { config, problem, .. } = settings;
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
    let first = Targets::fit(graphs, &known, problem.target, None)?;
    let values = first.values(graphs)?;
    if let Some(example) = graphs.untimed(&first, &values) {
        return Err(format!(
            "`{}` has a label but no time, which data.split_by needs",
            graphs.ids.label(example)
        ));
    }
    let splits = graphs.split(&first, &values, contents, &config.splitter());
    let targets =
        Targets::fit(graphs, &flags(&splits[0]), Some(first.kind), problem.positive.as_deref())?;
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

/// Makes sure that `graphs` suit examples of this `level`, and have attributes to read. Sampled nodes
/// with no features get rows of a large table, and so need none.
pub(super) fn prepare(
    graphs: &mut Graphs,
    level: Level,
    settings: &Settings,
    run: Option<&Encoding>,
) -> Result<(), String> {
    let has_relations =
        run.map_or(settings.model.convolution.needs().relations, |run| !run.relations().is_empty());
    if has_relations && (level, graphs.level) != (Level::Node, Level::Node) {
        return Err("rgcn learns only the labels of one graph's nodes".into());
    } else if has_relations {
        graphs.relate(run)?;
    } else if !settings.is_sampled {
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
