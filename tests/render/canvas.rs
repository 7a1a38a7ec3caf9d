//! Shorthand over wgpu: attachments, pipelines that draw to them, and reading them back.

use std::{fmt::Debug, ops::Range};

use wgpu::{
    BufferUsages, Color, CompareFunction, LoadOp, Operations, RenderPass, RenderPipeline, StoreOp,
    Texture, TextureFormat,
};

use crate::{resources::whole, support::Gpu};

pub type Size = [u32; 2];
pub type Rgba = [u8; 4];
/// A position in clip space, and a colour.
pub type Vertex = [[f32; 4]; 2];

pub const VERTICES: wgpu::VertexBufferLayout = wgpu::VertexBufferLayout {
    array_stride: size_of::<Vertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4],
};

/// Counter-clockwise, and over every pixel.
pub const WHOLE_TARGET: [Vertex; 3] = [
    [[-1.0, -1.0, 0.5, 1.0], [1.0; 4]],
    [[3.0, -1.0, 0.5, 1.0], [1.0; 4]],
    [[-1.0, 3.0, 0.5, 1.0], [1.0; 4]],
];

/// Source minus destination is exact in bytes, and any other order of drawing gives another result.
pub const SUBTRACT: wgpu::BlendState = {
    let (one, operation) = (wgpu::BlendFactor::One, wgpu::BlendOperation::Subtract);
    let both = wgpu::BlendComponent { src_factor: one, dst_factor: one, operation };
    wgpu::BlendState { color: both, alpha: both }
};

/// The parts of a pipeline that tests vary. Shaders follow prelude.wgsl.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub vertex: &'a str,
    pub fragment: Option<&'a str>,
    pub buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    pub layout: Option<&'a wgpu::PipelineLayout>,
    pub primitive: wgpu::PrimitiveState,
    pub blend: Option<wgpu::BlendState>,
    pub write_mask: wgpu::ColorWrites,
    pub depth_compare: CompareFunction,
    pub depth_write: bool,
    pub bias: wgpu::DepthBiasState,
    pub stencil: Option<&'a wgpu::StencilState>,
    pub sample_mask: u64,
    pub alpha_to_coverage: bool,
}

/// Each triangle in the colour of its first vertex.
impl Default for State<'_> {
    fn default() -> Self {
        Self {
            vertex: "@vertex fn vertex(in: Vertex) -> Varyings {
                return varyings(in.position, in.color);
            }",
            fragment: Some(
                "@fragment fn fragment(in: Varyings) -> @location(0) vec4f { return in.first; }",
            ),
            buffers: &[Some(VERTICES)],
            layout: None,
            primitive: Default::default(),
            blend: None,
            write_mask: wgpu::ColorWrites::ALL,
            depth_compare: CompareFunction::Less,
            depth_write: true,
            bias: Default::default(),
            stencil: None,
            sample_mask: !0,
            alpha_to_coverage: false,
        }
    }
}

/// Colour and depth attachments of one size.
pub struct Canvas<'a> {
    pub gpu: &'a Gpu,
    pub size: Size,
    pub samples: u32,
    pub colors: Vec<Texture>,
    /// What the first colours resolve to.
    pub resolved: Vec<Texture>,
    pub depth: Option<Texture>,
    pub occlusion: Option<wgpu::QuerySet>,
}

impl<'a> Canvas<'a> {
    /// One Rgba8Unorm target.
    pub fn new(gpu: &'a Gpu, size: Size) -> Self {
        Self::with_formats(gpu, size, &[TextureFormat::Rgba8Unorm])
    }

    pub fn with_formats(gpu: &'a Gpu, size: Size, formats: &[TextureFormat]) -> Self {
        Self::multisampled(gpu, size, formats, 1)
    }

    pub fn multisampled(gpu: &'a Gpu, size: Size, formats: &[TextureFormat], samples: u32) -> Self {
        let colors = formats.iter().map(|&format| gpu.attachment(format, size, samples)).collect();
        Self { gpu, size, samples, colors, resolved: Vec::new(), depth: None, occlusion: None }
    }

    /// Resolves every target, if there are several samples.
    pub fn resolving(self) -> Self {
        let colors = self.colors.iter().filter(|_| self.samples > 1);
        let resolved = colors.map(|color| self.gpu.attachment(color.format(), self.size, 1));
        Self { resolved: resolved.collect(), ..self }
    }

    pub fn with_depth(self) -> Self {
        self.with_depth_stencil(TextureFormat::Depth32Float)
    }

    pub fn with_depth_stencil(self, format: TextureFormat) -> Self {
        Self { depth: Some(self.gpu.attachment(format, self.size, self.samples)), ..self }
    }

    pub fn pipeline(&self, state: State) -> RenderPipeline {
        let source = [include_str!("prelude.wgsl"), state.vertex, state.fragment.unwrap_or("")];
        let source = source.join("\n");
        // Directives must come before the prelude.
        let (directives, rest): (Vec<_>, _) =
            source.lines().partition(|line| line.starts_with("enable "));
        let module = &self.gpu.shader(&[directives, rest].concat().join("\n"));
        let State { blend, write_mask, .. } = state;
        let target = |format| Some(wgpu::ColorTargetState { format, blend, write_mask });
        let targets: Vec<_> = self.colors.iter().map(Texture::format).map(target).collect();
        self.gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: state.layout,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: state.buffers,
            },
            primitive: state.primitive,
            depth_stencil: self.depth.as_ref().map(Texture::format).map(|format| {
                wgpu::DepthStencilState {
                    format,
                    depth_write_enabled: format.has_depth_aspect().then_some(state.depth_write),
                    depth_compare: format.has_depth_aspect().then_some(state.depth_compare),
                    stencil: state.stencil.cloned().unwrap_or_default(),
                    bias: state.bias,
                }
            }),
            multisample: wgpu::MultisampleState {
                count: self.samples,
                mask: state.sample_mask,
                alpha_to_coverage_enabled: state.alpha_to_coverage,
            },
            fragment: state.fragment.map(|_| wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        })
    }

    /// Submits a pass that starts from transparent black and a depth of 1.
    pub fn pass<'p>(&self, record: impl FnOnce(&mut RenderPass<'p>)) {
        self.pass_with(
            stored(LoadOp::Clear(Color::TRANSPARENT)),
            stored(LoadOp::Clear(1.0)),
            record,
        );
    }

    /// Submits a pass that starts from what the attachments hold.
    pub fn resume<'p>(&self, record: impl FnOnce(&mut RenderPass<'p>)) {
        self.pass_with(stored(LoadOp::Load), stored(LoadOp::Load), record);
    }

    /// Stencil follows depth, and is cleared to 0.
    pub fn pass_with<'p>(
        &self,
        ops: Operations<Color>,
        depth_ops: Operations<f32>,
        record: impl FnOnce(&mut RenderPass<'p>),
    ) {
        let views = |textures: &[Texture]| textures.iter().map(whole).collect::<Vec<_>>();
        let (colors, resolved) = (views(&self.colors), views(&self.resolved));
        let color = |(index, view)| {
            let resolve_target = resolved.get(index);
            Some(wgpu::RenderPassColorAttachment { resolve_target, ..attach(view, ops)? })
        };
        let load = if depth_ops.load == LoadOp::Load { LoadOp::Load } else { LoadOp::Clear(0) };
        let stencil_ops = Operations { load, store: depth_ops.store };
        let depth = self.depth.as_ref().map(whole);
        let descriptor = wgpu::RenderPassDescriptor {
            color_attachments: &colors.iter().enumerate().map(color).collect::<Vec<_>>(),
            depth_stencil_attachment: depth.as_ref().map(|view| {
                let format = view.texture().format();
                wgpu::RenderPassDepthStencilAttachment {
                    view,
                    depth_ops: format.has_depth_aspect().then_some(depth_ops),
                    stencil_ops: format.has_stencil_aspect().then_some(stencil_ops),
                }
            }),
            occlusion_query_set: self.occlusion.as_ref(),
            ..Default::default()
        };
        self.gpu.pass(&descriptor, record);
    }

    /// Sets the pipeline and vertex buffer 0, and returns the range of all its vertices.
    pub fn bind(
        &self,
        pass: &mut RenderPass,
        pipeline: &RenderPipeline,
        vertices: &[Vertex],
    ) -> Range<u32> {
        pass.set_pipeline(pipeline);
        pass.set_vertex_buffer(0, self.gpu.buffer(vertices, BufferUsages::VERTEX).slice(..));
        0..vertices.len() as u32
    }

    pub fn draw(&self, pass: &mut RenderPass, pipeline: &RenderPipeline, vertices: &[Vertex]) {
        let all = self.bind(pass, pipeline, vertices);
        pass.draw(all, 0..1);
    }

    /// A whole pass of one draw.
    pub fn render(&self, pipeline: &RenderPipeline, vertices: &[Vertex]) {
        self.pass(|pass| self.draw(pass, pipeline, vertices));
    }

    /// A whole pass of one plain draw, into `color` in place of the canvas's own target.
    pub fn render_into(&self, color: Option<wgpu::RenderPassColorAttachment>, vertices: &[Vertex]) {
        let descriptor =
            wgpu::RenderPassDescriptor { color_attachments: &[color], ..Default::default() };
        let pipeline = self.pipeline(State::default());
        self.gpu.pass(&descriptor, |pass| self.draw(pass, &pipeline, vertices));
    }

    /// The first target, row by row: as [`Rgba`], or as `f32` if the shader used `encode`.
    pub fn pixels<T: bytemuck::Pod>(&self) -> Vec<T> {
        self.gpu.texels(&self.colors[0])
    }

    pub fn depths(&self) -> Vec<f32> {
        self.gpu.texels(self.depth.as_ref().unwrap())
    }

    /// Fails at the first pixel that is not as expected.
    #[track_caller]
    pub fn check<A: Debug, E: Debug>(
        &self,
        case: impl Debug,
        actual: &[A],
        expected: &[E],
        agree: impl Fn(&A, &E) -> bool,
    ) {
        assert_eq!(actual.len(), expected.len());
        let pixels = centres(self.size).zip(actual.iter().zip(expected));
        let mut wrong = pixels.filter(|(_, (actual, expected))| !agree(actual, expected));
        if let Some((at, (actual, expected))) = wrong.next() {
            let (gpu, size, more) = (&self.gpu.name, self.size, wrong.count());
            panic!(
                "{gpu}, {case:?}: {actual:?}, not {expected:?}, at {at:?} of {size:?} (+{more})"
            );
        }
    }

    #[track_caller]
    pub fn expect(&self, case: impl Debug, expected: &[Rgba]) {
        self.check(case, &self.pixels(), expected, Rgba::eq);
    }

    #[track_caller]
    pub fn expect_depths(&self, case: impl Debug, expected: &[f32]) {
        self.check(case, &self.depths(), expected, |a, e| (a - e).abs() <= 1e-6);
    }
}

pub fn stored<T>(load: LoadOp<T>) -> Operations<T> {
    Operations { load, store: StoreOp::Store }
}

pub fn attach(
    view: &wgpu::TextureView,
    ops: Operations<Color>,
) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
}

/// A fragment shader that returns `color`, an expression of the varyings `in`.
pub fn shade(color: &str) -> String {
    format!("@fragment fn fragment(in: Varyings) -> @location(0) vec4f {{ return {color}; }}")
}

/// The centres of the pixels, row by row.
pub fn centres([width, height]: Size) -> impl Iterator<Item = [f64; 2]> {
    (0..height).flat_map(move |y| (0..width).map(move |x| [x, y].map(|at| f64::from(at) + 0.5)))
}

pub fn random_bytes(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    (0..count).map(|_| random.u8(..)).collect()
}
