//! `softlane inspect`

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use softlane::{
    Options, Width,
    inspect::{Inspector, Pass, Routine},
};

use crate::{
    arguments::{Canvas, Job, workgroups},
    gpu::Gpu,
    inputs::Inputs,
    kernel,
    painter::Painter,
    picture::Precision,
    shader::{Lines, Program, Shader},
    terminal,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    canvas: Canvas,
    /// Run a compute job of this many workgroups.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = workgroups)]
    workgroups: Option<[u32; 3]>,
    /// Show the IR after a pass, after `each`, or after `all` have run.
    #[arg(long, value_name = "PASS", num_args = 0..=1, default_missing_value = "all")]
    ir: Option<String>,
    /// Show the assembly, with the source's lines.
    #[arg(long)]
    assembly: bool,
    /// Show the time of each pass [default: if nothing else is asked for].
    #[arg(long)]
    times: bool,
    /// 128, 256, 512 or interpreter, whether or not this CPU has it [default: the one in use].
    #[arg(long, value_parser = parse_width)]
    width: Option<Width>,
}

pub fn run(options: Options, arguments: &Arguments) -> Result<()> {
    let Arguments { job, canvas, ir, assembly, times, .. } = arguments;
    let width = arguments.width.unwrap_or(options.chosen_width());
    ensure!(
        !assembly || width != Width::Interpreter,
        "the interpreter has no assembly: give --width"
    );
    // Code is made for the textures and the triangles that it meets, so the job has to run.
    let inspector = Inspector::new(options);
    let gpu = Gpu::open(inspector.instance())?;
    let program = if let Some(workgroups) = arguments.workgroups {
        let program = Program::compute(job)?;
        kernel::dispatch(&gpu, &program, job, workgroups)?;
        program
    } else {
        let program = Program::picture(job, canvas)?;
        let painter = Painter::new(&gpu, &program, job, canvas, Precision::Bytes)?;
        painter.draw(&gpu, &Inputs::new(canvas.size, job.time))?;
        program
    };

    let (routines, mut lines) = (inspector.take_routines(), Vec::new());
    for shader in program.stages() {
        for routine in routines.iter().filter(|routine| routine.name() == shader.entry_name()) {
            lines.push(format!("; {} of {}, for {width}", routine.name(), shader.name));
            if let Some(after) = ir {
                lines.extend(ir_after(&routine.passes(width), after)?);
            }
            if *assembly {
                lines.extend(assembly_beside_source(routine, width, shader));
            }
            if *times || (ir.is_none() && !assembly) {
                lines.extend(pass_times(routine, width));
            }
        }
    }
    terminal::print(lines)
}

/// A pass that runs more than once is shown each time.
fn ir_after(passes: &[Pass], wanted: &str) -> Result<Vec<String>> {
    let shown = passes.iter().enumerate().filter(|&(at, pass)| match wanted {
        "each" => true,
        "all" => at + 1 == passes.len(),
        name => pass.name == name,
    });
    let texts: Vec<_> =
        shown.map(|(_, pass)| format!("; after {}\n{}", pass.name, pass.ir)).collect();
    let names: Vec<_> = passes.iter().map(|pass| pass.name).collect();
    ensure!(!texts.is_empty(), "no pass is called `{wanted}`: these ran: {}", names.join(", "));
    Ok(texts)
}

fn pass_times(routine: &Routine, width: Width) -> Vec<String> {
    let passes = routine.passes(width);
    let mut rows: Vec<_> =
        passes.iter().map(|it| (it.name, it.time, it.ir.lines().count().to_string())).collect();
    rows.push(("back end", routine.back_end_time(width), String::new()));
    rows.push(("total", rows.iter().map(|row| row.1).sum(), String::new()));
    let row = |(name, time, size): (&str, Duration, String)| {
        format!("{name:<14}{:>10.3}{size:>14}", time.as_secs_f64() * 1e3).trim_end().to_owned()
    };
    let heading = format!("{:<14}{:>10}{:>14}", "pass", "ms", "lines of IR");
    std::iter::once(heading).chain(rows.into_iter().map(row)).collect()
}

/// A line of the source stands beside the first of a run of instructions that came from it.
fn assembly_beside_source(routine: &Routine, width: Width, shader: &Shader) -> Vec<String> {
    let (lines, mut previous) = (Lines::new(&shader.text), None);
    let rows = routine.assembly(width).into_iter().map(|instruction| {
        let line = instruction.source.map(|source| lines.number(source.start));
        let beside = match line {
            None => String::new(),
            Some(number) if line == previous => format!("; {number:>4}"),
            Some(number) => format!("; {number:>4} │ {}", lines.text(number)),
        };
        previous = line;
        format!("{:6x}  {:<60} {beside}", instruction.offset, instruction.text)
            .trim_end()
            .to_owned()
    });
    rows.collect()
}

fn parse_width(text: &str) -> Result<Width> {
    Width::named(text).context("expected 128, 256, 512 or interpreter")
}
