//! Ranks and best answers. A query's scores all come from one pass, so there is no table to stream past it.

use super::PathModel;
use crate::cluster::Worker;
use crate::error::Result;
use crate::eval::{Scored, Wanted};
use crate::observer::Watch;
use crate::store::Weights;
use crate::task::triples::{Evidence, Exam, Search, TripleData, TripleModel};
use graphburn_data::triples::{Hidden, Probe, QuerySet, Walk};

/// What a value of a message costs, in multiplications of a matrix product.
const EDGE_WORK: usize = 4;

impl PathModel {
    fn probes(&self, query_set: &QuerySet, evidence: Evidence) -> Vec<Probe> {
        let pairs = query_set.queries.iter().zip(&query_set.answers);
        pairs.map(|(&query, &answer)| self.probe(query, answer, evidence)).collect()
    }
}

impl TripleModel for PathModel {
    fn data(&self) -> &TripleData {
        &self.triples
    }

    fn worker(&self) -> &Worker {
        &self.worker
    }

    /// A frontier grows, so its earlier layers together cost about as much as its last.
    fn ranking_work(&self, _: usize) -> u64 {
        let layers = if self.data.settings.is_ultra() { self.data.shape.layers } else { 2 };
        let [rows, edges] = self.most();
        (layers * self.dim() * (2 * self.dim() * rows + EDGE_WORK * edges)) as u64
    }

    fn filtered_ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: &mut dyn Watch,
    ) -> Result<Vec<f64>> {
        let Exam { query_set, wanted, skipped, .. } = exam;
        let rank = |at: usize, scores: &[f32]| {
            let own = scores[query_set.answers[at] as usize];
            let halves = |score: f32| u32::from(score > own) + u32::from(score >= own);
            let of = |&id: &u32| halves(scores[id as usize]);
            let all: u32 = match wanted {
                Some(wanted) => wanted.of(at).iter().map(of).sum(),
                None => scores.iter().copied().map(halves).sum(),
            };
            let passed_over =
                skipped.of(at).iter().filter(|&&id| is_wanted(wanted.as_ref(), at, id));
            vec![1.0 + f64::from(all - passed_over.map(of).sum::<u32>()) / 2.0]
        };
        let probes = self.probes(query_set, Evidence::Training);
        Ok(self.summaries(weights, &probes, Evidence::Training, watch, rank)?.concat())
    }

    fn best(
        &self,
        weights: &Weights,
        search: Search,
        watch: &mut dyn Watch,
    ) -> Result<Vec<Scored>> {
        let Search { queries, top, skipped, wanted, evidence } = search;
        let neighbours = &self.data.facts(evidence).neighbours;
        let is_candidate = |at: usize, id: u32| {
            is_wanted(wanted, at, id) && skipped.of(at).binary_search(&id).is_err()
        };
        let best_new = |at: usize, scores: &[f32]| {
            let all = (0..).zip(scores.iter().copied());
            let new =
                all.filter(|&(id, _)| is_candidate(at, id) && !neighbours.has(queries[at], id));
            Vec::from_iter(
                best_of(new.collect(), top).into_iter().map(|(id, score)| [id, score.to_bits()]),
            )
        };
        let probes =
            Vec::from_iter(queries.iter().map(|&query| Probe { query, hidden: Hidden::Nothing }));
        let lists = self.summaries(weights, &probes, evidence, watch, best_new)?;
        let scored = |list: Vec<[u32; 2]>| {
            list.into_iter().map(|[id, bits]| (id, f32::from_bits(bits))).collect()
        };
        let mut lists: Vec<Scored> = lists.into_iter().map(scored).collect();

        // A fact must not vouch for itself, so each known answer takes a pass of its own.
        let known_of = |at: usize| {
            neighbours
                .answers(queries[at])
                .filter(move |&id| is_candidate(at, id))
                .map(move |id| (at, id))
        };
        let known = Vec::from_iter((0..queries.len()).flat_map(known_of));
        let (queries, answers) = known.iter().map(|&(at, id)| (queries[at], id)).unzip();
        let scores = self.score_answers(
            weights,
            &QuerySet { queries, answers, ..QuerySet::default() },
            evidence,
        )?;
        known.into_iter().zip(scores).for_each(|((at, id), score)| lists[at].push((id, score)));
        Ok(lists.into_iter().map(|list| best_of(list, top)).collect())
    }

    fn score_answers(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        evidence: Evidence,
    ) -> Result<Vec<f32>> {
        let score = |at: usize, scores: &[f32]| vec![scores[query_set.answers[at] as usize]];
        let watch = &mut self.worker.monitor.watch("scoring");
        Ok(self
            .summaries(weights, &self.probes(query_set, evidence), evidence, watch, score)?
            .concat())
    }

    fn among_negatives(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        watch: &mut dyn Watch,
        take: &mut dyn FnMut(Scored),
    ) -> Result<()> {
        let ids =
            |at: usize| query_set.negatives[at].iter().chain([&query_set.answers[at]]).copied();
        let scores = |at: usize, scores: &[f32]| ids(at).map(|id| scores[id as usize]).collect();
        let probes = self.probes(query_set, Evidence::Training);
        let all = self.summaries(weights, &probes, Evidence::Training, watch, scores)?;
        all.into_iter().enumerate().for_each(|(at, scores)| take(ids(at).zip(scores).collect()));
        Ok(())
    }

    fn explains(&self) -> bool {
        true
    }

    fn explain(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        evidence: Evidence,
    ) -> Result<Vec<Vec<Walk>>> {
        self.best_walks(weights, query_set, evidence)
    }
}

fn is_wanted(wanted: Option<&Wanted>, query: usize, id: u32) -> bool {
    wanted.is_none_or(|wanted| wanted.has(query, id))
}

fn best_of(mut scored: Scored, top: usize) -> Scored {
    let order = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if top < scored.len() {
        scored.select_nth_unstable_by(top, order);
        scored.truncate(top);
    }
    scored.sort_unstable_by(order);
    scored
}
