//! Mixes texels.

use softlane_jit::dsl::{self, Float, Int, Scalar, Uint, Var, Word};

use super::{
    SamplerRef,
    address::STEPS,
    compare,
    fetch::{Corner, Footprint},
};
use crate::format::{Kind, Layout, Texel};

/// A colour on its way through the filter, as [`Filter`] chooses to hold it.
pub(super) type Mixed = Vec<Uint>;

#[derive(Clone, Copy)]
pub(super) struct Filter {
    layout: Layout,
    sampler: SamplerRef,
    reference: Option<Float>,
    /// Four 8-bit channels are mixed as 8.8 fixed point, two to a word. Anything else is floats.
    is_packed: bool,
}

impl Filter {
    /// `mixes` says whether there will be more than one texel, and none of them a border.
    pub fn new(layout: Layout, sampler: SamplerRef, reference: Option<Float>, mixes: bool) -> Self {
        let is_packed = mixes
            && layout.kind == Kind::Unorm
            && layout.field(3).is_some_and(|alpha| alpha.bits == 8);
        let reference = reference
            .map(|depth| if layout.kind == Kind::Unorm { depth.saturate() } else { depth });
        Self { layout, sampler, reference, is_packed }
    }

    pub fn words(self) -> usize {
        if self.is_packed { 2 } else { 4 }
    }

    pub fn corner(self, corner: &Corner) -> Mixed {
        if self.is_packed {
            return [8, 0].map(|shift| (corner.words[0] << shift) & 0xff00_ff00).into();
        }
        let mut texel = self.layout.decode(&corner.words);
        if let Some(inside) = corner.inside {
            let border = self
                .sampler
                .border()
                .map(|value| if self.layout.is_integer() { value as u32 } else { value.to_bits() });
            for channel in (0..4).filter(|&channel| self.layout.field(channel).is_some()) {
                texel[channel] = inside.select(texel[channel], border[channel]);
            }
        }
        if let Some((reference, function)) = self.reference.zip(self.sampler.kind.compare) {
            texel[0] =
                compare(function, reference, texel[0].cast()).select(Float::from(1.0), 0.0).cast();
        }
        texel.into()
    }

    /// `weight` is the share of `b`, from 0 to 255. The result is exact where `a` equals `b`.
    pub fn mix(self, a: &[Uint], b: &[Uint], weight: Uint) -> Mixed {
        let (halves, share) = ((weight << 8) | (weight << 24), weight.to_float() / STEPS);
        let mix = |(&a, &b): (&Uint, &Uint)| match self.is_packed {
            true => a - a.mul_high16(halves) + b.mul_high16(halves),
            false => a.cast::<Float>().lerp(b.cast(), share).cast(),
        };
        let channels = a.iter().zip(b).enumerate();
        channels
            .map(|(channel, pair)| {
                if self.is_packed || self.layout.field(channel).is_some() {
                    mix(pair)
                } else {
                    *pair.0
                }
            })
            .collect()
    }

    /// Finishes a row before it decodes the next, so that fewer values wait in registers.
    fn mix_corners(self, corners: &[Corner], weights: &[Uint]) -> Mixed {
        let Some((&weight, inner)) = weights.split_last() else { return self.corner(&corners[0]) };
        let (near, far) = corners.split_at(corners.len() / 2);
        self.mix(&self.mix_corners(near, inner), &self.mix_corners(far, inner), weight)
    }

    /// Whether all that it mixes is finite, so that a texel with no weight has no effect.
    pub fn is_finite(self) -> bool {
        self.layout.kind != Kind::Float || self.reference.is_some()
    }

    /// Text, sprites and whole-screen passes sample at texels' centres, where one texel is enough.
    /// `is_likely` says that this is such a texture.
    pub fn footprint(self, footprint: &Footprint, is_likely: bool) -> Mixed {
        let result: Vec<_> = (0..self.words()).map(|_| Var::new(Uint::undefined())).collect();
        let set = |mixed: Mixed| result.iter().zip(mixed).for_each(|(word, new)| word.set(new));
        let is_centred = footprint.is_centred();
        let one = || set(self.corner(&footprint.first(!is_likely)));
        dsl::if_else(is_centred.all(), one, || {
            let corners = footprint.corners();
            let mixed = self.mix_corners(&corners, &footprint.weights());
            set(mixed.clone());
            // A lane's result must not depend on the way that the others make it go.
            dsl::when(is_centred.any() & !self.is_finite(), || {
                let first = self.corner(&footprint.first(true)).into_iter().zip(mixed);
                set(first.map(|(first, all)| is_centred.select(first, all)).collect());
            });
        });
        result.into_iter().map(Var::get).collect()
    }

    pub fn finish(self, mixed: &[Uint]) -> Texel {
        std::array::from_fn(|channel| match self.layout.field(channel).filter(|_| self.is_packed) {
            Some(field) => {
                let fixed = mixed[field.shift as usize / 8 % 2].field(field.shift / 16 * 16, 16);
                (fixed.cast::<Int>().to_float() * (1.0 / 255.0 / STEPS)).cast()
            }
            None => mixed[channel],
        })
    }
}
