//! The `f32` operations that have one right answer: IEEE 754's, rounded to nearest.

use crate::table::{Table, cases, pairs, triples, vectors, zip};

/// Ties, their neighbours, and the sizes at which floats run out of fraction and leave `i32`.
#[rustfmt::skip]
const ORDINARY: &[f32] = &[
    0.0, -0.0, 1.0, -1.0, 0.1, -0.3, 0.5, -0.5, 0.499_999_97, 1.5, 2.5, -2.5, -3.5, 7.75,
    1.000_000_1, 4_194_304.5, 8_388_609.0, -8_388_607.5, 3e9, -1e15, 1e-12,
];

const SUBNORMAL: &[f32] =
    &[1e-45, -3e-45, 1e-39, f32::MIN_POSITIVE, -1.5e-38, 0.0, 0.5, 1e-20, 3e9];

const NOT_FINITE: &[f32] = &[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 0.0, -2.0];

fn check_operators(values: &[f32]) {
    Table::over(&pairs(values, values))
        .check("a + b", |(a, b)| a + b)
        .check("a - b", |(a, b)| a - b)
        .check("a * b", |(a, b)| a * b)
        .check("vec2(-a, abs(b))", |(a, b)| [-a, b.abs()])
        .check("vec2(min(a, b), max(a, b))", |(a, b)| [a.min(b), a.max(b)])
        .check("vec2(a == b, a != b)", |(a, b)| [a == b, a != b])
        .check("vec2((a < b), (a <= b))", |(a, b)| [a < b, a <= b])
        .check("vec2((a > b), (a >= b))", |(a, b)| [a > b, a >= b])
        .check("select(1, 2, !(a < b))", |(a, b)| if a < b { 1 } else { 2 })
        .check("vec2(floor(a), ceil(b))", |(a, b)| [a.floor(), b.ceil()])
        .check("vec2(trunc(a), round(b))", |(a, b)| [a.trunc(), b.round_ties_even()]);
}

#[test]
fn operators_and_rounding() {
    check_operators(ORDINARY);
}

#[test]
fn subnormals_are_not_flushed() {
    check_operators(SUBNORMAL);
}

#[test]
fn infinities_and_nans_follow_ieee() {
    check_operators(NOT_FINITE);
}

#[test]
fn piecewise_functions() {
    Table::over(&pairs(ORDINARY, ORDINARY))
        .check("sign(a)", |(a, _)| if a == 0.0 { 0.0 } else { a.signum() })
        .check("saturate(a)", |(a, _)| a.clamp(0.0, 1.0))
        .check("step(a, b)", |(a, b)| f32::from(a <= b))
        .check("vec2(modf(a).whole, modf(b).fract)", |(a, b)| [a.trunc(), b.fract()]);
    Table::over(&triples(ORDINARY, &[-2.5f32, 0.0, 0.5], &[0.5f32, 1.0, 3e9]))
        .check("clamp(a, b, c)", |(a, b, c)| a.clamp(b, c));
}

#[test]
fn remainder_has_the_sign_of_the_dividend() {
    Table::over(&pairs(&[0.0f32, 0.75, 5.5, -5.5, 8.0, -1000.25], &[2.0f32, -2.0, 0.5, 16.0]))
        .check("a % b", |(a, b)| a % b)
        .check("a % 4.0", |(a, _)| a % 4.0);
}

#[test]
fn vector_operators() {
    let values = vectors::<_, 4>(ORDINARY);
    Table::over(&pairs(&values, &values))
        .check("a * b", |(a, b)| zip(a, b, |a, b| a * b))
        .check("a.w - b", |(a, b)| b.map(|b| a[3] - b))
        .check("a.wzzx + b.y", |(a, b)| [3, 2, 2, 0].map(|i| a[i] + b[1]))
        .check("a >= b", |(a, b)| zip(a, b, |a, b| a >= b))
        .check("vec4(a.zy, modf(b.xw).whole)", |(a, b)| [a[2], a[1], b[0].trunc(), b[3].trunc()])
        .check("select(a, b, a.x > b.y)", |(a, b)| if a[0] > b[1] { b } else { a });
}

#[test]
fn frexp_splits_off_the_exponent() {
    cases(
        "vec2(frexp(a).fract, f32(frexp(vec2(1.0, a)).exp.y))",
        &[
            (0.0f32, [0.0f32, 0.0]),
            (1.0, [0.5, 1.0]),
            (0.75, [0.75, 0.0]),
            (-10.0, [-0.625, 4.0]),
            (0.1, [0.8, -3.0]),
            (f32::MIN_POSITIVE, [0.5, -125.0]),
            (f32::MAX, [1.0f32.next_down(), 128.0]),
        ],
    );
}

#[test]
fn ldexp_scales_by_a_power_of_two() {
    let model = |(a, b): (f32, i32)| (f64::from(a) * 2f64.powi(b)) as f32;
    Table::over(&pairs(ORDINARY, &[-60, -1, 0, 1, 13, 60]))
        .check("ldexp(a, b)", model)
        .check("ldexp(vec2(a), vec2(b, 3))", |(a, b)| [model((a, b)), a * 8.0]);
    // 2^128 is no float, and the last scale must not wrap around into the exponent's sign.
    let ends = [(0.75, 128), (0.0, 128), (1e-30, 128), (1.0, -126), (1.0, -300), (1.0, i32::MIN)];
    Table::over(&ends).check("ldexp(a, b)", model);
}
