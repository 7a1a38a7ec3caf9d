//! A shader's syntax. Types are names here, so parsing needs no table of symbols.

use std::rc::Rc;

use naga::Span;
use rustc_hash::FxHashSet;

use crate::types::Kind;

pub type Name = Rc<str>;

pub struct Unit {
    pub items: Vec<Item>,
    /// The variables and members that atomic functions are used on. naga wants to know by the type.
    pub atomics: FxHashSet<Name>,
}

pub enum Item {
    Declaration(Declaration),
    Function(Function),
    /// Such as `layout(local_size_x = 8) in;`.
    Defaults(Qualifiers),
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Storage {
    #[default]
    Plain,
    In,
    Out,
    InOut,
    Varying,
    Uniform,
    Buffer,
    Shared,
}

#[derive(Default)]
pub struct Qualifiers {
    pub storage: Storage,
    /// `const` or `readonly`.
    pub constant: bool,
    pub interpolation: Option<naga::Interpolation>,
    pub layout: Vec<(Name, Option<Expression>)>,
}

/// An array's lengths, outermost first. An empty one comes from the initializer or the buffer.
pub type Lengths = Vec<Option<Expression>>;

pub struct TypeName {
    pub name: Name,
    /// The definition, for a struct or a block.
    pub members: Option<Vec<Declaration>>,
    pub lengths: Lengths,
    pub span: Span,
}

pub struct Declaration {
    pub qualifiers: Qualifiers,
    pub ty: TypeName,
    /// Whether the type is an interface block's, whose members are global if it has no declarator.
    pub is_block: bool,
    pub declarators: Vec<Declarator>,
}

pub struct Declarator {
    pub name: Name,
    pub lengths: Lengths,
    pub initializer: Option<Expression>,
    pub span: Span,
}

pub struct Function {
    pub result: TypeName,
    pub name: Name,
    /// Each has one declarator, whose name may be empty.
    pub parameters: Vec<Declaration>,
    pub body: Option<Vec<Statement>>,
    pub span: Span,
}

pub struct Statement {
    pub action: Action,
    pub span: Span,
}

pub enum Action {
    Declare(Box<Declaration>),
    Evaluate(Expression),
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    Switch(Expression, Vec<Case>),
    /// `for` or `while`.
    Loop(Box<Loop>),
    DoWhile(Box<Statement>, Expression),
    Break,
    Continue,
    Discard,
    Return(Option<Expression>),
}

pub struct Loop {
    pub start: Option<Statement>,
    pub condition: Option<Expression>,
    pub step: Option<Expression>,
    pub body: Statement,
}

pub struct Case {
    /// `None` for `default`.
    pub label: Option<Expression>,
    pub body: Vec<Statement>,
}

pub struct Expression {
    pub form: Form,
    pub span: Span,
}

pub enum Form {
    Literal(Kind, u32),
    Name(Name),
    Member(Box<Expression>, Name),
    Index(Box<Expression>, Box<Expression>),
    /// The `.length()` method.
    Length(Box<Expression>),
    /// A function, or the constructor of a type or of an array of it.
    Call(Name, Lengths, Vec<Expression>),
    Unary(Unary, Box<Expression>),
    /// `++` or `--`.
    Step {
        operator: Binary,
        target: Box<Expression>,
        gives_old: bool,
    },
    /// Operators that apply from left to right. It is flat so that a long sum needs no deep stack.
    Chain(Box<Expression>, Vec<(Binary, Expression)>),
    Choice(Box<[Expression; 3]>),
    Assign(Option<Binary>, Box<[Expression; 2]>),
    /// An initializer in braces.
    List(Vec<Expression>),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unary {
    Plus,
    Minus,
    Not,
    Complement,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Binary {
    Comma,
    Or,
    Xor,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Binary {
    /// From the loosest to the tightest. The comma is looser even than assignment, and apart.
    pub const LEVELS: [&[(&str, Self)]; 11] = [
        &[("||", Self::Or)],
        &[("^^", Self::Xor)],
        &[("&&", Self::And)],
        &[("|", Self::BitOr)],
        &[("^", Self::BitXor)],
        &[("&", Self::BitAnd)],
        &[("==", Self::Equal), ("!=", Self::NotEqual)],
        &[
            ("<", Self::Less),
            (">", Self::Greater),
            ("<=", Self::LessEqual),
            (">=", Self::GreaterEqual),
        ],
        &[("<<", Self::ShiftLeft), (">>", Self::ShiftRight)],
        &[("+", Self::Add), ("-", Self::Subtract)],
        &[("*", Self::Multiply), ("/", Self::Divide), ("%", Self::Remainder)],
    ];

    /// The operator that is written so, and its level.
    pub fn named(text: &str) -> Option<(Self, usize)> {
        Self::LEVELS.iter().zip(0..).find_map(|(operators, level)| {
            operators.iter().find(|(name, _)| *name == text).map(|&(_, found)| (found, level))
        })
    }

    pub fn name(self) -> &'static str {
        let mut all = Self::LEVELS.into_iter().flatten();
        all.find(|(_, operator)| *operator == self).map_or(",", |(name, _)| name)
    }

    /// `None` for a division by zero.
    pub fn on_integers(self, a: i64, b: i64) -> Option<i64> {
        Some(match self {
            Self::Comma => b,
            Self::Or => (a != 0 || b != 0).into(),
            Self::Xor => ((a != 0) != (b != 0)).into(),
            Self::And => (a != 0 && b != 0).into(),
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::BitAnd => a & b,
            Self::Equal => (a == b).into(),
            Self::NotEqual => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::Greater => (a > b).into(),
            Self::LessEqual => (a <= b).into(),
            Self::GreaterEqual => (a >= b).into(),
            Self::ShiftLeft => a << (b & 31),
            Self::ShiftRight => a >> (b & 31),
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a.checked_div(b)?,
            Self::Remainder => a.checked_rem(b)?,
        })
    }
}
