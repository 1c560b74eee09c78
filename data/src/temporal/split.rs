//! Train, valid and test, in the order of time.

use crate::Error;
use crate::table::{SplitColumns, Table};
use crate::triples::Split;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The snapshots that train, valid and test predict from.
pub type Splits = [Range<usize>; 3];

/// The times from which on data is held out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Starts {
    /// The first time of validation.
    pub valid: f64,
    /// The first time of the test.
    pub test: f64,
}

impl Starts {
    /// Everything is the test.
    pub const AT_ONCE: Self = Self { valid: f64::MIN, test: f64::MIN };

    /// The starts of `splits`, where `times` has the first time that each snapshot predicts, and then one
    /// after all.
    pub fn of(splits: &Splits, times: &[f64]) -> Self {
        Self { valid: times[splits[1].start], test: times[splits[2].start] }
    }

    /// The splits that start so, with `times` as for [`Self::of`].
    pub fn splits(self, times: &[f64]) -> Splits {
        let times = &times[..times.len() - 1];
        let [valid, test] =
            [self.valid, self.test].map(|start| times.partition_point(|&time| time < start));
        [0..valid, valid..test, test..times.len()]
    }

    /// The splits that hold out these shares of so many snapshots, unless that leaves none to train on.
    pub fn shares(count: usize, valid: f64, test: f64) -> Option<Splits> {
        let share = |fraction: f64| (fraction * count as f64 - 1e-9).ceil() as usize;
        let test = count.checked_sub(share(test))?;
        let valid = test.checked_sub(share(valid)).filter(|&start| start > 0)?;
        Some([0..valid, valid..test, test..count])
    }

    /// The user's own split of a table whose rows have these `times`, if it has one. What happens at
    /// one time arrives together, so a time that two splits share goes to the later.
    pub(super) fn read(table: &mut Table, times: &[f64]) -> Result<Option<Self>, Error> {
        const ADVICE: &str =
            "a split must follow time, and data.split = \"none\" makes one that does";
        let Some(columns) = SplitColumns::find(table)? else { return Ok(None) };
        let splits = columns.read_all(table, "row")?;
        let time = |&row: &u32| times[row as usize];
        let mut starts = [times.iter().copied().fold(f64::MIN, f64::max).next_up(); 2];
        for later in [Split::Test, Split::Valid] {
            let start = splits[later as usize].iter().map(time).fold(starts[1], f64::min);
            starts[later as usize - 1] = start;
            let earlier = splits[..later as usize].iter().flatten();
            if let Some(&row) = earlier.clone().find(|row| time(row) > start) {
                let cause =
                    format!("this row is later than the first of {}; {ADVICE}", later.name());
                return Err(table.error(row as usize, cause));
            }
            if let count @ 1.. = earlier.filter(|row| time(row) == start).count() {
                tracing::warn!(
                    "{count} earlier rows share their time with the first of {0}, and so count as {0}",
                    later.name()
                );
            }
        }
        Ok(Some(Self { valid: starts[0], test: starts[1] }))
    }
}
