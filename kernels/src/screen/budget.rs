//! Stops a screen as soon as the pairs that it leaves open cost more than its bytes save.

use super::sums::Term;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

/// The account of one block, in tenths of the time that the plain scan has for a pair.
pub struct Budget {
    /// What the bytes save on a pair.
    saving: isize,
    /// What the second and the third stage cost for a pair. They read its rows for it alone.
    costs: [isize; 2],
    balance: AtomicIsize,
    is_spent: AtomicBool,
}

impl Budget {
    /// An `advance` of the time for so many pairs lets a few hard queries come first.
    pub fn new(term: Term, advance: f32) -> Self {
        let (saving, costs) = match term {
            Term::Difference => (6, [30, 160]),
            Term::Product => (6, [60, 240]),
        };
        Self {
            saving,
            costs,
            balance: AtomicIsize::new((10.0 * advance) as isize),
            is_spent: AtomicBool::new(false),
        }
    }

    /// Books some `screened` pairs, of which so many were `summed` as floats.
    pub fn book_quick_sums(&self, screened: usize, summed: usize) {
        self.book(self.saving * screened as isize - self.costs[0] * summed as isize);
    }

    pub fn affords_exact_sums(&self, pairs: usize) -> bool {
        self.book(-self.costs[1] * pairs as isize)
    }

    fn book(&self, change: isize) -> bool {
        self.is_spent.fetch_or(self.balance.fetch_add(change, Relaxed) + change < 0, Relaxed);
        self.holds()
    }

    pub fn holds(&self) -> bool {
        !self.is_spent.load(Relaxed)
    }
}
