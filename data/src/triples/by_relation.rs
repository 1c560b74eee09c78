//! Draws triples so that rare relations come up more often, with two bytes of memory a triple.

use super::Triples;
use crate::random::Key;
use rayon::prelude::*;

/// Draws relation `r` in proportion to the cube root of its count, then one of its triples evenly.
#[derive(Debug)]
pub struct ByRelation {
    /// For each block of triples, their places within it, sorted by relation.
    places: Vec<u16>,
    relations: Vec<Relation>,
    /// For each relation, the sum of the weights up to and with its own.
    cumulative: Vec<u64>,
}

#[derive(Clone, Debug, Default)]
struct Relation {
    count: u32,
    /// A run for each block that has the relation.
    runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    /// The relation's triples in earlier blocks.
    before: u32,
    /// Where `places` lists those of this block.
    start: u32,
    /// The position of the block's first triple. Clearing the low bits of `start` would give it
    /// too, but Rust 1.95 miscompiles the sum of that and a `u16` on x86-64.
    block: u32,
}

impl ByRelation {
    pub fn new(triples: &Triples, relation_count: usize) -> Self {
        let mut places = vec![0; triples.len()];
        let blocks = triples.par_blocks().zip(places.par_chunks_mut(Triples::BLOCK));
        let counts: Vec<Vec<[u32; 2]>> = (blocks.map(|(block, places)| {
            let mut starts = vec![0; relation_count];
            block.iter().for_each(|triple| starts[triple[1] as usize] += 1);
            let present = (0..).zip(&starts).filter(|(_, count)| **count > 0);
            let counts = present.map(|(relation, &count)| [relation, count]).collect();
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for (place, triple) in block.iter().enumerate() {
                let start = &mut starts[triple[1] as usize];
                places[*start as usize] = place as u16;
                *start += 1;
            }
            counts
        }))
        .collect();

        let mut relations = vec![Relation::default(); relation_count];
        let mut start = 0;
        for counts in counts {
            let block = start;
            for [relation, count] in counts {
                let relation = &mut relations[relation as usize];
                relation.runs.push(Run { before: relation.count, start, block });
                relation.count += count;
                start += count;
            }
        }
        // Integers, so that the last bit of a system's `cbrt` hardly ever matters.
        let weights = relations.iter().map(|relation| f64::from(relation.count).cbrt() * 65_536.0);
        let cumulative = weights.scan(0, |sum, weight| {
            *sum += weight.round() as u64;
            Some(*sum)
        });
        Self { places, cumulative: cumulative.collect(), relations }
    }

    /// The position of a triple for each of `keys`.
    pub fn draw(&self, keys: impl Iterator<Item = Key>) -> Vec<usize> {
        // A loop of reads alone has many on their way from memory at once.
        let entries = Vec::from_iter(keys.map(|key| self.entry(key)));
        let position =
            |[block, entry]: [u32; 2]| block as usize + usize::from(self.places[entry as usize]);
        entries.into_iter().map(position).collect()
    }

    /// The block of a drawn triple, and its entry in `places`.
    fn entry(&self, key: Key) -> [u32; 2] {
        let point = key.at(0).below(self.cumulative[self.cumulative.len() - 1]);
        let Relation { count, runs } =
            &self.relations[self.cumulative.partition_point(|&sum| sum <= point)];
        let nth = key.at(1).below((*count).into()) as u32;
        let run = runs[runs.partition_point(|run| run.before <= nth) - 1];
        [run.block, run.start + (nth - run.before)]
    }
}
