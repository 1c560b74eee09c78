//! ULTRA (Galkin et al. 2024): a path network over the relations gives them their rows, so no parameter
//! belongs to a relation either.

use super::{Conditioning, Propagation};
use crate::network::{Linear, Param, Pass, Scope};
use burn::tensor::Tensor;
use graphburn_kernels::{Hop, Selection, Subgraph, activate};
use std::sync::Arc;

/// The ways in which two relations can share an entity.
const MEETINGS: usize = 4;

/// The graph whose nodes are the kinds of edge.
#[derive(Clone, Debug, Default)]
pub struct RelationGraph {
    /// How many nodes it has.
    pub kinds: usize,
    /// Each is a sender, one of the four ways to share an entity, and a receiver.
    pub edges: Arc<Vec<[u32; 3]>>,
}

impl RelationGraph {
    /// The first hop from `start`, and each later one.
    fn subgraphs(&self, start: u32) -> [Subgraph; 2] {
        let first =
            self.edges.iter().filter(|edge| edge[0] == start).map(|&[_, way, to]| [0, way, to]);
        let nodes = 0..self.kinds as u32;
        let own = nodes.clone().map(|node| u32::from(node != start)).collect();
        [
            Subgraph { senders: 1, edges: Arc::new(first.collect()), own, start },
            Subgraph {
                senders: self.kinds,
                edges: self.edges.clone(),
                own: nodes.collect(),
                start,
            },
        ]
    }
}

#[derive(Debug)]
pub(super) struct RelationNetwork {
    propagation: Propagation,
    /// `[4, dim]` for each of its own layers.
    meetings: Vec<Param>,
    /// Gives each layer over the entities its rows.
    projections: Vec<[Linear; 2]>,
}

impl RelationNetwork {
    pub fn new(mut scope: Scope, dim: usize, layers: usize) -> Self {
        let meetings =
            |layer| scope.at(format!("layer{layer}")).matrix("meetings", [MEETINGS, dim]);
        let meetings = (0..layers).map(meetings).collect();
        let projection = |layer| {
            ["hidden", "output"]
                .map(|part| Linear::new(scope.at(format!("projection{layer}.{part}")), dim, dim))
        };
        let projections = (0..layers).map(projection).collect();
        Self { propagation: Propagation::new(scope, dim, layers), meetings, projections }
    }

    pub fn condition(&self, kinds: &[u32], graph: &RelationGraph, pass: &Pass) -> Conditioning {
        // The published weights start at the relation itself, also for a query that runs against it.
        let subgraphs = kinds.iter().map(|kind| graph.subgraphs(kind & !1).into());
        let (first, later): (Vec<_>, Vec<_>) = subgraphs.unzip();
        let mut hops = vec![Hop(first.into())];
        hops.resize(self.meetings.len(), Hop(later.into()));
        let for_each_query =
            Selection::new((0..kinds.len() * MEETINGS).map(|at| (at % MEETINGS) as u32).collect());
        let weights =
            Vec::from_iter(self.meetings.iter().map(|&rows| for_each_query.of(pass.value(rows))));
        let ones = Tensor::ones([kinds.len(), weights[0].dims()[1]], &weights[0].device());
        let rows = self.propagation.forward(ones, weights, &hops, pass, None);

        let count = graph.kinds as u32;
        let own = (0..).zip(kinds).map(|(query, kind)| query * count + kind);
        // Their messages run against the edges, and so take the row of the reverse.
        let reversed = Selection::new((0..kinds.len() as u32 * count).map(|row| row ^ 1).collect())
            .of(rows.clone());
        let project = |[hidden, output]: &[Linear; 2]| {
            output
                .forward(activate(hidden.forward(reversed.clone(), pass), None, None, 0.0, 0), pass)
        };
        Conditioning {
            starts: Selection::new(own.collect()).of(rows),
            weights: self.projections.iter().map(project).collect(),
            frequencies: None,
        }
    }
}

/// Where the published files have the parameter `name`: the tensor, and which half of its columns if it is not all.
pub fn published_place(name: &str) -> (String, Option<usize>) {
    let renamed = [
        ("relations.layer", "relation_model.layers."),
        ("entities.layer", "entity_model.layers."),
        ("relations.projection", "entity_model.layers."),
        ("scorer.state", "entity_model.mlp.0"),
        ("scorer.query", "entity_model.mlp.0"),
        ("scorer.output", "entity_model.mlp.2"),
        (".hidden", ".relation_projection.0"),
        (".output", ".relation_projection.2"),
        (".meetings", ".relation.weight"),
        (".gain", ".layer_norm.weight"),
        (".shift", ".layer_norm.bias"),
    ];
    let own = match name.rsplit_once('.') {
        Some((layer, part @ ("weight" | "bias"))) if layer.contains(".layer") => {
            format!("{layer}.linear.{part}")
        }
        _ => name.into(),
    };
    let half = ["scorer.state.weight", "scorer.query.weight"].iter().position(|&half| half == name);
    (renamed.iter().fold(own, |name, (ours, theirs)| name.replace(ours, theirs)), half)
}
