//! Answers questions about links, from a row for each node whose dot products are their logits.

use super::{Answer, Cell, Question};
use crate::cluster::{Share, Worker};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::{Calibration, Outputs, Ranking, Scorer, Wanted, sigmoid};
use crate::store::matrix;
use burn::tensor::Tensor;
use graphburn_data::{Kinds, Labels, Metagraph, blocks, graphs::read_pairs, triples::KnownAnswers};
use graphburn_kernels::Metric;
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
    pub worker: &'a Worker,
}

impl<'a> LinkPredictor<'a> {
    /// Scores the pairs in a table, or ranks the other ends for one node or for all.
    pub fn answer(&self, question: &Question) -> Result<Answer<'a>> {
        let node = if question.head.is_some() { "--head" } else { "--tail" };
        question.accept_only(&[node, "--queries"])?;
        if let Some(path) = &question.queries {
            let pairs = read_pairs(path, &question.format(self.config)?, self.ids, self.metagraph)?;
            let scored = |[source, target]: [u32; 2]| {
                self.cells([source, target], self.rows.link([source, self.first_target() + target]))
            };
            let cells = pairs.into_iter().flat_map(scored).collect();
            return Ok(Answer { cells, ..Answer::new(HEADER) });
        }
        let (anchors, end) = self.anchors(question)?;
        let known = if question.include_known { &[] } else { self.known[end] };
        let wanted = |kinds| Wanted {
            kinds,
            sets: anchors.iter().map(|&node| self.partners(node, end)).collect(),
        };
        let ranking = Ranking {
            scorer: &Anchors { links: self, anchors: &anchors, end },
            skipped: &skipped(&anchors, known),
            wanted: self.ids.kinds().map(wanted),
            worker: self.worker,
        };
        let best = ranking.top_k(question.top, self.worker.monitor.watch("ranking"))?;
        let mut answer = Answer::new(HEADER.into_iter().chain(["rank"]));
        for (anchor, best) in anchors.into_iter().zip(best) {
            for (rank, (other, logit)) in (1..).zip(best) {
                let pair = if end == SOURCE { [anchor, other] } else { [other, anchor] };
                answer.cells.extend(self.cells(pair, logit));
                answer.cells.push(Cell::Count(rank));
            }
        }
        Ok(answer)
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

    /// The rows that these nodes have at one end.
    fn on_device(&self, nodes: impl Iterator<Item = u32>, end: usize) -> Result<Tensor<2>> {
        let rows = nodes.map(|node| end as u32 * self.first_target() + node);
        Ok(matrix(self.rows.select(rows).values, self.rows.width, &self.worker.processor.device))
    }
}

/// For each of `sources`, itself and its `known` targets.
fn skipped(sources: &[u32], known: &[[u32; 2]]) -> KnownAnswers {
    let mut skipped = KnownAnswers { ids: Vec::new(), spans: Vec::new() };
    for &source in sources {
        let own = &known[known.partition_point(|pair| pair[0] < source)..];
        let own = own.iter().take_while(|pair| pair[0] == source);
        let mut targets = Vec::from_iter(own.map(|pair| pair[1]).chain([source]));
        targets.sort();
        targets.dedup();
        let start = skipped.ids.len() as u32;
        skipped.ids.extend(targets);
        skipped.spans.push(start..skipped.ids.len() as u32);
    }
    skipped
}

/// Some nodes at one end as queries, with all nodes at the other as their candidates.
struct Anchors<'a> {
    links: &'a LinkPredictor<'a>,
    anchors: &'a [u32],
    end: usize,
}

impl Scorer for Anchors<'_> {
    fn metric(&self) -> Metric {
        Metric::Dot
    }

    fn candidate_count(&self) -> usize {
        self.links.ids.count()
    }

    fn width(&self) -> usize {
        self.links.rows.width
    }

    fn queries(&self, positions: &[usize]) -> Result<Tensor<2>> {
        self.links.on_device(positions.iter().map(|&position| self.anchors[position]), self.end)
    }

    fn share(&self) -> Share {
        self.links.worker.group.share()
    }

    fn scan(&self, block: usize) -> Box<dyn Iterator<Item = Vec<u32>> + '_> {
        let share = self.share();
        let positions = blocks(share.count(self.candidate_count()), block);
        Box::new(
            positions.map(move |block| block.map(|position| share.id(position as u32)).collect()),
        )
    }

    fn candidates(&self, ids: &[u32]) -> Result<Tensor<2>> {
        self.links.on_device(ids.iter().copied(), 1 - self.end)
    }
}
