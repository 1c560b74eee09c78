//! Text labels and their dense ids.

use crate::{Names, table::unguarded};
use foldhash::{HashMap, HashMapExt};
use indexmap::IndexSet;
use std::borrow::Cow;
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

/// Distinct labels, numbered in the order they were first seen. A label is always text, so `7`
/// and `007` differ, and `NA` is not missing.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// The ids below this are their own labels, and take no memory.
    numbered: usize,
    texts: IndexSet<Box<str>, foldhash::fast::RandomState>,
    names: Option<Arc<Names>>,
}

impl Labels {
    /// The most labels of one kind; kernels hold ids as `i32`.
    pub const LIMIT: usize = i32::MAX as usize;

    /// The labels `0`, `1`, `2` and so on.
    pub fn numbered(count: usize) -> Self {
        Self { numbered: count, ..Self::default() }
    }

    /// The id of `label`, which is added if it is new.
    pub fn intern(&mut self, label: &str) -> u32 {
        self.id(label)
            .unwrap_or_else(|| (self.numbered + self.texts.insert_full(label.into()).0) as u32)
    }

    /// The id of `label`, if it has one.
    pub fn id(&self, label: &str) -> Option<u32> {
        let is_plain = self.numbered > 0 && (label == "0" || !label.starts_with(['0', '+']));
        let number = is_plain.then(|| label.parse().ok()).flatten();
        let text = || Some(self.numbered + self.texts.get_index_of(label)?);
        number.filter(|&number| number < self.numbered).or_else(text).map(|id| id as u32)
    }

    /// Lets [`Self::find`] take these names too, and tells whether any label has one.
    pub fn accept(&mut self, names: &Arc<Names>) -> bool {
        let has_any = self.iter().any(|label| names.has(&label));
        self.names = has_any.then(|| names.clone());
        has_any
    }

    /// The id of `label`, or else a message with its nearest spellings. `kind` is such as "entity".
    pub fn find(&self, kind: &str, label: &str) -> Result<u32, String> {
        let label = match &self.names {
            Some(names) if self.id(label).is_none() => {
                names.find(kind, label, |label| self.id(label).is_some())?
            }
            _ => label,
        };
        self.id(label).ok_or_else(|| match self.numbered {
            0 if self.texts.is_empty() => format!("unknown {kind} `{label}`; none are listed"),
            0 => {
                let spellings =
                    nearest(label, self.texts.iter().map(AsRef::as_ref), 3).join("`, `");
                format!("unknown {kind} `{label}`; the nearest spellings are `{spellings}`")
            }
            count => format!("unknown {kind} `{label}`; they are numbered from 0 to {}", count - 1),
        })
    }

    /// The id of a label in a question, as [`Self::find`] gives it. That may come from a table of
    /// earlier answers, with the apostrophe that guards it there.
    pub fn find_asked(&self, kind: &str, label: &str) -> Result<u32, String> {
        // A search that fails compares every spelling, so the likelier form goes first.
        match unguarded(label).filter(|_| self.id(label).is_none()) {
            Some(bare) => self.find(kind, bare).or_else(|_| self.find(kind, label)),
            None => self.find(kind, label),
        }
    }

    /// Whether its first labels are all numbers from 0 up, whichever of them occur in the data.
    pub(crate) fn is_numbered(&self) -> bool {
        self.numbered > 0
    }

    /// The label of `id`.
    pub fn label(&self, id: u32) -> Cow<'_, str> {
        match (id as usize).checked_sub(self.numbered) {
            Some(index) => Cow::Borrowed(&self.texts[index]),
            None => id.to_string().into(),
        }
    }

    /// The labels in id order.
    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.count() as u32).map(|id| self.label(id))
    }

    /// Each label that differs from an earlier one only in letter case, spacing, a final full stop
    /// or Unicode form, after that earlier one.
    pub fn lookalikes(&self) -> impl Iterator<Item = [&str; 2]> {
        let mut firsts = HashMap::with_capacity(self.texts.len());
        self.texts.iter().enumerate().filter_map(move |(index, label)| {
            let folded: String =
                label.nfkc().flat_map(char::to_lowercase).filter(|c| !c.is_whitespace()).collect();
            let first =
                *firsts.entry(xxh3_64(folded.trim_end_matches('.').as_bytes())).or_insert(index);
            (first != index).then(|| [&*self.texts[first], &**label])
        })
    }

    /// How many labels there are.
    pub fn count(&self) -> usize {
        self.numbered + self.texts.len()
    }
}

/// Order matters, since it gives the ids.
impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        let mut ids = self.numbered.min(other.numbered) as u32..self.count() as u32;
        self.count() == other.count() && ids.all(|id| self.label(id) == other.label(id))
    }
}

impl<'a> FromIterator<&'a str> for Labels {
    fn from_iter<I: IntoIterator<Item = &'a str>>(labels: I) -> Self {
        Self { texts: labels.into_iter().map(Box::from).collect(), ..Self::default() }
    }
}

/// The `count` candidates that are spelled most like `word`, the nearest first. Letter case is
/// ignored, and a candidate that contains the word counts as near.
pub fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    // Comparing takes the product of the lengths, so only the start of a long text is compared.
    let folded =
        |text: &str| text.chars().take(100).flat_map(char::to_lowercase).collect::<String>();
    let word = folded(word);
    let mut best: Vec<(f64, &str)> = Vec::new();
    for candidate in candidates {
        let text = folded(candidate);
        let edits = strsim::osa_distance(&word, &text) as f64;
        let mut distance = edits / word.len().max(text.len()).max(1) as f64;
        if text.contains(&word) {
            distance *= 0.3;
        }
        best.insert(best.partition_point(|held| held.0 <= distance), (distance, candidate));
        best.truncate(count);
    }
    best.into_iter().map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numbered_label_has_one_spelling() {
        let labels = Labels::numbered(8);
        let ids = ["0", "7", "8", "07", "+7", "-0", ""].map(|label| labels.id(label));
        assert_eq!(ids, [Some(0), Some(7), None, None, None, None, None]);
        assert_eq!(Labels::numbered(2), ["0", "1"].into_iter().collect());
    }

    #[test]
    fn the_nearest_spelling_comes_first() {
        let labels = ["London", "Paris", "Parma", "/people/person/nationality"];
        assert_eq!(nearest("paris", labels, 2), ["Paris", "Parma"]);
        assert_eq!(nearest("Lodnon", labels, 1), ["London"]);
        assert_eq!(nearest("nationality", labels, 1), ["/people/person/nationality"]);
    }
}
