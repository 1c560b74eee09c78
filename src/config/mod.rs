//! Settings: where they come from, and how a task reads those that it uses.
//!
//! [`Layers`] hold what presets, files and flags have set. A task takes its keys from them through
//! [`Keys`], into structs of its own, and so gives each key its type, default, rule and comment in
//! one place. What it took is the [`Resolved`] config, and what the user set beyond that is refused.
//! `docs/config.md` explains each key, and a test keeps it complete.

mod data;
mod format;
mod keys;
mod layers;
mod plugins;
pub mod presets;
mod resolved;
pub mod space;
mod storage;
mod train;

pub use data::{Data, FRAMES, OneOrMore};
pub use format::{Word, read_directed, read_truth, read_weight};
pub use keys::{Keys, MAX_BATCH, MAX_COUNT, whole_path};
pub use layers::{LIMITS, Layers, Source};
pub use plugins::{Plugin, Plugins};
pub use resolved::{Ineffective, Resolved};
pub use storage::{Cache, Policy, Ratio, Store, StoreKind, TableSize};
pub use train::{Eval, Schedule, Train};

use graphburn_data::triples::Splitter;

/// The settings that every task has.
#[derive(Clone, Debug)]
pub struct Config {
    pub seed: u64,
    /// The value of `model.kind`.
    pub kind: String,
    /// The value of `model.dim`.
    pub dim: usize,
    pub data: Data,
    pub train: Train,
    pub eval: Eval,
    pub store: Store,
    pub cache: Cache,
}

const MAX_DIM: u64 = 16_384;

impl Config {
    /// Reads all but the keys of [large tables](Self::read_storage).
    pub fn read(keys: &mut Keys) -> Self {
        Self {
            seed: keys
                .key(
                    "seed",
                    0,
                    "Decides the initial weights, the order of examples, dropout and any split.",
                )
                .read(),
            kind: keys.kind(),
            dim: keys
                .key("model.dim", 256, "The numbers in the row of an entity or a node.")
                .count(MAX_DIM)
                .read(),
            data: Data::read(keys),
            train: Train::read(keys),
            eval: Eval::read(keys),
            store: Store::read(keys),
            cache: Cache::default(),
        }
    }

    pub fn splitter(&self) -> Splitter {
        Splitter {
            seed: self.seed,
            valid_fraction: self.data.valid_fraction,
            test_fraction: self.data.test_fraction,
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::read(&mut Keys::new(&Layers::default(), &Plugins::new(), ""))
    }
}
