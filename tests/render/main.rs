//! Draws and copies through wgpu, on every target, checked against models written from the WebGPU
//! specification.

#[path = "../support/mod.rs"]
mod support;

mod canvas;
mod checks;
mod exact;
mod formats;
mod projective;
mod resources;

mod attachments;
mod bindings;
mod blending;
mod buffers;
mod built_ins;
mod compressed;
mod coverage;
mod depth;
mod depth_range;
mod draws;
mod facing;
mod format_uses;
mod instance;
mod interpolation;
mod limits;
mod lines;
mod merging;
mod multisampling;
mod quads;
mod queries;
mod rounds;
mod sampling;
mod scenes;
mod textures;
mod vertex_formats;
mod viewport;
mod views;
