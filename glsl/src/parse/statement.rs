//! Statements.

use super::Parser;
use crate::{
    Result,
    ast::{Action, Case, Expression, Loop, Statement},
};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        let statements = self.statements_until(&["}"])?;
        self.expect("}")?;
        Ok(statements)
    }

    fn statements_until(&mut self, ends: &[&str]) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while self.peek(0).is_some() && !ends.contains(&self.text(0)) {
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        let start = self.span();
        Ok(Statement { action: self.nested(Self::action)?, span: self.since(start) })
    }

    fn boxed_statement(&mut self) -> Result<Box<Statement>> {
        self.statement().map(Box::new)
    }

    fn action(&mut self) -> Result<Action> {
        if self.text(0) == "{" {
            self.block().map(Action::Block)
        } else if self.eat("if") {
            let (condition, accept) = (self.in_parentheses()?, self.boxed_statement()?);
            let reject = self.eat("else").then(|| self.boxed_statement()).transpose()?;
            Ok(Action::If(condition, accept, reject))
        } else if self.eat("switch") {
            Ok(Action::Switch(self.in_parentheses()?, self.cases()?))
        } else if self.eat("for") {
            self.for_loop()
        } else if self.eat("while") {
            self.while_loop()
        } else {
            self.action_with_semicolon()
        }
    }

    fn action_with_semicolon(&mut self) -> Result<Action> {
        let action = if self.eat(";") || self.skip_precision()? {
            return Ok(Action::Block(Vec::new()));
        } else if self.eat("do") {
            let body = self.boxed_statement()?;
            self.expect("while")?;
            Action::DoWhile(body, self.in_parentheses()?)
        } else if self.eat("break") {
            Action::Break
        } else if self.eat("continue") {
            Action::Continue
        } else if self.eat("discard") {
            Action::Discard
        } else if self.eat("return") {
            return self.expression_until(";").map(Action::Return);
        } else if self.at_declaration() {
            return Ok(Action::Declare(Box::new(self.declaration()?)));
        } else {
            Action::Evaluate(self.expression()?)
        };
        self.expect(";")?;
        Ok(action)
    }

    fn in_parentheses(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")")?;
        Ok(expression)
    }

    fn expression_until(&mut self, end: &str) -> Result<Option<Expression>> {
        let expression = (self.text(0) != end).then(|| self.expression()).transpose()?;
        self.expect(end)?;
        Ok(expression)
    }

    fn for_loop(&mut self) -> Result<Action> {
        self.expect("(")?;
        let start = Some(self.statement()?);
        let (condition, step) = (self.expression_until(";")?, self.expression_until(")")?);
        Ok(Action::Loop(Box::new(Loop { start, condition, step, body: self.statement()? })))
    }

    fn while_loop(&mut self) -> Result<Action> {
        let (condition, body) = (Some(self.in_parentheses()?), self.statement()?);
        Ok(Action::Loop(Box::new(Loop { start: None, condition, step: None, body })))
    }

    fn cases(&mut self) -> Result<Vec<Case>> {
        self.expect("{")?;
        let mut cases = Vec::new();
        while !self.eat("}") {
            let label = if self.eat("case") {
                Some(self.expression()?)
            } else if self.eat("default") {
                None
            } else {
                return self.expected("`case`, `default` or `}`");
            };
            self.expect(":")?;
            cases.push(Case { label, body: self.statements_until(&["case", "default", "}"])? });
        }
        Ok(cases)
    }
}
