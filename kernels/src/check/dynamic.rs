//! Holds the GPMA to a sorted map, over batches that grow it, crowd it, empty it and rewind it.

use super::inputs::{matrix, number};
use super::{Case, difference, launches_per_second};
use crate::Place::{Edge, Receiver, Sender};
use crate::{Adjacency, Change, Error, Gpma, Reduction};
use burn::tensor::{Device, Tensor};
use std::collections::BTreeMap;

/// The weight of each edge, by its receiver and then its sender.
type Model = BTreeMap<[u32; 2], f32>;

/// The seed of its batches.
pub struct Replay(pub usize);

impl Replay {
    fn batch(&self, round: usize, model: &Model) -> Vec<Change> {
        let draw = |at: usize, purpose: usize, bound: usize| {
            number(at, purpose + 8 * (round + 100 * self.0), bound)
        };
        let nodes = 3 + 6 * round;
        let len = [0, 1, 9, 60, 400, 1500][draw(0, 0, 6)];
        let edge = |at| match draw(0, 1, 4) {
            0 => [draw(at, 2, 8 * nodes), 1],
            1 => [2, draw(at, 2, 8 * nodes)],
            _ => [draw(at, 2, nodes), draw(at, 3, nodes)],
        };
        let change = |at| match (edge(at).map(|end| end as u32), draw(at, 4, 6)) {
            (edge, 0) => Change::Delete(edge),
            (edge, weight) => Change::Insert(edge, weight as f32 / 2.0 - 1.0),
        };
        // A run of edges goes, or now and then all of them.
        let gone = if round % 11 == 10 {
            0..model.len()
        } else {
            draw(0, 5, model.len() + 1)..draw(0, 6, model.len() + 1)
        };
        let gone = model
            .keys()
            .take(gone.end)
            .skip(gone.start)
            .map(|&[receiver, sender]| Change::Delete([sender, receiver]));
        (0..len).filter(|_| round % 11 != 10).map(change).chain(gone).collect()
    }

    /// The largest error after each batch, and after undoing each.
    pub fn worst(&self, rounds: usize, device: &Device) -> Result<f64, Error> {
        let mut graph = Gpma::new(self.0 % 3, device)?;
        let mut model = Model::new();
        let mut past = Vec::new();
        let mut worst = 0f64;
        let mut clone = (graph.clone(), model.clone());
        for round in 0..rounds {
            let changes = self.batch(round, &model);
            past.push((graph.apply(&graph.prepare(&changes)?)?, model.clone()));
            for change in changes {
                match change {
                    Change::Insert([sender, receiver], weight) => {
                        model.insert([receiver, sender], weight)
                    }
                    Change::Delete([sender, receiver]) => model.remove(&[receiver, sender]),
                };
            }
            worst = worst.max(error(&graph, &model, device)?);
            if round == rounds / 3 {
                clone = (graph.clone(), model.clone());
            }
        }
        for (undo, model) in past.iter().rev() {
            graph.apply(undo)?;
            worst = worst.max(error(&graph, model, device)?);
        }
        Ok(worst.max(error(&clone.0, &clone.1, device)?))
    }
}

/// Infinite unless the layout, the edges and the degrees are right; and else that of what layers get.
fn error(graph: &Gpma, model: &Model, device: &Device) -> Result<f64, Error> {
    let edges = || model.keys().map(|&[receiver, sender]| [sender, receiver]);
    let got = graph.adjacency();
    let want =
        Adjacency::weighted(edges(), model.values().copied().collect(), [got.rows(Sender); 2]);
    if !graph.is_sound()?
        || !graph.edges()?.into_iter().eq(edges().zip(model.values().copied()))
        || [Sender, Receiver].iter().any(|&end| got.degrees(end) != want.degrees(end))
    {
        return Ok(f64::INFINITY);
    }
    let results = |edges: &Adjacency, device: &Device| -> Vec<Tensor<2>> {
        let rows = |place| matrix([edges.rows(place), 3], 1, device);
        let ways = [
            [Sender, Receiver],
            [Receiver, Sender],
            [Edge, Sender],
            [Edge, Receiver],
            [Sender, Edge],
        ];
        let sums = ways.into_iter().map(|[from, to]| edges.scaled_sum(rows(from), from, to));
        let peaks = edges.aggregate(Reduction::Max, rows(Sender), Sender, Receiver);
        sums.chain([peaks, edges.dots(rows(Sender), rows(Receiver))]).collect()
    };
    let mut pairs = results(&got, device).into_iter().zip(results(&want, &Device::flex()));
    pairs.try_fold(0f64, |worst, (got, want)| Ok(worst.max(difference(got, want)?)))
}

impl Case for Replay {
    fn name(&self) -> String {
        "gpma".into()
    }

    fn error(&self, device: &Device) -> Result<f64, Error> {
        self.worst(24, device)
    }

    fn rate(&self, device: &Device) -> Result<(&'static str, f64), Error> {
        const SIZES: [usize; 3] = [1 << 14, 1 << 18, 1 << 12];
        let [nodes, edges, len] = SIZES;
        let mut graph = Gpma::new(0, device)?;
        let insert =
            |at| Change::Insert([1, 2].map(|end| number(at, end * edges, nodes) as u32), 1.0);
        graph.apply(&graph.prepare(&Vec::from_iter((0..edges).map(insert)))?)?;
        let mut updates = graph.prepare(&Vec::from_iter((edges..edges + len).map(insert)))?;
        // Each batch waits for the one before, and undoes it.
        let batches = launches_per_second(|count| {
            (0..count).try_for_each(|_| graph.apply(&updates).map(|undo| updates = undo))
        })?;
        Ok(("updates/s", batches * len as f64))
    }
}
