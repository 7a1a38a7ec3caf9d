//! Shaders work up to the stated limits, and are refused beyond them.

use std::{ops::Range, thread};

use softlane::Options;

use crate::{
    child::isolated,
    process::{MIB, cap_memory, cap_time},
    rig::{Rig, Stage, jit_and_interpreter},
};

const TOO_MUCH_MEMORY: &str = "limit of 1048576 bytes";
const TOO_DEEP: &str = "nesting limit of 512 levels";
const TOO_LARGE: &str = "size limit of 2000000 operations";

/// Runs `body` in a child with little memory and time, on the stack that Rust gives a thread.
fn confined(body: impl FnOnce() + Send) {
    isolated(|| {
        cap_memory(2048 * MIB);
        cap_time(120);
        let thread = thread::Builder::new().stack_size(2 * MIB);
        thread::scope(|scope| drop(thread.spawn_scoped(scope, body).unwrap()));
    });
}

#[track_caller]
fn check_refused(source: &str, reason: &str) {
    let rig = Rig::new(Options::default());
    for stage in Stage::ALL {
        let error = rig.job(stage, source).err().expect("the shader is refused");
        assert!(error.contains(reason), "{error}");
    }
}

/// The size of the largest shader of a family that is accepted, which must lie in `sizes`. The next
/// must be refused for `reason`.
#[track_caller]
fn largest(sizes: Range<u32>, source: impl Fn(u32) -> String, reason: &str) -> u32 {
    let (rig, Range { mut start, mut end }) = (Rig::new(Options::default()), sizes);
    while end - start > 1 {
        let middle = start.midpoint(end);
        *if rig.job(Stage::Compute, &source(middle)).is_ok() { &mut start } else { &mut end } =
            middle;
    }
    check_refused(&source(end), reason);
    start
}

fn lines(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(line).collect()
}

/// `link0` adds one, and each function after it is `body`, in which `INNER` names the one before.
fn chain(count: u32, body: &str) -> String {
    let link = |n| {
        format!(
            "fn link{}(i: u32) -> u32 {{ {} }}\n",
            n + 1,
            body.replace("INNER", &format!("link{n}"))
        )
    };
    let links = lines(count, link);
    format!(
        "fn link0(i: u32) -> u32 {{ return i + 1; }} {links} fn work(i: u32) -> u32 {{ return link{count}(i); }}"
    )
}

#[test]
fn private_arrays() {
    let source = |words: u32| {
        format!(
            "var<private> table: array<u32, {words}>;
            fn work(i: u32) -> u32 {{
                let far = {words} - 1 - i - data[i];
                table[far] = i;
                table[i * 4001] += 5;
                return table[far] + table[i * 4001] + table[far - 100];
            }}"
        )
    };
    confined(|| {
        let [jit, interpreter] = jit_and_interpreter().map(Rig::new);
        Stage::ALL.into_iter().for_each(|stage| jit.check(stage, &source(1 << 18), |i| i + 5));
        interpreter.check(Stage::Compute, &source(1 << 18), |i| i + 5);
        for words in [(1 << 18) + 1, 1 << 28] {
            check_refused(&source(words), TOO_MUCH_MEMORY);
        }
        // Each call has an array of its own.
        let calls = "var table: array<u32, 30000>; table[i] = INNER(i); return table[INNER(i)];";
        check_refused(&chain(4, calls), TOO_MUCH_MEMORY);
    });
}

fn check_deepest(
    sizes: Range<u32>,
    source: impl Fn(u32) -> String + Send,
    model: fn(u32, u32) -> u32,
) {
    confined(move || {
        let depth = largest(sizes, &source, TOO_DEEP);
        for options in jit_and_interpreter().into_iter().flat_map(|it| [it, it.optimize(false)]) {
            let rig = Rig::new(options);
            for stage in Stage::ALL {
                rig.check(stage, &source(depth), |i| model(depth, i));
            }
        }
    });
}

#[test]
fn nested_calls() {
    let body = "if i == 1000 { return 0; } return INNER(i) + 1;";
    check_deepest(500..512, |depth| chain(depth, body), |depth, i| i + 1 + depth);
}

#[test]
fn nested_branches() {
    let body = "var n = i;
        if i < 100 { switch i { case 99: { n = 0; } default: { n = INNER(i) + 1; } } } else { n = 1; }
        return n;";
    check_deepest(160..171, |depth| chain(depth, body), |depth, i| i + 1 + depth);
}

#[test]
fn nested_loops() {
    let body = "var n = i; loop { n = INNER(n); if n > i { break; } } return n + 1;";
    check_deepest(250..256, |depth| chain(depth, body), |depth, i| i + 1 + depth);
}

/// `T0` is `first`, and each type after it has `members`, in which `INNER` names the one before.
fn types(count: u32, first: &str, members: &str) -> String {
    let next =
        |n| format!("struct T{} {{ {} }}\n", n + 1, members.replace("INNER", &format!("T{n}")));
    format!("alias T0 = {first}; {} alias Last = T{count};", lines(count, next))
}

#[test]
fn nested_types() {
    let source = |depth| {
        types(depth, "array<u32, 100>", "inner: array<INNER, 1>, n: u32")
            + "fn work(i: u32) -> u32 { var a: Last; a.n = i; var b = a; return b.n; }"
    };
    check_deepest(250..256, source, |_, i| i);
}

/// So many hundreds of a statement that changes `n`.
fn repeated(hundreds: u32, statement: &str) -> String {
    format!(
        "fn hundred(i: u32) -> u32 {{ var n = i; {} return n; }}
        fn work(i: u32) -> u32 {{ var n = i; {} return n; }}",
        statement.repeat(100),
        "n = hundred(n);".repeat(hundreds as usize)
    )
}

#[test]
fn the_longest_arithmetic() {
    let source = |hundreds| repeated(hundreds, "n = (n * n) ^ 0x1235;");
    confined(|| {
        let hundreds = largest(2400..2528, source, TOO_LARGE);
        let model = |i| (0..100 * hundreds).fold(i, |n: u32, _| n.wrapping_mul(n) ^ 0x1235);
        Rig::new(Options::default()).check(Stage::Compute, &source(hundreds), model);
    });
}

#[test]
fn five_thousand_divergent_loops() {
    let statement =
        "if n % 2 == 0 { loop { n /= 2; if n % 2 == 1 || n == 0 { break; } } } n = 3 * n + 5;";
    let step = |n: u32, _| n.unbounded_shr(n.trailing_zeros()).wrapping_mul(3).wrapping_add(5);
    confined(|| {
        for rig in jit_and_interpreter().map(Rig::new) {
            rig.check(Stage::Compute, &repeated(50, statement), |i| (0..5000).fold(i, step));
        }
    });
}

#[test]
fn shaders_far_beyond_the_limits() {
    confined(|| {
        check_refused(&chain(5000, "return INNER(i);"), TOO_DEEP);
        check_refused(&chain(100, "return INNER(INNER(i));"), TOO_LARGE);
        // A structure is copied member by member, and this one has 131,072.
        let stores =
            "whole = Last(); data[i] = whole.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a;".repeat(100);
        let source = types(17, "u32", "a: INNER, b: INNER")
            + &format!("fn work(i: u32) -> u32 {{ var whole: Last; {stores} return i; }}");
        check_refused(&source, TOO_LARGE);
    });
}
