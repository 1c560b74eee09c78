//! Runs a job on several devices, with a thread for each.

use super::Group;
use crate::error::{Error, Result};
use graphburn_kernels::device::Processor;
use tracing::subscriber::{NoSubscriber, with_default};

/// One device, and its part in a job.
pub struct Worker {
    pub processor: Processor,
    pub group: Group,
}

/// Leaves the group however the worker ends, by a panic too.
impl Drop for Worker {
    fn drop(&mut self) {
        self.group.leave();
    }
}

/// The devices of a command. There is at least one.
pub struct Workers(pub Vec<Processor>);

impl Workers {
    /// The first device, for work that is not shared.
    pub fn first(&self) -> Worker {
        Worker { processor: self.0[0].clone(), group: Group::alone() }
    }

    /// Runs `job` on every device, and returns the lead's result, or the error that stopped them.
    pub fn run<T: Send>(&self, job: impl Fn(&Worker) -> Result<T> + Sync) -> Result<T> {
        if self.0.len() == 1 {
            return job(&self.first());
        }
        let threads = (rayon::current_num_threads() / self.0.len()).max(1);
        let work = |worker: Worker| {
            // With one pool for all, a worker that waits could hold the thread that another needs.
            let pool =
                rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
            let pool =
                pool.map_err(|error| Error::Failure(format!("cannot start threads: {error}")))?;
            pool.install(|| match worker.group.is_lead() {
                true => job(&worker),
                false => with_default(NoSubscriber::new(), || job(&worker)),
            })
        };
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let start = |(processor, group): (&Processor, _)| {
                let worker = Worker { processor: processor.clone(), group };
                scope.spawn(|| work(worker))
            };
            let threads: Vec<_> = self.0.iter().zip(Group::of(self.0.len())).map(start).collect();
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use graphburn_kernels::device::Backend;

    fn three() -> Workers {
        Workers(vec![Processor::open(Backend::Cpu, burn::tensor::Device::flex()); 3])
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
