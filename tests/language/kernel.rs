//! Runs one compute shader and checks the words that it leaves.
//!
//! Every kernel has the same bindings: 0 is its output, 1 is its input as read-only storage, and 2
//! is the same input as a uniform buffer. They lie in the middle of their buffers, between guard
//! words, so every test also notices an access that strays.

use wgpu::util::DeviceExt;
use wgpu::{BufferBinding, BufferBindingType, BufferSize, BufferUsages};

use crate::support::Gpu;

/// What an output word holds until the shader stores to it.
pub const UNWRITTEN: u32 = 0xdead_beef;

const GUARD: [u32; 64] = [0x600d_600d; 64];

#[derive(Clone)]
pub struct Kernel {
    source: wgpu::ShaderSource<'static>,
    input: Vec<u32>,
    workgroups: [u32; 3],
    indirect: bool,
    overrides: Vec<(&'static str, f64)>,
    immediates: Vec<u32>,
}

impl Kernel {
    pub fn new(source: wgpu::ShaderSource<'static>) -> Self {
        Self {
            source,
            input: vec![0],
            workgroups: [1; 3],
            indirect: false,
            overrides: Vec::new(),
            immediates: Vec::new(),
        }
    }

    /// WGSL that declares its own bindings.
    pub fn wgsl(source: &str) -> Self {
        Self::new(wgpu::ShaderSource::Wgsl(source.to_owned().into()))
    }

    /// WGSL that uses `output` and `input` as arrays of `u32`.
    pub fn on_words(source: &str) -> Self {
        Self::wgsl(&format!(
            "{source}
            @group(0) @binding(0) var<storage, read_write> output: array<u32>;
            @group(0) @binding(1) var<storage> input: array<u32>;"
        ))
    }

    pub fn input(self, words: &[u32]) -> Self {
        Self { input: words.to_vec(), ..self }
    }

    pub fn workgroups(self, workgroups: [u32; 3]) -> Self {
        Self { workgroups, ..self }
    }

    /// Takes the workgroup counts from a buffer.
    pub fn indirect(self) -> Self {
        Self { indirect: true, ..self }
    }

    pub fn overrides(self, overrides: &[(&'static str, f64)]) -> Self {
        Self { overrides: overrides.to_vec(), ..self }
    }

    pub fn immediates(self, words: &[u32]) -> Self {
        Self { immediates: words.to_vec(), ..self }
    }

    /// Checks, on every target, an output that starts as [`UNWRITTEN`].
    #[track_caller]
    pub fn expect(&self, expected: &[u32]) {
        self.expect_change(&vec![UNWRITTEN; expected.len()], expected);
    }

    /// Checks, on every target, an output that starts as `before`.
    #[track_caller]
    pub fn expect_change(&self, before: &[u32], expected: &[u32]) {
        for gpu in Gpu::every_target() {
            assert_same_words(&gpu.name, &self.run(&gpu, before), expected);
        }
    }

    /// Returns what becomes of an output that starts as `before`.
    pub fn run(&self, gpu: &Gpu, before: &[u32]) -> Vec<u32> {
        let guarded = |words: &[u32], usage| buffer(gpu, &[&GUARD, words, &GUARD].concat(), usage);
        let middle = |buffer, words: &[u32]| BufferBinding {
            buffer,
            offset: size_of_val(&GUARD) as u64,
            size: BufferSize::new(size_of_val(words) as u64),
        };
        let output = guarded(before, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let input = guarded(&self.input, BufferUsages::STORAGE | BufferUsages::UNIFORM);
        let encoder = self.record(gpu, middle(&output, before), middle(&input, &self.input));

        let words = read_words(gpu, encoder, &output);
        let (front, rest) = words.split_at(GUARD.len());
        let (after, back) = rest.split_at(before.len());
        assert!(front == GUARD && back == GUARD, "{} wrote outside the binding", gpu.name);
        after.to_vec()
    }

    /// Records the dispatch on the caller's buffers.
    pub fn record(
        &self,
        gpu: &Gpu,
        output: BufferBinding,
        input: BufferBinding,
    ) -> wgpu::CommandEncoder {
        let pipeline = self.pipeline(gpu);
        let input_size = input.size.map_or(input.buffer.size() - input.offset, BufferSize::get);
        let uniform_size = input_size.min(gpu.device.limits().max_uniform_buffer_binding_size);
        let uniform = BufferBinding { size: BufferSize::new(uniform_size), ..input.clone() };
        let entries = [(0, output), (1, input), (2, uniform)].map(|(binding, buffer)| {
            wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(buffer) }
        });
        let bind_group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });

        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        if !self.immediates.is_empty() {
            pass.set_immediates(0, bytemuck::cast_slice(&self.immediates));
        }
        let [x, y, z] = self.workgroups;
        if self.indirect {
            let counts = buffer(gpu, &[9, x, y, z, 9], BufferUsages::INDIRECT);
            pass.dispatch_workgroups_indirect(&counts, 4);
        } else {
            pass.dispatch_workgroups(x, y, z);
        }
        drop(pass);
        encoder
    }

    /// The message with which `gpu` refuses to create the pipeline, if it does.
    pub fn refusal(&self, gpu: &Gpu) -> Option<String> {
        use wgpu::ErrorFilter::{Internal, Validation};
        let [outer, inner] = [Internal, Validation].map(|kind| gpu.device.push_error_scope(kind));
        self.pipeline(gpu);
        let errors = [inner, outer].map(|scope| pollster::block_on(scope.pop()));
        errors.into_iter().flatten().next().map(|error| error.to_string())
    }

    fn pipeline(&self, gpu: &Gpu) -> wgpu::ComputePipeline {
        let entries = [
            (0, BufferBindingType::Storage { read_only: false }),
            (1, BufferBindingType::Storage { read_only: true }),
            (2, BufferBindingType::Uniform),
        ]
        .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        });
        let group = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group)],
            immediate_size: size_of_val(&self.immediates[..]) as u32,
        });
        let module = gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: self.source.clone(),
        });
        gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &self.overrides,
                ..Default::default()
            },
            cache: None,
        })
    }
}

pub fn buffer(gpu: &Gpu, words: &[u32], usage: BufferUsages) -> wgpu::Buffer {
    let contents = bytemuck::cast_slice(words);
    let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
    gpu.device.create_buffer_init(&descriptor)
}

/// Submits `encoder` and returns the words of `buffer`.
pub fn read_words(gpu: &Gpu, encoder: wgpu::CommandEncoder, buffer: &wgpu::Buffer) -> Vec<u32> {
    gpu.finish(encoder, buffer).chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

/// The same words on every run.
pub fn random_words(count: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| rng.u32(..)).collect()
}

/// Reports the first difference, where `assert_eq!` would print thousands of words.
#[track_caller]
pub fn assert_same_words(context: &str, actual: &[u32], expected: &[u32]) {
    assert_eq!(actual.len(), expected.len(), "{context}");
    let mut wrong = (0..actual.len()).filter(|&index| actual[index] != expected[index]);
    if let Some(first) = wrong.next() {
        let (actual, expected, others) = (actual[first], expected[first], wrong.count());
        panic!(
            "{context}: word {first} is {actual} ({actual:#x}), not {expected} ({expected:#x}), \
             and {others} more differ"
        );
    }
}
