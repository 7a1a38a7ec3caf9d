//! Every vertex format of up to 32 bits a component.

use std::array;

use wgpu::VertexFormat::{self, *};

use crate::{
    canvas::{Canvas, Size, State, VERTICES, random_bytes},
    exact,
    support::Gpu,
};

const SIZE: Size = [37, 1];

#[derive(Clone, Copy)]
enum Kind {
    Uint,
    Sint,
    Unorm,
    Snorm,
    Float,
}

/// A kind, the bits of a component, and the formats made of those.
const FORMATS: [(Kind, u32, &[VertexFormat]); 13] = [
    (Kind::Uint, 8, &[Uint8, Uint8x2, Uint8x4]),
    (Kind::Sint, 8, &[Sint8, Sint8x2, Sint8x4]),
    (Kind::Unorm, 8, &[Unorm8, Unorm8x2, Unorm8x4, Unorm8x4Bgra]),
    (Kind::Snorm, 8, &[Snorm8, Snorm8x2, Snorm8x4]),
    (Kind::Unorm, 10, &[Unorm10_10_10_2]),
    (Kind::Uint, 16, &[Uint16, Uint16x2, Uint16x4]),
    (Kind::Sint, 16, &[Sint16, Sint16x2, Sint16x4]),
    (Kind::Unorm, 16, &[Unorm16, Unorm16x2, Unorm16x4]),
    (Kind::Snorm, 16, &[Snorm16, Snorm16x2, Snorm16x4]),
    (Kind::Float, 16, &[Float16, Float16x2, Float16x4]),
    (Kind::Uint, 32, &[Uint32, Uint32x2, Uint32x3, Uint32x4]),
    (Kind::Sint, 32, &[Sint32, Sint32x2, Sint32x3, Sint32x4]),
    (Kind::Float, 32, &[Float32, Float32x2, Float32x3, Float32x4]),
];

impl Kind {
    fn wgsl(self) -> &'static str {
        match self {
            Self::Uint => "vec4u",
            Self::Sint => "vec4i",
            _ => "vec4f",
        }
    }

    /// The number in the low `bits` of `raw`.
    fn decode(self, raw: u32, bits: u32) -> f64 {
        let unused = 32 - bits;
        let (unsigned, signed) = (raw << unused >> unused, (raw << unused) as i32 >> unused);
        match self {
            Self::Uint => unsigned.into(),
            Self::Sint => signed.into(),
            Self::Unorm => f64::from(unsigned) / f64::from(u32::MAX >> unused),
            Self::Snorm => (f64::from(signed) / f64::from(i32::MAX >> unused)).max(-1.0),
            Self::Float if bits == 16 => half::f16::from_bits(raw as u16).into(),
            Self::Float => f32::from_bits(raw).into(),
        }
    }

    /// Whether the shader's `word` is the number expected.
    fn agrees(self, word: u32, expected: f64) -> bool {
        let float = Self::Float.decode(word, 32);
        match self {
            Self::Uint | Self::Sint => self.decode(word, 32) == expected,
            Self::Unorm | Self::Snorm => (float - expected).abs() < 2e-7,
            // WebGPU leaves open what becomes of infinities, NaN and denormals.
            Self::Float => float == expected || !(expected as f32).is_normal(),
        }
    }
}

/// Components that the format lacks are 0, 0, 0, 1.
fn decode(format: VertexFormat, kind: Kind, bits: u32, bytes: &[u8]) -> [f64; 4] {
    let size = format.size() as usize;
    let raw = bytes[..size].iter().rev().fold(0, |raw, &byte| raw << 8 | u128::from(byte));
    let mut value = array::from_fn(|component| {
        let start = component as u32 * bits;
        match (size as u32 * 8).saturating_sub(start).min(bits) {
            0 => f64::from(component == 3),
            bits => kind.decode((raw >> start) as u32, bits),
        }
    });
    if format == Unorm8x4Bgra {
        value.swap(0, 2);
    }
    value
}

fn check(canvas: &Canvas, format: VertexFormat, kind: Kind, bits: u32) {
    // The least alignment allowed, and the last attribute ends its buffer if it can.
    let offset = format.size().min(4);
    let stride = (offset + format.size()).next_multiple_of(4) as usize;
    let mut bytes = random_bytes(&mut fastrand::Rng::with_seed(1), SIZE[0] as usize * 3 * stride);
    let extremes = [[0, 0], [0xff, 0xff], [0x80, 0x80], [0x7f, 0x7f], [0, 0x80], [0xff, 0x7f]];
    for (triangle, pattern) in bytes.chunks_mut(3 * stride).zip(extremes) {
        triangle.as_chunks_mut().0.fill(pattern);
    }

    let vertex = format!(
        "struct Words {{ @builtin(position) position: vec4f, @location(0) @interpolate(flat) words: vec4u }}
        @vertex fn vertex(in: Vertex, @location(2) value: {}) -> Words {{
            return Words(in.position, bitcast<vec4u>(value));
        }}",
        kind.wgsl(),
    );
    let fragment = "
        struct Bytes { @location(0) x: vec4f, @location(1) y: vec4f, @location(2) z: vec4f, @location(3) w: vec4f }
        @fragment fn fragment(in: Words) -> Bytes {
            let w = in.words;
            return Bytes(unpack4x8unorm(w.x), unpack4x8unorm(w.y), unpack4x8unorm(w.z), unpack4x8unorm(w.w));
        }";
    let layout = wgpu::VertexBufferLayout {
        array_stride: stride as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &[wgpu::VertexAttribute { format, offset, shader_location: 2 }],
    };
    let buffers = &[Some(VERTICES), Some(layout)];
    let pipeline = canvas.pipeline(State {
        vertex: &vertex,
        fragment: Some(fragment),
        buffers,
        ..Default::default()
    });
    canvas.pass(|pass| {
        let buffer =
            canvas.gpu.buffer(&[&[0xcd; 12], &bytes[..]].concat(), wgpu::BufferUsages::VERTEX);
        pass.set_vertex_buffer(1, buffer.slice(12..));
        canvas.draw(pass, &pipeline, &exact::vertices(SIZE, &exact::one_per_pixel(1, SIZE)));
    });

    let first_vertex = |triangle: &[u8]| decode(format, kind, bits, &triangle[offset as usize..]);
    let expected: Vec<_> = bytes.chunks(3 * stride).map(first_vertex).collect();
    for (component, target) in canvas.colors.iter().enumerate() {
        canvas.check((format, component), &canvas.gpu.texels(target), &expected, |&word, value| {
            kind.agrees(word, value[component])
        });
    }
}

#[test]
fn every_format_reaches_the_shader() {
    for gpu in Gpu::every_target() {
        let canvas = Canvas::with_formats(&gpu, SIZE, &[wgpu::TextureFormat::Rgba8Unorm; 4]);
        for (kind, bits, formats) in FORMATS {
            for &format in formats {
                check(&canvas, format, kind, bits);
            }
        }
    }
}

#[test]
fn a_stride_of_zero_gives_every_vertex_the_same_value() {
    let constant = wgpu::VertexBufferLayout {
        array_stride: 0,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![2 => Unorm8x4],
    };
    let state = State {
        vertex: "@vertex fn vertex(in: Vertex, @location(2) color: vec4f) -> Varyings {
            return varyings(in.position, color);
        }",
        buffers: &[Some(VERTICES), Some(constant)],
        ..Default::default()
    };
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        canvas.pass(|pass| {
            pass.set_vertex_buffer(
                1,
                gpu.buffer(&[1u8, 2, 3, 4], wgpu::BufferUsages::VERTEX).slice(..),
            );
            let vertices = exact::vertices(SIZE, &exact::one_per_pixel(1, SIZE));
            canvas.draw(pass, &canvas.pipeline(state), &vertices);
        });
        canvas.expect("stride 0", &[[1, 2, 3, 4]; SIZE[0] as usize]);
    }
}
