//! Uniform integers and booleans, in general registers. A 32-bit value is kept zero-extended, and
//! a boolean is 0 or 1.

use iced_x86::{Code, Code::*, OpKind, Register};

use super::{
    Isa,
    mir::{Condition, Operand, View, Virtual},
    opcodes,
    select::Selector,
};
use crate::ir::{Op, Value};

/// An instruction's 32- and 64-bit forms: with a register, and with an immediate.
type Forms = [[Code; 2]; 2];

const ADD: Forms = [[Add_r32_rm32, Add_rm32_imm32], [Add_r64_rm64, Add_rm64_imm32]];
const SUB: Forms = [[Sub_r32_rm32, Sub_rm32_imm32], [Sub_r64_rm64, Sub_rm64_imm32]];
const AND: Forms = [[And_r32_rm32, And_rm32_imm32], [And_r64_rm64, And_rm64_imm32]];
const OR: Forms = [[Or_r32_rm32, Or_rm32_imm32], [Or_r64_rm64, Or_rm64_imm32]];
const XOR: Forms = [[Xor_r32_rm32, Xor_rm32_imm32], [Xor_r64_rm64, Xor_rm64_imm32]];
const CMP: Forms = [[Cmp_r32_rm32, Cmp_rm32_imm32], [Cmp_r64_rm64, Cmp_rm64_imm32]];
const MUL: Forms = [[Imul_r32_rm32, INVALID], [Imul_r64_rm64, INVALID]];
const SHL: Forms = [[Shl_rm32_CL, Shl_rm32_imm8], [Shl_rm64_CL, Shl_rm64_imm8]];
const SHR: Forms = [[Shr_rm32_CL, Shr_rm32_imm8], [Shr_rm64_CL, Shr_rm64_imm8]];
const SAR: Forms = [[Sar_rm32_CL, Sar_rm32_imm8], [Sar_rm64_CL, Sar_rm64_imm8]];

impl Selector<'_> {
    pub(super) fn scalar_inst(&mut self, value: Value) {
        let (inst, wanted) = (&self.function[value], self.banks.wanted[value]);
        let args = &inst.args[..];
        let result = match inst.op {
            _ if self.banks.is_flags(value) && !wanted.scalar && !wanted.vector => return,
            _ if self.banks.is_flags(value) => {
                let (_, set, _) = self.flags(value).codes();
                self.asm.push(set, &[Operand::Fixed(Register::AL)]);
                self.asm.define(Movzx_r32_rm8, View::Dword, &[Operand::Fixed(Register::AL)])
            }
            Op::Add => self.arithmetic(ADD, args),
            Op::Sub => self.arithmetic(SUB, args),
            Op::Mul => self.arithmetic(MUL, args),
            Op::And => self.arithmetic(AND, args),
            Op::Or => self.arithmetic(OR, args),
            Op::Xor => self.arithmetic(XOR, args),
            Op::Shl => self.shift(SHL, args),
            Op::Shr => self.shift(SHR, args),
            Op::Sar => self.shift(SAR, args),
            Op::AndNot => {
                let [a, b] = [args[0], args[1]].map(|arg| self.scalar(arg));
                let inverted = self.asm.update(Not_rm32, b, &[]);
                self.asm.update(And_r32_rm32, inverted, &[Operand::Source(a)])
            }
            Op::MulHigh => {
                let [a, b] = [args[0], args[1]].map(|arg| self.scalar(arg).viewed(View::Qword));
                let product = self.asm.update(Imul_r64_rm64, a, &[Operand::Source(b)]);
                self.asm.update(Shr_rm64_imm8, product, &[Operand::byte(32)])
            }
            Op::Min => self.extreme(Condition::Less, args),
            Op::Max => self.extreme(Condition::Greater, args),
            Op::UMin => self.extreme(Condition::Below, args),
            Op::UMax => self.extreme(Condition::Above, args),
            Op::Select => {
                let [yes, no] = [args[1], args[2]].map(|arg| self.scalar(arg));
                let condition = self.flags(args[0]);
                self.choose(condition, yes, no)
            }
            Op::Widen => self.scalar(args[0]),
            Op::Narrow => {
                let low = self.scalar(args[0]).viewed(View::Dword);
                self.asm.define(Mov_r32_rm32, View::Dword, &[Operand::Source(low)])
            }
            Op::LowestBit => {
                let bits = self.scalar(args[0]);
                let nonzero = self.asm.update(Bts_rm64_imm8, bits, &[Operand::byte(63)]);
                // Processors that lack `tzcnt` run it as `bsf`, which agrees on all but zero.
                self.asm.define(Tzcnt_r64_rm64, View::Qword, &[Operand::Source(nonzero)])
            }
            Op::First => {
                let vector = self.vector(args[0], 0);
                self.first_lane(vector)
            }
            Op::Ballot => self.ballot(args[0]),
            op => unreachable!("the vectorizer leaves no {op:?} for general registers"),
        };
        self.define_scalar(value, result.viewed(self.scalar_view(value)));
    }

    /// The form of an instruction that suits its second operand.
    fn second_operand(&mut self, forms: Forms, value: Value) -> (Code, Operand) {
        let wide = self.scalar_view(value) == View::Qword;
        let [with_register, with_immediate] = forms[usize::from(wide)];
        match self.known(value).filter(|_| with_immediate != INVALID) {
            Some(bits) if !wide => {
                (with_immediate, Operand::Immediate(OpKind::Immediate32, bits as i64))
            }
            Some(bits) if i32::try_from(bits as i64).is_ok() => {
                (with_immediate, Operand::Immediate(OpKind::Immediate32to64, bits as i64))
            }
            _ => (with_register, Operand::Source(self.scalar(value))),
        }
    }

    fn arithmetic(&mut self, forms: Forms, args: &[Value]) -> Virtual {
        let (first, (code, second)) = (self.scalar(args[0]), self.second_operand(forms, args[1]));
        self.asm.update(code, first, &[second])
    }

    fn shift(&mut self, forms: Forms, args: &[Value]) -> Virtual {
        let shifted = self.scalar(args[0]);
        let [by_register, by_immediate] = forms[usize::from(shifted.view == View::Qword)];
        if let Some(count) = self.known(args[1]) {
            return self.asm.update(by_immediate, shifted, &[Operand::byte(count as u8)]);
        }
        let count = Operand::Source(self.scalar(args[1]).viewed(View::Dword));
        self.asm.push(Mov_r32_rm32, &[Operand::Fixed(Register::ECX), count]);
        self.asm.update(by_register, shifted, &[Operand::Fixed(Register::CL)])
    }

    fn extreme(&mut self, first_wins: Condition, args: &[Value]) -> Virtual {
        let [a, b] = [args[0], args[1]].map(|arg| self.scalar(arg));
        self.asm.push(Cmp_r32_rm32, &[Operand::Use(a), Operand::Source(b)]);
        self.choose(first_wins, a, b)
    }

    fn choose(&mut self, condition: Condition, yes: Virtual, no: Virtual) -> Virtual {
        let (_, _, conditional_move) = condition.codes();
        self.asm.update(
            conditional_move,
            no.viewed(View::Qword),
            &[Operand::Source(yes.viewed(View::Qword))],
        )
    }

    fn ballot(&mut self, mask: Value) -> Virtual {
        let mut bits: Option<Virtual> = None;
        for part in (0..self.parts).rev() {
            let vector = self.vector(mask, part);
            let own = self.signs(vector).viewed(View::Qword);
            bits = Some(bits.map_or(own, |higher| {
                let raised = self.asm.update(
                    Shl_rm64_imm8,
                    higher,
                    &[Operand::byte(self.asm.width() as u8)],
                );
                self.asm.update(Or_r64_rm64, raised, &[Operand::Source(own)])
            }));
        }
        bits.expect("there is a part")
    }

    /// Sets the flags from a uniform boolean, and returns the condition under which it is true.
    pub(super) fn flags(&mut self, value: Value) -> Condition {
        let inst = &self.function[value];
        let condition = match inst.op {
            _ if !self.banks.is_flags(value) => {
                let flag = self.scalar(value);
                return self.test(flag);
            }
            Op::Not => return !self.flags(inst.args[0]),
            Op::Any => return self.any(inst.args[0]),
            Op::Eq => Condition::Equal,
            Op::Ne => Condition::NotEqual,
            Op::Lt => Condition::Less,
            Op::Le => Condition::LessEqual,
            Op::ULt => Condition::Below,
            _ => Condition::BelowEqual,
        };
        let (first, (code, second)) =
            (self.scalar(inst.args[0]), self.second_operand(CMP, inst.args[1]));
        self.asm.push(code, &[Operand::Use(first), second]);
        condition
    }

    fn test(&mut self, bits: Virtual) -> Condition {
        self.asm.push(Test_rm32_r32, &[Operand::Use(bits), Operand::Use(bits)]);
        Condition::NotEqual
    }

    fn any(&mut self, mask: Value) -> Condition {
        let masks = self.asm.isa() == Isa::Avx512;
        let mut parts: Vec<Virtual> =
            (0..self.parts_of(mask)).map(|part| self.vector(mask, part)).collect();
        // `kortest` does the last `or` itself.
        while parts.len() > 1 + usize::from(masks) {
            let or = if masks { opcodes::KOR } else { opcodes::POR };
            parts = parts.chunks(2).map(|pair| self.asm.binary(or, pair[0], pair[1])).collect();
        }
        if !masks {
            let signs = self.signs(parts[0]);
            return self.test(signs);
        }
        self.asm.push(VEX_Kortestw_kr_kr, &[parts[0], parts[parts.len() - 1]].map(Operand::Use));
        Condition::NotEqual
    }
}
