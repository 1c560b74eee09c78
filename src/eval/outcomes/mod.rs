//! Metrics as OGB's evaluators define them: for each column over its labelled rows, then their mean.

use super::curve::{self, Sorted};
use super::{Calibration, Lanes, Metrics, Outputs, Resampling, Scaling, Unit, Validation};
use super::{log_loss, sigmoid, softmax_loss};
use graphburn_data::graphs::{Metric, Target};

/// The shares of the examples with the best scores, in percent, among which a rare class is counted.
const TOP_PERCENTS: [u8; 3] = [1, 5, 10];

#[derive(Clone, Copy)]
pub struct Outcome {
    pub label: f32,
    /// A class, the logit of the second of two classes, or a number.
    pub prediction: f32,
    pub unit: Unit,
}

impl Outcome {
    pub fn is_positive(&self) -> bool {
        self.label == 1.0
    }
}

/// The labels of some examples with a model's predictions, before any calibration.
pub struct Outcomes {
    pub kind: Target,
    /// For each output, its labelled examples.
    pub columns: Vec<Vec<Outcome>>,
    /// How many examples have a label in any of those.
    pub examples: usize,
    /// The logits of each labelled example, if there are many classes.
    pub logits: Option<Outputs>,
    /// Whether its one output is a rare class.
    pub is_rare: bool,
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
        Self {
            kind,
            examples: outcomes.len(),
            columns: vec![outcomes],
            logits: None,
            is_rare: false,
        }
    }

    /// The metrics that are defined for these examples, `first` first if it is among them.
    pub fn metrics(
        &self,
        first: Metric,
        calibration: &Calibration,
        resampling: Resampling,
    ) -> Metrics {
        let sorted = Vec::from_iter(self.columns.iter().map(|column| self.sorted(column)));
        let is_final = resampling != Resampling::None;
        let lanes = |resampling| {
            let of_column = |(output, sorted): (usize, &Option<Sorted>)| {
                let curve = sorted.as_ref().map(|sorted| sorted.curve(resampling));
                let mut own =
                    self.of_column(output, curve.as_ref(), first, calibration, resampling);
                if let Some(curve) = curve.filter(|_| self.is_rare && is_final) {
                    own.extend(self.of_rare_class(&curve, calibration, resampling));
                }
                own
            };
            let mut lanes = mean_over_columns(sorted.iter().enumerate().map(of_column).collect());
            lanes.sort_by_key(|(name, _)| name != first.name());
            lanes
        };
        let metrics = Metrics::new(lanes(Resampling::None), self.examples);
        if !is_final {
            return metrics;
        }
        let units = Unit::count(self.columns.iter().flatten().map(|outcome| outcome.unit));
        let threshold =
            calibration.threshold().map(|logit| sigmoid(calibration.apply(0, logit)).into());
        Metrics { threshold, ..metrics.with_intervals(lanes(resampling), units) }
    }

    /// The final metrics of a model, beside those of `baselines` on the same examples.
    pub fn beside(
        &self,
        first: Metric,
        calibration: &Calibration,
        baselines: Vec<(&str, Self)>,
    ) -> Metrics {
        let measure = |(name, own): (_, Self)| {
            (name, own.metrics(first, &Calibration::default(), Resampling::Baseline))
        };
        let baselines = Vec::from_iter(baselines.into_iter().map(measure));
        self.metrics(first, calibration, Resampling::Model).beside(baselines)
    }

    /// Calibrates on these examples, and then measures them.
    pub fn validation(&self, first: Metric) -> Validation {
        let mut calibration = self.calibration();
        if self.is_rare {
            calibration.0[0].threshold =
                self.sorted(&self.columns[0]).map(|it| it.best_threshold());
        }
        let metrics = self.metrics(first, &calibration, Resampling::None);
        Validation { metrics, loss: self.loss(), calibration }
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
        self.metrics(metric, &Calibration::default(), Resampling::None).get(metric.name()).is_some()
    }

    fn sorted(&self, column: &[Outcome]) -> Option<Sorted> {
        matches!(self.kind, Target::Binary | Target::MultiLabel).then(|| Sorted::new(column))?
    }

    /// The metrics of one output. Those of its `curve` need both classes.
    fn of_column(
        &self,
        output: usize,
        curve: Option<&curve::Curve>,
        first: Metric,
        calibration: &Calibration,
        resampling: Resampling,
    ) -> Lanes {
        let column = &self.columns[output];
        let areas = curve.map(|curve| curve.measure(curve::areas));
        let square =
            |it: &Outcome| (it.unit, (f64::from(it.label) - f64::from(it.prediction)).powi(2));
        let is_right = |it: &Outcome| {
            (it.unit, f64::from(it.label == self.class(calibration, output, it.prediction)))
        };
        let squares = || resampling.mean(column.iter().map(square));
        let hits = |top| Some(curve?.measure(|steps| [curve::hits(steps, top)]).concat());
        let measure = |metric: &Metric| {
            let lanes = match metric {
                _ if column.is_empty() => None,
                Metric::Accuracy => Some(resampling.share(column.iter().map(is_right))),
                Metric::Mse => Some(squares()),
                Metric::Rmse => Some(squares().into_iter().map(f64::sqrt).collect()),
                Metric::RocAuc => areas.clone().map(|[roc, _]| roc),
                Metric::AveragePrecision => areas.clone().map(|[_, precision]| precision),
                Metric::Hits20 => hits(20),
                Metric::Hits50 => hits(50),
                Metric::Hits100 => hits(100),
                Metric::Mrr => {
                    curve.map(|_| resampling.share(reciprocal_ranks(column).into_iter()))
                }
            };
            Some((metric.name().into(), lanes?))
        };
        let published = Some(&first).filter(|first| first.needs_given_negatives());
        self.kind.metrics().iter().chain(published).filter_map(measure).collect()
    }

    /// Precision and recall among the flagged examples, and among those with the best scores.
    fn of_rare_class(
        &self,
        curve: &curve::Curve,
        calibration: &Calibration,
        resampling: Resampling,
    ) -> Lanes {
        let mut lanes = Lanes::new();
        if let Some(threshold) = calibration.threshold() {
            let is_flagged = |it: &Outcome| it.prediction >= threshold;
            let all = self.columns[0].iter();
            let flagged = all.clone().filter(|it| is_flagged(it));
            let positives = all.filter(|it| it.is_positive());
            lanes.extend([
                (
                    "precision".into(),
                    resampling.share(flagged.map(|it| (it.unit, it.is_positive().into()))),
                ),
                (
                    "recall".into(),
                    resampling.share(positives.map(|it| (it.unit, is_flagged(it).into()))),
                ),
            ]);
        }
        let shares = TOP_PERCENTS.map(|percent| f64::from(percent) / 100.0);
        let values = curve.measure(|steps| {
            let [[a, b], [c, d], [e, f]] = curve::among_top(steps, shares);
            [a, b, c, d, e, f]
        });
        let names = TOP_PERCENTS
            .map(|percent| ["precision", "recall"].map(|name| format!("{name}@{percent}%")));
        lanes.extend(names.into_iter().flatten().zip(values));
        lanes
    }

    /// The mean cross-entropy, or for numbers the mean squared error.
    fn loss(&self) -> f64 {
        let all = self.columns.iter().flatten();
        let sum: f64 = match (&self.logits, self.kind) {
            (Some(logits), _) => {
                self.with_logits(logits, 1).map(|(class, logits)| softmax_loss(class, logits)).sum()
            }
            (_, Target::Regression) => {
                all.clone().map(|it| f64::from(it.label - it.prediction).powi(2)).sum()
            }
            _ => all.clone().map(|it| log_loss(it.is_positive(), it.prediction.into())).sum(),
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
            let has_both =
                [true, false].iter().all(|&own| examples.clone().any(|it| it.is_positive() == own));
            Scaling::of_two_classes(
                examples.filter(move |_| has_both).map(|it| (it.is_positive(), it.prediction)),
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
        let classes = self.columns[0].iter().map(|it| it.label as usize);
        classes
            .zip(logits.values.chunks_exact(logits.width))
            .step_by(stride)
            .filter(|&(class, _)| class < logits.width)
    }
}

/// The mean of each metric over the columns that have it.
fn mean_over_columns(mut columns: Vec<Lanes>) -> Lanes {
    // A column that has both classes has all metrics, in their order.
    columns.sort_by_key(|own| std::cmp::Reverse(own.len()));
    let mean = |(name, first): &(String, Vec<f64>)| {
        let all = columns.iter().flatten().filter(|(own, _)| own == name);
        let all = Vec::from_iter(all.map(|(_, lanes)| lanes));
        let of_lane =
            |lane: usize| all.iter().map(|lanes| lanes[lane]).sum::<f64>() / all.len() as f64;
        (name.clone(), (0..first.len()).map(of_lane).collect())
    };
    columns.iter().take(1).flatten().map(mean).collect()
}

/// The reciprocal rank of each positive among its own negatives, with ties at their mean rank.
fn reciprocal_ranks(outcomes: &[Outcome]) -> Vec<(Unit, f64)> {
    let (positives, negatives): (Vec<_>, Vec<_>) = outcomes.iter().partition(|it| it.is_positive());
    let reciprocal = |(own, others): (&&Outcome, &[&Outcome])| {
        let halves = |other: &&Outcome| {
            usize::from(other.prediction > own.prediction)
                + usize::from(other.prediction >= own.prediction)
        };
        (own.unit, 1.0 / (1.0 + others.iter().map(halves).sum::<usize>() as f64 / 2.0))
    };
    positives
        .iter()
        .zip(negatives.chunks(negatives.len().div_ceil(positives.len())))
        .map(reciprocal)
        .collect()
}

#[cfg(test)]
mod tests;
