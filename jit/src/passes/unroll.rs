//! Unrolls small loops whose trip count is a constant.
//!
//! The count is only a guess: that many iterations are peeled, and the loop follows them. If the
//! guess was right, the builder finds the loop unreachable.

use rustc_hash::FxHashMap;

use super::structure;
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source},
    },
    ir::{self, Function, Label, Node, Op, Region, Step, Value},
};

const MAX_TRIPS: u32 = 65;
/// The most that an unrolled loop may cost: more where it may let an array live in registers.
const MAX_COST: u32 = 200;
const MAX_COST_WITH_ARRAYS: u32 = 2000;
/// What all unrolling may add to a small function. A large one may double.
const MIN_ALLOWANCE: u32 = 8000;

pub(super) fn run(function: Function) -> Function {
    if !function.insts.values().any(|inst| inst.op == Op::Poll) {
        return function;
    }
    let allowance = MIN_ALLOWANCE.max(function.insts.len() as u32);
    let unrolled = Unroll { source: Source::new(&function), allowance }.rewrite();
    super::simplify::run(super::dead_code::run(super::params::run(unrolled)))
}

struct Unroll<'f> {
    source: Source<'f>,
    allowance: u32,
}

/// The loop's values that are known to be constant, or known not to be.
type Known = FxHashMap<Value, Option<u64>>;

impl Unroll<'_> {
    /// How many iterations begin, and what they cost, if they are worth unrolling.
    fn plan(&self, label: Label, first: &[Value], body: &Region) -> Option<(u32, u32)> {
        let function = self.source.function;
        let cost = MAX_COST_WITH_ARRAYS
            - structure::afford_region(function, body, MAX_COST_WITH_ARRAYS, true)?;
        let mut limit = MAX_COST;
        body.walk(&mut |step| {
            if let Step::Inst(value) = step
                && matches!(function[value].op, Op::Read | Op::Write)
            {
                limit = MAX_COST_WITH_ARRAYS;
            }
        });
        let mut args: Vec<_> = first.iter().map(|&value| build::constant_of(value)).collect();
        let mut known = Known::default();
        for done in (0..MAX_TRIPS).take_while(|done| done * cost <= limit.min(self.allowance)) {
            known.extend(function.params[label].iter().copied().zip(args));
            if self.leaves(body, label, &mut known) {
                return Some((done + 1, done * cost));
            }
            args = body.end.args.iter().map(|&arg| self.constant(arg, &known)).collect();
            args.iter().find(|arg| arg.is_some())?;
        }
        None
    }

    fn constant(&self, value: Value, known: &Known) -> Option<u64> {
        known.get(&value).copied().unwrap_or_else(|| build::constant_of(self.source.values[value]))
    }

    /// Follows constants through one iteration of loop `head`, to see whether it is the last.
    fn leaves(&self, region: &Region, head: Label, known: &mut Known) -> bool {
        let function = self.source.function;
        region.nodes.iter().any(|node| match node {
            Node::Inst(value) => {
                known.insert(*value, self.evaluate(*value, known));
                false
            }
            // Labels are numbered from the outside in.
            Node::If(condition, body) => {
                self.constant(*condition, known) == Some(1) && body.end.label < head
            }
            Node::Scope(label, body) => {
                known.extend(function.params[*label].iter().map(|&param| (param, None)));
                self.leaves(body, head, known)
            }
        })
    }

    fn evaluate(&self, value: Value, known: &Known) -> Option<u64> {
        let function = self.source.function;
        let inst = &function[value];
        let ty = function[*inst.args.first()?].ty;
        ir::fold(inst.op, ty, inst.args.iter().map(|&arg| self.constant(arg, known)))
    }
}

impl<'f> Rewrite<'f> for Unroll<'f> {
    fn source(&mut self) -> &mut Source<'f> {
        &mut self.source
    }

    fn repeat(&mut self, label: Label, first: &[Value], body: &'f Region) {
        let mut args = self.values(first);
        // Only a shader's loops poll. The engine's are as it wants them.
        if let [Node::Inst(poll), nodes @ ..] = &body.nodes[..]
            && self.source.function[*poll].op == Op::Poll
            && body.end.label == label
            && let Some((trips, cost)) = self.plan(label, &args, body)
        {
            self.allowance -= cost;
            for _ in 0..trips {
                self.source.bind_params(label, &args);
                self.nodes(nodes);
                if !build::is_reachable() {
                    return;
                }
                args = self.values(&body.end.args);
            }
        }
        self.copy_loop(label, &args, body);
    }
}
