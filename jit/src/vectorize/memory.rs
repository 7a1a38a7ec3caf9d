//! Gives each memory access the cheapest shape that its address and mask allow.
//!
//! Afterwards an affine address is a scalar and a stride, and only whole-register moves have a
//! mask. The rest are unmasked, with a loop over the lanes for when some are off.

use std::cell::OnceCell;

use super::{Class, Classes, Machine};
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source},
    },
    dsl::{self, Bool, Memory, Ptr, Scalar, Uint},
    ir::{Access, Atomic, AtomicOp, Function, Op, Type, Value, Values},
};

/// How many operations deep an affine offset is redone in scalar code, rather than extracted.
const MAX_SCALARIZED: u32 = 6;
/// The most vectors that a loop over lanes holds: an offset and four words.
const STAGED_VECTORS: u32 = 5;
/// The one that takes what atomics return. They have no more than two operands.
const RESULT: usize = 4;

/// A stray load with a displacement up to this reads zeros just as far into a table of them.
const ZEROS: i32 = 64;

pub fn run(function: Function, machine: Machine) -> Function {
    build::rebuild(&function, function.header(), || {
        let lanes = function.lanes.padded();
        let mut lowering = Lowering {
            source: Source::new(&function),
            classes: Classes::new(&function),
            machine,
            lanes,
            stage: Ptr::scratch(4 * lanes * STAGED_VECTORS),
            zeros: OnceCell::new(),
            words: Default::default(),
        };
        lowering.region(&function.body);
    })
}

struct Lowering<'f> {
    source: Source<'f>,
    classes: Classes,
    machine: Machine,
    lanes: u32,
    /// Where vectors are put for a loop over lanes to pick from.
    stage: Ptr,
    zeros: OnceCell<Ptr>,
    /// The words of each load that has several.
    words: rustc_hash::FxHashMap<Value, Values>,
}

/// An access, with how its operands vary.
#[derive(Clone, Copy)]
struct Request {
    memory: Memory,
    address: Class,
    /// Each lane's offset, stride included.
    offsets: Uint,
    uniform_address: bool,
    uniform_mask: bool,
}

impl Request {
    fn unmasked(self) -> Memory {
        Memory { mask: true.into(), ..self.memory }
    }

    fn is_unmasked(self) -> bool {
        build::constant_of(self.memory.mask.value()) == Some(1)
    }

    /// Whether neighbouring lanes are a fixed step apart.
    fn is_affine(self) -> bool {
        self.address.run >= 2 && self.address.stride != 0
    }

    fn at(self, offset: Uint) -> Memory {
        Memory { offset, access: Access { stride: 0, ..self.memory.access }, ..self.unmasked() }
    }
}

impl Lowering<'_> {
    fn request(&mut self, args: &[Value], access: Access) -> Request {
        let address = self.classes.of_address(args[1], access.stride);
        let offset = Uint::wrap(self.value(args[1]));
        let (base, mask) = (Ptr::wrap(self.value(args[0])), args.get(2).copied());
        let mask = mask.filter(|&mask| self.source.function[mask].ty == Type::Bool);
        let mut memory = Memory { offset, access, ..base.at(0) };
        memory.mask = mask.map_or(memory.mask, |mask| Bool::wrap(self.value(mask)));
        if address.run == self.classes.all {
            memory.offset = self.first_lane(args[1], MAX_SCALARIZED);
            memory.access.stride = address.stride as i32;
        }
        Request {
            memory,
            address,
            offsets: offset + dsl::lane() * access.stride as u32,
            uniform_address: address.uniform_run() == self.classes.all,
            uniform_mask: mask.is_none_or(|mask| self.classes.is_uniform(mask)),
        }
    }

    fn first_lane(&mut self, old: Value, depth: u32) -> Uint {
        let inst = &self.source.function[old];
        match inst.op {
            _ if self.classes.is_uniform(old) => Uint::wrap(self.value(old)),
            Op::Lane => 0.into(),
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Shr | Op::And if depth > 0 => {
                let args = [0, 1].map(|index| self.first_lane(inst.args[index], depth - 1).value());
                Uint::wrap(build::emit(inst.op, Type::I32, &args))
            }
            _ => Uint::wrap(self.value(old)).first(),
        }
    }

    /// Whether the machine can do it as one masked move for each register.
    fn is_masked_move(&self, request: Request) -> bool {
        let Access { size, count, .. } = request.memory.access;
        self.machine.masked_moves
            && (size, count, request.address.stride) == (4, 1, 4)
            && 1 << request.address.run >= self.machine.register_lanes
    }

    fn staged(&self, index: usize, lane: Uint) -> Memory {
        self.stage.at((lane + index as u32 * self.lanes) * 4)
    }

    /// Runs `body` for each lane of the mask, with the lane, its address and its share of `vectors`.
    fn for_each_lane(
        &self,
        request: Request,
        vectors: &[Uint],
        body: impl FnOnce(Uint, Memory, &[Uint]),
    ) {
        let vectors = [&[request.offsets], vectors].concat();
        (0..)
            .zip(&vectors)
            .for_each(|(index, &vector)| self.staged(index, dsl::lane()).store(vector));
        let run = |lane: Uint| {
            let own: Vec<Uint> =
                (0..vectors.len()).map(|index| self.staged(index, lane).load()).collect();
            body(lane, request.at(own[0]), &own[1..]);
        };
        match request.is_unmasked() {
            true => dsl::for_range(0, self.lanes, 1, run),
            false => dsl::for_each_bit(request.memory.mask.ballot(), run),
        }
    }

    fn load(&mut self, request: Request, ty: Type) -> Values {
        let (Memory { base, offset, mask, access }, count) =
            (request.memory, request.memory.access.count.into());
        let load = |memory: Memory| memory.load_values(ty, count);
        let masked = |words: Values| -> Values {
            words
                .into_iter()
                .map(|word| build::select(mask.value(), word, build::constant(ty, 0)))
                .collect()
        };
        if request.is_unmasked() || self.is_masked_move(request) {
            load(request.memory)
        } else if request.uniform_address && request.uniform_mask {
            // The members of a structure then share both selects.
            let displacement =
                if (0..=ZEROS).contains(&access.displacement) { access.displacement } else { 0 };
            let offset = mask.select(offset + (access.displacement - displacement) as u32, 0);
            let access = Access { displacement, ..access };
            let zeros = *self.zeros.get_or_init(|| Ptr::data(&[0; ZEROS as usize / 4 + 4]));
            load(Memory { access, ..mask.select(base, zeros).at(offset) })
        } else if request.is_affine() {
            build::scope(vec![ty; count], |end| {
                build::branch(mask.all().value(), || build::jump(end, &load(request.unmasked())));
                self.for_each_lane(request, &[], |lane, memory, _| {
                    for (index, word) in load(memory).into_iter().enumerate() {
                        self.staged(1 + index, lane).store(Uint::from_value(word));
                    }
                });
                let word = |index| self.staged(1 + index, dsl::lane()).load_values(ty, 1)[0];
                build::jump(end, &masked((0..count).map(word).collect()));
            })
        } else {
            // Whatever is accessed, its first element is there to read.
            masked(load(
                request.at(mask.select(request.offsets, access.displacement.wrapping_neg() as u32)),
            ))
        }
    }

    fn store(&mut self, request: Request, values: &[Value], uniform_values: bool) {
        let mask = request.memory.mask;
        let store = |memory: Memory| memory.store_values(build::type_of(values[0]), values);
        let by_lane = || {
            let words: Vec<Uint> = values.iter().map(|&value| Uint::from_value(value)).collect();
            self.for_each_lane(request, &words, |_, memory, own| memory.store_words(own));
        };
        let is_move = self.is_masked_move(request);
        if request.is_unmasked() || (is_move && self.machine.cheap_masked_stores) {
            store(request.memory);
        } else if request.uniform_address && uniform_values {
            dsl::when(mask.any(), || store(request.unmasked()));
        } else if is_move {
            dsl::if_else(mask.all(), || store(request.unmasked()), || store(request.memory));
        } else if request.is_affine() || values.len() == 1 {
            dsl::if_else(mask.all(), || store(request.unmasked()), by_lane);
        } else {
            by_lane();
        }
    }

    fn atomic(&mut self, request: Request, atomic: Atomic, operands: &[Uint]) -> Uint {
        if let Some((op, neutral)) = atomic.op.combiner().zip(atomic.op.neutral())
            && atomic.shared
            && request.uniform_address
        {
            return self.combined_atomic(request, atomic, op, neutral, operands[0]);
        }
        self.for_each_lane(request, operands, |lane, memory, operands| {
            self.staged(RESULT, lane).store(scalar_atomic(memory, atomic, operands));
        });
        request.memory.mask.select(self.staged(RESULT, dsl::lane()).load::<Uint>(), 0)
    }

    /// A counter that all threads share is locked once for the vector, not once for each lane.
    fn combined_atomic(
        &self,
        request: Request,
        atomic: Atomic,
        op: Op,
        neutral: u32,
        operand: Uint,
    ) -> Uint {
        let (mask, total) = (request.memory.mask, self.staged(RESULT - 1, 0.into()));
        total.store(Uint::from(neutral));
        self.for_each_lane(request, &[operand], |lane, _, own| {
            let earlier = total.load();
            self.staged(RESULT, lane).store(earlier);
            total.store(combine(op, earlier, own[0]));
        });
        dsl::when(mask.any(), || {
            total.store(scalar_atomic(request.unmasked(), atomic, &[total.load()]));
        });
        mask.select(combine(op, total.load(), self.staged(RESULT, dsl::lane()).load()), 0)
    }
}

fn combine(op: Op, old: Uint, operand: Uint) -> Uint {
    Uint::wrap(build::emit(op, Type::I32, &[old.value(), operand.value()]))
}

/// Leaves the back end only what every processor has: add, exchange, and compare and exchange.
fn scalar_atomic(memory: Memory, atomic: Atomic, operands: &[Uint]) -> Uint {
    let updated = |old: Uint| match (atomic.op.combiner(), operands) {
        (Some(op), _) => combine(op, old, operands[0]),
        (None, &[value, expected]) => old.eq(expected).select(value, old),
        (None, _) => operands[0],
    };
    let native =
        |op, operands: &[Uint]| memory.atomic(Atomic { op, shared: true, once: true }, operands);
    if !atomic.shared {
        let old = memory.load();
        memory.store(updated(old));
        return old;
    }
    if let AtomicOp::Add | AtomicOp::Exchange | AtomicOp::CompareExchange = atomic.op {
        return native(atomic.op, operands);
    }
    let results = build::scope([Type::I32], |end| {
        build::repeat(&[memory.load::<Uint>().value()], |head, params| {
            let old = Uint::wrap(params[0]);
            let done = || build::jump(end, &params);
            // Most `min` and `max` change nothing, and then needn't take the cache line.
            build::branch(updated(old).eq(old).value(), done);
            let seen = native(AtomicOp::CompareExchange, &[updated(old), old]);
            build::branch(seen.eq(old).value(), done);
            build::jump(head, &[seen.value()]);
        });
    });
    Uint::wrap(results[0])
}

impl<'f> Rewrite<'f> for Lowering<'f> {
    fn source(&mut self) -> &mut Source<'f> {
        &mut self.source
    }

    fn inst(&mut self, old: Value) -> Value {
        let inst = &self.source.function[old];
        match inst.op {
            Op::Load(access) => {
                let request = self.request(&inst.args, access);
                let words =
                    self.load(request, if inst.ty == Type::Words { Type::I32 } else { inst.ty });
                let first = words[0];
                if inst.ty == Type::Words {
                    self.words.insert(old, words);
                }
                first
            }
            Op::Word(index) => {
                Uint::wrap(self.words[&inst.args[0]][usize::from(index)]).to_value(inst.ty)
            }
            Op::Store(access) => {
                let request = self.request(&inst.args, access);
                let uniform = inst.args[3..].iter().all(|&value| self.classes.is_uniform(value));
                let values = self.values(&inst.args[3..]);
                self.store(request, &values, uniform);
                values[0]
            }
            Op::Toggle(access) => {
                let bits = self.value(inst.args[2]);
                self.request(&inst.args, access).memory.toggle(Uint::wrap(bits));
                bits
            }
            Op::Atomic(atomic) if !atomic.once => {
                let request = self.request(&inst.args, Access::WORD);
                let operands: Vec<Uint> =
                    self.values(&inst.args[3..]).into_iter().map(Uint::wrap).collect();
                self.atomic(request, atomic, &operands).value()
            }
            _ => self.copy_inst(old),
        }
    }
}
