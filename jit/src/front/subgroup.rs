//! Subgroup and quad operations. A subgroup is one quad, and a lane that isn't executing reads as
//! zero, or as the identity of the operation.

use naga::{
    BinaryOperator, CollectiveOperation, GatherMode, Scalar, ScalarKind, Statement,
    SubgroupOperation as Operation,
};

use super::{Expr, Frame, Lowering, SUBGROUP_SIZE, builtin, operator, select, shape, unwrap_all};
use crate::{
    build,
    dsl::{self, Bool, Float, Int, Scalar as _, Uint},
    ir::{Value, Values},
};

const MEMBERS: std::ops::Range<u8> = 0..SUBGROUP_SIZE as u8;

fn own_index() -> Uint {
    dsl::lane() & (SUBGROUP_SIZE - 1)
}

/// Whether member `index` is executing.
fn is_active(index: u8) -> Bool {
    dsl::quad_broadcast(dsl::is_active().to_uint(), index).ne(0)
}

fn ballot(condition: Bool) -> Uint {
    let own = (condition & dsl::is_active()).select(1 << own_index(), 0);
    let pair = own | dsl::quad_shuffle(own, |lane| lane ^ 1);
    pair | dsl::quad_shuffle(pair, |lane| lane ^ 2)
}

impl<'a> Lowering<'a> {
    /// The expression that stands for the statement's result, and its value.
    pub(super) fn subgroup_statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
    ) -> (Expr, Values) {
        match *statement {
            Statement::SubgroupBallot { result, predicate } => {
                let condition = predicate.map_or(true.into(), |value| self.scalar(frame, value));
                (result, unwrap_all([ballot(condition), 0.into(), 0.into(), 0.into()]))
            }
            Statement::SubgroupGather { mode, argument, result } => {
                let source = self.gather_source(frame, mode);
                let scalar = self.shape(frame, argument).scalar();
                let gather = |value| {
                    let word = dsl::is_active().select(Uint::from_value(value), 0);
                    let read = |other, index: u8| {
                        source.eq(u32::from(index)).select(dsl::quad_broadcast(word, index), other)
                    };
                    shape::from_word(MEMBERS.fold(Uint::from(0), read), scalar)
                };
                (result, self.scalars(frame, argument).into_iter().map(gather).collect())
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                let scalar = self.shape(frame, argument).scalar();
                let collect = |value| collective(op, collective_op, scalar, value);
                (result, self.scalars(frame, argument).into_iter().map(collect).collect())
            }
            _ => unreachable!("the survey refuses other statements"),
        }
    }

    fn gather_source(&mut self, frame: &mut Frame<'a>, mode: GatherMode) -> Uint {
        match mode {
            GatherMode::BroadcastFirst => Uint::wrap(ballot(true.into()).lowest_bit().value()),
            GatherMode::Broadcast(index)
            | GatherMode::Shuffle(index)
            | GatherMode::QuadBroadcast(index) => self.scalar(frame, index),
            GatherMode::ShuffleDown(by) => own_index() + self.scalar::<Uint>(frame, by),
            GatherMode::ShuffleUp(by) => own_index() - self.scalar::<Uint>(frame, by),
            GatherMode::ShuffleXor(mask) => own_index() ^ self.scalar::<Uint>(frame, mask),
            GatherMode::QuadSwap(direction) => own_index() ^ (direction as u32 + 1),
        }
    }
}

fn collective(op: Operation, reach: CollectiveOperation, scalar: Scalar, value: Value) -> Value {
    let word = Uint::from_value(value);
    let identity = build::constant(shape::ir_type(scalar), identity(op, scalar.kind).into());
    MEMBERS.fold(identity, |total, index| {
        let counted = match reach {
            CollectiveOperation::Reduce => true.into(),
            CollectiveOperation::InclusiveScan => own_index().ge(u32::from(index)),
            CollectiveOperation::ExclusiveScan => own_index().gt(u32::from(index)),
        };
        let member = shape::from_word(dsl::quad_broadcast(word, index), scalar);
        let combined = shape::narrowed(combine(op, scalar, total, member), scalar);
        select(counted & is_active(index), combined, total)
    })
}

fn identity(op: Operation, kind: ScalarKind) -> u32 {
    match (op, kind) {
        (Operation::Mul, ScalarKind::Float) => 1f32.to_bits(),
        (Operation::Min, ScalarKind::Float) => f32::INFINITY.to_bits(),
        (Operation::Max, ScalarKind::Float) => f32::NEG_INFINITY.to_bits(),
        (Operation::Min, ScalarKind::Sint) => i32::MAX as u32,
        (Operation::Max, ScalarKind::Sint) => i32::MIN as u32,
        (Operation::Mul | Operation::All, _) | (Operation::And, ScalarKind::Bool) => 1,
        (Operation::Min | Operation::And, _) => u32::MAX,
        _ => 0,
    }
}

fn combine(op: Operation, scalar: Scalar, a: Value, b: Value) -> Value {
    let (x, y) = (Float::wrap(a), Float::wrap(b));
    let exact = |op| operator::exact(op, scalar, a, b);
    match (op, scalar.kind) {
        (Operation::Add, ScalarKind::Float) => (x + y).value(),
        (Operation::Mul, ScalarKind::Float) => (x * y).value(),
        (Operation::Min, ScalarKind::Float) => {
            builtin::preferring_numbers(x, y, Float::min).value()
        }
        (Operation::Max, ScalarKind::Float) => {
            builtin::preferring_numbers(x, y, Float::max).value()
        }
        (Operation::Min, ScalarKind::Sint) => Int::wrap(a).min(Int::wrap(b)).value(),
        (Operation::Max, ScalarKind::Sint) => Int::wrap(a).max(Int::wrap(b)).value(),
        (Operation::Min, _) => Uint::wrap(a).min(Uint::wrap(b)).value(),
        (Operation::Max, _) => Uint::wrap(a).max(Uint::wrap(b)).value(),
        (Operation::Add, _) => exact(BinaryOperator::Add),
        (Operation::Mul, _) => exact(BinaryOperator::Multiply),
        (Operation::All | Operation::And, _) => exact(BinaryOperator::And),
        (Operation::Any | Operation::Or, _) => exact(BinaryOperator::InclusiveOr),
        (Operation::Xor, _) => exact(BinaryOperator::ExclusiveOr),
    }
}
