//! Many short texts in one string, which spares each an allocation of its own.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::BuildHasher;

/// Words, numbered from 0.
#[derive(Clone, Debug)]
pub struct Words {
    text: String,
    /// Where each word starts, and where the last ends.
    starts: Vec<usize>,
}

impl Default for Words {
    fn default() -> Self {
        Self { text: String::new(), starts: vec![0] }
    }
}

impl Words {
    pub fn get(&self, number: u32) -> &str {
        &self.text[self.starts[number as usize]..self.starts[number as usize + 1]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.starts.array_windows().map(|&[start, end]| &self.text[start..end])
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The bytes of all words.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// Adds a word, and returns its number.
    pub fn push(&mut self, word: &str) -> u32 {
        self.text += word;
        self.starts.push(self.text.len());
        self.count() as u32 - 1
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.starts.truncate(1);
    }

    /// Has the processor fetch these words all at once.
    pub fn fetch(&self, numbers: &[u32]) {
        let starts = Vec::from_iter(numbers.iter().map(|&number| self.starts[number as usize]));
        std::hint::black_box(starts.iter().filter_map(|&at| self.text.as_bytes().get(at)).max());
    }
}

/// Finds the numbers of some [`Words`].
#[derive(Clone, Debug, Default)]
pub struct WordIndex {
    /// The hash of each word, and its number.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// The table reads both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl WordIndex {
    pub fn with_capacity(words: usize) -> Self {
        Self { table: HashTable::with_capacity(words), ..Self::default() }
    }

    pub fn hash(&self, word: &str) -> u32 {
        self.hasher.hash_one(word) as u32
    }

    /// The number of some word with this `hash`.
    pub fn likely(&self, hash: u32) -> Option<u32> {
        self.table.find(spread(hash), |&(own, _)| own == hash).map(|&(_, number)| number)
    }

    pub fn find(&self, word: &str, words: &Words) -> Option<u32> {
        let hash = self.hash(word);
        let is_it = |&(own, number): &(u32, u32)| own == hash && words.get(number) == word;
        self.table.find(spread(hash), is_it).map(|&(_, number)| number)
    }

    /// The number of `word`, which has this `hash`, and is added to `words` if it is new.
    pub fn intern(&mut self, word: &str, hash: u32, words: &mut Words) -> u32 {
        let is_it = |&(own, number): &(u32, u32)| own == hash && words.get(number) == word;
        let entry = self.table.entry(spread(hash), is_it, |&(hash, _)| spread(hash));
        entry.or_insert_with(|| (hash, words.push(word))).get().1
    }
}
