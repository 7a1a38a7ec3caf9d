//! How each value varies across lanes, and which labels lanes reach at different times.
//!
//! One walk assumes the best of what a loop hands back. When that turns out wrong, only what
//! depends on it is looked at again, and a class can only get worse a few times.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::ir::{End, Function, Label, Node, Op, Region, Type, Value};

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
        let mut analysis = Analysis {
            function,
            classes,
            open: Vec::new(),
            last_use: SecondaryMap::with_capacity(function.insts.len()),
            uses: Vec::with_capacity(2 * function.insts.len()),
            exits: SecondaryMap::new(),
            worsened: Vec::new(),
        };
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

    /// Whether lanes ever go different ways.
    pub fn diverges(&self) -> bool {
        !self.divergent.is_empty()
    }

    /// Whether some lanes may wait at the label while others are still on their way.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent.contains(label)
    }
}

/// What depends on a value's class.
#[derive(Clone, Copy)]
enum User {
    Inst(Value),
    /// A jump passes the value to this parameter.
    Param(Value),
    /// The value is the condition of an `if` that jumps to this label.
    Exit(Label),
}

#[derive(Clone, Copy, PartialEq)]
enum Construct {
    If(Value),
    Labelled(Label),
}

type Labels = SmallVec<[Label; 4]>;

struct Analysis<'f> {
    function: &'f Function,
    classes: Classes,
    /// Each open construct, and the labels outside it that it has jumped to.
    open: Vec<(Construct, Labels)>,
    last_use: SecondaryMap<Value, Option<u32>>,
    /// Each with the entry of the same value's use before it.
    uses: Vec<(User, Option<u32>)>,
    /// The labels that lanes reach at different times if they reach this one so.
    exits: SecondaryMap<Label, Labels>,
    /// Values whose users don't know of their class yet.
    worsened: Vec<Value>,
}

impl Analysis<'_> {
    fn region(&mut self, region: &Region) {
        for node in &region.nodes {
            match node {
                Node::Inst(value) => {
                    let args = self.function[*value].args.iter();
                    args.for_each(|&arg| self.note(arg, User::Inst(*value)));
                    self.classes.values[*value] = Some(self.inst(*value));
                }
                Node::If(condition, body) => self.nested(Construct::If(*condition), body),
                Node::Scope(label, body) => self.nested(Construct::Labelled(*label), body),
            }
        }
        let End { label, args, body } = &region.end;
        for (&param, &arg) in self.function.params[*label].iter().zip(args) {
            self.note(arg, User::Param(param));
            self.update(arg, User::Param(param));
        }
        if body.is_none() {
            self.leave_for(*label);
        }
        self.settle();
        if let Some(body) = body {
            self.nested(Construct::Labelled(*label), body);
        }
    }

    fn nested(&mut self, construct: Construct, body: &Region) {
        self.open.push((construct, Labels::new()));
        self.region(body);
        self.open.pop();
    }

    /// Makes a label depend on each construct that a jump to it leaves.
    fn leave_for(&mut self, label: Label) {
        for depth in (0..self.open.len()).rev() {
            let (construct, known) = &mut self.open[depth];
            if *construct == Construct::Labelled(label) || known.contains(&label) {
                break;
            }
            known.push(label);
            match *construct {
                Construct::If(condition) => {
                    self.note(condition, User::Exit(label));
                    self.update(condition, User::Exit(label));
                }
                Construct::Labelled(inner) if self.classes.is_divergent(inner) => {
                    self.diverge(label)
                }
                Construct::Labelled(inner) => self.exits[inner].push(label),
            }
        }
    }

    fn note(&mut self, value: Value, user: User) {
        let before = self.last_use[value].replace(self.uses.len() as u32);
        self.uses.push((user, before));
    }

    fn settle(&mut self) {
        while let Some(value) = self.worsened.pop() {
            let mut next = self.last_use[value];
            while let Some((user, before)) = next.map(|entry| self.uses[entry as usize]) {
                self.update(value, user);
                next = before;
            }
        }
    }

    fn update(&mut self, value: Value, user: User) {
        match user {
            User::Inst(result) => self.set(result, self.inst(result)),
            User::Param(param) => {
                let class = self.classes.of(value);
                self.set(param, self.classes.values[param].map_or(class, |known| known.meet(class)))
            }
            User::Exit(_) if self.classes.is_uniform(value) => {}
            User::Exit(label) => self.diverge(label),
        }
    }

    fn set(&mut self, value: Value, class: Class) {
        if self.classes.values[value].replace(class) != Some(class) {
            self.worsened.push(value);
        }
    }

    fn diverge(&mut self, label: Label) {
        if self.classes.divergent.insert(label) {
            self.function.params[label].iter().for_each(|&param| self.set(param, Class::VARYING));
            std::mem::take(&mut self.exits[label]).into_iter().for_each(|exit| self.diverge(exit));
        }
    }

    fn inst(&self, value: Value) -> Class {
        self.classes.derive(self.function, value, |arg| self.classes.of(arg))
    }
}

impl Classes {
    /// The class of an instruction's result, if `of` gives those of its arguments.
    pub fn derive(&self, function: &Function, value: Value, of: impl Fn(Value) -> Class) -> Class {
        let (inst, all) = (&function[value], self.all);
        let arg = |index: usize| of(inst.args[index]);
        let same_in = |run| Class { run, stride: 0, zeros: 0 };
        let common_run = || inst.args.iter().map(|&arg| of(arg).uniform_run()).min();
        let constant = inst.args.get(1).and_then(|&arg| function.constant(arg));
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
                let address = self.of_address(inst.args[1], access.stride);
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
