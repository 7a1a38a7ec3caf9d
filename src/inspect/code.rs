//! The IR after each pass, and the assembly.

use std::{
    ops::Range,
    sync::mpsc::{Receiver, channel},
    time::{Duration, Instant},
};

use softlane_jit::{Backend, Compiler, ir::Function, x86::Target};

use crate::{Options, Width, options::Settings};

/// An instance that keeps what it compiles. Shaders are compiled when they first run.
///
/// ```
/// use softlane::{Options, Width, inspect::Inspector};
///
/// let inspector = Inspector::new(Options::default());
/// // ... open a device from `inspector.instance()`, and draw or dispatch ...
/// for routine in inspector.take_routines() {
///     println!("{}: {} instructions", routine.name(), routine.assembly(Width::Bits256).len());
/// }
/// ```
pub struct Inspector {
    instance: wgpu::Instance,
    functions: Receiver<Function>,
}

/// A shader with all the fixed-function work around it, or a part of the rasterizer.
pub struct Routine(Function);

pub struct Pass {
    pub name: &'static str,
    pub time: Duration,
    /// What the pass left, as text. `@12..20` is a range of bytes in the shader's source.
    pub ir: String,
}

pub struct Instruction {
    pub offset: usize,
    pub text: String,
    /// The bytes of the shader's source that it came from.
    pub source: Option<Range<usize>>,
}

impl Inspector {
    pub fn new(options: Options) -> Self {
        let (journal, functions) = channel();
        let settings = options.check().map(|it| Settings { journal: Some(journal), ..it });
        Self { instance: crate::hal::instance(settings), functions }
    }

    pub fn instance(&self) -> &wgpu::Instance {
        &self.instance
    }

    /// Those compiled since the last call.
    pub fn take_routines(&self) -> Vec<Routine> {
        self.functions.try_iter().map(Routine).collect()
    }
}

/// This CPU needn't have the width.
fn compiler(width: Width) -> Compiler {
    let backend = width.isa().map_or(Backend::Interpreter, |isa| Backend::X86(Target::new(isa)));
    Compiler { backend, optimize: true }
}

impl Routine {
    /// For a shader, its entry point's.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Compiles it again. The first pass, `input`, does nothing.
    pub fn passes(&self, width: Width) -> Vec<Pass> {
        let mut passes = Vec::new();
        compiler(width).lower(self.0.clone(), &mut |name, time, function| {
            passes.push(Pass { name, time, ir: function.to_string() });
        });
        passes
    }

    /// How long instruction selection, register allocation and encoding take, after the passes.
    pub fn back_end_time(&self, width: Width) -> Duration {
        let (lowered, start) = (self.lowered(width), Instant::now());
        compiler(width).code_size(&lowered);
        start.elapsed()
    }

    /// The interpreter has none.
    pub fn assembly(&self, width: Width) -> Vec<Instruction> {
        let lines = compiler(width).assembly(&self.lowered(width)).into_iter();
        let instruction = |softlane_jit::AssemblyLine { offset, text, span, .. }| {
            let source = (span.end > 0).then_some(span.start as usize..span.end as usize);
            Instruction { offset, text, source }
        };
        lines.map(instruction).collect()
    }

    fn lowered(&self, width: Width) -> Function {
        compiler(width).lower(self.0.clone(), &mut |_, _, _| {})
    }
}
