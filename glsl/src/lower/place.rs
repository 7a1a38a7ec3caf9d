//! Variables, and the parts of them that can be assigned to.

use naga::{Expression, GlobalVariable, Handle, LocalVariable, Statement};

use super::{Expr, Lowering, layout::Layout, value::Value};
use crate::{Result, fail, types::Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Global(Handle<GlobalVariable>),
    /// A local variable or an argument of the open function.
    Local(Expr),
}

#[derive(Clone)]
pub struct Variable {
    pub ty: Type,
    pub root: Root,
    /// For a member of a block that has no name.
    pub member: Option<u32>,
    pub layout: Layout,
    pub writable: bool,
}

#[derive(Clone)]
pub struct Place {
    /// Of what the pointer points at.
    pub whole: Type,
    pub pointer: Expr,
    /// The components of the vector that are meant, if not all.
    pub picks: Option<Vec<u32>>,
    pub layout: Layout,
    pub writable: bool,
}

impl Variable {
    pub fn private(ty: Type, root: Root) -> Self {
        Self { ty, root, member: None, layout: Layout::Private, writable: true }
    }
}

impl Place {
    pub fn ty(&self) -> Type {
        match (&self.picks, self.whole.shape()) {
            (Some(picks), Some(shape)) => shape.kind.vector(picks.len() as u32),
            _ => self.whole.clone(),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn root(&mut self, root: Root) -> Expr {
        match root {
            Root::Global(global) => self.emit(Expression::GlobalVariable(global)),
            Root::Local(pointer) => pointer,
        }
    }

    pub(super) fn place(&mut self, variable: &Variable) -> Place {
        let Variable { ty, root, member, layout, writable } = variable.clone();
        let base = self.root(root);
        let pointer =
            member.map_or(base, |index| self.emit(Expression::AccessIndex { base, index }));
        Place { whole: ty, pointer, picks: None, layout, writable }
    }

    pub(super) fn local(&mut self, name: Option<&str>, ty: &Type) -> Result<Variable> {
        if !ty.is_data() {
            fail!(self.span, "a variable can't be of type `{ty}`");
        }
        let local =
            LocalVariable { name: name.map(Into::into), ty: self.naga_type(ty)?, init: None };
        let local = self.body.function.local_variables.append(local, self.span);
        Ok(Variable::private(ty.clone(), Root::Local(self.emit(Expression::LocalVariable(local)))))
    }

    pub(super) fn temporary(&mut self, ty: &Type) -> Result<Place> {
        let variable = self.local(None, ty)?;
        Ok(self.place(&variable))
    }

    /// `index` is below the count of the place's type.
    pub(super) fn part_of(&mut self, place: &Place, index: u32) -> Place {
        let index = place.picks.as_ref().map_or(index, |picks| picks[index as usize]);
        let pointer = self.emit(Expression::AccessIndex { base: place.pointer, index });
        Place { whole: place.whole.part(index), pointer, picks: None, ..*place }
    }

    pub(super) fn load(&mut self, place: &Place) -> Result<Value> {
        let (ty, load) = (place.whole.clone(), Expression::Load { pointer: place.pointer });
        let value = match ty.shape() {
            Some(shape) => {
                let stored = self.compute(Type::Numeric(place.layout.stored(shape)), load);
                self.cast(&stored, shape.kind)?
            }
            None if place.layout == Layout::Private => self.compute(ty, load),
            // To naga the same struct in another layout is another type.
            None => {
                let parts = self.indices(&ty)?.map(|index| {
                    let part = self.part_of(place, index);
                    self.load(&part)
                });
                let parts = parts.collect::<Result<Vec<_>>>()?;
                self.compose(ty, &parts)?
            }
        };
        place.picks.as_ref().map_or(Ok(value.clone()), |picks| self.swizzle(&value, picks))
    }

    /// Gives the value as the place's type.
    pub(super) fn store(&mut self, place: &Place, value: &Value) -> Result<Value> {
        if !place.writable {
            fail!(self.span, "this is read-only");
        }
        let value = self.coerce(value, &place.ty())?;
        let at_once = match (value.ty.shape(), place.layout, &place.picks) {
            (Some(shape), _, None) => Some(self.cast(&value, place.layout.stored(shape).kind)?),
            (None, Layout::Private, _) => Some(value.clone()),
            _ => None,
        };
        if let Some(stored) = at_once {
            let value = self.handle(&stored)?;
            self.push(Statement::Store { pointer: place.pointer, value });
        } else {
            for (part, index) in self.parts(&value)?.iter().zip(0..) {
                let place = self.part_of(place, index);
                self.store(&place, part)?;
            }
        }
        Ok(value)
    }

    /// Stores to a variable, even if the shader may not.
    pub(super) fn initialize(&mut self, variable: &Variable, value: &Value) -> Result<()> {
        let place = Place { writable: true, ..self.place(variable) };
        self.store(&place, value).map(drop)
    }
}
