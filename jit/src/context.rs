//! What a thread needs in order to call routines.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use memmap2::MmapMut;

#[derive(Default)]
pub struct Context {
    /// Private arrays, workgroup memory and spills. It isn't on the stack, so no shader can
    /// overflow that.
    frame: Option<MmapMut>,
    timer: Arc<Timer>,
}

/// Why a routine didn't finish.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stopped {
    #[error("the shader's time is up")]
    TimedOut,
    #[error("there is no memory for the shader's variables")]
    OutOfMemory,
}

/// Ends runaway loops. Another thread ticks it, a shader rearms it as it starts on each vector or
/// workgroup, and a loop gives up when it finds more than [`Timer::TICKS`].
#[derive(Default)]
#[repr(C, align(128))]
pub struct Timer(AtomicU32);

impl Timer {
    pub const TICKS: u32 = 16;

    pub fn tick(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub(crate) fn rearm(&self) {
        self.0.store(0, Relaxed);
    }

    pub(crate) fn is_up(&self) -> bool {
        self.0.load(Relaxed) > Self::TICKS
    }
}

impl Context {
    pub fn timer(&self) -> Arc<Timer> {
        self.timer.clone()
    }

    /// A frame of at least `bytes`, and the timer.
    pub(crate) fn parts(&mut self, bytes: usize) -> Result<(&mut [u64], &Timer), Stopped> {
        const GRANULE: usize = 64 << 10;
        let frame = match self.frame.take().filter(|frame| frame.len() >= bytes) {
            Some(frame) => frame,
            None => MmapMut::map_anon((bytes + 1).next_multiple_of(GRANULE))
                .map_err(|_| Stopped::OutOfMemory)?,
        };
        Ok((bytemuck::cast_slice_mut(self.frame.insert(frame)), &self.timer))
    }
}

/// Runs `work` rounding to nearest, with denormals and without traps, whatever the host has set.
/// Whatever computes with floats, at run time or at compile time, goes through here.
pub fn with_ieee_floats<T>(work: impl FnOnce() -> T) -> T {
    /// Keeps the arithmetic from being moved past the change of mode.
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(std::hint::black_box(work)())
    }

    #[cfg(target_arch = "x86_64")]
    let _restore = mxcsr::Restore::from_default();
    apart(work)
}

#[cfg(target_arch = "x86_64")]
mod mxcsr {
    use std::arch::asm;

    const DEFAULT: u32 = 0x1f80;
    /// These only record which exceptions have occurred.
    const FLAGS: u32 = 0x3f;

    /// Puts the host's setting back when it is dropped.
    pub struct Restore(u32);

    impl Restore {
        /// Sets the default, unless it is set already.
        pub fn from_default() -> Option<Self> {
            let mut host = 0;
            // SAFETY: the instruction writes these four bytes and nothing else.
            unsafe { asm!("stmxcsr [{}]", in(reg) &mut host, options(nostack)) };
            (host & !FLAGS != DEFAULT).then(|| {
                set(DEFAULT);
                Self(host)
            })
        }
    }

    impl Drop for Restore {
        fn drop(&mut self) {
            set(self.0);
        }
    }

    fn set(mxcsr: u32) {
        // SAFETY: the value is the one that Rust assumes, or the one that the host had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &mxcsr, options(nostack)) };
    }
}
