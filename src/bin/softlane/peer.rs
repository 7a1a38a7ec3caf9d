//! Other adapters. Their drivers are loaded only in a child process, which may crash or hang alone.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io::{Read, Seek},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use softlane::{Options, Width};

use crate::{Status, gpu::Gpu};

/// The other driver is at fault, rather than the user.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

/// Softlane itself at each width, under the adapter's name.
pub fn widths() -> impl Iterator<Item = (String, Width)> {
    Width::supported().map(|width| (format!("soft({width})"), width))
}

pub fn vulkan_adapters() -> Vec<wgpu::Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN))
}

pub fn describe(adapter: &wgpu::Adapter) -> String {
    let wgpu::AdapterInfo { name, driver, driver_info, .. } = adapter.get_info();
    // Mesa's CPU driver calls itself llvmpipe, and everyone else calls it lavapipe.
    let driver = if driver == "llvmpipe" { "lavapipe" } else { &driver };
    format!("{name}: {driver} {driver_info}")
}

/// The first adapter that has `wanted` in its description, and the description.
pub fn open(options: Options, wanted: &str) -> Result<(Gpu, String)> {
    let matches = |description: &str| description.to_lowercase().contains(&wanted.to_lowercase());
    if let Some((name, width)) = widths().find(|(name, _)| matches(name)) {
        return Ok((Gpu::open(&options.width(width).instance())?, name));
    }
    let adapter = vulkan_adapters().into_iter().find(|adapter| matches(&describe(adapter)));
    let adapter = adapter
        .with_context(|| format!("no adapter is called `{wanted}`: `softlane info` lists them"))?;
    let name = describe(&adapter);
    Ok((Gpu::on(adapter).map_err(|error| Failure(format!("cannot open {name}: {error:#}")))?, name))
}

/// Runs this program again, and gives its standard output.
pub fn in_child(
    arguments: impl IntoIterator<Item = OsString>,
    timeout: Duration,
) -> Result<String> {
    // Files, because a pipe that nobody is reading would stall a talkative driver.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut command = Command::new(env::current_exe()?);
    command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let (mut child, start) = (command.spawn().context("cannot start a process")?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        } else if start.elapsed() > timeout {
            // Waiting might never end for a process that is stuck in the kernel.
            child.kill()?;
            bail!(Failure(format!("the other driver gave no result in {timeout:?}")));
        }
        thread::sleep(Duration::from_millis(2));
    };
    let complaints = read(stderr)?;
    let last = complaints.lines().rfind(|line| line.starts_with("error: ")).unwrap_or_default();
    let reason = last.trim_start_matches("error: ");
    match status.code() {
        Some(0) => read(stdout),
        Some(code) if code == Status::BadInput as i32 => bail!("{reason}"),
        Some(code) if code == Status::PeerFailed as i32 => bail!(Failure(reason.into())),
        _ => bail!(Failure(
            format!("the other driver crashed ({status})\n{complaints}").trim().into()
        )),
    }
}

fn read(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
