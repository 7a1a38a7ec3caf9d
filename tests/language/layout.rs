//! Where members lie in buffers, and how long runtime-sized arrays are.

use wgpu::{BufferBinding, BufferSize, BufferUsages};

use crate::kernel::{Kernel, UNWRITTEN, buffer, random_words, read_words};
use crate::support::Gpu;

const RECORD: &str = "
    struct Pair { first: vec3<f32>, second: f32 }
    struct Record {
        a: f32,
        b: vec2<f32>,
        c: vec3<f32>,
        d: f32,
        e: mat2x2<f32>,
        f: mat3x3<f32>,
        @size(32) g: f32,
        h: mat3x2<f32>,
        @align(64) i: f32,
        j: array<Pair, 2>,
        k: array<vec3<f32>, 2>,
        l: mat2x4<f32>,
    }";

/// In words, as are all offsets here.
const RECORD_SIZE: usize = 80;
const RECORDS: usize = 19;

/// Each scalar or vector of a record, with its offset and size. `one` is known only at run time.
#[rustfmt::skip]
const MEMBERS: &[(&str, usize, usize)] = &[
    ("a", 0, 1), ("b", 2, 2), ("c", 4, 3), ("d", 7, 1), ("e[0]", 8, 2), ("e[one]", 10, 2),
    ("f[0]", 12, 3), ("f[one]", 16, 3), ("f[2]", 20, 3), ("g", 24, 1), ("h[0]", 32, 2),
    ("h[1]", 34, 2), ("h[one + 1u]", 36, 2), ("i", 48, 1), ("j[0].first", 52, 3),
    ("j[0].second", 55, 1), ("j[one].first", 56, 3), ("j[1].second", 59, 1), ("k[0]", 60, 3),
    ("k[one]", 64, 3), ("l[0]", 68, 4), ("l[one]", 72, 4),
];

const INPUT_SPACES: [&str; 2] = ["@binding(1) var<storage>", "@binding(2) var<uniform>"];

/// The path and offset of every scalar in a record.
fn scalars() -> impl Iterator<Item = (String, usize)> {
    MEMBERS.iter().flat_map(|&(path, offset, size)| {
        let components = if size == 1 { &[""] } else { &[".x", ".y", ".z", ".w"][..size] };
        components
            .iter()
            .zip(offset..)
            .map(move |(component, at)| (format!("{path}{component}"), at))
    })
}

/// Runs `body` on each record of an input whose floats hold their own offsets. It must copy every
/// member to the same offset of the output, and no padding.
fn check_copy(input_space: &str, input_type: &str, output_type: &str, body: &str) {
    let source = format!(
        "{RECORD}
        alias Records = array<Record, {RECORDS}>;
        alias Floats = array<array<f32, {RECORD_SIZE}>, {RECORDS}>;
        @group(0) @binding(0) var<storage, read_write> output: {output_type};
        @group(0) {input_space} input: {input_type};
        var<workgroup> tile: Records;
        var<private> own: Record;

        @compute @workgroup_size({RECORDS})
        fn main(
            @builtin(local_invocation_index) lane: u32,
            @builtin(num_workgroups) groups: vec3<u32>,
        ) {{
            let one = groups.x;
            {body}
        }}"
    );
    let input: Vec<_> =
        (0..RECORDS * RECORD_SIZE).map(|offset| (offset as f32).to_bits()).collect();
    let mut expected = vec![UNWRITTEN; input.len()];
    for (_, offset) in scalars() {
        for index in (offset..input.len()).step_by(RECORD_SIZE) {
            expected[index] = input[index];
        }
    }
    Kernel::wgsl(&source).input(&input).expect(&expected);
}

fn member_reads(record: &str) -> String {
    scalars().map(|(path, offset)| format!("output[lane][{offset}] = {record}.{path};")).collect()
}

#[test]
fn members_are_read_from_their_offsets() {
    for space in INPUT_SPACES {
        check_copy(space, "Records", "Floats", &member_reads("input[lane]"));
    }
}

#[test]
fn a_whole_record_is_read_from_its_offsets() {
    let body = format!("let record = input[lane]; {}", member_reads("record"));
    for space in INPUT_SPACES {
        check_copy(space, "Records", "Floats", &body);
    }
}

#[test]
fn members_are_written_to_their_offsets() {
    let writes = scalars().map(|(path, at)| format!("output[lane].{path} = input[lane][{at}];"));
    check_copy(INPUT_SPACES[0], "Floats", "Records", &writes.collect::<String>());
}

#[test]
fn whole_copies_leave_the_padding_alone() {
    for body in [
        "output[lane] = input[lane];",
        "if lane == 3u { output = input; }",
        "own = input[lane];
        tile[lane] = own;
        workgroupBarrier();
        output[18u - lane] = tile[18u - lane];",
    ] {
        check_copy(INPUT_SPACES[0], "Records", "Records", body);
    }
}

#[test]
fn array_length_counts_whole_elements_after_the_header() {
    // The members of the input's struct, the offset of its array, and the array's stride.
    for (members, offset, stride) in [
        ("items: array<u32>", 0, 1),
        ("head: u32, items: array<u32>", 1, 1),
        ("head: u32, items: array<vec3<f32>>", 4, 4),
        ("head: vec3<u32>, items: array<array<f32, 5>>", 3, 5),
        ("head: f32, items: array<mat3x2<f32>>", 2, 6),
    ] {
        let source = format!(
            "struct Input {{ {members} }}
            @group(0) @binding(0) var<storage, read_write> output: array<u32>;
            @group(0) @binding(1) var<storage> input: Input;
            @compute @workgroup_size(1) fn main() {{
                output[0] = arrayLength(&input.items);
                output[1] = arrayLength(&output);
            }}"
        );
        for words in [24, 103] {
            let length = (words - offset) / stride;
            Kernel::wgsl(&source).input(&random_words(words)).expect(&[length as u32, 2]);
        }
    }
}

/// wgpu allocates a vertex buffer larger than it was asked for, which must not show.
#[test]
fn array_length_of_a_vertex_buffer_ignores_its_padding() {
    let kernel = Kernel::on_words(
        "@compute @workgroup_size(1) fn main() {
            output[0] = arrayLength(&input);
            output[1] = input[arrayLength(&input) - 1u];
        }",
    );
    let words = Vec::from_iter(0..71);
    for gpu in Gpu::every_target() {
        let usage = BufferUsages::VERTEX | BufferUsages::STORAGE | BufferUsages::UNIFORM;
        let input = buffer(&gpu, &words, usage);
        for (offset, size, expected) in [(0, 0, [71, 70]), (256, 0, [7, 70]), (256, 12, [3, 66])] {
            let output = buffer(&gpu, &[0; 2], BufferUsages::STORAGE | BufferUsages::COPY_SRC);
            let input = BufferBinding { buffer: &input, offset, size: BufferSize::new(size) };
            let encoder = kernel.record(&gpu, output.as_entire_buffer_binding(), input);
            assert_eq!(read_words(&gpu, encoder, &output), expected, "{}", gpu.name);
        }
    }
}
