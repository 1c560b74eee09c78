//! A vector is a quarter of a step of a panel.

use super::{Block, PANEL};
use bytemuck::cast;
use std::arch::{aarch64::*, asm};

/// The queries of a tile, whose sums and operands fill the 32 registers.
const TILE: usize = 6;

/// Sums each tile, by what `add` makes of the two sums of each of two candidates, those candidates and a query.
#[inline(always)]
fn fill(block: Block, add: impl Fn(uint32x4_t, uint8x16_t, uint8x16_t) -> uint32x4_t) {
    block.fill::<TILE>(
        #[inline(always)]
        |_, rows, panel| {
            let mut sums = [[cast([0u32; 4]); 4]; TILE];
            for at in 0..panel.len() {
                let quarters: [uint8x16_t; 4] = cast(panel[at]);
                for r in 0..TILE {
                    let query = cast([rows[r][at]; 2]);
                    for quarter in 0..4 {
                        sums[r][quarter] = add(sums[r][quarter], quarters[quarter], query);
                    }
                }
            }
            let mut joined = [[0; PANEL]; TILE];
            for r in 0..TILE {
                let halves: [[i32; 2]; PANEL] = cast(sums[r]);
                for lane in 0..PANEL {
                    joined[r][lane] = halves[super::position(lane)].iter().sum();
                }
            }
            joined
        },
    );
}

#[target_feature(enable = "neon")]
pub fn differences(block: Block) {
    fill(block, |sums, candidates, query| {
        vpadalq_u16(sums, vpaddlq_u8(vabdq_u8(candidates, query)))
    });
}

#[target_feature(enable = "neon,dotprod")]
pub fn products(block: Block) {
    fill(block, |sums, candidates, query| add_products(sums, candidates, query));
}

/// `vdotq_s32`, which is not in stable Rust.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn add_products(mut sums: uint32x4_t, a: uint8x16_t, b: uint8x16_t) -> uint32x4_t {
    // SAFETY: it touches these registers alone.
    unsafe {
        asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack, preserves_flags));
    }
    sums
}
