//! The scalars that shaders leave in pictures and buffers.

use std::fmt;

use half::f16;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Number {
    Float(f32),
    Half(f16),
    Int(i32),
    Uint(u32),
}

impl Number {
    /// Exact.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Float(number) => number.into(),
            Self::Half(number) => number.into(),
            Self::Int(number) => number.into(),
            Self::Uint(number) => number.into(),
        }
    }

    /// The absolute difference. Any two NaNs are alike, and infinitely far from all else.
    pub fn error(self, other: Self) -> f64 {
        let (a, b) = (self.to_f64(), other.to_f64());
        match (a.is_nan(), b.is_nan()) {
            (false, false) if a != b => (a - b).abs(),
            (true, false) | (false, true) => f64::INFINITY,
            _ => 0.0,
        }
    }

    /// How many steps apart two finite floats of one size are. The two zeros are one.
    pub fn ulps(self, other: Self) -> Option<u32> {
        let rank = |magnitude: u32, negative| if negative { -1 } else { 1 } * i64::from(magnitude);
        let [a, b] = match (self, other) {
            _ if !(self.to_f64() + other.to_f64()).is_finite() => return None,
            (Self::Float(a), Self::Float(b)) => {
                [a, b].map(|it| rank(it.abs().to_bits(), it.is_sign_negative()))
            }
            (Self::Half(a), Self::Half(b)) => {
                [a, b].map(|it| rank((it.to_bits() & 0x7fff).into(), it.is_sign_negative()))
            }
            _ => return None,
        };
        Some(a.abs_diff(b) as u32)
    }
}

/// The shortest text that reads back as the same number.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Float(number) => write!(out, "{number:?}"),
            Self::Half(number) => write!(out, "{number:?}"),
            Self::Int(number) => write!(out, "{number}"),
            Self::Uint(number) => write!(out, "{number}"),
        }
    }
}

macro_rules! number_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Number {
            fn from(number: $from) -> Self {
                Self::$variant(number.into())
            }
        }
    )*};
}
number_from!(f32 => Float, f16 => Half, i32 => Int, u32 => Uint, u16 => Uint, u8 => Uint);
