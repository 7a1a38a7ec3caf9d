//! A model of the uncompressed colour formats, which reads their layouts from their names.

use std::{
    array,
    fmt::{self, Debug},
};

use fastrand::Rng;
use wgpu::{
    TextureFormat::{self, *},
    TextureSampleType,
};

use crate::{
    canvas::{Canvas, random_bytes},
    checks::TARGETS,
};

/// The formats that most programs draw to.
pub const FORMATS: [TextureFormat; 6] =
    [Rgba8Unorm, Bgra8Unorm, Rgba8UnormSrgb, Bgra8UnormSrgb, R8Unorm, Rg8Unorm];

#[rustfmt::skip]
pub const EVERY_FORMAT: [TextureFormat; 43] = [
    R8Unorm, R8Snorm, R8Uint, R8Sint, Rg8Unorm, Rg8Snorm, Rg8Uint, Rg8Sint,
    Rgba8Unorm, Rgba8UnormSrgb, Rgba8Snorm, Rgba8Uint, Rgba8Sint, Bgra8Unorm, Bgra8UnormSrgb,
    R16Unorm, R16Snorm, R16Uint, R16Sint, R16Float,
    Rg16Unorm, Rg16Snorm, Rg16Uint, Rg16Sint, Rg16Float,
    Rgba16Unorm, Rgba16Snorm, Rgba16Uint, Rgba16Sint, Rgba16Float,
    R32Uint, R32Sint, R32Float, Rg32Uint, Rg32Sint, Rg32Float, Rgba32Uint, Rgba32Sint, Rgba32Float,
    Rgb10a2Unorm, Rgb10a2Uint, Rg11b10Ufloat, Rgb9e5Ufloat,
];

pub const DEPTH_FORMATS: [TextureFormat; 5] =
    [Depth16Unorm, Depth24Plus, Depth24PlusStencil8, Depth32Float, Depth32FloatStencil8];

pub fn offering(flags: wgpu::TextureFormatFeatureFlags) -> Vec<TextureFormat> {
    let offers =
        |&format: &_| TARGETS[0].adapter.get_texture_format_features(format).flags.contains(flags);
    let formats: Vec<_> = EVERY_FORMAT.into_iter().filter(offers).collect();
    assert!(formats.contains(&Rgba8Unorm));
    formats
}

/// The type that shaders see.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Scalar {
    F32,
    U32,
    I32,
}

impl Scalar {
    pub fn of(format: TextureFormat) -> Self {
        match format.sample_type(None, None) {
            Some(TextureSampleType::Uint) => Self::U32,
            Some(TextureSampleType::Sint) => Self::I32,
            _ => Self::F32,
        }
    }

    pub fn values(self, bits: [u32; 4]) -> [f64; 4] {
        bits.map(|bits| match self {
            Self::F32 => f32::from_bits(bits).into(),
            Self::U32 => bits.into(),
            Self::I32 => (bits as i32).into(),
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unorm,
    Srgb,
    Snorm,
    Uint,
    Sint,
    Float,
    Ufloat,
}

#[derive(Clone, Copy)]
struct Field {
    /// Red to alpha, or 4 for a shared exponent.
    channel: usize,
    kind: Kind,
    shift: u32,
    bits: u32,
}

impl Field {
    fn raw(self, texel: &[u8]) -> u64 {
        let all = texel.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte));
        (all >> self.shift) as u64 & ((1 << self.bits) - 1)
    }

    fn integer(self, texel: &[u8]) -> f64 {
        let is_negative = self.range()[0] < 0.0 && self.raw(texel) >> (self.bits - 1) == 1;
        self.raw(texel) as f64 - if is_negative { 2f64.powi(self.bits as i32) } else { 0.0 }
    }

    /// Of the stored integer.
    fn range(self) -> [f64; 2] {
        let half = 2f64.powi(self.bits as i32 - 1);
        match self.kind {
            Kind::Snorm => [1.0 - half, half - 1.0],
            Kind::Sint => [-half, half - 1.0],
            _ => [0.0, 2.0 * half - 1.0],
        }
    }

    /// A float's bits of mantissa, and its exponent's bias.
    fn float_shape(self) -> (u32, i32) {
        match self.bits {
            32 => (23, 127),
            16 => (10, 15),
            bits => (bits - 5, 15),
        }
    }

    fn value(self, texel: &[u8]) -> f64 {
        let (integer, raw) = (self.integer(texel), self.raw(texel));
        let share = (integer / self.range()[1]).max(-1.0);
        match self.kind {
            Kind::Uint | Kind::Sint => integer,
            Kind::Unorm | Kind::Snorm => share,
            Kind::Srgb => srgb_to_linear(share),
            Kind::Float if self.bits == 32 => f32::from_bits(raw as u32).into(),
            Kind::Float => half::f16::from_bits(raw as u16).into(),
            Kind::Ufloat => {
                let (mantissa, bias) = self.float_shape();
                let fraction = (integer / f64::from(1 << mantissa)).fract();
                match (raw >> mantissa) as i32 {
                    0 => fraction * 2f64.powi(1 - bias),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    exponent => (1.0 + fraction) * 2f64.powi(exponent - bias),
                }
            }
        }
    }

    /// Whether the field holds what is nearest to `value`, give or take the arithmetic behind that.
    fn holds(self, texel: &[u8], value: f64) -> bool {
        const ARITHMETIC: f64 = 1e-6;
        let [least, most] = self.range();
        let steps_from = |exact: f64| (self.integer(texel) - exact.clamp(least, most)).abs();
        match self.kind {
            Kind::Uint | Kind::Sint => steps_from(value) == 0.0,
            Kind::Unorm | Kind::Snorm => {
                (self.value(texel) - value.clamp(least / most, 1.0)).abs()
                    <= 0.5 / most + ARITHMETIC
            }
            // Polynomials stand for the curve, both ways.
            Kind::Srgb => steps_from((linear_to_srgb(value) * most).round()) <= 1.0,
            Kind::Float | Kind::Ufloat => {
                let value = if self.kind == Kind::Ufloat { value.max(0.0) } else { value };
                let (mantissa, bias) = self.float_shape();
                let exponent = value.abs().log2().floor().max(f64::from(1 - bias));
                let step = (exponent - f64::from(mantissa)).exp2();
                (self.value(texel) - value).abs() <= 0.55 * step + ARITHMETIC
            }
        }
    }
}

pub fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn linear_to_srgb(value: f64) -> f64 {
    if value <= 0.0031308 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

pub struct Model {
    fields: Vec<Field>,
    pub bytes: usize,
}

impl Model {
    /// Each number in a name is the width of the channels before it.
    pub fn new(format: TextureFormat) -> Self {
        use Kind::*;
        let name = format!("{format:?}");
        let (mut layout, suffix) = name.split_at(name.rfind(char::is_numeric).unwrap() + 1);
        let names = ["Unorm", "UnormSrgb", "Snorm", "Uint", "Sint", "Float", "Ufloat"];
        let kinds = [Unorm, Srgb, Snorm, Uint, Sint, Float, Ufloat];
        let kind = kinds[names.iter().position(|&name| name == suffix).unwrap()];
        let (mut fields, mut shift) = (Vec::new(), 0);
        while let Some(start) = layout.find(char::is_numeric) {
            let (letters, rest) = layout.split_at(start);
            let digits;
            (digits, layout) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
            for letter in letters.to_lowercase().chars() {
                let (channel, bits) = ("rgbae".find(letter).unwrap(), digits.parse().unwrap());
                let kind = if (kind, channel) == (Srgb, 3) { Unorm } else { kind };
                fields.push(Field { channel, kind, shift, bits });
                shift += bits;
            }
        }
        Self { fields, bytes: shift as usize / 8 }
    }

    fn field(&self, channel: usize) -> Option<Field> {
        self.fields.iter().copied().find(|field| field.channel == channel)
    }

    pub fn decode(&self, texel: &[u8]) -> [f64; 4] {
        array::from_fn(|channel| match (self.field(channel), self.field(4)) {
            (None, _) => f64::from(channel == 3),
            (Some(field), None) => field.value(texel),
            (Some(field), Some(shared)) => {
                field.integer(texel) * (shared.integer(texel) - 24.0).exp2()
            }
        })
    }

    pub fn decode_all(&self, bytes: &[u8]) -> Vec<[f64; 4]> {
        bytes.chunks(self.bytes).map(|texel| self.decode(texel)).collect()
    }

    pub fn holds(&self, texel: &[u8], color: [f64; 4]) -> bool {
        self.fields.iter().all(|field| field.holds(texel, color[field.channel]))
    }

    /// What blending limits its operands to.
    pub fn clamp(&self, value: f64) -> f64 {
        match self.fields[0].kind {
            Kind::Unorm | Kind::Srgb => value.clamp(0.0, 1.0),
            Kind::Snorm => value.clamp(-1.0, 1.0),
            _ => value,
        }
    }

    /// Texels of any bits, NaN apart.
    pub fn wild_texels(&self, random: &mut Rng, count: usize) -> Vec<u8> {
        let texels = std::iter::repeat_with(|| random_bytes(random, self.bytes));
        let numbers = texels.filter(|texel| !self.decode(texel).iter().any(|value| value.is_nan()));
        numbers.take(count).flatten().collect()
    }

    /// Texels whose floats are between an eighth and 2 in size.
    pub fn tame_texels(&self, random: &mut Rng, count: usize) -> Vec<u8> {
        let texel = |_| {
            let all = self.fields.iter().fold(0, |all, field| {
                let any = random.u128(..1 << field.bits);
                let bits = match field.kind {
                    _ if field.channel == 4 => random.u128(14..=16),
                    Kind::Float | Kind::Ufloat if self.field(4).is_none() => {
                        let (mantissa, bias) = field.float_shape();
                        let exponent = bias as u128 - random.u128(..4);
                        any & !((2 * bias as u128 + 1) << mantissa) | exponent << mantissa
                    }
                    _ => any,
                };
                all | bits << field.shift
            });
            all.to_le_bytes().into_iter().take(self.bytes)
        };
        (0..count).flat_map(texel).collect()
    }
}

/// Checks that a target holds these linear colours.
#[track_caller]
pub fn expect(canvas: &Canvas, target: usize, case: impl Debug, colors: &[[f64; 4]]) {
    let format = canvas.colors[target].format();
    let (model, bytes) = (Model::new(format), canvas.gpu.mip_bytes(&canvas.colors[target], 0));
    let actual: Vec<_> = bytes.chunks(model.bytes).collect();
    canvas.check((format, case), &actual, colors, |texel, &color| model.holds(texel, color));
}
