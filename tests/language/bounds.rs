//! Out of bounds in a buffer, a read gives zero and a write is dropped. Any other index is clamped.
//!
//! [`Kernel`] checks the guard words on both sides of the output, and the input's are not zero.

use wgpu::{BufferBinding, BufferSize, BufferUsages};

use crate::kernel::{Kernel, UNWRITTEN, buffer, random_words, read_words};
use crate::support::Gpu;

const LANES: u32 = 40;
const LENGTH: u32 = 21;

/// An index in WGSL and in Rust.
type Index = (&'static str, fn(u32) -> u32);

/// `one` is loaded at run time. The large ones come back into bounds if a byte offset wraps.
const INDICES: &[Index] = &[
    ("lane", |lane| lane),
    ("lane - 5u", |lane| lane.wrapping_sub(5)),
    ("i32(lane) - 30", |lane| lane.wrapping_sub(30)),
    ("30u - lane", |lane| 30u32.wrapping_sub(lane)),
    ("lane * 3u", |lane| lane * 3),
    ("lane * lane", |lane| lane * lane),
    ("lane + 0x40000000u", |lane| lane + 0x4000_0000),
    ("lane + 0x7ffffff8u", |lane| lane + 0x7fff_fff8),
    ("lane * 0x04000000u", |lane| lane * 0x0400_0000),
    ("one * 21u", |_| LENGTH),
    ("one << 30u", |_| 1 << 30),
    ("-i32(one)", |_| u32::MAX),
];

fn kernel(declarations: &str, body: &str) -> Kernel {
    Kernel::on_words(&format!(
        "{declarations}
        @compute @workgroup_size({LANES})
        fn main(
            @builtin(local_invocation_index) lane: u32,
            @builtin(num_workgroups) groups: vec3<u32>,
        ) {{
            let one = groups.x;
            {body}
        }}"
    ))
}

fn in_bounds(index: u32) -> bool {
    index < LENGTH
}

#[test]
fn reads_outside_a_binding_give_zero() {
    let input = random_words(LENGTH as usize);
    for (index, model) in INDICES {
        let read = |lane| input.get(model(lane) as usize).copied().unwrap_or(0);
        let expected: Vec<_> = (0..LANES).map(read).collect();
        kernel("", &format!("output[lane] = input[{index}];")).input(&input).expect(&expected);
    }
}

#[test]
fn writes_outside_a_binding_are_dropped() {
    for (index, model) in INDICES {
        let mut expected = [UNWRITTEN; LENGTH as usize];
        for lane in (0..LANES).filter(|&lane| in_bounds(model(lane))) {
            expected[model(lane) as usize] = lane;
        }
        kernel("", &format!("output[{index}] = lane;")).expect(&expected);
    }
}

#[test]
fn atomics_outside_a_binding_give_zero_and_change_nothing() {
    for (index, model) in INDICES {
        let source = format!(
            "struct Output {{ olds: array<u32, {LANES}>, cells: array<atomic<u32>> }}
            @group(0) @binding(0) var<storage, read_write> output: Output;
            @compute @workgroup_size({LANES})
            fn main(
                @builtin(local_invocation_index) lane: u32,
                @builtin(num_workgroups) groups: vec3<u32>,
            ) {{
                let one = groups.x;
                output.olds[lane] = atomicAdd(&output.cells[{index}], 1u);
            }}"
        );
        let mut expected = [7; (LANES + LENGTH) as usize];
        for lane in 0..LANES {
            if in_bounds(model(lane)) {
                expected[(LANES + model(lane)) as usize] += 1;
            } else {
                expected[lane as usize] = 0;
            }
        }
        Kernel::wgsl(&source).expect_change(&expected.map(|_| 7), &expected);
    }
}

/// Each invocation has three arrays in a row, and aims at the middle one.
#[test]
fn an_array_variable_keeps_accesses_from_its_neighbours() {
    let rows = format!("array<array<u32, {LENGTH}>, 3>");
    let spaces = [
        (String::new(), format!("var own: {rows}; let rows = &own;")),
        (format!("var<private> own: {rows};"), "let rows = &own;".into()),
        (format!("var<workgroup> all: array<{rows}, {LANES}>;"), "let rows = &all[lane];".into()),
    ];
    for (declaration, pointer) in &spaces {
        for (index, model) in INDICES {
            let body = format!(
                "{pointer}
                for (var i = 0; i < 3 * {LENGTH}; i++) {{ rows[i / {LENGTH}][i % {LENGTH}] = u32(i); }}
                output[2u * lane] = rows[1][{index}];
                rows[1][{index}] = 100u;
                workgroupBarrier();
                var sum = 0u;
                for (var i = 0; i < 3 * {LENGTH}; i++) {{
                    sum += rows[i / {LENGTH}][i % {LENGTH}];
                }}
                output[2u * lane + 1u] = sum;"
            );
            let reads = (0..LANES).map(|lane| LENGTH + model(lane).min(LENGTH - 1));
            let sum: u32 = (0..3 * LENGTH).sum();
            let expected: Vec<_> = reads.flat_map(|read| [read, sum - read + 100]).collect();
            kernel(declaration, &body).expect(&expected);
        }
    }
}

/// Neighbouring invocations use neighbouring words, apart from those whose index is clamped.
#[test]
fn a_workgroup_array_clamps_a_shifted_index() {
    for shift in [0, 3, 17, 5u32.wrapping_neg()] {
        let body = format!(
            "shared_words[lane] = 100u + lane;
            workgroupBarrier();
            output[lane] = shared_words[lane + {shift}u * one];
            workgroupBarrier();
            if lane < 20u {{ shared_words[lane + 20u * one] = lane; }}
            workgroupBarrier();
            output[{LANES}u + lane] = shared_words[lane];"
        );
        let shifted = (0..LANES).map(|lane| 100 + lane.wrapping_add(shift).min(LANES - 1));
        let stored = (0..LANES).map(|lane| if lane < 20 { 100 + lane } else { lane - 20 });
        let declaration = format!("var<workgroup> shared_words: array<u32, {LANES}>;");
        kernel(&declaration, &body).expect(&shifted.chain(stored).collect::<Vec<_>>());
    }
}

#[test]
fn values_and_uniforms_are_checked_too() {
    let declarations = "
        const TABLE = array(1u, 2u, 3u);
        struct Constants { rows: array<vec4<u32>, 3>, after: vec4<u32> }
        @group(0) @binding(2) var<uniform> constants: Constants;";
    let input = [1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 9, 9, 9, 9];
    let zeroed: Vec<_> = (0..LANES).map(|lane| if lane < 3 { lane + 1 } else { 0 }).collect();
    kernel(declarations, "output[lane] = constants.rows[lane].y;").input(&input).expect(&zeroed);
    let expected: Vec<_> = (0..LANES).map(|lane| lane.min(2) + 1).collect();
    for body in [
        "output[lane] = TABLE[lane];",
        "output[lane] = vec3(one, 2u, 3u)[lane];",
        "output[lane] = array(one, 2u, 3u)[lane];",
        "output[lane] = u32(mat3x2(f32(one), 9.0, 2.0, 9.0, 3.0, 9.0)[lane].x);",
        "var v = vec3(one); v[lane] += min(lane, 2u); output[lane] = v.x * v.y * v.z;",
    ] {
        kernel(declarations, body).input(&input).expect(&expected);
    }
}

#[test]
fn an_element_that_only_partly_fits_is_out_of_bounds() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> output: array<vec4<u32>>;
        @compute @workgroup_size(8)
        fn main(@builtin(local_invocation_index) lane: u32) { output[lane] = vec4(lane); }";
    Kernel::wgsl(source).expect(&[0, 0, 0, 0, 1, 1, 1, 1, UNWRITTEN, UNWRITTEN]);
}

#[test]
fn a_loop_that_runs_off_the_end_keeps_its_earlier_iterations() {
    let body = "for (var i = lane; i < 1000u; i += 40u) { output[i] = input[i] + 1u; }";
    let expected: Vec<_> = (0..150).map(|index| if index < 70 { 6 } else { 1 }).collect();
    kernel("", body).input(&[5; 70]).expect(&expected);
}

#[test]
fn the_end_of_a_two_gibibyte_binding() {
    let body = "
        let length = arrayLength(&output);
        let near_end = length - 20u + lane;
        output[near_end] = lane;
        storageBarrier();
        let scattered = output[length - 1u - lane * lane % 20u];
        let last = output[length - one];
        storageBarrier();
        output[near_end] += 100u * scattered + 10000u * last;
        if lane == 0u { output[length - 21u] = length; }";
    let gpu = Gpu::widest();
    let size = gpu.device.limits().max_storage_buffer_binding_size.min(1 << 31) & !3;
    let output = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        mapped_at_creation: false,
    });
    let input = buffer(&gpu, &[0], BufferUsages::STORAGE | BufferUsages::UNIFORM);
    let tail = buffer(&gpu, &[0; 21], BufferUsages::COPY_DST | BufferUsages::COPY_SRC);
    let whole = BufferBinding { buffer: &output, offset: 0, size: BufferSize::new(size) };
    let mut encoder = kernel("", body).record(&gpu, whole, input.as_entire_buffer_binding());
    encoder.copy_buffer_to_buffer(&output, size - tail.size(), &tail, 0, tail.size());

    let mut expected = vec![(size / 4) as u32];
    expected.extend((0..20).map(|lane| lane + 100 * (19 - lane * lane % 20) + 190_000));
    assert_eq!(read_words(&gpu, encoder, &tail), expected);
    assert!(size >= (1 << 31) - 4, "bindings stop at {size} bytes");
}
