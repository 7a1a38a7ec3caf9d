//! `softlane info`

use std::io::{Write, stdout};

use anyhow::{Context, Result};
use softlane::Options;

use crate::gpu::Gpu;

pub fn run(options: Options) -> Result<()> {
    let threads = options.thread_count();
    let name = Gpu::open(&options.instance())?.name;
    let features = softlane::cpu_features().join(" ");
    writeln!(stdout(), "RENDERER={name}\nCPU features: {features}\nThreads: {threads}")
        .context("cannot write to standard output")
}
