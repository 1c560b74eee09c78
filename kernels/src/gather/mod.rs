//! Reads rows of [`Pages`]: their values as floats, or all of them as they are stored.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::pages::{Location, Pages, RowFormat};
use burn::backend::{Backend, tensor::FloatTensor};
use burn::tensor::Tensor;

/// Set in an address, it says that the rest is the id of a row that has its initial values. Else the
/// address is a slot.
const INITIAL: u32 = 1 << 31;

impl Pages {
    /// The `[rows, width]` values of some rows, or one row of zeros for none. It has no gradient: track
    /// its result instead.
    pub fn gather(&self, rows: impl IntoIterator<Item = Location>) -> Tensor<2> {
        let slots = self.slots();
        let address = |Location { slot, id, is_written }| {
            assert!((slot as usize) < slots || !is_written, "gather: a row is past slot {slots}");
            if is_written { slot } else { id | INITIAL }
        };
        let addresses = Vec::from_iter(rows.into_iter().map(address));
        if addresses.is_empty() {
            return Tensor::zeros([1, self.format.width], &self.device());
        }
        on_backend!(self.device(), B => {
            Tensor::from_primitive::<B>(B::gather_rows(&self.primitives::<B>(), self.format, &addresses))
        })
    }

    /// Copies stacked rows of `source`. Each move is a slot there, and a slot here that no other has.
    pub fn copy_from(&mut self, source: &Self, moves: &[[u32; 2]]) {
        let ends = [source.slots(), self.slots()];
        let fits = |slots: &[u32; 2]| (0..2).all(|end| (slots[end] as usize) < ends[end]);
        assert!(source.format.words() == self.format.words() && moves.iter().all(fits));
        if !moves.is_empty() {
            on_backend!(self.device(), B => {
                self.change::<B>(|pages| B::copy_rows(&source.primitives::<B>(), pages, moves))
            });
        }
    }
}

/// Some rows of `parts`, which count as one matrix. It has no gradient.
pub fn gather_rows(parts: Vec<Tensor<2>>, rows: impl IntoIterator<Item = u32>) -> Tensor<2> {
    Pages::of(parts).gather(rows.into_iter().map(Location::at))
}

trait GatherOp: Backend {
    fn gather_rows(
        pages: &[FloatTensor<Self>],
        format: RowFormat,
        addresses: &[u32],
    ) -> FloatTensor<Self>;

    fn copy_rows(
        source: &[FloatTensor<Self>],
        target: &mut [FloatTensor<Self>],
        moves: &[[u32; 2]],
    );
}
