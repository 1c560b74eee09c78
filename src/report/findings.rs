//! What a run's model shows: its metrics, where it errs, and how it arranges its examples.

use super::confusion::Confusion;
use super::map::Map;
use crate::display::Display;
use crate::error::Result;
use crate::gnn::{Dataset, Outputs, Spread, Stage};
use crate::group::{Worker, Workers};
use crate::job::{AnyTrained, Evaluation, Opening, Trained};
use crate::learner::Metrics;
use crate::link::RelationMetrics;
use crate::stop::Stop;
use graphburn_data::graphs::Target;
use graphburn_data::triples::{Graph, Split};
use graphburn_data::{Labels, random::Key};
use std::collections::HashMap;
use std::path::Path;

const MAP_POINTS: usize = 1500;
/// A split with more triples × entities is judged by a sample, so that a page takes seconds.
const MAX_PAIRS: usize = 1 << 30;
const LEAST_SAMPLE: usize = 200;

pub struct Findings {
    /// By the split's name.
    pub metrics: Vec<(&'static str, Metrics)>,
    /// These two are of the first of those splits.
    pub relations: Vec<RelationMetrics>,
    pub confusion: Option<Confusion>,
    pub map: Map,
}

impl Findings {
    pub fn of(folder: &Path, opening: &Opening, workers: &Workers) -> Result<Self> {
        let mut trained = AnyTrained::open(folder, opening, Spread::over(workers))?;
        let (names, worker) = (trained.read_names()?.unwrap_or_default(), workers.alone());
        let (counts, sample) = match &trained {
            AnyTrained::Triples(Trained { data, .. }) => {
                let sample = (MAX_PAIRS / data.entities.count()).max(LEAST_SAMPLE);
                (data.splits.each_ref().map(|triples| triples.len()), Some(sample))
            }
            AnyTrained::Graphs(trained) => (trained.data.counts(), None),
            AnyTrained::Temporal(trained) => {
                (trained.data.aim.splits().clone().map(|range| range.len()), None)
            }
        };
        // A run that is for tuning leaves its test split unread.
        let is_shown = |&split: &Split| {
            counts[split as usize] > 0 && (split == Split::Valid || trained.config().eval.test)
        };
        let splits = Vec::from_iter([Split::Valid, Split::Test].into_iter().filter(is_shown));
        let (mut metrics, mut relations) = (Vec::new(), Vec::new());
        for split in splits.iter().rev() {
            let evaluation = Evaluation { split: Some(split.name()), sample, include_known: false };
            let verdict = evaluation.run(&trained, workers)?;
            metrics.insert(0, (verdict.split, verdict.metrics));
            relations = verdict.relations;
        }
        relations.iter_mut().for_each(|own| own.relation = names.of(&own.relation).into());

        let (mut map, confusion) = match &trained {
            AnyTrained::Triples(trained) => (entities(trained, &worker)?, None),
            AnyTrained::Graphs(trained) => examples(trained, splits.first().copied(), &worker)?,
            AnyTrained::Temporal(trained) => {
                let ((task, weights), labels) = (trained.model(&worker)?, trained.data.aim.ids());
                let all = task.latest(
                    &weights,
                    Stage::Embedding,
                    Display::watch("mapping", &Stop::default()),
                )?;
                let ids = chosen(labels);
                let values = ids.iter().flat_map(|&id| all.row(id as usize)).copied().collect();
                (Map::new(Outputs { values, ..all }, &ids, labels, "", |_| None), None)
            }
        };
        map.rename(&names);
        Ok(Self { metrics, relations, confusion, map })
    }
}

/// The same for all runs on the same data.
fn chosen(labels: &Labels) -> Vec<u32> {
    let count = labels.count() as u64;
    (0..count.min(MAP_POINTS as u64))
        .map(|index| Key::new(0).shuffled(index, count) as u32)
        .collect()
}

/// An entity has no class, but the relation that most often starts from it tells its kind.
fn entities(trained: &Trained<Graph>, worker: &Worker) -> Result<Map> {
    const MAX_TRIPLES: usize = 1 << 24;
    let (graph, (task, weights)) = (&trained.data, trained.model(worker)?);
    let ids = chosen(&graph.entities);
    let mut relations: HashMap<_, _> = ids.iter().map(|&id| (id, Vec::new())).collect();
    for [head, relation, _] in graph.triples(Split::Train).iter().take(MAX_TRIPLES) {
        relations.entry(head).and_modify(|own| own.push(relation));
    }
    relations.values_mut().for_each(|own| own.sort_unstable());
    let usual = |id| {
        let longest = relations[&id].chunk_by(u32::eq).max_by_key(|run| run.len());
        longest.map(|run| graph.relations.label(run[0]).into())
    };
    let rows = task.embeddings(&weights, &ids)?;
    let rows = Outputs { width: rows.dims()[1], values: rows.try_into_vec_as()? }.finite()?;
    Ok(Map::new(rows, &ids, &graph.entities, "the relation that most often starts from it", usual))
}

fn examples(
    trained: &Trained<Dataset>,
    split: Option<Split>,
    worker: &Worker,
) -> Result<(Map, Option<Confusion>)> {
    let (data, (task, weights), stop) = (&trained.data, trained.model(worker)?, Stop::default());
    let targets = data
        .targets()
        .filter(|targets| matches!(targets.kind, Target::Binary | Target::MultiClass));
    let classes = targets.map(|targets| &targets.outputs[0].classes);
    let class = |id| {
        let label = data.labels(id).first().filter(|label| !label.is_nan())?;
        classes?.get(*label as usize).cloned()
    };
    let ids = chosen(&data.ids);
    let rows = task.outputs(&weights, Stage::Embedding, &ids, Display::watch("mapping", &stop))?;
    let confusion = classes.zip(split).map(|(classes, split)| -> Result<_> {
        let outcomes = task.outcomes(&weights, split, Display::watch("evaluating", &stop))?;
        let class = |prediction| outcomes.class(&weights.calibration, 0, prediction) as usize;
        let pairs = outcomes.columns[0]
            .iter()
            .map(|&(label, prediction)| [label as usize, class(prediction)]);
        Ok(Confusion::new(classes, pairs.filter(|&[label, _]| label < classes.len())))
    });
    Ok((Map::new(rows, &ids, &data.ids, "its true class", class), confusion.transpose()?))
}
