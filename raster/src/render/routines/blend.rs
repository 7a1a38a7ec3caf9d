//! Blends a shader's colour into one sample of one attachment.

use softlane_jit::dsl::{Bool, Float, Ptr, Uint, Word};
use wgpu_types::{
    BlendComponent, BlendFactor, BlendOperation, BlendState, ColorTargetState, ColorWrites,
};

use super::{Constants, field, pixels::Patch};
use crate::format::{Field, Kind, Layout, Texel};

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
        let layout = Layout::of_texture(self.target.format);
        let planes = self.first_plane..self.first_plane + layout.words();
        let old: Vec<Uint> = planes.clone().map(|plane| patch.load(plane, sample)).collect();
        let new = match self.target.blend.filter(|_| blends(self.target)) {
            None => layout.encode(self.color),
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
                let component = |channel| if channel < 3 { blend.color } else { blend.alpha };
                if layout.kind == Kind::Unorm {
                    layout.pack(|channel, field| {
                        colors.blend_steps(component(channel), channel, field, &old)
                    })
                } else {
                    let blend = |channel| {
                        colors.blend(component(channel), channel, 1.0, colors.destination[channel])
                    };
                    layout.encode(std::array::from_fn(blend).map(Float::cast))
                }
            }
        };
        let (written, all) =
            (layout.bits_of(self.target.write_mask), layout.bits_of(ColorWrites::ALL));
        for (word, (plane, new)) in
            planes.zip(new).enumerate().filter(|&(word, _)| written[word] != 0)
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
    /// Blends a normalised channel as a count of steps, which saves scaling it down and up again.
    fn blend_steps(
        &self,
        component: BlendComponent,
        channel: usize,
        field: Field,
        old: &[Uint],
    ) -> Uint {
        use BlendFactor::*;
        let (one, destination) =
            (((1 << field.bits) - 1) as f32, old[field.word].field(field.shift, field.bits));
        let steps = self.blend(component, channel, one, destination.to_float());
        let clamped = match (component.operation, component.src_factor, component.dst_factor) {
            (BlendOperation::Add, SrcAlpha, OneMinusSrcAlpha) => steps,
            (BlendOperation::Add, One, OneMinusSrcAlpha) if channel == 3 => steps,
            (BlendOperation::Subtract | BlendOperation::ReverseSubtract, ..) => steps.max(0.0),
            _ => steps.min(one),
        };
        clamped.round_to_int().cast()
    }

    /// In `destination` and in the result, `one` stands for 1.
    fn blend(
        &self,
        component: BlendComponent,
        channel: usize,
        one: f32,
        destination: Float,
    ) -> Float {
        let source = self.source[channel];
        let terms = [(source, component.src_factor, one), (destination, component.dst_factor, 1.0)];
        let [ours, theirs] = terms.map(|(value, factor, scale)| {
            (factor != BlendFactor::Zero).then(|| value * (self.factor(factor, channel) * scale))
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
            BlendOperation::Min => (source * one).min(destination),
            BlendOperation::Max => (source * one).max(destination),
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
