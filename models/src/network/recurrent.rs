//! Gated recurrent units over a graph that changes.
//!
//! With gates `Z` and `R` and a candidate `C`, each a linear map of the input `X` and of the state
//! (`R ⊙ H` for `C`), the new state is `Z ⊙ H + (1 − Z) ⊙ C`.

use super::{Linear, Param, Parameter, Pass, Scope};
use burn::tensor::{Tensor, activation::relu};
use graphburn_kernels::Place::{self, Receiver, Sender};
use graphburn_kernels::{Adjacency, Metric, gated, paired, pairwise};
use serde::{Deserialize, Serialize};

/// How a unit reads the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    /// T-GCN (Zhao et al. 2019): the input passes through a GCN. Every node must have a loop.
    Tgcn,
    /// GConvGRU (Seo et al. 2018): both pass through Chebyshev filters. No node may have a loop.
    GConvGru,
}

/// The shape of a [`Recurrent`].
#[derive(Clone, Debug)]
pub struct RecurrentConfig {
    /// How its unit reads the graph.
    pub cell: Cell,
    /// The features of a node.
    pub inputs: usize,
    /// The width of a node's state.
    pub dim: usize,
    /// How far a Chebyshev filter reaches, which is one less than its terms.
    pub hops: usize,
    /// What its head makes of the state.
    pub output: RecurrentOutput,
}

/// What a [`Recurrent`] predicts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecurrentOutput {
    /// The next value of a signal, whose last values are the inputs.
    Forecast,
    /// The links of the next snapshot.
    Links,
}

impl RecurrentConfig {
    /// Builds the network.
    pub fn init(self) -> Recurrent {
        let Self { inputs, dim, .. } = self;
        let mut parameters = Vec::new();
        let mut scope = Scope::root(&mut parameters);
        let gates = ["update", "reset", "candidate"].map(|name| Gate::new(scope.at(name), &self));
        let head = match self.output {
            RecurrentOutput::Forecast => Head::Forecast {
                lags: scope.row("lags", inputs, 1.0 / inputs as f32),
                state: scope.row("head.weight", dim, 0.0),
                bias: scope.row("head.bias", 1, 0.0),
            },
            RecurrentOutput::Links => {
                Head::Ends(["source", "target"].map(|end| Linear::new(scope.at(end), dim, dim)))
            }
        };
        Recurrent { config: self, parameters, gates, head }
    }
}

/// A unit that all nodes share, and a head.
#[derive(Debug)]
pub struct Recurrent {
    /// What it was built from.
    pub config: RecurrentConfig,
    /// The matrices whose values [`Self::pass`] takes, in this order.
    pub parameters: Vec<Parameter>,
    gates: [Gate; 3],
    head: Head,
}

#[derive(Debug)]
struct Gate {
    /// `[dim, terms × inputs]`
    input: Param,
    input_bias: Param,
    /// T-GCN's `[dim, dim]` map after its convolution, and the bias of that map.
    mix: Option<(Param, Param)>,
    /// `[dim, terms × dim]`
    state: Param,
}

impl Gate {
    fn new(mut scope: Scope, config: &RecurrentConfig) -> Self {
        let RecurrentConfig { cell, inputs, dim, hops, .. } = *config;
        let terms = if cell == Cell::Tgcn { 1 } else { hops + 1 };
        Self {
            input: scope.matrix("input", [dim, terms * inputs]),
            input_bias: scope.row("input_bias", dim, 0.0),
            mix: (cell == Cell::Tgcn)
                .then(|| (scope.matrix("mix", [dim, dim]), scope.row("bias", dim, 0.0))),
            state: scope.matrix("state", [dim, terms * dim]),
        }
    }

    fn weights(&self, pass: &Pass) -> GateWeights {
        let bias = pass.value(self.input_bias).transpose();
        let mut input = Tensor::cat(vec![pass.value(self.input), bias], 1);
        if let Some((mix, bias)) = self.mix {
            // Two linear maps in a row are one, which is made here and not for every node.
            let [rows, columns] = input.dims();
            let zeros = Tensor::zeros([rows, columns - 1], &input.device());
            input = pairwise(Metric::Dot, pass.value(mix), input.transpose())
                + Tensor::cat(vec![zeros, pass.value(bias).transpose()], 1);
        }
        GateWeights { input, state: pass.value(self.state) }
    }
}

struct GateWeights {
    /// `[dim, terms × inputs + 1]`, of which the last column is the bias.
    input: Tensor<2>,
    /// `[dim, terms × dim]`
    state: Tensor<2>,
}

#[derive(Debug)]
enum Head {
    /// A linear forecast, which starts as the mean of the lags and learns from there.
    Forecast { lags: Param, state: Param, bias: Param },
    /// The maps to a node's row as a source, and as a target.
    Ends([Linear; 2]),
}

/// `D^-½ A D^-½`, where `D` sums the weights at one end of the edges. `1/√0` counts as 0.
struct Normalized<'a> {
    edges: &'a Adjacency,
    /// `[nodes, 1]`
    scales: Tensor<2>,
}

impl<'a> Normalized<'a> {
    fn new(edges: &'a Adjacency, ones: Tensor<2>, [from, to]: [Place; 2]) -> Self {
        let sums = edges.scaled_sum(ones, from, to);
        Self { edges, scales: sums.clone().sqrt().recip().mask_fill(sums.equal_scalar(0.0), 0.0) }
    }

    fn times(&self, rows: Tensor<2>) -> Tensor<2> {
        self.edges.scaled_sum(rows * self.scales.clone(), Sender, Receiver) * self.scales.clone()
    }

    /// `T₀ ‖ T₁ ‖ …` for the Laplacian that is the negative of this, as if its largest eigenvalue were 2.
    fn chebyshev(&self, rows: Tensor<2>, hops: usize) -> Tensor<2> {
        let mut terms = vec![rows.clone(), -self.times(rows)];
        while let [.., before, last] = &terms[..]
            && terms.len() <= hops
        {
            terms.push(self.times(last.clone()) * -2.0 - before.clone());
        }
        Tensor::cat(terms, 1)
    }
}

/// A snapshot's features after its graph has filtered them. No parameter has a part in that.
#[derive(Clone)]
pub struct Filtered {
    /// `[nodes, terms × inputs + 1]`, of which the last column is ones.
    inputs: Tensor<2>,
    /// `[nodes, 1]`: the scales that normalise the graph.
    scales: Tensor<2>,
}

impl Recurrent {
    /// Passes `[nodes, inputs]` features through their snapshot's edges.
    pub fn filter(&self, inputs: Tensor<2>, edges: &Adjacency) -> Filtered {
        let is_tgcn = self.config.cell == Cell::Tgcn;
        let ones = Tensor::ones([inputs.dims()[0], 1], &inputs.device());
        let direction = if is_tgcn { [Sender, Receiver] } else { [Receiver, Sender] };
        let graph = Normalized::new(edges, ones.clone(), direction);
        let inputs =
            if is_tgcn { graph.times(inputs) } else { graph.chebyshev(inputs, self.config.hops) };
        Filtered { inputs: Tensor::cat(vec![inputs, ones], 1), scales: graph.scales }
    }

    /// Starts a pass through time with the `values` of all parameters.
    pub fn pass(&self, values: Vec<Tensor<2>>) -> RecurrentPass<'_> {
        let pass = Pass::inference(values);
        let gates = self.gates.each_ref().map(|gate| gate.weights(&pass));
        RecurrentPass { network: self, pass, gates }
    }
}

/// A [`Recurrent`] with the values of its parameters, which serve any number of snapshots.
pub struct RecurrentPass<'a> {
    network: &'a Recurrent,
    pass: Pass,
    gates: [GateWeights; 3],
}

impl RecurrentPass<'_> {
    /// The next `[nodes, dim]` state.
    pub fn step(&self, filtered: &Filtered, edges: &Adjacency, state: Tensor<2>) -> Tensor<2> {
        let RecurrentConfig { cell, hops, .. } = self.network.config;
        let Filtered { inputs, scales } = filtered;
        let graph = Normalized { edges, scales: scales.clone() };
        let filter = |rows| if cell == Cell::Tgcn { rows } else { graph.chebyshev(rows, hops) };
        let terms = |gate: &GateWeights, state| {
            [(inputs.clone(), &gate.input), (state, &gate.state)]
                .map(|(rows, weight)| pairwise(Metric::Dot, rows, weight.clone()))
        };
        let [update, reset, candidate] = &self.gates;
        let filtered = filter(state.clone());
        let kept = gated(terms(reset, filtered.clone()), state.clone(), None);
        gated(terms(update, filtered), state, Some(terms(candidate, filter(kept))))
    }

    /// `[pairs, 1]`: the logit of each link, from `[2 pairs, dim]` states of each one's source and then its
    /// target. The network must be one of links.
    pub fn logits(&self, ends: Tensor<2>) -> Tensor<2> {
        let Head::Ends(maps) = &self.network.head else { unreachable!("a forecast has no links") };
        let [rows, dim] = ends.dims();
        let pairs = ends.reshape([rows / 2, 2 * dim]);
        let [sources, targets] = [0, 1]
            .map(|end| maps[end].forward(pairs.clone().narrow(1, end * dim, dim), &self.pass));
        paired(Metric::Dot, sources, targets)
    }

    /// For a forecast, `[nodes, 1]`. For links, `[2 nodes, dim]`: each node as a source and then each as
    /// a target, whose dot product is the logit of a link. Only a forecast reads `inputs`.
    pub fn head(&self, inputs: Tensor<2>, rows: Tensor<2>) -> Tensor<2> {
        let pass = &self.pass;
        match self.network.head {
            Head::Forecast { lags, state, bias } => {
                let dot = |rows, weight| pairwise(Metric::Dot, rows, pass.value(weight));
                dot(inputs, lags) + dot(relu(rows), state) + pass.value(bias)
            }
            Head::Ends(ref ends) => {
                Tensor::cat(ends.iter().map(|end| end.forward(rows.clone(), pass)).collect(), 0)
            }
        }
    }
}
