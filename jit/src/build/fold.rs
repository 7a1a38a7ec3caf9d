//! Constant folding and algebraic simplification. No rule changes a bit of any result, NaN
//! payloads apart, so `x * 0.0` and `x + 0.0` stay.

use super::Builder;
use crate::ir::{self, Access, Lanes, Op, Type, Value, Values};

const ONE: u64 = 1f32.to_bits() as u64;
const MINUS_ONE: u64 = (-1f32).to_bits() as u64;
const MINUS_ZERO: u64 = (-0f32).to_bits() as u64;

impl Builder {
    /// The arguments of `value`, if `op` made it.
    pub(super) fn args_of<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let inst = &self.function[value];
        (inst.op == op).then(|| inst.args[..].try_into().ok())?
    }

    /// `x` and `k`, if `value` is `op(x, k)` for a constant `k`.
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [x, k] = self.args_of(value, op)?;
        Some((x, self.function.constant(k)?))
    }

    fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(Op::Const(bits & all_ones(ty)), ty, &[])
    }

    fn emit_with(&mut self, op: Op, ty: Type, x: Value, bits: u64) -> Value {
        let constant = self.bits(ty, bits);
        self.emit(op, ty, &[x, constant])
    }

    /// A simpler value that equals `op(args)`.
    pub(super) fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        if let Op::Load(_) | Op::Store(_) | Op::Toggle(_) = op {
            return self.fold_address(op, ty, args);
        }
        let constants = args.iter().map(|&arg| self.function.constant(arg));
        if let Some(bits) = ir::fold(op, self.function[*args.first()?].ty, constants) {
            return Some(self.bits(ty, bits));
        }
        let rank = |value: Value| (self.function.constant(value).is_some(), value);
        if op.commutes() && rank(args[0]) > rank(args[1]) {
            let mut swapped = Values::from_slice(args);
            swapped.swap(0, 1);
            return Some(self.emit(op, ty, &swapped));
        }
        match *args {
            [a] => self.fold_unary(op, ty, a),
            [a, b] if ty == Type::F32 => self.fold_float(op, a, b),
            [a, b] if self.function[a].ty == Type::Bool => self.fold_logic(op, a, b),
            [a, b] if ty == Type::Bool => self.fold_compare(op, a, b),
            [a, b] if ty != Type::Unit => self.fold_integer(op, ty, a, b),
            [a, b, c] if op == Op::Select => self.fold_select(ty, a, b, c),
            [a, b, c] if ty == Type::F32 => self.fold_fused(op, a, b, c),
            _ => None,
        }
    }

    /// Moves constant parts of an address into the displacement.
    fn fold_address(&mut self, mut op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let (Op::Load(Access { displacement, .. })
        | Op::Store(Access { displacement, .. })
        | Op::Toggle(Access { displacement, .. })) = &mut op
        else {
            return None;
        };
        // The offset is signed, so a small part can leave it without changing how it wraps.
        let room = (1 << 30) - (*displacement).clamp(0, 1 << 30) as u64;
        let small = |&(_, part): &(Value, u64)| (1..room).contains(&part);
        let zero = self.bits(Type::I32, 0);
        let whole = self.function.constant(args[1]).map(|offset| (zero, offset));
        let [base, offset] = [args[0], args[1]].map(|value| self.with_constant(value, Op::Add));
        let in_offset = whole.or(offset).filter(small).map(|found| (1, found));
        let (index, (rest, part)) = in_offset.or(base.filter(small).map(|found| (0, found)))?;
        *displacement += part as i32;
        let mut args = Values::from_slice(args);
        args[index] = rest;
        Some(self.emit(op, ty, &args))
    }

    fn fold_unary(&mut self, op: Op, ty: Type, a: Value) -> Option<Value> {
        let (inner, inner_args) = (self.function[a].op, self.function[a].args.clone());
        Some(match (op, inner) {
            (Op::Not | Op::Neg | Op::Bitcast, _) if inner == op => inner_args[0],
            (Op::Bitcast, Op::Word(_)) => self.emit(inner, ty, &inner_args),
            (Op::Narrow, Op::Widen) | (Op::LaneBit, Op::Ballot) => inner_args[0],
            (Op::Abs, Op::Neg | Op::Abs) => self.emit(op, ty, &inner_args),
            (Op::UToFloat, _) if self.max(a) <= i32::MAX as u32 => self.emit(Op::ToFloat, ty, &[a]),
            (Op::Any | Op::Quad(_) | Op::First, Op::Const(_)) => a,
            (Op::Ballot, Op::Const(bit)) => match self.function.lanes {
                Lanes::Fixed(lanes) => self.bits(ty, bit * (u64::MAX >> (64 - lanes))),
                _ => return None,
            },
            (Op::Not, _) => {
                let (negated, swap) = inner.negated()?;
                let (first, second) = (usize::from(swap), usize::from(!swap));
                self.emit(negated, ty, &[inner_args[first], inner_args[second]])
            }
            _ => return None,
        })
    }

    fn fold_float(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let negated = [a, b].map(|value| self.args_of(value, Op::Neg));
        Some(match (op, self.function.constant(b), negated) {
            (Op::FMul, Some(ONE), _) | (Op::FAdd, Some(MINUS_ZERO), _) | (Op::FSub, Some(0), _) => {
                a
            }
            (Op::FMul, Some(MINUS_ONE), _) => self.emit(Op::Neg, Type::F32, &[a]),
            (Op::FDiv, Some(bits), _) => {
                let reciprocal = f32::from_bits(bits as u32).recip();
                let exact = bits & 0x7f_ffff == 0 && reciprocal.is_normal();
                exact
                    .then(|| self.emit_with(Op::FMul, Type::F32, a, reciprocal.to_bits().into()))?
            }
            (Op::FAdd, _, [_, Some([b])]) => self.emit(Op::FSub, Type::F32, &[a, b]),
            (Op::FAdd, _, [Some([a]), _]) => self.emit(Op::FSub, Type::F32, &[b, a]),
            (Op::FSub, _, [_, Some([b])]) => self.emit(Op::FAdd, Type::F32, &[a, b]),
            _ => return None,
        })
    }

    fn fold_fused(&mut self, op: Op, a: Value, b: Value, c: Value) -> Option<Value> {
        let negated = [a, b, c].map(|value| self.args_of(value, Op::Neg));
        let (op, args): (Op, &[Value]) = match (op, negated) {
            (Op::Fma, _) if self.function.constant(b) == Some(ONE) => (Op::FAdd, &[a, c]),
            (Op::Fma, [Some([a]), _, _]) => (Op::Fnma, &[a, b, c]),
            (Op::Fma, [_, Some([b]), _]) => (Op::Fnma, &[a, b, c]),
            (Op::Fma, [_, _, Some([c])]) => (Op::Fms, &[a, b, c]),
            _ => return None,
        };
        Some(self.emit(op, Type::F32, args))
    }

    fn fold_logic(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let ty = Type::Bool;
        let negated = [a, b].map(|value| self.args_of(value, Op::Not));
        Some(match (op, self.function.constant(b), negated) {
            (Op::And, Some(1), _) | (Op::Or | Op::Xor | Op::AndNot, Some(0), _) => a,
            (Op::And | Op::Or, Some(_), _) => b,
            (Op::And | Op::Or, ..) if a == b => a,
            (Op::Xor, Some(1), _) => self.emit(Op::Not, ty, &[a]),
            (Op::AndNot, Some(1), _) => self.bits(ty, 0),
            (Op::AndNot, ..) if self.function.constant(a) == Some(1) => {
                self.emit(Op::Not, ty, &[b])
            }
            (Op::AndNot, ..) if self.function.constant(a) == Some(0) => a,
            (Op::And, _, [_, Some([b])]) => self.emit(Op::AndNot, ty, &[a, b]),
            (Op::And, _, [Some([a]), _]) => self.emit(Op::AndNot, ty, &[b, a]),
            (Op::AndNot, _, [_, Some([b])]) => self.emit(Op::And, ty, &[a, b]),
            _ => return None,
        })
    }

    fn fold_compare(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        if self.function[a].ty != Type::I32 {
            return None;
        }
        let [left, right] = [a, b].map(|value| self.function.constant(value));
        let (max_a, max_b) = (u64::from(self.max(a)), u64::from(self.max(b)));
        let natural = max_a.max(max_b) <= i32::MAX as u64;
        let (strict, ordered) = match op {
            Op::ULt | Op::ULe => (op == Op::ULt, true),
            Op::Lt | Op::Le => (op == Op::Lt, natural),
            // A boolean that went through an integer and came back.
            Op::Ne if right == Some(0) => {
                let [condition, yes, no] = self.args_of(a, Op::Select)?;
                let faithful =
                    self.function.constant(yes)? != 0 && self.function.constant(no)? == 0;
                return faithful.then_some(condition);
            }
            _ => return None,
        };
        let strict = u64::from(strict);
        if ordered && max_a + strict <= right.unwrap_or(0) {
            Some(self.bits(Type::Bool, 1))
        } else if ordered && left.unwrap_or(0) + strict > max_b {
            Some(self.bits(Type::Bool, 0))
        } else {
            None
        }
    }

    fn fold_integer(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let Some(k) = self.function.constant(b) else {
            if let Some(mask) = self.remainder_mask(op, a, b) {
                return Some(self.emit_with(Op::And, ty, a, mask));
            }
            // Constants move outwards, to meet each other and end up in displacements.
            let (x, y, k) = match (op, [a, b].map(|value| self.with_constant(value, Op::Add))) {
                (Op::Add | Op::Sub, [Some((a, k)), _]) => (a, b, k),
                (Op::Add, [_, Some((b, k))]) => (a, b, k),
                (Op::Sub | Op::Xor, _) if a == b => return Some(self.bits(ty, 0)),
                _ => return None,
            };
            let sum = self.emit(op, ty, &[x, y]);
            return Some(self.emit_with(Op::Add, ty, sum, k));
        };
        let max = if ty == Type::I32 { self.max(a).into() } else { u64::MAX };
        let natural = max.max(k) <= i32::MAX as u64;
        let log = u64::from(k.trailing_zeros());
        let width = u64::from(all_ones(ty).count_ones());
        let inner = self.with_constant(a, op).map(|(x, inner)| (x, inner, k));
        Some(match (op, k, inner) {
            (Op::Add | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Sar | Op::UMax, 0, _) => a,
            (Op::Mul, 1, _) | (Op::UDiv, 0 | 1, _) => a,
            (Op::Mul | Op::And, 0, _) => b,
            (Op::Sub, ..) => self.emit_with(Op::Add, ty, a, k.wrapping_neg()),
            (Op::And, ..)
                if u64::from(k.trailing_ones())
                    >= width.min(64 - u64::from(max.leading_zeros())) =>
            {
                a
            }
            (Op::UMin, ..) if max <= k => a,
            (Op::Min, ..) if natural && max <= k => a,
            (Op::Max, 0, _) if natural => a,
            (Op::Shl | Op::Shr | Op::Sar, ..) if k >= width => self.emit_with(op, ty, a, k % width),
            (Op::Shr, ..) if max >> k == 0 => self.bits(ty, 0),
            (Op::Sar, ..) if natural => self.emit(Op::Shr, ty, &[a, b]),
            (Op::Mul, ..) if k.is_power_of_two() => self.emit_with(Op::Shl, ty, a, log),
            (Op::UDiv, ..) if k.is_power_of_two() => self.emit_with(Op::Shr, ty, a, log),
            (Op::Add, _, Some((x, j, k))) => self.emit_with(op, ty, x, j.wrapping_add(k)),
            (Op::Mul, _, Some((x, j, k))) => self.emit_with(op, ty, x, j.wrapping_mul(k)),
            (Op::And, _, Some((x, j, k))) => self.emit_with(op, ty, x, j & k),
            (Op::Shl | Op::Shr, _, Some((x, j, k))) if j + k < width => {
                self.emit_with(op, ty, x, j + k)
            }
            (Op::Mul | Op::Shl, ..) => {
                let (x, j) = self.with_constant(a, Op::Add)?;
                let product = self.emit(op, ty, &[x, b]);
                let factor = if op == Op::Mul { k } else { 1 << k };
                self.emit_with(Op::Add, ty, product, j.wrapping_mul(factor))
            }
            _ => return None,
        })
    }

    /// Recognises `x - (x >> n << n)`, which is what a remainder by a power of two becomes.
    fn remainder_mask(&self, op: Op, x: Value, multiple: Value) -> Option<u64> {
        let (quotient, count) = self.with_constant(multiple, Op::Shl).filter(|_| op == Op::Sub)?;
        (self.with_constant(quotient, Op::Shr)? == (x, count)).then(|| (1 << count) - 1)
    }

    fn fold_select(&mut self, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
        let undefined = |value: Value| self.function[value].op == Op::Undef;
        match self.function.constant(condition) {
            Some(0) => return Some(no),
            Some(_) => return Some(yes),
            None if yes == no || undefined(no) => return Some(yes),
            None if undefined(yes) => return Some(no),
            None => {}
        }
        if let Some([condition]) = self.args_of(condition, Op::Not) {
            return Some(self.emit(Op::Select, ty, &[condition, no, yes]));
        }
        // Masks have no blend instruction, and most selects of them have a constant side.
        (ty == Type::Bool).then(|| {
            let yes = self.emit(Op::And, ty, &[condition, yes]);
            let no = self.emit(Op::AndNot, ty, &[no, condition]);
            self.emit(Op::Or, ty, &[yes, no])
        })
    }
}

fn all_ones(ty: Type) -> u64 {
    match ty {
        Type::Bool => 1,
        Type::I64 => u64::MAX,
        _ => u32::MAX.into(),
    }
}
