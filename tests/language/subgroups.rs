//! Subgroup and quad operations, with all invocations active and with only some.

use crate::kernel::{Kernel, UNWRITTEN, random_words};
use crate::support::Gpu;

/// Leaves the last subgroup partly empty.
const SIZE: usize = 38;

/// One invocation's view: its place in the subgroup, and the `x` of each one that is active.
struct View<'a> {
    lane: usize,
    values: &'a [Option<u32>],
}

impl View<'_> {
    fn all(&self) -> impl Iterator<Item = u32> {
        self.first(self.values.len())
    }

    fn first(&self, count: usize) -> impl Iterator<Item = u32> {
        self.values[..count].iter().flatten().copied()
    }

    fn at(&self, lane: usize) -> Option<u32> {
        *self.values.get(lane)?
    }
}

/// An expression, and its result where the spec defines one.
type Operation = (&'static str, fn(&View) -> Option<u32>);

fn subgroup_size(gpu: &Gpu) -> usize {
    let source = "
        @compute @workgroup_size(1)
        fn main(@builtin(subgroup_size) size: u32) { output[0] = size; }";
    Kernel::on_words(source).run(gpu, &[UNWRITTEN])[0] as usize
}

fn check(operations: &[Operation]) {
    let input = random_words(SIZE);
    let targets: Vec<_> =
        Gpu::every_target().into_iter().map(|gpu| (subgroup_size(&gpu), gpu)).collect();
    for (expression, model) in operations {
        // Everyone, then those in a branch, then those who have not returned.
        let source = format!(
            "@compute @workgroup_size({SIZE})
            fn main(
                @builtin(local_invocation_index) index: u32,
                @builtin(subgroup_invocation_id) lane: u32,
            ) {{
                let x = input[index];
                output[index] = {expression};
                if x % 3u != 0u {{ output[{SIZE} + index] = {expression}; }}
                if x % 2u == 0u {{ return; }}
                output[2 * {SIZE} + index] = {expression};
            }}"
        );
        let conditions: [fn(&u32) -> bool; 3] = [|_| true, |x| x % 3 != 0, |x| x % 2 != 0];
        for (size, gpu) in &targets {
            let output = Kernel::on_words(&source).input(&input).run(gpu, &[UNWRITTEN; 3 * SIZE]);
            for (results, is_active) in output.chunks(SIZE).zip(conditions) {
                let values: Vec<_> = input.iter().map(|&x| Some(x).filter(is_active)).collect();
                let subgroups: Vec<_> = values.chunks(*size).collect();
                for (index, &actual) in results.iter().enumerate() {
                    let view = View { lane: index % size, values: subgroups[index / size] };
                    let expected =
                        if values[index].is_some() { model(&view) } else { Some(UNWRITTEN) };
                    let View { lane, values } = view;
                    assert!(
                        expected.is_none_or(|expected| actual == expected),
                        "`{expression}` in lane {lane} of {values:?} on {}: \
                         {actual}, not {expected:?}",
                        gpu.name
                    );
                }
            }
        }
    }
}

fn sum(values: impl Iterator<Item = u32>) -> Option<u32> {
    Some(values.fold(0, u32::wrapping_add))
}

fn product(values: impl Iterator<Item = u32>) -> Option<u32> {
    Some(values.fold(1, u32::wrapping_mul))
}

#[test]
fn the_size_is_four_on_every_target() {
    for gpu in Gpu::every_target() {
        let info = gpu.device.adapter_info();
        let sizes = (subgroup_size(&gpu), info.subgroup_min_size, info.subgroup_max_size);
        assert_eq!(sizes, (4, 4, 4), "{}", gpu.name);
    }
}

#[test]
fn subgroups_are_runs_of_the_local_index() {
    let size = subgroup_size(&Gpu::widest()) as u32;
    // naga offers these ids only to a workgroup of one dimension.
    for count in [1u32, 38, 64] {
        let source = format!(
            "@compute @workgroup_size({count})
            fn main(
                @builtin(local_invocation_index) index: u32,
                @builtin(subgroup_invocation_id) lane: u32,
                @builtin(subgroup_id) subgroup: u32,
                @builtin(num_subgroups) count: u32,
            ) {{
                output[3u * index] = lane;
                output[3u * index + 1u] = subgroup;
                output[3u * index + 2u] = count;
            }}"
        );
        let ids = (0..count).flat_map(|index| [index % size, index / size, count.div_ceil(size)]);
        Kernel::on_words(&source).expect(&ids.collect::<Vec<_>>());
    }
}

#[test]
fn subgroups_span_the_rows_of_a_workgroup() {
    let source = "
        @compute @workgroup_size(3, 5, 2)
        fn main(@builtin(local_invocation_index) index: u32) {
            output[index] = subgroupMin(index);
        }";
    let size = subgroup_size(&Gpu::widest()) as u32;
    Kernel::on_words(source).expect(&Vec::from_iter((0..30).map(|index| index / size * size)));
}

#[test]
fn reductions() {
    check(&[
        ("subgroupAdd(x)", |view| sum(view.all())),
        ("subgroupMul(x)", |view| product(view.all())),
        ("subgroupMin(x)", |view| view.all().min()),
        ("subgroupMax(x)", |view| view.all().max()),
        ("u32(subgroupMin(i32(x)))", |view| view.all().min_by_key(|&x| x as i32)),
        ("u32(subgroupMax(i32(x)))", |view| view.all().max_by_key(|&x| x as i32)),
        ("subgroupAnd(x)", |view| view.all().reduce(|a, b| a & b)),
        ("subgroupOr(x)", |view| view.all().reduce(|a, b| a | b)),
        ("subgroupXor(vec2(1u, x)).y", |view| view.all().reduce(|a, b| a ^ b)),
        ("subgroupAdd(5u)", |view| sum(view.all().map(|_| 5))),
        ("u32(subgroupAdd(f32(x % 99u)))", |view| sum(view.all().map(|x| x % 99))),
        ("u32(subgroupMul(f32(x % 5u + 1u)))", |view| product(view.all().map(|x| x % 5 + 1))),
        ("u32(subgroupMin(f32(x % 99u)))", |view| view.all().map(|x| x % 99).min()),
        ("u32(-subgroupMax(-f32(x % 99u)))", |view| view.all().map(|x| x % 99).min()),
    ]);
}

#[test]
fn scans() {
    check(&[
        ("subgroupExclusiveAdd(x)", |view| sum(view.first(view.lane))),
        ("subgroupInclusiveAdd(x)", |view| sum(view.first(view.lane + 1))),
        ("subgroupExclusiveMul(x)", |view| product(view.first(view.lane))),
        ("subgroupInclusiveMul(x)", |view| product(view.first(view.lane + 1))),
        ("subgroupExclusiveAdd(1u)", |view| sum(view.first(view.lane).map(|_| 1))),
        ("u32(subgroupExclusiveMul(2.0f))", |view| product(view.first(view.lane).map(|_| 2))),
    ]);
}

#[test]
fn votes() {
    check(&[
        ("u32(subgroupAll(x % 5u != 0u))", |view| Some(view.all().all(|x| x % 5 != 0).into())),
        ("u32(subgroupAny(x % 5u == 0u))", |view| Some(view.all().any(|x| x % 5 == 0).into())),
        ("countOneBits(subgroupBallot().x)", |view| Some(view.all().count() as u32)),
        ("dot(subgroupBallot(x % 5u > 1u), vec4(1u))", |view| {
            sum((0..32)
                .filter(|&lane| view.at(lane).is_some_and(|x| x % 5 > 1))
                .map(|lane| 1 << lane))
        }),
    ]);
}

#[test]
fn broadcasts_and_shuffles() {
    check(&[
        ("subgroupBroadcastFirst(x)", |view| view.all().next()),
        ("subgroupBroadcast(x, 1u)", |view| view.at(1)),
        ("subgroupShuffle(x, x % 4u)", |view| view.at(view.at(view.lane)? as usize % 4)),
        ("subgroupShuffleXor(x, 3u)", |view| view.at(view.lane ^ 3)),
        ("subgroupShuffleUp(x, 1u)", |view| view.at(view.lane.checked_sub(1)?)),
        ("subgroupShuffleDown(vec2(x), 2u).y", |view| view.at(view.lane + 2)),
        ("subgroupShuffleXor(lane, 1u)", |view| {
            view.at(view.lane ^ 1).and(Some(view.lane as u32 ^ 1))
        }),
    ]);
}

#[test]
fn quads() {
    check(&[
        ("quadBroadcast(x, 2u)", |view| view.at(view.lane & !3 | 2)),
        ("quadSwapX(x)", |view| view.at(view.lane ^ 1)),
        ("quadSwapY(x)", |view| view.at(view.lane ^ 2)),
        ("quadSwapDiagonal(x)", |view| view.at(view.lane ^ 3)),
    ]);
}

#[test]
fn a_subgroup_barrier_orders_memory_within_the_subgroup() {
    let source = "
        var<workgroup> tile: array<u32, 64>;

        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) index: u32) {
            tile[index] = input[index];
            subgroupBarrier();
            output[index] = tile[index ^ 3u];
        }";
    let input = random_words(64);
    let expected: Vec<_> = (0..64).map(|index| input[index ^ 3]).collect();
    Kernel::on_words(source).input(&input).expect(&expected);
}
