//! Removes the instructions and parameters that no effect and no branch depends on.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{End, Function, Label, Node, Op, Region, Step, Value};

pub(super) fn run(mut function: Function) -> Function {
    let live = live_values(&function);
    let mut body = std::mem::take(&mut function.body);
    sweep(&mut body, &function, &live);
    function.body = body;
    for params in function.params.values_mut() {
        params.retain(|param| live.contains(*param));
    }
    function
}

fn live_values(function: &Function) -> EntitySet<Value> {
    let mut incoming: SecondaryMap<Label, Vec<&End>> = SecondaryMap::new();
    let mut pending = Vec::new();
    function.body.walk(&mut |step| match step {
        Step::Inst(value) if function[value].op.has_effect() => pending.push(value),
        Step::Branch(condition) => pending.push(condition),
        Step::End(end) => incoming[end.label].push(end),
        _ => {}
    });
    let mut owners: SecondaryMap<Value, (Label, usize)> = SecondaryMap::new();
    for (label, params) in function.params.iter() {
        params.iter().enumerate().for_each(|(index, &param)| owners[param] = (label, index));
    }
    let mut live = EntitySet::with_capacity(function.insts.len());
    while let Some(value) = pending.pop() {
        if !live.insert(value) {
            continue;
        }
        pending.extend(&function[value].args);
        if function[value].op == Op::Param {
            let (label, index) = owners[value];
            pending.extend(incoming[label].iter().map(|end| end.args[index]));
        }
    }
    live
}

fn sweep(region: &mut Region, function: &Function, live: &EntitySet<Value>) {
    region.nodes.retain_mut(|node| match node {
        Node::Inst(value) => live.contains(*value),
        Node::If(_, body) | Node::Scope(_, body) => {
            sweep(body, function, live);
            true
        }
    });
    let mut params = function.params[region.end.label].iter();
    region.end.args.retain(|_| params.next().is_some_and(|&param| live.contains(param)));
    if let Some(body) = &mut region.end.body {
        sweep(body, function, live);
    }
}
