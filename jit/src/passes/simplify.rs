//! Simplifies control flow: drops scopes that nothing jumps out of early and loops that don't
//! repeat, and turns small conditionals into selects.

use super::structure::{self, Constructs};
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source},
    },
    ir::{Function, Label, Node, Op, Region, Value, Values},
};

/// Up to this cost, computing both sides of a conditional beats testing a mask and branching.
const MAX_SPECULATED: u32 = 20;

pub(super) fn run(function: Function) -> Function {
    Simplify { source: Source::new(&function), constructs: structure::constructs(&function) }
        .rewrite()
}

struct Simplify<'f> {
    source: Source<'f>,
    constructs: Constructs,
}

impl<'f> Simplify<'f> {
    /// Whether every path through `region` reaches `label`, and none does harm if run needlessly.
    fn is_harmless(&self, region: &Region, label: Label) -> bool {
        let harmless = |node: &Node| match node {
            Node::Inst(value) => {
                let op = self.source.function[*value].op;
                op.is_pure() && !matches!(op, Op::Load(_))
            }
            Node::If(_, body) => self.is_harmless(body, label),
            Node::Scope(inner, body) => self.is_harmless(body, *inner),
        };
        region.end.label == label && region.nodes.iter().all(harmless)
    }

    /// Runs every path, and selects the arguments of the jump that would have been taken.
    fn speculate(&mut self, region: &'f Region) -> Values {
        let mut exits = Vec::new();
        for node in &region.nodes {
            match node {
                Node::If(condition, body) => {
                    exits.push((self.value(*condition), self.speculate(body)))
                }
                _ => self.nodes(std::slice::from_ref(node)),
            }
        }
        exits.into_iter().rfold(self.values(&region.end.args), |later, (condition, taken)| {
            taken
                .into_iter()
                .zip(later)
                .map(|(yes, no)| build::select(condition, yes, no))
                .collect()
        })
    }
}

impl<'f> Rewrite<'f> for Simplify<'f> {
    fn source(&mut self) -> &mut Source<'f> {
        &mut self.source
    }

    fn scope(&mut self, label: Label, body: &'f Region) {
        let function = self.source.function;
        let results = if self.constructs[label].jumps == 1 && body.end.label == label {
            self.nodes(&body.nodes);
            self.values(&body.end.args)
        } else if structure::afford_region(function, body, MAX_SPECULATED, false).is_some()
            && self.is_harmless(body, label)
        {
            self.speculate(body)
        } else {
            return self.copy_scope(label, body);
        };
        self.source.bind_params(label, &results);
    }

    fn repeat(&mut self, label: Label, first: &[Value], body: &'f Region) {
        let first = self.values(first);
        if self.constructs[label].jumps == 0 {
            self.source.bind_params(label, &first);
            return self.region(body);
        }
        self.copy_loop(label, &first, body);
    }
}
