//! Runs a job on several devices, with a thread for each.

use super::{Group, Peers};
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Monitor;
use graphburn_kernels::device::Processor;
use tracing::dispatcher;
use tracing::subscriber::{NoSubscriber, with_default};

/// Threads apart from the global pool, with stacks as large as a main thread's.
pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
    pool.map_err(|error| Error::failure(format!("cannot start threads: {error}")))
}

/// One device, and its part in a job. A clone is the same worker.
#[derive(Clone)]
pub struct Worker {
    /// Its position among the workers of this process.
    pub index: usize,
    pub processor: Processor,
    pub group: Group,
    /// A second group of the same workers, for the thread that prepares batches.
    pub ahead: Group,
    /// How many workers share this machine.
    pub neighbours: usize,
    pub monitor: Monitor,
}

/// Leaves the group however the worker's job ends, by a panic too.
struct Membership<'a>(&'a Worker);

impl Drop for Membership<'_> {
    fn drop(&mut self) {
        self.0.group.leave();
        self.0.ahead.leave();
    }
}

/// The workers of a job: the devices of this process, or one device in each of several.
pub struct Workers {
    /// The workers of this process, of which there is at least one.
    pub members: Vec<Worker>,
    pub peers: Peers,
}

impl Workers {
    pub fn new(processors: &[Processor], peers: Peers, monitor: &Monitor) -> Self {
        let count = processors.len();
        let ends = |of_peers: &Group| match count {
            1 => vec![of_peers.clone()],
            _ => Group::of_threads(count),
        };
        let groups = ends(&peers.group).into_iter().zip(ends(&peers.ahead));
        let member = |(index, (group, ahead)): (usize, (Group, Group))| Worker {
            index,
            processor: processors[index].clone(),
            monitor: if group.is_lead() { monitor.clone() } else { monitor.silenced() },
            group,
            ahead,
            neighbours: count * peers.local_size,
        };
        Self { members: groups.enumerate().map(member).collect(), peers }
    }

    /// The number of workers in all processes.
    pub fn count(&self) -> usize {
        self.members.len() * self.peers.group.size
    }

    /// The first worker of this process.
    pub fn first(&self) -> &Worker {
        &self.members[0]
    }

    /// The first device in a group of its own, for work that is not shared.
    pub fn alone(&self) -> Worker {
        Worker { group: Group::alone(), ahead: Group::alone(), ..self.first().clone() }
    }

    /// This process as one worker among its peers, for what is settled before the devices start.
    pub fn process(&self) -> Worker {
        let Peers { group, ahead, .. } = self.peers.clone();
        Worker { group, ahead, ..self.first().clone() }
    }

    /// Runs `job` on every device, and returns the first one's result, or the error that stopped them.
    pub fn run<T: Send>(&self, job: impl Fn(&Worker) -> Result<T> + Sync) -> Result<T> {
        Ok(self.run_each(job)?.swap_remove(0))
    }

    /// Runs `job` on every device, and returns all results. Jobs must take turns.
    pub fn run_each<T: Send>(&self, job: impl Fn(&Worker) -> Result<T> + Sync) -> Result<Vec<T>> {
        let job = |worker: &Worker| job(worker).map_err(|error| error.on(&worker.processor));
        let threads = self.threads();
        let subscriber = dispatcher::get_default(Clone::clone);
        let work = |worker: &Worker| {
            // With one pool for all, a worker that waits could hold the thread that another needs.
            thread_pool(threads)?.install(|| match worker.group.is_lead() {
                true => dispatcher::with_default(&subscriber, || job(worker)),
                false => with_default(NoSubscriber::new(), || job(worker)),
            })
        };
        if let [only] = &self.members[..] {
            let has_all_cores = threads == rayon::current_num_threads();
            return Ok(vec![if has_all_cores { job(only) } else { work(only) }?]);
        }
        Group::reconnect(self.members.iter().map(|worker| &worker.group));
        Group::reconnect(self.members.iter().map(|worker| &worker.ahead));
        let mut outcomes: Vec<_> = std::thread::scope(|scope| {
            let start = |worker| {
                scope.spawn(move || {
                    let membership = Membership(worker);
                    work(membership.0)
                })
            };
            let threads: Vec<_> = self.members.iter().map(start).collect();
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(join).collect()
        });
        // The error that caused the others goes first.
        outcomes.sort_by_key(|outcome| {
            outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Abandoned)
        });
        outcomes.into_iter().collect()
    }

    /// Each worker's part of the cores that are this process's to use.
    fn threads(&self) -> usize {
        let own = rayon::current_num_threads().min(self.peers.cores.unwrap_or(usize::MAX));
        (own / self.members.len()).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn three() -> Workers {
        let cpu = Processor::cpu();
        Workers::new(&vec![cpu; 3], Peers::alone(), &Monitor::default())
    }

    #[test]
    fn collectives_give_what_their_names_say() {
        let outcome = three().run(|Worker { group, .. }| {
            let own = group.rank as u32;
            let received =
                group.all_to_all((0..3).map(|to| vec![10 * own + to; to as usize]).collect())?;
            assert_eq!(received, [0, 10, 20].map(|from| vec![from + own; own as usize]));
            assert_eq!(group.broadcast(own + 7)?, 7);
            group.all_reduce(&[own as f32, 1.0])
        });
        assert_eq!(outcome.unwrap(), [3.0, 3.0]);
    }

    #[test]
    fn if_one_fails_all_stop_with_its_error_and_can_start_again() {
        let workers = three();
        for failing in 0..3 {
            let outcome = workers.run(|Worker { group, .. }| {
                (0..).try_for_each(|round| match (round, group.rank == failing) {
                    (5, true) => Err(Error::failure(format!("worker {failing}"))),
                    _ => group.all_reduce(&[1.0; 4]).map(drop),
                })
            });
            assert_eq!(outcome.unwrap_err().to_string(), format!("worker {failing}"));
        }
    }
}
