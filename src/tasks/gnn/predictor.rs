//! A trained network, ready for questions.

use super::{Examples, GnnData, GnnModel, answers};
use crate::error::{Error, Result};
use crate::eval::{LazyIndex, Outputs, Stage};
use crate::report::{Confusion, Findings, Map, Section};
use crate::store::Weights;
use crate::task::{
    Answer, Evaluation, EvaluationRequest, Form, LinkPredictor, Predictor, Question,
};
use crate::task::{evaluate_splits, export};
use graphburn_data::graphs::{Level, Links, Target};
use graphburn_data::{Labels, Names, triples::Split};
use serde_json::json;
use std::path::Path;
use std::sync::OnceLock;

pub struct GnnPredictor {
    model: GnnModel,
    weights: Weights,
    /// The examples of each split and last of all, with their results. The first question about one computes them.
    results: [OnceLock<(Vec<u32>, Outputs)>; 4],
    /// The links in order: as source and target, and as target and source.
    known_links: OnceLock<[Vec<[u32; 2]>; 2]>,
    indexes: [LazyIndex; 2],
}

impl GnnPredictor {
    pub fn new(model: GnnModel, weights: Weights) -> Self {
        Self {
            model,
            weights,
            results: Default::default(),
            known_links: OnceLock::new(),
            indexes: Default::default(),
        }
    }

    fn outputs(&self, stage: Stage, examples: &[u32], job: &str) -> Result<Outputs> {
        self.model.outputs(&self.weights, stage, examples, self.model.worker.monitor.watch(job))
    }

    /// The examples of `split`, or else all of the kinds that have labels, with their results.
    fn results(&self, split: Option<Split>) -> Result<&(Vec<u32>, Outputs)> {
        let kept = &self.results[split.map_or(3, |split| split as usize)];
        if let Some(results) = kept.get() {
            return Ok(results);
        }
        let examples: Vec<u32> = match split {
            Some(split) => self.model.labelled(split)?.into(),
            None => {
                let GnnData { ids, signature, .. } = &*self.model.data;
                let labelled = &signature.encoding.labelled_kinds;
                let is_asked = |&example: &u32| {
                    labelled.is_empty()
                        || ids
                            .kind(example)
                            .is_none_or(|kind| labelled.iter().any(|own| own == kind))
                };
                self.model.all_examples().into_iter().filter(is_asked).collect()
            }
        };

        let results = match self.model.data.examples {
            Examples::Links(_) => self
                .model
                .link_rows(&self.weights, self.model.worker.monitor.watch("predicting"))?,
            _ => self.outputs(Stage::Result, &examples, "predicting")?,
        };
        Ok(kept.get_or_init(|| (examples, results)))
    }

    fn links<'a>(&'a self, links: &'a Links) -> Result<LinkPredictor<'a>> {
        let known = self.known_links.get_or_init(|| {
            [0, 1].map(|end| {
                let pairs = links.splits.iter().flatten();
                let ways =
                    pairs.flat_map(|pair| [[pair[end], pair[1 - end]], [pair[1 - end], pair[end]]]);
                let mut pairs = Vec::from_iter(ways.step_by(if links.is_directed { 2 } else { 1 }));
                pairs.sort_unstable();
                pairs
            })
        });
        Ok(LinkPredictor {
            ids: &self.model.data.ids,
            rows: &self.results(None)?.1,
            known: known.each_ref().map(Vec::as_slice),
            metagraph: &links.metagraph,
            calibration: &self.weights.calibration,
            config: &self.model.data.settings.config,
            indexes: &self.indexes,
            worker: &self.model.worker,
        })
    }

    /// What an example is called.
    fn noun(&self) -> &'static str {
        if self.model.data.level() == Level::Graph { "graph" } else { "node" }
    }

    /// The place of the example `label` among `examples`, which are in order.
    fn place(&self, label: &str, examples: &[u32]) -> Result<usize> {
        let ids = &self.model.data.ids;
        let labelled = &self.model.data.signature.encoding.labelled_kinds;
        let number = |name: &String| Some(ids.kinds()?.names.get_index_of(name)? as u32);
        let likely = labelled.iter().filter_map(number).collect();
        let example = ids.find_asked(self.noun(), label, &likely).map_err(Error::input)?;
        examples.binary_search(&example).map_err(|_| {
            let kinds = labelled.join("` or `");
            Error::input(format!("`{label}` is no `{kinds}`, and only those have labels"))
        })
    }

    /// The names of the classes, if each example has exactly one.
    fn classes(&self) -> Option<&[String]> {
        let targets = self.model.data.targets()?;
        matches!(targets.kind, Target::Binary | Target::MultiClass)
            .then(|| &targets.outputs[0].classes[..])
    }

    fn confusion(&self, classes: &[String], split: Split) -> Result<Confusion> {
        let watch = self.model.worker.monitor.watch("evaluating");
        let outcomes = self.model.outcomes(&self.weights, split, watch)?;
        let class = |prediction| outcomes.class(&self.weights.calibration, 0, prediction) as usize;
        let pairs = outcomes.columns[0].iter().map(|it| [it.label as usize, class(it.prediction)]);
        Ok(Confusion::new(classes, pairs.filter(|&[label, _]| label < classes.len())))
    }

    fn map(&self, names: &Names) -> Result<Map> {
        let data = &self.model.data;
        let class = |id| {
            let label = data.labels(id).first().filter(|label| !label.is_nan())?;
            self.classes()?.get(*label as usize).cloned()
        };
        let ids = Map::chosen(&data.ids);
        let rows = self.outputs(Stage::Embedding, &ids, "mapping")?;
        Ok(Map::new(rows, &ids, &data.ids, names, "its true class", class))
    }
}

impl Predictor for GnnPredictor {
    fn has_examples(&self, split: Split) -> bool {
        self.model.data.has_examples(split)
    }

    fn evaluate(&self, request: &EvaluationRequest) -> Result<Evaluation> {
        let split = request.split_alone()?;
        let watch = self.model.worker.monitor.watch("evaluating");
        Ok(Evaluation::new(split, self.model.evaluate(&self.weights, split, watch)?))
    }

    fn answer(&self, question: &Question) -> Result<Answer<'_>> {
        let data = &self.model.data;
        if let Examples::Links(links) = &data.examples {
            return self.links(links)?.answer(question);
        }
        question.accept_only(&["--head", "--split"])?;
        let targets = data.targets().expect("these are no links");
        let (examples, rows) = self.results(question.named_split()?)?;
        let places = match &question.head {
            Some(label) => self.place(label, examples).map(|place| place..place + 1)?,
            None => 0..examples.len(),
        };
        let results = places.map(|place| (examples[place], rows.row(place)));
        Ok(answers::labels(targets, &data.ids, results, &self.weights.calibration))
    }

    fn answer_alike(&self, questions: &[&Question]) -> Result<Vec<Result<Answer<'_>>>> {
        Ok(match &self.model.data.examples {
            Examples::Links(links) => self.links(links)?.answer_alike(questions),
            _ => questions.iter().map(|question| self.answer(question)).collect(),
        })
    }

    fn most_rows(&self, question: &Question) -> usize {
        let data = &self.model.data;
        match (&data.examples, question.named_split()) {
            (Examples::Links(_), _) => LinkPredictor::most_rows(&data.ids, question),
            (_, Ok(Some(split))) => data.counts()[split as usize],
            (_, Ok(None)) if question.head.is_none() => data.ids.count(),
            _ => 1,
        }
    }

    fn form(&self) -> Form<'_> {
        let data = &self.model.data;
        match data.examples {
            Examples::Links(_) => Form::of_links(&data.question(), &data.ids),
            _ => Form::of_rows(data.question(), self.noun(), &data.ids),
        }
    }

    fn ids(&self) -> Option<&Labels> {
        Some(&self.model.data.ids)
    }

    fn export_files(&self) -> &'static [&'static str] {
        &export::FILES
    }

    fn export(&self, folder: &Path) -> Result<()> {
        let GnnModel { data, worker, network, .. } = &self.model;
        let rows = self.outputs(Stage::Embedding, &self.model.all_examples(), "exporting")?;
        if !worker.group.is_lead() {
            return Ok(());
        }
        let model = &data.settings.model;
        let description = json!({
            "layer": data.settings.config.kind,
            "plugin": model.plugin,
            "layers": model.layers,
            "dim": network.config.dim,
            "heads": model.layer.heads,
            "batch_norm": model.batch_norm,
            "virtual_node": model.layer.virtual_node,
            "readout": network.config.readout,
            "encoding": data.signature.encoding,
        });
        export::write_network(folder, &rows, &data.ids, &self.weights.tables, description)
    }

    fn findings(&self, splits: &[Split], names: &Names) -> Result<Findings> {
        let mut sections = Vec::new();
        if let Some((classes, &split)) = self.classes().zip(splits.first()) {
            sections.push(Section::new(
                format!("Confusion ({})", split.name()),
                self.confusion(classes, split)?,
            ));
        }
        sections.push(Section::new("Map", self.map(names)?));
        Ok(Findings {
            question: Some(self.model.data.question()),
            metrics: evaluate_splits(self, splits)?,
            sections,
        })
    }
}
