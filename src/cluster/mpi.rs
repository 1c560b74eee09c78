//! A group of processes, through MPI.

use crate::error::{Error, Result};
use bytemuck::Pod;
use mpi::datatype::{Partition, PartitionMut};
use mpi::request::{Request, Scope, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Threading, environment::Universe};
use std::time::{Duration, Instant};

/// One communicator.
pub struct Ranks(SimpleCommunicator);

// SAFETY: MPI was started for use by any thread, and the group's lock lets one use this at a time.
unsafe impl Send for Ranks {}

/// The place of a process in a communicator.
pub struct Membership {
    pub rank: usize,
    pub size: usize,
}

impl Membership {
    fn of(ranks: &SimpleCommunicator) -> Self {
        Self { rank: ranks.rank() as usize, size: ranks.size() as usize }
    }
}

/// MPI, from its start until this is dropped.
pub struct Session(Universe);

impl Session {
    pub fn start() -> Result<Self> {
        match mpi::initialize_with_threading(Threading::Multiple) {
            Some((universe, Threading::Multiple)) => Ok(Self(universe)),
            _ => Err(Error::input(
                "this MPI library lacks MPI_THREAD_MULTIPLE, which graphburn needs",
            )),
        }
    }

    /// This process among all of the job.
    pub fn world(&self) -> Membership {
        Membership::of(&self.0.world())
    }

    /// This process among those of its machine.
    pub fn machine(&self) -> Membership {
        Membership::of(&self.0.world().split_shared(0))
    }

    pub fn ranks(&self) -> Ranks {
        Ranks(self.0.world().duplicate())
    }

    /// Ends every process, since the others may be waiting for this one.
    pub fn abort(&self, code: u8) -> ! {
        self.0.world().abort(code.into())
    }
}

impl Ranks {
    pub fn all_to_all<T: Pod>(&self, mut parts: Vec<Vec<T>>) -> Result<Vec<Vec<T>>> {
        let sent: Vec<u64> = parts.iter().map(|part| size_of_val(&part[..]) as u64).collect();
        let mut coming = vec![0u64; sent.len()];
        scope(|scope| wait(self.0.immediate_all_to_all_into(scope, &sent[..], &mut coming[..])));
        let [sent, sent_starts] = layout(&sent)?;
        let [counts, starts] = layout(&coming)?;

        let lens = Vec::from_iter(coming.iter().map(|&bytes| bytes as usize / size_of::<T>()));
        // Each has a spare value: an empty vector's address is a small number, such as MPI_IN_PLACE.
        parts.push(vec![T::zeroed()]);
        let outgoing = parts.concat();
        let mut incoming = vec![T::zeroed(); lens.iter().sum::<usize>() + 1];
        drop(parts);
        let from = Partition::new(bytemuck::cast_slice::<T, u8>(&outgoing), sent, sent_starts);
        let mut to =
            PartitionMut::new(bytemuck::cast_slice_mut::<T, u8>(&mut incoming), counts, starts);
        scope(|scope| wait(self.0.immediate_all_to_all_varcount_into(scope, &from, &mut to)));
        let mut rest = &incoming[..];
        Ok(lens.into_iter().map(|len| rest.split_off(..len).unwrap_or_default().into()).collect())
    }
}

/// The lengths of some parts and where they start, in the 32 bits that MPI has for them.
fn layout(bytes: &[u64]) -> Result<[Vec<i32>; 2]> {
    if bytes.iter().sum::<u64>() > i32::MAX as u64 {
        return Err(Error::input(
            "one exchange between ranks is over 2 GiB; lower train.batch_size",
        ));
    }
    let starts =
        bytes.iter().scan(0, |start, &len| Some(std::mem::replace(start, *start + len as i32)));
    Ok([bytes.iter().map(|&len| len as i32).collect(), starts.collect()])
}

/// MPI's own wait spins, and would take a core from the step that runs beside a prefetch.
fn wait<'a, D: ?Sized, S: Scope<'a>>(mut request: Request<'a, D, S>) {
    const PATIENCE: Duration = Duration::from_micros(200);
    let start = Instant::now();
    while let Err(pending) = request.test() {
        request = pending;
        if start.elapsed() < PATIENCE {
            std::thread::yield_now()
        } else {
            std::thread::sleep(PATIENCE / 8)
        }
    }
}
