//! Statements: control flow, calls and side effects.

use naga::{AtomicFunction, Block, ScalarKind, Statement, SwitchCase, SwitchValue};

use super::{Expr, Frame, Lowering, Operand, Return, shape, unwrap_all};
use crate::{
    build,
    dsl::{self, Bool, Exit, Scalar, Uint},
    ir::{Atomic, AtomicOp, Op, Span, Type},
};

fn set_span(span: naga::Span) {
    let range = span.to_range().unwrap_or_default();
    build::set_span(Span { start: range.start as u32, end: range.end as u32 });
}

/// Whether control never reaches the end of the block, as far as its last statement shows.
fn jumps_away(block: &Block) -> bool {
    match block.last() {
        Some(Statement::Block(inner)) => jumps_away(inner),
        last => {
            matches!(last, Some(Statement::Break | Statement::Continue | Statement::Return { .. }))
        }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) {
        for (statement, &span) in block.span_iter().take_while(|_| build::is_reachable()) {
            set_span(span);
            self.statement(frame, statement);
        }
    }

    fn statement(&mut self, frame: &mut Frame<'a>, statement: &'a Statement) {
        match *statement {
            Statement::Emit(ref range) => {
                for expression in range.clone() {
                    set_span(frame.function.expressions.get_span(expression));
                    frame.operands[expression.index()] = Some(self.evaluate(frame, expression));
                }
            }
            Statement::Block(ref block) => self.block(frame, block),
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.scalar(frame, condition);
                self.conditional(frame, condition, accept, reject);
            }
            Statement::Switch { selector, ref cases } => self.switch(frame, selector, cases),
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.repeat(frame, body, continuing, break_if);
            }
            Statement::Break => build::jump(frame.break_to, &[]),
            Statement::Continue => build::jump(frame.continue_to, &[]),
            Statement::Return { value } => {
                let value = value.map(|value| self.operand(frame, value));
                self.leave(frame, value);
            }
            Statement::Kill => self.discard(),
            Statement::Call { function, ref arguments, result } => {
                let arguments = arguments.iter().map(|&arg| self.operand(frame, arg)).collect();
                let value = self.call(function, arguments);
                if let Some(result) = result {
                    frame.operands[result.index()] = Some(value);
                }
            }
            _ => self.effect(frame, statement),
        }
    }

    /// Kept apart from `statement`, whose frame is on the stack once for each level of nesting.
    #[inline(never)]
    fn effect(&mut self, frame: &mut Frame<'a>, statement: &'a Statement) {
        let (result, operand) = match *statement {
            Statement::Store { pointer, value } => {
                let (place, value) = (self.pointer(frame, pointer), self.operand(frame, value));
                return self.store(&place, &value);
            }
            // A subgroup runs in lockstep, and a workgroup on one thread in program order.
            Statement::ControlBarrier(naga::Barrier::SUB_GROUP) | Statement::MemoryBarrier(_) => {
                return;
            }
            Statement::ControlBarrier(_) => return dsl::barrier(),
            Statement::ImageStore { image, coordinate, array_index, value } => {
                return self.image_store(frame, image, coordinate, array_index, value);
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let place = self.pointer(frame, pointer);
                dsl::barrier();
                let value = self.load(&place);
                dsl::barrier();
                (Some(result), value)
            }
            Statement::Atomic { pointer, fun, value, result } => {
                (result, self.atomic(frame, pointer, fun, value))
            }
            _ => {
                let (result, values) = self.subgroup_statement(frame, statement);
                (Some(result), Operand::Scalars(values))
            }
        };
        if let Some(result) = result {
            frame.operands[result.index()] = Some(operand);
        }
    }

    fn conditional(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Bool,
        accept: &'a Block,
        reject: &'a Block,
    ) {
        let (condition, first, second) = if jumps_away(reject) || accept.is_empty() {
            (!condition, reject, accept)
        } else {
            (condition, accept, reject)
        };
        if jumps_away(first) {
            build::branch(condition.value(), || self.block(frame, first));
            return self.block(frame, second);
        }
        if second.is_empty() {
            return dsl::when(condition, || self.block(frame, first));
        }
        dsl::block(|exit| {
            build::branch(condition.value(), || {
                self.block(frame, first);
                exit.leave();
            });
            self.block(frame, second);
        });
    }

    fn switch(&mut self, frame: &mut Frame<'a>, selector: Expr, cases: &'a [SwitchCase]) {
        let selector: Uint = self.scalar(frame, selector);
        let matches = |case: &SwitchCase| match case.value {
            SwitchValue::I32(value) => Some(selector.eq(value as u32)),
            SwitchValue::U32(value) => Some(selector.eq(value)),
            SwitchValue::Default => None,
        };
        let unmatched = || !cases.iter().filter_map(matches).fold(Bool::from(false), |a, b| a | b);
        dsl::block(|exit| {
            let outer = std::mem::replace(&mut frame.break_to, exit.0);
            // Lanes that fall through are the only ones still here whose case has passed.
            let mut falling = Bool::from(false);
            for case in cases {
                let entering = falling | matches(case).unwrap_or_else(unmatched);
                if !case.fall_through {
                    build::branch(entering.value(), || {
                        self.block(frame, &case.body);
                        exit.leave();
                    });
                } else if !case.body.is_empty() {
                    dsl::when(entering, || self.block(frame, &case.body));
                }
                falling = if case.fall_through { entering } else { false.into() };
            }
            frame.break_to = outer;
        });
    }

    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        body: &'a Block,
        continuing: &'a Block,
        break_if: Option<Expr>,
    ) {
        let outer = (frame.break_to, frame.continue_to, frame.continuing);
        dsl::repeat(|exit| {
            build::emit(Op::Poll, Type::Unit, &[]);
            dsl::block(|Exit(next)| {
                (frame.break_to, frame.continue_to) = (exit.0, next);
                self.block(frame, body);
            });
            frame.continuing = true;
            self.block(frame, continuing);
            if let Some(condition) = break_if.filter(|_| build::is_reachable()) {
                exit.leave_if(self.scalar(frame, condition));
            }
        });
        (frame.break_to, frame.continue_to, frame.continuing) = outer;
    }

    fn call(&mut self, handle: naga::Handle<naga::Function>, arguments: Vec<Operand>) -> Operand {
        let (function, info) = (&self.module.functions[handle], &self.shader.module.info[handle]);
        let shape = function.result.as_ref().map(|result| self.shapes.of(result.ty));
        if let Some(shape) = shape.filter(|&shape| self.shapes.is_bulky(shape)) {
            let place = self.temporary(shape);
            build::scope([], |end| {
                self.function(function, info, arguments, Return::Bulk(end, place.clone()))
            });
            return Operand::Bulk(place);
        }
        let types =
            shape.into_iter().flat_map(|shape| self.shapes.scalars(shape)).map(shape::ir_type);
        Operand::Scalars(build::scope(types, |end| {
            self.function(function, info, arguments, Return::Values(end))
        }))
    }

    pub(super) fn leave(&mut self, frame: &Frame, value: Option<Operand>) {
        match (&frame.result, value) {
            _ if !build::is_reachable() => {}
            (Return::Bulk(end, place), Some(value)) => {
                self.store(place, &value);
                build::jump(*end, &[]);
            }
            (Return::Values(end), Some(Operand::Scalars(values))) => build::jump(*end, &values),
            (Return::Values(end), Some(Operand::Bulk(place))) => {
                build::jump(*end, &self.load_scalars(&place))
            }
            (Return::Values(end) | Return::Bulk(end, _), _) => build::jump(*end, &[]),
        }
    }

    fn discard(&mut self) {
        self.alive.set(false.into());
        let leave = || build::jump(self.exit.0, &self.exit.1);
        if !self.shader.traits.uses_quads {
            return leave();
        }
        // The lane goes on as a helper, unless its whole quad is discarding with it.
        let active = dsl::is_active().to_uint();
        let quad = (0..4).map(|index| dsl::quad_broadcast(active, index));
        build::branch(quad.fold(active, |all, one| all & one).ne(0).value(), leave);
    }

    fn atomic(
        &mut self,
        frame: &mut Frame<'a>,
        pointer: Expr,
        function: AtomicFunction,
        value: Expr,
    ) -> Operand {
        let place = self.pointer(frame, pointer);
        let signed = place.shape.scalar().kind == ScalarKind::Sint;
        let value: Uint = self.scalar(frame, value);
        let (op, operands) = match function {
            AtomicFunction::Add => (AtomicOp::Add, vec![value]),
            AtomicFunction::Subtract => (AtomicOp::Add, vec![0 - value]),
            AtomicFunction::And => (AtomicOp::And, vec![value]),
            AtomicFunction::InclusiveOr => (AtomicOp::Or, vec![value]),
            AtomicFunction::ExclusiveOr => (AtomicOp::Xor, vec![value]),
            AtomicFunction::Min => {
                (if signed { AtomicOp::Min } else { AtomicOp::UMin }, vec![value])
            }
            AtomicFunction::Max => {
                (if signed { AtomicOp::Max } else { AtomicOp::UMax }, vec![value])
            }
            AtomicFunction::Exchange { compare: None } => (AtomicOp::Exchange, vec![value]),
            AtomicFunction::Exchange { compare: Some(expected) } => {
                (AtomicOp::CompareExchange, vec![value, self.scalar(frame, expected)])
            }
        };
        let atomic = Atomic { op, shared: place.is_in_buffer(), once: false };
        let old = place.writable(self.alive.get()).atomic(atomic, &operands);
        let mut results = unwrap_all([old]);
        results.extend(operands.get(1).map(|&expected| old.eq(expected).value()));
        Operand::Scalars(results)
    }
}
