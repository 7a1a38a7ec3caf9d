//! The shader language and compute, end to end through wgpu. One module tests one feature.

mod kernel;
#[path = "../support/mod.rs"]
mod support;
mod table;

mod accuracy;
mod atomics;
mod bounds;
mod control_flow;
mod conversions;
mod dispatch;
mod floats;
mod fma;
mod front_ends;
mod generated;
mod halves;
mod integers;
mod layout;
mod linear_algebra;
mod packing;
mod pipeline_constants;
mod special_values;
mod subgroups;
mod variables;
mod workgroups;
