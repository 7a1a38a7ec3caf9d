//! Blends a shader's colour into one sample of one attachment.

use softlane_jit::dsl::{Bool, Float, Ptr, Uint, Word};
use wgpu_types::{
    BlendComponent, BlendFactor, BlendOperation, BlendState, ColorTargetState, ColorWrites,
};

use super::{Constants, field, pixels::Patch};
use crate::{
    format::{Kind, Texel},
    render::pipeline::target_layout,
};

type Color = [Float; 4];

pub fn blends(target: &ColorTargetState) -> bool {
    target.blend.is_some_and(|blend| blend != BlendState::REPLACE)
}

/// One colour attachment, with what the shader gave for it.
pub(super) struct Output<'a> {
    pub target: &'a ColorTargetState,
    pub first_plane: usize,
    pub color: Texel,
    /// For dual-source blending.
    pub second_color: Texel,
}

impl Output<'_> {
    pub fn write(&self, constants: Ptr, patch: Patch, sample: Uint, covered: Bool) {
        let layout = target_layout(self.target);
        let planes = self.first_plane..self.first_plane + layout.words();
        let old: Vec<Uint> = planes.clone().map(|plane| patch.load(plane, sample)).collect();
        let color = match self.target.blend.filter(|_| blends(self.target)) {
            None => self.color,
            Some(blend) => {
                // Colours and factors for a normalised format are first brought into its range.
                let clamp = |value: Float| match layout.kind {
                    Kind::Unorm | Kind::Srgb => value.saturate(),
                    Kind::Snorm => value.clamp(-1.0, 1.0),
                    _ => value,
                };
                let constant: Color = field!(constants, Constants, blend_constant[..]);
                let colors = Colors {
                    source: self.color.map(Uint::cast).map(clamp),
                    second_source: self.second_color.map(Uint::cast).map(clamp),
                    destination: layout.decode(&old).map(Uint::cast),
                    constant: constant.map(clamp),
                    is_snorm: layout.kind == Kind::Snorm,
                };
                std::array::from_fn(|channel| {
                    colors
                        .blend(if channel < 3 { blend.color } else { blend.alpha }, channel)
                        .cast()
                })
            }
        };
        let (written, all) =
            (layout.bits_of(self.target.write_mask), layout.bits_of(ColorWrites::ALL));
        for (word, (plane, new)) in
            planes.zip(layout.encode(color)).enumerate().filter(|&(word, _)| written[word] != 0)
        {
            let new = if written[word] == all[word] {
                new
            } else {
                old[word] ^ ((old[word] ^ new) & written[word])
            };
            patch.update(plane, sample, old[word], new, covered);
        }
    }
}

struct Colors {
    source: Color,
    second_source: Color,
    destination: Color,
    constant: Color,
    is_snorm: bool,
}

impl Colors {
    fn blend(&self, component: BlendComponent, channel: usize) -> Float {
        let (source, destination) = (self.source[channel], self.destination[channel]);
        let terms = [(source, component.src_factor), (destination, component.dst_factor)];
        let [ours, theirs] = terms.map(|(value, factor)| {
            (factor != BlendFactor::Zero).then(|| value * self.factor(factor, channel))
        });
        let difference = |plus: Option<Float>, minus: Option<Float>| match (plus, minus) {
            (Some(plus), Some(minus)) => plus - minus,
            _ => plus.or(minus.map(|minus| -minus)).unwrap_or(0.0.into()),
        };
        match component.operation {
            BlendOperation::Add => {
                ours.into_iter().chain(theirs).reduce(|a, b| a + b).unwrap_or(0.0.into())
            }
            BlendOperation::Subtract => difference(ours, theirs),
            BlendOperation::ReverseSubtract => difference(theirs, ours),
            BlendOperation::Min => source.min(destination),
            BlendOperation::Max => source.max(destination),
        }
    }

    fn factor(&self, factor: BlendFactor, channel: usize) -> Float {
        use BlendFactor::*;
        let value = match factor {
            Zero | One => return f32::from(factor == One).into(),
            SrcAlphaSaturated if channel == 3 => return 1.0.into(),
            SrcAlphaSaturated => return self.source[3].min(1.0 - self.destination[3]),
            Src | OneMinusSrc => self.source[channel],
            SrcAlpha | OneMinusSrcAlpha => self.source[3],
            Dst | OneMinusDst => self.destination[channel],
            DstAlpha | OneMinusDstAlpha => self.destination[3],
            Constant | OneMinusConstant => self.constant[channel],
            Src1 | OneMinusSrc1 => self.second_source[channel],
            Src1Alpha | OneMinusSrc1Alpha => self.second_source[3],
        };
        if let Src | SrcAlpha | Dst | DstAlpha | Constant | Src1 | Src1Alpha = factor {
            value
        } else if self.is_snorm {
            (1.0 - value).min(1.0)
        } else {
            1.0 - value
        }
    }
}
