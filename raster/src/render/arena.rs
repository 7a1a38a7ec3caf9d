//! The memory of one round: shaded vertices, which routines address by 32-bit offsets, and an
//! allowance for the bins.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Memory, OutOfMemory};

const VERTEX_BYTES: usize = 24 << 20;
const BIN_ENTRIES: usize = 600_000;
/// Threads take vertex memory in slabs, so that small draws share no counter.
const SLAB: usize = 64 << 10;

pub(super) struct Arena {
    pub memory: Memory,
    bytes_taken: AtomicUsize,
    entries_taken: AtomicUsize,
}

/// The round has no more memory.
pub(super) struct Full;

/// What is left of a thread's slab.
#[derive(Default)]
pub(super) struct Slab(std::ops::Range<usize>);

impl Arena {
    pub fn new() -> Result<Self, OutOfMemory> {
        Ok(Self {
            memory: Memory::with_small_pages(VERTEX_BYTES as u64, 1 << 20)?,
            bytes_taken: 0.into(),
            entries_taken: 0.into(),
        })
    }

    pub fn clear(&mut self) {
        (self.bytes_taken, self.entries_taken) = (0.into(), 0.into());
    }

    /// The offset of `bytes`. The caller may scribble on `slack` more, until its next allocation.
    pub fn allocate(&self, slab: &mut Slab, bytes: usize, slack: usize) -> Result<usize, Full> {
        if slab.0.len() < bytes + slack {
            let size = (bytes + slack).max(SLAB).next_multiple_of(64);
            let start = self.bytes_taken.fetch_add(size, Relaxed);
            slab.0 =
                Some(start..start + size).filter(|range| range.end <= VERTEX_BYTES).ok_or(Full)?;
        }
        slab.0.start += bytes;
        Ok(slab.0.start - bytes)
    }

    pub fn count_entries(&self, entries: usize) -> Result<(), Full> {
        (self.entries_taken.fetch_add(entries, Relaxed) + entries <= BIN_ENTRIES)
            .then_some(())
            .ok_or(Full)
    }
}
