//! Curves, and the colours that tell them apart.

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;
use std::ops::Range;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub const PALETTE: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442"];
/// A longer curve shows the means of stretches.
const MAX_POINTS: usize = 500;

/// A name with its colour.
pub fn key(index: usize, name: &str) -> Markup {
    html! { span.key { i style={ "background: " (PALETTE[index % PALETTE.len()]) } {} (name) } }
}

fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let [low, high] = [f64::min, f64::max].map(|pick| values.clone().reduce(pick).unwrap_or(0.0));
    let margin = 0.03 * (high - low).max(0.01 * high.abs()).max(1e-6);
    low - margin..high + margin
}

fn thinned(curve: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mean = |points: &[(f64, f64)]| {
        let (x, y) =
            points.iter().fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
        (x / points.len() as f64, y / points.len() as f64)
    };
    curve.chunks(curve.len().div_ceil(MAX_POINTS).max(1)).map(mean).collect()
}

/// A curve for each run, over the epochs. It holds no text of the user's.
pub fn curves(runs: &[&[(f64, f64)]]) -> Markup {
    let runs = Vec::from_iter(runs.iter().map(|curve| thinned(curve)));
    let mut svg = String::new();
    let points = runs.iter().flatten();
    let epochs = 0.0..span(points.clone().map(|point| point.0)).end;
    let mut draw = || -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let area = SVGBackend::with_string(&mut svg, (360, 240)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(10)
            .x_label_area_size(36)
            .y_label_area_size(50)
            .build_cartesian_2d(epochs.clone(), span(points.clone().map(|point| point.1)))?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc("epoch").x_labels(6).y_labels(6).label_style(("sans-serif", 14));
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).draw()?;
        for (curve, colour) in runs.iter().zip(PALETTE.iter().cycle()) {
            let [_, red, green, blue] =
                u32::from_str_radix(&colour[1..], 16).unwrap_or(0).to_be_bytes();
            let line = LineSeries::new(
                curve.iter().copied(),
                RGBColor(red, green, blue).filled().stroke_width(2),
            );
            chart.draw_series(line.point_size(if curve.len() < 40 { 2 } else { 0 }))?;
        }
        area.present()
    };
    draw().expect("writing to a string cannot fail");
    PreEscaped(svg)
}
