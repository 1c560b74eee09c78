//! A link model's loss against arithmetic done by hand.

use burn::tensor::{Device, Tensor};
use graphburn_kernels::{Loss, LossSum};
use graphburn_models::scores::{ComplEx, DistMult, Score};
use graphburn_models::{Encoder, EntityParts, LinkBatch, LinkModel, Regularization, Roles};
use std::sync::Arc;

fn rows<const N: usize>(values: [[f32; 2]; N]) -> Tensor<2> {
    Tensor::from_floats(values, &Device::flex()).autodiff().require_grad()
}

fn value(sum: LossSum) -> f32 {
    sum.backward().0.into_scalar()
}

fn batch() -> LinkBatch {
    LinkBatch {
        anchors: rows([[3.0, 4.0]; 2]),
        relations: rows([[0.0, 1.0]; 2]),
        backwards: None,
        answers: rows([[0.0, 2.0]; 2]),
        negatives: rows([[1.0, 0.0], [0.0, 3.0]]),
        groups: 1,
        keys: Default::default(),
    }
}

fn loss(score: Arc<dyn Score>, regularization: Regularization, loss: Loss) -> f32 {
    value(LinkModel::new(score, regularization).forward(batch(), loss, 0.5))
}

#[test]
fn each_loss_of_known_scores() {
    // (3 + 4i) i = −4 + 3i, which scores 6 with the answer, and −4 and 9 with the negatives.
    let softplus = |x: f32| x.exp().ln_1p();
    let hard = 1.0 / (1.0 + (-1.3f32).exp());
    let cases = [
        (Loss::Margin { margin: 1.0, temperature: 0.0 }, 2.0),
        (Loss::OneVsAll, 3.0 + softplus(-13.0)),
        (
            Loss::SampledSoftmax { correction: 2f32.ln() },
            (1.0 + 2.0 * ((-10f32).exp() + 3f32.exp())).ln(),
        ),
        (
            Loss::LogSigmoid { margin: 1.0, temperature: 0.1 },
            (softplus(-7.0) + (1.0 - hard) * softplus(-3.0) + hard * softplus(10.0)) / 2.0,
        ),
    ];
    for (kind, want) in cases {
        let got = loss(Arc::new(ComplEx), Regularization::default(), kind);
        assert!((got - want).abs() < 1e-5, "{kind:?}: {got} is not {want}");
    }
}

#[test]
fn a_relation_is_predicted_by_the_scores_of_its_triples() {
    // The first of these is the true one. With the second, ComplEx's query is (3 + 4i)(1 − i) = 7 + i.
    let all = rows([[0.0, 1.0], [1.0, -1.0]]);
    for (score, [right, wrong]) in [
        (Arc::new(ComplEx) as Arc<dyn Score>, [6f32, 2.0]),
        (Arc::new(DistMult) as Arc<dyn Score>, [8.0, -8.0]),
    ] {
        let model = LinkModel::new(score.clone(), Regularization::default());
        let got = value(model.relation_loss(&batch(), all.clone(), 0.5));
        assert!((got - (wrong - right).exp().ln_1p()).abs() < 1e-5, "{score:?}: {got}");
    }
}

#[test]
fn n3_adds_the_cubes_of_a_triple() {
    let penalty = |score: Arc<dyn Score>| {
        let with = |n3| {
            loss(score.clone(), Regularization { n3, ..Regularization::default() }, Loss::OneVsAll)
        };
        (with(0.5) - with(0.0)).round()
    };
    assert_eq!(penalty(Arc::new(ComplEx)), (125.0 + 1.0 + 8.0) / 2.0);
    assert_eq!(penalty(Arc::new(DistMult)), (27.0 + 64.0 + 1.0 + 8.0) / 2.0);
}

#[test]
fn an_entity_is_its_row_plus_its_projected_features() {
    let features = rows([[2.0, 4.0]]);
    let projection = rows([[1.0, 1.0], [0.0, -2.0]]);
    let other_projection = Some(rows([[1.0, 0.0], [0.0, 0.0]]));
    let parts = EntityParts { rows: rows([[10.0, 20.0]]), features, projection, other_projection };
    let own = (27f32 + 64.0).cbrt();
    for (l3_roles, norms) in [(Roles::Own, own), (Roles::Both, own + 1.0)] {
        let encoder = Encoder { scale: 0.5, dropout: 0.0, l3: 2.0, l3_roles };
        let (entities, penalty) = encoder.forward(parts.clone(), 0, 1.0);
        for entities in [entities, encoder.encode(parts.clone())] {
            assert_eq!(entities.try_into_vec_as::<f32>().unwrap(), [13.0, 16.0]);
        }
        assert!((value(penalty) - 2.0 * norms).abs() < 1e-5);
    }
}

#[test]
fn each_group_has_its_own_negatives() {
    // The first query meets only the negative that scores −4, and the second only the one that scores 9.
    let model = LinkModel::new(Arc::new(ComplEx), Regularization::default());
    let loss = Loss::Margin { margin: 11.0, temperature: 0.0 };
    let mut batch = LinkBatch { groups: 2, ..batch() };
    batch.answers = rows([[0.0, 2.0], [0.0, 9.0]]);
    assert_eq!(value(model.forward(batch, loss, 1.0)), 11.0 - 4.0 - 6.0);
}
