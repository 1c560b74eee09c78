//! What judging a model needs, whatever it has learned.

mod calibration;
mod reopening;

pub use calibration::{Calibration, Scaling, log_loss, sigmoid, softmax_loss};
pub use reopening::{Origin, Purpose, Reopening};
