//! naga's types, which unlike GLSL's have a memory layout in them.

use naga::{ArraySize, Handle, ImageClass, ScalarKind, Span, StructMember, TypeInner, VectorSize};

use super::Lowering;
use crate::{
    Result, fail,
    types::{Kind, Shape, Type},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Values, and variables that only one invocation sees. In the others a `bool` is a `uint`.
    Private,
    Std140,
    Std430,
}

#[derive(Clone, Copy)]
pub struct Laid {
    pub handle: Handle<naga::Type>,
    size: u32,
    alignment: u32,
}

impl Layout {
    pub fn stored(self, shape: Shape) -> Shape {
        match (self, shape.kind) {
            (Self::Std140 | Self::Std430, Kind::Bool) => Shape { kind: Kind::Uint, ..shape },
            _ => shape,
        }
    }
}

pub fn vector_size(rows: u32) -> VectorSize {
    match rows {
        2 => VectorSize::Bi,
        3 => VectorSize::Tri,
        _ => VectorSize::Quad,
    }
}

impl Lowering<'_> {
    pub(super) fn naga_type(&mut self, ty: &Type) -> Result<Handle<naga::Type>> {
        Ok(self.lay_out(ty, Layout::Private, false)?.handle)
    }

    pub(super) fn lay_out(&mut self, ty: &Type, layout: Layout, atomic: bool) -> Result<Laid> {
        let key = (ty.clone(), layout, atomic && layout == Layout::Std430);
        if let Some(&laid) = self.types.get(&key) {
            return Ok(laid);
        }
        let least_alignment = if layout == Layout::Std140 { 16 } else { 4 };
        let (inner, size, alignment) = match ty {
            Type::Numeric(Shape { rows: 2, columns: 2.., .. }) if layout == Layout::Std140 => {
                fail!(self.span, "`{ty}` is not supported in a std140 block");
            }
            &Type::Numeric(shape) => numeric(layout.stored(shape), key.2),
            Type::Array(element, length) => {
                let element = self.lay_out(element, layout, atomic)?;
                let alignment = element.alignment.max(least_alignment);
                let stride = element.size.next_multiple_of(alignment);
                let size = length.and_then(std::num::NonZeroU32::new);
                let size = size.map_or(ArraySize::Dynamic, ArraySize::Constant);
                let inner = TypeInner::Array { base: element.handle, size, stride };
                (inner, stride * length.unwrap_or(1), alignment)
            }
            Type::Struct(_) => {
                let (mut members, mut end, mut alignment) = (Vec::new(), 0u32, least_alignment);
                for (name, ty) in ty.members() {
                    let member = self.lay_out(ty, layout, self.atomics.contains(name))?;
                    let (name, offset) = (name.to_string(), end.next_multiple_of(member.alignment));
                    let ty = member.handle;
                    members.push(StructMember { name: Some(name), ty, binding: None, offset });
                    (end, alignment) = (offset + member.size, alignment.max(member.alignment));
                }
                let span = end.next_multiple_of(alignment);
                (TypeInner::Struct { members, span }, span, alignment)
            }
            &Type::Texture(dim) => {
                let class = ImageClass::Sampled { kind: ScalarKind::Float, multi: false };
                (TypeInner::Image { dim, arrayed: false, class }, 0, 1)
            }
            Type::Sampler => (TypeInner::Sampler { comparison: false }, 0, 1),
            Type::Void | Type::Sampled(_) => fail!(self.span, "`{ty}` can't be used here"),
        };
        let name = matches!(ty, Type::Struct(_)).then(|| ty.to_string());
        let handle = self.module.types.insert(naga::Type { name, inner }, Span::UNDEFINED);
        Ok(*self.types.entry(key).or_insert(Laid { handle, size, alignment }))
    }
}

/// The type, its size and its alignment.
fn numeric(shape: Shape, atomic: bool) -> (TypeInner, u32, u32) {
    let (scalar, rows) = (shape.kind.to_naga(), vector_size(shape.rows));
    let alignment = 4 * shape.rows.next_power_of_two();
    if shape.is_matrix() {
        let inner = TypeInner::Matrix { columns: vector_size(shape.columns), rows, scalar };
        return (inner, alignment * shape.columns, alignment);
    }
    let inner = match shape.rows {
        1 if atomic && shape.kind.is_integer() => TypeInner::Atomic(scalar),
        1 => TypeInner::Scalar(scalar),
        _ => TypeInner::Vector { size: rows, scalar },
    };
    (inner, 4 * shape.rows, alignment)
}
