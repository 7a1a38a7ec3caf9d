//! Creates resources. Dropping one is all that it takes to destroy it.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use softlane_jit::front::Module;
use softlane_raster::{
    self as raster, Aspect, Library, Memory, Resource, SamplerState, TextureShape,
};
use wgpu::{
    BindingType, BufferUses, TextureUses,
    hal::{self, DeviceError, PipelineError},
};

use super::{Api, encoder::Encoder, methods, queue::Queue, resources::*};

pub(super) struct Device {
    pub library: Arc<Library>,
    pub features: wgpu::Features,
    pub limits: wgpu::Limits,
}

type Made<T> = Result<T, DeviceError>;

impl hal::Device for Device {
    type A = Api;

    unsafe fn create_buffer(&self, descriptor: &hal::BufferDescriptor) -> Made<Buffer> {
        let memory = Memory::new(descriptor.size).map_err(|_| DeviceError::OutOfMemory)?;
        // Core adds a byte to a vertex buffer, and rounds up. A storage binding is whole words.
        let is_padded = descriptor.usage.contains(BufferUses::VERTEX);
        let size = memory.size() - if is_padded { 4 } else { 0 };
        Ok(Buffer { memory: Arc::new(memory), size })
    }

    unsafe fn map_buffer(
        &self,
        buffer: &Buffer,
        range: hal::MemoryRange,
    ) -> Made<hal::BufferMapping> {
        Ok(hal::BufferMapping {
            ptr: buffer.memory.pointer(range.start as usize),
            is_coherent: true,
        })
    }

    unsafe fn flush_mapped_ranges<I>(&self, _: &Buffer, _: I) {}

    unsafe fn invalidate_mapped_ranges<I>(&self, _: &Buffer, _: I) {}

    unsafe fn create_texture(&self, descriptor: &hal::TextureDescriptor) -> Made<Texture> {
        let &hal::TextureDescriptor {
            format,
            dimension,
            size,
            mip_level_count: levels,
            sample_count: samples,
            usage,
            ..
        } = descriptor;
        let storage = TextureUses::STORAGE_READ_ONLY
            | TextureUses::STORAGE_WRITE_ONLY
            | TextureUses::STORAGE_READ_WRITE;
        let shape = TextureShape { format, dimension, size, levels, samples };
        let texture =
            raster::Texture::new(shape, usage.intersects(TextureUses::RESOURCE | storage));
        Ok(Texture(Arc::new(texture.map_err(|_| DeviceError::OutOfMemory)?)))
    }

    unsafe fn create_texture_view(
        &self,
        texture: &Texture,
        descriptor: &hal::TextureViewDescriptor,
    ) -> Made<TextureView> {
        let (shape, range) = (texture.0.shape(), &descriptor.range);
        let layers = if shape.dimension == wgpu::TextureDimension::D2 {
            shape.size.depth_or_array_layers
        } else {
            1
        };
        let (levels, layers) = (range.mip_range(shape.levels), range.layer_range(layers));
        let aspect = aspect(hal::FormatAspects::new(descriptor.format, range.aspect));
        let view = raster::View::new(
            texture.0.clone(),
            descriptor.format,
            descriptor.dimension,
            aspect,
            levels,
            layers,
        );
        Ok(TextureView(Arc::new(view)))
    }

    unsafe fn create_sampler(&self, descriptor: &hal::SamplerDescriptor) -> Made<Sampler> {
        Ok(Sampler(Arc::new(raster::Sampler::new(SamplerState {
            address: descriptor.address_modes,
            magnify: descriptor.mag_filter,
            minify: descriptor.min_filter,
            mipmap: descriptor.mipmap_filter,
            levels: descriptor.lod_clamp.clone(),
            compare: descriptor.compare,
            anisotropy: descriptor.anisotropy_clamp,
            border: descriptor.border_color,
        }))))
    }

    unsafe fn create_command_encoder(
        &self,
        _: &hal::CommandEncoderDescriptor<Queue>,
    ) -> Made<Encoder> {
        Ok(Encoder::new(self.library.clone(), self.features))
    }

    unsafe fn create_bind_group_layout(
        &self,
        descriptor: &hal::BindGroupLayoutDescriptor,
    ) -> Made<BindGroupLayout> {
        let dynamic = descriptor.entries.iter().filter(|entry| entry.ty.has_dynamic_offset());
        let mut dynamic: Vec<u32> = dynamic.map(|entry| entry.binding).collect();
        dynamic.sort_unstable();
        let types = descriptor.entries.iter().map(|entry| (entry.binding, entry.ty)).collect();
        Ok(BindGroupLayout { types, dynamic })
    }

    unsafe fn create_pipeline_layout(
        &self,
        _: &hal::PipelineLayoutDescriptor<BindGroupLayout>,
    ) -> Made<Nothing> {
        Ok(Nothing)
    }

    unsafe fn create_bind_group(
        &self,
        descriptor: &hal::BindGroupDescriptor<
            BindGroupLayout,
            Buffer,
            Sampler,
            TextureView,
            Nothing,
        >,
    ) -> Made<BindGroup> {
        let entry = |&hal::BindGroupEntry { binding, resource_index, .. }: &hal::BindGroupEntry| {
            let index = resource_index as usize;
            let resource = match descriptor.layout.types[&binding] {
                BindingType::Buffer { .. } => match (
                    bound_range(&descriptor.buffers[index]),
                    descriptor.layout.dynamic.binary_search(&binding),
                ) {
                    (slice, Ok(position)) => Resource::DynamicBuffer(slice, position),
                    (slice, Err(_)) => Resource::Buffer(slice),
                },
                BindingType::Sampler(_) => Resource::Sampler(descriptor.samplers[index].0.clone()),
                _ => Resource::Texture(descriptor.textures[index].view.0.clone()),
            };
            (binding, resource)
        };
        Ok(BindGroup(Arc::new(raster::BindGroup::new(
            descriptor.entries.iter().map(entry).collect(),
        ))))
    }

    unsafe fn create_shader_module(
        &self,
        _: &hal::ShaderModuleDescriptor,
        input: hal::ShaderInput,
    ) -> Result<ShaderModule, hal::ShaderError> {
        let hal::ShaderInput::Naga(shader) = input else {
            return Err(hal::ShaderError::Compilation(
                "Softlane doesn't support passthrough shaders".into(),
            ));
        };
        Ok(ShaderModule(Arc::new(Module { ir: shader.module.into_owned(), info: shader.info })))
    }

    unsafe fn create_render_pipeline(
        &self,
        descriptor: &hal::RenderPipelineDescriptor<Nothing, ShaderModule, Nothing>,
    ) -> Result<RenderPipeline, PipelineError> {
        Ok(RenderPipeline(self.render_pipeline(descriptor)?))
    }

    unsafe fn create_compute_pipeline(
        &self,
        descriptor: &hal::ComputePipelineDescriptor<Nothing, ShaderModule, Nothing>,
    ) -> Result<ComputePipeline, PipelineError> {
        Ok(ComputePipeline(self.compute_pipeline(&descriptor.stage)?))
    }

    unsafe fn create_query_set(
        &self,
        descriptor: &wgpu::wgt::QuerySetDescriptor<hal::Label>,
    ) -> Made<QuerySet> {
        Ok(QuerySet(Arc::new(raster::QuerySet::new(descriptor.count))))
    }

    unsafe fn create_fence(&self) -> Made<Fence> {
        Ok(Fence(0.into()))
    }

    unsafe fn get_fence_value(&self, fence: &Fence) -> Made<hal::FenceValue> {
        Ok(fence.0.load(Ordering::Acquire))
    }

    /// wgpu-core waits only for submissions that have returned, and those are done.
    unsafe fn wait(
        &self,
        fence: &Fence,
        value: hal::FenceValue,
        _: Option<Duration>,
    ) -> Made<bool> {
        Ok(fence.0.load(Ordering::Acquire) >= value)
    }

    unsafe fn start_graphics_debugger_capture(&self) -> bool {
        false
    }

    fn get_internal_counters(&self) -> wgpu::HalCounters {
        Default::default()
    }

    fn check_if_oom(&self) -> Made<()> {
        Ok(())
    }

    fn tlas_instance_to_bytes(&self, _: hal::TlasInstance) -> Vec<u8> {
        Vec::new()
    }

    methods! { ignored(&Self):
        add_raw_buffer(&Buffer);
        add_raw_texture(&Texture);
        unmap_buffer(&Buffer);
        destroy_buffer(Buffer);
        destroy_texture(Texture);
        destroy_texture_view(TextureView);
        destroy_sampler(Sampler);
        destroy_bind_group_layout(BindGroupLayout);
        destroy_pipeline_layout(Nothing);
        destroy_bind_group(BindGroup);
        destroy_shader_module(ShaderModule);
        destroy_render_pipeline(RenderPipeline);
        destroy_compute_pipeline(ComputePipeline);
        destroy_query_set(QuerySet);
        destroy_fence(Fence);
        stop_graphics_debugger_capture();
    }

    methods! { not_offered(&Self):
        create_pipeline_cache(&hal::PipelineCacheDescriptor) -> Result<Nothing, hal::PipelineCacheError>;
        destroy_pipeline_cache(Nothing);
        create_ray_tracing_pipeline(&hal::RayTracingPipelineDescriptor<Nothing, ShaderModule, Nothing>) -> Result<Nothing, PipelineError>;
        destroy_ray_tracing_pipeline(Nothing);
        get_raytracing_pipeline_group_data(&Nothing, Range<u32>) -> Made<Vec<u8>>;
        create_acceleration_structure(&hal::AccelerationStructureDescriptor) -> Made<Nothing>;
        get_acceleration_structure_build_sizes(&hal::GetAccelerationStructureBuildSizesDescriptor<Buffer>) -> hal::AccelerationStructureBuildSizes;
        get_acceleration_structure_device_address(&Nothing) -> u64;
        destroy_acceleration_structure(Nothing);
    }
}

pub(super) fn aspect(aspects: hal::FormatAspects) -> Aspect {
    if aspects == hal::FormatAspects::STENCIL { Aspect::Stencil } else { Aspect::Main }
}
