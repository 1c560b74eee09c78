//! Opens a run to use its model.

use crate::config::{Config, Plugins};
use crate::error::{Error, Result};
use crate::gnn::temporal::{self, Aim, TemporalData, TemporalTask};
use crate::gnn::{Dataset, GnnTask, Spread, dataset};
use crate::group::Worker;
use crate::learner::Task;
use crate::link::{LinkTask, source, store::Stored};
use crate::run::Run;
use crate::weights::Weights;
use graphburn_data::{Names, triples::Graph};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What is given in place of, or beside, what a run has stored.
#[derive(Default)]
pub struct Opening {
    /// Where the run's data is now; or new graphs, or other triples.
    pub data: Option<PathBuf>,
    pub names: Option<PathBuf>,
    pub plugins: Plugins,
}

pub struct Trained<Data> {
    run: Run,
    pub config: Config,
    pub data: Data,
}

#[allow(clippy::large_enum_variant)]
pub enum AnyTrained {
    Triples(Trained<Graph>),
    Graphs(Trained<Dataset>),
    Temporal(Trained<TemporalData>),
}

impl AnyTrained {
    pub fn open(folder: &Path, opening: &Opening, spread: Spread) -> Result<Self> {
        let (run, Opening { data, names, plugins }) = (Run::open(folder)?, opening);
        let mut layers = run.layers()?;
        layers.data(data.as_deref())?.path("data.names", "--names", names.as_deref())?;
        let config = layers.resolve()?.plugged(plugins)?;
        if config.model.has_score() {
            return Trained::with_triples(run, config, data.is_some()).map(Self::Triples);
        }
        if data.is_none() {
            config.data.require_present()?;
        }
        if config.model.cell().is_some() {
            let data = TemporalData::open(&config, Some(&temporal::dataset::stored(folder)?))?;
            return Ok(Self::Temporal(Trained { run, config, data }));
        }
        let stored = dataset::stored(folder)?;
        let data = Dataset::open(&config, Some(stored.clone()), spread)?;
        if !stored.encoding.has_features() && data.signature != stored {
            return Err(Error::in_file(
                &config.data.path,
                "the run has learned a row for each node of another graph",
            ));
        }
        Ok(Self::Graphs(Trained { run, config, data }))
    }

    pub fn config(&self) -> &Config {
        match self {
            Self::Triples(trained) => &trained.config,
            Self::Graphs(trained) => &trained.config,
            Self::Temporal(trained) => &trained.config,
        }
    }

    /// Reads `data.names`, if it is set, and from then on takes them for the labels.
    pub fn read_names(&mut self) -> Result<Option<Arc<Names>>> {
        let Some(path) = self.config().data.names.clone() else { return Ok(None) };
        let names = Arc::new(Names::read(&path)?);
        let has_any = match self {
            Self::Triples(Trained { data, .. }) => {
                data.entities.accept(&names) | data.relations.accept(&names)
            }
            Self::Graphs(trained) => trained.data.ids.accept(&names),
            Self::Temporal(trained) => match &mut trained.data.aim {
                Aim::Links(links) => links.events.ids.accept(&names),
                Aim::Forecast(forecast) => forecast.signals.ids.accept(&names),
            },
        };
        let cause = "no row names a label of this run; expected the label first, and then its name";
        if has_any { Ok(Some(names)) } else { Err(Error::in_file(&path, cause)) }
    }
}

impl<Data> Trained<Data> {
    /// The weights of its best checkpoint.
    fn weights(&self, task: &impl Task, worker: &Worker) -> Result<Weights> {
        self.run.checkpoints().model()?.weights(task.untouched(&self.config, worker), &worker.group)
    }
}

impl Trained<Dataset> {
    pub fn model<'a>(&'a self, worker: &'a Worker) -> Result<(GnnTask<'a>, Weights)> {
        let task = GnnTask::new(&self.data, &self.config, worker)?;
        self.weights(&task, worker).map(|weights| (task, weights))
    }

    /// Whether it has other data than it was trained on.
    pub fn has_new_data(&self) -> Result<bool> {
        Ok(dataset::stored(self.run.folder())? != self.data.signature)
    }
}

impl Trained<TemporalData> {
    pub fn model<'a>(&'a self, worker: &'a Worker) -> Result<(TemporalTask<'a>, Weights)> {
        let task = TemporalTask::new(&self.data, &self.config, worker)?;
        self.weights(&task, worker).map(|weights| (task, weights))
    }

    pub fn has_new_data(&self) -> Result<bool> {
        Ok(temporal::dataset::stored(self.run.folder())? != self.data.signature)
    }
}

impl Trained<Graph> {
    /// For a command that serves knowledge graphs only.
    pub fn open(folder: &Path, opening: &Opening) -> Result<Self> {
        match AnyTrained::open(folder, opening, Spread::ALONE)? {
            AnyTrained::Triples(trained) => Ok(trained),
            _ => Err(Error::in_file(
                folder,
                "this run is a graph network, which has no ranks to combine",
            )),
        }
    }

    fn with_triples(run: Run, mut config: Config, has_other_data: bool) -> Result<Self> {
        let stored = Stored::open(run.folder())?;
        let (ignore, adopts) = (Some("none".into()), has_other_data && stored.is_copy());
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
        Ok(Self { run, config, data: graph })
    }

    pub fn model<'a>(&'a self, worker: &'a Worker) -> Result<(LinkTask<'a>, Weights)> {
        let task = LinkTask::new(&self.data, &self.config, worker);
        self.weights(&task, worker).map(|weights| (task, weights))
    }
}
