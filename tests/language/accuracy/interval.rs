//! The results that the WGSL spec allows, as interval arithmetic in `f64`.
//!
//! Each operation widens its result by the error in the spec's accuracy table. So a function whose
//! accuracy is "inherited from" a formula gets its bound by writing that formula on intervals.

use std::f64::consts::PI;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    F32,
    F16,
}

impl Format {
    /// Picks from the accuracy table's two columns.
    pub fn column<T>(self, single: T, half: T) -> T {
        if self == Self::F32 { single } else { half }
    }

    pub fn max(self) -> f64 {
        self.column(f32::MAX.into(), 65504.0)
    }

    pub fn min_normal(self) -> f64 {
        2f64.powi(self.column(-126, -14))
    }

    pub fn nearest(self, value: f64) -> f32 {
        self.column(value as f32, half::f16::from_f64(value).to_f32())
    }

    /// The gap between the floats around `value`. At a power of two it is the smaller gap.
    fn ulp(self, value: f64) -> f64 {
        const EXPONENT: u64 = 0x7ff << 52;
        let magnitude = value.abs().next_down().max(self.min_normal());
        f64::from_bits(magnitude.to_bits() & EXPONENT) * 2f64.powi(self.column(-23, -10))
    }
}

/// Either finite, or the whole line: after an overflow or outside a domain, anything goes.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    pub format: Format,
}

impl Interval {
    pub fn exactly(value: f64, format: Format) -> Self {
        Self { low: value, high: value, format }.spanning(&[value])
    }

    pub fn is_bounded(self) -> bool {
        self.low.is_finite()
    }

    pub fn allows(self, value: f64) -> bool {
        !self.is_bounded() || (self.low..=self.high).contains(&value)
    }

    fn anything(self) -> Self {
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY, ..self }
    }

    /// The interval around `values`, and around zero if one may be flushed.
    fn spanning(self, values: &[f64]) -> Self {
        if !values.iter().all(|value| value.abs() <= self.format.max()) {
            return self.anything();
        }
        let flush = |value: f64| if value.abs() < self.format.min_normal() { 0.0 } else { value };
        let candidates = || values.iter().flat_map(|&value| [value, flush(value)]);
        let (low, high) = (candidates().reduce(f64::min), candidates().reduce(f64::max));
        Self { low: low.unwrap(), high: high.unwrap(), ..self }
    }

    /// The spec's "worse of".
    pub fn or(self, other: Self) -> Self {
        self.spanning(&[self.low, self.high, other.low, other.high])
    }

    /// The exact image under a monotonic function.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        self.combine(self, |value, _| function(value))
    }

    /// The exact image under a function that is monotonic in each operand.
    fn combine(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        if !self.is_bounded() || !other.is_bounded() {
            return self.anything();
        }
        let corners =
            [self.low, self.high].map(|x| [other.low, other.high].map(|y| function(x, y)));
        self.spanning(corners.as_flattened())
    }

    /// "Correctly rounded", which in WGSL means up or down.
    fn rounded(self) -> Self {
        let snap = |value: f64, direction: fn(f64) -> f64| {
            direction(value / self.format.ulp(value)) * self.format.ulp(value)
        };
        self.spanning(&[snap(self.low, f64::floor), snap(self.high, f64::ceil)])
    }

    pub fn within(self, error: f64) -> Self {
        self.spanning(&[self.low - error, self.high + error])
    }

    pub fn within_ulps(self, ulps: f64) -> Self {
        let error = |value| ulps * self.format.ulp(value);
        self.spanning(&[self.low - error(self.low), self.high + error(self.high)])
    }

    fn constant(self, value: f64) -> Self {
        Self::exactly(value, self.format).rounded()
    }

    fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Whether all of it is normal, with one sign, and no larger than `limit`.
    fn is_normal_up_to(self, limit: f64) -> bool {
        self.low.max(-self.high) >= self.format.min_normal() && self.magnitude() <= limit
    }

    fn is_safe_divisor(self) -> bool {
        self.is_normal_up_to(self.format.min_normal().recip())
    }

    pub fn inverse_sqrt(self) -> Self {
        self.map(|x| x.sqrt().recip()).within_ulps(2.0)
    }

    pub fn sqrt(self) -> Self {
        1.0 / self.inverse_sqrt()
    }

    /// For `exp` and `exp2`.
    pub fn exponential(self, function: fn(f64) -> f64) -> Self {
        self.map(function).within_ulps(self.format.column(3.0, 1.0) + 2.0 * self.magnitude())
    }

    pub fn exp(self) -> Self {
        self.exponential(f64::exp)
    }

    /// For `log` and `log2`.
    pub fn logarithm(self, function: fn(f64) -> f64) -> Self {
        let exact = self.map(function);
        let near_one = exact.within(2f64.powi(self.format.column(-21, -7)));
        match (self.low, self.high) {
            (0.5.., ..=2.0) => near_one,
            (..=2.0, 0.5..) => near_one.or(exact.within_ulps(3.0)),
            _ => exact.within_ulps(3.0),
        }
    }

    pub fn log(self) -> Self {
        self.logarithm(f64::ln)
    }

    /// For `sin` and `cos` of an operand, which is too narrow to hold a peak.
    pub fn wave(self, function: fn(f64) -> f64) -> Self {
        if self.magnitude() > PI {
            return self.anything();
        }
        self.map(function).within(2f64.powi(self.format.column(-11, -7)))
    }

    pub fn atan2(self, x: Self) -> Self {
        if !self.is_normal_up_to(self.format.max()) || !x.is_safe_divisor() {
            return self.anything();
        }
        self.combine(x, f64::atan2).within_ulps(self.format.column(4096.0, 5.0))
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(f64::neg)
    }
}

/// An operator between two intervals, and with a constant on either side.
macro_rules! operator {
    ($name:ident::$method:ident, |$a:ident, $b:ident| $result:expr) => {
        impl $name for Interval {
            type Output = Self;

            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $result
            }
        }

        impl $name<f64> for Interval {
            type Output = Self;

            fn $method(self, constant: f64) -> Self {
                self.$method(self.constant(constant))
            }
        }

        impl $name<Interval> for f64 {
            type Output = Interval;

            fn $method(self, interval: Interval) -> Interval {
                interval.constant(self).$method(interval)
            }
        }
    };
}

operator!(Add::add, |a, b| a.combine(b, f64::add).rounded());
operator!(Sub::sub, |a, b| a.combine(b, f64::sub).rounded());
operator!(Mul::mul, |a, b| a.combine(b, f64::mul).rounded());
operator!(Div::div, |a, b| if b.is_safe_divisor() {
    a.combine(b, f64::div).within_ulps(2.5)
} else {
    a.anything()
});
