//! Builds functions, optimising as it goes.
//!
//! Front end, engine and passes all make IR through the free functions here, which write to the
//! function that [`build`] has open on this thread. That is what lets `a * b + c` be IR.
//!
//! An optimising builder folds each pure instruction ([`fold`]), reuses an equal one that is still
//! visible, and otherwise places it outside every loop that it doesn't depend on. Routines contain
//! their loop over vertices or pixels, so per-draw work lands in a preamble ahead of that loop.

mod export;
mod fold;
mod numbering;
mod range;
pub(crate) mod rewrite;

use std::cell::RefCell;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

pub(crate) use export::export;

use crate::ir::{End, Function, Inst, Label, Node, Op, Region, Span, Type, Value, Values};

thread_local!(static BUILDER: RefCell<Option<Builder>> = const { RefCell::new(None) });

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Instructions stand as and where they are emitted.
    Verbatim,
    Optimize,
}

/// A region that is still being written.
struct Open {
    nodes: Vec<Node>,
    end: Option<End>,
    /// Tells this region from earlier ones at the same depth.
    serial: u32,
    /// Nothing can reach the next instruction, so it is dropped.
    dead: bool,
}

#[derive(Clone, Copy)]
struct Facts {
    depth: u32,
    serial: u32,
    /// No lane's bits exceed this.
    max: u32,
    users: numbering::Users,
}

pub(crate) struct Builder {
    function: Function,
    mode: Mode,
    span: Span,
    open: Vec<Open>,
    /// The depths of the open loop bodies, outermost first.
    loops: Vec<u32>,
    serials: u32,
    facts: PrimaryMap<Value, Facts>,
    numbering: numbering::Table,
    /// For each parameter of a label that is jumped to: the argument that all jumps agree on.
    incoming: SecondaryMap<Label, Option<Vec<Option<Value>>>>,
    /// Where each closed scope stands among its parent's nodes, by the serial of its body.
    closed: FxHashMap<u32, usize>,
}

/// Runs `body` to fill in `header`. Reaching the end of `body` returns from the function.
pub(crate) fn build(header: Function, mode: Mode, body: impl FnOnce()) -> Function {
    build_with_room(header, mode, 256, body)
}

/// [`build`] for a pass, whose result is about as long as the `old` function.
pub(crate) fn rebuild(old: &Function, header: Function, body: impl FnOnce()) -> Function {
    build_with_room(header, Mode::Optimize, old.insts.len() * 9 / 8, body)
}

fn build_with_room(
    mut header: Function,
    mode: Mode,
    capacity: usize,
    body: impl FnOnce(),
) -> Function {
    header.insts.reserve(capacity);
    let builder = Builder {
        function: header,
        mode,
        span: Span::default(),
        open: vec![Open { nodes: Vec::new(), end: None, serial: 0, dead: false }],
        loops: Vec::new(),
        serials: 0,
        facts: PrimaryMap::with_capacity(capacity),
        numbering: Default::default(),
        incoming: SecondaryMap::new(),
        closed: FxHashMap::default(),
    };
    let outer = BUILDER.replace(Some(builder));
    body();
    jump(Label::RETURN, &[]);
    let mut builder = BUILDER.replace(outer).expect("the builder stays until here");
    builder.function.body = builder.close();
    builder.function
}

pub(crate) fn with<T>(action: impl FnOnce(&mut Builder) -> T) -> T {
    BUILDER.with_borrow_mut(|builder| action(builder.as_mut().expect("IR is made inside `build`")))
}

pub(crate) fn emit(op: Op, ty: Type, args: &[Value]) -> Value {
    with(|builder| builder.emit(op, ty, args))
}

pub(crate) fn constant(ty: Type, bits: u64) -> Value {
    emit(Op::Const(bits), ty, &[])
}

pub(crate) fn select(condition: Value, yes: Value, no: Value) -> Value {
    emit(Op::Select, type_of(yes), &[condition, yes, no])
}

pub(crate) fn constant_of(value: Value) -> Option<u64> {
    with(|builder| builder.function.constant(value))
}

pub(crate) fn type_of(value: Value) -> Type {
    with(|builder| builder.function[value].ty)
}

/// Gives later instructions this span, and returns the one before.
pub(crate) fn set_span(span: Span) -> Span {
    with(|builder| std::mem::replace(&mut builder.span, span))
}

/// Whether anything can reach the next instruction.
pub(crate) fn is_reachable() -> bool {
    with(|builder| !builder.top().dead)
}

/// The address of `bytes` of fresh scratch memory, aligned for any vector.
pub(crate) fn scratch(bytes: u32) -> Value {
    with(|builder| {
        let offset = builder.function.scratch;
        builder.function.scratch += bytes.next_multiple_of(64);
        builder.emit(Op::Scratch(offset), Type::I64, &[])
    })
}

/// The address of a copy of `words`.
pub(crate) fn data(words: &[u32]) -> Value {
    with(|builder| {
        let offset = builder.function.data.len() as u32 * 4;
        builder.function.data.extend(words);
        builder.emit(Op::Data(offset), Type::I64, &[])
    })
}

/// An array that is visible in the rest of the function, whichever region is open.
pub(crate) fn lasting_array(words: u32) -> Value {
    with(|builder| builder.place(Op::Array(words), Type::I64, &[], 0))
}

/// The two arguments of `value`, if `op` made it.
pub(crate) fn args_of(value: Value, op: Op) -> Option<[Value; 2]> {
    with(|builder| builder.args_of(value, op))
}

pub(crate) fn jump(label: Label, args: &[Value]) {
    with(|builder| builder.jump(label, args));
}

/// Runs `body` where `condition` holds. It must end in a jump.
pub(crate) fn branch(condition: Value, body: impl FnOnce()) {
    match with(|builder| builder.function.constant(condition).filter(|_| builder.optimizes())) {
        Some(0) => {}
        Some(_) => body(),
        None => {
            with(Builder::enter);
            body();
            with(|builder| {
                let body = Box::new(builder.close());
                builder.push(Node::If(condition, body));
            });
        }
    }
}

/// Runs `body`, which must end in a jump, and returns the arguments of the jumps to its label.
pub(crate) fn scope(types: impl IntoIterator<Item = Type>, body: impl FnOnce(Label)) -> Values {
    let types: Vec<Type> = types.into_iter().collect();
    let label = with(|builder| {
        let label = builder.label(&types);
        builder.enter();
        label
    });
    body(label);
    with(|builder| builder.close_scope(label))
}

/// Runs `body` with the loop's label and parameters. It must end in a jump. Only a jump leaves a loop.
pub(crate) fn repeat(first: &[Value], body: impl FnOnce(Label, Values)) {
    let (label, params) = with(|builder| {
        builder.enter();
        builder.loops.push(builder.depth());
        let types: Vec<Type> = first.iter().map(|&value| builder.function[value].ty).collect();
        let label = builder.label(&types);
        (label, builder.function.params[label].clone())
    });
    body(label, params);
    with(|builder| {
        builder.loops.pop();
        let body = Some(Box::new(builder.close()));
        builder.end(End { label, args: first.into(), body });
    });
}

impl Builder {
    fn optimizes(&self) -> bool {
        self.mode == Mode::Optimize
    }

    fn depth(&self) -> u32 {
        self.open.len() as u32 - 1
    }

    fn top(&mut self) -> &mut Open {
        self.open.last_mut().expect("the function's body is open")
    }

    fn enter(&mut self) {
        self.serials += 1;
        let open =
            Open { nodes: Vec::new(), end: None, serial: self.serials, dead: self.top().dead };
        self.open.push(open);
    }

    fn close(&mut self) -> Region {
        let Open { nodes, end, dead, .. } = self.open.pop().expect("a region is open");
        assert!(dead, "a region must end in a jump");
        Region { nodes, end: end.unwrap_or_default() }
    }

    fn push(&mut self, node: Node) {
        if !self.top().dead {
            self.top().nodes.push(node);
        }
    }

    fn end(&mut self, end: End) {
        let top = self.top();
        if !std::mem::replace(&mut top.dead, true) {
            top.end = Some(end);
        }
    }

    fn label(&mut self, types: &[Type]) -> Label {
        let depth = self.depth();
        let params = types.iter().map(|&ty| self.define(Op::Param, ty, &[], depth)).collect();
        self.function.params.push(params)
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        if self.top().dead {
            return;
        }
        let undefined = |value: Value| self.function[value].op == Op::Undef;
        let agreed =
            self.incoming[label].get_or_insert_with(|| args.iter().copied().map(Some).collect());
        for (agreed, &arg) in agreed.iter_mut().zip(args) {
            if agreed.is_some_and(undefined) {
                *agreed = Some(arg);
            } else if *agreed != Some(arg) && !undefined(arg) {
                *agreed = None;
            }
        }
        self.end(End { label, args: args.into(), body: None });
    }

    fn close_scope(&mut self, label: Label) -> Values {
        let serial = self.top().serial;
        let body = self.close();
        let mut results = self.function.params[label].clone();
        let Some(agreed) = self.incoming[label].take() else {
            // Nothing comes out, so the body is the rest of the enclosing region.
            body.nodes.into_iter().for_each(|node| self.push(node));
            self.end(body.end);
            return results;
        };
        if !self.optimizes() {
            let position = self.top().nodes.len();
            self.closed.insert(serial, position);
        }
        self.push(Node::Scope(label, Box::new(body)));
        for (result, agreed) in results.iter_mut().zip(agreed) {
            *result = agreed.filter(|&v| self.optimizes() && self.is_visible(v)).unwrap_or(*result);
        }
        results
    }

    fn is_visible(&self, value: Value) -> bool {
        let Facts { depth, serial, .. } = self.facts[value];
        self.open.get(depth as usize).is_some_and(|open| open.serial == serial)
    }

    fn define(&mut self, op: Op, ty: Type, args: &[Value], depth: u32) -> Value {
        let max = if self.optimizes() && ty == Type::I32 { self.bound(op, args) } else { u32::MAX };
        let serial = self.open[depth as usize].serial;
        self.facts.push(Facts { depth, serial, max, users: Default::default() });
        let span = if args.is_empty() { Span::default() } else { self.span };
        self.function.insts.push(Inst { op, ty, args: Values::from_slice(args), span })
    }

    fn place(&mut self, op: Op, ty: Type, args: &[Value], depth: u32) -> Value {
        let value = self.define(op, ty, args, depth);
        self.open[depth as usize].nodes.push(Node::Inst(value));
        value
    }

    pub(crate) fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let here = self.depth();
        // What takes no arguments is visible everywhere, and costs nothing until it is used.
        if args.is_empty() && op.is_pure() {
            return self.number(op, ty, args, 0);
        }
        if self.top().dead {
            return self.define(op, ty, args, here);
        }
        if !self.optimizes() {
            return self.place(op, ty, args, here);
        }
        if let Some(value) = self.fold(op, ty, args) {
            return value;
        }
        if !op.is_pure() {
            return self.place(op, ty, args, here);
        }
        let needed = args.iter().map(|&arg| self.facts[arg].depth).max().unwrap_or(0);
        let invariant_in = self.loops.iter().find(|&&body| body > needed);
        self.number(op, ty, args, invariant_in.map_or(here, |body| body - 1))
    }
}
