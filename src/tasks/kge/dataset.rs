//! A knowledge graph with the settings that it is learned under.

use super::ancestry::Ancestry;
use super::{KgeModel, Settings, inheritance};
use crate::cluster::Worker;
use crate::config::{Ineffective, space::Spread};
use crate::error::Result;
use crate::store::Inheritance;
use crate::task::triples::{TripleData, TriplePredictor, source, store};
use crate::task::{Dataset, Origin, Predictor, Reading, SavedModel, Suggestion, Task, shapes_data};
use crate::train::Objective;
use graphburn_data::Labels;
use graphburn_data::triples::{Graph, Hashes};
use graphburn_kernels::Metric;
use std::path::Path;
use std::sync::Arc;

pub struct KgeData {
    pub settings: Settings,
    pub triples: TripleData,
    /// The triples that a new run's ancestors trained on and it does not.
    inherited: Vec<Hashes>,
}

impl KgeData {
    pub fn new(settings: Settings, graph: Graph) -> Result<Self> {
        Ok(Self {
            triples: TripleData::new(settings.triples.clone(), graph)?,
            settings,
            inherited: Vec::new(),
        })
    }

    /// The `given` graph, or else the one that `settings` name, split as this run must have it.
    pub fn to_train(settings: &Settings, given: Option<Graph>, reading: Reading) -> Result<Self> {
        if let Some((run, trained)) = reading.earlier {
            return Self::new(
                settings.clone(),
                source::resumed(run, trained, &settings.triples, given)?,
            );
        }
        let mut graph = given.map_or_else(|| source::read(&settings.triples), Ok)?;
        let mut inherited = Vec::new();
        if let Some(ancestry) = Ancestry::of(settings)? {
            let focus = settings.triples.focus(&graph)?;
            ancestry.split(&mut graph, &focus, &settings.triples.config);
            inherited = ancestry.beyond(&graph);
        }
        Ok(Self { inherited, ..Self::new(settings.clone(), graph)? })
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
        Ok(Box::new(TriplePredictor {
            weights: saved.weights(&model, worker)?,
            model: Box::new(model),
        }))
    }

    fn digest(&self) -> Vec<u64> {
        self.triples.digest()
    }

    fn store(&self, run: &Path) -> Result<()> {
        store::write(run, &self.triples.graph, &self.inherited)
    }

    fn first_change(&self, run: &Path) -> Result<Option<String>> {
        store::Stored::open(run)?.first_change(&self.triples.graph)
    }

    fn labels_mut(&mut self) -> Vec<&mut Labels> {
        self.triples.labels_mut()
    }

    fn origin(&self) -> Origin {
        self.triples.origin
    }

    fn ineffective_keys(&self) -> Vec<Ineffective> {
        const KEYS: [&str; 4] =
            ["model.projection", "model.feature_dropout", "model.feature_scale", "loss.l3"];
        let mut keys = self.triples.ineffective_keys();
        if self.triples.graph.features.is_none() {
            keys.extend(Ineffective::all(&KEYS, "entities with features, and these have none"));
        }
        keys
    }

    fn inheritance(&self) -> Result<Option<Inheritance>> {
        let from = |run| inheritance::inheritance(run, &self.triples.graph, &self.settings);
        self.settings.init_from.as_deref().map(from).transpose()
    }

    fn search_space(&self) -> Vec<(&'static str, Spread)> {
        let mut space = vec![
            ("train.batch_size", Spread::Times(&[0.125, 0.25, 0.5, 2.0])),
            ("model.dim", Spread::SIZE),
            ("model.dropout", Spread::Among(&[0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5])),
            ("model.norm", Spread::Among(&[1.0, 2.0])),
            ("loss.margin", Spread::Times(&[0.25, 0.5, 0.75, 1.5, 2.0, 3.0])),
            ("loss.temperature", Spread::Among(&[0.0, 0.5, 1.0, 2.0, 4.0])),
            ("loss.relation_prediction", Spread::Among(&[0.0, 0.05, 0.25, 1.0])),
        ];
        if self.settings.model.score.metric() == Metric::Dot {
            space.push(("loss.n3", Spread::Among(&[0.0, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1])));
        }
        space
    }

    fn adopt(&mut self, task: &dyn Task) -> Result<()> {
        let settings: &Settings = task.settings();
        if settings.init_from != self.settings.init_from {
            return Err(shapes_data("train.init_from"));
        }
        self.settings = settings.clone();
        self.triples.settings = settings.triples.clone();
        Ok(())
    }

    fn suggestion(&self) -> Option<Suggestion> {
        self.triples.suggestion()
    }
}
