//! A frontier as the layers that a network computes, and the walks that lead through those.

use super::Frontier;
use std::sync::Arc;

/// Stands for no row, and for the entities that have none of their own.
const NONE: u32 = u32::MAX;
/// The walks that a search keeps at each row.
const BEAM: usize = 6;

/// One layer of one query. The anchor is the first of its senders and of its receivers.
#[derive(Clone, Debug)]
pub struct Layer {
    /// How many rows the layer before has.
    pub senders: usize,
    /// Each is a sender, a kind and a receiver.
    pub edges: Arc<Vec<[u32; 3]>>,
    /// For each receiver, the sender that is the same entity, or a number past all of them.
    pub own: Vec<u32>,
    /// The entity of each receiver. That of the row for all the rest is past all entities.
    pub entities: Vec<u32>,
}

/// All that a network computes for one query.
#[derive(Clone, Debug)]
pub struct Unrolled {
    /// From the anchor outwards.
    pub layers: Vec<Layer>,
    /// How often each receiver of the last layer is an answer for the query's relation, if that is frequent.
    pub counts: Vec<u32>,
}

impl Frontier<'_> {
    fn entity(&self, row: u32) -> u32 {
        self.entities.get(row as usize).copied().unwrap_or(NONE)
    }

    /// The layers that score all its rows, in their order.
    pub fn unrolled(&self) -> Unrolled {
        let mut edges = Arc::new(Vec::new());
        let layer = |&[[senders, _], [receivers, count]]: &[[usize; 2]; 2]| {
            if edges.len() < count {
                edges = self.edges[..count].to_vec().into();
            }
            let own = Vec::from_iter(0..receivers as u32);
            let entities = own.iter().map(|&row| self.entity(row)).collect();
            Layer { senders, edges: edges.clone(), own, entities }
        };
        Unrolled {
            layers: self.sizes.array_windows().map(layer).collect(),
            counts: self.counts.clone(),
        }
    }

    /// The layers with only what the scores of `targets` depend on, and the place of each of those rows in the last.
    pub fn narrowed(&self, targets: impl Iterator<Item = u32>) -> (Unrolled, Vec<u32>) {
        let mut receivers = Needed::among(self.counts.len());
        let places = targets.map(|row| receivers.add(row)).collect();
        let counts = receivers.rows.iter().map(|&row| self.counts[row as usize]).collect();
        let mut layers = Vec::new();
        for &[[rows, _], [_, count]] in self.sizes.array_windows().rev() {
            // With no branch in it, this loop does not stall on the many edges that it drops.
            let mut edges = vec![[0; 3]; count + 1];
            let mut kept = 0;
            for &[sender, kind, receiver] in &self.edges[..count] {
                let place = receivers.places[receiver as usize];
                edges[kept] = [sender, kind, place];
                kept += usize::from(place != NONE);
            }
            let mut senders = Needed::among(rows);
            let edges = edges[..kept]
                .iter()
                .map(|&[sender, kind, place]| [senders.add(sender), kind, place]);
            let edges = Arc::new(edges.collect());
            let own = |&row: &u32| if (row as usize) < rows { senders.add(row) } else { NONE };
            let own = receivers.rows.iter().map(own).collect();
            let entities = receivers.rows.iter().map(|&row| self.entity(row)).collect();
            layers.push(Layer { senders: senders.rows.len(), edges, own, entities });
            receivers = senders;
        }
        layers.reverse();
        (Unrolled { layers, counts }, places)
    }
}

/// Some rows of a frontier, from the anchor's on, in the order that they came to be needed.
struct Needed {
    rows: Vec<u32>,
    places: Vec<u32>,
}

impl Needed {
    fn among(rows: usize) -> Self {
        let mut needed = Self { rows: Vec::new(), places: vec![NONE; rows] };
        needed.add(0);
        needed
    }

    #[inline]
    fn add(&mut self, row: u32) -> u32 {
        let place = &mut self.places[row as usize];
        if *place == NONE {
            *place = self.rows.len() as u32;
            self.rows.push(row);
        }
        *place
    }
}

/// A way from a query's anchor, which passes no entity twice, unless it ends where it began.
#[derive(Clone, Debug, Default)]
pub struct Walk {
    /// The kind of each edge, and the entity that it leads to.
    pub steps: Vec<[u32; 2]>,
    /// The mean weight of those edges.
    pub weight: f32,
}

impl Unrolled {
    /// The score of each of so many `entities`, from those of the last layer of [`Frontier::unrolled`].
    pub fn spread_scores(&self, scores: &[f32], entities: usize) -> Vec<f32> {
        let (&rest, own) = scores.split_last().expect("there is a row for the rest");
        let mut all = vec![rest; entities];
        let ids = &self.layers[self.layers.len() - 1].entities;
        ids.iter().zip(own).for_each(|(&entity, &score)| all[entity as usize] = score);
        all
    }

    /// The heaviest walks to the row `target` of the last layer, heaviest first, by a beam search. `weights` has
    /// one for each edge of each layer. A walk takes its edges from rising layers, as a message does.
    pub fn heaviest_walks(&self, weights: &[Vec<f32>], target: u32) -> Vec<Walk> {
        let anchor = self.layers[0].entities[0];
        let answer = self.layers[self.layers.len() - 1].entities[target as usize];
        let mut beams = vec![vec![Walk::default()]];
        for (layer, weights) in self.layers.iter().zip(weights) {
            let waiting =
                layer.own.iter().map(|&own| beams.get(own as usize).cloned().unwrap_or_default());
            let mut next = Vec::from_iter(waiting);
            for (&[sender, kind, receiver], weight) in layer.edges.iter().zip(weights) {
                let entity = layer.entities[receiver as usize];
                let is_passed = |&[_, passed]: &[u32; 2]| passed == entity || passed == answer;
                let may_go_on = |walk: &&Walk| {
                    (entity != anchor || entity == answer) && !walk.steps.iter().any(is_passed)
                };
                for walk in beams[sender as usize].iter().filter(may_go_on) {
                    let len = walk.steps.len() as f32;
                    offer(
                        &mut next[receiver as usize],
                        walk,
                        [kind, entity],
                        (walk.weight * len + weight) / (len + 1.0),
                    );
                }
            }
            beams = next;
        }
        let mut walks = beams.swap_remove(target as usize);
        walks.retain(|walk| !walk.steps.is_empty());
        walks
    }
}

/// Adds `walk` with one more `step` to a beam, if that has no heavier ones.
fn offer(beam: &mut Vec<Walk>, walk: &Walk, step: [u32; 2], weight: f32) {
    // The empty walk stays first.
    let place = beam.partition_point(|other| other.weight >= weight || other.steps.is_empty());
    let is_same = |other: &Walk| other.steps.split_last() == Some((&step, &walk.steps[..]));
    if place < BEAM && !beam[..place].iter().any(is_same) {
        beam.retain(|other| !is_same(other));
        beam.insert(place, Walk { steps: [&walk.steps[..], &[step]].concat(), weight });
        beam.truncate(BEAM);
    }
}
