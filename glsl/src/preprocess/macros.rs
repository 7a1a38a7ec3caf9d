//! Defines and expands macros. What a macro's body gives has the span of the macro's use.

use std::rc::Rc;

use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Result, fail,
    lex::{Class, Token, lex},
};

/// How many tokens expansion may handle. A few lines of macros can ask for billions.
const MAX_WORK: usize = 4_000_000;
/// How deeply macros may be used in each other's arguments.
const MAX_DEPTH: usize = 200;

struct Macro {
    /// The position of each.
    parameters: Option<FxHashMap<Rc<str>, usize>>,
    body: Vec<Token>,
}

#[derive(Clone)]
struct Piece {
    token: Token,
    /// A macro's name that was met inside the macro itself, and so is never expanded.
    spent: bool,
}

enum Item {
    Piece(Piece),
    EndOf(Rc<str>),
}

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Rc<str>, Rc<Macro>>,
    expanding: FxHashSet<Rc<str>>,
    work: usize,
    /// For `__LINE__`.
    line_ends: Vec<usize>,
}

impl Macros {
    pub fn new(source: &str) -> Self {
        let line_ends = source.match_indices('\n').map(|(at, _)| at).collect();
        Self { line_ends, ..Self::default() }
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    /// `tokens` are what follows `#define`.
    pub fn define(&mut self, tokens: &[Token], span: Span) -> Result<()> {
        let [name @ Token { class: Class::Word, .. }, rest @ ..] = tokens else {
            fail!(span, "expected a macro's name after this");
        };
        let definition = match rest {
            [open, rest @ ..] if open.is("(") && !open.after_space => {
                let Some(close) = rest.iter().position(|token| token.is(")")) else {
                    fail!(open.span, "this has no `)`");
                };
                let names = rest[..close].iter().filter(|token| !token.is(","));
                let parameters = names.map(|name| name.text.clone()).zip(0..).collect();
                Macro { parameters: Some(parameters), body: rest[close + 1..].to_vec() }
            }
            _ => Macro { parameters: None, body: rest.to_vec() },
        };
        self.defined.insert(name.text.clone(), Rc::new(definition));
        Ok(())
    }

    pub fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>> {
        let pieces = tokens.into_iter().map(|token| Piece { token, spent: false }).collect();
        Ok(self.scan(pieces, 0)?.into_iter().map(|piece| self.with_line(piece.token)).collect())
    }

    fn with_line(&self, token: Token) -> Token {
        let Some(bytes) = token.span.to_range().filter(|_| token.is("__LINE__")) else {
            return token;
        };
        let line = 1 + self.line_ends.partition_point(|&end| end < bytes.start);
        Token { class: Class::Number, text: line.to_string().into(), ..token }
    }

    fn charge(&mut self, tokens: usize, span: Span) -> Result<()> {
        self.work += tokens;
        if self.work > MAX_WORK {
            fail!(span, "macros make the shader too long");
        }
        Ok(())
    }

    fn scan(&mut self, pieces: Vec<Piece>, depth: usize) -> Result<Vec<Piece>> {
        // The next item is the last, so that an expansion can be put back to be scanned again.
        let mut input: Vec<_> = pieces.into_iter().rev().map(Item::Piece).collect();
        let mut output = Vec::new();
        while let Some(piece) = self.next(&mut input) {
            let name = &piece.token;
            let definition = self.defined.get(&name.text).filter(|_| !piece.spent).cloned();
            let Some(definition) = definition else {
                output.push(piece);
                continue;
            };
            let (arguments, span) = match &definition.parameters {
                None => (Vec::new(), name.span),
                Some(parameters) => match self.next(&mut input) {
                    Some(open) if open.token.is("(") => {
                        self.arguments(&mut input, name, parameters.len())?
                    }
                    other => {
                        input.extend(other.map(Item::Piece));
                        output.push(piece);
                        continue;
                    }
                },
            };
            if depth == MAX_DEPTH {
                fail!(span, "macros are nested too deeply");
            }
            let expansion = self.substitute(&definition, &arguments, span, depth)?;
            self.expanding.insert(name.text.clone());
            input.push(Item::EndOf(name.text.clone()));
            input.extend(expansion.into_iter().rev().map(Item::Piece));
        }
        Ok(output)
    }

    fn next(&mut self, input: &mut Vec<Item>) -> Option<Piece> {
        loop {
            match input.pop()? {
                Item::EndOf(name) => self.expanding.remove(&name),
                Item::Piece(Piece { token, spent }) => {
                    let spent = spent || self.expanding.contains(&token.text);
                    return Some(Piece { token, spent });
                }
            };
        }
    }

    /// What follows a `(`, and the span of the whole use.
    fn arguments(
        &mut self,
        input: &mut Vec<Item>,
        name: &Token,
        wanted: usize,
    ) -> Result<(Vec<Vec<Piece>>, Span)> {
        let (mut arguments, mut argument, mut open) = (Vec::new(), Vec::new(), 0usize);
        let mut span = name.span;
        loop {
            let Some(piece) = self.next(input) else { fail!(name.span, "this has no `)`") };
            self.charge(1, name.span)?;
            span.subsume(piece.token.span);
            match (&*piece.token.text, open) {
                (")", 0) => break,
                (",", 0) => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                ("(", _) => open += 1,
                (")", _) => open -= 1,
                _ => {}
            }
            argument.push(piece);
        }
        if wanted > 0 || !argument.is_empty() {
            arguments.push(argument);
        }
        if arguments.len() != wanted {
            fail!(span, "`{}` takes {wanted} arguments, and has {}", name.text, arguments.len());
        }
        Ok((arguments, span))
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Piece>],
        span: Span,
        depth: usize,
    ) -> Result<Vec<Piece>> {
        let body = &definition.body;
        let is_paste = |at: usize| body.get(at).is_some_and(|token| token.is("##"));
        let mut output: Vec<Piece> = Vec::new();
        // Whether there is something on the left of a `##`: an argument may be empty.
        let mut joinable = false;
        self.charge(body.len() + 1, span)?;
        for (at, token) in body.iter().enumerate().filter(|&(at, _)| !is_paste(at)) {
            let joins = is_paste(at.wrapping_sub(1));
            let position = definition.parameters.as_ref().and_then(|all| all.get(&token.text));
            let mut pieces = match position.and_then(|&position| arguments.get(position)) {
                Some(argument) => {
                    self.charge(argument.len(), span)?;
                    match joins || is_paste(at + 1) {
                        true => argument.clone(),
                        false => self.scan(argument.clone(), depth + 1)?,
                    }
                }
                None => vec![Piece { token: Token { span, ..token.clone() }, spent: false }],
            };
            if let (true, Some(right)) = (joins && joinable, pieces.first_mut())
                && let Some(left) = output.pop()
            {
                *right = Piece { token: paste(&left.token, &right.token, span)?, spent: false };
                self.charge(right.token.text.len(), span)?;
            }
            joinable = !pieces.is_empty() || (joins && joinable);
            output.append(&mut pieces);
        }
        Ok(output)
    }
}

fn paste(left: &Token, right: &Token, span: Span) -> Result<Token> {
    let text = format!("{}{}", left.text, right.text);
    match &lex(&text).unwrap_or_default().concat()[..] {
        [token] => Ok(Token { span, ..token.clone() }),
        _ => fail!(span, "`##` makes `{text}`, which is not one token"),
    }
}
