//! Variables and control flow. Conditions may differ between lanes.

use std::marker::PhantomData;

use super::{Bool, Scalar, Uint, Wide, apply};
use crate::{
    build,
    ir::{Label, Op, Type, Value},
};

/// A value that changes. It can be used in the region that declares it, and in regions inside that.
#[derive(Clone, Copy)]
pub struct Var<T>(Value, PhantomData<T>);

impl<T: Scalar> Var<T> {
    pub fn new(first: T) -> Self {
        Self(apply::<T>(Op::Declare, &[first.value()]).value(), PhantomData)
    }

    pub fn get(self) -> T {
        apply(Op::Get, &[self.0])
    }

    pub fn set(self, value: T) {
        build::emit(Op::Set, Type::Unit, &[self.0, value.value()]);
    }

    pub fn update(self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }
}

/// The way out of a [`block`] or [`repeat`].
#[derive(Clone, Copy)]
pub struct Exit(pub(crate) Label);

impl Exit {
    pub fn leave(self) {
        build::jump(self.0, &[]);
    }

    pub fn leave_if(self, condition: Bool) {
        build::branch(condition.value(), || self.leave());
    }
}

pub fn block(body: impl FnOnce(Exit)) {
    build::scope([], |label| {
        body(Exit(label));
        Exit(label).leave();
    });
}

pub fn when(condition: Bool, body: impl FnOnce()) {
    block(|exit| {
        exit.leave_if(!condition);
        body();
    });
}

pub fn if_else(condition: Bool, yes: impl FnOnce(), no: impl FnOnce()) {
    block(|exit| {
        build::branch(condition.value(), || {
            yes();
            exit.leave();
        });
        no();
    });
}

/// Runs `body` again and again, until it leaves.
pub fn repeat(body: impl FnOnce(Exit)) {
    block(|exit| {
        build::repeat(&[], |head, _| {
            body(exit);
            build::jump(head, &[]);
        });
    });
}

/// Runs `body` for `start`, `start + step` and so on, while that is less than `end`.
pub fn for_range(
    start: impl Into<Uint>,
    end: impl Into<Uint>,
    step: impl Into<Uint>,
    body: impl FnOnce(Uint),
) {
    let (start, end, step) = (start.into(), end.into(), step.into());
    block(|exit| {
        exit.leave_if(start.ge(end));
        build::repeat(&[start.value()], |head, params| {
            let index = Uint::wrap(params[0]);
            body(index);
            let next = index + step;
            exit.leave_if(next.ge(end));
            build::jump(head, &[next.value()]);
        });
    });
}

/// Runs `body` with the index of each set bit, from the lowest up.
pub fn for_each_bit(bits: Wide, body: impl FnOnce(Uint)) {
    block(|exit| {
        exit.leave_if(bits.eq(0));
        build::repeat(&[bits.value()], |head, params| {
            let bits = Wide::wrap(params[0]);
            body(bits.lowest_bit());
            let rest = bits & (bits - 1);
            exit.leave_if(rest.eq(0));
            build::jump(head, &[rest.value()]);
        });
    });
}
