//! The trials of a search: in their order, and by the value of each key.

use super::charts::PALETTE;
use crate::config::space::Dimension;
use crate::eval::Metrics;
use crate::run::{Trial, TrialStatus, Tuning, tuning::plain};
use maud::{Markup, html};
use std::ops::RangeInclusive;

/// The layout of a chart, in its own units.
const LEFT: f64 = 56.0;
const WIDTH: f64 = 240.0;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 150.0;
const MAX_TICKS: usize = 4;
const LISTED: usize = 10;

pub fn trials(tuning: &Tuning) -> Markup {
    let scale = scale(tuning);
    let numbers = Vec::from_iter(tuning.trials.iter().map(|trial| trial.number.to_string()));
    let by_key = |dimension: &Dimension| {
        let place = |trial: &Trial| {
            let value = trial.settings.get(&dimension.key)?;
            (!value.is_null() || dimension.values.contains(value)).then(|| dimension.place(value))
        };
        chart(
            tuning,
            &scale,
            &dimension.key,
            &Vec::from_iter(
                dimension
                    .values
                    .iter()
                    .map(|value| if value.is_null() { "unset".into() } else { plain(value) }),
            ),
            place,
        )
    };
    let unscored = tuning.trials.iter().filter(|trial| trial.valid.is_none()).count();
    let best =
        tuning.table(tuning.finished().into_iter().take(LISTED), |valid| format!("{valid:.4}"));
    html! {
        h3 { "Trials" }
        p.note {
            (Metrics::title(&tuning.metric)) " (valid) of " (tuning.trials.len()) " trials. Orange has won, black is the config as it was given, and a ring was stopped early. "
            "The worst lie on the edge. " @if unscored > 0 { (unscored) " have no figure. " }
            "The search chose by these figures, so they flatter."
        }
        div.row {
            (chart(tuning, &scale, "trial", &numbers, |trial| Some(trial.number - 1)))
            @for dimension in &tuning.space { (by_key(dimension)) }
        }
        div.wide {
            table {
                @for (index, row) in best.iter().enumerate() {
                    tr { @for cell in &row[..row.len() - 1] { @if index == 0 { th { (cell) } } @else { td { (cell) } } } }
                }
            }
        }
    }
}

/// The values that the charts span. A few bad trials would flatten the differences between the good ones.
fn scale(tuning: &Tuning) -> RangeInclusive<f64> {
    let mut scores = Vec::from_iter(tuning.trials.iter().filter_map(|trial| tuning.score(trial)));
    scores.sort_by(f64::total_cmp);
    let end = |at: usize| Metrics::score_of(&tuning.metric, scores.get(at).copied().unwrap_or(0.0));
    let [worst, best] = [scores.len() / 5, scores.len().saturating_sub(1)].map(end);
    let first = tuning.trials.first().and_then(|trial| trial.valid).unwrap_or(best);
    worst.min(best).min(first)..=worst.max(best).max(first)
}

/// A dot for each trial, over the tick at its `place`.
fn chart(
    tuning: &Tuning,
    scale: &RangeInclusive<f64>,
    title: &str,
    ticks: &[String],
    place: impl Fn(&Trial) -> Option<usize>,
) -> Markup {
    let (&low, &high) = (scale.start(), scale.end());
    let x = |place: usize| (LEFT + WIDTH * (place as f64 + 0.5) / ticks.len() as f64).round();
    let y = |value: f64| {
        (TOP + HEIGHT * ((high - value) / (high - low).max(1e-12)).clamp(0.0, 1.0)).round()
    };
    let best = tuning.best().map(|best| best.number);
    let mut dots = Vec::from_iter(
        tuning.trials.iter().filter_map(|trial| Some((trial, place(trial)?, trial.valid?))),
    );
    dots.sort_by_key(|(trial, ..)| (Some(trial.number) == best, trial.number == 1));
    html! {
        svg.trials viewBox={ "0 0 " (LEFT + WIDTH + 10.0) " " (TOP + HEIGHT + 44.0) } role="img" aria-label={ "The trials by " (title) } {
            @for value in [low, (low + high) / 2.0, high] {
                path d={ "M" (LEFT) " " (y(value)) "h" (WIDTH) } stroke="#ddd" {}
                text x=(LEFT - 6.0) y=(y(value) + 4.0) text-anchor="end" { (format!("{value:.4}")) }
            }
            @for (place, tick) in ticks.iter().enumerate().step_by(ticks.len().div_ceil(MAX_TICKS).max(1)) {
                text x=(x(place)) y=(TOP + HEIGHT + 20.0) text-anchor="middle" { (tick) }
            }
            text x=(LEFT + WIDTH / 2.0) y=(TOP + HEIGHT + 38.0) text-anchor="middle" font-weight="600" { (title) }
            @for (trial, place, value) in dots {
                @let colour = if Some(trial.number) == best { PALETTE[1] } else if trial.number == 1 { "#000" } else { PALETTE[0] };
                circle cx=(x(place)) cy=(y(value)) r="3.5" stroke=(colour) fill=(if trial.status == TrialStatus::Finished { colour } else { "none" }) {
                    title { "trial " (trial.number) ": " (format!("{value:.4}")) }
                }
            }
        }
    }
}
