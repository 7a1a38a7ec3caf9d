//! The wgpu-hal backend: a thin layer that hands wgpu-core's validated calls to the engine.
//!
//! Work is done inside `submit`, by the submitting thread and the pool, so fences never wait.

mod adapter;
mod device;
mod encoder;
mod pipeline;
mod queue;
mod resources;
mod surface;
#[cfg_attr(not(feature = "window"), path = "no_window.rs")]
mod window;

use wgpu::{hal, rwh, wgc::global::Global};

use self::resources::*;
use crate::{Options, OptionsError, options::Settings};

pub(crate) fn instance(settings: Result<Settings, OptionsError>) -> wgpu::Instance {
    let settings = settings.inspect_err(|error| log::error!("no adapter: {error}"));
    // SAFETY: the instance is new, and nothing else has it.
    let mut global = unsafe { Global::from_hal_instance::<Api>("wgpu", Instance(settings.ok())) };
    // `Instance::from_hal` would be shorter, but leaves no way to set the flags.
    // The engine checks indirect arguments itself, which spares each device two pipelines.
    let flags = wgpu::InstanceFlags::default() - wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    global.instance.flags = flags.with_env();
    // SAFETY: as above.
    unsafe { wgpu::Instance::from_core(std::mem::take(&mut global.instance)) }
}

#[derive(Clone, Debug)]
struct Api;

impl hal::Api for Api {
    // wgpu has no variant for us. Under a real one, an application's `as_hal` would get the wrong type.
    const VARIANT: wgpu::Backend = wgpu::Backend::Noop;

    type Instance = Instance;
    type Surface = surface::Surface;
    type Adapter = adapter::Adapter;
    type Device = device::Device;
    type Queue = queue::Queue;
    type CommandEncoder = encoder::Encoder;
    type CommandBuffer = CommandBuffer;
    type Buffer = Buffer;
    type Texture = Texture;
    type SurfaceTexture = Texture;
    type TextureView = TextureView;
    type Sampler = Sampler;
    type QuerySet = QuerySet;
    type Fence = Fence;
    type BindGroupLayout = BindGroupLayout;
    type BindGroup = BindGroup;
    type PipelineLayout = Nothing;
    type ShaderModule = ShaderModule;
    type RenderPipeline = RenderPipeline;
    type ComputePipeline = ComputePipeline;
    type RayTracingPipeline = Nothing;
    type PipelineCache = Nothing;
    type AccelerationStructure = Nothing;
}

struct Instance(Option<Settings>);

impl hal::Instance for Instance {
    type A = Api;

    unsafe fn init(_: &hal::InstanceDescriptor) -> Result<Self, hal::InstanceError> {
        Ok(Self(Options::default().check().ok()))
    }

    unsafe fn create_surface(
        &self,
        display: rwh::RawDisplayHandle,
        window: rwh::RawWindowHandle,
    ) -> Result<surface::Surface, hal::InstanceError> {
        // SAFETY: wgpu keeps the handles valid while the surface lives.
        Ok(unsafe { surface::Surface::new(display, window) })
    }

    unsafe fn enumerate_adapters(
        &self,
        _: Option<&surface::Surface>,
    ) -> Vec<hal::ExposedAdapter<Api>> {
        self.0.iter().cloned().map(adapter::expose).collect()
    }
}

/// Defines trait methods that have nothing to do, or that belong to a feature which isn't offered
/// and so are never called. Each is its name and the types of its arguments.
macro_rules! methods {
    (ignored($($receiver:tt)*): $($name:ident($($arg:ty),*);)*) => {
        methods!(@each ($($receiver)*) {} $($name($($arg),*) -> ();)*);
    };
    (not_offered($($receiver:tt)*): $($rest:tt)*) => {
        methods!(@each ($($receiver)*) { unreachable!("wgpu-core checks for the feature") } $($rest)*);
    };
    (@each $receiver:tt $body:tt $($name:ident($($arg:ty),*) $(-> $result:ty)?;)*) => {
        $(methods!(@one $receiver $body $name($($arg),*) $(-> $result)?);)*
    };
    (@one ($receiver:ty) $body:tt $name:ident($($arg:ty),*) $(-> $result:ty)?) => {
        unsafe fn $name(self: $receiver, $(_: $arg),*) $(-> $result)? $body
    };
}
use methods;
