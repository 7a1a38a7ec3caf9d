//! Shorthand over wgpu for describing scenes.

use libm::{cosf, sinf};
use wgpu::{
    BindingResource, BufferUsages, TextureFormat, TextureUsages, TextureView, util::DeviceExt,
};

use crate::{Size, untimed};

const PRELUDE: &str = include_str!("../shaders/prelude.wgsl");

/// What a scene does each frame, and where its result lands.
pub struct Frame {
    pub encode: Box<dyn Fn(&mut wgpu::CommandEncoder)>,
    pub output: Output,
}

impl Frame {
    pub fn new(output: Output, encode: impl Fn(&mut wgpu::CommandEncoder) + 'static) -> Self {
        Self { encode: Box::new(encode), output }
    }
}

pub enum Output {
    /// An RGBA8 texture of [`Gpu::size`].
    Image(TextureView),
    Floats(wgpu::Buffer),
    Words(wgpu::Buffer),
}

/// The parts of a render pipeline that scenes vary.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub vertex: &'a str,
    pub fragment: Option<&'a str>,
    pub attributes: &'a [wgpu::VertexAttribute],
    pub topology: wgpu::PrimitiveTopology,
    pub targets: &'a [TextureFormat],
    pub blend: Option<wgpu::BlendState>,
    pub write_mask: wgpu::ColorWrites,
    pub depth: bool,
    /// In place of depth.
    pub stencil: Option<&'a wgpu::StencilState>,
    pub cull: bool,
    pub samples: u32,
}

impl Default for Pipeline<'_> {
    fn default() -> Self {
        Self {
            vertex: "vertex",
            fragment: Some("fragment"),
            attributes: &[],
            topology: wgpu::PrimitiveTopology::TriangleList,
            targets: &[TextureFormat::Rgba8Unorm],
            blend: None,
            write_mask: wgpu::ColorWrites::ALL,
            depth: false,
            stencil: None,
            cull: false,
            samples: 1,
        }
    }
}

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub size: [u32; 2],
    small: bool,
    /// The prelude's `view` uniform.
    view: wgpu::Buffer,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, size: Size) -> Self {
        let view = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 80,
            usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let small = size == Size::Small;
        let size = if small { [256, 144] } else { [1920, 1080] };
        Self { device, queue, size, small, view }
    }

    pub(crate) fn set_time(&self, time: f32) {
        let [width, height] = self.size.map(|side| side as f32);
        let eye = glam::vec3(6.0 * sinf(time), 3.0, 6.0 * cosf(time));
        let camera = glam::Mat4::perspective_rh(0.9, width / height, 0.1, 200.0)
            * glam::Mat4::look_at_rh(eye, glam::Vec3::ZERO, glam::Vec3::Y);
        let view = [&camera.to_cols_array()[..], &[width, height, time, 0.0]].concat();
        self.queue.write_buffer(&self.view, 0, bytemuck::cast_slice(&view));
    }

    /// Chooses an amount of work for the size being measured.
    pub fn pick(&self, large: u32, small: u32) -> u32 {
        if self.small { small } else { large }
    }

    pub fn view(&self) -> BindingResource<'_> {
        self.view.as_entire_binding()
    }

    pub fn buffer<T: bytemuck::Pod>(&self, data: &[T], usage: BufferUsages) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(data);
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }

    pub fn storage<T: bytemuck::Pod>(&self, data: &[T]) -> wgpu::Buffer {
        self.buffer(data, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    pub fn target(&self, size: [u32; 2], format: TextureFormat, samples: u32) -> TextureView {
        let usage = match samples {
            1 => {
                TextureUsages::RENDER_ATTACHMENT
                    | TextureUsages::TEXTURE_BINDING
                    | TextureUsages::COPY_SRC
            }
            _ => TextureUsages::RENDER_ATTACHMENT,
        };
        let descriptor =
            wgpu::TextureDescriptor { sample_count: samples, ..texture(size, format, usage) };
        self.device.create_texture(&descriptor).create_view(&Default::default())
    }

    /// A square 8-bit texture of waves and grain, with all its mip levels.
    pub fn pattern(&self, side: u32, format: TextureFormat, seed: u64) -> TextureView {
        let texels = untimed(|| waves(side, format.components().into(), seed));
        let descriptor = wgpu::TextureDescriptor {
            mip_level_count: side.ilog2() + 1,
            ..texture([side; 2], format, TextureUsages::TEXTURE_BINDING)
        };
        self.device
            .create_texture_with_data(&self.queue, &descriptor, Default::default(), &texels)
            .create_view(&Default::default())
    }

    /// A trilinear sampler.
    pub fn sampler(
        &self,
        address: wgpu::AddressMode,
        compare: Option<wgpu::CompareFunction>,
    ) -> wgpu::Sampler {
        self.device.create_sampler(&wgpu::SamplerDescriptor { compare, ..trilinear(address) })
    }

    /// Compiles `source` behind the prelude.
    pub fn shader(&self, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(format!("{PRELUDE}{source}").into());
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    pub fn render_pipeline(
        &self,
        module: &wgpu::ShaderModule,
        pipeline: Pipeline,
    ) -> wgpu::RenderPipeline {
        let buffers = [pipeline.attributes.last().map(|last| wgpu::VertexBufferLayout {
            array_stride: last.offset + last.format.size(),
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: pipeline.attributes,
        })];
        let target = |&format| {
            Some(wgpu::ColorTargetState {
                format,
                blend: pipeline.blend,
                write_mask: pipeline.write_mask,
            })
        };
        let targets: Vec<_> = pipeline.targets.iter().map(target).collect();
        let descriptor = wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(pipeline.vertex),
                compilation_options: Default::default(),
                buffers: if pipeline.attributes.is_empty() { &[] } else { &buffers },
            },
            primitive: wgpu::PrimitiveState {
                topology: pipeline.topology,
                cull_mode: pipeline.cull.then_some(wgpu::Face::Back),
                ..Default::default()
            },
            depth_stencil: pipeline
                .depth
                .then(|| wgpu::DepthStencilState {
                    format: TextureFormat::Depth32Float,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(wgpu::CompareFunction::Less),
                    stencil: Default::default(),
                    bias: Default::default(),
                })
                .or(pipeline.stencil.map(|state| {
                    wgpu::DepthStencilState::stencil(TextureFormat::Stencil8, state.clone())
                })),
            multisample: wgpu::MultisampleState { count: pipeline.samples, ..Default::default() },
            fragment: pipeline.fragment.map(|entry| wgpu::FragmentState {
                module,
                entry_point: Some(entry),
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        };
        self.device.create_render_pipeline(&descriptor)
    }

    pub fn compute_pipeline(
        &self,
        module: &wgpu::ShaderModule,
        entry: &str,
    ) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    pub fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[(u32, BindingResource)],
    ) -> wgpu::BindGroup {
        let entry = |(binding, resource): (u32, _)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = resources.iter().cloned().map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}

pub fn waves(side: u32, channels: u32, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut texels = Vec::new();
    for level in 0..=side.ilog2() {
        let side = side >> level;
        for index in 0..side * side * channels {
            let [u, v] = [index / channels % side, index / channels / side]
                .map(|at| (at as f32 + 0.5) / side as f32 * std::f32::consts::TAU);
            let waves = (seed as u32 + 2 + index % channels) as f32;
            let fade = (side as f32 / 64.0).min(1.0);
            let value = sinf(u * waves) * cosf(v * waves) * 100.0 + (random.f32() - 0.5) * 24.0;
            texels.push((128.0 + value * fade) as u8);
        }
    }
    texels
}

pub fn trilinear(address: wgpu::AddressMode) -> wgpu::SamplerDescriptor<'static> {
    wgpu::SamplerDescriptor {
        address_mode_u: address,
        address_mode_v: address,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    }
}

pub fn texture(
    size: [u32; 2],
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    }
}

/// Begins a pass that clears its attachments. Colours that are resolved are not kept.
pub fn render_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    colors: &[&TextureView],
    resolve_target: Option<&TextureView>,
    depth: Option<&TextureView>,
) -> wgpu::RenderPass<'a> {
    let load = wgpu::LoadOp::Clear(wgpu::Color { r: 0.05, g: 0.07, b: 0.1, a: 1.0 });
    let store =
        if resolve_target.is_some() { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
    let ops = wgpu::Operations { load, store };
    let color = |&view| {
        Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target, ops })
    };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &colors.iter().map(color).collect::<Vec<_>>(),
        depth_stencil_attachment: depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: view
                .texture()
                .format()
                .has_depth_aspect()
                .then_some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store }),
            stencil_ops: view
                .texture()
                .format()
                .has_stencil_aspect()
                .then_some(wgpu::Operations { load: wgpu::LoadOp::Clear(0), store }),
        }),
        ..Default::default()
    })
}

/// Runs `pipeline` over `groups` workgroups in a pass of its own.
pub fn dispatch(
    encoder: &mut wgpu::CommandEncoder,
    pipeline: &wgpu::ComputePipeline,
    bindings: &wgpu::BindGroup,
    groups: [u32; 2],
) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, bindings, &[]);
    pass.dispatch_workgroups(groups[0], groups[1], 1);
}
