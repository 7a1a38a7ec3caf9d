//! Booleans and integers. Arithmetic wraps, and division follows WGSL.

use super::{Float, Scalar, Word, apply, binary, methods, operators};
use crate::ir::{Op, Type, Value};

macro_rules! scalar {
    ($(#[$doc:meta])* $name:ident: $type:ident, $literal:ty, $bits:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name(Value);

        impl Scalar for $name {
            const TYPE: Type = Type::$type;

            fn wrap(value: Value) -> Self {
                Self(value)
            }

            fn value(self) -> Value {
                self.0
            }
        }

        impl From<$literal> for $name {
            fn from(literal: $literal) -> Self {
                apply(Op::Const(literal as $bits as u64), &[])
            }
        }

        operators! { $name, $literal:
            BitAnd bitand |a, b| binary(Op::And, a, b);
            BitOr bitor |a, b| binary(Op::Or, a, b);
            BitXor bitxor |a, b| binary(Op::Xor, a, b);
        }
    };
}

macro_rules! integer {
    ($(#[$doc:meta])* $name:ident: $type:ident, $literal:ty, $bits:ty, $shift:ident) => {
        scalar!($(#[$doc])* $name: $type, $literal, $bits);

        operators! { $name, $literal:
            Add add |a, b| binary(Op::Add, a, b);
            Sub sub |a, b| binary(Op::Sub, a, b);
            Mul mul |a, b| binary(Op::Mul, a, b);
            Shl shl |a, b| binary(Op::Shl, a, b);
            Shr shr |a, b| binary(Op::$shift, a, b);
        }

        impl std::ops::Not for $name {
            type Output = Self;

            fn not(self) -> Self {
                self ^ !(0 as $literal)
            }
        }

        impl $name {
            methods! {
                eq(other) -> Bool = Eq;
                ne(other) -> Bool = Ne;
            }
        }
    };
}

macro_rules! ordered_word {
    ($name:ident: $lt:ident, $le:ident, $min:ident, $max:ident, $to_float:ident) => {
        impl Word for $name {}

        impl $name {
            methods! {
                lt(other) -> Bool = $lt;
                le(other) -> Bool = $le;
                min(other) -> Self = $min;
                max(other) -> Self = $max;
                to_float() -> Float = $to_float;
            }

            pub fn gt(self, other: impl Into<Self>) -> Bool {
                other.into().lt(self)
            }

            pub fn ge(self, other: impl Into<Self>) -> Bool {
                other.into().le(self)
            }

            pub fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
                self.max(low).min(high)
            }
        }
    };
}

scalar!(Bool: Bool, bool, u8);
integer!(Int: I32, i32, u32, Sar);
integer!(Uint: I32, u32, u32, Shr);
integer! {
    /// 64 bits that are the same in every lane. Most often, a bit for each lane.
    Wide: I64, u64, u64, Shr
}
ordered_word!(Int: Lt, Le, Min, Max, ToFloat);
ordered_word!(Uint: ULt, ULe, UMin, UMax, UToFloat);

operators! { Uint, u32:
    Div div |a, b| binary(Op::UDiv, a, b);
    Rem rem |a, b| a.remainder(b.max(1));
}

operators! { Int, i32:
    Div div |a, b| (a.magnitude() / b.magnitude()).cast::<Int>().with_sign_of(a ^ b);
    Rem rem |a, b| (a.magnitude() % b.magnitude()).cast::<Int>().with_sign_of(a);
}

impl std::ops::Not for Bool {
    type Output = Self;

    fn not(self) -> Self {
        apply(Op::Not, &[self.0])
    }
}

impl std::ops::Neg for Int {
    type Output = Self;

    fn neg(self) -> Self {
        0 - self
    }
}

impl Bool {
    methods! {
        /// Whether this holds in any lane, executing or not.
        any() -> Bool = Any;
        /// A bit for each lane, executing or not.
        ballot() -> Wide = Ballot;
    }

    pub fn all(self) -> Self {
        !(!self).any()
    }

    pub fn select<T: Scalar>(self, yes: T, no: impl Into<T>) -> T {
        apply(Op::Select, &[self.0, yes.value(), no.into().value()])
    }

    pub fn to_uint(self) -> Uint {
        self.select(Uint::from(1), 0)
    }
}

impl Wide {
    methods! {
        narrow() -> Uint = Narrow;
        lowest_bit() -> Uint = LowestBit;
        /// Gives each lane its own bit.
        lane_bit() -> Bool = LaneBit;
    }
}

impl Int {
    pub fn abs(self) -> Self {
        self.max(-self)
    }

    /// The `count` bits from bit `offset` up, sign-extended.
    pub fn field(self, offset: u32, count: u32) -> Self {
        (self << (32 - offset - count) as i32) >> (32 - count) as i32
    }

    fn magnitude(self) -> Uint {
        self.abs().cast()
    }

    fn with_sign_of(self, other: Self) -> Self {
        let sign = other >> 31;
        (self ^ sign) - sign
    }
}

impl Uint {
    methods! {
        mul_high(other) -> Self = MulHigh;
        /// The low bits of each 16-bit half times its counterpart.
        mul16(other) -> Self = Mul16;
        /// The high bits of each 16-bit half times its counterpart.
        mul_high16(other) -> Self = MulHigh16;
        /// The sum of the products of the signed 16-bit halves.
        dot16(other) -> Self = Dot16;
        /// For a value that is the same in every lane.
        widen() -> Wide = Widen;
        /// The half-precision number in the low 16 bits.
        half_to_float() -> Float = FromHalf;
        /// The value in lane 0.
        first() -> Self = First;
    }

    /// The `count` bits from bit `offset` up.
    pub fn field(self, offset: u32, count: u32) -> Self {
        (self >> offset) & (u32::MAX >> (32 - count))
    }

    /// A value of any 32-bit type as memory holds it. A boolean is 0 or 1.
    pub(crate) fn from_value(value: Value) -> Self {
        match crate::build::type_of(value) {
            Type::Bool => Bool(value).to_uint(),
            Type::F32 => Float::wrap(value).cast(),
            _ => Self(value),
        }
    }

    pub(crate) fn to_value(self, ty: Type) -> Value {
        match ty {
            Type::Bool => self.ne(0).0,
            Type::F32 => self.cast::<Float>().value(),
            _ => self.0,
        }
    }

    fn remainder(self, divisor: Self) -> Self {
        self - self / divisor * divisor
    }

    pub fn count_ones(self) -> Self {
        let pairs = self - ((self >> 1) & 0x5555_5555);
        let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
        (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
    }

    pub fn reverse_bits(self) -> Self {
        let masks = [0x5555_5555, 0x3333_3333, 0x0f0f_0f0f, 0x00ff_00ff, 0x0000_ffff];
        (0..).zip(masks).fold(self, |bits, (log, mask): (u32, u32)| {
            ((bits >> (1u32 << log)) & mask) | ((bits & mask) << (1u32 << log))
        })
    }

    /// The index of the highest set bit, and -1 for zero.
    pub fn highest_bit(self) -> Int {
        // With the bit below it cleared, the conversion can't round up to the next power of two.
        let exponent = (self & !(self >> 1)).to_float().cast::<Int>() >> 23;
        (exponent - 127).max(-1)
    }

    /// The index of the lowest set bit, and -1 for zero.
    pub fn lowest_bit(self) -> Int {
        (self & (0 - self)).highest_bit()
    }
}
