//! The plain lists that a recommender is compared with. They know the training split alone.

use super::Recommender;
use super::evaluation::{Exam, LONGEST};
use crate::eval::Counts;
use crate::task::Chosen;
use graphburn_data::triples::Split;
use rayon::prelude::*;
use std::borrow::Cow;
use std::cmp::Reverse;

/// The users whose items are offered to another.
const NEIGHBOURS: usize = 100;
/// The search for those goes through a user's items, the rarest first, until it has met so many users.
const MAX_VISITS: usize = 20_000;

/// Counts of which only a few are above 0 at a time.
struct Votes {
    counts: Vec<u32>,
    voted: Vec<u32>,
}

impl Votes {
    fn new(len: usize) -> Self {
        Self { counts: vec![0; len], voted: Vec::new() }
    }

    fn add(&mut self, id: u32, count: u32) {
        self.voted.extend((self.counts[id as usize] == 0).then_some(id));
        self.counts[id as usize] += count;
    }

    /// Empties it, and returns the `top` ids that `is_open` accepts with their counts. Of equals, the lower id comes first.
    fn take_top(&mut self, top: usize, is_open: impl Fn(u32) -> bool) -> Vec<(Reverse<u32>, u32)> {
        let counted = self
            .voted
            .drain(..)
            .map(|id| (Reverse(std::mem::take(&mut self.counts[id as usize])), id));
        let mut best = Vec::from_iter(counted.filter(|&(_, id)| is_open(id)));
        if best.len() > top {
            best.select_nth_unstable(top);
            best.truncate(top);
        }
        best.sort_unstable();
        best
    }
}

impl Recommender {
    /// How many users each of the `chosen` items has in training.
    pub(super) fn popularity(&self, chosen: &Chosen) -> Cow<'_, Counts> {
        let all = &self.data.popularity;
        chosen.listed().map_or(Cow::Borrowed(all), |items| Cow::Owned(all.among(items)))
    }

    /// The name of each baseline, and its list for each user of `exam`.
    pub(super) fn baselines(&self, exam: &Exam) -> [(&'static str, Vec<Vec<u32>>); 2] {
        let seen = self.seen(&exam.users, &[Split::Train]);
        let popularity = self.popularity(&exam.chosen);
        let popular = |at: usize| {
            popularity.top(LONGEST, seen.of(at)).into_iter().map(|(item, _)| item).collect()
        };
        let popular = Vec::from_iter((0..exam.users.len()).map(popular));
        let neighbours = self.by_neighbours(exam, &popular);
        [("popularity", popular), ("common_neighbours", neighbours)]
    }

    /// The items of the users who have the most items in common with a user, each of whom votes that many times.
    /// The `popular` items fill a list that is short.
    fn by_neighbours(&self, exam: &Exam, popular: &[Vec<u32>]) -> Vec<Vec<u32>> {
        let all = &self.data.interactions;
        let mut audiences = vec![Vec::new(); all.items.count()];
        all.splits[0].iter().for_each(|&[user, item]| audiences[item as usize].push(user));
        let list = |[users, items]: &mut [Votes; 2], (&user, popular): (&u32, &Vec<u32>)| {
            let own = all.of(user, Split::Train);
            let mut shared = Vec::from_iter(own.iter().map(|&[_, item]| &audiences[item as usize]));
            shared.sort_by_key(|audience| audience.len());
            shared.into_iter().flatten().take(MAX_VISITS).for_each(|&other| users.add(other, 1));
            for (Reverse(count), other) in users.take_top(NEIGHBOURS, |other| other != user) {
                all.of(other, Split::Train).iter().for_each(|&[_, item]| items.add(item, count));
            }
            let is_chosen = |item| {
                exam.chosen.listed().is_none_or(|listed| listed.binary_search(&item).is_ok())
            };
            let best = items.take_top(LONGEST, |item| {
                own.binary_search(&[user, item]).is_err() && is_chosen(item)
            });
            let best = Vec::from_iter(best.into_iter().map(|(_, item)| item));
            best.iter().chain(popular.iter().filter(|item| !best.contains(item))).copied().collect()
        };
        let votes = || [all.users.count(), all.items.count()].map(Votes::new);
        exam.users.par_iter().zip(popular).with_min_len(256).map_init(votes, list).collect()
    }
}
