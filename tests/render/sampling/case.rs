//! One texture function on one view of a random texture, for each pixel of a small target.

use std::{array, ops::Range};

use fastrand::Rng;
use wgpu::{
    AddressMode::*,
    BindingResource, BindingType, FilterMode, MipmapFilterMode, SamplerBindingType,
    SamplerBorderColor::*,
    SamplerDescriptor, TextureAspect, TextureFormat, TextureSampleType,
    TextureViewDimension::{self, *},
};

use super::model::{Level, Sampling};
use crate::{
    canvas::{Canvas, Size, State, WHOLE_TARGET},
    checks::{COMPARISONS, check_each, everywhere},
    formats::{Model, Scalar},
    resources::{describe, part},
    support::Gpu,
};

const SIZE: Size = [16, 12];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Function {
    Sample,
    Bias,
    Level,
    Grad,
    ClampToEdge,
    Gather(usize),
    Compare,
    CompareLevel,
    GatherCompare,
}

/// One pixel's operands.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub coordinate: [f32; 4],
    /// How the coordinate changes across the quad, and down it.
    pub sides: [[f32; 4]; 2],
    /// Or the bias.
    pub level: f32,
    pub reference: f32,
    pub layer: i32,
}

impl Lookup {
    fn words(&self) -> [[f32; 4]; 4] {
        let rest = [self.level, self.reference, f32::from_bits(self.layer as u32), 0.0];
        [self.coordinate, self.sides[0], self.sides[1], rest]
    }
}

#[derive(Debug)]
pub struct Case {
    pub seed: u64,
    pub function: Function,
    pub dimension: TextureViewDimension,
    /// The view's. The texture's has no sRGB suffix.
    pub format: TextureFormat,
    pub size: [u32; 3],
    /// What the view shows.
    pub levels: Range<u32>,
    pub layers: Range<u32>,
    pub sampler: SamplerDescriptor<'static>,
    pub offset: Option<[i32; 3]>,
    /// Operands are NaN, infinite or huge, and all that the view shows is one colour.
    pub is_wild: bool,
}

fn random_sampler(random: &mut Rng) -> SamplerDescriptor<'static> {
    let [address_mode_u, address_mode_v, address_mode_w] = array::from_fn(|_| {
        random
            .choice([Repeat, Repeat, MirrorRepeat, ClampToEdge, ClampToEdge, ClampToBorder])
            .unwrap()
    });
    let anisotropy_clamp = random.choice([1, 1, 1, 1, 1, 3, 16]).unwrap();
    let [magnify, minify, mipmap] = array::from_fn(|_| anisotropy_clamp > 1 || random.u8(..3) > 0);
    let filter = |is_linear| if is_linear { FilterMode::Linear } else { FilterMode::Nearest };
    SamplerDescriptor {
        label: None,
        address_mode_u,
        address_mode_v,
        address_mode_w,
        mag_filter: filter(magnify),
        min_filter: filter(minify),
        mipmap_filter: if mipmap { MipmapFilterMode::Linear } else { MipmapFilterMode::Nearest },
        lod_min_clamp: random.choice([0.0, 0.0, 0.0, 0.75]).unwrap(),
        lod_max_clamp: random.choice([32.0, 32.0, 1.25]).unwrap(),
        compare: None,
        anisotropy_clamp,
        border_color: random.choice([TransparentBlack, OpaqueBlack, OpaqueWhite, Zero]),
    }
}

impl Case {
    pub fn random(
        seed: u64,
        function: Function,
        dimension: TextureViewDimension,
        format: TextureFormat,
    ) -> Self {
        let random = &mut Rng::with_seed(seed);
        let [width, height, depth] =
            array::from_fn(|_| random.choice([1, 2, 7, 8, 13, 16, 22]).unwrap());
        let (size, layers) = match dimension {
            D1 => ([width, 1, 1], 0..1),
            D2 => ([width, height, 3], 1..2),
            D2Array => ([width, height, 5], 1..4),
            Cube => ([width, width, 8], 1..7),
            CubeArray => ([width, width, 14], 1..13),
            D3 => ([width, height, depth], 0..1),
        };
        let most = describe(format, size).size.max_mips(dimension.compatible_texture_dimension());
        let first = random.u32(..most.min(2));
        let levels = first..random.choice([most, most, most, most - 1, 0]).unwrap().max(first + 1);

        let mut sampler = random_sampler(random);
        if matches!(function, Function::Compare | Function::CompareLevel | Function::GatherCompare)
        {
            sampler.compare = Some(COMPARISONS[seed as usize % 8]);
        }
        if Scalar::of(format) != Scalar::F32 {
            let filters = SamplerDescriptor::default();
            sampler = SamplerDescriptor {
                address_mode_u: sampler.address_mode_u,
                border_color: sampler.border_color,
                ..filters
            };
        }
        let takes_offset =
            matches!(dimension, D2 | D2Array | D3) && function != Function::ClampToEdge;
        let offset = (takes_offset && random.bool()).then(|| array::from_fn(|_| random.i32(-8..8)));
        Self {
            seed,
            function,
            dimension,
            format,
            size,
            levels,
            layers,
            sampler,
            offset,
            is_wild: false,
        }
    }

    fn is_cube(&self) -> bool {
        matches!(self.dimension, Cube | CubeArray)
    }

    fn lookups(&self) -> Vec<Lookup> {
        let mut lookups = Vec::new();
        for (x, y) in (0..SIZE[1]).flat_map(|y| (0..SIZE[0]).map(move |x| (x, y))) {
            let quad = &mut Rng::with_seed(self.seed << 16 | u64::from((y / 2) << 8 | (x / 2)));
            // On a grid, so that differences within the quad are exact.
            let mut vector =
                |reach: i32| array::from_fn(|_| quad.i32(-reach..=reach) as f32 / 65536.0);
            let (corner, reach): ([f32; 4], _) = (vector(150_000), 600 << ((x / 2 + y / 2) % 8));
            let sides: [[f32; 4]; 2] = [vector(reach), vector(reach >> (y / 2 % 3))];
            let coordinate = array::from_fn(|axis| {
                corner[axis] + sides[0][axis] * (x % 2) as f32 + sides[1][axis] * (y % 2) as f32
            });
            let own = &mut Rng::with_seed(quad.u64(..) + u64::from(y % 2 * 2 + x % 2));
            let level = own.f32() * 6.0 - 2.0;
            let mut lookup = Lookup {
                coordinate,
                sides,
                level: if self.format.has_depth_aspect() { level.round() } else { level },
                reference: f32::from(own.i8(-1..=9)) / 8.0,
                layer: own.i32(-1..=3),
            };
            if self.is_wild {
                let wild = [
                    f32::NAN,
                    f32::INFINITY,
                    -f32::INFINITY,
                    3e38,
                    -1e10,
                    0.0,
                    -1e-40,
                    -1e-9,
                    1.0,
                    0.3,
                ];
                let vectors = lookup.sides.iter_mut().chain([&mut lookup.coordinate]).flatten();
                vectors
                    .chain([&mut lookup.level])
                    .for_each(|value| *value = own.choice(wild).unwrap());
                lookup.layer = own.i32(..);
            }
            lookups.push(lookup);
        }
        lookups
    }

    fn shader(&self) -> String {
        let (kind, axes) = match self.dimension {
            D1 => ("1d", "x"),
            D2 => ("2d", "xy"),
            D2Array => ("2d_array", "xy"),
            Cube => ("cube", "xyz"),
            CubeArray => ("cube_array", "xyz"),
            D3 => ("3d", "xyz"),
        };
        let (scalar, is_depth) = (Scalar::of(self.format), self.format.has_depth_aspect());
        let ty = if is_depth { format!("depth_{kind}") } else { format!("{kind}<{scalar}>") };
        let sampler = if self.sampler.compare.is_some() { "sampler_comparison" } else { "sampler" };
        let layer = if kind.ends_with("array") { ", own.layer" } else { "" };
        let (name, operands) = match self.function {
            Function::Sample => ("Sample(", String::new()),
            Function::Bias => ("SampleBias(", ", own.level".into()),
            Function::Level if is_depth => ("SampleLevel(", ", i32(own.level)".into()),
            Function::Level => ("SampleLevel(", ", own.level".into()),
            Function::Grad => ("SampleGrad(", format!(", own.x.{axes}, own.y.{axes}")),
            Function::ClampToEdge => ("SampleBaseClampToEdge(", String::new()),
            Function::Gather(_) if is_depth => ("Gather(", String::new()),
            Function::Gather(channel) => (&*format!("Gather({channel}, "), String::new()),
            Function::Compare => ("SampleCompare(", ", own.reference".into()),
            Function::CompareLevel => ("SampleCompareLevel(", ", own.reference".into()),
            Function::GatherCompare => ("GatherCompare(", ", own.reference".into()),
        };
        let offset = self
            .offset
            .map(|[x, y, z]| format!(", vec3i({x}, {y}, {z}).{axes}"))
            .unwrap_or_default();
        format!(
            "struct Lookup {{ at: vec4f, x: vec4f, y: vec4f, level: f32, reference: f32, layer: i32 }}
            @group(0) @binding(0) var image: texture_{ty};
            @group(0) @binding(1) var how: {sampler};
            @group(0) @binding(2) var<storage> lookups: array<Lookup>;
            @fragment fn fragment(in: Varyings) -> @location(0) vec4u {{
                let own = lookups[u32(in.position.y) * {} + u32(in.position.x)];
                return bitcast<vec4u>(vec4(texture{name}image, how, own.at.{axes}{layer}{operands}{offset})));
            }}",
            SIZE[0]
        )
    }

    fn descriptor(&self) -> wgpu::TextureDescriptor<'_> {
        let mut descriptor = wgpu::TextureDescriptor {
            dimension: self.dimension.compatible_texture_dimension(),
            mip_level_count: self.levels.end,
            view_formats: std::slice::from_ref(&self.format),
            ..describe(self.format.remove_srgb_suffix(), self.size)
        };
        descriptor
            .usage
            .set(wgpu::TextureUsages::RENDER_ATTACHMENT, self.format.has_depth_aspect());
        descriptor
    }

    /// The bytes of each of the texture's levels, and the levels that the view shows. Depths are
    /// bytes that count eighths, and stencil is as `R8Uint`.
    fn contents(&self) -> (Vec<Vec<u8>>, Vec<Level>) {
        let random = &mut Rng::with_seed(self.seed);
        let is_color = self.format.has_color_aspect();
        let model = Model::new(if is_color { self.format } else { TextureFormat::R8Uint });
        let mut texels = |count| match self.format.has_depth_aspect() {
            true => (0..count).map(|_| random.u8(..=8)).collect(),
            false => model.tame_texels(random, count),
        };
        let (plain, mut shown) = (texels(1), Vec::new());
        let level = |index| {
            let extent = self.descriptor().mip_level_size(index).unwrap();
            let area = (extent.width * extent.height) as usize;
            let mut bytes: Vec<u8> = texels(area * extent.depth_or_array_layers as usize);
            let slices = if self.dimension == D3 {
                0..extent.depth_or_array_layers
            } else {
                self.layers.clone()
            };
            if self.levels.contains(&index) {
                let seen = &mut bytes[slices.start as usize * area * model.bytes..]
                    [..slices.len() * area * model.bytes];
                if self.is_wild {
                    seen.copy_from_slice(&plain.repeat(slices.len() * area));
                }
                let depth = |[eighths, ..]: [f64; 4]| match self.format {
                    TextureFormat::Depth16Unorm => [(eighths / 8.0 * 65535.0).round() / 65535.0; 4],
                    _ => [eighths / 8.0; 4],
                };
                let texels = model.decode_all(seen).into_iter();
                shown.push(Level {
                    size: [extent.width, extent.height, slices.len() as u32].map(i64::from),
                    texels: texels
                        .map(
                            |texel| {
                                if self.format.has_depth_aspect() { depth(texel) } else { texel }
                            },
                        )
                        .collect(),
                });
            }
            bytes
        };
        ((0..self.levels.end).map(level).collect(), shown)
    }

    fn upload(&self, gpu: &Gpu, levels: &[Vec<u8>]) -> wgpu::TextureView {
        let texture = gpu.device.create_texture(&self.descriptor());
        if self.format.has_depth_aspect() {
            draw_depths(gpu, &texture, levels);
        } else {
            (0..).zip(levels).for_each(|(level, bytes)| gpu.fill_level(&texture, level, bytes));
        }
        let aspect = if self.format.has_depth_aspect() {
            TextureAspect::DepthOnly
        } else {
            TextureAspect::All
        };
        texture.create_view(&wgpu::TextureViewDescriptor {
            format: self.format.aspect_specific_format(aspect),
            dimension: Some(self.dimension),
            aspect,
            base_mip_level: self.levels.start,
            base_array_layer: self.layers.start,
            array_layer_count: Some(self.layers.len() as u32),
            ..Default::default()
        })
    }

    fn layout(&self, gpu: &Gpu) -> wgpu::BindGroupLayout {
        let features = Some(gpu.device.features());
        let sample_type =
            self.format.sample_type(None, features).unwrap_or(TextureSampleType::Depth);
        let types = [
            BindingType::Texture {
                sample_type,
                view_dimension: self.dimension,
                multisampled: false,
            },
            BindingType::Sampler(match Scalar::of(self.format) {
                _ if self.sampler.compare.is_some() => SamplerBindingType::Comparison,
                Scalar::F32 => SamplerBindingType::Filtering,
                _ => SamplerBindingType::NonFiltering,
            }),
            BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: true },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
        ];
        let visibility = wgpu::ShaderStages::FRAGMENT;
        let entry =
            |(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let entries = &(0..).zip(types).map(entry).collect::<Vec<_>>();
        gpu.device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
    }

    fn run(&self, gpu: &Gpu, levels: &[Vec<u8>], lookups: &[Lookup]) -> Vec<[u32; 4]> {
        let (view, sampler) = (self.upload(gpu, levels), gpu.device.create_sampler(&self.sampler));
        let buffer = gpu.storage(&lookups.iter().map(Lookup::words).collect::<Vec<_>>());
        let resources = [
            BindingResource::TextureView(&view),
            BindingResource::Sampler(&sampler),
            buffer.as_entire_binding(),
        ];
        let group_layout = self.layout(gpu);
        let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&group_layout)],
            ..Default::default()
        });
        let canvas = Canvas::with_formats(gpu, SIZE, &[TextureFormat::Rgba32Uint]);
        let pipeline = canvas.pipeline(State {
            fragment: Some(&self.shader()),
            layout: Some(&layout),
            ..Default::default()
        });
        canvas.pass(|pass| {
            pass.set_bind_group(0, &gpu.group(&group_layout, &resources), &[]);
            canvas.draw(pass, &pipeline, &WHOLE_TARGET);
        });
        canvas.pixels()
    }

    pub fn check(&self) {
        let ((bytes, levels), lookups) = (self.contents(), self.lookups());
        let sampling = Sampling {
            levels: &levels,
            axes: self.dimension.compatible_texture_dimension() as usize + 1,
            is_cube: self.is_cube(),
            channels: if self.format.has_depth_aspect() {
                4
            } else {
                self.format.components().into()
            },
            clamps_reference: self.format == TextureFormat::Depth16Unorm,
            sampler: &self.sampler,
            offset: self.offset.unwrap_or_default(),
        };
        let gathers = matches!(self.function, Function::Gather(_) | Function::GatherCompare);
        let tame = Lookup {
            coordinate: [0.5; 4],
            sides: [[0.01; 4]; 2],
            level: 0.0,
            reference: 0.0,
            layer: 0,
        };
        let expected = |&lookup: &Lookup| {
            let lookup =
                if self.is_wild { Lookup { reference: lookup.reference, ..tame } } else { lookup };
            let range = sampling.evaluate(self.function, &lookup);
            (if self.format.has_depth_aspect() && !gathers { [range[0]; 4] } else { range }, lookup)
        };
        let tolerance = match self.format {
            format if format.is_srgb() => 4e-4,
            // These are mixed in 8.8 fixed point, and each of up to four steps may drop its last bit.
            TextureFormat::Rgba8Unorm | TextureFormat::Bgra8Unorm => 4.0 / 65280.0,
            _ => 2e-6,
        };
        let actual = everywhere(self, |gpu| self.run(gpu, &bytes, &lookups)).into_iter();
        let actual: Vec<_> = actual.map(|bits| Scalar::of(self.format).values(bits)).collect();
        let expected: Vec<_> = lookups.iter().map(expected).collect();
        check_each(self, &actual, &expected, |actual, (range, _)| {
            actual.iter().zip(range).all(|(value, [least, most])| {
                (least - tolerance..=most + tolerance).contains(value)
            })
        });
    }
}

/// Most depth formats can't be copied to.
fn draw_depths(gpu: &Gpu, texture: &wgpu::Texture, levels: &[Vec<u8>]) {
    let fragment = Some(
        "@group(0) @binding(0) var<storage> eighths: array<u32>;
        @fragment fn fragment(in: Varyings) -> @builtin(frag_depth) f32 {
            return f32(eighths[u32(dot(floor(in.position.xy), in.first.xy) + in.first.z)]) / 8.0;
        }",
    );
    let canvas = Canvas::with_formats(gpu, [1, 1], &[]).with_depth_stencil(texture.format());
    let depth_compare = wgpu::CompareFunction::Always;
    let pipeline = canvas.pipeline(State { fragment, depth_compare, ..Default::default() });
    let mut encoder = gpu.encoder();
    for (level, bytes) in (0..).zip(levels) {
        let size = texture.size().mip_level_size(level, texture.dimension());
        let buffer = gpu.storage(&bytes.iter().map(|&byte| u32::from(byte)).collect::<Vec<_>>());
        let group = gpu.group(&pipeline.get_bind_group_layout(0), &[buffer.as_entire_binding()]);
        for layer in 0..size.depth_or_array_layers {
            let view = &part(texture, level, layer);
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                    view,
                    depth_ops: Some(Default::default()),
                    stencil_ops: None,
                }),
                ..Default::default()
            });
            let strides = [1, size.width, layer * size.width * size.height, 0].map(|at| at as f32);
            pass.set_bind_group(0, &group, &[]);
            canvas.draw(
                &mut pass,
                &pipeline,
                &WHOLE_TARGET.map(|[position, _]| [position, strides]),
            );
        }
    }
    gpu.queue.submit([encoder.finish()]);
}
