//! Textures, targets and pipelines as large as the adapter says that they can be.

use wgpu::{BufferUsages, TextureAspect, TextureFormat::*};

use crate::{
    canvas::{Canvas, State, VERTICES, WHOLE_TARGET, random_bytes},
    checks::{TARGETS, check_close, everywhere},
    exact::{self, Corner, PIXEL},
    formats::Model,
    resources::{describe, whole},
    support::Gpu,
};

const SIDE: u32 = 16384;

#[test]
fn the_widest_and_the_tallest_target_are_covered_exactly() {
    assert_eq!(TARGETS[0].device.limits().max_texture_dimension_2d, SIDE);
    for size in [[SIDE, 2], [2, SIDE]] {
        let triangles =
            [exact::scatter(1, size, 3, SIDE.into()), exact::scatter(2, size, 300, 9)].concat();
        let expected = exact::paint(size, &triangles);
        for gpu in &*TARGETS {
            let canvas = Canvas::new(gpu, size);
            canvas.render(&canvas.pipeline(State::default()), &exact::vertices(size, &triangles));
            canvas.expect("strip", &expected);
        }
    }
}

#[test]
fn the_far_corner_of_the_largest_target_is_drawn_and_sampled() {
    const CORNER: [u32; 2] = [64, 64];
    let (gpu, near) = (&Gpu::widest(), exact::scatter(1, CORNER, 40, 20));
    let moved = |corner: Corner| Corner {
        at: corner.at.map(|at| at + i64::from(SIDE - 64) * PIXEL),
        ..corner
    };
    let far: Vec<_> = near.iter().map(|triangle| triangle.map(moved)).collect();
    let large = Canvas::with_formats(gpu, [SIDE; 2], &[R8Unorm]);
    large.render(&large.pipeline(State::default()), &exact::vertices([SIDE; 2], &far));

    let sampled = sample(gpu, &large.colors[0], CORNER, "(in.position.xy + 16320.0) / 16384.0");
    let red = |[red, ..]: [u8; 4]| [f64::from(red) / 255.0, 0.0, 0.0, 1.0];
    check_close(
        "corner",
        &sampled,
        &exact::paint(CORNER, &near).into_iter().map(red).collect::<Vec<_>>(),
        1e-6,
    );
}

/// Filters a texture of any dimension at `place`, for each pixel of a target.
fn sample(gpu: &Gpu, texture: &wgpu::Texture, size: [u32; 2], place: &str) -> Vec<[f64; 4]> {
    let kind = match texture.dimension() {
        wgpu::TextureDimension::D1 => "1d",
        wgpu::TextureDimension::D3 => "3d",
        _ if texture.depth_or_array_layers() > 1 => "2d_array",
        _ => "2d",
    };
    let fragment = format!(
        "@group(0) @binding(0) var image: texture_{kind}<f32>;
        @group(0) @binding(1) var linear: sampler;
        @fragment fn fragment(in: Varyings) -> @location(0) vec4f {{
            let index = in.position.x + floor(in.position.y) * {};
            return textureSample(image, linear, {place});
        }}",
        size[0]
    );
    let canvas = Canvas::with_formats(gpu, size, &[Rgba32Float]);
    let pipeline = canvas.pipeline(State { fragment: Some(&fragment), ..Default::default() });
    let filter = wgpu::FilterMode::Linear;
    let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: filter,
        min_filter: filter,
        ..Default::default()
    });
    let resources = [
        wgpu::BindingResource::TextureView(&whole(texture)),
        wgpu::BindingResource::Sampler(&sampler),
    ];
    canvas.pass(|pass| {
        pass.set_bind_group(0, &gpu.group(&pipeline.get_bind_group_layout(0), &resources), &[]);
        canvas.draw(pass, &pipeline, &WHOLE_TARGET);
    });
    canvas.pixels::<[f32; 4]>().into_iter().map(|color| color.map(f64::from)).collect()
}

#[test]
fn every_texel_of_the_longest_textures_is_sampled_exactly_at_its_centre() {
    use wgpu::TextureDimension::*;
    let cases = [
        (D1, [SIDE, 1, 1], "index / 16384.0"),
        (D2, [SIDE, 1, 1], "vec2(index / 16384.0, 0.5)"),
        (D2, [1, SIDE, 1], "vec2(0.5, index / 16384.0)"),
        (D2, [1, 1, 2048], "vec2(0.5), u32(index)"),
        (D3, [1, 1, 2048], "vec3(0.5, 0.5, index / 2048.0)"),
    ];
    for (dimension, size, place) in cases {
        let count: u32 = size.iter().product();
        let bytes = random_bytes(&mut fastrand::Rng::with_seed(1), 4 * count as usize);
        let actual = everywhere(place, |gpu| {
            let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
                dimension,
                ..describe(Rgba8Unorm, size)
            });
            gpu.fill(&texture, &bytes);
            sample(gpu, &texture, [128, count / 128], place)
        });
        check_close(place, &actual, &Model::new(Rgba8Unorm).decode_all(&bytes), 1e-6);
    }
}

#[test]
fn a_texture_that_shaders_could_not_address_is_out_of_memory() {
    let gpu = Gpu::widest();
    let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    drop(gpu.device.create_texture(&describe(Rgba8Unorm, [SIDE, SIDE, 3])));
    assert!(pollster::block_on(scope.pop()).is_some());
}

/// Every attribute of every buffer goes through a varying of its own, and then to one of eight
/// targets, times a number from one of eight groups.
#[test]
fn the_widest_pipeline_keeps_its_values_apart() {
    let each = |count: u32, part: &dyn Fn(u32) -> String| (0..count).map(part).collect::<String>();
    let fields = |count| each(count, &|at| format!("@location({at}) v{at}: vec4f,"));
    let vertex = &format!(
        "struct Attributes {{ {} }} struct Targets {{ {} }}
        struct Passed {{ @builtin(position) position: vec4f, {} }}
        @vertex fn vertex(in: Attributes, @builtin(vertex_index) index: u32) -> Passed {{
            return Passed(vec4(vec2f(vec2(index & 1, index >> 1)) * 4.0 - 1.0, 0.0, 1.0), {});
        }}",
        fields(32),
        fields(8),
        fields(32),
        each(32, &|at| format!("in.v{at},"))
    );
    let target = |at| {
        format!(
            "by{at} * (vec4f() {}),",
            each(4, &|step| format!("+ in.v{} * {}", at + 8 * step, step + 1))
        )
    };
    let fragment = format!(
        "{} @fragment fn fragment(in: Passed) -> Targets {{ return Targets({}); }}",
        each(8, &|at| format!("@group({at}) @binding(0) var<uniform> by{at}: f32;")),
        each(8, &target)
    );
    let value = |location: u32| [0, 1, 2, 3].map(|at| (location * location + at) as f32);
    let attributes: Vec<_> = (0..16)
        .map(|slot| wgpu::vertex_attr_array![2 * slot => Float32x4, 2 * slot + 1 => Float32x4])
        .collect();
    let layout = |attributes| Some(wgpu::VertexBufferLayout { attributes, ..VERTICES });
    let buffers = &attributes.iter().map(|pair| layout(&pair[..])).collect::<Vec<_>>();
    for gpu in &*TARGETS {
        let canvas = Canvas::multisampled(gpu, [9, 5], &[Rgba32Float; 8], 4).resolving();
        let pipeline = canvas.pipeline(State {
            vertex,
            fragment: Some(&fragment),
            buffers,
            ..Default::default()
        });
        canvas.pass(|pass| {
            pass.set_pipeline(&pipeline);
            for slot in 0..16 {
                let buffer =
                    gpu.buffer(&[[value(2 * slot), value(2 * slot + 1)]; 3], BufferUsages::VERTEX);
                pass.set_vertex_buffer(slot, buffer.slice(..));
            }
            for at in 0..8 {
                let factor = gpu.buffer(&[at as f32 + 1.0], BufferUsages::UNIFORM);
                pass.set_bind_group(
                    at,
                    &gpu.group(&pipeline.get_bind_group_layout(at), &[factor.as_entire_binding()]),
                    &[],
                );
            }
            pass.draw(0..3, 0..1);
        });
        for (at, texture) in (0..).zip(&canvas.resolved) {
            let term = |channel: usize, step: u32| {
                f64::from(value(at + 8 * step)[channel]) * f64::from((step + 1) * (at + 1))
            };
            let expected = [0, 1, 2, 3].map(|channel| (0..4).map(|step| term(channel, step)).sum());
            check_close(
                (&gpu.name, at),
                &gpu.load(texture, TextureAspect::All),
                &[expected; 45],
                0.0,
            );
        }
    }
}
