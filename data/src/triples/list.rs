//! A list of triples, in memory or left in its file.

use super::{Missing, Query, Triple};
use crate::array::Rows;
use crate::{Array, Error};
use foldhash::HashMap;
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

/// Triples whose ids are known to exist.
#[derive(Clone, Debug)]
pub struct Triples(Source);

#[derive(Clone, Debug)]
enum Source {
    Held(Vec<Triple>),
    Mapped { array: Array, digest: u64 },
}

impl Triples {
    /// The triples in each of [`Self::par_blocks`] but the last.
    pub(super) const BLOCK: usize = 1 << 16;

    /// Leaves the triples in `array`, after one pass that checks and hashes them.
    pub(super) fn map(array: Array, entities: usize, relations: usize) -> Result<Self, Error> {
        array.require_width(3)?;
        let len = array.shape()[0];
        if !(1..=u32::MAX as usize).contains(&len) {
            return Err(array.error(format!("expected 1 to {} triples, found {len}", u32::MAX)));
        }
        let bounds = [entities, relations, entities];
        let hashes: Vec<_> = (par_ranges(len).map(|rows| {
            let first = rows.start;
            let block = read(&array, Rows::Range(rows))?;
            array.check_ids(first, block.as_flattened(), |_, column| bounds[column])?;
            Ok(hash(&block))
        }))
        .collect();
        let digest = hash(&hashes.into_iter().collect::<Result<Vec<_>, Error>>()?);
        Ok(Self(Source::Mapped { array, digest }))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        match &self.0 {
            Source::Held(triples) => triples.len(),
            Source::Mapped { array, .. } => array.shape()[0],
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn is_mapped(&self) -> bool {
        matches!(self.0, Source::Mapped { .. })
    }

    /// The triples at these positions.
    pub fn pick(&self, positions: impl Iterator<Item = usize> + Clone) -> Vec<Triple> {
        match &self.0 {
            Source::Held(triples) => positions.map(|position| triples[position]).collect(),
            Source::Mapped { array, .. } => {
                array.prefetch(positions.clone());
                let positions = Vec::from_iter(positions);
                read(array, Rows::Picked(&positions)).expect("it was read before")
            }
        }
    }

    /// All triples, in order.
    pub fn iter(&self) -> impl Iterator<Item = Triple> {
        crate::blocks(self.len(), Self::BLOCK).flat_map(|rows| self.slice(rows).into_owned())
    }

    /// All triples, a block at a time, on all cores.
    pub(super) fn par_blocks(&self) -> impl IndexedParallelIterator<Item = Cow<'_, [Triple]>> {
        par_ranges(self.len()).map(|rows| self.slice(rows))
    }

    /// For each relation and missing end that `is_wanted` accepts, each of its answers with how often it is one.
    pub fn answer_counts(
        &self,
        is_wanted: impl Fn(u32, Missing) -> bool + Sync,
    ) -> HashMap<(u32, Missing), Vec<[u32; 2]>> {
        let add = |mut counts: HashMap<_, u32>, block: Cow<[Triple]>| {
            for (query, answer) in block.iter().flat_map(|&triple| Query::of(triple)) {
                if is_wanted(query.relation, query.missing) {
                    *counts.entry((query.relation, query.missing, answer)).or_default() += 1;
                }
            }
            counts
        };
        let merge = |mut all: HashMap<_, u32>, other: HashMap<_, u32>| {
            other.into_iter().for_each(|(key, count)| *all.entry(key).or_default() += count);
            all
        };
        let counts = self.par_blocks().fold(HashMap::default, add).reduce_with(merge);
        let mut lists = HashMap::<_, Vec<_>>::default();
        for ((relation, missing, answer), count) in counts.into_iter().flatten() {
            lists.entry((relation, missing)).or_default().push([answer, count]);
        }
        lists
    }

    /// A hash of the ids and their order, wherever and however they are stored.
    pub fn digest(&self) -> u64 {
        match self.0 {
            Source::Held(_) => {
                hash(&self.par_blocks().map(|block| hash(&block)).collect::<Vec<_>>())
            }
            Source::Mapped { digest, .. } => digest,
        }
    }

    fn slice(&self, rows: Range<usize>) -> Cow<'_, [Triple]> {
        match &self.0 {
            Source::Held(triples) => triples[rows].into(),
            Source::Mapped { array, .. } => {
                read(array, Rows::Range(rows)).expect("it was read before").into()
            }
        }
    }
}

fn par_ranges(len: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    (0..len)
        .into_par_iter()
        .step_by(Triples::BLOCK)
        .map(move |start| start..len.min(start + Triples::BLOCK))
}

fn read(array: &Array, rows: Rows) -> Result<Vec<Triple>, Error> {
    let mut triples = vec![[0; 3]; rows.len()];
    array.unchecked_ids(rows, triples.as_flattened_mut()).map(|()| triples)
}

fn hash<T: bytemuck::Pod>(values: &[T]) -> u64 {
    xxh3_64(bytemuck::cast_slice(values))
}

impl Default for Triples {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<Triple>> for Triples {
    fn from(triples: Vec<Triple>) -> Self {
        Self(Source::Held(triples))
    }
}

impl FromIterator<Triple> for Triples {
    fn from_iter<I: IntoIterator<Item = Triple>>(triples: I) -> Self {
        Vec::from_iter(triples).into()
    }
}

impl PartialEq for Triples {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}
