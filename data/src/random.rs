//! Counter-based randomness: every number is a function of a seed, a purpose and a position.
//!
//! There is no state to save or to share, so a run resumes exactly, and gets the same numbers on
//! every backend and with any number of threads. Changing a formula here changes the course of
//! every stored run that is resumed.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A point in a tree of random numbers: itself a number, and the parent of more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u64);

impl Key {
    /// The root of a run's tree.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The child for a purpose or a label.
    pub fn named(self, name: &str) -> Self {
        Self(xxh3_64_with_seed(name.as_bytes(), self.0))
    }

    /// The child for a step or an item: that output of SplitMix64.
    #[inline]
    pub fn at(self, index: u64) -> Self {
        let x = self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(x ^ (x >> 31))
    }

    /// 64 random bits.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Uniform in `0..bound`.
    #[inline]
    pub fn below(self, bound: u64) -> u64 {
        ((u128::from(self.0) * u128::from(bound)) >> 64) as u64
    }

    /// Uniform in `0.0..1.0`.
    #[inline]
    pub fn unit(self) -> f32 {
        (self.0 >> 40) as f32 / (1 << 24) as f32
    }

    /// Item `index` of a shuffle of `0..len`, which takes no memory however long it is.
    pub fn shuffled(self, index: u64, len: u64) -> u64 {
        assert!(index < len);
        // A Feistel network permutes a power of four; repeating it comes back below `len`.
        let half = (u64::BITS - len.leading_zeros()).div_ceil(2);
        let mask = (1 << half) - 1;
        let mut item = index;
        loop {
            let mut high = item >> half;
            let mut low = item & mask;
            for round in 0..4 {
                (high, low) = (low, high ^ (self.at(low << 2 | round).0 & mask));
            }
            item = high << half | low;
            if item < len {
                return item;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn children_are_the_outputs_of_splitmix64() {
        let outputs = [0, 1, 2].map(|index| Key::new(0).at(index).bits());
        assert_eq!(outputs, [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4, 0x06c4_5d18_8009_454f]);
    }

    #[test]
    fn a_shuffle_has_each_item_once_and_few_in_place() {
        for len in [1, 2, 3, 4, 17, 1000, 4096] {
            let mut items: Vec<_> =
                (0..len).map(|index| Key::new(len).shuffled(index, len)).collect();
            assert!((0..).zip(&items).filter(|(index, item)| index == *item).count() < 8);
            items.sort_unstable();
            assert!(items.into_iter().eq(0..len));
        }
    }
}
