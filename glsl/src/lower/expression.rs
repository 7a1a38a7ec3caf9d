//! Expressions, and the order in which their parts run.

use naga::{Block, Statement};

use super::{Expr, Lowering, Symbol, place::Place, value::Value};
use crate::{
    Result,
    ast::{Binary, Expression, Form, Name},
    fail,
    types::{Kind, Type},
};

pub enum Operand {
    Value(Value),
    Place(Place),
}

impl Operand {
    fn ty(&self) -> Type {
        match self {
            Self::Value(value) => value.ty.clone(),
            Self::Place(place) => place.ty(),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, expression: &Expression) -> Result<Value> {
        let operand = self.operand(expression)?;
        self.at(expression.span, |this| this.read(&operand))
    }

    pub(super) fn read(&mut self, operand: &Operand) -> Result<Value> {
        match operand {
            Operand::Value(value) => Ok(value.clone()),
            Operand::Place(place) => self.load(place),
        }
    }

    pub(super) fn value_as(&mut self, expression: &Expression, ty: &Type) -> Result<Value> {
        let value = self.value(expression)?;
        self.at(expression.span, |this| this.coerce(&value, ty))
    }

    pub(super) fn condition(&mut self, expression: &Expression) -> Result<Expr> {
        let value = self.value_as(expression, &Kind::Bool.scalar())?;
        self.handle(&value)
    }

    /// The bits of an integer that is known now.
    pub(super) fn constant_integer(&mut self, expression: &Expression) -> Result<u32> {
        let value = self.value(expression)?;
        match value.bits() {
            Some(&[bits]) if value.ty.widens_to(&Kind::Uint.scalar()) => Ok(bits),
            _ => fail!(expression.span, "expected a constant integer"),
        }
    }

    pub(super) fn operand(&mut self, expression: &Expression) -> Result<Operand> {
        self.at(expression.span, |this| match &expression.form {
            Form::Name(name) => this.name(name),
            Form::Member(base, name) => this.operand(base).and_then(|base| this.member(base, name)),
            Form::Index(base, index) => this.operand(base).and_then(|base| this.index(base, index)),
            form => this.result(form).map(Operand::Value),
        })
    }

    fn result(&mut self, form: &Form) -> Result<Value> {
        match form {
            Form::Literal(kind, bits) => self.literal(*kind, *bits),
            Form::Length(base) => self.operand(base).and_then(|base| self.length(&base)),
            Form::Call(name, lengths, arguments) => self.call(name, lengths, arguments),
            Form::Unary(operator, it) => self.value(it).and_then(|it| self.unary(*operator, &it)),
            Form::Step { operator, target, gives_old } => self.step(*operator, target, *gives_old),
            Form::Chain(first, rest) => self.chain(first, rest),
            Form::Choice(parts) => self.choice(parts),
            Form::Assign(operator, sides) => self.assign(*operator, sides),
            _ => fail!(self.span, "braces can't be used here"),
        }
    }

    fn literal(&mut self, kind: Kind, bits: u32) -> Result<Value> {
        if kind == Kind::Float && !f32::from_bits(bits).is_finite() {
            return self.bitcast(&Value::int(bits), kind);
        }
        Ok(Value::known(kind.scalar(), [bits]))
    }

    pub(super) fn name(&mut self, name: &Name) -> Result<Operand> {
        let symbol = match self.symbols.lookup(name) {
            Some(symbol) => symbol.clone(),
            None => self.predeclared(name)?,
        };
        match symbol {
            Symbol::Value(value) => Ok(Operand::Value(value)),
            Symbol::Variable(variable) => {
                self.note_use(variable.root);
                Ok(Operand::Place(self.place(&variable)))
            }
            Symbol::Type(_) => fail!(self.span, "`{name}` is a type"),
        }
    }

    fn pick(&mut self, base: Operand, index: u32) -> Result<Operand> {
        match base {
            Operand::Value(value) => self.part(&value, index).map(Operand::Value),
            Operand::Place(place) => Ok(Operand::Place(self.part_of(&place, index))),
        }
    }

    fn member(&mut self, base: Operand, name: &str) -> Result<Operand> {
        let ty = base.ty();
        self.charge(ty.members().len() as u64)?;
        if let Some(index) = ty.members().iter().position(|(member, _)| **member == *name) {
            return self.pick(base, index as u32);
        }
        let rows = ty.shape().filter(|shape| !shape.is_matrix()).map_or(0, |shape| shape.rows);
        let picks = ["xyzw", "rgba", "stpq"].into_iter().find_map(|letters| {
            let pick = |letter| letters[..rows as usize].find(letter).map(|at| at as u32);
            name.chars().map(pick).collect::<Option<Vec<_>>>().filter(|picks| picks.len() <= 4)
        });
        let Some(picks) = picks else { fail!(self.span, "`{ty}` has no member `{name}`") };
        match (base, &picks[..]) {
            (base, [_]) if rows == 1 => Ok(base),
            (base, &[index]) => self.pick(base, index),
            (Operand::Place(place), _) if rows > 1 => {
                let through = |&at: &u32| place.picks.as_ref().map_or(at, |it| it[at as usize]);
                let picks = Some(picks.iter().map(through).collect());
                Ok(Operand::Place(Place { picks, ..place }))
            }
            (base, _) => {
                self.read(&base).and_then(|it| self.swizzle(&it, &picks)).map(Operand::Value)
            }
        }
    }

    fn index(&mut self, base: Operand, index: &Expression) -> Result<Operand> {
        let (ty, at) = (base.ty(), self.value(index)?);
        let count = match &ty {
            Type::Array(_, length) => length.unwrap_or(i32::MAX as u32),
            Type::Numeric(shape) if !shape.is_scalar() => ty.count().unwrap_or_default(),
            _ => fail!(self.span, "`{ty}` can't be indexed"),
        };
        if !at.ty.widens_to(&Kind::Uint.scalar()) {
            fail!(index.span, "an index must be an integer, and this is `{}`", at.ty);
        }
        match (at.bits(), base) {
            (Some(&[at]), base) if at < count => self.pick(base, at),
            (Some(_), _) => fail!(index.span, "this index is outside `{ty}`"),
            (None, Operand::Value(value)) => self.element(&value, &at).map(Operand::Value),
            (None, Operand::Place(place)) => {
                let at = match &place.picks {
                    Some(picks) => {
                        let picks = Value::known(Kind::Uint.vector(count), &picks[..]);
                        self.element(&picks, &at)?
                    }
                    None => at,
                };
                let index = self.handle(&at)?;
                let pointer = self.emit(naga::Expression::Access { base: place.pointer, index });
                Ok(Operand::Place(Place { whole: ty.part(0), pointer, picks: None, ..place }))
            }
        }
    }

    fn element(&mut self, value: &Value, index: &Value) -> Result<Value> {
        let (base, index) = (self.handle(value)?, self.handle(index)?);
        Ok(self.compute(value.ty.part(0), naga::Expression::Access { base, index }))
    }

    fn length(&mut self, base: &Operand) -> Result<Value> {
        match (base.ty(), base.ty().count(), base) {
            (Type::Array(..) | Type::Numeric(_), Some(count), _) => Ok(Value::int(count)),
            (Type::Array(..), None, Operand::Place(place)) => {
                let length = naga::Expression::ArrayLength(place.pointer);
                let length = self.compute(Kind::Uint.scalar(), length);
                self.cast(&length, Kind::Int)
            }
            (ty, ..) => fail!(self.span, "`{ty}` has no length"),
        }
    }

    fn target(&mut self, expression: &Expression) -> Result<Place> {
        match self.operand(expression)? {
            Operand::Place(place) => Ok(place),
            Operand::Value(_) => fail!(expression.span, "this can't be assigned to"),
        }
    }

    fn step(&mut self, operator: Binary, target: &Expression, gives_old: bool) -> Result<Value> {
        let place = self.target(target)?;
        let old = self.load(&place)?;
        let new = self.binary(operator, &old, &Value::int(1))?;
        let new = self.store(&place, &new)?;
        Ok(if gives_old { old } else { new })
    }

    /// `a += f()` reads `a` after the call, as it does in drivers.
    fn assign(&mut self, operator: Option<Binary>, sides: &[Expression; 2]) -> Result<Value> {
        let (place, mut value) = (self.target(&sides[0])?, self.value(&sides[1])?);
        if let Some(operator) = operator {
            let old = self.load(&place)?;
            value = self.binary(operator, &old, &value)?;
        }
        self.store(&place, &value)
    }

    fn chain(&mut self, first: &Expression, rest: &[(Binary, Expression)]) -> Result<Value> {
        let mut left = self.value(first)?;
        self.span = first.span;
        for (operator, right) in rest {
            self.span.subsume(right.span);
            left = match operator {
                Binary::Comma => self.value(right)?,
                Binary::And | Binary::Or => self.short_circuit(*operator, &left, right)?,
                _ => self.value(right).and_then(|right| self.binary(*operator, &left, &right))?,
            };
        }
        Ok(left)
    }

    fn short_circuit(
        &mut self,
        operator: Binary,
        left: &Value,
        right: &Expression,
    ) -> Result<Value> {
        let ty = Kind::Bool.scalar();
        let left = self.coerce(left, &ty)?;
        let right = self.apart(|this| this.value_as(right, &ty))?;
        let decided = (Block::new(), Value::known(ty, [u32::from(operator == Binary::Or)]));
        self.branch(&left, if operator == Binary::Or { [decided, right] } else { [right, decided] })
    }

    fn choice(&mut self, [condition, accept, reject]: &[Expression; 3]) -> Result<Value> {
        let condition = self.value_as(condition, &Kind::Bool.scalar())?;
        let sides =
            [self.apart(|this| this.value(accept))?, self.apart(|this| this.value(reject))?];
        self.branch(&condition, sides)
    }

    /// Runs one of two blocks, and gives its value.
    fn branch(&mut self, condition: &Value, [yes, no]: [(Block, Value); 2]) -> Result<Value> {
        let ty = if yes.1.ty.widens_to(&no.1.ty) { no.1.ty.clone() } else { yes.1.ty.clone() };
        if !no.1.ty.widens_to(&ty) {
            fail!(self.span, "one side is `{ty}` and the other `{}`", no.1.ty);
        }
        // A block with a call in it has to stay: naga wants the call for the sake of its result.
        let is_plain = |block: &Block| block.iter().all(|it| matches!(it, Statement::Emit(_)));
        if let Some(&[holds]) = condition.bits()
            && is_plain(if holds != 0 { &no.0 } else { &yes.0 })
        {
            let (block, value) = if holds != 0 { yes } else { no };
            self.body.function.body.extend_block(block);
            return self.coerce(&value, &ty);
        }
        let result = (ty != Type::Void).then(|| self.temporary(&ty)).transpose()?;
        let [accept, reject] = [yes, no].map(|(block, value)| {
            self.extending(block, |this| {
                result.as_ref().map(|it| this.store(it, &value)).transpose()
            })
        });
        let condition = self.handle(condition)?;
        self.push(Statement::If { condition, accept: accept?.0, reject: reject?.0 });
        result.map_or(Ok(Value::VOID), |result| self.load(&result))
    }
}
