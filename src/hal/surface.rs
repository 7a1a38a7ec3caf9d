//! Windows, which Softlane can't present to. wgpu lets no backend of ours refuse to create a
//! surface, so the adapter reports it as incompatible.

use std::time::Duration;

use wgpu::{hal, rwh};

use super::{Api, Fence, Texture, device::Device, methods};

pub(super) struct Surface;

pub(super) const UNSUPPORTED: hal::SurfaceError =
    hal::SurfaceError::Other("Softlane doesn't support surfaces");

impl Surface {
    pub fn new(_: rwh::RawDisplayHandle, _: rwh::RawWindowHandle) -> Self {
        Self
    }

    pub fn capabilities(&self) -> Option<hal::SurfaceCapabilities> {
        None
    }

    pub fn present(&self, _: Texture) -> Result<(), hal::SurfaceError> {
        Err(UNSUPPORTED)
    }
}

impl hal::Surface for Surface {
    type A = Api;

    unsafe fn configure(
        &self,
        _: &Device,
        _: &hal::SurfaceConfiguration,
    ) -> Result<(), hal::SurfaceError> {
        Err(UNSUPPORTED)
    }

    unsafe fn acquire_texture(
        &self,
        _: Option<Duration>,
        _: &Fence,
    ) -> Result<hal::AcquiredSurfaceTexture<Api>, hal::SurfaceError> {
        Err(UNSUPPORTED)
    }

    methods! { ignored(&Self):
        unconfigure(&Device);
        discard_texture(Texture);
    }
}
