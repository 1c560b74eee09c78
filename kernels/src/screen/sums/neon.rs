//! A vector is a quarter of a step of a panel.

use super::{Block, PANEL};
use bytemuck::cast;
use std::arch::{aarch64::*, asm};

/// The queries of a tile, whose sums and operands fill the 32 registers.
const TILE: usize = 6;

#[target_feature(enable = "neon")]
pub fn differences(block: Block) {
    block.fill::<TILE>(|rows, panel| {
        let mut sums = [[vdupq_n_u32(0); 4]; TILE];
        for at in 0..panel.len() {
            let quarters: [uint8x16_t; 4] = cast(panel[at]);
            for r in 0..TILE {
                let query = cast([rows[r][at]; 2]);
                for quarter in 0..4 {
                    sums[r][quarter] = vpadalq_u16(
                        sums[r][quarter],
                        vpaddlq_u8(vabdq_u8(quarters[quarter], query)),
                    );
                }
            }
        }
        let mut joined = [[0; PANEL]; TILE];
        for r in 0..TILE {
            let even = vpaddq_u32(sums[r][0], sums[r][1]);
            let odd = vpaddq_u32(sums[r][2], sums[r][3]);
            joined[r] = cast([vzip1q_u32(even, odd), vzip2q_u32(even, odd)]);
        }
        joined
    });
}

#[target_feature(enable = "neon,dotprod")]
pub fn products(block: Block) {
    block.fill::<TILE>(|rows, panel| {
        let mut sums = [[vdupq_n_s32(0); 2]; TILE];
        for at in 0..panel.len() {
            let quarters: [int8x16_t; 4] = cast(panel[at]);
            for r in 0..TILE {
                let query = rows[r][at].as_chunks::<4>().0;
                for quarter in 0..4 {
                    let sum = &mut sums[r][quarter % 2];
                    *sum = add_products(*sum, quarters[quarter], cast([query[quarter / 2]; 4]));
                }
            }
        }
        cast(sums)
    });
}

/// `vdotq_s32`, which is not in stable Rust.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn add_products(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: it touches these registers alone.
    unsafe {
        asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack, preserves_flags));
    }
    sums
}
