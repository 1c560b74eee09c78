//! Opens a run to use its model.

use super::inputs;
use crate::config::{Config, Plugins};
use crate::error::{Error, Result};
use crate::eval::{Origin, Purpose, Reopening};
use crate::gnn::temporal::{Aim, TemporalData, TemporalTask};
use crate::gnn::{Dataset, GnnTask, Spread};
use crate::group::Worker;
use crate::learner::Task;
use crate::link::{LinkTask, source, store::Stored};
use crate::run::Run;
use crate::weights::Weights;
use graphburn_data::Names;
use graphburn_data::triples::{Graph, Split, Triples};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What is given in place of, or beside, what a run has stored.
#[derive(Default)]
pub struct Opening {
    /// Where the run's data is now; or new graphs, or other triples.
    pub data: Option<PathBuf>,
    pub names: Option<PathBuf>,
    /// How that data is laid out, as `KEY=VALUE`.
    pub layout: Vec<String>,
    pub purpose: Purpose,
    pub plugins: Plugins,
}

impl Opening {
    /// `own` is the config that the run was trained with.
    fn config(&self, run: &Run, own: &Config) -> Result<Config> {
        let mut layers = run.layers()?;
        layers.assignments(&self.layout)?.data(self.data.as_deref())?;
        layers.path("data.names", "--names", self.names.as_deref())?;
        inputs::adapt_layout(run, &mut layers)?;
        let mut config = layers.resolve()?;
        // Other triples may well have a split more than the run's.
        if !config.model.has_score() || config.data.is_where(&own.data) {
            run.recognise(&mut config.data);
        }
        Ok(config)
    }

    /// All that is read to open the runs in `folders` this way, and all that they were trained from.
    pub fn inputs(&self, folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let of_run = |folder: &PathBuf| {
            let run = Run::open(folder)?;
            let given =
                self.data.is_some().then(|| self.config(&run, &run.config()?)).transpose()?;
            Ok([
                inputs::of_run(&run)?,
                given.map_or(Vec::new(), |config| inputs::data_files(&config)),
            ]
            .concat())
        };
        let files = folders.iter().map(of_run).collect::<Result<Vec<_>>>()?;
        Ok(files.into_iter().flatten().chain(self.names.clone()).collect())
    }
}

pub struct Trained<Data> {
    run: Run,
    pub config: Config,
    pub data: Data,
    pub origin: Origin,
}

#[allow(clippy::large_enum_variant)]
pub enum AnyTrained {
    Triples(Trained<Graph>),
    Graphs(Trained<Dataset>),
    Temporal(Trained<TemporalData>),
}

impl AnyTrained {
    pub fn open(folder: &Path, opening: &Opening, spread: Spread) -> Result<Self> {
        let run = Run::open(folder)?;
        let own = run.config()?;
        let mut config = opening.config(&run, &own)?.plugged(&opening.plugins)?;
        if let Some(names) =
            config.data.names.take_if(|names| opening.names.is_none() && !names.exists())
        {
            tracing::warn!(
                "{} is gone, so labels stand in for names; --names says where it is now",
                names.display()
            );
        }
        let is_elsewhere = !config.data.is_where(&own.data);
        if config.model.has_score() {
            return Trained::with_triples(run, config, own, opening).map(Self::Triples);
        }
        if opening.data.is_none() {
            config.data.require_present()?;
        }
        let reopening = Some(Reopening { run: folder, is_elsewhere, purpose: opening.purpose });
        let trained = if config.model.cell().is_some() {
            let data = TemporalData::open(&config, reopening)?;
            Self::Temporal(Trained { run, config, origin: data.origin, data })
        } else {
            let data = Dataset::open(&config, reopening, spread)?;
            if !data.signature.encoding.has_features() && data.origin != Origin::Same {
                return Err(Error::in_file(
                    &config.data.path,
                    "the run has learned a row for each node of another graph",
                ));
            }
            Self::Graphs(Trained { run, config, origin: data.origin, data })
        };
        if trained.origin() == Origin::Edited {
            tracing::warn!(
                "the data has changed since the run was trained on it; what the run has learned from stays out of valid and test"
            );
        }
        Ok(trained)
    }

    pub fn origin(&self) -> Origin {
        match self {
            Self::Triples(trained) => trained.origin,
            Self::Graphs(trained) => trained.origin,
            Self::Temporal(trained) => trained.origin,
        }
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
}

impl Trained<TemporalData> {
    pub fn model<'a>(&'a self, worker: &'a Worker) -> Result<(TemporalTask<'a>, Weights)> {
        let task = TemporalTask::new(&self.data, &self.config, worker)?;
        self.weights(&task, worker).map(|weights| (task, weights))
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

    /// `own` is the config that it was trained with.
    fn with_triples(run: Run, mut config: Config, own: Config, opening: &Opening) -> Result<Self> {
        let stored = Stored::open(run.folder())?;
        let ignore = Some("none".into());
        let adopts = opening.data.is_some() && stored.is_copy();
        if !stored.has_features() {
            config.data.features = ignore.clone();
        }
        // Other triples may come without the features, which then are where they were.
        let is_apart = adopts && !matches!(source::features(&config), Ok(Some(_)));
        let mut data = stored.into_graph(if is_apart { &own } else { &config })?;
        let mut origin = Origin::Same;
        if adopts {
            let mut config = config.clone();
            config.data.features = ignore;
            let mut other = source::read(&config)?;
            // A run of format 1 has not read the split in its file.
            other.has_own_split &=
                data.has_own_split || config.data.path.is_dir() || !data.has_triples_of(&other);
            origin = adopt(&mut data, &other, opening.purpose).map_err(|cause| {
                Error::in_file(
                    &config.data.path,
                    format!("the run was trained on other data: {cause}"),
                )
            })?;
        }
        Ok(Self { run, config, data, origin })
    }

    pub fn model<'a>(&'a self, worker: &'a Worker) -> Result<(LinkTask<'a>, Weights)> {
        let task = LinkTask::new(&self.data, &self.config, worker);
        self.weights(&task, worker).map(|weights| (task, weights))
    }
}

/// Makes the triples of `other` those that are asked about. The run's own still count as known.
fn adopt(graph: &mut Graph, other: &Graph, purpose: Purpose) -> Result<Origin, String> {
    let splits = graph.translate(other)?;
    let is_alike = |(own, other): (&Triples, &Vec<_>)| {
        HashSet::from_iter(own.iter()) == other.iter().copied().collect::<HashSet<_>>()
    };
    if graph.has_triples_of(other)
        && (!other.has_own_split || graph.splits.iter().zip(&splits).all(is_alike))
    {
        return Ok(Origin::Same);
    }
    let (origin, [train, valid, test]) = match splits {
        splits if other.has_own_split => (Origin::Other, splits),
        splits => (Origin::Whole, [Vec::new(), Vec::new(), splits.concat()]),
    };
    let mut asked: HashSet<_> = valid.iter().chain(&test).collect();
    let leaks = graph.triples(Split::Train).iter().filter(|triple| asked.remove(triple)).count();
    if leaks > 0 && purpose == Purpose::Evaluate {
        tracing::warn!(
            "the run trained on {leaks} of these triples, a leak which inflates the metrics"
        );
    }
    let known = graph.splits.iter().flat_map(Triples::iter).chain(train).collect();
    graph.splits = [known, valid.into(), test.into()];
    Ok(origin)
}
