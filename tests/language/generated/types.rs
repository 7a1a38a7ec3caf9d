//! The types of generated programs.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool,
    U32,
    I32,
    F32,
    F16,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    /// A scalar is a vector of one.
    Vector(Scalar, u32),
    /// Columns and rows of `f32`.
    Matrix(u32, u32),
    Array(Box<Type>, u32),
    /// Its name, and the types of the members `m0`, `m1` and so on.
    Struct(String, Vec<Type>),
}

pub const BOOL: Type = Type::Vector(Scalar::Bool, 1);
pub const U32: Type = Type::Vector(Scalar::U32, 1);

impl Type {
    pub fn array(self, length: u32) -> Self {
        Self::Array(Box::new(self), length)
    }

    /// The type and count of what an index selects.
    pub fn elements(&self) -> Option<(Self, u32)> {
        match *self {
            Self::Vector(_, 1) | Self::Struct(..) => None,
            Self::Vector(scalar, size) => Some((Self::Vector(scalar, 1), size)),
            Self::Matrix(columns, rows) => Some((Self::Vector(Scalar::F32, rows), columns)),
            Self::Array(ref element, length) => Some((Self::clone(element), length)),
        }
    }

    /// The arguments of its constructor. A scalar has none.
    pub fn parts(&self) -> Vec<Self> {
        match (self, self.elements()) {
            (Self::Struct(_, members), _) => members.clone(),
            (_, Some((element, count))) => vec![element; count as usize],
            (_, None) => Vec::new(),
        }
    }

    /// Whether `part` is this type or lies anywhere inside it.
    pub fn contains(&self, part: &Self) -> bool {
        match self {
            _ if self == part => true,
            Self::Struct(_, members) => members.iter().any(|member| member.contains(part)),
            _ => self.elements().is_some_and(|(element, _)| element.contains(part)),
        }
    }

    /// Whether it is too long to spell out, so that loops fill and read it.
    pub fn is_large(&self) -> bool {
        matches!(self, Self::Array(_, 9..))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Bool => "bool",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::F32 => "f32",
            Self::F16 => "f16",
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Vector(scalar, 1) => write!(formatter, "{scalar}"),
            Self::Vector(scalar, size) => write!(formatter, "vec{size}<{scalar}>"),
            Self::Matrix(columns, rows) => write!(formatter, "mat{columns}x{rows}<f32>"),
            Self::Array(element, length) => write!(formatter, "array<{element}, {length}>"),
            Self::Struct(name, _) => formatter.write_str(name),
        }
    }
}
