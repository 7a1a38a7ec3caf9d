//! Images as textures, with mipmaps.

use anyhow::{Context, Result, ensure};
use half::f16;
use image::{
    DynamicImage, Rgba, Rgba32FImage,
    imageops::{FilterType, flip_vertical_in_place},
};
use naga::ImageDimension;
use wgpu::{TextureFormat, TextureViewDimension, util::DeviceExt};

use crate::{gpu::Gpu, picture::channel_bytes};

/// Which `--texture` a name asks for, if it is one that says.
pub fn number(name: &str) -> Option<usize> {
    ["iChannel", "u_tex"].iter().find_map(|prefix| name.strip_prefix(prefix)?.parse().ok())
}

pub fn sampler(gpu: &Gpu) -> wgpu::Sampler {
    let (repeat, linear) = (wgpu::AddressMode::Repeat, wgpu::FilterMode::Linear);
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: repeat,
        address_mode_v: repeat,
        address_mode_w: repeat,
        mag_filter: linear,
        min_filter: linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    })
}

/// Black without an image. A cube has the image on each face, and a volume is one slice of it.
pub fn create(
    gpu: &Gpu,
    image: Option<&DynamicImage>,
    dimension: ImageDimension,
    y_points_up: bool,
) -> Result<wgpu::TextureView> {
    let black = DynamicImage::new_rgb8(1, 1);
    let image = image.unwrap_or(&black);
    let (mut width, mut height) = (image.width(), image.height());
    let longest = gpu.device.limits().max_texture_dimension_2d;
    ensure!(width.max(height) <= longest, "a side of the image is over {longest} pixels long");
    let (view_dimension, layers) = match dimension {
        ImageDimension::D3 => (TextureViewDimension::D3, 1),
        ImageDimension::Cube => (TextureViewDimension::Cube, 6),
        _ => (TextureViewDimension::D2, 1),
    };
    let mut top = if layers == 6 && width != height {
        (width, height) = (width.min(height), width.min(height));
        image.resize_exact(width, height, FilterType::Triangle).into_rgba32f()
    } else {
        image.to_rgba32f()
    };
    if y_points_up && layers == 1 {
        flip_vertical_in_place(&mut top);
    }

    let levels: Vec<_> = std::iter::successors(Some(top), halve).collect();
    let channels = levels.iter().flat_map(|level| level.as_raw());
    let (format, bytes): (_, Vec<u8>) = if channel_bytes(image) > 1 {
        (
            TextureFormat::Rgba16Float,
            channels.flat_map(|&it| f16::from_f32(it).to_le_bytes()).collect(),
        )
    } else {
        (TextureFormat::Rgba8Unorm, channels.map(|it| (it * 255.0).round() as u8).collect())
    };
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
        mip_level_count: levels.len() as u32,
        sample_count: 1,
        dimension: view_dimension.compatible_texture_dimension(),
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    };
    let view =
        wgpu::TextureViewDescriptor { dimension: Some(view_dimension), ..Default::default() };
    let (order, bytes) = (wgpu::util::TextureDataOrder::LayerMajor, bytes.repeat(layers as usize));
    gpu.checked(|| {
        gpu.device
            .create_texture_with_data(&gpu.queue, &descriptor, order, &bytes)
            .create_view(&view)
    })
    .context("cannot make a texture")
}

/// The next level. image's own filters would clamp floats to 1.
fn halve(level: &Rgba32FImage) -> Option<Rgba32FImage> {
    let (width, height) = level.dimensions();
    let mean = |x: u32, y: u32| {
        let corners = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(right, down)| {
            level[((2 * x + right).min(width - 1), (2 * y + down).min(height - 1))]
        });
        Rgba(std::array::from_fn(|channel| corners.iter().map(|it| it[channel] / 4.0).sum()))
    };
    (width.max(height) > 1)
        .then(|| Rgba32FImage::from_fn((width / 2).max(1), (height / 2).max(1), mean))
}
