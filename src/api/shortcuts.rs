//! The commonest questions, with plain arguments and plain answers.

use super::Model;
use crate::error::Result;
use crate::task::{Answer, Cell, EvaluationRequest, Question};
use serde_json::{Value, json};
use std::collections::BTreeMap;

impl Model {
    /// The metrics of the split `"valid"` or `"test"`, such as `mrr` or `accuracy`.
    pub fn evaluate(&self, split: &str) -> Result<BTreeMap<String, f64>> {
        let request = EvaluationRequest { split: Some(split.into()), ..Default::default() };
        Ok(self.evaluation(&request)?.metrics.values.into_iter().collect())
    }

    /// The `top` tails that the graph lacks, with their scores, the best first.
    pub fn tails(&self, head: &str, relation: &str, top: usize) -> Result<Vec<(String, f32)>> {
        let question = Question {
            head: Some(head.into()),
            relation: Some(relation.into()),
            ..Default::default()
        };
        self.best(question, top, "tail", "score")
    }

    /// The `top` heads that the graph lacks, with their scores, the best first.
    pub fn heads(&self, relation: &str, tail: &str, top: usize) -> Result<Vec<(String, f32)>> {
        let question = Question {
            tail: Some(tail.into()),
            relation: Some(relation.into()),
            ..Default::default()
        };
        self.best(question, top, "head", "score")
    }

    /// The `top` other entities by the cosine of their embeddings, the nearest first.
    pub fn nearest(&self, entity: &str, top: usize) -> Result<Vec<(String, f32)>> {
        self.best(
            Question { near: Some(entity.into()), ..Default::default() },
            top,
            "entity",
            "cosine",
        )
    }

    /// The score of each head, relation and tail. A higher one is more plausible.
    pub fn scores(&self, triples: &[[&str; 3]]) -> Result<Vec<f32>> {
        if triples.is_empty() {
            return Ok(Vec::new());
        }
        let triples = triples.iter().map(|labels| labels.map(Into::into)).collect();
        Ok(numbers(&self.predict(&Question { triples, ..Default::default() })?, "score").collect())
    }

    /// What a graph network says of all of its data: the `predictions` of `graphburn predict --json`.
    pub fn predictions(&self) -> Result<Vec<Value>> {
        let answer = self.predict(&Question::default())?;
        let row = |cells: &[Cell]| {
            answer
                .header()
                .iter()
                .zip(cells)
                .map(|(name, cell)| (name.clone(), json!(cell)))
                .collect()
        };
        Ok(answer.rows().map(row).collect())
    }

    /// The columns `labels` and `values` of the first `top` rows of an answer.
    fn best(
        &self,
        question: Question,
        top: usize,
        labels: &str,
        values: &str,
    ) -> Result<Vec<(String, f32)>> {
        let answer = self.predict(&Question { top: top.max(1), ..question })?;
        let labels = answer.column(labels).into_iter().flatten().filter_map(Cell::text);
        Ok(labels.map(Into::into).zip(numbers(&answer, values)).take(top).collect())
    }
}

fn numbers(answer: &Answer, column: &str) -> impl Iterator<Item = f32> {
    answer.column(column).into_iter().flatten().filter_map(Cell::number)
}
