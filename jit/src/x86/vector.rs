//! Lane-wise operations in vector and mask registers: expands each pattern once for each part.

use iced_x86::Code;
use smallvec::SmallVec;

use super::{
    Isa,
    assembler::{Assembler, Input},
    mir::{Operand, View, Virtual},
    opcodes::*,
    patterns::{Pattern, pattern},
    select::{Parts, Selector},
};
use crate::ir::{Op, Value};

type Inputs = SmallVec<[Input; 3]>;

impl Selector<'_> {
    pub(super) fn vector_inst(&mut self, value: Value) {
        let inst = &self.function[value];
        if inst.op == Op::LaneBit {
            let parts = self.lane_bits(inst.args[0]);
            return self.define_vector(value, parts);
        }
        let count = inst.args.get(1).and_then(|&arg| self.known(arg)).map(|count| count as u8 & 31);
        let pattern = pattern(inst.op, inst.ty, count, self.asm.isa());
        // A fused multiply-add overwrites an argument, best one that has no other use.
        let is_spare = |&arg: &Value| {
            let parts = &self.homes[arg].parts;
            self.banks.wanted[arg].uses == 1
                && parts.len() == self.parts_of(value)
                && !parts[1..].contains(&parts[0])
        };
        let spare = inst.args.iter().rposition(is_spare);
        let (mut parts, mut earlier) = (Parts::new(), SmallVec::<[Inputs; 4]>::new());
        for part in 0..self.parts_of(value) {
            let is_immediate = |index| index == 1 && matches!(pattern, Pattern::Shift(..));
            let args = inst.args.iter().enumerate().filter(|&(index, _)| !is_immediate(index));
            let mut args: Inputs = args.map(|(_, &arg)| self.input(arg, part)).collect();
            // Only the last operand can stay in memory.
            if let [Input::Memory(..), Input::Register(_)] = args[..]
                && inst.op.commutes()
            {
                args.swap(0, 1);
            }
            // Parts that lie side by side have the same y, and so share all that follows from it.
            parts.push(match earlier.iter().position(|other| *other == args) {
                Some(twin) => parts[twin],
                None => {
                    let result = self.asm.expand(&pattern, &args, spare);
                    self.asm.register(result)
                }
            });
            earlier.push(args);
        }
        self.define_vector(value, parts);
    }

    fn lane_bits(&mut self, bits: Value) -> Parts {
        let (mut bits, asm) = (self.scalar(bits), &mut self.asm);
        let width = asm.width();
        // A mask register takes its 16 bits directly. Vectors pick theirs from a word of 32.
        let parts_in_word = if asm.isa() == Isa::Avx512 { 1 } else { 32 / width };
        let mut parts = Parts::new();
        while parts.len() < self.parts {
            if !parts.is_empty() {
                bits = asm.update(
                    Code::Shr_rm64_imm8,
                    bits,
                    &[Operand::byte((parts_in_word * width) as u8)],
                );
            }
            let word = Operand::Use(bits.viewed(View::Dword));
            if asm.isa() == Isa::Avx512 {
                parts.push(asm.define(Code::VEX_Kmovw_kr_r32, View::Mask, &[word]));
                continue;
            }
            let word = asm.broadcast(word);
            for part in 0..parts_in_word.min(self.parts) {
                let own = asm.table(|lane| 1 << (part * width + lane), asm.vector_view());
                let picked = asm.binary(PAND, word, own);
                parts.push(asm.binary(PCMPEQD, picked, own));
            }
        }
        parts
    }
}

impl Assembler {
    fn expand(&mut self, pattern: &Pattern, args: &[Input], spare: Option<usize>) -> Input {
        let (isa, full) = (self.isa(), self.vector_view());
        let half = if isa == Isa::Avx512 { View::Ymm } else { View::Xmm };
        let mut expand = |tree| self.expand(tree, args, spare);
        Input::Register(match *pattern {
            Pattern::A => return args[0],
            Pattern::B => return args[1],
            Pattern::C => return args[2],
            Pattern::K(bits) => return self.splat_constant(bits),
            Pattern::Alternating(bits) => return self.table(|lane| bits[lane % 2], full),
            Pattern::Unary(opcode, a) => {
                let a = expand(a);
                self.unary(opcode, a)
            }
            Pattern::UnaryWith(opcode, a, byte) => {
                let a = expand(a);
                let result = self.unary(opcode, a);
                self.with_byte(result, byte)
            }
            Pattern::Binary(opcode, a, b) => {
                let (a, b) = (expand(a), expand(b));
                self.binary(opcode, a, b)
            }
            Pattern::Compare(opcode, a, b, predicate) => {
                let (a, b) = (expand(a), expand(b));
                let b = self.source(b);
                self.combine(opcode, self.mask_view(), a, &[b, Operand::byte(predicate)])
            }
            Pattern::Shift(opcode, a, count) => {
                let a = expand(a);
                self.combine(opcode, full, a, &[Operand::byte(count)])
            }
            Pattern::Narrow(opcode, a, byte) => {
                let a = expand(a);
                let a = Operand::Use(self.register(a));
                let result = self.define(opcode.code(isa), half, &[a]);
                byte.map_or(result, |byte| self.with_byte(result, byte))
            }
            Pattern::Widen(opcode, a) => {
                let a = expand(a);
                let a = Operand::Source(self.register(a).viewed(half));
                self.define(opcode.code(isa), full, &[a])
            }
            Pattern::Blend => self.blend(args[0], args[1], args[2]),
            Pattern::Fused(forms, _) if self.target.fma => self.fused(forms, args, spare),
            Pattern::Fused(_, negated) => self.emulate_fused(args, negated),
        })
    }

    fn blend(&mut self, mask: Input, yes: Input, no: Input) -> Virtual {
        let mask = Operand::Use(self.register(mask));
        let (no, yes) = (Operand::Use(self.register(no)), self.source(yes));
        if self.isa() == Isa::Avx2 {
            return self.define(
                Code::VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                View::Ymm,
                &[no, yes, mask],
            );
        }
        let result =
            self.define(Code::EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, View::Zmm, &[no, yes]);
        self.last().mask = Some(mask);
        result
    }

    fn fused(
        &mut self,
        [form132, form213, form231]: [Opcode; 3],
        args: &[Input],
        spare: Option<usize>,
    ) -> Virtual {
        let in_memory = |index: usize| matches!(args[index], Input::Memory(..));
        // With nothing to spare, an argument that must be loaded anyway needs no copy.
        let overwritten = spare.or((0..3).rfind(|&index| in_memory(index))).unwrap_or(2);
        let (opcode, [second, third]) = match overwritten {
            2 if in_memory(0) => (form231, [1, 0]),
            2 => (form231, [0, 1]),
            factor if in_memory(1 - factor) => (form132, [2, 1 - factor]),
            factor => (form213, [1 - factor, 2]),
        };
        let first = self.register(args[overwritten]);
        let rest = [Operand::Use(self.register(args[second])), self.source(args[third])];
        self.update(opcode.code(self.isa()), first, &rest)
    }

    /// The product of two floats is exact as a double. The sum is not, and rounding it twice would
    /// differ from FMA, so it is rounded to odd: an inexact sum gets its last bit set.
    fn emulate_fused(&mut self, args: &[Input], [product, addend]: [bool; 2]) -> Virtual {
        let (sign, zero) = (self.splat_constant(1 << 31), self.splat_constant(0));
        let terms = [(0, product), (1, false), (2, addend)].map(|(index, negated)| match negated {
            true => self.binary(PXOR, args[index], sign),
            false => self.register(args[index]),
        });
        let [low, high] = [false, true].map(|high| {
            let [a, b, c] = terms.map(|term| {
                let pair = if high { self.permute(term, 0xee) } else { term };
                self.unary(CVTPS2PD, pair)
            });
            let product = self.binary(MULPD, a, b);
            let sum = self.binary(ADDPD, product, c);
            // Knuth's two-sum gives what the addition lost.
            let kept_of_c = self.binary(SUBPD, sum, product);
            let kept_of_product = self.binary(SUBPD, sum, kept_of_c);
            let lost =
                [self.binary(SUBPD, product, kept_of_product), self.binary(SUBPD, c, kept_of_c)];
            let lost = self.binary(ADDPD, lost[0], lost[1]);
            // Doubles this near to floats multiply without underflow. NaN compares false.
            let direction = self.binary(MULPD, lost, sum);
            let [too_large, too_small] = [(direction.into(), zero), (zero, direction.into())].map(
                |(a, b): (Input, Input)| {
                    let less = self.binary(CMPPD, a, b);
                    self.with_byte(less, 1)
                },
            );
            let truncated = self.binary(PADDQ, sum, too_large);
            let inexact = self.binary(POR, too_large, too_small);
            let last_bit = self.combine(PSRLQ, View::Xmm, inexact, &[Operand::byte(63)]);
            let odd = self.binary(POR, truncated, last_bit);
            self.unary(CVTPD2PS, odd)
        });
        self.shuffle(low, high, 0x44)
    }
}
