//! How much memory this process may still take, and which folders are memory too.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// The files of one version of Linux's control groups.
struct Controller {
    /// Its name in `/proc/self/cgroup`.
    name: &'static str,
    /// Its folder under `/sys/fs/cgroup`.
    mount: &'static str,
    limits: &'static [&'static str],
    /// The lines of `memory.stat` that count pages which the kernel cannot drop.
    used: [&'static str; 2],
}

const CONTROLLERS: [Controller; 2] = [
    // Above `memory.high`, a process is throttled nearly to a halt.
    Controller {
        name: "",
        mount: "",
        limits: &["memory.max", "memory.high"],
        used: ["anon", "shmem"],
    },
    Controller {
        name: "memory",
        mount: "memory",
        limits: &["memory.limit_in_bytes"],
        used: ["total_rss", "total_shmem"],
    },
];

/// The bytes that the machine has free, within the limits of a container or a scheduler.
pub fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limited = free_in_cgroups(&membership, "/sys/fs/cgroup".as_ref());
    system.available_memory().min(limited.unwrap_or(u64::MAX))
}

/// The least that is left in the process's groups and in those above them, where Slurm sets its
/// limit. A container of version 1 has its own group at the top, whatever `membership` calls it.
fn free_in_cgroups(membership: &str, root: &Path) -> Option<u64> {
    let free = |line: &str| {
        let (names, group) = line.split_once(':')?.1.split_once(':')?;
        let controller =
            CONTROLLERS.iter().find(|own| names.split(',').any(|name| name == own.name))?;
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| controller.free(&root.join(controller.mount).join(group))).min()
    };
    membership.lines().filter_map(free).min()
}

impl Controller {
    fn free(&self, group: &Path) -> Option<u64> {
        let read = |name: &str| fs::read_to_string(group.join(name)).unwrap_or_default();
        let limit =
            self.limits.iter().filter_map(|name| read(name).trim().parse::<u64>().ok()).min()?;
        let used = |line: &str| {
            let (_, bytes) = line.split_once(' ').filter(|(name, _)| self.used.contains(name))?;
            bytes.parse::<u64>().ok()
        };
        Some(limit.saturating_sub(read("memory.stat").lines().filter_map(used).sum()))
    }
}

/// Whether the process may allocate so much more. A limit on its address space, or on
/// overcommitting, shows only when it is hit.
pub fn grants(bytes: u64) -> bool {
    let mut probe = Vec::<u8>::new();
    let outcome = probe.try_reserve_exact(bytes as usize);
    std::hint::black_box(probe);
    outcome.is_ok()
}

/// Whether files in `folder`, which need not exist yet, would take memory and no disk.
#[cfg(target_os = "linux")]
pub fn is_in_memory(folder: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    let system = folder.ancestors().find_map(|path| rustix::fs::statfs(path).ok());
    system.is_some_and(|system| [TMPFS, RAMFS].contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_in_memory(_: &Path) -> bool {
    false
}

/// A temporary file for what memory should not hold. `/tmp` is often memory, and `/var/tmp` is not.
pub fn spill_file() -> io::Result<File> {
    let folders = [std::env::temp_dir(), "/var/tmp".into(), ".".into()];
    let mut on_disk = folders.iter().filter(|folder| !is_in_memory(folder));
    on_disk
        .find_map(|folder| tempfile::tempfile_in(folder).ok())
        .map_or_else(tempfile::tempfile, Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free(membership: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        free_in_cgroups(membership, root.path())
    }

    #[test]
    fn the_tightest_group_counts_and_cached_files_do_not() {
        let slurm = [
            ("job/memory.max", "1000\n"),
            ("job/memory.high", "800\n"),
            ("job/memory.stat", "anon 100\nfile 600\nshmem 50\nanon_thp 40\n"),
            ("job/step/task/memory.max", "max\n"),
        ];
        assert_eq!(free("0::/job/step/task\n", &slurm), Some(650));
        assert_eq!(free("0::/other\n", &slurm), None);
        let docker = [
            ("memory/memory.limit_in_bytes", "500\n"),
            ("memory/memory.stat", "rss 1\ntotal_cache 300\ntotal_rss 20\n"),
        ];
        assert_eq!(free("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n", &docker), Some(480));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn shared_memory_is_no_disk() {
        assert!(is_in_memory("/dev/shm/not/there/yet".as_ref()));
        assert!(!is_in_memory("/proc".as_ref()));
    }
}
