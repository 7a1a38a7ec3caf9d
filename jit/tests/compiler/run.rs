//! Runs a function in every way that this CPU allows, on words that its argument points at.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use softlane_jit::{
    Backend, Compiler, Context, Routine,
    ir::{Function, Lanes},
    x86::{Isa, Target},
};

const MAX_WORDS: usize = 4096;
/// Follows the words, to catch a store that strays.
const GUARD: [u32; 16] = [0x600d_600d; 16];

/// The interpreter on the function as it was written, and then everything that must agree with it.
pub fn compilers(lanes: Lanes) -> Vec<Compiler> {
    let fits = |isa: Isa| !matches!(lanes, Lanes::Fixed(count) if count < isa.bits() / 32);
    let kinds = [(Isa::Sse41, false), (Isa::Sse41, true), (Isa::Avx2, true), (Isa::Avx512, true)];
    let kinds = kinds.into_iter().filter(|&(isa, _)| fits(isa));
    let targets = kinds.filter_map(|(isa, fma)| Target::on_this_cpu(isa, fma));
    let optimizing = [Backend::Interpreter].into_iter().chain(targets.map(Backend::X86));
    let mut all = vec![Compiler { backend: Backend::Interpreter, optimize: false }];
    all.extend(optimizing.map(|backend| Compiler { backend, optimize: true }));
    all
}

pub struct Program {
    routine: Routine,
    context: Context,
    memory: Box<[AtomicU32; MAX_WORDS]>,
}

impl Program {
    pub fn new(compiler: Compiler, function: &Function) -> Self {
        Self {
            routine: compiler.compile(function.clone()).unwrap(),
            context: Context::default(),
            memory: Box::new([const { AtomicU32::new(0) }; MAX_WORDS]),
        }
    }

    /// What becomes of the words.
    pub fn run(&mut self, before: &[u32]) -> Vec<u32> {
        let used = &self.memory[..before.len() + GUARD.len()];
        used.iter()
            .zip(before.iter().chain(&GUARD))
            .for_each(|(to, &word)| to.store(word, Relaxed));
        // SAFETY: the functions of these tests stay within the words that they are given.
        unsafe { self.routine.call(&mut self.context, &*self.memory) }.unwrap();
        let mut after: Vec<u32> = used.iter().map(|word| word.load(Relaxed)).collect();
        assert_eq!(after.split_off(before.len()), GUARD, "{} strays", self.routine.name());
        after
    }
}

/// Checks that all compilers agree on each input. A failure is a file for `files/run`.
pub fn compare(text: &str, inputs: impl IntoIterator<Item = Vec<u32>>) {
    let function = crate::parse_valid(text);
    let compilers = compilers(function.lanes);
    let mut programs: Vec<_> = compilers.iter().map(|&how| Program::new(how, &function)).collect();
    for before in inputs {
        let expected = programs[0].run(&before);
        for (program, compiler) in programs.iter_mut().zip(&compilers).skip(1) {
            let after = program.run(&before);
            if let Some(at) = (0..after.len()).find(|&at| after[at] != expected[at]) {
                panic!(
                    "\n; {compiler:?} left {:#x} in word {at}, not {:#x}.\n{}{}{function}",
                    after[at],
                    expected[at],
                    directive("before", &before),
                    directive("after", &expected),
                );
            }
        }
    }
}

fn directive(name: &str, words: &[u32]) -> String {
    let line = |words: &[u32]| {
        let words: String = words.iter().map(|word| format!(" {word:#x}")).collect();
        format!("; {name}:{words}\n")
    };
    words.chunks(8).map(line).collect()
}
