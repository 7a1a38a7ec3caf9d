//! Softlane's compiler. It knows nothing of triangles or texture formats.
//!
//! A routine is written in the embedded language of [`dsl`], with shaders inlined into it by
//! [`front`]. That gives [`ir`] for one lane, which [`passes`] optimise, [`vectorize`] fits to SIMD
//! registers, and [`x86`] turns into machine code. The interpreter runs the same IR, to the bit.

mod build;
mod context;
pub mod dsl;
pub mod front;
mod interpreter;
pub mod ir;
pub mod passes;
mod perf_map;
mod routine;
pub mod vectorize;
pub mod x86;

pub use context::{Context, Stopped, Timer, with_ieee_floats};
pub use routine::{AssemblyLine, Backend, Compiler, Routine, allows_executable_memory};
