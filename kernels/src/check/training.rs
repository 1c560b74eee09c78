//! The cases of the operations on dense rows.

use super::{Case, gradients::Differentiable, inputs::matrix, inputs::number};
use crate::{
    Metric, RowIds, Selection, activate, add_bias, add_scaled, dropout, dropout_by, elementwise,
    gate, grouped_pairwise, paired, pairwise,
};
use burn::tensor::{Device, Int, Tensor, activation::relu};

/// `[batch, candidates, dim]`
const SIZES: [[usize; 3]; 5] = [[1, 1, 2], [5, 7, 6], [2, 41, 6], [67, 261, 38], [259, 33, 70]];
/// Exposes drivers that cut long loops short, as Mesa 22.3 does. Only sums that are exact use it.
const LONG_SIZE: [usize; 3] = [1, 2, 70_000];
/// Has the large tiles of a GPU, and gradients whose sums are shared among cubes.
const LARGE_SIZE: [usize; 3] = [2053, 2058, 2];

const GROUPS: usize = 3;
const DROPOUT: (f32, u64) = (0.3, 0x0123_4567_89ab_cdef);

#[derive(Clone, Copy)]
enum Operation {
    Pairwise(Metric),
    Grouped(Metric),
    Dropout { by_id: bool },
    Scaled,
    Select,
    Gate { blends: bool },
    Activate { biased: bool },
    Bias,
    Complex,
    Elementwise,
    Paired(Metric),
}

pub fn cases() -> Vec<Box<dyn Case>> {
    let others = [
        Operation::Grouped(Metric::L1),
        Operation::Grouped(Metric::ProjectedL2),
        Operation::Dropout { by_id: false },
        Operation::Dropout { by_id: true },
        Operation::Scaled,
        Operation::Select,
        Operation::Gate { blends: false },
        Operation::Gate { blends: true },
        Operation::Activate { biased: false },
        Operation::Activate { biased: true },
        Operation::Bias,
        Operation::Complex,
        Operation::Elementwise,
        Operation::Paired(Metric::Dot),
        Operation::Paired(Metric::L1),
        Operation::Paired(Metric::L2),
    ];
    let all = Metric::ALL.map(Operation::Pairwise).into_iter().chain(others);
    all.map(|operation| Box::new(operation) as _).collect()
}

/// As many of the `rows` as there are, so that some repeat and some are left out.
fn picks(rows: &Tensor<2>) -> Vec<u32> {
    let count = rows.dims()[0];
    (0..count).map(|index| number(index, 1, count) as u32).collect()
}

impl Differentiable for Operation {
    type Setting = Option<RowIds>;
    type Output = Tensor<2>;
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
            Self::Elementwise => "elementwise".into(),
            Self::Bias => "bias".into(),
            Self::Complex => "complex product".into(),
            Self::Grouped(metric) => {
                format!("{} in groups", Differentiable::name(&Self::Pairwise(*metric)))
            }
            Self::Dropout { by_id } => if *by_id { "dropout by id" } else { "dropout" }.into(),
            Self::Scaled => "add scaled".into(),
            Self::Select => "select".into(),
            Self::Gate { blends } => if *blends { "gate blend" } else { "gate reset" }.into(),
        }
    }

    fn sizes(&self) -> Vec<[usize; 3]> {
        let is_exact = matches!(self, Self::Pairwise(Metric::Dot | Metric::L1));
        let mut sizes = Vec::from(SIZES);
        sizes.extend(is_exact.then_some(LONG_SIZE));
        sizes.extend(matches!(self, Self::Grouped(_)).then_some([GROUPS * LARGE_SIZE[0], 9, 2]));
        if matches!(self, Self::Pairwise(Metric::Dot | Metric::L1 | Metric::L2)) {
            sizes.push(LARGE_SIZE);
        }
        sizes
    }

    fn work(&self, [batch, count, dim]: [usize; 3]) -> (&'static str, usize) {
        match self {
            Self::Pairwise(_) => ("terms/s", batch * count * dim),
            Self::Grouped(_) => ("terms/s", batch * count * dim / GROUPS),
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
            Self::Grouped(metric) => {
                let [batch, count] = [batch, count].map(|rows| rows.next_multiple_of(GROUPS));
                Self::Pairwise(*metric).inputs([batch, count, dim], device)
            }
            Self::Scaled => vec![input([batch, dim], 1), input([1, 1], 2), input([batch, dim], 4)],
            Self::Paired(_) | Self::Elementwise => {
                vec![input([batch, dim], 1), input([batch, dim], 2)]
            }
            Self::Complex => vec![
                input([batch, dim.next_multiple_of(2)], 1),
                input([batch, dim.next_multiple_of(2)], 2),
            ],
            Self::Activate { biased: true } | Self::Bias => {
                vec![input([batch, dim], 1), input([1, dim], 2)]
            }
            Self::Dropout { .. } | Self::Select | Self::Activate { .. } => {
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
            Self::Elementwise => {
                let sum = elementwise::add(input(0), input(1));
                elementwise::add(elementwise::multiply(sum, input(1)), input(0))
            }
            Self::Bias => add_bias(input(0), input(1)),
            Self::Grouped(metric) => grouped_pairwise(metric, input(0), input(1), GROUPS),
            Self::Scaled => add_scaled(input(0), input(1), input(2)),
            Self::Select => {
                let selection = Selection::new(picks(&inputs[0]));
                let [rows, sum] = selection.tap(input(0), 0.5, None);
                let [rows, sum] = selection.tap(rows.square(), 2.0, Some(sum));
                selection.of(rows.sin()) + sum
            }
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
            Self::Elementwise => (input(0) + input(1)) * input(1) + input(0),
            Self::Bias => input(0) + input(1),
            Self::Complex => crate::complex::formula(input(0), input(1)),
            Self::Grouped(metric) => {
                let groups = input(0).chunk(GROUPS, 0).into_iter().zip(input(1).chunk(GROUPS, 0));
                let scores = groups.map(|(a, b)| Self::Pairwise(metric).formula(ids, &[a, b]));
                Tensor::cat(scores.collect(), 0)
            }
            Self::Scaled => input(0) * input(1) + input(2),
            Self::Select => {
                let picks =
                    Tensor::<1, Int>::from_data(&picks(&inputs[0])[..], &inputs[0].device());
                let rows = input(0).select(0, picks);
                rows.clone() * 0.5 + rows.clone().square() * 2.0 + rows.square().sin()
            }
            Self::Gate { blends } => {
                gate::formula([0, 1].map(input), input(2), blends.then(|| [3, 4].map(input)))
            }
            Self::Dropout { .. } => dropout::formula(input(0), ids.as_ref(), DROPOUT.0, DROPOUT.1),
        }
    }
}
