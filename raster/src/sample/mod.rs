//! The texture functions, inlined into shaders and specialised for a format and a sampler's state.
//!
//! Filter weights have 8 bits, as on GPUs, so a sample at a texel's centre is exactly that texel.
//! Whatever the coordinates, every address stays inside the view.

mod address;
mod cube;
mod fetch;
mod filter;
mod image;
mod level;
mod sampler;

pub(crate) use image::{Image, ImageDescriptor, ImageKind};
pub use sampler::{Sampler, SamplerState};
pub(crate) use sampler::{SamplerKind, SamplerRef, compare};
