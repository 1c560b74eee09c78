//! A knowledge graph with the settings that it is learned under.

use super::ancestry::Ancestry;
use super::predictor::KgePredictor;
use super::{KgeModel, Settings, inheritance, source, store, suggestion};
use crate::cluster::Worker;
use crate::config::Ineffective;
use crate::error::Result;
use crate::store::Inheritance;
use crate::task::{Dataset, Origin, Predictor, Reading, SavedModel, Suggestion};
use crate::train::Objective;
use graphburn_data::Labels;
use graphburn_data::triples::{Focus, Graph, Hashes, Metagraphs, Protocol, Triples};
use std::path::Path;
use std::sync::Arc;

pub struct KgeData {
    pub settings: Settings,
    pub graph: Arc<Graph>,
    /// The kinds that each relation joins, if entities have kinds.
    pub metagraphs: Option<Arc<Metagraphs>>,
    /// The queries that the user asks about.
    pub focus: Focus,
    pub origin: Origin,
    /// The triples that the run was trained on, if `graph` has been given others.
    pub trained: Option<Arc<Triples>>,
    /// The triples that a new run's ancestors trained on and it does not.
    inherited: Vec<Hashes>,
}

impl KgeData {
    pub fn new(settings: Settings, graph: Graph) -> Result<Self> {
        Ok(Self {
            focus: settings.focus(&graph)?,
            settings,
            metagraphs: graph.metagraphs().map(Arc::new),
            graph: graph.into(),
            origin: Origin::Same,
            trained: None,
            inherited: Vec::new(),
        })
    }

    /// The `given` graph, or else the one that `settings` name, split as this run must have it.
    pub fn to_train(settings: &Settings, given: Option<Graph>, reading: Reading) -> Result<Self> {
        if let Some((run, trained)) = reading.earlier {
            return Self::new(settings.clone(), source::resumed(run, trained, settings, given)?);
        }
        let mut graph = given.map_or_else(|| source::read(settings), Ok)?;
        let mut inherited = Vec::new();
        if let Some(ancestry) = Ancestry::of(settings)? {
            let focus = settings.focus(&graph)?;
            ancestry.split(&mut graph, &focus, &settings.config);
            inherited = ancestry.beyond(&graph);
        }
        Ok(Self { inherited, ..Self::new(settings.clone(), graph)? })
    }

    /// The same for a run on the `trained` triples that is asked about data of this `origin`.
    pub fn with_origin(self, origin: Origin, trained: Triples) -> Self {
        Self { origin, trained: Some(trained.into()), ..self }
    }
}

impl Dataset for KgeData {
    fn objective(self: Arc<Self>, worker: &Worker) -> Result<Box<dyn Objective>> {
        let model = KgeModel::new(&self, worker);
        model.check_step_size()?;
        Ok(Box::new(model))
    }

    fn predictor(
        self: Arc<Self>,
        worker: &Worker,
        saved: &SavedModel,
    ) -> Result<Box<dyn Predictor>> {
        let model = KgeModel::new(&self, worker);
        Ok(Box::new(KgePredictor { weights: saved.weights(&model, worker)?, model }))
    }

    fn digest(&self) -> Vec<u64> {
        let Graph { entities, splits, features, .. } = &*self.graph;
        let features = features.iter().map(|features| features.digest);
        splits
            .iter()
            .map(Triples::digest)
            .chain(features)
            .chain([entities.count() as u64])
            .collect()
    }

    fn store(&self, run: &Path) -> Result<()> {
        store::write(run, &self.graph, &self.inherited)
    }

    fn first_change(&self, run: &Path) -> Result<Option<String>> {
        store::Stored::open(run)?.first_change(&self.graph)
    }

    fn labels_mut(&mut self) -> Vec<&mut Labels> {
        let graph = Arc::make_mut(&mut self.graph);
        vec![&mut graph.entities, &mut graph.relations]
    }

    fn origin(&self) -> Origin {
        self.origin
    }

    fn ineffective_keys(&self) -> Vec<Ineffective> {
        const KEYS: [&str; 4] =
            ["model.projection", "model.feature_dropout", "model.feature_scale", "loss.l3"];
        let data = &self.settings.config.data;
        let mut keys = Vec::from_iter(Ineffective::fractions(
            self.graph.has_own_split && !data.splits_by_time(),
        ));
        let is_of_tables = !data.is_sample() && self.graph.protocol == Protocol::Filtered;
        keys.extend(Ineffective::table_keys(is_of_tables, &["data.label"]));
        if !data.splits_by_time() {
            let of_times = ["data.time", "data.time_unit", "data.date_order", "data.decimal"];
            keys.extend(Ineffective::all(&of_times, "the times that data.split_by goes by"));
        }
        if self.graph.features.is_none() {
            keys.extend(Ineffective::all(&KEYS, "entities with features, and these have none"));
        }
        keys
    }

    fn inheritance(&self) -> Result<Option<Inheritance>> {
        let from = |run| inheritance::inheritance(run, &self.graph, &self.settings);
        self.settings.init_from.as_deref().map(from).transpose()
    }

    fn suggestion(&self) -> Option<Suggestion> {
        suggestion::for_graph(&self.graph, &self.focus)
    }
}
