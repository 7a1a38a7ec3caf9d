//! An open device whose errors are values, where wgpu would panic.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use pollster::block_on;
use wgpu::ErrorFilter;

pub struct Gpu {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Why the device was lost, which no error scope tells.
    loss: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Opens the instance's one adapter.
    pub fn open(instance: &wgpu::Instance) -> Result<Self> {
        Self::on(block_on(instance.request_adapter(&Default::default()))?)
    }

    /// Opens the adapter with all that it offers.
    pub fn on(adapter: wgpu::Adapter) -> Result<Self> {
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() - wgpu::Features::all_experimental_mask(),
            required_limits: adapter.limits(),
            ..Default::default()
        }))?;
        let loss = Arc::new(OnceLock::new());
        let record = loss.clone();
        device.set_device_lost_callback(move |_, reason| drop(record.set(reason)));
        Ok(Self { adapter, device, queue, loss })
    }

    /// Runs `work`, and fails if wgpu reports an error meanwhile.
    pub fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let invalid = self.device.push_error_scope(ErrorFilter::Validation);
        let refused = self.device.push_error_scope(ErrorFilter::Internal);
        let exhausted = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        let result = work();
        // Using an object that could not be made is a validation error, so that kind comes last.
        let errors = [exhausted, refused, invalid].map(|scope| block_on(scope.pop()));
        match (self.loss.get(), errors.into_iter().flatten().next()) {
            (Some(reason), _) => bail!("{reason}"),
            (None, Some(error)) => bail!("{}", describe(&error)),
            (None, None) => Ok(result),
        }
    }
}

/// The error's causes on one line, less the heading that wgpu puts on every one.
fn describe(error: &wgpu::Error) -> String {
    let text = error.to_string();
    let causes = text.trim_start_matches("Validation Error\n\nCaused by:").lines().map(str::trim);
    causes.filter(|cause| !cause.is_empty()).collect::<Vec<_>>().join(": ")
}
