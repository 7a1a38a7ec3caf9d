//! The `softlane` program, run as a user runs it.

use std::{
    fs,
    process::{Command, Output},
};

use image::RgbaImage;
use softlane::Width;

const GREEN: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(0, 1, 0, 1); }";

/// A folder to run in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn with(name: &str, shader: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        fs::write(desk.0.path().join(name), shader).unwrap();
        desk
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_softlane"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        for variable in ["SOFTLANE_WIDTH", "SOFTLANE_THREADS", "RUST_LOG"] {
            command.env_remove(variable);
        }
        command
    }

    fn render(&self, arguments: &str) -> RgbaImage {
        succeed(&mut self.command(&format!("render {arguments} -o out.png")));
        image::open(self.0.path().join("out.png")).unwrap().into_rgba8()
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

/// Standard output and standard error.
#[track_caller]
fn succeed(command: &mut Command) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let printed = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?}: {printed:?}");
    printed
}

/// The message, which must have each of `parts`.
#[track_caller]
fn fail(command: &mut Command, parts: &[&str]) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{command:?}: {message}");
    for part in parts {
        assert!(message.contains(part), "no {part:?} in: {message}");
    }
    message
}

#[track_caller]
fn fail_in_one_line(command: &mut Command, parts: &[&str]) {
    let message = fail(command, parts);
    assert_eq!(message.lines().count(), 1, "{message}");
}

#[track_caller]
fn expect(picture: &RgbaImage, size: (u32, u32), pixel: impl Fn(u8, u8) -> [u8; 4]) {
    assert_eq!(picture.dimensions(), size);
    for (x, y, actual) in picture.enumerate_pixels() {
        assert_eq!(actual.0, pixel(x as u8, y as u8), "at {x}, {y}");
    }
}

/// `SOFTLANE_WIDTH`'s value, and the adapter's name, for each width that generates code.
fn compiled_widths() -> impl Iterator<Item = (&'static str, String)> {
    let bits = Width::supported().filter_map(|width| match width {
        Width::Interpreter => None,
        Width::Bits128 => Some("128"),
        Width::Bits256 => Some("256"),
        Width::Bits512 => Some("512"),
    });
    bits.map(|bits| (bits, format!("RENDERER=soft({bits} bits)")))
}

#[test]
fn info_gives_the_cpu_features_and_the_thread_count() {
    let [info, _] =
        succeed(Desk::with("a.wgsl", GREEN).command("info").env("SOFTLANE_THREADS", "2"));
    let lines: Vec<_> = info.lines().collect();
    assert!(lines[0].starts_with("RENDERER="), "{info}");
    assert!(lines[1].starts_with("CPU features: ") && lines[1].contains("sse4.1"), "{info}");
    assert_eq!(lines[2..], ["Threads: 2"]);
}

#[test]
fn info_follows_the_environment_and_defaults_to_the_widest_width() {
    let desk = Desk::with("a.wgsl", GREEN);
    for (bits, renderer) in compiled_widths() {
        let variables = [("SOFTLANE_WIDTH", bits), ("SOFTLANE_THREADS", "7")];
        let [info, _] = succeed(desk.command("info").envs(variables));
        assert!(info.starts_with(&renderer) && info.ends_with("Threads: 7\n"), "{info}");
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
fn wgsl_has_y_pointing_down() {
    let shader = "@fragment
        fn main(@builtin(position) at: vec4f, @location(0) uv: vec2f) -> @location(0) vec4f {
            return vec4f(floor(at.xy), floor(uv.y * 5.0), 100.0 + 50.0 * dpdy(at.y)) / 255.0;
        }";
    let picture = Desk::with("a.wgsl", shader).render("a.wgsl --size 67x5");
    expect(&picture, (67, 5), |x, y| [x, y, y, 150]);
}

#[test]
fn glsl_has_y_pointing_up() {
    let shader = "#version 450
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() {
            float slope = gl_FrontFacing ? dFdy(gl_FragCoord.y) : 0.0;
            color = vec4(floor(uv.x * 67.0), floor(gl_FragCoord.y), floor(uv.y * 5.0), 100.0 + 50.0 * slope);
            color /= 255.0;
        }";
    let picture = Desk::with("a.frag", shader).render("a.frag --size 67x5");
    expect(&picture, (67, 5), |x, y| [x, 4 - y, 4 - y, 150]);
}

/// Shaders that show the resolution and 100 plus the time. They declare them in different orders.
const SHOW_INPUTS: [(&str, &str); 2] = [
    (
        "a.wgsl",
        "struct Inputs { time: f32, resolution: vec2f }
        @group(0) @binding(0) var<uniform> inputs: Inputs; // Optional.
        @fragment fn main() -> @location(0) vec4f {
            return vec4f(inputs.resolution, 100.0 + inputs.time, 255.0) / 255.0;
        }\n",
    ),
    (
        "a.glsl",
        "#version 450
        #define BASE \\\n 100.0
        layout(set = 0, binding = 0) uniform Inputs { vec2 resolution; float time; }; // Optional.
        layout(location = 0) out vec4 color;
        void main() { color = vec4(resolution, BASE + time, 255.0) / 255.0; }\n",
    ),
];

#[test]
fn a_shader_gets_the_resolution_and_the_time() {
    for (name, shader) in SHOW_INPUTS {
        let desk = Desk::with(name, shader);
        for (time, blue) in [("", 100), ("--time 7", 107), ("--time -2.0", 98)] {
            expect(&desk.render(&format!("{name} --size 9x4 {time}")), (9, 4), |_, _| {
                [9, 4, blue, 255]
            });
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    for (name, shader) in SHOW_INPUTS {
        let desk = Desk::with(name, &format!("\u{feff}{}", shader.replace('\n', "\r\n")));
        expect(&desk.render(&format!("{name} --size 9x4")), (9, 4), |_, _| [9, 4, 100, 255]);
    }
}

#[test]
fn resources_that_go_unused_need_no_binding() {
    let shader = format!("@group(1) @binding(3) var<storage> unused: f32; {GREEN}");
    expect(&Desk::with("a.wgsl", &shader).render("a.wgsl"), (1280, 720), |_, _| [0, 255, 0, 255]);
}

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
fn what_cannot_be_supplied_is_named_in_one_line() {
    for (declaration, value, part) in [
        ("@group(0) @binding(1) var<uniform> gain: f32;", "gain", "`gain`"),
        ("@group(0) @binding(0) var<storage> data: array<f32>;", "data[0]", "`data`"),
        ("@group(0) @binding(0) var map: texture_2d<f32>;", "f32(textureNumLevels(map))", "`map`"),
        ("struct S { mouse: f32 } @group(0) @binding(0) var<uniform> s: S;", "s.mouse", "`mouse`"),
        (
            "struct S { time: u32 } @group(0) @binding(0) var<uniform> s: S;",
            "f32(s.time)",
            "`time`",
        ),
    ] {
        let shader = format!("\n{declaration}\n{}", GREEN.replace("0, 1, 0, 1", value));
        let desk = Desk::with("a.wgsl", &shader);
        fail_in_one_line(&mut desk.command("render a.wgsl -o out.png"), &["a.wgsl:2", part]);
    }
}

#[test]
fn bad_arguments_are_named_in_one_line() {
    let desk = Desk::with("a.wgsl", GREEN);
    fs::write(desk.0.path().join("empty.wgsl"), "").unwrap();
    fs::write(desk.0.path().join("mute.wgsl"), "@fragment fn main() {}").unwrap();
    fs::write(desk.0.path().join("a.hlsl"), GREEN).unwrap();
    fs::create_dir(desk.0.path().join("folder.png")).unwrap();
    for (arguments, part) in [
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
    assert_eq!(desk.files(), 5, "a failed run left a file behind");
}

#[test]
fn only_a_run_that_succeeds_replaces_the_output() {
    let desk = Desk::with("a.wgsl", GREEN);
    let output = desk.0.path().join("out.png");
    fs::write(&output, "previous").unwrap();
    fail(&mut desk.command("render a.wgsl -o out.png --size 1x999999"), &["too large"]);
    assert_eq!(fs::read(&output).unwrap(), b"previous");
    expect(&desk.render("a.wgsl --size 1x1"), (1, 1), |_, _| [0, 255, 0, 255]);
    assert_eq!(desk.files(), 2);
}
