//! Metrics as OGB's evaluators define them: for each column over its labelled rows, then their mean.

use super::{Calibration, Metrics, Outputs, Scaling, Validation, log_loss, softmax_loss};
use graphburn_data::graphs::{Metric, Target};

/// A label with its prediction: a class, the logit of the second of two classes, or a number.
pub type Outcome = (f32, f32);

/// The labels of some examples with a model's predictions, before any calibration.
pub struct Outcomes {
    pub kind: Target,
    /// For each output, its labelled examples.
    pub columns: Vec<Vec<Outcome>>,
    /// The logits of each labelled example, if there are many classes.
    pub logits: Option<Outputs>,
}

/// The metric that picks a model for targets of this `kind`: the `given` one, or else the data set's
/// `usual` one if that suits.
pub fn choose_metric(
    kind: Target,
    given: Option<Metric>,
    usual: Option<Metric>,
) -> Result<Metric, String> {
    let published = usual.filter(|metric| metric.needs_given_negatives());
    let suitable = [published.as_slice(), kind.metrics()].concat();
    match given.or(usual.filter(|metric| suitable.contains(metric))) {
        Some(metric) if !suitable.contains(&metric) => {
            let names = Vec::from_iter(suitable.iter().map(|metric| metric.name())).join(", ");
            Err(format!(
                "task.metric is {}, but a {} target has {names}",
                metric.name(),
                kind.name()
            ))
        }
        metric => Ok(metric.unwrap_or(suitable[0])),
    }
}

impl Outcomes {
    pub fn of_one_output(kind: Target, outcomes: Vec<Outcome>) -> Self {
        Self { kind, columns: vec![outcomes], logits: None }
    }

    /// The metrics that are defined for these examples, `first` first if it is among them.
    pub fn metrics(&self, first: Metric, calibration: &Calibration) -> Metrics {
        let mean_over_columns = |&metric: &Metric| {
            let of_column = |(output, column): (usize, &Vec<Outcome>)| {
                let class = |prediction| self.class(calibration, output, prediction);
                measure(metric, class, column)
            };
            let values = Vec::from_iter(self.columns.iter().enumerate().filter_map(of_column));
            (!values.is_empty()).then(|| (metric.name().to_string(), mean(values.into_iter())))
        };
        let published = Some(&first).filter(|first| first.needs_given_negatives());
        let mut values: Vec<_> =
            self.kind.metrics().iter().chain(published).filter_map(mean_over_columns).collect();
        values.sort_by_key(|(name, _)| name != first.name());
        Metrics { values, ..Metrics::default() }
    }

    /// Calibrates on these examples, and then measures them.
    pub fn validation(&self, first: Metric) -> Validation {
        let calibration = self.calibration();
        Validation { metrics: self.metrics(first, &calibration), loss: self.loss(), calibration }
    }

    /// The class that a prediction of one output stands for.
    pub fn class(&self, calibration: &Calibration, output: usize, prediction: f32) -> f32 {
        match self.kind {
            Target::MultiClass => prediction,
            _ => f32::from(calibration.apply(output, prediction) > 0.0),
        }
    }

    /// Whether `metric` is defined for these labels, whatever the predictions.
    pub fn can_measure(&self, metric: Metric) -> bool {
        self.columns.iter().any(|column| measure(metric, |class| class, column).is_some())
    }

    /// The mean cross-entropy, or for numbers the mean squared error.
    fn loss(&self) -> f64 {
        let all = self.columns.iter().flatten();
        let sum: f64 = match (&self.logits, self.kind) {
            (Some(logits), _) => {
                self.with_logits(logits, 1).map(|(class, logits)| softmax_loss(class, logits)).sum()
            }
            (_, Target::Regression) => {
                all.clone().map(|&(label, value)| f64::from(label - value).powi(2)).sum()
            }
            _ => all.clone().map(|&(label, logit)| log_loss(label == 1.0, logit.into())).sum(),
        };
        sum / all.count() as f64
    }

    /// The calibration that these examples bear out.
    fn calibration(&self) -> Calibration {
        /// Two numbers are known well enough from so many.
        const ENOUGH: usize = 50_000;
        let stride = |column: &[Outcome]| column.len().div_ceil(ENOUGH).max(1);
        let of_column = |column: &Vec<Outcome>| {
            let examples = column.iter().step_by(stride(column));
            // With one class alone, the fit would learn never to predict the other.
            let has_both = [true, false]
                .iter()
                .all(|&own| examples.clone().any(|&(label, _)| (label == 1.0) == own));
            Scaling::of_two_classes(
                examples.filter(move |_| has_both).map(|&(label, logit)| (label == 1.0, logit)),
            )
        };
        Calibration(match (&self.logits, self.kind) {
            (Some(logits), _) => {
                vec![Scaling::of_classes(self.with_logits(logits, stride(&self.columns[0])))]
            }
            (_, Target::Regression) => Vec::new(),
            _ => self.columns.iter().map(of_column).collect(),
        })
    }

    /// Each class that the model knows, with its logits, of one example in every `stride`.
    fn with_logits<'a>(
        &'a self,
        logits: &'a Outputs,
        stride: usize,
    ) -> impl Iterator<Item = (usize, &'a [f32])> + Clone {
        let classes = self.columns[0].iter().map(|&(label, _)| label as usize);
        classes
            .zip(logits.values.chunks_exact(logits.width))
            .step_by(stride)
            .filter(|&(class, _)| class < logits.width)
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn measure(metric: Metric, class: impl Fn(f32) -> f32, outcomes: &[Outcome]) -> Option<f64> {
    let squares = || {
        mean(outcomes.iter().map(|&(label, output)| (f64::from(label) - f64::from(output)).powi(2)))
    };
    match metric {
        _ if outcomes.is_empty() => None,
        Metric::Accuracy => {
            Some(mean(outcomes.iter().map(|&(label, output)| f64::from(label == class(output)))))
        }
        Metric::Mse => Some(squares()),
        Metric::Rmse => Some(squares().sqrt()),
        Metric::RocAuc => areas(outcomes).map(|areas| areas.roc),
        Metric::AveragePrecision => areas(outcomes).map(|areas| areas.precision),
        Metric::Hits20 => hits(outcomes, 20),
        Metric::Hits50 => hits(outcomes, 50),
        Metric::Hits100 => hits(outcomes, 100),
        Metric::Mrr => reciprocal_rank(outcomes),
    }
}

/// The scores of the positives and of the negatives, each in their order, if there are both.
fn by_class(outcomes: &[Outcome]) -> Option<[Vec<f32>; 2]> {
    let scores = |class: f32| {
        Vec::from_iter(
            outcomes.iter().filter(|(label, _)| *label == class).map(|&(_, score)| score),
        )
    };
    Some([1.0, 0.0].map(scores)).filter(|both| both.iter().all(|scores| !scores.is_empty()))
}

/// The share of the positives that score above the `top`-th best negative.
fn hits(outcomes: &[Outcome], top: usize) -> Option<f64> {
    let [positives, mut negatives] = by_class(outcomes)?;
    negatives.sort_unstable_by(|a, b| b.total_cmp(a));
    let bar = negatives.get(top - 1).copied().unwrap_or(f32::NEG_INFINITY);
    Some(mean(positives.iter().map(|&score| f64::from(score > bar))))
}

/// The mean reciprocal rank of each positive among its own negatives, with ties at their mean rank.
fn reciprocal_rank(outcomes: &[Outcome]) -> Option<f64> {
    let [positives, negatives] = by_class(outcomes)?;
    let reciprocal = |(score, others): (&f32, &[f32])| {
        let halves: usize = others
            .iter()
            .map(|other| usize::from(other > score) + usize::from(other >= score))
            .sum();
        1.0 / (1.0 + halves as f64 / 2.0)
    };
    Some(mean(
        positives
            .iter()
            .zip(negatives.chunks(negatives.len().div_ceil(positives.len())))
            .map(reciprocal),
    ))
}

struct Areas {
    /// ROC-AUC.
    roc: f64,
    /// Average precision.
    precision: f64,
}

/// The areas under both curves, if both classes occur. Equal scores are one threshold.
fn areas(outcomes: &[Outcome]) -> Option<Areas> {
    let mut sorted = outcomes.to_vec();
    sorted.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
    let mut positives = 0.0;
    let mut negatives = 0.0;
    let mut roc = 0.0;
    let mut precision = 0.0;
    for tied in sorted.chunk_by(|a, b| a.1 == b.1) {
        let hits = tied.iter().filter(|(label, _)| *label == 1.0).count() as f64;
        let misses = tied.len() as f64 - hits;
        roc += misses * (positives + hits / 2.0);
        positives += hits;
        negatives += misses;
        precision += hits * positives / (positives + negatives);
    }
    (positives > 0.0 && negatives > 0.0)
        .then(|| Areas { roc: roc / (positives * negatives), precision: precision / positives })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_count_half_and_a_column_of_one_class_is_left_out() {
        let columns =
            [vec![(1.0, 3.0), (0.0, 1.0), (1.0, 1.0), (0.0, -1.0)], vec![(0.0, 5.0)], vec![]];
        let outcomes = Outcomes { kind: Target::MultiLabel, columns: columns.into(), logits: None };
        let values = outcomes.metrics(Metric::AveragePrecision, &Calibration::default()).values;
        let precision = (1.0 + 2.0 / 3.0) / 2.0;
        assert_eq!(
            values,
            [("average_precision", precision), ("roc_auc", 3.5 / 4.0), ("accuracy", 0.75 / 2.0)]
                .map(|(name, value)| (name.to_string(), value))
        );
    }
}
