//! `softlane info`, the environment, and what all commands have in common.

use std::{fs, io, process::Stdio};

use crate::desk::*;

#[test]
fn info_gives_the_cpu_features_and_the_thread_count() {
    let [info, _] =
        succeed(Desk::with("a.wgsl", GREEN).command("info").env("SOFTLANE_THREADS", "2"));
    let lines: Vec<_> = info.lines().collect();
    assert!(lines[0].starts_with("RENDERER="), "{info}");
    assert!(lines[1].starts_with("CPU features: ") && lines[1].contains("sse4.1"), "{info}");
    assert_eq!(lines[2..5], ["Threads: 2", "Adapters for --against:", "  soft(interpreter)"]);
}

#[test]
fn info_follows_the_environment_and_defaults_to_the_widest_width() {
    let desk = Desk::with("a.wgsl", GREEN);
    for (bits, renderer) in compiled_widths() {
        let variables = [("SOFTLANE_WIDTH", bits), ("SOFTLANE_THREADS", "7")];
        let [info, _] = succeed(desk.command("info").envs(variables));
        assert!(info.starts_with(&renderer) && info.contains("\nThreads: 7\n"), "{info}");
    }
    let [info, _] = succeed(&mut desk.command("info"));
    assert!(info.starts_with(&compiled_widths().last().unwrap().1), "{info}");
}

#[test]
fn the_renderer_is_logged_on_request() {
    let desk = Desk::with("a.wgsl", GREEN);
    let mut render = desk.command("render a.wgsl -o out.png --size 8x8");
    assert_eq!(succeed(&mut render), ["", ""]);
    let [_, log] = succeed(render.env("RUST_LOG", "info"));
    assert!(log.contains(&compiled_widths().last().unwrap().1), "{log}");
}

#[test]
fn a_bad_variable_is_named_with_its_value() {
    let desk = Desk::with("a.wgsl", GREEN);
    for (variable, value) in [
        ("SOFTLANE_WIDTH", "384"),
        ("SOFTLANE_WIDTH", "wide"),
        ("SOFTLANE_THREADS", "0"),
        ("SOFTLANE_THREADS", "-3"),
        ("SOFTLANE_THREADS", "many"),
    ] {
        for arguments in ["info", "render a.wgsl -o out.png"] {
            fail_in_one_line(desk.command(arguments).env(variable, value), &[variable, value]);
        }
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn info_lists_other_drivers() {
    let info = Desk::with("a.wgsl", GREEN).output("info");
    assert!(info.lines().skip(4).any(|line| line.contains("lavapipe")), "{info}");
}

#[test]
fn a_closed_pipe_is_one_line() {
    let desk = Desk::with("a.wgsl", GREEN);
    desk.write(
        "b.wgsl",
        "@group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() { n = 1; }",
    );
    for arguments in [
        "info",
        "run b.wgsl --workgroups 1",
        "compare a.wgsl --against interpreter --size 4x4",
        "inspect a.wgsl --size 4x4",
        "trace a.wgsl --size 4x4 --pixel 0,0",
    ] {
        // A process that another test is starting holds a copy of every pipe for a moment.
        let (_, mut writer) = io::pipe().unwrap();
        wait_until("the pipe is closed", || io::Write::write(&mut writer, b" ").is_err());
        fail_in_one_line(desk.command(arguments).stdout(writer), &["standard output"]);
    }
}

#[test]
fn the_perf_map_names_generated_code_on_request() {
    let desk = Desk::with("a.wgsl", &GREEN.replace("main", "all_green"));
    let map_of = |setting| {
        let mut render = desk.command("render a.wgsl -o out.png --size 8x8");
        let mut child =
            render.env("SOFTLANE_PERF_MAP", setting).stderr(Stdio::null()).spawn().unwrap();
        assert!(child.wait().unwrap().success());
        let path = format!("/tmp/perf-{}.map", child.id());
        fs::read_to_string(&path).inspect(|_| fs::remove_file(&path).unwrap())
    };
    assert!(map_of("0").is_err());
    let map = map_of("1").unwrap();
    let line = map.lines().find_map(|line| line.strip_suffix(" softlane::all_green")).expect(&map);
    let numbers: Vec<_> =
        line.split(' ').map(|hex| u64::from_str_radix(hex, 16).unwrap()).collect();
    assert!(matches!(numbers[..], [4096..=u64::MAX, 1..1_000_000]), "{line}");
}
