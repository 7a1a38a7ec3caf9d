//! Compiles routines, and keeps those that pipelines can share.
//!
//! A routine is compiled when it is first needed, unless another thread has got there before: an
//! idle one as soon as the routine can be foreseen, or any at the start of a submission.

use std::{
    hash::Hash,
    num::NonZeroUsize,
    sync::{
        Arc, LazyLock, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::Sender,
    },
};

use rustc_hash::FxHashMap;
use softlane_jit::{Backend, Compiler, Routine, ir::Function, with_ieee_floats};

use crate::{render::Shared, threads::Threads};

/// Shaders that nest deeper than this are compiled on a thread whose stack is known to hold them.
const SHALLOW: u32 = 32;
const STACK_PER_LEVEL: usize = 64 << 10;

/// Gets a copy of each function that is compiled.
pub type Journal = Sender<Function>;

/// Compiles a routine, unless that is done or under way.
pub(crate) type Errand<'a> = Box<dyn Fn() + Sync + 'a>;

type SharedRoutines = Cache<(Compiler, Shared), Lazy>;

/// A device's compiler and threads, and the routines that depend on no shader.
pub struct Library {
    compiler: Compiler,
    pub(crate) threads: Threads,
    journal: Option<Journal>,
    shared: Arc<SharedRoutines>,
}

impl Library {
    pub fn new(compiler: Compiler, threads: NonZeroUsize, journal: Option<Journal>) -> Arc<Self> {
        static OF_ALL_DEVICES: LazyLock<Arc<SharedRoutines>> = LazyLock::new(Arc::default);
        // A journal is to list all that its device runs, and nothing else.
        let shared = if journal.is_some() { Arc::default() } else { OF_ALL_DEVICES.clone() };
        let library = Arc::new(Self { compiler, threads: Threads::new(threads), journal, shared });
        library.foresee(&library, |library| {
            let routines = Shared::usual().map(|kind| library.shared(kind));
            routines.iter().filter_map(SharedRoutine::errand).for_each(|errand| errand());
        });
        library
    }

    /// Has an idle thread call `prepare`, unless `subject` has been dropped by then.
    pub(crate) fn foresee<T: Send + Sync + 'static>(&self, subject: &Arc<T>, prepare: fn(Arc<T>)) {
        if self.journal.is_none() {
            let subject = Arc::downgrade(subject);
            self.threads.in_background(move || subject.upgrade().map_or((), prepare));
        }
    }

    /// Compiles what `write` builds. `depth` is how deeply its shader nests.
    pub(crate) fn compile(&self, depth: u32, write: impl Fn() -> Function + Sync) -> Routine {
        let compile = || {
            if let Some(journal) = &self.journal {
                // Nobody may be reading any more.
                journal.send(write()).ok();
            }
            self.compiler.compile(write()).unwrap_or_else(|error| {
                let function = write();
                log::warn!(
                    "interpreting `{}`, for want of executable memory: {error}",
                    function.name
                );
                let interpreter = Compiler { backend: Backend::Interpreter, ..self.compiler };
                interpreter.compile(function).expect("the interpreter needs no such memory")
            })
        };
        if depth <= SHALLOW {
            return compile();
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(depth as usize * STACK_PER_LEVEL);
            match thread.spawn_scoped(scope, || with_ieee_floats(compile)) {
                Ok(thread) => {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(_) => compile(),
            }
        })
    }

    pub(crate) fn shared(self: &Arc<Self>, kind: Shared) -> SharedRoutine {
        let routine = self.shared.get(&(self.compiler, kind.clone()), Lazy::default);
        SharedRoutine { routine, kind, library: self.clone() }
    }
}

/// A routine that is compiled once, by whichever thread comes first.
#[derive(Default)]
pub(crate) struct Lazy {
    routine: OnceLock<Routine>,
    is_claimed: AtomicBool,
}

impl Lazy {
    pub fn get(&self, compile: impl FnOnce() -> Routine) -> &Routine {
        self.routine.get_or_init(|| {
            self.is_claimed.store(true, Relaxed);
            compile()
        })
    }

    fn is_claimed(&self) -> bool {
        self.is_claimed.load(Relaxed)
    }

    /// An errand that calls `get`, if no thread has done so yet. It never waits for one that has.
    pub fn errand<'a>(&'a self, get: impl Fn() -> &'a Routine + Sync + 'a) -> Option<Errand<'a>> {
        let errand = move || {
            if !self.is_claimed.swap(true, Relaxed) {
                get();
            }
        };
        (!self.is_claimed()).then(|| Box::new(errand) as Errand)
    }
}

pub(crate) struct SharedRoutine {
    routine: Arc<Lazy>,
    kind: Shared,
    library: Arc<Library>,
}

impl SharedRoutine {
    pub fn get(&self) -> &Routine {
        self.routine.get(|| self.library.compile(0, || self.kind.write()))
    }

    pub fn errand(&self) -> Option<Errand<'_>> {
        self.routine.errand(|| self.get())
    }
}

/// Starts afresh when it is full. What is still in use lives on with its users.
pub(crate) struct Cache<K, V>(Mutex<FxHashMap<K, Arc<V>>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, V> Cache<K, V> {
    const CAPACITY: usize = 256;

    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = entries.get(key) {
            return value.clone();
        }
        if entries.len() == Self::CAPACITY {
            entries.clear();
        }
        entries.entry(key.clone()).or_insert(Arc::new(make())).clone()
    }
}
