//! Writes each segment as a loop over the groups of lanes, and saves what crosses between them.

use rustc_hash::FxHashMap;

use super::plan::{Home, Plan};
use crate::{
    build::{
        self,
        rewrite::{Rewrite, Source},
    },
    dsl::{self, Bool, Ptr, Scalar, Uint, Var},
    ir::{Label, Node, Op, Region, Type, Value, Values},
};

pub(super) struct Split<'f> {
    source: Source<'f>,
    plan: &'f Plan<'f>,
    lanes: u32,
    groups: u32,
    segment: u32,
    group: Uint,
    slots: FxHashMap<Value, Ptr>,
}

impl<'f> Split<'f> {
    pub fn new(plan: &'f Plan<'f>, lanes: u32, groups: u32) -> Self {
        let source = Source::new(plan.function);
        Self {
            source,
            plan,
            lanes,
            groups,
            segment: 0,
            group: 0.into(),
            slots: FxHashMap::default(),
        }
    }

    pub fn outer_region(&mut self, region: &'f Region) {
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
