//! Opens a run to use its model.

use super::compute::Compute;
use crate::config::Config;
use crate::error::Result;
use crate::learner::Task;
use crate::link::{self, LinkTask};
use crate::run::Run;
use crate::weights::Weights;
use graphburn_data::triples::Graph;
use graphburn_kernels::device::Processor;
use std::path::Path;

pub struct Trained {
    run: Run,
    pub config: Config,
    pub graph: Graph,
    processor: Processor,
}

impl Trained {
    pub fn open(folder: &Path, compute: &Compute) -> Result<Self> {
        let run = Run::open(folder)?;
        let mut config = run.layers()?.resolve()?;
        // Where the tables were in training says nothing about this machine.
        config.store = Default::default();
        Ok(Self { config, graph: link::store::read(folder)?, processor: compute.open()?, run })
    }

    /// The task, and the weights of its best checkpoint.
    pub fn model(&self) -> Result<(LinkTask<'_>, Weights)> {
        let task = LinkTask::new(&self.graph, &self.config, &self.processor);
        let weights = self.run.checkpoints().model()?.weights(
            &task.tables(),
            &self.config,
            &self.processor,
        )?;
        Ok((task, weights))
    }
}
