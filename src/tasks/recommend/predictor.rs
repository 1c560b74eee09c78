//! A trained recommender, ready for questions.

use super::Recommender;
use crate::error::Result;
use crate::eval::{LazyIndex, Outputs};
use crate::report::{Findings, Map, Section};
use crate::store::Weights;
use crate::task::{Answer, Candidates, Chosen, Evaluation, EvaluationRequest, Predictor, Question};
use crate::task::{Field, Form, evaluate_splits, export};
use graphburn_data::{Interactions, Labels, Names, triples::Split};
use serde_json::json;
use std::path::Path;

pub struct RecommendPredictor {
    pub(super) model: Recommender,
    weights: Weights,
    /// The row of each user, and then of each item.
    pub(super) rows: Outputs,
    pub(super) index: LazyIndex,
}

impl RecommendPredictor {
    pub fn new(model: Recommender, weights: Weights) -> Result<Self> {
        Ok(Self { rows: model.rows(&weights)?, index: LazyIndex::default(), model, weights })
    }

    /// What the model is asked, in a sentence.
    fn question(&self) -> String {
        let [user, item] = &self.model.data.interactions.kinds;
        format!("Which new `{item}` suits each `{user}`?")
    }

    /// The items that are `asked` for. They are all of one kind, so typed ones are all.
    pub(super) fn chosen(&self, asked: Option<&Candidates>) -> Result<Chosen> {
        let items = &self.model.data.interactions.items;
        asked.map_or(Ok(Chosen::All), |asked| asked.chosen(items, "item", &Default::default()))
    }
}

impl Predictor for RecommendPredictor {
    fn has_examples(&self, split: Split) -> bool {
        self.model.data.has_examples(split)
    }

    fn evaluate(&self, request: &EvaluationRequest) -> Result<Evaluation> {
        let split = request.split_without_triples()?;
        let chosen = self.chosen(request.candidates.as_ref())?;
        let watch = self.model.worker.monitor.watch("evaluating");
        Ok(Evaluation::new(split, self.model.evaluate(&self.rows, split, chosen, watch)?))
    }

    fn answer(&self, question: &Question) -> Result<Answer<'_>> {
        question.accept_only(&["--head", "--near", "--candidates"])?;
        match &question.near {
            Some(label) => self.similar(label, question),
            None => self.recommendations(question),
        }
    }

    fn answer_alike(&self, questions: &[&Question]) -> Result<Vec<Result<Answer<'_>>>> {
        Ok(self.recommendations_alike(questions))
    }

    fn most_rows(&self, question: &Question) -> usize {
        let is_one = question.head.is_some() || question.near.is_some();
        let users = if is_one { 1 } else { self.model.data.interactions.users.count() };
        question.top.saturating_mul(users)
    }

    fn form(&self) -> Form<'_> {
        let Interactions { users, items, kinds: [user, _], .. } = &self.model.data.interactions;
        let fields = vec![
            Field { name: "head", title: user, labels: users },
            Field { name: "near", title: "or items like", labels: items },
        ];
        Form { prompt: self.question(), fields, ranks: true }
    }

    fn export_files(&self) -> &'static [&'static str] {
        &export::FILES
    }

    fn export(&self, folder: &Path) -> Result<()> {
        if !self.model.worker.group.is_lead() {
            return Ok(());
        }
        let Interactions { users, items, kinds: [user, item], .. } = &self.model.data.interactions;
        let mut ids = Labels::default();
        for (kind, labels) in [(user, users), (item, items)] {
            labels.iter().for_each(|label| _ = ids.intern(&format!("{kind}:{label}")));
        }
        let description =
            json!({ "dim": self.rows.width, "users": users.count(), "items": items.count() });
        export::write_network(folder, &self.rows, &ids, &self.weights.tables, description)
    }

    fn findings(&self, splits: &[Split], names: &Names) -> Result<Findings> {
        let data = &self.model.data;
        let items = &data.interactions.items;
        let ids = Map::chosen(items);
        let rows = self.rows.select(ids.iter().map(|id| data.first_item() + id));
        let audience = |id| {
            let least = 10u32.pow(data.popularity.of(id).checked_ilog10()?);
            Some(format!("{least} to {} users", 10 * u64::from(least) - 1))
        };
        let map = Map::new(rows, &ids, items, names, "its users in training", audience);
        Ok(Findings {
            question: Some(self.question()),
            metrics: evaluate_splits(self, splits)?,
            sections: vec![Section::new("Map of the items", map)],
        })
    }
}
