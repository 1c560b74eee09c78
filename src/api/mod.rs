//! The library, which the command line calls too. It knows tasks only through their registry.

mod bench;
mod data;
mod destination;
mod devices;
mod ensemble;
mod fetch;
mod frames;
mod generate;
mod host;
mod inputs;
mod model;
mod opening;
mod report;
mod shortcuts;
mod spec;
mod submission;
mod train;
mod tune;

pub use data::DataSource;
pub use destination::Destination;
pub use devices::DeviceReport;
pub use fetch::PublicData;
pub use frames::Frames;
pub use generate::Generated;
pub use model::Model;
pub use opening::Opening;
pub use train::{Trainer, TrainingReport};
pub use tune::TuningReport;

use crate::cluster::{Backend, Devices, Peers, Workers};
use crate::config::{Plugin, Plugins};
use crate::error::Result;
use crate::observer::{Monitor, Observer};
use crate::task::TaskKind;
use graphburn_kernels::device::Processor;
use graphburn_models::{network::Convolution, scores::Score};
use host::Host;
use std::sync::{Arc, OnceLock};

/// Does all that the `graphburn` command does, on the devices and with the plug-ins that it was given.
///
/// Progress goes to its [`Observer`], and notes and warnings to [`tracing`]. It installs nothing in
/// the process, and a panic within a call comes back as an [`Error`](crate::Error).
#[derive(Clone, Debug)]
pub struct Engine {
    devices: Devices,
    /// The devices, once a job has opened them.
    processors: Arc<OnceLock<Vec<Processor>>>,
    tasks: Vec<TaskKind>,
    plugins: Plugins,
    monitor: Monitor,
    /// The processes of this job, if the engine is the command's and so has its process to itself.
    command: Option<Peers>,
}

impl Default for Engine {
    fn default() -> Self {
        Self::new(Backend::Auto)
    }
}

impl Engine {
    /// An engine on one device of `backend`. The default one has [`Backend::Auto`].
    pub fn new(backend: Backend) -> Self {
        Self {
            devices: Devices { backend, count: 1, ids: Vec::new() },
            processors: Arc::default(),
            tasks: crate::tasks::BUILT_IN.into(),
            plugins: Plugins::new(),
            monitor: Monitor::default(),
            command: None,
        }
    }

    /// Shares the work among so many devices, as `--devices` does.
    pub fn with_devices(self, count: usize) -> Self {
        let backend = self.devices.backend;
        self.on(Devices { backend, count, ids: Vec::new() })
    }

    /// Shares the work among the devices with these numbers, as `--device-ids` does.
    pub fn with_device_ids(self, ids: &[usize]) -> Self {
        let backend = self.devices.backend;
        self.on(Devices { backend, count: 1, ids: ids.into() })
    }

    /// Tells `observer` of its progress, and lets it stop a job. Otherwise progress goes to [`tracing`].
    pub fn with_observer(self, observer: impl Observer + 'static) -> Self {
        Self { monitor: Monitor::new(Arc::new(observer)), ..self }
    }

    /// Adds a score function, which a config picks by `model.plugin = "NAME"`. A run records only
    /// the name, and needs the same function again to be opened.
    pub fn with_score(mut self, name: &str, score: impl Score + 'static) -> Self {
        self.plugins.insert(name.into(), Plugin::Score(Arc::new(score)));
        self
    }

    /// Adds a layer, which a config picks by `model.plugin = "NAME"` in the place of GraphSAGE's. A run
    /// records only the name, and needs the same layer again to be opened.
    pub fn with_layer(mut self, name: &str, layer: impl Convolution) -> Self {
        self.plugins.insert(name.into(), Plugin::Layer(Arc::new(layer)));
        self
    }

    /// Adds a line to the registry.
    #[cfg(test)]
    pub(crate) fn with_task(mut self, task: TaskKind) -> Self {
        self.tasks.push(task);
        self
    }

    pub(crate) fn on(self, devices: Devices) -> Self {
        Self { devices, processors: Arc::default(), ..self }
    }

    /// Makes it the engine of the command, which runs as one of `peers`.
    pub(crate) fn for_command(self, peers: Peers) -> Self {
        Self { command: Some(peers), ..self }
    }

    /// Whether this process prints and writes files, which of several only the first does.
    pub(crate) fn is_lead(&self) -> bool {
        self.command.as_ref().is_none_or(|peers| peers.group.is_lead())
    }

    fn workers(&self) -> Result<Workers> {
        let peers = self.command.clone().unwrap_or_else(Peers::alone);
        let processors = match self.processors.get() {
            Some(processors) => processors,
            None => {
                let opened = self.devices.open(&peers)?;
                self.processors.get_or_init(|| opened)
            }
        };
        Ok(Workers::new(processors, peers, &self.monitor))
    }

    fn host(&self) -> Result<Host> {
        if self.command.is_some() { Ok(Host::Caller) } else { Host::own_threads() }
    }

    /// Runs one call of the library.
    fn run<T: Send>(&self, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.host()?.run(job)
    }
}
