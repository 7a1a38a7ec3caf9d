//! Pointers, loads and stores. Nothing here checks bounds: that is what masks are for.

use smallvec::SmallVec;

use super::{Bool, Scalar, Uint, Wide, Word, apply};
use crate::{
    build,
    ir::{Access, Atomic, Op, Type, Value, Values},
};

/// An address, the same in every lane.
#[derive(Clone, Copy, Debug)]
pub struct Ptr(Value);

impl Scalar for Ptr {
    const TYPE: Type = Type::I64;

    fn wrap(value: Value) -> Self {
        Self(value)
    }

    fn value(self) -> Value {
        self.0
    }
}

impl Ptr {
    /// Memory of the routine's own, which all lanes share. It starts as garbage.
    pub fn scratch(bytes: u32) -> Self {
        Self(build::scratch(bytes))
    }

    /// A copy of `words` that lives as long as the routine.
    pub fn data(words: &[u32]) -> Self {
        Self(build::data(words))
    }

    pub fn offset(self, bytes: impl Into<Wide>) -> Self {
        Self((Wide::wrap(self.0) + bytes).value())
    }

    /// `offset` may differ between lanes. It is below 2³¹.
    pub fn at(self, offset: impl Into<Uint>) -> Memory {
        Memory { base: self, offset: offset.into(), mask: true.into(), access: Access::WORD }
    }

    /// Reads a field, at an `offset_of!`, of a structure that doesn't change during the call.
    pub fn field<T: Scalar>(self, offset: usize) -> T {
        self.at(offset as u32).constant().load()
    }
}

/// A place in memory for each lane.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub(crate) base: Ptr,
    pub(crate) offset: Uint,
    pub(crate) mask: Bool,
    pub(crate) access: Access,
}

impl Memory {
    /// Promises that the memory doesn't change during the call. The load may then move out of
    /// loops, even ones that would not have run.
    pub fn constant(mut self) -> Self {
        self.access.constant = true;
        self
    }

    /// Hints that the load is seldom run, so that short code is better than quick code.
    pub fn seldom(mut self) -> Self {
        self.access.seldom = true;
        self
    }

    /// Other lanes load zero and store nothing.
    pub fn masked(self, mask: Bool) -> Self {
        let is_first = build::constant_of(self.mask.value()) == Some(1);
        Self { mask: if is_first { mask } else { self.mask & mask }, ..self }
    }

    pub fn plus(mut self, bytes: u32) -> Self {
        self.access.displacement += bytes as i32;
        self
    }

    /// Makes the element 1, 2 or 4 bytes.
    pub fn sized(mut self, bytes: u32) -> Self {
        self.access.size = bytes as u8;
        self
    }

    fn access(self, ty: Type, count: usize) -> Access {
        let size = if ty == Type::I64 { 8 } else { self.access.size };
        Access { size, count: count as u8, ..self.access }
    }

    fn args(self) -> [Value; 3] {
        [self.base.0, self.offset.value(), self.mask.value()]
    }

    pub fn load<T: Scalar>(self) -> T {
        T::wrap(self.load_values(T::TYPE, 1)[0])
    }

    /// Consecutive words, in as few loads as can be. Reads nothing past the last.
    pub fn load_words<T: Word>(self, count: usize) -> SmallVec<[T; 4]> {
        let piece = |(start, count)| self.plus(4 * start as u32).load_values(T::TYPE, count);
        pieces(count).flat_map(piece).map(T::wrap).collect()
    }

    pub(crate) fn load_values(self, ty: Type, count: usize) -> Values {
        let load = |result| build::emit(Op::Load(self.access(ty, count)), result, &self.args());
        if count == 1 {
            return Values::from_elem(load(ty), 1);
        }
        let words = load(Type::Words);
        (0..count as u8).map(|index| build::emit(Op::Word(index), ty, &[words])).collect()
    }

    pub fn load_array<T: Word, const N: usize>(self) -> [T; N] {
        let words = self.load_words(N);
        std::array::from_fn(|index| words[index])
    }

    pub fn store<T: Scalar>(self, value: T) {
        self.store_values(T::TYPE, &[value.value()]);
    }

    pub fn store_words<T: Word>(self, words: &[T]) {
        let values: Values = words.iter().map(|word| word.value()).collect();
        for (start, count) in pieces(words.len()) {
            self.plus(4 * start as u32).store_values(T::TYPE, &values[start..][..count]);
        }
    }

    pub(crate) fn store_values(self, ty: Type, values: &[Value]) {
        let args = [&self.args()[..], values].concat();
        build::emit(Op::Store(self.access(ty, values.len())), Type::Unit, &args);
    }

    /// Asks for the cache lines of the lanes on each square's diagonals, which needn't be valid.
    pub fn prefetch(self) {
        build::emit(Op::Prefetch, Type::Unit, &self.args()[..2]);
    }

    /// Flips `bits` in memory, whatever the mask. Lanes may share an address if at most one of
    /// them flips anything there.
    pub fn toggle(self, bits: Uint) {
        let args = [self.base.0, self.offset.value(), bits.value()];
        build::emit(Op::Toggle(self.access(Type::I32, 1)), Type::Unit, &args);
    }

    /// Returns the old value. `operands` are the value and, to compare with, the expected one.
    pub fn atomic(self, atomic: Atomic, operands: &[Uint]) -> Uint {
        let offset = self.offset + self.access.displacement as u32;
        let operands = operands.iter().map(|operand| operand.value());
        let args: Values = Self { offset, ..self }.args().into_iter().chain(operands).collect();
        apply(Op::Atomic(atomic), &args)
    }
}

/// Cuts `count` words into runs of 4, 2 and 1, each with its start.
fn pieces(count: usize) -> impl Iterator<Item = (usize, usize)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let length = [4, 2, 1].into_iter().find(|length| start + length <= count)?;
        start += length;
        Some((start - length, length))
    })
}
