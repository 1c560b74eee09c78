//! The plainest ranking: candidates by how often training has had them as an answer.

use super::Scored;
use std::cmp::Reverse;

/// A count for each of some candidates. All others have 0.
#[derive(Clone)]
pub struct Counts {
    /// Candidates with their counts, by id.
    by_id: Vec<[u32; 2]>,
    /// The same with the highest count first, and of equal counts the lower id.
    by_count: Vec<[u32; 2]>,
}

/// The counts of some candidates, in order.
pub struct Skipped(Vec<u32>);

impl Counts {
    /// Takes distinct candidates, each with its count.
    pub fn new(mut by_id: Vec<[u32; 2]>) -> Self {
        by_id.retain(|&[_, count]| count > 0);
        by_id.sort_unstable();
        let mut by_count = by_id.clone();
        by_count.sort_by_key(|&[_, count]| Reverse(count));
        Self { by_id, by_count }
    }

    /// The counts of these `candidates` alone, which are in order.
    pub fn among(&self, candidates: &[u32]) -> Self {
        let is_candidate = |[id, _]: &[u32; 2]| candidates.binary_search(id).is_ok();
        Self::new(self.by_id.iter().copied().filter(is_candidate).collect())
    }

    /// The candidates that have a count, in order.
    pub fn ids(&self) -> Vec<u32> {
        self.by_id.iter().map(|&[id, _]| id).collect()
    }

    pub fn of(&self, id: u32) -> u32 {
        self.by_id.binary_search_by_key(&id, |&[id, _]| id).map_or(0, |at| self.by_id[at][1])
    }

    /// Takes the distinct candidates that some rankings pass over.
    pub fn skipping(&self, ids: impl Iterator<Item = u32>) -> Skipped {
        let mut counts = Vec::from_iter(ids.map(|id| self.of(id)));
        counts.sort_unstable();
        Skipped(counts)
    }

    /// The rank of `answer` among so many `candidates`, but for the `skipped` ones, which include it.
    /// Ties are at their mean rank.
    pub fn rank(&self, answer: u32, candidates: usize, skipped: &Skipped) -> f64 {
        let own = self.of(answer);
        let above = self.by_count.partition_point(|&[_, count]| count > own);
        let level = match own {
            0 => candidates,
            _ => self.by_count.partition_point(|&[_, count]| count >= own),
        };
        let Skipped(counts) = skipped;
        let ahead = |count| counts.len() - counts.partition_point(|&other| other < count);
        (above + level + 2 - ahead(own + 1) - ahead(own)) as f64 / 2.0
    }

    /// The `top` candidates with the highest counts, but for the `skipped`, which are in order.
    pub fn top(&self, top: usize, skipped: &[u32]) -> Scored {
        let open = self.by_count.iter().filter(|[id, _]| skipped.binary_search(id).is_err());
        open.take(top).map(|&[id, count]| (id, count as f32)).collect()
    }
}
