//! An upper bound for each integer, which is what removes most bounds checks of fixed arrays.

use super::Builder;
use crate::ir::{Op, Value};

impl Builder {
    pub(super) fn max(&self, value: Value) -> u32 {
        self.facts[value].max
    }

    /// A bound that holds in every lane, executing or not.
    pub(super) fn bound(&self, op: Op, args: &[Value]) -> u32 {
        let max = |index: usize| self.max(args[index]);
        let constant = |index: usize| self.function.constant(args[index]).map(|bits| bits as u32);
        let natural = |index: usize| max(index) <= i32::MAX as u32;
        let bound = match op {
            Op::Const(bits) => Some(bits as u32),
            Op::Lane => Some(self.function.lanes.padded() - 1),
            Op::Add => max(0).checked_add(max(1)),
            Op::Mul => max(0).checked_mul(max(1)),
            Op::Shl => constant(1).and_then(|count| max(0).checked_mul(1 << (count & 31))),
            Op::Shr => Some(max(0) >> (constant(1).unwrap_or(0) & 31)),
            Op::UDiv => Some(max(0) / constant(1).unwrap_or(1).max(1)),
            Op::And | Op::UMin => Some(max(0).min(max(1))),
            Op::Min if natural(0) && natural(1) => Some(max(0).min(max(1))),
            Op::Max if constant(1).is_some() && natural(1) => Some(i32::MAX as u32),
            Op::Or | Op::Xor => u32::MAX.checked_shr((max(0) | max(1)).leading_zeros()),
            Op::Select => Some(max(1).max(max(2))),
            Op::Quad(_) | Op::First => Some(max(0)),
            Op::LowestBit => Some(63),
            Op::ToHalf => Some(0xffff),
            Op::Load(access) if access.size < 4 => Some((1 << (8 * access.size)) - 1),
            Op::Sub => self.remainder_bound(args[0], args[1]),
            _ => None,
        };
        bound.unwrap_or(u32::MAX)
    }

    /// Recognises `x - x / n * n`.
    fn remainder_bound(&self, x: Value, product: Value) -> Option<u32> {
        let [quotient, divisor] = self.args_of(product, Op::Mul)?;
        let divisor_bits = self.function.constant(divisor)? as u32;
        (self.args_of(quotient, Op::UDiv)? == [x, divisor]).then(|| divisor_bits.wrapping_sub(1))
    }
}
