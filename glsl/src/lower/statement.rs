//! Statements.

use std::mem;

use naga::{Block, ShaderStage, SwitchCase, SwitchValue};

use super::{Expr, Lowering};
use crate::{
    Result,
    ast::{Action, Case, Expression, Loop, Statement, Unary},
    fail,
    types::{Kind, Type},
};

impl Lowering<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        self.at(statement.span, |this| match &statement.action {
            Action::Declare(declaration) => this.variables(declaration, false),
            Action::Evaluate(expression) => this.operand(expression).map(drop),
            Action::Block(statements) => this.scoped(|this| this.statements(statements)),
            Action::If(condition, accept, reject) => {
                this.if_else(condition, accept, reject.as_deref())
            }
            Action::Switch(selector, cases) => this.scoped(|this| this.switch(selector, cases)),
            Action::Loop(parts) => this.scoped(|this| this.for_loop(parts)),
            Action::DoWhile(body, condition) => this.do_while(body, condition),
            Action::Return(value) => this.leave(value.as_ref()),
            Action::Break => {
                this.jump(naga::Statement::Break, this.body.in_loop || this.body.in_switch)
            }
            Action::Continue => this.jump(naga::Statement::Continue, this.body.in_loop),
            Action::Discard => {
                this.jump(naga::Statement::Kill, this.stage == ShaderStage::Fragment)
            }
        })
    }

    fn block(&mut self, statement: &Statement) -> Result<Block> {
        Ok(self.apart(|this| this.scoped(|this| this.statement(statement)))?.0)
    }

    fn jump(&mut self, statement: naga::Statement, is_allowed: bool) -> Result<()> {
        if !is_allowed {
            fail!(self.span, "this statement can't be used here");
        }
        self.push(statement);
        Ok(())
    }

    fn leave(&mut self, value: Option<&Expression>) -> Result<()> {
        let ty = self.body.result.clone();
        let value = match value.map(|value| self.value_as(value, &ty)).transpose()? {
            _ if ty == Type::Void => None,
            Some(value) => Some(self.handle(&value)?),
            None => fail!(self.span, "this must return `{ty}`"),
        };
        self.push(naga::Statement::Return { value });
        Ok(())
    }

    fn if_else(
        &mut self,
        condition: &Expression,
        accept: &Statement,
        reject: Option<&Statement>,
    ) -> Result<()> {
        let (condition, accept) = (self.condition(condition)?, self.block(accept)?);
        let reject = reject.map(|reject| self.block(reject)).transpose()?.unwrap_or_default();
        self.push(naga::Statement::If { condition, accept, reject });
        Ok(())
    }

    fn loop_body(&mut self, body: &Statement) -> Result<Block> {
        let outer = mem::replace(&mut self.body.in_loop, true);
        let block = self.block(body);
        self.body.in_loop = outer;
        block
    }

    fn fails(&mut self, condition: &Expression) -> Result<Expr> {
        let holds = self.value_as(condition, &Kind::Bool.scalar())?;
        self.unary(Unary::Not, &holds).and_then(|fails| self.handle(&fails))
    }

    fn for_loop(&mut self, Loop { start, condition, step, body }: &Loop) -> Result<()> {
        self.statements(start.as_slice())?;
        let (mut head, ()) = self.apart(|this| {
            let Some(condition) = condition else { return Ok(()) };
            this.at(condition.span, |this| {
                let (condition, accept) = (this.fails(condition)?, vec![naga::Statement::Break]);
                let (accept, reject) = (Block::from_vec(accept), Block::new());
                this.push(naga::Statement::If { condition, accept, reject });
                Ok(())
            })
        })?;
        head.extend_block(self.loop_body(body)?);
        let (continuing, _) =
            self.apart(|this| step.as_ref().map(|it| this.operand(it)).transpose())?;
        self.push(naga::Statement::Loop { body: head, continuing, break_if: None });
        Ok(())
    }

    fn do_while(&mut self, body: &Statement, condition: &Expression) -> Result<()> {
        let body = self.loop_body(body)?;
        let (continuing, fails) = self.apart(|this| this.fails(condition))?;
        self.push(naga::Statement::Loop { body, continuing, break_if: Some(fails) });
        Ok(())
    }

    fn switch(&mut self, selector: &Expression, written: &[Case]) -> Result<()> {
        let selector = self.value_as(selector, &Kind::Uint.scalar())?;
        let selector = self.handle(&selector)?;
        let (outer, mut cases) = (mem::replace(&mut self.body.in_switch, true), Vec::new());
        for Case { label, body } in written {
            let label = label.as_ref().map(|label| self.constant_integer(label)).transpose()?;
            let (body, ()) = self.apart(|this| this.statements(body))?;
            let fall_through = !matches!(
                body.last(),
                Some(naga::Statement::Break | naga::Statement::Return { .. })
            );
            let value = label.map_or(SwitchValue::Default, SwitchValue::U32);
            cases.push(SwitchCase { value, body, fall_through });
        }
        self.body.in_switch = outer;
        if written.iter().all(|case| case.label.is_some()) {
            cases.push(SwitchCase {
                value: SwitchValue::Default,
                body: Block::new(),
                fall_through: false,
            });
        }
        cases.iter_mut().rev().take(1).for_each(|last| last.fall_through = false);
        self.push(naga::Statement::Switch { selector, cases });
        Ok(())
    }
}
