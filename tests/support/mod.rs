//! Devices for the end-to-end tests.

#![allow(dead_code, reason = "each test program uses its own part")]

mod xvfb;

use softlane::{Options, Width};
#[allow(unused_imports, reason = "as above")]
pub use xvfb::Xvfb;

/// An open device, and the name that a failure gives it.
pub struct Gpu {
    pub name: String,
    pub instance: wgpu::Instance,
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// Softlane as users get it.
    pub fn widest() -> Self {
        Self::with(Options::default())
    }

    pub fn with(options: Options) -> Self {
        Self::open(format!("{options:?}"), &options.instance())
    }

    /// The interpreter on IR that no pass has touched.
    pub fn unoptimized() -> Self {
        Self::with(Options::default().width(Width::Interpreter).optimize(false))
    }

    /// Every width that this CPU has, the interpreter, and 128 bits as on a CPU without FMA.
    pub fn every_target() -> Vec<Self> {
        let widths = Width::supported().map(|width| Options::default().width(width));
        let oldest = Options::default().width(Width::Bits128).fma(false);
        widths.chain([oldest]).map(Self::with).collect()
    }

    /// All but the interpreter, which would take minutes over a large scene.
    pub fn compiled_targets() -> Vec<Self> {
        // The interpreter is the first.
        Self::every_target().split_off(1)
    }

    /// The peer. Tests that use it are marked `#[ignore = "needs lavapipe"]`.
    pub fn lavapipe() -> Self {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::VULKAN,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        Self::open("lavapipe".into(), &instance)
    }

    /// Opens the CPU adapter with all that it offers, as frameworks do.
    pub fn open(name: String, instance: &wgpu::Instance) -> Self {
        let options =
            wgpu::RequestAdapterOptions { force_fallback_adapter: true, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).expect(&name);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() - wgpu::Features::all_experimental_mask(),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).expect(&name);
        Self { name, instance: instance.clone(), adapter, device, queue }
    }

    /// Submits `encoder` and returns the bytes of `buffer`, which needs `COPY_SRC`.
    pub fn finish(&self, mut encoder: wgpu::CommandEncoder, buffer: &wgpu::Buffer) -> Vec<u8> {
        let readback = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        encoder.copy_buffer_to_buffer(buffer, 0, &readback, 0, None);
        self.queue.submit([encoder.finish()]);
        readback.map_async(wgpu::MapMode::Read, .., |mapped| mapped.unwrap());
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        readback.get_mapped_range(..).unwrap().to_vec()
    }
}
