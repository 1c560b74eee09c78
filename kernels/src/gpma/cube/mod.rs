//! The GPU's form: it allocates buffers, and launches the kernels of `batch.rs` and `labels.rs`.

pub mod batch;
pub mod labels;
mod search;

use super::array::{Array, Labels, Resized};
use super::{Batch, Form};
use crate::Error;
use crate::cube::units;
use crate::index::Index;
use batch::{FIELDS, GAIN, START, choose, locate, merge, recount, scan, spread};
use cubecl::{client::Client, prelude::*};
use labels::{by_label, count_up, label};

#[cube(launch)]
pub fn copy(values: &[u32], out: &mut [u32], kept: u32, len: u32) {
    if ABSOLUTE_POS < kept as usize {
        out[ABSOLUTE_POS] = values[ABSOLUTE_POS];
    } else if ABSOLUTE_POS < len as usize {
        out[ABSOLUTE_POS] = 0;
    }
}

/// Launches a kernel with at least so many units, on buffers and then numbers.
macro_rules! launch {
    ($kernel:ident, $client:expr, $units:expr, [$($buffer:expr),+], [$($number:expr),+]) => {{
        let (cubes, dim) = units($client, $units);
        $kernel::launch($client, cubes, dim, $($buffer.on($client),)+ $($number as u32),+)
    }};
}

/// Up to here, a launch for every slot of an array costs less than a wait to learn how many change.
const UNASKED_SLOTS: usize = 1 << 22;

fn failure(error: impl ToString) -> Error {
    Error::Storage(Error::of_device(error).to_string())
}

/// A failure shows only in [`require`], and spreads to all that is computed from the buffer.
fn allocate(client: &Client, len: usize) -> Index {
    Index { values: Vec::new(), buffer: (client.empty(4 * len.max(1)), len).into() }
}

/// Whether these were allocated, and the kernels that write them launched. It does not wait for those.
fn require<'a>(client: &Client, indexes: impl IntoIterator<Item = &'a Index>) -> Result<(), Error> {
    client.check(indexes.into_iter().map(|index| index.handle(client))).map_err(failure)
}

/// All that a batch will write.
struct Merged {
    scratch: Index,
    slots: usize,
    count: usize,
    resized: Option<Resized>,
}

impl Array {
    /// Returns the plan and the undo, and writes the gain and the slots at `at` in `totals`.
    fn plan(&self, client: &Client, batch: &Batch, totals: &Index, at: usize) -> [Index; 2] {
        let Self { rows, columns, weights, counts, offsets, bounds, .. } = self;
        let len = batch.len();
        let [plan, undo] = [FIELDS * (len + 1), len].map(|len| allocate(client, len));
        launch!(
            locate,
            client,
            len,
            [rows, columns, weights, offsets, batch.keys, batch.values, plan, undo],
            [len, self.reserved]
        );
        launch!(scan, client, 1, [plan, totals], [len, GAIN, at]);
        launch!(choose, client, len, [counts, bounds, plan], [len, self.height]);
        launch!(scan, client, 1, [plan, totals], [len, START, at + 1]);
        [plan, undo]
    }

    fn merge(
        &self,
        client: &Client,
        batch: &Batch,
        plan: &Index,
        [gain, slots]: [u32; 2],
    ) -> Result<Merged, Error> {
        let Self { rows, columns, weights, counts, .. } = self;
        let len = batch.len();
        let slots = slots as usize;
        let count = (self.entries as u32).wrapping_add(gain) as usize;
        let checked = |len| {
            let index = allocate(client, len);
            require(client, [&index]).map(|()| index)
        };
        let resized = self.resized(count, checked)?;
        let capacity = if resized.is_some() { count } else { slots };
        if 3 * capacity > u32::MAX as usize {
            return Err(failure("a kernel cannot index so many entries"));
        }
        let scratch = allocate(client, 3 * capacity);
        launch!(
            merge,
            client,
            slots + len,
            [rows, columns, weights, counts, batch.keys, batch.values, plan, scratch],
            [len, self.height]
        );
        require(client, [&scratch]).map(|()| Merged { scratch, slots, count, resized })
    }

    fn commit(&mut self, client: &Client, batch: &Batch, plan: &Index, merged: Merged) {
        let Merged { scratch, slots, count, resized } = merged;
        let old_height = self.height;
        self.settle(count, resized);
        let Self { rows, columns, weights, counts, offsets, degrees, .. } = &*self;
        let len = batch.len();
        let slots = if self.height == old_height { slots } else { rows.len() };
        launch!(
            spread,
            client,
            slots,
            [rows, columns, weights, counts, offsets, plan, scratch],
            [len, slots, old_height, self.height]
        );
        launch!(
            recount,
            client,
            len,
            [counts, degrees, batch.keys, plan],
            [len, old_height, self.reserved]
        );
    }
}

impl Form for Client {
    fn put(&self, values: Vec<u32>) -> Result<Index, Error> {
        let mut index = Index::new(values);
        require(self, [&index])?;
        index.values = Vec::new();
        Ok(index)
    }

    fn read(&self, index: &Index) -> Result<Vec<u32>, Error> {
        let bytes = self.read_one(index.handle(self).clone()).map_err(failure)?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .take(index.len())
            .map(|&word| u32::from_le_bytes(word))
            .collect())
    }

    fn copy(&self, index: &Index, len: usize) -> Result<Index, Error> {
        let out = allocate(self, len);
        launch!(copy, self, len, [index, out], [len.min(index.len()), len]);
        require(self, [&out]).map(|()| out)
    }

    fn apply(
        &self,
        [a, b]: &mut [Array; 2],
        [a_batch, b_batch]: &[Batch; 2],
        gain: Option<i32>,
    ) -> Result<[Index; 2], Error> {
        let totals = allocate(self, 4);
        let [a_plan, a_undo] = a.plan(self, a_batch, &totals, 0);
        let [b_plan, b_undo] = b.plan(self, b_batch, &totals, 2);
        let totals = match gain {
            Some(gain) if a.rows.len() <= UNASKED_SLOTS => {
                [&a, &b].map(|array| [gain as u32, array.rows.len() as u32]).concat()
            }
            _ => Form::read(self, &totals)?,
        };
        let a_merged = a.merge(self, a_batch, &a_plan, [totals[0], totals[1]])?;
        let b_merged = b.merge(self, b_batch, &b_plan, [totals[2], totals[3]])?;
        a.commit(self, a_batch, &a_plan, a_merged);
        b.commit(self, b_batch, &b_plan, b_merged);
        Ok([a_undo, b_undo])
    }

    fn label(&self, [reverse, forward]: &[Array; 2]) -> Result<Labels, Error> {
        let Array { rows, columns, weights, counts, offsets, height, reserved, entries, .. } =
            forward;
        let of_slots =
            [[&reverse.columns, &reverse.rows], [rows, columns]].map(|[receivers, senders]| {
                let labels = allocate(self, senders.len());
                let slots = senders.len();
                launch!(
                    label,
                    self,
                    slots,
                    [receivers, senders, rows, columns, counts, offsets, labels],
                    [slots, *height, *reserved]
                );
                labels
            });
        let edges = entries - reserved;
        let [senders, receivers, weights] = [columns, rows, weights].map(|values| {
            let out = allocate(self, edges);
            launch!(by_label, self, values.len(), [of_slots[1], values, out], [values.len()]);
            out
        });
        let counting = allocate(self, edges.max(1) + 1);
        launch!(count_up, self, counting.len(), [counting], [counting.len(), edges]);
        require(self, of_slots.iter().chain([&senders, &receivers, &weights, &counting]))?;
        Ok(Labels { of_slots, ends: [senders, receivers], weights, counting })
    }
}
