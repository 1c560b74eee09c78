//! Answers questions about links, from a row for each node whose dot products are their logits.

use super::{Answer, Cell, Question};
use crate::cluster::{Share, Worker};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::{Calibration, Outputs, Ranking, Scorer, sigmoid};
use crate::store::matrix;
use burn::tensor::Tensor;
use graphburn_data::{Labels, blocks, graphs::read_pairs, triples::KnownAnswers};
use graphburn_kernels::Metric;
use std::ops::Range;

const HEADER: [&str; 4] = ["source", "target", "score", "probability"];

pub struct LinkPredictor<'a> {
    pub ids: &'a Labels,
    /// Each node once, or each as a source and then each as a target.
    pub rows: &'a Outputs,
    /// The links that are no news, as source and target, in order.
    pub known: &'a [[u32; 2]],
    pub calibration: &'a Calibration,
    pub config: &'a Config,
    pub worker: &'a Worker,
}

impl<'a> LinkPredictor<'a> {
    /// Scores the pairs in a table, or ranks the targets of one node or of all.
    pub fn answer(&self, question: &Question) -> Result<Answer<'a>> {
        if let Some(path) = &question.queries {
            let pairs = read_pairs(path, &question.format(self.config)?, self.ids)?;
            let scored = |[source, target]: [u32; 2]| {
                self.cells(source, target, self.rows.link([source, self.first_target() + target]))
            };
            let cells = pairs.into_iter().flat_map(scored).collect();
            return Ok(Answer { cells, ..Answer::new(HEADER) });
        }
        let sources = match question.head.as_ref().or(question.tail.as_ref()) {
            Some(id) => vec![self.ids.find_asked("node", id).map_err(Error::input)?],
            None => (0..self.ids.count() as u32).collect(),
        };
        let known = if question.include_known { &[] } else { self.known };
        let ranking = Ranking {
            scorer: &Sources { links: self, sources: &sources },
            skipped: &skipped(&sources, known),
            worker: self.worker,
        };
        let best = ranking.top_k(question.top, self.worker.monitor.watch("ranking"))?;
        let mut answer = Answer::new(HEADER.into_iter().chain(["rank"]));
        for (source, best) in sources.into_iter().zip(best) {
            for (rank, (target, logit)) in (1..).zip(best) {
                answer.cells.extend(self.cells(source, target, logit));
                answer.cells.push(Cell::Count(rank));
            }
        }
        Ok(answer)
    }

    fn first_target(&self) -> u32 {
        (self.rows.values.len() / self.rows.width - self.ids.count()) as u32
    }

    fn cells(&self, source: u32, target: u32, logit: f32) -> [Cell<'a>; 4] {
        [
            Cell::Text(self.ids.label(source)),
            Cell::Text(self.ids.label(target)),
            Cell::Number(logit),
            Cell::Number(sigmoid(self.calibration.apply(0, logit))),
        ]
    }

    fn on_device(&self, rows: impl Iterator<Item = u32>) -> Result<Tensor<2>> {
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

/// Some nodes as queries, with all nodes as their candidates.
struct Sources<'a> {
    links: &'a LinkPredictor<'a>,
    sources: &'a [u32],
}

impl Scorer for Sources<'_> {
    fn metric(&self) -> Metric {
        Metric::Dot
    }

    fn candidate_count(&self) -> usize {
        self.links.ids.count()
    }

    fn width(&self) -> usize {
        self.links.rows.width
    }

    fn queries(&self, positions: Range<usize>) -> Result<Tensor<2>> {
        self.links.on_device(self.sources[positions].iter().copied())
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
        self.links.on_device(ids.iter().map(|id| self.links.first_target() + id))
    }
}
