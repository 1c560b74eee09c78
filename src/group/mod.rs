//! The workers of one job, and the only way that they talk to each other.
//!
//! All of them make the same calls in the same order. A worker that fails leaves the group, which
//! ends every wait for it, so an error never becomes a deadlock.

mod share;
mod workers;

pub use share::Share;
pub use workers::{Worker, Workers};

use crate::error::{Error, Result};
use burn::tensor::{Tensor, TensorData};
use bytemuck::Pod;
use graphburn_data::random::Key;
use graphburn_kernels::Total;
use std::any::Any;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

type Message = Box<dyn Any + Send>;

/// One worker's end of the group. A clone is the same end.
#[derive(Clone)]
pub struct Group {
    /// From 0. The first worker, the *lead*, writes the files and the messages.
    pub rank: usize,
    pub size: usize,
    /// To and from each worker, until this one leaves.
    links: Arc<Mutex<Vec<Link>>>,
}

struct Link {
    to: Sender<Message>,
    from: Receiver<Message>,
}

impl Group {
    pub fn alone() -> Self {
        Self::of(1).remove(0)
    }

    /// The ends of a group of threads.
    fn of(size: usize) -> Vec<Self> {
        let mut inboxes: Vec<_> = (0..size).map(|_| Vec::new()).collect();
        let mut open = |inbox: usize| {
            let (to, from) = channel();
            inboxes[inbox].push(from);
            to
        };
        let outboxes: Vec<Vec<_>> = (0..size).map(|_| (0..size).map(&mut open).collect()).collect();
        let end = |(rank, (outbox, inbox)): (usize, (Vec<_>, Vec<_>))| {
            let links = outbox.into_iter().zip(inbox).map(|(to, from)| Link { to, from });
            Self { rank, size, links: Arc::new(Mutex::new(links.collect())) }
        };
        outboxes.into_iter().zip(inboxes).enumerate().map(end).collect()
    }

    fn leave(&self) {
        self.links.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).clear();
    }

    pub fn is_lead(&self) -> bool {
        self.rank == 0
    }

    /// A key that differs between workers. The lead's is `key` itself, as if it were alone.
    pub fn own_key(&self, key: Key) -> Key {
        if self.is_lead() { key } else { key.named("worker").at(self.rank as u64) }
    }

    /// Sends part `i` to worker `i`, and returns what each worker sent to this one.
    pub fn all_to_all<T: Pod + Send>(&self, parts: Vec<Vec<T>>) -> Result<Vec<Vec<T>>> {
        assert_eq!(parts.len(), self.size);
        let mut links = self.links.lock().map_err(|_| Error::Abandoned)?;
        for (link, part) in links.iter().zip(parts) {
            link.to.send(Box::new(part)).ok();
        }
        let receive = |link: &Link| {
            Some(*link.from.recv().ok()?.downcast().expect("workers make the same calls"))
        };
        let received: Vec<_> = links.iter().map_while(receive).collect();
        if received.len() < self.size {
            links.clear();
            return Err(Error::Abandoned);
        }
        Ok(received)
    }

    /// The values of each worker.
    pub fn all_gather<T: Pod + Send>(&self, values: Vec<T>) -> Result<Vec<Vec<T>>> {
        self.all_to_all(vec![values; self.size])
    }

    /// The lead's value.
    pub fn broadcast<T: Pod + Send>(&self, value: T) -> Result<T> {
        Ok(self.all_gather(vec![value])?[0][0])
    }

    /// The sums over all workers, who each add up one part in the order of the ranks. So all get the
    /// same bits.
    pub fn all_reduce(&self, values: &[f32]) -> Result<Vec<f32>> {
        let edge = |rank: usize| rank * values.len() / self.size;
        let parts = (0..self.size).map(|rank| values[edge(rank)..edge(rank + 1)].to_vec());
        let add = |mut sums: Vec<f32>, part: Vec<f32>| {
            sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
            sums
        };
        let sums = self.all_to_all(parts.collect())?.into_iter().reduce(add).unwrap_or_default();
        Ok(self.all_gather(sums)?.concat())
    }

    /// The same for a tensor, where no error can be returned: within a backward pass. A worker that
    /// meets one leaves, and so learns of it at its next call.
    pub fn total(&self) -> Total {
        let group = self.clone();
        Arc::new(move |part: Tensor<2>| {
            if group.size == 1 {
                return part;
            }
            let values = part.clone().try_into_vec_as::<f32>().map_err(Error::from);
            match values.and_then(|values| group.all_reduce(&values)) {
                Ok(sums) => Tensor::from_data(TensorData::new(sums, part.dims()), &part.device()),
                Err(_) => {
                    group.leave();
                    part
                }
            }
        })
    }

    /// The outcome of work that each worker did alone. If a signal stopped any, it stopped all,
    /// who can then still save together.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let is_stopped = matches!(outcome, Err(Error::Interrupted));
        if (is_stopped || outcome.is_ok())
            && self.all_gather(vec![u8::from(is_stopped)])?.concat().contains(&1)
        {
            return Err(Error::Interrupted);
        }
        outcome
    }
}
