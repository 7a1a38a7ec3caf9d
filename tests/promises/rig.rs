//! A device that runs one function in any shader stage.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use softlane::{Options, Width};
use wgpu::{ErrorFilter, TextureFormat::Rgba8Unorm};
use yardstick::{
    Size,
    gpu::{Pipeline, dispatch, render_pass},
};

use crate::support::Gpu;

/// Each stage sets `data[i] = work(i)`, for `i` below this.
pub const INVOCATIONS: u32 = 64;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Vertex, Self::Fragment, Self::Compute];

    pub fn entry_point(self) -> &'static str {
        ["on_vertices", "on_pixels", "on_workgroups"][self as usize]
    }

    fn source(self) -> &'static str {
        match self {
            Self::Vertex => {
                "@vertex fn on_vertices(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
                    data[i] = work(i);
                    return vec4f(0, 0, 0, 1);
                }
                @fragment fn black() -> @location(0) vec4f { return vec4f(); }"
            }
            Self::Fragment => {
                "@fragment fn on_pixels(@builtin(position) at: vec4f) -> @location(0) vec4f {
                    let i = u32(at.y) * 8 + u32(at.x);
                    data[i] = work(i);
                    return vec4f();
                }"
            }
            Self::Compute => {
                "@compute @workgroup_size(64)
                fn on_workgroups(@builtin(local_invocation_index) i: u32) { data[i] = work(i); }"
            }
        }
    }
}

pub fn jit_and_interpreter() -> [Options; 2] {
    [Options::default(), Options::default().width(Width::Interpreter)]
}

/// Has the yardstick's shorthand.
pub struct Rig {
    pub gpu: Gpu,
    shorthand: yardstick::Gpu,
    lost: Arc<OnceLock<()>>,
}

impl Deref for Rig {
    type Target = yardstick::Gpu;

    fn deref(&self) -> &Self::Target {
        &self.shorthand
    }
}

impl Rig {
    pub fn new(options: Options) -> Self {
        Self::on(Gpu::with(options))
    }

    pub fn on(gpu: Gpu) -> Self {
        let lost = Arc::new(OnceLock::new());
        let noticed = lost.clone();
        gpu.device.set_device_lost_callback(move |_, _| _ = noticed.set(()));
        let shorthand = yardstick::Gpu::new(gpu.device.clone(), gpu.queue.clone(), Size::Small);
        Self { gpu, shorthand, lost }
    }

    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    pub fn words(&self, buffer: &wgpu::Buffer) -> Vec<u32> {
        let encoder = self.device.create_command_encoder(&Default::default());
        self.gpu.finish(encoder, buffer).chunks(4).map(bytemuck::pod_read_unaligned).collect()
    }

    /// The words of a texture whose rows are a multiple of 256 bytes.
    pub fn texels(&self, view: &wgpu::TextureView) -> Vec<u32> {
        let texture = view.texture();
        let buffer = &self.storage(&vec![0u32; (texture.width() * texture.height()) as usize]);
        let bytes_per_row = Some(4 * texture.width());
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
        let target = wgpu::TexelCopyBufferInfo { buffer, layout };
        self.submit(|it| {
            it.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size())
        });
        self.words(buffer)
    }

    /// What `action` gives, or the first error of this kind that it causes.
    pub fn catch<T>(&self, kind: ErrorFilter, action: impl FnOnce() -> T) -> Result<T, String> {
        let scope = self.device.push_error_scope(kind);
        let result = action();
        pollster::block_on(scope.pop()).map_or(Ok(result), |error| Err(error.to_string()))
    }

    /// `source` defines `fn work(i: u32) -> u32`. The error is Softlane's reason to refuse it.
    pub fn job(&self, stage: Stage, source: &str) -> Result<Job<'_>, String> {
        let data = "@group(0) @binding(1) var<storage, read_write> data: array<u32>;";
        let module = self.shader(&[data, source, stage.source()].concat());
        let entry = stage.entry_point();
        let state = match stage {
            Stage::Vertex => {
                Pipeline { vertex: entry, fragment: Some("black"), ..Default::default() }
            }
            _ => Pipeline { vertex: "fullscreen", fragment: Some(entry), ..Default::default() },
        };
        let topology = wgpu::PrimitiveTopology::TriangleStrip;
        let pipeline = self.catch(ErrorFilter::Internal, || match stage {
            Stage::Compute => Kind::Compute(self.compute_pipeline(&module, entry)),
            _ => Kind::Render(self.render_pipeline(&module, Pipeline { topology, ..state })),
        })?;
        Ok(Job { rig: self, stage, pipeline, data: self.storage(&[0u32; INVOCATIONS as usize]) })
    }

    /// Runs `source` once, and compares it with `model`.
    #[track_caller]
    pub fn check(&self, stage: Stage, source: &str, model: impl Fn(u32) -> u32) {
        let job = self.job(stage, source).unwrap();
        job.run(1);
        job.check(model);
    }

    /// The shader has a loop, so that the watchdog starts.
    #[track_caller]
    pub fn check_works(&self, stage: Stage) {
        let source = "fn work(i: u32) -> u32 {
            var sum = 0u;
            for (var n = 0u; n <= i; n++) { sum += n; }
            return sum;
        }";
        self.check(stage, source, |i| i * (i + 1) / 2);
    }
}

enum Kind {
    Render(wgpu::RenderPipeline),
    Compute(wgpu::ComputePipeline),
}

pub struct Job<'a> {
    rig: &'a Rig,
    stage: Stage,
    pipeline: Kind,
    data: wgpu::Buffer,
}

impl Job<'_> {
    /// Does the work at least so many times over, in one draw or dispatch.
    pub fn run(&self, times: u32) {
        let bind = |layout| self.rig.bind(&layout, &[(1, self.data.as_entire_binding())]);
        self.rig.submit(|encoder| match &self.pipeline {
            Kind::Compute(pipeline) => {
                let groups = [times.min(1024), times.div_ceil(1024)];
                dispatch(encoder, pipeline, &bind(pipeline.get_bind_group_layout(0)), groups);
            }
            Kind::Render(pipeline) => {
                let target = self.rig.target([8, 8], Rgba8Unorm, 1);
                let mut pass = render_pass(encoder, &[&target], None, None);
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, &bind(pipeline.get_bind_group_layout(0)), &[]);
                pass.draw(0..if self.stage == Stage::Vertex { INVOCATIONS } else { 3 }, 0..times);
            }
        });
    }

    #[track_caller]
    pub fn check(&self, model: impl Fn(u32) -> u32) {
        let Self { rig, stage, data, .. } = self;
        assert!(!rig.is_lost(), "{stage:?} has lost {}", rig.gpu.name);
        let expected: Vec<u32> = (0..INVOCATIONS).map(model).collect();
        assert_eq!(rig.words(data), expected, "{stage:?} on {}", rig.gpu.name);
    }
}
