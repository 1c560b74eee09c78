//! A knowledge graph as a path network reads it.

use super::pretrained::{self, Pretrained};
use super::settings::Hide;
use super::shape::Shape;
use super::{PathModel, Settings};
use crate::cluster::Worker;
use crate::config::{Ineffective, space::Spread};
use crate::error::{Error, Result};
use crate::store::Inheritance;
use crate::task::triples::{Evidence, TripleData, TriplePredictor, source, store};
use crate::task::{Dataset, Origin, Predictor, Reading, SavedModel, Suggestion, Task, shapes_data};
use crate::train::Objective;
use graphburn_data::Labels;
use graphburn_data::triples::{Graph, Neighbours, Reach, Triples};
use graphburn_models::paths::{PathConfig, PathNetwork, RelationGraph, RelationRows};
use std::path::Path;
use std::sync::Arc;

/// Each relation has maps of its own in every layer, or in ULTRA an edge to perhaps every other.
const MAX_RELATIONS: usize = 4096;
/// ULTRA computes a state for every entity in every layer of every query.
const MAX_ULTRA_ENTITIES: usize = 1 << 20;

/// The facts that messages run along.
pub struct Facts {
    pub neighbours: Neighbours,
    /// Empty, unless the model reads it.
    pub relations: RelationGraph,
}

impl Facts {
    fn new(settings: &Settings, graph: &Graph, splits: &[Triples]) -> Self {
        let neighbours = Neighbours::new(graph, splits);
        let edges = if settings.is_ultra() { neighbours.relation_graph() } else { Vec::new() };
        Self {
            relations: RelationGraph { kinds: neighbours.kinds(), edges: edges.into() },
            neighbours,
        }
    }
}

pub struct PathData {
    pub settings: Settings,
    pub triples: TripleData,
    pub shape: Shape,
    pub network: PathNetwork,
    training: Facts,
    /// Those of all splits, if the run answers questions and has split the triples itself.
    all: Option<Facts>,
    pretrained: Option<Pretrained>,
}

impl PathData {
    /// With no `shape`, it fits one to `graph`.
    pub fn new(settings: Settings, graph: Graph, shape: Option<Shape>) -> Result<Self> {
        check_size(&settings, &graph)?;
        let training = Facts::new(&settings, &graph, &graph.splits[..1]);
        let shape = shape.unwrap_or_else(|| Shape::fit(&settings, &graph, &training.neighbours));
        Ok(Self {
            network: network(&settings, shape, &training.neighbours),
            triples: TripleData::new(settings.triples.clone(), graph)?,
            settings,
            shape,
            training,
            all: None,
            pretrained: None,
        })
    }

    /// The `given` graph, or else the one that `settings` name.
    pub fn to_train(settings: &Settings, given: Option<Graph>, reading: Reading) -> Result<Self> {
        let run = reading.earlier.map(|(run, _)| run.folder());
        let graph = match reading.earlier {
            Some((run, trained)) => source::resumed(run, trained, &settings.triples, given)?,
            None => given.map_or_else(|| source::read(&settings.triples), Ok)?,
        };
        let data = Self::new(settings.clone(), graph, run.map(Shape::read).transpose()?)?;
        let pretrained = settings.weights.as_deref().map(|weights| match run {
            Some(run) => Pretrained::of_run(run, &data.network.parameters),
            None => Pretrained::read(weights, &data.network.parameters),
        });
        Ok(Self { pretrained: pretrained.transpose()?, ..data })
    }

    /// Lets a user's own questions read the triples that were held out only to measure the model.
    pub fn with_all_facts(self) -> Self {
        let graph = &self.triples.graph;
        let is_split_here =
            !graph.has_own_split || self.settings.triples.config.data.splits_by_time();
        Self {
            all: is_split_here.then(|| Facts::new(&self.settings, graph, &graph.splits)),
            ..self
        }
    }

    pub fn facts(&self, evidence: Evidence) -> &Facts {
        self.all.as_ref().filter(|_| evidence == Evidence::All).unwrap_or(&self.training)
    }

    pub fn reach(&self) -> Reach {
        Reach { layers: self.shape.layers, max_edges: self.settings.max_edges }
    }

    /// Tells the user what it holds, and what it has fitted.
    pub fn announce(&self) {
        self.triples.announce();
        if let Some(public) = self.settings.weights.as_deref().and_then(pretrained::public) {
            tracing::info!("{}: {}", public.name, public.about);
        }
        let hidden = match self.shape.hide {
            Hide::Triple => "its own triple",
            Hide::Pair => "any triple between its two entities",
        };
        tracing::info!(
            "paths: up to {} edges long; a training query does not see {hidden}",
            self.shape.layers
        );
    }
}

fn network(settings: &Settings, shape: Shape, neighbours: &Neighbours) -> PathNetwork {
    let Settings { query_dim, has_frequencies, .. } = *settings;
    let relations = match settings.is_ultra() {
        true => RelationRows::Computed,
        false => RelationRows::Learned { kinds: neighbours.kinds(), query_dim, has_frequencies },
    };
    PathConfig { dim: settings.triples.config.dim, layers: shape.layers, relations }.init()
}

fn check_size(settings: &Settings, graph: &Graph) -> Result<()> {
    let most_entities = if settings.is_ultra() { MAX_ULTRA_ENTITIES } else { usize::MAX };
    let counts = [
        (
            "triples",
            graph.splits.iter().map(Triples::len).sum(),
            Neighbours::MAX_TRIPLES,
            "complex",
        ),
        ("relations", graph.relations.count(), MAX_RELATIONS, "complex"),
        ("entities", graph.entities.count(), most_entities, "paths"),
    ];
    match counts.into_iter().find(|(_, count, most, _)| count > most) {
        Some((noun, count, most, preset)) => Err(Error::in_file(
            &settings.triples.config.data.path,
            format!(
                "it has {count} {noun}, and the limit of this model is {most}; {preset}.toml takes more"
            ),
        )),
        None => Ok(()),
    }
}

impl Dataset for PathData {
    fn objective(self: Arc<Self>, worker: &Worker) -> Result<Box<dyn Objective>> {
        Ok(Box::new(PathModel::new(self, worker)))
    }

    fn predictor(
        self: Arc<Self>,
        worker: &Worker,
        saved: &SavedModel,
    ) -> Result<Box<dyn Predictor>> {
        let model = PathModel::new(self, worker);
        Ok(Box::new(TriplePredictor {
            weights: saved.weights(&model, worker)?,
            model: Box::new(model),
        }))
    }

    fn digest(&self) -> Vec<u64> {
        self.triples
            .digest()
            .into_iter()
            .chain(self.pretrained.iter().map(Pretrained::digest))
            .collect()
    }

    fn store(&self, run: &Path) -> Result<()> {
        store::write(run, &self.triples.graph, &[])?;
        self.shape.write(run)?;
        self.pretrained.iter().try_for_each(|weights| weights.write(run))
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
        self.triples.ineffective_keys()
    }

    fn inheritance(&self) -> Result<Option<Inheritance>> {
        self.pretrained.as_ref().map(Pretrained::inheritance).transpose()
    }

    fn search_space(&self) -> Vec<(&'static str, Spread)> {
        match self.settings.is_ultra() {
            true => vec![("train.steps", Spread::Among(&[25.0, 50.0, 100.0, 200.0, 400.0, 800.0]))],
            false => vec![
                ("train.weight_decay", Spread::DECAY),
                ("model.dim", Spread::Times(&[0.5, 1.5, 2.0])),
                ("model.layers", Spread::Among(&[2.0, 3.0, 4.0, 5.0, 6.0])),
            ],
        }
    }

    fn adopt(&mut self, task: &dyn Task) -> Result<()> {
        let settings: &Settings = task.settings();
        let fixed =
            |own: &Settings| Some((own.weights.clone()?, own.layers, own.triples.config.dim));
        if fixed(settings) != fixed(&self.settings) {
            return Err(shapes_data(
                "with pretrained weights, each of model.weights, model.layers and model.dim",
            ));
        }
        self.shape = Shape::fit(settings, &self.triples.graph, &self.training.neighbours);
        self.network = network(settings, self.shape, &self.training.neighbours);
        self.settings = settings.clone();
        self.triples.settings = settings.triples.clone();
        Ok(())
    }

    fn suggestion(&self) -> Option<Suggestion> {
        let mut suggestion = self.triples.suggestion()?;
        suggestion.flags.push("--explain".into());
        Some(suggestion)
    }
}
