//! Puts questions to a model.

use super::Model;
use crate::api::Destination;
use crate::error::{Error, Result};
use crate::task::{Answer, Form, Question};
use graphburn_data::table::Encoding;
use std::collections::BTreeMap;
use std::path::Path;

impl Model {
    /// Answers a question, as `graphburn predict` does.
    pub fn predict(&self, question: &Question) -> Result<Answer<'_>> {
        self.check(question)?;
        self.run(|predictor| predictor.answer(question)).map(|answer| self.described(answer))
    }

    /// Answers each question exactly as [`Self::predict`] would. Those that ask for the best answers of one
    /// entity, node or user are scored together, which is several times as fast.
    pub fn predict_all(&self, questions: &[Question]) -> Vec<Result<Answer<'_>>> {
        let mut answers = BTreeMap::new();
        for (first, question) in questions.iter().enumerate() {
            if answers.contains_key(&first) {
                continue;
            }
            if !question.is_one_query() {
                let answer = self.engine.monitor.check().and_then(|()| self.predict(question));
                answers.insert(first, answer);
                continue;
            }
            let later = questions.iter().enumerate().skip(first);
            let (places, alike): (Vec<_>, Vec<_>) =
                later.filter(|(_, other)| question.is_like(other)).unzip();
            let own = self.check(question).and_then(|()| self.engine.monitor.check());
            let own = own.and_then(|()| self.run(|predictor| predictor.answer_alike(&alike)));
            let own = own.unwrap_or_else(|error| vec![Err(error); alike.len()]);
            let own = own.into_iter().map(|answer| answer.map(|answer| self.described(answer)));
            answers.extend(places.into_iter().zip(own));
        }
        answers.into_values().collect()
    }

    /// Answers a question, and writes the answer as a `.csv`, `.tsv` or `.parquet` file.
    pub fn predict_to(
        &self,
        question: &Question,
        out: impl Into<Destination>,
    ) -> Result<Answer<'_>> {
        let out = out.into();
        let mut guard = self.guard(&out)?;
        guard.inputs.extend(question.files().cloned());
        // What can be refused is refused before the answers are computed.
        let encoding = Encoding::of(&out.path);
        let header = |path: &Path| encoding?.header(path);
        guard.prepare_file(&out.path, |path| {
            header(path).is_some_and(|header| Answer::could_have(&header))
        })?;
        let unknown = "a table is written as .csv, .tsv or .parquet; --json prints JSON";
        let encoding = encoding.ok_or_else(|| Error::in_file(&out.path, unknown))?;
        let answer = self.predict(question)?;
        if self.engine.is_lead() {
            let is_earlier =
                |path: &Path| header(path).is_some_and(|header| header == answer.header);
            self.host.run(|| {
                guard.write_file(&out.path, is_earlier, |file| {
                    encoding.write(file, &answer.header, &answer.cells)
                })
            })?;
        }
        Ok(answer)
    }

    pub(crate) fn explains(&self) -> bool {
        self.loaded.predictors[0].explains()
    }

    /// What it can be asked.
    pub(crate) fn form(&self) -> Form<'_> {
        self.loaded.predictors[0].form()
    }

    /// The most rows that the answer can have, for a question that names no file.
    pub(crate) fn most_rows(&self, question: &Question) -> usize {
        self.loaded.predictors[0].most_rows(question)
    }

    fn check(&self, question: &Question) -> Result<()> {
        question.check()?;
        if question.explain && !self.explains() {
            let kind = &self.loaded.config.kind;
            return Err(Error::input(format!(
                "the model {kind} cannot explain its answers; those of paths.toml and ultra.toml can"
            )));
        }
        Ok(())
    }

    fn described<'a>(&self, answer: Answer<'a>) -> Answer<'a> {
        let ids = self.loaded.predictors[0].ids().filter(|ids| ids.kinds().is_some());
        answer.described(self.loaded.names.as_deref(), ids)
    }
}
