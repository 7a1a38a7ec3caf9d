//! A software GPU for [wgpu]: shaders are JIT-compiled to SIMD code, and run in a tiled,
//! multithreaded rasterizer. Results are the same, to the bit, on every CPU and thread count.
//!
//! ```
//! # pollster::block_on(async {
//! let instance = softlane::instance();
//! let adapter = instance.request_adapter(&Default::default()).await?;
//! let (device, queue) = adapter.request_device(&Default::default()).await?;
//! assert!(adapter.get_info().name.starts_with("soft("));
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```

pub mod compare;
mod hal;
pub mod inspect;
mod options;
mod readback;

pub use options::{Options, OptionsError, Width};
pub use readback::{ReadError, Texels, read_buffer, read_texture};
pub use softlane_jit::x86::cpu_features;
pub use wgpu;

/// A wgpu instance whose one adapter is Softlane, set up by [`Options::from_env`].
///
/// If the environment is at fault, the error is logged and the instance offers no adapter.
pub fn instance() -> wgpu::Instance {
    hal::instance(Options::from_env().and_then(Options::check))
}
