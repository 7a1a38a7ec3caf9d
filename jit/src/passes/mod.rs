//! The passes, and the manager that runs them. Each takes time in proportion to the function and
//! changes no bit of any result. Folding, value numbering and hoisting aren't passes: the builder
//! that every pass writes through does them.

mod arrays;
mod dead_code;
mod params;
mod reach;
mod simplify;
mod ssa;
pub(crate) mod structure;
mod unroll;

use std::time::{Duration, Instant};

use crate::ir::{Function, Op, verify};

/// A pass that needs to know nothing of the target.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub run: fn(Function) -> Function,
}

pub const SSA: Pass = Pass { name: "ssa", run: ssa::run };
pub const PARAMS: Pass = Pass { name: "params", run: params::run };
pub const SIMPLIFY: Pass = Pass { name: "simplify", run: simplify::run };
pub const DEAD_CODE: Pass = Pass { name: "dead-code", run: dead_code::run };
pub const UNROLL: Pass = Pass { name: "unroll", run: unroll::run };
pub const ARRAYS: Pass = Pass { name: "arrays", run: arrays::run };

/// What follows the front end, and any pass that makes variables.
pub(crate) const TIDY: [Pass; 4] = [SSA, PARAMS, DEAD_CODE, SIMPLIFY];

/// Is told of each pass: its name, its time and its result.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, Duration, &Function);

/// Takes a function through passes, verifying it after each in debug builds.
pub struct Manager<'a> {
    function: Function,
    observer: Observer<'a>,
}

impl<'a> Manager<'a> {
    pub fn new(function: Function, observer: Observer<'a>) -> Self {
        Self { function, observer }.apply("input", |function| function)
    }

    pub fn apply(self, name: &'static str, run: impl FnOnce(Function) -> Function) -> Self {
        let start = Instant::now();
        let function = run(self.function);
        (self.observer)(name, start.elapsed(), &function);
        if cfg!(debug_assertions)
            && let Err(error) = verify(&function)
        {
            panic!("after {name}: {error}\n{function}");
        }
        Self { function, ..self }
    }

    pub fn run(self, passes: &[Pass]) -> Self {
        passes.iter().fold(self, |manager, pass| manager.apply(pass.name, pass.run))
    }

    /// Everything that is worth doing before the number of lanes is known.
    pub fn optimize(self) -> Self {
        let manager = self.run(&TIDY).run(&[UNROLL]);
        let has_arrays =
            manager.function.insts.values().any(|inst| matches!(inst.op, Op::Array(_)));
        if has_arrays { manager.run(&[ARRAYS]).run(&TIDY) } else { manager }.run(&[DEAD_CODE])
    }

    pub fn function(&self) -> &Function {
        &self.function
    }

    pub fn finish(self) -> Function {
        self.function
    }
}
