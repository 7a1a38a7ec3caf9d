//! Spells out the operations that the machine has no instruction for.

use super::Machine;
use crate::{
    build::{self, rewrite::map_insts},
    dsl::{self, Bool, Float, Int, Ptr, Scalar, Uint, Word},
    ir::{Function, Inst, Op, Type},
};

pub fn run(function: Function, machine: Machine) -> Function {
    let is_lacking = |inst: &Inst| match inst.op {
        Op::Array(_) | Op::Read | Op::Write | Op::UDiv => true,
        Op::Shl | Op::Shr | Op::Sar => {
            inst.ty == Type::I32 && function.constant(inst.args[1]).is_none()
        }
        Op::ToHalf | Op::FromHalf => !machine.half_conversions,
        _ => false,
    };
    if !function.insts.values().any(is_lacking) {
        return function;
    }
    let lanes = function.lanes.padded();
    map_insts(&function, function.header(), |value, args| {
        let inst = Some(&function[value]).filter(|inst| is_lacking(inst))?;
        let arg = |index: usize| Uint::wrap(args[index]);
        // A private array keeps each word's lanes together, so a uniform index is a vector access.
        let element = || {
            Ptr::wrap(args[0]).at((arg(1) * lanes + dsl::lane()) * 4).masked(Bool::wrap(args[2]))
        };
        Some(match inst.op {
            Op::Array(words) => Ptr::scratch(4 * words * lanes).value(),
            Op::Read => element().load::<Uint>().value(),
            Op::Write => {
                element().store(arg(3));
                args[3]
            }
            Op::UDiv => divide(arg(0), arg(1)).value(),
            Op::Shl | Op::Shr | Op::Sar => {
                let shift = |x: Uint, by: Uint| {
                    Uint::wrap(build::emit(inst.op, Type::I32, &[x.value(), by.value()]))
                };
                let step = |x: Uint, by: u32| (arg(1) & by).ne(0).select(shift(x, by.into()), x);
                match machine.varying_shifts {
                    true => shift(arg(0), arg(1) & 31).value(),
                    false => [1, 2, 4, 8, 16].into_iter().fold(arg(0), step).value(),
                }
            }
            Op::ToHalf => to_half(Float::wrap(args[0]).cast()).value(),
            Op::FromHalf => from_half(arg(0)).value(),
            _ => return None,
        })
    })
}

fn divide(dividend: Uint, divisor: Uint) -> Uint {
    if let Some(divisor @ 2..) = build::constant_of(divisor.value()) {
        // Granlund and Montgomery's method, with the multiplier's 33rd bit added back.
        let log = (divisor - 1).ilog2() + 1;
        let multiplier = (((1 << log) - divisor) << 32) / divisor + 1;
        let high = dividend.mul_high(multiplier as u32);
        return (((dividend - high) >> 1) + high) >> (log - 1);
    }
    // A reciprocal that errs low, and one Newton step. It hoists if the divisor is invariant.
    let divisor = divisor.max(1);
    let estimate = (4_294_966_272.0 / divisor.to_float()).to_uint();
    let reciprocal = estimate + estimate.mul_high(0 - divisor * estimate);
    let quotient = dividend.mul_high(reciprocal);
    let rest = dividend - quotient * divisor;
    let short_by_one = rest.ge(divisor);
    quotient + short_by_one.to_uint() + (short_by_one & (rest - divisor).ge(divisor)).to_uint()
}

fn to_half(bits: Int) -> Int {
    let magnitude = bits & i32::MAX;
    let special = magnitude.gt(0x7f80_0000).select(Int::from(0x7e00), 0x7c00);
    // Adding a half makes the float adder round at the last place of a denormal `f16`.
    let denormal = (magnitude.cast::<Float>() + 0.5).cast::<Int>() - 0x3f00_0000;
    let normal = (magnitude + (0xfff - (112 << 23)) + ((magnitude >> 13) & 1)) >> 13;
    let finite = magnitude.lt(113 << 23).select(denormal, normal);
    magnitude.ge(143 << 23).select(special, finite) | ((bits >> 16) & 0x8000)
}

fn from_half(bits: Uint) -> Float {
    let magnitude = (bits & 0x7fff).cast::<Int>();
    let denormal = (magnitude.to_float() * 2f32.powi(-24)).cast::<Int>();
    let rebias = magnitude.ge(0x7c00).select(Int::from(224 << 23), 112 << 23);
    let unsigned = magnitude.lt(0x400).select(denormal, (magnitude << 13) + rebias);
    (unsigned.cast::<Uint>() | ((bits & 0x8000) << 16)).cast()
}
