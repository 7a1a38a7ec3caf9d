//! Vello, which does everything in compute shaders, in each of its antialiasing modes.

use image::RgbaImage;
use vello::{AaConfig, RenderParams, Renderer, RendererOptions, Scene, peniko::Color};

use crate::{
    Tolerance, check_agreement,
    drawings::{self, HEIGHT, WIDTH},
    support::Gpu,
};

fn render(gpu: &Gpu, scene: &Scene, antialiasing_method: AaConfig) -> RgbaImage {
    let Gpu { device, queue, .. } = gpu;
    let target = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: WIDTH, height: HEIGHT, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    let antialiasing_support = [antialiasing_method].into_iter().collect();
    let options = RendererOptions { antialiasing_support, ..Default::default() };
    let params = RenderParams {
        base_color: Color::WHITE,
        width: WIDTH,
        height: HEIGHT,
        antialiasing_method,
    };
    Renderer::new(device, options)
        .unwrap()
        .render_to_texture(device, queue, scene, &target.create_view(&Default::default()), &params)
        .unwrap();

    let buffer = &device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (WIDTH * HEIGHT * 4).into(),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::COPY_SRC,
        mapped_at_creation: false,
    });
    let layout =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(WIDTH * 4), ..Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    let destination = wgpu::TexelCopyBufferInfo { buffer, layout };
    encoder.copy_texture_to_buffer(target.as_image_copy(), destination, target.size());
    RgbaImage::from_raw(WIDTH, HEIGHT, gpu.finish(encoder, buffer)).unwrap()
}

fn check(antialiasing: AaConfig) {
    // Curves are flattened with transcendentals, whose last bits WebGPU leaves open.
    let tolerance = Tolerance { steps: 2, strays: 100 };
    let scene = drawings::poster();
    let name = format!("vello-{antialiasing:?}").to_lowercase();
    check_agreement(&name, tolerance, |gpu| render(gpu, &scene, antialiasing));
}

#[test]
#[ignore = "needs lavapipe"]
fn area() {
    check(AaConfig::Area);
}

#[test]
#[ignore = "needs lavapipe"]
fn msaa8() {
    check(AaConfig::Msaa8);
}

#[test]
#[ignore = "needs lavapipe"]
fn msaa16() {
    check(AaConfig::Msaa16);
}
