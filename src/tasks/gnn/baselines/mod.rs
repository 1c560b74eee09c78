//! The plain methods that a network is compared with. They learn from the training split alone.

mod labels;
mod links;

pub use labels::Fitted;

use super::{Examples, GnnModel};
use crate::error::Result;
use crate::eval::Outcomes;
use graphburn_data::triples::Split;

impl GnnModel {
    /// The name of each baseline, and its predictions for the examples of `split`.
    pub(super) fn baselines(&self, split: Split) -> Result<Vec<(&'static str, Outcomes)>> {
        match &self.data.examples {
            Examples::Links(links) => Ok(self.link_baselines(links, split)),
            _ => self.label_baselines(self.labelled(split)?),
        }
    }
}
