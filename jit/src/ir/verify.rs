//! Checks the invariants that passes rely on:
//!
//! - a label belongs to one construct;
//! - a value is defined once, and used only later in its own region or in regions inside it;
//! - a scope's parameters are visible after it, and a loop's inside it;
//! - a jump goes to an enclosing scope, or from the very end of a loop's body to that loop;
//! - a jump's arguments have the types of its label's parameters;
//! - conditions are `bool`, and every operation has the types that it is defined for;
//! - a variable is only got and set, and an array only read and written;
//! - a workgroup, which is cut into vectors, uses no stride, `ballot`, `lanebit` or `first`.

use cranelift_entity::EntitySet;

use super::{Access, AtomicOp, Function, Label, Lanes, Node, Op, Region, Signature, Type, Value};

#[derive(Debug, thiserror::Error)]
#[error("invalid IR in `{function}`: {message}")]
pub struct VerifyError {
    pub function: String,
    pub message: String,
}

pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let mut verifier = Verifier {
        function,
        defined: EntitySet::new(),
        visible: EntitySet::new(),
        labels: EntitySet::new(),
        scopes: EntitySet::new(),
    };
    let failure = |message| VerifyError { function: function.name.clone(), message };
    verifier.scope(Label::RETURN, &function.body).map_err(failure)
}

struct Verifier<'f> {
    function: &'f Function,
    defined: EntitySet<Value>,
    visible: EntitySet<Value>,
    labels: EntitySet<Label>,
    /// Those that are open.
    scopes: EntitySet<Label>,
}

/// What a use expects of a value.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Variable,
    Array,
}

fn ensure(holds: bool, message: impl FnOnce() -> String) -> Result<(), String> {
    holds.then_some(()).ok_or_else(message)
}

impl Verifier<'_> {
    fn define(&mut self, values: &[Value], local: &mut Vec<Value>) -> Result<(), String> {
        local.extend(values);
        values.iter().try_for_each(|&value| {
            self.visible.insert(value);
            ensure(self.defined.insert(value), || format!("{value} is defined twice"))
        })
    }

    fn define_label(&mut self, label: Label) -> Result<(), String> {
        ensure(self.labels.insert(label), || format!("{label} is defined twice"))
    }

    fn used(&self, value: Value, expected: Kind) -> Result<Type, String> {
        let inst = &self.function[value];
        ensure(self.visible.contains(value), || format!("{value} ({:?}) is not visible", inst.op))?;
        let kind = match inst.op {
            Op::Declare => Kind::Variable,
            Op::Array(_) => Kind::Array,
            _ => Kind::Plain,
        };
        ensure(kind == expected, || {
            format!("{value} confuses a value with a variable or an array")
        })?;
        Ok(inst.ty)
    }

    fn scope(&mut self, label: Label, body: &Region) -> Result<(), String> {
        self.define_label(label)?;
        self.scopes.insert(label);
        self.region(body, None)?;
        self.scopes.remove(label);
        Ok(())
    }

    fn region(&mut self, region: &Region, head: Option<Label>) -> Result<(), String> {
        let function = self.function;
        let mut local = Vec::new();
        if let Some(head) = head {
            self.define_label(head)?;
            self.define(&function.params[head], &mut local)?;
        }
        for node in &region.nodes {
            match node {
                Node::Inst(value) => {
                    self.inst(*value)?;
                    self.define(&[*value], &mut local)?;
                }
                Node::If(condition, body) => {
                    let ty = self.used(*condition, Kind::Plain)?;
                    ensure(ty == Type::Bool, || format!("the condition {condition} is {ty:?}"))?;
                    self.region(body, None)?;
                }
                Node::Scope(label, body) => {
                    self.scope(*label, body)?;
                    self.define(&function.params[*label], &mut local)?;
                }
            }
        }
        let label = region.end.label;
        let types = region.end.args.iter().map(|&arg| self.used(arg, Kind::Plain));
        let types = types.collect::<Result<Vec<_>, _>>()?;
        ensure(function.param_types(label).eq(types), || format!("wrong arguments for {label}"))?;
        match &region.end.body {
            Some(body) => self.region(body, Some(label))?,
            None => ensure(head == Some(label) || self.scopes.contains(label), || {
                format!("{label} can't be jumped to from here")
            })?,
        }
        for value in local {
            self.visible.remove(value);
        }
        Ok(())
    }

    fn inst(&self, value: Value) -> Result<(), String> {
        use Type::*;
        let inst = &self.function[value];
        let spans_a_vector = match inst.op {
            Op::Load(access) | Op::Store(access) | Op::Toggle(access) => access.stride != 0,
            op => matches!(op, Op::Ballot | Op::LaneBit | Op::First),
        };
        ensure(!(spans_a_vector && matches!(self.function.lanes, Lanes::Workgroup(_))), || {
            format!("a workgroup can't use {:?}", inst.op)
        })?;
        let kind = |index| match (inst.op, index) {
            (Op::Get | Op::Set, 0) => Kind::Variable,
            (Op::Read | Op::Write, 0) => Kind::Array,
            _ => Kind::Plain,
        };
        let args = inst.args.iter().enumerate().map(|(index, &arg)| self.used(arg, kind(index)));
        let args = args.collect::<Result<Vec<_>, _>>()?;
        let (word, scalar) = (|ty| matches!(ty, I32 | F32), |ty| !matches!(ty, Unit | Words));
        let element = |access: Access, ty| match (access.size, access.count) {
            (4, 1 | 2 | 4) => word(ty),
            (1 | 2, 1) => ty == I32,
            (8, 1) => ty == I64,
            _ => false,
        };
        let well_typed = match inst.op.signature() {
            Signature::Same(count, types) => {
                types.contains(&inst.ty) && args == vec![inst.ty; count]
            }
            Signature::Compare(types) => {
                inst.ty == Bool && types.iter().any(|&ty| args == [ty, ty])
            }
            Signature::Exact(types, result) => args == types && inst.ty == result,
            Signature::Special => match (inst.op, &args[..], inst.ty) {
                (Op::Bitcast, [I32], F32) | (Op::Bitcast, [F32], I32) => true,
                (Op::Select, &[Bool, a, b], ty) => a == ty && b == ty && scalar(ty),
                (Op::Const(_) | Op::Undef, [], ty) => scalar(ty),
                (Op::Scratch(_) | Op::Data(_) | Op::Array(_), [], I64) => true,
                (Op::Declare | Op::Get, &[a], ty) => a == ty && scalar(ty),
                (Op::Set, &[a, b], Unit) => a == b,
                (Op::Quad(_), &[a], ty) => a == ty && word(ty),
                (Op::Word(index), [Words], ty) => {
                    word(ty)
                        && matches!(self.function[inst.args[0]].op,
                            Op::Load(access) if index < access.count)
                }
                (Op::Load(access), [I64, I32, Bool], ty) if access.count > 1 => {
                    ty == Words && element(access, I32)
                }
                (Op::Load(access), [I64, I32, Bool], ty) => element(access, ty),
                (Op::Store(access), [I64, I32, Bool, values @ ..], Unit) if access.count > 0 => {
                    values.len() == access.count.into()
                        && values.iter().all(|&ty| element(access, ty))
                }
                (Op::Toggle(access), [I64, I32, I32], Unit) => {
                    (access.size, access.count) == (4, 1)
                }
                (Op::Atomic(atomic), [I64, I32, Bool, I32, expected @ ..], I32) => {
                    expected == &[I32][..(atomic.op == AtomicOp::CompareExchange).into()]
                }
                _ => false,
            },
        };
        ensure(well_typed, || format!("{:?} can't take {args:?} to {:?}", inst.op, inst.ty))
    }
}
