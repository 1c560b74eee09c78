//! The loss of a step, as a sum of terms whose kernels compute their gradients along with them.
//!
//! Nothing stands between such a term and the root of autodiff, so its gradient needs no second pass
//! to scale it, and its value no launch but the one that sums all terms.

#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use burn::tensor::{Gradients, Tensor};
use std::sync::{Arc, OnceLock};

/// A sum of losses and penalties, to descend on.
#[derive(Default)]
#[must_use]
pub struct LossSum {
    /// Each is `[rows, 1]`. Some are known only after the backward pass.
    terms: Vec<Arc<OnceLock<Tensor<2>>>>,
    /// Nodes of autodiff that send the terms' gradients on their way. Their values mean nothing.
    roots: Vec<Tensor<2>>,
}

impl LossSum {
    /// The sum of `[rows, 1]` losses that ordinary operations have computed.
    pub fn of(losses: Tensor<2>) -> Self {
        Self::term([losses], |[losses]| (losses.clone(), [losses.ones_like()]))
    }

    /// One term, for which `compute` gives `[rows, 1]` values and the gradient of their sum in each input.
    pub(crate) fn term<const N: usize>(
        inputs: [Tensor<2>; N],
        compute: impl FnOnce([Tensor<2>; N]) -> (Tensor<2>, [Tensor<2>; N]),
    ) -> Self {
        let mut sum = Self::default();
        let term = sum.later_term();
        sum.roots.push(differentiable(inputs, |inputs| {
            let (values, gradients) = compute(inputs);
            let root = Tensor::empty([1, 1], &values.device());
            term.get_or_init(|| values);
            (root, move |_, _| gradients.clone().map(Some))
        }));
        sum
    }

    /// The place for the values of one more term.
    pub(crate) fn later_term(&mut self) -> Arc<OnceLock<Tensor<2>>> {
        let term = Arc::default();
        self.terms.push(Arc::clone(&term));
        term
    }

    /// Adds the terms of `other`.
    pub fn add(&mut self, other: Self) {
        self.terms.extend(other.terms);
        self.roots.extend(other.roots);
    }

    /// The `[1, 1]` sum, and its gradients. It must have a term whose inputs autodiff tracks.
    pub fn backward(self) -> (Tensor<2>, Gradients) {
        let join = |first, second| {
            differentiable([first, second], |[root, _]| {
                (root, |seed: Tensor<2>, _| [Some(seed.clone()), Some(seed)])
            })
        };
        let gradients = self.roots.into_iter().reduce(join).expect("there is a term").backward();
        let known = |term: &Arc<OnceLock<_>>| term.get().cloned().expect("autodiff has reached it");
        (total(self.terms.iter().map(known).collect()), gradients)
    }
}

/// `[1, 1]`: the sum of all values of `[rows, 1]` columns. It has no gradient.
pub(crate) fn total(columns: Vec<Tensor<2>>) -> Tensor<2> {
    #[cfg(feature = "cube")]
    if let burn::backend::DispatchDevice::Cube(_) = columns[0].device().as_dispatch() {
        use burn::backend::Cube;
        let columns = crate::form::primitives::<Cube>(crate::stack::few(columns));
        return Tensor::from_primitive::<Cube>(cube::total(columns));
    }
    crate::stack_rows(columns).sum().unsqueeze()
}
