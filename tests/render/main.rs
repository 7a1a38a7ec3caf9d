//! Draws and copies through wgpu, on every target, checked against models written from the WebGPU
//! specification.

#[path = "../support/mod.rs"]
mod support;

mod canvas;
mod exact;
mod formats;
mod projective;

mod attachments;
mod bindings;
mod blending;
mod buffers;
mod coverage;
mod depth;
mod draws;
mod facing;
mod interpolation;
mod quads;
mod scenes;
mod textures;
mod vertex_formats;
mod viewport;
