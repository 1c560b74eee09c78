//! Finds relations that say the same in opposite directions, such as `above` and `below`.

use super::{Graph, Split, Triple, Triples};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

/// The relations between two entities that are looked at, which keeps the search linear.
const MAX_PARALLEL: usize = 64;
/// Fewer reverses than this can be chance.
const MIN_EVIDENCE: usize = 3;

/// A relation is another's inverse if training has the reverse of most of that one's triples under it.
pub struct Inverses {
    /// The training triples as head, tail and relation, in order.
    by_ends: Vec<[u32; 3]>,
    /// Each relation with each of its inverses.
    pairs: HashSet<[u32; 2]>,
}

impl Inverses {
    pub fn of(graph: &Graph) -> Self {
        let mut by_ends =
            Vec::from_iter(graph.triples(Split::Train).iter().map(|[h, r, t]| [h, t, r]));
        by_ends.par_sort_unstable();
        by_ends.dedup();
        let mut inverses = Self { by_ends, pairs: HashSet::default() };
        let mut triples = vec![0; graph.relations.count()];
        let mut reversed = HashMap::<_, usize>::default();
        let mut is_suspect = vec![false; graph.relations.count()];
        for triple in graph.splits[1..].iter().flat_map(Triples::iter) {
            is_suspect[triple[1] as usize] |=
                inverses.reverses(triple).any(|other| other != triple[1]);
        }
        for triple in graph
            .splits
            .iter()
            .flat_map(Triples::iter)
            .filter(|triple| is_suspect[triple[1] as usize])
        {
            triples[triple[1] as usize] += 1;
            inverses
                .reverses(triple)
                .for_each(|other| *reversed.entry([triple[1], other]).or_default() += 1);
        }
        reversed.retain(|&[own, _], count| {
            *count >= MIN_EVIDENCE && 2 * *count > triples[own as usize]
        });
        inverses.pairs = reversed.into_keys().collect();
        inverses
    }

    /// Whether training has this triple backwards, under an inverse of its relation.
    pub fn give_away(&self, triple: Triple) -> bool {
        self.reverses(triple).any(|other| self.pairs.contains(&[triple[1], other]))
    }

    /// The relations that lead from its tail to its head in training.
    fn reverses(&self, [head, _, tail]: Triple) -> impl Iterator<Item = u32> {
        let rest = &self.by_ends[self.by_ends.partition_point(|other| *other < [tail, head, 0])..];
        rest.iter()
            .take_while(move |other| other[..2] == [tail, head])
            .take(MAX_PARALLEL)
            .map(|other| other[2])
    }
}
