//! Presents to a real window, on an X server of the test's own, and reads the window back.

#![cfg(target_os = "linux")]

mod support;

use std::time::{Duration, Instant};

use support::{Gpu, Xvfb};
use wgpu::{PresentMode, TextureFormat::*, TextureUsages};
use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    platform::x11::EventLoopBuilderExtX11,
    window::{Window, WindowId},
};

#[test]
#[ignore = "needs Xvfb"]
fn a_window_shows_what_is_presented() {
    let server = Xvfb::start();
    // SAFETY: this is the program's only test, and it has started no thread.
    unsafe { std::env::set_var("DISPLAY", &server.display) };
    let events = EventLoop::builder().with_x11().with_any_thread(true).build().unwrap();
    events.run_app(&mut Checks).unwrap();
}

struct Checks;

impl ApplicationHandler for Checks {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let window = events.create_window(Window::default_attributes()).unwrap();
        let mut screen = Screen::new(&window);
        every_pixel_arrives_at_every_size(&mut screen);
        the_view_decides_whether_srgb_is_encoded(&mut screen);
        a_frame_that_is_not_drawn_is_black(&mut screen);
        fifo_keeps_to_sixty_frames_a_second(&mut screen);
        events.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}

fn every_pixel_arrives_at_every_size(screen: &mut Screen) {
    // Rows of 256 pixels are padded, and the other widths end within a vector.
    for (width, height) in [(67, 31), (256, 40), (1, 1), (333, 200)] {
        for format in [Bgra8UnormSrgb, Rgba8UnormSrgb, Bgra8Unorm, Rgba8Unorm, Rgb10a2Unorm] {
            screen.resize(width, height);
            screen.configure(|config| config.format = format);
            let mut random = fastrand::Rng::with_seed(width.into());
            let texels: Vec<u32> = (0..width * height).map(|_| random.u32(..)).collect();
            let frame = screen.acquire();
            screen.gpu.queue.write_texture(
                frame.texture.as_image_copy(),
                bytemuck::cast_slice(&texels),
                wgpu::TexelCopyBufferLayout {
                    bytes_per_row: Some(width * 4),
                    ..Default::default()
                },
                frame.texture.size(),
            );
            screen.gpu.queue.submit([]);
            let expected = texels.iter().map(|&texel| rgb(format, texel));
            assert!(screen.present(frame).into_iter().eq(expected), "{format:?}, {width} wide");
        }
    }
}

fn rgb(format: wgpu::TextureFormat, texel: u32) -> [u8; 3] {
    let [first, second, third, _] = texel.to_le_bytes();
    match format {
        Bgra8Unorm | Bgra8UnormSrgb => [third, second, first],
        Rgb10a2Unorm => [0, 10, 20]
            .map(|shift| (f64::from(texel >> shift & 1023) * 255.0 / 1023.0).round() as u8),
        _ => [first, second, third],
    }
}

fn the_view_decides_whether_srgb_is_encoded(screen: &mut Screen) {
    let color = wgpu::Color { r: 39.0 / 255.0, g: 154.0 / 255.0, b: 1.0, a: 0.5 };
    // These are whole steps both ways, so no rounding is in doubt.
    let (linear, encoded) = ([39, 154, 255], [109, 204, 255]);
    for format in [Bgra8UnormSrgb, Rgba8UnormSrgb, Bgra8Unorm, Rgba8Unorm] {
        for view in [format.add_srgb_suffix(), format.remove_srgb_suffix()] {
            screen.configure(|config| (config.format, config.view_formats) = (format, vec![view]));
            let pixels = screen.present(screen.cleared(view, color));
            let expected = if view.is_srgb() { encoded } else { linear };
            assert!(pixels.iter().all(|&pixel| pixel == expected), "{format:?} as {view:?}");
        }
    }
}

fn a_frame_that_is_not_drawn_is_black(screen: &mut Screen) {
    let white = screen.present(screen.cleared(screen.config.format, wgpu::Color::WHITE));
    drop(screen.cleared(screen.config.format, wgpu::Color::RED));
    assert_eq!(screen.pixels(), white, "a frame that was dropped is shown");
    assert!(screen.present(screen.acquire()).iter().all(|&pixel| pixel == [0; 3]));
}

fn fifo_keeps_to_sixty_frames_a_second(screen: &mut Screen) {
    screen.configure(|config| config.present_mode = PresentMode::Fifo);
    let start = Instant::now();
    (0..=12).for_each(|_| screen.gpu.queue.present(screen.acquire()));
    assert!(start.elapsed() >= Duration::from_millis(199));
}

struct Screen<'a> {
    window: &'a Window,
    surface: wgpu::Surface<'a>,
    config: wgpu::SurfaceConfiguration,
    gpu: Gpu,
}

impl<'a> Screen<'a> {
    fn new(window: &'a Window) -> Self {
        let instance = softlane::instance();
        let surface = instance.create_surface(window).unwrap();
        let options = wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options)).unwrap();
        let mut config = surface.get_default_config(&adapter, 1, 1).unwrap();
        config.usage |= TextureUsages::COPY_DST;
        config.present_mode = PresentMode::AutoNoVsync;
        Self { window, surface, config, gpu: Gpu::open("Softlane".into(), &instance) }
    }

    /// With no window manager, the server does this at once.
    fn resize(&mut self, width: u32, height: u32) {
        let _ = self.window.request_inner_size(PhysicalSize { width, height });
        (self.config.width, self.config.height) = (width, height);
    }

    fn configure(&mut self, change: impl FnOnce(&mut wgpu::SurfaceConfiguration)) {
        change(&mut self.config);
        self.surface.configure(&self.gpu.device, &self.config);
    }

    fn acquire(&self) -> wgpu::SurfaceTexture {
        match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(frame) => frame,
            other => panic!("no frame: {other:?}"),
        }
    }

    fn cleared(&self, format: wgpu::TextureFormat, color: wgpu::Color) -> wgpu::SurfaceTexture {
        let frame = self.acquire();
        let view = wgpu::TextureViewDescriptor { format: Some(format), ..Default::default() };
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &frame.texture.create_view(&view),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(color), ..Default::default() },
            })],
            ..Default::default()
        });
        self.gpu.queue.submit([encoder.finish()]);
        frame
    }

    fn present(&self, frame: wgpu::SurfaceTexture) -> Vec<[u8; 3]> {
        self.gpu.queue.present(frame);
        self.pixels()
    }

    /// What the server holds for the window.
    fn pixels(&self) -> Vec<[u8; 3]> {
        let context = softbuffer::Context::new(self.window).unwrap();
        let mut reader = softbuffer::Surface::new(&context, self.window).unwrap();
        let [width, height] = [self.config.width, self.config.height].map(|side| side.try_into());
        reader.resize(width.unwrap(), height.unwrap()).unwrap();
        reader.fetch().unwrap().into_iter().map(|pixel| rgb(Bgra8Unorm, pixel)).collect()
    }
}
