//! From text to lines of tokens, without comments or line continuations.

use std::rc::Rc;

use naga::Span;

use crate::{Result, fail};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Word,
    Number,
    /// An operator, or a stray character that only the parser may object to: `#if 0` can hide it.
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub class: Class,
    pub text: Rc<str>,
    pub span: Span,
    /// Tells `#define F(x)` from `#define F (x)`.
    pub after_space: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

const LONG_MARKS: [&str; 22] = [
    "<<=", ">>=", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=", "##",
];

/// Keeps `##` from doubling a name without end.
const MAX_TOKEN_BYTES: usize = 1024;

pub fn lex(source: &str) -> Result<Vec<Vec<Token>>> {
    if u32::try_from(source.len()).is_err() {
        fail!(Span::UNDEFINED, "the shader is longer than 4 GiB");
    }
    let (text, origins) = splice(source);
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    let (mut at, mut after_space) = (0, true);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let span = |length: usize| Span::new(origins[at], origins[at + length - 1] + 1);
        let (class, length) = if rest.starts_with("//") {
            (None, rest.find(['\n', '\r']).unwrap_or(rest.len()))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let Some(end) = comment.find("*/") else { fail!(span(2), "this comment never ends") };
            (None, end + 4)
        } else if first.is_whitespace() || first == '\u{feff}' {
            (None, first.len_utf8())
        } else {
            let (class, length) = token(rest, first);
            (Some(class), length)
        };
        if let Some(class) = class {
            if length > MAX_TOKEN_BYTES {
                fail!(span(length), "this is longer than {MAX_TOKEN_BYTES} characters");
            }
            line.push(Token {
                class,
                text: rest[..length].into(),
                span: span(length),
                after_space,
            });
        } else if matches!(first, '\n' | '\r') {
            lines.push(std::mem::take(&mut line));
        }
        (at, after_space) = (at + length, class.is_none());
    }
    lines.push(line);
    Ok(lines)
}

/// The text with its continued lines joined, and where in the source each of its bytes was.
fn splice(source: &str) -> (String, Vec<u32>) {
    let (mut text, mut origins, mut start) = (String::new(), Vec::new(), 0);
    for line in source.split_inclusive('\n') {
        let kept = line.trim_end_matches(['\n', '\r']).strip_suffix('\\').unwrap_or(line);
        text.push_str(kept);
        origins.extend(start..start + kept.len() as u32);
        start += line.len() as u32;
    }
    (text, origins)
}

/// The class and the length of the token that `text` starts with.
fn token(text: &str, first: char) -> (Class, usize) {
    let bytes = text.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let end = |goes_on: &dyn Fn(usize) -> bool| {
        (1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len())
    };
    match bytes {
        [b'0', b'x' | b'X', ..] => (Class::Number, end(&|at| in_word(bytes[at]))),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let goes_on = |at: usize| match bytes[at] {
                b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E'),
                byte => byte == b'.' || in_word(byte),
            };
            (Class::Number, end(&goes_on))
        }
        _ if in_word(bytes[0]) => (Class::Word, end(&|at| in_word(bytes[at]))),
        _ => {
            let long = LONG_MARKS.iter().find(|mark| text.starts_with(**mark));
            (Class::Mark, long.map_or(first.len_utf8(), |mark| mark.len()))
        }
    }
}
