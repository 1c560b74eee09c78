//! A vector is half a step of a panel.

use super::Block;
use bytemuck::cast;
use std::arch::x86_64::*;

/// The queries of a tile. With more, the compiler runs out of registers.
const TILE: usize = 4;

#[target_feature(enable = "avx2")]
pub fn differences(block: Block) {
    block.fill::<TILE>(|rows, panel| {
        let mut sums = [[_mm256_setzero_si256(); 2]; TILE];
        for at in 0..panel.len() {
            let halves: [__m256i; 2] = cast(panel[at]);
            for r in 0..TILE {
                let query = _mm256_set1_epi64x(cast(rows[r][at]));
                for half in 0..2 {
                    sums[r][half] =
                        _mm256_add_epi32(sums[r][half], _mm256_sad_epu8(halves[half], query));
                }
            }
        }
        let mut joined = [_mm256_setzero_si256(); TILE];
        for r in 0..TILE {
            joined[r] = _mm256_or_si256(sums[r][0], _mm256_slli_epi64::<32>(sums[r][1]));
        }
        cast(joined)
    });
}

#[target_feature(enable = "avx2")]
pub fn products(block: Block) {
    block.fill::<TILE>(|rows, panel| {
        let ones = _mm256_set1_epi16(1);
        let mut sums = [_mm256_setzero_si256(); TILE];
        for at in 0..panel.len() {
            let halves: [__m256i; 2] = cast(panel[at]);
            for r in 0..TILE {
                let query = rows[r][at].as_chunks::<4>().0;
                let first = _mm256_maddubs_epi16(halves[0], _mm256_set1_epi32(cast(query[0])));
                let last = _mm256_maddubs_epi16(halves[1], _mm256_set1_epi32(cast(query[1])));
                sums[r] = _mm256_add_epi32(
                    sums[r],
                    _mm256_madd_epi16(_mm256_add_epi16(first, last), ones),
                );
            }
        }
        cast(sums)
    });
}
