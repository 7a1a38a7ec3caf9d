//! Atomics, in storage and in workgroup memory.

use crate::kernel::{Kernel, UNWRITTEN, random_words};
use crate::support::Gpu;

const SIZE: usize = 50;

/// A function's name, and what it leaves in a `u32` and in an `i32`.
type Operation = (&'static str, fn(u32, u32) -> u32, fn(i32, i32) -> i32);

const COMMUTATIVE: [Operation; 7] = [
    ("atomicAdd", u32::wrapping_add, i32::wrapping_add),
    ("atomicSub", u32::wrapping_sub, i32::wrapping_sub),
    ("atomicMin", u32::min, i32::min),
    ("atomicMax", u32::max, i32::max),
    ("atomicAnd", |a, b| a & b, |a, b| a & b),
    ("atomicOr", |a, b| a | b, |a, b| a | b),
    ("atomicXor", |a, b| a ^ b, |a, b| a ^ b),
];

const EXCHANGE: Operation = ("atomicExchange", |_, b| b, |_, b| b);

/// Runs `statements` on `CELLS`, an array of atomics, in each address space. Returns, for each
/// space and target, the final cells and each invocation's `result`.
fn run(
    int: &str,
    statements: &str,
    cells: &[u32],
    input: &[u32],
) -> Vec<(String, Vec<u32>, Vec<u32>)> {
    let targets = Gpu::every_target();
    let mut outcomes = Vec::new();
    for space in ["output.cells", "tile"] {
        let source = format!(
            "struct Output {{ cells: array<atomic<{int}>, {SIZE}>, results: array<{int}, {SIZE}> }}
            @group(0) @binding(0) var<storage, read_write> output: Output;
            @group(0) @binding(1) var<storage> input: array<{int}>;
            var<workgroup> tile: array<atomic<{int}>, {SIZE}>;

            @compute @workgroup_size({SIZE})
            fn main(@builtin(local_invocation_index) lane: u32) {{
                atomicStore(&tile[lane], atomicLoad(&output.cells[lane]));
                workgroupBarrier();
                storageBarrier();
                var result: {int};
                {statements}
                workgroupBarrier();
                storageBarrier();
                atomicStore(&output.cells[lane], atomicLoad(&CELLS[lane]));
                output.results[lane] = result;
            }}"
        );
        let kernel = Kernel::wgsl(&source.replace("CELLS", space)).input(input);
        for gpu in &targets {
            let mut cells = kernel.run(gpu, &[cells, &[UNWRITTEN; SIZE]].concat());
            let results = cells.split_off(SIZE);
            outcomes.push((
                format!("`{statements}` on {int} in {space} on {}", gpu.name),
                cells,
                results,
            ));
        }
    }
    outcomes
}

fn apply((_, unsigned, signed): Operation, int: &str, cell: u32, operand: u32) -> u32 {
    if int == "u32" { unsigned(cell, operand) } else { signed(cell as i32, operand as i32) as u32 }
}

#[test]
fn each_operation_returns_the_old_value() {
    let words = random_words(2 * SIZE);
    let (before, input) = words.split_at(SIZE);
    for operation in COMMUTATIVE.into_iter().chain([EXCHANGE]) {
        for int in ["u32", "i32"] {
            let statement = format!("result = {}(&CELLS[lane], input[lane]);", operation.0);
            let after: Vec<_> =
                (0..SIZE).map(|i| apply(operation, int, before[i], input[i])).collect();
            for (context, cells, results) in run(int, &statement, before, input) {
                assert_eq!((&cells[..], &results[..]), (&after[..], before), "{context}");
            }
        }
    }
}

#[test]
fn operations_on_one_cell_return_what_earlier_lanes_left() {
    let words = random_words(2 * SIZE);
    let (before, input) = words.split_at(SIZE);
    for operation in COMMUTATIVE {
        for int in ["u32", "i32"] {
            let (mut cell, mut expected) = (before[7], vec![0; SIZE]);
            for lane in (0..SIZE).filter(|lane| lane % 3 != 0) {
                (expected[lane], cell) = (cell, apply(operation, int, cell, input[lane]));
            }
            let statement = format!(
                "if lane % 3u != 0u {{ result = {}(&CELLS[7], input[lane]); }}",
                operation.0
            );
            for (context, cells, results) in run(int, &statement, before, input) {
                assert_eq!((cells[7], &results), (cell, &expected), "{context}");
            }
        }
    }
}

#[test]
fn colliding_operations_all_count_and_inactive_ones_do_not() {
    let words = random_words(2 * SIZE);
    let (before, input) = words.split_at(SIZE);
    for (operation, int) in COMMUTATIVE.into_iter().zip(["u32", "i32"].into_iter().cycle()) {
        // A varying address, a uniform one, and a uniform one with a uniform operand.
        let statements = "if lane % 3u != 0u {
            OPERATION(&CELLS[lane % 10u], input[lane]);
            OPERATION(&CELLS[20], input[lane]);
            OPERATION(&CELLS[21], input[0]);
        }";
        let mut after = before.to_vec();
        for lane in (0..SIZE).filter(|lane| lane % 3 != 0) {
            for (cell, operand) in [(lane % 10, input[lane]), (20, input[lane]), (21, input[0])] {
                after[cell] = apply(operation, int, after[cell], operand);
            }
        }
        let statements = statements.replace("OPERATION", operation.0);
        for (context, cells, _) in run(int, &statements, before, input) {
            assert_eq!(cells, after, "{context}");
        }
    }
}

#[test]
fn a_counter_hands_out_each_ticket_once() {
    let by_comparison = "loop {
        result = atomicLoad(&CELLS[0]);
        if atomicCompareExchangeWeak(&CELLS[0], result, result + 1u).exchanged { break; }
    }";
    for statements in ["result = atomicAdd(&CELLS[0], 1u);", by_comparison] {
        for (context, cells, mut tickets) in run("u32", statements, &[0; SIZE], &[0]) {
            tickets.sort_unstable();
            assert_eq!(tickets, Vec::from_iter(0..SIZE as u32), "{context}");
            assert_eq!(cells[0], SIZE as u32, "{context}");
        }
    }
}

#[test]
fn a_failed_comparison_returns_the_value_and_keeps_it() {
    let statements = "
        let outcome = atomicCompareExchangeWeak(&CELLS[lane], input[lane] + 1, 7);
        result = select(outcome.old_value, 0, outcome.exchanged);";
    let before = random_words(SIZE);
    for (context, cells, results) in run("i32", statements, &before, &before) {
        assert_eq!((&cells, &results), (&before, &before), "{context}");
    }
}

#[test]
fn no_update_is_lost_between_threads() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> cells: array<atomic<u32>>;

        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {
            atomicAdd(&cells[id.x % 4u], 1u);
            atomicSub(&cells[4], 1u);
            atomicMax(&cells[5], id.x);
            atomicXor(&cells[6], id.x * id.x);
        }";
    let count = 64 * 4000u32;
    let squares = (0..count).fold(0, |all, id| all ^ id.wrapping_mul(id));
    let quarter = count / 4;
    Kernel::wgsl(source).workgroups([count / 64, 1, 1]).expect_change(
        &[0, 0, 0, 0, count, 0, 0],
        &[quarter, quarter, quarter, quarter, 0, count - 1, squares],
    );
}
