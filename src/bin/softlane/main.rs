//! The `softlane` program: a client of the library's public API, like any other.

mod arguments;
mod banded_png;
mod bindings;
mod buffers;
mod compare;
mod field;
mod gpu;
mod guard;
mod info;
mod inputs;
mod inspect;
mod kernel;
mod output;
mod painter;
mod peer;
mod picture;
mod render;
mod run;
mod shader;
mod terminal;
mod textures;
mod trace;
mod view;

use std::process::ExitCode;

use clap::{Parser, error::ErrorKind};

/// A fast, deterministic software GPU.
#[derive(Parser)]
#[command(version, after_help = ENVIRONMENT)]
enum Command {
    /// Print the renderer's name, the CPU features, the thread count and the other adapters.
    Info,
    /// Draw a shader to PNG, EXR or GIF.
    Render(render::Arguments),
    /// Show a shader in a window, and reload it when it is saved.
    View(view::Arguments),
    /// Run a compute shader over buffers from files.
    Run(run::Arguments),
    /// Run a job on Softlane and on another adapter and compare the results, or compare two files.
    Compare(compare::Arguments),
    /// Show a shader's IR, the time of each pass, or its assembly.
    Inspect(inspect::Arguments),
    /// Show the values that one pixel's shader computes, line by line.
    Trace(trace::Arguments),
    /// List the other adapters. `info` runs this in a process of its own.
    #[command(hide = true)]
    Adapters,
}

const ENVIRONMENT: &str = "\
Environment:
  SOFTLANE_WIDTH     128, 256, 512 or interpreter [default: the widest that the CPU has]
  SOFTLANE_THREADS   Number of threads [default: one for each CPU]
  SOFTLANE_TIMEOUT   Seconds before a shader counts as endless, or 0 for never [default: 60]
  SOFTLANE_PERF_MAP  1 names generated code for perf
  RUST_LOG           `info` shows the renderer's name";

/// How the program ends.
#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    Different = 1,
    BadInput = 2,
    PeerFailed = 3,
}

fn main() -> ExitCode {
    env_logger::init();
    let status = match Command::try_parse() {
        Ok(command) => run(command).unwrap_or_else(|error| {
            terminal::complain(&error);
            if error.is::<peer::Failure>() { Status::PeerFailed } else { Status::BadInput }
        }),
        // The first line says all there is to say about a bad value.
        Err(error) if error.kind() == ErrorKind::ValueValidation => {
            terminal::note(error.to_string().lines().next().unwrap_or_default());
            Status::BadInput
        }
        Err(error) => error.exit(),
    };
    ExitCode::from(status as u8)
}

fn run(command: Command) -> anyhow::Result<Status> {
    let options = softlane::Options::from_env()?;
    match command {
        Command::Info => info::run(options),
        Command::Render(arguments) => render::run(options, &arguments),
        Command::View(arguments) => view::run(options, arguments),
        Command::Run(arguments) => run::run(options, &arguments),
        Command::Compare(arguments) => return compare::run(options, &arguments),
        Command::Inspect(arguments) => inspect::run(options, &arguments),
        Command::Trace(arguments) => trace::run(options, arguments),
        Command::Adapters => info::list_adapters(),
    }?;
    Ok(Status::Success)
}
