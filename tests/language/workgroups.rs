//! Workgroup memory, barriers, and workgroups that wait for each other.

use crate::kernel::{Kernel, random_words};

fn running_sums(words: &[u32]) -> Vec<u32> {
    let add = |sum: &mut u32, &word| {
        *sum = sum.wrapping_add(word);
        Some(*sum)
    };
    words.iter().scan(0, add).collect()
}

#[test]
fn barriers_in_a_loop_in_a_function() {
    for [x, y, z] in [[1, 1, 1], [7, 1, 1], [256, 1, 1], [10, 10, 1], [3, 4, 5]] {
        let size = x * y * z;
        let source = format!(
            "var<workgroup> sums: array<u32, {size}>;

            fn scan(lane: u32, word: u32) -> u32 {{
                var sum = word;
                for (var gap = 1u; gap < {size}; gap *= 2u) {{
                    sums[lane] = sum;
                    workgroupBarrier();
                    if lane >= gap {{ sum += sums[lane - gap]; }}
                    workgroupBarrier();
                }}
                return sum;
            }}

            @compute @workgroup_size({x}, {y}, {z})
            fn main(
                @builtin(local_invocation_index) lane: u32,
                @builtin(workgroup_id) group: vec3<u32>,
            ) {{
                let id = group.x * {size} + lane;
                output[id] = scan(lane, scan(lane, input[id]));
            }}"
        );
        let input = random_words(5 * size);
        let expected = input.chunks(size).flat_map(|group| running_sums(&running_sums(group)));
        Kernel::on_words(&source)
            .input(&input)
            .workgroups([5, 1, 1])
            .expect(&expected.collect::<Vec<_>>());
    }
}

#[test]
fn sixty_four_kibibytes_of_workgroup_memory() {
    let source = "
        var<workgroup> tile: array<u32, 16384>;

        @compute @workgroup_size(128)
        fn main(
            @builtin(local_invocation_index) lane: u32,
            @builtin(workgroup_id) group: vec3<u32>,
        ) {
            let first = group.x * 16384u;
            for (var i = lane; i < 16384u; i += 128u) { tile[i] += input[first + i]; }
            workgroupBarrier();
            for (var i = lane; i < 16384u; i += 128u) { output[first + i] = tile[16383u - i]; }
        }";
    let input = random_words(5 * 16384);
    let expected: Vec<_> =
        input.chunks(16384).flat_map(|tile| tile.iter().rev()).copied().collect();
    Kernel::on_words(source).input(&input).workgroups([5, 1, 1]).expect(&expected);
}

#[test]
fn workgroup_uniform_load_is_a_barrier_on_both_sides() {
    let source = "
        struct Message { words: array<u32, 2>, last: bool }
        var<workgroup> message: Message;

        @compute @workgroup_size(70)
        fn main(@builtin(local_invocation_index) lane: u32) {
            var sum = lane;
            for (var speaker = 69u; ; speaker -= 23u) {
                if lane == speaker { message = Message(array(sum, 1000u), speaker == 0u); }
                let heard = workgroupUniformLoad(&message);
                sum += heard.words[0] + heard.words[1];
                if heard.last { break; }
            }
            output[lane] = sum;
        }";
    let gain = [69, 46, 23, 0].iter().fold(0, |gain, speaker| gain + (speaker + gain) + 1000);
    Kernel::on_words(source).expect(&Vec::from_iter(gain..gain + 70));
}

/// Every invocation loads the same count from an address of its own, so no analysis can prove it.
#[test]
fn barriers_under_conditions_that_are_uniform_only_at_run_time() {
    let source = "
        var<workgroup> ring: array<u32, 50>;

        @compute @workgroup_size(50)
        fn main(
            @builtin(local_invocation_index) lane: u32,
            @builtin(global_invocation_id) id: vec3<u32>,
        ) {
            let rounds = input[id.x];
            var held = id.x;
            output[id.x] = 0u;
            if rounds == 1u { return; }
            for (var round = 0u; round < rounds; round++) {
                if round == 2u { continue; }
                ring[lane] = held;
                workgroupBarrier();
                held = ring[(lane + 1u) % 50u];
                if round == 6u { break; }
                workgroupBarrier();
            }
            output[id.x] = held;
        }";
    let rounds = Vec::from_iter((0..500).map(|id| id / 50));
    let model = |id: u32| {
        let rounds = id / 50;
        let turns = (0..rounds.min(7)).filter(|&round| round != 2).count() as u32;
        if rounds == 1 { 0 } else { id / 50 * 50 + (id + turns) % 50 }
    };
    Kernel::on_words(source)
        .input(&rounds)
        .workgroups([10, 1, 1])
        .expect(&Vec::from_iter((0..500).map(model)));
}

#[test]
fn private_and_local_state_survives_a_barrier() {
    let source = "
        var<private> history: array<u32, 40>;

        @compute @workgroup_size(100)
        fn main(@builtin(local_invocation_index) lane: u32) {
            var recent: array<u32, 40>;
            let odd = lane % 2u == 1u;
            let slot = &recent[lane % 40u];
            history[lane % 7u] = lane;
            *slot = 1000u;
            output[lane] = 10000u * lane;
            storageBarrier();
            let opposite = output[99u - lane];
            storageBarrier();
            let kept = history[lane % 7u] + select(0u, *slot, odd) + recent[(lane + 1u) % 40u];
            output[lane] = opposite + kept;
        }";
    let expected = (0..100).map(|lane| 10000 * (99 - lane) + lane + lane % 2 * 1000);
    Kernel::on_words(source).expect(&Vec::from_iter(expected));
}

/// This finishes only if workgroups start in order, and if the load stays inside the waiting loop.
#[test]
fn a_scan_that_waits_for_the_previous_workgroup() {
    let source = "
        const READY = 0x80000000u;
        struct Output { totals: array<atomic<u32>, 200>, sums: array<u32> }
        @group(0) @binding(0) var<storage, read_write> output: Output;
        @group(0) @binding(1) var<storage> input: array<u32>;
        var<workgroup> before: u32;

        @compute @workgroup_size(32)
        fn main(
            @builtin(local_invocation_index) lane: u32,
            @builtin(workgroup_id) id: vec3<u32>,
        ) {
            let group = id.y * 20u + id.x;
            var sum = 0u;
            for (var i = 0u; i <= lane; i++) { sum += input[group * 32u + i]; }
            if lane == 31u {
                var previous = select(0u, READY, group == 0u);
                while previous < READY { previous = atomicLoad(&output.totals[group - 1u]); }
                atomicStore(&output.totals[group], previous + sum);
                before = previous - READY;
            }
            output.sums[group * 32u + lane] = workgroupUniformLoad(&before) + sum;
        }";
    let input: Vec<_> = random_words(200 * 32).iter().map(|word| word % 1000).collect();
    let sums = running_sums(&input);
    let totals = sums.chunks(32).map(|group| group[31] | 1 << 31);
    let expected: Vec<_> = totals.chain(sums.iter().copied()).collect();
    let kernel = Kernel::wgsl(source).input(&input).workgroups([20, 10, 1]);
    kernel.expect_change(&vec![0; expected.len()], &expected);
}

#[test]
fn a_vector_may_be_taken_apart_after_a_barrier() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> output: array<u32>;
        @group(0) @binding(1) var<storage> input: array<vec4f>;

        @compute @workgroup_size(256) fn main(@builtin(local_invocation_index) lane: u32) {
            let own = input[lane];
            let first = input[0];
            output[lane] = u32(own.x + first.x);
            workgroupBarrier();
            output[lane] += bitcast<u32>(own.y) + bitcast<u32>(first.z) + u32(input[lane].w);
        }";
    let input: Vec<u32> = (0..1024u16).map(|word| f32::from(word).to_bits()).collect();
    let expected: Vec<u32> =
        (0..256).map(|lane| 8 * lane + 3 + input[4 * lane as usize + 1] + input[2]).collect();
    Kernel::wgsl(source).input(&input).expect(&expected);
}
