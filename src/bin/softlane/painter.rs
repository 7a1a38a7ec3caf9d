//! Draws a picture job.

use anyhow::{Context, Result, ensure};
use naga::{Binding, BuiltIn};
use wgpu::{TextureFormat, TextureUsages};

use crate::{
    arguments::{Canvas, Job},
    bindings::{Bindings, Overrides},
    gpu::Gpu,
    guard::guarded,
    inputs::Inputs,
    picture::{Picture, Precision},
    shader::{Program, Shader},
};

const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

pub struct Painter {
    pipeline: wgpu::RenderPipeline,
    pub bindings: Bindings,
    groups: Vec<(u32, wgpu::BindGroup)>,
    format: TextureFormat,
    vertices: u32,
    has_depth: bool,
    background: wgpu::Color,
    /// Reading the rows backwards turns position, `uv` and derivatives over all at once.
    pub y_points_up: bool,
    /// The only pixel to shade, from the top left.
    pub only_pixel: Option<[u32; 2]>,
}

impl Painter {
    pub fn new(
        gpu: &Gpu,
        program: &Program,
        job: &Job,
        canvas: &Canvas,
        precision: Precision,
    ) -> Result<Self> {
        let (bindings, format) = (Bindings::new(gpu, program, job)?, precision.format());
        let has_depth = program.vertex.is_some()
            || program.main.writes(|output| *output == Binding::BuiltIn(BuiltIn::FragDepth));
        let (pipeline, groups) = guarded(|| {
            let pipeline = create_pipeline(gpu, program, job, format, has_depth)?;
            let groups =
                gpu.checked(|| bindings.groups(gpu, |it| pipeline.get_bind_group_layout(it)))?;
            Ok((pipeline, groups))
        })
        .with_context(|| format!("cannot compile {}", program.main.name))?;
        let is_opaque =
            program.y_points_up() && program.main.entry_name() == softlane_glsl::MAIN_IMAGE;
        Ok(Self {
            pipeline,
            bindings,
            groups,
            format,
            vertices: canvas.vertices,
            has_depth,
            background: if is_opaque { wgpu::Color::BLACK } else { wgpu::Color::TRANSPARENT },
            y_points_up: program.y_points_up(),
            only_pixel: None,
        })
    }

    pub fn paint(&self, gpu: &Gpu, inputs: &Inputs) -> Result<Picture> {
        Picture::read(gpu, &self.draw(gpu, inputs)?, self.y_points_up)
    }

    pub fn draw(&self, gpu: &Gpu, inputs: &Inputs) -> Result<wgpu::Texture> {
        let [width, height] = inputs.resolution;
        let longest = gpu.device.limits().max_texture_dimension_2d;
        ensure!(
            width.max(height) <= longest,
            "the size {width}x{height} is too large: a side can have {longest} pixels at most"
        );
        gpu.checked(|| self.submit(gpu, inputs))
            .with_context(|| format!("cannot draw {width}x{height} pixels"))
    }

    fn submit(&self, gpu: &Gpu, inputs: &Inputs) -> wgpu::Texture {
        let [width, height] = inputs.resolution;
        let texture = |format, usage| {
            gpu.device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: TextureUsages::RENDER_ATTACHMENT | usage,
                view_formats: &[],
            })
        };
        let target = texture(self.format, TextureUsages::COPY_SRC | TextureUsages::TEXTURE_BINDING);
        let depth = self.has_depth.then(|| texture(DEPTH_FORMAT, TextureUsages::empty()));
        let depth = depth.map(|depth| depth.create_view(&Default::default()));
        self.bindings.prepare(gpu, inputs);

        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(self.background),
                    store: wgpu::StoreOp::Store,
                },
            })],
            depth_stencil_attachment: depth.as_ref().map(|view| {
                wgpu::RenderPassDepthStencilAttachment {
                    view,
                    depth_ops: Some(wgpu::Operations {
                        load: wgpu::LoadOp::Clear(1.0),
                        store: wgpu::StoreOp::Discard,
                    }),
                    stencil_ops: None,
                }
            }),
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        self.groups.iter().for_each(|(index, group)| pass.set_bind_group(*index, group, &[]));
        if let Some([x, y]) = self.only_pixel {
            pass.set_scissor_rect(x, if self.y_points_up { height - 1 - y } else { y }, 1, 1);
        }
        pass.draw(0..self.vertices, 0..1);
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
        target
    }
}

/// The vertex shader of a lone fragment shader.
pub fn cover(device: &wgpu::Device) -> wgpu::ShaderModule {
    device.create_shader_module(wgpu::include_wgsl!("cover.wgsl"))
}

fn create_pipeline(
    gpu: &Gpu,
    program: &Program,
    job: &Job,
    format: TextureFormat,
    has_depth: bool,
) -> Result<wgpu::RenderPipeline> {
    let Program { main, vertex, .. } = program;
    let overrides =
        [Overrides::new(vertex.as_ref().unwrap_or(main), job)?, Overrides::new(main, job)?];
    let [vertex_constants, constants] = overrides.each_ref().map(Overrides::constants);
    let vertex_constants = if vertex.is_some() { &vertex_constants[..] } else { &[] };
    let options = |constants| wgpu::PipelineCompilationOptions { constants, ..Default::default() };
    // Turning a vertex shader's y over has turned its triangles over too.
    let is_mirrored = vertex.is_some() && program.y_points_up();
    let front_face = if is_mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw };
    gpu.checked(|| {
        gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &vertex
                    .as_ref()
                    .map_or_else(|| cover(&gpu.device), |shader| shader.create(&gpu.device)),
                entry_point: vertex.as_ref().map(Shader::entry_name),
                compilation_options: options(vertex_constants),
                buffers: &[],
            },
            primitive: wgpu::PrimitiveState { front_face, ..Default::default() },
            depth_stencil: has_depth.then(|| wgpu::DepthStencilState {
                format: DEPTH_FORMAT,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::LessEqual),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module: &main.create(&gpu.device),
                entry_point: Some(main.entry_name()),
                compilation_options: options(&constants),
                targets: &[Some(format.into())],
            }),
            multiview_mask: None,
            cache: None,
        })
    })
}
