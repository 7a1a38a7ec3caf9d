//! `softlane trace`

use anyhow::{Context, Result, ensure};
use softlane::{
    Options,
    compare::Number,
    inspect::{Event, Step, Trace, Tracer},
};

use crate::{
    arguments::{Canvas, Job, Named, integers},
    bindings::Variable,
    gpu::Gpu,
    inputs::Inputs,
    painter::Painter,
    picture::Precision,
    shader::{Lines, Program, validator},
    terminal,
};

/// How many values the log has room for, counting those that are never shown.
const LOG_RECORDS: u32 = 1 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    canvas: Canvas,
    /// The pixel, from the picture's top left corner.
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel)]
    pixel: [u32; 2],
}

pub fn run(options: Options, Arguments { mut job, canvas, pixel }: Arguments) -> Result<()> {
    let ([x, y], [width, height]) = (pixel, canvas.size);
    ensure!(x < width && y < height, "the pixel {x},{y} is outside the {width}x{height} picture");
    let mut program = Program::picture(&job, &canvas)?;
    let taken: Vec<_> = Variable::all(&program).map(|variable| variable.binding).collect();
    let mut places = (0..).map(|binding| naga::ResourceBinding { group: 0, binding });
    let log = places.find(|place| !taken.contains(place)).context("no binding is free")?;

    let shader = &mut program.main;
    let tracer = Tracer::new(&shader.module, &shader.info, shader.entry, log);
    shader.info = validator().validate(tracer.module()).context("cannot trace this shader")?;
    (shader.module, shader.entry) = (tracer.module().clone(), 0);
    job.zeros.push(Named { name: Tracer::LOG.into(), value: LOG_RECORDS });

    let gpu = Gpu::open(&options.instance())?;
    let mut painter = Painter::new(&gpu, &program, &job, &canvas, Precision::Floats)?;
    painter.only_pixel = Some(pixel);
    let picture = painter.paint(&gpu, &Inputs::new(canvas.size, job.time))?;
    let color = picture.to_image().into_rgba32f()[(x, y)].0.map(Number::Float);

    let mut lines = describe(&tracer.read(&painter.bindings.read(&gpu, log)?), &program.main.text);
    lines.push(format!("Pixel {x},{y} is {}.", show(&color, false)));
    terminal::print(lines)
}

/// Each step under its line of the source, and then a summary of what went wrong.
fn describe(trace: &Trace, text: &str) -> Vec<String> {
    let (lines, mut out, mut summary) = (Lines::new(text), Vec::new(), Vec::new());
    let mut strays = Vec::new();
    for (steps, fragment) in trace.invocations.iter().zip(1..) {
        if trace.invocations.len() > 1 {
            out.push(format!("Fragment {fragment} of {}:", trace.invocations.len()));
        }
        let mut previous = None;
        for Step { source, event } in steps {
            let line = lines.number(source.start);
            if previous.replace(line) != Some(line) {
                out.push(format!("{line:>5} │ {}", lines.text(line)));
            }
            let words: Vec<_> =
                text.get(source.clone()).unwrap_or_default().split_whitespace().collect();
            let said = match event {
                Event::Value { name, components, is_bool } => {
                    format!("{name} = {}", show(components, *is_bool))
                }
                Event::Discard => "discarded".into(),
                Event::FirstNan => {
                    summary.push(format!("The first NaN is on line {line}: {}", words.join(" ")));
                    format!("!! first NaN: {}", words.join(" "))
                }
                Event::OutOfBounds { index, length } => {
                    strays.push(line);
                    format!(
                        "!! out of bounds: {} has the index {index}, and the length is {length}",
                        words.join(" ")
                    )
                }
            };
            out.push(format!("      │     {said}"));
        }
    }
    summary.extend(
        strays.first().map(|line| {
            format!("Accesses out of bounds: {}, the first on line {line}", strays.len())
        }),
    );
    summary.extend((!trace.is_complete).then(|| "The trace stops early: its log is full.".into()));
    summary.extend(trace.invocations.is_empty().then(|| "No triangle covers the pixel.".into()));
    [out, summary].concat()
}

fn show(components: &[Number], is_bool: bool) -> String {
    let text =
        |it: &Number| if is_bool { (it.to_f64() != 0.0).to_string() } else { it.to_string() };
    match components {
        [scalar] => text(scalar),
        _ => format!("({})", components.iter().map(text).collect::<Vec<_>>().join(", ")),
    }
}

fn parse_pixel(text: &str) -> Result<[u32; 2]> {
    integers(text).and_then(|it| it.try_into().ok()).context("expected X,Y, such as 640,360")
}
