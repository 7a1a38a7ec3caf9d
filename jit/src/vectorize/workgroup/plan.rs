//! Finds a kernel's segments, and which values cross from one to another.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{
    ir::{Function, Label, Node, Op, Region, Step, Value},
    passes::structure::{self, Constructs},
    vectorize::Classes,
};

/// The most instructions that are recomputed rather than saved.
const MAX_RECOMPUTED: u32 = 12;

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Home {
    /// Inside a construct that isn't outer, where only its own segment can see it.
    #[default]
    Inner,
    Segment(u32),
    /// A parameter of an outer label.
    Outer,
    /// Recomputed at each use, at this cost.
    Nowhere(u32),
}

pub(super) struct Plan<'f> {
    pub function: &'f Function,
    pub classes: Classes,
    constructs: Constructs,
    pub homes: SecondaryMap<Value, Home>,
    pub saved: EntitySet<Value>,
    /// Uniform values that follow from an `Any`, and so may differ between groups.
    summaries: EntitySet<Value>,
    segments: u32,
}

impl<'f> Plan<'f> {
    pub fn new(function: &'f Function) -> Self {
        let mut plan = Self {
            function,
            classes: Classes::new(function),
            constructs: structure::constructs(function),
            homes: SecondaryMap::new(),
            saved: EntitySet::new(),
            summaries: EntitySet::new(),
            segments: 0,
        };
        plan.region(&function.body);
        plan
    }

    /// Each segment of an outer region, with the outer node after it. The last has none.
    pub fn segments(&self, region: &'f Region) -> Vec<(&'f [Node], Option<&'f Node>)> {
        let is_outer = |node: &Node| match node {
            Node::Inst(value) => self.function[*value].op == Op::Barrier,
            Node::If(..) => true,
            Node::Scope(label, _) => {
                self.constructs[*label].has_barrier || self.constructs[*label].escapes
            }
        };
        let outer = region.nodes.iter().filter(|node| is_outer(node)).map(Some).chain([None]);
        region.nodes.split(is_outer).zip(outer).collect()
    }

    /// Whether one copy of the value serves every group.
    pub fn is_shared(&self, value: Value) -> bool {
        self.classes.is_uniform(value) && !self.summaries.contains(value)
    }

    fn home(&mut self, value: Value) -> Home {
        let inst = &self.function[value];
        let summarizes =
            inst.op == Op::Any || inst.args.iter().any(|&arg| self.summaries.contains(arg));
        if summarizes && inst.op.is_pure() && self.classes.is_uniform(value) {
            self.summaries.insert(value);
        }
        let cost = inst.args.iter().try_fold(inst.op.cost(), |sum, &arg| match self.homes[arg] {
            Home::Nowhere(cost) => Some(sum + cost),
            _ => self.is_shared(arg).then_some(sum),
        });
        let recomputable = inst.op.is_pure() && (inst.args.is_empty() || !self.is_shared(value));
        match cost {
            _ if self.summaries.contains(value) => Home::Nowhere(MAX_RECOMPUTED),
            Some(cost @ ..=MAX_RECOMPUTED) if recomputable && !matches!(inst.op, Op::Load(_)) => {
                Home::Nowhere(cost)
            }
            _ => Home::Segment(self.segments),
        }
    }

    /// Notes a use in the current segment or, with `after`, once its loop has finished.
    fn used(&mut self, value: Value, after: bool) {
        match self.homes[value] {
            Home::Nowhere(_) => {
                self.function[value].args.iter().for_each(|&arg| self.used(arg, after))
            }
            Home::Segment(home) if after || home != self.segments => _ = self.saved.insert(value),
            _ => {}
        }
    }

    fn region(&mut self, region: &'f Region) {
        let function = self.function;
        for (nodes, outer) in self.segments(region) {
            self.segments += 1;
            for node in nodes {
                match node {
                    Node::Inst(value) => self.homes[*value] = self.home(*value),
                    Node::Scope(label, _) => self.settle(*label, Home::Segment(self.segments)),
                    Node::If(..) => unreachable!("an `if` in an outer region is outer"),
                }
                if !matches!(node, Node::Inst(value) if matches!(self.homes[*value], Home::Nowhere(_)))
                {
                    node.walk(&mut |step: Step| {
                        step.uses(function).iter().for_each(|&v| self.used(v, false))
                    });
                }
            }
            match outer {
                Some(Node::Inst(_)) => {}
                Some(Node::If(condition, body)) => {
                    self.used(*condition, self.is_shared(*condition));
                    self.region(body);
                }
                Some(Node::Scope(label, body)) => {
                    self.settle(*label, Home::Outer);
                    self.region(body);
                }
                None => {
                    for (&param, &arg) in
                        function.params[region.end.label].iter().zip(&region.end.args)
                    {
                        self.used(arg, self.is_shared(param));
                    }
                    if let Some(body) = &region.end.body {
                        self.settle(region.end.label, Home::Outer);
                        self.region(body);
                    }
                }
            }
        }
    }

    fn settle(&mut self, label: Label, home: Home) {
        self.function.params[label].iter().for_each(|&param| self.homes[param] = home);
    }
}
