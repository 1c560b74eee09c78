//! Scores every entity for many queries. Each worker takes a share of them, and all get the results.

use super::PathModel;
use crate::error::Result;
use crate::observer::Watch;
use crate::store::Weights;
use crate::task::triples::Evidence;
use bytemuck::Pod;
use graphburn_data::triples::{Frontier, Hidden, Probe, Query};
use graphburn_kernels::device::Backend;
use graphburn_models::network::Pass;
use graphburn_models::paths::Conditioning;
use rayon::prelude::*;

/// The rows of a batch that stays in a core's own cache.
const CPU_ROWS: usize = 1 << 12;
/// The values that the queries which are computed at once may have in a layer: 256 MiB.
const WAVE_VALUES: usize = 1 << 26;
/// What an edge takes of those, with its groupings for a GPU.
const EDGE_VALUES: usize = 12;
/// The most queries, and the most kinds of them, between two reports of progress.
const WAVE: usize = 256;
const WAVE_KINDS: usize = 16;

/// A distinct probe, and the positions that ask for it.
struct Request {
    probe: Probe,
    positions: Vec<usize>,
}

impl PathModel {
    /// The probe for which the triple of `query` and `answer` carries no message.
    pub(super) fn probe(&self, query: Query, answer: u32, evidence: Evidence) -> Probe {
        let is_fact = self.data.facts(evidence).neighbours.has(query, answer);
        Probe { query, hidden: if is_fact { Hidden::Triple(answer) } else { Hidden::Nothing } }
    }

    /// What `summary` makes of each probe, from its position and the score of every entity.
    pub(super) fn summaries<T: Pod + Send + Sync>(
        &self,
        weights: &Weights,
        probes: &[Probe],
        evidence: Evidence,
        watch: &mut dyn Watch,
        summary: impl Fn(usize, &[f32]) -> Vec<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let group = &self.worker.group;
        let requests =
            Vec::from_iter(distinct(probes).into_iter().skip(group.rank).step_by(group.size));
        let pass = Pass::inference(self.parameters().read(weights)?);
        let processor = &self.worker.processor;
        let [rows, edges] = self.most();
        let values = 2 * self.dim() * rows + EDGE_VALUES * edges;
        let most = (WAVE_VALUES.min(processor.max_tensor_len) / values).clamp(1, WAVE);
        let mut own = Vec::new();
        let mut rest = &requests[..];
        let mut compute = || {
            while !rest.is_empty() {
                watch(1.0 - rest.len() as f64 / requests.len() as f64)?;
                let runs = rest[..most.min(rest.len())]
                    .chunk_by(|a, b| a.probe.query.kind() == b.probe.query.kind());
                let runs = Vec::from_iter(runs.take(WAVE_KINDS));
                let kinds = Vec::from_iter(runs.iter().map(|run| run[0].probe.query.kind()));
                let wave = rest
                    .split_off(..runs.iter().map(|run| run.len()).sum())
                    .expect("the runs are its first");
                let conditioning = self.data.network.condition(
                    &kinds,
                    &self.data.facts(evidence).relations,
                    &pass,
                );
                let size = if processor.backend == Backend::Cpu {
                    CPU_ROWS.div_ceil(rows)
                } else {
                    wave.len()
                };
                let batch = |batch: &[Request]| {
                    let place = |own: &Request| {
                        kinds.partition_point(|&kind| kind < own.probe.query.kind()) as u32
                    };
                    let conditioning = conditioning.pick(&Vec::from_iter(batch.iter().map(place)));
                    self.summarize(batch, conditioning, &pass, evidence, &summary)
                };
                own.extend(
                    wave.par_chunks(size)
                        .with_max_len(1)
                        .map(batch)
                        .collect::<Result<Vec<_>>>()?
                        .concat(),
                );
            }
            Ok(())
        };
        group.agree(compute())?;
        let lens = group
            .all_gather(own.iter().map(|(position, values)| [*position, values.len()]).collect())?;
        let mut values = group
            .all_gather(own.into_iter().flat_map(|(_, values)| values).collect())?
            .into_iter()
            .flatten();
        let mut all = vec![Vec::new(); probes.len()];
        lens.concat()
            .into_iter()
            .for_each(|[position, len]| all[position].extend(values.by_ref().take(len)));
        Ok(all)
    }

    fn summarize<T: Send>(
        &self,
        requests: &[Request],
        conditioning: Conditioning,
        pass: &Pass,
        evidence: Evidence,
        summary: &(impl Fn(usize, &[f32]) -> T + Sync),
    ) -> Result<Vec<(usize, T)>> {
        let neighbours = &self.data.facts(evidence).neighbours;
        let unroll = |request: &Request| {
            Frontier::new(neighbours, request.probe, self.data.reach()).unrolled()
        };
        let unrolled: Vec<_> = requests.par_iter().map(unroll).collect();
        let batch = self.joined(&unrolled, "take --backend cpu")?;
        let scores =
            self.data.network.scores(conditioning, &batch, pass, None).try_into_vec_as::<f32>()?;
        if !scores.iter().all(|score| score.is_finite()) {
            return Err(graphburn_kernels::Error::NotFinite.into());
        }
        let mut rest = &scores[..];
        let mut summaries = Vec::new();
        for (request, own) in requests.iter().zip(&unrolled) {
            let scores = rest.split_off(..own.counts.len()).expect("each row has a score");
            let scores = own.spread_scores(scores, neighbours.entities());
            summaries.extend(
                request.positions.iter().map(|&position| (position, summary(position, &scores))),
            );
        }
        Ok(summaries)
    }
}

/// The distinct probes, in the order of their kinds.
fn distinct(probes: &[Probe]) -> Vec<Request> {
    let mut order = Vec::from_iter(0..probes.len());
    order.sort_by_key(|&at| (probes[at].query.kind(), probes[at].query.anchor, probes[at].hidden));
    let runs = order.chunk_by(|&a, &b| probes[a] == probes[b]);
    runs.map(|positions| Request { probe: probes[positions[0]], positions: positions.into() })
        .collect()
}
