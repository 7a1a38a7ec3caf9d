//! Each family of texture format, and each way to sample.

use wgpu::{
    AddressMode::{ClampToEdge, Repeat},
    BindingResource::{self, Sampler, TextureView},
    TextureFormat::{self, *},
    TextureUsages,
    util::DeviceExt,
};

use super::solid::{mesh_state, single_pass};
use crate::{
    Frame, Gpu, Output,
    geometry::{self, Mesh},
    gpu::{Pipeline, render_pass, texture, trilinear, waves},
    untimed,
};

const SHADER: &str = include_str!("../../shaders/textured.wgsl");

/// A pass of one triangle over its whole target.
pub struct Screen {
    pipeline: wgpu::RenderPipeline,
    bindings: wgpu::BindGroup,
}

impl Screen {
    pub fn new(
        gpu: &Gpu,
        module: &wgpu::ShaderModule,
        entry: &str,
        resources: &[(u32, BindingResource)],
    ) -> Self {
        let state = Pipeline { vertex: "fullscreen", fragment: Some(entry), ..Default::default() };
        let pipeline = gpu.render_pipeline(module, state);
        Self { bindings: gpu.bind(&pipeline.get_bind_group_layout(0), resources), pipeline }
    }

    /// Filters `source` to the size of the target.
    pub fn copy(gpu: &Gpu, source: &wgpu::TextureView) -> Self {
        let resources = [(1, TextureView(source)), (3, Sampler(&gpu.sampler(ClampToEdge, None)))];
        Self::new(gpu, &gpu.shader(SHADER), "copy", &resources)
    }

    /// The same pipeline, made by [`Self::copy`], on another source.
    pub fn with_source(&self, gpu: &Gpu, source: &wgpu::TextureView) -> Self {
        let resources = [(1, TextureView(source)), (3, Sampler(&gpu.sampler(ClampToEdge, None)))];
        let bindings = gpu.bind(&self.pipeline.get_bind_group_layout(0), &resources);
        Self { pipeline: self.pipeline.clone(), bindings }
    }

    pub fn draw(&self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::TextureView) {
        let mut pass = render_pass(encoder, &[target], None, None);
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.draw(0..3, 0..1);
    }

    /// A frame that ends with this pass.
    pub fn after(self, gpu: &Gpu, before: impl Fn(&mut wgpu::CommandEncoder) + 'static) -> Frame {
        let target = gpu.target(gpu.size, Rgba8Unorm, 1);
        Frame::new(Output::Image(target.clone()), move |encoder| {
            before(encoder);
            self.draw(encoder, &target);
        })
    }
}

fn two_textures(gpu: &Gpu, entry: &str, [first, second]: [wgpu::TextureView; 2]) -> Frame {
    let sampler = gpu.sampler(Repeat, None);
    let resources = [
        (0, gpu.view()),
        (1, TextureView(&first)),
        (2, TextureView(&second)),
        (3, Sampler(&sampler)),
    ];
    Screen::new(gpu, &gpu.shader(SHADER), entry, &resources).after(gpu, |_| {})
}

/// Random words, of which `keep` are kept and `set` are set, so that floats are ordinary numbers.
fn noise(gpu: &Gpu, format: TextureFormat, [keep, set]: [u32; 2]) -> wgpu::TextureView {
    let descriptor = texture([gpu.pick(1024, 128); 2], format, TextureUsages::TEXTURE_BINDING);
    let (mut random, bytes) =
        (fastrand::Rng::with_seed(3), format.theoretical_memory_footprint(descriptor.size));
    let words: Vec<u32> = untimed(|| (0..bytes / 4).map(|_| random.u32(..) & keep | set).collect());
    let texture = gpu.device.create_texture_with_data(
        &gpu.queue,
        &descriptor,
        Default::default(),
        bytemuck::cast_slice(&words),
    );
    texture.create_view(&Default::default())
}

const ANY: [u32; 2] = [!0, 0];

pub fn narrow_formats(gpu: &Gpu) -> Frame {
    two_textures(gpu, "upright", [R8Unorm, Rg8Snorm].map(|format| noise(gpu, format, ANY)))
}

pub fn float_formats(gpu: &Gpu) -> Frame {
    let halves = [0x07ff_07ff, 0x3000_3000];
    two_textures(gpu, "upright", [Rg16Float, Rgba16Float].map(|format| noise(gpu, format, halves)))
}

pub fn packed_formats(gpu: &Gpu) -> Frame {
    two_textures(
        gpu,
        "upright",
        [noise(gpu, Rgb10a2Unorm, ANY), noise(gpu, Rg11b10Ufloat, [0x0fc3_f87f, 0x6018_0300])],
    )
}

pub fn compressed(gpu: &Gpu) -> Frame {
    two_textures(
        gpu,
        "upright",
        [Bc1RgbaUnorm, Bc3RgbaUnormSrgb].map(|format| noise(gpu, format, ANY)),
    )
}

/// Trilinear sampling across the grain of memory.
pub fn rotated(gpu: &Gpu) -> Frame {
    two_textures(
        gpu,
        "rotated",
        [1, 2].map(|seed| gpu.pattern(gpu.pick(2048, 128), Rgba8Unorm, seed)),
    )
}

/// Ground at a grazing angle, with up to eight probes.
pub fn anisotropic(gpu: &Gpu) -> Frame {
    let mesh = Mesh::surface(gpu, [32; 2], geometry::hills);
    let pipeline = gpu.render_pipeline(
        &gpu.shader(SHADER),
        Pipeline { fragment: Some("ground"), ..mesh_state() },
    );
    let [first, second] = [1, 2].map(|seed| gpu.pattern(gpu.pick(1024, 128), Rgba8Unorm, seed));
    let sampler = gpu
        .device
        .create_sampler(&wgpu::SamplerDescriptor { anisotropy_clamp: 8, ..trilinear(Repeat) });
    let resources = [
        (0, gpu.view()),
        (1, TextureView(&first)),
        (2, TextureView(&second)),
        (3, Sampler(&sampler)),
    ];
    single_pass(gpu, pipeline, &resources, move |pass| mesh.draw(pass, 1))
}

/// A mirror in front of the sky that it reflects.
pub fn cube_map(gpu: &Gpu) -> Frame {
    let side = gpu.pick(512, 64);
    let mut descriptor = texture([side; 2], Rgba8Unorm, TextureUsages::TEXTURE_BINDING);
    (descriptor.size.depth_or_array_layers, descriptor.mip_level_count) = (6, side.ilog2() + 1);
    let faces: Vec<u8> = untimed(|| (0..6).flat_map(|face| waves(side, 4, face % 2)).collect());
    let sky =
        gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), &faces);
    let sky = sky.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::Cube),
        ..Default::default()
    });
    let (module, sampler) = (gpu.shader(SHADER), gpu.sampler(ClampToEdge, None));
    let resources = [(0, gpu.view()), (3, Sampler(&sampler)), (4, TextureView(&sky))];

    let state = Pipeline { vertex: "fullscreen", fragment: Some("backdrop"), ..Default::default() };
    let states = [state, Pipeline { fragment: Some("mirror"), depth: false, ..mesh_state() }];
    let [backdrop, mirror] = states.map(|state| {
        let pipeline = gpu.render_pipeline(&module, state);
        (gpu.bind(&pipeline.get_bind_group_layout(0), &resources), pipeline)
    });
    let mesh = Mesh::surface(gpu, [64, 32], |u, v| geometry::torus(u, v) * 2.0);
    let target = gpu.target(gpu.size, Rgba8Unorm, 1);
    Frame::new(Output::Image(target.clone()), move |encoder| {
        let mut pass = render_pass(encoder, &[&target], None, None);
        pass.set_pipeline(&backdrop.1);
        pass.set_bind_group(0, &backdrop.0, &[]);
        pass.draw(0..3, 0..1);
        pass.set_pipeline(&mirror.1);
        pass.set_bind_group(0, &mirror.0, &[]);
        mesh.draw(&mut pass, 1);
    })
}
