//! Facts about control flow that several passes need.

use cranelift_entity::SecondaryMap;

use crate::ir::{Function, Label, Node, Op, Region};

#[derive(Clone, Copy, Default)]
pub(crate) struct Construct {
    pub jumps: u32,
    /// Some jump inside it goes to a label outside it.
    pub escapes: bool,
    pub has_barrier: bool,
    depth: u32,
}

pub(crate) type Constructs = SecondaryMap<Label, Construct>;

pub(crate) fn constructs(function: &Function) -> Constructs {
    let mut constructs = Constructs::new();
    construct(function, Label::RETURN, &function.body, 0, &mut constructs);
    constructs
}

/// The depth of the outermost label that is jumped to, and whether there is a barrier.
type Summary = (u32, bool);

fn construct(
    function: &Function,
    label: Label,
    body: &Region,
    depth: u32,
    all: &mut Constructs,
) -> Summary {
    all[label].depth = depth;
    let (outermost, has_barrier) = region(function, body, depth, all);
    all[label] = Construct { escapes: outermost < depth, has_barrier, ..all[label] };
    (outermost, has_barrier)
}

fn region(function: &Function, body: &Region, depth: u32, all: &mut Constructs) -> Summary {
    let label = body.end.label;
    let end = match &body.end.body {
        Some(body) => construct(function, label, body, depth + 1, all),
        None => {
            all[label].jumps += 1;
            (all[label].depth, false)
        }
    };
    body.nodes.iter().fold(end, |(outermost, has_barrier), node| {
        let inner = match node {
            Node::Inst(value) => (u32::MAX, function[*value].op == Op::Barrier),
            Node::If(_, body) => region(function, body, depth, all),
            Node::Scope(label, body) => construct(function, *label, body, depth + 1, all),
        };
        (outermost.min(inner.0), has_barrier || inner.1)
    })
}

/// What is left of `budget` after paying for `nodes`, if it is enough. Stops as soon as it isn't.
/// `loops` says whether a loop's body counts once, or makes the nodes too dear.
pub(crate) fn afford(function: &Function, nodes: &[Node], budget: u32, loops: bool) -> Option<u32> {
    nodes.iter().try_fold(budget, |budget, node| match node {
        Node::Inst(value) => budget.checked_sub(function[*value].op.cost()),
        Node::If(_, body) | Node::Scope(_, body) => {
            afford_region(function, body, budget.checked_sub(1)?, loops)
        }
    })
}

pub(crate) fn afford_region(
    function: &Function,
    region: &Region,
    budget: u32,
    loops: bool,
) -> Option<u32> {
    let budget = afford(function, &region.nodes, budget, loops)?;
    match &region.end.body {
        Some(body) => {
            afford_region(function, body, budget.checked_sub(1).filter(|_| loops)?, loops)
        }
        None => Some(budget),
    }
}
