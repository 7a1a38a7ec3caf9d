//! The pipelines, and the layouts of their bind groups.

use wgpu::{BindingType, SamplerBindingType, TextureFormat, TextureSampleType};

use crate::scene::Vertex;

pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;
pub const SAMPLES: u32 = 4;

pub struct Pipelines {
    pub frame_layout: wgpu::BindGroupLayout,
    pub material_layout: wgpu::BindGroupLayout,
    pub shadow: wgpu::RenderPipeline,
    pub solid: wgpu::RenderPipeline,
    pub thin: wgpu::RenderPipeline,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device, format: TextureFormat) -> Self {
        let module = &device.create_shader_module(wgpu::include_wgsl!("shader.wgsl"));
        let attributes = &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2];
        let array_stride = size_of::<Vertex>() as u64;
        let step_mode = wgpu::VertexStepMode::Vertex;
        let buffers = &[Some(wgpu::VertexBufferLayout { array_stride, step_mode, attributes })];
        let vertex = |entry_point| wgpu::VertexState {
            module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            buffers,
        };
        let depth = |slope_scale| wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: wgpu::DepthBiasState { slope_scale, ..Default::default() },
        };
        let shadow = wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: vertex("cast_shadow"),
            primitive: Default::default(),
            depth_stencil: Some(depth(2.0)),
            multisample: Default::default(),
            fragment: None,
            multiview_mask: None,
            cache: None,
        };

        let frame_layout = layout(device, TextureSampleType::Depth, SamplerBindingType::Comparison);
        let material_layout = layout(device, Default::default(), SamplerBindingType::Filtering);
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&frame_layout), Some(&material_layout)],
            ..Default::default()
        });
        let lit = |entry_point, cull_mode| {
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                layout: Some(&layout),
                vertex: vertex("project"),
                primitive: wgpu::PrimitiveState { cull_mode, ..Default::default() },
                depth_stencil: Some(depth(0.0)),
                multisample: wgpu::MultisampleState { count: SAMPLES, ..Default::default() },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entry_point),
                    compilation_options: Default::default(),
                    targets: &[Some(format.into())],
                }),
                ..shadow.clone()
            })
        };
        Self {
            shadow: device.create_render_pipeline(&shadow),
            solid: lit("solid", Some(wgpu::Face::Back)),
            thin: lit("thin", None),
            frame_layout,
            material_layout,
        }
    }
}

/// Uniforms, a texture and its sampler.
fn layout(
    device: &wgpu::Device,
    sample_type: TextureSampleType,
    sampler: SamplerBindingType,
) -> wgpu::BindGroupLayout {
    let (ty, view_dimension) = (wgpu::BufferBindingType::Uniform, wgpu::TextureViewDimension::D2);
    let types = [
        BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        BindingType::Texture { sample_type, view_dimension, multisampled: false },
        BindingType::Sampler(sampler),
    ];
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries = &(0..).zip(types).map(entry).collect::<Vec<_>>();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
}
