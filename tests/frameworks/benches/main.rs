//! The yardstick on whole programs: `cargo bench --package frameworks`.

// The glTF viewer, less its window.
#[path = "../../../examples/viewer/camera.rs"]
#[expect(dead_code, reason = "nobody moves the camera")]
mod camera;
#[path = "../../../examples/viewer/pipelines.rs"]
mod pipelines;
#[path = "../../../examples/viewer/renderer.rs"]
mod renderer;
#[path = "../../../examples/viewer/scene.rs"]
mod scene;
#[path = "../../../examples/viewer/upload.rs"]
mod upload;

#[path = "../tests/drawings.rs"]
mod drawings;

use std::{cell::RefCell, process::ExitCode};

use egui_demo_lib::DemoWindows;
use vello::{AaConfig, kurbo::Affine, peniko::Color};
use wgpu::{TextureFormat, TextureUsages};
use yardstick::{Frame, Gpu, Output, Scene, gpu, untimed};

fn main() -> ExitCode {
    let scenes = [
        Scene { name: "vello", build: |gpu| poster(gpu, AaConfig::Area) },
        Scene { name: "vello_msaa", build: |gpu| poster(gpu, AaConfig::Msaa16) },
        Scene { name: "egui", build: demo_windows },
        Scene { name: "viewer", build: viewer },
    ];
    yardstick::main(&scenes, softlane::instance)
}

/// The tests' poster, fitted to the target.
fn poster(gpu: &Gpu, antialiasing_method: AaConfig) -> Frame {
    let [width, height] = gpu.size;
    let mut scene = vello::Scene::new();
    let fit = |target: u32, own: u32| f64::from(target) / f64::from(own);
    let scale = Affine::scale(fit(width, drawings::WIDTH).min(fit(height, drawings::HEIGHT)));
    untimed(|| scene.append(&drawings::poster(), Some(scale)));
    let usage = TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC;
    let descriptor = gpu::texture(gpu.size, TextureFormat::Rgba8Unorm, usage);
    let target = gpu.device.create_texture(&descriptor).create_view(&Default::default());
    let antialiasing_support = [antialiasing_method].into_iter().collect();
    let options = vello::RendererOptions { antialiasing_support, ..Default::default() };
    let renderer = RefCell::new(vello::Renderer::new(&gpu.device, options).unwrap());
    let params =
        vello::RenderParams { base_color: Color::WHITE, width, height, antialiasing_method };
    let (device, queue) = (gpu.device.clone(), gpu.queue.clone());
    Frame::new(Output::Image(target.clone()), move |_| {
        renderer.borrow_mut().render_to_texture(&device, &queue, &scene, &target, &params).unwrap();
    })
}

/// egui's demo, 1280 points wide. Laying it out is no part of a frame.
fn demo_windows(gpu: &Gpu) -> Frame {
    let (device, queue, format) =
        (gpu.device.clone(), gpu.queue.clone(), TextureFormat::Rgba8Unorm);
    let mut renderer = egui_wgpu::Renderer::new(&device, format, Default::default());
    let pixels_per_point = gpu.size[0] as f32 / 1280.0;
    let (context, mut demos) = untimed(|| (egui::Context::default(), DemoWindows::default()));
    context.set_pixels_per_point(pixels_per_point);
    let mut meshes = Vec::new();
    // Windows take some steps to find their places and to fade in.
    for second in 0..4 {
        let screen = egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1280.0, 720.0));
        let input = egui::RawInput {
            screen_rect: Some(screen),
            time: Some(second.into()),
            ..Default::default()
        };
        let mut output = untimed(|| context.run_ui(input, |ui| demos.ui(ui)));
        for (id, changes) in output.textures_delta.set.drain() {
            changes.iter().for_each(|change| renderer.update_texture(&device, &queue, id, change));
        }
        output.textures_delta.free.clear();
        meshes = untimed(|| context.tessellate(output.shapes, pixels_per_point));
    }
    let screen = egui_wgpu::ScreenDescriptor { size_in_pixels: gpu.size, pixels_per_point };
    let (renderer, target) = (RefCell::new(renderer), gpu.target(gpu.size, format, 1));
    Frame::new(Output::Image(target.clone()), move |encoder| {
        let mut renderer = renderer.borrow_mut();
        renderer.update_buffers(&device, &queue, encoder, &meshes, &screen);
        let mut pass = gpu::render_pass(encoder, &[&target], None, None).forget_lifetime();
        renderer.render(&mut pass, &meshes, &screen);
    })
}

fn viewer(gpu: &Gpu) -> Frame {
    let format = TextureFormat::Rgba8UnormSrgb;
    let scene = untimed(|| scene::Scene::built_in().on_a_floor());
    let renderer = renderer::Renderer::new(gpu.device.clone(), gpu.queue.clone(), format, &scene);
    let (renderer, target) = (RefCell::new(renderer), gpu.target(gpu.size, format, 1));
    Frame::new(Output::Image(target.clone()), move |_| {
        renderer.borrow_mut().draw(target.texture(), &camera::Camera::default());
    })
}
