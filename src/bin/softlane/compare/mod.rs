//! `softlane compare`

mod report;
mod results;

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use image::{DynamicImage, RgbaImage};
use softlane::{Options, compare::Tolerance};

use self::{
    report::{Finding, Report},
    results::{Outcome, ScalarType},
};
use crate::{
    Status,
    arguments::{Canvas, Job, positive, workgroups},
    buffers,
    gpu::Gpu,
    inputs::Inputs,
    kernel, output,
    painter::Painter,
    peer,
    picture::{self, Precision},
    shader::Program,
    terminal,
};

/// Where the child leaves the adapter's name. Drivers may print what they like.
const NAME_FILE: &str = "adapter";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    /// A saved result, to hold against the expected one that stands in the place of SHADER.
    #[arg(required_unless_present = "against", conflicts_with = "against")]
    actual: Option<PathBuf>,
    /// The other adapter: any part of a line that `info` lists.
    #[arg(long, value_name = "NAME")]
    against: Option<String>,
    #[command(flatten)]
    canvas: Canvas,
    /// Draw in 32-bit floats rather than in 8 bits.
    #[arg(long)]
    float: bool,
    /// Run a compute job of this many workgroups.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = workgroups)]
    workgroups: Option<[u32; 3]>,
    /// What saved buffers hold.
    #[arg(long = "type", value_name = "TYPE")]
    scalar_type: Option<ScalarType>,
    /// The error that a channel may have: one for all, or R,G,B,A. 8-bit channels count to 255.
    #[arg(long, value_name = "E", default_value = "0", value_parser = parse_channels)]
    tolerance: [f64; 4],
    /// The error that a float may have, in units in the last place.
    #[arg(long, value_name = "N", default_value = "0")]
    ulps: u32,
    /// The share of the pixels or values that may be beyond the tolerance, such as 0.001 or 0.1%.
    #[arg(long, default_value = "0", value_parser = parse_share)]
    share: f64,
    /// Accept edges that have moved by one pixel.
    #[arg(long)]
    edge_shifts: bool,
    /// Write the expected picture, the actual one and a heat map into this folder.
    #[arg(long, value_name = "FOLDER")]
    pictures: Option<PathBuf>,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
    /// How many seconds the other adapter may take.
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_timeout)]
    timeout: Duration,
    /// Be the child process: run on the other adapter alone, and leave the results in this folder.
    #[arg(long, hide = true)]
    child: Option<PathBuf>,
}

pub fn run(options: Options, arguments: &Arguments) -> Result<Status> {
    let Arguments { job, canvas, .. } = arguments;
    let Some(against) = &arguments.against else {
        let paths = [&job.shader, arguments.actual.as_ref().context("expected two files")?];
        let [expected, actual] = paths.map(|path| Outcome::load(path, arguments.scalar_type));
        return arguments
            .judge(paths.map(|it| it.display().to_string()), vec![[expected?, actual?]]);
    };
    let program = match arguments.workgroups {
        Some(_) => Program::compute(job)?,
        None => Program::picture(job, canvas)?,
    };
    if let Some(folder) = &arguments.child {
        let (gpu, name) = peer::open(options, against)?;
        let results = arguments.perform(&gpu, &program);
        let results = results.map_err(|error| peer::Failure(format!("{name}: {error:#}")))?;
        results
            .iter()
            .zip(0..)
            .try_for_each(|(it, index)| it.save(&arguments.file(folder, index)))?;
        return output::replace(&folder.join(NAME_FILE), name.as_bytes()).map(|()| Status::Success);
    }

    // Softlane goes first, so that whatever fails in the child is the other driver's doing.
    let gpu = Gpu::open(&options.instance())?;
    let (expected, folder) = (arguments.perform(&gpu, &program)?, tempfile::tempdir()?);
    let command = ["compare".into(), "--child".into(), folder.path().into()];
    peer::in_child(command.into_iter().chain(env::args_os().skip(2)), arguments.timeout)?;
    let pairs = expected.into_iter().zip(0..).map(|(expected, index)| {
        let actual = expected.load_alike(&arguments.file(folder.path(), index))?;
        Ok([expected, actual])
    });
    let names = [gpu.adapter.get_info().name, fs::read_to_string(folder.path().join(NAME_FILE))?];
    arguments.judge(names, pairs.collect::<Result<_>>()?)
}

impl Arguments {
    fn precision(&self) -> Precision {
        if self.float { Precision::Floats } else { Precision::Bytes }
    }

    /// Where the child leaves a result.
    fn file(&self, folder: &Path, index: usize) -> PathBuf {
        folder.join(format!("{index}.{}", self.precision().extension()))
    }

    fn perform<'a>(&self, gpu: &Gpu, program: &'a Program) -> Result<Vec<Outcome<'a>>> {
        let Some(workgroups) = self.workgroups else {
            let painter = Painter::new(gpu, program, &self.job, &self.canvas, self.precision())?;
            let picture = painter.paint(gpu, &Inputs::new(self.canvas.size, self.job.time))?;
            return Ok(vec![Outcome::Picture(picture.to_image())]);
        };
        let results = kernel::dispatch(gpu, program, &self.job, workgroups)?;
        ensure!(!results.is_empty(), "{} writes no buffer to compare", program.main.name);
        let outputs = kernel::outputs(program).into_iter().zip(results);
        Ok(outputs
            .map(|(it, bytes)| Outcome::Buffer(it.field().in_buffer_of(bytes.len()), bytes))
            .collect())
    }

    fn judge(&self, [expected, actual]: [String; 2], pairs: Vec<[Outcome; 2]>) -> Result<Status> {
        let mut findings = Vec::new();
        for [expected, actual] in &pairs {
            ensure!(
                expected.kind() == actual.kind(),
                "cannot compare {} with {}",
                expected.kind(),
                actual.kind()
            );
            let is_picture = matches!(expected, Outcome::Picture(_));
            ensure!(
                is_picture || self.pictures.is_none() && !self.edge_shifts,
                "--pictures and --edge-shifts are for pictures"
            );
            let Self { tolerance: channels, ulps, share, edge_shifts, .. } = *self;
            let tolerance = Tolerance { channels, ulps, share, edge_shifts };
            let comparison =
                softlane::compare::compare(&expected.grid(), &actual.grid(), &tolerance)?;
            if let (Some(folder), Outcome::Picture(expected), Outcome::Picture(actual)) =
                (&self.pictures, expected, actual)
            {
                save_pictures(folder, expected, actual, comparison.heat_map())?;
            }
            findings.push(Finding { outcome: expected, comparison });
        }
        let report = Report { expected, actual, findings };
        terminal::print(if self.json { vec![report.json()] } else { report.lines() })?;
        Ok(if report.agrees() { Status::Success } else { Status::Different })
    }
}

fn save_pictures(
    folder: &Path,
    expected: &DynamicImage,
    actual: &DynamicImage,
    heat: Vec<[u8; 4]>,
) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let heat = RgbaImage::from_vec(expected.width(), expected.height(), heat.into_flattened());
    let heat = heat.context("the heat map came out short")?.into();
    [("expected", expected), ("actual", actual), ("heat-map", &heat)].into_iter().try_for_each(
        |(name, image)| {
            picture::save(
                image,
                &folder.join(name).with_extension(Precision::of(image).extension()),
            )
        },
    )
}

fn parse_channels(text: &str) -> Result<[f64; 4]> {
    let errors =
        buffers::numbers(text).into_iter().map(|it| it.parse().ok().filter(|&it: &f64| it >= 0.0));
    match errors.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[all]) => Ok([all; 4]),
        Some(&[red, green, blue, alpha]) => Ok([red, green, blue, alpha]),
        _ => bail!("expected one error or four, none below zero"),
    }
}

fn parse_share(text: &str) -> Result<f64> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.parse::<f64>()? / whole;
    ensure!((0.0..=1.0).contains(&share), "expected from 0 to 1, or from 0% to 100%");
    Ok(share)
}

fn parse_timeout(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(positive(text)?)?)
}
