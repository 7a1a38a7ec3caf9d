//! Makes the device's buffers, textures and bind groups.

use image::RgbaImage;
use wgpu::{
    BindingResource, BufferUsages, FilterMode, TextureFormat, TextureUsages,
    util::{BufferInitDescriptor, DeviceExt, TextureBlitterBuilder},
};

use crate::scene::Scene;

pub struct Drawable {
    vertices: wgpu::Buffer,
    indices: wgpu::Buffer,
    pub material: wgpu::BindGroup,
    pub is_thin: bool,
}

impl Drawable {
    pub fn draw(&self, pass: &mut wgpu::RenderPass) {
        pass.set_vertex_buffer(0, self.vertices.slice(..));
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
        pass.draw_indexed(0..(self.indices.size() / 4) as u32, 0, 0..1);
    }
}

pub fn meshes(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    material_layout: &wgpu::BindGroupLayout,
    scene: &Scene,
) -> Vec<Drawable> {
    let white = mipmapped(device, queue, &RgbaImage::from_pixel(1, 1, [255; 4].into()));
    let views: Vec<_> = scene.images.iter().map(|image| mipmapped(device, queue, image)).collect();
    let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        address_mode_v: wgpu::AddressMode::Repeat,
        mag_filter: FilterMode::Linear,
        min_filter: FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    });
    let drawables = scene.meshes.iter().map(|mesh| {
        let uniforms = buffer(device, &[mesh.material], BufferUsages::UNIFORM);
        let view = mesh.image.map_or(&white, |index| &views[index]);
        Drawable {
            vertices: buffer(device, &mesh.vertices, BufferUsages::VERTEX),
            indices: buffer(device, &mesh.indices, BufferUsages::INDEX),
            material: bind(device, material_layout, &uniforms, Some((view, &sampler))),
            is_thin: mesh.is_thin,
        }
    });
    drawables.collect()
}

fn mipmapped(device: &wgpu::Device, queue: &wgpu::Queue, image: &RgbaImage) -> wgpu::TextureView {
    let (width, height) = image.dimensions();
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        mip_level_count: width.max(height).ilog2() + 1,
        ..describe([width, height], TextureFormat::Rgba8UnormSrgb, TextureUsages::COPY_DST)
    });
    let rows = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(width * 4), ..Default::default() };
    queue.write_texture(texture.as_image_copy(), image, rows, texture.size());

    let level = |base_mip_level| {
        texture.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        })
    };
    let blitter = TextureBlitterBuilder::new(device, texture.format())
        .sample_type(FilterMode::Linear)
        .build();
    let mut encoder = device.create_command_encoder(&Default::default());
    for smaller in 1..texture.mip_level_count() {
        blitter.copy(device, &mut encoder, &level(smaller - 1), &level(smaller));
    }
    queue.submit([encoder.finish()]);
    texture.create_view(&Default::default())
}

/// A texture that can be drawn to and sampled, with `more` uses.
pub fn describe(
    [width, height]: [u32; 2],
    format: TextureFormat,
    more: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | more,
        view_formats: &[],
    }
}

pub fn buffer<T: bytemuck::Pod>(
    device: &wgpu::Device,
    items: &[T],
    usage: BufferUsages,
) -> wgpu::Buffer {
    let contents = bytemuck::cast_slice(items);
    device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
}

pub fn bind(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    uniforms: &wgpu::Buffer,
    texture: Option<(&wgpu::TextureView, &wgpu::Sampler)>,
) -> wgpu::BindGroup {
    let mut resources = vec![uniforms.as_entire_binding()];
    if let Some((view, sampler)) = texture {
        resources.extend([BindingResource::TextureView(view), BindingResource::Sampler(sampler)]);
    }
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let entries = &(0..).zip(resources).map(entry).collect::<Vec<_>>();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}
