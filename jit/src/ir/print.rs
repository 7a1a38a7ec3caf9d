//! The text form. Values and labels are numbered as they appear, so equal functions print alike.
//!
//! ```text
//! function halve lanes 16 {
//!     v0: i64 = arg
//!     v1: i32 = const 0
//!     v2: bool = const 1
//!     v3: f32 = load v0 v1 v2 stride=4 @12..20
//!     scope L1 v4: f32 {
//!         v5: f32 = const 0.5
//!         v6: bool = flt v3 v5
//!         if v6 {
//!             jump L1 v3
//!         }
//!         jump L1 v5
//!     }
//!     store v0 v1 v2 v4 stride=4
//!     jump L0
//! }
//! ```

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::{Access, AtomicOp, Function, Label, Lanes, Node, Op, Region, Type, Value};

impl Type {
    pub(super) const NAMES: [(Self, &str); 5] = [
        (Self::Bool, "bool"),
        (Self::I32, "i32"),
        (Self::F32, "f32"),
        (Self::I64, "i64"),
        (Self::Words, "words"),
    ];
}

impl AtomicOp {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

fn name_of<T: PartialEq>(names: &[(T, &'static str)], item: T) -> &'static str {
    names.iter().find(|(known, _)| *known == item).map_or("?", |(_, name)| name)
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "function {}", self.name)?;
        match self.lanes {
            Lanes::Free => {}
            Lanes::Fixed(count) => write!(out, " lanes {count}")?,
            Lanes::Workgroup(count) => write!(out, " workgroup {count}")?,
        }
        if self.scratch > 0 {
            write!(out, " scratch {}", self.scratch)?;
        }
        if !self.data.is_empty() {
            write!(out, " data")?;
            self.data.iter().try_for_each(|word| write!(out, " {word}"))?;
        }
        let labels = [(Label::RETURN, 0)].into_iter().collect();
        Printer { function: self, out, values: Default::default(), labels }.region(&self.body, 0)
    }
}

struct Printer<'a, 'b> {
    function: &'a Function,
    out: &'a mut Formatter<'b>,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Label, usize>,
}

impl Printer<'_, '_> {
    fn region(&mut self, region: &Region, depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth + 1);
        writeln!(self.out, " {{")?;
        for node in &region.nodes {
            self.out.write_str(&indent)?;
            match node {
                Node::Inst(value) => self.inst(*value)?,
                Node::If(condition, body) => {
                    self.out.write_str("if")?;
                    self.uses(&[*condition])?;
                    self.region(body, depth + 1)?;
                }
                Node::Scope(label, body) => {
                    self.construct("scope", *label)?;
                    self.region(body, depth + 1)?;
                }
            }
        }
        self.out.write_str(&indent)?;
        let end = &region.end;
        if let Some(body) = &end.body {
            self.construct("loop", end.label)?;
            self.out.write_str(" =")?;
            self.uses(&end.args)?;
            self.region(body, depth + 1)?;
        } else {
            self.label("jump", end.label)?;
            self.uses(&end.args)?;
            writeln!(self.out)?;
        }
        writeln!(self.out, "{}}}", &indent[4..])
    }

    fn label(&mut self, keyword: &str, label: Label) -> fmt::Result {
        let next = self.labels.len();
        write!(self.out, "{keyword} L{}", self.labels.entry(label).or_insert(next))
    }

    fn construct(&mut self, keyword: &str, label: Label) -> fmt::Result {
        self.label(keyword, label)?;
        self.function.params[label].iter().try_for_each(|&param| {
            self.out.write_str(" ")?;
            self.definition(param)
        })
    }

    fn number(&mut self, value: Value) -> usize {
        let next = self.values.len();
        *self.values.entry(value).or_insert(next)
    }

    fn definition(&mut self, value: Value) -> fmt::Result {
        let number = self.number(value);
        write!(self.out, "v{number}: {}", name_of(&Type::NAMES, self.function[value].ty))
    }

    fn uses(&mut self, values: &[Value]) -> fmt::Result {
        values.iter().try_for_each(|&value| {
            let number = self.number(value);
            write!(self.out, " v{number}")
        })
    }

    fn inst(&mut self, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        if inst.ty != Type::Unit {
            self.definition(value)?;
            self.out.write_str(" = ")?;
        }
        let out = &mut *self.out;
        match inst.op {
            Op::Const(bits) => match (inst.ty, f32::from_bits(bits as u32)) {
                (Type::F32, float) if !float.is_nan() => write!(out, "const {float:?}"),
                (Type::F32 | Type::I64, _) => write!(out, "const {bits:#x}"),
                _ => write!(out, "const {}", bits as i32),
            },
            Op::Scratch(offset) => write!(out, "scratch {offset}"),
            Op::Data(offset) => write!(out, "data {offset}"),
            Op::Array(words) => write!(out, "array {words}"),
            Op::Quad(pattern) => write!(out, "quad {pattern:#x}"),
            Op::Word(index) => write!(out, "word {index}"),
            Op::Load(_) => out.write_str("load"),
            Op::Store(_) => out.write_str("store"),
            Op::Toggle(_) => out.write_str("toggle"),
            Op::Atomic(atomic) => write!(out, "atomic {}", atomic.op.name()),
            plain => out.write_str(name_of(Op::PLAIN, plain)),
        }?;
        self.uses(&inst.args)?;
        let mut attribute = |name: &str, value: i32, default: i32| match value == default {
            true => Ok(()),
            false => write!(self.out, " {name}={value}"),
        };
        match inst.op {
            Op::Load(access) | Op::Store(access) | Op::Toggle(access) => {
                attribute("size", access.size.into(), Access::WORD.size.into())?;
                attribute("count", access.count.into(), Access::WORD.count.into())?;
                attribute("at", access.displacement, 0)?;
                attribute("stride", access.stride, 0)?;
                attribute("constant", access.constant.into(), 0)?;
                attribute("streams", access.streams.into(), 0)?;
                attribute("seldom", access.seldom.into(), 0)?;
            }
            Op::Atomic(atomic) => {
                attribute("shared", atomic.shared.into(), 0)?;
                attribute("once", atomic.once.into(), 0)?;
            }
            _ => {}
        }
        if inst.span.end > 0 {
            write!(self.out, " @{}..{}", inst.span.start, inst.span.end)?;
        }
        writeln!(self.out)
    }
}
