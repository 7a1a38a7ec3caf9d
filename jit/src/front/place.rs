//! Variables and pointers into them.
//!
//! A pointer into a buffer carries whether every index on the way to it was in bounds, and that
//! masks each access: a stray load gives zero and a stray store does nothing. Clamping the index
//! instead would hide that neighbouring lanes use neighbouring addresses. Any other index is
//! clamped, as on wgpu's own backends, and the `unclamp` pass wins the speed back.

use std::rc::Rc;

use naga::{AddressSpace, Scalar, StorageAccess};

use super::{
    Lowering, Operand, select,
    shape::{self, Member, Shape},
};
use crate::{
    build,
    dsl::{self, Bool, Float, Memory, Ptr, Scalar as _, Uint, Word},
    ir::{Access, Op, Type, Value, Values},
};

#[derive(Clone)]
pub(super) struct Place {
    root: Root,
    pub shape: Shape,
    /// In bytes for a buffer, and otherwise in leaves.
    offset: Uint,
    in_bounds: Bool,
}

#[derive(Clone)]
enum Root {
    /// A variable for each leaf, and the leaves that the offset may stand at.
    Variables {
        leaves: Rc<[Value]>,
        starts: Rc<[u32]>,
    },
    /// Each lane's own array of leaves.
    Private(Value),
    /// Leaves that all lanes share: workgroup memory, or a constant table.
    Shared {
        base: Ptr,
        constant: bool,
    },
    /// Memory that is laid out for the host.
    Buffer {
        base: Ptr,
        size: Uint,
        constant: bool,
    },
    Zeros,
}

impl Place {
    fn new(root: Root, shape: Shape) -> Self {
        Self { root, shape, offset: 0.into(), in_bounds: true.into() }
    }

    pub fn is_in_buffer(&self) -> bool {
        matches!(self.root, Root::Buffer { .. })
    }

    fn is_constant(&self) -> bool {
        use Root::*;
        matches!(self.root, Shared { constant: true, .. } | Buffer { constant: true, .. } | Zeros)
    }

    fn distance(&self, member: Member) -> u32 {
        if self.is_in_buffer() { member.byte } else { member.leaf }
    }

    fn part(&self, member: Member) -> Self {
        let mut part = Self { shape: member.shape, ..self.clone() };
        if self.distance(member) != 0 {
            part.offset = self.offset + self.distance(member);
            if let Root::Variables { starts, .. } = &mut part.root {
                *starts = starts.iter().map(|start| start + member.leaf).collect();
            }
        }
        part
    }

    /// The length of an array, which for the last in a buffer is as many elements as fit.
    pub fn length(&self, known: Option<u32>) -> Uint {
        match (known, &self.root, self.shape) {
            (Some(count), ..) => count.into(),
            (None, Root::Buffer { size, .. }, Shape::Array { stride, .. }) => {
                (*size - self.offset) / stride
            }
            _ => unreachable!("naga has checked that only buffers hold unsized arrays"),
        }
    }

    /// For a place in a buffer or in shared memory.
    pub fn memory(&self) -> Memory {
        let memory = match self.root {
            Root::Shared { base, .. } => base.at(self.offset * 4),
            Root::Buffer { base, .. } => {
                let access = Access { streams: true, ..Access::WORD };
                Memory { access, ..base.at(self.offset) }
            }
            _ => unreachable!("naga has checked the address space"),
        };
        if self.is_constant() { memory.constant() } else { memory }.masked(self.in_bounds)
    }

    pub fn exported(self) -> Self {
        let offset = Uint::wrap(build::export(self.offset.value()));
        Self { offset, in_bounds: Bool::wrap(build::export(self.in_bounds.value())), ..self }
    }

    /// Each variable that may hold `leaf`, and when it does.
    fn candidates(
        &self,
        leaves: &[Value],
        starts: &[u32],
        leaf: u32,
    ) -> Vec<(Option<Bool>, Value)> {
        let when = |start: u32| (starts.len() > 1).then(|| self.offset.eq(start));
        starts.iter().map(|&start| (when(start), leaves[(start + leaf) as usize])).collect()
    }

    fn load_vector(&self, count: u32, scalar: Scalar) -> Values {
        let ty = shape::ir_type(scalar);
        let leaf = |leaf: u32| match &self.root {
            Root::Variables { leaves, starts } => {
                let candidates = self.candidates(leaves, starts, leaf).into_iter();
                candidates.fold(build::constant(ty, 0), |other, (when, variable)| {
                    let value = build::emit(Op::Get, ty, &[variable]);
                    when.map_or(value, |when| select(when, value, other))
                })
            }
            Root::Private(array) => {
                let args = [*array, (self.offset + leaf).value(), self.in_bounds.value()];
                shape::from_word(Uint::wrap(build::emit(Op::Read, Type::I32, &args)), scalar)
            }
            Root::Zeros => build::constant(ty, 0),
            _ => self.memory().plus(2 * leaf).sized(2).load::<Uint>().half_to_float().value(),
        };
        match self.root {
            Root::Buffer { .. } if scalar == Scalar::F16 => (0..count).map(leaf).collect(),
            Root::Buffer { .. } | Root::Shared { .. } if ty == Type::F32 => {
                super::unwrap_all(self.memory().load_words::<Float>(count as usize))
            }
            Root::Buffer { .. } | Root::Shared { .. } => {
                let words = self.memory().load_words::<Uint>(count as usize);
                words.into_iter().map(|word| shape::from_word(word, scalar)).collect()
            }
            _ => (0..count).map(leaf).collect(),
        }
    }

    /// Only `alive` lanes write to buffers.
    fn store_vector(&self, values: &[Value], scalar: Scalar, alive: impl Fn() -> Bool) {
        let words = || values.iter().map(|&value| Uint::from_value(value));
        match &self.root {
            Root::Variables { leaves, starts } => {
                for (leaf, &value) in (0..).zip(values) {
                    for (when, variable) in self.candidates(leaves, starts, leaf) {
                        let old = || build::emit(Op::Get, shape::ir_type(scalar), &[variable]);
                        let new = when.map_or(value, |when| select(when, value, old()));
                        build::emit(Op::Set, Type::Unit, &[variable, new]);
                    }
                }
            }
            Root::Private(array) => {
                for (leaf, word) in (0u32..).zip(words()) {
                    let index = (self.offset + leaf).value();
                    let args = [*array, index, self.in_bounds.value(), word.value()];
                    build::emit(Op::Write, Type::Unit, &args);
                }
            }
            Root::Buffer { .. } if scalar == Scalar::F16 => {
                let memory = self.writable(alive()).sized(2);
                for (leaf, word) in (0..).zip(words()) {
                    memory.plus(2 * leaf).store(word.cast::<Float>().to_half());
                }
            }
            _ => self.writable(alive()).store_words(&words().collect::<Vec<_>>()),
        }
    }

    pub fn writable(&self, alive: Bool) -> Memory {
        self.memory().masked(alive)
    }
}

impl Lowering<'_> {
    pub(super) fn declare_globals(&mut self) {
        let mut workgroup = Vec::new();
        for (handle, global) in self.shader.globals() {
            let shape = self.shapes.of(global.ty);
            let operand = match global.space {
                AddressSpace::Handle => Operand::Resource(handle),
                AddressSpace::Private => {
                    let arena = &self.module.global_expressions;
                    let first = global.init.and_then(|init| self.constant(arena, init, shape));
                    Operand::Pointer(self.variable(shape, first))
                }
                AddressSpace::WorkGroup => {
                    let leaves = self.shapes.leaves(shape);
                    let base = Ptr::scratch(4 * leaves);
                    workgroup.push((base, leaves));
                    Operand::Pointer(Place::new(Root::Shared { base, constant: false }, shape))
                }
                space => {
                    let (base, size) = self.environment.buffer(handle);
                    let constant = !space.access().intersects(!StorageAccess::LOAD);
                    Operand::Pointer(Place::new(Root::Buffer { base, size, constant }, shape))
                }
            };
            self.globals.insert(handle, operand);
        }
        let invocations: u32 = self.shader.entry_point().workgroup_size.iter().product();
        for &(base, leaves) in &workgroup {
            dsl::for_range(0, leaves, invocations, |start| {
                let leaf = start + dsl::lane();
                let inside =
                    if leaves.is_multiple_of(invocations) { true.into() } else { leaf.lt(leaves) };
                base.at(leaf * 4).masked(inside).store(Uint::from(0));
            });
        }
        if !workgroup.is_empty() {
            dsl::barrier();
        }
    }

    /// A private or local variable, which starts as `first` or as zero.
    pub(super) fn variable(&mut self, shape: Shape, first: Option<Operand>) -> Place {
        let first = first.unwrap_or_else(|| self.zero(shape));
        if let (Operand::Scalars(values), false) = (&first, self.shapes.has_array(shape)) {
            let declare =
                |&value: &Value| build::emit(Op::Declare, build::type_of(value), &[value]);
            let leaves = values.iter().map(declare).collect();
            return Place::new(Root::Variables { leaves, starts: Rc::new([0]) }, shape);
        }
        let array = build::emit(Op::Array(self.shapes.leaves(shape)), Type::I64, &[]);
        let place = Place::new(Root::Private(array), shape);
        self.store(&place, &first);
        place
    }

    /// Room for a bulky value.
    pub(super) fn temporary(&self, shape: Shape) -> Place {
        Place::new(Root::Private(build::lasting_array(self.shapes.leaves(shape))), shape)
    }

    pub(super) fn table(&mut self, words: Vec<u32>, shape: Shape) -> Place {
        let base = *self.tables.entry(words).or_insert_with_key(|words| Ptr::data(words));
        Place::new(Root::Shared { base, constant: true }, shape)
    }

    pub(super) fn zero(&self, shape: Shape) -> Operand {
        self.load(&Place::new(Root::Zeros, shape))
    }

    pub(super) fn member(&self, place: &Place, index: u32) -> Place {
        match self.shapes.count(place.shape) {
            Some(count) if index < count => place.part(self.shapes.member(place.shape, index)),
            _ => self.element(place, index.into()),
        }
    }

    pub(super) fn element(&self, place: &Place, index: Uint) -> Place {
        let (step, count) = (self.shapes.member(place.shape, 1), self.shapes.count(place.shape));
        let mut root = place.root.clone();
        if let Root::Variables { starts, .. } = &mut root {
            let steps = || (0..count.unwrap_or(0)).map(|index| index * step.leaf);
            *starts = starts.iter().flat_map(|start| steps().map(move |by| start + by)).collect();
        }
        let (index, in_bounds) = match count {
            Some(count) if !place.is_in_buffer() => (index.min(count - 1), place.in_bounds),
            _ => (index, place.in_bounds & index.lt(place.length(count))),
        };
        let offset = place.offset + index * place.distance(step);
        Place { root, shape: step.shape, offset, in_bounds }
    }

    pub(super) fn load_scalars(&self, place: &Place) -> Values {
        let load = |part: Member| {
            place.part(part).load_vector(self.shapes.leaves(part.shape), part.shape.scalar())
        };
        self.shapes.vectors(place.shape).into_iter().flat_map(load).collect()
    }

    /// The value of a place that won't change.
    pub(super) fn settled(&self, place: Place) -> Operand {
        match self.shapes.is_bulky(place.shape) {
            true => Operand::Bulk(place),
            false => Operand::Scalars(self.load_scalars(&place)),
        }
    }

    pub(super) fn load(&self, place: &Place) -> Operand {
        if place.is_constant() || !self.shapes.is_bulky(place.shape) {
            return self.settled(place.clone());
        }
        let copy = self.temporary(place.shape);
        self.copy(&copy, place);
        Operand::Bulk(copy)
    }

    pub(super) fn store(&self, place: &Place, operand: &Operand) {
        match operand {
            Operand::Scalars(values) => {
                for part in self.shapes.vectors(place.shape) {
                    let values =
                        &values[part.leaf as usize..][..self.shapes.leaves(part.shape) as usize];
                    place.part(part).store_vector(values, part.shape.scalar(), || self.alive.get());
                }
            }
            Operand::Bulk(source) => self.copy(place, source),
            _ => unreachable!("naga has checked that this is a value"),
        }
    }

    fn copy(&self, to: &Place, from: &Place) {
        let count = self.shapes.count(to.shape).unwrap_or(0);
        if !self.shapes.is_bulky(to.shape) {
            self.store(to, &Operand::Scalars(self.load_scalars(from)));
        } else if let Shape::Array { .. } = to.shape {
            dsl::for_range(0, count, 1, |at| {
                self.copy(&self.element(to, at), &self.element(from, at))
            });
        } else {
            (0..count).for_each(|at| self.copy(&self.member(to, at), &self.member(from, at)));
        }
    }
}
