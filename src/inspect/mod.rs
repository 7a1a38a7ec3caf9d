//! Looks inside: at the code that the compiler makes, with an [`Inspector`], and at the values that a
//! shader computes, with a [`Tracer`].

mod code;
mod probes;
mod trace;

pub use code::{Inspector, Instruction, Pass, Routine};
pub use trace::{Event, Step, Trace, Tracer};
