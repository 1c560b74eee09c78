//! The processes that a launcher such as `mpirun` or `srun` has started for one job.

use super::Group;
use crate::error::{Error, Result};

/// How Open MPI, MPICH and its kin, and Slurm tell a process how many there are.
const COUNTS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

#[derive(Clone, Debug)]
pub struct Peers {
    pub group: Group,
    /// A second group of the same processes, for the threads that prepare batches.
    pub ahead: Group,
    /// This process's rank among those on its machine.
    pub local_rank: usize,
    /// How many processes share its machine.
    pub local_size: usize,
    /// How many cores fall to this one, if it shares a job with others.
    pub cores: Option<usize>,
}

impl Peers {
    pub fn alone() -> Self {
        Self {
            group: Group::alone(),
            ahead: Group::alone(),
            local_rank: 0,
            local_size: 1,
            cores: None,
        }
    }

    /// Runs `job` as one of the processes, or alone if there are no others. It returns an exit code.
    pub fn run(job: impl FnOnce(Result<&Self>) -> u8) -> u8 {
        let read = |&name: &&'static str| Some((name, std::env::var(name).ok()?.parse().ok()?));
        match COUNTS.iter().find_map(read) {
            Some((variable, count @ 2..)) => Self::run_among(count, variable, job),
            _ => job(Ok(&Self::alone())),
        }
    }

    #[cfg(not(feature = "mpi"))]
    fn run_among(count: usize, variable: &str, job: impl FnOnce(Result<&Self>) -> u8) -> u8 {
        job(Err(Error::input(format!(
            "{variable} says that this is one of {count} ranks, but graphburn was built without MPI, so \
             each would do all the work; build it with `--features mpi`, or unset that to run alone"
        ))))
    }

    #[cfg(feature = "mpi")]
    fn run_among(count: usize, variable: &str, job: impl FnOnce(Result<&Self>) -> u8) -> u8 {
        use std::panic::{AssertUnwindSafe, catch_unwind};
        let session = match super::mpi::Session::start() {
            Ok(session) => session,
            Err(error) => return job(Err(error)),
        };
        let super::mpi::Membership { rank, size } = session.world();
        let machine = session.machine();
        let duplicate = || Group::new(rank, size, super::Transport::Ranks(session.ranks()));
        let group = duplicate();
        let ahead = duplicate();
        let own = super::cores::Affinity::own();
        let cores = group.compare(&own).ok().map(|all| own.share(&all));
        let peers =
            Self { group, ahead, local_rank: machine.rank, local_size: machine.size, cores };
        let mismatch = || {
            Error::input(format!(
                "{variable} says that {count} ranks were started, but MPI sees {size}; use the launcher of the MPI that graphburn was built with"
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
