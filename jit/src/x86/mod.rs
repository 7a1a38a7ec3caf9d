//! The x86-64 back end, for SSE4.1, AVX2 and AVX-512.
//!
//! [`select`] turns vectorized IR into machine instructions on virtual registers, by the table in
//! [`patterns`]. A value that is wider than a register becomes several, whose instructions
//! interleave. [`allocate`] picks the registers, and [`emit`] encodes.

mod allocate;
mod assembler;
mod banks;
mod disassemble;
mod emit;
mod memory;
mod mir;
mod opcodes;
mod patterns;
mod scalar;
mod select;
mod shapes;
mod target;
mod vector;

pub(crate) use disassemble::disassemble;
pub(crate) use emit::MachineCode;
pub use target::{Isa, Target, cpu_features};

use crate::ir::Function;

/// The code refers to `function.data` by its address.
pub(crate) fn compile(function: &Function, target: Target) -> MachineCode {
    let program = select::select(function, target);
    emit::emit(&allocate::allocate(&program, target.isa), &program, target.isa)
}
