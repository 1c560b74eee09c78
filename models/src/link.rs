//! Link prediction: a score function, a loss and their regularisers.

use crate::scores::Score;
use burn::tensor::{Bool, Tensor};
use graphburn_kernels::{Loss, LossSum, Metric, Penalty, contrastive_loss, dropout};
use graphburn_kernels::{grouped_pairwise, paired, pairwise};
use std::sync::Arc;

/// What keeps a model from learning its training triples by heart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Regularization {
    /// The dropout rate of entity rows.
    pub entity_dropout: f32,
    /// The dropout rate of relation rows.
    pub relation_dropout: f32,
    /// The weight of N3: the sum of `|x|³` over the three rows of a triple (Lacroix et al. 2018).
    pub n3: f32,
}

/// The rows of one training step.
#[derive(Clone, Debug)]
pub struct LinkBatch {
    /// `[batch, dim]`: the entity that each query gives.
    pub anchors: Tensor<2>,
    /// `[batch, relation width]`
    pub relations: Tensor<2>,
    /// `[batch, 1]`: which queries follow their relation row backwards, if any can.
    pub backwards: Option<Tensor<2, Bool>>,
    /// `[batch, dim]`: the true answers.
    pub answers: Tensor<2>,
    /// `[groups × candidates, dim]`: the negatives that the queries of each group share.
    pub negatives: Tensor<2>,
    /// How many equal groups the queries form.
    pub groups: usize,
    /// What decides the dropout of each matrix.
    pub keys: DropoutKeys,
}

/// A key for each matrix of a [`LinkBatch`].
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct DropoutKeys {
    pub anchors: u64,
    pub relations: u64,
    pub answers: u64,
    pub negatives: u64,
}

/// Scores and trains on rows that live outside it.
#[derive(Clone, Debug)]
pub struct LinkModel {
    score: Arc<dyn Score>,
    regularization: Regularization,
}

impl LinkModel {
    /// How queries are compared with candidates.
    pub fn metric(&self) -> Metric {
        self.score.metric()
    }

    /// A model of this score function.
    pub fn new(score: Arc<dyn Score>, regularization: Regularization) -> Self {
        Self { score, regularization }
    }

    /// The rows to compare with candidates. The shapes are those of [`LinkBatch`].
    pub fn queries(
        &self,
        anchors: Tensor<2>,
        relations: Tensor<2>,
        backwards: Option<Tensor<2, Bool>>,
    ) -> Tensor<2> {
        let relations = match backwards {
            Some(backwards) => {
                let mask = backwards.expand(relations.dims());
                let inverse = self.score.inverse(relations.clone());
                relations.mask_where(mask, inverse)
            }
            None => relations,
        };
        self.score.query(anchors, relations)
    }

    /// The `[batch, candidates]` scores of [`Self::queries`] against `[candidates, dim]` entities.
    pub fn scores(&self, queries: Tensor<2>, candidates: Tensor<2>) -> Tensor<2> {
        pairwise(self.score.metric(), queries, candidates)
    }

    /// The `[batch, n]` scores of queries against `n` candidates each, given as `[batch n, dim]`.
    pub fn own_scores(&self, queries: Tensor<2>, candidates: Tensor<2>) -> Tensor<2> {
        paired(self.score.metric(), queries, candidates)
    }

    /// The sum of the queries' losses in training, with dropout and N3, each times `weight`.
    pub fn forward(&self, batch: LinkBatch, loss: Loss, weight: f32) -> LossSum {
        let Regularization { entity_dropout, relation_dropout, n3 } = self.regularization;
        let penalty = if self.score.is_complex() { Penalty::ComplexN3 } else { Penalty::N3 };
        let mut sum = LossSum::default();
        let mut penalized =
            |rows| if n3 > 0.0 { penalty.on(rows, n3 * weight, &mut sum) } else { rows };

        let anchors = dropout(penalized(batch.anchors), entity_dropout, batch.keys.anchors);
        let answers = dropout(penalized(batch.answers), entity_dropout, batch.keys.answers);
        // A rotation has modulus 1, whatever its angle.
        let relations =
            if self.score.has_angles() { batch.relations } else { penalized(batch.relations) };
        let relations = dropout(relations, relation_dropout, batch.keys.relations);
        let negatives = dropout(batch.negatives, entity_dropout, batch.keys.negatives);

        let queries = self.queries(anchors, relations, batch.backwards);
        let positives = self.own_scores(queries.clone(), answers);
        let scores = grouped_pairwise(self.metric(), queries, negatives, batch.groups);
        sum.add(contrastive_loss(loss, positives, scores, weight));
        sum
    }

    /// The sum of the cross-entropies of each triple's relation among `all`, which is `[relations, dim]`
    /// (Chen et al. 2021), each times `weight`. The score must be a product of its three rows, and no query
    /// may run backwards.
    pub fn relation_loss(&self, batch: &LinkBatch, all: Tensor<2>, weight: f32) -> LossSum {
        // Re Σ h r conj(t) is the dot product of r with conj(h) t.
        let queries =
            self.score.query(self.score.inverse(batch.anchors.clone()), batch.answers.clone());
        let positives = self.own_scores(queries.clone(), batch.relations.clone());
        contrastive_loss(Loss::OneVsAll, positives, self.scores(queries, all), weight)
    }
}
