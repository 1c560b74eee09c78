//! The best items for users, and the items that are like another.

use super::predictor::RecommendPredictor;
use crate::error::{Error, Result};
use crate::eval::{Dots, Outputs, Ranking, Scored, Wanted};
use crate::task::{Answer, Cell, Chosen, Question, answer_together};
use graphburn_data::triples::{KnownAnswers, Split};
use graphburn_data::{Interactions, Labels};

/// `label` without any `kind` and colon before it.
fn bare<'a>(labels: &Labels, kind: &str, label: &'a str) -> &'a str {
    label.strip_prefix(&format!("{kind}:")).filter(|_| labels.id(label).is_none()).unwrap_or(label)
}

/// Whom items are for.
enum User {
    Known(u32),
    /// One that the data does not have, by its label.
    New(String),
}

impl RecommendPredictor {
    /// The best items for the user that is asked about, or else for each.
    pub(super) fn recommendations(&self, question: &Question) -> Result<Answer<'_>> {
        let users = match &question.head {
            Some(label) => vec![self.user(label)],
            None => {
                (0..self.model.data.interactions.users.count() as u32).map(User::Known).collect()
            }
        };
        let (lists, chosen) = self.best(&users, question)?;
        Ok(self.table(users.iter().zip(lists)).among(&chosen))
    }

    /// The best items for the one user of each question, in one pass.
    pub(super) fn recommendations_alike(&self, questions: &[&Question]) -> Vec<Result<Answer<'_>>> {
        let user = |question: &&Question| {
            question.accept_only(&["--head", "--candidates"])?;
            Ok(((), self.user(question.head.as_deref().expect("it has a head or a tail"))))
        };
        answer_together(questions.iter().map(user), |(), users| {
            let (lists, chosen) = self.best(users, questions[0])?;
            Ok(users.iter().zip(lists).map(|list| self.table([list]).among(&chosen)).collect())
        })
    }

    fn user(&self, label: &str) -> User {
        let Interactions { users, kinds: [kind, _], .. } = &self.model.data.interactions;
        let id = bare(users, kind, label);
        users.id_as_asked(id).map(User::Known).unwrap_or_else(|| {
            // New users are common, and the search for their spellings runs only if the warning is shown.
            tracing::warn!(
                "{}; a user with no history gets the most popular items",
                users.unknown("user", id)
            );
            User::New(label.into())
        })
    }

    /// The best items of each of `users` as `question` asks for them, and what they were chosen among.
    fn best(&self, users: &[User], question: &Question) -> Result<(Vec<Scored>, Chosen)> {
        let chosen = self.chosen(question.candidates.as_ref())?;
        let id = |user: &User| if let User::Known(id) = *user { Some(id) } else { None };
        let known = Vec::from_iter(users.iter().filter_map(id));
        let seen = if question.include_known { &[][..] } else { &Split::ALL };
        let watch = self.model.worker.monitor.watch("ranking");
        let items = Dots { index: Some(&self.index), ..self.model.items(&self.rows) };
        let mut lists =
            self.model.best(items, &known, question.top, seen, &chosen, watch)?.into_iter();
        let list = |user: &User| match user {
            User::Known(_) => lists.next().unwrap_or_default(),
            User::New(_) => self.model.popularity(&chosen).top(question.top, &[]),
        };
        Ok((users.iter().map(list).collect(), chosen))
    }

    fn table<'u>(&self, lists: impl IntoIterator<Item = (&'u User, Scored)>) -> Answer<'_> {
        let data = &self.model.data;
        let Interactions { users, items, .. } = &data.interactions;
        let mut answer = Answer::new(["user", "item", "score", "rank", "basis"]);
        answer.shown = vec![0, 3, 2, 1, 4];
        for (user, list) in lists {
            let (label, has_history) = match user {
                &User::Known(id) => (users.label(id), data.has_history(id)),
                User::New(label) => (label.clone().into(), false),
            };
            let basis = if has_history { "history" } else { "popular" };
            for (rank, (item, score)) in (1..).zip(list) {
                answer.cells.extend([label.clone(), items.label(item)].map(Cell::Text));
                answer.cells.extend([
                    Cell::Number(score),
                    Cell::Count(rank),
                    Cell::Text(basis.into()),
                ]);
            }
        }
        answer
    }

    /// The other items by the cosine of their rows. One that training has not met is like none.
    pub(super) fn similar(&self, label: &str, question: &Question) -> Result<Answer<'_>> {
        let data = &self.model.data;
        let items = &data.interactions.items;
        let id = bare(items, &data.interactions.kinds[1], label);
        let item = items.find_asked("item", id, &Default::default()).map_err(Error::input)?;
        if data.popularity.of(item) == 0 {
            return Err(Error::input(format!(
                "all interactions with `{label}` are held out, so nothing is known of it"
            )));
        }
        let Outputs { width, mut values } =
            self.rows.select(data.first_item()..data.nodes() as u32);
        for row in values.chunks_exact_mut(width) {
            let length =
                row.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|value| *value /= length);
        }
        let chosen = self.chosen(question.candidates.as_ref())?;
        let worker = &self.model.worker;
        let ranking = Ranking {
            scorer: &Dots {
                rows: &Outputs { width, values },
                queries: vec![item],
                candidates: 0..items.count() as u32,
                index: None,
                worker,
            },
            skipped: &KnownAnswers::listed([[item]]),
            wanted: Some(&Wanted::alike(self.model.popularity(&chosen).ids(), 1)),
            worker,
        };
        let nearest = ranking.top_k(question.top, worker.monitor.watch("searching"))?.concat();
        Ok(Answer::nearest("item", items, nearest).among(&chosen))
    }
}
