//! `softlane compare`

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::desk::*;

/// The exit status and the report.
#[track_caller]
fn compare(desk: &Desk, arguments: &str) -> (i32, Value) {
    let output = desk.command(&format!("compare {arguments} --json")).output().unwrap();
    let report = serde_json::from_slice(&output.stdout);
    (output.status.code().unwrap(), report.unwrap_or_else(|_| panic!("{output:?}")))
}

#[test]
fn saved_pictures_get_a_count_the_worst_place_and_a_heat_map() {
    let desk = Desk::with("a.wgsl", GREEN);
    let changed = |x, y| match (x, y) {
        (1, 0) => [101, 100, 100, 255],
        (3, 1) => [100, 100, 60, 255],
        (4, 1) => [100, 108, 100, 255],
        _ => [100, 100, 100, 255],
    };
    desk.draw("a\"1.png", (5, 2), |_, _| [100, 100, 100, 255]);
    desk.draw("b.png", (5, 2), changed);
    let worst = json!({
        "place": "3,1 in blue", "x": 3, "y": 1, "channel": 2,
        "expected": 100, "actual": 60, "error": 40, "ulps": null,
    });
    let result = json!({ "name": "picture", "agrees": false, "count": 10, "differing": 3, "failing": 2, "worst": worst });
    let report =
        json!({ "agrees": false, "expected": "a\"1.png", "actual": "b.png", "results": [result] });
    assert_eq!(compare(&desk, "a\"1.png b.png --tolerance 1 --pictures out"), (1, report));
    expect(&desk.picture("out/expected.png"), (5, 2), |_, _| [100, 100, 100, 255]);
    expect(&desk.picture("out/actual.png"), (5, 2), changed);
    expect(&desk.picture("out/heat-map.png"), (5, 2), |x, y| match (x, y) {
        (1, 0) => [0, 64, 192, 255],
        (3, 1) => [255, 255, 0, 255],
        (4, 1) => [255, 51, 0, 255],
        _ => [0, 0, 0, 255],
    });

    for (tolerance, status) in [
        ("--tolerance 1,8,39,0", 1),
        ("--share 0.29", 1),
        ("--share 30%", 0),
        ("--tolerance 8 --share 0.1", 0),
    ] {
        assert_eq!(compare(&desk, &format!("a\"1.png b.png {tolerance}")).0, status, "{tolerance}");
    }
    let text = desk.output("compare a\"1.png b.png --tolerance 1,8,40,0");
    assert!(
        text.contains("3 of 10 pixels differ, 0 beyond") && text.contains("40 at 3,1 in blue"),
        "{text}"
    );
}

#[test]
fn an_edge_may_move_by_one_pixel_but_a_dot_may_not_vanish() {
    let desk = Desk::with("a.wgsl", GREEN);
    let gray = |is_lit: bool| if is_lit { [255; 4] } else { [0, 0, 0, 255] };
    for edge in [3, 4, 5] {
        desk.draw(&format!("{edge}.png"), (9, 4), |x, _| gray(x < edge));
    }
    desk.draw("dot.png", (9, 4), |x, y| gray(x < 3 || (x, y) == (7, 2)));
    for (files, status) in
        [("3.png 4.png", 0), ("3.png 5.png", 1), ("3.png dot.png", 1), ("dot.png 3.png", 1)]
    {
        assert_eq!(compare(&desk, &format!("{files} --edge-shifts")).0, status, "{files}");
    }
    assert_eq!(compare(&desk, "3.png 4.png").0, 1);
}

#[test]
fn saved_floats_are_compared_in_ulps() {
    let desk = Desk::with("a.txt", "NaN 0 1 -1e-45");
    desk.write("b.bin", bytemuck::cast_slice(&[-f32::NAN, -0.0, 1.0 + 3.0 * f32::EPSILON, 1e-45]));
    desk.write("c.txt", "5 0 1 -1e-45");
    let (status, report) = compare(&desk, "a.txt b.bin --type f32 --ulps 2");
    let result = &report["results"][0];
    assert_eq!((status, &result["differing"], &result["failing"]), (1, &json!(2), &json!(1)));
    assert_eq!((&result["worst"]["x"], &result["worst"]["ulps"]), (&json!(2), &json!(3)));
    assert_eq!(compare(&desk, "a.txt b.bin --type f32 --ulps 3").0, 0);
    let (status, report) =
        compare(&desk, "a.txt c.txt --type f32 --ulps 4000000000 --tolerance 1e30");
    assert_eq!((status, &report["results"][0]["worst"]["expected"]), (1, &json!("NaN")));
}

#[test]
fn bad_input_is_status_2() {
    let desk = Desk::with("a.wgsl", GREEN);
    desk.draw("a.png", (4, 4), |_, _| [0; 4]);
    desk.draw("wide.png", (8, 2), |_, _| [0; 4]);
    desk.write("corrupt.png", &desk.read("a.png")[..40]);
    desk.write("odd.bin", [0; 5]);
    desk.output("render a.wgsl -o a.exr --size 4x4");
    for (arguments, part) in [
        ("a.png missing.png", "missing.png"),
        ("a.png corrupt.png", "corrupt.png"),
        ("a.png wide.png", "8x2"),
        ("a.png a.exr", "floats"),
        ("odd.bin odd.bin", "--type"),
        ("odd.bin odd.bin --type u32", "4-byte"),
        ("a.png a.png --share 5", "--share"),
        ("a.png a.png --tolerance 1,2", "--tolerance"),
        ("a.png a.png --pictures a.wgsl/out", "a.wgsl/out"),
        ("a.wgsl --size 4x4 --against nonesuch", "`nonesuch`"),
        ("a.wgsl --size 4x4 --against interpreter --set gain=1", "`gain`"),
    ] {
        fail_in_one_line(&mut desk.command(&format!("compare {arguments}")), &[part]);
    }
}

/// Some seconds for the interpreter at least, and far less for generated code.
const SLOW: &str = "void main() {
    float sum = gl_FragCoord.x;
    for (int i = 0; i < 3000000; i++) sum = fract(sum * 1.7 + 0.1);
    gl_FragColor = vec4(sum);
}";

#[test]
fn an_adapter_that_hangs_is_status_3() {
    let desk = Desk::with("a.frag", SLOW);
    let output = desk
        .command("compare a.frag --size 2x2 --against interpreter --timeout 0.2")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    assert!(String::from_utf8(output.stderr).unwrap().contains("no result in 200ms"));
}

#[test]
fn an_adapter_that_crashes_is_status_3() {
    let desk = Desk::with("a.frag", SLOW);
    let mut command = desk.command("compare a.frag --size 2x2 --against interpreter");
    let parent = command.stderr(Stdio::piped()).spawn().unwrap();
    let is_child = |entry: &fs::DirEntry| {
        let status = fs::read_to_string(entry.path().join("status")).unwrap_or_default();
        status.contains(&format!("\nPPid:\t{}\n", parent.id()))
    };
    let child = || fs::read_dir("/proc").unwrap().flatten().find(is_child);
    wait_until("the other adapter's process starts", || child().is_some());
    signal("KILL", child().unwrap().file_name().to_str().unwrap().parse().unwrap());
    let output = parent.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    assert!(String::from_utf8(output.stderr).unwrap().contains("crashed"));
}

#[test]
#[ignore = "needs lavapipe"]
fn lavapipe_agrees_on_the_samples() {
    for name in ["orbs.wgsl", "ridges.frag"] {
        let path = format!("{}/shaders/{name}", env!("CARGO_MANIFEST_DIR"));
        let desk = Desk::with(name, &fs::read_to_string(path).unwrap());
        let arguments =
            format!("{name} --size 160x90 --against lavapipe --tolerance 1 --share 0.5%");
        let (status, report) = compare(&desk, &arguments);
        assert_eq!(status, 0, "{report}");
        assert!(report["actual"].as_str().unwrap().contains("llvmpipe"), "{report}");
    }
}

/// WGSL packs -63.5 steps as -63, as Softlane does, and lavapipe rounds it to even. That plants a
/// difference wherever `stray` points.
const PLANTED: &str = "
    @group(0) @binding(0) var<uniform> stray: u32;
    @group(0) @binding(1) var<storage, read_write> out: array<vec2f, 8>;
    fn read(place: u32) -> f32 {
        let packed = pack4x8snorm(vec4f(select(0.0, -0.5, place == stray)));
        return select(0.0, 0.2, (packed & 0xff) == 0xc0);
    }
    @fragment fn draw(@builtin(position) at: vec4f) -> @location(0) vec4f {
        return vec4f(1, read(u32(at.y) * 10 + u32(at.x)), 0, 1);
    }
    @compute @workgroup_size(8) fn fill(@builtin(local_invocation_index) index: u32) {
        out[index] = vec2f(f32(index), read(index));
    }";

#[test]
#[ignore = "needs lavapipe"]
fn a_planted_difference_from_lavapipe_is_caught() {
    let desk = Desk::with("a.wgsl", PLANTED);
    for (job, stray, place, actual) in [
        ("--size 10x10", 73, "3,7 in green", json!(51)),
        ("--size 10x10 --float", 73, "3,7 in green", json!(0.2)),
        ("--workgroups 1", 5, "out[5].y", json!(0.2)),
    ] {
        let run =
            |stray| compare(&desk, &format!("a.wgsl --against lavapipe {job} --set stray={stray}"));
        let (status, report) = run(1000);
        assert_eq!((status, &report["results"][0]["differing"]), (0, &json!(0)), "{report}");
        let (status, report) = run(stray);
        let (result, worst) = (&report["results"][0], &report["results"][0]["worst"]);
        assert_eq!((status, &result["failing"]), (1, &json!(1)), "{report}");
        assert_eq!((&worst["place"], &worst["actual"]), (&json!(place), &actual));
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn a_job_that_lavapipe_cannot_run_is_status_3() {
    // Softlane allows a uniform buffer of 1 MiB, and lavapipe one of 64 KiB.
    let declaration = "@group(0) @binding(0) var<uniform> big: array<vec4f, 65536>;";
    let desk =
        Desk::with("a.wgsl", &format!("{declaration} {}", GREEN.replace("0, 1, 0, 1", "big[1]")));
    let output = desk.command("compare a.wgsl --size 4x4 --against lavapipe").output().unwrap();
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    assert!(String::from_utf8(output.stderr).unwrap().contains("65536"));
}
