//! Files as memory, so that the system's page cache holds what is hot and nothing is copied.

use memmap2::{Mmap, MmapMut};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

/// Read-only bytes. A clone shares them.
///
/// A file is mapped twice, since the advice that suits a pass over it ruins the reading of single
/// rows, each of which would bring hundreds of its neighbours from the disk.
#[derive(Clone, Debug)]
pub struct Mapped {
    streamed: Arc<Mmap>,
    scattered: Arc<Mmap>,
}

impl Mapped {
    /// Maps the whole of `file`.
    pub fn new(file: &File) -> io::Result<Self> {
        // SAFETY: every byte pattern is valid, and readers trust none. If another process cuts the
        // file short, this one ends with SIGBUS, which loses no more than `kill -9` does.
        let [streamed, scattered] = unsafe { [Mmap::map(file)?, Mmap::map(file)?] }.map(Arc::new);
        #[cfg(unix)]
        scattered.advise(memmap2::Advice::Random).ok();
        Ok(Self { streamed, scattered })
    }

    /// `len` bytes of plain memory, which `fill` writes.
    pub(crate) fn filled(len: usize, fill: impl FnOnce(&mut [u8])) -> io::Result<Self> {
        let mut memory = MmapMut::map_anon(len)?;
        fill(&mut memory);
        let memory = Arc::new(memory.make_read_only()?);
        Ok(Self { streamed: memory.clone(), scattered: memory })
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
        if self.scattered.len() < WORTHWHILE {
            return;
        }
        let (map, mut ranges) = (self.scattered.clone(), Vec::from_iter(ranges));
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
