//! Streams blocks of candidates past groups of queries, each of which has a tally.

use crate::form::is_on_cpu;
use crate::screen::{Coded, Queries, Screen};
use crate::{Error, Metric, Tally, pairwise};
use burn::tensor::Tensor;
use rayon::prelude::*;
use std::cell::OnceCell;

/// With fewer queries, coding the candidates for a screen costs more than that saves.
pub const SCREENED_QUERIES: usize = 64;
/// The most blocks between two tries of a screen that has not paid.
const LONGEST_REST: usize = 64;

/// Gives each tally the results that the scores of [`pairwise`] would. Where it pays, a screen spares most of those.
pub struct Sweep<T> {
    metric: Metric,
    groups: Vec<Group<T>>,
    /// It is fitted to the first block, if one suits.
    screen: OnceCell<Option<Screen>>,
    /// How far a screen may fall behind the plain scan of a block, as a share of its time.
    pub(crate) patience: f32,
}

struct Group<T> {
    tally: T,
    queries: Tensor<2>,
    prepared: Option<Queries>,
    /// The blocks that it still takes with no screen.
    rest: usize,
    /// Its rest after the next screen that does not pay.
    next_rest: usize,
    /// The blocks that a screen has scored.
    screened: usize,
}

impl<T: Tally> Sweep<T> {
    /// Takes each tally with the `[queries, dim]` rows that it is for.
    pub fn new(metric: Metric, groups: impl IntoIterator<Item = (T, Tensor<2>)>) -> Self {
        let group = |(tally, queries)| Group {
            tally,
            queries,
            prepared: None,
            rest: 0,
            next_rest: 1,
            screened: 0,
        };
        Self {
            metric,
            groups: groups.into_iter().map(group).collect(),
            screen: OnceCell::new(),
            patience: 0.05,
        }
    }

    /// Takes in `[candidates, dim]` rows, which have the ids from `first` on.
    pub fn add(self, candidates: Tensor<2>, first: u32) -> Result<Self, Error> {
        let Self { metric, patience, .. } = self;
        let is_on_cpu = is_on_cpu(&candidates);
        let ready = self.groups.iter().filter(|group| group.rest == 0);
        let pays = is_on_cpu
            && ready.map(|group| group.queries.dims()[0]).sum::<usize>() >= SCREENED_QUERIES;
        let screen = pays
            .then(|| self.screen.get_or_init(|| Screen::fit(metric, &candidates)).as_ref())
            .flatten();
        let screen = screen.map(|screen| (screen, screen.code_candidates(&candidates)));
        let add = |mut group: Group<T>| {
            let screened = group.screened_scores(&candidates, screen.as_ref(), patience)?;
            let scores = screened
                .unwrap_or_else(|| pairwise(metric, group.queries.clone(), candidates.clone()));
            Ok(Group { tally: group.tally.add(scores, first), ..group })
        };
        let groups: Result<_, Error> = match is_on_cpu {
            true => self.groups.into_par_iter().with_max_len(1).map(add).collect(),
            false => self.groups.into_iter().map(add).collect(),
        };
        Ok(Self { groups: groups?, ..self })
    }

    /// How many pairs of a group and a block a screen has scored.
    #[cfg(test)]
    pub(crate) fn screened_blocks(&self) -> usize {
        self.groups.iter().map(|group| group.screened).sum()
    }

    /// The result of each query, or an error if a score was not finite.
    pub fn finish(self) -> Result<Vec<T::Item>, Error> {
        let results = self.groups.into_iter().map(|group| group.tally.finish());
        Ok(results.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

impl<T: Tally> Group<T> {
    fn screened_scores(
        &mut self,
        rows: &Tensor<2>,
        screen: Option<&(&Screen, Coded)>,
        patience: f32,
    ) -> Result<Option<Tensor<2>>, Error> {
        let (Some((screen, candidates)), 0) = (screen, self.rest) else {
            self.rest = self.rest.saturating_sub(1);
            return Ok(None);
        };
        let bars = self.tally.bars()?;
        if !bars.scores.iter().all(|score| score.is_finite()) {
            return Ok(None);
        }
        let queries = self.prepared.get_or_insert_with(|| screen.prepare(self.queries.clone()));
        let scores = screen.scores(queries, (rows, candidates), &bars, patience);
        if scores.is_some() {
            self.next_rest = 1;
            self.screened += 1;
        } else {
            self.rest = self.next_rest;
            self.next_rest = (4 * self.rest).min(LONGEST_REST);
        }
        Ok(scores)
    }
}
