//! Tensors between workers: from card to card among threads whose cards can do that, and else through
//! the host.

use super::{Group, Transport};
use crate::error::{Error, Result};
use burn::tensor::{Tensor, TensorData};
use graphburn_kernels::{Total, device::Processor};
use std::sync::Arc;
use std::sync::atomic::Ordering;

type Part = Option<Tensor<2>>;

impl Group {
    /// Whether its workers can hand each other tensors.
    fn is_of_threads(&self) -> bool {
        matches!(self.transport.lock().as_deref(), Ok(Some(Transport::Threads(_))))
    }

    /// Sends worker `i` part `i`, if there is one. Returns those that the workers have sent to this one, in
    /// their order and on its device. All have the same `width`.
    pub fn exchange(
        &self,
        mut parts: Vec<Part>,
        width: usize,
        processor: &Processor,
    ) -> Result<Vec<Tensor<2>>> {
        let own = parts[self.rank].take();
        let mut received = match self.is_of_threads() {
            true => self.hand_over(parts, processor)?,
            false => self.send_values(parts, width, processor)?,
        };
        received[self.rank] = own;
        Ok(received.into_iter().flatten().collect())
    }

    fn hand_over(&self, parts: Vec<Part>, processor: &Processor) -> Result<Vec<Part>> {
        let values: usize = parts.iter().flatten().map(|part| part.shape().num_elements()).sum();
        self.bytes_sent.fetch_add(4 * values as u64, Ordering::Relaxed);
        let received = match &*self.transport.lock().map_err(|_| Error::abandoned())? {
            Some(Transport::Threads(threads)) => threads.all_to_all(parts)?,
            _ => return Err(Error::abandoned()),
        };
        let fetch = |part: Part| Ok(part.map(|part| processor.fetch(part)).transpose()?);
        received.into_iter().map(fetch).collect()
    }

    fn send_values(
        &self,
        parts: Vec<Part>,
        width: usize,
        processor: &Processor,
    ) -> Result<Vec<Part>> {
        let values = |part: Part| part.map_or(Ok(Vec::new()), |part| part.try_into_vec_as::<f32>());
        let received = self.all_to_all(parts.into_iter().map(values).collect::<Result<_, _>>()?)?;
        let part = |values: Vec<f32>| {
            let shape = [values.len() / width, width];
            (shape[0] > 0)
                .then(|| Tensor::from_data(TensorData::new(values, shape), &processor.device))
        };
        Ok(received.into_iter().map(part).collect())
    }

    /// The sum of a matrix over all workers, in the order of their ranks. So all get the same bits.
    pub fn sum(&self, part: Tensor<2>, processor: &Processor) -> Result<Tensor<2>> {
        let shape = part.dims();
        if self.size == 1 {
            Ok(part)
        } else if processor.fetches_directly() && self.is_of_threads() {
            let parts = self.exchange(vec![Some(part); self.size], shape[1], processor)?;
            Ok(parts.into_iter().reduce(Tensor::add).expect("each worker has a part"))
        } else {
            let sums = self.all_reduce(&part.try_into_vec_as::<f32>()?)?;
            Ok(Tensor::from_data(TensorData::new(sums, shape), &processor.device))
        }
    }

    /// [`Self::sum`] within a backward pass, where no error can be returned. A worker that meets one leaves,
    /// and so learns of it at its next call.
    pub fn total(&self, processor: &Processor) -> Total {
        let group = self.clone();
        let processor = processor.clone();
        Arc::new(move |part: Tensor<2>| {
            group.sum(part.clone(), &processor).unwrap_or_else(|_| {
                group.leave();
                part
            })
        })
    }
}
