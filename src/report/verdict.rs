//! What a page opens with: the question, the verdict, and the model beside its baselines.

use super::Findings;
use crate::eval::Metrics;
use maud::{Markup, html};

/// The layout of the chart, in its own units.
const LABEL_WIDTH: f64 = 170.0;
const BAR_WIDTH: f64 = 320.0;
const VALUE_WIDTH: f64 = 70.0;
const ROW_HEIGHT: f64 = 28.0;

/// The last split of `findings`, which is the test if that was read. The model's bar has the run's `colour`.
pub fn opening(findings: &Findings, colour: &str) -> Markup {
    html! {
        @if let Some(question) = &findings.question { p.question { (question) } }
        @if let Some((split, metrics)) = findings.metrics.last() { (beside_baselines(split, metrics, colour)) }
    }
}

/// The verdict on a split, and a chart of its first metric.
pub fn beside_baselines(split: &str, metrics: &Metrics, colour: &str) -> Markup {
    html! {
        @if !metrics.intervals.is_empty() {
            @let name = &metrics.values[0].0;
            @if let Some(verdict) = &metrics.verdict { p.verdict { (verdict) } }
            figure {
                (chart(metrics, name, colour))
                figcaption {
                    (metrics.rule) " " (Metrics::title(name)) " of " (metrics.examples) " examples (" (split) "), with 95% intervals. "
                    @if Metrics::is_error(name) { "Lower" } @else { "Higher" } " is better."
                }
            }
        }
    }
}

/// A bar from 0 for the model and for each baseline, with its interval.
fn chart(model: &Metrics, metric: &str, colour: &str) -> Markup {
    let others = model.baselines.iter().map(|(name, own)| (Metrics::title(name), own, "#b5b5b5"));
    let bars = [("the model".into(), model, colour)].into_iter().chain(others);
    let bars = Vec::from_iter(bars.filter_map(|(name, own, colour)| {
        Some((name, own.get(metric)?, own.interval(metric)?, colour))
    }));
    let ends = bars.iter().flat_map(|&(_, value, [_, high], _)| [value, high]);
    let most = ends.filter(|end| end.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
    let place = |value: f64| (LABEL_WIDTH + BAR_WIDTH * (value / most).min(1.0)).round();
    let size =
        format!("0 0 {} {}", LABEL_WIDTH + BAR_WIDTH + VALUE_WIDTH, ROW_HEIGHT * bars.len() as f64);
    html! {
        svg.bars viewBox=(size) role="img" aria-label="The model beside its baselines" {
            @for (row, &(ref name, value, [low, high], colour)) in bars.iter().enumerate() {
                g transform={ "translate(0 " (ROW_HEIGHT * row as f64) ")" } {
                    text x=(LABEL_WIDTH - 8.0) y="19" text-anchor="end" { (name) }
                    rect x=(LABEL_WIDTH) y="4" width=(place(value) - LABEL_WIDTH) height="20" fill=(colour) {}
                    path d={ "M" (place(low)) " 9v10m0-5H" (place(high)) "m0-5v10" } stroke="#1c1c1c" fill="none" {}
                    text x=(LABEL_WIDTH + BAR_WIDTH + 8.0) y="19" { (format!("{value:.4}")) }
                }
            }
        }
    }
}
