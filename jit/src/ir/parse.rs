//! Reads the text form that `print` writes. Values and labels may have any names, and `;` starts
//! a comment. An operand such as `7`, `0.5` or `true` stands for a constant that comes first in the
//! function.

use std::{collections::VecDeque, str::FromStr};

use rustc_hash::FxHashMap;

use super::{
    Access, Atomic, AtomicOp, End, Function, Inst, Label, Lanes, Node, Op, Region, Span, Type,
    Value, Values,
};

/// Deeper regions are refused, so that text can't overflow the stack.
const MAX_DEPTH: usize = 256;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

type Parsed<T> = Result<T, String>;

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut parser = Parser {
            lines: text.lines(),
            line: 0,
            words: VecDeque::new(),
            function: Self::new("", Lanes::Free),
            values: FxHashMap::default(),
            literals: Vec::new(),
            labels: [("L0", Label::RETURN)].into_iter().collect(),
        };
        match parser.function() {
            Ok(()) => Ok(parser.function),
            Err(message) => Err(ParseError { line: parser.line, message }),
        }
    }
}

struct Parser<'t> {
    lines: std::str::Lines<'t>,
    line: usize,
    /// What is left of the current line.
    words: VecDeque<&'t str>,
    function: Function,
    values: FxHashMap<&'t str, Value>,
    literals: Vec<Node>,
    labels: FxHashMap<&'t str, Label>,
}

impl<'t> Parser<'t> {
    fn end_of_line(&self) -> Parsed<()> {
        self.words.front().map_or(Ok(()), |word| Err(format!("unexpected `{word}`")))
    }

    fn next_line(&mut self) -> Parsed<()> {
        self.end_of_line()?;
        while self.words.is_empty() {
            let line = self.lines.next().ok_or("the text ends too soon")?;
            self.line += 1;
            self.words = line.split(';').next().unwrap_or_default().split_whitespace().collect();
        }
        Ok(())
    }

    fn word(&mut self) -> Parsed<&'t str> {
        Ok(self.words.pop_front().ok_or("the line ends too soon")?)
    }

    fn take_if(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'t str> {
        self.words.pop_front_if(|word| wanted(word))
    }

    fn accept(&mut self, keyword: &str) -> bool {
        self.take_if(|word| word == keyword).is_some()
    }

    fn expect(&mut self, keyword: &str) -> Parsed<()> {
        self.accept(keyword).then_some(()).ok_or_else(|| format!("expected `{keyword}`"))
    }

    fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        number(self.word()?)
    }

    fn function(&mut self) -> Parsed<()> {
        self.next_line()?;
        self.expect("function")?;
        self.function.name = self.word()?.into();
        if self.accept("lanes") {
            self.function.lanes = Lanes::Fixed(self.number()?);
        } else if self.accept("workgroup") {
            self.function.lanes = Lanes::Workgroup(self.number()?);
        }
        if self.accept("scratch") {
            self.function.scratch = self.number()?;
        }
        if self.accept("data") {
            while let Some(word) = self.take_if(|word| word != "{") {
                self.function.data.push(number(word)?);
            }
        }
        self.function.body = *self.region(0)?;
        self.function.body.nodes.splice(..0, self.literals.drain(..));
        // Only comments may follow.
        let _ = self.next_line();
        self.end_of_line()
    }

    fn region(&mut self, depth: usize) -> Parsed<Box<Region>> {
        if depth > MAX_DEPTH {
            return Err(format!("regions nest more than {MAX_DEPTH} deep"));
        }
        self.expect("{")?;
        let mut nodes = Vec::new();
        let end = loop {
            self.next_line()?;
            if self.accept("jump") {
                let name = self.word()?;
                let label = *self.labels.get(name).ok_or(format!("unknown label `{name}`"))?;
                break End { label, args: self.uses()?, body: None };
            } else if self.accept("loop") {
                let label = self.label()?;
                self.expect("=")?;
                break End { label, args: self.uses()?, body: Some(self.region(depth + 1)?) };
            } else if self.accept("scope") {
                nodes.push(Node::Scope(self.label()?, self.region(depth + 1)?));
            } else if self.accept("if") {
                let [condition] = self.uses()?[..] else {
                    return Err("`if` takes one condition".into());
                };
                nodes.push(Node::If(condition, self.region(depth + 1)?));
            } else {
                nodes.push(Node::Inst(self.inst()?));
            }
        };
        self.next_line()?;
        self.expect("}")?;
        Ok(Box::new(Region { nodes, end }))
    }

    fn label(&mut self) -> Parsed<Label> {
        let name = self.word()?;
        let mut params = Values::new();
        while let Some((name, ty)) = self.definition()? {
            let param = Inst { op: Op::Param, ty, args: Values::new(), span: Span::default() };
            params.push(self.define(name, param));
        }
        let label = self.function.params.push(params);
        self.labels.insert(name, label);
        Ok(label)
    }

    fn definition(&mut self) -> Parsed<Option<(&'t str, Type)>> {
        let Some(name) = self.take_if(|word| word.ends_with(':')) else { return Ok(None) };
        Ok(Some((name.trim_end_matches(':'), named(&Type::NAMES, self.word()?)?)))
    }

    fn define(&mut self, name: &'t str, inst: Inst) -> Value {
        let value = self.function.insts.push(inst);
        self.values.insert(name, value);
        value
    }

    fn uses(&mut self) -> Parsed<Values> {
        let mut values = Values::new();
        while let Some(name) = self.take_if(|word| !word.contains(['{', '=', '@'])) {
            let value = self.values.get(name).copied().or_else(|| self.literal(name));
            values.push(value.ok_or_else(|| format!("unknown value `{name}`"))?);
        }
        Ok(values)
    }

    fn literal(&mut self, word: &'t str) -> Option<Value> {
        let ty = if word.contains('.') { Type::F32 } else { Type::I32 };
        let (ty, bits) = match word.parse::<bool>() {
            Ok(bit) => (Type::Bool, bit.into()),
            Err(_) => (ty, constant(word, ty).ok()?),
        };
        let inst = Inst { op: Op::Const(bits), ty, args: Values::new(), span: Span::default() };
        let value = self.define(word, inst);
        self.literals.push(Node::Inst(value));
        Some(value)
    }

    fn inst(&mut self) -> Parsed<Value> {
        let (name, ty) = self.definition()?.unwrap_or(("", Type::Unit));
        if ty != Type::Unit {
            self.expect("=")?;
        }
        let mut op = match self.word()? {
            "const" => Op::Const(constant(self.word()?, ty)?),
            "scratch" => Op::Scratch(self.number()?),
            "data" => Op::Data(self.number()?),
            "array" => Op::Array(self.number()?),
            "quad" => Op::Quad(self.number()?),
            "word" => Op::Word(self.number()?),
            "load" => Op::Load(Access::WORD),
            "store" => Op::Store(Access::WORD),
            "toggle" => Op::Toggle(Access::WORD),
            "atomic" => {
                let op = named(&AtomicOp::ALL.map(|op| (op, op.name())), self.word()?)?;
                Op::Atomic(Atomic { op, shared: false, once: false })
            }
            plain => named(Op::PLAIN, plain)?,
        };
        let args = self.uses()?;
        while let Some((key, value)) =
            self.take_if(|word| word.contains('=')).and_then(|word| word.split_once('='))
        {
            set_attribute(&mut op, key, value)?;
        }
        let span = match self.take_if(|word| word.starts_with('@')) {
            Some(word) => {
                let (start, end) = word[1..].split_once("..").ok_or("a span is `@start..end`")?;
                Span { start: number(start)?, end: number(end)? }
            }
            None => Span::default(),
        };
        Ok(self.define(name, Inst { op, ty, args, span }))
    }
}

fn set_attribute(op: &mut Op, key: &str, value: &str) -> Parsed<()> {
    let flag = value != "0";
    match (op, key) {
        (Op::Atomic(atomic), "shared") => atomic.shared = flag,
        (Op::Atomic(atomic), "once") => atomic.once = flag,
        (Op::Load(access) | Op::Store(access) | Op::Toggle(access), _) => match key {
            "size" => access.size = number(value)?,
            "count" => access.count = number(value)?,
            "at" => access.displacement = number(value)?,
            "stride" => access.stride = number(value)?,
            "constant" => access.constant = flag,
            "streams" => access.streams = flag,
            "seldom" => access.seldom = flag,
            _ => return Err(format!("unknown attribute `{key}`")),
        },
        _ => return Err(format!("unknown attribute `{key}`")),
    }
    Ok(())
}

fn named<T: Copy>(names: &[(T, impl AsRef<str>)], word: &str) -> Parsed<T> {
    let found = names.iter().find(|(_, name)| name.as_ref() == word);
    found.map(|&(item, _)| item).ok_or_else(|| format!("unknown word `{word}`"))
}

fn number<T: TryFrom<i128>>(word: &str) -> Parsed<T> {
    let parsed = match word.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => word.parse(),
    };
    parsed.ok().and_then(|value| value.try_into().ok()).ok_or(format!("bad number `{word}`"))
}

fn constant(word: &str, ty: Type) -> Parsed<u64> {
    match ty {
        Type::F32 if !word.starts_with("0x") => {
            Ok(word.parse::<f32>().map_err(|_| format!("bad number `{word}`"))?.to_bits().into())
        }
        Type::I64 => Ok(number::<i128>(word)? as u64),
        Type::Bool => Ok((number::<u8>(word)? != 0).into()),
        _ => Ok(number(word).or_else(|_| number(word).map(i32::cast_unsigned))?.into()),
    }
}
