//! Averages a tile's samples into its first.

use softlane_jit::{
    dsl::{self, Bool, Float, Uint, Word},
    ir::{Function, Lanes},
};

use super::{field, pixels::Patch};
use crate::{format::Layout, render::TILE};

#[repr(C)]
pub struct ResolveArgs {
    /// The attachment's first plane.
    pub pixels: *mut u32,
}

pub(super) fn resolve(layout: Layout, samples: u32) -> Function {
    dsl::function("resolve", Lanes::Free, |args| {
        dsl::for_range(0, TILE * TILE, dsl::lane_count(), |first| {
            let patch = Patch {
                tile: field!(args, ResolveArgs, pixels),
                index: first + dsl::lane(),
                samples,
                may_overlap: false,
            };
            let texel = |sample: u32| {
                (0..layout.words()).map(|word| patch.load(word, sample.into())).collect()
            };
            let texels: Vec<Vec<Uint>> = (0..samples).map(texel).collect();
            let words = texels[1..].iter().flat_map(|texel| texel.iter().zip(&texels[0]));
            // Away from edges, a pixel's samples agree, and it is left exactly as it is.
            let differs = words.fold(Bool::from(false), |any, (word, &first)| any | word.ne(first));
            dsl::when(differs.any(), || {
                let mean = std::array::from_fn(|channel| {
                    let values = texels
                        .iter()
                        .map(|texel| layout.decode_channel(texel, channel).cast::<Float>());
                    (values.fold(Float::from(-0.0), |sum, value| sum + value) / samples as f32)
                        .cast()
                });
                for (word, new) in layout.encode(mean).into_iter().enumerate() {
                    patch.update(word, 0.into(), texels[0][word], new, differs);
                }
            });
        });
    })
}
