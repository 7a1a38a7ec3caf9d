//! What lanes know of each other. Each aligned four are a quad: top left, top right, bottom left
//! and bottom right.

use super::{Bool, Float, Uint, Word, apply};
use crate::{
    build,
    ir::{Op, Type},
};

pub fn lane() -> Uint {
    apply(Op::Lane, &[])
}

pub fn lane_count() -> Uint {
    apply(Op::Lanes, &[])
}

/// Whether this lane is executing. Only other lanes can find it false.
pub fn is_active() -> Bool {
    apply(Op::Active, &[])
}

pub fn barrier() {
    build::emit(Op::Barrier, Type::Unit, &[]);
}

/// Lane `i` of each quad reads lane `source(i)`. If that isn't executing, the result is garbage.
pub fn quad_shuffle<T: Word>(value: T, source: impl Fn(u8) -> u8) -> T {
    let pattern = (0..4).map(|lane| source(lane) << (2 * lane)).sum();
    apply(Op::Quad(pattern), &[value.value()])
}

/// The value in lane `index` of the quad.
pub fn quad_broadcast<T: Word>(value: T, index: u8) -> T {
    quad_shuffle(value, |_| index)
}

/// Whether `condition` holds in a lane of the quad. All four must be executing.
pub fn quad_any(condition: Bool) -> Bool {
    let own = condition.to_uint();
    let row = own | quad_shuffle(own, |lane| lane ^ 1);
    (row | quad_shuffle(row, |lane| lane ^ 2)).ne(0)
}

/// The change of `value` to the next pixel along `axis`, 0 for x and 1 for y. A coarse derivative
/// is the top left pixel's. It is zero unless both lanes that it reads are executing.
pub fn derivative(value: Float, axis: u8, coarse: bool) -> Float {
    let bit = 1 << axis;
    let before = move |lane: u8| if coarse { 0 } else { lane & !bit };
    let after = move |lane: u8| before(lane) | bit;
    let active = is_active().to_uint();
    let known = (quad_shuffle(active, before) & quad_shuffle(active, after)).ne(0);
    known.select(quad_shuffle(value, after) - quad_shuffle(value, before), 0.0)
}
