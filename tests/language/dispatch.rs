//! Workgroup shapes, built-in ids, and direct and indirect dispatch.

use crate::kernel::{Kernel, UNWRITTEN, random_words};
use crate::support::Gpu;

#[rustfmt::skip]
const SHAPES: &[[u32; 3]] = &[
    [1, 1, 1], [2, 1, 1], [3, 1, 1], [17, 1, 1], [64, 1, 1], [255, 1, 1], [256, 1, 1], [1, 37, 1],
    [1, 256, 1], [1, 1, 64], [2, 2, 1], [4, 8, 1], [8, 8, 1], [16, 16, 1], [32, 2, 1], [7, 5, 1],
    [24, 3, 1], [4, 4, 4], [3, 5, 7], [8, 1, 3], [2, 8, 16],
];

/// All positions in a box, `x` first.
fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..width * height * depth).map(move |i| [i % width, i / width % height, i / width / height])
}

/// A kernel that adds each invocation's ids to zeroes, so that running twice shows, and its output.
fn ids(shape: [u32; 3], groups: [u32; 3]) -> (Kernel, Vec<u32>) {
    let [x, y, z] = shape;
    let source = format!(
        "@compute @workgroup_size({x}, {y}, {z})
        fn main(
            @builtin(local_invocation_index) index: u32,
            @builtin(local_invocation_id) local: vec3<u32>,
            @builtin(global_invocation_id) global: vec3<u32>,
            @builtin(workgroup_id) group: vec3<u32>,
            @builtin(num_workgroups) groups: vec3<u32>,
        ) {{
            let group_index = group.x + groups.x * (group.y + groups.y * group.z);
            let first = 12u * (group_index * {x} * {y} * {z} + index);
            let ids = array(local, global, group, groups);
            for (var i = 0u; i < 12u; i++) {{ output[first + i] += ids[i / 3u][i % 3u]; }}
        }}"
    );
    let expected = positions(groups).flat_map(|group| {
        positions(shape).flat_map(move |local| {
            let global = [0, 1, 2].map(|axis| group[axis] * shape[axis] + local[axis]);
            [local, global, group, groups].concat()
        })
    });
    (Kernel::on_words(&source).workgroups(groups), expected.collect())
}

fn expect_from_zero((kernel, expected): (Kernel, Vec<u32>)) {
    kernel.expect_change(&vec![0; expected.len()], &expected);
}

#[test]
fn ids_in_every_kind_of_workgroup() {
    for &shape in SHAPES {
        expect_from_zero(ids(shape, [3, 2, 2]));
    }
}

#[test]
fn the_largest_workgroup() {
    let limits = Gpu::widest().device.limits();
    let invocations = limits.max_compute_invocations_per_workgroup;
    expect_from_zero(ids([invocations / 16, 8, 2], [2, 1, 1]));
}

#[test]
fn the_most_workgroups_along_each_axis() {
    for groups in [[65535, 1, 1], [1, 65535, 1], [1, 1, 65535]] {
        expect_from_zero(ids([1, 1, 1], groups));
    }
}

#[test]
fn indirect_dispatch() {
    let (kernel, expected) = ids([5, 3, 1], [4, 3, 2]);
    expect_from_zero((kernel.indirect(), expected));
}

#[test]
fn an_empty_dispatch_runs_nothing() {
    let source = "@compute @workgroup_size(4) fn main() { output[0] = 1u; }";
    for groups in [[0, 1, 1], [5, 0, 1], [5, 5, 0]] {
        Kernel::on_words(source).workgroups(groups).expect(&[UNWRITTEN]);
        Kernel::on_words(source).workgroups(groups).indirect().expect(&[UNWRITTEN]);
    }
    // wgpu empties an indirect dispatch that is over the limit.
    Kernel::on_words(source).workgroups([u32::MAX, 1, 1]).indirect().expect(&[UNWRITTEN]);
}

/// Addresses that are contiguous or uniform only within a row of the workgroup.
#[test]
fn rows_and_columns_of_an_image() {
    let (width, height) = (45, 19);
    let input = random_words((width * height) as usize);
    let at = |x: u32, y: u32| input[(y * width + x) as usize];
    let transposed = positions([height, width, 1]).map(|[y, x, _]| at(x, y) ^ at(0, y) ^ at(x, 1));
    let expected: Vec<_> = transposed.collect();
    for [x, y] in [[8, 8], [16, 4], [4, 16], [2, 2], [6, 5], [32, 2], [1, 16]] {
        let source = format!(
            "@compute @workgroup_size({x}, {y})
            fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
                if id.x >= {width} || id.y >= {height} {{ return; }}
                let row = id.y * {width};
                let word = input[row + id.x] ^ input[row] ^ input[{width} + id.x];
                output[id.x * {height} + id.y] = word;
            }}"
        );
        let groups = [width.div_ceil(x), height.div_ceil(y), 1];
        Kernel::on_words(&source).input(&input).workgroups(groups).expect(&expected);
    }
}

/// Rows of few such workgroups run one at a time, and longer ones side by side.
#[test]
fn small_workgroups_know_who_they_are() {
    for size @ [width, height] in [[1, 1], [2, 1], [3, 1], [2, 2], [1, 5], [5, 3]] {
        let invocations = width * height;
        let source = format!(
            "@compute @workgroup_size({width}, {height}) fn main(
                @builtin(global_invocation_id) global: vec3u,
                @builtin(local_invocation_index) index: u32,
                @builtin(workgroup_id) group: vec3u,
                @builtin(num_workgroups) groups: vec3u,
            ) {{
                let first = (group.y * groups.x + group.x) * {invocations};
                var sum = global.x + 1000 * global.y;
                for (var step = 0u; step < group.x % 7; step++) {{ sum += 100000; }}
                output[first + index] = sum;
                storageBarrier();
                let next = output[first + (index + 1) % {invocations}];
                storageBarrier();
                output[first + index] = next;
            }}"
        );
        for columns in [1, 37, 131] {
            let word = |at: u32| {
                let (group, index) = (at / invocations, (at + 1) % invocations);
                let (group, local) =
                    ([group % columns, group / columns], [index % width, index / width]);
                let [x, y] = [0, 1].map(|axis| group[axis] * size[axis] + local[axis]);
                x + 1000 * y + 100_000 * (group[0] % 7)
            };
            let words = (0..2 * columns * invocations).map(word);
            let expected: Vec<u32> = words.chain([crate::kernel::UNWRITTEN; 64]).collect();
            Kernel::on_words(&source).workgroups([columns, 2, 1]).expect(&expected);
        }
    }
}
