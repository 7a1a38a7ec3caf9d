//! Variables and constants: initial values, whole copies and pointers.

use crate::kernel::{Kernel, random_words};

const LANES: u32 = 20;
const GROUPS: u32 = 12;

/// Checks that `body` leaves `model(id)` in `result`. There are many workgroups for each thread,
/// so that one meets what another has left behind.
fn check(declarations: &str, body: &str, model: impl Fn(u32) -> u32) {
    let source = format!(
        "{declarations}
        @compute @workgroup_size({LANES})
        fn main(@builtin(global_invocation_id) global: vec3<u32>) {{
            let id = global.x;
            var result = 0u;
            {body}
            output[id] = result;
        }}"
    );
    let expected: Vec<_> = (0..LANES * GROUPS).map(model).collect();
    Kernel::on_words(&source).workgroups([GROUPS, 1, 1]).expect(&expected);
}

#[test]
fn private_variables_start_afresh_in_each_invocation() {
    let declarations = "
        struct State { flag: bool, turn: mat2x2<f32>, words: array<u32, 100> }
        var<private> zeroed: State;
        var<private> primes = array(2u, 3u, 5u);";
    let body = "
        for (var i = 0u; i < 100u; i++) { result += zeroed.words[i]; }
        result += u32(zeroed.flag) + u32(zeroed.turn[id % 2u].y) + primes[id % 3u];
        zeroed.flag = true;
        zeroed.turn[id % 2u].y = 9.0;
        zeroed.words[id % 100u] = 9u;
        primes[(id + 1u) % 3u] = 9u;
        result += zeroed.words[(id + 1u) % 100u];";
    check(declarations, body, |id| [2, 3, 5][id as usize % 3]);
}

#[test]
fn local_variables_start_afresh_in_each_iteration_and_call() {
    let declarations = "
        fn count(index: u32) -> u32 {
            var seen: array<u32, 50>;
            var base = 10u;
            seen[index % 50u] += 1u;
            base += seen[index % 50u] + seen[(index + 49u) % 50u];
            return base;
        }";
    let body = "
        for (var i = 0u; i <= id % 4u; i++) {
            var scalar: u32;
            var words: array<u32, 50>;
            scalar += 100u;
            words[id % 50u] += 1000u;
            result += scalar + words[id % 50u] + count(id + i);
        }";
    check(declarations, body, |id| 1111 * (id % 4 + 1));
}

#[test]
fn workgroup_variables_start_as_zero_in_each_workgroup() {
    let declarations = "
        struct Tile { flag: bool, counter: atomic<u32>, rows: array<vec3<u32>, 77> }
        var<workgroup> tile: Tile;
        var<workgroup> single: f32;";
    let body = "
        for (var i = 0u; i < 77u; i++) { result += dot(tile.rows[i], vec3(1u)); }
        result += u32(tile.flag) + u32(single) + atomicLoad(&tile.counter);
        workgroupBarrier();
        tile.rows[id % 77u] = vec3(9u);
        atomicAdd(&tile.counter, 1u);
        if id % 20u == 0u { tile.flag = true; single = 9.0; }
        workgroupBarrier();
        result += atomicLoad(&tile.counter);";
    check(declarations, body, |_| LANES);
}

#[test]
fn constant_tables() {
    let table = random_words(300);
    let literals: Vec<_> = table.iter().map(|word| format!("{word}u")).collect();
    let declarations = format!(
        "const TABLE = array({});
        struct Entry {{ on: bool, at: vec2<u32> }}
        const GRID = array(
            array(Entry(true, vec2(1u, 2u)), Entry()),
            array(Entry(false, vec2(3u)), Entry(true, vec2(5u, 7u))),
        );",
        literals.join(", ")
    );
    let body = "
        let entry = GRID[id % 2u][id / 2u % 2u];
        result = TABLE[id * 7u % 300u] ^ TABLE[id / 20u] ^ TABLE[299];
        result ^= entry.at.y + 10u * u32(entry.on);";
    check(&declarations, body, |id| {
        let id = id as usize;
        table[id * 7 % 300] ^ table[id / 20] ^ table[299] ^ [12, 3, 0, 17][id % 4]
    });
}

#[test]
fn a_copy_of_a_large_array_is_independent_of_the_original() {
    let declarations = "
        alias Words = array<u32, 300>;
        var<private> kept: Words;
        fn bumped(words: Words, index: u32) -> Words {
            var copy = words;
            copy[index] += 1000u;
            return copy;
        }";
    let body = "
        var words: Words;
        for (var i = 0u; i < 300u; i++) { words[i] = i; }
        let snapshot = words;
        words[id] = 1u;
        if id % 3u == 0u { kept = snapshot; } else { kept = bumped(words, id); }
        words = bumped(kept, id);
        result = snapshot[id] + 3u * kept[id] + 7u * words[id] + words[299];";
    check(declarations, body, |id| {
        let kept = if id % 3 == 0 { id } else { 1001 };
        id + 3 * kept + 7 * (kept + 1000) + 299
    });
}

#[test]
fn a_large_array_is_copied_whole_between_address_spaces() {
    let source = "
        alias Words = array<u32, 2000>;
        @group(0) @binding(0) var<storage, read_write> output: array<Words, 2>;
        @group(0) @binding(1) var<storage> input: array<Words, 2>;
        var<workgroup> tile: Words;

        @compute @workgroup_size(5)
        fn main(
            @builtin(local_invocation_index) lane: u32,
            @builtin(workgroup_id) group: vec3<u32>,
        ) {
            if lane == 1u { tile = input[group.x]; }
            workgroupBarrier();
            if lane == 4u { output[1u - group.x] = tile; }
        }";
    let input = random_words(4000);
    let expected = [&input[2000..], &input[..2000]].concat();
    Kernel::wgsl(source).input(&input).workgroups([2, 1, 1]).expect(&expected);
}

#[test]
fn an_assignment_reads_its_whole_value_before_it_writes() {
    let declarations = "struct Pair { a: array<u32, 2>, b: array<u32, 2> }";
    let body = "
        var pair = Pair(array(id, 1u), array(2u, 3u));
        var vector = vec3(id, 4u, 5u);
        for (var i = 0u; i < id % 3u; i++) {
            pair = Pair(pair.b, pair.a);
            vector = vector.yzx;
        }
        result = pair.a[0] + 1000u * pair.b[id % 2u] + 1000000u * vector.z;";
    check(declarations, body, |id| {
        let (a, b) = if id % 3 == 1 { ([2, 3], [id, 1]) } else { ([id, 1], [2, 3]) };
        a[0] + 1000 * b[id as usize % 2] + 1_000_000 * [5, id, 4][id as usize % 3]
    });
}

#[test]
fn pointers_reach_into_variables_through_calls() {
    let declarations = "
        struct Stack { depth: u32, items: array<vec2<u32>, 4> }
        var<private> calls: u32;
        fn bump(counter: ptr<private, u32>) { *counter += 1u; }
        fn double(item: ptr<function, vec2<u32>>) { bump(&calls); item.y *= 2u; }
        fn push(stack: ptr<function, Stack>, item: u32) {
            stack.items[stack.depth] = vec2(item);
            double(&stack.items[stack.depth]);
            stack.depth++;
        }";
    let body = "
        var even: Stack;
        var odd: Stack;
        for (var i = 0u; i <= id % 7u; i++) {
            if i % 2u == 0u { push(&even, id + i); } else { push(&odd, id + i); }
        }
        result = even.items[even.depth - 1u].y + 1000u * odd.depth + 10000u * calls;";
    check(declarations, body, |id| {
        let pushes = id % 7 + 1;
        2 * (id + (pushes - 1) / 2 * 2) + 1000 * (pushes / 2) + 10000 * pushes
    });
}

#[test]
fn a_pointer_keeps_the_index_that_it_was_made_with() {
    let body = "
        var words = array(10u, 20u, 30u);
        var index = id % 3u;
        let word = &words[index];
        let stored = &output[id];
        index = (index + 1u) % 3u;
        *word += 1u;
        *stored = words[index];
        result = *word * 100u + output[id];";
    check("", body, |id| (11 + 10 * (id % 3)) * 100 + 10 + 10 * ((id + 1) % 3));
}

/// So many that they are kept in memory.
#[test]
fn hundreds_of_variables_survive_as_many_breaks() {
    const COUNT: u32 = 300;
    let each =
        |text: &str| (0..COUNT).map(|n| text.replace('#', &n.to_string())).collect::<String>();
    let source = format!(
        "@compute @workgroup_size(80) fn main(@builtin(local_invocation_index) lane: u32) {{
            {} var steps = 0u; var odd = false; var half = 0.0;
            loop {{ {} }}
            workgroupBarrier();
            var sum = u32(odd) + u32(half * 2); {} output[lane] = sum;
        }}",
        each("var v# = #u;"),
        each("if steps == 9 * lane { break; } steps++; v# += steps; odd = !odd; half += 0.5;"),
        each("sum = sum * 3 + v#;"),
    );
    let expected = |lane: u32| {
        let mut values: Vec<u32> = (0..COUNT).collect();
        (0..9 * lane).for_each(|step| values[(step % COUNT) as usize] += step + 1);
        let first = 9 * lane % 2 + 9 * lane;
        values.into_iter().fold(first, |sum, value| sum.wrapping_mul(3).wrapping_add(value))
    };
    Kernel::on_words(&source).expect(&(0..80).map(expected).collect::<Vec<_>>());
}
