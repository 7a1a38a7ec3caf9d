//! From a function whose lanes each go their own way to one that a SIMD unit can run: every branch
//! is taken by all lanes or none, and every memory access has a shape that the back end knows.

mod classes;
mod expand;
mod memory;
mod predicate;
mod pressure;
mod unclamp;
mod workgroup;

pub(crate) use classes::{Class, Classes};
pub use {
    expand::run as expand, memory::run as memory, predicate::run as predicate,
    workgroup::run as workgroup,
};

use crate::{
    ir::{Lanes, Op},
    passes::{DEAD_CODE, Manager, TIDY},
};

/// What the vectorizer needs to know of a back end.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The 32-bit lanes in a register.
    pub register_lanes: u32,
    /// Whole registers can be loaded and stored under a mask.
    pub masked_moves: bool,
    /// A masked store costs no more than a plain one.
    pub cheap_masked_stores: bool,
    /// Each lane can shift by its own count.
    pub varying_shifts: bool,
    pub half_conversions: bool,
}

/// Afterwards the function has [`Lanes::Fixed`].
pub fn vectorize<'a>(manager: Manager<'a>, machine: Machine) -> Manager<'a> {
    let lanes = pressure::choose_lanes(manager.function(), machine);
    let is_workgroup = matches!(manager.function().lanes, Lanes::Workgroup(_));
    let mut manager = tidy(manager.apply("predicate", |function| predicate::run(function, lanes)));
    if is_workgroup {
        manager = tidy(manager.apply("workgroup", |function| workgroup::run(function, lanes)));
    }
    manager
        .apply("expand", |function| expand::run(function, machine))
        .apply("unclamp", unclamp::run)
        .apply("memory", |function| memory::run(function, machine))
        .run(&[DEAD_CODE])
}

fn tidy(manager: Manager) -> Manager {
    let has_variables = manager.function().insts.values().any(|inst| inst.op == Op::Declare);
    if has_variables { manager.run(&TIDY) } else { manager }.run(&[DEAD_CODE])
}
