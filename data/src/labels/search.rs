//! Finds labels from a part of one, or from a misspelling.

use super::Labels;
use indexmap::IndexSet;
use std::collections::BTreeSet;

impl Labels {
    /// The first `count` ids whose label or name holds `text`, in any letter case. Those that start with it
    /// go first, and then the shorter. Numbered labels are too many to search, so those are `text` with up to one more digit.
    pub fn completions(&self, text: &str, count: usize) -> Vec<u32> {
        let numbers = (0..10).map(|digit| format!("{text}{digit}")).chain([text.into()]);
        let numbers =
            Vec::from_iter(numbers.filter_map(|own| Some(((false, own.len()), self.id(&own)?))));
        let text = text.to_lowercase();
        let fit = |spelling: &str| Some((spelling.to_lowercase().find(&text)? > 0, spelling.len()));
        let labels = (self.numbered as u32..).zip(self.texts.iter());
        let by_label = labels.filter_map(|(id, label)| Some((fit(label)?, id)));
        let names = self.names.iter().flat_map(|names| names.iter());
        let by_name = names.filter_map(|(label, name)| Some((fit(name)?, self.id(label)?)));
        // An id can come twice, by its label and by its name.
        let mut best = BTreeSet::new();
        for entry in numbers.into_iter().chain(by_label).chain(by_name) {
            if best.insert(entry) && best.len() > 2 * count {
                best.pop_last();
            }
        }
        IndexSet::<u32>::from_iter(best.into_iter().map(|(_, id)| id))
            .into_iter()
            .take(count)
            .collect()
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
    let folded = |text: &str| match text.is_ascii() {
        true => text[..text.len().min(100)].to_ascii_lowercase(),
        false => text.chars().take(100).flat_map(char::to_lowercase).collect(),
    };
    let word = folded(word);
    let comparator = rapidfuzz::distance::osa::BatchComparator::new(word.chars());
    let mut best: Vec<(f64, &str)> = Vec::new();
    for candidate in candidates {
        let text = folded(candidate);
        let edits = comparator.distance(text.chars()) as f64;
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
    fn completions_start_with_the_text_before_they_hold_it() {
        let labels = Labels::from_iter(["Comparison", "Parisian", "London", "Paris", "ÉPARIS"]);
        assert_eq!(labels.completions("pari", 9), [3, 1, 4, 0]);
        assert_eq!(labels.completions("épa", 9), [4]);
        assert_eq!(labels.completions("", 2), [3, 2]);
        assert_eq!(Labels::numbered(1 << 30).completions("71", 3), [71, 710, 711]);
    }

    #[test]
    fn the_nearest_spelling_comes_first() {
        let labels = ["London", "Paris", "Parma", "/people/person/nationality"];
        assert_eq!(nearest("paris", labels, 2), ["Paris", "Parma"]);
        assert_eq!(nearest("Lodnon", labels, 1), ["London"]);
        assert_eq!(nearest("nationality", labels, 1), ["/people/person/nationality"]);
    }
}
