//! Runs a workgroup that is wider than a vector, by splitting the kernel at its barriers.
//!
//! The input is predicated for the whole workgroup at once. Control flow that holds a barrier, or
//! jumps out to some that does, is "outer": it still runs once for the workgroup, and asks whether
//! any lane of any group is executing. Each stretch of code between outer nodes is a segment, and
//! becomes a loop over the groups of lanes. Only values that cross segments are saved, and not
//! even those if they are cheap to recompute, which also keeps them affine.

mod plan;
mod split;

use cranelift_entity::SecondaryMap;

use self::{plan::Plan, split::Split};
use crate::{
    build::{self, rewrite::map_insts},
    dsl::{Scalar, Uint},
    ir::{Function, Lanes, Node, Op, Region, Step, Value, Values},
};

pub fn run(mut function: Function, lanes: u32) -> Function {
    let Lanes::Workgroup(count) = function.lanes else { return function };
    let header = Function { lanes: Lanes::Fixed(lanes), ..function.header() };
    if count <= lanes {
        let nothing =
            |value| (function[value].op == Op::Barrier).then(|| Uint::undefined().value());
        return map_insts(&function, header, |value, _| nothing(value));
    }
    words_beside_loads(&mut function);
    let plan = Plan::new(&function);
    build::rebuild(&function, header, || {
        Split::new(&plan, lanes, count.div_ceil(lanes)).outer_region(&function.body)
    })
}

/// Only words can be saved, so a load of several must be taken apart before any barrier. Folding
/// and numbering may have left that to anywhere that the load is visible.
fn words_beside_loads(function: &mut Function) {
    fn gather(region: &mut Region, function: &Function, words: &SecondaryMap<Value, Values>) {
        for mut node in std::mem::take(&mut region.nodes) {
            let followers = match &mut node {
                Node::Inst(value) if matches!(function[*value].op, Op::Word(_)) => continue,
                Node::Inst(value) => &words[*value][..],
                Node::If(_, body) | Node::Scope(_, body) => {
                    gather(body, function, words);
                    &[]
                }
            };
            region.nodes.push(node);
            region.nodes.extend(followers.iter().copied().map(Node::Inst));
        }
        region.end.body.iter_mut().for_each(|body| gather(body, function, words));
    }
    let (mut body, mut words) =
        (std::mem::take(&mut function.body), SecondaryMap::<_, Values>::new());
    body.walk(&mut |step| match step {
        Step::Inst(value) if matches!(function[value].op, Op::Word(_)) => {
            words[function[value].args[0]].push(value);
        }
        _ => {}
    });
    gather(&mut body, function, &words);
    function.body = body;
}
