//! A vector is a step of a panel, and a candidate's sum has 64 bits of it.

use super::{Block, PANEL};
use bytemuck::cast;
use std::arch::x86_64::*;

/// The queries of a tile: enough to hide the wait for each sum.
const TILE: usize = 8;

#[target_feature(enable = "avx512f,avx512bw")]
pub fn differences(block: Block) {
    block.fill::<TILE>(|rows, panel| {
        let mut sums = [_mm512_setzero_si512(); TILE];
        for at in 0..panel.len() {
            let candidates = cast(panel[at]);
            for r in 0..TILE {
                let query = _mm512_set1_epi64(cast(rows[r][at]));
                sums[r] = _mm512_add_epi32(sums[r], _mm512_sad_epu8(candidates, query));
            }
        }
        let order = cast([0i64, 4, 1, 5, 2, 6, 3, 7]);
        let mut ordered = [[0; PANEL]; TILE];
        for r in 0..TILE {
            ordered[r] = cast(_mm512_cvtepi64_epi32(_mm512_permutexvar_epi64(order, sums[r])));
        }
        ordered
    });
}

#[target_feature(enable = "avx512f,avx512vnni")]
pub fn products(block: Block) {
    block.fill::<TILE>(|rows, panel| {
        let order = cast([0i32, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15]);
        let mut sums = [_mm512_setzero_si512(); TILE];
        for at in 0..panel.len() {
            let candidates = _mm512_permutexvar_epi32(order, cast(panel[at]));
            for r in 0..TILE {
                sums[r] =
                    _mm512_dpbusd_epi32(sums[r], candidates, _mm512_set1_epi64(cast(rows[r][at])));
            }
        }
        let mut joined = [[0; PANEL]; TILE];
        for r in 0..TILE {
            joined[r] = cast(_mm512_cvtepi64_epi32(_mm512_add_epi32(
                sums[r],
                _mm512_srli_epi64::<32>(sums[r]),
            )));
        }
        joined
    });
}
