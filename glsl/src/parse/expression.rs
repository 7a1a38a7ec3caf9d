//! Expressions.

use naga::Span;

use super::Parser;
use crate::{
    Result,
    ast::{Binary, Expression, Form, Name, Unary},
    fail,
    lex::Class,
    types::Kind,
};

impl Parser<'_> {
    fn node(&self, start: Span, form: Form) -> Expression {
        Expression { form, span: self.since(start) }
    }

    fn chain(&self, first: Expression, rest: Vec<(Binary, Expression)>) -> Expression {
        if rest.is_empty() { first } else { self.node(first.span, Form::Chain(first.into(), rest)) }
    }

    pub(super) fn expression(&mut self) -> Result<Expression> {
        let (first, mut rest) = (self.assignment()?, Vec::new());
        while self.eat(",") {
            rest.push((Binary::Comma, self.assignment()?));
        }
        Ok(self.chain(first, rest))
    }

    pub(super) fn assignment(&mut self) -> Result<Expression> {
        let first = self.binary(0)?;
        let start = first.span;
        if self.eat("?") {
            let accept = self.nested(Self::expression)?;
            self.expect(":")?;
            let reject = self.nested(Self::assignment)?;
            return Ok(self.node(start, Form::Choice(Box::new([first, accept, reject]))));
        }
        // `binary` has taken the comparisons, so whatever else ends in `=` assigns.
        let Some(operator) = self.text(0).strip_suffix('=') else { return Ok(first) };
        self.at += 1;
        let operator = Binary::named(operator).map(|(operator, _)| operator);
        let value = self.nested(Self::assignment)?;
        Ok(self.node(start, Form::Assign(operator, Box::new([first, value]))))
    }

    fn binary(&mut self, loosest: usize) -> Result<Expression> {
        let (first, mut rest) = (self.nested(Self::unary)?, Vec::new());
        while let Some((operator, level)) = Binary::named(self.text(0))
            && level >= loosest
        {
            self.at += 1;
            rest.push((operator, self.nested(|parser| parser.binary(level + 1))?));
        }
        Ok(self.chain(first, rest))
    }

    fn step_operator(&mut self) -> Option<Binary> {
        let add = self.eat("++").then_some(Binary::Add);
        add.or_else(|| self.eat("--").then_some(Binary::Subtract))
    }

    fn unary(&mut self) -> Result<Expression> {
        let start = self.span();
        if let Some(operator) = self.step_operator() {
            let target = self.nested(Self::unary)?.into();
            return Ok(self.node(start, Form::Step { operator, target, gives_old: false }));
        }
        let operator = match self.text(0) {
            "+" => Unary::Plus,
            "-" => Unary::Minus,
            "!" => Unary::Not,
            "~" => Unary::Complement,
            _ => return self.postfix(),
        };
        self.at += 1;
        let operand = self.nested(Self::unary)?;
        Ok(self.node(start, Form::Unary(operator, operand.into())))
    }

    fn postfix(&mut self) -> Result<Expression> {
        let start = self.span();
        let mut base = self.primary()?;
        loop {
            let form = if let Some(operator) = self.step_operator() {
                Form::Step { operator, target: base.into(), gives_old: true }
            } else if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Form::Index(base.into(), index.into())
            } else if self.eat(".") {
                let name = self.word("a member's name")?;
                if &*name == "length" && self.eat("(") {
                    self.expect(")")?;
                    Form::Length(base.into())
                } else {
                    Form::Member(base.into(), name)
                }
            } else {
                return Ok(base);
            };
            self.deepen()?;
            base = self.node(start, form);
        }
    }

    fn primary(&mut self) -> Result<Expression> {
        let start = self.span();
        let form = if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            inner.form
        } else if self.peek(0).is_some_and(|token| token.class == Class::Number) {
            let text = self.text(0);
            self.at += 1;
            let Some((kind, bits)) = number(text) else { fail!(start, "`{text}` is not a number") };
            Form::Literal(kind, bits)
        } else if self.eat("true") {
            Form::Literal(Kind::Bool, 1)
        } else if self.eat("false") {
            Form::Literal(Kind::Bool, 0)
        } else if self.is_word(0) && self.text(self.past_type()) == "(" {
            self.call()?
        } else {
            Form::Name(self.word("an expression")?)
        };
        Ok(self.node(start, form))
    }

    fn call(&mut self) -> Result<Form> {
        let (name, lengths) = (self.word("a name")?, self.lengths()?);
        self.expect("(")?;
        if self.text(1) == ")" {
            self.eat("void");
        }
        let arguments = self.list(")", Self::assignment)?;
        if name.starts_with("atomic") {
            self.atomics.extend(arguments.first().and_then(last_name));
        }
        Ok(Form::Call(name, lengths, arguments))
    }
}

/// `b`, for `a[i].b[j]`.
fn last_name(expression: &Expression) -> Option<Name> {
    match &expression.form {
        Form::Name(name) | Form::Member(_, name) => Some(name.clone()),
        Form::Index(base, _) => last_name(base),
        _ => None,
    }
}

fn number(text: &str) -> Option<(Kind, u32)> {
    let text = text.to_ascii_lowercase();
    if !text.starts_with("0x") && text.contains(['.', 'e', 'f']) {
        let digits = text.strip_suffix('f').unwrap_or(&text);
        return Some((Kind::Float, digits.parse::<f32>().ok()?.to_bits()));
    }
    let (kind, digits) = text.strip_suffix('u').map_or((Kind::Int, &*text), |it| (Kind::Uint, it));
    let bits = match digits.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => u32::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    Some((kind, bits.ok()?))
}
