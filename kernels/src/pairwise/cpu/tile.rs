//! Moves a tile of a few rows by two vectors between a matrix and registers.

use crate::simd::Lanes;
use pulp::Simd;
use std::mem::MaybeUninit;

/// Rows of a dot product's tile, whose twelve sums and their operands fill AVX2's sixteen registers.
pub const DOT_ROWS: usize = 6;
/// Rows of a tile, at most: with twice the registers.
pub const TILE: usize = 2 * DOT_ROWS;
/// Output rows that all reuse a packed panel while it is in the first-level cache.
pub const STRIP: usize = 2 * TILE;
/// The terms of a task, at least: enough to outweigh handing it to a thread.
const TASK_TERMS: usize = 1 << 19;
/// The floats of two of the widest vectors.
const WIDEST: usize = 32;

pub type Tile<S> = [[Lanes<S>; 2]; TILE];

/// The output rows of a task, each of which meets so many `values` of the other side. It stays within a core's own cache.
pub fn task_rows(values: usize) -> usize {
    STRIP * (TASK_TERMS / (STRIP * values)).clamp(1, 32)
}

/// The first and the last `len` items: the two parts of a row, or its only part twice.
#[inline(always)]
pub fn parts<T>(row: &[T], len: usize) -> [&[T]; 2] {
    [&row[..len], &row[row.len() - len..][..len]]
}

#[inline(always)]
pub fn load_pair<S: Simd>(simd: S, values: &[f32], at: usize) -> [Lanes<S>; 2] {
    [Lanes::load(simd, values, at, 0.0), Lanes::load(simd, values, at + S::F32_LANES, 0.0)]
}

/// Where a tile lies in a matrix. One that reaches past an edge goes through a buffer, out of line: the loops here
/// must stay short, or else the compiler does not unroll them, and the tile lives in memory.
#[derive(Clone, Copy)]
pub struct Place {
    /// The rows of the tile.
    pub height: usize,
    /// The position of its first value.
    pub start: usize,
    /// The width of the matrix.
    pub stride: usize,
    /// The rows and the columns that there are from its first value on.
    pub room: [usize; 2],
}

impl Place {
    #[inline(always)]
    fn is_inside<S: Simd>(self) -> bool {
        self.room[0] >= self.height && self.room[1] >= 2 * S::F32_LANES
    }

    /// The positions of each row's part of the tile that is inside the matrix.
    fn rows(self, span: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
        let starts = (self.start..).step_by(self.stride).take(self.height.min(self.room[0]));
        starts.map(move |start| start..start + span.min(self.room[1]))
    }

    /// The tile, with zeros past the edges.
    ///
    /// # Safety
    /// Its part of `values` is initialised.
    #[inline(always)]
    pub unsafe fn read<S: Simd>(self, simd: S, values: &[MaybeUninit<f32>]) -> Tile<S> {
        let span = 2 * S::F32_LANES;
        let buffer;
        let (values, stride) = if self.is_inside::<S>() {
            (&values[self.start..][..(self.height - 1) * self.stride + span], self.stride)
        } else {
            buffer = self.padded(values, span);
            (buffer.as_flattened(), WIDEST)
        };
        let mut tile = [[Lanes::splat(simd, 0.0); 2]; TILE];
        for r in 0..self.height {
            // SAFETY: either slice has `span` initialised values there.
            let [left, right] =
                unsafe { values.as_ptr().add(r * stride).cast::<[S::f32s; 2]>().read_unaligned() };
            tile[r] = [Lanes(simd, left), Lanes(simd, right)];
        }
        tile
    }

    /// The tile, with zeros past the edges.
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, values: &[f32]) -> Tile<S> {
        // SAFETY: they are floats, and nothing writes to them.
        unsafe { self.read(simd, &*(std::ptr::from_ref(values) as *const [MaybeUninit<f32>])) }
    }

    #[inline(never)]
    fn padded(
        self,
        values: &[MaybeUninit<f32>],
        span: usize,
    ) -> [[MaybeUninit<f32>; WIDEST]; TILE] {
        let mut buffer = [[MaybeUninit::new(0.0); WIDEST]; TILE];
        for (slots, row) in buffer.iter_mut().zip(self.rows(span)) {
            slots[..row.len()].copy_from_slice(&values[row]);
        }
        buffer
    }

    /// Writes the part of `tile` that is inside the matrix.
    #[inline(always)]
    pub fn write<S: Simd>(self, tile: Tile<S>, values: &mut [MaybeUninit<f32>]) {
        let span = 2 * S::F32_LANES;
        let mut buffer = [MaybeUninit::uninit(); WIDEST * TILE];
        let (target, stride) = match self.is_inside::<S>() {
            true => {
                (&mut values[self.start..][..(self.height - 1) * self.stride + span], self.stride)
            }
            false => (&mut buffer[..], WIDEST),
        };
        for r in 0..self.height {
            let vectors = [tile[r][0].1, tile[r][1].1];
            // SAFETY: either slice has `span` values there.
            unsafe {
                target.as_mut_ptr().add(r * stride).cast::<[S::f32s; 2]>().write_unaligned(vectors)
            };
        }
        if !self.is_inside::<S>() {
            self.write_edge(&buffer, values, span);
        }
    }

    #[inline(never)]
    fn write_edge(self, buffer: &[MaybeUninit<f32>], values: &mut [MaybeUninit<f32>], span: usize) {
        for (slots, row) in buffer.chunks(WIDEST).zip(self.rows(span)) {
            values[row.clone()].copy_from_slice(&slots[..row.len()]);
        }
    }
}
