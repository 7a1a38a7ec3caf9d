//! Runs recorded commands.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use softlane_jit::{Context, Routine, Stopped, with_ieee_floats};

use crate::{
    Commands, Library, OutOfMemory,
    commands::Command,
    render::{Renderer, Renderers},
    watchdog::Watchdog,
};

/// Why commands couldn't be finished. What they had written by then is undefined.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the shader `{entry_point}` ran for more than {limit:?} without finishing")]
    TimedOut { entry_point: String, limit: Duration },
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

/// One thread's means to call routines. Each has cache lines of its own.
#[repr(align(128))]
pub(crate) struct Caller {
    context: Context,
    watchdog: Arc<Watchdog>,
}

impl Caller {
    /// # Safety
    ///
    /// `args` must be what the routine was written for, with every pointer in it valid.
    pub unsafe fn call<T>(&mut self, routine: &Routine, args: &T) -> Result<(), Fault> {
        if routine.has_loops() {
            self.watchdog.start()?;
        }
        // SAFETY: the caller vouches for `args`.
        unsafe { routine.call(&mut self.context, args) }.map_err(|stopped| match stopped {
            Stopped::TimedOut => {
                Fault::TimedOut { entry_point: routine.name().into(), limit: self.watchdog.limit }
            }
            Stopped::OutOfMemory => OutOfMemory.into(),
        })
    }
}

/// A queue's threads and their working memory.
pub struct Engine {
    library: Arc<Library>,
    callers: Vec<Caller>,
    renderers: Renderers,
    epoch: Instant,
}

impl Engine {
    /// `timeout` is how long one workgroup, or one vector of vertices or pixels, may run. Zero is
    /// for no limit.
    pub fn new(library: Arc<Library>, timeout: Duration) -> Self {
        let threads = library.threads.count();
        let contexts: Vec<Context> = (0..threads).map(|_| Context::default()).collect();
        let watchdog =
            Arc::new(Watchdog::new(timeout, contexts.iter().map(Context::timer).collect()));
        Self {
            library,
            callers: contexts
                .into_iter()
                .map(|context| Caller { context, watchdog: watchdog.clone() })
                .collect(),
            renderers: Renderers::new(threads),
            epoch: Instant::now(),
        }
    }

    /// # Safety
    ///
    /// The commands must be valid by WebGPU's rules, and nothing else may be using what they write.
    /// What those rules leave to run time, such as indices and indirect arguments, may be anything.
    pub unsafe fn execute<'a>(
        &mut self,
        mut submission: impl Iterator<Item = &'a Commands> + Clone,
    ) -> Result<(), Fault> {
        with_ieee_floats(|| {
            // Left to first use, one routine would follow another while the other threads waited.
            let errands: Vec<_> = submission.clone().flat_map(Commands::errands).collect();
            self.library.threads.for_each(errands.len(), |index| errands[index]());
            // SAFETY: the caller's promise is the same.
            submission.try_for_each(|commands| unsafe { self.run(commands) })
        })
    }

    /// # Safety
    ///
    /// As for [`Self::execute`].
    unsafe fn run(&mut self, commands: &Commands) -> Result<(), Fault> {
        let (threads, callers, tables) =
            (&self.library.threads, &mut self.callers[..], &commands.tables[..]);
        let run = |command: &Command| {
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
            Ok(())
        };
        commands.list.iter().try_for_each(run)
    }
}
