//! Divides the cores of a machine among the ranks that may run on them.

use serde::{Deserialize, Serialize};

/// Where one rank may run.
#[derive(Serialize, Deserialize)]
pub struct Affinity {
    host: Option<String>,
    cores: Vec<usize>,
    /// How many of those a container's quota lets it keep busy.
    quota: usize,
}

impl Affinity {
    /// The affinity of this process.
    #[cfg(feature = "mpi")]
    pub fn own() -> Self {
        let quota = std::thread::available_parallelism().map_or(1, usize::from);
        let cores = allowed_cores().unwrap_or_else(|| (0..quota).collect());
        Self { host: sysinfo::System::host_name(), cores, quota }
    }

    /// Its number of threads, if `all` ranks share each core equally.
    pub fn share(&self, all: &[Self]) -> usize {
        let neighbours = Vec::from_iter(all.iter().filter(|other| other.host == self.host));
        let users = |core| neighbours.iter().filter(|other| other.cores.contains(core)).count();
        let share: f64 = self.cores.iter().map(|core| 1.0 / users(core) as f64).sum();
        ((share * self.quota as f64 / self.cores.len() as f64 + 1e-9) as usize).max(1)
    }
}

#[cfg(all(feature = "mpi", target_os = "linux"))]
fn allowed_cores() -> Option<Vec<usize>> {
    use rustix::thread::{CpuSet, sched_getaffinity};
    let set = sched_getaffinity(None).ok()?;
    Some((0..CpuSet::MAX_CPU).filter(|&core| set.is_set(core)).collect())
}

#[cfg(all(feature = "mpi", not(target_os = "linux")))]
fn allowed_cores() -> Option<Vec<usize>> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ops::Range;

    fn shares(ranks: &[(&str, Range<usize>, usize)]) -> Vec<usize> {
        let all = Vec::from_iter(ranks.iter().cloned().map(|(host, cores, quota)| Affinity {
            host: Some(host.into()),
            cores: cores.collect(),
            quota,
        }));
        all.iter().map(|own| own.share(&all)).collect()
    }

    #[test]
    fn ranks_divide_only_the_cores_that_they_share() {
        assert_eq!(shares(&[("a", 8..16, 8), ("a", 8..16, 8), ("b", 8..16, 8)]), [4, 4, 8]);
        assert_eq!(shares(&[("a", 0..4, 4), ("a", 4..8, 4)]), [4, 4]);
        assert_eq!(shares(&[("a", 0..64, 6), ("a", 0..64, 6), ("a", 0..64, 6)]), [2; 3]);
        assert_eq!(shares(&[("a", 0..1, 1), ("a", 0..1, 1)]), [1, 1]);
    }
}
