//! Runs a compute job.

use anyhow::{Context, Result};

use crate::{
    arguments::Job,
    bindings::{Bindings, Overrides, Variable},
    gpu::Gpu,
    guard::guarded,
    inputs::Inputs,
    shader::Program,
};

/// The buffers that the shader may write.
pub fn outputs(program: &Program) -> Vec<Variable<'_>> {
    Variable::all(program).filter(Variable::is_output).collect()
}

/// Gives the bytes of each of [`outputs`].
pub fn dispatch(
    gpu: &Gpu,
    program: &Program,
    job: &Job,
    [x, y, z]: [u32; 3],
) -> Result<Vec<Vec<u8>>> {
    let (shader, bindings) = (&program.main, Bindings::new(gpu, program, job)?);
    let overrides = Overrides::new(shader, job)?;
    let create = || {
        gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &shader.create(&gpu.device),
            entry_point: Some(shader.entry_name()),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &overrides.constants(),
                ..Default::default()
            },
            cache: None,
        })
    };
    let pipeline = guarded(|| gpu.checked(create))
        .with_context(|| format!("cannot compile {}", shader.name))?;
    gpu.checked(|| {
        bindings.prepare(gpu, &Inputs::new([0; 2], job.time));
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for (index, group) in bindings.groups(gpu, |index| pipeline.get_bind_group_layout(index)) {
            pass.set_bind_group(index, &group, &[]);
        }
        pass.dispatch_workgroups(x, y, z);
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
    })
    .with_context(|| format!("cannot run {}", shader.name))?;
    outputs(program).iter().map(|output| bindings.read(gpu, output.binding)).collect()
}
