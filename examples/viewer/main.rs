//! Shows a glTF file in a window, or a built-in scene if none is given. Drag to orbit, scroll to
//! zoom. Only the instance is Softlane's: the rest is ordinary wgpu and winit.
//!
//! `cargo run --release --example viewer -- [model.glb]`

mod camera;
mod import;
mod pipelines;
mod renderer;
mod scene;
mod upload;

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result};
use pollster::block_on;
use wgpu::CurrentSurfaceTexture;
use winit::{
    application::ApplicationHandler,
    dpi::LogicalSize,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    window::{Window, WindowId},
};

use crate::{camera::Camera, renderer::Renderer, scene::Scene};

fn main() -> Result<()> {
    env_logger::init();
    let scene = match std::env::args().nth(1) {
        Some(path) => import::gltf(&path).with_context(|| format!("can't show {path}"))?,
        None => Scene::built_in(),
    };
    let mut app = App { scene: scene.on_a_floor(), viewer: None, result: Ok(()) };
    EventLoop::new()?.run_app(&mut app)?;
    app.result
}

struct App {
    scene: Scene,
    viewer: Option<Viewer>,
    result: Result<()>,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.result = Viewer::open(events, &self.scene).map(|viewer| self.viewer = Some(viewer));
        if self.result.is_err() {
            events.exit();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(viewer) = &mut self.viewer else { return };
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::Resized(_) => viewer.configure(),
            WindowEvent::RedrawRequested => viewer.draw(),
            _ => viewer.camera.handle(&event),
        }
    }
}

struct Viewer {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    renderer: Renderer,
    camera: Camera,
    /// The frames since the title was last set.
    frames: u32,
    titled: Instant,
}

impl Viewer {
    fn open(events: &ActiveEventLoop, scene: &Scene) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Softlane")
            .with_inner_size(LogicalSize::new(1280, 720));
        let window = Arc::new(events.create_window(attributes)?);

        let instance = softlane::instance();
        let surface = instance.create_surface(window.clone())?;
        let adapter = block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        }))?;
        let limits = adapter.limits();
        let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&descriptor))?;
        let mut config = surface.get_default_config(&adapter, 1, 1).context("no surface format")?;
        config.present_mode = wgpu::PresentMode::AutoNoVsync;

        let renderer = Renderer::new(device, queue, config.format, scene);
        let (camera, titled) = (Camera::default(), Instant::now());
        let mut viewer = Self { window, surface, config, renderer, camera, frames: 0, titled };
        viewer.configure();
        Ok(viewer)
    }

    fn configure(&mut self) {
        let size = self.window.inner_size();
        (self.config.width, self.config.height) = (size.width.max(1), size.height.max(1));
        self.surface.configure(&self.renderer.device, &self.config);
    }

    fn draw(&mut self) {
        self.window.request_redraw();
        let (CurrentSurfaceTexture::Success(frame) | CurrentSurfaceTexture::Suboptimal(frame)) =
            self.surface.get_current_texture()
        else {
            return self.configure();
        };
        self.renderer.draw(&frame.texture, &self.camera);
        self.renderer.queue.present(frame);

        self.frames += 1;
        let seconds = self.titled.elapsed().as_secs_f32();
        if seconds >= 0.5 {
            self.window.set_title(&format!("Softlane: {:.0} fps", self.frames as f32 / seconds));
            (self.frames, self.titled) = (0, Instant::now());
        }
    }
}
