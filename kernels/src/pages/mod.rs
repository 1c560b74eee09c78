//! Rows on a device in the form that they are stored in, and their way there and back.
//!
//! A device limits its buffers, so the rows lie in *pages*. A kernel binds all pages at once, and
//! so their number adds no launch.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;
mod format;
mod narrow;

pub(crate) use format::child;
pub use format::{Dtype, RowFormat, Seeds};

use crate::Error;
use crate::device::{self, Processor};
use crate::form::primitives;
use burn::backend::{Backend, tensor::FloatTensor};
use burn::tensor::{Device, Tensor};
use rayon::prelude::*;
use std::convert::Infallible;

/// Where a row is in some [`Pages`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    /// Its place, counted through all pages.
    pub slot: u32,
    /// Its id in its table, which is below 2³¹.
    pub id: u32,
    /// Whether the slot holds it. If not, it has its initial values, which kernels compute.
    pub is_written: bool,
}

impl Location {
    /// A row that is written, and whose id is its slot.
    pub fn at(slot: u32) -> Self {
        Self { slot, id: slot, is_written: true }
    }
}

/// Numbered slots for rows. A clone shares them, and must be dropped before they next change.
#[derive(Clone)]
pub struct Pages {
    /// The form of the rows.
    pub format: RowFormat,
    /// Each is `[slots, words]`, and holds bits that are floats only for [`Dtype::F32`].
    pub(crate) pages: Vec<Tensor<2>>,
}

/// Rows that are on their way from a device.
pub struct Download {
    format: RowFormat,
    pages: Box<dyn FnOnce() -> Result<Vec<HostPage>, Error> + Send>,
}

type HostPage = Box<dyn AsRef<[u8]> + Send>;

impl Pages {
    /// No slots.
    pub fn none(format: RowFormat) -> Self {
        Self { format, pages: Vec::new() }
    }

    /// The rows of matrices of one width, one after another.
    pub fn of(matrices: Vec<Tensor<2>>) -> Self {
        let format = RowFormat::frozen(matrices[0].dims()[1], Dtype::F32);
        Self { format, pages: crate::stack::few(matrices) }
    }

    /// So many slots that are not written yet, for rows that stay long.
    pub fn reserve(format: RowFormat, slots: usize, processor: &Processor) -> Result<Self, Error> {
        let page = |shape| {
            on_backend!(processor.device, B => {
                B::reserve(&processor.device, shape).map(Tensor::from_primitive::<B>)
            })
        };
        let pages = page_shapes(format, slots, processor).map(page).collect::<Result<_, _>>()?;
        Ok(Self { format, pages })
    }

    /// At least so many slots that are not written yet, for rows that soon leave.
    pub fn scratch(format: RowFormat, slots: usize, processor: &Processor) -> Self {
        let Ok(pages) = Self::upload(format, slots, 0, processor, |_, _| Ok::<_, Infallible>(()));
        pages
    }

    /// At least so many `slots`, of which `fill` writes the first `count` as they are stored. On a GPU,
    /// it writes straight to the pinned memory that the card then fetches them from.
    pub fn upload<E: Send>(
        format: RowFormat,
        slots: usize,
        count: usize,
        processor: &Processor,
        fill: impl Fn(usize, &mut [u8]) -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        let len = 4 * format.words();
        // On the CPU, the thread that prepares batches works alone, since the pool is busy with a step.
        let is_alone =
            processor.backend == device::Backend::Cpu && rayon::current_thread_index().is_none();
        let task_rows = if is_alone { usize::MAX } else { (64usize << 10).div_ceil(len) };
        let mut end = 0;
        let page = |shape: [usize; 2]| {
            let first = end;
            end += shape[0];
            let fill = |bytes: &mut [u8]| {
                let rows = bytes.par_chunks_exact_mut(len).enumerate().with_min_len(task_rows);
                rows.try_for_each(|(at, row)| {
                    fill(first + at, &mut row[..format.bytes()]).map(|()| format.pad(row))
                })
            };
            let written = len * count.clamp(first, end).saturating_sub(first);
            on_backend!(processor.device, B => {
                B::upload(&processor.device, shape, written, fill).map(Tensor::from_primitive::<B>)
            })
        };
        let pages = page_shapes(format, slots.max(1), processor).map(page);
        Ok(Self { format, pages: pages.collect::<Result<_, E>>()? })
    }

    /// Starts to fetch all slots as they are now, and does not wait.
    pub fn download(&self) -> Download {
        let pages = on_backend!(self.device(), B => B::download(self.primitives::<B>()));
        Download { format: self.format, pages }
    }

    /// How many slots it has.
    pub fn slots(&self) -> usize {
        self.pages.iter().map(|page| page.dims()[0]).sum()
    }

    /// Puts the slots of `other` after its own.
    pub fn append(&mut self, other: Self) {
        self.pages.extend(other.pages);
    }

    /// Takes back what was [appended](Self::append) when it had so many `slots`.
    pub fn split_off(&mut self, slots: usize) -> Self {
        let mut end = 0;
        let is_kept = |page: &&Tensor<2>| {
            end += page.dims()[0];
            end <= slots
        };
        let kept = self.pages.iter().take_while(is_kept).count();
        Self { format: self.format, pages: self.pages.split_off(kept) }
    }

    pub(crate) fn device(&self) -> Device {
        self.pages[0].device()
    }

    pub(crate) fn primitives<B: Backend>(&self) -> Vec<FloatTensor<B>>
    where
        burn::backend::DispatchTensor: burn::backend::DispatchKindConversion<B>,
    {
        primitives::<B>(self.pages.iter().cloned())
    }

    /// Has `change` write to its pages in place.
    pub(crate) fn change<B: Backend>(&mut self, change: impl FnOnce(&mut [FloatTensor<B>]))
    where
        burn::backend::DispatchTensor: burn::backend::DispatchKindConversion<B>,
    {
        let mut pages = primitives::<B>(self.pages.drain(..));
        change(&mut pages);
        self.pages.extend(pages.into_iter().map(Tensor::from_primitive::<B>));
    }
}

fn page_shapes(
    format: RowFormat,
    slots: usize,
    processor: &Processor,
) -> impl Iterator<Item = [usize; 2]> {
    let most = (processor.max_page_bytes / (4 * format.words())).max(1);
    (0..slots).step_by(most).map(move |first| [most.min(slots - first), format.words()])
}

impl Download {
    /// Waits for the device, and lends `read` each slot as a stored row.
    pub fn finish<T>(self, read: impl FnOnce(Vec<&[u8]>) -> T) -> Result<T, Error> {
        let Self { format, pages } = self;
        let len = 4 * format.words();
        let mut pages = pages()?;
        if !format.is_packed() {
            for page in &mut pages {
                let mut bytes = (**page).as_ref().to_vec();
                bytes.chunks_exact_mut(len).for_each(|row| format.unpad(row));
                *page = Box::new(bytes);
            }
        }
        let rows = pages.iter().flat_map(|page| (**page).as_ref().chunks_exact(len));
        Ok(read(rows.map(|row| &row[..format.bytes()]).collect()))
    }
}

trait PageOp: Backend {
    fn reserve(device: &Device, shape: [usize; 2]) -> Result<FloatTensor<Self>, Error>;

    /// A page whose first `len` bytes `fill` writes.
    fn upload<E>(
        device: &Device,
        shape: [usize; 2],
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<FloatTensor<Self>, E>;

    fn download(
        pages: Vec<FloatTensor<Self>>,
    ) -> Box<dyn FnOnce() -> Result<Vec<HostPage>, Error> + Send>;
}
