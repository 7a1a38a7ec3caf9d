//! A window's pixels, through softbuffer.

use std::num::NonZeroU32;

use softbuffer::SoftBufferError;
use wgpu::rwh::{self, HandleError};

pub(super) struct Window(softbuffer::Surface<Handles, Handles>);

impl Window {
    /// # Safety
    ///
    /// The handles must stay valid while the result lives.
    pub unsafe fn open(
        display: rwh::RawDisplayHandle,
        window: rwh::RawWindowHandle,
    ) -> Result<Self, SoftBufferError> {
        let handles = Handles { display, window };
        softbuffer::Surface::new(&softbuffer::Context::new(handles)?, handles).map(Self)
    }

    pub fn resize(&mut self, size: wgpu::Extent3d) -> Result<(), SoftBufferError> {
        let [width, height] = [size.width, size.height]
            .map(|side| NonZeroU32::new(side).expect("wgpu-core refuses an empty surface"));
        self.0.resize(width, height)
    }

    pub fn show(&mut self, fill: impl FnOnce(&mut [u32])) -> Result<(), SoftBufferError> {
        let mut pixels = self.0.buffer_mut()?;
        fill(&mut pixels);
        pixels.present()
    }
}

#[derive(Clone, Copy)]
struct Handles {
    display: rwh::RawDisplayHandle,
    window: rwh::RawWindowHandle,
}

// SAFETY: wgpu's surfaces may be used from any thread, so it takes only windows that may be too.
unsafe impl Send for Handles {}
// SAFETY: as above.
unsafe impl Sync for Handles {}

impl rwh::HasDisplayHandle for Handles {
    fn display_handle(&self) -> Result<rwh::DisplayHandle<'_>, HandleError> {
        // SAFETY: the caller of `Window::open` keeps the handle valid.
        Ok(unsafe { rwh::DisplayHandle::borrow_raw(self.display) })
    }
}

impl rwh::HasWindowHandle for Handles {
    fn window_handle(&self) -> Result<rwh::WindowHandle<'_>, HandleError> {
        // SAFETY: the caller of `Window::open` keeps the handle valid.
        Ok(unsafe { rwh::WindowHandle::borrow_raw(self.window) })
    }
}
