//! Selects the instructions for each kind of memory access, a register at a time.

use iced_x86::{Code, Register};
use smallvec::smallvec;

use super::{
    mir::{Address, Base, Index, Operand, View, Virtual},
    select::{Parts, Selector},
    shapes::Addresses,
};
use crate::ir::{Access, Atomic, AtomicOp, Op, Type, Value};

impl Selector<'_> {
    fn addresses(&mut self, args: &[Value], access: Access) -> Addresses {
        let class = self.banks.classes.of_address(args[1], access.stride);
        let mut base = self.pointer(args[0]).plus(access.displacement);
        let (offsets, table) =
            (self.homes[args[1]].lanes, self.banks.tables.get(&args[1]).cloned());
        if let Some(offset) = self.known(args[1]) {
            base = base.plus(offset as i32);
        } else if table.is_none() {
            base.index = Index::Rax;
            if self.banks.classes.is_uniform(args[1]) {
                let offset = Operand::Source(self.scalar(args[1]));
                self.asm.index_by(offset);
            }
        }
        Addresses {
            base,
            offsets,
            table,
            run: 1 << class.run,
            stride: class.stride as i32,
            own_stride: access.stride,
        }
    }

    fn mask(&mut self, mask: Value, part: usize) -> Option<Virtual> {
        (self.known(mask) != Some(1)).then(|| self.vector(mask, part))
    }

    pub(super) fn load(&mut self, value: Value, access: Access) {
        let args = &self.function[value].args;
        let results = match access.count {
            1 => smallvec![value],
            _ => self.banks.words.get(&value).cloned().unwrap_or_default(),
        };
        let word = |result: Value| {
            if let Op::Word(index) = self.function[result].op { index.into() } else { 0 }
        };
        let results: Vec<(Value, usize)> =
            results.into_iter().map(|result| (result, word(result))).collect();
        let addresses = self.addresses(args, access);
        if self.banks.classes.is_uniform(value) {
            return self.load_uniform(&results, addresses.base, access.size);
        }
        let wanted = std::array::from_fn(|index| results.iter().any(|&(_, word)| word == index));
        let mut parts = vec![Parts::new(); results.len()];
        for part in 0..self.parts {
            if access.streams {
                self.asm.prefetch_ahead(&addresses, part);
            }
            let words = match self.mask(args[2], part) {
                Some(mask) => [Some(self.asm.load_masked(&addresses, part, mask)); 4],
                None if self.banks.is_gather(args[1], access) => {
                    let offsets = self.vector(args[1], part);
                    [Some(
                        self.asm
                            .gather(Address { index: Index::Vector(offsets), ..addresses.base }),
                    ); 4]
                }
                None => self.asm.load_part(&addresses, part, access, wanted),
            };
            parts
                .iter_mut()
                .zip(&results)
                .for_each(|(parts, &(_, word))| parts.extend(words[word]));
        }
        results
            .into_iter()
            .zip(parts)
            .for_each(|((result, _), parts)| self.define_vector(result, parts));
    }

    fn load_uniform(&mut self, results: &[(Value, usize)], address: Address, size: u8) {
        for &(result, word) in results {
            let place = Operand::Memory(address.plus(4 * word as i32));
            let wanted = self.banks.wanted[result];
            if size == 4 && !wanted.scalar {
                let vector = self.asm.broadcast(place);
                self.define_vector(result, smallvec![vector]);
                continue;
            }
            let codes =
                [Code::Movzx_r32_rm8, Code::Movzx_r32_rm16, Code::Mov_r32_rm32, Code::Mov_r64_rm64];
            let register =
                self.asm.define(codes[size.ilog2() as usize], self.scalar_view(result), &[place]);
            self.define_scalar(result, register);
        }
    }

    pub(super) fn store(&mut self, value: Value, access: Access) {
        let args = &self.function[value].args;
        let addresses = self.addresses(args, access);
        if self.banks.is_scalar(value) {
            let (code, view) = [
                (Code::Mov_rm8_r8, View::Byte),
                (Code::Mov_rm16_r16, View::Word),
                (Code::Mov_rm32_r32, View::Dword),
                (Code::Mov_rm64_r64, View::Qword),
            ][access.size.ilog2() as usize];
            for (index, &word) in (0..).zip(&args[3..]) {
                let word = Operand::Use(self.scalar(word).viewed(view));
                self.asm.push(code, &[Operand::Memory(addresses.base.plus(4 * index)), word]);
            }
            return;
        }
        for part in 0..self.parts {
            let words: Parts = args[3..].iter().map(|&word| self.vector(word, part)).collect();
            match self.mask(args[2], part) {
                Some(mask) => self.asm.store_masked(&addresses, part, mask, words[0]),
                None => self.asm.store_part(&addresses, part, access.size, &words),
            }
        }
    }

    pub(super) fn prefetch(&mut self, value: Value) {
        let addresses = self.addresses(&self.function[value].args, Access::WORD);
        let lanes = 0..self.parts * self.asm.width();
        for lane in lanes.filter(|lane| [0, 3, 5, 6, 9, 10, 12, 15].contains(&(lane % 16))) {
            let line = addresses.of(lane, &mut self.asm);
            self.asm.push(Code::Prefetcht0_m8, &[line]);
        }
    }

    pub(super) fn toggle(&mut self, value: Value, access: Access) {
        let args = &self.function[value].args;
        let addresses = self.addresses(args, access);
        for part in 0..self.parts {
            let bits = self.vector(args[2], part);
            self.asm.toggle_part(&addresses, part, bits);
        }
    }

    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic) {
        let args = &self.function[value].args;
        debug_assert!(atomic.once && self.function[value].ty == Type::I32);
        let address = Operand::Memory(self.addresses(args, Access::WORD).base);
        let operand = self.scalar(args[3]);
        let old = if atomic.op == AtomicOp::CompareExchange {
            let expected = Operand::Source(self.scalar(args[4]));
            let pointer = self.asm.define(Code::Lea_r64_m, View::Qword, &[address]);
            let address = Operand::Memory(Address::new(Base::Register(pointer), 0));
            self.asm.push(Code::Mov_r32_rm32, &[Operand::Fixed(Register::EAX), expected]);
            self.asm.push(Code::Cmpxchg_rm32_r32, &[address, Operand::Use(operand)]).locked = true;
            self.asm.define(Code::Mov_r32_rm32, View::Dword, &[Operand::Fixed(Register::EAX)])
        } else {
            let code =
                if atomic.op == AtomicOp::Add { Code::Xadd_rm32_r32 } else { Code::Xchg_rm32_r32 };
            let new = self.asm.fresh(View::Dword);
            self.asm.push(code, &[address, Operand::Update { old: operand, new }]).locked = true;
            new
        };
        self.define_scalar(value, old);
    }
}
