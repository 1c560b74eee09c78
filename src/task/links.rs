//! Answers questions about links, from a row for each node whose dot products are their logits.

use super::{Answer, Cell, Chosen, Question, answer_together};
use crate::cluster::Worker;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::{Calibration, Dots, LazyIndex, Outputs, Ranking, Scored, Wanted, sigmoid};
use graphburn_data::{Kinds, Labels, Metagraph, graphs::read_pairs, triples::KnownAnswers};
use std::collections::BTreeSet;

const HEADER: [&str; 4] = ["source", "target", "score", "probability"];
/// The two ends of a link.
const SOURCE: usize = 0;
const TARGET: usize = 1;

pub struct LinkPredictor<'a> {
    pub ids: &'a Labels,
    /// Each node once; or, if links have a direction, each as a source and then each as a target.
    pub rows: &'a Outputs,
    /// The links that are no news, in order: as source and target, and as target and source.
    pub known: [&'a [[u32; 2]]; 2],
    /// The kinds of node that links join.
    pub metagraph: &'a Metagraph,
    pub calibration: &'a Calibration,
    pub config: &'a Config,
    /// The index of the candidates of a source, and of a target.
    pub indexes: &'a [LazyIndex; 2],
    pub worker: &'a Worker,
}

impl<'a> LinkPredictor<'a> {
    /// Scores the pairs in a table, or ranks the other ends for one node or for all.
    pub fn answer(&self, question: &Question) -> Result<Answer<'a>> {
        check(question)?;
        if let Some(path) = &question.queries {
            question.refuse_candidates()?;
            let pairs = read_pairs(path, &question.format(self.config)?, self.ids, self.metagraph)?;
            let scored = |[source, target]: [u32; 2]| {
                self.cells([source, target], self.rows.link([source, self.first_target() + target]))
            };
            let cells = pairs.into_iter().flat_map(scored).collect();
            return Ok(Answer { cells, ..Answer::new(HEADER) });
        }
        let (anchors, end) = self.anchors(question)?;
        let (best, chosen) = self.best(&anchors, end, question)?;
        Ok(self.table(anchors.into_iter().zip(best), end).among(&chosen))
    }

    /// Ranks the other ends for the one node of each question, in one pass.
    pub fn answer_alike(&self, questions: &[&Question]) -> Vec<Result<Answer<'a>>> {
        let query = |question: &&Question| {
            self.worker.monitor.check()?;
            check(question)?;
            let (anchors, end) = self.anchors(question)?;
            Ok((end, anchors[0]))
        };
        answer_together(questions.iter().map(query), |end, anchors| {
            let (best, chosen) = self.best(anchors, end, questions[0])?;
            let table = |list| self.table([list], end).among(&chosen);
            Ok(anchors.iter().copied().zip(best).map(table).collect())
        })
    }

    /// The most rows in the answer to `question`, in a graph of these nodes.
    pub fn most_rows(ids: &Labels, question: &Question) -> usize {
        let is_one = question.head.is_some() || question.tail.is_some();
        question.top.saturating_mul(if is_one { 1 } else { ids.count() })
    }

    /// The best partners of `anchors`, which stand at this `end`, and what they were chosen among.
    fn best(
        &self,
        anchors: &[u32],
        end: usize,
        question: &Question,
    ) -> Result<(Vec<Scored>, Chosen)> {
        let known = if question.include_known { &[] } else { self.known[end] };
        let likely = self.metagraph.at(1 - end);
        let asked = question.candidates.as_ref().map(|own| own.chosen(self.ids, "node", &likely));
        let chosen = asked.transpose()?.unwrap_or(Chosen::usual(self.ids));
        let wanted = match (&chosen, self.ids.kinds()) {
            (Chosen::All, _) => None,
            (Chosen::Listed(ids), _) => Some(Wanted::alike(ids.clone(), anchors.len())),
            (Chosen::Typed, Some(kinds)) => {
                let partners = anchors.iter().map(|&node| self.partners(node, end));
                Some(Wanted::by(partners, |partners| kinds.nodes(partners)))
            }
            (Chosen::Typed, None) => {
                return Err(Error::input(
                    "--candidates typed needs kinds of node, and this data has none",
                ));
            }
        };
        let [own, others] = [end, 1 - end].map(|end| end as u32 * self.first_target());
        let ranking = Ranking {
            scorer: &Dots {
                rows: self.rows,
                queries: anchors.iter().map(|node| own + node).collect(),
                candidates: others..others + self.ids.count() as u32,
                index: Some(&self.indexes[end]),
                worker: self.worker,
            },
            skipped: &skipped(anchors, known),
            wanted: wanted.as_ref(),
            worker: self.worker,
        };
        Ok((ranking.top_k(question.top, self.worker.monitor.watch("ranking"))?, chosen))
    }

    /// The rows of some anchors at this `end`, each with its best partners.
    fn table(&self, lists: impl IntoIterator<Item = (u32, Scored)>, end: usize) -> Answer<'a> {
        let mut answer = Answer::new(HEADER.into_iter().chain(["rank"]));
        for (anchor, best) in lists {
            for (rank, (other, logit)) in (1..).zip(best) {
                let pair = if end == SOURCE { [anchor, other] } else { [other, anchor] };
                answer.cells.extend(self.cells(pair, logit));
                answer.cells.push(Cell::Count(rank));
            }
        }
        answer
    }

    /// The nodes that are asked about, and the end that they stand at.
    fn anchors(&self, question: &Question) -> Result<(Vec<u32>, usize)> {
        let can_stand = |node: u32, end: usize| {
            self.ids.kinds().is_none() || !self.partners(node, end).is_empty()
        };
        let (label, end) = match (&question.head, &question.tail) {
            (Some(label), _) => (label, SOURCE),
            (None, Some(label)) => (label, TARGET),
            (None, None) => {
                return Ok((
                    (0..self.ids.count() as u32).filter(|&node| can_stand(node, SOURCE)).collect(),
                    SOURCE,
                ));
            }
        };
        let node =
            self.ids.find_asked("node", label, &self.metagraph.at(end)).map_err(Error::input)?;
        // With no direction either flag gives the one node, and an item is never a source.
        let ends = if self.first_target() == 0 { [SOURCE; 2] } else { [end, 1 - end] };
        let end = ends.into_iter().find(|&end| can_stand(node, end));
        let lonely = || Error::input(format!("no edge joins a node of the kind of `{label}`"));
        Ok((vec![node], end.ok_or_else(lonely)?))
    }

    /// The kinds that links join to that of `node`, where it stands at this `end`.
    fn partners(&self, node: u32, end: usize) -> BTreeSet<u32> {
        let kind = self.ids.kinds().map_or(0, |kinds| kinds.of[node as usize]);
        let ends =
            [SOURCE, TARGET].into_iter().filter(|&other| other != end || self.first_target() == 0);
        let partners =
            BTreeSet::from_iter(ends.flat_map(|other| self.metagraph.opposite(kind, other)));
        let is_new = self.ids.kind(node) == Some(Kinds::UNLINKED) && end == SOURCE;
        if is_new { &self.metagraph.at(SOURCE) | &self.metagraph.at(TARGET) } else { partners }
    }

    fn first_target(&self) -> u32 {
        (self.rows.values.len() / self.rows.width - self.ids.count()) as u32
    }

    fn cells(&self, [source, target]: [u32; 2], logit: f32) -> [Cell<'a>; 4] {
        [
            Cell::Text(self.ids.label(source)),
            Cell::Text(self.ids.label(target)),
            Cell::Number(logit),
            Cell::Number(sigmoid(self.calibration.apply(0, logit))),
        ]
    }
}

fn check(question: &Question) -> Result<()> {
    let node = if question.head.is_some() { "--head" } else { "--tail" };
    question.accept_only(&[node, "--queries", "--candidates"])
}

/// For each of `sources`, itself and its `known` targets.
fn skipped(sources: &[u32], known: &[[u32; 2]]) -> KnownAnswers {
    KnownAnswers::listed(sources.iter().map(|&source| {
        let own = &known[known.partition_point(|pair| pair[0] < source)..];
        own.iter().take_while(move |pair| pair[0] == source).map(|pair| pair[1]).chain([source])
    }))
}
