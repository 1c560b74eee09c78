//! A trained network, ready for questions.

use super::{Examples, GnnData, GnnModel, answers};
use crate::error::Result;
use crate::eval::{Outputs, Stage};
use crate::report::{Confusion, Findings, Map, Section};
use crate::store::Weights;
use crate::task::{Answer, Evaluation, EvaluationRequest, LinkPredictor, Predictor, Question};
use crate::task::{evaluate_splits, export};
use graphburn_data::graphs::{Links, Target};
use graphburn_data::{Labels, Names, triples::Split};
use serde_json::json;
use std::path::Path;
use std::sync::OnceLock;

pub struct GnnPredictor {
    model: GnnModel,
    weights: Weights,
    /// The results of each split, and last of all examples. The first question about one computes it.
    results: [OnceLock<Outputs>; 4],
    /// The links in order: as source and target, and as target and source.
    known_links: OnceLock<[Vec<[u32; 2]>; 2]>,
}

impl GnnPredictor {
    pub fn new(model: GnnModel, weights: Weights) -> Self {
        Self { model, weights, results: Default::default(), known_links: OnceLock::new() }
    }

    fn outputs(&self, stage: Stage, examples: &[u32], job: &str) -> Result<Outputs> {
        self.model.outputs(&self.weights, stage, examples, self.model.worker.monitor.watch(job))
    }

    /// The examples of `split`, or else all of the kinds that have labels, with their results.
    fn results(&self, split: Option<Split>) -> Result<(Vec<u32>, &Outputs)> {
        let examples = match split {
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
        let kept = &self.results[split.map_or(3, |split| split as usize)];
        if let Some(results) = kept.get() {
            return Ok((examples, results));
        }
        let results = match self.model.data.examples {
            Examples::Links(_) => self
                .model
                .link_rows(&self.weights, self.model.worker.monitor.watch("predicting"))?,
            _ => self.outputs(Stage::Result, &examples, "predicting")?,
        };
        Ok((examples, kept.get_or_init(|| results)))
    }

    fn answer_links<'a>(&'a self, links: &'a Links, question: &Question) -> Result<Answer<'a>> {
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
        let predictor = LinkPredictor {
            ids: &self.model.data.ids,
            rows: self.results(None)?.1,
            known: known.each_ref().map(Vec::as_slice),
            metagraph: &links.metagraph,
            calibration: &self.weights.calibration,
            config: &self.model.data.settings.config,
            worker: &self.model.worker,
        };
        predictor.answer(question)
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
            return self.answer_links(links, question);
        }
        question.accept_only(&["--split"])?;
        let targets = data.targets().expect("these are no links");
        let (examples, rows) = self.results(question.named_split()?)?;
        Ok(answers::labels(targets, &data.ids, &examples, rows, &self.weights.calibration))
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
