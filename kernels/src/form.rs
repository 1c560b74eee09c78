//! Picks an operation's form by its device, for operations on lists of tensors, which Burn's
//! extensions do not take.

use burn::backend::{Backend, DispatchKindConversion, DispatchTensor, tensor::FloatTensor};
use burn::tensor::Tensor;

/// Evaluates `$body` with `$backend` as the type of the backend that drives `$device`.
macro_rules! on_backend {
    ($device:expr, $backend:ident => $body:expr) => {
        match $device.clone().without_autodiff().as_dispatch() {
            #[cfg(feature = "cube")]
            burn::backend::DispatchDevice::Cube(_) => {
                type $backend = burn::backend::Cube;
                $body
            }
            _ => {
                type $backend = burn::backend::Flex;
                $body
            }
        }
    };
}

pub const ONE_BACKEND: &str = "the tensors of an operation share a backend";

/// Whether a tensor is on the CPU.
pub fn is_on_cpu(tensor: &Tensor<2>) -> bool {
    matches!(
        tensor.device().without_autodiff().as_dispatch(),
        burn::backend::DispatchDevice::Flex(_)
    )
}

/// The backend's own tensor for one that autodiff does not track.
pub fn primitive<B: Backend>(tensor: Tensor<2>) -> FloatTensor<B>
where
    DispatchTensor: DispatchKindConversion<B>,
{
    tensor.try_into_primitive::<B>().expect(ONE_BACKEND)
}

/// The backend's own tensors for some that autodiff does not track.
pub fn primitives<B: Backend>(tensors: impl IntoIterator<Item = Tensor<2>>) -> Vec<FloatTensor<B>>
where
    DispatchTensor: DispatchKindConversion<B>,
{
    tensors.into_iter().map(primitive::<B>).collect()
}
