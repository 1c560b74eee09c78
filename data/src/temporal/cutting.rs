//! Cuts events into snapshots.

use super::MAX_SNAPSHOTS;
use jiff::{Span, SpanRelativeTo, Unit};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A stretch of events: so many, or those within a time such as `"7 days"`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number of events, or a time such as \"7 days\"")]
#[allow(missing_docs)]
pub enum Extent {
    Events(usize),
    Time(String),
}

impl Extent {
    /// The extent in seconds, unless it is a count or no fixed time. Times that are plain numbers
    /// count as seconds.
    fn seconds(&self) -> Option<f64> {
        let Self::Time(text) = self else { return None };
        text.parse::<Span>().ok()?.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok()
    }

    /// Whether it is understood, and more than nothing.
    pub fn is_valid(&self) -> bool {
        matches!(self, Self::Events(1..)) || self.seconds() > Some(0.0)
    }
}

/// How events become snapshots.
#[derive(Clone, Debug)]
pub struct Cutting {
    /// The stretch from one snapshot to the next. Without it, the events are cut into so many `snapshots`.
    pub stride: Option<Extent>,
    #[allow(missing_docs)]
    pub snapshots: usize,
    /// What a snapshot holds. Without it, that is all events so far.
    pub window: Option<Extent>,
}

impl Cutting {
    /// The events of the first whole window.
    fn first(&self, times: &[f64]) -> Option<usize> {
        self.window.as_ref().map(|window| match (window, window.seconds().unwrap_or(0.0)) {
            (&Extent::Events(count), _) => count.min(times.len()),
            (_, seconds) => times.partition_point(|&time| time < times[0] + seconds).max(1),
        })
    }

    /// The stride that it takes through these times.
    pub fn stride(&self, times: &[f64]) -> Extent {
        self.stride.clone().unwrap_or(Extent::Events(match self.first(times) {
            Some(first) => (times.len() - first).div_ceil(self.snapshots - 1).max(1),
            None => times.len().div_ceil(self.snapshots),
        }))
    }

    /// The events of each snapshot. Those of one time arrive together, and a snapshot ends before each
    /// of the `breaks`.
    pub(super) fn cut(&self, times: &[f64], breaks: &[f64]) -> Result<Vec<Range<usize>>, String> {
        let stride = self.stride(times);
        let first = self.first(times);
        let last = times[times.len() - 1];
        // Each with the time that it ends before.
        let mut ends: Vec<(usize, f64)> = match (&stride, stride.seconds().unwrap_or(0.0)) {
            (&Extent::Events(count), _) => {
                let counts =
                    (first.unwrap_or(count)..times.len()).step_by(count).chain([times.len()]);
                let mut ends = Vec::from_iter(counts.map(|end| times[end - 1].next_up()));
                ends.dedup();
                ends.into_iter()
                    .map(|end| (times.partition_point(|&time| time < end), end))
                    .collect()
            }
            (_, seconds) => {
                let [start, end] = [times[first.unwrap_or(1) - 1], last]
                    .map(|time| (time / seconds).floor() + 1.0);
                let ends = (0..=(end - start) as usize)
                    .take(MAX_SNAPSHOTS + 1)
                    .map(|at| (start + at as f64) * seconds);
                ends.map(|end| (times.partition_point(|&time| time < end), end)).collect()
            }
        };
        for &before in breaks {
            let end = times.partition_point(|&time| time < before);
            if let (Err(at), 1..) = (ends.binary_search_by_key(&end, |&(end, _)| end), end) {
                ends.insert(at, (end, before));
            }
        }
        if ends.len() > MAX_SNAPSHOTS {
            return Err(format!(
                "there would be over {MAX_SNAPSHOTS} snapshots; raise graph.stride, in which a second is one unit of the file's times"
            ));
        }
        let seconds = self.window.as_ref().and_then(Extent::seconds).unwrap_or(f64::INFINITY);
        let start = |end: usize, before: f64| match self.window {
            Some(Extent::Events(count)) => end.saturating_sub(count),
            _ => times.partition_point(|&time| time < before - seconds),
        };
        Ok(ends.into_iter().map(|(end, before)| start(end, before)..end).collect())
    }
}
