//! The shader language and compute, end to end through wgpu. One module tests one feature.

mod kernel;
#[path = "../support/mod.rs"]
mod support;
mod table;

mod accuracy;
mod fma;
mod generated;
mod special_values;
