//! Text labels and their dense ids.

mod search;

pub use search::nearest;

use crate::words::{WordIndex, Words};
use crate::{Kinds, Names, Namespace, table::unguarded};
use foldhash::{HashMap, HashMapExt};

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

/// Distinct labels, numbered in the order they were first seen. A label is always text, so `7`
/// and `007` differ, and `NA` is not missing.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// The ids below this are their own labels, and take no memory.
    numbered: usize,
    texts: Words,
    index: WordIndex,
    names: Option<Arc<Names>>,
    kinds: Option<Kinds>,
}

impl Labels {
    /// The most labels of one kind; kernels hold ids as `i32`.
    pub const LIMIT: usize = i32::MAX as usize;

    /// The labels `0`, `1`, `2` and so on.
    pub fn numbered(count: usize) -> Self {
        Self { numbered: count, ..Self::default() }
    }

    /// No labels yet. With a `namespace`, each will have a kind.
    pub(crate) fn with_kinds(namespace: Option<Namespace>) -> Self {
        let kinds = |namespace| Kinds { names: Default::default(), of: Vec::new(), namespace };
        Self { kinds: namespace.map(kinds), ..Self::default() }
    }

    /// The kind of each, if they have kinds.
    pub fn kinds(&self) -> Option<&Kinds> {
        self.kinds.as_ref()
    }

    /// Gives each a kind.
    pub fn set_kinds(&mut self, kinds: Kinds) {
        self.kinds = Some(kinds);
    }

    /// The name of the kind of `id`, if they have kinds.
    pub fn kind(&self, id: u32) -> Option<&str> {
        self.kinds.as_ref().map(|kinds| kinds.names[kinds.of[id as usize] as usize].as_str())
    }

    fn has_own_ids(&self) -> bool {
        self.kinds.as_ref().is_some_and(|kinds| kinds.namespace == Namespace::PerKind)
    }

    /// The label of what the data calls `id`, where that is of this `kind`.
    pub(crate) fn qualified<'a>(&self, kind: Option<&str>, id: &'a str) -> Cow<'a, str> {
        kind.filter(|_| self.has_own_ids()).map_or(id.into(), |kind| format!("{kind}:{id}").into())
    }

    /// What the data calls `id`: its label without any kind before it.
    pub fn written(&self, id: u32) -> Cow<'_, str> {
        match (self.label(id), self.kind(id).filter(|_| self.has_own_ids())) {
            (Cow::Borrowed(label), Some(kind)) => label[kind.len() + 1..].into(),
            (label, _) => label,
        }
    }

    /// The number of what the data calls `id`, which is added with its `kind` if it is new.
    pub(crate) fn intern_of(&mut self, kind: Option<&str>, id: &str) -> Result<u32, String> {
        let number = self.intern(&self.qualified(kind, id));
        if let Some(kinds) = self.kinds.as_mut().filter(|kinds| kinds.of.len() == number as usize) {
            let name = kind.unwrap_or_default();
            let known = kinds.names.get_index_of(name);
            kinds.of.push(known.unwrap_or_else(|| kinds.names.insert_full(name.into()).0) as u32);
            if kinds.names.len() > Kinds::LIMIT {
                return Err(format!(
                    "there are more kinds of node than the limit of {}",
                    Kinds::LIMIT
                ));
            }
        }
        match self.count() > Self::LIMIT {
            true => Err(format!("there are more labels than the limit of {}", Self::LIMIT)),
            false => Ok(number),
        }
    }

    /// The id of `label`, which is added if it is new.
    pub fn intern(&mut self, label: &str) -> u32 {
        self.id(label).unwrap_or_else(|| {
            self.numbered as u32 + self.index.intern(label, self.index.hash(label), &mut self.texts)
        })
    }

    /// The id of `label`, if it has one.
    pub fn id(&self, label: &str) -> Option<u32> {
        let is_plain = self.numbered > 0 && (label == "0" || !label.starts_with(['0', '+']));
        let number = is_plain.then(|| label.parse().ok()).flatten();
        let text = || Some(self.numbered + self.index.find(label, &self.texts)? as usize);
        number.filter(|&number| number < self.numbered).or_else(text).map(|id| id as u32)
    }

    /// The id of `label`, or of the whole number that it is in its other spelling, as `7` is of `7.0`.
    fn id_of_either(&self, label: &str) -> Option<u32> {
        self.id(label).or_else(|| match label.strip_suffix(".0") {
            Some(whole) => {
                self.id(whole).filter(|_| whole.ends_with(|it: char| it.is_ascii_digit()))
            }
            None => self.id(&format!("{label}.0")),
        })
    }

    /// The ids that the data calls `id`, one of each kind at most.
    fn namesakes(&self, id: &str) -> Vec<u32> {
        let kinds = self.kinds.iter().filter(|_| self.has_own_ids()).flat_map(|kinds| &kinds.names);
        kinds.filter_map(|kind| self.id_of_either(&self.qualified(Some(kind), id))).collect()
    }

    /// Whether a cell could mean any of them.
    pub(crate) fn knows(&self, cell: &str) -> bool {
        let knows = |label: &str| self.id(label).is_some() || !self.namesakes(label).is_empty();
        knows(cell) || unguarded(cell).is_some_and(knows)
    }

    /// Lets [`Self::find`] take these names too, and tells whether any label has one.
    pub fn accept(&mut self, names: &Arc<Names>) -> bool {
        let has_any = self.iter().any(|label| names.has(&label));
        self.names = has_any.then(|| names.clone());
        has_any
    }

    /// The id of `label`, or else a message with its nearest spellings. `noun` is such as "entity".
    pub fn find(&self, noun: &str, label: &str) -> Result<u32, String> {
        self.find_among(noun, label, &BTreeSet::new())
    }

    /// Finds `label` as [`Self::find`] does. Of several kinds that have such an id, the `likely` go first.
    fn find_among(&self, noun: &str, label: &str, likely: &BTreeSet<u32>) -> Result<u32, String> {
        if let Some(id) = self.id_of_either(label) {
            return Ok(id);
        }
        let mut namesakes = self.namesakes(label);
        let is_likely =
            |&id: &u32| self.kinds.iter().any(|kinds| likely.contains(&kinds.of[id as usize]));
        if namesakes.iter().any(is_likely) {
            namesakes.retain(is_likely);
        }
        match (&namesakes[..], &self.names) {
            (&[id], _) => Ok(id),
            ([], Some(names)) => {
                let label = names.find(noun, label, |label| self.id(label).is_some())?;
                self.id(label).ok_or_else(|| self.unknown(noun, label))
            }
            ([], None) => Err(self.unknown(noun, label)),
            (several, _) => {
                let labels = Vec::from_iter(several.iter().map(|&id| self.label(id))).join("`, `");
                Err(format!(
                    "several kinds of {noun} have the id `{label}`; give one of `{labels}`"
                ))
            }
        }
    }

    /// The message that it has no `label`, with the nearest spellings.
    pub fn unknown(&self, noun: &str, label: &str) -> String {
        match self.numbered {
            0 if self.texts.count() == 0 => format!("unknown {noun} `{label}`; none are listed"),
            0 => {
                let spellings = nearest(label, self.texts.iter(), 3).join("`, `");
                format!("unknown {noun} `{label}`; the nearest spellings are `{spellings}`")
            }
            count => format!("unknown {noun} `{label}`; they are numbered from 0 to {}", count - 1),
        }
    }

    /// The id that [`Self::find_asked`] gives, among labels with neither kinds nor names.
    pub fn id_as_asked(&self, label: &str) -> Option<u32> {
        let bare = || self.id_of_either(unguarded(label)?);
        self.id(label).or_else(bare).or_else(|| self.id_of_either(label))
    }

    /// The id of a label in a question, where the `likely` kinds go first. It may come from a table of
    /// earlier answers, with the apostrophe that guards it there.
    pub fn find_asked(
        &self,
        noun: &str,
        label: &str,
        likely: &BTreeSet<u32>,
    ) -> Result<u32, String> {
        let find = |label| self.find_among(noun, label, likely);
        // A search that fails compares every spelling, so the likelier form goes first.
        match unguarded(label).filter(|_| self.id(label).is_none()) {
            Some(bare) => find(bare).or_else(|_| find(label)),
            None => find(label),
        }
    }

    /// The name of `id`, if it has [accepted](Self::accept) one.
    pub fn name(&self, id: u32) -> Option<&str> {
        self.names.as_ref()?.get(&self.label(id))
    }

    /// Whether its first labels are all numbers from 0 up, whichever of them occur in the data.
    pub(crate) fn is_numbered(&self) -> bool {
        self.numbered > 0
    }

    /// The labels of these ids with their kinds, in that order.
    pub(crate) fn reordered(&self, ids: &[u32]) -> Self {
        let kinds = |all: &Kinds| Kinds {
            of: ids.iter().map(|&id| all.of[id as usize]).collect(),
            names: all.names.clone(),
            ..*all
        };
        let labels = Vec::from_iter(ids.iter().map(|&id| self.label(id)));
        Self { kinds: self.kinds.as_ref().map(kinds), ..labels.iter().map(AsRef::as_ref).collect() }
    }

    /// The label of `id`.
    pub fn label(&self, id: u32) -> Cow<'_, str> {
        match (id as usize).checked_sub(self.numbered) {
            Some(index) => Cow::Borrowed(self.texts.get(index as u32)),
            None => id.to_string().into(),
        }
    }

    /// The labels in id order.
    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.count() as u32).map(|id| self.label(id))
    }

    /// Each label that differs from an earlier one only in letter case, spacing, a final full stop,
    /// Unicode form or the zeros around a number, after that earlier one.
    pub fn lookalikes(&self) -> impl Iterator<Item = [&str; 2]> {
        let mut firsts = HashMap::with_capacity(self.texts.count());
        self.texts.iter().enumerate().filter_map(move |(index, label)| {
            let folded: String = match label.is_ascii() {
                true => label.split_whitespace().collect::<String>().to_ascii_lowercase(),
                false => label
                    .nfkc()
                    .flat_map(char::to_lowercase)
                    .filter(|c| !c.is_whitespace())
                    .collect(),
            };
            let folded = whole_part(&folded).unwrap_or(&folded).trim_end_matches('.');
            let is_number = folded.bytes().all(|byte| byte.is_ascii_digit());
            let folded = if is_number { folded.trim_start_matches('0') } else { folded };
            let first = *firsts.entry((xxh3_64(folded.as_bytes()), is_number)).or_insert(index);
            (first != index).then(|| [self.texts.get(first as u32), label])
        })
    }

    /// How many labels among `all` look like another, and a warning of that if any does.
    pub fn count_lookalikes(all: &[&Self]) -> (usize, Option<String>) {
        let mut similar = all.iter().flat_map(|labels| labels.lookalikes());
        let Some([first, second]) = similar.next() else { return (0, None) };
        let count = 1 + similar.count();
        let what = "labels that look like another but are kept apart";
        (count, Some(format!("{what}: {count}, such as {first:?} and {second:?}")))
    }

    /// How many labels there are.
    pub fn count(&self) -> usize {
        self.numbered + self.texts.count()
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
        // With their count known, the index need not grow.
        let labels = Vec::from_iter(labels);
        let mut texts = Words::default();
        let mut index = WordIndex::with_capacity(labels.len());
        labels.into_iter().for_each(|label| _ = index.intern(label, index.hash(label), &mut texts));
        Self { texts, index, ..Self::default() }
    }
}

/// The `7` of `7.0`, as a data frame writes a whole number among floats. In `7.000`, the point
/// may mark thousands.
pub(crate) fn whole_part(label: &str) -> Option<&str> {
    label
        .strip_suffix(".0")
        .or(label.strip_suffix(".00"))
        .filter(|whole| whole.parse::<i128>().is_ok())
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
}
