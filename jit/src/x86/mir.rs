//! Machine instructions on virtual registers, in SSA form.
//!
//! `rbp` points at the frame, which is heap memory: a header, the function's scratch, copies of
//! vectors that are read lane by lane, and spills. `rax` and `rcx` are never allocated, so a short
//! sequence can use them freely. Constants lie in a pool just before the code.

use iced_x86::{Code, Instruction, OpKind, Register};
use smallvec::SmallVec;

use super::Isa;
use crate::ir::Span;

/// The frame's header holds the address of the timer.
pub(super) const FRAME_HEADER: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Bank {
    General,
    Mask,
    Vector,
}

/// How much of a register an instruction names.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum View {
    Byte,
    Word,
    Dword,
    Qword,
    Mask,
    Xmm,
    Ymm,
    Zmm,
}

impl View {
    pub fn vector(isa: Isa) -> Self {
        [Self::Xmm, Self::Ymm, Self::Zmm][isa as usize]
    }

    pub fn bank(self) -> Bank {
        match self {
            Self::Mask => Bank::Mask,
            Self::Xmm | Self::Ymm | Self::Zmm => Bank::Vector,
            _ => Bank::General,
        }
    }

    pub fn register(self, number: u8) -> Register {
        let first = match self {
            // AH to BH stand between BL and SPL.
            Self::Byte if number >= 4 => Register::AH,
            Self::Byte => Register::AL,
            Self::Word => Register::AX,
            Self::Dword => Register::EAX,
            Self::Qword => Register::RAX,
            Self::Mask => Register::K0,
            Self::Xmm => Register::XMM0,
            Self::Ymm => Register::YMM0,
            Self::Zmm => Register::ZMM0,
        };
        first + u32::from(number)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Virtual {
    pub index: u32,
    pub view: View,
}

impl Virtual {
    pub fn viewed(self, view: View) -> Self {
        Self { view, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Base {
    Frame,
    Pool,
    Rax,
    Register(Virtual),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Index {
    None,
    Rax,
    Vector(Virtual),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) struct Address {
    pub base: Base,
    pub index: Index,
    pub displacement: i32,
}

impl Address {
    pub fn new(base: Base, displacement: i32) -> Self {
        Self { base, index: Index::None, displacement }
    }

    pub fn plus(self, bytes: i32) -> Self {
        Self { displacement: self.displacement.wrapping_add(bytes), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Operand {
    Def(Virtual),
    Use(Virtual),
    /// A use that may be read straight from its spill slot.
    Source(Virtual),
    /// One register, which holds `old` before and `new` after.
    Update {
        old: Virtual,
        new: Virtual,
    },
    Fixed(Register),
    Memory(Address),
    Immediate(OpKind, i64),
    /// The epilogue, as the target of a jump.
    Exit,
}

impl Operand {
    pub fn byte(value: u8) -> Self {
        Self::Immediate(OpKind::Immediate8, value.into())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Inst {
    pub code: Code,
    pub operands: SmallVec<[Operand; 4]>,
    /// An AVX-512 mask.
    pub mask: Option<Operand>,
    /// Masked lanes become zero.
    pub zeroing: bool,
    pub locked: bool,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterEqual,
    LessEqual,
    Greater,
    Below,
    AboveEqual,
    BelowEqual,
    Above,
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        use Condition::*;
        [
            NotEqual,
            Equal,
            GreaterEqual,
            Less,
            Greater,
            LessEqual,
            AboveEqual,
            Below,
            Above,
            BelowEqual,
        ][self as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub(super) enum Exit {
    #[default]
    Return,
    Jump(usize, Vec<Virtual>),
    /// To the first block if the condition holds. Neither has parameters or other predecessors.
    Branch(Condition, [usize; 2]),
}

#[derive(Default)]
pub(super) struct Block {
    pub params: Vec<Virtual>,
    pub insts: std::ops::Range<usize>,
    pub exit: Exit,
}

/// Blocks are in program order: only the jump that repeats a loop goes backwards.
#[derive(Default)]
pub(super) struct Program {
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
    /// The bank of each virtual register.
    pub banks: Vec<Bank>,
    pub pool: Vec<u32>,
    /// The frame without its spills.
    pub frame_bytes: u32,
}

/// Where a virtual register is at one instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Location {
    Register(u8),
    /// An offset in the frame.
    Spill(i32),
}

/// A program's blocks with real registers. An instruction with no operands jumps to the epilogue.
pub(super) struct Allocated {
    pub insts: Vec<(Instruction, Span)>,
    pub blocks: Vec<std::ops::Range<usize>>,
    pub frame_bytes: u32,
}

/// How an instruction touches one of its virtual registers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Def,
    Use,
    Source,
    /// A use whose register the given definition takes over.
    Consumed(Virtual),
}

impl Inst {
    pub fn new(code: Code, operands: &[Operand]) -> Self {
        let operands = SmallVec::from_slice(operands);
        Self { code, operands, mask: None, zeroing: false, locked: false, span: Span::default() }
    }

    /// A copy between two places of one bank, of which at least one is a register.
    pub fn copy(bank: Bank, isa: Isa, to: Location, from: Location) -> Instruction {
        use super::opcodes::{LOAD, MOVE, STORE};
        let (view, [between, load, store]) = match bank {
            Bank::General => {
                (View::Qword, [Code::Mov_r64_rm64, Code::Mov_r64_rm64, Code::Mov_rm64_r64])
            }
            Bank::Mask => (
                View::Mask,
                [Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr],
            ),
            Bank::Vector => (View::vector(isa), [MOVE, LOAD, STORE].map(|opcode| opcode.code(isa))),
        };
        let code = match (to, from) {
            (Location::Spill(_), _) => store,
            (_, Location::Spill(_)) => load,
            _ => between,
        };
        let operands = [0, 1].map(|index| Operand::Source(Virtual { index, view }));
        Self::new(code, &operands).resolve(&[to, from])
    }

    /// Visits the virtual registers, in the order in which `resolve` wants their locations.
    pub fn registers(&self, mut visit: impl FnMut(Virtual, Role)) {
        for operand in self.operands.iter().chain(&self.mask) {
            match *operand {
                Operand::Def(register) => visit(register, Role::Def),
                Operand::Use(register) => visit(register, Role::Use),
                Operand::Source(register) => visit(register, Role::Source),
                Operand::Update { old, new } => visit(old, Role::Consumed(new)),
                Operand::Memory(Address { base, index, .. }) => {
                    if let Base::Register(register) = base {
                        visit(register, Role::Use);
                    }
                    if let Index::Vector(register) = index {
                        visit(register, Role::Use);
                    }
                }
                Operand::Fixed(_) | Operand::Immediate(..) | Operand::Exit => {}
            }
        }
    }

    pub fn resolve(&self, locations: &[Location]) -> Instruction {
        let mut locations = locations.iter();
        let mut locate = |register: Virtual| match locations.next() {
            Some(&Location::Register(number)) => Ok(register.view.register(number)),
            Some(&Location::Spill(offset)) => Err(offset),
            None => unreachable!("each register has a location"),
        };
        let mut out = Instruction::new();
        out.set_code(self.code);
        for (position, operand) in (0..).zip(&self.operands) {
            let (base, index, displacement) = match *operand {
                Operand::Def(register)
                | Operand::Use(register)
                | Operand::Source(register)
                | Operand::Update { new: register, .. } => match locate(register) {
                    Ok(register) => {
                        out.set_op_register(position, register);
                        continue;
                    }
                    Err(offset) => (Register::RBP, Register::None, offset),
                },
                Operand::Fixed(register) => {
                    out.set_op_register(position, register);
                    continue;
                }
                Operand::Immediate(kind, value) => {
                    out.set_op_kind(position, kind);
                    out.set_immediate_i64(position, value);
                    continue;
                }
                Operand::Exit => {
                    out.set_op_kind(position, OpKind::NearBranch64);
                    continue;
                }
                Operand::Memory(address) => {
                    let base = match address.base {
                        Base::Frame => Register::RBP,
                        Base::Pool => Register::RIP,
                        Base::Rax => Register::RAX,
                        Base::Register(register) => locate(register).unwrap_or_default(),
                    };
                    let index = match address.index {
                        Index::None => Register::None,
                        Index::Rax => Register::RAX,
                        Index::Vector(register) => locate(register).unwrap_or_default(),
                    };
                    (base, index, address.displacement)
                }
            };
            out.set_op_kind(position, OpKind::Memory);
            out.set_memory_base(base);
            out.set_memory_index(index);
            out.set_memory_displacement64(i64::from(displacement) as u64);
            out.set_memory_displ_size(if base == Register::RIP {
                8
            } else {
                (displacement != 0).into()
            });
        }
        if let Some(Operand::Use(mask) | Operand::Update { new: mask, .. }) = self.mask {
            out.set_op_mask(locate(mask).unwrap_or_default());
            out.set_zeroing_masking(self.zeroing);
        }
        out.set_has_lock_prefix(self.locked);
        out
    }
}
