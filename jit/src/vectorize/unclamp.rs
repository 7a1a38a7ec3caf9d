//! Speeds up accesses whose address would be consecutive but for a clamp, such as a workgroup
//! array's index or a filter's coordinate. Away from the ends the clamp changes nothing, and
//! testing for that is far cheaper than going lane by lane.

use super::{Class, Classes};
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source},
    },
    dsl::{Bool, Scalar, Uint},
    ir::{Access, Function, Op, Step, Type, Value},
};

/// How many operations deep in an offset a clamp is looked for.
const DEPTH: u32 = 7;

pub fn run(function: Function) -> Function {
    if !function.insts.values().any(|inst| is_clamp(inst.op)) {
        return function;
    }
    let unclamp = Unclamp { source: Source::new(&function), classes: Classes::new(&function) };
    let mut gains = false;
    function.body.walk(&mut |step| {
        gains |= matches!(step, Step::Inst(value) if unclamp.would_be_consecutive(value));
    });
    if gains { unclamp.rewrite() } else { function }
}

fn is_clamp(op: Op) -> bool {
    matches!(op, Op::Min | Op::Max | Op::UMin | Op::UMax)
}

struct Unclamp<'f> {
    source: Source<'f>,
    classes: Classes,
}

/// How a value that isn't affine is made.
enum Making {
    Clamp(Value),
    Arithmetic,
    Other,
}

impl Unclamp<'_> {
    fn would_be_consecutive(&self, access: Value) -> bool {
        let inst = &self.source.function[access];
        let (Op::Load(shape) | Op::Store(shape)) = inst.op else { return false };
        let hoped = self.class_unclamped(inst.args[1], DEPTH);
        (shape.size, shape.count, shape.stride) == (4, 1, 0)
            && self.classes.of(inst.args[1]).run < 2
            && hoped.run >= 2
            && hoped.stride == 4
    }

    fn making(&self, value: Value, depth: u32) -> Making {
        let inst = &self.source.function[value];
        match (inst.op, &inst.args[..]) {
            _ if depth == 0 || self.classes.of(value).run >= 2 => Making::Other,
            (op, &[x, limit] | &[limit, x]) if is_clamp(op) && self.classes.is_uniform(limit) => {
                Making::Clamp(x)
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Shl, _) => Making::Arithmetic,
            _ => Making::Other,
        }
    }

    fn class_unclamped(&self, value: Value, depth: u32) -> Class {
        match self.making(value, depth) {
            Making::Clamp(x) => self.class_unclamped(x, depth - 1),
            Making::Arithmetic => self
                .classes
                .derive(self.source.function, value, |arg| self.class_unclamped(arg, depth - 1)),
            Making::Other => self.classes.of(value),
        }
    }

    fn unclamped(&mut self, value: Value, depth: u32) -> Value {
        let inst = &self.source.function[value];
        match self.making(value, depth) {
            Making::Clamp(x) => self.unclamped(x, depth - 1),
            Making::Arithmetic => {
                let args = [0, 1].map(|index| self.unclamped(inst.args[index], depth - 1));
                build::emit(inst.op, Type::I32, &args)
            }
            Making::Other => self.value(value),
        }
    }
}

impl<'f> Rewrite<'f> for Unclamp<'f> {
    fn source(&mut self) -> &mut Source<'f> {
        &mut self.source
    }

    fn inst(&mut self, old: Value) -> Value {
        let inst = &self.source.function[old];
        if !self.would_be_consecutive(old) {
            return self.copy_inst(old);
        }
        let args = self.values(&inst.args);
        let mut quick_args = args.clone();
        quick_args[1] = self.unclamped(inst.args[1], DEPTH);
        let differs = Bool::wrap(args[2]) & Uint::wrap(args[1]).ne(Uint::wrap(quick_args[1]));
        let results = usize::from(inst.ty != Type::Unit);
        let joined = build::scope(std::iter::repeat_n(inst.ty, results), |end| {
            let finish =
                |op, args: &[Value]| build::jump(end, &[build::emit(op, inst.ty, args)][..results]);
            // A load that may move would be hoisted above the test.
            let (quick, slow) = match inst.op {
                Op::Load(access) => (
                    Op::Load(Access { constant: false, ..access }),
                    Op::Load(Access { seldom: true, ..access }),
                ),
                store => (store, store),
            };
            build::branch((!differs.any()).value(), || finish(quick, &quick_args));
            finish(slow, &args);
        });
        joined.first().copied().unwrap_or(args[1])
    }
}
