//! Occlusion queries, whose result is 0 or 1, and timestamps in nanoseconds.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use crate::BufferSlice;

#[derive(Debug)]
pub struct QuerySet(Box<[AtomicU64]>);

impl QuerySet {
    pub fn new(count: u32) -> Self {
        Self((0..count).map(|_| AtomicU64::new(0)).collect())
    }
}

#[derive(Clone, Debug)]
pub struct Query {
    pub set: Arc<QuerySet>,
    pub index: usize,
}

pub(crate) enum Action {
    Reset {
        count: usize,
    },
    Timestamp,
    /// Copies results until `to` is full.
    Resolve {
        to: BufferSlice,
        stride: usize,
    },
}

impl Query {
    pub(crate) fn result(&self) -> &AtomicU64 {
        &self.set.0[self.index]
    }

    /// # Safety
    ///
    /// Nothing else may be using the buffer that results are copied to.
    pub(crate) unsafe fn run(&self, action: &Action, epoch: Instant) {
        let results = self.set.0[self.index..].iter();
        match action {
            Action::Reset { count } => {
                results.take(*count).for_each(|result| result.store(0, Relaxed))
            }
            Action::Timestamp => self.result().store(epoch.elapsed().as_nanos() as u64, Relaxed),
            Action::Resolve { to, stride } => {
                // SAFETY: the caller rules out other users.
                let bytes = unsafe { to.memory.bytes_mut(to.offset, to.size) };
                for (place, result) in bytes.chunks_mut(*stride).zip(results) {
                    place[..8].copy_from_slice(&result.load(Relaxed).to_le_bytes());
                }
            }
        }
    }
}
