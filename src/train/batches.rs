//! Keeps the device busy: batches are prepared ahead, and the disk fetches their rows meanwhile.

use super::{Batch, Objective};
use crate::cluster::thread_pool;
use crate::error::Result;
use crate::store::Weights;
use burn::tensor::Tensor;
use graphburn_kernels::Update;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

pub struct Batches<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    objective: &'scope dyn Objective,
    /// The next step to take.
    step: u64,
    ahead: Option<Ahead<'scope>>,
}

/// A thread that prepares exactly the steps that it is asked for. Preparing one may be a call of a
/// group, whose workers must all stop after the same.
struct Ahead<'a> {
    next: Batch<'a>,
    requests: Sender<u64>,
    prepared: Receiver<Result<Batch<'a>>>,
}

impl<'scope, 'env> Batches<'scope, 'env> {
    /// The batches from step `first` on.
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        objective: &'scope dyn Objective,
        first: u64,
    ) -> Self {
        Self { scope, objective, step: first, ahead: None }
    }

    fn start(&self, weights: &Weights) -> Result<Ahead<'scope>> {
        // The first batch may have to index the data, which this thread does on all cores.
        let objective = self.objective;
        let next = objective.batch(self.step)?;
        next.prefetch(weights);
        let (requests, asked) = channel();
        let (results, prepared) = channel();
        let prepare = move || {
            asked
                .into_iter()
                .map(|step| objective.batch(step))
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

    /// Takes the next step, and returns its `[1, 1]` loss, unread.
    pub fn step(&mut self, weights: &mut Weights, update: Update) -> Result<Tensor<2>> {
        let ahead = self.ahead.take().map_or_else(|| self.start(weights), Ok)?;
        let ahead = self.ahead.insert(ahead);
        self.step += 1;
        ahead.requests.send(self.step + 1).ok();
        let next = ahead.prepared.recv().expect("it answers until it has sent an error")?;
        next.prefetch(weights);
        let batch = std::mem::replace(&mut ahead.next, next);
        weights.descend(update, batch.loss)
    }
}
