//! The workers of one job, and the only way that they talk to each other.
//!
//! All of them make the same calls in the same order. A worker that fails leaves the group, which
//! ends every wait for it, so an error never becomes a deadlock.

#[cfg(any(feature = "mpi", test))]
mod cores;
mod devices;
#[cfg(feature = "mpi")]
mod mpi;
mod peers;
mod route;
mod share;
mod tensors;
mod threads;
mod workers;

pub use devices::{Backend, Devices};
pub use peers::Peers;
pub use route::Route;
pub use share::Share;
pub use workers::{Worker, Workers, thread_pool};

use crate::error::{Error, ErrorKind, Result};

use bytemuck::Pod;
use graphburn_data::random::Key;

use serde::{Serialize, de::DeserializeOwned};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use threads::Threads;

/// One worker's end of the group. A clone is the same end.
#[derive(Clone)]
pub struct Group {
    /// The worker's number, from 0. The first worker, the *lead*, writes the files and the messages.
    pub rank: usize,
    pub size: usize,
    /// `None` once this worker has left.
    transport: Arc<Mutex<Option<Transport>>>,
    bytes_sent: Arc<AtomicU64>,
}

impl std::fmt::Debug for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "worker {} of {}", self.rank, self.size)
    }
}

enum Transport {
    Threads(Threads),
    #[cfg(feature = "mpi")]
    Ranks(mpi::Ranks),
}

impl Group {
    fn new(rank: usize, size: usize, transport: Transport) -> Self {
        Self {
            rank,
            size,
            transport: Arc::new(Mutex::new(Some(transport))),
            bytes_sent: Arc::default(),
        }
    }

    pub fn alone() -> Self {
        Self::of_threads(1).remove(0)
    }

    fn of_threads(size: usize) -> Vec<Self> {
        let ends = Threads::connected(size).into_iter().enumerate();
        ends.map(|(rank, end)| Self::new(rank, size, Transport::Threads(end))).collect()
    }

    /// Gives each of `groups`, which are all ends of one group of threads, new channels to the others.
    fn reconnect<'a>(groups: impl ExactSizeIterator<Item = &'a Self>) {
        let ends = Threads::connected(groups.len());
        for (group, end) in groups.zip(ends) {
            group.transport.clear_poison();
            *group.transport.lock().expect("the poison is cleared") = Some(Transport::Threads(end));
        }
    }

    fn leave(&self) {
        self.transport.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).take();
    }

    /// The bytes sent to other workers so far.
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.load(Ordering::Relaxed)
    }

    pub fn is_lead(&self) -> bool {
        self.rank == 0
    }

    /// A key that differs between workers. The lead's is `key` itself, as if it were alone.
    pub fn own_key(&self, key: Key) -> Key {
        if self.is_lead() { key } else { key.named("worker").at(self.rank as u64) }
    }

    /// The part of so many items that worker `rank` takes.
    fn range(&self, rank: usize, len: usize) -> Range<usize> {
        rank * len / self.size..(rank + 1) * len / self.size
    }

    /// This worker's share of rows that are dealt to all workers.
    pub fn share(&self) -> Share {
        Share { owners: self.size, rank: self.rank }
    }

    pub fn own_range(&self, len: usize) -> Range<usize> {
        self.range(self.rank, len)
    }

    /// Sends part `i` to worker `i`, and returns what each worker sent to this one.
    pub fn all_to_all<T: Pod + Send>(&self, parts: Vec<Vec<T>>) -> Result<Vec<Vec<T>>> {
        assert_eq!(parts.len(), self.size);
        let sent = parts.iter().map(Vec::len).sum::<usize>() - parts[self.rank].len();
        self.bytes_sent.fetch_add((sent * size_of::<T>()) as u64, Ordering::Relaxed);
        let mut transport = self.transport.lock().map_err(|_| Error::abandoned())?;
        let received = match transport.as_ref().ok_or_else(Error::abandoned)? {
            Transport::Threads(threads) => threads.all_to_all(parts),
            #[cfg(feature = "mpi")]
            Transport::Ranks(ranks) => ranks.all_to_all(parts),
        };
        received.inspect_err(|_| *transport = None)
    }

    /// The value of each worker, for small values of any type.
    pub fn compare<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<Vec<T>> {
        let failed = |error: serde_json::Error| {
            Error::failure(format!("workers cannot understand each other: {error}"))
        };
        let texts = self.all_gather(serde_json::to_vec(value).map_err(failed)?)?;
        texts.iter().map(|text| serde_json::from_slice(text).map_err(failed)).collect()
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
        let parts = (0..self.size).map(|rank| values[self.range(rank, values.len())].to_vec());
        let add = |mut sums: Vec<f32>, part: Vec<f32>| {
            sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
            sums
        };
        let sums = self.all_to_all(parts.collect())?.into_iter().reduce(add).unwrap_or_default();
        Ok(self.all_gather(sums)?.concat())
    }

    /// The outcome of work that each worker did alone. If a signal stopped any, it stopped all,
    /// who can then still save together.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let is_stopped = outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Interrupted);
        if (is_stopped || outcome.is_ok())
            && self.all_gather(vec![u8::from(is_stopped)])?.concat().contains(&1)
        {
            return Err(Error::interrupted());
        }
        outcome
    }
}
