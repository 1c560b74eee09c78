//! The entities that can answer a query.

use super::TripleData;
use crate::error::Result;
use crate::eval::{Counts, Wanted};
use crate::task::{Candidates, Chosen};
use graphburn_data::triples::{Missing, Query, Triples};
use std::collections::{BTreeMap, BTreeSet};

/// A relation, and the end of it that is asked for.
pub type End = (u32, Missing);

pub fn end_of(query: &Query) -> End {
    (query.relation, query.missing)
}

/// How often each entity stands at each of the `ends` in `triples`.
pub fn answer_counts(triples: &Triples, ends: &BTreeSet<End>) -> BTreeMap<End, Counts> {
    let mut lists = triples.answer_counts(|relation, missing| ends.contains(&(relation, missing)));
    ends.iter().map(|end| (*end, Counts::new(lists.remove(end).unwrap_or_default()))).collect()
}

impl TripleData {
    /// The candidates that are `asked` for, or else the usual ones.
    pub(super) fn chosen(&self, asked: Option<&Candidates>, queries: &[Query]) -> Result<Chosen> {
        let entities = &self.graph.entities;
        let Some(asked) = asked else { return Ok(Chosen::usual(entities)) };
        let kinds = self
            .metagraphs
            .iter()
            .flat_map(|all| queries.iter().flat_map(|query| all.answers(query)));
        asked.chosen(entities, "entity", &kinds.collect())
    }

    /// The entities that can answer each of `queries`, unless all can. With no kinds, typed candidates are
    /// those that `seen` has at that end.
    pub(super) fn wanted(
        &self,
        queries: &[Query],
        chosen: &Chosen,
        seen: &[Triples],
    ) -> Option<Wanted> {
        let ends = queries.iter().map(end_of);
        match (chosen, self.graph.entities.kinds().zip(self.metagraphs.as_ref())) {
            (Chosen::All, _) => None,
            (Chosen::Listed(ids), _) => Some(Wanted::alike(ids.clone(), queries.len())),
            (Chosen::Typed, Some((kinds, metagraphs))) => {
                let sets = queries.iter().map(|query| metagraphs.answers(query));
                Some(Wanted::by(sets, |set| kinds.nodes(set)))
            }
            (Chosen::Typed, None) => {
                let distinct = ends.clone().collect();
                let counts =
                    Vec::from_iter(seen.iter().map(|triples| answer_counts(triples, &distinct)));
                let list =
                    |end: &End| BTreeSet::from_iter(counts.iter().flat_map(|all| all[end].ids()));
                Some(Wanted::by(ends, |end| list(end).into_iter().collect()))
            }
        }
    }
}
