//! Replaces divergent control flow with masks.
//!
//! A branch that all lanes agree on stays a branch. Otherwise both sides run, each under its mask.
//! Lanes that jump to a divergent label are parked there with their arguments, and rejoin when the
//! others arrive. Once no lane is left executing, control skips to the next place where some wait.
//! Only side effects are masked: everything else is harmless in any lane.

use rustc_hash::FxHashMap;

use super::Classes;
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source, map_insts},
    },
    dsl::{self, Bool, Exit, Scalar, Var},
    ir::{Function, Label, Lanes, Node, Op, Region, Type, Value, Values},
    passes::structure::{self, Constructs},
};

/// Up to this cost, running code with no lane beats testing whether any is left.
const MAX_UNGUARDED: u32 = 15;

pub fn run(mut function: Function, lanes: u32) -> Function {
    if function.lanes == Lanes::Free {
        function.lanes = Lanes::Fixed(lanes);
    }
    let classes = Classes::new(&function);
    let padded = match function.lanes {
        Lanes::Workgroup(count) if !count.is_multiple_of(lanes) => Some(count),
        _ => None,
    };
    if padded.is_none() && !classes.diverges() {
        return map_insts(&function, function.header(), |value, _| match function[value].op {
            Op::Active => Some(Bool::from(true).value()),
            Op::Lanes => Some(build::constant(Type::I32, lanes.into())),
            _ => None,
        });
    }
    build::rebuild(&function, function.header(), || {
        let first = padded.map_or(true.into(), |count| dsl::lane().lt(count));
        let mut predicate = Predicate {
            source: Source::new(&function),
            classes,
            constructs: structure::constructs(&function),
            lanes,
            executing: Var::new(first),
            parked: FxHashMap::default(),
            skip: Exit(Label::RETURN),
        };
        predicate.region(&function.body);
    })
}

struct Predicate<'f> {
    source: Source<'f>,
    classes: Classes,
    constructs: Constructs,
    lanes: u32,
    executing: Var<Bool>,
    /// For each open divergent scope: the lanes that wait at its end, and variables for its results.
    parked: FxHashMap<Label, (Var<Bool>, Values)>,
    /// The next place where lanes may be waiting.
    skip: Exit,
}

impl<'f> Predicate<'f> {
    fn skip_if_idle(&self) {
        self.skip.leave_if(!self.executing.get().any());
    }

    /// Runs `body`, with lanes waiting after it.
    fn while_others_wait(&mut self, body: impl FnOnce(&mut Self)) {
        dsl::block(|end| {
            let outer = std::mem::replace(&mut self.skip, end);
            body(self);
            self.skip = outer;
        });
    }

    /// Whether lanes may go into the node and not come out.
    fn loses_lanes(&self, node: &Node) -> bool {
        match node {
            Node::Inst(_) => false,
            Node::If(condition, _) => !self.classes.is_uniform(*condition),
            Node::Scope(label, _) => {
                self.classes.is_divergent(*label) && self.constructs[*label].escapes
            }
        }
    }

    /// Whether `nodes` soon lead to another test of the mask, or to a jump that skips anyway.
    fn is_tested_soon(&self, nodes: &[Node], target: Label) -> bool {
        let plain = nodes.iter().take_while(|node| matches!(node, Node::Inst(_))).count();
        structure::afford(self.source.function, &nodes[..plain], MAX_UNGUARDED, false).is_some()
            && match nodes.get(plain) {
                Some(node) => matches!(node, Node::If(..)) && self.loses_lanes(node),
                None => self.classes.is_divergent(target),
            }
    }
}

impl<'f> Rewrite<'f> for Predicate<'f> {
    fn source(&mut self) -> &mut Source<'f> {
        &mut self.source
    }

    fn region(&mut self, region: &'f Region) {
        for (index, node) in region.nodes.iter().enumerate().take_while(|_| build::is_reachable()) {
            self.nodes(std::slice::from_ref(node));
            if self.loses_lanes(node)
                && !self.is_tested_soon(&region.nodes[index + 1..], region.end.label)
            {
                self.skip_if_idle();
            }
        }
        self.end(&region.end);
    }

    fn inst(&mut self, old: Value) -> Value {
        let inst = &self.source.function[old];
        match inst.op {
            Op::Active => self.executing.get().value(),
            Op::Lanes => build::constant(Type::I32, self.lanes.into()),
            Op::Store(_) | Op::Write | Op::Atomic(_) => {
                let mut args = self.values(&inst.args);
                args[2] = (Bool::wrap(args[2]) & self.executing.get()).value();
                build::emit(inst.op, inst.ty, &args)
            }
            _ => self.copy_inst(old),
        }
    }

    fn branch(&mut self, condition: Value, body: &'f Region) {
        let taken = Bool::wrap(self.value(condition));
        if self.classes.is_uniform(condition) {
            return build::branch(taken.value(), || self.region(body));
        }
        let before = self.executing.get();
        self.executing.set(before & taken);
        self.while_others_wait(|this| {
            if structure::afford_region(this.source.function, body, MAX_UNGUARDED, false).is_none()
            {
                this.skip_if_idle();
            }
            this.region(body);
        });
        self.executing.set(before & !taken);
    }

    fn scope(&mut self, label: Label, body: &'f Region) {
        if !self.classes.is_divergent(label) {
            return self.copy_scope(label, body);
        }
        let declare = |ty| build::emit(Op::Declare, ty, &[build::emit(Op::Undef, ty, &[])]);
        let results: Values = self.source.function.param_types(label).map(declare).collect();
        let (before, arrived) = (self.executing.get(), Var::new(false.into()));
        self.parked.insert(label, (arrived, results.clone()));
        self.while_others_wait(|this| this.region(body));
        self.executing.set(if self.constructs[label].escapes { arrived.get() } else { before });
        self.source.bind_params(label, &results.into_iter().map(get).collect::<Values>());
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        let args = self.values(args);
        if !self.classes.is_divergent(label) {
            return build::jump(self.source.labels[label], &args);
        }
        // Lanes that return needn't be remembered.
        if let Some((arrived, results)) = self.parked.get(&label) {
            let executing = self.executing.get();
            arrived.update(|earlier| earlier | executing);
            for (&result, arg) in results.iter().zip(args) {
                let merged = build::select(executing.value(), arg, get(result));
                build::emit(Op::Set, Type::Unit, &[result, merged]);
            }
        }
        self.skip.leave();
    }
}

fn get(variable: Value) -> Value {
    build::emit(Op::Get, build::type_of(variable), &[variable])
}
