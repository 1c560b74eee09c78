//! The paths that lead to an answer.

use serde::Serialize;
use utoipa::ToSchema;

/// A path from a question's entity to an answer. Its JSON has `weight`, and the facts as `triples`.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// The mean, over its facts, of the rate at which the answer's score rises with that fact's message.
    pub weight: f32,
    /// The triples along it, from the question's entity on, each as its head, relation and tail.
    #[serde(rename = "triples")]
    #[schema(value_type = Vec<Vec<String>>)]
    pub facts: Vec<Fact>,
}

/// A triple of the graph, as a step of a path.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Fact {
    /// Its head, relation and tail, as the data has them.
    pub labels: [String; 3],
    /// Whether the path takes it from its tail to its head.
    #[serde(skip)]
    pub is_reversed: bool,
}

impl Explanation {
    /// Such as `0.8100  bob <-parent_of- ann -lives_in-> oslo`, with each label as it is `shown`.
    pub(super) fn text(&self, shown: impl Fn(&str) -> String) -> String {
        let mut text = format!("{:.4}  ", self.weight);
        for (at, Fact { labels, is_reversed }) in self.facts.iter().enumerate() {
            let [head, relation, tail] = labels.each_ref().map(|label| shown(label));
            let (from, step) = match is_reversed {
                false => (head, format!(" -{relation}-> {tail}")),
                true => (tail, format!(" <-{relation}- {head}")),
            };
            text.extend((at == 0).then_some(&*from).into_iter().chain([&*step]));
        }
        text
    }
}
