//! Maths outside the domains that the spec covers, where shaders count on what desktop GPUs do.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use crate::kernel::random_words;
use crate::table::{Table, cases, pairs};

const INF: f32 = f32::INFINITY;
const NAN: f32 = f32::NAN;

/// The spec's bound for `atan` and `atan2`.
const ATAN_ULPS: u32 = 4096;

#[test]
fn sine_and_cosine_of_large_angles_are_close() {
    let angles = (0..=500).flat_map(|step| [1e6 - 1999.37 * step as f32, -7.3 * step as f32]);
    let rows: Vec<_> = angles.map(|angle| (angle, [angle.sin(), angle.cos()])).collect();
    Table::over(&rows).check("abs(vec2(sin(a), cos(a)) - b) <= vec2(0.05)", |_| [true; 2]);
}

#[test]
fn sine_and_cosine_never_exceed_one() {
    let random = random_words(2000).into_iter().map(f32::from_bits).filter(|x| x.is_finite());
    let peaks = (-500..500).map(|quarter| quarter as f32 * FRAC_PI_2);
    Table::over(&random.chain(peaks).chain([f32::MAX, f32::MIN]).collect::<Vec<_>>())
        .check("abs(vec2(sin(a), cos(a))) <= vec2(1.0)", |_| [true; 2]);
}

#[test]
fn exponentials_overflow_and_underflow() {
    Table::over(&[128.0, 129.0, 300.0, 1e10, INF, -160.0, -300.0, -1e10, -INF, NAN, 0.0])
        .check("exp2(a)", f32::exp2)
        .check("exp(a)", f32::exp);
}

#[test]
fn logarithms_of_zero_and_below() {
    Table::over(&[0.0, -0.0, -1.0, -1e-20, -INF, INF, NAN, 1.0])
        .check("log(a)", f32::ln)
        .check("log2(a)", f32::log2);
}

#[test]
fn roots_of_zero_and_below() {
    Table::over(&[0.0, -1.0, INF, NAN])
        .check("sqrt(a)", f32::sqrt)
        .check("inverseSqrt(a)", |a| a.sqrt().recip());
    cases("length(a)", &[([0.0f32; 3], 0.0f32)]);
}

#[test]
fn division_by_zero_and_infinity() {
    Table::over(&pairs(&[1.0, -3.0, 0.0, INF], &[0.0, -0.0, INF])).check("a / b", |(a, b)| a / b);
}

#[test]
fn powers_at_the_edges() {
    let zero = [((0.0, 2.0), 0.0), ((0.0, 0.5), 0.0), ((0.0, -1.0), INF)];
    let one = [((5.0, 0.0), 1.0), ((1.0, 1e10), 1.0)];
    let huge = [((10.0f32, 100.0f32), INF), ((10.0, -100.0), 0.0)];
    cases("pow(a, b)", &[&zero[..], &one, &huge].concat());
    cases("vec2(pow(a, 2.0), pow(a, 2.2))", &[(0.0f32, [0.0f32; 2]), (1.0, [1.0; 2])]);
}

#[test]
fn hyperbolic_functions_saturate() {
    Table::over(&[100.0, -100.0, 1000.0, -1000.0, 1e30, INF, -INF, 0.0])
        .check("tanh(a)", f32::tanh)
        .check("sinh(a)", f32::sinh)
        .check("cosh(a)", f32::cosh);
}

#[test]
fn nan_loses_in_min_max_and_clamp() {
    Table::over(&[(NAN, 2.0), (2.0, NAN), (-NAN, -INF), (NAN, NAN)])
        .check("min(a, b)", |(a, b)| a.min(b))
        .check("max(a, b)", |(a, b)| a.max(b))
        .check("vec2(min(a, 1.0), max(1.0, a))", |(a, _)| [a.min(1.0), a.max(1.0)]);
    cases(
        "clamp(a, b, c)",
        &[((NAN, 1.0f32, 3.0f32), 1.0f32), ((5.0, NAN, 3.0), 3.0), ((0.0, 1.0, NAN), 1.0)],
    );
    cases("saturate(a)", &[(NAN, 0.0f32), (-NAN, 0.0), (INF, 1.0), (-INF, 0.0)]);
}

#[test]
fn arctangents_on_the_axes() {
    let axes = [(0.0f32, 1.0f32), (0.0, -1.0), (1.0, 0.0), (-1.0, 0.0), (3.0, -0.0), (INF, 1.0)];
    Table::over(&axes).within_ulps(ATAN_ULPS).check("atan2(a, b)", |(a, b)| a.atan2(b));
    Table::over(&[INF, -INF, 0.0]).within_ulps(ATAN_ULPS).check("atan(a)", f32::atan);
    // GPUs disagree on the angle at the origin, but a NaN there would spoil a polar plot.
    cases("abs(atan2(a, b)) <= c", &[((0.0f32, 0.0f32, PI + FRAC_PI_4), true)]);
}

#[test]
fn inverse_functions_at_the_ends_of_their_domains() {
    Table::over(&[1.0, -1.0, 1.5, -2.0])
        .check("atanh(a)", f32::atanh)
        .within_ulps(ATAN_ULPS)
        .check("asin(a)", f32::asin)
        .check("acos(a)", f32::acos);
    cases("acosh(a)", &[(1.0f32, 0.0f32), (0.5, NAN)]);
}
