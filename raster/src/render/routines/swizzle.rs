//! Moves one sample of a tile between a texture's rows and the tile's own order.

use softlane_jit::{
    dsl::{self, Memory, Ptr, Uint},
    ir::{Function, Lanes},
};

use super::{field, pixels::PLANE_WORDS};

#[repr(C)]
pub struct SwizzleArgs {
    /// The plane of the texels' first word.
    pub pixels: *mut u32,
    /// The tile's first texel in the texture.
    pub texels: *mut u8,
    pub row_pitch: u32,
    pub size: [u32; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Swizzle {
    pub texel_bytes: usize,
    pub samples: u32,
    pub to_texture: bool,
}

const LANES: u32 = 16;

pub(super) fn swizzle(Swizzle { texel_bytes, samples, to_texture }: Swizzle) -> Function {
    dsl::function("swizzle", Lanes::Fixed(LANES), |args| {
        let (pixels, texels): (Ptr, Ptr) =
            (field!(args, SwizzleArgs, pixels), field!(args, SwizzleArgs, texels));
        let [width, height]: [Uint; 2] = field!(args, SwizzleArgs, size[..]);
        let (pitch, lane): (Uint, _) = (field!(args, SwizzleArgs, row_pitch), dsl::lane());
        let words = texel_bytes.div_ceil(4);
        dsl::for_range(0, height, 2, |y| {
            dsl::for_range(0, width, LANES, |x| {
                let rows = [y, y + 1].map(|y| {
                    let row =
                        texels.offset((y * pitch).widen()).at((x + lane) * texel_bytes as u32);
                    row.sized(texel_bytes.min(4) as u32).masked((x + lane).lt(width) & y.lt(height))
                });
                // Each four lanes have the left quad of their 4x2 pixels, or the right one.
                let first = ((y & 56) << 6) | ((y & 4) << 3) | ((y & 2) << 2) | (x << 3);
                let left = ((lane & 8) << 3) + ((lane & 4) << 2) + (lane & 3);
                let quads = |word: usize| -> [Memory; 2] {
                    let plane = (4 * word * samples as usize * PLANE_WORDS) as u32;
                    [0, 16].map(|right| {
                        pixels.offset((first * 4).widen()).at(left * 4).plus(plane + right)
                    })
                };
                if to_texture {
                    let pairs: Vec<_> =
                        (0..words).map(|word| exchange(quads(word).map(Memory::load))).collect();
                    for (index, row) in rows.into_iter().enumerate() {
                        row.store_words(&pairs.iter().map(|pair| pair[index]).collect::<Vec<_>>());
                    }
                } else {
                    let [top, bottom] = rows.map(|row| row.load_words::<Uint>(words));
                    for word in 0..words {
                        let pair = exchange([top[word], bottom[word]]);
                        quads(word).into_iter().zip(pair).for_each(|(quad, bits)| quad.store(bits));
                    }
                }
            });
        });
    })
}

/// Turns two quads that lie side by side into their top and bottom rows, and back.
fn exchange([a, b]: [Uint; 2]) -> [Uint; 2] {
    let is_second_pair = (dsl::lane() & 2).ne(0);
    let [a_swapped, b_swapped] = [a, b].map(|value| dsl::quad_shuffle(value, |lane| lane ^ 2));
    [is_second_pair.select(b_swapped, a), is_second_pair.select(b, a_swapped)]
}
