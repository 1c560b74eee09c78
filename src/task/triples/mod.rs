//! All that the tasks share which predict the missing ends of triples: their data, its copy in a run, the rules of
//! evaluation, the baseline and the answers. Such a task adds a [`TripleModel`].

mod answers;
mod baseline;
mod candidates;
mod data;
mod evaluation;
mod model;
mod predictor;
mod settings;
pub mod source;
pub mod store;
mod suggestion;

pub use data::TripleData;
pub use evaluation::Exam;
pub use model::{Evidence, Search, TripleModel};
pub use predictor::TriplePredictor;
pub use settings::{Features, TripleSettings};
