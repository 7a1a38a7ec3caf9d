//! What Softlane offers. Frameworks turn on all that they are offered, so all of it must work.

use std::time::Instant;

use softlane_jit::front::SUBGROUP_SIZE;
use softlane_raster::{self as raster, Library};
use wgpu::{
    BufferSize, DownlevelFlags, Features, Limits, TextureFormat, TextureSampleType,
    hal::{self, TextureFormatCapabilities as Can},
};

use super::{Api, device::Device, queue::Queue, surface::Surface};
use crate::options::Settings;

pub(super) struct Adapter {
    settings: Settings,
    epoch: Instant,
}

/// All of WebGPU's optional features, and those of wgpu's own that a CPU has no trouble with.
const FEATURES: Features = Features::all_webgpu_mask()
    .union(Features::ADDRESS_MODE_CLAMP_TO_BORDER)
    .union(Features::ADDRESS_MODE_CLAMP_TO_ZERO)
    .union(Features::CLEAR_TEXTURE)
    .union(Features::MAPPABLE_PRIMARY_BUFFERS)
    .union(Features::MULTISAMPLE_ARRAY)
    .union(Features::MULTI_DRAW_INDIRECT_COUNT)
    .union(Features::POLYGON_MODE_LINE)
    .union(Features::POLYGON_MODE_POINT)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::SUBGROUP_VERTEX)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(Features::TEXTURE_FORMAT_16BIT_NORM)
    .union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    .union(Features::TIMESTAMP_QUERY_INSIDE_PASSES)
    .union(Features::VERTEX_WRITABLE_STORAGE);

const LIMITS: Limits = Limits {
    max_texture_dimension_1d: 16384,
    max_texture_dimension_2d: 16384,
    max_texture_array_layers: 2048,
    max_bind_groups: raster::MAX_BIND_GROUPS as u32,
    max_dynamic_uniform_buffers_per_pipeline_layout: 16,
    max_dynamic_storage_buffers_per_pipeline_layout: 16,
    max_sampled_textures_per_shader_stage: 128,
    max_samplers_per_shader_stage: 32,
    max_storage_buffers_per_shader_stage: 32,
    max_storage_textures_per_shader_stage: 32,
    max_uniform_buffers_per_shader_stage: 32,
    max_buffers_and_acceleration_structures_per_shader_stage: 80,
    max_uniform_buffer_binding_size: 1 << 20,
    max_storage_buffer_binding_size: raster::MAX_ALLOCATION,
    max_buffer_size: raster::MAX_ALLOCATION,
    max_vertex_buffers: raster::MAX_VERTEX_BUFFERS as u32,
    max_vertex_attributes: 32,
    max_inter_stage_shader_variables: 32,
    min_uniform_buffer_offset_alignment: 32,
    min_storage_buffer_offset_alignment: 32,
    max_color_attachment_bytes_per_sample: 128,
    max_compute_workgroup_storage_size: raster::MAX_WORKGROUP_BYTES,
    max_compute_invocations_per_workgroup: raster::MAX_INVOCATIONS,
    max_compute_workgroup_size_x: raster::MAX_INVOCATIONS,
    max_compute_workgroup_size_y: raster::MAX_INVOCATIONS,
    max_compute_workgroup_size_z: raster::MAX_INVOCATIONS,
    max_immediate_size: raster::MAX_IMMEDIATE_BYTES as u32,
    ..Limits::defaults()
};

pub(super) fn expose(settings: Settings) -> hal::ExposedAdapter<Api> {
    let info = wgpu::AdapterInfo {
        name: settings.name.clone(),
        driver: "Softlane".into(),
        driver_info: env!("CARGO_PKG_VERSION").into(),
        subgroup_min_size: SUBGROUP_SIZE,
        subgroup_max_size: SUBGROUP_SIZE,
        ..wgpu::AdapterInfo::new(wgpu::DeviceType::Cpu, <Api as hal::Api>::VARIANT)
    };
    let alignments = hal::Alignments {
        buffer_copy_offset: BufferSize::MIN,
        buffer_copy_pitch: BufferSize::MIN,
        uniform_bounds_check_alignment: BufferSize::MIN,
        raw_tlas_instance_size: 0,
        ray_tracing_scratch_buffer_alignment: 1,
        ray_tracing_pipeline_group_data_size: 0,
        ray_tracing_pipeline_group_data_alignment: 1,
        ray_tracing_pipeline_data_offset_alignment: 1,
    };
    let flags = DownlevelFlags::all();
    let capabilities = hal::Capabilities {
        limits: LIMITS,
        alignments,
        downlevel: wgpu::DownlevelCapabilities { flags, ..Default::default() },
        cooperative_matrix_properties: Vec::new(),
    };
    hal::ExposedAdapter {
        adapter: Adapter { settings, epoch: Instant::now() },
        info,
        features: FEATURES,
        capabilities,
    }
}

impl hal::Adapter for Adapter {
    type A = Api;

    unsafe fn open(
        &self,
        features: Features,
        limits: &Limits,
        _: &wgpu::MemoryHints,
    ) -> Result<hal::OpenDevice<Api>, hal::DeviceError> {
        log::info!("RENDERER={}", self.settings.name);
        let Settings { compiler, threads, timeout, ref journal, .. } = self.settings;
        let library = Library::new(compiler, threads, journal.clone());
        let queue = Queue::new(raster::Engine::new(library.clone(), timeout));
        Ok(hal::OpenDevice { device: Device { library, features, limits: limits.clone() }, queue })
    }

    unsafe fn texture_format_capabilities(&self, format: TextureFormat) -> Can {
        if !raster::format::is_supported(format) {
            return Can::empty();
        }
        let samples = Can::MULTISAMPLE_X2 | Can::MULTISAMPLE_X4 | Can::MULTISAMPLE_X8;
        let storage = Can::STORAGE_READ_ONLY | Can::STORAGE_WRITE_ONLY | Can::STORAGE_READ_WRITE;
        let is_integer = matches!(
            format.sample_type(None, None),
            Some(TextureSampleType::Uint | TextureSampleType::Sint)
        );
        let is_writable = !format.is_compressed() && format != TextureFormat::Rgb9e5Ufloat;
        let is_color = is_writable && format.has_color_aspect();
        let capabilities = [
            (true, Can::SAMPLED | Can::COPY_SRC | Can::COPY_DST),
            (!is_integer, Can::SAMPLED_LINEAR),
            (is_writable, samples),
            (format.is_depth_stencil_format(), Can::DEPTH_STENCIL_ATTACHMENT),
            (is_color, Can::COLOR_ATTACHMENT),
            (is_color && !is_integer, Can::COLOR_ATTACHMENT_BLEND | Can::MULTISAMPLE_RESOLVE),
            (is_color && !format.is_srgb(), storage),
        ];
        capabilities.into_iter().filter_map(|(holds, can)| holds.then_some(can)).collect()
    }

    unsafe fn surface_capabilities(&self, surface: &Surface) -> Option<hal::SurfaceCapabilities> {
        surface.capabilities()
    }

    unsafe fn get_presentation_timestamp(&self) -> wgpu::PresentationTimestamp {
        wgpu::PresentationTimestamp(self.epoch.elapsed().as_nanos())
    }

    // Commands run one after another, so no use needs a barrier.
    fn get_ordered_buffer_usages(&self) -> wgpu::BufferUses {
        wgpu::BufferUses::all()
    }

    fn get_ordered_texture_usages(&self) -> wgpu::TextureUses {
        wgpu::TextureUses::all()
    }
}
