//! State that changes from draw to draw: bind groups, dynamic offsets and render bundles.

use wgpu::{BufferBindingType, BufferUsages, ShaderStages, util::RenderEncoder};

use crate::{
    canvas::{Canvas, Rgba, Size, State},
    exact::{self, Triangle},
    support::Gpu,
};

const SIZE: Size = [90, 70];
const SLOTS: u32 = 40;
const SLOT_BYTES: u32 = 256;

/// Triangles whose red comes from a uniform in the vertex stage, and whose green comes from a
/// storage buffer in the fragment stage. Both buffers hold a value in each slot.
struct Tinted {
    pipeline: wgpu::RenderPipeline,
    group: wgpu::BindGroup,
    vertices: wgpu::Buffer,
    triangles: Vec<Triangle>,
}

impl Tinted {
    fn new(canvas: &Canvas) -> Self {
        let Canvas { gpu, .. } = canvas;
        let entry = |binding, visibility, ty| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None },
            count: None,
        };
        // Offsets go by binding number, not by the order of these entries.
        let entries = &[
            entry(5, ShaderStages::FRAGMENT, BufferBindingType::Storage { read_only: true }),
            entry(2, ShaderStages::VERTEX, BufferBindingType::Uniform),
        ];
        let group_layout = gpu
            .device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let layout = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&group_layout)],
            ..Default::default()
        });
        let pipeline = canvas.pipeline(State {
            vertex: "@group(0) @binding(2) var<uniform> red: f32;
                @vertex fn vertex(in: Vertex) -> Varyings {
                    return varyings(in.position, vec4f(red, in.color.gba));
                }",
            fragment: Some(
                "@group(0) @binding(5) var<storage> green: f32;
                @fragment fn fragment(in: Varyings) -> @location(0) vec4f {
                    return vec4f(in.first.r, green, in.first.ba);
                }",
            ),
            layout: Some(&layout),
            ..Default::default()
        });

        let slot = |index| [index as f32 / 255.0; SLOT_BYTES as usize / 4];
        let slots: Vec<_> = (0..=SLOTS).flat_map(slot).collect();
        let buffer = &gpu.buffer(&slots, BufferUsages::UNIFORM | BufferUsages::STORAGE);
        let bind = |binding, offset| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: wgpu::BufferSize::new(16),
            }),
        };
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &group_layout,
            entries: &[bind(5, SLOT_BYTES.into()), bind(2, 0)],
        });
        let triangles = exact::scatter(1, SIZE, SLOTS as usize, 25);
        let vertices = gpu.buffer(&exact::vertices(SIZE, &triangles), BufferUsages::VERTEX);
        Self { pipeline, group, vertices, triangles }
    }

    /// Draws each triangle named, with slots of its own.
    fn draw<'a>(
        &'a self,
        encoder: &mut impl RenderEncoder<'a>,
        triangles: impl Iterator<Item = u32>,
    ) {
        encoder.set_pipeline(&self.pipeline);
        encoder.set_vertex_buffer(0, Some(self.vertices.slice(..)));
        for index in triangles {
            let offsets = [index, index * 7 % SLOTS].map(|slot| slot * SLOT_BYTES);
            encoder.set_bind_group(0, Some(&self.group), &offsets);
            encoder.draw(index * 3..index * 3 + 3, 0..1);
        }
    }

    fn expected(&self, triangles: impl Iterator<Item = u32>) -> Vec<Rgba> {
        let tint = |index: u32| {
            let mut triangle = self.triangles[index as usize];
            triangle[0].color[..2].copy_from_slice(&[index as u8, (index * 7 % SLOTS + 1) as u8]);
            triangle
        };
        exact::paint(SIZE, &triangles.map(tint).collect::<Vec<_>>())
    }
}

#[test]
fn each_draw_sees_its_own_dynamic_offsets() {
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        let tinted = Tinted::new(&canvas);
        canvas.pass(|pass| tinted.draw(pass, 0..SLOTS));
        canvas.expect("offsets", &tinted.expected(0..SLOTS));
    }
}

#[test]
fn bundles_draw_in_their_place_and_can_be_replayed() {
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        let tinted = Tinted::new(&canvas);
        let [early, late] = [0..10, 25..SLOTS].map(|triangles| {
            let mut encoder =
                gpu.device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                    color_formats: &[Some(canvas.colors[0].format())],
                    sample_count: 1,
                    ..Default::default()
                });
            tinted.draw(&mut encoder, triangles);
            encoder.finish(&Default::default())
        });
        canvas.pass(|pass| {
            pass.execute_bundles([&early]);
            tinted.draw(pass, 10..25);
            pass.execute_bundles([&late]);
        });
        canvas.expect("around draws", &tinted.expected(0..SLOTS));
        canvas.pass(|pass| pass.execute_bundles([&late, &early]));
        canvas.expect("replayed", &tinted.expected((25..SLOTS).chain(0..10)));
    }
}
