//! Counts the primes below a million with a compute shader, one invocation for each number.

use std::time::Instant;

use pollster::block_on;
use wgpu::BufferUsages;

const LIMIT: u32 = 1_000_000;
const WORKGROUP: u32 = 64;

const SHADER: &str = "
    override LIMIT: u32;
    override WORKGROUP: u32;

    @group(0) @binding(0) var<storage, read_write> count: atomic<u32>;

    fn is_prime(number: u32) -> bool {
        for (var divisor = 2u; divisor * divisor <= number; divisor++) {
            if number % divisor == 0 { return false; }
        }
        return number >= 2;
    }

    @compute @workgroup_size(WORKGROUP) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < LIMIT && is_prime(id.x) { atomicAdd(&count, 1); }
    }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    env_logger::init();
    let adapter = block_on(softlane::instance().request_adapter(&Default::default()))?;
    let (device, queue) = block_on(adapter.request_device(&Default::default()))?;

    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let constants = &[("LIMIT", LIMIT.into()), ("WORKGROUP", WORKGROUP.into())];
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
        cache: None,
    });
    let word = |usage| {
        let descriptor =
            wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false };
        device.create_buffer(&descriptor)
    };
    let count = word(BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let readback = word(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: count.as_entire_binding() }],
    });

    let start = Instant::now();
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bindings, &[]);
    pass.dispatch_workgroups(LIMIT.div_ceil(WORKGROUP), 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&count, 0, &readback, 0, None);
    queue.submit([encoder.finish()]);

    readback.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("the buffer maps"));
    device.poll(wgpu::PollType::wait_indefinitely())?;
    let primes: u32 = bytemuck::pod_read_unaligned(&readback.get_mapped_range(..)?);
    println!("{primes} primes below {LIMIT}, counted in {:.0?}", start.elapsed());
    Ok(())
}
