//! Unary and binary operators.

use naga::{BinaryOperator, Expression, RelationalFunction, UnaryOperator};

use super::{Lowering, fold, value::Value};
use crate::{
    Result,
    ast::{Binary, Unary},
    fail,
    types::{Kind, Shape, Type},
};

fn is_comparison(operator: Binary) -> bool {
    use Binary::*;
    matches!(operator, Equal | NotEqual | Less | Greater | LessEqual | GreaterEqual)
}

/// The kind that both operands become, if the operator takes them.
fn common_kind(operator: Binary, left: Kind, right: Kind) -> Option<Kind> {
    use Binary::*;
    let kind = left.max(right);
    let allowed = match operator {
        Equal | NotEqual => true,
        Comma | And | Or | Xor => kind == Kind::Bool,
        Remainder | BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight => kind.is_integer(),
        _ => kind != Kind::Bool,
    };
    let kind = (allowed && left.min(right).widens_to(kind)).then_some(kind)?;
    Some(if matches!(operator, ShiftLeft | ShiftRight) { left } else { kind })
}

fn to_naga(operator: Binary) -> BinaryOperator {
    match operator {
        Binary::Or | Binary::Comma => BinaryOperator::LogicalOr,
        Binary::And => BinaryOperator::LogicalAnd,
        Binary::BitOr => BinaryOperator::InclusiveOr,
        Binary::BitXor => BinaryOperator::ExclusiveOr,
        Binary::BitAnd => BinaryOperator::And,
        Binary::Equal => BinaryOperator::Equal,
        Binary::NotEqual | Binary::Xor => BinaryOperator::NotEqual,
        Binary::Less => BinaryOperator::Less,
        Binary::Greater => BinaryOperator::Greater,
        Binary::LessEqual => BinaryOperator::LessEqual,
        Binary::GreaterEqual => BinaryOperator::GreaterEqual,
        Binary::ShiftLeft => BinaryOperator::ShiftLeft,
        Binary::ShiftRight => BinaryOperator::ShiftRight,
        Binary::Add => BinaryOperator::Add,
        Binary::Subtract => BinaryOperator::Subtract,
        Binary::Multiply => BinaryOperator::Multiply,
        Binary::Divide => BinaryOperator::Divide,
        Binary::Remainder => BinaryOperator::Modulo,
    }
}

impl Lowering<'_> {
    pub(super) fn unary(&mut self, operator: Unary, value: &Value) -> Result<Value> {
        let shape = self.shape(value)?;
        let (op, fold): (_, fn(u32) -> u32) = match (operator, shape.kind) {
            (Unary::Plus, Kind::Int | Kind::Uint | Kind::Float) => return Ok(value.clone()),
            (Unary::Minus, Kind::Uint) => {
                return self.binary(Binary::Subtract, &Value::int(0), value);
            }
            (Unary::Minus, _) if shape.is_matrix() => {
                return self.binary(Binary::Multiply, value, &Value::float(-1.0));
            }
            (Unary::Minus, Kind::Int) => (UnaryOperator::Negate, u32::wrapping_neg),
            (Unary::Minus, Kind::Float) => (UnaryOperator::Negate, |bits| bits ^ 1 << 31),
            (Unary::Not, Kind::Bool) => (UnaryOperator::LogicalNot, |bits| bits ^ 1),
            (Unary::Complement, Kind::Int | Kind::Uint) => {
                (UnaryOperator::BitwiseNot, |bits| !bits)
            }
            _ => fail!(self.span, "this operator doesn't take `{}`", value.ty),
        };
        if let Some(bits) = value.bits() {
            return Ok(Value::known(
                value.ty.clone(),
                Vec::from_iter(bits.iter().copied().map(fold)),
            ));
        }
        let expr = self.handle(value)?;
        Ok(self.compute(value.ty.clone(), Expression::Unary { op, expr }))
    }

    fn mismatch<T>(&self, operator: Binary, left: &Value, right: &Value) -> Result<T> {
        fail!(self.span, "`{}` doesn't take `{}` and `{}`", operator.name(), left.ty, right.ty)
    }

    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: &Value,
        right: &Value,
    ) -> Result<Value> {
        match (operator, left.ty.shape().zip(right.ty.shape())) {
            (Binary::Equal | Binary::NotEqual, _) => self.equality(operator, left, right),
            (_, Some((a, b))) if a.is_scalar() && b.is_scalar() => {
                self.componentwise(operator, left, right)
            }
            (Binary::Xor, _) | (_, None) => self.mismatch(operator, left, right),
            _ if is_comparison(operator) => self.mismatch(operator, left, right),
            (Binary::Multiply, Some((a, b)))
                if (a.is_matrix() || b.is_matrix()) && !a.is_scalar() && !b.is_scalar() =>
            {
                self.product([left, right], a, b)
            }
            _ => self.componentwise(operator, left, right),
        }
    }

    fn product(&mut self, [left, right]: [&Value; 2], a: Shape, b: Shape) -> Result<Value> {
        // A vector on the left is a row.
        let (inner, ty) = match a.is_matrix() {
            true => (a.columns, Type::matrix(b.columns, a.rows)),
            false => (a.rows, Kind::Float.vector(b.columns)),
        };
        if inner != b.rows || a.kind.min(b.kind) == Kind::Bool {
            return self.mismatch(Binary::Multiply, left, right);
        }
        let (left, right) = (self.cast(left, Kind::Float)?, self.cast(right, Kind::Float)?);
        let (left, right) = (self.handle(&left)?, self.handle(&right)?);
        Ok(self.compute(ty, Expression::Binary { op: BinaryOperator::Multiply, left, right }))
    }

    fn equality(&mut self, operator: Binary, left: &Value, right: &Value) -> Result<Value> {
        if !left.ty.is_data() || !(left.ty.widens_to(&right.ty) || right.ty.widens_to(&left.ty)) {
            return self.mismatch(operator, left, right);
        }
        let all = operator == Binary::Equal;
        if left.ty.shape().is_some_and(|shape| !shape.is_matrix()) {
            let each = self.componentwise(operator, left, right)?;
            return self.reduce(all, &each);
        }
        let mut result = Value::known(Kind::Bool.scalar(), [u32::from(all)]);
        for (left, right) in self.parts(left)?.iter().zip(self.parts(right)?) {
            let part = self.equality(operator, left, &right)?;
            result =
                self.componentwise(if all { Binary::And } else { Binary::Or }, &result, &part)?;
        }
        Ok(result)
    }

    /// Whether all of some booleans hold, or any.
    pub(super) fn reduce(&mut self, all: bool, each: &Value) -> Result<Value> {
        let ty = Kind::Bool.scalar();
        if each.ty == ty {
            return Ok(each.clone());
        } else if let Some(bits) = each.bits() {
            let holds = if all { !bits.contains(&0) } else { bits.contains(&1) };
            return Ok(Value::known(ty, [u32::from(holds)]));
        }
        let fun = if all { RelationalFunction::All } else { RelationalFunction::Any };
        let argument = self.handle(each)?;
        Ok(self.compute(ty, Expression::Relational { fun, argument }))
    }

    /// A scalar goes with every component of the other operand.
    pub(super) fn componentwise(
        &mut self,
        operator: Binary,
        left: &Value,
        right: &Value,
    ) -> Result<Value> {
        let (a, b) = (self.shape(left)?, self.shape(right)?);
        let fits = a.is_scalar() || b.is_scalar() || (a.rows, a.columns) == (b.rows, b.columns);
        let Some(kind) = common_kind(operator, a.kind, b.kind).filter(|_| fits) else {
            return self.mismatch(operator, left, right);
        };
        let (rows, columns) = (a.rows.max(b.rows), a.columns.max(b.columns));
        if columns > 1 {
            let column = |this: &mut Self, index| {
                let [left, right] = [(left, a), (right, b)].map(|(side, shape)| {
                    if shape.is_matrix() { this.part(side, index) } else { Ok(side.clone()) }
                });
                this.componentwise(operator, &left?, &right?)
            };
            let parts =
                (0..columns).map(|index| column(self, index)).collect::<Result<Vec<_>>>()?;
            return self.compose(Type::matrix(columns, rows), &parts);
        }

        let ty = if is_comparison(operator) { Kind::Bool } else { kind }.vector(rows);
        let left = self.cast(left, kind).and_then(|it| self.splat(&it, rows))?;
        let right = self.right_operand(operator, kind, right)?;
        let right = self.splat(&right, rows)?;
        let folded = left.bits().zip(right.bits()).and_then(|(a, b)| {
            let each = a.iter().zip(b).map(|(&a, &b)| fold::binary(operator, kind, a, b));
            each.collect::<Option<Vec<_>>>()
        });
        if let Some(bits) = folded {
            return Ok(Value::known(ty, bits));
        }
        let (left, right) = (self.handle(&left)?, self.handle(&right)?);
        Ok(self.compute(ty, Expression::Binary { op: to_naga(operator), left, right }))
    }

    /// naga refuses a constant that shifts too far or that is a zero divisor. GLSL leaves the result
    /// open, and such code often never runs.
    fn right_operand(&mut self, operator: Binary, kind: Kind, value: &Value) -> Result<Value> {
        let has_zero = value.bits().is_some_and(|bits| bits.contains(&0));
        match operator {
            Binary::ShiftLeft | Binary::ShiftRight => {
                let count = self.cast(value, Kind::Uint)?;
                let Some(bits) = count.bits() else { return Ok(count) };
                Ok(Value::known(
                    count.ty.clone(),
                    Vec::from_iter(bits.iter().map(|bits| bits & 31)),
                ))
            }
            Binary::Divide | Binary::Remainder if kind.is_integer() && has_zero => {
                self.bitcast(value, kind)
            }
            _ => self.cast(value, kind),
        }
    }
}
