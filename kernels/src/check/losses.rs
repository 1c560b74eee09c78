//! The cases of the losses and the penalties.

use super::{Case, gradients::Differentiable, inputs::matrix};
use crate::{Criterion, Loss, LossSum, Penalty, contrastive_loss};
use burn::tensor::{Device, Tensor};

const WEIGHT: f32 = 0.75;

#[derive(Clone, Copy)]
enum Operation {
    Contrastive(&'static str, Loss),
    Supervised(Criterion),
    Penalty(Penalty),
    /// A penalty on rows that a loss uses too.
    Joined(Penalty),
}

pub fn cases() -> Vec<Box<dyn Case>> {
    use Operation::{Contrastive, Joined, Supervised};
    let all = [
        Contrastive("log-sigmoid", Loss::LogSigmoid { margin: 3.0, temperature: 0.5 }),
        Contrastive("margin", Loss::Margin { margin: 1.125, temperature: 0.0 }),
        Contrastive("sampled-softmax", Loss::SampledSoftmax { correction: 1.5 }),
        Contrastive("one-vs-all", Loss::OneVsAll),
        Supervised(Criterion::CrossEntropy),
        Supervised(Criterion::Logistic),
        Supervised(Criterion::Squared),
        Joined(Penalty::N3),
        Joined(Penalty::ComplexN3),
        Operation::Penalty(Penalty::L3),
    ];
    all.map(|operation| Box::new(operation) as _).into()
}

/// Labels from 0 to 1 and weights from 0 to 2, for these outputs.
fn labels_and_weights(outputs: &Tensor<2>) -> [Tensor<2>; 2] {
    let device = outputs.device().without_autodiff();
    [(4, 0.5), (5, 1.0)].map(|(salt, scale)| matrix(outputs.dims(), salt, &device).abs() * scale)
}

impl Differentiable for Operation {
    type Setting = ();
    type Output = LossSum;
    const TIMED_SIZE: [usize; 3] = [1024, 256, 0];

    fn name(&self) -> String {
        match self {
            Self::Contrastive(name, _) => format!("loss {name}"),
            Self::Supervised(criterion) => format!("loss {criterion:?}"),
            Self::Penalty(penalty) | Self::Joined(penalty) => format!("penalty {penalty:?}"),
        }
        .to_lowercase()
    }

    /// `[rows, width]`. The last has more rows than one cube sums.
    fn sizes(&self) -> Vec<[usize; 3]> {
        let tall = matches!(self, Self::Supervised(_)).then_some([33_000, 2, 0]);
        [[1, 2, 0], [5, 6, 0], [67, 262, 0], [259, 34, 0]].into_iter().chain(tall).collect()
    }

    fn work(&self, [rows, width, _]: [usize; 3]) -> (&'static str, usize) {
        ("values/s", rows * width)
    }

    fn setting(&self, _: [usize; 3]) {}

    /// Scores are spread widely, to reach the tails of the exponentials.
    fn inputs(&self, [rows, width, _]: [usize; 3], device: &Device) -> Vec<Tensor<2>> {
        let values = matrix([rows, width], 2, device);
        match self {
            Self::Contrastive(..) => vec![matrix([rows, 1], 1, device) * 8.0, values * 8.0],
            Self::Supervised(_) => vec![values * 8.0],
            Self::Penalty(_) | Self::Joined(_) => vec![values],
        }
    }

    fn kernel(&self, (): &(), inputs: &[Tensor<2>]) -> LossSum {
        let first = inputs[0].clone();
        match *self {
            Self::Contrastive(_, loss) => contrastive_loss(loss, first, inputs[1].clone(), WEIGHT),
            Self::Supervised(criterion) => {
                let [labels, weights] = labels_and_weights(&first);
                criterion.loss(first, labels, weights)
            }
            Self::Penalty(penalty) => penalty.of(first, WEIGHT),
            Self::Joined(penalty) => {
                let mut sum = LossSum::default();
                let rows = penalty.on(first, WEIGHT, &mut sum);
                sum.add(LossSum::of(rows.square().sum_dim(1)));
                sum
            }
        }
    }

    fn formula(&self, (): &(), inputs: &[Tensor<2>]) -> LossSum {
        let first = inputs[0].clone();
        LossSum::of(match *self {
            Self::Contrastive(_, loss) => loss.formula(first, inputs[1].clone()) * WEIGHT,
            Self::Supervised(criterion) => {
                let [labels, weights] = labels_and_weights(&first);
                criterion.formula(first, labels, weights)
            }
            Self::Penalty(penalty) => penalty.formula(first) * WEIGHT,
            Self::Joined(penalty) => {
                penalty.formula(first.clone()) * WEIGHT + first.square().sum_dim(1)
            }
        })
    }
}
