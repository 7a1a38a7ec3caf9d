//! Instruction selection for lane-wise operations: a tree of instructions for each operation, with
//! a row of its own where an instruction set differs.

use super::{
    Isa::{self, *},
    opcodes::*,
};
use crate::ir::{Op, Type};

type Tree = &'static Pattern;

#[derive(Clone, Copy)]
pub(super) enum Pattern {
    /// The operation's arguments.
    A,
    B,
    C,
    /// These bits in every lane.
    K(u32),
    /// These bits in the even lanes and the odd.
    Alternating([u32; 2]),
    Unary(Opcode, Tree),
    UnaryWith(Opcode, Tree, u8),
    Binary(Opcode, Tree, Tree),
    /// Gives a mask. The byte is the predicate.
    Compare(Opcode, Tree, Tree, u8),
    Shift(Opcode, Tree, u8),
    /// Gives half a register, with an immediate if the instruction takes one.
    Narrow(Opcode, Tree, Option<u8>),
    /// Reads half a register.
    Widen(Opcode, Tree),
    /// `A ? B : C` in one instruction.
    Blend,
    /// The 132, 213 and 231 forms, and the signs of the product and the addend.
    Fused([Opcode; 3], [bool; 2]),
}

use Pattern::*;

const SIGN: u32 = 0x8000_0000;
const NEAREST: u8 = 8;
/// The bytes of four words' low halves.
const LOW_HALVES: Pattern = Alternating([0x0504_0100, 0x0d0c_0908]);

/// `ty` is the result's, and `count` the second argument if that is a constant.
#[rustfmt::skip]
pub(super) fn pattern(op: Op, ty: Type, count: Option<u8>, isa: Isa) -> Pattern {
    let masks = ty == Type::Bool && isa == Avx512;
    match (op, isa) {
        (Op::And, _) if masks => Binary(KAND, &A, &B),
        (Op::AndNot, _) if masks => Binary(KANDN, &B, &A),
        (Op::Or, _) if masks => Binary(KOR, &A, &B),
        (Op::Xor, _) if masks => Binary(KXOR, &A, &B),
        (Op::Not, _) if masks => Unary(KNOT, &A),
        (Op::And, _) => Binary(PAND, &A, &B),
        (Op::AndNot, _) => Binary(PANDN, &B, &A),
        (Op::Or, _) => Binary(POR, &A, &B),
        (Op::Xor, _) => Binary(PXOR, &A, &B),
        (Op::Not, _) => Binary(PXOR, &A, &K(!0)),
        (Op::Select, Sse41) => Binary(PXOR, &Binary(PAND, &Binary(PXOR, &B, &C), &A), &C),
        (Op::Select, _) => Blend,

        (Op::Add, _) => Binary(PADDD, &A, &B),
        (Op::Sub, _) => Binary(PSUBD, &A, &B),
        (Op::Mul, _) => Binary(PMULLD, &A, &B),
        (Op::MulHigh, _) => Binary(POR,
            &Shift(PSRLQ, &Binary(PMULUDQ, &A, &B), 32),
            &Shift(PSLLQ, &Shift(PSRLQ, &Binary(PMULUDQ, &Shift(PSRLQ, &A, 32), &Shift(PSRLQ, &B, 32)), 32), 32)),
        (Op::Mul16, _) => Binary(PMULLW, &A, &B),
        (Op::MulHigh16, _) => Binary(PMULHUW, &A, &B),
        (Op::Dot16, _) => Binary(PMADDWD, &A, &B),
        (Op::Shl, _) => count.map_or(Binary(PSLLVD, &A, &B), |count| Shift(PSLLD, &A, count)),
        (Op::Shr, _) => count.map_or(Binary(PSRLVD, &A, &B), |count| Shift(PSRLD, &A, count)),
        (Op::Sar, _) => count.map_or(Binary(PSRAVD, &A, &B), |count| Shift(PSRAD, &A, count)),
        (Op::Min, _) => Binary(PMINSD, &A, &B),
        (Op::Max, _) => Binary(PMAXSD, &A, &B),
        (Op::UMin, _) => Binary(PMINUD, &A, &B),
        (Op::UMax, _) => Binary(PMAXUD, &A, &B),

        (Op::Eq, Avx512) => Compare(PCMPD, &A, &B, 0),
        (Op::Ne, Avx512) => Compare(PCMPD, &A, &B, 4),
        (Op::Lt, Avx512) => Compare(PCMPD, &A, &B, 1),
        (Op::Le, Avx512) => Compare(PCMPD, &A, &B, 2),
        (Op::ULt, Avx512) => Compare(PCMPUD, &A, &B, 1),
        (Op::ULe, Avx512) => Compare(PCMPUD, &A, &B, 2),
        (Op::Eq, _) => Binary(PCMPEQD, &A, &B),
        (Op::Ne, _) => Binary(PXOR, &Binary(PCMPEQD, &A, &B), &K(!0)),
        (Op::Lt, _) => Binary(PCMPGTD, &B, &A),
        (Op::Le, _) => Binary(PCMPEQD, &Binary(PMINSD, &A, &B), &A),
        (Op::ULt, _) => Binary(PXOR, &Binary(PCMPEQD, &Binary(PMAXUD, &A, &B), &A), &K(!0)),
        (Op::ULe, _) => Binary(PCMPEQD, &Binary(PMINUD, &A, &B), &A),

        (Op::FAdd, _) => Binary(ADDPS, &A, &B),
        (Op::FSub, _) => Binary(SUBPS, &A, &B),
        (Op::FMul, _) => Binary(MULPS, &A, &B),
        (Op::FDiv, _) => Binary(DIVPS, &A, &B),
        (Op::Fma, _) => Fused([FMADD132, FMADD213, FMADD231], [false, false]),
        (Op::Fms, _) => Fused([FMSUB132, FMSUB213, FMSUB231], [false, true]),
        (Op::Fnma, _) => Fused([FNMADD132, FNMADD213, FNMADD231], [true, false]),
        (Op::FMin, _) => Binary(MINPS, &A, &B),
        (Op::FMax, _) => Binary(MAXPS, &A, &B),
        (Op::Neg, _) => Binary(PXOR, &A, &K(SIGN)),
        (Op::Abs, _) => Binary(PAND, &A, &K(!SIGN)),
        (Op::Sqrt, _) => Unary(SQRTPS, &A),
        (Op::Round, _) => UnaryWith(ROUNDPS, &A, NEAREST),
        (Op::Floor, _) => UnaryWith(ROUNDPS, &A, NEAREST + 1),
        (Op::Ceil, _) => UnaryWith(ROUNDPS, &A, NEAREST + 2),
        (Op::Trunc, _) => UnaryWith(ROUNDPS, &A, NEAREST + 3),
        (Op::FEq, _) => Compare(CMPPS, &A, &B, 0),
        (Op::FLt, _) => Compare(CMPPS, &A, &B, 1),
        (Op::FLe, _) => Compare(CMPPS, &A, &B, 2),
        (Op::FNe, _) => Compare(CMPPS, &A, &B, 4),
        (Op::FNotLt, _) => Compare(CMPPS, &A, &B, 5),
        (Op::FNotLe, _) => Compare(CMPPS, &A, &B, 6),

        (Op::ToFloat, _) => Unary(CVTDQ2PS, &A),
        (Op::UToFloat, Avx512) => Unary(CVTUDQ2PS, &A),
        // Both halves convert exactly, so only the sum rounds.
        (Op::UToFloat, _) => Binary(ADDPS,
            &Binary(MULPS, &Unary(CVTDQ2PS, &Shift(PSRLD, &A, 16)), &K(0x4780_0000)),
            &Unary(CVTDQ2PS, &Binary(PAND, &A, &K(0xffff)))),
        (Op::TruncToInt, _) => Unary(CVTTPS2DQ, &A),
        (Op::RoundToInt, _) => Unary(CVTPS2DQ, &A),
        (Op::ToHalf, _) => Widen(WIDEN_HALVES, &Narrow(CVTPS2PH, &A, Some(0))),
        (Op::FromHalf, Avx512) => Widen(CVTPH2PS, &Narrow(PMOVDW, &A, None)),
        (Op::FromHalf, _) => Widen(CVTPH2PS, &UnaryWith(PERMQ, &Binary(PSHUFB, &A, &LOW_HALVES), 8)),
        (Op::Bitcast, _) => A,
        (Op::Quad(lanes), _) => UnaryWith(PSHUFD, &A, lanes),
        _ => unreachable!("the vectorizer leaves no {op:?} for vector registers"),
    }
}
