//! What each lane-wise operation computes. The interpreter and the constant folder both use this.

use half::f16;

use super::{Op, Type};

/// Applies `op` to each lane of `args`, whose first is of type `ty`. Values are zero-extended bits.
/// Returns false, and writes nothing, if `op` isn't a function of one lane's arguments.
pub(crate) fn evaluate(op: Op, ty: Type, args: [&[u64]; 3], out: &mut [u64]) -> bool {
    let (all, top) = match ty {
        Type::Bool => (1, 0),
        Type::I64 => (u64::MAX, 63),
        _ => (u32::MAX.into(), 31),
    };
    macro_rules! map {
        ($from:expr, $to:expr, |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
            for (((out, &a), &b), &c) in out.iter_mut().zip(args[0]).zip(args[1]).zip(args[2]) {
                let ($a, $b, $c) = ($from(a), $from(b), $from(c));
                *out = $to($body);
            }
        };
    }
    macro_rules! bits {
        (|$a:pat_param, $b:pat_param| $body:expr) => {
            map!(|x: u64| x, |x| u64::from(x) & all, |$a, $b, _| $body)
        };
    }
    macro_rules! signed {
        (|$a:pat_param, $b:pat_param| $body:expr) => {
            map!(|x: u64| x as i32, |x| u64::from(i32::from(x) as u32), |$a, $b, _| $body)
        };
    }
    macro_rules! float {
        (|$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
            map!(as_float, |x: f32| u64::from(x.to_bits()), |$a, $b, $c| $body)
        };
    }
    macro_rules! from_float {
        (|$a:pat_param, $b:pat_param| $body:expr) => {
            map!(as_float, u64::from, |$a, $b, _| $body)
        };
    }
    match op {
        Op::Add => bits!(|a, b| a.wrapping_add(b)),
        Op::Sub => bits!(|a, b| a.wrapping_sub(b)),
        Op::Mul => bits!(|a, b| a.wrapping_mul(b)),
        Op::MulHigh => bits!(|a, b| (a * b) >> 32),
        Op::UDiv => bits!(|a, b| a / b.max(1)),
        Op::And => bits!(|a, b| a & b),
        Op::AndNot => bits!(|a, b| a & !b),
        Op::Or => bits!(|a, b| a | b),
        Op::Xor => bits!(|a, b| a ^ b),
        Op::Not => bits!(|a, _| !a),
        Op::Shl => bits!(|a, b| a << (b & top)),
        Op::Shr => bits!(|a, b| a >> (b & top)),
        Op::Sar => signed!(|a, b| a >> (b & 31)),
        Op::Min => signed!(|a, b| a.min(b)),
        Op::Max => signed!(|a, b| a.max(b)),
        Op::UMin => bits!(|a, b| a.min(b)),
        Op::UMax => bits!(|a, b| a.max(b)),
        Op::Eq => bits!(|a, b| a == b),
        Op::Ne => bits!(|a, b| a != b),
        Op::Lt => signed!(|a, b| a < b),
        Op::Le => signed!(|a, b| a <= b),
        Op::ULt => bits!(|a, b| a < b),
        Op::ULe => bits!(|a, b| a <= b),
        Op::Mul16 => bits!(|a, b| halves(a, b, |a, b| (a * b) & 0xffff)),
        Op::MulHigh16 => bits!(|a, b| halves(a, b, |a, b| (a * b) >> 16)),
        Op::Dot16 => signed!(|a, b| {
            (i32::from(a as i16) * i32::from(b as i16)).wrapping_add((a >> 16) * (b >> 16))
        }),
        Op::FAdd => float!(|a, b, _| a + b),
        Op::FSub => float!(|a, b, _| a - b),
        Op::FMul => float!(|a, b, _| a * b),
        Op::FDiv => float!(|a, b, _| a / b),
        Op::Fma => float!(|a, b, c| a.mul_add(b, c)),
        Op::Fms => float!(|a, b, c| a.mul_add(b, -c)),
        Op::Fnma => float!(|a, b, c| (-a).mul_add(b, c)),
        Op::FMin => float!(|a, b, _| if a < b { a } else { b }),
        Op::FMax => float!(|a, b, _| if a > b { a } else { b }),
        Op::Neg => float!(|a, _, _| -a),
        Op::Abs => float!(|a, _, _| a.abs()),
        Op::Sqrt => float!(|a, _, _| a.sqrt()),
        Op::Floor => float!(|a, _, _| a.floor()),
        Op::Ceil => float!(|a, _, _| a.ceil()),
        Op::Trunc => float!(|a, _, _| a.trunc()),
        Op::Round => float!(|a, _, _| a.round_ties_even()),
        Op::FEq => from_float!(|a, b| a == b),
        Op::FNe => from_float!(|a, b| a != b),
        Op::FLt => from_float!(|a, b| a < b),
        Op::FLe => from_float!(|a, b| a <= b),
        Op::FNotLt => from_float!(|a, b| a.partial_cmp(&b).is_none_or(|order| order.is_ge())),
        Op::FNotLe => from_float!(|a, b| a.partial_cmp(&b).is_none_or(|order| order.is_gt())),
        Op::ToFloat => bits!(|a, _| (a as i32 as f32).to_bits()),
        Op::UToFloat => bits!(|a, _| (a as u32 as f32).to_bits()),
        Op::TruncToInt => from_float!(|a, _| to_int(a)),
        Op::RoundToInt => from_float!(|a, _| to_int(a.round_ties_even())),
        Op::ToHalf => from_float!(|a, _| f16::from_f32(a).to_bits()),
        Op::FromHalf => bits!(|a, _| f16::from_bits(a as u16).to_f32().to_bits()),
        Op::Bitcast | Op::Widen => bits!(|a, _| a),
        Op::Narrow => bits!(|a, _| a as u32),
        Op::LowestBit => bits!(|a, _| a.trailing_zeros().min(63)),
        Op::Select => map!(|x: u64| x, |x| x, |a, b, c| if a != 0 { b } else { c }),
        _ => return false,
    }
    true
}

/// [`evaluate`] for one lane, if all of `args` are known.
pub(crate) fn fold(op: Op, ty: Type, args: impl Iterator<Item = Option<u64>>) -> Option<u64> {
    let (mut bits, mut result) = ([[0]; 3], [0]);
    for (bits, arg) in bits.iter_mut().zip(args) {
        *bits = [arg?];
    }
    evaluate(op, ty, bits.each_ref().map(|bits| &bits[..]), &mut result).then_some(result[0])
}

fn as_float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn to_int(value: f32) -> u32 {
    (if value.abs() < 2_147_483_648.0 { value as i32 } else { i32::MIN }) as u32
}

fn halves(a: u64, b: u64, op: impl Fn(u64, u64) -> u64) -> u64 {
    op(a & 0xffff, b & 0xffff) | op(a >> 16, b >> 16) << 16
}
