//! Comparisons: between targets, and with what a model expects.

use std::{fmt::Debug, sync::LazyLock};

use wgpu::CompareFunction::{self, *};

use crate::support::Gpu;

/// Opened once, so that tests share the routines that depend on no shader.
pub static TARGETS: LazyLock<Vec<Gpu>> = LazyLock::new(Gpu::every_target);

/// What `run` gives, which must be the same on every target.
#[track_caller]
pub fn everywhere<T: PartialEq>(case: impl Debug, run: impl Fn(&Gpu) -> T) -> T {
    let first = run(&TARGETS[0]);
    for gpu in &TARGETS[1..] {
        assert!(run(gpu) == first, "{case:?}: {} differs from {}", gpu.name, TARGETS[0].name);
    }
    first
}

/// Fails at the first item that is not as expected.
#[track_caller]
pub fn check_each<A: Debug, E: Debug>(
    case: impl Debug,
    actual: &[A],
    expected: &[E],
    agree: impl Fn(&A, &E) -> bool,
) {
    assert_eq!(actual.len(), expected.len(), "{case:?}");
    let pairs = actual.iter().zip(expected).enumerate();
    let mut wrong = pairs.filter(|(_, (actual, expected))| !agree(actual, expected));
    if let Some((at, (actual, expected))) = wrong.next() {
        panic!("{case:?}: {actual:?}, not {expected:?}, at {at} (+{})", wrong.count());
    }
}

#[track_caller]
pub fn check_close(case: impl Debug, actual: &[[f64; 4]], expected: &[[f64; 4]], tolerance: f64) {
    check_each(case, actual, expected, |actual, expected| {
        actual.iter().zip(expected).all(|(a, e)| a == e || (a - e).abs() <= tolerance)
    });
}

pub const COMPARISONS: [CompareFunction; 8] =
    [Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always];

pub fn passes<T: PartialOrd>(compare: CompareFunction, new: T, old: T) -> bool {
    match compare {
        Never => false,
        Less => new < old,
        Equal => new == old,
        LessEqual => new <= old,
        Greater => new > old,
        NotEqual => new != old,
        GreaterEqual => new >= old,
        Always => true,
    }
}
