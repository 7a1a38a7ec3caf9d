//! `softlane render`

use std::{fs, io::Cursor, os::unix::process::ExitStatusExt};

use image::{AnimationDecoder, codecs::gif::GifDecoder};

use crate::desk::*;

#[test]
fn every_sample_shader_draws_an_opaque_picture_that_moves() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        let desk = Desk::with(&name, &fs::read_to_string(entry.path()).unwrap());
        let [first, later] =
            [0, 3].map(|time| desk.render(&format!("{name} --size 64x36 --time {time}")));
        assert!(first.pixels().all(|pixel| pixel[3] == 255), "{name}");
        assert!(first != later, "{name}");
    }
}

#[test]
fn a_shader_error_shows_the_file_the_line_and_the_source() {
    let wgsl = |line| format!("@fragment fn main() -> @location(0) vec4f {{\n\n{line}\n}}");
    let glsl = |line| {
        format!("#version 450\nlayout(location = 0) out vec4 color; void main() {{\n{line}\n}}")
    };
    for (name, wrap, line) in [
        ("syntax.wgsl", &wgsl as &dyn Fn(&'static str) -> String, "return vec4f(1.0;"),
        ("unknown.wgsl", &wgsl, "return missing;"),
        ("invalid.wgsl", &wgsl, "var a = vec4f(); return a + a.xy;"),
        ("syntax.frag", &glsl, "color = vec4(1.0;"),
        ("unknown.frag", &glsl, "color = missing;"),
        ("invalid.frag", &glsl, "color = color + color.xy;"),
    ] {
        let desk = Desk::with(name, &wrap(line));
        fail(
            &mut desk.command(&format!("render {name} -o out.png")),
            &[&format!("{name}:"), "3 │", line],
        );
    }
}

#[test]
fn a_pipeline_that_wgpu_refuses_is_an_error_that_names_the_file() {
    let shader = "@fragment fn main(@location(4) c: vec4f) -> @location(0) vec4f { return c; }";
    let desk = Desk::with("a.wgsl", shader);
    fail(&mut desk.command("render a.wgsl -o out.png"), &["a.wgsl", "Location[4]"]);
}

#[test]
fn bad_arguments_are_named_in_one_line() {
    let desk = Desk::with("a.wgsl", GREEN);
    desk.write("empty.wgsl", "");
    desk.write("mute.wgsl", "@fragment fn main() {}");
    desk.write("a.hlsl", GREEN);
    fs::create_dir(desk.path("folder.png")).unwrap();
    desk.draw("whole.png", (64, 64), |x, y| [x, y, x ^ y, 255]);
    desk.write("cut.png", &desk.read("whole.png")[..100]);
    desk.write("text.jpg", "no picture");
    desk.write("latin.wgsl", b"// \xe9");
    for (arguments, part) in [
        ("a.wgsl -o out.png --texture missing.png", "missing.png"),
        ("a.wgsl -o out.png --texture cut.png", "cut.png"),
        ("a.wgsl -o out.png --texture text.jpg", "text.jpg"),
        ("a.wgsl -o out.png --vertex missing.wgsl", "missing.wgsl"),
        ("a.wgsl -o out.png --vertices 6", "--vertex"),
        ("a.wgsl -o out.png --entry other", "`other`"),
        ("a.wgsl -o out.png --frames 5..5", "5..5"),
        ("a.wgsl -o out.png --fps 0", "--fps"),
        ("a.wgsl -o out.png --set gain", "gain"),
        ("a.wgsl -o missing/out.gif --frames 0..1000000", "missing/out.gif"),
        ("latin.wgsl -o out.png", "UTF-8"),
        ("missing.wgsl -o out.png", "missing.wgsl"),
        ("empty.wgsl -o out.png", "fragment entry point"),
        ("mute.wgsl -o out.png", "location 0"),
        ("a.hlsl -o out.png", "a.hlsl"),
        ("a.wgsl -o out.png --size 0x5", "0x5"),
        ("a.wgsl -o out.png --size 640", "640"),
        ("a.wgsl -o out.png --size 4000000000x4000000000", "4000000000x4000000000"),
        ("a.wgsl -o out.png --time nan", "nan"),
        ("a.wgsl -o out.jpg", "out.jpg"),
        ("a.wgsl -o missing/out.png --size 8x8", "missing/out.png"),
        ("a.wgsl -o folder.png --size 8x8", "folder.png"),
    ] {
        fail_in_one_line(&mut desk.command(&format!("render {arguments}")), &[part]);
    }
    assert_eq!(desk.files(), 9, "a failed run left a file behind");
}

#[test]
fn only_a_run_that_succeeds_replaces_the_output() {
    let desk = Desk::with("a.wgsl", GREEN);
    let output = desk.path("out.png");
    fs::write(&output, "previous").unwrap();
    fail(&mut desk.command("render a.wgsl -o out.png --size 1x999999"), &["too large"]);
    assert_eq!(fs::read(&output).unwrap(), b"previous");
    expect(&desk.render("a.wgsl --size 1x1"), (1, 1), |_, _| [0, 255, 0, 255]);
    assert_eq!(desk.files(), 2);
}

/// Ten times the time in red, and the frame in green.
const CLOCK: &str =
    "void mainImage(out vec4 color, vec2 at) { color = vec4(10. * iTime, iFrame, 0, 0) / 255.; }";

#[test]
fn exr_keeps_floats_as_they_are() {
    let desk =
        Desk::with("a.frag", "void main() { gl_FragColor = vec4(-gl_FragCoord.xy, 1e20, 0.1); }");
    desk.output("render a.frag -o out.exr --size 3x2");
    for (x, y, pixel) in
        image::open(desk.path("out.exr")).unwrap().into_rgba32f().enumerate_pixels()
    {
        assert_eq!(pixel.0, [-0.5 - x as f32, y as f32 - 1.5, 1e20, 0.1]);
    }
}

#[test]
fn frames_are_numbered_and_any_range_gives_the_same_bytes() {
    let desk = Desk::with("a.frag", CLOCK);
    desk.output("render a.frag -o all.png --size 5x3 --frames 0..4 --fps 5 --time 1");
    desk.output("render a.frag -o part.png --size 5x3 --frames 2..3 --fps 5 --time 1");
    for frame in 0..4 {
        let picture = desk.picture(&format!("all-000{frame}.png"));
        expect(&picture, (5, 3), |_, _| [10 + 2 * frame, frame, 0, 255]);
    }
    assert_eq!(desk.read("part-0002.png"), desk.read("all-0002.png"));
    assert_eq!(desk.files(), 6);
}

#[test]
fn a_frame_does_not_see_what_the_one_before_stored() {
    let shader = "@group(0) @binding(0) var<storage, read_write> count: f32;
        @fragment fn main() -> @location(0) vec4f { count += 1; return vec4f(count / 255); }";
    let desk = Desk::with("a.wgsl", shader);
    desk.output("render a.wgsl -o out.png --size 1x1 --frames 0..2");
    expect(&desk.picture("out-0001.png"), (1, 1), |_, _| [1; 4]);
}

#[test]
fn a_gif_has_each_frame_and_keeps_time() {
    let desk = Desk::with("a.frag", CLOCK);
    desk.output("render a.frag -o out.gif --size 5x3 --frames 3..6 --fps 30");
    let frames = GifDecoder::new(Cursor::new(desk.read("out.gif"))).unwrap().into_frames();
    let frames = frames.collect_frames().unwrap();
    // The frames start at 100, 133, 167 and 200 ms.
    let delays: Vec<_> = frames.iter().map(|frame| frame.delay().numer_denom_ms()).collect();
    assert_eq!(delays, [(30, 1), (40, 1), (30, 1)]);
    for (frame, [red, green]) in frames.iter().zip([[1, 3], [1, 4], [2, 5]]) {
        expect(frame.buffer(), (5, 3), |_, _| [red, green, 0, 255]);
    }
}

#[test]
fn an_interrupted_run_leaves_only_whole_files() {
    let desk = Desk::with("a.frag", CLOCK);
    desk.write("out.gif", "previous");
    let mut runs = ["gif", "png"].map(|format| {
        let arguments = format!("render a.frag -o out.{format} --size 64x64 --frames 0..100000000");
        desk.command(&arguments).spawn().unwrap()
    });
    wait_until("some frames are written", || desk.path("out-0005.png").exists());
    for run in &mut runs {
        signal("TERM", run.id());
        assert_eq!(run.wait().unwrap().signal(), Some(15));
    }
    assert_eq!(desk.read("out.gif"), b"previous");
    for frame in 0..desk.files() - 2 {
        assert_eq!(desk.picture(&format!("out-{frame:04}.png")).dimensions(), (64, 64));
    }
}

#[test]
fn a_shader_cannot_steer_the_terminal_through_an_error() {
    let desk = Desk::with("a.frag", "#error \u{1b}[2J");
    assert!(!fail(&mut desk.command("render a.frag -o out.png"), &["#error"]).contains('\u{1b}'));
}

#[test]
fn an_endless_shader_is_an_error_and_writes_nothing() {
    let desk = Desk::with("a.frag", "void main() { while (iTime < 1.) gl_FragColor += 1.; }");
    let mut render = desk.command("render a.frag -o out.png --size 4x4");
    fail(render.env("SOFTLANE_TIMEOUT", "0.1"), &["SOFTLANE_TIMEOUT", "cannot draw"]);
    assert_eq!(desk.files(), 1);
}
