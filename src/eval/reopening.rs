//! How a run meets data again, which decides what it may be judged on.

use std::path::Path;

/// How data relates to what a run was trained on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Same,
    /// That data with changes. What the run has learned from is not judged.
    Edited,
    /// Unrelated data with a split of its own.
    Other,
    /// Unrelated data with none, all of which is the test.
    Whole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Evaluate,
    /// Nothing of new data is held out.
    Predict,
}

/// A run that reads data, which may or may not be its own.
#[derive(Clone, Copy)]
pub struct Reopening<'a> {
    pub run: &'a Path,
    /// Whether the data lies in another place than the run's. If not, it is at most edited.
    pub is_elsewhere: bool,
    pub purpose: Purpose,
}

impl<'a> Reopening<'a> {
    pub fn to_resume(run: &'a Path) -> Self {
        Self { run, is_elsewhere: false, purpose: Purpose::Evaluate }
    }
}
