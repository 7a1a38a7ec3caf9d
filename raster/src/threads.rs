//! Spreads work over the calling thread and a pool that all devices share.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc, Mutex, OnceLock, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use rayon::{ThreadPool, ThreadPoolBuilder};

pub(crate) struct Threads {
    count: NonZeroUsize,
    /// Started on first need. `None` if the system gave no threads.
    pool: OnceLock<Option<Arc<ThreadPool>>>,
}

impl Threads {
    pub fn new(count: NonZeroUsize) -> Self {
        Self { count, pool: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// Runs `work` once for each of `states`, side by side, and returns the first error.
    /// A single state wakes no thread.
    pub fn each<S: Send, E: Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        work: impl Fn(S) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let mut states = states.into_iter().peekable();
        let Some(own) = states.next() else { return Ok(()) };
        let pool = states
            .peek()
            .and_then(|_| self.pool.get_or_init(|| shared_pool(self.count() - 1)).as_ref());
        let Some(pool) = pool else {
            return [own].into_iter().chain(states).try_for_each(work);
        };
        let failure = Mutex::new(Ok(()));
        let run = |state| {
            if let Err(error) = work(state) {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Err(error);
            }
        };
        pool.in_place_scope(|scope| {
            states.for_each(|state| scope.spawn(|_| run(state)));
            run(own);
        });
        failure.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

fn shared_pool(threads: usize) -> Option<Arc<ThreadPool>> {
    static POOLS: Mutex<Vec<Weak<ThreadPool>>> = Mutex::new(Vec::new());
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    pools.retain(|pool| pool.strong_count() > 0);
    let mut living = pools.iter().filter_map(Weak::upgrade);
    if let Some(pool) = living.find(|pool| pool.current_num_threads() == threads) {
        return Some(pool);
    }
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("softlane-{index}"));
    let pool = Arc::new(
        builder.build().inspect_err(|error| log::warn!("rendering on one thread: {error}")).ok()?,
    );
    pools.push(Arc::downgrade(&pool));
    Some(pool)
}

/// Numbered jobs that threads claim in order.
pub(crate) struct Jobs {
    next: AtomicUsize,
    end: AtomicUsize,
}

impl Jobs {
    pub fn new(count: usize) -> Self {
        Self { next: AtomicUsize::new(0), end: AtomicUsize::new(count) }
    }

    pub fn claim(&self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(|| Some(self.next.fetch_add(1, Relaxed)).filter(|&job| job < self.end()))
    }

    /// Gives up `job` and all after it.
    pub fn stop_at(&self, job: usize) {
        self.end.fetch_min(job, Relaxed);
    }

    pub fn end(&self) -> usize {
        self.end.load(Relaxed)
    }
}
