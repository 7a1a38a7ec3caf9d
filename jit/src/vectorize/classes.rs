//! How each value varies across lanes, and which labels lanes reach at different times.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Function, Label, Node, Op, Region, Type, Value};

/// Within each aligned run of `2^run` lanes, the value is its first lane's plus `stride` a lane.
/// So it is uniform or affine if the run is the whole function, and varying if it is one lane.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Class {
    pub run: u32,
    pub stride: u32,
    /// So many low bits are zero in each run's first lane.
    zeros: u32,
}

impl Class {
    const VARYING: Self = Self { run: 0, stride: 0, zeros: 0 };

    /// The same facts, stated for runs no longer than `run`.
    fn within(self, run: u32) -> Self {
        if run >= self.run {
            return self;
        }
        let zeros = self.zeros.min(self.stride.trailing_zeros() + run);
        Self { run, stride: if run == 0 { 0 } else { self.stride }, zeros }
    }

    /// The longest runs in which the value is the same.
    pub fn uniform_run(self) -> u32 {
        if self.stride == 0 { self.run } else { 0 }
    }

    fn meet(self, other: Self) -> Self {
        let run = if self.stride == other.stride { self.run.min(other.run) } else { 0 };
        let (a, b) = (self.within(run), other.within(run));
        Self { zeros: a.zeros.min(b.zeros), ..a }
    }

    fn sum(self, other: Self) -> Self {
        let (a, b) = (self.within(other.run), other.within(self.run));
        Self { run: a.run, stride: a.stride.wrapping_add(b.stride), zeros: a.zeros.min(b.zeros) }
    }

    fn times(self, factor: u32) -> Self {
        let zeros = (self.zeros + factor.trailing_zeros()).min(32);
        Self { run: self.run, stride: self.stride.wrapping_mul(factor), zeros }
    }

    /// Runs so short that counting through one carries nothing into bit `bit`.
    fn below_bit(self, bit: u32) -> Self {
        match self.stride {
            0 => self,
            stride if stride.is_power_of_two() => {
                self.within(bit.min(self.zeros).saturating_sub(stride.ilog2()))
            }
            _ => self.within(0),
        }
    }
}

pub(crate) struct Classes {
    /// The base-2 logarithm of the number of lanes, rounded up.
    pub all: u32,
    values: SecondaryMap<Value, Option<Class>>,
    divergent: EntitySet<Label>,
}

impl Classes {
    pub fn new(function: &Function) -> Self {
        let classes = Self {
            all: function.lanes.padded().next_power_of_two().ilog2(),
            values: SecondaryMap::with_capacity(function.insts.len()),
            divergent: EntitySet::new(),
        };
        let open = vec![Some(Label::RETURN)];
        let mut analysis = Analysis { function, classes, open, divergences: 0 };
        analysis.region(&function.body);
        analysis.classes
    }

    pub fn of(&self, value: Value) -> Class {
        self.values[value].unwrap_or(Class::VARYING)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value).uniform_run() == self.all
    }

    /// The class of the addresses that a load or store makes from `offset`.
    pub fn of_address(&self, offset: Value, stride: i32) -> Class {
        self.of(offset).sum(Class { run: self.all, stride: stride as u32, zeros: 32 })
    }

    /// Whether some lanes may wait at the label while others are still on their way.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent.contains(label)
    }
}

struct Analysis<'f> {
    function: &'f Function,
    classes: Classes,
    /// The open scopes, and `None` for each open `if` that lanes may disagree on.
    open: Vec<Option<Label>>,
    divergences: u32,
}

impl Analysis<'_> {
    fn region(&mut self, region: &Region) {
        for node in &region.nodes {
            match node {
                Node::Inst(value) => self.classes.values[*value] = Some(self.inst(*value)),
                Node::If(condition, body) if self.classes.is_uniform(*condition) => {
                    self.region(body)
                }
                Node::If(_, body) => self.nested(None, body),
                Node::Scope(label, body) => self.nested(Some(*label), body),
            }
        }
        let label = region.end.label;
        self.arrive(label, &region.end.args);
        let Some(body) = &region.end.body else { return };
        let state = |analysis: &Self| {
            let params =
                analysis.function.params[label].iter().map(|&param| analysis.classes.of(param));
            (analysis.divergences, params.collect::<Vec<_>>())
        };
        loop {
            let before = state(self);
            self.nested(Some(label), body);
            if state(self) == before {
                break;
            }
        }
    }

    fn nested(&mut self, construct: Option<Label>, body: &Region) {
        self.open.push(construct);
        self.region(body);
        self.open.pop();
    }

    fn arrive(&mut self, label: Label, args: &[Value]) {
        // A loop that is being entered isn't open yet.
        let position = self.open.iter().rposition(|&open| open == Some(label));
        let inside = position.map_or(&[][..], |position| &self.open[position + 1..]);
        if inside.iter().any(|open| open.is_none_or(|inner| self.classes.is_divergent(inner))) {
            self.divergences += u32::from(self.classes.divergent.insert(label));
        }
        for (&param, &arg) in self.function.params[label].iter().zip(args) {
            let class = if self.classes.is_divergent(label) {
                Class::VARYING
            } else {
                self.classes.of(arg)
            };
            let known = &mut self.classes.values[param];
            *known = Some(known.map_or(class, |known| known.meet(class)));
        }
    }

    fn inst(&self, value: Value) -> Class {
        let (inst, all) = (&self.function[value], self.classes.all);
        let arg = |index: usize| self.classes.of(inst.args[index]);
        let same_in = |run| Class { run, stride: 0, zeros: 0 };
        let common_run = || inst.args.iter().map(|&arg| self.classes.of(arg).uniform_run()).min();
        let constant = inst.args.get(1).and_then(|&arg| self.function.constant(arg));
        match (inst.op, constant.map(|bits| bits as u32)) {
            _ if inst.ty == Type::I64 => same_in(all),
            (Op::Const(bits), _) => Class { zeros: (bits as u32).trailing_zeros(), ..same_in(all) },
            (Op::Lane, _) => Class { run: all, stride: 1, zeros: 32 },
            (Op::Any | Op::First, _) => same_in(all),
            (Op::Atomic(atomic), _) if atomic.once => same_in(all),
            (Op::Undef | Op::Active | Op::LaneBit | Op::Read | Op::Atomic(_), _) => Class::VARYING,
            (Op::Declare | Op::Get, _) => Class::VARYING,
            (Op::Quad(pattern), _) => {
                let broadcast = pattern % 0x55 == 0;
                let run = arg(0).uniform_run();
                same_in(if run >= 2 { run } else { 2 * u32::from(broadcast) })
            }
            (Op::Load(access), _) => {
                let address = self.classes.of_address(inst.args[1], access.stride);
                same_in(address.uniform_run().min(arg(2).uniform_run()))
            }
            (Op::Add, _) => arg(0).sum(arg(1)),
            (Op::Sub, _) => arg(0).sum(arg(1).times(u32::MAX)),
            (Op::Mul, Some(factor)) => arg(0).times(factor),
            (Op::Shl, Some(count)) => arg(0).times(1 << (count & 31)),
            (Op::Shr | Op::Sar, Some(count)) => same_in(arg(0).below_bit(count & 31).run),
            (Op::And, Some(mask)) if inst.ty == Type::I32 && mask & 1 == 1 => {
                arg(0).below_bit(mask.trailing_ones())
            }
            (Op::And, Some(mask)) if inst.ty == Type::I32 => {
                let zeros = mask.trailing_zeros();
                Class { zeros, ..same_in(arg(0).below_bit(zeros).run) }
            }
            (Op::Select, _) => arg(1).meet(arg(2)).within(arg(0).uniform_run()),
            _ => same_in(common_run().unwrap_or(all)),
        }
    }
}
