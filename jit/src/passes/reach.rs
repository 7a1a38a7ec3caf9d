//! Finds the innermost region that each variable could be declared in.
//!
//! naga declares every local at the top of its function. Taken at its word, each one would be
//! passed by every jump out of every construct around it: locals times jumps.

use cranelift_entity::SecondaryMap;

use crate::ir::{Function, Node, Op, Region, Value};

/// A depth is the number of regions around a node, not counting the function's body.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    declared_at: usize,
    /// The depth of the innermost region around every use.
    used_at: usize,
    /// How many regions had been entered by the first use, if there has been one.
    first_use: Option<u32>,
    /// The depth of the first use, if that sets the variable.
    reset_at: Option<usize>,
    /// The depth of the outermost loop that is around the first use and not the declaration.
    loop_at: Option<usize>,
}

impl Reach {
    /// No construct around this depth needs to pass the variable on.
    pub fn depth(self) -> usize {
        match self.loop_at {
            // One iteration may read what the one before it left.
            Some(depth) if self.reset_at != Some(self.used_at) => depth.min(self.used_at),
            _ => self.used_at,
        }
    }
}

pub(super) fn reaches(function: &Function) -> SecondaryMap<Value, Reach> {
    let mut survey = Survey {
        function,
        reaches: SecondaryMap::new(),
        entered: 0,
        open: Vec::new(),
        loops: Vec::new(),
    };
    survey.region(&function.body);
    survey.reaches
}

struct Survey<'f> {
    function: &'f Function,
    reaches: SecondaryMap<Value, Reach>,
    entered: u32,
    /// For each open region, how many had been entered before it.
    open: Vec<u32>,
    /// The depth of each open loop.
    loops: Vec<usize>,
}

impl Survey<'_> {
    fn nested(&mut self, body: &Region) {
        self.open.push(self.entered);
        self.entered += 1;
        self.region(body);
        self.open.pop();
    }

    fn region(&mut self, region: &Region) {
        for node in &region.nodes {
            match node {
                Node::Inst(value) => self.inst(*value),
                Node::If(_, body) | Node::Scope(_, body) => self.nested(body),
            }
        }
        if let Some(body) = &region.end.body {
            self.loops.push(self.open.len());
            self.nested(body);
            self.loops.pop();
        }
    }

    fn inst(&mut self, value: Value) {
        let (inst, depth) = (&self.function[value], self.open.len());
        if inst.op == Op::Declare {
            self.reaches[value].declared_at = depth;
        } else if let Op::Get | Op::Set = inst.op {
            let reach = &mut self.reaches[inst.args[0]];
            if let Some(first_use) = reach.first_use {
                reach.used_at = self.open.partition_point(|&before| before < first_use);
            } else {
                let outside = self.loops.partition_point(|&depth| depth < reach.declared_at);
                reach.used_at = depth;
                reach.first_use = Some(self.entered);
                reach.reset_at = (inst.op == Op::Set).then_some(depth);
                reach.loop_at = self.loops.get(outside).copied();
            }
        }
    }
}
