//! Branches, loops and the jumps out of them.

use super::program::{Access, Generator};
use super::types::{BOOL, Scalar, Type, U32};

/// What is allowed at one point of a function.
#[derive(Clone, Copy)]
pub struct Flow {
    /// The whole workgroup arrives here together, so a barrier may follow.
    pub converged: bool,
    pub depth: u32,
    /// The product of the bounds of the enclosing loops.
    pub repeats: u32,
    may_break: bool,
    may_continue: bool,
    may_return: bool,
}

impl Flow {
    pub fn function(converged: bool) -> Self {
        Self {
            converged,
            depth: 0,
            repeats: 1,
            may_break: false,
            may_continue: false,
            may_return: true,
        }
    }

    /// Inside a construct. Invocations that part there must not jump past a barrier outside it.
    fn nested(self, uniform: bool) -> Self {
        let inner = Self { depth: self.depth + 1, ..self };
        if self.converged && !uniform {
            Self { converged: false, ..inner.without_jumps() }
        } else {
            inner
        }
    }

    fn without_jumps(self) -> Self {
        Self { may_break: false, may_continue: false, may_return: false, ..self }
    }
}

impl Generator {
    /// A few statements in a scope of their own, which end in a jump with the given chance.
    fn block(&mut self, flow: Flow, jump_percent: u32) {
        let outer = self.scope.len();
        for _ in 0..self.rng.u32(1..5) {
            self.statement(flow);
            if self.size >= self.size_limit {
                break;
            }
        }
        self.absorb_variables(outer);
        if self.percent(jump_percent) {
            self.jump(flow);
        }
        self.scope.truncate(outer);
    }

    fn jump(&mut self, flow: Flow) {
        match self.rng.u32(..5) {
            0 | 1 if flow.may_break => self.line("break;"),
            2 | 3 if flow.may_continue => self.line("continue;"),
            // Rare in the entry point, where it skips all that follows.
            _ if flow.may_return && (self.result.is_some() || self.percent(25)) => {
                self.return_statement();
            }
            _ => {}
        }
    }

    fn condition(&mut self, uniform: bool) -> String {
        let depth = self.rng.u32(1..3);
        self.uniformly(uniform, |this| this.expression(&BOOL, depth))
    }

    pub fn if_statement(&mut self, flow: Flow) {
        let uniform = self.percent(40);
        let inner = flow.nested(uniform);
        let condition = self.condition(uniform);
        self.line(format!("if {condition} {{"));
        self.block(inner, 45);
        if self.percent(15) {
            let condition = self.condition(uniform);
            self.line(format!("}} else if {condition} {{"));
            self.block(inner, 25);
        }
        if self.percent(45) {
            self.line("} else {");
            self.block(inner, 15);
        }
        self.line("}");
    }

    pub fn switch_statement(&mut self, flow: Flow) {
        let uniform = self.percent(40);
        let inner = Flow { may_break: true, ..flow.nested(uniform) };
        let ty = Type::Vector(self.pick(&[Scalar::U32, Scalar::I32]), 1);
        let selector = self.uniformly(uniform, |this| this.expression(&ty, 1));
        let mut labels = ["0", "1", "2", "3", if ty == U32 { "4" } else { "-1" }];
        self.rng.shuffle(&mut labels);
        let count = self.rng.usize(1..=labels.len());
        labels[self.rng.usize(..count)] = "default";

        self.line(format!("switch {selector} % 5 {{"));
        for labels in labels[..count].chunks(self.rng.usize(1..3)) {
            self.line(format!("case {}: {{", labels.join(", ")));
            self.block(inner, 25);
            self.line("}");
        }
        self.line("}");
    }

    pub fn loop_statement(&mut self, flow: Flow) {
        let uniform = self.percent(55);
        // A loop with a uniform bound may still be left divergently, if it holds no barrier.
        let together = uniform && self.percent(70);
        let most = self.rng.u32(2..6);
        let inner = Flow {
            repeats: flow.repeats * most,
            may_break: true,
            may_continue: true,
            ..flow.nested(together)
        };
        let bound = if uniform && self.percent(40) {
            format!("{most}u")
        } else {
            format!("{} % {}u", self.uniformly(uniform, |this| this.expression(&U32, 1)), most + 1)
        };
        let counter = self.fresh("i");
        let position = self.scope.len();
        self.declare(&counter, U32, Access::ReadOnly, uniform);

        if self.percent(35) {
            self.line(format!("for (var {counter} = 0u; {counter} < {bound}; {counter}++) {{"));
            self.loop_body(inner);
            self.line("}");
            self.scope.truncate(position);
            return;
        }
        self.line(format!("var {counter} = 0u;"));
        match self.rng.u32(..4) {
            0 => {
                let other = self.condition(uniform);
                self.line(format!(
                    "while ({counter} < {bound}) && ({counter} == 0u || {other}) {{"
                ));
                self.line(format!("{counter}++;"));
                self.loop_body(inner);
            }
            1 => {
                self.line("loop {");
                self.line(format!("if {counter} >= {bound} {{ break; }}"));
                self.loop_body(inner);
                self.continuing(inner, &format!("{counter} += 1u;"));
            }
            _ => {
                self.line("loop {");
                self.loop_body(inner);
                self.continuing(inner, &format!("{counter}++; break if {counter} >= {bound};"));
            }
        }
        self.line("}");
        // The counter outlives the loop, and shows when each invocation left.
        self.scope[position].uniform = inner.converged;
    }

    fn loop_body(&mut self, flow: Flow) {
        if self.percent(40) {
            self.block(flow, 0);
            let uniform = flow.converged || self.percent(25);
            let condition = self.condition(uniform);
            self.line(format!("if {condition} {{"));
            self.jump(flow);
            self.line("}");
        }
        self.block(flow, 5);
    }

    fn continuing(&mut self, flow: Flow, ending: &str) {
        self.line("continuing {");
        if self.percent(50) {
            self.block(flow.without_jumps(), 0);
        }
        self.line(ending);
        self.line("}");
    }
}
