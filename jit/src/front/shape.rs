//! naga's types, seen as sequences of scalars ("leaves").

use naga::{Handle, Scalar, ScalarKind, TypeInner, proc::TypeResolution};

use crate::{
    dsl::{Float, Scalar as _, Uint},
    ir::{Type, Value},
};

/// Values with more leaves than this stay in memory, and are copied by loops.
const MAX_SCALARS: u32 = 64;

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    /// A scalar is a vector of one.
    Vector(u32, Scalar),
    Matrix {
        columns: u32,
        rows: u32,
        scalar: Scalar,
    },
    /// An array whose length comes from its binding has a `count` of `None`.
    Array {
        element: Handle<naga::Type>,
        count: Option<u32>,
        stride: u32,
    },
    Struct(Handle<naga::Type>),
    /// A pointer, a texture or a sampler.
    Opaque,
}

/// A part of a composite, and where it starts in each of the two layouts.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub shape: Shape,
    /// As the host lays the type out.
    pub byte: u32,
    pub leaf: u32,
}

struct Known {
    shape: Shape,
    leaves: u32,
    has_array: bool,
    copy_size: u64,
    /// Levels of arrays and structures inside each other.
    depth: u32,
    members: Vec<Member>,
}

/// The shapes of one module's types.
pub(super) struct Shapes(Vec<Known>);

impl Shape {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Vector(_, scalar) | Self::Matrix { scalar, .. } => scalar,
            _ => unreachable!("naga has checked that this is a number, a vector or a matrix"),
        }
    }

    fn plain(inner: &TypeInner) -> Self {
        match *inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Self::Vector(1, scalar),
            TypeInner::Vector { size, scalar } => Self::Vector(size.into(), scalar),
            TypeInner::Matrix { columns, rows, scalar } => {
                Self::Matrix { columns: columns.into(), rows: rows.into(), scalar }
            }
            TypeInner::Array { base, size, stride } => {
                let count = match size {
                    naga::ArraySize::Constant(count) => Some(count.get()),
                    _ => None,
                };
                Self::Array { element: base, count, stride }
            }
            _ => Self::Opaque,
        }
    }
}

impl Shapes {
    pub fn new(module: &naga::Module) -> Self {
        let mut shapes = Self(Vec::with_capacity(module.types.len()));
        for (handle, ty) in module.types.iter() {
            let mut shape = Shape::plain(&ty.inner);
            if let (TypeInner::Array { size, .. }, Shape::Array { count, .. }) =
                (&ty.inner, &mut shape)
                && let Ok(naga::proc::IndexableLength::Known(known)) = size.resolve(module.to_ctx())
            {
                *count = Some(known);
            }
            let mut known = Known {
                shape,
                leaves: shapes.leaves(shape),
                has_array: shapes.has_array(shape),
                copy_size: shapes.copy_size(shape),
                depth: 0,
                members: Vec::new(),
            };
            if let Shape::Array { element, .. } = shape {
                known.depth = shapes.0[element.index()].depth + 1;
            }
            if let TypeInner::Struct { members, .. } = &ty.inner {
                known.shape = Shape::Struct(handle);
                for member in members {
                    let shape = shapes.of(member.ty);
                    known.members.push(Member { shape, byte: member.offset, leaf: known.leaves });
                    known.leaves = known.leaves.saturating_add(shapes.leaves(shape));
                    known.has_array |= shapes.has_array(shape);
                    known.copy_size = known.copy_size.saturating_add(shapes.copy_size(shape));
                    known.depth = known.depth.max(shapes.0[member.ty.index()].depth + 1);
                }
            }
            shapes.0.push(known);
        }
        shapes
    }

    pub fn of(&self, ty: Handle<naga::Type>) -> Shape {
        self.0[ty.index()].shape
    }

    pub fn resolve(&self, resolution: &TypeResolution) -> Shape {
        match resolution {
            TypeResolution::Handle(handle) => self.of(*handle),
            TypeResolution::Value(inner) => Shape::plain(inner),
        }
    }

    pub fn leaves(&self, shape: Shape) -> u32 {
        match shape {
            Shape::Vector(count, _) => count,
            Shape::Matrix { columns, rows, .. } => columns * rows,
            Shape::Array { element, count, .. } => {
                self.0[element.index()].leaves.saturating_mul(count.unwrap_or(0))
            }
            Shape::Struct(handle) => self.0[handle.index()].leaves,
            Shape::Opaque => 0,
        }
    }

    pub fn has_array(&self, shape: Shape) -> bool {
        match shape {
            Shape::Struct(handle) => self.0[handle.index()].has_array,
            _ => matches!(shape, Shape::Array { .. }),
        }
    }

    pub fn is_bulky(&self, shape: Shape) -> bool {
        self.leaves(shape) > MAX_SCALARS
    }

    /// The scalars that the code for a copy mentions: only a bulky array is copied by a loop.
    pub fn copy_size(&self, shape: Shape) -> u64 {
        match shape {
            Shape::Array { element, .. } if self.is_bulky(shape) => {
                self.0[element.index()].copy_size + 1
            }
            Shape::Struct(handle) => self.0[handle.index()].copy_size,
            _ => self.leaves(shape).into(),
        }
    }

    /// The most levels of arrays and structures that any type has.
    pub fn depth(&self) -> u32 {
        self.0.iter().map(|known| known.depth).max().unwrap_or(0)
    }

    /// How many members there are, unless the binding decides.
    pub fn count(&self, shape: Shape) -> Option<u32> {
        match shape {
            Shape::Vector(count, _) | Shape::Matrix { columns: count, .. } => Some(count),
            Shape::Array { count, .. } => count,
            Shape::Struct(handle) => Some(self.0[handle.index()].members.len() as u32),
            Shape::Opaque => Some(0),
        }
    }

    /// Outside structures, member 1 also gives the stride.
    pub fn member(&self, shape: Shape, index: u32) -> Member {
        let (shape, stride) = match shape {
            Shape::Vector(_, scalar) => (Shape::Vector(1, scalar), scalar.width.into()),
            Shape::Matrix { rows, scalar, .. } => {
                (Shape::Vector(rows, scalar), rows.next_power_of_two() * u32::from(scalar.width))
            }
            Shape::Array { element, stride, .. } => (self.of(element), stride),
            Shape::Struct(handle) => return self.0[handle.index()].members[index as usize],
            Shape::Opaque => unreachable!("naga has checked that this is a composite"),
        };
        let [byte, leaf] = [stride, self.leaves(shape)].map(|stride| stride.wrapping_mul(index));
        Member { shape, byte, leaf }
    }

    /// The scalars and vectors that make up a value, in order.
    pub fn vectors(&self, shape: Shape) -> Vec<Member> {
        let mut vectors = Vec::new();
        let mut pending = vec![Member { shape, byte: 0, leaf: 0 }];
        while let Some(whole) = pending.pop() {
            if let Shape::Vector(..) = whole.shape {
                vectors.push(whole);
                continue;
            }
            pending.extend((0..self.count(whole.shape).unwrap_or(0)).rev().map(|index| {
                let part = self.member(whole.shape, index);
                Member {
                    shape: part.shape,
                    byte: whole.byte + part.byte,
                    leaf: whole.leaf + part.leaf,
                }
            }));
        }
        vectors
    }

    pub fn scalars(&self, shape: Shape) -> Vec<Scalar> {
        let leaves = |part: Member| {
            std::iter::repeat_n(part.shape.scalar(), self.leaves(part.shape) as usize)
        };
        self.vectors(shape).into_iter().flat_map(leaves).collect()
    }
}

pub(super) fn ir_type(scalar: Scalar) -> Type {
    match scalar.kind {
        ScalarKind::Bool => Type::Bool,
        ScalarKind::Float => Type::F32,
        _ => Type::I32,
    }
}

/// Rounds the result of `f32` arithmetic, if it stands for an `f16`.
pub(super) fn narrowed(value: Value, scalar: Scalar) -> Value {
    if scalar == Scalar::F16 { Float::wrap(value).quantize_to_half().value() } else { value }
}

pub(super) fn from_word(word: Uint, scalar: Scalar) -> Value {
    word.to_value(ir_type(scalar))
}
