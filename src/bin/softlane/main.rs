//! The `softlane` program: a client of the library's public API, like any other.

mod gpu;
mod info;
mod inputs;
mod output;
mod painter;
mod render;
mod shader;

use std::process::ExitCode;

use clap::{Parser, error::ErrorKind};

/// A fast, deterministic software GPU.
#[derive(Parser)]
#[command(version, after_help = ENVIRONMENT)]
enum Command {
    /// Print the renderer's name, the CPU features found and the thread count.
    Info,
    /// Draw a WGSL or GLSL fragment shader over a whole picture.
    Render(render::Arguments),
}

const ENVIRONMENT: &str = "\
Environment:
  SOFTLANE_WIDTH    128, 256, 512 or interpreter [default: the widest that the CPU has]
  SOFTLANE_THREADS  Number of threads [default: one for each CPU]
  RUST_LOG          `info` shows the renderer's name";

fn main() -> ExitCode {
    env_logger::init();
    let command = match Command::try_parse() {
        Ok(command) => command,
        // The first line says all there is to say about a bad value.
        Err(error) if error.kind() == ErrorKind::ValueValidation => {
            eprintln!("{}", error.to_string().lines().next().unwrap_or_default());
            return ExitCode::from(2);
        }
        Err(error) => error.exit(),
    };
    match run(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    let options = softlane::Options::from_env()?;
    match command {
        Command::Info => info::run(options),
        Command::Render(arguments) => render::run(options, &arguments),
    }
}
