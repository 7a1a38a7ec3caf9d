//! Values, which stay out of the IR for as long as they are constant: an array's length must be.

use std::rc::Rc;

use naga::{Expression, Handle, Literal, SwizzleComponent};

use super::{Expr, Lowering, fold, layout::vector_size, place::Root};
use crate::{
    Result,
    ast::Name,
    fail,
    types::{Kind, Shape, Type},
};

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// The bits of each scalar. Floats are finite, as naga's literals must be.
    Known(Rc<[u32]>),
    Computed(Expr),
    /// A texture, a sampler, or one and then the other.
    Resource(Vec<Root>),
    /// One of Shadertoy's, whose type is no part of the source and must be told from its use.
    Channel(Name),
    Void,
}

impl Value {
    pub const VOID: Self = Self { ty: Type::Void, content: Content::Void };

    pub fn known(ty: Type, bits: impl Into<Rc<[u32]>>) -> Self {
        Self { ty, content: Content::Known(bits.into()) }
    }

    pub fn int(number: u32) -> Self {
        Self::known(Kind::Int.scalar(), [number])
    }

    pub fn float(number: f32) -> Self {
        Self::known(Kind::Float.scalar(), [number.to_bits()])
    }

    pub fn computed(ty: Type, handle: Expr) -> Self {
        Self { ty, content: Content::Computed(handle) }
    }

    pub fn roots(self) -> Vec<Root> {
        match self.content {
            Content::Resource(roots) => roots,
            _ => Vec::new(),
        }
    }

    pub fn bits(&self) -> Option<&[u32]> {
        match &self.content {
            Content::Known(bits) => Some(bits),
            _ => None,
        }
    }
}

fn literal(kind: Kind, bits: u32) -> Expression {
    Expression::Literal(match kind {
        Kind::Bool => Literal::Bool(bits != 0),
        Kind::Int => Literal::I32(bits as i32),
        Kind::Uint => Literal::U32(bits),
        Kind::Float => Literal::F32(f32::from_bits(bits)),
    })
}

impl Lowering<'_> {
    pub(super) fn compute(&mut self, ty: Type, expression: Expression) -> Value {
        Value::computed(ty, self.emit(expression))
    }

    pub(super) fn shape(&self, value: &Value) -> Result<Shape> {
        let Some(shape) = value.ty.shape() else {
            fail!(self.span, "expected a number, a vector or a matrix, found `{}`", value.ty);
        };
        Ok(shape)
    }

    pub(super) fn handle(&mut self, value: &Value) -> Result<Expr> {
        let expression = match (&value.content, value.ty.shape()) {
            (Content::Computed(handle), _) => return Ok(*handle),
            (Content::Known(bits), Some(shape)) if shape.is_scalar() => {
                literal(shape.kind, bits[0])
            }
            (Content::Known(bits), _) => Expression::Constant(self.constant(&value.ty, bits)?),
            _ => fail!(self.span, "`{}` can't be used here", value.ty),
        };
        Ok(self.emit(expression))
    }

    pub(super) fn handles(&mut self, values: &[Value]) -> Result<Vec<Expr>> {
        values.iter().map(|value| self.handle(value)).collect()
    }

    fn constant(&mut self, ty: &Type, bits: &Rc<[u32]>) -> Result<Handle<naga::Constant>> {
        self.charge(bits.len() as u64)?;
        let key = (ty.clone(), bits.clone());
        if let Some(&constant) = self.constants.get(&key) {
            return Ok(constant);
        }
        let init = self.global_expression(ty, &mut bits.iter().copied())?;
        let constant = naga::Constant { name: None, ty: self.naga_type(ty)?, init };
        Ok(*self.constants.entry(key).or_insert(self.module.constants.append(constant, self.span)))
    }

    fn global_expression(
        &mut self,
        ty: &Type,
        bits: &mut impl Iterator<Item = u32>,
    ) -> Result<Expr> {
        let expression = match ty.shape().filter(|shape| shape.is_scalar()) {
            Some(shape) => literal(shape.kind, bits.next().unwrap_or_default()),
            None => {
                let parts = self.indices(ty)?.map(|at| self.global_expression(&ty.part(at), bits));
                let components = parts.collect::<Result<_>>()?;
                Expression::Compose { ty: self.naga_type(ty)?, components }
            }
        };
        Ok(self.module.global_expressions.append(expression, self.span))
    }

    pub(super) fn zero(&mut self, ty: &Type) -> Result<Value> {
        let zero = Expression::ZeroValue(self.naga_type(ty)?);
        Ok(self.compute(ty.clone(), zero))
    }

    /// `parts` have the types that naga expects.
    pub(super) fn compose(&mut self, ty: Type, parts: &[Value]) -> Result<Value> {
        if let Some(bits) = parts.iter().map(Value::bits).collect::<Option<Vec<_>>>() {
            self.charge(ty.leaves())?;
            return Ok(Value::known(ty, bits.concat()));
        }
        let (components, handle) = (self.handles(parts)?, self.naga_type(&ty)?);
        Ok(self.compute(ty, Expression::Compose { ty: handle, components }))
    }

    /// `index` is below the type's count.
    pub(super) fn part(&mut self, value: &Value, index: u32) -> Result<Value> {
        let ty = value.ty.part(index);
        if let Some(bits) = value.bits() {
            self.charge(ty.leaves() + value.ty.members().len() as u64)?;
            let bits = &bits[value.ty.leaves_before(index) as usize..][..ty.leaves() as usize];
            return Ok(Value::known(ty, bits));
        }
        let base = self.handle(value)?;
        Ok(self.compute(ty, Expression::AccessIndex { base, index }))
    }

    pub(super) fn parts(&mut self, value: &Value) -> Result<Vec<Value>> {
        self.indices(&value.ty)?.map(|index| self.part(value, index)).collect()
    }

    /// The scalars of a number, a vector or a matrix.
    pub(super) fn scalars(&mut self, value: &Value) -> Result<Vec<Value>> {
        if self.shape(value)?.is_scalar() {
            return Ok(vec![value.clone()]);
        }
        let parts = self.parts(value)?;
        Ok(parts.iter().map(|part| self.scalars(part)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// One to four of the components of a scalar or a vector.
    pub(super) fn swizzle(&mut self, value: &Value, picks: &[u32]) -> Result<Value> {
        let (shape, rows) = (self.shape(value)?, picks.len() as u32);
        let ty = shape.kind.vector(rows);
        if shape.is_scalar() {
            return self.splat(value, rows);
        } else if let [pick] = picks {
            return self.part(value, *pick);
        } else if let Some(bits) = value.bits() {
            return Ok(Value::known(ty, Vec::from_iter(picks.iter().map(|&at| bits[at as usize]))));
        }
        let pick = |at: usize| SwizzleComponent::XYZW[picks[at % picks.len()] as usize];
        let (size, vector) = (vector_size(rows), self.handle(value)?);
        Ok(self
            .compute(ty, Expression::Swizzle { size, vector, pattern: std::array::from_fn(pick) }))
    }

    /// Repeats a scalar, and leaves anything else as it is.
    pub(super) fn splat(&mut self, value: &Value, rows: u32) -> Result<Value> {
        let shape = self.shape(value)?;
        let ty = shape.kind.vector(rows);
        if !shape.is_scalar() || rows == 1 {
            return Ok(value.clone());
        } else if let Some(bits) = value.bits() {
            return Ok(Value::known(ty, bits.repeat(rows as usize)));
        }
        let value = self.handle(value)?;
        Ok(self.compute(ty, Expression::Splat { size: vector_size(rows), value }))
    }

    /// Converts the components of a scalar or a vector.
    pub(super) fn cast(&mut self, value: &Value, kind: Kind) -> Result<Value> {
        let shape = self.shape(value)?;
        let ty = Type::Numeric(Shape { kind, ..shape });
        if shape.kind == kind {
            return Ok(value.clone());
        } else if let Some(bits) = value.bits() {
            let cast = bits.iter().map(|&bits| fold::cast(bits, shape.kind, kind));
            return Ok(Value::known(ty, Vec::from_iter(cast)));
        }
        let (expr, naga::Scalar { kind, width }) = (self.handle(value)?, kind.to_naga());
        Ok(self.compute(ty, Expression::As { expr, kind, convert: Some(width) }))
    }

    pub(super) fn bitcast(&mut self, value: &Value, kind: Kind) -> Result<Value> {
        let (ty, expr) = (kind.vector(self.shape(value)?.rows), self.handle(value)?);
        Ok(self.compute(ty, Expression::As { expr, kind: kind.to_naga().kind, convert: None }))
    }

    /// Makes the conversions that GLSL makes unasked.
    pub(super) fn coerce(&mut self, value: &Value, ty: &Type) -> Result<Value> {
        match (&value.content, ty) {
            (Content::Channel(name), Type::Sampled(_)) => self.channel(name, ty),
            _ if !value.ty.widens_to(ty) => {
                fail!(self.span, "expected `{ty}`, found `{}`", value.ty)
            }
            (_, Type::Numeric(shape)) => self.cast(value, shape.kind),
            _ => Ok(value.clone()),
        }
    }
}
