//! Runs the program in a folder of its own.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
    thread,
    time::{Duration, Instant},
};

use image::RgbaImage;
use softlane::Width;

pub const GREEN: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(0, 1, 0, 1); }";

/// A folder to run in.
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn with(name: &str, shader: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write(name, shader);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn picture(&self, name: &str) -> RgbaImage {
        image::open(self.path(name)).unwrap().into_rgba8()
    }

    pub fn draw(&self, name: &str, size: (u32, u32), pixel: impl Fn(u8, u8) -> [u8; 4]) {
        let picture = RgbaImage::from_fn(size.0, size.1, |x, y| pixel(x as u8, y as u8).into());
        picture.save(self.path(name)).unwrap();
    }

    /// What a command that succeeds prints.
    #[track_caller]
    pub fn output(&self, arguments: &str) -> String {
        let [printed, _] = succeed(&mut self.command(arguments));
        printed
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_softlane"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        for variable in ["SOFTLANE_WIDTH", "SOFTLANE_THREADS", "SOFTLANE_PERF_MAP", "RUST_LOG"] {
            command.env_remove(variable);
        }
        command
    }

    #[track_caller]
    pub fn render(&self, arguments: &str) -> RgbaImage {
        succeed(&mut self.command(&format!("render {arguments} -o out.png")));
        self.picture("out.png")
    }

    pub fn files(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

/// Standard output and standard error.
#[track_caller]
pub fn succeed(command: &mut Command) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let printed = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?}: {printed:?}");
    printed
}

/// The message, which must have each of `parts`.
#[track_caller]
pub fn fail(command: &mut Command, parts: &[&str]) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{command:?}: {message}");
    for part in parts {
        assert!(message.contains(part), "no {part:?} in: {message}");
    }
    message
}

#[track_caller]
pub fn fail_in_one_line(command: &mut Command, parts: &[&str]) {
    let message = fail(command, parts);
    assert_eq!(message.lines().count(), 1, "{message}");
}

#[track_caller]
pub fn expect(picture: &RgbaImage, size: (u32, u32), pixel: impl Fn(u8, u8) -> [u8; 4]) {
    assert_eq!(picture.dimensions(), size);
    for (x, y, actual) in picture.enumerate_pixels() {
        assert_eq!(actual.0, pixel(x as u8, y as u8), "at {x}, {y}");
    }
}

/// `SOFTLANE_WIDTH`'s value, and the adapter's name, for each width that generates code.
pub fn compiled_widths() -> impl Iterator<Item = (&'static str, String)> {
    let bits = Width::supported().filter_map(|width| match width {
        Width::Interpreter => None,
        Width::Bits128 => Some("128"),
        Width::Bits256 => Some("256"),
        Width::Bits512 => Some("512"),
    });
    bits.map(|bits| (bits, format!("RENDERER=soft({bits} bits)")))
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(name: &str, process: u32) {
    succeed(Command::new("sh").arg("-c").arg(format!("kill -{name} {process}")));
}
