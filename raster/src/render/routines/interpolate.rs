//! Evaluates a primitive's planes and varyings at a position in the tile.

use std::mem::offset_of;

use naga::Interpolation;
use softlane_jit::dsl::{Bool, Float, Int, Memory, Ptr, Uint, Word};

use super::{Primitive, Record};
use crate::render::pipeline::Varying;

/// Each lane's [`Record`].
#[derive(Clone, Copy)]
pub(super) struct Planes(Memory);

impl Planes {
    pub fn new(record: Memory) -> Self {
        Self(record.constant())
    }

    fn words<T: Word>(self, offset: usize) -> [T; 4] {
        self.0.plus(offset as u32).load_array()
    }

    /// How much a plane with these slopes differs at `position` from the first vertex, plus `base`.
    fn along(self, slopes: &[Float], position: [Float; 2], base: Option<Float>) -> Float {
        let anchor: [Float; 4] = self.words(offset_of!(Record, anchor));
        let [x, y] = [0, 1].map(|axis| position[axis] - anchor[axis]);
        slopes[0].mul_add(x, base.map_or(slopes[1] * y, |base| slopes[1].mul_add(y, base)))
    }

    /// The plane that starts at word `index` of the anchor.
    fn plane(self, index: usize, position: [Float; 2]) -> Float {
        let slopes: [Float; 4] = self.words(offset_of!(Record, slopes));
        self.along(
            &slopes[2 * (index - 2)..],
            position,
            Some(self.words(offset_of!(Record, anchor))[index]),
        )
    }

    /// Not yet clamped to the viewport's range.
    pub fn depth(self, position: [Float; 2]) -> Float {
        self.plane(2, position)
    }

    pub fn inverse_w(self, position: [Float; 2]) -> Float {
        self.plane(3, position)
    }

    fn tag(self) -> Uint {
        self.words(offset_of!(Record, primitive))[3]
    }

    pub fn is_front(self) -> Bool {
        self.tag().cast::<Int>().ge(0)
    }

    pub fn primitive_index(self) -> Uint {
        self.tag() & Primitive::INDEX
    }

    /// The bits of each of a varying's components.
    pub fn varying(self, vertices: Ptr, varying: &Varying, position: [Float; 2]) -> Vec<Uint> {
        let offsets: [Uint; 4] = self.words(offset_of!(Record, primitive));
        // Four words at a time, even where fewer are wanted: neighbours share the load.
        let word = |vertex: usize, word: usize| -> Float {
            vertices
                .at(offsets[vertex])
                .plus(16 * (word as u32 / 4))
                .constant()
                .load_array::<_, 4>()[word % 4]
        };
        if varying.interpolation == Interpolation::Flat {
            return varying.words.clone().map(|at| word(0, at).cast()).collect();
        }
        let slopes: [Float; 4] = self.words(offset_of!(Record, weights));
        let w = 1.0 / self.inverse_w(position);
        let weights = [1, 2].map(|vertex| {
            let scale =
                if varying.interpolation == Interpolation::Linear { word(vertex, 3) } else { w };
            self.along(&slopes[2 * (vertex - 1)..], position, None) * scale
        });
        // In this form, a value that is the same at all three vertices stays exact.
        let mixed = |at| {
            word(0, at)
                + (word(1, at) - word(0, at)) * weights[0]
                + (word(2, at) - word(0, at)) * weights[1]
        };
        varying.words.clone().map(|at| mixed(at).cast()).collect()
    }
}
