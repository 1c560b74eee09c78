//! The library: the jobs of the command line, for a program to call.

mod model;
mod trainer;

pub use model::Model;
pub use trainer::Trainer;

use crate::config::{Plugin, Plugins};
use crate::group::{Peers, Workers};
use crate::job::{Backend, Devices};
use graphburn_models::{network::Convolution, scores::Score};
use std::path::Path;
use std::sync::Arc;

/// Why a call failed. Its text is what the command line would print.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] crate::error::Error);

impl Error {
    /// Whether the cause is a config, data, a label or a run folder, and not the machine.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.0, crate::error::Error::Input(_))
    }
}

/// Trains and opens runs, on one device and with the plug-ins that it was given. Progress and warnings go
/// to [`tracing`].
#[derive(Clone, Debug, Default)]
pub struct Engine {
    backend: Backend,
    plugins: Plugins,
}

impl Engine {
    /// With no plug-ins. The default one has [`Backend::Auto`].
    pub fn new(backend: Backend) -> Self {
        Self { backend, plugins: Plugins::new() }
    }

    /// Adds a score function, which a config picks by `model.plugin = "NAME"`. A run records only
    /// the name, and needs the same function again to be opened.
    pub fn with_score(mut self, name: &str, score: impl Score + 'static) -> Self {
        self.plugins.insert(name.into(), Plugin::Score(Arc::new(score)));
        self
    }

    /// The same for a layer, which takes the place of GraphSAGE's.
    pub fn with_layer(mut self, name: &str, layer: impl Convolution + 'static) -> Self {
        self.plugins.insert(name.into(), Plugin::Layer(Arc::new(layer)));
        self
    }

    /// Starts from a TOML file, or else the preset of that name.
    pub fn trainer(&self, config: impl AsRef<Path>) -> Result<Trainer, Error> {
        Trainer::new(self.clone(), config.as_ref())
    }

    /// The model of the run in `folder`.
    pub fn open(&self, folder: impl AsRef<Path>) -> Result<Model, Error> {
        Model::open(self, folder.as_ref())
    }

    fn workers(&self) -> Result<Workers, Error> {
        Ok(Devices { backend: self.backend, count: 1, ids: Vec::new() }.open(&Peers::alone())?)
    }
}

/// Kernels share their work best from a thread of the pool, which the command's main thread is.
fn in_pool<T: Send>(job: impl FnOnce() -> crate::error::Result<T> + Send) -> Result<T, Error> {
    Ok(rayon::scope(|_| job())?)
}
