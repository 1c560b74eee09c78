//! The cases of rank counting and top-k, whose results must be exact: the error is the share of
//! queries that differ from the formula, or 1 if a NaN score goes unnoticed.

use super::inputs::{LAYOUTS, Layout, matrix, number, values};
use super::{Case, launches_per_second};
use crate::{Error, RankCounts, Skip, Tally, TopK, rank, top_k};
use burn::tensor::{Device, Tensor, TensorData};

/// `[queries, candidates, block]`
const SIZES: [[usize; 3]; 3] = [[1, 1, 1], [7, 9, 4], [35, 700, 300]];
const TIMED_SIZE: [usize; 2] = [512, 2048];
const K: usize = 10;

#[derive(Clone, Copy)]
enum Operation {
    Rank,
    TopK,
}

/// One query's result.
#[derive(PartialEq)]
enum Outcome {
    Rank(f64),
    Best(Vec<(u32, f32)>),
}

pub fn cases() -> Vec<Box<dyn Case>> {
    vec![Box::new(Operation::Rank), Box::new(Operation::TopK)]
}

/// Lists that hold none, all, or some of the candidates.
fn skip_list(query: usize, candidates: usize) -> Vec<u32> {
    let skipped = |&id: &u32| number(id as usize, query, 4) < query % 5;
    (0..candidates as u32).filter(skipped).collect()
}

fn skip(queries: usize, candidates: usize, device: &Device) -> Skip {
    let mut ids = Vec::new();
    let mut spans = Vec::new();
    for query in 0..queries {
        let start = ids.len() as u32;
        ids.extend(skip_list(query, candidates));
        spans.push(start..ids.len() as u32);
    }
    Skip::new(&ids, &spans, device)
}

impl Operation {
    /// Runs the kernel over blocks of scores, each with the id of its first column.
    fn kernel(
        self,
        skip: Skip,
        blocks: impl Iterator<Item = (Tensor<2>, u32)>,
    ) -> Result<Vec<Outcome>, Error> {
        Ok(match self {
            Self::Rank => {
                let answers = matrix([skip.queries(), 1], 2, &skip.ids.device());
                let counts = blocks
                    .fold(RankCounts::new(answers, skip), |counts, (scores, first)| {
                        counts.add(scores, first)
                    });
                counts.finish()?.into_iter().map(Outcome::Rank).collect()
            }
            Self::TopK => {
                let best = blocks
                    .fold(TopK::new(K, skip), |best, (scores, first)| best.add(scores, first));
                best.finish()?.into_iter().map(Outcome::Best).collect()
            }
        })
    }

    fn in_blocks(
        self,
        scores: &[f32],
        [queries, count, block]: [usize; 3],
        layout: Layout,
        device: &Device,
    ) -> Result<Vec<Outcome>, Error> {
        let scores =
            Tensor::<2>::from_data(TensorData::new(scores.to_vec(), [queries, count]), device);
        let blocks = (0..count).step_by(block).map(|first| {
            (layout(scores.clone().narrow(1, first, block.min(count - first))), first as u32)
        });
        self.kernel(skip(queries, count, device), blocks)
    }
}

impl Case for Operation {
    fn name(&self) -> String {
        match self {
            Self::Rank => "rank".into(),
            Self::TopK => "top-k".into(),
        }
    }

    fn error(&self, device: &Device) -> Result<f64, Error> {
        let mut worst = 0f64;
        for size @ [queries, count, _] in SIZES {
            let mut scores = values(queries * count, 1);
            let answers = values(queries, 2);
            let formula = |(query, row)| match self {
                Self::Rank => {
                    Outcome::Rank(rank::formula(row, answers[query], &skip_list(query, count)))
                }
                Self::TopK => Outcome::Best(top_k::formula(row, K, &skip_list(query, count))),
            };
            let want: Vec<_> = scores.chunks(count).enumerate().map(formula).collect();
            for layout in LAYOUTS {
                let got = self.in_blocks(&scores, size, layout, device)?;
                let right = got.iter().zip(&want).filter(|(got, want)| got == want).count();
                worst = worst.max(1.0 - right as f64 / queries as f64);
            }
            scores[count - 1] = -f32::NAN;
            if !matches!(self.in_blocks(&scores, size, LAYOUTS[0], device), Err(Error::NotFinite)) {
                worst = 1.0;
            }
        }
        Ok(worst)
    }

    fn rate(&self, device: &Device) -> Result<(&'static str, f64), Error> {
        let [queries, count] = TIMED_SIZE;
        // In a long scan, few blocks hold a score that beats the best so far.
        let scores = matrix(TIMED_SIZE, 1, device);
        let skip = skip(queries, count, device);
        let later = scores.clone() - 8.0;
        let launches = launches_per_second(|launches| {
            let block =
                |index| (if index == 1 { &scores } else { &later }.clone(), (index * count) as u32);
            self.kernel(skip.clone(), (1..=launches).map(block)).map(drop)
        })?;
        Ok(("scores/s", launches * (queries * count) as f64))
    }
}
