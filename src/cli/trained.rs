//! Opens a run to use its model.

use crate::config::Config;
use crate::error::{Error, Result};
use crate::link::{LinkTask, source, store::Stored};
use crate::run::Run;
use crate::weights::Weights;
use graphburn_data::triples::Graph;
use graphburn_kernels::device::Processor;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct DataFlag {
    /// Where the run's data is now, or other triples, matched to the run by label
    #[arg(long, value_name = "PATH|NAME")]
    data: Option<PathBuf>,
}

pub struct Trained {
    run: Run,
    config: Config,
    pub graph: Graph,
}

impl Trained {
    pub fn open(folder: &Path, DataFlag { data }: &DataFlag) -> Result<Self> {
        let (run, stored) = (Run::open(folder)?, Stored::open(folder)?);
        let mut config = run.layers()?.data(data.as_deref())?.resolve()?;
        let (ignore, adopts) = (Some("none".into()), data.is_some() && stored.is_copy());
        if !stored.has_features() {
            config.data.features = ignore.clone();
        }
        // Other triples may come without the features, which then are where they were.
        let is_apart = adopts && !matches!(source::features(&config), Ok(Some(_)));
        let mut graph = match is_apart {
            true => stored.into_graph(&run.layers()?.resolve()?)?,
            false => stored.into_graph(&config)?,
        };
        if adopts {
            let mut config = config.clone();
            config.data.features = ignore;
            graph.adopt(&source::read(&config)?).map_err(|cause| {
                Error::in_file(
                    &config.data.path,
                    format!("the run was trained on other data: {cause}"),
                )
            })?;
        }
        Ok(Self { run, config, graph })
    }

    /// The task, and the weights of its best checkpoint.
    pub fn model<'a>(&'a self, processor: &'a Processor) -> Result<(LinkTask<'a>, Weights)> {
        let task = LinkTask::new(&self.graph, &self.config, processor);
        let weights = self.run.checkpoints().model()?.weights(task.untouched())?;
        Ok((task, weights))
    }
}
