//! Vector compares pass over the runs of scores that cannot enter the list, which soon is most.

use super::{BROKEN, TopKOp, ordered};
use crate::cpu::{Matrix, row_major, rows_per_task, skipped};
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};
use rayon::prelude::*;
use std::cmp::Reverse;

/// Scores that are tested together.
const RUN: usize = 64;

impl TopKOp for Flex {
    fn merge_best(
        scores: FlexTensor,
        skip_ids: FlexTensor,
        skip_spans: FlexTensor,
        best: FlexTensor,
        first: u32,
    ) -> FlexTensor {
        let scores = Matrix::of(&scores);
        let width = best.shape()[1];
        let ids = Matrix::of(&skip_ids);
        let spans = Matrix::of(&skip_spans);
        let mut best = row_major(best);
        let lists = best.storage_mut::<i32>().par_chunks_exact_mut(width).enumerate();
        lists.with_min_len(rows_per_task(scores.width)).for_each(|(query, list)| {
            let skip = skipped(&ids, spans.row(query), first, scores.width);
            vectorized!(|_simd| merge(list.as_chunks_mut().0, scores.row(query), first, skip));
        });
        best
    }
}

#[inline(always)]
fn key(score: f32) -> i32 {
    if score.is_finite() { ordered(score.to_bits() as i32) } else { BROKEN }
}

#[inline(always)]
fn merge(list: &mut [[i32; 2]], scores: &[f32], first: u32, skip: &[i32]) {
    let worst = list[list.len() - 1][0];
    let mut entrants = Vec::new();
    for (run, first) in scores.chunks(RUN).zip((first as i32..).step_by(RUN)) {
        let mut promising = false;
        for &score in run {
            promising |= key(score) >= worst;
        }
        if promising {
            let keyed = run.iter().zip(first..).map(|(&score, id)| [key(score), id]);
            entrants
                .extend(keyed.filter(|[key, id]| *key >= worst && skip.binary_search(id).is_err()));
        }
    }
    if !entrants.is_empty() {
        let order = |&[key, id]: &[i32; 2]| (Reverse(key), id);
        entrants.extend_from_slice(list);
        let (kept, ..) = entrants.select_nth_unstable_by_key(list.len(), order);
        kept.sort_unstable_by_key(order);
        list.copy_from_slice(kept);
    }
}
