//! `softlane run`

use crate::desk::*;

/// `Particle` has padding after each member.
const MOVE: &str = "
    struct Particle { at: vec3f, age: array<i32, 2> }
    struct State { moved: atomic<u32>, particles: array<Particle> }
    @group(0) @binding(0) var<storage, read_write> state: State;
    @group(1) @binding(4) var<storage> steps: array<f32>;
    @group(0) @binding(2) var<uniform> scale: f32;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        state.particles[id.x].at += steps[id.x] * scale;
        state.particles[id.x].age[1]--;
        atomicAdd(&state.moved, 1u);
    }";
const MOVE_TWO: &str = "run a.wgsl --workgroups 2 --set scale=2";

#[test]
fn results_are_printed_by_the_shaders_types() {
    let desk = Desk::with("a.wgsl", MOVE);
    desk.write("steps.bin", bytemuck::cast_slice(&[0.25f32, -3.0]));
    assert_eq!(
        desk.output(&format!("{MOVE_TWO} --input steps=steps.bin --zeros state=2")),
        "state.moved = 2
state.particles[0] = { at: (0.5, 0.5, 0.5), age: [0, -1] }
state.particles[1] = { at: (-6.0, -6.0, -6.0), age: [0, -1] }
"
    );
}

#[test]
fn results_are_saved_as_they_are_read() {
    let desk = Desk::with("a.wgsl", MOVE);
    desk.write("steps.txt", "1 2 # for each particle");
    desk.write("in.csv", "\u{feff}0x10\r\n1, 2, 3, 4, 5\r\n\r\n6;7;8e0;9;10\r\n,,\r\n");
    let run = |files: &str| desk.output(&format!("{MOVE_TWO} --input steps=steps.txt {files}"));
    assert_eq!(run("--input state=in.csv -o state=out.csv -o state=out.bin"), "");
    assert_eq!(desk.read("out.csv"), b"18\n3.0,4.0,5.0,4,4\n10.0,11.0,12.0,9,9\n");
    let [a, b, c, d, e, f] = [3.0, 4.0, 5.0, 10.0, 11.0, 12.0].map(f32::to_bits);
    let words = [18, 0, 0, 0, a, b, c, 4, 4, 0, 0, 0, d, e, f, 9, 9, 0, 0, 0];
    assert_eq!(desk.read("out.bin"), bytemuck::cast_slice::<u32, u8>(&words));
    assert_eq!(run("--input state=out.bin"), run("--input state=out.csv"));
}

#[test]
fn glsl_has_blocks_shared_memory_barriers_and_atomics() {
    let shader = "#version 310 es
        layout(local_size_x = 2, local_size_y = 2) in;
        struct Pair { bool odd; uint rest[1]; };
        layout(std140, binding = 0) readonly buffer Source { Pair pairs[]; };
        layout(binding = 0) uniform Settings { uint gain; } settings;
        layout(std430, binding = 1) buffer Result { uint total; int count; uint values[]; } result;
        shared uint tile[gl_WorkGroupSize.x * gl_WorkGroupSize.y];
        void main() {
            uint index = gl_LocalInvocationIndex;
            Pair pair = pairs[index];
            tile[index] = pair.rest[0] * settings.gain + uint(pair.odd);
            barrier();
            result.values[index] = tile[3u - index];
            atomicAdd(result.total, tile[index]);
            atomicCompSwap(result.count, 0, pairs.length());
        }";
    let desk = Desk::with("a.comp", shader);
    // In std140 each of these takes 16 bytes.
    desk.write(
        "pairs.bin",
        bytemuck::cast_slice(&[0u32, 1, 1, 2, 0, 3, 1, 4].map(|word| [word, 9, 9, 9])),
    );
    desk.output("run a.comp --workgroups 1 --input pairs=pairs.bin --zeros Result=4 --set gain=10 -o result=out.txt");
    assert_eq!(desk.read("out.txt"), b"102\n4\n41\n30\n21\n10\n");
}

#[test]
fn bad_buffers_are_named_in_one_line() {
    let desk = Desk::with("a.wgsl", MOVE);
    desk.write("odd.bin", [0; 7]);
    desk.write("titled.csv", "step\n1\n2");
    desk.write("gap.csv", "1,2,");
    desk.write("cell.csv", "1\n#N/A");
    desk.write("commas.csv", "1,5;2,5");
    desk.write("short.txt", "0 1 2 3 4");
    desk.write("fraction.txt", "0\n1 2 3 4.5 5");
    for (arguments, parts) in [
        ("--zeros state=2", &["`steps`", "--input"][..]),
        ("--zeros state=2 --zeros step=2", &["`step`"]),
        ("--zeros state=0 --zeros steps=2", &["`state`"]),
        ("--zeros state=4000000000 --zeros steps=2", &["`state`"]),
        ("--zeros state=2 --input steps=missing.bin", &["missing.bin"]),
        ("--zeros state=2 --input steps=odd.bin", &["odd.bin", "7"]),
        ("--zeros state=2 --input steps=titled.csv", &["titled.csv:1", "`step`"]),
        ("--zeros state=2 --input steps=gap.csv", &["gap.csv:1"]),
        ("--zeros state=2 --input steps=cell.csv", &["cell.csv:2", "`#N/A`"]),
        ("--zeros state=2 --input steps=commas.csv", &["commas.csv:1", "`1,5`"]),
        ("--zeros steps=2 --input state=short.txt", &["short.txt", "5 numbers"]),
        ("--zeros steps=2 --input state=fraction.txt", &["fraction.txt:2", "`4.5`", "i32"]),
        ("--zeros steps=2 --zeros state=2 -o steps=out.bin", &["`steps`"]),
        ("--zeros steps=2 --zeros state=2 -o state=missing/out.bin", &["missing/out.bin"]),
    ] {
        fail_in_one_line(&mut desk.command(&format!("{MOVE_TWO} {arguments}")), parts);
    }
    fail_in_one_line(&mut desk.command("run a.wgsl --workgroups 1,0"), &["1,0"]);
    fail_in_one_line(
        &mut desk.command("run a.wgsl --workgroups 9999999 --zeros steps=1 --zeros state=1"),
        &["9999999"],
    );
    fail_in_one_line(&mut desk.command("render a.wgsl -o out.png"), &["--workgroups"]);
}
