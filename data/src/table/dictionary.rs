//! A column of text as its distinct words and a code for each row, so that a word is parsed once.

use crate::labels::whole_part;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::BuildHasher;

#[derive(Clone, Debug)]
pub struct Dictionary {
    /// All words, one after another.
    text: String,
    /// Where each word starts, and where the last ends. The first word is the empty one.
    starts: Vec<usize>,
    /// The word of each row.
    pub codes: Vec<u32>,
}

impl Dictionary {
    /// The code of an empty cell.
    pub const EMPTY: u32 = 0;

    pub fn word(&self, code: u32) -> &str {
        &self.text[self.starts[code as usize]..self.starts[code as usize + 1]]
    }

    pub fn cell(&self, row: usize) -> &str {
        self.word(self.codes[row])
    }

    /// The word of each code, from the empty one on, in the order that rows first have them.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.starts.array_windows().map(|&[start, end]| &self.text[start..end])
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
                    .or_insert_with(|| dictionary.add(&spell(number + 0.0))),
            };
            dictionary.codes.push(code);
        }
        dictionary
    }

    fn add(&mut self, word: &str) -> u32 {
        self.text += word;
        self.starts.push(self.text.len());
        self.distinct() as u32
    }
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { text: String::new(), starts: vec![0, 0], codes: Vec::new() }
    }
}

#[derive(Default)]
pub struct DictionaryBuilder {
    dictionary: Dictionary,
    /// The low bits of each word's hash, and its code.
    index: HashTable<(u32, u32)>,
    hasher: RandomState,
    /// The cells of the last rows, which have no codes yet.
    pending: Dictionary,
}

/// The table reads both ends of a hash.
fn spread(bits: u32) -> u64 {
    u64::from(bits) << 32 | u64::from(bits)
}

impl DictionaryBuilder {
    /// How many cells are looked up together.
    const BATCH: usize = 64;

    /// Adds a row. Spaces around the cell are dropped, and a line break within it becomes a space.
    pub fn push(&mut self, cell: &str) {
        if cell.bytes().any(|byte| matches!(byte, b'\r' | b'\n' | 0)) {
            return self.push(&cell.replace("\r\n", " ").replace(['\r', '\n', '\0'], " "));
        }
        self.pending.add(cell.trim());
        if self.pending.distinct() == Self::BATCH {
            self.flush();
        }
    }

    pub fn finish(mut self) -> Dictionary {
        self.flush();
        self.dictionary
    }

    /// The bytes that it holds, but for its index.
    pub fn bytes(&self) -> usize {
        self.dictionary.text.len() + self.dictionary.codes.len()
    }

    /// Gives the pending cells their codes. Among millions of words, a lookup is three cache misses
    /// in a row. Each is taken for all cells at once here, so that the processor waits for them together.
    fn flush(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        let words = || pending.words().skip(1);
        let hashes = Vec::from_iter(words().map(|word| self.hasher.hash_one(word) as u32));
        let likely = |&bits: &u32| {
            self.index
                .find(spread(bits), |&(own, _)| own == bits)
                .map_or(Dictionary::EMPTY, |it| it.1)
        };
        let codes = Vec::from_iter(hashes.iter().map(likely));
        let Dictionary { text, starts, .. } = &self.dictionary;
        let places = Vec::from_iter(codes.iter().map(|&code| starts[code as usize]));
        std::hint::black_box(places.iter().filter_map(|&start| text.as_bytes().get(start)).max());
        for ((word, bits), likely) in words().zip(hashes).zip(codes) {
            let code = match word {
                "" => Dictionary::EMPTY,
                word if word == self.dictionary.word(likely) => likely,
                word if self.is_measurement(word) => self.dictionary.add(word),
                word => self.code(word, bits),
            };
            self.dictionary.codes.push(code);
        }
        pending.text.clear();
        pending.starts.truncate(2);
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

    fn code(&mut self, word: &str, bits: u32) -> u32 {
        let Self { dictionary, index, .. } = self;
        let is_it = |&(own, code): &(u32, u32)| own == bits && dictionary.word(code) == word;
        let entry = index.entry(spread(bits), is_it, |&(bits, _)| spread(bits));
        entry.or_insert_with(|| (bits, dictionary.add(word))).get().1
    }
}

impl<T: AsRef<str>> FromIterator<T> for Dictionary {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        let mut builder = DictionaryBuilder::default();
        cells.into_iter().for_each(|cell| builder.push(cell.as_ref()));
        builder.finish()
    }
}
