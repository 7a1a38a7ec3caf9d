//! Runs command buffers as they are submitted.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, atomic::Ordering},
};

use softlane_raster::{Engine, Fault};
use wgpu::hal::{self, DeviceError};

use super::{Api, CommandBuffer, Fence, Texture, surface::Surface};

pub(super) struct Queue(Mutex<Engine>);

impl Queue {
    pub fn new(engine: Engine) -> Self {
        Self(Mutex::new(engine))
    }
}

impl hal::Queue for Queue {
    type A = Api;

    unsafe fn submit(
        &self,
        buffers: &[&CommandBuffer],
        _: &[&Texture],
        (fence, value): (&Fence, hal::FenceValue),
    ) -> Result<(), DeviceError> {
        let mut engine = self.0.lock().map_err(|_| DeviceError::Lost)?;
        // SAFETY: wgpu-core has validated the commands, and no buffer that they use is mapped.
        let run = || unsafe { engine.execute(buffers.iter().map(|buffer| &buffer.0)) };
        let outcome = catch_unwind(AssertUnwindSafe(run));
        // The fence advances even for a lost device: wgpu panics if waiting fails.
        fence.0.store(value, Ordering::Release);
        let (error, cause) = match outcome {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(fault @ Fault::OutOfMemory(_))) => (DeviceError::OutOfMemory, fault.to_string()),
            Ok(Err(fault)) => {
                (DeviceError::Lost, format!("{fault} (SOFTLANE_TIMEOUT sets the limit)"))
            }
            Err(_) => (DeviceError::Lost, "Softlane panicked, which is a bug".into()),
        };
        // wgpu passes no text of ours on, and a test that has no logger must still learn the cause.
        match log::log_enabled!(log::Level::Error) {
            true => log::error!("the device is lost: {cause}"),
            false => eprintln!("softlane: the device is lost: {cause}"),
        }
        Err(error)
    }

    unsafe fn present(&self, surface: &Surface, _: Texture) -> Result<(), hal::SurfaceError> {
        let _idle = self.0.lock();
        // SAFETY: commands run only under that lock.
        unsafe { surface.present() }
    }

    unsafe fn wait_for_idle(&self) -> Result<(), DeviceError> {
        drop(self.0.lock());
        Ok(())
    }

    unsafe fn get_timestamp_period(&self) -> f32 {
        1.0
    }
}
