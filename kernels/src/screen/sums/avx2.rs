//! A vector is half a step of a panel.

use super::{BIAS, Block, PanelStep, QueryStep, STEP, STRETCH};
use bytemuck::cast;
use std::arch::x86_64::*;

/// The queries of a tile, whose sums and operands fill the sixteen registers.
const WIDE: usize = 6;

#[target_feature(enable = "avx2")]
pub fn differences(block: Block) {
    if block.height() == 1 { differences_by::<1>(block) } else { differences_by::<WIDE>(block) }
}

#[target_feature(enable = "avx2")]
pub fn products(block: Block) {
    if block.height() == 1 { products_by::<1>(block) } else { products_by::<WIDE>(block) }
}

/// Adds each step to the `sums` of a tile, by what `add` makes of a sum, some candidates and a query.
#[inline]
#[target_feature(enable = "avx2")]
fn add_steps<const TILE: usize>(
    mut sums: [[__m256i; 2]; TILE],
    rows: [&[QueryStep]; TILE],
    panel: &[PanelStep],
    steps: std::ops::Range<usize>,
    add: impl Fn(__m256i, __m256i, __m256i) -> __m256i,
) -> [[__m256i; 2]; TILE] {
    assert!(rows.iter().all(|row| row.len() == panel.len()));
    for (at, &step) in (steps.start..).zip(&panel[steps]) {
        let halves: [__m256i; 2] = cast(step);
        for r in 0..TILE {
            // SAFETY: each row has as many steps as the panel.
            let query = _mm256_set1_epi64x(cast(unsafe { *rows[r].get_unchecked(at) }));
            for half in 0..2 {
                sums[r][half] = add(sums[r][half], halves[half], query);
            }
        }
    }
    sums
}

#[target_feature(enable = "avx2")]
fn differences_by<const TILE: usize>(block: Block) {
    block.fill::<TILE>(|_, rows, panel| {
        let zeros = [[_mm256_setzero_si256(); 2]; TILE];
        let sums = add_steps(zeros, rows, panel, 0..panel.len(), |sum, candidates, query| {
            _mm256_add_epi32(sum, _mm256_sad_epu8(candidates, query))
        });
        let mut joined = [_mm256_setzero_si256(); TILE];
        for r in 0..TILE {
            joined[r] = _mm256_or_si256(sums[r][0], _mm256_slli_epi64::<32>(sums[r][1]));
        }
        joined.map(cast)
    });
}

/// A chain's sum wraps around. It is right in the end, since it starts by taking back what the bias will add.
#[target_feature(enable = "avx2")]
fn products_by<const TILE: usize>(block: Block) {
    const STEPS: usize = STRETCH / STEP;
    let rows = block.queries.chunks_exact(block.steps());
    let stretches = block.steps().div_ceil(STEPS);
    let surpluses =
        Vec::from_iter(rows.flat_map(|row| row.chunks(STEPS)).map(|steps| surpluses(steps)));
    let starts = Vec::from_iter(surpluses.iter().map(|chains| chains.map(|sum| -sum as i16)));
    let totals = surpluses.chunks(stretches).map(|row| row.as_flattened().iter().sum());
    let totals: Vec<i32> = totals.collect();

    block.fill::<TILE>(|places, rows, panel| {
        let mut joined = [_mm256_setzero_si256(); TILE];
        for r in 0..TILE {
            joined[r] = _mm256_set1_epi32(totals[places[r]]);
        }
        for stretch in 0..stretches {
            let mut sums = [[_mm256_setzero_si256(); 2]; TILE];
            for r in 0..TILE {
                sums[r] = [_mm256_set1_epi64x(cast(starts[places[r] * stretches + stretch])); 2];
            }
            let steps = stretch * STEPS..panel.len().min((stretch + 1) * STEPS);
            let sums = add_steps(sums, rows, panel, steps, |sum, candidates, query| {
                _mm256_add_epi16(sum, _mm256_maddubs_epi16(candidates, query))
            });
            for r in 0..TILE {
                let even = _mm256_madd_epi16(sums[r][0], _mm256_set1_epi16(1));
                let odd = _mm256_madd_epi16(sums[r][1], _mm256_set1_epi16(1));
                let even = _mm256_add_epi32(even, _mm256_srli_epi64::<32>(even));
                let odd = _mm256_add_epi32(odd, _mm256_slli_epi64::<32>(odd));
                joined[r] = _mm256_add_epi32(joined[r], _mm256_blend_epi32::<0xaa>(even, odd));
            }
        }
        joined.map(cast)
    });
}

/// What the candidates' bias adds to each chain of a query's `stretch`.
#[inline]
#[target_feature(enable = "avx2")]
fn surpluses(stretch: &[QueryStep]) -> [i32; 4] {
    let ones = _mm_set1_epi8(1);
    let sums = stretch.iter().fold(_mm_setzero_si128(), |sums, &step| {
        _mm_add_epi16(sums, _mm_maddubs_epi16(ones, _mm_cvtsi64_si128(cast(step))))
    });
    cast(_mm_mullo_epi32(_mm_cvtepi16_epi32(sums), _mm_set1_epi32(BIAS)))
}
