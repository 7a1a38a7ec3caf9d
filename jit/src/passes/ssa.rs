//! Turns variables into values. A label gains a parameter for each variable that its construct
//! sets and doesn't keep to itself.
//!
//! Each jump passes every parameter, so where there are very many of both, the variables go to
//! memory instead. They would only be spilled.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    arrays::MAX_VARIABLES,
    reach::{Reach, reaches},
    structure,
};
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source},
    },
    dsl::{Bool, Scalar, Uint},
    ir::{Function, Label, Node, Op, Region, Type, Value, Values},
};

/// With no more jumps than this, a label may have any number of parameters.
const FEW_JUMPS: u32 = 8;

pub(super) fn run(function: Function) -> Function {
    let mut sets = Sets {
        function: &function,
        open: Vec::new(),
        reaches: reaches(&function),
        seen: FxHashSet::default(),
        by_label: SecondaryMap::new(),
    };
    sets.region(&function.body);
    let mut sets = sets.by_label;
    let homes = take_crowded(&function, &mut sets);
    build::rebuild(&function, function.header(), || {
        let array = (!homes.is_empty()).then(|| build::lasting_array(homes.len() as u32));
        let source = Source::new(&function);
        Ssa { source, sets: &sets, history: Vec::new(), array, homes }.region(&function.body);
    })
}

/// Takes out of `sets` the variables that go to memory, and numbers them.
fn take_crowded(
    function: &Function,
    sets: &mut SecondaryMap<Label, Vec<Value>>,
) -> FxHashMap<Value, u32> {
    let (mut homes, constructs) = (FxHashMap::default(), structure::constructs(function));
    for (label, variables) in sets.iter() {
        if variables.len() > MAX_VARIABLES as usize && constructs[label].jumps > FEW_JUMPS {
            for &variable in variables {
                let next = homes.len() as u32;
                homes.entry(variable).or_insert(next);
            }
        }
    }
    sets.values_mut().for_each(|set| set.retain(|variable| !homes.contains_key(variable)));
    homes
}

/// Finds the variables that each construct sets.
struct Sets<'f> {
    function: &'f Function,
    /// The label of each open region. An `if` has none.
    open: Vec<Option<Label>>,
    reaches: SecondaryMap<Value, Reach>,
    seen: FxHashSet<(Label, Value)>,
    by_label: SecondaryMap<Label, Vec<Value>>,
}

impl Sets<'_> {
    fn nested(&mut self, label: Option<Label>, body: &Region) {
        self.open.push(label);
        self.region(body);
        self.open.pop();
    }

    fn region(&mut self, region: &Region) {
        for node in &region.nodes {
            match node {
                Node::Inst(value) => self.inst(*value),
                Node::If(_, body) => self.nested(None, body),
                Node::Scope(label, body) => self.nested(Some(*label), body),
            }
        }
        if let Some(body) = &region.end.body {
            self.nested(Some(region.end.label), body);
        }
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.function[value];
        if inst.op == Op::Set {
            let variable = inst.args[0];
            let around = self.open[self.reaches[variable].depth()..].iter().rev().flatten();
            for &label in around.take_while(|&&label| self.seen.insert((label, variable))) {
                self.by_label[label].push(variable);
            }
        }
    }
}

/// A variable maps to the value that it holds at this point.
struct Ssa<'f> {
    source: Source<'f>,
    sets: &'f SecondaryMap<Label, Vec<Value>>,
    /// Each change, with the value before it, so that an `if` can be undone.
    history: Vec<(Value, Value)>,
    /// Where the variables in memory are, and each one's index there.
    array: Option<Value>,
    homes: FxHashMap<Value, u32>,
}

impl Ssa<'_> {
    fn set(&mut self, variable: Value, value: Value) {
        self.history.push((variable, std::mem::replace(&mut self.source.values[variable], value)));
    }

    /// Does what `old` does, if that is to a variable in memory.
    fn in_memory(&mut self, old: Value) -> Option<Value> {
        let (array, inst) = (self.array?, &self.source.function[old]);
        let (variable, written) = match inst.op {
            Op::Declare => (old, Some(inst.args[0])),
            Op::Set => (inst.args[0], Some(inst.args[1])),
            Op::Get => (inst.args[0], None),
            _ => return None,
        };
        let place =
            [array, Uint::from(*self.homes.get(&variable)?).value(), Bool::from(true).value()];
        Some(match written.map(|value| Uint::from_value(self.source.values[value])) {
            Some(word) => {
                build::emit(Op::Write, Type::Unit, &[&place[..], &[word.value()]].concat())
            }
            None => Uint::wrap(build::emit(Op::Read, Type::I32, &place)).to_value(inst.ty),
        })
    }

    fn arguments(&mut self, label: Label, args: &[Value]) -> Values {
        args.iter().chain(&self.sets[label]).map(|&value| self.source.values[value]).collect()
    }

    fn arrive(&mut self, label: Label, values: &[Value]) {
        self.source.bind_params(label, values);
        let own = self.source.function.params[label].len();
        for (&variable, &value) in self.sets[label].iter().zip(&values[own..]) {
            self.set(variable, value);
        }
    }
}

impl<'f> Rewrite<'f> for Ssa<'f> {
    fn source(&mut self) -> &mut Source<'f> {
        &mut self.source
    }

    fn inst(&mut self, old: Value) -> Value {
        if let Some(result) = self.in_memory(old) {
            return result;
        }
        let inst = &self.source.function[old];
        match inst.op {
            Op::Declare | Op::Get => self.value(inst.args[0]),
            Op::Set => {
                let value = self.value(inst.args[1]);
                self.set(inst.args[0], value);
                value
            }
            _ => self.copy_inst(old),
        }
    }

    fn branch(&mut self, condition: Value, body: &'f Region) {
        let mark = self.history.len();
        build::branch(self.value(condition), || self.region(body));
        for (variable, before) in self.history.drain(mark..).rev() {
            self.source.values[variable] = before;
        }
    }

    fn scope(&mut self, label: Label, body: &'f Region) {
        let function = self.source.function;
        let types = function.params[label].iter().chain(&self.sets[label]).map(|&v| function[v].ty);
        let results = build::scope(types, |new| {
            self.source.labels[label] = new;
            self.region(body);
        });
        self.arrive(label, &results);
    }

    fn repeat(&mut self, label: Label, first: &[Value], body: &'f Region) {
        build::repeat(&self.arguments(label, first), |new, params| {
            self.source.labels[label] = new;
            self.arrive(label, &params);
            self.region(body);
        });
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        build::jump(self.source.labels[label], &self.arguments(label, args));
    }
}
