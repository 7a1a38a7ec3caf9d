//! Seeded draws and dispatches whose every number may be anything, between guard pages.
//!
//! Guards catch an access outside a resource. Buffers are also bound in the middle of margins,
//! which must neither change nor change the picture.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use wgpu::{
    BindingResource, BufferUsages as Usage, PrimitiveTopology as Topology, TextureFormat::*,
    TextureViewDimension as Dimension, util::DeviceExt,
};
use yardstick::gpu::render_pass;

use crate::{
    allocator::{GUARDED_BLOCKS, GUARDS},
    child::isolated_under,
    rig::Rig,
    support::Gpu,
};

const SEEDS: u64 = 15;
const DRAWS: usize = 24;
const SIZE: [u32; 2] = [128, 37];
/// In words.
const MARGIN: usize = 8;

#[test]
fn behind_wgpus_checks_of_indirect_arguments() {
    isolated_under(&[GUARDS, "WGPU_VALIDATION_INDIRECT_CALL=1"], || check(0));
}

#[test]
fn with_indirect_arguments_unchecked() {
    isolated_under(&[GUARDS, "WGPU_VALIDATION_INDIRECT_CALL=0"], || check(1 << 32));
}

/// `WILD_SEEDS` in the environment asks for a longer run.
fn check(first: u64) {
    let count = std::env::var("WILD_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let rigs: Vec<Rig> = Gpu::every_target().into_iter().map(Rig::on).collect();
    let mut drawn = 0;
    for seed in first..first + count {
        eprintln!("seed {seed}");
        let run = |(rig, margin)| Case::new(rig, seed, margin).run();
        let pictures: Vec<Vec<u32>> =
            rigs.iter().zip((1..).map(|n| n * 0x0f0f_0f0f)).map(run).collect();
        for (rig, picture) in rigs.iter().zip(&pictures) {
            assert!(*picture == pictures[0], "seed {seed} differs on {}", rig.gpu.name);
        }
        drawn += u64::from(pictures[0].iter().any(|&pixel| pixel != pictures[0][0]));
    }
    assert!(2 * drawn > count, "only {drawn} pictures show anything");
    assert!(GUARDED_BLOCKS.load(Relaxed) as u64 > 10 * count);
}

struct Case<'a> {
    rig: &'a Rig,
    seed: u64,
    random: Rng,
    /// The word that fills margins.
    margin: u32,
}

/// A range of a buffer, which has margins or else is all of it.
struct Bound {
    buffer: wgpu::Buffer,
    bytes: std::ops::Range<u64>,
}

impl Bound {
    fn slice(&self) -> wgpu::BufferSlice<'_> {
        self.buffer.slice(self.bytes.clone())
    }

    fn binding(&self) -> BindingResource<'_> {
        let size = wgpu::BufferSize::new(self.bytes.end - self.bytes.start);
        BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.buffer,
            offset: self.bytes.start,
            size,
        })
    }
}

impl<'a> Case<'a> {
    fn new(rig: &'a Rig, seed: u64, margin: u32) -> Self {
        Self { rig, seed, random: Rng::with_seed(seed), margin }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Small, near a power of two, where products wrap, or anything.
    fn integer(&mut self) -> u32 {
        match self.random.u8(..8) {
            0..4 => self.random.u32(..24),
            4 => self.random.u32(..300),
            5 => !self.random.u32(..24),
            6 => (1u32 << self.random.u32(8..32)) + self.random.u32(..5) - 2,
            _ => self.random.u32(..),
        }
    }

    fn float(&mut self) -> f32 {
        let magnitude = match self.random.u8(..12) {
            0 => self.pick(&[f32::NAN, f32::INFINITY, f32::MAX, 1e-40, 0.0, 1.0]),
            1 => f32::from_bits(self.random.u32(..)),
            2 => self.integer() as f32,
            _ => self.random.f32() * 1.5,
        };
        magnitude.copysign(self.pick(&[1.0, 1.0, -1.0]))
    }

    fn word(&mut self) -> u32 {
        if self.random.bool() { self.integer() } else { self.float().to_bits() }
    }

    /// At least `least` words.
    fn buffer(&mut self, least: usize, usage: Usage, word: fn(&mut Self) -> u32) -> Bound {
        // Half are of a length that puts the guard right behind them.
        let count = least + self.random.usize(..60);
        let count = self.pick(&[count, count.next_multiple_of(16) + 12]);
        let margin = vec![self.margin; self.pick(&[0, MARGIN])];
        let words = [margin.clone(), (0..count).map(|_| word(self)).collect(), margin.clone()];
        let start = 4 * margin.len() as u64;
        let buffer = self.rig.buffer(&words.concat(), usage | Usage::COPY_SRC);
        Bound { buffer, bytes: start..start + 4 * count as u64 }
    }

    fn texture(
        &mut self,
        view: Dimension,
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureView {
        let (block, _) = format.block_dimensions();
        let [width, height, depth] = [(); 3].map(|()| self.pick(&[1, 2, 3, 4, 7, 16]));
        let [width, height] = [width * block, height * block];
        let (height, depth_or_array_layers) = match view {
            Dimension::D2 => (height, 1),
            Dimension::Cube => (width, 6),
            Dimension::CubeArray => (width, 12),
            _ => (height, depth),
        };
        let size = wgpu::Extent3d { width, height, depth_or_array_layers };
        let dimension = view.compatible_texture_dimension();
        let is_sampled = usage == wgpu::TextureUsages::TEXTURE_BINDING;
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: if is_sampled {
                self.random.u32(1..=size.max_mips(dimension))
            } else {
                1
            },
            sample_count: 1,
            dimension,
            format,
            usage,
            view_formats: &[],
        };
        let mut texels = vec![0; 1 << 17];
        self.random.fill(&mut texels);
        let Rig { gpu: Gpu { device, queue, .. }, .. } = self.rig;
        let texture =
            device.create_texture_with_data(queue, &descriptor, Default::default(), &texels);
        texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(view),
            ..Default::default()
        })
    }

    fn sampler(&mut self) -> wgpu::Sampler {
        use wgpu::{AddressMode::*, FilterMode, MipmapFilterMode};
        let [address_mode_u, address_mode_v, address_mode_w] =
            [(); 3].map(|()| self.pick(&[ClampToEdge, Repeat, MirrorRepeat, ClampToBorder]));
        let [magnify, minify, mix] = [(); 3].map(|()| self.random.u8(..4) > 0);
        let filter = |is_linear| if is_linear { FilterMode::Linear } else { FilterMode::Nearest };
        self.rig.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u,
            address_mode_v,
            address_mode_w,
            mag_filter: filter(magnify),
            min_filter: filter(minify),
            mipmap_filter: if mix { MipmapFilterMode::Linear } else { MipmapFilterMode::Nearest },
            lod_max_clamp: self.pick(&[1.5, 32.0, f32::MAX]),
            anisotropy_clamp: if magnify && minify && mix { self.pick(&[1, 16]) } else { 1 },
            border_color: Some(wgpu::SamplerBorderColor::OpaqueWhite),
            ..Default::default()
        })
    }

    /// Returns the picture. What the dispatches write depends on their order.
    fn run(mut self) -> Vec<u32> {
        let rig = self.rig;
        // The shader's type, and how it is sampled and loaded at `f` and `n`.
        let (dimension, kind, place, axes, texel) = [
            (Dimension::D2, "2d", "f.xy", "xy", "n.xy"),
            (Dimension::D2Array, "2d_array", "f.xy, n.z", "xy", "n.xy, n.z"),
            (Dimension::D3, "3d", "f.xyz", "xyz", "n.xyz"),
            (Dimension::Cube, "cube", "f.xyz", "xyz", ""),
            (Dimension::CubeArray, "cube_array", "f.xyz, n.z", "xyz", ""),
        ][self.seed as usize % 5];
        let load = if texel.is_empty() {
            "vec4f()".into()
        } else {
            format!("textureLoad(image, {texel}, n.w)")
        };
        let (stored, stored_name) = self.pick(&[
            (R8Unorm, "r8unorm"),
            (Rgba8Unorm, "rgba8unorm"),
            (Rgba32Float, "rgba32float"),
        ]);
        let source = [
            ("KIND", kind),
            ("PLACE", place),
            ("AXES", axes),
            ("LOAD", &load),
            ("STORED", stored_name),
        ]
        .iter()
        .fold(include_str!("wild.wgsl").to_owned(), |source, (from, to)| source.replace(from, to));
        let module = rig.shader(&source);

        let format =
            self.pick(&[R8Unorm, Rg8Unorm, Rgba8UnormSrgb, Rgba16Float, Rgba32Float, Bc1RgbaUnorm]);
        let image = self.texture(dimension, format, wgpu::TextureUsages::TEXTURE_BINDING);
        let (sampler, numbers) = (self.sampler(), self.buffer(64, Usage::STORAGE, Self::word));
        let shared = [
            (1, numbers.binding()),
            (2, BindingResource::TextureView(&image)),
            (3, BindingResource::Sampler(&sampler)),
        ];
        self.dispatch(&module, &shared, stored);
        self.draw(&module, &shared)
    }

    fn dispatch(
        &mut self,
        module: &wgpu::ShaderModule,
        shared: &[(u32, BindingResource)],
        stored: wgpu::TextureFormat,
    ) {
        let (rig, pipeline) = (self.rig, self.rig.compute_pipeline(module, "compute"));
        let written = [4, 4, 1].map(|least| self.buffer(least, Usage::STORAGE, Self::word));
        let canvas = self.texture(Dimension::D2Array, stored, wgpu::TextureUsages::STORAGE_BINDING);
        let mut resources = [shared, &[(4, BindingResource::TextureView(&canvas))]].concat();
        resources.extend((5..).zip(written.iter().map(Bound::binding)));
        rig.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &rig.bind(&pipeline.get_bind_group_layout(0), &resources), &[]);
            pass.dispatch_workgroups(3, 1, 1);
            for _ in 0..4 {
                let counts = [(); 3].map(|()| self.pick(&[0, 1, 1, 1, 2, 65536, 1 << 31, !0u32]));
                pass.dispatch_workgroups_indirect(&rig.buffer(&counts, Usage::INDIRECT), 0);
            }
        });
        for Bound { buffer, bytes } in &written {
            let mut margins = rig.words(buffer);
            margins.drain(bytes.start as usize / 4..bytes.end as usize / 4);
            assert!(margins.iter().all(|&word| word == self.margin), "a margin was written");
        }
    }

    fn pipeline(
        &mut self,
        module: &wgpu::ShaderModule,
        indices: wgpu::IndexFormat,
        samples: u32,
    ) -> wgpu::RenderPipeline {
        use wgpu::{PolygonMode::*, VertexFormat::*};
        let topology = [
            Topology::TriangleList,
            Topology::LineStrip,
            Topology::TriangleStrip,
            Topology::PointList,
            Topology::LineList,
        ][self.seed as usize / 3 % 5];
        let format = self.pick(&[Unorm8, Snorm8x2, Float16x2, Unorm16x4, Float32x3, Float32x4]);
        let attributes = [wgpu::VertexAttribute { format, offset: 0, shader_location: 1 }];
        let buffers = [
            Some(wgpu::VertexBufferLayout {
                array_stride: self.pick(&[16, 20]),
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x4],
            }),
            Some(wgpu::VertexBufferLayout {
                array_stride: self.pick(&[0, format.size().next_multiple_of(4), 24]),
                step_mode: wgpu::VertexStepMode::Instance,
                attributes: &attributes,
            }),
        ];
        let is_solid = matches!(topology, Topology::TriangleList | Topology::TriangleStrip);
        let bias = wgpu::DepthBiasState {
            constant: self.integer() as i32,
            slope_scale: self.float(),
            clamp: self.float(),
        };
        let blend = self.pick(&[None, Some(wgpu::BlendState::ALPHA_BLENDING)]);
        self.rig.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: Some("vertex"),
                compilation_options: Default::default(),
                buffers: &buffers,
            },
            primitive: wgpu::PrimitiveState {
                topology,
                strip_index_format: topology.is_strip().then_some(indices),
                unclipped_depth: self.random.bool(),
                polygon_mode: self.pick(&[Fill, Fill, Fill, Line, Point]),
                ..Default::default()
            },
            depth_stencil: Some(wgpu::DepthStencilState {
                format: Depth32Float,
                depth_write_enabled: Some(true),
                depth_compare: Some(
                    self.pick(&[wgpu::CompareFunction::LessEqual, wgpu::CompareFunction::Always]),
                ),
                stencil: Default::default(),
                bias: if is_solid && self.random.bool() { bias } else { Default::default() },
            }),
            multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some("fragment"),
                compilation_options: Default::default(),
                targets: &[Some(wgpu::ColorTargetState { blend, ..Rgba8Unorm.into() })],
            }),
            multiview_mask: None,
            cache: None,
        })
    }

    /// Anything that leaves little to draw: a job's total time has no limit.
    fn indirect_record(&mut self, indexed: bool) -> Vec<u32> {
        let (few, end) = (self.random.u32(..12), !self.random.u32(..12));
        let [count, instances, first, base, first_instance] = [(); 5].map(|()| self.integer());
        let [count, instances, first, first_instance] = match self.random.u8(..6) {
            0 => [count, 0, first, first_instance],
            1 => [0, instances, first, first_instance],
            2 => [count, 1, if indexed { first } else { end }, first_instance],
            3 => [3, instances, first, end],
            _ => [few, 2, first, first_instance],
        };
        let mut record = vec![count, instances, first];
        record.extend(indexed.then_some(base).into_iter().chain([first_instance]));
        record
    }

    fn set_viewport(&mut self, pass: &mut wgpu::RenderPass) {
        let [x, y] = [(); 2].map(|()| (self.float() * 20.0).clamp(-32768.0, 16383.0));
        let [width, height] = [(); 2].map(|()| (self.float() * 90.0).abs().clamp(0.0, 16384.0));
        let near = self.pick(&[0.0, 0.0, 0.5, 1.0]);
        pass.set_viewport(x, y, width, height, near, self.pick(&[near, 1.0]));
    }

    fn draw(
        &mut self,
        module: &wgpu::ShaderModule,
        resources: &[(u32, BindingResource)],
    ) -> Vec<u32> {
        let (rig, samples) = (self.rig, self.pick(&[1, 1, 2, 4, 8]));
        let index_format = self.pick(&[wgpu::IndexFormat::Uint16, wgpu::IndexFormat::Uint32]);
        let pipeline = self.pipeline(module, index_format, samples);
        let [color, depth] = [Rgba8Unorm, Depth32Float].map(|it| rig.target(SIZE, it, samples));
        let resolved = (samples > 1).then(|| rig.target(SIZE, Rgba8Unorm, 1));
        rig.submit(|encoder| {
            let mut pass = render_pass(encoder, &[&color], resolved.as_ref(), Some(&depth));
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &rig.bind(&pipeline.get_bind_group_layout(0), resources), &[]);
            for _ in 0..DRAWS {
                self.draw_once(&mut pass, index_format);
                self.set_viewport(&mut pass);
            }
        });
        rig.texels(&resolved.unwrap_or(color))
    }

    fn draw_once(&mut self, pass: &mut wgpu::RenderPass, index_format: wgpu::IndexFormat) {
        let (rig, kind) = (self.rig, self.random.u8(..6));
        // wgpu checks what it can of a direct draw, so those need buffers that are long enough.
        let least = if kind < 2 { 60 } else { 1 };
        for slot in 0..2 {
            let vertices = self.buffer(least, Usage::VERTEX, |case| case.float().to_bits());
            pass.set_vertex_buffer(slot, vertices.slice());
        }
        pass.set_index_buffer(
            self.buffer(least, Usage::INDEX, Self::integer).slice(),
            index_format,
        );
        let indexed = kind % 2 == 1;
        let records: Vec<u32> = (0..3).flat_map(|_| self.indirect_record(indexed)).collect();
        let records = &rig.buffer(&records, Usage::INDIRECT);
        let count = &rig.buffer(&[self.integer()], Usage::INDIRECT);
        match kind {
            0 => pass.draw(self.random.u32(..6)..12, 0..2),
            1 => pass.draw_indexed(self.random.u32(..30)..48, self.integer() as i32, 1..2),
            2 => pass.multi_draw_indirect(records, 0, 3),
            3 => pass.multi_draw_indexed_indirect(records, 0, 3),
            4 => pass.multi_draw_indirect_count(records, 0, count, 0, 3),
            _ => pass.multi_draw_indexed_indirect_count(records, 0, count, 0, 3),
        }
    }
}
