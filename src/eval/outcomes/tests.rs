use super::*;
use crate::eval::Standing;
use graphburn_data::random::Key;

/// Pairs of a label and a prediction, each a unit of its own.
fn column(pairs: impl IntoIterator<Item = (f32, f32)>) -> Vec<Outcome> {
    let outcome = |(id, (label, prediction))| Outcome { label, prediction, unit: Unit::new(id) };
    (0..).zip(pairs).map(outcome).collect()
}

fn measured(outcomes: &Outcomes) -> Metrics {
    outcomes.metrics(outcomes.kind.metrics()[0], &Calibration::default(), Resampling::Model)
}

#[test]
fn ties_count_half_and_a_column_of_one_class_is_left_out() {
    let both = column([(1.0, 3.0), (0.0, 1.0), (1.0, 1.0), (0.0, -1.0)]);
    let metrics = measured(&Outcomes {
        columns: vec![both, column([(0.0, 5.0)]), Vec::new()],
        ..Outcomes::of_one_output(Target::MultiLabel, Vec::new())
    });
    assert_eq!(metrics.get("average_precision"), Some((1.0 + 2.0 / 3.0) / 2.0));
    assert_eq!(metrics.get("roc_auc"), Some(3.5 / 4.0));
    assert_eq!(metrics.get("accuracy"), Some(0.375));
}

#[test]
fn a_rare_class_is_counted_at_the_top_and_from_the_threshold_of_validation() {
    let ranked = |positives: [u8; 4]| {
        let pairs = (0..100).map(|at| (f32::from(positives.contains(&at)), -f32::from(at)));
        Outcomes { is_rare: true, ..Outcomes::of_one_output(Target::Binary, column(pairs)) }
    };
    // F1 is best with the first four flagged.
    let calibration = ranked([0, 2, 3, 50]).validation(Metric::RocAuc).calibration;
    let test = ranked([1, 4, 9, 10]).metrics(Metric::RocAuc, &calibration, Resampling::Model);
    for (suffix, precision, recall) in
        [("", 0.25, 0.25), ("@1%", 0.0, 0.0), ("@5%", 0.4, 0.5), ("@10%", 0.3, 0.75)]
    {
        let got = ["precision", "recall"].map(|name| test.get(&format!("{name}{suffix}")));
        assert_eq!(got, [Some(precision), Some(recall)], "{suffix}");
    }
}

const TRIALS: u64 = 300;

/// A fifth of the examples are positive. Their scores are uniform from -0.5 to 1.5, and the others' from -1.5 to 0.5.
fn two_classes(labels: Key, scores: Key, count: u64) -> Outcomes {
    let example = |at| {
        let label = f32::from(labels.at(at).below(5) == 0);
        (label, 2.0 * scores.at(at).unit() - 1.5 + label)
    };
    Outcomes::of_one_output(Target::Binary, column((0..count).map(example)))
}

/// In how many of 100 trials the interval of each metric has its true value.
fn coverage<const N: usize>(truths: [(&str, f64); N], draw: impl Fn(Key) -> Outcomes) -> [u64; N] {
    let trials = Vec::from_iter((0..TRIALS).map(|trial| measured(&draw(Key::new(trial)))));
    truths.map(|(name, truth)| {
        let intervals = trials.iter().map(|metrics| metrics.interval(name).unwrap());
        100 * intervals.filter(|[low, high]| (low..=high).contains(&&truth)).count() as u64 / TRIALS
    })
}

#[test]
fn intervals_cover_the_truth_about_95_times_in_100() {
    // At a recall r above a half, the precision is r / (5r - 2).
    let precision = 0.5 + 0.1 + 0.08 * 6f64.ln();
    let truths = [("roc_auc", 0.875), ("accuracy", 0.75), ("average_precision", precision)];
    for count in [60, 400] {
        let classes = coverage(truths, |key| two_classes(key.at(0), key.at(1), count));
        let errors = coverage([("mse", 1.0 / 3.0)], |key| {
            let pairs = (0..count).map(|at| (0.0, key.at(at).unit()));
            Outcomes::of_one_output(Target::Regression, column(pairs))
        });
        let all = [&classes[..], &errors].concat();
        assert!(all.iter().all(|percent| (92..=98).contains(percent)), "{count}: {all:?}");
    }
}

#[test]
fn examples_of_one_unit_count_once() {
    let [percent] = coverage([("accuracy", 0.75)], |key| {
        let once = two_classes(key.at(0), key.at(1), 60).columns.remove(0);
        Outcomes::of_one_output(Target::Binary, once.repeat(5))
    });
    assert!((91..=98).contains(&percent), "{percent}");
}

#[test]
fn equally_good_methods_are_seldom_told_apart() {
    let standing = |own: Outcomes, other| {
        let metrics = own.beside(Metric::RocAuc, &Calibration::default(), vec![("other", other)]);
        metrics.verdict.unwrap().standing
    };
    let method = |trial, scores| two_classes(Key::new(trial), Key::new(trial).named(scores), 400);
    let standings = (0..TRIALS).map(|trial| standing(method(trial, "a"), method(trial, "b")));
    let told = standings.filter(|&standing| standing != Standing::Undecided).count() as u64;
    assert!((1..=8).contains(&(100 * told / TRIALS)), "{told}");

    let guessing = || {
        let mut own = method(0, "a");
        own.columns[0].iter_mut().for_each(|outcome| outcome.prediction = 0.0);
        own
    };
    assert_eq!(standing(method(0, "a"), guessing()), Standing::Better);
    assert_eq!(standing(guessing(), method(0, "a")), Standing::Worse);
}
