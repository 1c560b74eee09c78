//! Suits glibc's allocator to tensors. It is part of the binary, since a process has only one.

use std::alloc::{GlobalAlloc, Layout, System};

/// The sizes of blocks that get huge pages. A larger block is an index of a whole graph, most of
/// which may stay untouched.
const HUGE: std::ops::Range<usize> = 4 << 20..320 << 20;
const HUGE_PAGE: usize = 2 << 20;
/// From this size on, a block starts at a cache line. Otherwise each vector of 512 bits would span two.
const ALIGNED: usize = 4 << 10;
const CACHE_LINE: usize = 64;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if HUGE.contains(&size) && !block.is_null() {
        let skipped = block.align_offset(HUGE_PAGE);
        let start = block.wrapping_add(skipped);
        let len = (size - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies within the block, and the advice changes no byte of it.
        unsafe { libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: every call goes to glibc, whose `free` and `realloc` take a block of any alignment.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let stricter = layout.align_to(CACHE_LINE).ok().filter(|_| layout.size() >= ALIGNED);
        advised(unsafe { System.alloc(stricter.unwrap_or(layout)) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
