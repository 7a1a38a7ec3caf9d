//! A module for each promise in docs/guarantees.md.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

#[path = "../support/mod.rs"]
mod support;

mod allocator;
mod child;
mod process;
mod results;
mod rig;

mod containers;
mod failures;
mod footprint;
mod no_executable_memory;
mod runaway_shaders;
mod same_bits;
mod shader_limits;
mod wild_work;
