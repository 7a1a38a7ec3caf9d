//! The WGSL spec's accuracy table, for the operations that it lets be inexact.
//!
//! Each row gives an expression, the range to sweep each operand over, and the spec's bound.

mod interval;
mod sweep;

use std::f64::consts::PI;
use std::ops::Range;

use interval::{Format, Interval};

const ALL: Range<f64> = f64::MIN..f64::MAX;
const POSITIVE: Range<f64> = 0.0..f64::MAX;
const MODEST: Range<f64> = -100.0..100.0;
const UNIT: Range<f64> = -1.0..1.0;

/// Makes an `f32` and an `f16` test from each row.
macro_rules! accuracy_table {
    ($($name:ident: $expression:literal, $domains:expr, $bound:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn f32() {
                sweep::sweep(Format::F32, $expression, $domains, $bound);
            }

            #[test]
            fn f16() {
                sweep::sweep(Format::F16, $expression, $domains, $bound);
            }
        }
    )*};
}

accuracy_table! {
    division: "a / b", [ALL, ALL], |[a, b]| a / b;
    division_by_a_constant: "a / 7.0", [ALL], |[a]| a / 7.0;
    remainder: "a % b", [MODEST, MODEST], |[a, b]| a - b * (a / b).map(f64::trunc);
    fract: "fract(a)", [MODEST], |[a]| a - a.map(f64::floor);
    multiply_add: "a * b + c", [MODEST; 3], |[a, b, c]| a * b + c;
    fma: "fma(a, b, c)", [MODEST; 3], |[a, b, c]| a * b + c;
    degrees: "degrees(a)", [MODEST], |[a]| a * (180.0 / PI);
    radians: "radians(a)", [ALL], |[a]| a * (PI / 180.0);
    mix: "mix(a, b, c)", [MODEST, MODEST, -1.0..2.0], |[a, b, c]| a * (1.0 - c) + b * c;
    smoothstep: "smoothstep(a, b, c)", [UNIT; 3], |[a, b, c]| {
        let t = ((c - a) / (b - a)).map(|t| t.clamp(0.0, 1.0));
        (t * t * (3.0 - 2.0 * t)).or(t * (t * (3.0 - 2.0 * t)))
    };

    inverse_sqrt: "inverseSqrt(a)", [POSITIVE], |[a]| a.inverse_sqrt();
    sqrt: "sqrt(a)", [POSITIVE], |[a]| a.sqrt();
    exp: "exp(a)", [-90.0..89.0], |[a]| a.exp();
    exp2: "exp2(a)", [-130.0..128.0], |[a]| a.exponential(f64::exp2);
    exp2_near_zero: "exp2(a)", [-2.0..2.0], |[a]| a.exponential(f64::exp2);
    log: "log(a)", [POSITIVE], |[a]| a.log();
    log_near_one: "log(a)", [0.2..5.0], |[a]| a.log();
    log2: "log2(a)", [POSITIVE], |[a]| a.logarithm(f64::log2);
    log2_near_one: "log2(a)", [0.2..5.0], |[a]| a.logarithm(f64::log2);
    pow: "pow(a, b)", [0.0..100.0, -20.0..20.0], |[a, b]| power(a, b);
    pow_of_colours: "pow(a, b)", [0.001..1.0, 0.1..100.0], |[a, b]| power(a, b);
    pow_by_a_constant: "pow(a, 5.0)", [0.0..8.0], |[a]| power(a, Interval::exactly(5.0, a.format));

    sin: "sin(a)", [-PI..PI], |[a]| a.wave(f64::sin);
    cos: "cos(a)", [-PI..PI], |[a]| a.wave(f64::cos);
    tan: "tan(a)", [-PI..PI], |[a]| a.wave(f64::sin) / a.wave(f64::cos);
    asin: "asin(a)", [UNIT], |[a]| {
        a.atan2((1.0 - a * a).sqrt()).or(a.map(f64::asin).within(a.format.column(6.81e-5, 3.91e-3)))
    };
    acos: "acos(a)", [UNIT], |[a]| {
        (1.0 - a * a).sqrt().atan2(a).or(a.map(f64::acos).within(a.format.column(6.77e-5, 3.91e-3)))
    };
    atan: "atan(a)", [MODEST], |[a]| a.map(f64::atan).within_ulps(a.format.column(4096.0, 5.0));
    atan2: "atan2(a, b)", [MODEST, MODEST], |[a, b]| a.atan2(b);

    sinh: "sinh(a)", [-89.0..89.0], |[a]| hyperbolic_sine(a);
    cosh: "cosh(a)", [-89.0..89.0], |[a]| hyperbolic_cosine(a);
    tanh: "tanh(a)", [-12.0..12.0], |[a]| {
        (hyperbolic_sine(a) / hyperbolic_cosine(a)).or(a.map(f64::tanh).within(1e-5))
    };
    asinh: "asinh(a)", [MODEST], |[a]| (a + (a * a + 1.0).sqrt()).log();
    acosh: "acosh(a)", [1.0..100.0], |[a]| (a + (a * a - 1.0).sqrt()).log();
    atanh: "atanh(a)", [UNIT], |[a]| ((1.0 + a) / (1.0 - a)).log() * 0.5;

    dot: "dot(vec3(a, b, c), vec3(d, e, f))", [MODEST; 6], |[a, b, c, d, e, f]| {
        sum([a * d, b * e, c * f])
    };
    cross: "cross(vec3(a, b, a), vec3(c, d, c)).z", [MODEST; 4], |[a, b, c, d]| a * d - b * c;
    length: "length(vec3(a, b, c))", [MODEST; 3], norm;
    scalar_length: "length(a)", [MODEST], |[a]| (a * a).sqrt();
    distance: "distance(vec3(a, b, c), vec3(d, e, f))", [MODEST; 6], |[a, b, c, d, e, f]| {
        norm([a - d, b - e, c - f])
    };
    normalize: "normalize(vec3(a, b, c)).y", [MODEST; 3], |[a, b, c]| b / norm([a, b, c]);
    reflect: "reflect(vec2(a, b), vec2(c, d)).x", [UNIT; 4], |[a, b, c, d]| {
        a - 2.0 * (a * c + b * d) * c
    };
    refract: "refract(vec2(a, b), vec2(c, d), e).x", [UNIT, UNIT, UNIT, UNIT, 0.5..1.5], refraction;
}

/// In any order, since the spec allows reassociation.
fn sum([a, b, c]: [Interval; 3]) -> Interval {
    (a + b + c).or(a + c + b).or(b + c + a)
}

fn norm(vector: [Interval; 3]) -> Interval {
    sum(vector.map(|x| x * x)).sqrt()
}

fn power(base: Interval, exponent: Interval) -> Interval {
    (exponent * base.logarithm(f64::log2)).exponential(f64::exp2)
}

fn hyperbolic_sine(x: Interval) -> Interval {
    (x.exp() - (-x).exp()) * 0.5
}

fn hyperbolic_cosine(x: Interval) -> Interval {
    (x.exp() + (-x).exp()) * 0.5
}

/// The first component, for an incident vector and a normal in two dimensions.
fn refraction([x, y, normal_x, normal_y, ratio]: [Interval; 5]) -> Interval {
    let cosine = x * normal_x + y * normal_y;
    let sine_squared = 1.0 - cosine * cosine;
    let k = 1.0 - (ratio * ratio * sine_squared).or(ratio * (ratio * sine_squared));
    if k.high < 0.0 {
        return Interval::exactly(0.0, x.format);
    }
    ratio * x - (ratio * cosine + k.sqrt()) * normal_x
}
