//! The body of `/predict`, and what comes back.

use super::failure::Failure;
use super::limits;
use crate::api::Model;
use crate::error::Result;
use crate::task::{Answer, Predictions, Question};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

/// One question, or a list.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Questions {
    One(Box<Question>),
    List(Vec<Question>),
}

/// The answer to one question, or an entry for each in a list.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Reply<'a> {
    #[schema(value_type = Predictions)]
    One(Answer<'a>),
    List(Vec<Entry<'a>>),
}

/// A question in a list that cannot be answered has its error in its place, and spoils no other.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Entry<'a> {
    #[schema(value_type = Predictions)]
    Answer(Answer<'a>),
    Failure(Failure),
}

impl Questions {
    pub fn parse(body: &[u8]) -> Result<Self, Failure> {
        let not_json = |error| Failure::bad_request(format!("the body is not JSON: {error}"));
        if !body.trim_ascii_start().starts_with(b"[") {
            let question = question(serde_json::from_slice(body).map_err(not_json)?);
            return question
                .map(|question| Self::One(question.into()))
                .map_err(Failure::bad_request);
        }
        let list: Vec<&RawValue> = serde_json::from_slice(body).map_err(not_json)?;
        if list.len() > limits::QUESTIONS {
            let cause = format!(
                "the list has {} questions, and the limit is {}",
                list.len(),
                limits::QUESTIONS
            );
            return Err(Failure::bad_request(cause));
        }
        let numbered = |(number, json)| {
            question(json)
                .map_err(|cause| Failure::bad_request(format!("question {number}: {cause}")))
        };
        (1..).zip(list).map(numbered).collect::<Result<_, _>>().map(Self::List)
    }

    pub fn all(&self) -> &[Question] {
        match self {
            Self::One(question) => std::slice::from_ref(question),
            Self::List(questions) => questions,
        }
    }

    /// The most rows that their answers can have, unless that is too many.
    pub fn most_rows(&self, model: &Model) -> Result<usize, Failure> {
        self.all().iter().try_fold(0usize, |rows, question| {
            match rows.saturating_add(model.most_rows(question)) {
                rows @ ..=limits::ROWS => Ok(rows),
                _ => Err(Failure::bad_request(format!(
                    "the answers could pass the limit of {} rows; ask about fewer, or use `graphburn predict --out`",
                    limits::ROWS
                ))),
            }
        })
    }

    /// Takes an answer for each question off `answers`.
    pub fn reply<'a>(
        &self,
        answers: &mut impl Iterator<Item = Result<Answer<'a>>>,
    ) -> Result<Reply<'a>, Failure> {
        let Self::List(questions) = self else {
            return Ok(Reply::One(answers.next().expect("each question has an answer")?));
        };
        let entry = |answer: Result<Answer<'a>>| match answer {
            Ok(answer) => Ok(Entry::Answer(answer)),
            Err(error) if error.is_bad_input() => Ok(Entry::Failure(error.into())),
            Err(error) => Err(error.into()),
        };
        let own = Vec::from_iter(answers.take(questions.len()));
        own.into_iter().map(entry).collect::<Result<_, _>>().map(Reply::List)
    }
}

fn question(json: &RawValue) -> Result<Question, String> {
    // Serde would also take a list of the fields' values.
    if !json.get().starts_with('{') {
        return Err(
            r#"a question is an object, such as {"head": "aspirin", "relation": "treats"}"#.into(),
        );
    }
    let question: Question = serde_json::from_str(json.get()).map_err(|error| error.to_string())?;
    match question.top {
        ..=limits::TOP => Ok(question),
        top => Err(format!("top is {top}, and the limit is {}", limits::TOP)),
    }
}
