//! The processes that a launcher such as `mpirun` or `srun` has started for one job.

use super::Group;
use crate::error::{Error, Result};

/// How Open MPI, MPICH and its kin, and Slurm tell a process how many there are.
const COUNTS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

#[derive(Clone)]
pub struct Peers {
    pub group: Group,
    /// A second group of the same processes, for the threads that prepare batches.
    pub ahead: Group,
    /// This one's rank among those on its machine, and how many those are.
    pub local: [usize; 2],
}

impl Peers {
    pub fn alone() -> Self {
        Self { group: Group::alone(), ahead: Group::alone(), local: [0, 1] }
    }

    /// Runs `job` as one of the processes, or alone if there are no others. It returns an exit code.
    pub fn run(job: impl FnOnce(Result<&Self>) -> u8) -> u8 {
        let count = COUNTS.iter().find_map(|name| std::env::var(name).ok()?.parse::<usize>().ok());
        match count {
            Some(count @ 2..) => Self::run_among(count, job),
            _ => job(Ok(&Self::alone())),
        }
    }

    #[cfg(not(feature = "mpi"))]
    fn run_among(count: usize, job: impl FnOnce(Result<&Self>) -> u8) -> u8 {
        job(Err(Error::Input(format!(
            "this is one of {count} ranks, but graphburn was built without MPI, so each would do all the \
             work; build it with `--features mpi`"
        ))))
    }

    #[cfg(feature = "mpi")]
    fn run_among(count: usize, job: impl FnOnce(Result<&Self>) -> u8) -> u8 {
        use std::panic::{AssertUnwindSafe, catch_unwind};
        let session = match super::mpi::Session::start() {
            Ok(session) => session,
            Err(error) => return job(Err(error)),
        };
        let [[rank, size], local] = session.places();
        let group = || Group::new(rank, size, super::Transport::Ranks(session.ranks()));
        let peers = Self { group: group(), ahead: group(), local };
        let mismatch = || {
            Error::Input(format!(
                "{count} ranks were started, but MPI sees {size}; use the launcher of the MPI that graphburn was built with"
            ))
        };
        let code = catch_unwind(AssertUnwindSafe(|| {
            job((size == count).then_some(&peers).ok_or_else(mismatch))
        }));
        match code.unwrap_or(101) {
            0 => 0,
            code => session.abort(code),
        }
    }
}
