//! `softlane render`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use softlane::Options;

use crate::{gpu::Gpu, inputs::Inputs, output, painter::Painter, shader::Shader};

#[derive(clap::Args)]
pub struct Arguments {
    /// A fragment shader in WGSL (.wgsl) or GLSL 450 (.frag, .glsl).
    shader: PathBuf,
    /// The PNG file to write.
    #[arg(short, long, value_name = "FILE", value_parser = output::parse_path)]
    output: PathBuf,
    /// The picture's width and height in pixels.
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size)]
    size: [u32; 2],
    /// The shader's `time`, in seconds.
    #[arg(long, value_name = "T", default_value = "0", value_parser = parse_time)]
    #[arg(allow_negative_numbers = true)]
    time: f32,
}

pub fn run(options: Options, arguments: &Arguments) -> Result<()> {
    let shader = Shader::load(&arguments.shader)?;
    let gpu = Gpu::open(&options.instance())?;
    let inputs = Inputs { resolution: arguments.size, time: arguments.time };
    let picture = Painter::new(&gpu, &shader)?.paint(&inputs)?;
    output::save(&picture, &arguments.output)
}

fn parse_size(text: &str) -> Result<[u32; 2]> {
    let side = |text: &str| text.parse().ok().filter(|&pixels| pixels > 0);
    text.split_once(['x', 'X'])
        .and_then(|(width, height)| Some([side(width)?, side(height)?]))
        .context("expected a width and a height above zero, such as 1280x720")
}

fn parse_time(text: &str) -> Result<f32> {
    let time: f32 = text.parse()?;
    ensure!(time.is_finite(), "expected a finite number of seconds");
    Ok(time)
}
