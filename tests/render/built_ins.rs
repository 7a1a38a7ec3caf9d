//! What optional features add to the vertex and fragment stages.

use wgpu::{BufferUsages, PrimitiveState, PrimitiveTopology, TextureAspect, TextureFormat::*};

use crate::{
    canvas::{Canvas, Size, State, WHOLE_TARGET, centres},
    checks::{TARGETS, check_close, check_each, everywhere},
    exact,
    resources::values,
};

const SIZE: Size = [70, 19];

/// One point for each pixel of a row of 64, from vertex 0 up.
const ROW: &str = "fn in_row(index: u32) -> vec4f { return vec4((f32(index) + 0.5) / 32.0 - 1.0, 0.0, 0.0, 1.0); }";

fn points<'a>(vertex: &'a str) -> State<'a> {
    let primitive = PrimitiveState { topology: PrimitiveTopology::PointList, ..Default::default() };
    State { vertex, buffers: &[], primitive, ..Default::default() }
}

#[test]
fn a_negative_clip_distance_removes_samples_with_or_without_a_fragment_stage() {
    let vertex = "enable clip_distances;
        struct Clipped { @builtin(position) position: vec4f, @builtin(clip_distances) to: array<f32, 8> }
        @vertex fn vertex(in: Vertex) -> Clipped {
            let p = in.position * (2.0 + in.position.x);
            return Clipped(p, array(p.x + 0.7003 * p.w, 1, 1, 0, 1, 1, 1, 0.4007 * p.w - p.x - p.y));
        }";
    for (samples, fragment) in [(1, None), (4, None), (4, Some("@fragment fn fragment() {}"))] {
        let actual = everywhere(samples, |gpu| {
            let canvas = Canvas::multisampled(gpu, SIZE, &[], samples).with_depth();
            canvas.render(
                &canvas.pipeline(State { vertex, fragment, ..Default::default() }),
                &WHOLE_TARGET,
            );
            gpu.load(canvas.depth.as_ref().unwrap(), TextureAspect::All)
        });
        let pixel = |centre: [f64; 2]| {
            exact::sample_positions(samples).iter().map(move |within| {
                let [x, down] = [0, 1].map(|axis| {
                    (centre[axis] - 0.5 + within[axis]) * 2.0 / f64::from(SIZE[axis]) - 1.0
                });
                if x >= -0.7003 && x - down <= 0.4007 { 0.5 } else { 1.0 }
            })
        };
        let expected: Vec<f64> = centres(SIZE).flat_map(pixel).collect();
        check_each(samples, &actual, &expected, |actual, depth| (actual[0] - depth).abs() < 1e-6);
    }
}

#[test]
fn the_primitive_index_counts_from_zero_in_each_draw_and_instance() {
    let fragment = Some(
        "enable primitive_index;
        @fragment fn fragment(@builtin(primitive_index) index: u32) -> @location(0) u32 { return index; }",
    );
    // More than one chunk, and one triangle that is clipped.
    let triangles = exact::one_per_pixel(1, SIZE);
    let mut vertices = exact::vertices(SIZE, &triangles);
    vertices[3 * 50 + 2][0][2] = -0.1;
    for gpu in &*TARGETS {
        let canvas = Canvas::with_formats(gpu, SIZE, &[R32Uint]);
        canvas.pass(|pass| {
            let all = canvas.bind(
                pass,
                &canvas.pipeline(State { fragment, ..Default::default() }),
                &vertices,
            );
            pass.draw(0..30, 0..1);
            pass.draw(30..all.end, 3..6);
        });
        let expected: Vec<u32> = (0..10).chain(0..triangles.len() as u32 - 10).collect();
        canvas.check("index", &canvas.pixels(), &expected, u32::eq);
    }
}

#[test]
fn only_the_vertices_that_are_drawn_write_storage_which_can_be_mapped() {
    let vertex = &format!(
        "{ROW} @group(0) @binding(0) var<storage, read_write> seen: array<u32>;
        @vertex fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Varyings {{
            seen[instance * 16 + index] = 1;
            return varyings(in_row(index), vec4f());
        }}"
    );
    let indices = [3u16, 4, 9, 4, 6, 0];
    for gpu in &*TARGETS {
        let canvas = Canvas::new(gpu, [64, 1]);
        let (pipeline, seen) = (
            canvas.pipeline(points(vertex)),
            gpu.buffer(&[0u32; 64], BufferUsages::STORAGE | BufferUsages::MAP_READ),
        );
        canvas.pass(|pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(
                0,
                &gpu.group(&pipeline.get_bind_group_layout(0), &[seen.as_entire_binding()]),
                &[],
            );
            pass.set_index_buffer(
                gpu.buffer(&indices, BufferUsages::INDEX).slice(..),
                wgpu::IndexFormat::Uint16,
            );
            // Five indices, a base vertex of 2, and instances 1 and 2.
            pass.draw_indexed_indirect(&gpu.buffer(&[5, 2, 0, 2, 1], BufferUsages::INDIRECT), 0);
        });
        seen.map_async(wgpu::MapMode::Read, .., |mapped| mapped.unwrap());
        gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let seen: Vec<u32> = values(&seen.get_mapped_range(..).unwrap());
        let written: Vec<_> = (0..64).filter(|&at| seen[at] == 1).collect();
        assert_eq!(written, [21, 22, 24, 27, 37, 38, 40, 43], "{}", gpu.name);
    }
}

/// Which vertices share a subgroup is open, but each must be in its own, with none that isn't drawn.
#[test]
fn vertices_form_subgroups() {
    let vertex = &format!(
        "{ROW} @vertex fn vertex(@builtin(vertex_index) index: u32) -> Varyings {{
            let members = subgroupOr(1u << index);
            return varyings(in_row(index), vec4f(vec4(members, subgroupAdd(1u), 0, 1)));
        }}"
    );
    let row = everywhere("subgroups", |gpu| {
        let canvas = Canvas::with_formats(gpu, [64, 1], &[Rgba32Float]);
        canvas.pass(|pass| {
            pass.set_pipeline(&canvas.pipeline(points(vertex)));
            pass.draw(2..23, 0..1);
        });
        canvas.pixels::<[f32; 4]>()
    });
    for (index, pixel) in row.iter().enumerate().take(23).skip(2) {
        let [members, count, ..] = pixel.map(|value| value as u32);
        assert!(members >> index & 1 == 1 && members & !0x7f_fffc == 0, "{index}: {members:b}");
        assert_eq!(members.count_ones(), count, "{index}");
    }
    assert!(row.iter().any(|pixel| pixel[1] == 4.0));
}

#[test]
fn halves_and_immediates_reach_both_stages() {
    let vertex = "enable f16;
        var<immediate> given: vec4f;
        struct Halves { @builtin(position) position: vec4f, @location(0) value: vec2h }
        @vertex fn vertex(@location(0) position: vec4f, @location(1) color: vec4h) -> Halves {
            return Halves(position, vec2(f16(position.x), color.x * f16(given.x)));
        }";
    let fragment = Some(
        "@fragment fn fragment(in: Halves) -> @location(0) vec4f { return vec4(vec2f(in.value), given.zw); }",
    );
    let given = |row: u32| [row as f32, 0.0, 0.5, -(row as f32)];
    let actual = everywhere("halves", |gpu| {
        let layout = wgpu::PipelineLayoutDescriptor { immediate_size: 16, ..Default::default() };
        let layout = Some(&gpu.device.create_pipeline_layout(&layout));
        let canvas = Canvas::with_formats(gpu, [16, 3], &[Rgba16Float]);
        canvas.pass(|pass| {
            let all = canvas.bind(
                pass,
                &canvas.pipeline(State { vertex, fragment, layout, ..Default::default() }),
                &WHOLE_TARGET,
            );
            for row in 0..3 {
                pass.set_immediates(0, bytemuck::bytes_of(&given(row)));
                pass.set_scissor_rect(0, row, 16, 1);
                pass.draw(all.clone(), 0..1);
            }
        });
        gpu.load(&canvas.colors[0], TextureAspect::All)
    });
    let expected: Vec<_> =
        centres([16, 3]).map(|[x, y]| [x / 8.0 - 1.0, y - 0.5, 0.5, 0.5 - y]).collect();
    check_close("halves", &actual, &expected, 1e-3);
}
