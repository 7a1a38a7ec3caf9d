//! Operators and conversions.

use naga::{BinaryOperator, Expression, Scalar, ScalarKind, UnaryOperator};

use super::{
    Expr, Frame, Lowering, geometry,
    shape::{self, Shape},
    unwrap_all, wrap_all,
};
use crate::{
    build,
    dsl::{Bool, Float, Int, Scalar as _, Uint, Word},
    ir::{Type, Value, Values},
};

impl<'a> Lowering<'a> {
    pub(super) fn binary(
        &mut self,
        frame: &mut Frame<'a>,
        op: BinaryOperator,
        left: Expr,
        right: Expr,
    ) -> Values {
        let shapes = [left, right].map(|side| self.shape(frame, side));
        let scalar = shapes[0].scalar();
        let [a, b] = [left, right].map(|side| self.scalars(frame, side));
        let count = a.len().max(b.len());
        let pairs = a.iter().cycle().zip(b.iter().cycle()).take(count);
        let results: Values = if op == BinaryOperator::Multiply && is_linear_product(shapes) {
            unwrap_all(geometry::multiply(&wrap_all(&a), &wrap_all(&b), shapes))
        } else if scalar.kind == ScalarKind::Float {
            let [left, right] = [left, right].map(|side| match self.is_product(frame, side) {
                true => Float::product,
                false => Float::wrap,
            });
            pairs.map(|(&a, &b)| float(op, left(a), right(b))).collect()
        } else {
            pairs.map(|(&a, &b)| exact(op, scalar, a, b)).collect()
        };
        let narrow = |value| match build::type_of(value) {
            Type::F32 => shape::narrowed(value, scalar),
            _ => value,
        };
        results.into_iter().map(narrow).collect()
    }

    /// Whether each leaf of the expression is one `f32` multiplication, which a sum may absorb.
    fn is_product(&self, frame: &Frame, expression: Expr) -> bool {
        let Expression::Binary { op: BinaryOperator::Multiply, left, right } =
            frame.function.expressions[expression]
        else {
            return false;
        };
        let shapes = [left, right].map(|side| self.shape(frame, side));
        // In a `continuing` block the product may come from the body, with its factors out of sight.
        shapes[0].scalar() == Scalar::F32 && !is_linear_product(shapes) && !frame.continuing
    }
}

fn is_linear_product(shapes: [Shape; 2]) -> bool {
    shapes.iter().any(|shape| matches!(shape, Shape::Matrix { .. }))
        && !shapes.iter().any(|shape| matches!(shape, Shape::Vector(1, _)))
}

macro_rules! arithmetic {
    ($op:expr, $a:expr, $b:expr, $($other:tt)*) => {
        match $op {
            BinaryOperator::Add => ($a + $b).value(),
            BinaryOperator::Subtract => ($a - $b).value(),
            BinaryOperator::Multiply => ($a * $b).value(),
            BinaryOperator::Divide => ($a / $b).value(),
            BinaryOperator::Equal => $a.eq($b).value(),
            BinaryOperator::NotEqual => $a.ne($b).value(),
            BinaryOperator::Less => $a.lt($b).value(),
            BinaryOperator::LessEqual => $a.le($b).value(),
            BinaryOperator::Greater => $a.gt($b).value(),
            BinaryOperator::GreaterEqual => $a.ge($b).value(),
            $($other)*
            _ => unreachable!("naga has checked the operator's types"),
        }
    };
}

fn float(op: BinaryOperator, a: Float, b: Float) -> Value {
    arithmetic!(op, a, b, BinaryOperator::Modulo => (a.rounded() - b * (a / b).trunc()).value(),)
}

/// An operator on integers or booleans.
pub(super) fn exact(op: BinaryOperator, scalar: Scalar, a: Value, b: Value) -> Value {
    use BinaryOperator::*;
    macro_rules! integer {
        ($type:ty) => {{
            let (a, b) = (<$type>::wrap(a), <$type>::wrap(b));
            arithmetic!(op, a, b,
                Modulo => (a % b).value(),
                And => (a & b).value(),
                InclusiveOr => (a | b).value(),
                ExclusiveOr => (a ^ b).value(),
                ShiftLeft => (a << b).value(),
                ShiftRight => (a >> b).value(),
            )
        }};
    }
    let (p, q) = (Bool::wrap(a), Bool::wrap(b));
    match (scalar.kind, op) {
        (ScalarKind::Sint, _) => integer!(Int),
        (ScalarKind::Uint, _) => integer!(Uint),
        (_, And | LogicalAnd) => (p & q).value(),
        (_, InclusiveOr | LogicalOr) => (p | q).value(),
        (_, Equal) => (!(p ^ q)).value(),
        _ => (p ^ q).value(),
    }
}

pub(super) fn unary(op: UnaryOperator, value: Value) -> Value {
    match (op, build::type_of(value)) {
        (_, Type::Bool) => (!Bool::wrap(value)).value(),
        (_, Type::F32) => (-Float::wrap(value)).value(),
        (UnaryOperator::Negate, _) => (-Int::wrap(value)).value(),
        _ => (!Int::wrap(value)).value(),
    }
}

pub(super) fn convert(value: Value, from: Scalar, to: Scalar) -> Value {
    use ScalarKind as Kind;
    let (float, flag) = (Float::wrap(value), Bool::wrap(value));
    // An infinite `f16` saturates at the largest integer that an `f16` can hold.
    let finite = || if from == Scalar::F16 { float.clamp_number(-65504.0, 65504.0) } else { float };
    let converted = match (from.kind, to.kind) {
        (Kind::Float, Kind::Sint) => finite().to_int().value(),
        (Kind::Float, Kind::Uint) => finite().to_uint().value(),
        (Kind::Float, Kind::Bool) => float.ne(0.0).value(),
        (Kind::Sint, Kind::Float) => Int::wrap(value).to_float().value(),
        (Kind::Uint, Kind::Float) => Uint::wrap(value).to_float().value(),
        (Kind::Sint | Kind::Uint, Kind::Bool) => Uint::wrap(value).ne(0).value(),
        (Kind::Bool, Kind::Float) => flag.select(Float::from(1.0), 0.0).value(),
        (Kind::Bool, Kind::Sint | Kind::Uint) => flag.to_uint().value(),
        _ => value,
    };
    shape::narrowed(converted, to)
}

pub(super) fn bitcast(value: Value, from: Scalar, to: Scalar) -> Value {
    match (shape::ir_type(from), shape::ir_type(to)) {
        (Type::F32, Type::I32) => Float::wrap(value).cast::<Uint>().value(),
        (Type::I32, Type::F32) => Uint::wrap(value).cast::<Float>().value(),
        _ => value,
    }
}
