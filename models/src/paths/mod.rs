//! Path networks (NBFNet, Zhu et al. 2021): a query runs a network of its own outward from its anchor, so no
//! parameter belongs to an entity.
//!
//! A *kind* of edge is a relation in one direction: `2r` along relation `r`, and `2r + 1` against it.

mod propagation;
mod ultra;

pub use propagation::Trace;
pub use ultra::{RelationGraph, published_place};

use crate::network::{Input, Linear, Param, Parameter, Pass, Projection, Scope};
use burn::tensor::{Tensor, TensorData};
use graphburn_kernels::{Hop, Metric, Selection, activate, pairwise};
use propagation::Propagation;
use ultra::RelationNetwork;

/// Values that are uniform within this of 0 have a variance of about 1.
const UNIT_SPREAD: f32 = 1.7;

/// The shape of a [`PathNetwork`].
#[derive(Clone, Copy, Debug)]
pub struct PathConfig {
    /// The width of a state, a multiple of 16.
    pub dim: usize,
    /// The most edges in a path.
    pub layers: usize,
    /// Where the rows of the relations come from.
    pub relations: RelationRows,
}

/// Where a path network has the rows of the relations from.
#[derive(Clone, Copy, Debug)]
pub enum RelationRows {
    /// They are learned. An edge's row is a linear map, one for each kind and layer, of a row of the query's kind.
    Learned {
        /// How many kinds there are.
        kinds: usize,
        /// The width of the query's row that is mapped.
        query_dim: usize,
        /// Whether a score also reads how often the candidate is an answer for the relation.
        has_frequencies: bool,
    },
    /// A second network computes them from the graph of relations (ULTRA, Galkin et al. 2024).
    Computed,
}

#[derive(Debug)]
enum Relations {
    Learned {
        /// `[kinds, dim]`
        starts: Param,
        /// `[kinds, query_dim]`
        queries: Param,
        /// `[kinds, dim × query_dim]` for each layer.
        maps: Vec<Param>,
        /// `[kinds, dim]`
        frequencies: Option<Param>,
    },
    Computed(RelationNetwork),
}

/// A network that scores the candidates of a query by the paths that lead to them.
#[derive(Debug)]
pub struct PathNetwork {
    /// The matrices whose values a [`Pass`] must have, in this order.
    pub parameters: Vec<Parameter>,
    relations: Relations,
    propagation: Propagation,
    of_state: Projection,
    of_query: Linear,
    output: Linear,
}

/// All that depends on a query's kind alone, for some queries.
#[derive(Clone, Debug)]
pub struct Conditioning {
    /// `[queries, dim]`
    starts: Tensor<2>,
    /// `[queries × kinds, dim]` for each layer.
    weights: Vec<Tensor<2>>,
    /// `[queries, hidden]`: what the scorer adds for each unit of a candidate's frequency.
    frequencies: Option<Tensor<2>>,
}

/// The subgraphs of some queries.
#[derive(Clone)]
pub struct PathBatch {
    /// One for each layer.
    pub hops: Vec<Hop>,
    /// The query of each distinct pair of a query and a count.
    queries: Selection,
    /// `ln(1 + count)` for each such pair.
    frequencies: Vec<f32>,
    /// The pair of each candidate.
    pairs: Selection,
}

impl PathBatch {
    /// The candidates are the receivers of the last hop. `counts` has, for each query, how often each is an answer for its relation.
    pub fn new<'a>(hops: Vec<Hop>, counts: impl Iterator<Item = &'a [u32]>) -> Self {
        let mut queries = Vec::new();
        let mut frequencies = Vec::new();
        let mut pairs = Vec::new();
        for (query, counts) in (0..).zip(counts) {
            let mut distinct =
                Vec::from_iter(counts.iter().copied().filter(|&count| count > 0).chain([0]));
            distinct.sort_unstable();
            distinct.dedup();
            pairs.extend(
                counts.iter().map(|count| {
                    (queries.len() + distinct.partition_point(|own| own < count)) as u32
                }),
            );
            frequencies.extend(distinct.iter().map(|&count| (count as f32).ln_1p()));
            queries.resize(frequencies.len(), query);
        }
        Self { hops, queries: Selection::new(queries), frequencies, pairs: Selection::new(pairs) }
    }
}

impl PathConfig {
    /// Builds the network.
    pub fn init(self) -> PathNetwork {
        let Self { dim, layers, .. } = self;
        let mut parameters = Vec::new();
        let mut scope = Scope::root(&mut parameters);
        let (relations, hidden) = match self.relations {
            RelationRows::Learned { kinds, query_dim, has_frequencies } => {
                let mut scope = scope.at("relations");
                let spread = (query_dim as f32).sqrt().recip();
                let map = |layer| {
                    scope.uniform(&format!("map{layer}"), [kinds, dim * query_dim], 0.0, spread)
                };
                let relations = Relations::Learned {
                    maps: (0..layers).map(map).collect(),
                    starts: scope.uniform("starts", [kinds, dim], 0.0, UNIT_SPREAD),
                    queries: scope.uniform("queries", [kinds, query_dim], 0.0, UNIT_SPREAD),
                    frequencies: has_frequencies
                        .then(|| scope.uniform("frequencies", [kinds, dim], 0.0, 0.0)),
                };
                (relations, dim)
            }
            RelationRows::Computed => (
                Relations::Computed(RelationNetwork::new(scope.at("relations"), dim, layers)),
                2 * dim,
            ),
        };
        PathNetwork {
            relations,
            propagation: Propagation::new(scope.at("entities"), dim, layers),
            of_state: Projection::new(scope.at("scorer.state"), dim, hidden),
            of_query: Linear::new(scope.at("scorer.query"), dim, hidden),
            output: Linear::new(scope.at("scorer.output"), hidden, 1),
            parameters,
        }
    }
}

impl PathNetwork {
    /// What queries of these `kinds` start from. Only a network that computes its relations' rows reads `graph`.
    pub fn condition(&self, kinds: &[u32], graph: &RelationGraph, pass: &Pass) -> Conditioning {
        let (starts, queries, maps, frequencies) = match &self.relations {
            Relations::Learned { starts, queries, maps, frequencies } => {
                (starts, queries, maps, frequencies)
            }
            Relations::Computed(network) => return network.condition(kinds, graph, pass),
        };
        let selection = Selection::new(kinds.into());
        let own = |&table: &Param| selection.of(pass.value(table));
        let starts = own(starts);
        let queries = own(queries);
        let weights = |&map: &Param| {
            let map = pass.value(map).reshape([-1, queries.dims()[1] as i32]);
            pairwise(Metric::Dot, queries.clone(), map).reshape([-1, starts.dims()[1] as i32])
        };
        Conditioning {
            weights: maps.iter().map(weights).collect(),
            frequencies: frequencies.as_ref().map(own),
            starts,
        }
    }

    /// The `[candidates, 1]` scores of `batch`. With a `trace`, they are tracked, for [`Trace::edge_weights`].
    pub fn scores(
        &self,
        conditioning: Conditioning,
        batch: &PathBatch,
        pass: &Pass,
        trace: Option<&mut Trace>,
    ) -> Tensor<2> {
        let Conditioning { starts, weights, frequencies } = conditioning;
        let states = self.propagation.forward(starts.clone(), weights, &batch.hops, pass, trace);
        let mut offsets = batch.queries.of(self.of_query.forward(starts, pass));
        if let Some(rows) = frequencies {
            let factors = TensorData::new(batch.frequencies.clone(), [batch.frequencies.len(), 1]);
            let factors = Tensor::<2>::from_data(factors, &rows.device());
            offsets = offsets + batch.queries.of(rows) * factors;
        }
        let [_, hidden] =
            batch.pairs.tap(offsets, 1.0, Some(self.of_state.forward(Input::Dense(states), pass)));
        self.output.forward(activate(hidden, None, None, 0.0, 0), pass)
    }
}

impl Conditioning {
    /// That of some of its queries, with any repeats.
    pub fn pick(&self, queries: &[u32]) -> Self {
        let kinds = (self.weights[0].dims()[0] / self.starts.dims()[0]) as u32;
        let own = Selection::new(queries.into());
        let blocks = Selection::new(
            queries.iter().flat_map(|query| query * kinds..(query + 1) * kinds).collect(),
        );
        Self {
            starts: own.of(self.starts.clone()),
            weights: self.weights.iter().map(|weights| blocks.of(weights.clone())).collect(),
            frequencies: self.frequencies.clone().map(|rows| own.of(rows)),
        }
    }
}
