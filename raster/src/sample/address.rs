//! From a normalised coordinate to the two texels around it.

use softlane_jit::dsl::{Bool, Float, Int, Uint, Word, quad_broadcast};
use wgpu_types::AddressMode;

/// Weights count in 256ths.
pub(super) const STEPS: f32 = 256.0;

/// Which filter a lane uses.
#[derive(Clone, Copy)]
pub(super) enum Filtering {
    Nearest,
    Linear,
    /// Linear where this holds.
    Either(Bool),
}

/// Two neighbours along one axis.
#[derive(Clone, Copy)]
pub(super) struct Taps {
    /// Inside the texture, whatever the coordinate was.
    pub texels: [Uint; 2],
    /// As they were before they were brought inside.
    pub unwrapped: [Int; 2],
    /// The second one's share, from 0 to 255.
    pub weight: Uint,
}

impl Taps {
    pub fn new(coordinate: Float, size: Uint, mode: AddressMode, filtering: Filtering) -> Self {
        let (length, last) = (size.to_float(), size.cast::<Int>() - 1);
        // The range of the first texel, beyond which nothing changes any more.
        let (coordinate, least, most) = match mode {
            AddressMode::Repeat => (coordinate.fract(), -1.0, length - 1.0),
            AddressMode::MirrorRepeat => {
                ((coordinate * 0.5).fract() * 2.0, -1.0, length * 2.0 - 1.0)
            }
            AddressMode::ClampToEdge => (coordinate, -1.0, length - 1.0),
            AddressMode::ClampToBorder => (coordinate, -2.0, length),
        };
        let nearest = || (coordinate * length).floor() * STEPS;
        let linear = || coordinate * (length * STEPS) - STEPS / 2.0;
        let position = match filtering {
            Filtering::Nearest => nearest(),
            Filtering::Linear => linear(),
            // The clamp below would give the next texel a share of a coordinate at the very end.
            Filtering::Either(is_linear) => is_linear.select(linear(), nearest().min(most * STEPS)),
        };
        let fixed = position.clamp(least * STEPS, most * STEPS + (STEPS - 1.0)).round_to_int();
        let unwrapped @ [first, second] = [fixed >> 8, (fixed >> 8) + 1];
        let texels = match mode {
            // Seen as unsigned, -1 is large.
            AddressMode::Repeat => {
                let [first, second] = unwrapped.map(Int::cast::<Uint>);
                [first.min(last.cast::<Uint>()), second.min(second - size)]
            }
            AddressMode::MirrorRepeat => {
                unwrapped.map(|at| at.min(last + last + 1 - at).max(0).cast())
            }
            AddressMode::ClampToEdge => [first.max(0), second.min(last)].map(Int::cast),
            AddressMode::ClampToBorder => unwrapped.map(|at| at.clamp(0, last).cast()),
        };
        Self { texels, unwrapped, weight: fixed.cast::<Uint>() & 255 }
    }

    /// A guess at the first texel for the pixel eight rows down, which the tile comes to soon.
    /// The processor can't foresee that walk through a texture, and would wait at each block.
    pub fn a_block_below(self) -> Uint {
        let fixed = (self.texels[0] << 8) | self.weight;
        (fixed + (quad_broadcast(fixed, 2) - quad_broadcast(fixed, 0)) * 8) >> 8
    }

    pub fn is_inside(self, tap: usize, size: Uint) -> Bool {
        self.unwrapped[tap].cast::<Uint>().lt(size)
    }
}
