//! Transcendental functions, as polynomials in the IR: libm's results differ between machines.
//!
//! The coefficients are minimax fits for relative error. Results that would be denormal are zero
//! and denormal arguments of a logarithm count as zero, as WGSL allows and GPUs do.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};

use super::{Float, Int, Uint, Word};

/// π less its nearest float.
const PI_LOW: f32 = -8.742_278e-8;

/// `(sin(x) / x - 1) / x²` in `x²`, for `|x| ≤ π/2`.
const SIN: [f32; 4] = [-0.166_666_61, 0.008_333_088, -0.000_198_111_13, 2.608_932_8e-6];
/// `(2^x - 1) / x`, from 0 to 1.
const EXP2: [f32; 6] =
    [0.69314706, 0.24022931, 0.055485282, 0.009675452, 0.0012467848, 0.0002161291];
/// `log2(1 + x) / x`, for `1 + x` from `√½` to `√2`.
const LOG2: [f32; 8] = [
    1.442_694_9,
    -0.721_352_46,
    0.480_931_16,
    -0.360_263_47,
    0.286_868_9,
    -0.248_322_8,
    0.235_709_53,
    -0.149_733_17,
];
/// `(atan(x) / x - 1) / x²` in `x²`, for `|x| ≤ 1`.
const ATAN: [f32; 6] =
    [-0.333_288_43, 0.199_028_46, -0.135_675_16, 0.085_302_61, -0.038_218_163, 0.008_249_484];
/// `(sinh(x) / x - 1) / x²` in `x²`, for `|x| ≤ 1`.
const SINH: [f32; 3] = [0.166_667_18, 0.008_330_211, 0.000_203_774_03];
/// `(tanh(x) / x - 1) / x²` in `x²`, for `|x| ≤ ½`.
const TANH: [f32; 3] = [-0.333_282_65, 0.132_067_14, -0.044_789_48];

impl Float {
    /// `coefficients` start with the constant term.
    pub fn polynomial(self, coefficients: &[f32]) -> Self {
        let terms = coefficients.iter().rev().map(|&coefficient| Self::from(coefficient));
        terms.reduce(|sum, term| sum.mul_add(self, term)).expect("a polynomial has terms")
    }

    /// `x + x³ p(x²)`, which keeps its relative accuracy near zero.
    fn odd_polynomial(self, coefficients: &[f32]) -> Self {
        let square = self * self;
        square.polynomial(coefficients).mul_add(square * self, self)
    }

    pub fn sin(self) -> Self {
        let turns = (self * FRAC_1_PI).round();
        self.sine_after(turns, turns.trunc_to_int())
    }

    pub fn cos(self) -> Self {
        let turns = (self * FRAC_1_PI).floor();
        self.sine_after(turns + 0.5, turns.trunc_to_int() + 1)
    }

    /// `sin(self - half_turns * π)`, negated where `flips` is odd.
    fn sine_after(self, half_turns: Self, flips: Int) -> Self {
        let rest = self.rounded() - half_turns * PI - half_turns * PI_LOW;
        let signed: Self = (rest.cast::<Int>() ^ (flips << 31)).cast();
        signed.odd_polynomial(&SIN).clamp_number(-1.0, 1.0)
    }

    pub fn tan(self) -> Self {
        self.sin() / self.cos()
    }

    /// `2^exponent`, from -127, which gives zero, to 128, which gives infinity.
    fn power_of_two(exponent: Int) -> Self {
        ((exponent + 127) << 23).cast()
    }

    pub fn exp2(self) -> Self {
        let x = self.clamp_number(-127.0, 128.0);
        let whole = x.floor();
        let part = x - whole;
        let power = Self::power_of_two(whole.trunc_to_int());
        (part.polynomial(&EXP2).mul_add(part, 1.0) * power).rounded()
    }

    pub fn exp(self) -> Self {
        (self * LOG2_E).exp2()
    }

    /// For a positive, normal, finite number.
    pub fn log2_of_normal(self) -> Self {
        let bits = self.cast::<Int>();
        let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
        let excess = (bits - (exponent << 23)).cast::<Self>() - 1.0;
        excess.polynomial(&LOG2).mul_add(excess, exponent.to_float())
    }

    pub fn log2(self) -> Self {
        let log = self.lt(f32::INFINITY).select(self.log2_of_normal(), self);
        let log = self.lt(f32::MIN_POSITIVE).select(Self::from(f32::NEG_INFINITY), log);
        self.lt(0.0).select(Self::from(f32::NAN), log)
    }

    pub fn ln(self) -> Self {
        (self.log2() * LN_2).rounded()
    }

    pub fn pow(self, exponent: Self) -> Self {
        (self.log2() * exponent).exp2()
    }

    /// By repeated squaring. `exponent` is at least 1.
    pub fn powi(self, exponent: u32) -> Self {
        if exponent == 1 {
            return self.rounded();
        }
        let even = (self * self).powi(exponent / 2);
        if exponent.is_multiple_of(2) { even } else { (even * self).rounded() }
    }

    pub fn inverse_sqrt(self) -> Self {
        1.0 / self.sqrt()
    }

    pub fn atan(self) -> Self {
        self.atan2(1.0.into())
    }

    pub fn atan2(self, x: Self) -> Self {
        let (rise, run) = (self.abs(), x.abs());
        let steep = rise.gt(run);
        let (small, large) = (steep.select(run, rise), steep.select(rise, run));
        let ratio = small.eq(0.0).select(small, small / large);
        let angle = ratio.odd_polynomial(&ATAN);
        let angle = steep.select(FRAC_PI_2 - angle, angle);
        x.lt(0.0).select(PI - angle, angle).times_sign_of(self)
    }

    /// `√(1 - x²)`.
    fn cosine_of_sine(self) -> Self {
        (1.0 - self * self).sqrt()
    }

    pub fn asin(self) -> Self {
        self.atan2(self.cosine_of_sine())
    }

    pub fn acos(self) -> Self {
        self.cosine_of_sine().atan2(self)
    }

    /// `e^|x| / 2` and `e^-|x| / 2`.
    fn hyperbolic_halves(self) -> (Self, Self) {
        let growing = self.abs().mul_add(LOG2_E, -1.0).exp2();
        (growing, 0.25 / growing)
    }

    pub fn sinh(self) -> Self {
        let (growing, fading) = self.hyperbolic_halves();
        self.abs()
            .lt(1.0)
            .select(self.odd_polynomial(&SINH), (growing - fading).times_sign_of(self))
    }

    pub fn cosh(self) -> Self {
        let (growing, fading) = self.hyperbolic_halves();
        growing + fading
    }

    pub fn tanh(self) -> Self {
        let far = 1.0 - 2.0 / ((self.abs() * (2.0 * LOG2_E)).exp2() + 1.0);
        self.abs().lt(0.5).select(self.odd_polynomial(&TANH), far.times_sign_of(self))
    }

    /// `ln(x + √(x² + one))`, without overflow in the square.
    fn inverse_hyperbolic(self, one: f32) -> Self {
        let huge = self.gt(1e18);
        let log = huge.select(self, self.rounded() + (self * self + one).sqrt()).ln();
        huge.select(log + LN_2, log)
    }

    pub fn asinh(self) -> Self {
        self.abs().inverse_hyperbolic(1.0).times_sign_of(self)
    }

    pub fn acosh(self) -> Self {
        self.inverse_hyperbolic(-1.0)
    }

    pub fn atanh(self) -> Self {
        let x = self.rounded();
        (((1.0 + x) / (1.0 - x)).ln() * 0.5).rounded()
    }

    pub fn ldexp(self, exponent: Int) -> Self {
        // Three factors of normal size reach from the least float to the greatest.
        let exponent = exponent.clamp(-300, 300);
        let third = (exponent * 85) >> 8;
        let factor = Self::power_of_two(third);
        (self * Self::power_of_two(exponent - third - third) * factor * factor).rounded()
    }

    /// A fraction from ½ to 1, and the exponent that goes with it. Zero, infinity and NaN stay as
    /// they are, with an exponent of zero, so that a NaN's payload never becomes a number.
    pub fn frexp(self) -> (Self, Int) {
        let tiny = self.abs().lt(f32::MIN_POSITIVE);
        let bits = tiny.select(self * 16_777_216.0, self).cast::<Uint>();
        let exponent = bits.field(23, 8).cast::<Int>() - tiny.select(Int::from(150), 126);
        let fraction = ((bits & 0x807f_ffff) | 0.5f32.to_bits()).cast::<Self>();
        let ordinary = self.ne(0.0) & self.abs().lt(f32::INFINITY);
        (ordinary.select(fraction, self), ordinary.select(exponent, 0))
    }
}
