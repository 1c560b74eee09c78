//! Splits the labelled examples.

use super::{Graphs, Target, Targets};
use crate::random::Key;
use crate::triples::Splitter;

impl Graphs {
    /// The examples of train, valid and test that have a label among `values`, which are those of
    /// [`Targets::values`].
    ///
    /// If the files have no split, each class gives its shares, chosen by a hash of the seed and the
    /// ids. The classes of a regression are the tenths of its range by rank.
    pub fn split(&self, targets: &Targets, values: &[f32], splitter: &Splitter) -> [Vec<u32>; 3] {
        let row = |example: u32| {
            &values[example as usize * targets.outputs.len()..][..targets.outputs.len()]
        };
        let is_labelled = |example: &u32| row(*example).iter().any(|value| !value.is_nan());
        if let Some(splits) = &self.splits {
            return splits
                .each_ref()
                .map(|split| split.iter().copied().filter(is_labelled).collect());
        }
        let key = Key::new(splitter.seed).named("split");
        let draw = |example: u32| key.named(&self.ids.label(example)).bits();
        let mut examples: Vec<_> = (0..self.ids.count() as u32)
            .filter(is_labelled)
            .map(|example| (row(example)[0], draw(example), example))
            .collect();
        let by_class =
            |a: &(f32, u64, u32), b: &(f32, u64, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        examples.sort_unstable_by(by_class);
        if targets.kind == Target::Regression {
            let count = examples.len();
            examples
                .iter_mut()
                .enumerate()
                .for_each(|(rank, example)| example.0 = (10 * rank / count) as f32);
            examples.sort_unstable_by(by_class);
        }
        let (mut splits, mut seen): ([Vec<u32>; 3], _) = (Default::default(), 0);
        for class in examples.chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq()) {
            seen += class.len();
            // Rounding carries over to the next class, and training keeps one of each.
            let (mut rest, kept) =
                (class, usize::from(targets.kind != Target::Regression || splits[0].is_empty()));
            for (side, share) in [(2, splitter.test_fraction), (1, splitter.valid_fraction)] {
                let due =
                    ((share * seen as f64).round() as usize).saturating_sub(splits[side].len());
                let taken = rest.split_off(..due.min(rest.len() - kept)).unwrap_or_default();
                splits[side].extend(taken.iter().map(|example| example.2));
            }
            splits[0].extend(rest.iter().map(|example| example.2));
        }
        splits.iter_mut().for_each(|split| split.sort_unstable());
        splits
    }
}
