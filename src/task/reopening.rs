//! How a run meets data again, which decides what it may be evaluated on.

use crate::cluster::Workers;
use crate::config::Config;
use crate::run::Run;

/// How data relates to what a run was trained on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Same,
    /// The run's data with changes. What the run has learned from is not evaluated.
    Edited,
    /// Unrelated data with a split of its own.
    Other,
    /// Unrelated data with no split, all of which is the test.
    Whole,
}

/// What other data than a run's own is opened for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Purpose {
    /// Its valid and test examples are held out, so that the model can be measured on them.
    #[default]
    Evaluate,
    /// Nothing of it is held out, so that the model knows all that there is to know.
    Predict,
}

/// A run that reads data, which may or may not be its own.
#[derive(Clone, Copy)]
pub struct Reopening<'a> {
    pub run: &'a Run,
    /// The config that the run was trained with.
    pub trained: &'a Config,
    /// Whether the user has named the data.
    pub is_given: bool,
    /// Whether the data lies in another place than the run's. If not, it is at most edited.
    pub is_elsewhere: bool,
    pub purpose: Purpose,
    pub workers: &'a Workers,
}

impl<'a> super::Reading<'a> {
    /// How the run that resumes, if one does, meets its data again.
    pub fn reopening(&self) -> Option<Reopening<'a>> {
        self.earlier.map(|(run, trained)| Reopening {
            run,
            trained,
            is_given: false,
            is_elsewhere: false,
            purpose: Purpose::Evaluate,
            workers: self.workers,
        })
    }
}

impl Origin {
    /// Tells the user that a network meets other data than it was trained on, if it does.
    pub fn warn(self, purpose: Purpose) {
        match self {
            Self::Edited => tracing::warn!(
                "the data has changed since the run was trained on it; what the run has learned from stays out of valid and test"
            ),
            Self::Other | Self::Whole if purpose == Purpose::Evaluate => {
                tracing::warn!("this is not the data that the run was trained on");
            }
            _ => {}
        }
    }
}
