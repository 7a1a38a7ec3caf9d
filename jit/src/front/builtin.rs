//! Built-in functions that work component by component, and those that pack vectors into words.

use naga::{MathFunction as Math, ScalarKind};

use super::{geometry, shape::Shape, unwrap_all, wrap_all};
use crate::{
    build,
    dsl::{Float, Int, Scalar, Uint, Word},
    ir::{Value, Values},
};

/// Constant whole exponents up to this multiply out, as they do on GPUs. Negative bases then work.
const MAX_MULTIPLIED_POWER: f32 = 64.0;

/// `shape` is the first argument's.
pub(super) fn call(function: Math, shape: Shape, args: &[Values]) -> Values {
    let kind = shape.scalar().kind;
    if let Some(results) = packing(function, args) {
        return results;
    }
    let floats: Vec<Vec<Float>> = args.iter().map(|arg| wrap_all(arg)).collect();
    match function {
        Math::Modf => {
            let wholes: Vec<Float> = floats[0].iter().map(|x| x.trunc()).collect();
            let parts = floats[0].iter().zip(&wholes).map(|(&x, &whole)| x - whole);
            return unwrap_all(parts.chain(wholes.iter().copied()));
        }
        Math::Frexp => {
            let (fractions, exponents): (Vec<_>, Vec<_>) =
                floats[0].iter().map(|x| x.frexp()).unzip();
            return [unwrap_all(fractions), unwrap_all(exponents)].concat().into();
        }
        Math::Dot if kind != ScalarKind::Float => {
            return integer_dot(wrap_all(&args[0]), wrap_all(&args[1]));
        }
        _ => {}
    }
    if let Some(results) = geometry::call(function, shape, &floats) {
        return unwrap_all(results);
    }
    // A scalar argument among vectors counts for every component.
    let component = |index: usize| {
        let args: Values = args.iter().map(|arg| arg[index % arg.len()]).collect();
        match kind {
            ScalarKind::Float => float(function, &args).value(),
            ScalarKind::Sint => signed(function, &args).value(),
            _ => unsigned(function, &args).value(),
        }
    };
    (0..args.iter().map(Values::len).max().unwrap_or(0)).map(component).collect()
}

fn literal(x: Float) -> Option<f32> {
    build::constant_of(x.value()).map(|bits| f32::from_bits(bits as u32))
}

/// Applies a `min` or `max` that gives its second argument for NaN so that it gives the number.
pub(super) fn preferring_numbers(a: Float, b: Float, pick: fn(Float, Float) -> Float) -> Float {
    let is_number = |x| literal(x).is_some_and(|x| !x.is_nan());
    match (is_number(a), is_number(b)) {
        (_, true) => pick(a, b),
        (true, _) => pick(b, a),
        _ => b.eq(b).select(pick(a, b), a),
    }
}

fn float(function: Math, args: &[Value]) -> Float {
    let arg = |index: usize| Float::wrap(args[index]);
    let x = arg(0);
    match function {
        Math::Abs => x.abs(),
        Math::Min => preferring_numbers(x, arg(1), Float::min),
        Math::Max => preferring_numbers(x, arg(1), Float::max),
        Math::Clamp => {
            preferring_numbers(preferring_numbers(x, arg(1), Float::max), arg(2), Float::min)
        }
        Math::Saturate => x.saturate(),
        Math::Cos => x.cos(),
        Math::Cosh => x.cosh(),
        Math::Sin => x.sin(),
        Math::Sinh => x.sinh(),
        Math::Tan => x.tan(),
        Math::Tanh => x.tanh(),
        Math::Acos => x.acos(),
        Math::Asin => x.asin(),
        Math::Atan => x.atan(),
        Math::Atan2 => x.atan2(arg(1)),
        Math::Asinh => x.asinh(),
        Math::Acosh => x.acosh(),
        Math::Atanh => x.atanh(),
        Math::Radians => x * 1f32.to_radians(),
        Math::Degrees => x * 1f32.to_degrees(),
        Math::Ceil => x.ceil(),
        Math::Floor => x.floor(),
        Math::Round => x.round(),
        Math::Fract => x.fract(),
        Math::Trunc => x.trunc(),
        Math::Ldexp => x.ldexp(Int::wrap(args[1])),
        Math::Exp => x.exp(),
        Math::Exp2 => x.exp2(),
        Math::Log => x.ln(),
        Math::Log2 => x.log2(),
        Math::Pow => match literal(arg(1)) {
            Some(n) if n.fract() == 0.0 && (1.0..=MAX_MULTIPLIED_POWER).contains(&n) => {
                x.powi(n as u32)
            }
            _ => x.pow(arg(1)),
        },
        Math::Sign => x.gt(0.0).select(Float::from(1.0), x.lt(0.0).select(Float::from(-1.0), 0.0)),
        Math::Fma => x.mul_add(arg(1), arg(2)),
        // Exact at both ends.
        Math::Mix => (x - x * arg(2)) + arg(1) * arg(2),
        Math::Step => x.le(arg(1)).select(Float::from(1.0), 0.0),
        Math::SmoothStep => {
            let t = ((arg(2) - x) / (arg(1) - x)).saturate();
            t * t * (3.0 - 2.0 * t)
        }
        Math::Sqrt => x.sqrt(),
        Math::InverseSqrt => x.inverse_sqrt(),
        Math::QuantizeToF16 => x.quantize_to_half(),
        _ => unreachable!("naga has checked the function's types"),
    }
}

fn signed(function: Math, args: &[Value]) -> Int {
    let arg = |index: usize| Int::wrap(args[index]);
    let x = arg(0);
    match function {
        Math::Abs => x.abs(),
        Math::Min => x.min(arg(1)),
        Math::Max => x.max(arg(1)),
        Math::Clamp => x.clamp(arg(1), arg(2)),
        Math::Sign => x.clamp(-1, 1),
        Math::FirstLeadingBit => (x ^ (x >> 31)).cast::<Uint>().highest_bit(),
        Math::ExtractBits => {
            let (offset, count) = bit_range(args[1], args[2]);
            let raised = (x.cast::<Uint>() << (32 - offset - count)).cast::<Int>();
            count.ne(0).select(raised >> (32 - count).cast::<Int>(), 0)
        }
        _ => unsigned(function, args).cast(),
    }
}

fn unsigned(function: Math, args: &[Value]) -> Uint {
    let arg = |index: usize| Uint::wrap(args[index]);
    let x = arg(0);
    let ones = |count: Uint| count.ne(0).select(u32::MAX >> (32 - count), 0);
    match function {
        Math::Abs => x,
        Math::Min => x.min(arg(1)),
        Math::Max => x.max(arg(1)),
        Math::Clamp => x.clamp(arg(1), arg(2)),
        Math::CountTrailingZeros => x.lowest_bit().cast::<Uint>().min(32),
        Math::CountLeadingZeros => (31 - x.highest_bit()).cast(),
        Math::CountOneBits => x.count_ones(),
        Math::ReverseBits => x.reverse_bits(),
        Math::FirstTrailingBit => x.lowest_bit().cast(),
        Math::FirstLeadingBit => x.highest_bit().cast(),
        Math::ExtractBits => {
            let (offset, count) = bit_range(args[1], args[2]);
            (x >> offset) & ones(count)
        }
        Math::InsertBits => {
            let (offset, count) = bit_range(args[2], args[3]);
            x ^ ((x ^ (arg(1) << offset)) & (ones(count) << offset))
        }
        _ => unreachable!("naga has checked the function's types"),
    }
}

/// An offset and a count, cut down to fit in a word.
fn bit_range(offset: Value, count: Value) -> (Uint, Uint) {
    let offset = Uint::wrap(offset).min(32);
    (offset, Uint::wrap(count).min(32 - offset))
}

fn integer_dot(a: Vec<Uint>, b: Vec<Uint>) -> Values {
    unwrap_all(a.into_iter().zip(b).map(|(a, b)| a * b).reduce(|sum, product| sum + product))
}

fn packing(function: Math, args: &[Values]) -> Option<Values> {
    let bits = 32 / args[0].len() as u32;
    let pack = |field: &dyn Fn(Value) -> Uint| {
        let fields =
            (0..).zip(&args[0]).map(|(index, &value): (u32, _)| field(value) << (index * bits));
        unwrap_all(fields.reduce(|word, field| word | field))
    };
    let unsigned = |arg: usize, bits: u32| {
        (0..32 / bits).map(move |index| Uint::wrap(args[arg][0]).field(index * bits, bits))
    };
    let signed = |arg: usize, bits: u32| {
        (0..32 / bits).map(move |index| Int::wrap(args[arg][0]).field(index * bits, bits))
    };
    // WGSL rounds halves up here, where formats round them to even.
    let steps = |value, low: f32, bits: u32| {
        let scaled = Float::wrap(value).clamp(low, 1.0) * ((1u32 << bits) - 1) as f32 + 0.5;
        scaled.floor().trunc_to_int().cast::<Uint>()
    };
    Some(match function {
        Math::Pack4x8snorm | Math::Pack2x16snorm => {
            pack(&|x| steps(x, -1.0, bits - 1).field(0, bits))
        }
        Math::Pack4x8unorm | Math::Pack2x16unorm => pack(&|x| steps(x, 0.0, bits)),
        Math::Pack2x16float => pack(&|x| Float::wrap(x).to_half()),
        Math::Pack4xI8 | Math::Pack4xU8 => pack(&|x| Uint::wrap(x) & 0xff),
        Math::Pack4xI8Clamp => pack(&|x| Int::wrap(x).clamp(-128, 127).cast::<Uint>() & 0xff),
        Math::Pack4xU8Clamp => pack(&|x| Uint::wrap(x).min(0xff)),
        Math::Unpack4x8snorm => unwrap_all(signed(0, 8).map(|x| Float::from_snorm(x, 8))),
        Math::Unpack4x8unorm => unwrap_all(unsigned(0, 8).map(|x| Float::from_unorm(x, 8))),
        Math::Unpack2x16snorm => unwrap_all(signed(0, 16).map(|x| Float::from_snorm(x, 16))),
        Math::Unpack2x16unorm => unwrap_all(unsigned(0, 16).map(|x| Float::from_unorm(x, 16))),
        Math::Unpack2x16float => unwrap_all(unsigned(0, 16).map(Uint::half_to_float)),
        Math::Unpack4xI8 => unwrap_all(signed(0, 8)),
        Math::Unpack4xU8 => unwrap_all(unsigned(0, 8)),
        Math::Dot4U8Packed => integer_dot(unsigned(0, 8).collect(), unsigned(1, 8).collect()),
        Math::Dot4I8Packed => {
            let [a, b] = [0, 1].map(|arg| signed(arg, 8).map(Int::cast).collect());
            integer_dot(a, b)
        }
        _ => return None,
    })
}
