//! Which users have had which items, in three splits.

use crate::Labels;
use crate::graphs::Graphs;
use crate::random::Key;
use crate::roles::names::{is_item, is_user};
use crate::triples::{Split, Splitter};
use foldhash::HashMap;
use rayon::prelude::*;
use std::cmp::Reverse;

/// A user and an item.
type Pair = [u32; 2];

/// Users, items, and the distinct pairs of them that have met.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interactions {
    /// The users, as the data writes their ids.
    pub users: Labels,
    /// The items, as the data writes their ids.
    pub items: Labels,
    /// What the data calls a user and an item.
    pub kinds: [String; 2],
    /// The pairs of each [`Split`], as `[user, item]` and in order. No pair is in two.
    pub splits: [Vec<Pair>; 3],
    /// For valid and for the test, whether the files say what is in it.
    pub is_given: [bool; 2],
}

impl Interactions {
    /// Takes the edges between users and items. They are split as the files say, or by their times if they have
    /// those, or else within each user. Where the files hold out only a test, validation takes a part of training.
    pub fn new(graphs: &Graphs, splitter: &Splitter) -> Result<Self, String> {
        let (mut own, pairs) = Self::of_edges(graphs)?;
        let at = |rows: &Vec<u32>| distinct(rows.iter().filter_map(|&row| pairs[row as usize]));
        let all = distinct(pairs.iter().copied().flatten());
        own.splits = match (&graphs.edge_splits, &graphs.times) {
            (Some(_), Some(_)) => return Err(Splitter::BOTH.into()),
            (Some(rows), None) => {
                let [train, valid, test] = without_repeats(rows.each_ref().map(at));
                own.is_given = [graphs.declares_valid || !valid.is_empty(), true];
                let valid_fraction = if own.is_given[0] { 0.0 } else { splitter.valid_fraction };
                let [train, more, _] = own
                    .split(&train, &Splitter { valid_fraction, test_fraction: 0.0, ..*splitter });
                [train, [valid, more].concat(), test]
            }
            (None, Some(times)) => {
                let mut firsts = vec![f64::NAN; all.len()];
                for (pair, &time) in pairs.iter().zip(times) {
                    let place = pair.and_then(|pair| all.binary_search(&pair).ok());
                    place.inspect(|&place| firsts[place] = firsts[place].min(time));
                }
                if let Some(place) = firsts.iter().position(|time| time.is_nan()) {
                    let [user, item] = all[place];
                    let [user, item] = [own.users.label(user), own.items.label(item)];
                    return Err(format!(
                        "`{user}` and `{item}` meet at no time, which data.split_by needs"
                    ));
                }
                splitter
                    .by_time(&firsts)
                    .map(|places| places.iter().map(|&place| all[place as usize]).collect())
            }
            (None, None) => own.split(&all, splitter),
        };
        match own.splits[0].is_empty() {
            true => Err("there is no interaction to train on".into()),
            false => Ok(own),
        }
    }

    /// The users and the items, and the pair of each edge that joins two such.
    fn of_edges(graphs: &Graphs) -> Result<(Self, Vec<Option<Pair>>), String> {
        let ids = &graphs.ids;
        let kinds_of = |edge: &Pair| edge.map(|node| ids.kind(node).unwrap_or_default());
        let mut counts = HashMap::<_, usize>::default();
        graphs.edges.iter().for_each(|edge| *counts.entry(kinds_of(edge)).or_default() += 1);
        let is_backwards = |[first, second]: [&str; 2]| {
            is_user(second) && !is_user(first) || is_item(first) && !is_item(second)
        };
        let rank = |(&kinds, &count): (&[&str; 2], &usize)| {
            (
                kinds[0] != kinds[1],
                kinds.iter().any(|kind| is_user(kind)),
                count,
                Reverse(kinds.map(String::from)),
            )
        };
        let (&listed, _) =
            counts.iter().max_by_key(|&entry| rank(entry)).ok_or("there are no interactions")?;
        let kinds = if is_backwards(listed) { [listed[1], listed[0]] } else { listed };
        let is_named = kinds[0] != kinds[1];
        let names = if is_named { kinds } else { ["user", "item"] };
        let mut own = Self { kinds: names.map(Into::into), ..Self::default() };
        let mut numbers = [vec![None; ids.count()], vec![None; ids.count()]];
        let mut number = |end: usize, node: u32| {
            let labels = if end == 0 { &mut own.users } else { &mut own.items };
            *numbers[end][node as usize].get_or_insert_with(|| labels.intern(&ids.written(node)))
        };
        let pair = |&[a, b]: &Pair| {
            let [user, item] = [[a, b], [b, a]].into_iter().find(|edge| kinds_of(edge) == kinds)?;
            Some([number(0, user), number(1, item)])
        };
        let pairs = Vec::from_iter(graphs.edges.iter().map(pair));
        // A table of users may have some with no history.
        let is_listed_user = |&node: &u32| is_named && ids.kind(node) == Some(kinds[0]);
        (0..ids.count() as u32).filter(is_listed_user).for_each(|node| _ = number(0, node));
        if let others @ 1.. = pairs.iter().filter(|pair| pair.is_none()).count() {
            tracing::warn!(
                "only the edges between {} and {} are interactions; {others} others are not used",
                names[0],
                names[1]
            );
        }
        Ok((own, pairs))
    }

    /// Holds out each user's shares of `pairs`, chosen by a hash of the seed and the labels. Training keeps one.
    fn split(&self, pairs: &[Pair], splitter: &Splitter) -> [Vec<Pair>; 3] {
        let mut splits: [Vec<Pair>; 3] = Default::default();
        for own in pairs.chunk_by(|a, b| a[0] == b[0]) {
            let key = Key::new(splitter.seed).named("split").named(&self.users.label(own[0][0]));
            let mut rest = own.to_vec();
            rest.sort_by_cached_key(|&[_, item]| key.named(&self.items.label(item)).bits());
            for (side, share) in
                [(Split::Test, splitter.test_fraction), (Split::Valid, splitter.valid_fraction)]
            {
                // Rounding at random gives users with few items their part too.
                let count =
                    (share * own.len() as f64 + f64::from(key.at(side as u64).unit())) as usize;
                splits[side as usize]
                    .extend(rest.split_off(rest.len().saturating_sub(count).max(1)));
            }
            splits[0].extend(rest);
        }
        splits.map(|pairs| distinct(pairs.into_iter()))
    }

    /// The pairs of `user` in one split.
    pub fn of(&self, user: u32, split: Split) -> &[Pair] {
        let pairs = &self.splits[split as usize];
        let start = |user: u32| pairs.partition_point(|pair| pair[0] < user);
        &pairs[start(user)..start(user + 1)]
    }

    /// What [`Self::sample`] generates.
    pub const ABOUT_SAMPLE: &str = "generated readers, who mostly keep to a few shelves of books";

    /// Generated interactions.
    pub fn sample(splitter: &Splitter) -> Self {
        const READERS: u64 = 300;
        const SHELVES: u64 = 20;
        const BOOKS: u64 = 25;
        let mut own = Self { kinds: ["reader", "book"].map(Into::into), ..Self::default() };
        let pair = |at: u64| {
            let key = Key::new(0).named("readers").at(at);
            let reader = at % READERS;
            let shelf =
                if key.at(0).unit() < 0.8 { reader + key.at(1).below(2) } else { key.at(1).bits() }
                    % SHELVES;
            let book = shelf * BOOKS + key.at(2).below(BOOKS).min(key.at(3).below(BOOKS));
            [
                own.users.intern(&format!("reader-{reader}")),
                own.items.intern(&format!("book-{book}")),
            ]
        };
        let pairs = distinct((0..20 * READERS).map(pair));
        Self { splits: own.split(&pairs, splitter), ..own }
    }
}

fn distinct(pairs: impl Iterator<Item = Pair>) -> Vec<Pair> {
    let mut pairs = Vec::from_iter(pairs);
    pairs.par_sort_unstable();
    pairs.dedup();
    pairs
}

/// Leaves each pair in the first of the `splits` that has it, since an item is recommended only once.
fn without_repeats(mut splits: [Vec<Pair>; 3]) -> [Vec<Pair>; 3] {
    let mut repeats = 0;
    for side in 1..3 {
        let (earlier, later) = splits.split_at_mut(side);
        let is_known =
            |pair: &mut Pair| earlier.iter().any(|pairs| pairs.binary_search(pair).is_ok());
        repeats += later[0].extract_if(.., is_known).count();
    }
    if repeats > 0 {
        tracing::warn!(
            "{repeats} held-out interactions are in an earlier split too, and count only there"
        );
    }
    splits
}
