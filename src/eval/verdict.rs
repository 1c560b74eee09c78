//! How a model compares with the best plain method.

use super::Metrics;
use serde::{Deserialize, Serialize};
use std::fmt;

/// How a model compares with its best baseline. Its text is one sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// On which side of that baseline the model is.
    pub standing: Standing,
    /// The name of the baseline.
    pub baseline: String,
    /// The name of the metric that they are compared in.
    pub metric: String,
}

/// Where the 95% interval of a model's lead over a baseline lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Above 0.
    Better,
    /// Around 0.
    Undecided,
    /// Below 0.
    Worse,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.standing {
            Standing::Better => "beats",
            Standing::Undecided => "cannot be told from",
            Standing::Worse => "loses to",
        };
        let [baseline, metric] = [&self.baseline, &self.metric].map(|name| Metrics::title(name));
        write!(f, "The model {verb} the best baseline, {baseline}, in {metric}.")
    }
}
