//! The paths that lead to an answer.

use serde::ser::{Serialize, SerializeMap, Serializer};

/// A path from a question's entity to an answer. Its JSON has `weight`, and the facts as `triples`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The mean, over its facts, of the rate at which the answer's score rises with that fact's message.
    pub weight: f32,
    /// From the question's entity on.
    pub facts: Vec<Fact>,
}

/// A triple of the graph, as a step of a path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fact {
    /// Its head, relation and tail, as the data has them.
    pub labels: [String; 3],
    /// Whether the path takes it from its tail to its head.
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

impl Serialize for Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("weight", &self.weight)?;
        map.serialize_entry(
            "triples",
            &Vec::from_iter(self.facts.iter().map(|fact| &fact.labels)),
        )?;
        map.end()
    }
}
