//! Metrics as OGB's evaluators define them: for each column over its labelled rows, then their mean.

use crate::learner::Metrics;
use graphburn_data::graphs::{Metric, Target};

/// A label with its prediction: a class, the logit of the second of two classes, or a number.
pub type Outcome = (f32, f32);

/// The metrics of `kind` that are defined for these columns, `first` first if it is among them.
pub fn of(kind: Target, first: Metric, columns: &[Vec<Outcome>]) -> Metrics {
    let mean_over_columns = |&metric: &Metric| {
        let values: Vec<_> =
            columns.iter().filter_map(|column| measure(metric, kind, column)).collect();
        (!values.is_empty()).then(|| (metric.name(), mean(values.into_iter())))
    };
    let mut values: Vec<_> = kind.metrics().iter().filter_map(mean_over_columns).collect();
    values.sort_by_key(|&(name, _)| name != first.name());
    Metrics { values, ..Metrics::default() }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn measure(metric: Metric, kind: Target, outcomes: &[Outcome]) -> Option<f64> {
    let class =
        |output: f32| if kind == Target::MultiClass { output } else { f32::from(output > 0.0) };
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
        Metric::RocAuc => areas(outcomes).map(|[roc, _]| roc),
        Metric::AveragePrecision => areas(outcomes).map(|[_, precision]| precision),
    }
}

/// ROC-AUC and average precision, if both classes occur. Equal scores are one threshold.
fn areas(outcomes: &[Outcome]) -> Option<[f64; 2]> {
    let mut sorted = outcomes.to_vec();
    sorted.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
    let [mut positives, mut negatives, mut roc, mut precision] = [0.0; 4];
    for tied in sorted.chunk_by(|a, b| a.1 == b.1) {
        let hits = tied.iter().filter(|(label, _)| *label > 0.0).count() as f64;
        let misses = tied.len() as f64 - hits;
        roc += misses * (positives + hits / 2.0);
        (positives, negatives) = (positives + hits, negatives + misses);
        precision += hits * positives / (positives + negatives);
    }
    (positives > 0.0 && negatives > 0.0)
        .then(|| [roc / (positives * negatives), precision / positives])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_count_half_and_a_column_of_one_class_is_left_out() {
        let columns =
            [vec![(1.0, 3.0), (0.0, 1.0), (1.0, 1.0), (0.0, -1.0)], vec![(0.0, 5.0)], vec![]];
        let values = of(Target::MultiLabel, Metric::AveragePrecision, &columns).values;
        let precision = (1.0 + 2.0 / 3.0) / 2.0;
        assert_eq!(
            values,
            [("average_precision", precision), ("roc_auc", 3.5 / 4.0), ("accuracy", 0.75 / 2.0)]
        );
    }
}
