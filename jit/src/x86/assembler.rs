//! Appends machine instructions, hiding that SSE's overwrite their first source and AVX's don't.

use iced_x86::{Code, OpKind, Register};
use rustc_hash::FxHashMap;

use super::{
    Isa, Target,
    mir::{Address, Base, FRAME_HEADER, Inst, Operand, Program, View, Virtual},
    opcodes::{self, Opcode},
};
use crate::ir::Span;

/// What an instruction may read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    Register(Virtual),
    Memory(Address, View),
}

impl From<Virtual> for Input {
    fn from(register: Virtual) -> Self {
        Self::Register(register)
    }
}

impl Input {
    pub fn view(self) -> View {
        match self {
            Self::Register(Virtual { view, .. }) | Self::Memory(_, view) => view,
        }
    }
}

pub(super) struct Assembler {
    pub program: Program,
    pub target: Target,
    pub span: Span,
    /// Where each vector of the pool lies.
    pooled: FxHashMap<[u32; 16], i32>,
    /// The offset that is known to be in `rax`.
    pub in_rax: Option<Operand>,
}

impl Assembler {
    pub fn new(target: Target, scratch: u32) -> Self {
        let program = Program { frame_bytes: FRAME_HEADER + scratch, ..Default::default() };
        Self { program, target, span: Span::default(), pooled: FxHashMap::default(), in_rax: None }
    }

    pub fn isa(&self) -> Isa {
        self.target.isa
    }

    /// The lanes in a register.
    pub fn width(&self) -> usize {
        self.isa().bits() as usize / 32
    }

    pub fn vector_view(&self) -> View {
        View::vector(self.isa())
    }

    pub fn mask_view(&self) -> View {
        if self.isa() == Isa::Avx512 { View::Mask } else { self.vector_view() }
    }

    pub fn fresh(&mut self, view: View) -> Virtual {
        self.program.banks.push(view.bank());
        Virtual { index: self.program.banks.len() as u32 - 1, view }
    }

    pub fn reserve(&mut self, bytes: u32) -> Address {
        self.program.frame_bytes += bytes;
        Address::new(Base::Frame, (self.program.frame_bytes - bytes) as i32)
    }

    pub fn push(&mut self, code: Code, operands: &[Operand]) -> &mut Inst {
        if let [Operand::Fixed(_), ..] = operands {
            self.in_rax = None;
        }
        self.program.insts.push(Inst { span: self.span, ..Inst::new(code, operands) });
        self.program.insts.last_mut().expect("just pushed")
    }

    /// Puts a word, which doesn't change within the block, in `rax` as a signed offset.
    pub fn index_by(&mut self, offset: Operand) {
        if self.in_rax != Some(offset) {
            self.push(Code::Movsxd_r64_rm32, &[Operand::Fixed(Register::RAX), offset]);
            self.in_rax = Some(offset);
        }
    }

    pub fn last(&mut self) -> &mut Inst {
        self.program.insts.last_mut().expect("an instruction was pushed")
    }

    /// An instruction that writes a new register, and then has `operands`.
    pub fn define(&mut self, code: Code, view: View, operands: &[Operand]) -> Virtual {
        let result = self.fresh(view);
        self.push(code, &[Operand::Def(result)]).operands.extend_from_slice(operands);
        result
    }

    /// An instruction that changes `old`, and then has `operands`.
    pub fn update(&mut self, code: Code, old: Virtual, operands: &[Operand]) -> Virtual {
        let new = self.fresh(old.view);
        self.push(code, &[Operand::Update { old, new }]).operands.extend_from_slice(operands);
        new
    }

    /// A constant vector, given lane by lane.
    pub fn table(&mut self, bits: impl Fn(usize) -> u32, view: View) -> Input {
        let (width, pool) = (self.width(), &mut self.program.pool);
        let lanes = std::array::from_fn(|lane| bits(lane & (width - 1)));
        let offset = *self.pooled.entry(lanes).or_insert_with(|| {
            pool.extend(&lanes[..width]);
            4 * (pool.len() - width) as i32
        });
        Input::Memory(Address::new(Base::Pool, offset), view)
    }

    pub fn constant(&mut self, bits: u32, view: View) -> Input {
        self.table(|_| bits, view)
    }

    pub fn splat_constant(&mut self, bits: u32) -> Input {
        self.constant(bits, self.vector_view())
    }

    pub fn register(&mut self, input: impl Into<Input>) -> Virtual {
        match input.into() {
            Input::Register(register) => register,
            Input::Memory(address, view) => {
                let code = match view {
                    View::Mask => Code::VEX_Kmovw_kr_km16,
                    View::Xmm => opcodes::LOAD_128.code(self.isa()),
                    _ => opcodes::LOAD.code(self.isa()),
                };
                self.define(code, view, &[Operand::Memory(address)])
            }
        }
    }

    /// The last operand of a vector instruction, which may be in memory unless it is a mask.
    pub fn source(&mut self, input: impl Into<Input>) -> Operand {
        match input.into() {
            input if input.view() == View::Mask => Operand::Use(self.register(input)),
            Input::Register(register) => Operand::Source(register),
            Input::Memory(address, _) => Operand::Memory(address),
        }
    }

    pub fn unary(&mut self, opcode: Opcode, input: impl Into<Input>) -> Virtual {
        let input = input.into();
        let source = self.source(input);
        self.define(opcode.code(self.isa()), input.view(), &[source])
    }

    /// An instruction that reads `first` and `rest`, and gives a register seen as `view`.
    pub fn combine(
        &mut self,
        opcode: Opcode,
        view: View,
        first: impl Into<Input>,
        rest: &[Operand],
    ) -> Virtual {
        let (code, first) = (opcode.code(self.isa()), self.register(first));
        if self.isa() == Isa::Sse41 {
            return self.update(code, first, rest);
        }
        let result = self.define(code, view, &[Operand::Use(first)]);
        self.last().operands.extend_from_slice(rest);
        result
    }

    pub fn binary(&mut self, opcode: Opcode, a: impl Into<Input>, b: impl Into<Input>) -> Virtual {
        let (a, b) = (a.into(), self.source(b));
        self.combine(opcode, a.view(), a, &[b])
    }

    /// Gives the instruction that made `result` an immediate operand.
    pub fn with_byte(&mut self, result: Virtual, byte: u8) -> Virtual {
        self.last().operands.push(Operand::byte(byte));
        result
    }

    pub fn shuffle(&mut self, a: Virtual, b: Virtual, lanes: u8) -> Virtual {
        let result = self.binary(opcodes::SHUFPS, a, b);
        self.with_byte(result, lanes)
    }

    pub fn permute(&mut self, input: impl Into<Input>, lanes: u8) -> Virtual {
        let result = self.unary(opcodes::PSHUFD, input);
        self.with_byte(result, lanes)
    }

    /// Fills a vector with a word from memory or from a general register.
    pub fn broadcast(&mut self, word: Operand) -> Virtual {
        let (isa, view) = (self.isa(), self.vector_view());
        match (isa, word) {
            (Isa::Avx2 | Isa::Avx512, Operand::Memory(_)) => {
                self.define(opcodes::BROADCAST.code(isa), view, &[word])
            }
            (Isa::Avx512, _) => self.define(Code::EVEX_Vpbroadcastd_zmm_k1z_r32, view, &[word]),
            _ => {
                let low = self.define(opcodes::LOAD_32.code(isa), View::Xmm, &[word]);
                match isa {
                    Isa::Sse41 => self.permute(low, 0),
                    _ => self.define(opcodes::BROADCAST.code(isa), view, &[Operand::Use(low)]),
                }
            }
        }
    }

    pub fn immediate(&mut self, bits: u64, view: View) -> Virtual {
        let (code, kind, written) = match u32::try_from(bits) {
            Ok(_) => (Code::Mov_r32_imm32, OpKind::Immediate32, View::Dword),
            Err(_) => (Code::Mov_r64_imm64, OpKind::Immediate64, View::Qword),
        };
        self.define(code, written, &[Operand::Immediate(kind, bits as i64)]).viewed(view)
    }
}
