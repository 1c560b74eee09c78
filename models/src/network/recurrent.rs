//! Gated recurrent units over a graph that changes.
//!
//! With gates `Z` and `R` and a candidate `C`, each a linear map of the input `X` and of the state
//! (`R ⊙ H` for `C`), the new state is `Z ⊙ H + (1 − Z) ⊙ C`.

use super::dense::Linear;
use super::parameters::{Scope, Source};
use burn::module::Module;
use burn::tensor::{Tensor, activation::relu};
use graphburn_kernels::Place::{self, Receiver, Sender};
use graphburn_kernels::{Adjacency, Metric, gated, pairwise};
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
    /// Its kind.
    pub cell: Cell,
    /// The features of a node.
    pub inputs: usize,
    /// The width of its state.
    pub dim: usize,
    /// How far a Chebyshev filter reaches, which is one less than its terms.
    pub hops: usize,
    /// Whether the inputs are the last values of a signal, to forecast the next. Else it scores links.
    pub forecasts: bool,
}

impl RecurrentConfig {
    /// Puts the network together.
    pub fn init(&self, mut source: impl Source) -> Recurrent {
        let (&Self { cell, inputs, dim, hops, .. }, scope) = (self, &mut Scope::root(&mut source));
        let terms = if cell == Cell::Tgcn { 1 } else { hops + 1 };
        let gates = ["update", "reset", "candidate"].map(|name| {
            let mut scope = scope.at(name);
            let (weight, bias) =
                (scope.matrix("input", [dim, terms * inputs]), scope.row("input_bias", dim, 0.0));
            let mut input = Tensor::cat(vec![weight, bias.transpose()], 1);
            if cell == Cell::Tgcn {
                // Two linear maps in a row are one, which is made here and not for every node.
                let (mix, bias) = (scope.matrix("mix", [dim, dim]), scope.row("bias", dim, 0.0));
                let [rows, columns] = input.dims();
                let zeros = Tensor::zeros([rows, columns - 1], &input.device());
                input = pairwise(Metric::Dot, mix, input.transpose())
                    + Tensor::cat(vec![zeros, bias.transpose()], 1);
            }
            Gate { input, state: scope.matrix("state", [dim, terms * dim]) }
        });
        let head = match self.forecasts {
            true => Head::Forecast(Forecast {
                lags: scope.row("lags", inputs, 1.0 / inputs as f32),
                state: scope.row("head.weight", dim, 0.0),
                bias: scope.row("head.bias", 1, 0.0),
            }),
            false => {
                Head::Ends(["source", "target"].map(|end| Linear::new(scope.at(end), dim, dim)))
            }
        };
        Recurrent { cell, hops, gates, head }
    }
}

/// A unit that all nodes share, and a head.
#[derive(Module, Debug)]
pub struct Recurrent {
    #[module(skip)]
    cell: Cell,
    hops: usize,
    gates: [Gate; 3],
    head: Head,
}

#[derive(Module, Debug)]
struct Gate {
    /// `[dim, terms × inputs + 1]`, of which the last column is the bias.
    input: Tensor<2>,
    /// `[dim, terms × dim]`
    state: Tensor<2>,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
enum Head {
    Forecast(Forecast),
    Ends([Linear; 2]),
}

/// It starts as the mean of the lags, and learns from there.
#[derive(Module, Debug)]
struct Forecast {
    lags: Tensor<2>,
    state: Tensor<2>,
    bias: Tensor<2>,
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

impl Recurrent {
    /// The next `[nodes, dim]` state, for `[nodes, inputs]` features.
    pub fn step(&self, inputs: Tensor<2>, edges: &Adjacency, state: Tensor<2>) -> Tensor<2> {
        let (ones, is_tgcn) =
            (Tensor::ones([inputs.dims()[0], 1], &inputs.device()), self.cell == Cell::Tgcn);
        let graph = Normalized::new(
            edges,
            ones.clone(),
            if is_tgcn { [Sender, Receiver] } else { [Receiver, Sender] },
        );
        let filter = |rows| if is_tgcn { rows } else { graph.chebyshev(rows, self.hops) };
        let inputs =
            Tensor::cat(vec![if is_tgcn { graph.times(inputs) } else { filter(inputs) }, ones], 1);
        let terms = |gate: &Gate, state| {
            [(inputs.clone(), &gate.input), (state, &gate.state)]
                .map(|(rows, weight)| pairwise(Metric::Dot, rows, weight.clone()))
        };
        let ([update, reset, candidate], filtered) = (&self.gates, filter(state.clone()));
        let kept = gated(terms(reset, filtered.clone()), state.clone(), None);
        gated(terms(update, filtered), state, Some(terms(candidate, filter(kept))))
    }

    /// For a forecast, `[nodes, 1]`. For links, `[2 nodes, dim]`: each node as a source and then each as
    /// a target, whose dot product is the logit of a link. Only a forecast reads `inputs`.
    pub fn head(&self, inputs: Tensor<2>, state: Tensor<2>) -> Tensor<2> {
        match &self.head {
            Head::Forecast(head) => {
                let dot = |rows, weight: &Tensor<2>| pairwise(Metric::Dot, rows, weight.clone());
                dot(inputs, &head.lags) + dot(relu(state), &head.state) + head.bias.clone()
            }
            Head::Ends(ends) => {
                Tensor::cat(ends.iter().map(|end| end.forward(state.clone())).collect(), 0)
            }
        }
    }
}
