//! The paths that an answer's score rests on, by the derivative of that score in each edge's message.

use super::PathModel;
use crate::error::Result;
use crate::store::Weights;
use crate::task::triples::Evidence;
use graphburn_data::triples::{Frontier, QuerySet, Walk};
use graphburn_kernels::Selection;
use graphburn_models::network::Pass;
use graphburn_models::paths::Trace;

/// The most paths that an answer comes with.
const PATHS: usize = 3;

impl PathModel {
    /// The best walks from each query's anchor to its answer, best first.
    pub(super) fn best_walks(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        evidence: Evidence,
    ) -> Result<Vec<Vec<Walk>>> {
        let network = &self.data.network;
        let facts = self.data.facts(evidence);
        let pass = Pass::inference(self.parameters().read(weights)?);
        let mut watch = self.worker.monitor.watch("explaining");
        let mut all = Vec::new();
        for run in query_set.queries.chunk_by(|a, b| a.kind() == b.kind()) {
            let conditioning = network.condition(&[run[0].kind()], &facts.relations, &pass);
            for (&query, &answer) in run.iter().zip(&query_set.answers[all.len()..]) {
                watch(all.len() as f64 / query_set.queries.len() as f64)?;
                let frontier = Frontier::new(
                    &facts.neighbours,
                    self.probe(query, answer, evidence),
                    self.data.reach(),
                );
                let (unrolled, places) = frontier.narrowed([frontier.row(answer)].into_iter());
                let batch = self.joined(std::slice::from_ref(&unrolled), "take --backend cpu")?;
                let mut trace = Trace::default();
                let scores = network.scores(conditioning.clone(), &batch, &pass, Some(&mut trace));
                let edge_weights = trace.edge_weights(Selection::new(places.clone()).of(scores))?;
                all.push(
                    unrolled
                        .heaviest_walks(&edge_weights, places[0])
                        .into_iter()
                        .take(PATHS)
                        .collect(),
                );
            }
        }
        Ok(all)
    }
}
