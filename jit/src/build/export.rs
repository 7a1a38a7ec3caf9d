//! Lets the front end use a value after the scope that defined it has closed, as naga's
//! `continuing` blocks do with the values of a loop's body.

use super::with;
use crate::ir::{Label, Node, Op, Region, Value};

/// `value` itself if it is visible, or else a new result of the scope whose body defines it.
pub(crate) fn export(value: Value) -> Value {
    with(|builder| {
        let facts = builder.facts[value];
        let Some(&position) = builder.closed.get(&facts.serial) else { return value };
        let (parent, ty) = (facts.depth - 1, builder.function[value].ty);
        let undefined = builder.emit(Op::Undef, ty, &[]);
        let result = builder.define(Op::Param, ty, &[], parent);
        let Node::Scope(label, body) = &mut builder.open[parent as usize].nodes[position] else {
            unreachable!("nodes are only appended");
        };
        let mut arg = undefined;
        for node in &mut body.nodes {
            match node {
                Node::Inst(defined) if *defined == value => arg = value,
                Node::Inst(_) => {}
                Node::If(_, inner) => append(inner, *label, arg),
                Node::Scope(inner_label, inner) => {
                    append(inner, *label, arg);
                    if builder.function.params[*inner_label].contains(&value) {
                        arg = value;
                    }
                }
            }
        }
        append_to_end(body, *label, arg);
        builder.function.params[*label].push(result);
        result
    })
}

/// Adds `arg` to every jump to `label`.
fn append(region: &mut Region, label: Label, arg: Value) {
    for node in &mut region.nodes {
        if let Node::If(_, body) | Node::Scope(_, body) = node {
            append(body, label, arg);
        }
    }
    append_to_end(region, label, arg);
}

fn append_to_end(region: &mut Region, label: Label, arg: Value) {
    match &mut region.end.body {
        Some(body) => append(body, label, arg),
        None if region.end.label == label => region.end.args.push(arg),
        None => {}
    }
}
