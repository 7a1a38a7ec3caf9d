//! Random pipelines in one pass, against a model of all that happens to a sample after the shader:
//! masks, stencil, depth, blending, occlusion queries and the resolve. Whether tests run early or
//! late must make no difference.

use std::array;

use fastrand::Rng;
use wgpu::{
    ColorWrites, CompareFunction, LoadOp, Operations, RenderPass, StencilFaceState,
    StencilOperation::{self, *},
    StencilState, StoreOp, TextureAspect, TextureFormat,
};

use crate::{
    canvas::{Canvas, Rgba, SUBTRACT, Size, State, stored},
    checks::{COMPARISONS, check_each, everywhere, passes},
    exact::{self, Triangle},
    formats::DEPTH_FORMATS,
    support::Gpu,
};

const SIZE: Size = [71, 21];
const PIXELS: usize = (SIZE[0] * SIZE[1]) as usize;
const DRAWS: usize = 8;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Shader {
    Plain,
    Discards,
    WritesDepth,
    WritesMask,
    /// Counts its invocations, which neither a failed test nor a later triangle may prevent.
    Counts,
}

impl Shader {
    fn source(self) -> String {
        let (output, statement) = match self {
            Self::Plain => ("", ""),
            Self::Discards => ("", "if bytes.r < 128 { discard; }"),
            Self::WritesDepth => {
                ("@builtin(frag_depth) depth: f32", "out.depth = f32(bytes.g) / 128.0 - 0.5;")
            }
            Self::WritesMask => ("@builtin(sample_mask) mask: u32", "out.mask = bytes.b;"),
            Self::Counts => ("", "atomicAdd(&counts[pixel.y * WIDTH + pixel.x], 1u);"),
        };
        format!(
            "const WIDTH = {}u;
            @group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
            struct Output {{ @location(0) color: vec4f, {output} }}
            @fragment fn fragment(in: Varyings) -> Output {{
                let bytes = vec4u(round(in.first * 255.0));
                let pixel = vec2u(in.position.xy);
                var out: Output;
                out.color = in.first;
                {statement}
                return out;
            }}",
            SIZE[0]
        )
    }
}

struct Draw {
    shader: Shader,
    state: State<'static>,
    stencil: StencilState,
    reference: u32,
    triangles: Vec<Triangle>,
}

#[derive(Clone, Copy)]
struct Sample {
    color: Rgba,
    depth: f32,
    stencil: u8,
}

fn apply(operation: StencilOperation, old: u8, reference: u8) -> u8 {
    match operation {
        Keep => old,
        Zero => 0,
        Replace => reference,
        Invert => !old,
        IncrementClamp => old.saturating_add(1),
        DecrementClamp => old.saturating_sub(1),
        IncrementWrap => old.wrapping_add(1),
        DecrementWrap => old.wrapping_sub(1),
    }
}

impl Draw {
    fn random(random: &mut Rng, format: TextureFormat, samples: u32) -> Self {
        use Shader::*;
        let shaders = [Plain, Plain, Plain, Discards, WritesDepth, WritesMask, Counts];
        let shader =
            random.choice(shaders).filter(|&it| it != WritesDepth || format.has_depth_aspect());
        let state = State {
            blend: random.bool().then_some(SUBTRACT),
            write_mask: if random.u8(..8) == 0 { ColorWrites::empty() } else { ColorWrites::ALL },
            depth_compare: random
                .choice(COMPARISONS)
                .filter(|_| format.has_depth_aspect())
                .unwrap_or(CompareFunction::Always),
            depth_write: random.u8(..4) > 0,
            sample_mask: if random.u8(..4) == 0 { random.u64(..) } else { !0 },
            alpha_to_coverage: samples > 1 && shader != Some(WritesMask) && random.u8(..5) == 0,
            ..Default::default()
        };
        let [front, back] = array::from_fn(|_| {
            let operations = [
                Keep,
                Zero,
                Replace,
                Invert,
                IncrementClamp,
                DecrementClamp,
                IncrementWrap,
                DecrementWrap,
            ];
            let [fail_op, depth_fail_op, pass_op] =
                array::from_fn(|_| random.choice(operations).unwrap());
            StencilFaceState {
                compare: random.choice(COMPARISONS).unwrap(),
                fail_op,
                depth_fail_op,
                pass_op,
            }
        });
        let [read_mask, write_mask] =
            array::from_fn(|_| random.choice([!0, !0, 0xff, 0x1a5, 3, 0]).unwrap());
        let has_stencil = format.has_stencil_aspect() && random.u8(..5) > 0;
        let mut triangles = [(3, 60), (40, 4)]
            .map(|(count, reach)| exact::scatter(random.u64(..), SIZE, count, reach))
            .concat();
        random.shuffle(&mut triangles);
        Self {
            shader: shader.unwrap_or(Plain),
            state,
            stencil: if has_stencil {
                StencilState { front, back, read_mask, write_mask }
            } else {
                Default::default()
            },
            reference: random.choice([0, 1, 2, 0xfe, 0xff, 0x101]).unwrap(),
            triangles,
        }
    }

    /// The samples that the shader's results leave covered.
    fn kept(&self, [red, _, blue, alpha]: Rgba, samples: u32) -> u32 {
        let by_shader = match self.shader {
            Shader::Discards if red < 128 => 0,
            Shader::WritesMask => blue.into(),
            _ => !0,
        };
        let share = if self.state.alpha_to_coverage { f64::from(alpha) / 255.0 } else { 1.0 };
        by_shader & ((1 << (share * f64::from(samples)).round() as u32) - 1)
    }

    /// Returns whether the sample passed.
    fn merge(&self, triangle: &Triangle, sample: &mut Sample) -> bool {
        let (color, old, reference) = (triangle[0].color, sample.stencil, self.reference as u8);
        let depth = match self.shader {
            Shader::WritesDepth => (f32::from(color[1]) / 128.0 - 0.5).clamp(0.0, 1.0),
            _ => triangle[0].depth,
        };
        let face =
            if exact::is_clockwise(triangle) { self.stencil.back } else { self.stencil.front };
        let [read, written] =
            [self.stencil.read_mask, self.stencil.write_mask].map(|mask| mask as u8);
        let (operation, passed) = match passes(face.compare, reference & read, old & read) {
            false => (face.fail_op, false),
            true if passes(self.state.depth_compare, depth, sample.depth) => (face.pass_op, true),
            true => (face.depth_fail_op, false),
        };
        sample.stencil = apply(operation, old, reference) & written | old & !written;
        if passed && self.state.depth_write {
            sample.depth = depth;
        }
        if passed && !self.state.write_mask.is_empty() {
            let under = if self.state.blend.is_some() { sample.color } else { [0; 4] };
            sample.color = array::from_fn(|channel| color[channel].saturating_sub(under[channel]));
        }
        passed
    }
}

pub struct Scene {
    seed: u64,
    format: TextureFormat,
    samples: u32,
    draws: Vec<Draw>,
    /// What the last pass does with its attachments.
    pub store: StoreOp,
    /// How many draws a pass has.
    pub per_pass: usize,
}

#[derive(PartialEq)]
pub struct Outcome {
    colors: Vec<[f64; 4]>,
    depths: Option<Vec<[f64; 4]>>,
    stencils: Option<Vec<[f64; 4]>>,
    resolved: Option<Vec<Rgba>>,
    counts: Vec<u32>,
    visible: Vec<u64>,
}

impl Scene {
    pub fn random(seed: u64, format: TextureFormat, samples: u32) -> Self {
        let random = &mut Rng::with_seed(seed);
        let draws = (0..DRAWS).map(|_| Draw::random(random, format, samples)).collect();
        Self { seed, format, samples, draws, store: StoreOp::Store, per_pass: DRAWS }
    }

    /// `interlude` follows each draw, with its index, and must change nothing.
    pub fn run(&self, gpu: &Gpu, interlude: impl Fn(&Canvas, &mut RenderPass, usize)) -> Outcome {
        let canvas = Canvas::multisampled(gpu, SIZE, &[TextureFormat::Rgba8Unorm], self.samples);
        let queries = gpu.queries(wgpu::QueryType::Occlusion, DRAWS as u32);
        let canvas = Canvas {
            occlusion: Some(queries.clone()),
            ..canvas.with_depth_stencil(self.format).resolving()
        };
        let counts = gpu.storage(&[0u32; PIXELS]);
        let record = |pass: &mut RenderPass, first: usize| {
            for (index, draw) in self.draws.iter().enumerate().skip(first).take(self.per_pass) {
                let (fragment, stencil) = (Some(&*draw.shader.source()), Some(&draw.stencil));
                let pipeline = canvas.pipeline(State { fragment, stencil, ..draw.state });
                if draw.shader == Shader::Counts {
                    let group = gpu
                        .group(&pipeline.get_bind_group_layout(0), &[counts.as_entire_binding()]);
                    pass.set_bind_group(0, &group, &[]);
                }
                pass.set_stencil_reference(draw.reference);
                pass.begin_occlusion_query(index as u32);
                canvas.draw(pass, &pipeline, &exact::vertices(SIZE, &draw.triangles));
                pass.end_occlusion_query();
                interlude(&canvas, pass, index);
            }
        };
        let (mut color, mut depth) =
            (stored(LoadOp::Clear(wgpu::Color::GREEN)), stored(LoadOp::Clear(0.5)));
        for first in (0..DRAWS).step_by(self.per_pass) {
            let store = if first + self.per_pass < DRAWS { StoreOp::Store } else { self.store };
            canvas.pass_with(
                Operations { store, ..color },
                Operations { store, ..depth },
                |pass| record(pass, first),
            );
            (color.load, depth.load) = (LoadOp::Load, LoadOp::Load);
        }

        // Through a copy, which must carry every sample of every aspect.
        let load = |texture: &wgpu::Texture, aspect| {
            let (copy, mut encoder) =
                (gpu.attachment(texture.format(), SIZE, self.samples), gpu.encoder());
            encoder.copy_texture_to_texture(
                texture.as_image_copy(),
                copy.as_image_copy(),
                texture.size(),
            );
            gpu.queue.submit([encoder.finish()]);
            gpu.load(&copy, aspect)
        };
        let depth = canvas.depth.as_ref().unwrap();
        Outcome {
            colors: load(&canvas.colors[0], TextureAspect::All),
            depths: self.format.has_depth_aspect().then(|| load(depth, TextureAspect::DepthOnly)),
            stencils: self
                .format
                .has_stencil_aspect()
                .then(|| load(depth, TextureAspect::StencilOnly)),
            resolved: canvas.resolved.first().map(|texture| gpu.texels(texture)),
            counts: gpu.read(&counts),
            visible: gpu.results(&queries, DRAWS as u32),
        }
    }

    pub fn check(&self, outcome: &Outcome) {
        let clear = Sample { color: [0, 255, 0, 255], depth: 0.5, stencil: 0 };
        let mut samples = vec![clear; PIXELS * self.samples as usize];
        let (mut counts, mut visible) = ([0; PIXELS], [0; DRAWS]);
        for (draw, visible) in self.draws.iter().zip(&mut visible) {
            for (triangle, pixel, mask) in exact::fragments(SIZE, self.samples, &draw.triangles) {
                let mask = mask & draw.state.sample_mask as u32;
                counts[pixel] += u32::from(draw.shader == Shader::Counts && mask != 0);
                for place in exact::covered(
                    self.samples,
                    pixel,
                    mask & draw.kept(triangle[0].color, self.samples),
                ) {
                    *visible |= u64::from(draw.merge(triangle, &mut samples[place]));
                }
            }
        }

        let case = |part| (part, self.seed, self.format, self.samples, self.store);
        check_each(case("invocations"), &outcome.counts, &counts, u32::eq);
        check_each(case("queries"), &outcome.visible, &visible, u64::eq);
        if let Some(resolved) = &outcome.resolved {
            let mean = |pixel: &[Sample]| -> [f64; 4] {
                array::from_fn(|at| {
                    pixel.iter().map(|it| f64::from(it.color[at])).sum::<f64>() / pixel.len() as f64
                })
            };
            let means: Vec<_> = samples.chunks(self.samples as usize).map(mean).collect();
            check_each(case("resolve"), resolved, &means, |bytes, mean| {
                bytes.iter().zip(mean).all(|(&byte, mean)| (f64::from(byte) - mean).abs() <= 0.5)
            });
        }
        if self.store == StoreOp::Discard {
            samples.fill(Sample { color: [0; 4], depth: 0.0, stencil: 0 });
        }
        let colors: Vec<_> = samples.iter().map(|sample| sample.color).collect();
        check_each(case("colour"), &outcome.colors, &colors, |actual, expected| {
            actual.map(|value| (value * 255.0).round() as u8) == *expected
        });
        if let Some(actual) = &outcome.depths {
            let depths: Vec<_> = samples.iter().map(|sample| f64::from(sample.depth)).collect();
            let step = if self.format == TextureFormat::Depth16Unorm { 1.0 / 65535.0 } else { 0.0 };
            check_each(case("depth"), actual, &depths, |actual, depth| {
                (actual[0] - depth).abs() <= 0.51 * step
            });
        }
        if let Some(actual) = &outcome.stencils {
            let stencils: Vec<_> = samples.iter().map(|sample| f64::from(sample.stencil)).collect();
            check_each(case("stencil"), actual, &stencils, |actual, &stencil| actual[0] == stencil);
        }
    }
}

fn check_every_format(first_seed: u64, samples: &[u32]) {
    let formats = DEPTH_FORMATS.into_iter().chain([TextureFormat::Stencil8]);
    for ((seed, format), &samples) in (first_seed..).zip(formats).zip(samples.iter().cycle()) {
        let scene = Scene { per_pass: 5, ..Scene::random(seed, format, samples) };
        scene.check(&everywhere((seed, format), |gpu| scene.run(gpu, |_, _, _| {})));
    }
}

#[test]
fn one_sample_in_every_depth_and_stencil_format() {
    check_every_format(0, &[1]);
    check_every_format(10, &[1]);
}

#[test]
fn several_samples_in_every_depth_and_stencil_format() {
    check_every_format(20, &[2, 8, 4, 4, 2, 8]);
}
