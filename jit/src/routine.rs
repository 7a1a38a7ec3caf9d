//! Compiling a function, and calling the result.

use memmap2::{Mmap, MmapMut};

use crate::{
    Context, Stopped, interpreter,
    ir::{Function, Op, Span},
    passes::{self, Manager, Observer},
    perf_map,
    vectorize::vectorize,
    x86::{self, MachineCode, Target},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Backend {
    Interpreter,
    X86(Target),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Compiler {
    pub backend: Backend,
    /// Without it, the interpreter runs a function exactly as it was written.
    pub optimize: bool,
}

pub struct AssemblyLine {
    pub offset: usize,
    pub bytes: Vec<u8>,
    pub text: String,
    pub span: Span,
}

impl Compiler {
    /// Runs the passes that the back end needs, and returns what it will be given.
    pub fn lower(&self, function: Function, observer: Observer) -> Function {
        let manager = Manager::new(function, observer);
        let manager = if self.optimize { manager.optimize() } else { manager };
        match self.backend {
            Backend::Interpreter => manager,
            Backend::X86(target) => {
                let needed: &[_] =
                    if self.optimize { &[] } else { &[passes::SSA, passes::DEAD_CODE] };
                vectorize(manager.run(needed), target.machine())
            }
        }
        .finish()
    }

    /// The instructions of a function that [`Self::lower`] gave. The interpreter has none.
    pub fn assembly(&self, lowered: &Function) -> Vec<AssemblyLine> {
        match self.backend {
            Backend::Interpreter => Vec::new(),
            Backend::X86(target) => x86::disassemble(&x86::compile(lowered, target)),
        }
    }

    /// Runs the back end on a function that [`Self::lower`] gave, and counts the bytes.
    pub fn code_size(&self, lowered: &Function) -> usize {
        match self.backend {
            Backend::Interpreter => 0,
            Backend::X86(target) => x86::compile(lowered, target).bytes.len(),
        }
    }

    /// Makes a function that [`Self::lower`] gave callable.
    /// Fails if the system refuses executable memory.
    pub fn finish(&self, lowered: Function) -> std::io::Result<Routine> {
        let name = lowered.name.clone();
        let has_loops = lowered.insts.values().any(|inst| inst.op == Op::Poll);
        let Backend::X86(target) = self.backend else {
            let (lanes, frame_bytes) =
                (interpreter::lanes(&lowered), interpreter::frame_bytes(&lowered));
            return Ok(Routine {
                has_loops,
                name,
                lanes,
                frame_bytes,
                body: Body::Interpreted(Box::new(lowered)),
            });
        };
        assert!(target.runs_here(), "this CPU can't run {target:?}");
        let MachineCode { bytes, entry, frame_bytes, .. } = x86::compile(&lowered, target);
        let pages = executable(&bytes)?;
        let lanes = lowered.lanes.padded();
        perf_map::announce(&name, &pages[entry..]);
        let body = Body::Native { pages, entry, _data: lowered.data };
        Ok(Routine { has_loops, name, lanes, frame_bytes, body })
    }

    pub fn compile(&self, function: Function) -> std::io::Result<Routine> {
        self.finish(self.lower(function, &mut |_, _, _| {}))
    }
}

pub struct Routine {
    has_loops: bool,
    name: String,
    lanes: u32,
    frame_bytes: usize,
    body: Body,
}

enum Body {
    Interpreted(Box<Function>),
    /// The code holds the address of `_data`.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "it can't run here"))]
    Native {
        pages: Mmap,
        entry: usize,
        _data: Vec<u32>,
    },
}

impl Routine {
    /// Whether it has a loop that only its [`crate::Timer`] is sure to end.
    pub fn has_loops(&self) -> bool {
        self.has_loops
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The lanes that the function runs on, which for [`crate::ir::Lanes::Free`] the compiler chose.
    pub fn lanes(&self) -> u32 {
        self.lanes
    }

    /// Calls the function. It must be called under [`crate::with_ieee_floats`].
    ///
    /// # Safety
    ///
    /// Every address that the function makes from `arg` must be valid for what it does there.
    pub unsafe fn call<T>(&self, context: &mut Context, arg: &T) -> Result<(), Stopped> {
        let ((frame, timer), arg) =
            (context.parts(self.frame_bytes)?, std::ptr::from_ref(arg).cast());
        match &self.body {
            // SAFETY: the caller vouches for `arg`.
            Body::Interpreted(function) => unsafe { interpreter::run(function, frame, timer, arg) },
            #[cfg(target_arch = "x86_64")]
            Body::Native { pages, entry, .. } => {
                type Entry = unsafe extern "sysv64" fn(*mut u64, *const u8, &crate::Timer) -> bool;
                // SAFETY: the back end wrote a function of this type there, for this CPU, and the
                // frame is as large as it asked for. The caller vouches for `arg`.
                let timed_out = unsafe {
                    std::mem::transmute::<*const u8, Entry>(&pages[*entry])(
                        frame.as_mut_ptr(),
                        arg,
                        timer,
                    )
                };
                if timed_out { Err(Stopped::TimedOut) } else { Ok(()) }
            }
            #[cfg(not(target_arch = "x86_64"))]
            Body::Native { .. } => unreachable!("no x86 target runs here"),
        }
    }
}

/// The pages are writable and then executable, never both.
fn executable(code: &[u8]) -> std::io::Result<Mmap> {
    let mut pages = MmapMut::map_anon(code.len())?;
    pages.copy_from_slice(code);
    pages.make_exec()
}

/// Whether the system lets this process make code.
pub fn allows_executable_memory() -> bool {
    executable(&[0]).is_ok()
}
