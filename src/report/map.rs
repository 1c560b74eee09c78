//! Embeddings on a plane: their first two principal components.

use super::charts::{PALETTE, key};
use crate::eval::Outputs;
use graphburn_data::{Labels, Names, random::Key};
use maud::{Markup, Render, html};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const POINTS: u64 = 1500;
const ITERATIONS: usize = 60;
const SIZE: [f32; 2] = [560.0, 400.0];
const MARGIN: f32 = 8.0;

pub struct Map {
    points: Vec<Point>,
    /// How many examples there are, of which the points may be a sample.
    total: usize,
    /// The part of the variance that the plane shows.
    share: f32,
    /// What a point's group is.
    grouping: &'static str,
}

struct Point {
    /// Its coordinates, each from 0 to 1.
    place: [f32; 2],
    label: String,
    group: Option<String>,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sum: &mut [f32], factor: f32, row: &[f32]) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
}

/// Finds the direction of most variance by power iteration, takes it out of the centred rows, and
/// returns where each lay along it.
fn take_component(rows: &mut Outputs) -> Vec<f32> {
    let width = rows.width;
    let mut direction = Vec::from_iter((0..width as u64).map(|at| Key::new(0).at(at).unit() - 0.5));
    for _ in 0..ITERATIONS {
        let mut next = vec![0.0; width];
        rows.values
            .chunks_exact(width)
            .for_each(|row| add_scaled(&mut next, dot(row, &direction), row));
        let length = dot(&next, &next).sqrt().max(f32::MIN_POSITIVE);
        direction = next.iter().map(|value| value / length).collect();
    }
    let take = |row: &mut [f32]| {
        let along = dot(row, &direction);
        add_scaled(row, -along, &direction);
        along
    };
    rows.values.chunks_exact_mut(width).map(take).collect()
}

/// The two components of each row, and their part of the variance.
fn principal_components(mut rows: Outputs) -> ([Vec<f32>; 2], f32) {
    let mut mean = vec![0.0; rows.width];
    let weight = rows.width as f32 / rows.values.len() as f32;
    rows.values.chunks_exact(rows.width).for_each(|row| add_scaled(&mut mean, weight, row));
    rows.values.chunks_exact_mut(rows.width).for_each(|row| add_scaled(row, -1.0, &mean));
    let variance = dot(&rows.values, &rows.values).max(f32::MIN_POSITIVE);
    let components = [(); 2].map(|()| take_component(&mut rows));
    let share = components.iter().map(|values| dot(values, values)).sum::<f32>() / variance;
    (components, share)
}

impl Map {
    /// The examples to show, which are the same for all runs on the same data.
    pub fn chosen(labels: &Labels) -> Vec<u32> {
        let count = labels.count() as u64;
        (0..count.min(POINTS)).map(|index| Key::new(0).shuffled(index, count) as u32).collect()
    }

    /// `rows` has a row for each of `ids`. `grouping` says what the `group` of an example is.
    pub fn new(
        rows: Outputs,
        ids: &[u32],
        labels: &Labels,
        names: &Names,
        grouping: &'static str,
        group: impl Fn(u32) -> Option<String>,
    ) -> Self {
        let (components, share) = principal_components(rows);
        let [xs, ys] = components.map(|values| {
            let [low, high] =
                [f32::min, f32::max].map(|pick| values.iter().copied().fold(0.0, pick));
            values
                .into_iter()
                .map(move |value| if high > low { (value - low) / (high - low) } else { 0.5 })
        });
        let point = |(&id, place): (&u32, (f32, f32))| Point {
            place: place.into(),
            label: names.of(&labels.label(id)).into(),
            group: group(id).map(|group| names.of(&group).into()),
        };
        Self {
            points: ids.iter().zip(xs.zip(ys)).map(point).collect(),
            total: labels.count(),
            share,
            grouping,
        }
    }

    /// The largest groups, which get a colour each.
    fn groups(&self) -> Vec<&str> {
        let mut sizes = BTreeMap::<&str, usize>::new();
        self.points
            .iter()
            .flat_map(|point| &point.group)
            .for_each(|group| *sizes.entry(group).or_default() += 1);
        let mut groups = Vec::from_iter(sizes.keys().copied());
        groups.sort_by_key(|group| Reverse(sizes[group]));
        groups.truncate(PALETTE.len());
        groups
    }
}

impl Render for Map {
    fn render(&self) -> Markup {
        let groups = self.groups();
        html! {
            figure {
                svg.map viewBox={ "0 0 " (SIZE[0]) " " (SIZE[1]) } role="img" {
                    @for Point { place, label, group } in &self.points {
                        @let [x, y] = [0, 1].map(|axis| format!("{:.1}", MARGIN + place[axis] * (SIZE[axis] - 2.0 * MARGIN)));
                        @let index = groups.iter().position(|&own| Some(own) == group.as_deref());
                        circle cx=(x) cy=(y) r="3" fill=(index.map_or("#999", |index| PALETTE[index])) {
                            title { (label) @if let Some(group) = group { " (" (group) ")" } }
                        }
                    }
                }
                figcaption {
                    (self.points.len()) " of " (self.total) " embeddings, by their first two principal components, which hold "
                    (format!("{:.0}", 100.0 * self.share)) "% of the variance. Point at one for its name."
                    @if !groups.is_empty() {
                        " Its colour is " (self.grouping) ":"
                        div.legend { @for (index, group) in groups.iter().enumerate() { (key(index, group)) } }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_components_are_the_two_longest_axes_of_a_box() {
        let corner = |bits: usize| {
            [(0, 1.0), (1, 3.0), (2, 2.0)]
                .map(|(bit, len)| 5.0 + len * [-1.0, 1.0][bits >> bit & 1])
        };
        let (components, share) =
            principal_components(Outputs { width: 3, values: (0..8).flat_map(corner).collect() });
        for (values, len) in components.iter().zip([3.0, 2.0]) {
            assert!(values.iter().all(|value| (value.abs() - len).abs() < 1e-3), "{values:?}");
        }
        assert!((share - 13.0 / 14.0).abs() < 1e-4);
    }
}
