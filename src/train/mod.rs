//! The one training loop, and what it asks of whatever is being learned.

mod batches;
mod learner;
mod objective;
mod parameters;
mod plan;
mod supervision;
mod tape;

pub use batches::Batches;
pub use learner::{Learner, Outcome};
pub use objective::{Batch, Objective};
pub use parameters::Parameters;
pub use plan::{Ending, Plan};
pub use supervision::Supervision;
pub use tape::Tape;
