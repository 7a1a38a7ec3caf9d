//! Runs a test in a process of its own, which it may change, measure or crash.

use std::{env, process::Command, thread};

const MARK: &str = "PROMISES_CHILD";
/// A child that hangs is ended after so long.
const SECONDS: u32 = 600;

/// Runs the calling test again in a child, which alone calls `body`. A test may do so once.
pub fn isolated(body: impl FnOnce()) {
    isolated_under(&[], body);
}

/// As [`isolated`], with a command in front of the child's. The parent gets its standard error.
pub fn isolated_under(wrapper: &[&str], body: impl FnOnce()) -> Option<String> {
    if env::var_os(MARK).is_some() {
        // SAFETY: it has no requirements.
        unsafe { libc::alarm(SECONDS) };
        body();
        return None;
    }
    let thread = thread::current();
    let output = Command::new("env")
        .args(wrapper)
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread.name().unwrap(), "--include-ignored", "--nocapture"])
        .env(MARK, "1")
        // Printing a backtrace deadlocks under a cap on memory.
        .env("RUST_BACKTRACE", "0")
        .output()
        .unwrap();
    let [report, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    let has_passed = output.status.success() && report.contains(" 1 passed");
    assert!(has_passed, "the child ended with {}\n{report}\n{errors}", output.status);
    Some(errors)
}
