//! Walks the IR, turning regions into blocks and values into virtual registers.

use cranelift_entity::SecondaryMap;
use iced_x86::{Code, OpKind, Register};
use smallvec::{SmallVec, smallvec};

use super::{
    Isa, Target,
    assembler::{Assembler, Input},
    banks::Banks,
    mir::{Address, Base, Block, Exit, FRAME_HEADER, Operand, Program, View, Virtual},
    opcodes,
};
use crate::Timer;
use crate::ir::{End, Function, Label, Node, Op, Region, Type, Value};

/// A vector's registers: one if it is uniform, and otherwise one for each part of the lanes.
pub(super) type Parts = SmallVec<[Virtual; 4]>;

#[derive(Clone, Default)]
pub(super) struct Home {
    pub scalar: Option<Virtual>,
    pub parts: Parts,
    /// A copy in the frame, once an access has read it lane by lane.
    pub lanes: Option<Address>,
}

pub(super) struct Selector<'f> {
    pub function: &'f Function,
    pub banks: Banks<'f>,
    pub asm: Assembler,
    /// The registers that a varying value takes.
    pub parts: usize,
    pub homes: SecondaryMap<Value, Home>,
    /// The blocks that jump to each label that has no block yet.
    jumps: SecondaryMap<Label, Vec<usize>>,
}

pub(super) fn select(function: &Function, target: Target) -> Program {
    let asm = Assembler::new(target, function.scratch);
    let mut selector = Selector {
        function,
        banks: Banks::new(function, target.isa >= Isa::Avx2),
        parts: function.lanes.padded() as usize / asm.width(),
        asm,
        homes: SecondaryMap::with_capacity(function.insts.len()),
        jumps: SecondaryMap::new(),
    };
    selector.asm.program.insts.reserve(2 * selector.parts * function.insts.len());
    selector.open_block();
    // The argument's register must be read before anything is allocated over it.
    let arg =
        selector.asm.define(Code::Mov_r64_rm64, View::Qword, &[Operand::Fixed(Register::RSI)]);
    selector.region(&function.body, arg);
    selector.asm.program
}

impl Selector<'_> {
    fn open_block(&mut self) -> usize {
        self.asm.in_rax = None;
        let program = &mut self.asm.program;
        let insts = program.insts.len()..program.insts.len();
        program.blocks.push(Block { insts, ..Default::default() });
        program.blocks.len() - 1
    }

    fn close_block(&mut self, exit: Exit) -> usize {
        let program = &mut self.asm.program;
        let index = program.blocks.len() - 1;
        program.blocks[index].insts.end = program.insts.len();
        program.blocks[index].exit = exit;
        index
    }

    fn region(&mut self, region: &Region, arg: Virtual) {
        for node in &region.nodes {
            match node {
                Node::Inst(value) if self.function[*value].op == Op::Arg => {
                    self.define_scalar(*value, arg)
                }
                Node::Inst(value) => self.inst(*value),
                Node::If(condition, body) => {
                    let condition = self.flags(*condition);
                    let (branch, taken) = (self.close_block(Exit::Return), self.open_block());
                    self.region(body, arg);
                    let rest = self.open_block();
                    self.asm.program.blocks[branch].exit = Exit::Branch(condition, [taken, rest]);
                }
                Node::Scope(label, body) => {
                    self.region(body, arg);
                    let block = self.open_label(*label);
                    self.link(*label, block);
                }
            }
        }
        self.jump(&region.end);
        if let Some(body) = &region.end.body {
            let head = self.open_label(region.end.label);
            self.region(body, arg);
            self.link(region.end.label, head);
        }
    }

    fn jump(&mut self, end: &End) {
        if end.label == Label::RETURN {
            self.close_block(Exit::Return);
            return;
        }
        let mut args = Vec::new();
        for (&param, &arg) in self.function.params[end.label].iter().zip(&end.args) {
            match self.banks.is_scalar(param) {
                true => args.push(self.scalar(arg)),
                false => args.extend((0..self.parts_of(param)).map(|part| self.vector(arg, part))),
            }
        }
        let block = self.close_block(Exit::Jump(0, args));
        self.jumps[end.label].push(block);
    }

    fn open_label(&mut self, label: Label) -> usize {
        let block = self.open_block();
        for &param in &self.function.params[label] {
            let scalar = self.banks.is_scalar(param);
            let view = if scalar { self.scalar_view(param) } else { self.vector_view(param) };
            let registers: Parts =
                (0..self.parts_of(param)).map(|_| self.asm.fresh(view)).collect();
            self.asm.program.blocks[block].params.extend(&registers);
            if scalar {
                self.define_scalar(param, registers[0])
            } else {
                self.define_vector(param, registers)
            }
        }
        block
    }

    fn link(&mut self, label: Label, target: usize) {
        for block in std::mem::take(&mut self.jumps[label]) {
            if let Exit::Jump(to, _) = &mut self.asm.program.blocks[block].exit {
                *to = target;
            }
        }
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.function[value];
        self.asm.span = inst.span;
        match inst.op {
            // These are made where they are used, or by their load.
            Op::Const(_) | Op::Undef | Op::Scratch(_) | Op::Data(_) | Op::Word(_) => {}
            _ if self.banks.tables.contains_key(&value) => {}
            Op::Rearm => {
                let ticks = self.timer();
                self.asm.push(
                    Code::Mov_rm32_imm32,
                    &[ticks, Operand::Immediate(OpKind::Immediate32, 0)],
                );
            }
            Op::Poll => {
                let (ticks, limit) = (self.timer(), Timer::TICKS.into());
                self.asm.push(
                    Code::Cmp_rm32_imm8,
                    &[ticks, Operand::Immediate(OpKind::Immediate8to32, limit)],
                );
                self.asm.push(Code::Ja_rel32_64, &[Operand::Exit]);
            }
            Op::Prefetch => self.prefetch(value),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(value, access),
            Op::Toggle(access) => self.toggle(value, access),
            Op::Atomic(atomic) => self.atomic(value, atomic),
            _ if self.banks.is_scalar(value) => self.scalar_inst(value),
            _ => self.vector_inst(value),
        }
    }

    fn timer(&mut self) -> Operand {
        let pointer = Operand::Memory(Address::new(Base::Frame, 0));
        self.asm.push(Code::Mov_r64_rm64, &[Operand::Fixed(Register::RAX), pointer]);
        Operand::Memory(Address::new(Base::Rax, 0))
    }

    pub fn parts_of(&self, value: Value) -> usize {
        if self.banks.classes.is_uniform(value) { 1 } else { self.parts }
    }

    pub fn scalar_view(&self, value: Value) -> View {
        if self.function[value].ty == Type::I64 { View::Qword } else { View::Dword }
    }

    pub fn vector_view(&self, value: Value) -> View {
        if self.function[value].ty == Type::Bool {
            self.asm.mask_view()
        } else {
            self.asm.vector_view()
        }
    }

    /// Records a value's general register, and copies it to a vector if that is wanted.
    pub fn define_scalar(&mut self, value: Value, register: Virtual) {
        self.homes[value].scalar = Some(register);
        if !self.banks.wanted[value].vector {
            return;
        }
        let is_mask = self.function[value].ty == Type::Bool;
        let word = Operand::Use(if is_mask {
            self.asm.update(Code::Neg_rm32, register, &[])
        } else {
            register
        });
        self.homes[value].parts = smallvec![match self.vector_view(value) {
            View::Mask => self.asm.define(Code::VEX_Kmovw_kr_r32, View::Mask, &[word]),
            _ => self.asm.broadcast(word),
        }];
    }

    /// Records a value's vector registers, and copies them to wherever else they are wanted.
    pub fn define_vector(&mut self, value: Value, parts: Parts) {
        let wanted = self.banks.wanted[value];
        if wanted.scalar {
            self.homes[value].scalar = Some(if self.function[value].ty == Type::Bool {
                let signs = self.signs(parts[0]);
                self.asm.update(
                    Code::And_rm32_imm8,
                    signs,
                    &[Operand::Immediate(OpKind::Immediate8to32, 1)],
                )
            } else {
                self.first_lane(parts[0])
            });
        }
        if wanted.lanes {
            let bytes = 4 * self.asm.width();
            let copy = self.asm.reserve((bytes * parts.len()) as u32);
            for (index, &part) in parts.iter().enumerate() {
                let place = Operand::Memory(copy.plus((index * bytes) as i32));
                self.asm.push(opcodes::STORE.code(self.asm.isa()), &[place, Operand::Use(part)]);
            }
            self.homes[value].lanes = Some(copy);
        }
        self.homes[value].parts = parts;
    }

    /// A bit for each lane of a mask.
    pub fn signs(&mut self, mask: Virtual) -> Virtual {
        self.asm.define(opcodes::SIGNS.code(self.asm.isa()), View::Dword, &[Operand::Use(mask)])
    }

    pub fn first_lane(&mut self, vector: Virtual) -> Virtual {
        let low = Operand::Use(vector.viewed(View::Xmm));
        self.asm.define(opcodes::STORE_32.code(self.asm.isa()), View::Dword, &[low])
    }

    /// The bits of a value that is known now.
    pub fn known(&self, value: Value) -> Option<u64> {
        match self.function[value].op {
            Op::Const(bits) => Some(bits),
            Op::Undef => Some(0),
            Op::Data(offset) => {
                Some(self.function.data.as_ptr().expose_provenance() as u64 + u64::from(offset))
            }
            _ => None,
        }
    }

    pub fn pointer(&mut self, value: Value) -> Address {
        match self.function[value].op {
            Op::Scratch(offset) => Address::new(Base::Frame, (FRAME_HEADER + offset) as i32),
            _ => Address::new(Base::Register(self.scalar(value)), 0),
        }
    }

    pub fn scalar(&mut self, value: Value) -> Virtual {
        if let Some(bits) = self.known(value) {
            return self.asm.immediate(bits, self.scalar_view(value));
        }
        if let Op::Scratch(_) = self.function[value].op {
            let address = self.pointer(value);
            return self.asm.define(Code::Lea_r64_m, View::Qword, &[Operand::Memory(address)]);
        }
        self.homes[value].scalar.expect("a use as a scalar was foreseen")
    }

    pub fn input(&mut self, value: Value, part: usize) -> Input {
        let (inst, view) = (&self.function[value], self.vector_view(value));
        let (parts, width) = (&self.homes[value].parts, self.asm.width());
        match self.known(value) {
            Some(bit) if inst.ty == Type::Bool => {
                self.asm.constant((bit as u32).wrapping_neg(), view)
            }
            Some(bits) => self.asm.splat_constant(bits as u32),
            None if !parts.is_empty() => parts[part % parts.len()].into(),
            None => {
                let lanes = &self.banks.tables[&value][part * width..];
                self.asm.table(|lane| lanes[lane] as u32, view)
            }
        }
    }

    pub fn vector(&mut self, value: Value, part: usize) -> Virtual {
        let input = self.input(value, part);
        self.asm.register(input)
    }
}
