//! The bytes of a stacked row: its values, and then its optimiser state.

use super::narrow::{narrow_row, widen_row};
use serde::{Deserialize, Serialize};

/// What SplitMix64 adds for each item, and its two multipliers.
pub(crate) const SPLIT_MIX: [u64; 3] =
    [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];

/// The type of a row's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dtype {
    /// Single floats.
    #[default]
    F32,
    /// Half floats for the values, and `bfloat16` for the state.
    F16,
}

impl Dtype {
    /// How many numbers a word of 32 bits holds.
    pub(crate) const fn per_word(self) -> usize {
        if matches!(self, Self::F16) { 2 } else { 1 }
    }
}

/// The randomness of a table, which gives the same rows on every device.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seeds {
    /// With a row's id, it decides the values that the row starts with.
    pub initial: u64,
    /// With a step and a row's id, it decides how the row is rounded to 16 bits.
    pub rounding: u64,
    /// The middle of the uniform range that values start in.
    pub mean: f32,
    /// Half the width of that range.
    pub spread: f32,
}

/// The shape and the type of a table's rows.
#[derive(Clone, Copy, Debug)]
pub struct RowFormat {
    /// How many values a row has.
    pub width: usize,
    /// How many numbers of optimiser state follow them.
    pub state: usize,
    /// The type of those numbers.
    pub dtype: Dtype,
    /// What rows start as, and how they are rounded.
    pub seeds: Seeds,
}

/// Output number `index` of SplitMix64 from the state `key`.
#[inline(always)]
pub(crate) fn child(key: u64, index: u64) -> u64 {
    let x = key.wrapping_add(index.wrapping_add(1).wrapping_mul(SPLIT_MIX[0]));
    let x = (x ^ (x >> 30)).wrapping_mul(SPLIT_MIX[1]);
    let x = (x ^ (x >> 27)).wrapping_mul(SPLIT_MIX[2]);
    x ^ (x >> 31)
}

impl RowFormat {
    /// Rows that have no state, and no initial values.
    pub fn frozen(width: usize, dtype: Dtype) -> Self {
        Self { width, state: 0, dtype, seeds: Seeds::default() }
    }

    /// The same rows without their state.
    pub fn values_only(self) -> Self {
        Self { state: 0, ..self }
    }

    /// The bytes of a stored row.
    pub fn bytes(&self) -> usize {
        4 * (self.width + self.state) / self.dtype.per_word()
    }

    /// Fills `row` with the values that row `id` starts with. It leaves the state as it is.
    pub fn initialize(&self, id: u32, row: &mut [f32]) {
        let Seeds { initial, mean, spread, .. } = self.seeds;
        let key = child(initial, id.into());
        for (column, value) in (0..).zip(&mut row[..self.width]) {
            let unit = (child(key, column) >> 40) as f32 / (1 << 24) as f32;
            *value = (2.0 * unit - 1.0) * spread + mean;
        }
    }

    /// Fills `row` with the start of a stored row.
    pub fn decode(&self, bytes: &[u8], row: &mut [f32]) {
        match self.dtype {
            Dtype::F32 => {
                let row = bytemuck::cast_slice_mut(row);
                row.copy_from_slice(&bytes[..row.len()]);
            }
            Dtype::F16 => widen_row(bytes, self.width, row),
        }
    }

    /// Stores a stacked row, which `key` decides the rounding of. What is out of range becomes NaN.
    pub fn encode(&self, row: &[f32], key: u64, bytes: &mut [u8]) {
        match self.dtype {
            Dtype::F32 => bytes.copy_from_slice(bytemuck::cast_slice(row)),
            Dtype::F16 if narrow_row(row, self.width, key, bytes) => {}
            Dtype::F16 => bytes.fill(u8::MAX),
        }
    }

    /// Whether no number of a stored row is NaN or infinite.
    pub fn is_finite(&self, bytes: &[u8]) -> bool {
        #[inline(always)]
        fn halves_are_finite(bytes: &[u8], exponent: u16) -> bool {
            let halves = bytes.as_chunks().0.iter().map(|&half| u16::from_le_bytes(half));
            halves.fold(true, |all, half| all & (half & exponent != exponent))
        }
        vectorized!(|_simd| match self.dtype {
            Dtype::F32 => {
                let values = bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
                values.fold(true, |all, value| all & value.is_finite())
            }
            Dtype::F16 => {
                let (values, state) = bytes.split_at(2 * self.width);
                halves_are_finite(values, 0x7c00) & halves_are_finite(state, 0x7f80)
            }
        })
    }

    /// The words of a row in a page. The values and each part of the state start at a whole word
    /// there, so that no two units of a kernel share one.
    pub fn words(&self) -> usize {
        let per_word = self.dtype.per_word();
        let numbers = self.width + self.state;
        numbers / self.width * self.width.div_ceil(per_word)
            + (numbers % self.width).div_ceil(per_word)
    }

    /// Whether a row in a page starts with the very bytes of the stored row.
    pub(crate) fn is_packed(&self) -> bool {
        self.state == 0 || self.width.is_multiple_of(self.dtype.per_word())
    }

    /// Turns the stored row at the start of `row` into a row of a page.
    pub(crate) fn pad(&self, row: &mut [u8]) {
        row[self.bytes()..].fill(0);
        if !self.is_packed() {
            let len = 2 * self.width;
            for part in (1..self.bytes().div_ceil(len)).rev() {
                row.copy_within(part * len..self.bytes().min((part + 1) * len), part * (len + 2));
            }
        }
    }

    /// Turns a row of a page into the stored row, at its start.
    pub(crate) fn unpad(&self, row: &mut [u8]) {
        if !self.is_packed() {
            let len = 2 * self.width;
            for part in 1..self.bytes().div_ceil(len) {
                let start = part * (len + 2);
                row.copy_within(start..row.len().min(start + len), part * len);
            }
        }
    }
}
