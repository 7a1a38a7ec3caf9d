//! Shorthand over wgpu: attachments, pipelines that draw to them, and reading them back.

use std::{fmt::Debug, ops::Range};

use wgpu::{
    BufferUsages, Color, CompareFunction, LoadOp, Operations, RenderPass, RenderPipeline, StoreOp,
    Texture, TextureFormat, TextureUsages, util::DeviceExt,
};

use crate::support::Gpu;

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
        }
    }
}

/// Colour and depth attachments of one size.
pub struct Canvas<'a> {
    pub gpu: &'a Gpu,
    pub size: Size,
    pub colors: Vec<Texture>,
    pub depth: Option<Texture>,
}

impl<'a> Canvas<'a> {
    /// One Rgba8Unorm target.
    pub fn new(gpu: &'a Gpu, size: Size) -> Self {
        Self::with_formats(gpu, size, &[TextureFormat::Rgba8Unorm])
    }

    pub fn with_formats(gpu: &'a Gpu, size: Size, formats: &[TextureFormat]) -> Self {
        let colors = formats.iter().map(|&format| gpu.texture(format, size, 1, 1)).collect();
        Self { gpu, size, colors, depth: None }
    }

    pub fn with_depth(self) -> Self {
        Self { depth: Some(self.gpu.texture(TextureFormat::Depth32Float, self.size, 1, 1)), ..self }
    }

    pub fn pipeline(&self, state: State) -> RenderPipeline {
        let source = [include_str!("prelude.wgsl"), state.vertex, state.fragment.unwrap_or("")];
        let module = &self.gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.join("\n").into()),
        });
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
            depth_stencil: self.depth.as_ref().map(|depth| wgpu::DepthStencilState {
                format: depth.format(),
                depth_write_enabled: Some(state.depth_write),
                depth_compare: Some(state.depth_compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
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

    pub fn pass_with<'p>(
        &self,
        ops: Operations<Color>,
        depth_ops: Operations<f32>,
        record: impl FnOnce(&mut RenderPass<'p>),
    ) {
        let view = |texture: &Texture| texture.create_view(&Default::default());
        let (colors, depth): (Vec<_>, _) =
            (self.colors.iter().map(view).collect(), self.depth.as_ref().map(view));
        let mut encoder = self.gpu.encoder();
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &colors.iter().map(|view| attach(view, ops)).collect::<Vec<_>>(),
            depth_stencil_attachment: depth.as_ref().map(|view| {
                wgpu::RenderPassDepthStencilAttachment {
                    view,
                    depth_ops: Some(depth_ops),
                    stencil_ops: None,
                }
            }),
            ..Default::default()
        });
        record(&mut pass.forget_lifetime());
        self.gpu.queue.submit([encoder.finish()]);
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

impl Gpu {
    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn buffer<T: bytemuck::Pod>(&self, data: &[T], usage: BufferUsages) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(data);
        let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
        self.device.create_buffer_init(&descriptor)
    }

    /// A buffer to copy from and to.
    pub fn scratch(&self, bytes: &[u8]) -> wgpu::Buffer {
        self.buffer(bytes, BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    pub fn texture(&self, format: TextureFormat, size: Size, layers: u32, mips: u32) -> Texture {
        let copies = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: layers },
            mip_level_count: mips,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: TextureUsages::RENDER_ATTACHMENT | copies,
            view_formats: &[],
        })
    }

    /// Fills a texture of one layer.
    pub fn fill(&self, texture: &Texture, bytes: &[u8]) {
        let bytes_per_row = Some(texture.width() * texel_bytes(texture));
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
        self.queue.write_texture(texture.as_image_copy(), bytes, layout, texture.size());
    }

    pub fn texels<T: bytemuck::Pod>(&self, texture: &Texture) -> Vec<T> {
        let bytes = self.mip_bytes(texture, 0);
        bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// Every layer of one level, without padding.
    pub fn mip_bytes(&self, texture: &Texture, mip_level: u32) -> Vec<u8> {
        let size = texture.size().mip_level_size(mip_level, texture.dimension());
        let row = size.width * texel_bytes(texture);
        let stride = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let rows = size.height * size.depth_or_array_layers;
        let buffer = &self.scratch(&vec![0xcd; (stride * rows) as usize]);
        let layout = wgpu::TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(stride),
            rows_per_image: Some(size.height),
        };
        let mut encoder = self.encoder();
        let source = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
        encoder.copy_texture_to_buffer(source, wgpu::TexelCopyBufferInfo { buffer, layout }, size);
        let padded = self.finish(encoder, buffer);
        padded.chunks(stride as usize).flat_map(|padded| &padded[..row as usize]).copied().collect()
    }
}

pub fn texel_bytes(texture: &Texture) -> u32 {
    texture.format().block_copy_size(None).unwrap()
}
