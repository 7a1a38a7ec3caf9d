//! Finds the parameters that are only ever given one value, and uses that value in their place.
//!
//! The builder sees this for a scope. It can't for a loop, whose parameters are used before the
//! jump that repeats it is known, and so not for the scopes in or around one either.

use cranelift_entity::SecondaryMap;

use crate::ir::{End, Function, Label, Node, Region, Value};

pub(super) fn run(mut function: Function) -> Function {
    let mut survey = Survey {
        function: &function,
        defined: SecondaryMap::with_capacity(function.insts.len()),
        clock: 0,
        incoming: SecondaryMap::new(),
        equals: Equals::new(),
    };
    survey.region(&function.body);
    let mut equals = survey.equals;
    if !equals.is_empty() {
        let args = function.insts.values_mut().flat_map(|inst| &mut inst.args);
        args.for_each(|arg| *arg = resolve(&mut equals, *arg));
        replace(&mut function.body, &mut equals);
    }
    function
}

type Equals = SecondaryMap<Value, Option<Value>>;

/// Follows a chain of equals to its end, and shortens it for the next time.
fn resolve(equals: &mut Equals, mut value: Value) -> Value {
    while let Some(next) = equals[value] {
        equals[value] = equals[next].or(Some(next));
        value = equals[next].unwrap_or(next);
    }
    value
}

struct Survey<'f> {
    function: &'f Function,
    /// The clock, which ticks as each construct opens, at each value's definition.
    defined: SecondaryMap<Value, u32>,
    clock: u32,
    incoming: SecondaryMap<Label, Vec<&'f End>>,
    equals: Equals,
}

impl<'f> Survey<'f> {
    fn region(&mut self, region: &'f Region) {
        for node in &region.nodes {
            match node {
                Node::Inst(value) => self.defined[*value] = self.clock,
                Node::If(_, body) => self.region(body),
                Node::Scope(label, body) => self.construct(*label, body),
            }
        }
        self.incoming[region.end.label].push(&region.end);
        if let Some(body) = &region.end.body {
            self.construct(region.end.label, body);
        }
    }

    fn construct(&mut self, label: Label, body: &'f Region) {
        self.clock += 1;
        let (opened, params) = (self.clock, &self.function.params[label]);
        params.iter().for_each(|&param| self.defined[param] = opened);
        self.region(body);
        let jumps = std::mem::take(&mut self.incoming[label]);
        for (index, &param) in params.iter().enumerate() {
            let args = jumps.iter().map(|jump| resolve(&mut self.equals, jump.args[index]));
            let mut others = args.filter(|&arg| arg != param);
            let sole = others.next().filter(|&first| others.all(|arg| arg == first));
            // What is defined inside can't be seen outside.
            if sole.is_some_and(|value| self.defined[value] < opened) {
                self.equals[param] = sole;
            }
        }
    }
}

fn replace(region: &mut Region, equals: &mut Equals) {
    for node in &mut region.nodes {
        if let Node::If(condition, _) = node {
            *condition = resolve(equals, *condition);
        }
        if let Node::If(_, body) | Node::Scope(_, body) = node {
            replace(body, equals);
        }
    }
    region.end.args.iter_mut().for_each(|arg| *arg = resolve(equals, *arg));
    if let Some(body) = &mut region.end.body {
        replace(body, equals);
    }
}
