//! Takes the place of `window.rs` without the `window` feature. No window can be opened.

use wgpu::rwh;

pub(super) enum Window {}

type Fault = &'static str;

impl Window {
    pub unsafe fn open(_: rwh::RawDisplayHandle, _: rwh::RawWindowHandle) -> Result<Self, Fault> {
        Err("Softlane was built without its `window` feature")
    }

    pub fn resize(&mut self, _: wgpu::Extent3d) -> Result<(), Fault> {
        match *self {}
    }

    pub fn show(&mut self, _: impl FnOnce(&mut [u32])) -> Result<(), Fault> {
        match *self {}
    }
}
