//! Arithmetic on constants. Only what is exact is done here, so that every machine agrees; the rest
//! is left to the shader.

use naga::MathFunction;

use crate::{ast::Binary, types::Kind};

fn integer(bits: u32, kind: Kind) -> i64 {
    if kind == Kind::Int { (bits as i32).into() } else { bits.into() }
}

fn finite(number: f32) -> Option<u32> {
    number.is_finite().then(|| number.to_bits())
}

pub fn cast(bits: u32, from: Kind, to: Kind) -> u32 {
    let float = f32::from_bits(bits);
    match (from, to) {
        (Kind::Float, Kind::Bool) => (float != 0.0).into(),
        (Kind::Float, Kind::Int) => float as i32 as u32,
        (Kind::Float, Kind::Uint) => float as u32,
        (Kind::Float, Kind::Float) | (_, Kind::Int | Kind::Uint) => bits,
        (_, Kind::Bool) => (bits != 0).into(),
        (_, Kind::Float) => (integer(bits, from) as f32).to_bits(),
    }
}

pub fn binary(operator: Binary, kind: Kind, a: u32, b: u32) -> Option<u32> {
    if kind != Kind::Float {
        return operator.on_integers(integer(a, kind), integer(b, kind)).map(|it| it as u32);
    }
    let (a, b) = (f32::from_bits(a), f32::from_bits(b));
    match operator {
        Binary::Add => finite(a + b),
        Binary::Subtract => finite(a - b),
        Binary::Multiply => finite(a * b),
        Binary::Divide => finite(a / b),
        // Only comparisons are left, and the ordering compares with zero as `a` does with `b`.
        _ => operator.on_integers(a.partial_cmp(&b)? as i64, 0).map(|it| it as u32),
    }
}

/// One component of the functions that arrays' lengths are made with.
pub fn math(function: MathFunction, kind: Kind, arguments: &[u32]) -> Option<u32> {
    let number = |&bits: &u32| match kind {
        Kind::Float => f32::from_bits(bits).into(),
        _ => integer(bits, kind) as f64,
    };
    let power = |base: f64, exponent: f64| {
        let exact = base.fract() == 0.0 && exponent.fract() == 0.0 && base > 0.0 && exponent >= 0.0;
        exact.then(|| (base as u64).checked_pow(exponent as u32)).flatten().map(|it| it as f64)
    };
    let result = match (function, &arguments.iter().map(number).collect::<Vec<f64>>()[..]) {
        (MathFunction::Abs, [x]) => x.abs(),
        (MathFunction::Floor, [x]) => x.floor(),
        (MathFunction::Ceil, [x]) => x.ceil(),
        (MathFunction::Trunc, [x]) => x.trunc(),
        (MathFunction::Round, [x]) => x.round_ties_even(),
        (MathFunction::Sqrt, [x]) => x.sqrt(),
        (MathFunction::Exp2, [x]) => power(2.0, *x)?,
        (MathFunction::Pow, [x, y]) => power(*x, *y)?,
        (MathFunction::Min, [x, y]) => *if y < x { y } else { x },
        (MathFunction::Max, [x, y]) => *if y > x { y } else { x },
        (MathFunction::Clamp, [x, low, high]) if low < high => x.clamp(*low, *high),
        _ => return None,
    };
    if kind == Kind::Float { finite(result as f32) } else { Some(result as i64 as u32) }
}
