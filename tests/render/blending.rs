//! Blending and write masks, in each colour format.

use std::array;

use fastrand::Rng;
use wgpu::{
    BlendComponent,
    BlendFactor::{self, *},
    BlendOperation::{self, *},
    BlendState, ColorWrites,
    TextureFormat::{self, *},
};

use crate::{
    canvas::{Canvas, SUBTRACT, Size, State, Vertex},
    checks::everywhere,
    exact,
    formats::{self, FORMATS, Model},
    support::Gpu,
};

const SIZE: Size = [19, 13];
const CONSTANT: [f64; 4] = [0.2, 0.4, 0.8, 0.6];
const FACTORS: [BlendFactor; 17] = [
    Zero,
    One,
    Src,
    OneMinusSrc,
    SrcAlpha,
    OneMinusSrcAlpha,
    Dst,
    OneMinusDst,
    DstAlpha,
    OneMinusDstAlpha,
    SrcAlphaSaturated,
    Constant,
    OneMinusConstant,
    Src1,
    OneMinusSrc1,
    Src1Alpha,
    OneMinusSrc1Alpha,
];

/// The second source is the first one backwards.
const TWO_SOURCES: &str = "enable dual_source_blending;
    struct Sources { @location(0) @blend_src(0) a: vec4f, @location(0) @blend_src(1) b: vec4f }
    @fragment fn fragment(in: Varyings) -> Sources { return Sources(in.first, in.first.abgr); }";

fn component(
    src_factor: BlendFactor,
    dst_factor: BlendFactor,
    operation: BlendOperation,
) -> BlendComponent {
    BlendComponent { src_factor, dst_factor, operation }
}

fn blend(model: &Model, state: BlendState, src: [f64; 4], dst: [f64; 4]) -> [f64; 4] {
    array::from_fn(|channel| {
        let weight = |factor| match factor {
            Zero => 0.0,
            One => 1.0,
            Src => src[channel],
            OneMinusSrc => 1.0 - src[channel],
            SrcAlpha => src[3],
            OneMinusSrcAlpha => 1.0 - src[3],
            Dst => dst[channel],
            OneMinusDst => 1.0 - dst[channel],
            DstAlpha => dst[3],
            OneMinusDstAlpha => 1.0 - dst[3],
            SrcAlphaSaturated if channel == 3 => 1.0,
            SrcAlphaSaturated => src[3].min(1.0 - dst[3]),
            Constant => CONSTANT[channel],
            OneMinusConstant => 1.0 - CONSTANT[channel],
            Src1 => src[3 - channel],
            OneMinusSrc1 => 1.0 - src[3 - channel],
            Src1Alpha => src[0],
            OneMinusSrc1Alpha => 1.0 - src[0],
        };
        let weight = |factor| model.clamp(weight(factor));
        let part = if channel == 3 { state.alpha } else { state.color };
        let (src, dst) =
            (src[channel] * weight(part.src_factor), dst[channel] * weight(part.dst_factor));
        match part.operation {
            Add => src + dst,
            Subtract => src - dst,
            ReverseSubtract => dst - src,
            Min => src.min(dst),
            Max => src.max(dst),
        }
    })
}

/// Draws a random colour, at times outside 0..1, over each of a target's random texels.
fn check(
    gpu: &Gpu,
    format: TextureFormat,
    state: Option<BlendState>,
    write_mask: ColorWrites,
) -> Vec<u8> {
    let random = &mut Rng::with_seed(1);
    let canvas = Canvas::with_formats(gpu, SIZE, &[format]);
    let target = &canvas.colors[0];
    let model = Model::new(format);
    let before = model.tame_texels(random, (SIZE[0] * SIZE[1]) as usize);
    let mut vertices = exact::vertices(SIZE, &exact::one_per_pixel(1, SIZE));
    for [_, color] in &mut vertices {
        *color = array::from_fn(|_| f32::from(random.i16(-30..285)) / 255.0);
    }

    gpu.fill(target, &before);
    let parts = state.iter().flat_map(|state| [state.color, state.alpha]);
    let is_dual = parts
        .flat_map(|part| [part.src_factor, part.dst_factor])
        .any(|factor| FACTORS[13..].contains(&factor));
    let fragment = if is_dual { Some(TWO_SOURCES) } else { State::default().fragment };
    let pipeline =
        canvas.pipeline(State { fragment, blend: state, write_mask, ..Default::default() });
    canvas.resume(|pass| {
        let [r, g, b, a] = CONSTANT;
        pass.set_blend_constant(wgpu::Color { r, g, b, a });
        canvas.draw(pass, &pipeline, &vertices);
    });

    let blended = |(before, triangle): (&[u8], &[Vertex])| {
        let src = triangle[0][1].map(|value| model.clamp(value.into()));
        let dst = model.decode(before);
        let blended = blend(&model, state.unwrap_or(BlendState::REPLACE), src, dst);
        let written = |channel: usize| write_mask.bits() >> channel & 1 == 1;
        array::from_fn(|channel| if written(channel) { blended[channel] } else { dst[channel] })
    };
    let expected: Vec<_> =
        before.chunks(model.bytes).zip(vertices.chunks(3)).map(blended).collect();
    formats::expect(&canvas, 0, (state, write_mask), &expected);
    gpu.mip_bytes(target, 0)
}

/// Each factor in each of the four places, under each operation that takes factors.
#[test]
fn every_factor_and_operation() {
    let operations = [Add, Subtract, ReverseSubtract];
    let mut states = Vec::new();
    for (turn, first) in (0..3).flat_map(|turn| (0..FACTORS.len()).map(move |first| (turn, first)))
    {
        let factor = |step: usize| FACTORS[(first + step * (turn + 1)) % FACTORS.len()];
        states.push(BlendState {
            color: component(factor(0), factor(1), operations[turn]),
            alpha: component(factor(5), factor(8), operations[(turn + 1) % 3]),
        });
    }
    let [min, max] = [Min, Max].map(|operation| component(One, One, operation));
    states.extend([BlendState { color: min, alpha: max }, BlendState { color: max, alpha: min }]);
    for gpu in Gpu::every_target() {
        for &state in &states {
            check(&gpu, Rgba8Unorm, Some(state), ColorWrites::ALL);
        }
    }
}

#[test]
fn every_format_stores_and_blends_in_linear_light() {
    // A format without alpha reads as opaque.
    let by_destination = component(DstAlpha, OneMinusConstant, Add);
    let states = [
        None,
        Some(BlendState::ALPHA_BLENDING),
        Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        Some(BlendState { color: by_destination, alpha: by_destination }),
    ];
    for gpu in Gpu::every_target() {
        for (format, state) in FORMATS.iter().flat_map(|&at| states.map(|state| (at, state))) {
            check(&gpu, format, state, ColorWrites::ALL);
        }
    }
}

#[test]
fn every_format_that_offers_blending_blends() {
    let state = BlendState {
        color: component(OneMinusSrcAlpha, SrcAlpha, Add),
        alpha: component(OneMinusDstAlpha, Constant, Subtract),
    };
    for format in formats::offering(wgpu::TextureFormatFeatureFlags::BLENDABLE) {
        for mask in [ColorWrites::ALL, ColorWrites::RED | ColorWrites::BLUE] {
            everywhere(format, |gpu| check(gpu, format, Some(state), mask));
        }
    }
}

#[test]
fn a_write_mask_keeps_the_other_channels() {
    for gpu in Gpu::every_target() {
        for mask in 0..15 {
            check(&gpu, Rgba8Unorm, None, ColorWrites::from_bits_retain(mask));
        }
        for format in FORMATS {
            check(&gpu, format, None, ColorWrites::RED | ColorWrites::ALPHA);
            check(
                &gpu,
                format,
                Some(BlendState::ALPHA_BLENDING),
                ColorWrites::GREEN | ColorWrites::BLUE,
            );
        }
    }
}

#[test]
fn overlapping_triangles_blend_in_the_order_drawn() {
    let state = State { blend: Some(SUBTRACT), ..Default::default() };
    for (size, count, per_draw) in
        [([6, 5], 100, 100), ([131, 67], 20_000, 20_000), ([70, 20], 3000, 7)]
    {
        let mut triangles = exact::scatter(1, size, count, 3);
        // Large triangles take another path, which must keep its place in the order.
        for (index, large) in exact::scatter(2, size, 4, 100).into_iter().enumerate() {
            triangles[index * count / 4] = large;
        }
        let expected = exact::rasterize(size, &triangles, [0; 4], |pixel, [first, ..]| {
            *pixel = array::from_fn(|channel| first.color[channel].saturating_sub(pixel[channel]));
        });
        for gpu in Gpu::every_target() {
            let canvas = Canvas::new(&gpu, size);
            canvas.pass(|pass| {
                let all =
                    canvas.bind(pass, &canvas.pipeline(state), &exact::vertices(size, &triangles));
                for first in all.clone().step_by(3 * per_draw) {
                    pass.draw(first..all.end.min(first + 3 * per_draw as u32), 0..1);
                }
            });
            canvas.expect(count, &expected);
        }
    }
}
