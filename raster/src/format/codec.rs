//! Converts between texels as memory holds them and as shaders see them.

use softlane_jit::dsl::{Float, Int, Uint, Word};
use wgpu_types::ColorWrites;

use super::{Field, Kind, Layout};

/// The bits of red, green, blue and alpha: floats, unless the format is of integers.
pub(crate) type Texel = [Uint; 4];

/// `((x + 0.055) / 1.055)^2.4`, within 0.04%, and exactly 1 at 1.
const SRGB_DECODE: [f32; 6] =
    [0.0008915273, 0.03365307, 0.51033384, 0.6991455, -0.3507753, 0.10675143];
/// `1.055 x^(1 / 2.4) - 0.055` in `√x`, within a tenth of an 8-bit step.
const SRGB_ENCODE: [f32; 6] =
    [-0.040_109_52, 1.517_949_5, -1.402_730_7, 2.031_564_7, -1.623_651_3, 0.517_301];

/// From an 8-bit value.
fn srgb_to_linear(steps: Uint) -> Float {
    let x = steps.cast::<Int>().to_float();
    // Evaluating in steps rather than in fractions saves a multiplication.
    let curve: Vec<f32> = (0..)
        .zip(SRGB_DECODE)
        .map(|(power, term)| (f64::from(term) / 255f64.powi(power)) as f32)
        .collect();
    x.le(10.0).select(x * (1.0 / (255.0 * 12.92)), x.polynomial(&curve))
}

fn linear_to_srgb(x: Float) -> Float {
    x.gt(0.003_130_8).select(x.min(1.0).sqrt().polynomial(&SRGB_ENCODE), x * 12.92)
}

impl Layout {
    /// Missing channels are 0, or 1 for alpha.
    pub(crate) fn decode(self, words: &[Uint]) -> Texel {
        std::array::from_fn(|channel| self.decode_channel(words, channel))
    }

    pub(crate) fn decode_channel(self, words: &[Uint], channel: usize) -> Uint {
        let Some(Field { word, shift, bits }) = self.field(channel) else {
            let one = if self.is_integer() { 1 } else { 1f32.to_bits() };
            return (if channel == 3 { one } else { 0 }).into();
        };
        let unsigned = || words[word].field(shift, bits);
        let signed = || words[word].cast::<Int>().field(shift, bits);
        match self.kind {
            Kind::Uint => unsigned(),
            Kind::Sint => signed().cast(),
            Kind::Srgb if channel < 3 => srgb_to_linear(unsigned()).cast(),
            Kind::Unorm | Kind::Srgb => Float::from_unorm(unsigned(), bits).cast(),
            Kind::Snorm => Float::from_snorm(signed(), bits).cast(),
            Kind::Float if bits == 32 => words[word],
            Kind::Float if bits == 16 => (words[word] >> shift).half_to_float().cast(),
            // A small float is a half without its sign and its last bits.
            Kind::Float => (unsigned() << (15 - bits)).half_to_float().cast(),
            Kind::SharedExponent => {
                let scale = (((words[0] >> 27) + (127 - 24)) << 23).cast::<Float>();
                (unsigned().to_float() * scale).cast()
            }
        }
    }

    pub(crate) fn encode(self, texel: Texel) -> Vec<Uint> {
        self.pack(|channel, Field { bits, .. }| {
            let value = texel[channel];
            let (float, max) = (value.cast::<Float>(), u32::MAX >> (32 - bits));
            match self.kind {
                _ if bits == 32 => value,
                Kind::Uint => value.min(max),
                Kind::Sint => {
                    value.cast::<Int>().clamp(!(max as i32 / 2), max as i32 / 2).cast::<Uint>()
                        & max
                }
                Kind::Srgb if channel < 3 => linear_to_srgb(float).to_unorm(bits),
                Kind::Unorm | Kind::Srgb => float.to_unorm(bits),
                Kind::Snorm => float.to_snorm(bits),
                Kind::Float if bits == 16 => float.to_half(),
                Kind::Float => {
                    let largest_finite = 0x7c00 - (1 << (15 - bits));
                    let half = float.max(0.0).to_half();
                    let rounded = (half + (1 << (14 - bits))).min(largest_finite);
                    float.eq(f32::INFINITY).select(half, rounded) >> (15 - bits)
                }
                Kind::SharedExponent => unreachable!("nothing can write a shared exponent"),
            }
        })
    }

    /// Puts each channel's bits, which must fit its field, in their place.
    pub(crate) fn pack(self, bits: impl Fn(usize, Field) -> Uint) -> Vec<Uint> {
        let mut words = vec![Uint::from(0); self.words()];
        for channel in 0..4 {
            if let Some(field) = self.field(channel) {
                words[field.word] = words[field.word] | (bits(channel, field) << field.shift);
            }
        }
        words
    }

    /// The bits of each word that hold these channels.
    pub(crate) fn bits_of(self, channels: ColorWrites) -> Vec<u32> {
        let mut words = vec![0; self.words()];
        let chosen = (0..4).filter(|channel| channels.bits() >> channel & 1 == 1);
        for Field { word, shift, bits } in chosen.filter_map(|channel| self.field(channel)) {
            words[word] |= u32::MAX >> (32 - bits) << shift;
        }
        words
    }
}
