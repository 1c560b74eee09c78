//! Counts a whole row with vector compares, then takes the skipped candidates back out.

use super::RankOp;
use crate::cpu::{Matrix, row_major, rows_per_task, skipped};
use burn::backend::{Flex, flex::FlexTensor};
use rayon::prelude::*;

impl RankOp for Flex {
    fn count_rivals(
        scores: FlexTensor,
        answers: FlexTensor,
        skip_ids: FlexTensor,
        skip_spans: FlexTensor,
        counts: FlexTensor,
        first: u32,
    ) -> FlexTensor {
        let scores = Matrix::of(&scores);
        let answers = Matrix::<f32>::of(&answers);
        let ids = Matrix::of(&skip_ids);
        let spans = Matrix::of(&skip_spans);
        let mut counts = row_major(counts);
        let rows = counts.storage_mut::<i32>().par_chunks_exact_mut(3).enumerate();
        rows.with_min_len(rows_per_task(scores.width)).for_each(|(query, counts)| {
            let row = scores.row(query);
            let answer = answers.values[query];
            let [mut above, mut level, broken] = vectorized!(|_simd| count(row, answer));
            for &id in skipped(&ids, spans.row(query), first, row.len()) {
                let score = row[id as usize - first as usize];
                above -= i32::from(score > answer);
                level -= i32::from(score == answer);
            }
            counts[0] += above;
            counts[1] += level;
            counts[2] += broken;
        });
        counts
    }
}

#[inline(always)]
fn count(scores: &[f32], answer: f32) -> [i32; 3] {
    let mut above = 0i32;
    let mut level = 0i32;
    let mut broken = i32::from(!answer.is_finite());
    for &score in scores {
        above += i32::from(score > answer);
        level += i32::from(score == answer);
        broken |= i32::from(!score.is_finite());
    }
    [above, level, broken]
}
