//! The shader language and compute, end to end through wgpu. One module tests one feature.

mod kernel;
#[path = "../support/mod.rs"]
mod support;

mod generated;
