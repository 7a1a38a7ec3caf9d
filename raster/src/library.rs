//! Compiles routines when they are first needed, and keeps those that pipelines can share.

use std::{
    hash::Hash,
    sync::{Arc, Mutex, OnceLock, PoisonError, mpsc::Sender},
};

use rustc_hash::FxHashMap;
use softlane_jit::{Backend, Compiler, Routine, ir::Function, with_ieee_floats};

use crate::render::Shared;

/// Shaders that nest deeper than this are compiled on a thread whose stack is known to hold them.
const SHALLOW: u32 = 32;
const STACK_PER_LEVEL: usize = 64 << 10;

/// Gets a copy of each function that is compiled.
pub type Journal = Sender<Function>;

/// A device's compiler, and the routines that depend on no shader.
pub struct Library {
    compiler: Compiler,
    journal: Option<Journal>,
    shared: Cache<Shared, Lazy>,
}

impl Library {
    pub fn new(compiler: Compiler, journal: Option<Journal>) -> Self {
        Self { compiler, journal, shared: Cache::default() }
    }

    /// Compiles what `write` builds. `depth` is how deeply its shader nests.
    pub(crate) fn compile(&self, depth: u32, write: impl Fn() -> Function + Sync) -> Routine {
        let compile = || {
            if let Some(journal) = &self.journal {
                // Nobody may be reading any more.
                journal.send(write()).ok();
            }
            self.compiler.compile(write()).unwrap_or_else(|error| {
                log::warn!("interpreting a shader, for want of executable memory: {error}");
                let interpreter = Compiler { backend: Backend::Interpreter, ..self.compiler };
                interpreter.compile(write()).expect("the interpreter needs no such memory")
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
        SharedRoutine { routine: self.shared.get(&kind, Lazy::new), kind, library: self.clone() }
    }
}

pub(crate) type Lazy = OnceLock<Routine>;

pub(crate) struct SharedRoutine {
    routine: Arc<Lazy>,
    kind: Shared,
    library: Arc<Library>,
}

impl SharedRoutine {
    pub fn get(&self) -> &Routine {
        self.routine.get_or_init(|| self.library.compile(0, || self.kind.write()))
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
