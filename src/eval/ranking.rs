//! Scores queries against every candidate, a block at a time, for their top k or their answers' ranks.
//!
//! Nothing holds queries × candidates. Each worker scans its own share of the candidates, and all
//! get the merged result.

use super::LazyIndex;
use crate::cluster::{Share, Worker};
use crate::error::Result;
use crate::observer::Watch;
use burn::tensor::{Device, Int, Tensor, TensorData};
use graphburn_data::triples::KnownAnswers;
use graphburn_kernels::device::{Backend, Processor};
use graphburn_kernels::{Metric, RankCounts, Skip, Sweep, Tally, TopK, grouped_pairwise};
use std::collections::BTreeMap;

/// The numbers that the queries of one pass over the candidates may hold: 512 MiB.
const PASS_VALUES: usize = 1 << 27;

/// Candidates with their scores.
pub type Scored = Vec<(u32, f32)>;

/// The candidates of each list, without their scores.
pub fn ids(lists: Vec<Scored>) -> Vec<Vec<u32>> {
    lists.into_iter().map(|list| list.into_iter().map(|(id, _)| id).collect()).collect()
}

/// How many rows of this width one tensor of an evaluation may have.
pub fn rows_that_fit(processor: &Processor, width: usize) -> usize {
    (processor.max_tensor_len.min(1 << 24) / width).max(1)
}

/// Some queries and all candidates, as rows that a metric compares.
pub trait Scorer {
    fn metric(&self) -> Metric;

    fn candidate_count(&self) -> usize;

    /// The most values that one candidate has in a tensor.
    fn width(&self) -> usize;

    /// The rows of the queries at these positions. All workers call it together.
    fn queries(&self, positions: &[usize]) -> Result<Tensor<2>>;

    /// This worker's share of the candidates.
    fn share(&self) -> Share;

    /// The ids of this worker's share, in blocks of at most `block`.
    fn scan(&self, block: usize) -> Box<dyn Iterator<Item = Vec<u32>> + '_>;

    /// The rows of some of this worker's share, which need no other worker.
    fn candidates(&self, ids: &[u32]) -> Result<Tensor<2>>;

    /// Where to keep the candidates as bytes, if they no longer change.
    fn index(&self) -> Option<&LazyIndex>;
}

/// The candidates that can answer each query.
pub struct Wanted {
    /// Each is in order.
    lists: Vec<Vec<u32>>,
    /// The list of each query.
    of: Vec<usize>,
}

impl Wanted {
    /// Takes a key for each query. Those with equal keys share the `list` of theirs, which must be in order.
    pub fn by<K: Ord>(keys: impl IntoIterator<Item = K>, list: impl Fn(&K) -> Vec<u32>) -> Self {
        let mut lists = Vec::new();
        let mut places = BTreeMap::new();
        let place = |key| {
            *places.entry(key).or_insert_with_key(|key| {
                lists.push(list(key));
                lists.len() - 1
            })
        };
        let of = keys.into_iter().map(place).collect();
        Self { lists, of }
    }

    /// One `list`, in order, for so many `queries`.
    pub fn alike(list: Vec<u32>, queries: usize) -> Self {
        Self { lists: vec![list], of: vec![0; queries] }
    }

    pub fn of(&self, query: usize) -> &[u32] {
        &self.lists[self.of[query]]
    }

    pub fn has(&self, query: usize, id: u32) -> bool {
        self.of(query).binary_search(&id).is_ok()
    }
}

pub struct Ranking<'a> {
    pub scorer: &'a dyn Scorer,
    /// For each query, the candidates to pass over.
    pub skipped: &'a KnownAnswers,
    /// Without it, every candidate can answer every query.
    pub wanted: Option<&'a Wanted>,
    pub worker: &'a Worker,
}

/// Queries that have the same candidates.
struct Cohort {
    queries: Vec<usize>,
    /// How many queries the cohorts before it have.
    earlier: usize,
    share: Share,
    /// This worker's candidates in order, unless those are all of its share.
    own: Option<Vec<u32>>,
}

impl Cohort {
    /// The place of a candidate among this worker's, if it is among them.
    fn position(&self, id: u32) -> Option<u32> {
        match &self.own {
            Some(own) => own.binary_search(&id).ok().map(|position| position as u32),
            None => self.share.owns(id).then(|| self.share.position(id)),
        }
    }

    fn id(&self, position: u32) -> u32 {
        self.own.as_ref().map_or_else(|| self.share.id(position), |own| own[position as usize])
    }

    /// The skipped candidates of its queries that are this worker's, by their positions.
    fn skip(&self, skipped: &KnownAnswers, device: &Device) -> Skip {
        let mut own = Vec::new();
        let mut before = vec![0];
        for &id in &skipped.ids {
            own.extend(self.position(id));
            before.push(own.len() as u32);
        }
        let spans = self.queries.iter().map(|&query| &skipped.spans[query]);
        let spans = spans.map(|span| before[span.start as usize]..before[span.end as usize]);
        Skip::new(&own, &Vec::from_iter(spans), device)
    }
}

impl Ranking<'_> {
    fn cohorts(&self) -> impl Iterator<Item = Cohort> {
        let share = self.scorer.share();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for query in 0..self.skipped.spans.len() {
            groups.entry(self.wanted.map(|wanted| wanted.of[query])).or_default().push(query);
        }
        groups.into_iter().scan(0, move |count, (_, mut queries)| {
            // Equal queries have one list of known answers. Side by side, they share a screen's work.
            queries.sort_by_key(|&query| self.skipped.spans[query].start);
            let all = self.wanted.map(|wanted| wanted.of(queries[0]));
            let own = all.map(|all| all.iter().copied().filter(|&id| share.owns(id)).collect());
            *count += queries.len();
            Some(Cohort { earlier: *count - queries.len(), queries, share, own })
        })
    }

    /// The best `top` candidates of each query, best first. Of equal scores, the lower id comes first.
    pub fn top_k(&self, top: usize, mut watch: impl Watch) -> Result<Vec<Scored>> {
        let top = top.min(self.scorer.candidate_count());
        let mut entries = Vec::new();
        let index = self.scorer.index().filter(|index| index.is_asked_again());
        for mut cohort in self.cohorts() {
            if let Some(index) = index {
                cohort.own = self.shortlist(index, &cohort.queries, top)?.or(cohort.own);
            }
            let own =
                self.sweep(&cohort, 2 * top, &mut watch, |_, _, skip| Ok(TopK::new(top, skip)))?;
            for (&query, list) in cohort.queries.iter().zip(own) {
                entries.extend(
                    list.into_iter().map(|(position, score)| {
                        [query as u32, cohort.id(position), score.to_bits()]
                    }),
                );
            }
        }
        let mut best = vec![Scored::new(); self.skipped.spans.len()];
        for [query, id, score] in self.worker.group.all_gather(entries)?.concat() {
            best[query as usize].push((id, f32::from_bits(score)));
        }
        for list in &mut best {
            list.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            list.truncate(top);
        }
        Ok(best)
    }

    /// The rank of each query's answer, from 1, with ties at their mean rank. `answers` gives the rows
    /// of the answers at some positions. Each answer must itself be among the skipped.
    pub fn ranks(
        &self,
        answers: impl Fn(&[usize]) -> Result<Tensor<2>>,
        mut watch: impl Watch,
    ) -> Result<Vec<f64>> {
        let mut own = vec![0.0; self.skipped.spans.len()];
        for cohort in self.cohorts() {
            let ranks = self.sweep(&cohort, 4, &mut watch, |positions, queries, skip| {
                let scores =
                    Self::pair_scores(self.scorer.metric(), queries.clone(), answers(positions)?);
                Ok(RankCounts::new(scores, skip))
            })?;
            cohort.queries.iter().zip(ranks).for_each(|(&query, rank)| own[query] = rank);
        }
        let shares: Vec<Vec<f64>> = self.worker.group.all_gather(own)?;
        let rank = |query| 1.0 + shares.iter().map(|ranks| ranks[query] - 1.0).sum::<f64>();
        Ok((0..self.skipped.spans.len()).map(rank).collect())
    }

    /// `[queries, 1]`: the score of each query with its own candidate. It comes from the kernel that
    /// scores all candidates, since only that one rounds alike, and so keeps ties.
    pub fn pair_scores(metric: Metric, queries: Tensor<2>, candidates: Tensor<2>) -> Tensor<2> {
        /// The queries that meet each other's candidates, if they divide so.
        const GROUP: usize = 16;
        let count = queries.dims()[0];
        let size = if count.is_multiple_of(GROUP) { GROUP } else { count };
        let own = TensorData::new((0..count).map(|at| (at % size) as i32).collect(), [count, 1]);
        let own = Tensor::<2, Int>::from_data(own, &queries.device());
        grouped_pairwise(metric, queries, candidates, count / size).gather(1, own)
    }

    /// The candidates of a block, which should stay in a core's own cache, or keep a GPU busy.
    pub(super) fn block(&self) -> usize {
        let processor = &self.worker.processor;
        let most = if processor.backend == Backend::Cpu { 512 } else { 8192 };
        rows_that_fit(processor, self.scorer.width()).min(most)
    }

    /// Feeds the scores of each group of queries to the tally that `start` makes from the group's
    /// positions, rows and skipped candidates. A tally holds `tally_width` numbers for each query. It
    /// sees only this worker's candidates, and knows them by their positions in the cohort.
    fn sweep<T: Tally>(
        &self,
        cohort: &Cohort,
        tally_width: usize,
        watch: &mut impl Watch,
        start: impl Fn(&[usize], &Tensor<2>, Skip) -> Result<T>,
    ) -> Result<Vec<T::Item>> {
        let Self { scorer, skipped, worker, .. } = *self;
        let processor = &worker.processor;
        let block = self.block();
        let group = if processor.backend == Backend::Cpu { 480 } else { 1024 };
        let group = rows_that_fit(processor, tally_width.max(2 * scorer.width())).min(group);
        let groups_per_pass = PASS_VALUES.div_ceil(group * (tally_width + 2 * scorer.width()));
        let skip = cohort.skip(skipped, &processor.device);
        let mut results = Vec::with_capacity(cohort.queries.len());
        for pass in cohort.queries.chunks(group * groups_per_pass) {
            let open = |(index, positions): (usize, &[usize])| {
                let rows = scorer.queries(positions)?;
                let skip = skip.narrow(results.len() + index * group, positions.len());
                Ok((start(positions, &rows, skip)?, rows))
            };
            let groups = pass.chunks(group).enumerate().map(open).collect::<Result<Vec<_>>>()?;
            let add_block = |sweep: Sweep<T>, ids: Vec<u32>| {
                let scanned = f64::from(ids[0]) / scorer.candidate_count() as f64;
                let done = (cohort.earlier + results.len()) as f64 + scanned * pass.len() as f64;
                watch(done / skipped.spans.len() as f64)?;
                let candidates = scorer.candidates(&ids)?;
                let first = cohort.position(ids[0]).expect("a worker scans its own candidates");
                Ok(sweep.add(candidates, first)?)
            };
            let mut blocks = match &cohort.own {
                Some(own) => Box::new(own.chunks(block).map(Vec::from)),
                None => scorer.scan(block),
            };
            let sweep = blocks.try_fold(Sweep::new(scorer.metric(), groups), add_block);
            results.extend(worker.group.agree(sweep)?.finish()?);
        }
        Ok(results)
    }
}
