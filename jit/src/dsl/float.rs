//! Floating point. A product that is added or subtracted is fused with that operation, here and
//! nowhere later, so that rounding depends on the shape of the expression alone.

use super::{Bool, Int, Scalar, Uint, Word, apply, binary, methods, operators};
use crate::{
    build,
    ir::{Op, Type, Value},
};

#[derive(Clone, Copy, Debug)]
pub struct Float {
    value: Value,
    /// Made by `*`, and free to fuse.
    is_product: bool,
}

impl Scalar for Float {
    const TYPE: Type = Type::F32;

    fn wrap(value: Value) -> Self {
        Self { value, is_product: false }
    }

    fn value(self) -> Value {
        self.value
    }
}

impl Word for Float {}

impl From<f32> for Float {
    fn from(literal: f32) -> Self {
        apply(Op::Const(literal.to_bits().into()), &[])
    }
}

operators! { Float, f32:
    Add add |a, b| b.fused(Op::Fma, a).or_else(|| a.fused(Op::Fma, b)).unwrap_or_else(|| binary(Op::FAdd, a, b));
    Sub sub |a, b| b.fused(Op::Fnma, a).or_else(|| a.fused(Op::Fms, b)).unwrap_or_else(|| binary(Op::FSub, a, b));
    Mul mul |a, b| Float::product(binary(Op::FMul, a, b).value);
    Div div |a, b| binary(Op::FDiv, a, b);
}

impl std::ops::Neg for Float {
    type Output = Self;

    fn neg(self) -> Self {
        apply(Op::Neg, &[self.value])
    }
}

/// The sum of the products, from left to right.
pub fn dot(a: &[Float], b: &[Float]) -> Float {
    let products = a.iter().zip(b).map(|(&a, &b)| a * b);
    products.reduce(|sum, product| sum + product).expect("vectors aren't empty").rounded()
}

impl Float {
    methods! {
        mul_add(factor, addend) -> Self = Fma;
        /// `other` if either is NaN.
        min(other) -> Self = FMin;
        /// `other` if either is NaN.
        max(other) -> Self = FMax;
        abs() -> Self = Abs;
        sqrt() -> Self = Sqrt;
        floor() -> Self = Floor;
        ceil() -> Self = Ceil;
        trunc() -> Self = Trunc;
        /// Ties go to even.
        round() -> Self = Round;
        eq(other) -> Bool = FEq;
        ne(other) -> Bool = FNe;
        lt(other) -> Bool = FLt;
        le(other) -> Bool = FLe;
        /// `i32::MIN` for NaN and for what is out of range.
        trunc_to_int() -> Int = TruncToInt;
        /// Ties go to even. `i32::MIN` for NaN and for what is out of range.
        round_to_int() -> Int = RoundToInt;
        /// The bits of the nearest half-precision number.
        to_half() -> Uint = ToHalf;
    }

    /// Marks the result of a multiplication as free to fuse.
    pub(crate) fn product(value: Value) -> Self {
        Self { value, is_product: true }
    }

    /// The same number, which will not fuse with an addition.
    pub fn rounded(self) -> Self {
        Self::wrap(self.value)
    }

    fn fused(self, op: Op, addend: Self) -> Option<Self> {
        let factors = build::args_of(self.value, Op::FMul).filter(|_| self.is_product)?;
        Some(apply(op, &[factors[0], factors[1], addend.value]))
    }

    pub fn gt(self, other: impl Into<Self>) -> Bool {
        other.into().lt(self)
    }

    pub fn ge(self, other: impl Into<Self>) -> Bool {
        other.into().le(self)
    }

    pub fn is_nan(self) -> Bool {
        self.ne(self)
    }

    /// `low` for NaN.
    pub fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.max(low).min(high)
    }

    /// NaN for NaN.
    pub fn clamp_number(self, low: f32, high: f32) -> Self {
        Self::from(high).min(Self::from(low).max(self))
    }

    pub fn saturate(self) -> Self {
        self.clamp(0.0, 1.0)
    }

    pub fn fract(self) -> Self {
        self.rounded() - self.floor()
    }

    /// `self` at 0 and `other` at 1. Exact where the two are equal.
    pub fn lerp(self, other: Self, t: impl Into<Self>) -> Self {
        (other.rounded() - self.rounded()).mul_add(t, self)
    }

    /// Flips the sign where `other`'s sign bit is set.
    pub fn times_sign_of(self, other: Self) -> Self {
        (self.cast::<Uint>() ^ (other.cast::<Uint>() & 0x8000_0000)).cast()
    }

    /// Truncates, saturating at the integers that a float can hold. NaN gives 0.
    pub fn to_int(self) -> Int {
        self.is_nan().select(Int::from(0), self.min(2_147_483_520.0).trunc_to_int())
    }

    /// Truncates, saturating at the integers that a float can hold. NaN gives 0.
    pub fn to_uint(self) -> Uint {
        let clamped = self.clamp(0.0, 4_294_967_040.0);
        let (low, high) = (clamped.trunc_to_int(), (clamped - 2_147_483_648.0).trunc_to_int());
        (low | (high & (low >> 31))).cast()
    }

    /// The nearest half-precision number.
    pub fn quantize_to_half(self) -> Self {
        self.to_half().half_to_float()
    }

    /// The nearest of `2^bits` steps from 0 to 1. NaN gives 0.
    pub fn to_unorm(self, bits: u32) -> Uint {
        (self.saturate() * largest(bits)).round_to_int().cast()
    }

    /// The nearest signed step, in the low `bits` bits.
    pub fn to_snorm(self, bits: u32) -> Uint {
        let steps = (self.clamp_number(-1.0, 1.0) * largest(bits - 1)).round_to_int();
        steps.cast::<Uint>().field(0, bits)
    }

    pub fn from_unorm(steps: Uint, bits: u32) -> Self {
        steps.cast::<Int>().to_float().share_of(largest(bits))
    }

    pub fn from_snorm(steps: Int, bits: u32) -> Self {
        steps.to_float().share_of(largest(bits - 1)).max(-1.0)
    }

    /// Multiplies by the reciprocal where that still takes `whole` to exactly 1.
    fn share_of(self, whole: f32) -> Self {
        if whole * whole.recip() == 1.0 { (self * whole.recip()).rounded() } else { self / whole }
    }
}

fn largest(bits: u32) -> f32 {
    ((1u64 << bits) - 1) as f32
}
