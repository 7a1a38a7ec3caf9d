//! Prints. A closed pipe is an error rather than a panic, and users' text can't steer a terminal.

use std::{
    fmt::Display,
    io::{BufWriter, Write, stderr, stdout},
};

use anyhow::{Context, Result};

pub fn print(lines: impl IntoIterator<Item: Display>) -> Result<()> {
    let mut out = BufWriter::new(stdout().lock());
    let written = lines.into_iter().try_for_each(|line| writeln!(out, "{}", printable(line)));
    written.and_then(|()| out.flush()).context("cannot write to standard output")
}

/// On standard error, whose failure there is nowhere to report.
pub fn note(text: impl Display) {
    writeln!(stderr(), "{}", printable(text)).ok();
}

pub fn complain(error: &anyhow::Error) {
    note(format_args!("error: {error:#}"));
}

fn printable(text: impl Display) -> String {
    text.to_string().replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "\u{fffd}")
}
