//! Runs a job on several devices, with a thread for each.

use super::{Group, Peers};
use crate::error::{Error, Result};
use graphburn_kernels::device::Processor;
use tracing::subscriber::{NoSubscriber, with_default};

/// Threads apart from the global pool, with stacks as large as a main thread's.
pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
    pool.map_err(|error| Error::Failure(format!("cannot start threads: {error}")))
}

/// One device, and its part in a job.
pub struct Worker {
    pub processor: Processor,
    pub group: Group,
    /// The same workers again, for the thread that prepares batches.
    pub ahead: Group,
    /// How many workers share this machine.
    pub neighbours: usize,
}

/// Leaves the group however the worker ends, by a panic too.
struct Membership(Worker);

impl Drop for Membership {
    fn drop(&mut self) {
        self.0.group.leave();
        self.0.ahead.leave();
    }
}

/// The workers of a command: the devices of this process, or one device in each of several.
pub struct Workers {
    /// There is at least one.
    pub processors: Vec<Processor>,
    pub peers: Peers,
}

impl Workers {
    pub fn count(&self) -> usize {
        self.processors.len() * self.peers.group.size
    }

    /// Those on this machine.
    pub fn neighbours(&self) -> usize {
        self.processors.len() * self.peers.local[1]
    }

    fn worker(&self, index: usize, [group, ahead]: [Group; 2]) -> Worker {
        Worker {
            processor: self.processors[index].clone(),
            group,
            ahead,
            neighbours: self.neighbours(),
        }
    }

    /// Only the first device.
    pub fn first(mut self) -> Self {
        self.processors.truncate(1);
        self
    }

    /// The first device, for work that is not shared.
    pub fn alone(&self) -> Worker {
        self.worker(0, [Group::alone(), Group::alone()])
    }

    /// This process as one worker among its peers, for what is settled before the devices start.
    pub fn process(&self) -> Worker {
        self.worker(0, [self.peers.group.clone(), self.peers.ahead.clone()])
    }

    /// Runs `job` on every device, and returns the first one's result, or the error that stopped them.
    pub fn run<T: Send>(&self, job: impl Fn(&Worker) -> Result<T> + Sync) -> Result<T> {
        let (count, threads) = (self.processors.len(), self.threads());
        if count == 1 && threads == rayon::current_num_threads() {
            return job(&self.process());
        }
        let work = |worker: &Worker| {
            // With one pool for all, a worker that waits could hold the thread that another needs.
            thread_pool(threads)?.install(|| match worker.group.is_lead() {
                true => job(worker),
                false => with_default(NoSubscriber::new(), || job(worker)),
            })
        };
        if count == 1 {
            return work(&self.process());
        }
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let start = |(index, groups): (usize, (Group, Group))| {
                let member = Membership(self.worker(index, groups.into()));
                scope.spawn(move || {
                    let member = member;
                    work(&member.0)
                })
            };
            let groups = Group::of_threads(count).into_iter().zip(Group::of_threads(count));
            let threads: Vec<_> = groups.enumerate().map(start).collect();
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(join).collect()
        });
        let precedence = |outcome: &Result<T>| match outcome {
            Err(Error::Abandoned) => 1,
            Err(_) => 0,
            Ok(_) => 2,
        };
        outcomes.into_iter().min_by_key(precedence).expect("there are workers")
    }

    /// Each worker's part of the cores that are this process's to use.
    fn threads(&self) -> usize {
        let own = rayon::current_num_threads().min(self.peers.cores.unwrap_or(usize::MAX));
        (own / self.processors.len()).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use graphburn_kernels::device::Backend;

    fn three() -> Workers {
        Workers {
            processors: vec![Processor::open(Backend::Cpu, burn::tensor::Device::flex()); 3],
            peers: Peers::alone(),
        }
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
    fn if_one_fails_all_stop_with_its_error() {
        for failing in 0..3 {
            let outcome = three().run(|Worker { group, .. }| {
                (0..).try_for_each(|round| match (round, group.rank == failing) {
                    (5, true) => Err(Error::Failure(format!("worker {failing}"))),
                    _ => group.all_reduce(&[1.0; 4]).map(drop),
                })
            });
            assert_eq!(outcome.unwrap_err().to_string(), format!("worker {failing}"));
        }
    }
}
