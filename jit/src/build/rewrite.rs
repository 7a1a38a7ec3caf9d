//! A pass copies a function through the optimising builder, changing what it cares about.

use cranelift_entity::SecondaryMap;

use super::{branch, emit, is_reachable, jump, rebuild, repeat, scope, set_span};
use crate::ir::{End, Function, Label, Node, Region, Value, Values};

/// The function being copied, and what its values and labels have become.
pub(crate) struct Source<'f> {
    pub function: &'f Function,
    pub values: SecondaryMap<Value, Value>,
    pub labels: SecondaryMap<Label, Label>,
}

impl<'f> Source<'f> {
    pub fn new(function: &'f Function) -> Self {
        let values = SecondaryMap::with_capacity(function.insts.len());
        Self { function, values, labels: SecondaryMap::new() }
    }

    pub fn bind_params(&mut self, label: Label, values: &[Value]) {
        for (&param, &value) in self.function.params[label].iter().zip(values) {
            self.values[param] = value;
        }
    }
}

/// Each hook copies by default, through the `copy_` method of its name.
pub(crate) trait Rewrite<'f>: Sized {
    fn source(&mut self) -> &mut Source<'f>;

    /// Copies the whole function into `header`.
    fn rewrite_into(mut self, header: Function) -> Function {
        let function = self.source().function;
        rebuild(function, header, || self.region(&function.body))
    }

    fn rewrite(mut self) -> Function {
        let header = self.source().function.header();
        self.rewrite_into(header)
    }

    fn value(&mut self, old: Value) -> Value {
        self.source().values[old]
    }

    fn values(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&old| self.value(old)).collect()
    }

    fn region(&mut self, region: &'f Region) {
        self.nodes(&region.nodes);
        self.end(&region.end);
    }

    fn nodes(&mut self, nodes: &'f [Node]) {
        for node in nodes {
            match node {
                Node::Inst(old) => {
                    set_span(self.source().function[*old].span);
                    let new = self.inst(*old);
                    self.source().values[*old] = new;
                }
                _ if !is_reachable() => return,
                Node::If(condition, body) => self.branch(*condition, body),
                Node::Scope(label, body) => self.scope(*label, body),
            }
            if !matches!(node, Node::Inst(_)) && !is_reachable() {
                return;
            }
        }
    }

    fn end(&mut self, end: &'f End) {
        match &end.body {
            _ if !is_reachable() => {}
            Some(body) => self.repeat(end.label, &end.args, body),
            None => self.jump(end.label, &end.args),
        }
    }

    fn inst(&mut self, old: Value) -> Value {
        self.copy_inst(old)
    }

    fn copy_inst(&mut self, old: Value) -> Value {
        let inst = &self.source().function[old];
        emit(inst.op, inst.ty, &self.values(&inst.args))
    }

    fn branch(&mut self, condition: Value, body: &'f Region) {
        branch(self.value(condition), || self.region(body));
    }

    fn scope(&mut self, label: Label, body: &'f Region) {
        self.copy_scope(label, body);
    }

    fn copy_scope(&mut self, label: Label, body: &'f Region) {
        let results = scope(self.source().function.param_types(label), |new| {
            self.source().labels[label] = new;
            self.region(body);
        });
        self.source().bind_params(label, &results);
    }

    fn repeat(&mut self, label: Label, first: &[Value], body: &'f Region) {
        let first = self.values(first);
        self.copy_loop(label, &first, body);
    }

    /// `first` holds values of the new function.
    fn copy_loop(&mut self, label: Label, first: &[Value], body: &'f Region) {
        repeat(first, |new, params| {
            self.source().labels[label] = new;
            self.source().bind_params(label, &params);
            self.region(body);
        });
    }

    fn jump(&mut self, label: Label, args: &[Value]) {
        jump(self.source().labels[label], &self.values(args));
    }
}

/// Copies `function` into `header`. `replace` gets each instruction and its new arguments, and may
/// emit something in its place.
pub(crate) fn map_insts(
    function: &Function,
    header: Function,
    replace: impl FnMut(Value, &[Value]) -> Option<Value>,
) -> Function {
    struct Map<'f, F>(Source<'f>, F);

    impl<'f, F: FnMut(Value, &[Value]) -> Option<Value>> Rewrite<'f> for Map<'f, F> {
        fn source(&mut self) -> &mut Source<'f> {
            &mut self.0
        }

        fn inst(&mut self, old: Value) -> Value {
            let inst = &self.0.function[old];
            let args = self.values(&inst.args);
            (self.1)(old, &args).unwrap_or_else(|| emit(inst.op, inst.ty, &args))
        }
    }

    Map(Source::new(function), replace).rewrite_into(header)
}
