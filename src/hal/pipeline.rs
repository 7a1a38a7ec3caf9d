//! Creates pipelines. Their code may be compiled as late as the first draw, which can't fail, so
//! whatever can't be compiled is refused here.

use std::sync::Arc;

use naga::{ShaderStage, back::pipeline_constants::process_overrides};
use softlane_jit::{
    front::{Module, Shader},
    with_ieee_floats,
};
use softlane_raster::{self as raster, RenderState, VertexBuffer};
use wgpu::{
    ShaderStages,
    hal::{self, PipelineError},
};

use super::{Nothing, ShaderModule, device::Device};

fn shader(
    stage: &hal::ProgrammableStage<ShaderModule>,
    kind: ShaderStage,
) -> Result<Shader, PipelineError> {
    let stages = match kind {
        ShaderStage::Vertex => ShaderStages::VERTEX,
        ShaderStage::Fragment => ShaderStages::FRAGMENT,
        _ => ShaderStages::COMPUTE,
    };
    let mut module = stage.module.0.clone();
    // naga would copy and validate even a module that has no overrides.
    if !module.ir.overrides.is_empty() {
        let (ir, info) = with_ieee_floats(|| {
            process_overrides(
                &module.ir,
                &module.info,
                Some((kind, stage.entry_point)),
                stage.constants,
            )
            .map_err(|error| PipelineError::PipelineConstants(stages, error.to_string()))
        })?;
        module = Arc::new(Module { ir: ir.into_owned(), info: info.into_owned() });
    }
    let entry = module
        .ir
        .entry_points
        .iter()
        .position(|entry| entry.stage == kind && entry.name == stage.entry_point);
    Shader::new(module, entry.ok_or(PipelineError::EntryPoint(kind))?)
        .map_err(|error| PipelineError::Linkage(stages, error.to_string()))
}

impl Device {
    pub(super) fn compute_pipeline(
        &self,
        stage: &hal::ProgrammableStage<ShaderModule>,
    ) -> Result<Arc<raster::ComputePipeline>, PipelineError> {
        let (shader, limits) = (shader(stage, ShaderStage::Compute)?, &self.limits);
        // wgpu-core checks a size that has no overrides, and its own shaders are exempt: they run
        // even on a device whose limits allow no compute.
        let is_overridden = stage.module.0.ir.entry_points.iter().any(|entry| {
            entry.name == stage.entry_point && entry.workgroup_size_overrides.is_some()
        });
        let size = if is_overridden { shader.entry_point().workgroup_size } else { [0; 3] };
        let [x, y, z] = size.map(u64::from);
        let checks = [
            (x, "max_compute_workgroup_size_x", limits.max_compute_workgroup_size_x),
            (y, "max_compute_workgroup_size_y", limits.max_compute_workgroup_size_y),
            (z, "max_compute_workgroup_size_z", limits.max_compute_workgroup_size_z),
            (
                (x * y).saturating_mul(z),
                "max_compute_invocations_per_workgroup",
                limits.max_compute_invocations_per_workgroup,
            ),
            (
                shader.traits.workgroup_bytes,
                "max_compute_workgroup_storage_size",
                limits.max_compute_workgroup_storage_size,
            ),
        ];
        if let Some((value, name, limit)) =
            checks.into_iter().find(|&(value, _, limit)| value > limit.into())
        {
            let message = format!("the workgroup needs {value}, over the limit {name} of {limit}");
            return Err(PipelineError::Linkage(ShaderStages::COMPUTE, message));
        }
        Ok(raster::ComputePipeline::new(self.library.clone(), shader))
    }

    pub(super) fn render_pipeline(
        &self,
        descriptor: &hal::RenderPipelineDescriptor<Nothing, ShaderModule, Nothing>,
    ) -> Result<Arc<raster::RenderPipeline>, PipelineError> {
        let hal::VertexProcessor::Standard { vertex_buffers, vertex_stage } =
            &descriptor.vertex_processor
        else {
            return Err(PipelineError::Linkage(
                ShaderStages::MESH,
                "Softlane doesn't support mesh shaders".into(),
            ));
        };
        let buffer = |layout: &hal::VertexBufferLayout| VertexBuffer {
            stride: layout.array_stride as u32,
            step: layout.step_mode,
            attributes: layout.attributes.to_vec(),
        };
        let state = RenderState {
            vertex_buffers: vertex_buffers
                .iter()
                .map(|layout| layout.as_ref().map(buffer).unwrap_or_default())
                .collect(),
            primitive: descriptor.primitive,
            depth_stencil: descriptor.depth_stencil.clone(),
            multisample: descriptor.multisample,
            targets: descriptor.color_targets.to_vec(),
        };
        let vertex = shader(vertex_stage, ShaderStage::Vertex)?;
        let fragment = descriptor
            .fragment_stage
            .as_ref()
            .map(|stage| shader(stage, ShaderStage::Fragment))
            .transpose()?;
        Ok(raster::RenderPipeline::new(self.library.clone(), vertex, fragment, state))
    }
}
