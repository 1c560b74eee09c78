//! A column of text as its distinct words and a code for each row, so that a word is parsed once.

use crate::labels::whole_part;
use crate::words::{WordIndex, Words};

#[derive(Clone, Debug)]
pub struct Dictionary {
    /// The first is the empty one.
    words: Words,
    /// The word of each row.
    pub codes: Vec<u32>,
}

impl Dictionary {
    /// The code of an empty cell.
    pub const EMPTY: u32 = 0;

    pub fn word(&self, code: u32) -> &str {
        self.words.get(code)
    }

    pub fn cell(&self, row: usize) -> &str {
        self.word(self.codes[row])
    }

    /// The word of each code, from the empty one on, in the order that rows first have them.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.words.iter()
    }

    /// How many words are not empty. A fraction may count again each time that it occurs.
    pub fn distinct(&self) -> usize {
        self.words().len() - 1
    }

    /// How many rows have each code.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.words().len()];
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        counts
    }

    /// The first row whose code is `wanted`.
    pub fn first_row(&self, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        self.codes.iter().position(|&code| wanted(code as usize))
    }

    /// The value of each row, from that of each code.
    pub fn expand<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.codes.iter().map(|&code| values[code as usize]).collect()
    }

    /// The dictionary of `numbers`, which `spell` writes. NaN is an empty cell.
    pub fn of_numbers(numbers: &[f64], spell: impl Fn(f64) -> String) -> Self {
        let mut dictionary = Self::default();
        let mut codes = foldhash::HashMap::default();
        for number in numbers {
            let code = match number.is_nan() {
                true => Self::EMPTY,
                // Adding 0 turns −0 into 0.
                false => *codes
                    .entry((number + 0.0).to_bits())
                    .or_insert_with(|| dictionary.words.push(&spell(number + 0.0))),
            };
            dictionary.codes.push(code);
        }
        dictionary
    }
}

impl Default for Dictionary {
    fn default() -> Self {
        let mut words = Words::default();
        words.push("");
        Self { words, codes: Vec::new() }
    }
}

#[derive(Default)]
pub struct DictionaryBuilder {
    dictionary: Dictionary,
    index: WordIndex,
    /// The cells of the last rows, which have no codes yet.
    pending: Words,
}

impl DictionaryBuilder {
    /// How many cells are looked up together.
    const BATCH: usize = 64;

    /// Adds a row. Spaces around the cell are dropped, and a line break within it becomes a space.
    pub fn push(&mut self, cell: &str) {
        if cell.bytes().any(|byte| matches!(byte, b'\r' | b'\n' | 0)) {
            return self.push(&cell.replace("\r\n", " ").replace(['\r', '\n', '\0'], " "));
        }
        self.pending.push(cell.trim());
        if self.pending.count() == Self::BATCH {
            self.flush();
        }
    }

    pub fn finish(mut self) -> Dictionary {
        self.flush();
        self.dictionary
    }

    /// The bytes that it holds, but for its index.
    pub fn bytes(&self) -> usize {
        self.dictionary.words.bytes() + self.dictionary.codes.len()
    }

    /// Gives the pending cells their codes. Among millions of words, a lookup is three cache misses
    /// in a row. Each is taken for all cells at once here, so that the processor waits for them together.
    fn flush(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        let hashes = Vec::from_iter(pending.iter().map(|word| self.index.hash(word)));
        let likely = |&hash: &u32| self.index.likely(hash).unwrap_or(Dictionary::EMPTY);
        let codes = Vec::from_iter(hashes.iter().map(likely));
        self.dictionary.words.fetch(&codes);
        for ((word, hash), likely) in pending.iter().zip(hashes).zip(codes) {
            let code = match word {
                "" => Dictionary::EMPTY,
                word if word == self.dictionary.word(likely) => likely,
                word if self.is_measurement(word) => self.dictionary.words.push(word),
                word => self.index.intern(word, hash, &mut self.dictionary.words),
            };
            self.dictionary.codes.push(code);
        }
        pending.clear();
        self.pending = pending;
    }

    /// Among many words, a fraction hardly ever repeats, and so is not worth looking up.
    fn is_measurement(&self, word: &str) -> bool {
        const MANY: usize = 4096;
        self.dictionary.distinct() > MANY
            && word.contains('.')
            && whole_part(word).is_none()
            && word.parse::<f64>().is_ok()
    }
}

impl<T: AsRef<str>> FromIterator<T> for Dictionary {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        let mut builder = DictionaryBuilder::default();
        cells.into_iter().for_each(|cell| builder.push(cell.as_ref()));
        builder.finish()
    }
}
