//! Sums over the bytes of each pair of a query and a candidate, for each instruction set.
//!
//! Candidates lie in panels, a step after another. A step has the even candidates, and then the odd ones.

// A tile's arrays are indexed together by counters, which the compiler unrolls into registers.
#![allow(clippy::needless_range_loop)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use std::mem::MaybeUninit;

/// The candidates whose bytes lie together.
pub const PANEL: usize = 8;
/// The bytes of a row that are summed at a time.
pub const STEP: usize = 8;
/// Makes a candidate's factor positive, as the instructions need it.
pub const BIAS: i32 = 64;
/// The bytes of a row whose products are summed in four *chains* of 16 bits. Each takes two bytes of every step.
pub const STRETCH: usize = 128;
/// The greatest Euclidean length of the factors of a chain. By Cauchy and Schwarz, its sum then fits.
pub const CHAIN_LENGTH: f32 = 181.0;

type QueryStep = [u8; STEP];
type PanelStep = [u8; PANEL * STEP];

/// What two bytes add to a sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// The absolute difference of two unsigned bytes.
    Difference,
    /// A query's factor times a candidate's, which has [`BIAS`] added. A factor is at most 63 in size.
    Product,
}

/// Where in a step the candidate of a `lane` is.
fn position(lane: usize) -> usize {
    lane % 2 * PANEL / 2 + lane / 2
}

/// Writes a candidate's `codes` to its `lane` of a `panel`.
pub fn place(codes: &[u8], lane: usize, panel: &mut [u8]) {
    let start = position(lane) * STEP;
    for (step, codes) in panel.chunks_exact_mut(PANEL * STEP).zip(codes.chunks_exact(STEP)) {
        step[start..][..STEP].copy_from_slice(codes);
    }
}

/// A kernel that this processor can run.
#[derive(Clone, Copy)]
pub struct Sums(unsafe fn(Block));

impl Sums {
    /// The kernel that sums bytes faster than `arch` sums floats, if there is one.
    pub fn of(arch: pulp::Arch, term: Term) -> Option<Self> {
        match (arch, term) {
            #[cfg(target_arch = "x86_64")]
            (pulp::Arch::V3(_), Term::Difference) => Some(Self(avx2::differences)),
            #[cfg(target_arch = "x86_64")]
            (pulp::Arch::V3(_), Term::Product) => Some(Self(avx2::products)),
            #[cfg(target_arch = "x86_64")]
            (pulp::Arch::V4(_), Term::Difference) => Some(Self(avx512::differences)),
            #[cfg(target_arch = "x86_64")]
            (pulp::Arch::V4(_), Term::Product) if is_x86_feature_detected!("avx512vnni") => {
                Some(Self(avx512::products))
            }
            #[cfg(target_arch = "aarch64")]
            (pulp::Arch::Neon(_), Term::Difference) => Some(Self(neon::differences)),
            #[cfg(target_arch = "aarch64")]
            (pulp::Arch::Neon(_), Term::Product)
                if std::arch::is_aarch64_feature_detected!("dotprod") =>
            {
                Some(Self(neon::products))
            }
            _ => None,
        }
    }

    /// The `[queries, candidates]` sums of the queries' rows and the candidates' panels.
    pub fn of_all(
        self,
        queries: &[u8],
        panels: &[u8],
        [height, candidates]: [usize; 2],
    ) -> Vec<f32> {
        assert!(panels.len() * height >= candidates.next_multiple_of(PANEL) * queries.len());
        let mut sums = Vec::with_capacity(height * candidates);
        let out = &mut sums.spare_capacity_mut()[..height * candidates];
        let block =
            Block { queries: queries.as_chunks().0, panels: panels.as_chunks().0, out, candidates };
        // SAFETY: `of` has seen that the processor has the kernel's instructions, and the panels cover every candidate.
        unsafe {
            self.0(block);
            sums.set_len(height * candidates);
        }
        sums
    }
}

struct Block<'a> {
    /// `[queries, steps]`
    queries: &'a [QueryStep],
    /// `[panels, steps]`
    panels: &'a [PanelStep],
    /// `[queries, candidates]`
    out: &'a mut [MaybeUninit<f32>],
    candidates: usize,
}

impl Block<'_> {
    /// How many queries it has.
    fn height(&self) -> usize {
        self.out.len() / self.candidates
    }

    /// The steps of a row.
    fn steps(&self) -> usize {
        self.queries.len() / self.height()
    }

    /// Takes what sums a tile: some queries, by their places and their rows, with one panel.
    #[inline(always)]
    fn fill<const TILE: usize>(
        self,
        sum: impl Fn([usize; TILE], [&[QueryStep]; TILE], &[PanelStep]) -> [[i32; PANEL]; TILE],
    ) {
        let height = self.height();
        let steps = self.steps();
        let Self { queries, panels, out, candidates } = self;
        for top in (0..height).step_by(TILE) {
            // A short tile repeats its last row.
            let places = std::array::from_fn(|r| (top + r).min(height - 1));
            let rows = places.map(|place| &queries[place * steps..][..steps]);
            for (left, panel) in (0..candidates).step_by(PANEL).zip(panels.chunks_exact(steps)) {
                let sums = sum(places, rows, panel);
                for r in 0..TILE {
                    let sums = sums[r].map(|sum| MaybeUninit::new(sum as f32));
                    let out = &mut out[places[r] * candidates..][left..candidates];
                    match out.first_chunk_mut() {
                        Some(whole) => *whole = sums,
                        None => out.copy_from_slice(&sums[..out.len()]),
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_sums_as_the_formula_does() {
        let shapes = [(1, 1, 8), (7, 9, 32), (7, 9, 64), (25, 16, 200), (3, 13, 4096)];
        for (term, (height, count, width)) in [Term::Difference, Term::Product]
            .into_iter()
            .flat_map(|term| shapes.map(|shape| (term, shape)))
        {
            let Some(sums) = Sums::of(pulp::Arch::new(), term) else { continue };
            let [queries, candidates] = match term {
                Term::Difference => [[255, 0], [0, 255]],
                // Only so short a chain has room for the largest factors.
                Term::Product if width <= 32 => [[-63, 63], [127, 0]],
                Term::Product => [[-31, 31], [BIAS + 31, BIAS - 31]],
            };
            // The first rows are all extremes, which is where a sum would overflow.
            let row = |[first, last]: [i32; 2], row: usize| -> Vec<i32> {
                let share = |at: usize| (row * (at * at + 31 * at + row) % 101) as i32;
                (0..width).map(|at| first + (last - first) * share(at) / 100).collect()
            };
            let bytes = |row: Vec<i32>| Vec::from_iter(row.into_iter().map(|code| code as u8));
            let mut panels = vec![0; usize::next_multiple_of(count, PANEL) * width];
            for at in 0..count {
                let panel = &mut panels[at / PANEL * PANEL * width..];
                place(&bytes(row(candidates, at)), at % PANEL, panel);
            }
            let rows = Vec::from_iter((0..height).flat_map(|at| bytes(row(queries, at))));
            let out = sums.of_all(&rows, &panels, [height, count]);
            for (at, sum) in out.into_iter().enumerate() {
                let pairs = row(queries, at / count).into_iter().zip(row(candidates, at % count));
                let terms =
                    pairs.map(|(a, b)| if term == Term::Product { a * b } else { (a - b).abs() });
                assert_eq!(sum, terms.sum::<i32>() as f32, "{term:?} {width} {at}");
            }
        }
    }
}
