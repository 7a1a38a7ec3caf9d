//! The engine's objects, in the types that wgpu-core holds.

use std::{
    any::Any,
    borrow::Borrow,
    fmt,
    mem::offset_of,
    sync::{Arc, atomic::AtomicU64},
};

use softlane_raster::{self as raster, BufferSlice, Memory};
use wgpu::hal;

use super::{
    Instance, adapter::Adapter, device::Device, encoder::Encoder, queue::Queue, surface::Surface,
};

pub(super) struct Buffer {
    pub memory: Arc<Memory>,
    /// Without the padding that wgpu-core gives vertex buffers, as far as shaders can tell.
    pub size: usize,
}

pub(super) struct Texture(pub Arc<raster::Texture>);
pub(super) struct TextureView(pub Arc<raster::View>);
pub(super) struct Sampler(pub Arc<raster::Sampler>);
pub(super) struct QuerySet(pub Arc<raster::QuerySet>);
pub(super) struct Fence(pub AtomicU64);
pub(super) struct BindGroupLayout {
    pub types: std::collections::BTreeMap<u32, wgpu::BindingType>,
    /// The bindings that have dynamic offsets, in order.
    pub dynamic: Vec<u32>,
}
pub(super) struct BindGroup(pub Arc<raster::BindGroup>);
pub(super) struct ShaderModule(pub Arc<softlane_jit::front::Module>);
pub(super) struct RenderPipeline(pub Arc<raster::RenderPipeline>);
pub(super) struct ComputePipeline(pub Arc<raster::ComputePipeline>);
pub(super) struct CommandBuffer(pub raster::Commands);
/// Stands for what the engine has no use for.
pub(super) struct Nothing;

macro_rules! resources {
    ($($type:ident $(: $($marker:ident),+)?;)*) => {$(
        impl hal::DynResource for $type {
            fn as_any(&self) -> &dyn Any {
                self
            }

            fn as_any_mut(&mut self) -> &mut dyn Any {
                self
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str(stringify!($type))
            }
        }

        $($(impl hal::$marker for $type {})+)?
    )*};
}

resources! {
    Instance;
    Surface;
    Adapter;
    Device;
    Queue;
    Encoder;
    Buffer: DynBuffer;
    Texture: DynTexture, DynSurfaceTexture;
    TextureView: DynTextureView;
    Sampler: DynSampler;
    QuerySet: DynQuerySet;
    Fence: DynFence;
    BindGroupLayout: DynBindGroupLayout;
    BindGroup: DynBindGroup;
    ShaderModule: DynShaderModule;
    RenderPipeline: DynRenderPipeline;
    ComputePipeline: DynComputePipeline;
    CommandBuffer: DynCommandBuffer;
    Nothing: DynPipelineLayout, DynPipelineCache, DynRayTracingPipeline, DynAccelerationStructure;
}

impl Borrow<dyn hal::DynTexture> for Texture {
    fn borrow(&self) -> &dyn hal::DynTexture {
        self
    }
}

impl Buffer {
    pub fn slice(&self, offset: u64, size: u64) -> BufferSlice {
        BufferSlice { memory: self.memory.clone(), offset: offset as usize, size: size as usize }
    }
}

impl QuerySet {
    pub fn query(&self, index: u32) -> raster::Query {
        raster::Query { set: self.0.clone(), index: index as usize }
    }
}

type Binding<'a> = hal::BufferBinding<'a, Buffer>;

pub(super) fn bound_range(binding: &Binding) -> BufferSlice {
    let buffer = buffer_of(binding);
    let rest = (buffer.size as u64).saturating_sub(binding.offset);
    buffer.slice(binding.offset, binding.size.map_or(rest, u64::from))
}

/// wgpu 30 keeps this field private, and 31 adds a getter. It is the word that the other two leave.
fn buffer_of<'a>(binding: &Binding<'a>) -> &'a Buffer {
    const { assert!(size_of::<Binding>() == 24 && size_of::<&Buffer>() == 8) };
    let offset = 8 + 16 - offset_of!(Binding, offset) - offset_of!(Binding, size);
    // SAFETY: the three fields are eight bytes each, at 0, 8 and 16 in some order.
    unsafe { std::ptr::from_ref(binding).byte_add(offset).cast::<&Buffer>().read() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binding_gives_up_its_buffer() {
        let buffer = Buffer { memory: Arc::new(Memory::new(64).unwrap()), size: 60 };
        let range = bound_range(&Binding::new_unchecked(&buffer, 16, None));
        assert!(Arc::ptr_eq(&range.memory, &buffer.memory));
        assert_eq!((range.offset, range.size), (16, 44));
    }
}
