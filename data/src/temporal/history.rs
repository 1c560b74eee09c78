//! Which edges each snapshot has.

use super::Events;
use crate::graphs::Wiring;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::ops::Range;

/// An edge as `[sender, receiver]`, and its weight.
pub type Weighted = ([u32; 2], f32);

/// Every edge with the snapshots that it lasts for, which is no larger than the changes.
pub struct History {
    /// Each edge with the snapshots that have it, sorted by receiver, then sender, then time.
    spans: Vec<(Weighted, Range<u32>)>,
    count: usize,
}

impl History {
    /// Joins the spans of an edge that touch and have one weight.
    fn new(mut spans: Vec<(Weighted, Range<u32>)>, count: usize) -> Self {
        spans.par_sort_unstable_by_key(|(([sender, receiver], _), times)| {
            (*receiver, *sender, times.start)
        });
        spans.dedup_by(|(edge, times), (kept, earlier)| {
            let joins = edge == kept && times.start <= earlier.end;
            earlier.end = if joins { earlier.end.max(times.end) } else { earlier.end };
            joins
        });
        spans.shrink_to_fit();
        Self { spans, count }
    }

    /// An edge is there while any of its events is in the `windows`. It has their weights together,
    /// or with no weights 1. An event from a node to itself makes no edge.
    pub(super) fn of_events(events: &Events, windows: &[Range<usize>], wiring: Wiring) -> Self {
        let mut spans = Vec::new();
        for (at, &[source, target]) in
            events.edges.iter().enumerate().filter(|(_, [source, target])| source != target)
        {
            let times = windows.partition_point(|window| window.end <= at) as u32
                ..windows.partition_point(|window| window.start <= at) as u32;
            let weight = events.weights.as_ref().map_or(1.0, |weights| weights[at]);
            let ways = [[source, target], [target, source]]
                .into_iter()
                .take(if wiring.is_directed { 1 } else { 2 });
            spans.extend(
                ways.filter(|_| !times.is_empty()).map(|edge| ((edge, weight), times.clone())),
            );
        }
        if events.weights.is_some() {
            spans.par_sort_by_key(|((edge, _), _)| *edge);
            spans = spans.chunk_by(|((a, _), _), ((b, _), _)| a == b).flat_map(summed).collect();
        }
        let loops = (0..events.ids.count() as u32).filter(|_| wiring.has_loops);
        spans.extend(loops.map(|node| (([node; 2], 1.0), 0..windows.len() as u32)));
        Self::new(spans, windows.len())
    }

    /// The weights of a repeated edge add up. A loop or a reverse that `wiring` adds gives way to one
    /// that is listed.
    pub(super) fn of_lists(graphs: &[Vec<Weighted>], nodes: usize, wiring: Wiring) -> Self {
        let mut spans = Vec::new();
        for (time, listed) in (0..).zip(graphs) {
            let mut edges = listed.clone();
            edges.sort_by_key(|(edge, _)| *edge);
            let sum = |same: &[Weighted]| (same[0].0, same.iter().map(|(_, weight)| weight).sum());
            let own = Vec::from_iter(edges.chunk_by(|a, b| a.0 == b.0).map(sum));
            let reverses = own
                .iter()
                .filter(|_| !wiring.is_directed)
                .map(|&([a, b], weight)| ([b, a], weight));
            edges = own
                .iter()
                .copied()
                .chain(reverses)
                .chain((0..nodes as u32).map(|node| ([node; 2], 1.0)))
                .collect();
            edges.sort_by_key(|(edge, _)| *edge);
            edges.dedup_by_key(|(edge, _)| *edge);
            spans.extend(
                edges
                    .into_iter()
                    .filter(|([a, b], _)| a != b || wiring.has_loops)
                    .map(|edge| (edge, time..time + 1)),
            );
        }
        Self::new(spans, graphs.len())
    }

    /// How many snapshots there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The edges of one, by receiver and then sender.
    pub fn edges(&self, snapshot: usize) -> impl Iterator<Item = Weighted> {
        self.spans
            .iter()
            .filter(move |(_, times)| times.contains(&(snapshot as u32)))
            .map(|(edge, _)| *edge)
    }

    /// For each snapshot, what becomes of the edges of the one before, in order: their weight or none.
    pub fn changes<T>(&self, change: impl Fn([u32; 2], Option<f32>) -> T) -> Vec<Vec<T>> {
        let mut changes = Vec::from_iter((0..self.count).map(|_| Vec::new()));
        for &((edge, weight), ref times) in &self.spans {
            changes[times.start as usize].push(change(edge, Some(weight)));
            if let Some(later) = changes.get_mut(times.end as usize) {
                later.push(change(edge, None));
            }
        }
        changes
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.spans[..])
    }
}

/// The spans of one edge as others that do not overlap, each with the weights of those that it is in.
fn summed(spans: &[(Weighted, Range<u32>)]) -> Vec<(Weighted, Range<u32>)> {
    let ((edge, _), _) = spans[0];
    let mut changes = BTreeMap::<u32, (i64, f64)>::new();
    for &((_, weight), ref times) in spans {
        for (time, sign) in [(times.start, 1), (times.end, -1)] {
            let (count, sum) = changes.entry(time).or_default();
            *count += sign;
            *sum += sign as f64 * f64::from(weight);
        }
    }
    let mut count = 0;
    let mut sum = 0.0;
    let span = |((&start, (more, heavier)), &end): ((&u32, &(i64, f64)), &u32)| {
        count += more;
        sum += heavier;
        (count > 0).then(|| ((edge, (sum as f32).clamp(0.0, f32::MAX)), start..end))
    };
    changes.iter().zip(changes.keys().skip(1)).filter_map(span).collect()
}
