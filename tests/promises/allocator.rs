//! The program's allocator. It counts the heap, and can put resources between guard pages.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    ptr, slice,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// In a child's environment, this turns the guards on.
pub const GUARDS: &str = "GUARD_PAGES=1";
pub static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);
pub static GUARDED_BLOCKS: AtomicUsize = AtomicUsize::new(0);

const PAGE: usize = 4096;
/// As far as a routine's 32-bit offset can reach.
const GUARD: usize = 1 << 32;
/// Fills what a block leaves of its pages.
const CANARY: u8 = 0xa5;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Buffers and textures under a mebibyte, and tiles, are what is allocated on a cache line.
fn is_guarded(layout: Layout) -> bool {
    // SAFETY: nothing here changes the environment. `std::env` would allocate.
    layout.align() == 64 && !unsafe { libc::getenv(c"GUARD_PAGES".as_ptr()) }.is_null()
}

/// Zeroed bytes. Blocks take turns to lie against the guard before them and the one after.
fn allocate_guarded(layout: Layout) -> *mut u8 {
    let room = layout.size().next_multiple_of(PAGE);
    let lead = GUARDED_BLOCKS.fetch_add(1, Relaxed) % 2 * (room - layout.pad_to_align().size());
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, and only its middle is written, once that is writable.
    unsafe {
        let whole = libc::mmap(ptr::null_mut(), room + 2 * GUARD, libc::PROT_NONE, flags, -1, 0);
        let pages = whole.wrapping_byte_add(GUARD);
        let writable = libc::PROT_READ | libc::PROT_WRITE;
        if whole == libc::MAP_FAILED || libc::mprotect(pages, room, writable) != 0 {
            return ptr::null_mut();
        }
        let pages = slice::from_raw_parts_mut(pages.cast::<u8>(), room);
        pages[..lead].fill(CANARY);
        pages[lead + layout.size()..].fill(CANARY);
        pages.as_mut_ptr().add(lead)
    }
}

/// # Safety
///
/// The block must be from [`allocate_guarded`], with this layout.
unsafe fn free_guarded(block: *mut u8, layout: Layout) {
    let (room, lead) = (layout.size().next_multiple_of(PAGE), block.addr() % PAGE);
    // SAFETY: these are the block's own pages and guards.
    unsafe {
        let pages = slice::from_raw_parts(block.sub(lead), room);
        if pages[..lead].iter().chain(&pages[lead + layout.size()..]).any(|&byte| byte != CANARY) {
            eprintln!("a write has missed its block of {} bytes", layout.size());
            std::process::abort();
        }
        libc::munmap(block.sub(lead + GUARD).cast(), room + 2 * GUARD);
    }
}

fn counted(layout: Layout, unguarded: impl FnOnce() -> *mut u8) -> *mut u8 {
    let block = if is_guarded(layout) { allocate_guarded(layout) } else { unguarded() };
    HEAP_BYTES.fetch_add(if block.is_null() { 0 } else { layout.size() }, Relaxed);
    block
}

// SAFETY: a layout decides where its blocks come from, and they go back the same way.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the requirements are the caller's.
        counted(layout, || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the requirements are the caller's.
        counted(layout, || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller got the block from us, with this layout.
        unsafe {
            match is_guarded(layout) {
                true => free_guarded(block, layout),
                false => System.dealloc(block, layout),
            }
        }
    }
}
