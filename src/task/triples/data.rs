//! A knowledge graph with the question that is asked of it.

use super::candidates::End;
use super::{TripleSettings, suggestion};
use crate::config::Ineffective;
use crate::error::Result;
use crate::eval::Counts;
use crate::task::{Origin, Suggestion};
use graphburn_data::Labels;
use graphburn_data::triples::{Focus, Graph, Inspection, Metagraphs, Protocol, Split, Triples};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub struct TripleData {
    pub settings: TripleSettings,
    pub graph: Arc<Graph>,
    /// The kinds that each relation joins, if entities have kinds.
    pub(super) metagraphs: Option<Arc<Metagraphs>>,
    /// The queries that the user asks about.
    pub focus: Focus,
    pub origin: Origin,
    /// The triples that the model has learned from, if those are not the training triples of `graph`.
    pub trained: Option<Arc<Triples>>,
    /// How often training has each answer, for the ends of relations that were evaluated.
    pub(super) answer_counts: Mutex<BTreeMap<End, Counts>>,
}

impl TripleData {
    pub fn new(settings: TripleSettings, graph: Graph) -> Result<Self> {
        Ok(Self {
            focus: settings.focus(&graph)?,
            settings,
            metagraphs: graph.metagraphs().map(Arc::new),
            graph: graph.into(),
            origin: Origin::Same,
            trained: None,
            answer_counts: Mutex::default(),
        })
    }

    /// The same data for one more worker, who waits for no other's counts.
    pub fn for_worker(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            graph: self.graph.clone(),
            metagraphs: self.metagraphs.clone(),
            focus: self.focus.clone(),
            origin: self.origin,
            trained: self.trained.clone(),
            answer_counts: Mutex::default(),
        }
    }

    /// The triples that the model knows.
    pub(super) fn trained(&self) -> &Triples {
        self.trained.as_deref().unwrap_or(self.graph.triples(Split::Train))
    }

    /// Tells the user what it holds.
    pub fn announce(&self) {
        let inspection = Inspection::of(&self.graph);
        if self.settings.config.data.is_sample() {
            tracing::info!("data: a generated catalogue of clothes, with {inspection}");
        } else {
            tracing::info!("data: {inspection}");
            inspection.warn();
        }
    }

    /// Numbers that differ if the data does.
    pub fn digest(&self) -> Vec<u64> {
        let Graph { entities, splits, features, .. } = &*self.graph;
        let features = features.iter().map(|features| features.digest);
        splits
            .iter()
            .map(Triples::digest)
            .chain(features)
            .chain([entities.count() as u64])
            .collect()
    }

    pub fn labels_mut(&mut self) -> Vec<&mut Labels> {
        let graph = Arc::make_mut(&mut self.graph);
        vec![&mut graph.entities, &mut graph.relations]
    }

    /// The `data` keys that can change nothing on it.
    pub fn ineffective_keys(&self) -> Vec<Ineffective> {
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
        keys
    }

    pub fn suggestion(&self) -> Option<Suggestion> {
        suggestion::for_graph(&self.graph, &self.focus)
    }
}
