//! What a worker's outputs should be at one step, and the loss if they are not.

use super::{Dataset, batch::padded_rows};
use crate::rows::matrix;
use burn::tensor::activation::{log_sigmoid, log_softmax};
use burn::tensor::{Device, Tensor};
use graphburn_data::graphs::Target;
use graphburn_kernels::{Adjacency, Place};

#[derive(Clone)]
pub struct Lesson {
    kind: Target,
    choice: Choice,
    /// `[examples, width]`: one-hot for many classes, and 0 where a label is missing.
    labels: Tensor<2>,
    /// What each entry counts in the step's mean: nothing if it is padding, or has no label.
    weights: Tensor<2>,
}

/// How the examples come from the network's rows.
#[derive(Clone)]
enum Choice {
    All,
    /// Each sends to its example.
    Rows(Adjacency),
    /// An example is the dot product of two.
    Pairs(Adjacency),
}

impl Lesson {
    /// `own` are this worker's among `all` examples of the step, each after its row among `rows`.
    pub fn labelled(
        data: &Dataset,
        all: &[u32],
        own: impl Iterator<Item = (u32, u32)>,
        [rows, slots]: [usize; 2],
        device: &Device,
    ) -> Self {
        let targets = data.targets().expect("these are no links");
        let examples = Vec::from_iter(own.map(|(row, example)| (row, data.labels(example))));
        let count = all
            .iter()
            .flat_map(|&example| data.labels(example))
            .filter(|label| !label.is_nan())
            .count();
        let (shape, weight) = ([slots.max(1), targets.width()], 1.0 / count as f32);
        let (mut labels, mut weights) = (Vec::new(), Vec::new());
        for (&value, output) in
            examples.iter().flat_map(|(_, values)| values.iter().zip(&targets.outputs))
        {
            match targets.kind {
                Target::MultiClass => {
                    labels.extend((0..shape[1]).map(|class| f32::from(class as f32 == value)))
                }
                _ if value.is_nan() => labels.push(0.0),
                _ => labels.push(output.scale.map_or(value, |scale| scale.apply(value))),
            }
            weights.resize(labels.len(), if value.is_nan() { 0.0 } else { weight });
        }
        let chosen = examples.iter().zip(0..).map(|(&(row, _), example)| [row, example]);
        let [labels, weights] = [labels, weights].map(|values| padded_rows(values, shape, device));
        Self {
            kind: targets.kind,
            choice: Choice::Rows(Adjacency::new(chosen, [rows, shape[0]])),
            labels,
            weights,
        }
    }

    /// Pairs of `nodes` that are linked, and others that are not, of `count` in the whole step.
    pub fn links(
        [linked, others]: [&[[u32; 2]]; 2],
        nodes: usize,
        count: usize,
        device: &Device,
    ) -> Self {
        let pairs = Adjacency::new(linked.iter().chain(others).copied(), [nodes; 2]);
        let (len, shape) = (linked.len() + others.len(), [pairs.rows(Place::Edge), 1]);
        let [labels, weights] = [vec![1.0; linked.len()], vec![1.0 / count as f32; len]]
            .map(|values| padded_rows(values, shape, device));
        Self { kind: Target::Binary, choice: Choice::Pairs(pairs), labels, weights }
    }

    /// A number for each row, or NaN if it has none, of `count` in the whole step.
    pub fn numbers(values: Vec<f32>, count: usize, device: &Device) -> Self {
        let known =
            |value: f32| if value.is_nan() { (0.0, 0.0) } else { (value, 1.0 / count as f32) };
        let columns: (Vec<_>, Vec<_>) = values.into_iter().map(known).unzip();
        let [labels, weights] = [columns.0, columns.1].map(|values| matrix(values, 1, device));
        Self { kind: Target::Regression, choice: Choice::All, labels, weights }
    }

    pub fn loss(self, rows: Tensor<2>) -> Tensor<1> {
        // Padding is left behind here, whatever it holds, and is 0 from then on.
        let outputs = match self.choice {
            Choice::All => rows,
            Choice::Rows(chosen) => chosen.sum(rows, Place::Sender, Place::Receiver),
            Choice::Pairs(pairs) => pairs.dots(rows.clone(), rows),
        };
        let losses = match self.kind {
            Target::MultiClass => -log_softmax(outputs, 1) * self.labels,
            Target::Binary | Target::MultiLabel => {
                outputs.clone() * (1.0 - self.labels) - log_sigmoid(outputs)
            }
            Target::Regression => (outputs - self.labels).square(),
        };
        (losses * self.weights).sum()
    }
}
