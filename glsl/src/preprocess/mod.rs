//! Obeys directives. Those that only concern a driver, such as `#extension`, are ignored.

mod condition;
mod macros;

use naga::Span;

use self::macros::Macros;
use crate::{
    Result, fail,
    lex::{Token, lex},
};

/// An `#if` whose `#endif` is yet to come.
struct Conditional {
    span: Span,
    active: bool,
    /// Whether no later branch can be active.
    decided: bool,
}

struct Preprocessor {
    macros: Macros,
    open: Vec<Conditional>,
    /// Text waits until a macro changes, since a macro's arguments may run over many lines.
    waiting: Vec<Token>,
    output: Vec<Token>,
}

pub fn preprocess(source: &str) -> Result<Vec<Token>> {
    let (lines, macros) = (lex(source)?, Macros::new(source));
    let mut preprocessor = Preprocessor { macros, open: vec![], waiting: vec![], output: vec![] };
    // A shader that names no version is most likely from the web.
    preprocessor.set_version("300", true)?;
    for definition in ["GL_FRAGMENT_PRECISION_HIGH 1", "HW_PERFORMANCE 1", "__FILE__ 0"] {
        preprocessor.predefine(definition)?;
    }
    for line in lines {
        match &line[..] {
            [hash] if hash.is("#") => {}
            [hash, name, rest @ ..] if hash.is("#") => preprocessor.directive(name, rest)?,
            _ if preprocessor.is_active() => preprocessor.waiting.extend(line),
            _ => {}
        }
    }
    if let Some(conditional) = preprocessor.open.last() {
        fail!(conditional.span, "this has no `#endif`");
    }
    preprocessor.flush()?;
    Ok(preprocessor.output)
}

impl Preprocessor {
    fn is_active(&self) -> bool {
        self.open.last().is_none_or(|conditional| conditional.active)
    }

    fn flush(&mut self) -> Result<()> {
        self.output.extend(self.macros.expand(std::mem::take(&mut self.waiting))?);
        Ok(())
    }

    fn predefine(&mut self, definition: &str) -> Result<()> {
        self.macros.define(&lex(definition)?.concat(), Span::UNDEFINED)
    }

    fn set_version(&mut self, number: &str, embedded: bool) -> Result<()> {
        self.macros.undefine("GL_ES");
        self.predefine(&format!("__VERSION__ {number}"))?;
        self.predefine(if embedded { "GL_ES 1" } else { "GL_core_profile 1" })
    }

    fn directive(&mut self, name: &Token, rest: &[Token]) -> Result<()> {
        let span = name.span;
        match (&*name.text, rest) {
            ("if" | "ifdef" | "ifndef", _) => {
                let active = self.is_active() && self.holds(name, rest)?;
                self.open.push(Conditional { span, active, decided: active || !self.is_active() });
            }
            ("elif" | "else" | "endif", _) => {
                let Some(Conditional { span, decided, .. }) = self.open.pop() else {
                    fail!(span, "this has no `#if`");
                };
                if !name.is("endif") {
                    let active = !decided && (name.is("else") || self.holds(name, rest)?);
                    self.open.push(Conditional { span, active, decided: decided || active });
                }
            }
            _ if !self.is_active() => {}
            ("define", _) => {
                self.flush()?;
                self.macros.define(rest, span)?;
            }
            ("undef", [name, ..]) => {
                self.flush()?;
                self.macros.undefine(&name.text);
            }
            ("version", [number, profile @ ..]) => {
                let embedded = number.is("100") || profile.iter().any(|word| word.is("es"));
                self.set_version(&number.text, embedded)?;
            }
            ("extension" | "pragma" | "line", _) => {}
            ("error", _) => {
                let words: Vec<_> = rest.iter().map(|token| &*token.text).collect();
                fail!(span, "#error {}", words.join(" "));
            }
            ("undef" | "version", []) => fail!(span, "this directive is incomplete"),
            (other, _) => fail!(span, "`#{other}` is not a directive of GLSL"),
        }
        Ok(())
    }

    fn holds(&mut self, directive: &Token, rest: &[Token]) -> Result<bool> {
        match (&*directive.text, rest) {
            (_, []) => fail!(directive.span, "expected a condition after this"),
            ("ifdef", [name, ..]) => Ok(self.macros.is_defined(&name.text)),
            ("ifndef", [name, ..]) => Ok(!self.macros.is_defined(&name.text)),
            _ => condition::holds(&mut self.macros, rest),
        }
    }
}
