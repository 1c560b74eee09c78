//! What the command line and the library both do with a run: train it, open it, judge it and ask it.

mod answers;
mod compute;
mod evaluate;
pub mod inputs;
mod train;
mod trained;

pub use answers::{Cell, Question, Table};
pub use compute::{Backend, Devices};
pub use evaluate::{Evaluation, Verdict};
pub use train::{Training, default_folder};
pub use trained::{AnyTrained, Opening, Trained};
