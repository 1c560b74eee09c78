//! Spares a few queries the pass over all candidates' floats.

use super::{Ranking, Scorer};
use crate::error::Result;
use crate::machine;
use graphburn_kernels::device::Backend;
use graphburn_kernels::{Index, SCREENED_QUERIES};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A shortlist pays if the answers are at most one in so many candidates, and the wanted ones at least that.
const GAIN: usize = 16;

/// The [`Index`] of candidates that no longer change. It is built for the second question, since it costs
/// what one does without it.
#[derive(Default)]
pub struct LazyIndex {
    was_asked: AtomicBool,
    index: OnceLock<Option<Index>>,
}

impl LazyIndex {
    /// Counts a question, and says whether there was one before it.
    pub(super) fn is_asked_again(&self) -> bool {
        self.was_asked.swap(true, Relaxed)
    }

    fn get(&self, scorer: &dyn Scorer, block: usize) -> Result<Option<&Index>> {
        if self.index.get().is_none() {
            let fits = Index::bytes([scorer.candidate_count(), scorer.width()])
                <= machine::free_memory() / 2;
            let rows = scorer.scan(block).map(|ids| scorer.candidates(&ids));
            let index = if fits { Index::new(scorer.metric(), rows)? } else { None };
            self.index.get_or_init(|| index);
        }
        Ok(self.index.get().and_then(Option::as_ref))
    }
}

impl Ranking<'_> {
    /// Some candidates, in order, that include the best `top` of each of these `queries`, which want the same ones.
    /// There are none where a pass over all is as quick.
    pub(super) fn shortlist(
        &self,
        lazy: &LazyIndex,
        queries: &[usize],
        top: usize,
    ) -> Result<Option<Vec<u32>>> {
        let Self { scorer, skipped, wanted, worker } = *self;
        let count = scorer.candidate_count();
        let pays = worker.processor.backend == Backend::Cpu
            && worker.group.size == 1
            && queries.len() < SCREENED_QUERIES
            && GAIN * queries.len() * top <= count
            && wanted.is_none_or(|wanted| GAIN * wanted.of(queries[0]).len() >= count);
        if !pays {
            return Ok(None);
        }
        let Some(index) = lazy.get(scorer, self.block())? else { return Ok(None) };
        let is_allowed = |at: usize, id| {
            skipped.of(queries[at]).binary_search(&id).is_err()
                && wanted.is_none_or(|wanted| wanted.has(queries[at], id))
        };
        Ok(Some(index.shortlist(&scorer.queries(queries)?, top, is_allowed)))
    }
}
