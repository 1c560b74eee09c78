//! What a worker's outputs should be at one step, and the loss if they are not.

use crate::store::{matrix, padded_matrix};

use burn::tensor::{Device, Tensor};
use graphburn_data::graphs::{Target, Targets};
use graphburn_kernels::{Adjacency, Criterion, LossSum, Place};

#[derive(Clone)]
pub struct Supervision {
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
    /// Each chosen row sends to its example.
    Rows(Adjacency),
    /// An example is the dot product of two rows.
    Pairs(Adjacency),
    /// An example is the dot product of the first half of one row and the second half of another.
    DirectedPairs(Adjacency),
}

impl Supervision {
    /// The labels of `examples`, each given after its row among the network's `rows`. The whole step
    /// has `count` labels, and this worker's part is padded to `slots` examples.
    pub fn labelled(
        targets: &Targets,
        examples: &[(u32, &[f32])],
        count: usize,
        rows: usize,
        slots: usize,
        device: &Device,
    ) -> Self {
        let shape = [slots.max(1), targets.width()];
        let weight = 1.0 / count as f32;
        let mut labels = Vec::new();
        let mut weights = Vec::new();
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
        let [labels, weights] =
            [labels, weights].map(|values| padded_matrix(values, shape, device));
        Self {
            kind: targets.kind,
            choice: Choice::Rows(Adjacency::new(chosen, [rows, shape[0]])),
            labels,
            weights,
        }
    }

    /// Pairs of `nodes` that are linked, and others that are not, of `count` in the whole step.
    pub fn links(
        linked: &[[u32; 2]],
        others: &[[u32; 2]],
        nodes: usize,
        count: usize,
        device: &Device,
    ) -> Self {
        let pairs = Adjacency::new(linked.iter().chain(others).copied(), [nodes; 2]);
        let len = linked.len() + others.len();
        let shape = [pairs.rows(Place::Edge), 1];
        let [labels, weights] = [vec![1.0; linked.len()], vec![1.0 / count as f32; len]]
            .map(|values| padded_matrix(values, shape, device));
        Self { kind: Target::Binary, choice: Choice::Pairs(pairs), labels, weights }
    }

    /// The same for links that lead from a source to a target, if it is of links.
    pub fn directed(self) -> Self {
        let Choice::Pairs(pairs) = self.choice else { return self };
        Self { choice: Choice::DirectedPairs(pairs), ..self }
    }

    /// A number for each row, or NaN if it has none, of `count` in the whole step.
    pub fn numbers(values: Vec<f32>, count: usize, device: &Device) -> Self {
        let weight = 1.0 / count as f32;
        let weights = match values.iter().any(|value| value.is_nan()) {
            true => matrix(
                values.iter().map(|value| if value.is_nan() { 0.0 } else { weight }).collect(),
                1,
                device,
            ),
            false => Tensor::full([values.len(), 1], weight, device),
        };
        let known = values.into_iter().map(|value| if value.is_nan() { 0.0 } else { value });
        let labels = matrix(known.collect(), 1, device);
        Self { kind: Target::Regression, choice: Choice::All, labels, weights }
    }

    /// A label of 0 or 1 for each row, or NaN if it has none, of `count` in the whole step.
    pub fn flags(values: Vec<f32>, count: usize, device: &Device) -> Self {
        Self { kind: Target::Binary, ..Self::numbers(values, count, device) }
    }

    pub fn loss(self, rows: Tensor<2>) -> LossSum {
        // Padding is left behind here, whatever it holds, and is 0 from then on.
        let outputs = match self.choice {
            Choice::All => rows,
            Choice::Rows(chosen) => chosen.sum(rows, Place::Sender, Place::Receiver),
            Choice::Pairs(pairs) => pairs.dots(rows.clone(), rows),
            Choice::DirectedPairs(pairs) => {
                let half = rows.dims()[1] / 2;
                pairs.dots(rows.clone().narrow(1, 0, half), rows.narrow(1, half, half))
            }
        };
        let criterion = match self.kind {
            Target::MultiClass => Criterion::CrossEntropy,
            Target::Binary | Target::MultiLabel => Criterion::Logistic,
            Target::Regression => Criterion::Squared,
        };
        criterion.loss(outputs, self.labels, self.weights)
    }
}
