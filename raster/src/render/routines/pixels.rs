//! How a tile holds its pixels.
//!
//! There is a plane of words for depth, for stencil and for each word of each colour, and with
//! MSAA one of those for each sample. A plane is 8x8 blocks in rows, and a block is 8x8 pixels in
//! Morton order. So 4 consecutive words are a quad, 16 are 4x4 pixels, and a vector of any length
//! is a compact patch.

use softlane_jit::dsl::{Bool, Float, Int, Memory, Ptr, Uint, Word};

use crate::render::TILE;

/// The gap keeps planes out of each other's cache sets.
pub const PLANE_WORDS: usize = (TILE * TILE) as usize + 80;
pub const DEPTH: usize = 0;
pub const STENCIL: usize = 1;
pub const FIRST_COLOR: usize = 2;

/// The pixel at an index in a plane. It is linear in each bit, so parts of an index can go separately.
pub(super) fn position(index: Uint) -> [Int; 2] {
    let within = |bits: Uint| (bits & 1) | ((bits >> 1) & 2) | ((bits >> 2) & 4);
    [within(index) | ((index >> 3) & 56), within(index >> 1) | ((index >> 6) & 56)].map(Uint::cast)
}

/// The index of a pixel whose coordinates are multiples of four, and the same in every lane.
pub(super) fn index_of_square(corner: [Int; 2]) -> Uint {
    let along = |axis: usize| {
        let index = |square: u32| (square & 1) << (4 + axis) | (square >> 1) << (6 + 3 * axis);
        let table: Vec<u32> = (0..TILE / 4).map(index).collect();
        Ptr::data(&table).at(corner[axis].cast::<Uint>()).constant().load::<Uint>()
    };
    along(0) + along(1)
}

/// Where a sample is from the centre of its pixel, in sixteenths: Vulkan's standard positions.
pub(super) fn sample_offset(samples: u32, sample: Uint) -> [Int; 2] {
    let positions: &[[u32; 2]] = match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        _ => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
    };
    [0, 1].map(|axis| {
        let packed = positions.iter().rfold(0, |bits, position| bits << 4 | position[axis]);
        ((packed >> (sample * 4)) & 15).cast::<Int>() - 8
    })
}

/// A sample's position, from its pixel's.
pub(super) fn sample_position(pixel: [Float; 2], samples: u32, sample: Uint) -> [Float; 2] {
    let offset = sample_offset(samples, sample);
    if samples == 1 {
        pixel
    } else {
        [0, 1].map(|axis| pixel[axis] + offset[axis].to_float() / 16.0)
    }
}

/// A vector's pixels in the tile.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub tile: Ptr,
    /// Each lane's index in a plane.
    pub index: Uint,
    pub samples: u32,
    /// Several quads of the vector may be the same one, with different samples covered.
    pub may_overlap: bool,
}

impl Patch {
    fn memory(self, plane: usize, sample: Uint) -> Memory {
        let plane = (sample + plane as u32 * self.samples) * (4 * PLANE_WORDS as u32);
        self.tile.offset(plane.widen()).at(self.index * 4)
    }

    pub fn load(self, plane: usize, sample: Uint) -> Uint {
        self.memory(plane, sample).load()
    }

    /// Replaces `old`, which was just loaded, in the lanes that are `covered`.
    pub fn update(self, plane: usize, sample: Uint, old: Uint, new: Uint, covered: Bool) {
        match self.may_overlap {
            true => self.memory(plane, sample).toggle(covered.select(old ^ new, 0)),
            false => self.memory(plane, sample).store(covered.select(new, old)),
        }
    }
}
