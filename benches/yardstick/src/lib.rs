//! Times the same wgpu workloads on the subject and on its peers, and checks that results agree.
//!
//! Each measurement runs in a process of its own, so no renderer inherits another's threads or
//! compiled code. Renderers take turns round by round, so machine drift hits all of them alike.

pub mod agreement;
mod capture;
mod chart;
pub mod geometry;
pub mod gpu;
mod measure;
mod peers;
mod player;
mod report;
pub mod scenes;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;

pub use capture::Capture;
pub use gpu::{Frame, Gpu, Output};
pub use measure::untimed;
pub use peers::vulkan_instance;
pub use player::Player;

/// A named workload. `build` creates its resources and pipelines.
pub struct Scene {
    pub name: &'static str,
    pub build: fn(&Gpu) -> Frame,
}

/// How much work a scene does. Pictures are 256x144 or 1920x1080.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Small,
    Large,
}

#[derive(Parser)]
struct Options {
    /// Scenes to run (default: all).
    scenes: Vec<String>,
    /// Turns that each renderer takes on each scene.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The peers to measure, with commas between (default: all that are installed).
    #[arg(long, value_delimiter = ',')]
    peers: Vec<String>,
    /// Folder for each renderer's pictures, results.json and leads.svg.
    #[arg(long, default_value = "target/yardstick")]
    out: PathBuf,
    /// Measure one renderer in this process: what the runner starts, and what to profile.
    #[arg(long, value_name = "RENDERER")]
    only: Option<String>,
    /// With --only: use the small size.
    #[arg(long)]
    small: bool,
    /// With --only: seconds of frames to time.
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Runs the command line, measuring `subject` and the peers that are installed.
pub fn main(scenes: &[Scene], subject: fn() -> wgpu::Instance) -> ExitCode {
    match run(scenes, subject, &Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(scenes: &[Scene], subject: fn() -> wgpu::Instance, options: &Options) -> anyhow::Result<()> {
    let chosen: Vec<&Scene> = scenes
        .iter()
        .filter(|scene| options.scenes.is_empty() || options.scenes.iter().any(|s| s == scene.name))
        .collect();
    anyhow::ensure!(!chosen.is_empty(), "no scene is named {:?}", options.scenes);
    std::fs::create_dir_all(&options.out)?;

    let Some(renderer) = &options.only else {
        return report::run(&chosen, options);
    };
    let instance = if renderer == peers::SUBJECT { subject } else { vulkan_instance };
    let timing = measure::measure(chosen[0], instance, renderer, options)?;
    println!("{}", serde_json::to_string(&timing)?);
    Ok(())
}
