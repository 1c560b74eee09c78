//! Each user's best items, and how many of the held-out ones are among them.

use super::Recommender;
use crate::error::{Error, Result};
use crate::eval::{
    Dots, Lanes, Metrics, Outputs, Ranking, Resampling, Sample, Scored, Unit, Wanted, ids,
};
use crate::observer::Watch;
use crate::task::Chosen;
use graphburn_data::random::Key;
use graphburn_data::triples::{KnownAnswers, Split};

/// The lengths of the lists that are judged.
const TOPS: [usize; 2] = [10, 20];
pub const LONGEST: usize = TOPS[1];
/// The most users that a validation during training judges.
const MAX_VALIDATED: usize = 10_000;

/// Users with their held-out items.
pub struct Exam {
    pub users: Vec<u32>,
    /// The items of each, in order.
    held_out: Vec<Vec<u32>>,
    /// The users of the whole split, of which these may be a sample.
    total: usize,
    pub chosen: Chosen,
}

impl Exam {
    /// At most [`MAX_VALIDATED`] of its users, which the `seed` chooses.
    pub fn sampled(mut self, seed: u64) -> Self {
        if self.total > MAX_VALIDATED {
            let key = Key::new(seed).named("validation");
            let places =
                (0..MAX_VALIDATED as u64).map(|at| key.shuffled(at, self.total as u64) as usize);
            (self.users, self.held_out) =
                places.map(|at| (self.users[at], self.held_out[at].clone())).unzip();
        }
        self
    }

    /// Recall and NDCG of a list for each user, as means over the users.
    pub fn measure(&self, lists: &[Vec<u32>], resampling: Resampling) -> Metrics {
        let units = Vec::from_iter(self.users.iter().map(|&user| Unit::new(user.into())));
        let gain = |place: usize| (place as f64 + 2.0).log2().recip();
        let mut lanes = Lanes::new();
        for top in TOPS {
            let of_user = |(list, held_out): (&Vec<u32>, &Vec<u32>)| {
                let hits = (0..top.min(list.len()))
                    .filter(|&place| held_out.binary_search(&list[place]).is_ok());
                let most: f64 = (0..top.min(held_out.len())).map(gain).sum();
                [
                    hits.clone().count() as f64 / held_out.len() as f64,
                    hits.map(gain).sum::<f64>() / most,
                ]
            };
            let values = Vec::from_iter(lists.iter().zip(&self.held_out).map(of_user));
            for (index, name) in ["recall", "ndcg"].into_iter().enumerate() {
                let own = units.iter().copied().zip(values.iter().map(|both| both[index]));
                lanes.push((format!("{name}@{top}"), resampling.share(own)));
            }
        }
        let sample = Sample { sampled: units.len(), total: self.total };
        let metrics = match resampling {
            Resampling::None => Metrics::new(lanes, units.len()),
            _ => Metrics::resampled(lanes, &units),
        };
        Metrics { sample: (sample.sampled < sample.total).then_some(sample), ..metrics }
    }
}

impl Recommender {
    /// The users that have any of the `chosen` items in `split`.
    pub(super) fn exam(&self, split: Split, chosen: Chosen) -> Result<Exam> {
        let mut pairs = self.data.interactions.splits[split as usize].clone();
        if let Chosen::Listed(items) = &chosen {
            let before = pairs.len();
            pairs.retain(|[_, item]| items.binary_search(item).is_ok());
            if (1..before).contains(&pairs.len()) {
                tracing::warn!(
                    "{} of {before} interactions are with a listed item, and only those count",
                    pairs.len()
                );
            }
        }
        if pairs.is_empty() {
            let with = if let Chosen::Listed(_) = chosen { " with a listed item" } else { "" };
            return Err(Error::input(format!("there are no {} interactions{with}", split.name())));
        }
        let of_user = |own: &[[u32; 2]]| (own[0][0], own.iter().map(|pair| pair[1]).collect());
        let (users, held_out): (Vec<_>, _) =
            pairs.chunk_by(|a, b| a[0] == b[0]).map(of_user).unzip();
        Ok(Exam { total: users.len(), users, held_out, chosen })
    }

    /// The items that each of `users` has in these `splits`.
    pub(super) fn seen(&self, users: &[u32], splits: &[Split]) -> KnownAnswers {
        let of = |&user: &u32| {
            splits.iter().flat_map(move |&split| self.data.interactions.of(user, split))
        };
        KnownAnswers::listed(users.iter().map(|user| of(user).map(|pair| pair[1])))
    }

    /// The items among the `rows` of all nodes, with no queries yet.
    pub(super) fn items<'a>(&'a self, rows: &'a Outputs) -> Dots<'a> {
        let candidates = self.data.first_item()..self.data.nodes() as u32;
        Dots { rows, queries: Vec::new(), candidates, index: None, worker: &self.worker }
    }

    /// The best `top` of the `chosen` items for each of `users`, without those that it has in `seen`. One with
    /// no history gets the most popular.
    pub(super) fn best(
        &self,
        items: Dots,
        users: &[u32],
        top: usize,
        seen: &[Split],
        chosen: &Chosen,
        watch: impl Watch,
    ) -> Result<Vec<Scored>> {
        let data = &self.data;
        let known = Vec::from_iter(users.iter().copied().filter(|&user| data.has_history(user)));
        let wanted = chosen.listed().map(|items| Wanted::alike(items.into(), known.len()));
        let ranking = Ranking {
            skipped: &self.seen(&known, seen),
            wanted: wanted.as_ref(),
            scorer: &Dots { queries: known, ..items },
            worker: &self.worker,
        };
        let mut lists = ranking.top_k(top, watch)?.into_iter();
        let popularity = self.popularity(chosen);
        let list = |&user: &u32| match data.has_history(user) {
            true => lists.next().unwrap_or_default(),
            false => popularity.top(top, self.seen(&[user], seen).of(0)),
        };
        Ok(users.iter().map(list).collect())
    }

    /// Each user's list. It leaves out only the user's items in training, so those of the other split are rivals.
    pub(super) fn lists(
        &self,
        rows: &Outputs,
        exam: &Exam,
        watch: impl Watch,
    ) -> Result<Vec<Vec<u32>>> {
        self.best(self.items(rows), &exam.users, LONGEST, &[Split::Train], &exam.chosen, watch)
            .map(ids)
    }

    pub(super) fn evaluate(
        &self,
        rows: &Outputs,
        split: Split,
        chosen: Chosen,
        watch: impl Watch,
    ) -> Result<Metrics> {
        let exam = self.exam(split, chosen)?;
        let own = exam.measure(&self.lists(rows, &exam, watch)?, Resampling::Model);
        let baselines = self
            .baselines(&exam)
            .map(|(name, lists)| (name, exam.measure(&lists, Resampling::Baseline)));
        let rule = exam.chosen.qualify("unseen");
        Ok(Metrics {
            rule,
            candidates: Some(exam.chosen.name().into()),
            ..own.beside(baselines.into())
        })
    }
}
