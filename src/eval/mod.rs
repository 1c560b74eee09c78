//! What measuring a model needs, whatever it has learned.

mod bootstrap;
mod calibration;
mod curve;
mod dots;
pub mod linear;
mod metrics;
mod outcomes;
mod outputs;
mod popularity;
mod ranking;
mod ranks;
mod shortlist;
mod verdict;

pub use bootstrap::{Resampling, Unit};
pub use calibration::{Calibration, Scaling, log_loss, sigmoid, softmax_loss};
pub use dots::Dots;
pub use metrics::{Lanes, Metrics, Sample, Validation};
pub use outcomes::{Outcome, Outcomes, choose_metric};
pub use outputs::{Outputs, Stage, best_class};
pub use popularity::Counts;
pub use ranking::{Ranking, Scored, Scorer, Wanted, ids, rows_that_fit};
pub use ranks::{Ranks, RelationMetrics, Rule, SHORTLIST};
pub use shortlist::LazyIndex;
pub use verdict::{Standing, Verdict};
