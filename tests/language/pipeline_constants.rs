//! Overrides and immediates.

use crate::kernel::{Kernel, UNWRITTEN};
use crate::support::Gpu;

#[test]
fn overrides_of_every_type_replace_their_defaults() {
    let kernel = Kernel::on_words(
        "enable f16;
        override flag = false;
        override count: u32;
        @id(7) override offset = -1;
        override scale = 1.5;
        override half = 2.0h;
        override derived = count * 2u + 1u;
        var<private> start = derived + 100u;

        @compute @workgroup_size(1)
        fn main() {
            if flag { output[0] = 1u; }
            output[1] = derived;
            output[2] = u32(offset + 10);
            output[3] = u32(scale * 4.0);
            output[4] = u32(half * 4.0h);
            output[5] = start;
        }",
    );
    kernel.clone().overrides(&[("count", 3.0)]).expect(&[UNWRITTEN, 7, 9, 6, 8, 107]);
    let all = [
        ("flag", 1.0),
        ("count", 0.0),
        ("7", -4.0),
        ("scale", 0.25),
        ("half", 0.5),
        ("derived", 50.0),
    ];
    kernel.overrides(&all).expect(&[1, 50, 6, 1, 2, 150]);
}

/// Sums its workgroup's indices, through an array that may be longer than the workgroup.
fn sized_by_overrides([width, height, length]: [u32; 3]) -> Kernel {
    let source = "
        override width: u32;
        override height: u32;
        override words: u32;
        var<workgroup> tile: array<u32, words>;

        @compute @workgroup_size(width, height)
        fn main(@builtin(local_invocation_index) lane: u32) {
            tile[words - 1u - lane] = lane;
            workgroupBarrier();
            var sum = 0u;
            for (var i = 0u; i < words; i++) { sum += tile[i]; }
            output[lane] = sum;
        }";
    let overrides = [("width", width.into()), ("height", height.into()), ("words", length.into())];
    Kernel::on_words(source).overrides(&overrides)
}

#[test]
fn overrides_size_the_workgroup_and_its_arrays() {
    for [width, height, length] in [[1, 1, 1], [7, 3, 21], [64, 2, 300]] {
        let count = width * height;
        let mut expected = vec![(0..count).sum(); count as usize];
        expected.push(UNWRITTEN);
        sized_by_overrides([width, height, length]).expect(&expected);
    }
}

#[test]
fn overrides_cannot_exceed_the_workgroup_limits() {
    let gpu = Gpu::widest();
    let limits = gpu.device.limits();
    let (widest, words) =
        (limits.max_compute_workgroup_size_x, limits.max_compute_workgroup_storage_size / 4);
    let most_rows = limits.max_compute_invocations_per_workgroup / 32;
    let refusal = |sizes| sized_by_overrides(sizes).refusal(&gpu);

    assert_eq!(refusal([32, most_rows, words]), None);
    let excessive = [[0, 1, 1], [widest + 1, 1, 1], [32, most_rows + 1, 1], [1, 1, words + 1]];
    let accepted: Vec<_> =
        excessive.into_iter().filter(|&sizes| refusal(sizes).is_none()).collect();
    assert!(accepted.is_empty(), "accepted the widths, heights and array lengths {accepted:?}");
}

#[test]
fn immediates_have_the_layout_of_a_struct() {
    let source = "
        struct Immediates { base: u32, scale: vec2<f32>, steps: vec4<i32>, turn: mat2x2<f32> }
        var<immediate> immediates: Immediates;

        @compute @workgroup_size(4)
        fn main(@builtin(local_invocation_index) lane: u32) {
            let whole = immediates;
            let turned = whole.turn * immediates.scale;
            output[lane] = immediates.base + u32(immediates.steps[lane]) + u32(turned[lane % 2u]);
        }";
    let floats = |values: &[f32]| values.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
    let steps = vec![1, 2, 3, -4i32 as u32];
    let words =
        [vec![1000, UNWRITTEN], floats(&[10.0, 100.0]), steps, floats(&[1.0, 2.0, 3.0, 4.0])];
    Kernel::on_words(source).immediates(&words.concat()).expect(&[1311, 1422, 1313, 1416]);
}
