//! A thread that ticks an engine's timers, so that a shader which never ends is stopped.

use std::{
    sync::{
        Arc, OnceLock,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use softlane_jit::Timer;

use crate::OutOfMemory;

pub(crate) struct Watchdog {
    pub limit: Duration,
    timers: Vec<Arc<Timer>>,
    /// Dropping it ends the thread. `None` if the system gave no thread.
    running: OnceLock<Option<Sender<()>>>,
}

impl Watchdog {
    /// With a `limit` of zero, it never ticks.
    pub fn new(limit: Duration, timers: Vec<Arc<Timer>>) -> Self {
        Self { limit, timers, running: OnceLock::new() }
    }

    /// Only shaders with loops need the thread, so it starts with the first of them.
    pub fn start(&self) -> Result<(), OutOfMemory> {
        if self.limit.is_zero() {
            return Ok(());
        }
        let spawn = || {
            let (sender, receiver) = mpsc::channel();
            let (timers, period) = (self.timers.clone(), self.limit / Timer::TICKS);
            let thread =
                std::thread::Builder::new().name("softlane-watchdog".into()).stack_size(64 << 10);
            let watch = move || {
                while receiver.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                    timers.iter().for_each(|timer| timer.tick());
                }
            };
            thread.spawn(watch).ok().map(|_| sender)
        };
        self.running.get_or_init(spawn).as_ref().map(drop).ok_or(OutOfMemory)
    }
}
