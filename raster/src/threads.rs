//! Spreads work over the calling thread and a pool that all devices share.

use std::{
    convert::Infallible,
    num::NonZeroUsize,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Arc, Mutex, OnceLock, PoisonError, RwLock, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use rayon::{ThreadPool, ThreadPoolBuilder};
use softlane_jit::with_ieee_floats;

/// How long a thread that has run out of jobs stays awake for the others.
const PATIENCE: Duration = Duration::from_micros(200);

pub(crate) struct Threads {
    count: NonZeroUsize,
    /// Started on first need. `None` if one thread is all, or the system gave no more.
    pool: OnceLock<Option<Arc<ThreadPool>>>,
}

impl Threads {
    pub fn new(count: NonZeroUsize) -> Self {
        Self { count, pool: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.count.get()
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let others = self.count() - 1;
        self.pool.get_or_init(|| (others > 0).then(|| shared_pool(others))?).as_deref()
    }

    /// Leaves `work` to another thread, or undone if there is none. It must be work that is done
    /// again where it is needed, since a panic only ends it.
    pub fn in_background(&self, work: impl FnOnce() + Send + 'static) {
        if let Some(pool) = self.pool() {
            pool.spawn(|| drop(catch_unwind(AssertUnwindSafe(|| with_ieee_floats(work)))));
        }
    }

    /// Runs `work` for each of `count` items, side by side.
    pub fn for_each(&self, count: usize, work: impl Fn(usize) + Sync) {
        let jobs = Jobs::new(count);
        let Ok(()) = self.each(0..self.count().min(count), |_| {
            jobs.claim().for_each(&work);
            Ok::<(), Infallible>(())
        });
    }

    /// Runs `work` on the first of `states`, and on as many of the others, side by side, as threads
    /// turn up for before that is done. So `work` must take its share from [`Jobs`]. Returns an
    /// error if there was one. A single state wakes no thread.
    pub fn each<S: Send, E: Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        work: impl Fn(S) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let mut states = states.into_iter();
        let Some(own) = states.next() else { return Ok(()) };
        let others: Vec<S> = states.collect();
        let Some(pool) = others.first().and_then(|_| self.pool()) else { return work(own) };

        let (helpers, others, outcomes) =
            (others.len(), Mutex::new(others), Mutex::new(Vec::new()));
        let run = |state| catch_unwind(AssertUnwindSafe(|| work(state)));
        let help = || {
            let state = others.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let outcome = with_ieee_floats(|| state.map(run));
            outcomes.lock().unwrap_or_else(PoisonError::into_inner).extend(outcome);
        };
        let own = with_help(pool, helpers, &help, || run(own));
        let outcomes = outcomes.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcomes
            .into_iter()
            .chain([own])
            .try_for_each(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// Runs `own` while so many of the pool's threads are invited to run `help`. Unlike a rayon scope,
/// it doesn't wait for one that is still waking up, or busy with another device.
fn with_help<T>(
    pool: &ThreadPool,
    helpers: usize,
    help: &(dyn Fn() + Sync),
    own: impl FnOnce() -> T,
) -> T {
    /// Helpers hold the lock while they work, and taking it for writing ends the invitation.
    struct Invitation(Arc<RwLock<Option<&'static (dyn Fn() + Sync)>>>);

    impl Drop for Invitation {
        fn drop(&mut self) {
            // The others are on their last jobs, and going to sleep would often take longer.
            let start = Instant::now();
            while self.0.try_write().is_err() && start.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
            *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }

    // SAFETY: the reference is only reached through the lock, and is taken out before it expires.
    let help =
        unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
    let invitation = Invitation(Arc::new(RwLock::new(Some(help))));
    for shared in std::iter::repeat_n(invitation.0.clone(), helpers) {
        pool.spawn(move || shared.read().iter().flat_map(|help| **help).for_each(|help| help()));
    }
    own()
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
