//! Surfaces. Presenting copies the frame, so one texture serves as the whole swap chain.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use softlane_raster::Screen;
use wgpu::{
    PresentMode, TextureUses,
    hal::{self, SurfaceError},
    rwh,
};

use super::{Api, Fence, Texture, device::Device, methods, window::Window};

/// softbuffer can't wait for the display, so `Fifo` keeps to 60 frames a second by the clock.
const FIFO_PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// wgpu lets no backend of ours refuse to create a surface. So one that has no window is created,
/// and the adapter reports it as incompatible.
pub(super) struct Surface(Option<Mutex<State>>);

struct State {
    window: Window,
    screen: Option<Screen>,
    period: Duration,
    next_frame: Instant,
}

impl Surface {
    /// # Safety
    ///
    /// The handles must stay valid while the surface lives.
    pub unsafe fn new(display: rwh::RawDisplayHandle, window: rwh::RawWindowHandle) -> Self {
        // SAFETY: the window lives no longer than the surface.
        let window = unsafe { Window::open(display, window) }
            .inspect_err(|error| log::error!("can't present to this window: {error}"));
        let state = |window| State {
            window,
            screen: None,
            period: Duration::ZERO,
            next_frame: Instant::now(),
        };
        Self(window.ok().map(state).map(Mutex::new))
    }

    pub fn capabilities(&self) -> Option<hal::SurfaceCapabilities> {
        let color_spaces = wgpu::SurfaceColorSpaces::SRGB;
        self.0.as_ref().map(|_| hal::SurfaceCapabilities {
            formats: Screen::FORMATS
                .map(|format| wgpu::SurfaceFormatCapabilities { format, color_spaces })
                .into(),
            maximum_frame_latency: 1..=1,
            current_extent: None,
            usage: TextureUses::COLOR_TARGET
                | TextureUses::COPY_SRC
                | TextureUses::COPY_DST
                | TextureUses::RESOURCE,
            present_modes: vec![PresentMode::Fifo, PresentMode::Immediate, PresentMode::Mailbox],
            composite_alpha_modes: vec![wgpu::CompositeAlphaMode::Opaque],
        })
    }

    /// # Safety
    ///
    /// No commands may be running.
    pub unsafe fn present(&self) -> Result<(), SurfaceError> {
        let State { window, screen, .. } = &mut *self.state()?;
        let screen = screen.as_ref().ok_or(SurfaceError::Outdated)?;
        let mut read = Ok(());
        // SAFETY: only commands write a texture.
        window.show(|pixels| read = unsafe { screen.read(pixels) }).map_err(lost)?;
        read.map_err(|_| hal::DeviceError::OutOfMemory.into())
    }

    fn state(&self) -> Result<MutexGuard<'_, State>, SurfaceError> {
        let state = self.0.as_ref().ok_or(SurfaceError::Lost)?;
        Ok(state.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn lost(error: impl std::fmt::Display) -> SurfaceError {
    log::error!("the window is lost: {error}");
    SurfaceError::Lost
}

impl hal::Surface for Surface {
    type A = Api;

    unsafe fn configure(
        &self,
        device: &Device,
        config: &hal::SurfaceConfiguration,
    ) -> Result<(), SurfaceError> {
        let mut state = self.state()?;
        let screen = Screen::new(&device.library, config.format, config.extent)
            .map_err(|_| hal::DeviceError::OutOfMemory)?;
        state.window.resize(config.extent).map_err(lost)?;
        state.screen = Some(screen);
        let is_paced = config.present_mode == PresentMode::Fifo;
        state.period = if is_paced { FIFO_PERIOD } else { Duration::ZERO };
        Ok(())
    }

    unsafe fn acquire_texture(
        &self,
        _: Option<Duration>,
        _: &Fence,
    ) -> Result<hal::AcquiredSurfaceTexture<Api>, SurfaceError> {
        let mut state = self.state()?;
        let texture = state.screen.as_ref().ok_or(SurfaceError::Outdated)?.texture().clone();
        let now = Instant::now();
        let start = state.next_frame.max(now);
        state.next_frame = start + state.period;
        std::thread::sleep(start - now);
        Ok(hal::AcquiredSurfaceTexture { texture: Texture(texture), suboptimal: false })
    }

    methods! { ignored(&Self):
        unconfigure(&Device);
        discard_texture(Texture);
    }
}
