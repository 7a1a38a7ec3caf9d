//! Draws the scene: its shadow map once, since neither it nor the sun moves, and then each frame.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4, vec3};
use wgpu::{BufferUsages, LoadOp, Operations, StoreOp, TextureFormat, TextureUsages};

use crate::{
    camera::Camera,
    pipelines::{DEPTH, Pipelines, SAMPLES},
    scene::Scene,
    upload::{self, Drawable},
};

const TO_SUN: Vec3 = vec3(-0.48, 0.8, 0.36);
const SKY: wgpu::Color = wgpu::Color { r: 0.42, g: 0.58, b: 0.85, a: 1.0 };
const SHADOW_MAP_SIZE: [u32; 2] = [1024; 2];

/// The shader's `Frame`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Frame {
    world_to_clip: Mat4,
    world_to_shadow: Mat4,
    eye: Vec4,
    to_sun: Vec4,
}

impl Frame {
    fn new(camera: &Camera, aspect: f32) -> Self {
        Self {
            world_to_clip: camera.world_to_clip(aspect),
            // The scene lies in the unit sphere, and its shadow a little beyond.
            world_to_shadow: Mat4::orthographic_rh(-1.05, 1.05, -1.05, 1.05, -1.0, 3.0)
                * Mat4::look_to_rh(Vec3::ZERO, -TO_SUN, Vec3::Y),
            eye: camera.eye().extend(1.0),
            to_sun: TO_SUN.extend(0.0),
        }
    }
}

pub struct Renderer {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pipelines: Pipelines,
    meshes: Vec<Drawable>,
    uniforms: wgpu::Buffer,
    frame_bindings: wgpu::BindGroup,
    /// Multisampled colour and depth.
    attachments: [wgpu::TextureView; 2],
}

impl Renderer {
    pub fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        format: TextureFormat,
        scene: &Scene,
    ) -> Self {
        let pipelines = Pipelines::new(&device, format);
        let meshes = upload::meshes(&device, &queue, &pipelines.material_layout, scene);
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let uniforms = upload::buffer(&device, &[Frame::new(&Camera::default(), 1.0)], usage);
        let shadow_map = attachment(&device, SHADOW_MAP_SIZE, DEPTH, 1);
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::LessEqual),
            ..Default::default()
        });
        let shadows = Some((&shadow_map, &sampler));
        let frame_bindings = upload::bind(&device, &pipelines.frame_layout, &uniforms, shadows);
        let attachments = multisampled(&device, [1, 1], format);
        let renderer =
            Self { device, queue, pipelines, meshes, uniforms, frame_bindings, attachments };
        renderer.cast_shadows(&shadow_map);
        renderer
    }

    fn cast_shadows(&self, shadow_map: &wgpu::TextureView) {
        let layout = self.pipelines.shadow.get_bind_group_layout(0);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: Some(cleared_depth(shadow_map, StoreOp::Store)),
            ..Default::default()
        });
        pass.set_pipeline(&self.pipelines.shadow);
        pass.set_bind_group(0, &upload::bind(&self.device, &layout, &self.uniforms, None), &[]);
        // The floor, which is last, has nothing under it.
        self.meshes.iter().rev().skip(1).for_each(|mesh| mesh.draw(&mut pass));
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    pub fn draw(&mut self, target: &wgpu::Texture, camera: &Camera) {
        let (width, height) = (target.width(), target.height());
        if self.attachments[0].texture().size() != target.size() {
            self.attachments = multisampled(&self.device, [width, height], target.format());
        }
        let frame = Frame::new(camera, width as f32 / height as f32);
        self.queue.write_buffer(&self.uniforms, 0, bytemuck::bytes_of(&frame));

        let [color, depth] = &self.attachments;
        let mut encoder = self.device.create_command_encoder(&Default::default());
        // Samples that are discarded never leave the tile, which saves most of MSAA's cost.
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: color,
                depth_slice: None,
                resolve_target: Some(&target.create_view(&Default::default())),
                ops: Operations { load: LoadOp::Clear(SKY), store: StoreOp::Discard },
            })],
            depth_stencil_attachment: Some(cleared_depth(depth, StoreOp::Discard)),
            ..Default::default()
        });
        pass.set_bind_group(0, &self.frame_bindings, &[]);
        let Pipelines { solid, thin, .. } = &self.pipelines;
        for mesh in &self.meshes {
            pass.set_pipeline(if mesh.is_thin { thin } else { solid });
            pass.set_bind_group(1, &mesh.material, &[]);
            mesh.draw(&mut pass);
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }
}

fn cleared_depth(
    view: &wgpu::TextureView,
    store: StoreOp,
) -> wgpu::RenderPassDepthStencilAttachment<'_> {
    let depth_ops = Some(Operations { load: LoadOp::Clear(1.0), store });
    wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None }
}

fn multisampled(
    device: &wgpu::Device,
    size: [u32; 2],
    color: TextureFormat,
) -> [wgpu::TextureView; 2] {
    [color, DEPTH].map(|format| attachment(device, size, format, SAMPLES))
}

fn attachment(
    device: &wgpu::Device,
    size: [u32; 2],
    format: TextureFormat,
    sample_count: u32,
) -> wgpu::TextureView {
    let plain = upload::describe(size, format, TextureUsages::empty());
    let texture = device.create_texture(&wgpu::TextureDescriptor { sample_count, ..plain });
    texture.create_view(&Default::default())
}
