//! `softlane render`

use std::{ops::Range, path::PathBuf};

use anyhow::{Context, Result, ensure};
use image::{
    Delay, Frame,
    codecs::gif::{GifEncoder, Repeat},
};
use indicatif::{ProgressBar, ProgressFinish, ProgressIterator, ProgressStyle};
use softlane::Options;

use crate::{
    arguments::{Canvas, Job, positive},
    gpu::Gpu,
    inputs::Inputs,
    output,
    painter::Painter,
    picture::Precision,
    shader::{Program, extension},
};

/// The palette is learnt from one pixel in this many.
const GIF_SAMPLING: i32 = 10;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    canvas: Canvas,
    /// The file to write: .png, .exr for floats, or .gif for an animation.
    #[arg(short, long, value_name = "FILE", value_parser = parse_output)]
    output: PathBuf,
    /// The frames from A up to but not including B, as one GIF or as numbered files.
    #[arg(long, value_name = "A..B", value_parser = parse_frames)]
    frames: Option<Range<u32>>,
    /// Frames per second: frame N is at the time T + N / FPS.
    #[arg(long, default_value = "60", value_parser = positive)]
    fps: f64,
}

pub fn run(options: Options, arguments: &Arguments) -> Result<()> {
    let Arguments { job, canvas, output, frames, fps } = arguments;
    let (program, gpu) = (Program::picture(job, canvas)?, Gpu::open(&options.instance())?);
    let precision = if extension(output) == "exr" { Precision::Floats } else { Precision::Bytes };
    let painter = Painter::new(&gpu, &program, job, canvas, precision)?;
    let paint = |frame: u32| {
        let start = Inputs::new(canvas.size, job.time + f64::from(frame) / fps);
        painter.paint(&gpu, &Inputs { frame, time_delta: fps.recip(), ..start })
    };
    match (frames, extension(output) == "gif") {
        (None, false) => paint(0)?.save(output),
        (Some(frames), false) => with_progress(frames)?
            .try_for_each(|frame| paint(frame)?.save(&output::numbered(output, frame))),
        (frames, true) => {
            output::check(output)?;
            let mut gif = Vec::new();
            let mut encoder = GifEncoder::new_with_speed(&mut gif, GIF_SAMPLING);
            encoder.set_repeat(Repeat::Infinite)?;
            for frame in with_progress(frames.as_ref().unwrap_or(&(0..1)))? {
                let pixels = paint(frame)?.to_image().into_rgba8();
                encoder.encode_frame(Frame::from_parts(pixels, 0, 0, gif_delay(frame, *fps)))?;
            }
            drop(encoder);
            output::replace(output, &gif)
        }
    }
}

/// The bar shows only on a terminal.
fn with_progress(frames: &Range<u32>) -> Result<impl Iterator<Item = u32> + use<>> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} frames, {eta} left")?;
    let bar = ProgressBar::new(frames.len() as u64).with_style(style);
    Ok(frames.clone().progress_with(bar.with_finish(ProgressFinish::AndClear)))
}

/// GIF counts in hundredths of a second. Rounding each frame's start keeps the errors from adding up.
fn gif_delay(frame: u32, fps: f64) -> Delay {
    let start = |frame: f64| (frame * 100.0 / fps).round();
    let hundredths = start(f64::from(frame) + 1.0) - start(frame.into());
    Delay::from_numer_denom_ms(u32::from(hundredths as u16) * 10, 1)
}

fn parse_output(text: &str) -> Result<PathBuf> {
    let is_known = matches!(extension(text.as_ref()).as_str(), "png" | "exr" | "gif");
    ensure!(is_known, "expected a name that ends in .png, .exr or .gif");
    Ok(text.into())
}

fn parse_frames(text: &str) -> Result<Range<u32>> {
    let range =
        text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.filter(|range| !range.is_empty()).context("expected one frame or more, such as 0..60")
}
