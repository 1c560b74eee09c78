//! The best items for users, and the items that are like another.

use super::predictor::RecommendPredictor;
use crate::error::{Error, Result};
use crate::eval::{Dots, Outputs, Ranking, Scored, Wanted};
use crate::task::{Answer, Cell, Question};
use graphburn_data::Labels;
use graphburn_data::triples::{KnownAnswers, Split};
use std::borrow::Cow;

/// The id of `label`, which may have its `kind` and a colon before it.
fn find(labels: &Labels, noun: &str, kind: &str, label: &str) -> Result<u32, String> {
    let bare = label.strip_prefix(&format!("{kind}:")).filter(|_| labels.id(label).is_none());
    labels.find_asked(noun, bare.unwrap_or(label), &Default::default())
}

impl RecommendPredictor {
    /// The best items for the user that is asked about, or else for each.
    pub(super) fn recommendations<'a>(&'a self, question: &Question) -> Result<Answer<'a>> {
        let data = &self.model.data;
        let all = &data.interactions;
        let chosen = self.chosen(question.candidates.as_ref())?;
        let mut answer = Answer::new(["user", "item", "score", "rank", "basis"]);
        answer.shown = vec![0, 3, 2, 1, 4];
        let mut add = |user: Cow<'a, str>, list: Scored, has_history: bool| {
            let basis = Cell::Text(if has_history { "history" } else { "popular" }.into());
            for (rank, (item, score)) in (1..).zip(list) {
                let [user, item] = [user.clone(), all.items.label(item)].map(Cell::Text);
                answer.cells.extend([
                    user,
                    item,
                    Cell::Number(score),
                    Cell::Count(rank),
                    basis.clone(),
                ]);
            }
        };
        let users = match question
            .head
            .as_ref()
            .map(|label| (label, find(&all.users, "user", &all.kinds[0], label)))
        {
            None => (0..all.users.count() as u32).collect(),
            Some((_, Ok(user))) => vec![user],
            Some((label, Err(cause))) => {
                tracing::warn!("{cause}; a user with no history gets the most popular items");
                add(
                    label.clone().into(),
                    self.model.popularity(&chosen).top(question.top, &[]),
                    false,
                );
                Vec::new()
            }
        };
        let seen = if question.include_known { &[][..] } else { &Split::ALL };
        let watch = self.model.worker.monitor.watch("ranking");
        let items = Dots { index: Some(&self.index), ..self.model.items(&self.rows) };
        for (&user, list) in
            users.iter().zip(self.model.best(items, &users, question.top, seen, &chosen, watch)?)
        {
            add(all.users.label(user), list, data.has_history(user));
        }
        Ok(answer.among(&chosen))
    }

    /// The other items by the cosine of their rows. One that training has not met is like none.
    pub(super) fn similar(&self, label: &str, question: &Question) -> Result<Answer<'_>> {
        let data = &self.model.data;
        let items = &data.interactions.items;
        let item = find(items, "item", &data.interactions.kinds[1], label).map_err(Error::input)?;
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
