//! An X server of a test's own.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

pub struct Xvfb {
    /// The value for `DISPLAY`.
    pub display: String,
    server: Child,
    /// Has the screen, as a file in the format of `xwd`.
    folder: tempfile::TempDir,
}

impl Xvfb {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let server = Command::new("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1024x768x24", "-fbdir"])
            .arg(folder.path())
            .stdout(Stdio::piped())
            .spawn();
        let server = server.expect("Xvfb is installed");
        let mut xvfb = Self { display: ":".into(), server, folder };
        let number = BufReader::new(xvfb.server.stdout.take().unwrap()).lines().next();
        xvfb.display += &number.expect("Xvfb starts").unwrap();
        xvfb
    }

    /// Red, green and blue.
    pub fn pixel(&self, x: usize, y: usize) -> [u8; 3] {
        let file = fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let field = |index: usize| u32::from_be_bytes(file.as_chunks().0[index]) as usize;
        let (header_bytes, row_bytes, colors) = (field(0), field(12), field(19));
        let at = header_bytes + 12 * colors + y * row_bytes + 4 * x;
        [file[at + 2], file[at + 1], file[at]]
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
