//! Keeps the device busy: batches are prepared ahead, and the disk fetches their rows meanwhile.

use super::Task;
use crate::error::Result;
use crate::weights::Weights;
use burn::tensor::Tensor;
use graphburn_kernels::Update;
use std::iter::Peekable;
use std::sync::mpsc;
use std::thread::Scope;

pub struct Batches<'scope, 'env, T: Task> {
    scope: &'scope Scope<'scope, 'env>,
    task: &'scope T,
    first: u64,
    /// Filled by another thread, from the first step until this is dropped.
    ahead: Option<Peekable<mpsc::IntoIter<Result<T::Batch>>>>,
}

impl<'scope, 'env, T: Task> Batches<'scope, 'env, T> {
    /// The batches from step `first` on.
    pub fn new(scope: &'scope Scope<'scope, 'env>, task: &'scope T, first: u64) -> Self {
        Self { scope, task, first, ahead: None }
    }

    /// Takes the next step, and returns its loss, unread.
    pub fn step(&mut self, weights: &mut Weights, update: Update) -> Result<Tensor<1>> {
        let (task, first) = (self.task, self.first);
        let ahead = self.ahead.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::sync_channel(1);
            // The first batch may have to index the data, which this thread does on all cores.
            sender.send(task.batch(first).inspect(|batch| task.prefetch(batch, weights))).ok();
            self.scope.spawn(move || {
                (first + 1..).try_for_each(|step| sender.send(task.batch(step))).ok()
            });
            receiver.into_iter().peekable()
        });
        let batch = ahead.next().expect("batches never end")?;
        if let Some(Ok(next)) = ahead.peek() {
            task.prefetch(next, weights);
        }
        weights.descend(update, |tape| task.loss(batch, tape))
    }
}
