//! Splits the labelled examples, and says what training may then see.

use super::{Graphs, Level, Target, Targets};
use crate::random::Key;
use crate::triples::Splitter;
use foldhash::HashMap;

/// The nodes and the edges that are not held out, on which features are fitted.
pub struct Visible {
    /// A flag for each node.
    pub nodes: Vec<bool>,
    /// A flag for each edge.
    pub edges: Vec<bool>,
}

/// Examples that go to one side together.
struct Group {
    /// Its stratum: a class, or a tenth of a regression's range by rank.
    class: f32,
    draw: u64,
    members: Vec<u32>,
}

/// The labels of each example, as [`Targets::values`] gives them.
#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f32],
    width: usize,
}

impl Rows<'_> {
    fn of(&self, example: u32) -> &[f32] {
        &self.values[example as usize * self.width..][..self.width]
    }

    fn has_label(&self, example: u32) -> bool {
        self.of(example).iter().any(|value| !value.is_nan())
    }
}

impl Graphs {
    /// The examples of train, valid and test that have a label among `values`, which are those of
    /// [`Targets::values`].
    ///
    /// If the files have no split, each class gives its shares, chosen by a hash of the seed and the
    /// ids, and a rare class gives at least one example to each. Graphs with equal `contents` stay together.
    pub fn split(
        &self,
        targets: &Targets,
        values: &[f32],
        contents: &[u64],
        splitter: &Splitter,
    ) -> [Vec<u32>; 3] {
        let rows = Rows { values, width: targets.outputs.len() };
        self.own_split(targets, values)
            .or_else(|| self.split_by_time(rows, splitter))
            .unwrap_or_else(|| {
                let mut groups = self.singletons(rows, splitter);
                if targets.kind == Target::MultiLabel {
                    classify_by_rarest_label(&mut groups, rows);
                }
                if self.level == Level::Graph {
                    let share = splitter.valid_fraction.max(splitter.test_fraction);
                    groups = merged(groups, contents, share);
                }
                deal(groups, targets.kind, splitter, 1)
            })
    }

    /// The labelled examples of each split, if the latest are held out.
    fn split_by_time(&self, rows: Rows, splitter: &Splitter) -> Option<[Vec<u32>; 3]> {
        let labelled = (0..)
            .zip(self.times.as_ref()?)
            .map(|(example, &time)| if rows.has_label(example) { time } else { f64::NAN });
        Some(splitter.by_time(&Vec::from_iter(labelled)))
    }

    /// An example with a label among `values` and no time, if the latest are held out.
    pub fn untimed(&self, targets: &Targets, values: &[f32]) -> Option<u32> {
        let rows = Rows { values, width: targets.outputs.len() };
        (0..)
            .zip(self.times.as_ref()?)
            .find(|&(example, time)| time.is_nan() && rows.has_label(example))
            .map(|(example, _)| example)
    }

    /// The split that a run of format 1 has made, and has not stored.
    pub fn split_of_format_1(
        &self,
        targets: &Targets,
        values: &[f32],
        splitter: &Splitter,
    ) -> [Vec<u32>; 3] {
        let rows = Rows { values, width: targets.outputs.len() };
        deal(self.singletons(rows, splitter), targets.kind, splitter, 0)
    }

    /// The labelled examples of each split that the files give, if they give any.
    pub fn own_split(&self, targets: &Targets, values: &[f32]) -> Option<[Vec<u32>; 3]> {
        let rows = Rows { values, width: targets.outputs.len() };
        let labelled = |split: &Vec<u32>| {
            split.iter().copied().filter(|&example| rows.has_label(example)).collect()
        };
        self.splits.as_ref().map(|splits| splits.each_ref().map(labelled))
    }

    /// What is left if the valid and test examples of `splits` are held out. An edge to a node that
    /// is left carries messages in training, and so counts.
    pub fn visible(&self, splits: &[Vec<u32>; 3]) -> Visible {
        let mut nodes = vec![true; self.ids.count()];
        splits[1..].iter().flatten().for_each(|&example| nodes[example as usize] = false);
        splits[0].iter().for_each(|&example| nodes[example as usize] = true);
        if self.level == Level::Graph {
            nodes = nodes
                .into_iter()
                .zip(&self.sizes)
                .flat_map(|(flag, &size)| std::iter::repeat_n(flag, size))
                .collect();
        }
        let edges =
            self.edges.iter().map(|edge| edge.iter().any(|&node| nodes[node as usize])).collect();
        Visible { nodes, edges }
    }

    fn singletons(&self, rows: Rows, splitter: &Splitter) -> Vec<Group> {
        let key = Key::new(splitter.seed).named("split");
        let group = |example| Group {
            class: rows.of(example)[0],
            draw: key.named(&self.ids.label(example)).bits(),
            members: vec![example],
        };
        (0..self.ids.count() as u32).filter(|&example| rows.has_label(example)).map(group).collect()
    }
}

/// An example with no positive label is in a class after all others.
fn classify_by_rarest_label(groups: &mut [Group], rows: Rows) {
    let positives = |example| (0..rows.width).filter(move |&label| rows.of(example)[label] == 1.0);
    let mut counts = vec![0; rows.width];
    groups
        .iter()
        .flat_map(|group| positives(group.members[0]))
        .for_each(|label| counts[label] += 1);
    for group in groups {
        group.class = positives(group.members[0])
            .min_by_key(|&label| counts[label])
            .unwrap_or(rows.width) as f32;
    }
}

/// Joins examples with equal contents, under the class of the one with the lowest draw. A group that
/// would overfill a held-out `share` comes last in its class, and so trains if any other can be held out.
fn merged(mut singletons: Vec<Group>, contents: &[u64], share: f64) -> Vec<Group> {
    let capacity = share * singletons.len() as f64;
    singletons.sort_unstable_by_key(|group| group.draw);
    let mut groups = HashMap::<u64, Group>::default();
    for group in singletons {
        let example = group.members[0];
        groups
            .entry(contents[example as usize])
            .and_modify(|first| first.members.push(example))
            .or_insert(group);
    }
    let redraw = |group: Group| {
        // The lowest of many draws is low, and would send the largest groups to the test.
        let draw = Key::new(group.draw).at(0).bits() >> 1
            | u64::from(group.members.len() as f64 > capacity) << 63;
        Group { draw, ..group }
    };
    groups.into_values().map(redraw).collect()
}

/// Where the classes are few enough for that, each gives at `least` so many groups to a held-out split.
fn deal(mut groups: Vec<Group>, kind: Target, splitter: &Splitter, least: usize) -> [Vec<u32>; 3] {
    let by_class = |a: &Group, b: &Group| a.class.total_cmp(&b.class).then(a.draw.cmp(&b.draw));
    let count = groups.len();
    groups.sort_unstable_by(by_class);
    if kind == Target::Regression {
        groups
            .iter_mut()
            .enumerate()
            .for_each(|(rank, group)| group.class = (10 * rank / count) as f32);
        groups.sort_unstable_by(by_class);
    }
    let classes = Vec::from_iter(groups.chunk_by(|a, b| a.class.total_cmp(&b.class).is_eq()));
    let size = |groups: &[Group]| groups.iter().map(|group| group.members.len()).sum::<usize>();
    let mut splits: [Vec<u32>; 3] = Default::default();
    let mut seen = 0;
    for &class in &classes {
        seen += size(class);
        // Rounding carries over to the next class, and training keeps one of each.
        let kept = usize::from(kind != Target::Regression || splits[0].is_empty());
        let least = |share: f64| {
            let has_room = share > 0.0 && classes.len() as f64 <= (share * count as f64).max(10.0);
            if has_room && kind != Target::Regression && class.len() >= 3 { least } else { 0 }
        };
        let mut rest = class;
        let sides = [
            (2, splitter.test_fraction, least(splitter.valid_fraction)),
            (1, splitter.valid_fraction, 0),
        ];
        for (side, share, reserved) in sides {
            let due = (share * seen as f64).round() as usize;
            let mut taken = 0;
            while rest.len() > kept + reserved && (splits[side].len() < due || taken < least(share))
            {
                splits[side].extend(&rest[0].members);
                rest = &rest[1..];
                taken += 1;
            }
        }
        splits[0].extend(rest.iter().flat_map(|group| &group.members));
    }
    splits.iter_mut().for_each(|split| split.sort_unstable());
    splits
}
