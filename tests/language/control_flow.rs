//! Branches, loops and calls, where random programs are unlikely to go or cannot judge.

use crate::kernel::{Kernel, UNWRITTEN, assert_same_words, random_words};
use crate::support::Gpu;

/// Checks a WGSL function `compute`, from one word to another, against its model.
fn check(functions: &str, input: &[u32], model: impl Fn(u32) -> u32) {
    let expected: Vec<_> = input.iter().map(|&word| model(word)).collect();
    kernel(functions, input).expect(&expected);
}

fn kernel(functions: &str, input: &[u32]) -> Kernel {
    let source = format!(
        "{functions}
        @compute @workgroup_size({})
        fn main(@builtin(local_invocation_index) lane: u32) {{
            output[lane] = compute(input[lane]);
        }}",
        input.len()
    );
    Kernel::on_words(&source).input(input)
}

#[test]
fn ten_million_iterations_all_run() {
    let source = "
        fn compute(count: u32) -> u32 {
            var sum = 0u;
            for (var i = 0u; i < count; i++) { sum = sum * 3u + i; }
            return sum;
        }";
    let model = |count| (0..count).fold(0u32, |sum, i| sum.wrapping_mul(3).wrapping_add(i));
    check(source, &[10_000_000, 70_000, 0], model);
}

#[test]
fn each_invocation_leaves_a_loop_with_its_own_values() {
    let source = "
        fn compute(start: u32) -> u32 {
            var n = start;
            var steps = 0u;
            loop {
                if n == 1u { break; }
                if n > 5000u { return 1000u + steps; }
                if n % 2u == 0u { n /= 2u; continue; }
                n = 3u * n + 1u;
                continuing { steps++; break if steps == 20u + start; }
            }
            return steps;
        }";
    check(source, &Vec::from_iter(1..100), |start| {
        let mut n = start;
        for steps in 0..20 + start {
            match n {
                1 => return steps,
                5001.. => return 1000 + steps,
                _ => n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 },
            }
        }
        20 + start
    });
}

#[test]
fn continuing_sees_the_values_of_the_loop_body() {
    let source = "
        fn compute(n: u32) -> u32 {
            var sum = 0u;
            loop {
                let step = sum % 5u + 1u;
                var bonus = 0u;
                if step == n % 5u { continue; }
                bonus = 7u;
                continuing { sum += step + bonus; break if sum + step > n; }
            }
            return sum;
        }";
    check(source, &Vec::from_iter(0..70), |n| {
        let mut sum = 0;
        loop {
            let step = sum % 5 + 1;
            sum += step + if step == n % 5 { 0 } else { 7 };
            if sum + step > n {
                return sum;
            }
        }
    });
}

#[test]
fn break_leaves_a_switch_and_continue_passes_through_it() {
    let source = "
        fn compute(n: u32) -> u32 {
            var sum = 0u;
            for (var i = 0; i < 4; i++) {
                switch i32(n) - 10 + i {
                    case -3, 4: { continue; }
                    case 0, default: { if i == 2 { break; } sum += 1u; }
                    case 7: { return sum + 1000u; }
                    case -2147483648: { sum = 0u; }
                }
                sum += 10u;
            }
            return sum;
        }";
    check(source, &Vec::from_iter(0..24), |n| {
        let mut sum = 0;
        for i in 0..4 {
            match n as i32 - 10 + i {
                -3 | 4 => {}
                7 => return sum + 1000,
                _ => sum += if i == 2 { 10 } else { 11 },
            }
        }
        sum
    });
}

#[test]
fn operands_run_left_to_right_and_short_circuit() {
    let source = "
        var<private> trace: u32;
        fn note(digit: u32, n: u32) -> bool {
            trace = trace * 10u + digit;
            return ((n >> digit) & 1u) == 1u;
        }
        fn compute(n: u32) -> u32 {
            let skipping = (note(1u, n) && note(2u, n)) || note(3u, n);
            let eager = note(4u, n) & note(5u, n);
            return trace * 4u + u32(skipping) * 2u + u32(eager);
        }";
    check(source, &Vec::from_iter(0..64), |n| {
        let mut trace = 0;
        let mut note = |digit: u32| {
            trace = trace * 10 + digit;
            n >> digit & 1 == 1
        };
        let skipping = note(1) && note(2) || note(3);
        let eager = note(4) & note(5);
        trace * 4 + u32::from(skipping) * 2 + u32::from(eager)
    });
}

#[test]
fn a_branch_that_nobody_takes_does_not_run_its_endless_loop() {
    let source = "
        fn compute(n: u32) -> u32 {
            if n > 100u {
                while input[0] == 0u { output[0] += 1u; }
            }
            return n + 1u;
        }";
    check(source, &Vec::from_iter(0..20), |n| n + 1);
}

/// Functions that each call the next from two places. Only one call runs, so the work is small
/// even where the inlined program is not.
fn call_tree(depth: u32, input: &[u32]) -> (Kernel, Vec<u32>) {
    let mut source = format!("fn level{depth}(n: u32) -> u32 {{ return n; }}");
    for level in 0..depth {
        let next = level + 1;
        source += &format!(
            "fn level{level}(n: u32) -> u32 {{
                if n % 2u == 0u {{ return level{next}(n / 2u) * 3u; }}
                return level{next}(n / 2u + 7u) + {level}u;
            }}"
        );
    }
    source += "fn compute(n: u32) -> u32 { return level0(n); }";

    fn model(level: u32, depth: u32, n: u32) -> u32 {
        match n % 2 {
            _ if level == depth => n,
            0 => model(level + 1, depth, n / 2).wrapping_mul(3),
            _ => model(level + 1, depth, n / 2 + 7).wrapping_add(level),
        }
    }
    (kernel(&source, input), input.iter().map(|&n| model(0, depth, n)).collect())
}

#[test]
fn a_small_tree_of_calls_runs() {
    let (kernel, expected) = call_tree(6, &random_words(20));
    kernel.expect(&expected);
}

#[test]
fn a_tree_of_calls_too_large_to_inline_runs_or_is_refused() {
    let (kernel, expected) = call_tree(30, &random_words(4));
    for gpu in Gpu::every_target() {
        match kernel.refusal(&gpu) {
            Some(message) => assert!(message.contains("limit"), "{}: {message}", gpu.name),
            None => assert_same_words(&gpu.name, &kernel.run(&gpu, &[UNWRITTEN; 4]), &expected),
        }
    }
}
