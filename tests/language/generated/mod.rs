//! Random programs, run on two devices that must agree bit for bit.
//!
//! `SOFTLANE_SEEDS=1000..2000` picks other programs, and `SOFTLANE_SEEDS=17` a single one.

mod control_flow;
mod expression;
mod program;
mod statement;
mod types;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::kernel::{Kernel, assert_same_words};
use crate::support::Gpu;
use program::{Flavour, Program};

/// Enough to offer a short program to debug, without a broken build running to the end.
const MAX_FAILURES: usize = 10;

#[test]
fn every_target_agrees_with_the_unoptimized_interpreter() {
    let flavour = |seed| if seed % 3 == 0 { Flavour::Integer } else { Flavour::Everything };
    compare(&Gpu::unoptimized(), &Gpu::every_target(), flavour);
}

/// The interpreter shares the front end, so only a peer can find that one's mistakes.
#[test]
#[ignore = "needs lavapipe"]
fn integer_programs_agree_with_lavapipe() {
    compare(&Gpu::lavapipe(), &[Gpu::widest()], |_| Flavour::Integer);
}

/// Programs in which a NaN's sign, which the optimiser may change, reaches `frexp`.
#[test]
fn a_nan_does_not_come_back_as_a_number() {
    for seed in [509, 6352] {
        let program = Program::generate(seed, Flavour::Everything);
        check(seed, &program, &Gpu::unoptimized(), &Gpu::every_target());
    }
}

fn compare(reference: &Gpu, targets: &[Gpu], flavour: fn(u64) -> Flavour) {
    let failures: Vec<(u64, Program)> = seeds()
        .map(|seed| (seed, Program::generate(seed, flavour(seed))))
        .filter(|(seed, program)| {
            catch_unwind(AssertUnwindSafe(|| check(*seed, program, reference, targets))).is_err()
        })
        .take(MAX_FAILURES)
        .collect();
    if let Some((seed, program)) = failures.iter().min_by_key(|(_, program)| program.source.len()) {
        let failed: Vec<_> = failures.iter().map(|(seed, _)| seed).collect();
        panic!("{}\nSeeds {failed:?} failed. Above is the shortest, {seed}.", program.source);
    }
}

fn check(seed: u64, program: &Program, reference: &Gpu, targets: &[Gpu]) {
    // Parsing it for each device would be a third of the time.
    let module = naga::front::wgsl::parse_str(&program.source).unwrap();
    let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
    let kernel = Kernel::new(source).input(&program.input).workgroups(program.workgroups);
    let expected = kernel.run(reference, &program.output);
    assert!(expected != program.output, "seed {seed} stored nothing on {}", reference.name);
    for gpu in targets {
        let context = format!("seed {seed} on {}", gpu.name);
        assert_same_words(&context, &kernel.run(gpu, &program.output), &expected);
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SOFTLANE_SEEDS") else { return 0..300 };
    let number = |text: &str| text.parse().expect("SOFTLANE_SEEDS is a seed or `first..end`");
    let seeds = match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "SOFTLANE_SEEDS={text} holds no seed");
    seeds
}
