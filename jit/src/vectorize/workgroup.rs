//! Runs a workgroup that is wider than a vector, by splitting the kernel at its barriers.
//!
//! The input is predicated for the whole workgroup at once. Control flow that holds a barrier, or
//! jumps out to some that does, is "outer": it still runs once for the workgroup, and asks whether
//! any lane of any group is executing. Each stretch of code between outer nodes is a segment, and
//! becomes a loop over the groups of lanes. Only values that cross segments are saved, and not
//! even those if they are cheap to recompute, which also keeps them affine.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::Classes;
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source, map_insts},
    },
    dsl::{self, Bool, Ptr, Scalar, Uint, Var},
    ir::{Function, Label, Lanes, Node, Op, Region, Step, Type, Value, Values},
    passes::structure::{self, Constructs},
};

/// The most instructions that are recomputed rather than saved.
const MAX_RECOMPUTED: u32 = 12;

pub fn run(mut function: Function, lanes: u32) -> Function {
    let Lanes::Workgroup(count) = function.lanes else { return function };
    let header = Function { lanes: Lanes::Fixed(lanes), ..function.header() };
    if count <= lanes {
        let nothing =
            |value| (function[value].op == Op::Barrier).then(|| Uint::undefined().value());
        return map_insts(&function, header, |value, _| nothing(value));
    }
    words_beside_loads(&mut function);
    let mut plan = Plan {
        function: &function,
        classes: Classes::new(&function),
        constructs: structure::constructs(&function),
        homes: SecondaryMap::new(),
        saved: EntitySet::new(),
        summaries: EntitySet::new(),
        segments: 0,
    };
    plan.region(&function.body);
    build::rebuild(&function, header, || {
        let mut split = Split {
            source: Source::new(&function),
            plan: &plan,
            lanes,
            groups: count.div_ceil(lanes),
            segment: 0,
            group: 0.into(),
            slots: FxHashMap::default(),
        };
        split.outer_region(&function.body);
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

#[derive(Clone, Copy, PartialEq, Default)]
enum Home {
    /// Inside a construct that isn't outer, where only its own segment can see it.
    #[default]
    Inner,
    Segment(u32),
    /// A parameter of an outer label.
    Outer,
    /// Recomputed at each use, at this cost.
    Nowhere(u32),
}

struct Plan<'f> {
    function: &'f Function,
    classes: Classes,
    constructs: Constructs,
    homes: SecondaryMap<Value, Home>,
    saved: EntitySet<Value>,
    /// Uniform values that follow from an `Any`, and so may differ between groups.
    summaries: EntitySet<Value>,
    segments: u32,
}

impl<'f> Plan<'f> {
    /// Each segment of an outer region, with the outer node after it. The last has none.
    fn segments(&self, region: &'f Region) -> Vec<(&'f [Node], Option<&'f Node>)> {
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
    fn is_shared(&self, value: Value) -> bool {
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

struct Split<'f> {
    source: Source<'f>,
    plan: &'f Plan<'f>,
    lanes: u32,
    groups: u32,
    segment: u32,
    group: Uint,
    slots: FxHashMap<Value, Ptr>,
}

impl<'f> Split<'f> {
    fn outer_region(&mut self, region: &'f Region) {
        let (function, plan) = (self.source.function, self.plan);
        let shared_params =
            |label: Label| function.params[label].iter().copied().filter(|&v| plan.is_shared(v));
        let bind = |this: &mut Self, label, values: Values| {
            shared_params(label)
                .zip(values)
                .for_each(|(param, value)| this.source.values[param] = value);
        };
        for (nodes, outer) in plan.segments(region) {
            match outer {
                Some(Node::Inst(_)) => self.segment(nodes, None),
                Some(Node::If(condition, body)) => {
                    let condition = self.segment_and_condition(nodes, *condition);
                    build::branch(condition, || self.outer_region(body));
                }
                Some(Node::Scope(label, body)) => {
                    self.segment(nodes, None);
                    let results =
                        build::scope(shared_params(*label).map(|v| function[v].ty), |new| {
                            self.source.labels[*label] = new;
                            self.outer_region(body);
                        });
                    bind(self, *label, results);
                }
                None => {
                    let label = region.end.label;
                    let args = self.segment_and_arguments(nodes, label, &region.end.args);
                    let Some(body) = &region.end.body else {
                        return build::jump(self.source.labels[label], &args);
                    };
                    build::repeat(&args, |new, params| {
                        self.source.labels[label] = new;
                        bind(self, label, params);
                        self.outer_region(body);
                    });
                }
            }
        }
    }

    /// An outer branch is taken when every group would take it.
    fn segment_and_condition(&mut self, nodes: &'f [Node], condition: Value) -> Value {
        if self.plan.is_shared(condition) {
            self.segment(nodes, None);
            return self.value(condition);
        }
        let all = Var::new(Bool::from(true));
        self.segment(nodes, Some(&|this| all.set(all.get() & Bool::wrap(this.value(condition)))));
        all.get().value()
    }

    /// Saves the arguments that differ between groups, and returns the others.
    fn segment_and_arguments(&mut self, nodes: &'f [Node], label: Label, args: &[Value]) -> Values {
        let pairs = self.source.function.params[label].iter().copied().zip(args.iter().copied());
        let (shared, own): (Vec<_>, Vec<_>) = pairs
            .filter(|&(param, arg)| param != arg || self.plan.is_shared(param))
            .partition(|&(param, _)| self.plan.is_shared(param));
        let save_all = |this: &mut Self| {
            let values: Values = own.iter().map(|&(_, arg)| this.value(arg)).collect();
            own.iter().zip(values).for_each(|(&(param, _), value)| this.save(param, value));
        };
        self.segment(nodes, (!own.is_empty()).then_some(&save_all));
        shared.into_iter().map(|(_, arg)| self.value(arg)).collect()
    }

    /// Runs `nodes`, and then `last`, for each group.
    fn segment(&mut self, nodes: &'f [Node], last: Option<&dyn Fn(&mut Self)>) {
        let (function, plan) = (self.source.function, self.plan);
        self.segment += 1;
        let is_needed = |node: &&Node| match node {
            Node::Inst(value) => !matches!(plan.homes[*value], Home::Nowhere(_)),
            _ => true,
        };
        // Arrays that are saved must outlive the loop.
        let is_lasting = |node: &&Node| matches!(node, Node::Inst(v) if matches!(function[*v].op, Op::Array(_)) && plan.saved.contains(*v));
        let (lasting, nodes): (Vec<_>, Vec<_>) =
            nodes.iter().filter(is_needed).partition(is_lasting);
        lasting.into_iter().for_each(|node| self.nodes(std::slice::from_ref(node)));

        let is_shared = |node: &&Node| match node {
            Node::Inst(v) => {
                matches!(function[*v].op, Op::Rearm | Op::Poll)
                    || (plan.is_shared(*v) && !function[*v].op.has_effect())
            }
            _ => false,
        };
        if last.is_none() && nodes.iter().all(is_shared) {
            return nodes.into_iter().for_each(|node| self.nodes(std::slice::from_ref(node)));
        }
        let results = |node: &'f Node| match node {
            Node::Scope(label, _) => &function.params[*label][..],
            Node::Inst(value) | Node::If(value, _) => std::slice::from_ref(value),
        };
        let saved =
            |node| results(node).iter().copied().filter(|&value| plan.saved.contains(value));
        let shared: Values =
            nodes.iter().flat_map(|&node| saved(node)).filter(|&v| plan.is_shared(v)).collect();
        let finals = build::scope(shared.iter().map(|&value| function[value].ty), |end| {
            build::repeat(&[Uint::from(0).value()], |head, params| {
                self.group = Uint::wrap(params[0]);
                for &node in &nodes {
                    self.nodes(std::slice::from_ref(node));
                    for value in saved(node).filter(|&value| !plan.is_shared(value)) {
                        self.save(value, self.source.values[value]);
                    }
                }
                last.inspect(|last| last(self));
                let next = self.group + 1;
                build::branch(next.eq(self.groups).value(), || {
                    build::jump(end, &self.values(&shared))
                });
                build::jump(head, &[next.value()]);
            });
        });
        shared.into_iter().zip(finals).for_each(|(old, new)| self.source.values[old] = new);
    }

    /// The group's slot for a value. One that is affine within a group needs only its first lane.
    fn slot(&mut self, value: Value) -> (dsl::Memory, Option<u32>) {
        let slot =
            *self.slots.entry(value).or_insert_with(|| Ptr::scratch(4 * self.groups * self.lanes));
        let class = self.plan.classes.of(value);
        match 1 << class.run >= self.lanes {
            true => (slot.at(self.group * 4), Some(class.stride)),
            false => (slot.at((self.group * self.lanes + dsl::lane()) * 4), None),
        }
    }

    fn save(&mut self, old: Value, new: Value) {
        let (slot, stride) = self.slot(old);
        slot.store(if stride.is_some() {
            Uint::from_value(new).first()
        } else {
            Uint::from_value(new)
        });
    }
}

impl<'f> Rewrite<'f> for Split<'f> {
    fn source(&mut self) -> &mut Source<'f> {
        &mut self.source
    }

    fn value(&mut self, old: Value) -> Value {
        match self.plan.homes[old] {
            Home::Nowhere(_) => self.inst(old),
            Home::Inner => self.source.values[old],
            Home::Segment(home) if home == self.segment => self.source.values[old],
            _ if self.plan.is_shared(old) => self.source.values[old],
            _ => {
                let (slot, stride) = self.slot(old);
                let word = slot.load::<Uint>() + dsl::lane() * stride.unwrap_or(0);
                word.to_value(self.source.function[old].ty)
            }
        }
    }

    fn inst(&mut self, old: Value) -> Value {
        let function = self.source.function;
        let inst = &function[old];
        match inst.op {
            Op::Lane => (self.group * self.lanes + dsl::lane()).value(),
            Op::Array(words) if self.plan.saved.contains(old) => {
                build::emit(Op::Array(words * self.groups), Type::I64, &[])
            }
            Op::Read | Op::Write if self.plan.saved.contains(inst.args[0]) => {
                let Op::Array(words) = function[inst.args[0]].op else { unreachable!("verified") };
                let mut args = self.values(&inst.args);
                args[1] = (Uint::wrap(args[1]) + self.group * words).value();
                build::emit(inst.op, inst.ty, &args)
            }
            _ => self.copy_inst(old),
        }
    }
}
