//! The cases of the operations on dense rows.

use super::{Case, gradients::Differentiable, inputs::matrix};
use crate::Numbers;
use crate::{
    Loss, Metric, RowIds, activate, add_bias, contrastive_loss, dropout, dropout_by, gate, n3,
    paired, pairwise,
};
use burn::tensor::{Device, Tensor, activation::relu};

/// `[batch, candidates, dim]`
const SIZES: [[usize; 3]; 4] = [[1, 1, 2], [5, 7, 6], [67, 261, 38], [259, 33, 70]];
/// Exposes drivers that cut long loops short, as Mesa 22.3 does. Only sums that are exact use it.
const LONG_SIZE: [usize; 3] = [1, 2, 70_000];
/// Has the large tiles of a GPU, and gradients whose sums are shared among cubes.
const LARGE_SIZE: [usize; 3] = [1925, 1930, 2];
const DROPOUT: (f32, u64) = (0.3, 0x0123_4567_89ab_cdef);

#[derive(Clone, Copy)]
enum Operation {
    Pairwise(Metric),
    Loss(&'static str, Loss),
    Dropout { by_id: bool },
    N3(Numbers),
    Gate { blends: bool },
    Activate { biased: bool },
    Bias,
    Complex,
    Paired(Metric),
}

pub fn cases() -> Vec<Box<dyn Case>> {
    let others = [
        Operation::Loss("log-sigmoid", Loss::LogSigmoid { margin: 3.0, temperature: 0.5 }),
        Operation::Loss("margin", Loss::Margin { margin: 1.125, temperature: 0.0 }),
        Operation::Loss("sampled-softmax", Loss::SampledSoftmax { correction: 1.5 }),
        Operation::Loss("one-vs-all", Loss::OneVsAll),
        Operation::Dropout { by_id: false },
        Operation::Dropout { by_id: true },
        Operation::N3(Numbers::Real),
        Operation::N3(Numbers::Complex),
        Operation::Gate { blends: false },
        Operation::Gate { blends: true },
        Operation::Activate { biased: false },
        Operation::Activate { biased: true },
        Operation::Bias,
        Operation::Complex,
        Operation::Paired(Metric::Dot),
        Operation::Paired(Metric::L1),
        Operation::Paired(Metric::L2),
    ];
    let all = Metric::ALL.map(Operation::Pairwise).into_iter().chain(others);
    all.map(|operation| Box::new(operation) as _).collect()
}

impl Differentiable for Operation {
    type Setting = Option<RowIds>;
    const TIMED_SIZE: [usize; 3] = [1024, 256, 256];

    fn name(&self) -> String {
        match self {
            Self::Pairwise(metric) => {
                format!("pairwise {metric:?}").to_lowercase().replace("projected", "projected-")
            }
            Self::Paired(metric) => format!("paired {metric:?}").to_lowercase(),
            Self::Activate { biased } => {
                if *biased { "activate biased" } else { "activate" }.into()
            }
            Self::Bias => "bias".into(),
            Self::Complex => "complex product".into(),
            Self::Loss(name, _) => format!("loss {name}"),
            Self::Dropout { by_id } => if *by_id { "dropout by id" } else { "dropout" }.into(),
            Self::N3(numbers) => format!("n3 {numbers:?}").to_lowercase(),
            Self::Gate { blends } => if *blends { "gate blend" } else { "gate reset" }.into(),
        }
    }

    fn sizes(&self) -> Vec<[usize; 3]> {
        let is_exact = matches!(self, Self::Pairwise(Metric::Dot | Metric::L1));
        let mut sizes = Vec::from(SIZES);
        sizes.extend(is_exact.then_some(LONG_SIZE));
        if matches!(self, Self::Pairwise(Metric::Dot | Metric::L1 | Metric::L2)) {
            sizes.push(LARGE_SIZE);
        }
        sizes
    }

    fn work(&self, [batch, count, dim]: [usize; 3]) -> (&'static str, usize) {
        match self {
            Self::Pairwise(_) => ("terms/s", batch * count * dim),
            Self::Loss(..) => ("scores/s", batch * count),
            _ => ("values/s", batch * dim),
        }
    }

    fn setting(&self, [batch, ..]: [usize; 3]) -> Option<RowIds> {
        matches!(self, Self::Dropout { by_id: true })
            .then(|| RowIds::new((1..batch as u32).map(|row| row * row % 50)))
    }

    fn inputs(&self, [batch, count, dim]: [usize; 3], device: &Device) -> Vec<Tensor<2>> {
        let input = |shape, salt| matrix(shape, salt, device);
        match self {
            Self::Pairwise(metric) => {
                let width = if metric.is_projected() { 2 * dim } else { dim };
                vec![input([batch, width], 1), input([count, dim], 2)]
            }
            Self::Paired(_) => vec![input([batch, dim], 1), input([batch, dim], 2)],
            Self::Complex => vec![
                input([batch, dim.next_multiple_of(2)], 1),
                input([batch, dim.next_multiple_of(2)], 2),
            ],
            Self::Activate { biased: true } | Self::Bias => {
                vec![input([batch, dim], 1), input([1, dim], 2)]
            }
            // Spread widely, to reach the tails of the exponentials.
            Self::Loss(..) => vec![input([batch, 1], 1) * 8.0, input([batch, count], 2) * 8.0],
            Self::Dropout { .. } | Self::N3(_) | Self::Activate { .. } => {
                vec![input([batch, dim], 1)]
            }
            Self::Gate { blends } => (0..if *blends { 5 } else { 3 })
                .map(|salt| input([batch, dim], salt) * 3.0 + 0.1)
                .collect(),
        }
    }

    fn kernel(&self, ids: &Option<RowIds>, inputs: &[Tensor<2>]) -> Tensor<2> {
        let input = |index: usize| inputs[index].clone();
        match *self {
            Self::Pairwise(metric) => pairwise(metric, input(0), input(1)),
            Self::Paired(metric) => paired(metric, input(0), input(1)),
            Self::Activate { biased } => {
                activate(input(0), biased.then(|| input(1)), None, DROPOUT.0, DROPOUT.1)
            }
            Self::Complex => crate::complex_product(input(0), input(1)),
            Self::Bias => add_bias(input(0), input(1)),
            Self::Loss(_, loss) => contrastive_loss(loss, input(0), input(1)),
            Self::N3(numbers) => n3(input(0), numbers),
            Self::Gate { blends } => {
                gate::gated([0, 1].map(input), input(2), blends.then(|| [3, 4].map(input)))
            }
            Self::Dropout { .. } => dropout_by(input(0), ids.as_ref(), DROPOUT.0, DROPOUT.1),
        }
    }

    fn formula(&self, ids: &Option<RowIds>, inputs: &[Tensor<2>]) -> Tensor<2> {
        let input = |index: usize| inputs[index].clone();
        match *self {
            Self::Pairwise(metric) => {
                metric.formula(input(0).unsqueeze_dim(1), input(1).unsqueeze_dim(0))
            }
            Self::Paired(metric) => paired::formula(metric, input(0), input(1)),
            Self::Activate { biased } => {
                let rows = if biased { input(0) + input(1) } else { input(0) };
                dropout::formula(relu(rows), None, DROPOUT.0, DROPOUT.1)
            }
            Self::Bias => input(0) + input(1),
            Self::Complex => crate::complex::formula(input(0), input(1)),
            Self::Loss(_, loss) => loss.formula(input(0), input(1)),
            Self::N3(numbers) => n3::formula(input(0), numbers),
            Self::Gate { blends } => {
                gate::formula([0, 1].map(input), input(2), blends.then(|| [3, 4].map(input)))
            }
            Self::Dropout { .. } => dropout::formula(input(0), ids.as_ref(), DROPOUT.0, DROPOUT.1),
        }
    }
}
