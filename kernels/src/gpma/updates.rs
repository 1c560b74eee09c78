//! Changes to a graph, in the form that its kernels take.

use super::array::ABSENT;
use super::{Form, Gpma, cpu::filled};
use crate::Error;
use crate::adjacency::NO_EDGE;
use crate::index::Index;
use burn::tensor::Device;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// What is to become of one edge, which is given as `[sender, receiver]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// Gives an edge this weight, whether it is there already or not.
    Insert([u32; 2], f32),
    /// Removes an edge, if it is there.
    Delete([u32; 2]),
}

/// Changes that are sorted, packed and on a device. They serve any graph there, any number of times.
#[derive(Clone)]
pub struct Updates {
    pub(super) device: Device,
    /// The batch of the array by sender, and that of the array by receiver.
    pub(super) batches: [Batch; 2],
    /// How many nodes the inserted edges need.
    pub(super) nodes: usize,
}

#[derive(Clone)]
pub(super) struct Batch {
    /// `[updates, 2]`: distinct rows and columns, in order.
    pub keys: Arc<Index>,
    /// The bits of each key's new weight, or [`ABSENT`].
    pub values: Arc<Index>,
}

impl Batch {
    /// Takes each update as its row, column and value.
    fn new(
        updates: impl ExactSizeIterator<Item = [u32; 3]>,
        form: &dyn Form,
    ) -> Result<Self, Error> {
        let mut keys = filled(2 * updates.len(), 0)?;
        let mut values = filled(updates.len(), 0)?;
        for (at, update) in updates.enumerate() {
            [keys[2 * at], keys[2 * at + 1], values[at]] = update;
        }
        Ok(Self { keys: form.put(keys)?.into(), values: form.put(values)?.into() })
    }

    pub fn sentinels(rows: Range<usize>, form: &dyn Form) -> Result<Self, Error> {
        Self::new(rows.map(|row| [row as u32 | NO_EDGE, ABSENT, 0]), form)
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }
}

impl Gpma {
    /// Prepares changes for its device. Of several to one edge, the last counts.
    ///
    /// It is an error if a weight is not finite, or a node is not below [`Self::LIMIT`].
    pub fn prepare(&self, changes: &[Change]) -> Result<Updates, Error> {
        // The position of each change keeps them in order, with a sort that needs no memory.
        let mut updates = filled(changes.len(), ([0; 3], 0))?;
        let mut nodes = 0;
        for (at, &change) in changes.iter().enumerate() {
            let ([sender, receiver], weight) = match change {
                Change::Insert(edge, weight) => (edge, Some(weight)),
                Change::Delete(edge) => (edge, None),
            };
            let needed = sender.max(receiver) as usize + 1;
            if needed > Self::LIMIT || weight.is_some_and(|weight| !weight.is_finite()) {
                return Err(Error::Invalid(format!(
                    "{change:?}: a weight must be finite, and a node below {}",
                    Self::LIMIT
                )));
            }
            nodes = nodes.max(weight.map_or(0, |_| needed));
            updates[at] = ([sender, receiver, weight.map_or(ABSENT, f32::to_bits)], at);
        }
        let key = |[row, column, _]: [u32; 3]| u64::from(row) << 32 | u64::from(column);
        updates.par_sort_unstable_by_key(|&(update, at)| (key(update), std::cmp::Reverse(at)));
        updates.dedup_by_key(|(update, _)| key(*update));
        let by_sender = Batch::new(updates.iter().map(|&(update, _)| update), &*self.form)?;
        updates.iter_mut().for_each(|(update, _)| update.swap(0, 1));
        updates.par_sort_unstable_by_key(|&(update, _)| key(update));
        let by_receiver = Batch::new(updates.iter().map(|&(update, _)| update), &*self.form)?;
        Ok(Updates { device: self.device.clone(), batches: [by_sender, by_receiver], nodes })
    }
}

impl Updates {
    /// Updates of the same edges, with other values.
    pub(super) fn with_values(&self, values: [Index; 2]) -> Self {
        let mut updates = self.clone();
        updates
            .batches
            .iter_mut()
            .zip(values)
            .for_each(|(batch, values)| batch.values = values.into());
        updates
    }

    pub(super) fn bytes(&self) -> usize {
        2 * 12 * self.batches[0].len()
    }
}
