//! Turns a model's logits into probabilities that held-out examples bear out.
//!
//! Two classes get Platt's scaling, `σ(slope · logit + bias)`, and many get one temperature (Guo et
//! al. 2017). The slope is positive, so neither changes a ranking. A weak prior holds both numbers
//! near the identity where the examples are few, or perfectly separated.

use serde::{Deserialize, Serialize};

/// The prior's inverse variance, for the bias and for the logarithm of the slope.
const PRECISION: f64 = 0.25;
const MAX_ITERATIONS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    slope: f32,
    bias: f32,
    /// The model's own logit from which on a rare class is flagged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) threshold: Option<f32>,
}

/// A scaling for each output of a model, or none, which changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration(pub Vec<Scaling>);

impl Calibration {
    pub fn is_identity(&self) -> bool {
        self.0.is_empty()
    }

    /// The model's own logit from which on its one output is flagged, if that is a rare class.
    pub fn threshold(&self) -> Option<f32> {
        self.0.first()?.threshold
    }

    /// The calibrated logit of one output.
    pub fn apply(&self, output: usize, logit: f32) -> f32 {
        self.0.get(output).map_or(logit, |Scaling { slope, bias, .. }| slope * logit + bias)
    }
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The cross-entropy of one example of two classes.
pub fn log_loss(is_positive: bool, logit: f64) -> f64 {
    let margin = if is_positive { logit } else { -logit };
    (-margin).max(0.0) + (-margin.abs()).exp().ln_1p()
}

/// The cross-entropy of one example of many classes.
pub fn softmax_loss(class: usize, logits: &[f32]) -> f64 {
    Fit::of_classes(class, logits, 1.0).loss
}

/// A loss with its gradient and its Fisher information, by the slope's logarithm and by the bias.
#[derive(Clone, Copy, Default)]
struct Fit {
    loss: f64,
    gradient: [f64; 2],
    /// The entries of the slope, of both together, and of the bias.
    information: [f64; 3],
}

impl Fit {
    fn of_prior([log_slope, bias]: [f64; 2]) -> Self {
        Self {
            loss: PRECISION * (log_slope * log_slope + bias * bias) / 2.0,
            gradient: [PRECISION * log_slope, PRECISION * bias],
            information: [PRECISION, 0.0, PRECISION],
        }
    }

    fn of_two_classes(is_positive: bool, scaled: f64, bias: f64) -> Self {
        let probability = 1.0 / (1.0 + (-scaled - bias).exp());
        let error = probability - f64::from(is_positive);
        let variance = probability * (1.0 - probability);
        Self {
            loss: log_loss(is_positive, scaled + bias),
            gradient: [error * scaled, error],
            information: [variance * scaled * scaled, variance * scaled, variance],
        }
    }

    fn of_classes(class: usize, logits: &[f32], slope: f64) -> Self {
        let largest = logits.iter().copied().fold(f32::MIN, f32::max);
        let scaled = |logit: f32| slope * (f64::from(logit) - f64::from(largest));
        let [mut sum, mut first, mut second] = [0.0; 3];
        for scaled in logits.iter().copied().map(scaled) {
            let power = scaled.exp();
            sum += power;
            first += power * scaled;
            second += power * scaled * scaled;
        }
        let mean = first / sum;
        let own = scaled(logits[class]);
        Self {
            loss: sum.ln() - own,
            gradient: [mean - own, 0.0],
            information: [second / sum - mean * mean, 0.0, 0.0],
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            loss: self.loss + other.loss,
            gradient: std::array::from_fn(|at| self.gradient[at] + other.gradient[at]),
            information: std::array::from_fn(|at| self.information[at] + other.information[at]),
        }
    }

    /// The step of Fisher scoring, no longer than the quadratic model can be trusted.
    fn step(&self) -> [f64; 2] {
        let [first, second] = self.gradient;
        let [a, b, c] = self.information;
        let step =
            [b * second - c * first, b * first - a * second].map(|term| term / (a * c - b * b));
        step.map(|own| own / (step[0].abs() / 2.0).max(1.0))
    }
}

impl Scaling {
    /// Fits examples of two classes: whether each is positive, and its logit.
    pub fn of_two_classes(examples: impl Iterator<Item = (bool, f32)> + Clone) -> Self {
        Self::minimising(|slope, bias| {
            let fit = |(is_positive, logit)| {
                Fit::of_two_classes(is_positive, slope * f64::from(logit), bias)
            };
            examples.clone().map(fit).fold(Fit::default(), Fit::plus)
        })
    }

    /// Fits examples of many classes: the class of each, and its logits.
    pub fn of_classes<'a>(examples: impl Iterator<Item = (usize, &'a [f32])> + Clone) -> Self {
        Self::minimising(|slope, _| {
            let fit = |(class, logits)| Fit::of_classes(class, logits, slope);
            examples.clone().map(fit).fold(Fit::default(), Fit::plus)
        })
    }

    /// `of_examples` takes a slope and a bias.
    fn minimising(of_examples: impl Fn(f64, f64) -> Fit) -> Self {
        let at = |point: [f64; 2]| of_examples(point[0].exp(), point[1]).plus(Fit::of_prior(point));
        let mut point = [0.0; 2];
        let mut fit = at(point);
        let mut step = fit.step();
        for _ in 0..MAX_ITERATIONS {
            if step.iter().all(|own| own.abs() < 1e-3) {
                break;
            }
            let next = [point[0] + step[0], point[1] + step[1]];
            match at(next) {
                better if better.loss < fit.loss => {
                    (point, fit, step) = (next, better, better.step())
                }
                _ => step = step.map(|own| own / 4.0),
            }
        }
        Self { slope: point[0].exp() as f32, bias: point[1] as f32, threshold: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use graphburn_data::random::Key;

    #[test]
    fn it_finds_the_scaling_that_made_the_labels() {
        for (slope, bias, spread) in [(0.2, -1.0, 20.0), (30.0, 2.0, 0.2), (0.01, -3.0, 400.0)] {
            let examples = Vec::from_iter((0..20_000).map(|at| {
                let key = Key::new(1).at(at);
                let logit = spread * (key.at(0).unit() - 0.4);
                (key.at(1).unit() < sigmoid(slope * logit + bias), logit)
            }));
            let found = Scaling::of_two_classes(examples.iter().copied());
            assert!(
                (found.slope / slope - 1.0).abs() < 0.06 && (found.bias - bias).abs() < 0.1,
                "{found:?}"
            );
            // Two classes with no bias are a case of many.
            let pairs = Vec::from_iter(
                examples.iter().map(|&(label, logit)| (label, [0.0, logit + bias / slope])),
            );
            let found = Scaling::of_classes(
                pairs.iter().map(|(label, logits)| (usize::from(*label), &logits[..])),
            );
            assert!((found.slope / slope - 1.0).abs() < 0.06 && found.bias == 0.0, "{found:?}");
        }
    }

    #[test]
    fn noise_gets_its_base_rate_and_certainty_stays() {
        let noise = (0..2000).map(|at| (at % 10 == 0, 8.0 * Key::new(2).at(at).unit()));
        let calibration = Calibration(vec![Scaling::of_two_classes(noise)]);
        assert!(
            [0.0, 8.0]
                .iter()
                .all(|&logit| (sigmoid(calibration.apply(0, logit)) - 0.1).abs() < 0.03)
        );
        let certain = Scaling::of_two_classes([(true, 20.0), (false, -20.0)].into_iter());
        assert_eq!(certain, Scaling { slope: 1.0, bias: 0.0, threshold: None });
    }
}
