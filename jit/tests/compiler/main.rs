//! Tests of the compiler alone, on IR that is written as text.

mod control_flow;
mod disassembly;
mod files;
mod kernel;
mod memory;
mod operations;
mod run;
mod text;
mod verifier;

use softlane_jit::ir::{Function, verify};

fn parse_valid(text: &str) -> Function {
    let function = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    verify(&function).unwrap_or_else(|error| panic!("{error}\n{text}"));
    function
}
