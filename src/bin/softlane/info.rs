//! `softlane info`

use std::time::Duration;

use anyhow::Result;
use softlane::Options;

use crate::{gpu::Gpu, peer, terminal};

const TIMEOUT: Duration = Duration::from_secs(20);

pub fn run(options: Options) -> Result<()> {
    let threads = options.thread_count();
    let name = Gpu::open(&options.instance())?.adapter.get_info().name;
    let features = softlane::cpu_features().join(" ");
    terminal::print([format!("RENDERER={name}\nCPU features: {features}\nThreads: {threads}")])?;
    let adapters = peer::in_child(["adapters".into()], TIMEOUT)
        .unwrap_or_else(|error| format!("Vulkan's can't be listed: {error:#}"));
    let names = peer::widths().map(|(name, _)| name).chain(adapters.lines().map(Into::into));
    terminal::print(
        ["Adapters for --against:".into()].into_iter().chain(names.map(|it| format!("  {it}"))),
    )
}

pub fn list_adapters() -> Result<()> {
    terminal::print(peer::vulkan_adapters().iter().map(peer::describe))
}
