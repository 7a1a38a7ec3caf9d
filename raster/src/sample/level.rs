//! Sampling: chooses mip levels from the size of a pixel in the texture, and filters between them.
//! The level is Vulkan's, from the longer of the pixel's two sides.

use softlane_jit::{
    dsl::{self, Float, Int, Scalar, Uint, Var, Word},
    front::texture::{Level, Sample},
};
use wgpu_types::{AddressMode, FilterMode, MipmapFilterMode};

use super::{
    Image, SamplerRef,
    address::{Filtering, STEPS},
    cube::Face,
    fetch::{Footprint, Position},
    filter::Filter,
};
use crate::format::Texel;

/// How a pixel is stretched across the texture.
struct Stretch {
    /// The change of the coordinate along the pixel's longer side.
    side: Vec<Float>,
    /// How many samples to take along it.
    probes: Float,
}

impl Image {
    pub fn sample(self, sampler: SamplerRef, sample: Sample) -> Texel {
        let position = self.position(&sample);
        if let Some(component) = sample.gather {
            let filter = Filter::new(self.kind.layout, sampler, sample.reference, false);
            let corners =
                Footprint::new(self, sampler, &position, 0.into(), Filtering::Linear, false)
                    .corners();
            return [2, 3, 1, 0].map(|corner| filter.corner(&corners[corner])[component]);
        }
        let (level, stretch) = self.level(sampler, &sample, position.face);
        let at = |position: &Position| {
            self.filter(sampler, position, sampler.clamp_level(level), sample.reference)
        };
        let Some(Stretch { side, probes }) = stretch else { return at(&position) };

        let sums = [(); 4].map(|()| Var::new(Float::from(0.0)));
        let share = 1.0 / probes;
        dsl::for_range(0, probes.trunc_to_int().cast::<Uint>(), 1, |probe| {
            let along = (probe.to_float() + 0.5) * share - 0.5;
            let moved = |coordinate: &[Float]| {
                coordinate.iter().zip(&side).map(|(&at, &side)| at + side * along).collect()
            };
            let texel =
                at(&Position { coordinate: moved(&position.coordinate), ..position.clone() });
            sums.iter()
                .zip(texel)
                .for_each(|(sum, value)| sum.update(|sum| sum + value.cast::<Float>()));
        });
        sums.map(|sum| (sum.get() / probes).cast())
    }

    fn position(self, sample: &Sample) -> Position {
        let face = self.is_cube().then(|| Face::facing(&sample.coordinate));
        let mut coordinate = face.map_or_else(
            || sample.coordinate.clone(),
            |face| face.coordinate(&sample.coordinate).into(),
        );
        if sample.clamp_to_edge {
            for (at, size) in coordinate.iter_mut().zip(self.mip(0.into()).size) {
                let margin = 0.5 / size.to_float();
                *at = at.clamp(margin, 1.0 - margin);
            }
        }
        let layer = sample
            .layer
            .map(|layer| layer.clamp(0, self.layers().cast::<Int>() - 1).cast::<Uint>());
        let slice = layer.map(|layer| if self.is_cube() { layer * 6 } else { layer });
        Position {
            coordinate,
            offset: sample.offset.iter().map(|texels| texels.to_float()).collect(),
            slice,
            face,
        }
    }

    /// The level before the sampler clamps it.
    fn level(
        self,
        sampler: SamplerRef,
        sample: &Sample,
        face: Option<Face>,
    ) -> (Float, Option<Stretch>) {
        let (sides, bias) = match &sample.level {
            Level::Zero => return (0.0.into(), None),
            Level::Exact(level) => return (*level, None),
            Level::Gradient(sides) => (sides.clone(), None),
            // Coarse derivatives give a whole quad one level, whose description it loads once.
            Level::Auto(bias) => {
                let side = |axis| {
                    sample.coordinate.iter().map(|&at| dsl::derivative(at, axis, true)).collect()
                };
                ([0, 1].map(side), *bias)
            }
        };
        let sides: [Vec<Float>; 2] = sides.map(|side| {
            face.map_or_else(
                || side.clone(),
                |face| face.gradient(&sample.coordinate, &side).into(),
            )
        });
        let size = self.mip(0.into()).size.map(Uint::to_float);
        let [x, y] = sides.each_ref().map(|side| {
            let texels: Vec<Float> =
                side.iter().zip(size).map(|(&part, size)| part * size).collect();
            dsl::dot(&texels, &texels)
        });
        let longer = x.max(y).clamp(f32::MIN_POSITIVE, 1e30);
        let stretch = sampler.kind.is_anisotropic.then(|| Stretch {
            side: sides[0]
                .iter()
                .zip(&sides[1])
                .map(|(&along_x, &along_y)| x.ge(y).select(along_x, along_y))
                .collect(),
            // Probes less than a texel apart add nothing. The margin keeps a square pixel at one.
            probes: ((longer / x.min(y).max(1.0)).sqrt() - 1.0 / 64.0)
                .ceil()
                .clamp(1.0, sampler.anisotropy()),
        });
        let square =
            stretch.as_ref().map_or(longer, |stretch| longer / (stretch.probes * stretch.probes));
        (square.log2_of_normal().mul_add(0.5, bias.unwrap_or(0.0.into())), stretch)
    }

    fn filter(
        self,
        sampler: SamplerRef,
        position: &Position,
        level: Float,
        reference: Option<Float>,
    ) -> Texel {
        let kind = sampler.kind;
        let filtering = match (kind.magnify, kind.minify) {
            _ if self.kind.layout.is_integer() => Filtering::Nearest,
            (FilterMode::Nearest, FilterMode::Nearest) => Filtering::Nearest,
            (FilterMode::Linear, FilterMode::Linear) => Filtering::Linear,
            (magnify, _) => Filtering::Either(level.gt(0.0) ^ (magnify == FilterMode::Linear)),
        };
        let has_border = kind.address[..self.axes()].contains(&AddressMode::ClampToBorder);
        let filter = Filter::new(
            self.kind.layout,
            sampler,
            reference,
            !has_border && !matches!(filtering, Filtering::Nearest),
        );
        let from = |level: Uint| {
            let footprint =
                Footprint::new(self, sampler, position, level, filtering, filter.is_finite());
            match filtering {
                Filtering::Nearest => filter.corner(&footprint.first(false)),
                _ => filter.footprint(&footprint, !self.kind.has_mips),
            }
        };

        let level = level.min((self.levels() - 1).cast::<Int>().to_float());
        if !self.kind.has_mips
            || kind.mipmap == MipmapFilterMode::Nearest
            || self.kind.layout.is_integer()
        {
            return filter.finish(&from((level - 0.5).ceil().trunc_to_int().cast()));
        }
        let fixed: Uint = (level * STEPS).round_to_int().cast();
        let (weight, mixed): (_, Vec<Var<Uint>>) =
            (fixed & 255, (0..filter.words()).map(|_| Var::new(Uint::undefined())).collect());
        // A loop, so that the code stands once. It ends early if no lane needs the second level.
        let step = Var::new(Uint::from(0));
        dsl::repeat(|done| {
            let (new, is_first) = (from((fixed >> 8) + step.get()), step.get().eq(0));
            let old: Vec<Uint> = mixed.iter().map(|word| word.get()).collect();
            dsl::block(|first| {
                first.leave_if(is_first);
                let both = filter.mix(&old, &new, weight).into_iter().zip(old);
                mixed
                    .iter()
                    .zip(both)
                    .for_each(|(word, (both, old))| word.set(weight.ne(0).select(both, old)));
                done.leave();
            });
            mixed.iter().zip(new).for_each(|(word, new)| word.set(new));
            done.leave_if(!weight.ne(0).any());
            step.set(1.into());
        });
        filter.finish(&mixed.into_iter().map(Var::get).collect::<Vec<_>>())
    }
}
