//! From tokens to syntax, by recursive descent.

mod declaration;
mod expression;
mod statement;

use naga::Span;
use rustc_hash::FxHashSet;

use crate::{
    Result,
    ast::{Expression, Name, Unit},
    fail,
    lex::{Class, Token},
};

/// How deep the syntax may be. Everything that walks it recurses.
const MAX_DEPTH: usize = 256;

pub fn unit(tokens: &[Token]) -> Result<Unit> {
    let mut parser = Parser::new(tokens);
    let mut items = Vec::new();
    while parser.peek(0).is_some() {
        items.extend(parser.item()?);
    }
    Ok(Unit { items, atomics: parser.atomics })
}

pub fn lone_expression(tokens: &[Token]) -> Result<Expression> {
    let mut parser = Parser::new(tokens);
    let expression = parser.expression()?;
    match parser.peek(0) {
        Some(_) => parser.expected("the end of the line"),
        None => Ok(expression),
    }
}

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    depth: usize,
    atomics: FxHashSet<Name>,
}

impl<'a> Parser<'a> {
    fn new(tokens: &'a [Token]) -> Self {
        Self { tokens, at: 0, depth: 0, atomics: FxHashSet::default() }
    }

    fn peek(&self, ahead: usize) -> Option<&'a Token> {
        self.tokens.get(self.at + ahead)
    }

    /// Empty at the end.
    fn text(&self, ahead: usize) -> &'a str {
        self.peek(ahead).map_or("", |token| &token.text)
    }

    fn is_word(&self, ahead: usize) -> bool {
        self.peek(ahead).is_some_and(|token| token.class == Class::Word)
    }

    /// The next token's, or the last one's.
    fn span(&self) -> Span {
        self.peek(0).or(self.tokens.last()).map_or(Span::UNDEFINED, |token| token.span)
    }

    /// From `start` to the last token taken.
    fn since(&self, mut start: Span) -> Span {
        start.subsume(self.tokens[..self.at].last().map_or(start, |token| token.span));
        start
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.text(0) == text;
        self.at += usize::from(found);
        found
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        match self.peek(0) {
            Some(token) => fail!(token.span, "expected {what}, found `{}`", token.text),
            None => fail!(self.span(), "expected {what} after this"),
        }
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn word(&mut self, what: &str) -> Result<Name> {
        let Some(Token { class: Class::Word, text, .. }) = self.peek(0) else {
            return self.expected(what);
        };
        self.at += 1;
        Ok(text.clone())
    }

    /// Items between commas, up to and with `close`.
    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.text(0) != close && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            fail!(self.span(), "this is nested too deeply");
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.depth;
        self.deepen()?;
        let result = parse(self);
        self.depth = outer;
        result
    }

    /// How far ahead the token is that follows a word and any brackets after it.
    fn past_type(&self) -> usize {
        let (mut ahead, mut open) = (1, 0usize);
        loop {
            match (self.text(ahead), open) {
                ("[", _) => open += 1,
                ("", _) | (_, 0) => return ahead,
                ("]", _) => open -= 1,
                _ => {}
            }
            ahead += 1;
        }
    }
}
