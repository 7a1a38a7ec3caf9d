//! A typed language, embedded in Rust, for everything that runs per vertex or per pixel.
//!
//! Calling it doesn't compute: it adds instructions to the function that [`function`] has open.
//! Rust's own `if` and `for` therefore run at compile time, and specialise the code; [`when`] and
//! [`for_range`] run in it.
//!
//! ```
//! use softlane_jit::{dsl::*, ir::Lanes};
//!
//! let fade = function("fade", Lanes::Fixed(16), |pixels| {
//!     let pixel = pixels.at(lane() * 4);
//!     pixel.store(pixel.load::<Float>() * 0.5 + 0.25);
//! });
//! assert!(fade.to_string().contains("fma"));
//! ```

mod control;
mod float;
mod integer;
mod lanes;
mod math;
mod memory;

pub use control::{Exit, Var, block, for_each_bit, for_range, if_else, repeat, when};
pub use float::{Float, dot};
pub use integer::{Bool, Int, Uint, Wide};
pub use lanes::{
    barrier, derivative, is_active, lane, lane_count, quad_any, quad_broadcast, quad_shuffle,
};
pub use memory::{Memory, Ptr};

use crate::{
    build::{self, Mode},
    ir::{Function, Lanes, Op, Type, Value},
};

/// Builds a function, exactly as `body` writes it. `body` gets the pointer that it is called with.
pub fn function(name: &str, lanes: Lanes, body: impl FnOnce(Ptr)) -> Function {
    build::build(Function::new(name, lanes), Mode::Verbatim, || body(apply(Op::Arg, &[])))
}

/// Computes words from constants, now. They are what a routine would compute if `body` fuses only
/// through `mul_add`: a product of constants is folded before a sum can absorb it.
pub fn evaluate(body: impl FnOnce() -> Vec<Uint>) -> Vec<u32> {
    let mut words = Vec::new();
    build::build(Function::new("constants", Lanes::Free), Mode::Optimize, || {
        let known = |word: Uint| build::constant_of(word.value()).expect("constants fold") as u32;
        words = body().into_iter().map(known).collect();
    });
    words
}

/// A Rust type that stands for an IR value.
pub trait Scalar: Copy {
    const TYPE: Type;

    fn wrap(value: Value) -> Self;

    fn value(self) -> Value;

    /// A value for lanes whose result nothing reads.
    fn undefined() -> Self {
        apply(Op::Undef, &[])
    }
}

/// A 32-bit scalar.
pub trait Word: Scalar {
    /// The same bits as another type.
    fn cast<T: Word>(self) -> T {
        if Self::TYPE == T::TYPE {
            T::wrap(self.value())
        } else {
            apply(Op::Bitcast, &[self.value()])
        }
    }
}

fn apply<T: Scalar>(op: Op, args: &[Value]) -> T {
    T::wrap(build::emit(op, T::TYPE, args))
}

/// Defines methods that are each one operation on `self` and further arguments of its type.
macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),*) -> $result:ty = $op:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $arg: impl Into<Self>)*) -> $result {
            apply(Op::$op, &[self.value() $(, $arg.into().value())*])
        }
    )*};
}

/// Implements operators for `$type`, with a `$literal` allowed on either side.
macro_rules! operators {
    ($type:ident, $literal:ty: $($trait:ident $method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<T: Into<$type>> std::ops::$trait<T> for $type {
            type Output = $type;

            fn $method(self, other: T) -> $type {
                let ($a, $b): ($type, $type) = (self, other.into());
                $body
            }
        }

        impl std::ops::$trait<$type> for $literal {
            type Output = $type;

            fn $method(self, other: $type) -> $type {
                std::ops::$trait::$method($type::from(self), other)
            }
        }
    )*};
}

fn binary<T: Scalar>(op: Op, a: T, b: T) -> T {
    apply(op, &[a.value(), b.value()])
}

use {methods, operators};
