//! An open device whose errors are values, where wgpu would panic.

use anyhow::{Result, bail};
use pollster::block_on;
use wgpu::ErrorFilter;

pub struct Gpu {
    pub name: String,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// Opens the instance's adapter with all that it offers.
    pub fn open(instance: &wgpu::Instance) -> Result<Self> {
        let adapter = block_on(instance.request_adapter(&Default::default()))?;
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() - wgpu::Features::all_experimental_mask(),
            required_limits: adapter.limits(),
            ..Default::default()
        }))?;
        Ok(Self { name: adapter.get_info().name, device, queue })
    }

    /// Runs `work`, and fails if wgpu reports an error meanwhile.
    pub fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let invalid = self.device.push_error_scope(ErrorFilter::Validation);
        let refused = self.device.push_error_scope(ErrorFilter::Internal);
        let exhausted = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        let result = work();
        // Using an object that could not be made is a validation error, so that kind comes last.
        let errors = [exhausted, refused, invalid].map(|scope| block_on(scope.pop()));
        match errors.into_iter().flatten().next() {
            Some(error) => bail!("{}", describe(&error)),
            None => Ok(result),
        }
    }
}

/// The error's text, less the heading that wgpu puts on every one.
fn describe(error: &wgpu::Error) -> String {
    error.to_string().trim_start_matches("Validation Error\n\nCaused by:").trim().to_owned()
}
