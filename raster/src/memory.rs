//! The memory of buffers and textures, which threads and generated code share without locks.
//! WebGPU's validation is what keeps writers apart.

use std::{
    alloc::{self, Layout},
    ptr::NonNull,
    sync::Arc,
};

use memmap2::MmapMut;

/// The most that routines can address, since offsets are signed 32-bit numbers.
pub const MAX_ALLOCATION: u64 = 1 << 31;
/// Routines load up to four words at a time, and ignore those past the end.
const TAIL: usize = 16;
const ALIGNMENT: usize = 64;
/// From this size, memory is mapped: it costs nothing until touched, and can use huge pages.
const MAPPED: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("out of memory")]
pub struct OutOfMemory;

/// Zeroed bytes that start on a cache line.
#[derive(Debug)]
pub struct Memory {
    start: NonNull<u8>,
    len: usize,
    owner: Owner,
}

#[derive(Debug)]
enum Owner {
    Heap(Layout),
    Pages(#[expect(dead_code, reason = "held to be dropped")] MmapMut),
}

// SAFETY: the bytes are reached only through raw pointers and `unsafe` methods.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(len: u64) -> Result<Self, OutOfMemory> {
        Self::with_small_pages(len, 0)
    }

    /// For memory of which often no more than the first `small` bytes are used. A huge page would
    /// take longer to zero than a small frame does to draw.
    pub(crate) fn with_small_pages(len: u64, small: usize) -> Result<Self, OutOfMemory> {
        let len = usize::try_from(len).map_err(|_| OutOfMemory)?;
        let (start, owner) = if len < MAPPED {
            let layout = Layout::from_size_align(len + TAIL, ALIGNMENT).map_err(|_| OutOfMemory)?;
            // SAFETY: the size isn't zero. A `Vec` would end the process where this gives null.
            (unsafe { alloc::alloc_zeroed(layout) }, Owner::Heap(layout))
        } else {
            let mut pages = MmapMut::map_anon(len + TAIL).map_err(|_| OutOfMemory)?;
            // Only a hint.
            #[cfg(target_os = "linux")]
            let _ = pages.advise_range(memmap2::Advice::HugePage, small, pages.len() - small);
            #[cfg(not(target_os = "linux"))]
            let _ = small;
            (pages.as_mut_ptr(), Owner::Pages(pages))
        };
        Ok(Self { start: NonNull::new(start).ok_or(OutOfMemory)?, len, owner })
    }

    pub fn size(&self) -> usize {
        self.len
    }

    pub fn pointer(&self, offset: usize) -> NonNull<u8> {
        assert!(offset <= self.len);
        // SAFETY: the offset is inside the allocation.
        unsafe { self.start.add(offset) }
    }

    /// An address for generated code.
    pub(crate) fn address(&self, offset: usize) -> u64 {
        self.pointer(offset).as_ptr().expose_provenance() as u64
    }

    /// # Safety
    ///
    /// Nothing may write these bytes while the slice lives.
    pub unsafe fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        assert!(offset + len <= self.len);
        // SAFETY: the range is inside the allocation, and the caller rules out writers.
        unsafe { std::slice::from_raw_parts(self.pointer(offset).as_ptr(), len) }
    }

    /// # Safety
    ///
    /// Nothing else may use these bytes while the slice lives.
    #[expect(clippy::mut_from_ref, reason = "threads write to different parts at once")]
    pub(crate) unsafe fn bytes_mut(&self, offset: usize, len: usize) -> &mut [u8] {
        assert!(offset + len <= self.len);
        // SAFETY: the range is inside the allocation, and the caller rules out other users.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(offset).as_ptr(), len) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) };
        }
    }
}

/// A range of a buffer.
#[derive(Clone, Debug)]
pub struct BufferSlice {
    pub memory: Arc<Memory>,
    pub offset: usize,
    pub size: usize,
}

impl BufferSlice {
    pub(crate) fn address(&self) -> u64 {
        self.memory.address(self.offset)
    }

    /// # Safety
    ///
    /// Nothing may write the range while the slice lives.
    pub(crate) unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the caller rules out writers.
        unsafe { self.memory.bytes(self.offset, self.size) }
    }
}
