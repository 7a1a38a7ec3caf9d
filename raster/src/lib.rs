//! Softlane's engine. It speaks `wgpu-types` and naga, and knows nothing of wgpu's backends or of
//! instruction sets.
//!
//! A [`Recorder`] makes [`Commands`], and an [`Engine`] runs them before it returns. Whatever runs
//! per vertex, per pixel or per invocation is a routine in the compiler's embedded language; the
//! Rust around it only hands out the work.

mod bindings;
mod commands;
mod compute;
mod copy;
mod engine;
pub mod format;
mod library;
mod memory;
mod query;
mod recorder;
mod render;
mod sample;
mod screen;
mod stage;
mod texture;
mod threads;
mod watchdog;

pub use bindings::{BindGroup, Resource};
pub use commands::Commands;
pub use compute::{ComputePipeline, MAX_INVOCATIONS, MAX_WORKGROUP_BYTES, Workgroups};
pub use copy::{Copy, Footprint, Region};
pub use engine::{Engine, Fault};
pub use library::{Journal, Library};
pub use memory::{BufferSlice, MAX_ALLOCATION, Memory, OutOfMemory};
pub use query::{Query, QuerySet};
pub use recorder::{MAX_BIND_GROUPS, MAX_IMMEDIATE_BYTES, MAX_VERTEX_BUFFERS, Recorder};
pub use render::{
    Arguments, Attachment, ColorAttachment, DrawCall, RenderPipeline, RenderState, RenderTargets,
    VertexBuffer, Viewport,
};
pub use sample::{Sampler, SamplerState};
pub use screen::Screen;
pub use texture::{Aspect, Texture, TextureShape, View};
