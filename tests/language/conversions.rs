//! Conversions and bitcasts between 32-bit scalars.

use crate::kernel::random_words;
use crate::table::{Table, vectors};

#[rustfmt::skip]
const FLOATS: &[f32] = &[
    0.0, -0.0, 0.9, -0.9, 1.0, -1.0, 3.9, -3.9, 16_777_216.0, 2_147_483_520.0, 2_147_483_648.0,
    -2_147_483_648.0, -2_147_483_904.0, 2_147_483_904.0, 3e9, 4_294_967_040.0, 4_294_967_296.0,
    1e20, -1e20, f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY,
];

/// The limits are the last integers that a float can hold, not the integer type's own.
#[test]
fn floats_saturate_into_integers() {
    let signed = |a: f32| a.min(2_147_483_520.0) as i32;
    let unsigned = |a: f32| a.min(4_294_967_040.0) as u32;
    Table::over(FLOATS).check("i32(a)", signed).check("u32(a)", unsigned);
    Table::over(&vectors::<_, 3>(FLOATS))
        .check("vec3<i32>(a)", |a| a.map(signed))
        .check("vec3<u32>(a)", |a| a.map(unsigned));
}

#[test]
fn integers_round_to_the_nearest_float() {
    // Ties, and numbers that round wrongly if their halves are converted apart.
    let edges = [0, 1, 0x100_0001, 0x100_0003, 0x7fff_ffff, 0x8000_0080, 0x8000_0081, !0x80, !0];
    Table::over(&[&edges, &random_words(200)[..]].concat())
        .check("f32(a)", |a| a as f32)
        .check("f32(i32(a))", |a| a as i32 as f32);
}

#[test]
fn booleans_are_zero_or_one() {
    Table::over(&[false, true])
        .check("u32(a)", u32::from)
        .check("i32(a)", i32::from)
        .check("f32(a)", f32::from);
    Table::over(&[0, 1, 2, 256, i32::MIN]).check("vec2(bool(a), bool(u32(a)))", |a| [a != 0; 2]);
    Table::over(FLOATS).check("bool(a)", |a| a != 0.0);
}

#[test]
fn bitcasts_keep_every_bit() {
    Table::over(FLOATS)
        .check("bitcast<u32>(a)", f32::to_bits)
        .check("bitcast<vec2<i32>>(vec2(a, 1.0))", |a| [a, 1.0].map(|x| x.to_bits() as i32));
    Table::over(&random_words(50))
        .check("bitcast<f32>(a)", f32::from_bits)
        .check("vec2(i32(a), bitcast<i32>(a))", |a| [a as i32; 2]);
}
