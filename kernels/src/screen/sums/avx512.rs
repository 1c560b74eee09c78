//! A vector is a step of a panel, and a candidate's sum has 64 bits of it.

use super::{Block, PANEL};
use bytemuck::cast;
use std::arch::x86_64::*;

/// The queries of a tile: enough to hide the wait for each sum.
const TILE: usize = 8;

/// Sums each tile, by what `add` makes of a sum, the candidates and a query. Both halves of a sum count.
#[inline]
#[target_feature(enable = "avx512f")]
fn fill(block: Block, add: impl Fn(__m512i, __m512i, __m512i) -> __m512i) {
    block.fill::<TILE>(|_, rows, panel| {
        let mut sums = [_mm512_setzero_si512(); TILE];
        for at in 0..panel.len() {
            for r in 0..TILE {
                sums[r] = add(sums[r], cast(panel[at]), _mm512_set1_epi64(cast(rows[r][at])));
            }
        }
        let order = cast([0i64, 4, 1, 5, 2, 6, 3, 7]);
        let mut ordered = [[0; PANEL]; TILE];
        for r in 0..TILE {
            let joined = _mm512_add_epi32(sums[r], _mm512_srli_epi64::<32>(sums[r]));
            ordered[r] = cast(_mm512_cvtepi64_epi32(_mm512_permutexvar_epi64(order, joined)));
        }
        ordered
    });
}

#[target_feature(enable = "avx512f,avx512bw")]
pub fn differences(block: Block) {
    fill(block, |sum, candidates, query| _mm512_add_epi32(sum, _mm512_sad_epu8(candidates, query)));
}

#[target_feature(enable = "avx512f,avx512vnni")]
pub fn products(block: Block) {
    fill(block, |sum, candidates, query| _mm512_dpbusd_epi32(sum, candidates, query));
}
