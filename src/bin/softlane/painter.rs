//! Draws a fragment shader over a whole picture.

use anyhow::{Context, Result, ensure};
use image::RgbaImage;
use wgpu::{BufferUsages, TextureUsages, util::DeviceExt};

use crate::{
    gpu::Gpu,
    inputs::{Inputs, Layout},
    shader::{Language, Shader},
};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const PIXEL_BYTES: u32 = 4;

pub struct Painter<'a> {
    gpu: &'a Gpu,
    pipeline: wgpu::RenderPipeline,
    layout: Option<Layout>,
    /// Reading the rows backwards turns position, `uv` and derivatives over all at once.
    y_points_up: bool,
}

impl<'a> Painter<'a> {
    pub fn new(gpu: &'a Gpu, shader: &Shader) -> Result<Self> {
        let layout = Layout::of(shader)?;
        let pipeline = gpu
            .checked(|| create_pipeline(&gpu.device, shader))
            .with_context(|| format!("cannot compile {}", shader.name))?;
        Ok(Self { gpu, pipeline, layout, y_points_up: shader.language == Language::Glsl })
    }

    pub fn paint(&self, inputs: &Inputs) -> Result<RgbaImage> {
        let [width, height] = inputs.resolution;
        let longest = self.gpu.device.limits().max_texture_dimension_2d;
        ensure!(
            width.max(height) <= longest,
            "the size {width}x{height} is too large: a side can have {longest} pixels at most"
        );
        let stride = (width * PIXEL_BYTES).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let readback = self
            .gpu
            .checked(|| self.submit(inputs, stride))
            .with_context(|| format!("cannot draw {width}x{height} pixels"))?;
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely())?;

        let mapped = readback.get_mapped_range(..)?;
        let row_bytes = (width * PIXEL_BYTES) as usize;
        let mut rows: Vec<_> =
            mapped.chunks(stride as usize).map(|row| &row[..row_bytes]).collect();
        if self.y_points_up {
            rows.reverse();
        }
        RgbaImage::from_vec(width, height, rows.concat()).context("the picture came back short")
    }

    /// Starts the frame. The buffer will be mapped when it ends, with rows `stride` bytes apart.
    fn submit(&self, inputs: &Inputs, stride: u32) -> wgpu::Buffer {
        let Gpu { device, queue, .. } = self.gpu;
        let [width, height] = inputs.resolution;
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        let target = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        let readback = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(stride) * u64::from(height),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });

        let mut encoder = device.create_command_encoder(&Default::default());
        self.draw(&mut encoder, &target.create_view(&Default::default()), inputs);
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &readback, layout };
        encoder.copy_texture_to_buffer(target.as_image_copy(), destination, size);
        queue.submit([encoder.finish()]);
        // A failure to map shows when the range is asked for.
        readback.map_async(wgpu::MapMode::Read, .., drop);
        readback
    }

    fn draw(&self, encoder: &mut wgpu::CommandEncoder, view: &wgpu::TextureView, inputs: &Inputs) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        if let Some(layout) = &self.layout {
            pass.set_bind_group(0, &self.bind(&layout.bytes(inputs)), &[]);
        }
        pass.draw(0..3, 0..1);
    }

    fn bind(&self, contents: &[u8]) -> wgpu::BindGroup {
        let uniforms = self.gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage: BufferUsages::UNIFORM,
        });
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: uniforms.as_entire_binding() }],
        })
    }
}

fn create_pipeline(device: &wgpu::Device, shader: &Shader) -> wgpu::RenderPipeline {
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &device.create_shader_module(wgpu::include_wgsl!("cover.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module: &device.create_shader_module(shader.descriptor()),
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
