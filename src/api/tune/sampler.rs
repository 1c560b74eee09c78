//! Picks the next trial, by a tree-structured Parzen estimator (Bergstra et al. 2011).
//!
//! Candidates are small changes to the best trials, since a preset is a better start than any random point.
//! Of those it takes the one whose values are most frequent among the good trials, compared with the rest.

use super::Settings;
use crate::config::space::{Dimension, is_same};
use crate::run::{Trial, TrialStatus, Tuning};
use graphburn_data::random::Key;
use serde_json::Value;
use std::collections::BTreeSet;

const CANDIDATES: u64 = 12;
/// One trial in so many counts as good.
const GOOD_ONE_IN: usize = 5;
const MAX_GOOD: usize = 16;
/// The chance that a candidate changes a key, beside the one that it is sure to change.
const CHANGE: f32 = 0.3;

/// For each dimension, the place of a value.
type Point = Vec<usize>;

/// Settings that no trial has had, unless the whole space is tried.
pub fn propose(tuning: &Tuning, key: Key) -> Option<Settings> {
    let space = &tuning.space;
    let value = |trial: &'_ Trial, dimension: &Dimension| {
        trial.settings.get(&dimension.key).cloned().unwrap_or(Value::Null)
    };
    let point =
        |trial: &Trial| Vec::from_iter(space.iter().map(|own| own.place(&value(trial, own))));
    let is_in_space = |trial: &&Trial| {
        trial.settings.len() == space.len()
            && space
                .iter()
                .zip(point(trial))
                .all(|(own, at)| is_same(&own.values[at], &value(trial, own)))
    };
    let tried = BTreeSet::from_iter(tuning.trials.iter().filter(is_in_space).map(point));

    let score = |trial: &Trial| {
        tuning
            .score(trial)
            .filter(|_| trial.status != TrialStatus::TooSlow)
            .unwrap_or(f64::NEG_INFINITY)
    };
    let mut ranked = Vec::from_iter(&tuning.trials);
    ranked.sort_by(|a, b| score(b).total_cmp(&score(a)));
    let points = Vec::from_iter(ranked.into_iter().map(point));
    let (good, bad) = points.split_at(points.len().div_ceil(GOOD_ONE_IN).min(MAX_GOOD));

    let candidate = |key: Key| {
        // The square favours the best.
        let parent = &good[(key.named("parent").unit().powi(2) * good.len() as f32) as usize];
        changed(space, parent, key)
    };
    let gain = |point: &Point| {
        let ratio = |(at, own): (usize, &Dimension)| {
            let density =
                |others: &[Point]| density(own, point[at], others.iter().map(|other| other[at]));
            (density(good) / density(bad)).ln()
        };
        space.iter().enumerate().map(ratio).sum::<f64>()
    };
    let is_new = |point: &Point| !tried.contains(point);
    // If the config has only lacked time, it comes first again, with the limit that the space has now.
    let again = good.first().filter(|point| tuning.best().is_none() && is_new(point)).cloned();
    let candidates = (0..CANDIDATES).map(|at| candidate(key.at(at))).filter(is_new);
    let best = || {
        candidates
            .map(|point| (gain(&point), point))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, point)| point)
    };
    let any = || {
        std::iter::successors(Some(good[0].clone()), |point| Some(following(space, point)))
            .take(tried.len() + 1)
            .find(is_new)
    };
    let chosen = again.or_else(best).or_else(any)?;
    Some(
        space
            .iter()
            .zip(chosen)
            .map(|(own, at)| (own.key.clone(), own.values[at].clone()))
            .collect(),
    )
}

/// `parent` with other values for a few keys. A number mostly moves to a near one.
fn changed(space: &[Dimension], parent: &Point, key: Key) -> Point {
    let sure = key.named("sure").below(space.len() as u64) as usize;
    let place = |(at, (dimension, &from)): (usize, (&Dimension, &usize))| {
        let key = key.named(&dimension.key);
        if at != sure && key.named("changes").unit() > CHANGE {
            return from;
        }
        // The first of several exponential clocks to ring is a draw in proportion to their rates.
        let clock = |to: usize| {
            -f64::from(1.0 - key.at(to as u64).unit()).ln() / likeness(dimension, from, to, 0.25)
        };
        let others = (0..dimension.values.len()).filter(|&to| to != from);
        others.min_by(|&a, &b| clock(a).total_cmp(&clock(b))).unwrap_or(from)
    };
    space.iter().zip(parent).enumerate().map(place).collect()
}

/// The next point in a cycle through all.
fn following(space: &[Dimension], point: &Point) -> Point {
    let mut carry = 1;
    let digit = |(dimension, place): (&Dimension, &usize)| {
        let sum = place + carry;
        carry = sum / dimension.values.len();
        sum % dimension.values.len()
    };
    space.iter().zip(point).map(digit).collect()
}

/// A Gaussian kernel between two places, whose `width` is a share of the dimension.
fn likeness(dimension: &Dimension, a: usize, b: usize, width: f64) -> f64 {
    let distance = if dimension.is_ordered() {
        a.abs_diff(b) as f64 / dimension.values.len() as f64
    } else {
        0.5 * f64::from(a != b)
    };
    (-0.5 * (distance / width).powi(2)).exp()
}

/// How frequent `place` is among `others`, smoothed, and with one more of them that could be anywhere.
fn density(
    dimension: &Dimension,
    place: usize,
    others: impl ExactSizeIterator<Item = usize>,
) -> f64 {
    const WIDTH: f64 = 0.12;
    let count = others.len() as f64;
    let places = dimension.values.len();
    let mean = (0..places).map(|other| likeness(dimension, place, other, WIDTH)).sum::<f64>()
        / places as f64;
    (1.0 + others.map(|other| likeness(dimension, place, other, WIDTH)).sum::<f64>() / mean)
        / (1.0 + count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// Searches `dimensions` keys of so many `values` from the corner 0, for at most so many `trials`.
    fn search(
        dimensions: usize,
        values: u64,
        trials: usize,
        seed: u64,
        score: impl Fn(&[f64]) -> f64,
    ) -> Tuning {
        let dimension =
            |at: usize| Dimension::new(&at.to_string(), (0..values).map(Value::from).collect());
        let mut tuning =
            Tuning { space: (0..dimensions).map(dimension).collect(), ..Tuning::default() };
        let mut next =
            Some(Settings::from_iter((0..dimensions).map(|at| (at.to_string(), json!(0)))));
        while let Some(settings) = next.filter(|_| tuning.trials.len() < trials) {
            let valid = Some(score(&Vec::from_iter(settings.values().filter_map(Value::as_f64))));
            tuning.trials.push(Trial {
                settings,
                valid,
                status: TrialStatus::Finished,
                ..Trial::default()
            });
            next = propose(&tuning, Key::new(seed).at(tuning.trials.len() as u64));
        }
        tuning
    }

    #[test]
    fn a_small_space_is_tried_once_and_whole() {
        let tuning = search(3, 4, 1000, 0, |point| point[0]);
        let distinct = BTreeSet::from_iter(
            tuning.trials.iter().map(|trial| json!(trial.settings).to_string()),
        );
        assert_eq!([tuning.trials.len(), distinct.len()], [64, 64]);
    }

    #[test]
    fn it_comes_nearer_to_a_peak_than_random_points_do() {
        let score = |point: &[f64]| {
            -point.iter().zip([7.0, 2.0, 5.0, 0.0, 3.0]).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
        };
        let [mut own, mut random] = [0.0; 2];
        for seed in 0..10 {
            own += search(5, 11, 40, seed, score).best().unwrap().valid.unwrap();
            let point = |trial| {
                Vec::from_iter((0..5).map(|at| Key::new(seed).at(trial).at(at).below(11) as f64))
            };
            random += (0..40).map(|trial| score(&point(trial))).fold(f64::MIN, f64::max);
        }
        assert!(own > random / 2.0, "{own} and {random}");
    }
}
