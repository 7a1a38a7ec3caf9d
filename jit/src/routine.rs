//! Compiling a function, and calling the result.

use std::sync::atomic::AtomicU32;

use memmap2::{Mmap, MmapMut};

use crate::{
    interpreter,
    ir::{Function, Span},
    passes::{self, Manager, Observer},
    vectorize::vectorize,
    x86::{self, MachineCode, Target},
};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Backend {
    Interpreter,
    X86(Target),
}

#[derive(Clone, Copy, Debug)]
pub struct Compiler {
    pub backend: Backend,
    /// Without it, the interpreter runs a function exactly as it was written.
    pub optimize: bool,
}

pub struct AssemblyLine {
    pub offset: usize,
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

    /// Makes a function that [`Self::lower`] gave callable.
    /// Fails if the system refuses executable memory.
    pub fn finish(&self, lowered: Function) -> std::io::Result<Routine> {
        let name = lowered.name.clone();
        let Backend::X86(target) = self.backend else {
            let (lanes, frame_bytes) =
                (interpreter::lanes(&lowered), interpreter::frame_bytes(&lowered));
            return Ok(Routine {
                name,
                lanes,
                frame_bytes,
                body: Body::Interpreted(Box::new(lowered)),
            });
        };
        assert!(target.runs_here(), "this CPU can't run {target:?}");
        let MachineCode { bytes, entry, frame_bytes, .. } = x86::compile(&lowered, target);
        // The pages are writable and then executable, never both.
        let mut pages = MmapMut::map_anon(bytes.len())?;
        pages.copy_from_slice(&bytes);
        let lanes = lowered.lanes.padded();
        let body = Body::Native { pages: pages.make_exec()?, entry, _data: lowered.data };
        Ok(Routine { name, lanes, frame_bytes, body })
    }

    pub fn compile(&self, function: Function) -> std::io::Result<Routine> {
        self.finish(self.lower(function, &mut |_, _, _| {}))
    }
}

pub struct Routine {
    name: String,
    lanes: u32,
    frame_bytes: usize,
    body: Body,
}

enum Body {
    Interpreted(Box<Function>),
    /// The code holds the address of `_data`.
    Native {
        pages: Mmap,
        entry: usize,
        _data: Vec<u32>,
    },
}

/// What a thread needs to call routines.
#[derive(Default)]
pub struct Context {
    /// Private arrays, workgroup memory and spills: on the heap, so that no shader overflows a stack.
    frame: Vec<u64>,
}

/// A routine found its cancel flag set, and stopped part-way.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the routine was cancelled")]
pub struct Cancelled;

impl Context {
    fn frame(&mut self, bytes: usize) -> &mut [u64] {
        const ALIGNMENT: usize = 64;
        let words = (bytes + ALIGNMENT).div_ceil(8);
        if self.frame.len() < words {
            self.frame = vec![0; words];
        }
        let padding = self.frame.as_ptr().align_offset(ALIGNMENT);
        &mut self.frame[padding..]
    }
}

impl Routine {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The lanes that the function runs on, which for [`crate::ir::Lanes::Free`] the compiler chose.
    pub fn lanes(&self) -> u32 {
        self.lanes
    }

    /// Calls the function. A shader's loops stop once `cancel` isn't zero.
    ///
    /// # Safety
    ///
    /// Every address that the function makes from `arg` must be valid for what it does there.
    pub unsafe fn call<T>(
        &self,
        context: &mut Context,
        cancel: &AtomicU32,
        arg: &T,
    ) -> Result<(), Cancelled> {
        let (frame, arg) = (context.frame(self.frame_bytes), std::ptr::from_ref(arg).cast());
        match &self.body {
            // SAFETY: the caller vouches for `arg`.
            Body::Interpreted(function) => unsafe {
                interpreter::run(function, frame, cancel, arg)
            },
            #[cfg(target_arch = "x86_64")]
            Body::Native { pages, entry, .. } => {
                type Entry = unsafe extern "sysv64" fn(*mut u64, *const u8, &AtomicU32) -> bool;
                // SAFETY: the back end wrote a function of this type there, for this CPU, and the
                // frame is as large as it asked for. The caller vouches for `arg`.
                let cancelled = unsafe {
                    std::mem::transmute::<*const u8, Entry>(&pages[*entry])(
                        frame.as_mut_ptr(),
                        arg,
                        cancel,
                    )
                };
                if cancelled { Err(Cancelled) } else { Ok(()) }
            }
            #[cfg(not(target_arch = "x86_64"))]
            Body::Native { .. } => unreachable!("no x86 target runs here"),
        }
    }
}
