//! Runs recorded commands.

use std::{num::NonZeroUsize, sync::atomic::AtomicU32, time::Instant};

use softlane_jit::{Context, Routine};

use crate::{
    Commands, OutOfMemory,
    commands::Command,
    render::{Renderer, Renderers},
    threads::Threads,
};

/// Why commands couldn't be finished. What they had written by then is undefined.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the shader `{0}` was stopped")]
    Cancelled(String),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

/// One thread's means to call routines.
#[derive(Default)]
pub(crate) struct Caller {
    context: Context,
    cancel: AtomicU32,
}

impl Caller {
    /// # Safety
    ///
    /// `args` must be what the routine was written for, with every pointer in it valid.
    pub unsafe fn call<T>(&mut self, routine: &Routine, args: &T) -> Result<(), Fault> {
        // SAFETY: the caller vouches for `args`.
        unsafe { routine.call(&mut self.context, &self.cancel, args) }
            .map_err(|_| Fault::Cancelled(routine.name().into()))
    }
}

/// A queue's threads and their working memory.
pub struct Engine {
    threads: Threads,
    callers: Vec<Caller>,
    renderers: Renderers,
    epoch: Instant,
}

impl Engine {
    pub fn new(threads: NonZeroUsize) -> Self {
        Self {
            threads: Threads::new(threads),
            callers: (0..threads.get()).map(|_| Caller::default()).collect(),
            renderers: Renderers::new(threads.get()),
            epoch: Instant::now(),
        }
    }

    /// # Safety
    ///
    /// The commands must be valid by WebGPU's rules, and nothing else may be using what they write.
    /// What those rules leave to run time, such as indices and indirect arguments, may be anything.
    pub unsafe fn execute(&mut self, commands: &Commands) -> Result<(), Fault> {
        let (threads, callers, tables) =
            (&self.threads, &mut self.callers[..], &commands.tables[..]);
        for command in &commands.list {
            // SAFETY: each of these asks for no more than the caller has promised.
            unsafe {
                match command {
                    Command::Copy(copy) => copy.run(threads),
                    Command::Dispatch(dispatch) => dispatch.run(tables, threads, callers)?,
                    Command::Render(pass) => {
                        Renderer { pass, tables, threads }.run(&mut self.renderers, callers)?;
                    }
                    Command::Query(query, action) => query.run(action, self.epoch),
                }
            }
        }
        Ok(())
    }
}
