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
    pub mode: AddressMode,
    /// The second has no weight wherever it isn't the next texel, so anything finite will do for it.
    pub stops_at_edge: bool,
    size: Uint,
    coordinate: Float,
    /// The coordinate, less whole repetitions.
    wrapped: Float,
    /// The first texel, over the weight.
    fixed: Int,
}

impl Taps {
    /// `is_finite` says that a texel with no weight has no effect.
    pub fn new(
        coordinate: Float,
        size: Uint,
        mode: AddressMode,
        filtering: Filtering,
        is_finite: bool,
    ) -> Self {
        let (length, stops_at_edge) =
            (size.to_float(), is_finite && mode == AddressMode::ClampToEdge);
        // The range of the first texel, beyond which nothing changes any more.
        let (wrapped, least, most) = match mode {
            AddressMode::Repeat => (coordinate.fract(), -1.0, length - 1.0),
            AddressMode::MirrorRepeat => {
                ((coordinate * 0.5).fract() * 2.0, -1.0, length * 2.0 - 1.0)
            }
            AddressMode::ClampToEdge => (coordinate, -1.0, length - 1.0),
            AddressMode::ClampToBorder => (coordinate, -2.0, length),
        };
        let nearest = || (wrapped * length).floor() * STEPS;
        let linear = || wrapped * (length * STEPS) - STEPS / 2.0;
        let position = match filtering {
            Filtering::Nearest => nearest(),
            Filtering::Linear => linear(),
            // The clamp below would give the next texel a share of a coordinate at the very end.
            Filtering::Either(is_linear) => is_linear.select(linear(), nearest().min(most * STEPS)),
        };
        let fixed = match stops_at_edge {
            true => position.clamp(0.0, most * STEPS),
            false => position.clamp(least * STEPS, most * STEPS + (STEPS - 1.0)),
        };
        Self { mode, stops_at_edge, size, coordinate, wrapped, fixed: fixed.round_to_int() }
    }

    /// The first or the second texel, as it is before it is brought inside.
    pub fn unwrapped(self, tap: usize) -> Int {
        (self.fixed >> 8) + tap as i32
    }

    /// Inside the texture, whatever the coordinate was.
    pub fn texel(self, tap: usize) -> Uint {
        let (at, last) = (self.unwrapped(tap), self.size.cast::<Int>() - 1);
        match (self.mode, tap) {
            // Seen as unsigned, -1 is large.
            (AddressMode::Repeat, 0) => at.cast::<Uint>().min(last.cast::<Uint>()),
            (AddressMode::Repeat, _) => at.cast::<Uint>().min(at.cast::<Uint>() - self.size),
            (AddressMode::MirrorRepeat, _) => at.min(last + last + 1 - at).max(0).cast(),
            (AddressMode::ClampToEdge, 0) if self.stops_at_edge => at.cast(),
            (AddressMode::ClampToEdge, 0) => at.max(0).cast(),
            (AddressMode::ClampToEdge, _) => at.min(last).cast(),
            (AddressMode::ClampToBorder, _) => at.clamp(0, last).cast(),
        }
    }

    /// The second texel's share, from 0 to 255.
    pub fn weight(self) -> Uint {
        self.fixed.cast::<Uint>() & 255
    }

    /// A guess at the first texel for the pixel eight rows down, which the tile comes to soon.
    /// The processor can't foresee that walk through a texture, and would wait at each block.
    pub fn a_block_below(self, bias: Float) -> Uint {
        let step = quad_broadcast(self.coordinate, 2) - quad_broadcast(self.coordinate, 0);
        let below = step.mul_add(8.0, self.wrapped);
        below.mul_add(self.size.to_float(), bias).trunc_to_int().cast()
    }

    pub fn is_inside(self, tap: usize) -> Bool {
        self.unwrapped(tap).cast::<Uint>().lt(self.size)
    }
}
