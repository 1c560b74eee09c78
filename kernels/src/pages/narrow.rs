//! Stacked rows in 16 bits a number: `f16` values, then `bf16` optimiser state, whose squares of
//! gradients need the wider range.
//!
//! Rounding is stochastic: a number goes to either neighbour, with the odds that keep its mean. To
//! the nearest, an update below half a step of `f16` would vanish every time.

use crate::dropout::random;
use half::{f16, slice::HalfFloatSliceExt};

/// Numbers that are converted at a time.
const RUN: usize = 64;

/// Writes `row`, whose first `width` numbers are values. Returns whether all were in range.
#[must_use]
pub fn narrow_row(row: &[f32], width: usize, key: u64, bytes: &mut [u8]) -> bool {
    let (values, state) = row.split_at(width);
    let keys = [key as u32, (key >> 32) as u32];
    let (value_bytes, state_bytes) = bytes.split_at_mut(2 * width);
    vectorized!(|_simd| {
        let mut in_range = true;
        let runs = values.chunks(RUN).zip(value_bytes.chunks_mut(2 * RUN));
        for (run, (values, bytes)) in runs.enumerate() {
            let mut rounded = [0.0; RUN];
            let mut halves = [f16::ZERO; RUN];
            for (at, (rounded, &value)) in rounded.iter_mut().zip(values).enumerate() {
                in_range &= value.abs() <= f16::MAX.to_f32_const();
                *rounded = round_to_f16(value, random(keys, 0, (run * RUN + at) as u32));
            }
            halves.convert_from_f32_slice(&rounded);
            bytes.copy_from_slice(&bytemuck::cast_slice(&halves)[..bytes.len()]);
        }
        for (at, (&value, bytes)) in state.iter().zip(state_bytes.as_chunks_mut().0).enumerate() {
            in_range &= value.abs() <= half::bf16::MAX.to_f32_const();
            let bits = value.to_bits().wrapping_add(random(keys, 1, at as u32) >> 16);
            *bytes = ((bits >> 16) as u16).to_le_bytes();
        }
        in_range
    })
}

/// Fills `row` with the `width` values that [`narrow_row`] wrote, and with as much of the state as
/// it has room for.
pub fn widen_row(bytes: &[u8], width: usize, row: &mut [f32]) {
    let (values, state) = row.split_at_mut(width);
    for (values, bytes) in values.chunks_mut(RUN).zip(bytes.chunks(2 * RUN)) {
        // The bytes may lie at an odd address.
        let halves = &mut [f16::ZERO; RUN][..values.len()];
        bytemuck::cast_slice_mut(halves).copy_from_slice(&bytes[..2 * values.len()]);
        halves.convert_to_f32_slice(values);
    }
    for (value, &bytes) in state.iter_mut().zip(bytes[2 * width..].as_chunks().0) {
        *value = f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16);
    }
}

/// Rounds `value` at random to one of the two `f16` numbers around it.
#[inline(always)]
fn round_to_f16(value: f32, random: u32) -> f32 {
    // Their distance is 2^(e − 10), where the exponent e is at least −14.
    let exponent = (value.to_bits() >> 23 & 0xff).max(127 - 14) - 10;
    let step = f32::from_bits(exponent << 23);
    let inverse = f32::from_bits((254 - exponent) << 23);
    // These 13 bits are all that `f32` has below a step, so the sum is exact.
    let offset = (random >> 19) as i32 as f32 / 8192.0;
    (value * inverse + offset).floor() * step
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(row: &[f32], width: usize, key: u64) -> Vec<f32> {
        let mut bytes = vec![0; 2 * row.len()];
        let mut back = vec![0.0; row.len()];
        assert!(narrow_row(row, width, key.wrapping_mul(0x9e37_79b9_7f4a_7c15), &mut bytes));
        widen_row(&bytes, width, &mut back);
        back
    }

    #[test]
    fn every_f16_and_bf16_number_stays_as_it_is() {
        let values = (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32());
        let mut row: Vec<_> = values.filter(|value| value.is_finite()).collect();
        let width = row.len();
        let state = (0..=u16::MAX).map(|bits| half::bf16::from_bits(bits).to_f32());
        row.extend(state.filter(|value| value.is_finite()));
        assert!(round_trip(&row, width, 1) == row);
    }

    #[test]
    fn updates_far_below_a_step_add_up() {
        for (start, change) in [(1.0, 1e-5), (-1.0, 2e-5), (0.0, 1e-9)] {
            let mut row = vec![start; 1001];
            for step in 0..2000 {
                row.iter_mut().for_each(|value| *value += change);
                row = round_trip(&row, 500, step);
            }
            for part in [&row[..500], &row[500..]] {
                let moved = part.iter().map(|value| value - start).sum::<f32>() / part.len() as f32;
                assert!((moved / (2000.0 * change) - 1.0).abs() < 0.1, "{start} moved by {moved}");
            }
        }
    }

    #[test]
    fn what_is_out_of_range_is_noticed() {
        for row in [[7e4, 0.0], [f32::NAN, 0.0], [0.0, f32::INFINITY], [0.0, f32::NAN]] {
            assert!(!narrow_row(&row, 1, 0, &mut [0; 4]));
        }
    }
}
