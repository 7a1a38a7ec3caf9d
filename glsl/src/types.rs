//! GLSL's types.

use std::{fmt, rc::Rc};

use naga::ImageDimension;

use crate::ast::Name;

/// In the order in which numbers convert without being asked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Kind {
    Bool,
    Int,
    Uint,
    Float,
}

/// A scalar, a vector, which is one column, or a matrix.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Shape {
    pub kind: Kind,
    pub rows: u32,
    pub columns: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Numeric(Shape),
    Array(Rc<Type>, Option<u32>),
    Struct(Struct),
    /// Such as `sampler2D`: a texture and its sampler.
    Sampled(ImageDimension),
    Texture(ImageDimension),
    Sampler,
}

/// Equal only to itself.
#[derive(Clone)]
pub struct Struct(pub Rc<Definition>);

pub struct Definition {
    pub name: Name,
    pub members: Vec<(Name, Type)>,
    leaves: u64,
    depth: u32,
}

const KINDS: [(Kind, &str, &str); 4] = [
    (Kind::Bool, "bool", "bvec"),
    (Kind::Int, "int", "ivec"),
    (Kind::Uint, "uint", "uvec"),
    (Kind::Float, "float", "vec"),
];

const DIMENSIONS: [(ImageDimension, &str); 3] =
    [(ImageDimension::D2, "2D"), (ImageDimension::D3, "3D"), (ImageDimension::Cube, "Cube")];

impl Kind {
    pub fn scalar(self) -> Type {
        self.vector(1)
    }

    pub fn vector(self, rows: u32) -> Type {
        Type::Numeric(Shape { kind: self, rows, columns: 1 })
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Uint)
    }

    pub fn widens_to(self, other: Self) -> bool {
        self == other || (self != Self::Bool && self < other)
    }

    pub fn to_naga(self) -> naga::Scalar {
        match self {
            Self::Bool => naga::Scalar::BOOL,
            Self::Int => naga::Scalar::I32,
            Self::Uint => naga::Scalar::U32,
            Self::Float => naga::Scalar::F32,
        }
    }
}

impl Shape {
    pub fn is_scalar(self) -> bool {
        self.rows == 1
    }

    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }
}

impl Type {
    pub fn matrix(columns: u32, rows: u32) -> Self {
        Self::Numeric(Shape { kind: Kind::Float, rows, columns })
    }

    pub fn structure(name: Name, members: Vec<(Name, Self)>) -> Self {
        let leaves = members.iter().map(|(_, ty)| ty.leaves()).fold(0, u64::saturating_add);
        let depth = members.iter().map(|(_, ty)| ty.depth() + 1).max().unwrap_or(1);
        Self::Struct(Struct(Rc::new(Definition { name, members, leaves, depth })))
    }

    /// The built-in type of that name.
    pub fn named(name: &str) -> Option<Self> {
        let size = |digit: &str| ["2", "3", "4"].iter().zip(2..).find(|(text, _)| **text == digit);
        let size = |digit: &str| size(digit).map(|(_, size)| size);
        let dimension = |prefix: &str| {
            let suffix = name.strip_prefix(prefix)?;
            DIMENSIONS.iter().find(|(_, known)| *known == suffix).map(|&(dimension, _)| dimension)
        };
        if let Some(sizes) = name.strip_prefix("mat") {
            let (columns, rows) = sizes.split_once('x').unwrap_or((sizes, sizes));
            return Some(Self::matrix(size(columns)?, size(rows)?));
        }
        let numeric = KINDS.iter().find_map(|&(kind, scalar, vector)| {
            Some(kind.vector(if name == scalar { 1 } else { size(name.strip_prefix(vector)?)? }))
        });
        match name {
            "void" => Some(Self::Void),
            "sampler" => Some(Self::Sampler),
            _ => numeric
                .or_else(|| dimension("sampler").map(Self::Sampled))
                .or_else(|| dimension("texture").map(Self::Texture)),
        }
    }

    pub fn shape(&self) -> Option<Shape> {
        match self {
            Self::Numeric(shape) => Some(*shape),
            _ => None,
        }
    }

    pub fn is_resource(&self) -> bool {
        matches!(self, Self::Sampled(_) | Self::Texture(_) | Self::Sampler)
    }

    /// Whether a variable can hold it.
    pub fn is_data(&self) -> bool {
        match self {
            Self::Numeric(_) => true,
            Self::Array(element, length) => length.is_some() && element.is_data(),
            // Only a block's last member can be otherwise.
            Self::Struct(Struct(it)) => it.members.last().is_some_and(|(_, ty)| ty.is_data()),
            _ => false,
        }
    }

    pub fn widens_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numeric(from), Self::Numeric(to)) => {
                Shape { kind: to.kind, ..*from } == *to && from.kind.widens_to(to.kind)
            }
            _ => self == other,
        }
    }

    /// How many components, columns, elements or members it has.
    pub fn count(&self) -> Option<u32> {
        match self {
            Self::Numeric(shape) if shape.is_scalar() => None,
            Self::Numeric(shape) => {
                Some(if shape.is_matrix() { shape.columns } else { shape.rows })
            }
            Self::Array(_, length) => *length,
            Self::Struct(Struct(it)) => Some(it.members.len() as u32),
            _ => None,
        }
    }

    /// The type of one of the things that [`Self::count`] counts.
    pub fn part(&self, index: u32) -> Self {
        match self {
            Self::Numeric(shape) => {
                shape.kind.vector(if shape.is_matrix() { shape.rows } else { 1 })
            }
            Self::Array(element, _) => Self::clone(element),
            Self::Struct(Struct(it)) => it.members[index as usize].1.clone(),
            _ => Self::Void,
        }
    }

    pub fn members(&self) -> &[(Name, Self)] {
        match self {
            Self::Struct(Struct(it)) => &it.members,
            _ => &[],
        }
    }

    /// How many scalars it has.
    pub fn leaves(&self) -> u64 {
        match self {
            Self::Numeric(shape) => (shape.rows * shape.columns).into(),
            Self::Array(element, length) => {
                element.leaves().saturating_mul(length.unwrap_or(1).into())
            }
            Self::Struct(Struct(it)) => it.leaves,
            _ => 0,
        }
    }

    /// How many scalars come before a part.
    pub fn leaves_before(&self, index: u32) -> u64 {
        match self {
            Self::Struct(_) => {
                self.members()[..index as usize].iter().map(|it| it.1.leaves()).sum()
            }
            _ => self.part(0).leaves() * u64::from(index),
        }
    }

    pub fn depth(&self) -> u32 {
        match self {
            Self::Array(element, _) => element.depth() + 1,
            Self::Struct(Struct(it)) => it.depth,
            _ => 0,
        }
    }
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Struct {}

impl std::hash::Hash for Struct {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let suffix = |dimension: &ImageDimension| {
            DIMENSIONS.iter().find(|(known, _)| known == dimension).map_or("", |(_, name)| name)
        };
        match self {
            Self::Void => out.write_str("void"),
            &Self::Numeric(Shape { kind, rows, columns }) => match (columns, rows) {
                (1, 1) => out.write_str(KINDS[kind as usize].1),
                (1, _) => write!(out, "{}{rows}", KINDS[kind as usize].2),
                _ if columns == rows => write!(out, "mat{columns}"),
                _ => write!(out, "mat{columns}x{rows}"),
            },
            Self::Array(element, Some(length)) => write!(out, "{element}[{length}]"),
            Self::Array(element, None) => write!(out, "{element}[]"),
            Self::Struct(Struct(it)) => out.write_str(&it.name),
            Self::Sampled(dimension) => write!(out, "sampler{}", suffix(dimension)),
            Self::Texture(dimension) => write!(out, "texture{}", suffix(dimension)),
            Self::Sampler => out.write_str("sampler"),
        }
    }
}
