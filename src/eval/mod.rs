//! What measuring a model needs, whatever it has learned.

mod calibration;
mod metrics;
mod outcomes;
mod outputs;
mod ranking;
mod ranks;

pub use calibration::{Calibration, Scaling, log_loss, sigmoid, softmax_loss};
pub use metrics::{Metrics, Sample, Validation};
pub use outcomes::{Outcome, Outcomes, choose_metric};
pub use outputs::{Outputs, Stage, best_class};
pub use ranking::{Ranking, Scored, Scorer, Wanted, ids, rows_that_fit};
pub use ranks::{Ranks, RelationMetrics, SHORTLIST};
