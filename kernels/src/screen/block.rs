//! Takes the pairs of many queries and one block of candidates through the stages.

use super::budget::Budget;
use super::{Coded, Estimate, OPEN, Screen, each_open, rescore};
use crate::cpu::{Matrix, tensor, write_parts};
use crate::form::primitive;
use crate::{Bars, Metric, gather_rows};
use burn::backend::Flex;
use burn::tensor::Tensor;
use std::mem::MaybeUninit;
use std::ops::Range;

/// The runs of equal queries in a task.
const TASK: usize = 24;

/// Queries that are ready for a screen. Equal ones that follow each other are a *run*, and share all sums
/// but the last: a test split asks the same of many answers.
pub struct Queries {
    rows: Tensor<2>,
    runs: Vec<Range<usize>>,
    /// One row for each run.
    coded: Coded,
}

impl Screen {
    /// Takes `[queries, dim]` rows.
    pub fn prepare(&self, rows: Tensor<2>) -> Queries {
        let values = primitive::<Flex>(rows.clone());
        let matrix = Matrix::<f32>::of(&values);
        let mut runs = Vec::<Range<usize>>::new();
        for query in 0..matrix.height {
            match runs.last_mut() {
                Some(run) if matrix.row(run.start) == matrix.row(query) => run.end += 1,
                _ => runs.push(query..query + 1),
            }
        }
        let distinct = gather_rows(vec![rows.clone()], runs.iter().map(|run| run.start as u32));
        Queries { coded: self.code_queries(&distinct), rows, runs }
    }

    /// `[queries, candidates]`: the scores, with the least or the greatest float for those that are known to be below
    /// their `bars`, or above them and of no matter. There are none once it is behind the plain scan by
    /// `patience` times what that takes.
    pub fn scores(
        &self,
        queries: &Queries,
        (rows, candidates): (&Tensor<2>, &Coded),
        bars: &Bars,
        patience: f32,
    ) -> Option<Tensor<2>> {
        let rows = [&queries.rows, rows].map(|rows| primitive::<Flex>(rows.clone()));
        let rows = rows.each_ref().map(Matrix::<f32>::of);
        let shape @ [height, count] = [rows[0].height, rows[1].height];
        let budget = Budget::new(self.term, patience * (height * count) as f32);
        let block = Block { screen: self, rows, queries, candidates, bars, budget };

        let tasks = queries.runs.chunks(TASK);
        let len = |runs: &[Range<usize>]| [(runs[runs.len() - 1].end - runs[0].start) * count];
        let settle = |task: usize, [out]: [&mut [MaybeUninit<f32>]; 1]| {
            block.settle(task * TASK..queries.runs.len().min((task + 1) * TASK), out)
        };
        // SAFETY: `settle` writes all of its part.
        let [scores] = unsafe { write_parts(&Vec::from_iter(tasks.map(len)), settle) };
        block.budget.holds().then(|| Tensor::from_primitive::<Flex>(tensor(scores, shape)))
    }
}

/// Some queries and one block of candidates.
struct Block<'a> {
    screen: &'a Screen,
    /// Those of the queries, and those of the candidates.
    rows: [Matrix<'a>; 2],
    queries: &'a Queries,
    candidates: &'a Coded,
    bars: &'a Bars,
    budget: Budget,
}

impl Block<'_> {
    /// Writes the scores of these `runs` of equal queries, which mean nothing once the budget is spent.
    fn settle(&self, runs: Range<usize>, out: &mut [MaybeUninit<f32>]) {
        let Self { screen, queries, candidates, budget, .. } = self;
        if !budget.holds() {
            return out.fill(MaybeUninit::new(OPEN));
        }
        let count = candidates.count();
        let first = queries.runs[runs.start].start;
        let bytes = queries.coded.rows(runs.clone());
        let sums = screen.sums.of_all(bytes, &candidates.bytes, [runs.len(), count]);

        let mut estimates = Estimates::new(count);
        let mut close = Vec::new();
        let mut outs = out.chunks_exact_mut(count);
        for (run, sums) in runs.zip(sums.chunks_exact(count)) {
            let estimate = queries.coded.estimator(run, candidates);
            vectorized!(|_simd| estimates.fill(sums, estimate));
            let mut quick_sums = 0;
            for (query, out) in queries.runs[run].clone().zip(&mut outs) {
                quick_sums += self.settle_query(run, query, &mut estimates, out, &mut close);
            }
            budget.book_quick_sums(queries.runs[run].len() * count, quick_sums);
        }
        if budget.affords_exact_sums(close.len()) {
            rescore::exact_scores(screen.metric, &self.rows, &close, |[query, at], score| {
                out[(query - first) * count + at].write(score);
            });
        }
    }

    /// Writes the verdicts of a `query`, and adds the pairs that stay open to `close`. Returns how many `estimates`
    /// it has replaced with sums over floats, which then serve the rest of its `run`.
    fn settle_query(
        &self,
        run: usize,
        query: usize,
        estimates: &mut Estimates,
        out: &mut [MaybeUninit<f32>],
        close: &mut Vec<[usize; 2]>,
    ) -> usize {
        let Self { screen, rows, queries, candidates, .. } = self;
        let bar = screen.bar(self.bars, query);
        let Estimates { lows, highs, are_refined, open, rough } = estimates;
        open.clear();
        let out = vectorized!(|simd| {
            let bounds = lows[..out.len()].iter().zip(&highs[..out.len()]);
            for (out, (&low, &high)) in out.iter_mut().zip(bounds) {
                out.write(bar.verdict(low, high));
            }
            // SAFETY: the loop has written all.
            let out = unsafe { out.assume_init_mut() };
            each_open(simd, out, |at| open.push(at));
            out
        });
        if open.is_empty() || !self.budget.holds() {
            return 0;
        }
        rough.clear();
        rough.extend(open.iter().filter(|&&at| !std::mem::replace(&mut are_refined[at], true)));
        let is_dot = screen.metric == Metric::Dot;
        let rounding = 2.0 * screen.rounding * queries.coded.lengths[run];
        rescore::quick_keys(
            screen.metric,
            rows[0].row(query),
            &rows[1],
            rough,
            #[inline(always)]
            |at, key| {
                let error = if is_dot { rounding * candidates.lengths[at] } else { 0.0 };
                // Only the plain sum tells what becomes of a key that is not finite.
                let error = if key.is_finite() { error } else { f32::NAN };
                lows[at] = key - error;
                highs[at] = key + error;
            },
        );
        for &at in &*open {
            out[at] = bar.verdict(lows[at], highs[at]);
            close.extend((out[at] == OPEN).then_some([query, at]));
        }
        rough.len()
    }
}

/// What is known of one query's keys with a block of candidates.
struct Estimates {
    lows: Vec<f32>,
    highs: Vec<f32>,
    /// Whether they come from a sum over floats.
    are_refined: Vec<bool>,
    /// Room for the candidates that they do not settle.
    open: Vec<usize>,
    /// Room for those of them that are not yet refined.
    rough: Vec<usize>,
}

impl Estimates {
    fn new(count: usize) -> Self {
        Self {
            lows: vec![0.0; count],
            highs: vec![0.0; count],
            are_refined: vec![false; count],
            open: Vec::with_capacity(count),
            rough: Vec::with_capacity(count),
        }
    }

    /// Starts anew from `sums` over bytes.
    #[inline(always)]
    fn fill(&mut self, sums: &[f32], estimate: impl Fn(usize, f32) -> Estimate) {
        let bounds = self.lows.iter_mut().zip(&mut self.highs);
        for (at, ((low, high), &sum)) in bounds.zip(sums).enumerate() {
            let Estimate { key, error } = estimate(at, sum);
            *low = key - error;
            *high = key + error;
        }
        self.are_refined.fill(false);
    }
}
