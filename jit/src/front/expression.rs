//! Expressions: constants, composites and indexing. Arithmetic has files of its own.

use naga::{Arena, DerivativeAxis, Expression, Literal, RelationalFunction};

use super::{
    Expr, Frame, Lowering, Operand, operator, select,
    shape::{self, Shape},
    unwrap_all,
};
use crate::{
    build,
    dsl::{self, Bool, Float, Scalar, Uint},
    ir::{Value, Values},
};

/// Constant arrays with more elements than this are indexed in memory rather than by selects.
const MAX_SELECTED_CONSTANTS: u32 = 4;

impl<'a> Lowering<'a> {
    /// What `expression` gave when it was emitted. Those that naga never emits are evaluated here.
    pub(super) fn operand(&mut self, frame: &mut Frame<'a>, expression: Expr) -> Operand {
        match frame.operands[expression.index()].clone() {
            None => self.evaluate(frame, expression),
            Some(operand) if !frame.continuing => operand,
            Some(Operand::Scalars(values)) => {
                Operand::Scalars(values.into_iter().map(build::export).collect())
            }
            Some(Operand::Bulk(place)) => Operand::Bulk(place.exported()),
            Some(Operand::Pointer(place)) => Operand::Pointer(place.exported()),
            Some(resource) => resource,
        }
    }

    pub(super) fn evaluate(&mut self, frame: &mut Frame<'a>, handle: Expr) -> Operand {
        let arena = &frame.function.expressions;
        let shape = self.shape(frame, handle);
        if let Some(constant) = self.constant(arena, handle, shape) {
            return constant;
        }
        Operand::Scalars(match arena[handle] {
            Expression::FunctionArgument(index) => return frame.arguments[index as usize].clone(),
            Expression::GlobalVariable(global) => return self.globals[&global].clone(),
            Expression::LocalVariable(local) => {
                return Operand::Pointer(frame.locals[local.index()].clone());
            }
            Expression::Load { pointer } => {
                let place = self.pointer(frame, pointer);
                return self.load(&place);
            }
            Expression::AccessIndex { base, index } => {
                return self.access_index(frame, base, index);
            }
            Expression::Access { base, index } => return self.access(frame, base, index),
            Expression::Compose { ref components, .. } if self.shapes.is_bulky(shape) => {
                let place = self.temporary(shape);
                for (index, &component) in (0..).zip(components) {
                    let component = self.operand(frame, component);
                    self.store(&self.member(&place, index), &component);
                }
                return Operand::Bulk(place);
            }
            Expression::Compose { ref components, .. } => {
                components.iter().flat_map(|&component| self.scalars(frame, component)).collect()
            }
            Expression::Splat { size, value } => {
                Values::from_elem(self.scalars(frame, value)[0], size as usize)
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.scalars(frame, vector);
                pattern[..size as usize].iter().map(|&index| vector[index as usize]).collect()
            }
            Expression::Unary { op, expr } => {
                self.scalars(frame, expr).into_iter().map(|x| operator::unary(op, x)).collect()
            }
            Expression::Binary { op, left, right } => self.binary(frame, op, left, right),
            Expression::Select { condition, accept, reject } => {
                let conditions = self.vector::<Bool>(frame, condition).into_iter().cycle();
                let sides =
                    self.scalars(frame, accept).into_iter().zip(self.scalars(frame, reject));
                conditions.zip(sides).map(|(when, (yes, no))| select(when, yes, no)).collect()
            }
            Expression::As { expr, convert, .. } => {
                let (from, to) = (self.shape(frame, expr).scalar(), shape.scalar());
                let change = if convert.is_some() { operator::convert } else { operator::bitcast };
                self.scalars(frame, expr).into_iter().map(|x| change(x, from, to)).collect()
            }
            Expression::Relational { fun, argument } => {
                relational(fun, &self.scalars(frame, argument))
            }
            Expression::Derivative { axis, ctrl, expr } => {
                let along =
                    |x, axis| dsl::derivative(x, axis, ctrl == naga::DerivativeControl::Coarse);
                unwrap_all(self.vector(frame, expr).into_iter().map(|x: Float| match axis {
                    DerivativeAxis::X => along(x, 0),
                    DerivativeAxis::Y => along(x, 1),
                    DerivativeAxis::Width => along(x, 0).abs() + along(x, 1).abs(),
                }))
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let args = [Some(arg), arg1, arg2, arg3].into_iter().flatten();
                let args: Vec<Values> = args.map(|arg| self.scalars(frame, arg)).collect();
                let results = super::builtin::call(fun, self.shape(frame, arg), &args);
                let results = results.into_iter().zip(self.shapes.scalars(shape));
                results.map(|(value, scalar)| shape::narrowed(value, scalar)).collect()
            }
            Expression::ArrayLength(pointer) => {
                let mut place = self.pointer(frame, pointer);
                if let (Shape::Struct(_), Some(count)) =
                    (place.shape, self.shapes.count(place.shape))
                {
                    place = self.member(&place, count - 1);
                }
                unwrap_all([place.length(self.shapes.count(place.shape))])
            }
            ref image => self.image_expression(frame, image, shape),
        })
    }

    fn access_index(&mut self, frame: &mut Frame<'a>, base: Expr, index: u32) -> Operand {
        match self.operand(frame, base) {
            Operand::Pointer(place) => Operand::Pointer(self.member(&place, index)),
            Operand::Bulk(place) => self.settled(self.member(&place, index)),
            Operand::Scalars(values) => {
                let member = self.shapes.member(self.shape(frame, base), index);
                let count = self.shapes.leaves(member.shape) as usize;
                Operand::Scalars(values[member.leaf as usize..][..count].into())
            }
            Operand::Resource(_) => unreachable!("the survey refuses binding arrays"),
        }
    }

    fn access(&mut self, frame: &mut Frame<'a>, base: Expr, index: Expr) -> Operand {
        let index: Uint = self.scalar(frame, index);
        let values = match self.operand(frame, base) {
            Operand::Pointer(place) => return Operand::Pointer(self.element(&place, index)),
            Operand::Bulk(place) => return self.settled(self.element(&place, index)),
            Operand::Scalars(values) => values,
            Operand::Resource(_) => unreachable!("the survey refuses binding arrays"),
        };
        let shape = self.shape(frame, base);
        let words: Option<Vec<u32>> =
            values.iter().map(|&value| Some(build::constant_of(value)? as u32)).collect();
        if let Some(words) =
            words.filter(|_| self.shapes.count(shape) > Some(MAX_SELECTED_CONSTANTS))
        {
            let table = self.table(words, shape);
            return self.settled(self.element(&table, index));
        }
        let mut elements = values.chunks(self.shapes.member(shape, 1).leaf as usize);
        let last: Values = elements.next_back().expect("no array is empty").into();
        Operand::Scalars((0u32..).zip(elements).fold(last, |other, (position, element)| {
            let chosen = index.eq(position);
            element.iter().zip(other).map(|(&value, other)| select(chosen, value, other)).collect()
        }))
    }

    /// The value of an expression that naga has folded to literals.
    pub(super) fn constant(
        &mut self,
        arena: &Arena<Expression>,
        handle: Expr,
        shape: Shape,
    ) -> Option<Operand> {
        if let Expression::ZeroValue(_) = arena[handle] {
            return Some(self.zero(shape));
        }
        let mut words = Vec::new();
        self.constant_words(arena, handle, &mut words)?;
        if self.shapes.is_bulky(shape) {
            return Some(Operand::Bulk(self.table(words, shape)));
        }
        let leaf = |(word, scalar): (u32, _)| build::constant(shape::ir_type(scalar), word.into());
        Some(Operand::Scalars(
            words.into_iter().zip(self.shapes.scalars(shape)).map(leaf).collect(),
        ))
    }

    fn constant_words(
        &self,
        arena: &Arena<Expression>,
        handle: Expr,
        words: &mut Vec<u32>,
    ) -> Option<()> {
        match arena[handle] {
            Expression::Literal(literal) => words.push(match literal {
                Literal::F32(value) => value.to_bits(),
                Literal::F16(value) => value.to_f32().to_bits(),
                Literal::U32(value) => value,
                Literal::I32(value) => value as u32,
                Literal::Bool(value) => value.into(),
                _ => unreachable!("the survey refuses other widths"),
            }),
            Expression::Constant(constant) => {
                let init = self.module.constants[constant].init;
                self.constant_words(&self.module.global_expressions, init, words)?;
            }
            Expression::ZeroValue(ty) => {
                words.resize(words.len() + self.shapes.leaves(self.shapes.of(ty)) as usize, 0);
            }
            Expression::Compose { ref components, .. } => {
                components.iter().try_for_each(|&part| self.constant_words(arena, part, words))?;
            }
            Expression::Splat { size, value } => {
                (0..size as u8).try_for_each(|_| self.constant_words(arena, value, words))?;
            }
            _ => return None,
        }
        Some(())
    }
}

fn relational(function: RelationalFunction, values: &[Value]) -> Values {
    let floats = values.iter().map(|&value| Float::wrap(value));
    let bools = values.iter().map(|&value| Bool::wrap(value));
    match function {
        RelationalFunction::All => unwrap_all(bools.reduce(|a, b| a & b)),
        RelationalFunction::Any => unwrap_all(bools.reduce(|a, b| a | b)),
        RelationalFunction::IsNan => unwrap_all(floats.map(Float::is_nan)),
        RelationalFunction::IsInf => unwrap_all(floats.map(|x| x.abs().eq(f32::INFINITY))),
    }
}
