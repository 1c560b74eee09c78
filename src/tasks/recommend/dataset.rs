//! The interactions that the settings name.

use super::predictor::RecommendPredictor;
use super::{Recommender, Settings, store};
use crate::cluster::Worker;
use crate::config::{Ineffective, space::Spread};
use crate::error::{Error, Result};
use crate::eval::Counts;
use crate::task::{Dataset, Predictor, SavedModel, Suggestion, Task};
use crate::train::Objective;
use graphburn_data::graphs::{self, Graphs, Level, Options, SplitTable};
use graphburn_data::table::Format;
use graphburn_data::{Interactions, Labels, random::Key, triples::Split};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct RecommendData {
    pub settings: Settings,
    pub interactions: Interactions,
    /// How many users each item has in training.
    pub popularity: Counts,
}

fn options(settings: &Settings) -> Options<'_> {
    Options {
        format: Format { truth: settings.truth.clone(), ..settings.config.data.format.clone() },
        edges: settings.edges.as_deref(),
        labels: settings.truth.as_slice(),
        features: Some(Path::new("none")),
        split_table: SplitTable::Edges,
        ..Options::default()
    }
}

/// The files and folders that [`read`] reads.
pub fn files(settings: &Settings) -> Result<Vec<PathBuf>> {
    Ok(graphs::files(&settings.config.data.location(), &options(settings))?)
}

pub fn read_graph(settings: &Settings) -> Result<Graphs> {
    if settings.config.data.format.bipartite == Some(false) {
        return Err(Error::input(
            "data.bipartite is false, but a recommender's users and items are two kinds",
        ));
    }
    Ok(graphs::read(&settings.config.data.location(), &options(settings))?)
}

pub fn read(settings: &Settings) -> Result<Interactions> {
    let config = &settings.config;
    if config.data.is_sample() {
        return Ok(Interactions::sample(&config.splitter()));
    }
    let fault = |cause: &str| Error::in_file(&config.data.path, cause);
    let graph = read_graph(settings)?;
    if graph.level == Level::Graph {
        return Err(fault(
            "these are many graphs, and a recommender needs a table of users and their items",
        ));
    } else if config.data.splits_by_time() && graph.times.is_none() {
        return Err(fault("data.split_by needs a time, and this data has none"));
    }
    tracing::info!("data: {}", graph.inspect());
    let unused =
        Vec::from_iter(graph.edge_attributes.iter().map(|attribute| attribute.name.as_str()));
    if !unused.is_empty() {
        tracing::warn!(
            "each row counts as one sign of interest, whatever it has in: {}",
            unused.join(", ")
        );
    }
    Interactions::new(&graph, &config.splitter()).map_err(|cause| fault(&cause))
}

impl RecommendData {
    pub fn new(settings: Settings, interactions: Interactions) -> Self {
        let mut counts =
            Vec::from_iter((0..interactions.items.count() as u32).map(|item| [item, 0]));
        interactions.splits[0].iter().for_each(|&[_, item]| counts[item as usize][1] += 1);
        Self { settings, interactions, popularity: Counts::new(counts) }
    }

    /// The number of the first item's row. Those before it are the users'.
    pub fn first_item(&self) -> u32 {
        self.interactions.users.count() as u32
    }

    pub fn nodes(&self) -> usize {
        self.interactions.users.count() + self.interactions.items.count()
    }

    pub fn has_examples(&self, split: Split) -> bool {
        !self.interactions.splits[split as usize].is_empty()
    }

    /// Whether training has any item of `user`.
    pub fn has_history(&self, user: u32) -> bool {
        !self.interactions.of(user, Split::Train).is_empty()
    }

    /// Its sizes, in a line.
    pub fn describe(&self) -> String {
        let Interactions { users, items, kinds: [user, item], splits, .. } = &self.interactions;
        let [train, valid, test] = splits.each_ref().map(Vec::len);
        let origin = self
            .settings
            .config
            .data
            .is_sample()
            .then(|| format!("{}: ", Interactions::ABOUT_SAMPLE));
        format!(
            "{}{} users ({user}) and {} items ({item}); {train} train, {valid} valid and {test} test interactions",
            origin.unwrap_or_default(),
            users.count(),
            items.count()
        )
    }
}

impl Dataset for RecommendData {
    fn objective(self: Arc<Self>, worker: &Worker) -> Result<Box<dyn Objective>> {
        Ok(Box::new(Recommender::new(self, worker)?))
    }

    fn predictor(
        self: Arc<Self>,
        worker: &Worker,
        saved: &SavedModel,
    ) -> Result<Box<dyn Predictor>> {
        let model = Recommender::new(self, worker)?;
        let weights = saved.weights(&model, worker)?;
        Ok(Box::new(RecommendPredictor::new(model, weights)?))
    }

    fn digest(&self) -> Vec<u64> {
        let add = |key: Key, &[user, item]: &[u32; 2]| key.at(user.into()).at(item.into());
        let splits =
            self.interactions.splits.iter().map(|pairs| pairs.iter().fold(Key::new(0), add).bits());
        splits.chain([self.nodes() as u64]).collect()
    }

    fn store(&self, run: &Path) -> Result<()> {
        store::write(run, &self.interactions)
    }

    fn first_change(&self, run: &Path) -> Result<Option<String>> {
        Ok((store::read(run)? != self.interactions)
            .then(|| "its interactions, their order or their split differ".into()))
    }

    fn labels_mut(&mut self) -> Vec<&mut Labels> {
        vec![&mut self.interactions.items]
    }

    fn ineffective_keys(&self) -> Vec<Ineffective> {
        let given = Ineffective::fractions(true).zip(self.interactions.is_given);
        let given = given.filter_map(|(key, is_given)| is_given.then_some(key));
        given
            .chain(Ineffective::table_keys(!self.settings.config.data.is_sample(), &["data.label"]))
            .collect()
    }

    fn search_space(&self) -> Vec<(&'static str, Spread)> {
        vec![
            ("model.dim", Spread::SIZE),
            ("model.layers", Spread::Among(&[1.0, 2.0, 3.0, 4.0])),
            ("model.own_share", Spread::Among(&[0.0, 0.1, 0.2, 0.35, 0.5])),
            ("loss.l2", Spread::Among(&[0.0, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1])),
        ]
    }

    fn adopt(&mut self, task: &dyn Task) -> Result<()> {
        self.settings = task.settings::<Settings>().clone();
        Ok(())
    }

    fn suggestion(&self) -> Option<Suggestion> {
        let user = self.interactions.users.label(self.interactions.splits[0][0][0]);
        Some(Suggestion {
            purpose: "Ask for one user's items".into(),
            flags: vec!["--user".into(), user.into()],
        })
    }
}
