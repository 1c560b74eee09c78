//! Files as memory, so that the system's page cache holds what is hot and nothing is copied.

use memmap2::{Mmap, MmapMut};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

/// Read-only bytes. A clone shares them.
///
/// A file is mapped twice, since the advice that suits a pass over it ruins the reading of single
/// rows, each of which would bring hundreds of its neighbours from the disk.
#[derive(Clone, Debug)]
pub struct Mapped {
    streamed: Arc<Mmap>,
    scattered: Arc<Mmap>,
    /// The disk reads of the whole process, at the last prefetch.
    reads: Arc<AtomicI64>,
}

impl Mapped {
    /// Maps the whole of `file`.
    pub fn new(file: &File) -> io::Result<Self> {
        // SAFETY: every byte pattern is valid, and readers trust none. If another process cuts the
        // file short, this one ends with SIGBUS, which loses no more than `kill -9` does.
        let [streamed, scattered] = unsafe { [Mmap::map(file)?, Mmap::map(file)?] }.map(Arc::new);
        #[cfg(unix)]
        scattered.advise(memmap2::Advice::Random).ok();
        Ok(Self { streamed, scattered, reads: Arc::default() })
    }

    /// `len` bytes of plain memory, which `fill` writes.
    pub(crate) fn filled(len: usize, fill: impl FnOnce(&mut [u8])) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(len)?;
        fill(&mut memory);
        let memory = Arc::new(memory.make_read_only()?);
        Ok(Self { streamed: memory.clone(), scattered: memory, reads: Arc::default() })
    }

    /// The bytes, to read in order.
    pub fn streamed(&self) -> &[u8] {
        &self.streamed
    }

    /// The bytes, to read here and there.
    pub fn scattered(&self) -> &[u8] {
        &self.scattered
    }

    /// Has the disk fetch these ranges all at once, and returns without waiting.
    #[cfg(unix)]
    pub fn prefetch(&self, ranges: impl IntoIterator<Item = Range<usize>>) {
        /// A smaller file is soon cached whole.
        const WORTHWHILE: usize = 16 << 20;
        /// Linux cuts a request down to the disk's read-ahead, which is this much by default.
        const REQUEST: usize = 128 << 10;
        // Advice costs a system call a range, which is wasted for as long as nothing comes from a disk.
        let is_unchanged = |reads| self.reads.swap(reads, Ordering::Relaxed) == reads;
        if self.scattered.len() < WORTHWHILE || is_unchanged(disk_reads()) {
            return;
        }
        let map = self.scattered.clone();
        let mut ranges = Vec::from_iter(ranges);
        let advise = move || {
            ranges.sort_unstable_by_key(|range| range.start);
            ranges.dedup_by(|next, last| {
                let joins = next.start <= last.end && next.end - last.start <= REQUEST;
                if joins {
                    last.end = last.end.max(next.end);
                }
                joins
            });
            for range in ranges {
                map.advise_range(memmap2::Advice::WillNeed, range.start, range.len()).ok();
            }
        };
        // It is only a hint, so a thread that cannot start is no error.
        std::thread::Builder::new().spawn(advise).ok();
    }

    /// Does nothing on this system.
    #[cfg(not(unix))]
    pub fn prefetch(&self, _ranges: impl IntoIterator<Item = Range<usize>>) {}
}

/// A number above 0 that grows whenever this process reads a disk, or waits for a mapped page.
#[cfg(unix)]
fn disk_reads() -> i64 {
    // SAFETY: the struct is plain numbers, which the call fills.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    (1 + usage.ru_inblock + usage.ru_majflt) as _
}
