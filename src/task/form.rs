//! What a model can be asked, for a page to offer.

use super::Question;
use graphburn_data::Labels;

/// The questions that a model takes.
pub struct Form<'a> {
    /// Says what to fill in, and what comes back.
    pub prompt: String,
    pub fields: Vec<Field<'a>>,
    /// Whether answers are the best `top` of some candidates.
    pub ranks: bool,
}

/// A field of a [`Question`] that takes a label.
pub struct Field<'a> {
    /// Its name in JSON.
    pub name: &'static str,
    /// What this task calls it.
    pub title: &'a str,
    pub labels: &'a Labels,
}

impl<'a> Form<'a> {
    /// The form of a model that gives one row for each of `ids`, which are the ids of a `noun`.
    pub fn of_rows(prompt: String, noun: &'a str, ids: &'a Labels) -> Self {
        Self {
            prompt,
            fields: vec![Field { name: "head", title: noun, labels: ids }],
            ranks: false,
        }
    }

    /// The form of a model that ranks the links of the nodes `ids`.
    pub fn of_links(prompt: &str, ids: &'a Labels) -> Self {
        let field = |(name, title)| Field { name, title, labels: ids };
        Self {
            prompt: format!("{prompt} Give a source or a target."),
            fields: [("head", "source"), ("tail", "target")].map(field).into(),
            ranks: true,
        }
    }

    /// A question about its first labels.
    pub fn first_question(&self) -> Question {
        let first = |name| {
            let field = self.fields.iter().find(|field| field.name == name)?;
            field.labels.iter().next().map(Into::into)
        };
        Question { head: first("head"), relation: first("relation"), ..Question::default() }
    }
}
