//! Types, and the variables that have no link to the outside.

use naga::AddressSpace;

use super::{Lowering, Symbol, layout::Layout, place::Variable, value::Value};
use crate::{
    Result,
    ast::{Declaration, Declarator, Expression, Form, Lengths, Name, Storage, TypeName},
    fail,
    types::Type,
};

/// Keeps every size in bytes within 32 bits, whatever the padding.
const MAX_LEAVES: u64 = 1 << 26;
const MAX_TYPE_DEPTH: u32 = 32;

impl Lowering<'_> {
    pub(super) fn type_named(&self, name: &Name) -> Option<Type> {
        match self.symbols.lookup(name) {
            Some(Symbol::Type(ty)) => Some(ty.clone()),
            _ => Type::named(name),
        }
    }

    pub(super) fn bounded(&self, ty: Type) -> Result<Type> {
        if ty.leaves() > MAX_LEAVES || ty.depth() > MAX_TYPE_DEPTH {
            fail!(self.span, "`{ty}` is too large");
        }
        Ok(ty)
    }

    pub(super) fn array(&self, element: Type, length: Option<u32>) -> Result<Type> {
        if element.leaves() == 0 || (matches!(element, Type::Struct(_)) && !element.is_data()) {
            fail!(self.span, "an array of `{element}` is not supported");
        } else if length == Some(0) {
            fail!(self.span, "an array can't be empty");
        }
        self.bounded(Type::Array(element.into(), length))
    }

    pub(super) fn with_lengths(&mut self, ty: Type, lengths: &Lengths) -> Result<Type> {
        lengths.iter().rev().try_fold(ty, |element, length| {
            let length = length.as_ref().map(|it| self.constant_integer(it)).transpose()?;
            self.array(element, length)
        })
    }

    /// Declares the struct, if the name comes with one.
    pub(super) fn resolve(&mut self, name: &TypeName) -> Result<Type> {
        self.at(name.span, |this| {
            let ty = match (&name.members, this.type_named(&name.name)) {
                (Some(members), _) => {
                    let ty = this.structure(&name.name, members, false)?;
                    this.bind(&name.name, Symbol::Type(ty.clone()))?;
                    ty
                }
                (None, Some(ty)) => ty,
                (None, None) => fail!(name.span, "the type `{}` is unknown", name.name),
            };
            this.with_lengths(ty, &name.lengths)
        })
    }

    pub(super) fn structure(
        &mut self,
        name: &Name,
        declarations: &[Declaration],
        is_buffer: bool,
    ) -> Result<Type> {
        let mut members = Vec::new();
        for declaration in declarations {
            self.check_layout(&declaration.qualifiers)?;
            let base = self.resolve(&declaration.ty)?;
            for Declarator { name, lengths, .. } in &declaration.declarators {
                members.push((name.clone(), self.with_lengths(base.clone(), lengths)?));
            }
        }
        if members.is_empty() {
            fail!(self.span, "`{name}` has no members");
        }
        for (at, (name, ty)) in members.iter().enumerate() {
            let may_grow = is_buffer && at + 1 == members.len() && matches!(ty, Type::Array(..));
            if !(if may_grow { ty.part(0).is_data() } else { ty.is_data() }) {
                fail!(self.span, "the member `{name}` can't be of type `{ty}`");
            }
        }
        self.bounded(Type::structure(name.clone(), members))
    }

    /// The declarator's type, completed by its initializer, and the initializer's value.
    pub(super) fn declared(
        &mut self,
        base: &Type,
        declarator: &Declarator,
    ) -> Result<(Type, Option<Value>)> {
        let ty = self.with_lengths(base.clone(), &declarator.lengths)?;
        let Some(initializer) = &declarator.initializer else { return Ok((ty, None)) };
        let value = self.initializer(initializer, &ty)?;
        Ok((value.ty.clone(), Some(value)))
    }

    fn initializer(&mut self, expression: &Expression, ty: &Type) -> Result<Value> {
        self.at(expression.span, |this| {
            let Form::List(items) = &expression.form else {
                let value = this.value(expression)?;
                return if completes(&value.ty, ty) { Ok(value) } else { this.coerce(&value, ty) };
            };
            let is_open = matches!(ty, Type::Array(_, None)) && !items.is_empty();
            if !is_open && ty.count() != Some(items.len() as u32) {
                fail!(this.span, "`{ty}` can't be made from {} values", items.len());
            }
            let parts =
                items.iter().zip(0..).map(|(item, at)| this.initializer(item, &ty.part(at)));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            this.aggregate(ty.clone(), &parts)
        })
    }

    pub(super) fn variables(&mut self, declaration: &Declaration, is_global: bool) -> Result<()> {
        if declaration.qualifiers.storage != Storage::Plain {
            fail!(declaration.ty.span, "only a global variable can have this qualifier");
        }
        let (base, constant) = (self.resolve(&declaration.ty)?, declaration.qualifiers.constant);
        declaration.declarators.iter().try_for_each(|declarator| {
            self.at(declarator.span, |this| {
                let (name, (ty, value)) = (&declarator.name, this.declared(&base, declarator)?);
                let value = match value {
                    Some(value) if constant && value.bits().is_some() => {
                        return this.bind(name, Symbol::Value(value));
                    }
                    None if constant => fail!(this.span, "the constant `{name}` needs a value"),
                    // As in WebGL, a variable starts as zero. naga sees to the first time.
                    None if this.body.in_loop => Some(this.zero(&ty)?),
                    value => value,
                };
                let variable = match is_global {
                    true => {
                        this.global_variable(name, &ty, AddressSpace::Private, Layout::Private)?
                    }
                    false => this.local(Some(name), &ty)?,
                };
                value.map_or(Ok(()), |value| this.initialize(&variable, &value))?;
                this.bind(name, Symbol::Variable(Variable { writable: !constant, ..variable }))
            })
        })
    }
}

/// Whether `ty` is `declared` with its missing lengths filled in.
fn completes(ty: &Type, declared: &Type) -> bool {
    match (ty, declared) {
        (Type::Array(element, length), Type::Array(declared, wanted)) => {
            (wanted.is_none() || wanted == length) && completes(element, declared)
        }
        _ => ty == declared,
    }
}
