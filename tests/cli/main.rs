//! The `softlane` program, run as a user runs it.

mod compare;
mod desk;
mod glsl;
mod info;
mod inputs;
mod inspect;
mod render;
mod run;
#[path = "../support/mod.rs"]
mod support;
mod trace;
mod view;
