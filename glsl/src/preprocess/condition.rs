//! The arithmetic of `#if`.

use super::macros::Macros;
use crate::{
    Result,
    ast::{Binary, Expression, Form, Unary},
    fail,
    lex::{Class, Token},
    parse,
    types::Kind,
};

pub fn holds(macros: &mut Macros, mut tokens: &[Token]) -> Result<bool> {
    let mut answered = Vec::new();
    while let [first, rest @ ..] = tokens {
        let (name, rest) = match rest {
            [open, name, close, rest @ ..]
                if first.is("defined") && open.is("(") && close.is(")") =>
            {
                (Some(name), rest)
            }
            [name, rest @ ..] if first.is("defined") => (Some(name), rest),
            _ => (None, rest),
        };
        answered.push(name.map_or(first.clone(), |name| {
            let text = if macros.is_defined(&name.text) { "1" } else { "0" }.into();
            Token { class: Class::Number, text, ..first.clone() }
        }));
        tokens = rest;
    }
    let expanded = macros.expand(answered)?;
    Ok(!expanded.is_empty() && evaluate(&parse::lone_expression(&expanded)?)? != 0)
}

fn evaluate(expression: &Expression) -> Result<i64> {
    Ok(match &expression.form {
        Form::Literal(Kind::Int | Kind::Uint | Kind::Bool, bits) => (*bits).into(),
        Form::Name(_) => 0,
        Form::Unary(Unary::Plus, operand) => evaluate(operand)?,
        Form::Unary(Unary::Minus, operand) => evaluate(operand)?.wrapping_neg(),
        Form::Unary(Unary::Not, operand) => (evaluate(operand)? == 0).into(),
        Form::Unary(Unary::Complement, operand) => !evaluate(operand)?,
        Form::Chain(first, rest) => rest.iter().try_fold(evaluate(first)?, apply)?,
        _ => fail!(expression.span, "a condition can have only integers and their operators"),
    })
}

fn apply(left: i64, (operator, operand): &(Binary, Expression)) -> Result<i64> {
    match (operator, left != 0) {
        (Binary::And, false) => return Ok(0),
        (Binary::Or, true) => return Ok(1),
        _ => {}
    }
    let right = evaluate(operand)?;
    match operator.on_integers(left, right) {
        Some(result) => Ok(result),
        None => fail!(operand.span, "this divides by zero"),
    }
}
