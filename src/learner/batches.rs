//! Keeps the device busy: batches are prepared ahead, and the disk fetches their rows meanwhile.

use super::Task;
use crate::error::Result;
use crate::group::thread_pool;
use crate::weights::Weights;
use burn::tensor::Tensor;
use graphburn_kernels::Update;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

pub struct Batches<'scope, 'env, T: Task> {
    scope: &'scope Scope<'scope, 'env>,
    task: &'scope T,
    /// The next step to take.
    step: u64,
    ahead: Option<Ahead<T::Batch>>,
}

/// A thread that prepares exactly the steps that it is asked for. Preparing one may be a call of a
/// group, whose workers must all stop after the same.
struct Ahead<B> {
    next: B,
    requests: Sender<u64>,
    prepared: Receiver<Result<B>>,
}

impl<'scope, 'env, T: Task> Batches<'scope, 'env, T> {
    /// The batches from step `first` on.
    pub fn new(scope: &'scope Scope<'scope, 'env>, task: &'scope T, first: u64) -> Self {
        Self { scope, task, step: first, ahead: None }
    }

    fn start(&self, weights: &Weights) -> Result<Ahead<T::Batch>> {
        // The first batch may have to index the data, which this thread does on all cores.
        let (task, next) = (self.task, self.task.batch(self.step)?);
        task.prefetch(&next, weights);
        let ((requests, asked), (results, prepared)) = (channel(), channel());
        let prepare = move || {
            asked
                .into_iter()
                .map(|step| task.batch(step))
                .all(|batch| (batch.is_ok(), results.send(batch)).0)
        };
        if rayon::current_num_threads() > 1 {
            self.scope.spawn(prepare);
        } else {
            // The pool's only thread waits for the batch, and so can do no part of it.
            let pool = thread_pool(1)?;
            self.scope.spawn(move || pool.install(prepare));
        }
        requests.send(self.step + 1).ok();
        Ok(Ahead { next, requests, prepared })
    }

    /// Takes the next step, and returns its loss, unread.
    pub fn step(&mut self, weights: &mut Weights, update: Update) -> Result<Tensor<1>> {
        let ahead = self.ahead.take().map_or_else(|| self.start(weights), Ok)?;
        let ahead = self.ahead.insert(ahead);
        self.step += 1;
        ahead.requests.send(self.step + 1).ok();
        let next = ahead.prepared.recv().expect("it answers until it has sent an error")?;
        self.task.prefetch(&next, weights);
        let batch = std::mem::replace(&mut ahead.next, next);
        weights.descend(update, |tape| self.task.loss(batch, tape))
    }
}
