//! `softlane run`

use std::path::PathBuf;

use anyhow::{Context, Result};
use softlane::Options;

use crate::{
    arguments::{Job, Named, workgroups},
    buffers,
    gpu::Gpu,
    kernel,
    shader::Program,
    terminal,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    job: Job,
    /// How many workgroups to run.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = workgroups)]
    workgroups: [u32; 3],
    /// Save a buffer, as --input reads it. Repeatable [default: print every writable buffer].
    #[arg(short, long = "output", value_name = "NAME=FILE")]
    outputs: Vec<Named<PathBuf>>,
}

pub fn run(options: Options, Arguments { job, workgroups, outputs }: &Arguments) -> Result<()> {
    let program = Program::compute(job)?;
    let variables = kernel::outputs(&program);
    let position = |Named { name, .. }: &Named<PathBuf>| {
        let found = variables.iter().position(|variable| variable.answers_to(name));
        found.with_context(|| format!("the shader writes no buffer `{name}`"))
    };
    let positions = outputs.iter().map(position).collect::<Result<Vec<_>>>()?;

    let results = kernel::dispatch(&Gpu::open(&options.instance())?, &program, job, *workgroups)?;
    let field = |at: usize| variables[at].field().in_buffer_of(results[at].len());
    if outputs.is_empty() {
        return terminal::print(results.iter().enumerate().flat_map(|(at, bytes)| {
            field(at).rows().map(|row| format!("{} = {}", row.name, row.show(bytes)))
        }));
    }
    let mut saves = outputs.iter().zip(positions);
    saves.try_for_each(|(output, at)| buffers::save(&output.value, &field(at), &results[at]))
}
