//! The typed SSA IR. A function describes one lane; all its lanes run in lockstep.
//!
//! Control flow stays structured until instruction selection, and has three constructs:
//!
//! - `scope`: a jump to its label goes to its end, and the jump's arguments become its results;
//! - `loop`: a jump to its label starts the next iteration with the jump's arguments;
//! - `if`: a body that always jumps away. What follows it is the `else`.
//!
//! A value is visible only in the region that defines it, so whatever leaves a construct passes
//! through a label. That is what makes masking, hoisting and barrier splitting simple.

mod eval;
mod op;
mod parse;
mod print;
mod verify;

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

pub(crate) use eval::{evaluate, fold};
pub(crate) use op::Signature;
pub use op::{Access, Atomic, AtomicOp, Op, Type};
pub use parse::ParseError;
pub use verify::{VerifyError, verify};

/// The result of an instruction, or a parameter of a label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// The target of jumps: the end of a scope, or the head of a loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Label(u32);
entity_impl!(Label, "L");

impl Label {
    /// The end of the function.
    pub const RETURN: Self = Self(0);
}

pub type Values = SmallVec<[Value; 4]>;

/// A byte range of the shader's source. Empty for code that the engine wrote.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Node {
    Inst(Value),
    If(Value, Box<Region>),
    Scope(Label, Box<Region>),
}

/// How a region ends: it jumps to `label`, or, with a `body`, enters the loop that `label` heads.
#[derive(Clone, Debug, Default)]
pub struct End {
    pub label: Label,
    pub args: Values,
    pub body: Option<Box<Region>>,
}

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub nodes: Vec<Node>,
    pub end: End,
}

/// How many lanes a function runs on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Lanes {
    /// The compiler chooses a power of two from 4 to [`Lanes::MAX`], which [`Op::Lanes`] gives.
    Free,
    /// A power of two, at least a register's worth.
    Fixed(u32),
    /// Any number. The compiler runs them a vector at a time, from one barrier to the next.
    Workgroup(u32),
}

impl Lanes {
    pub const MAX: u32 = 64;

    /// The lanes that may compute values, counting those that only fill up a vector.
    pub(crate) fn padded(self) -> u32 {
        match self {
            Self::Free => Self::MAX,
            Self::Fixed(count) => count,
            Self::Workgroup(count) => {
                count.next_multiple_of(count.next_power_of_two().clamp(16, Self::MAX))
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub lanes: Lanes,
    /// Bytes that [`Op::Scratch`] points into.
    pub scratch: u32,
    /// Constant words that [`Op::Data`] points into.
    pub data: Vec<u32>,
    pub insts: PrimaryMap<Value, Inst>,
    pub params: PrimaryMap<Label, Values>,
    pub body: Region,
}

impl Function {
    pub fn new(name: impl Into<String>, lanes: Lanes) -> Self {
        Self {
            name: name.into(),
            lanes,
            scratch: 0,
            data: Vec::new(),
            insts: PrimaryMap::new(),
            params: [Values::new()].into_iter().collect(),
            body: Region::default(),
        }
    }

    /// An empty function with the same name, lanes and memory.
    pub(crate) fn header(&self) -> Self {
        Self {
            scratch: self.scratch,
            data: self.data.clone(),
            ..Self::new(self.name.clone(), self.lanes)
        }
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub(crate) fn param_types(&self, label: Label) -> impl Iterator<Item = Type> {
        self.params[label].iter().map(|&param| self[param].ty)
    }
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

/// One thing met on a walk through a region.
#[derive(Clone, Copy)]
pub(crate) enum Step<'f> {
    Inst(Value),
    Branch(Value),
    End(&'f End),
}

impl Node {
    /// Visits the node and everything in it, in program order.
    pub(crate) fn walk<'f>(&'f self, visit: &mut impl FnMut(Step<'f>)) {
        match self {
            Self::Inst(value) => visit(Step::Inst(*value)),
            Self::If(condition, body) => {
                visit(Step::Branch(*condition));
                body.walk(visit);
            }
            Self::Scope(_, body) => body.walk(visit),
        }
    }
}

impl End {
    pub(crate) fn walk<'f>(&'f self, visit: &mut impl FnMut(Step<'f>)) {
        visit(Step::End(self));
        if let Some(body) = &self.body {
            body.walk(visit);
        }
    }
}

impl Region {
    pub(crate) fn walk<'f>(&'f self, visit: &mut impl FnMut(Step<'f>)) {
        self.nodes.iter().for_each(|node| node.walk(visit));
        self.end.walk(visit);
    }
}

impl<'f> Step<'f> {
    /// The values that this step reads.
    pub(crate) fn uses(&'f self, function: &'f Function) -> &'f [Value] {
        match self {
            Self::Inst(value) => &function[*value].args,
            Self::Branch(condition) => std::slice::from_ref(condition),
            Self::End(end) => &end.args,
        }
    }
}
