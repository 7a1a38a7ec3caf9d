//! Register allocation, in one pass over the program.
//!
//! When a bank is full, the value whose next use is furthest away is evicted. A value that is ever
//! evicted is stored once, where it is defined, so evicting costs nothing on the spot. x86 reads
//! most spilled operands straight from memory.
//!
//! This is here rather than regalloc2 because that took most of a cold start: 1.3 µs for each
//! instruction, where shaders have thousands.

mod edges;
mod liveness;
mod moves;

use std::{cmp::Reverse, collections::BinaryHeap};

use iced_x86::Instruction;
use smallvec::SmallVec;

use self::liveness::Liveness;
use super::{
    Isa,
    mir::{Allocated, Bank, Exit, Inst, Location, Program, Role, Virtual},
};
use crate::ir::Span;

const BANKS: [Bank; 3] = [Bank::General, Bank::Mask, Bank::Vector];
const FREE: u32 = u32::MAX;
/// A spilled operand that is needed again within so many instructions is loaded, not read in place.
const SOON: u32 = 12;

/// The value in each register of each bank.
type Registers = [[u32; 32]; 3];

#[derive(Clone, Copy, Default)]
struct Value {
    register: Option<u8>,
    slot: Option<i32>,
    /// Where it was defined: the block, the instructions before, and the register.
    origin: (u32, u32, u8),
}

#[derive(Default)]
struct Output {
    insts: std::ops::Range<usize>,
    exit_moves: Vec<Instruction>,
}

struct Allocator<'p> {
    program: &'p Program,
    isa: Isa,
    liveness: Liveness,
    values: Vec<Value>,
    registers: Registers,
    /// For each bank, a bit for each register.
    usable: [u32; 3],
    taken: [u32; 3],
    /// What the current instruction needs.
    pinned: [u32; 3],
    block: usize,
    position: u32,
    /// For each block: the blocks that lead to it, with what they leave in the registers.
    arrivals: Vec<Vec<(usize, Registers)>>,
    entries: Vec<Option<Box<Registers>>>,
    /// Small slots and vector slots, by when their last owner dies.
    slots: [BinaryHeap<Reverse<(u32, i32)>>; 2],
    spare_slots: [i32; 2],
    frame_bytes: u32,
    insts: Vec<(Instruction, Span)>,
    out: Vec<Output>,
    /// Stores to put in, each after so many instructions of a block.
    stores: Vec<(u32, u32, Instruction)>,
}

pub(super) fn allocate(program: &Program, isa: Isa) -> Allocated {
    let mut liveness = Liveness::new(program);
    let (loops, blocks) = (std::mem::take(&mut liveness.loops), program.blocks.len());
    let start = program.frame_bytes.next_multiple_of(64);
    let mut allocator = Allocator {
        program,
        isa,
        liveness,
        values: vec![Value::default(); program.banks.len()],
        registers: [[FREE; 32]; 3],
        // Not rax, rcx, rsp or rbp, and not k0.
        usable: [0xffcc, 0xfe, if isa == Isa::Avx512 { u32::MAX } else { 0xffff }],
        taken: [0; 3],
        pinned: [0; 3],
        block: 0,
        position: 0,
        arrivals: vec![Vec::new(); blocks],
        entries: vec![None; blocks],
        slots: Default::default(),
        spare_slots: [start as i32, start as i32 + 64],
        frame_bytes: start + 128,
        insts: Vec::with_capacity(program.insts.len() * 5 / 4),
        out: (0..blocks).map(|_| Output::default()).collect(),
        stores: Vec::new(),
    };
    for (index, header) in loops.iter().enumerate() {
        allocator.block(index, header.as_ref());
    }
    allocator.finish()
}

impl Allocator<'_> {
    fn block(&mut self, index: usize, header: Option<&liveness::Loop>) {
        let (program, start) = (self.program, self.insts.len());
        let block = &program.blocks[index];
        (self.block, self.position) = (index, liveness::span(program, index).0 - 1);
        match self.arrivals[index][..] {
            [] => {}
            [(from, registers)] if matches!(program.blocks[from].exit, Exit::Branch(..)) => {
                self.restore(&registers)
            }
            _ => self.join(index, header),
        }
        for inst in &program.insts[block.insts.clone()] {
            self.position += 1;
            self.inst(inst);
        }
        self.out[index].insts = start..self.insts.len();
        let registers = self.registers;
        match block.exit {
            Exit::Return => {}
            Exit::Jump(head, _) if head <= index => self.connect(index, &registers, head),
            Exit::Jump(target, _) => self.arrivals[target].push((index, registers)),
            Exit::Branch(_, targets) => {
                targets.iter().for_each(|&target| self.arrivals[target].push((index, registers)))
            }
        }
    }

    fn inst(&mut self, inst: &Inst) {
        let mut operands = SmallVec::<[(Virtual, Role); 8]>::new();
        inst.registers(|register, role| operands.push((register, role)));
        for &(operand, _) in &operands {
            if let Some(register) = self.values[operand.index as usize].register {
                self.pinned[operand.view.bank() as usize] |= 1 << register;
            }
        }
        let mut locations =
            SmallVec::<[Location; 8]>::from_elem(Location::Register(0), operands.len());
        for (location, &(operand, role)) in locations.iter_mut().zip(&operands) {
            *location = match role {
                Role::Def => continue,
                Role::Use => Location::Register(self.load(operand)),
                Role::Source
                    if self.liveness.next_use(operand.index, self.position)
                        <= self.position + SOON =>
                {
                    Location::Register(self.load(operand))
                }
                Role::Source => self.location(operand.index),
                Role::Consumed(new) => Location::Register(self.consume(operand, new)),
            };
        }
        // What is read for the last time makes room for what is written.
        for &(operand, role) in &operands {
            if let Some(register) = self.values[operand.index as usize]
                .register
                .filter(|_| role != Role::Def && self.dies(operand))
            {
                self.vacate(operand.view.bank(), register);
            }
        }
        self.pinned = [0; 3];
        let results =
            locations.iter_mut().zip(&operands).filter_map(|(location, &(operand, role))| {
                match (role, *location) {
                    (Role::Consumed(new), Location::Register(register)) => Some((new, register)),
                    (Role::Def, _) => {
                        let register = self.take_register(operand);
                        *location = Location::Register(register);
                        Some((operand, register))
                    }
                    _ => None,
                }
            });
        let results: SmallVec<[(Virtual, u8); 2]> = results.collect();
        self.insts.push((inst.resolve(&locations), inst.span));
        for (result, register) in results {
            if !self.dies(result) {
                self.define(result.index, result.view.bank(), register);
            }
        }
    }

    fn dies(&self, value: Virtual) -> bool {
        self.liveness.lives[value.index as usize].end <= self.position
    }

    fn location(&self, value: u32) -> Location {
        let Value { register, slot, .. } = self.values[value as usize];
        register
            .map(Location::Register)
            .or(slot.map(Location::Spill))
            .expect("a live value is somewhere")
    }

    /// Copies `value` to a register that the current instruction keeps, for the sake of `user`.
    fn copy(&mut self, value: Virtual, user: Virtual) -> u8 {
        let (bank, register) = (value.view.bank(), self.take_register(user));
        self.pinned[bank as usize] |= 1 << register;
        let copy =
            Inst::copy(bank, self.isa, Location::Register(register), self.location(value.index));
        self.insts.push((copy, Span::default()));
        register
    }

    fn load(&mut self, value: Virtual) -> u8 {
        self.values[value.index as usize].register.unwrap_or_else(|| {
            let register = self.copy(value, value);
            self.occupy(value.index, value.view.bank(), register);
            register
        })
    }

    /// A register that holds `old` and may be overwritten.
    fn consume(&mut self, old: Virtual, new: Virtual) -> u8 {
        self.values[old.index as usize]
            .register
            .filter(|_| self.dies(old))
            .unwrap_or_else(|| self.copy(old, new))
    }

    fn free_register(&self, bank: Bank, preferred: Option<u8>) -> Option<u8> {
        let free =
            self.usable[bank as usize] & !self.taken[bank as usize] & !self.pinned[bank as usize];
        preferred
            .filter(|register| free >> register & 1 == 1)
            .or((free != 0).then(|| free.trailing_zeros() as u8))
    }

    fn take_register(&mut self, value: Virtual) -> u8 {
        let (bank, hint) = (value.view.bank(), self.liveness.lives[value.index as usize].hint);
        let preferred = hint.map(|param| self.values[param as usize].origin.2);
        self.free_register(bank, preferred).unwrap_or_else(|| {
            let (victim, _) = self.least_urgent(bank).expect("no instruction needs a whole bank");
            self.evict(bank, victim)
        })
    }

    /// The register whose value is needed last, and when.
    fn least_urgent(&mut self, bank: Bank) -> Option<(u8, u32)> {
        let candidates = self.taken[bank as usize] & !self.pinned[bank as usize];
        let registers = (0..32u8).filter(|register| candidates >> register & 1 == 1);
        let needed_at = |register: u8| {
            (
                register,
                self.liveness
                    .next_use(self.registers[bank as usize][usize::from(register)], self.position),
            )
        };
        registers.map(needed_at).max_by_key(|&(_, position)| position)
    }

    fn define(&mut self, value: u32, bank: Bank, register: u8) {
        self.values[value as usize].origin = (self.block as u32, self.insts.len() as u32, register);
        self.occupy(value, bank, register);
    }

    fn occupy(&mut self, value: u32, bank: Bank, register: u8) {
        self.registers[bank as usize][usize::from(register)] = value;
        self.taken[bank as usize] |= 1 << register;
        self.values[value as usize].register = Some(register);
    }

    fn vacate(&mut self, bank: Bank, register: u8) {
        let value =
            std::mem::replace(&mut self.registers[bank as usize][usize::from(register)], FREE);
        self.taken[bank as usize] &= !(1 << register);
        self.values[value as usize].register = None;
    }

    fn evict(&mut self, bank: Bank, register: u8) -> u8 {
        let value = self.registers[bank as usize][usize::from(register)];
        let (Value { slot, origin: (block, after, first), .. }, life) =
            (self.values[value as usize], self.liveness.lives[value as usize]);
        self.vacate(bank, register);
        if slot.is_none() && life.end >= self.position {
            self.give_slot(value, bank, life.start);
            let store = Inst::copy(bank, self.isa, self.location(value), Location::Register(first));
            self.stores.push((block, after, store));
        }
        register
    }

    /// Finds a slot that nothing else uses from `start` until the value dies.
    fn give_slot(&mut self, value: u32, bank: Bank, start: u32) {
        let is_vector = bank == Bank::Vector;
        let (slots, bytes) = (
            &mut self.slots[usize::from(is_vector)],
            if is_vector { self.isa.bits() / 8 } else { 8 },
        );
        let reused = slots
            .peek()
            .is_some_and(|&Reverse((end, _))| end < start)
            .then(|| slots.pop())
            .flatten();
        let slot = reused.map_or_else(
            || {
                self.frame_bytes = self.frame_bytes.next_multiple_of(bytes) + bytes;
                (self.frame_bytes - bytes) as i32
            },
            |Reverse((_, slot))| slot,
        );
        slots.push(Reverse((self.liveness.held_until(value), slot)));
        self.values[value as usize].slot = Some(slot);
    }

    fn finish(mut self) -> Allocated {
        self.stores.sort_by_key(|&(block, after, _)| (block, after));
        let mut stores = self.stores.into_iter().peekable();
        let (mut insts, mut blocks) =
            (Vec::with_capacity(self.insts.len() + stores.len()), Vec::new());
        for (index, Output { insts: own, exit_moves }) in (0..).zip(self.out) {
            let (start, mut next) = (insts.len(), own.start);
            while let Some((_, after, store)) = stores.next_if(|&(block, ..)| block == index) {
                insts.extend_from_slice(&self.insts[next..after as usize]);
                insts.push((store, Span::default()));
                next = after as usize;
            }
            insts.extend_from_slice(&self.insts[next..own.end]);
            insts.extend(exit_moves.into_iter().map(|copy| (copy, Span::default())));
            blocks.push(start..insts.len());
        }
        Allocated { insts, blocks, frame_bytes: self.frame_bytes }
    }
}
