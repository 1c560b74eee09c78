//! A trained recurrent network, ready for questions.

use super::{Problem, TemporalModel};
use crate::error::Result;
use crate::eval::{LazyIndex, Outputs, Stage};
use crate::report::{Findings, Map, Section};
use crate::store::Weights;
use crate::task::{
    Answer, Evaluation, EvaluationRequest, Form, LinkPredictor, Predictor, Question,
};
use crate::task::{evaluate_splits, export};
use graphburn_data::{Labels, Metagraph, Names, triples::Split};
use graphburn_models::network::{RecurrentConfig, RecurrentOutput};
use serde_json::json;
use std::path::Path;
use std::sync::OnceLock;

pub struct TemporalPredictor {
    pub(super) model: TemporalModel,
    pub(super) weights: Weights,
    /// The results at the last snapshot, which the first question computes.
    latest: OnceLock<Outputs>,
    /// The kinds of node that its events join.
    pub(super) metagraph: Metagraph,
    pub(super) indexes: [LazyIndex; 2],
}

impl TemporalPredictor {
    pub fn new(model: TemporalModel, weights: Weights) -> Self {
        let metagraph = match (&model.data.problem, model.data.problem.ids().kinds()) {
            (Problem::Links(links), Some(kinds)) => {
                Metagraph::of(kinds, links.events.edges.iter().copied())
            }
            _ => Metagraph::default(),
        };
        Self { model, weights, latest: OnceLock::new(), metagraph, indexes: Default::default() }
    }

    pub(super) fn latest_results(&self) -> Result<&Outputs> {
        if let Some(results) = self.latest.get() {
            return Ok(results);
        }
        let results = self.latest(Stage::Result, "predicting")?;
        Ok(self.latest.get_or_init(|| results))
    }

    /// What the model is asked, in a sentence.
    fn question(&self) -> &'static str {
        match self.model.data.problem {
            Problem::Links(_) => "Which pairs of nodes have an event next?",
            Problem::Forecast(_) => "What is each node's next value?",
        }
    }

    fn latest(&self, stage: Stage, job: &str) -> Result<Outputs> {
        self.model.latest(&self.weights, stage, self.model.worker.monitor.watch(job))
    }
}

impl Predictor for TemporalPredictor {
    fn has_examples(&self, split: Split) -> bool {
        !self.model.data.problem.splits()[split as usize].is_empty()
    }

    fn evaluate(&self, request: &EvaluationRequest) -> Result<Evaluation> {
        let split = request.split_alone()?;
        let watch = self.model.worker.monitor.watch("evaluating");
        Ok(Evaluation::new(split, self.model.evaluate(&self.weights, split, watch)?))
    }

    fn answer(&self, question: &Question) -> Result<Answer<'_>> {
        match &self.model.data.problem {
            Problem::Links(_) => self.links()?.answer(question),
            Problem::Forecast(forecast) => self.forecasts(forecast, question),
        }
    }

    fn answer_alike(&self, questions: &[&Question]) -> Result<Vec<Result<Answer<'_>>>> {
        Ok(match &self.model.data.problem {
            Problem::Links(_) => self.links()?.answer_alike(questions),
            Problem::Forecast(_) => {
                questions.iter().map(|question| self.answer(question)).collect()
            }
        })
    }

    fn most_rows(&self, question: &Question) -> usize {
        let problem = &self.model.data.problem;
        match (problem, question.named_split()) {
            (Problem::Links(_), _) => LinkPredictor::most_rows(problem.ids(), question),
            (_, Ok(Some(split))) => problem.splits()[split as usize].len() * problem.ids().count(),
            (_, Ok(None)) if question.head.is_none() => problem.ids().count(),
            _ => 1,
        }
    }

    fn form(&self) -> Form<'_> {
        match &self.model.data.problem {
            Problem::Links(links) => Form::of_links(self.question(), &links.events.ids),
            Problem::Forecast(forecast) => {
                Form::of_rows(self.question().into(), "node", &forecast.signals.ids)
            }
        }
    }

    fn ids(&self) -> Option<&Labels> {
        Some(self.model.data.problem.ids())
    }

    fn export_files(&self) -> &'static [&'static str] {
        &export::FILES
    }

    fn export(&self, folder: &Path) -> Result<()> {
        let rows = self.latest(Stage::Embedding, "exporting")?;
        if !self.model.worker.group.is_lead() {
            return Ok(());
        }
        let RecurrentConfig { cell, inputs, dim, hops, output } = self.model.network.config;
        let forecasts = output == RecurrentOutput::Forecast;
        let description = json!({ "cell": cell, "inputs": inputs, "dim": dim, "hops": hops, "forecasts": forecasts });
        let tables = &self.weights.tables[..self.model.parameters().next_table()];
        export::write_network(folder, &rows, self.model.data.problem.ids(), tables, description)
    }

    fn findings(&self, splits: &[Split], names: &Names) -> Result<Findings> {
        let labels = self.model.data.problem.ids();
        let ids = Map::chosen(labels);
        let rows = self.latest(Stage::Embedding, "mapping")?.select(ids.iter().copied());
        let map = Map::new(rows, &ids, labels, names, "", |_| None);
        Ok(Findings {
            question: Some(self.question().into()),
            metrics: evaluate_splits(self, splits)?,
            sections: vec![Section::new("Map", map)],
        })
    }
}
