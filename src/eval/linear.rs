//! The linear model that a network is compared with: logistic, softmax or ridge regression.

use super::Outputs;
use graphburn_data::graphs::{Matrix, Target};
use std::collections::VecDeque;

const MAX_ITERATIONS: usize = 100;
/// The steps whose curvature L-BFGS remembers.
const HISTORY: usize = 8;
/// The part of the loss that an iteration must gain for another to follow.
const TOLERANCE: f64 = 1e-7;

/// Minimises the sum of the examples' losses plus half the squared weights, as scikit-learn does by default.
/// Each column is first scaled so that its values other than 0 have a mean square of 1.
pub struct LinearModel {
    /// The factor on each column, which is 0 for one that it does not read.
    scales: Vec<f64>,
    width: usize,
    /// `[columns + 1, width]`, of which the last row is the bias.
    weights: Vec<f64>,
}

/// What a [`LinearModel`] learns from.
pub struct Examples<'a> {
    pub kind: Target,
    pub columns: &'a Matrix,
    /// `[examples, width]`: one-hot for many classes, and NaN where a label is missing.
    pub labels: &'a Outputs,
}

impl LinearModel {
    /// Fits the columns that `is_read` accepts.
    pub fn fit(examples: &Examples, is_read: &[bool]) -> Self {
        let mut squares = vec![[0.0; 2]; is_read.len()];
        for (column, value) in
            (0..examples.columns.height()).flat_map(|row| examples.columns.row(row))
        {
            let [sum, count] = &mut squares[column as usize];
            *sum += f64::from(value).powi(2);
            *count += f64::from(value != 0.0);
        }
        let scale = |(&[sum, count], &is_read): (&[f64; 2], &bool)| {
            if is_read && sum > 0.0 { (count / sum).sqrt() } else { 0.0 }
        };
        let scales = squares.iter().zip(is_read).map(scale).collect();
        let width = examples.labels.width;
        let model = Self { scales, width, weights: vec![0.0; (is_read.len() + 1) * width] };
        let weights = minimum(|weights| model.loss(weights, examples), model.weights.clone());
        Self { weights, ..model }
    }

    /// The logits or the numbers for each row of `columns`.
    pub fn outputs(&self, columns: &Matrix) -> Outputs {
        let mut sums = vec![0.0; self.width];
        let mut values = Vec::new();
        for row in 0..columns.height() {
            self.predict(&self.weights, columns, row, &mut sums);
            values.extend(sums.iter().map(|&sum| sum as f32));
        }
        Outputs { width: self.width, values }
    }

    /// Where each term of a row has its weights, and its value. The last is the bias.
    fn terms(&self, columns: &Matrix, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let term = |(column, value): (u32, f32)| {
            (column as usize * self.width, f64::from(value) * self.scales[column as usize])
        };
        let read = columns.row(row).map(term).filter(|&(_, value)| value != 0.0);
        read.chain([(self.scales.len() * self.width, 1.0)])
    }

    fn predict(&self, weights: &[f64], columns: &Matrix, row: usize, sums: &mut [f64]) {
        sums.fill(0.0);
        self.terms(columns, row)
            .for_each(|(first, value)| add_scaled(sums, value, &weights[first..]));
    }

    /// The loss and its gradient.
    fn loss(
        &self,
        weights: &[f64],
        Examples { kind, columns, labels }: &Examples,
    ) -> (f64, Vec<f64>) {
        let mut gradient = weights.to_vec();
        gradient[weights.len() - self.width..].fill(0.0);
        let mut loss = dot(&gradient, &gradient) / 2.0;
        let mut errors = vec![0.0; self.width];
        for row in 0..columns.height() {
            self.predict(weights, columns, row, &mut errors);
            loss += into_errors(*kind, &mut errors, labels.row(row));
            (self.terms(columns, row))
                .for_each(|(first, value)| add_scaled(&mut gradient[first..], value, &errors));
        }
        (loss, gradient)
    }
}

/// Turns an example's `outputs` into the derivatives of its loss, and returns that loss.
fn into_errors(kind: Target, outputs: &mut [f64], labels: &[f32]) -> f64 {
    let log_sum = (kind == Target::MultiClass).then(|| {
        let peak = outputs.iter().copied().fold(f64::MIN, f64::max);
        peak + outputs.iter().map(|logit| (logit - peak).exp()).sum::<f64>().ln()
    });
    let mut loss = 0.0;
    for (output, label) in outputs.iter_mut().zip(labels.iter().copied().map(f64::from)) {
        let (own, prediction) = match (log_sum, kind) {
            _ if label.is_nan() => {
                *output = 0.0;
                continue;
            }
            (Some(log_sum), _) => (label * (log_sum - *output), (*output - log_sum).exp()),
            (_, Target::Regression) => ((*output - label).powi(2) / 2.0, *output),
            _ => (super::log_loss(label == 1.0, *output), 1.0 / (1.0 + (-*output).exp())),
        };
        loss += own;
        *output = prediction - label;
    }
    loss
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// Where a convex `function`, which gives its value and its gradient, is least. This is L-BFGS (Liu and Nocedal 1989).
fn minimum(function: impl Fn(&[f64]) -> (f64, Vec<f64>), mut point: Vec<f64>) -> Vec<f64> {
    let (mut value, mut gradient) = function(&point);
    let mut history = VecDeque::new();
    for _ in 0..MAX_ITERATIONS {
        let direction = newton_direction(&gradient, &history);
        let slope = dot(&direction, &gradient);
        let attempt = |halvings: i32| {
            let length = 0.5f64.powi(halvings);
            let mut next = point.clone();
            add_scaled(&mut next, -length, &direction);
            let (lower, gradient) = function(&next);
            (lower < value - 1e-4 * length * slope).then_some((next, lower, gradient))
        };
        let Some((next, lower, next_gradient)) = (0..20).find_map(attempt) else { break };
        if value - lower < TOLERANCE * value {
            return next;
        }
        let change =
            |new: &[f64], old: &[f64]| Vec::from_iter(new.iter().zip(old).map(|(a, b)| a - b));
        let changes = [change(&next, &point), change(&next_gradient, &gradient)];
        if dot(&changes[0], &changes[1]) > 0.0 {
            history.truncate(HISTORY - 1);
            history.push_front(changes);
        }
        (point, value, gradient) = (next, lower, next_gradient);
    }
    point
}

/// The gradient times the inverse curvature that the changes of the point and of the gradient show, newest first.
fn newton_direction(gradient: &[f64], history: &VecDeque<[Vec<f64>; 2]>) -> Vec<f64> {
    let mut direction = gradient.to_vec();
    let factors = Vec::from_iter(history.iter().map(|[step, change]| {
        let curvature = dot(step, change);
        let factor = dot(step, &direction) / curvature;
        add_scaled(&mut direction, -factor, change);
        (factor, curvature)
    }));
    let scale = match history.front() {
        Some([step, change]) => dot(step, change) / dot(change, change),
        None => dot(gradient, gradient).sqrt().max(1.0).recip(),
    };
    direction.iter_mut().for_each(|value| *value *= scale);
    for ([step, change], (factor, curvature)) in history.iter().zip(factors).rev() {
        let correction = factor - dot(change, &direction) / curvature;
        add_scaled(&mut direction, correction, step);
    }
    direction
}
