//! Which vertices make which triangles: topologies, indices, instances and indirect arguments.

use std::ops::Range;

use fastrand::Rng;
use wgpu::{
    BufferUsages,
    IndexFormat::{self, Uint16, Uint32},
    PrimitiveState,
    PrimitiveTopology::TriangleStrip,
    RenderPass,
};

use crate::{
    canvas::{Canvas, Size, State, VERTICES, WHOLE_TARGET},
    exact::{self, Corner, PIXEL, Triangle},
    support::Gpu,
};

const SIZE: Size = [128, 64];

/// Truncates `indices` to the format, and binds them from an offset in their buffer.
fn set_indices(gpu: &Gpu, pass: &mut RenderPass, format: IndexFormat, indices: &[u32]) {
    let width = if format == Uint16 { 2 } else { 4 };
    let padded = [7].iter().chain(indices);
    let bytes: Vec<_> =
        padded.flat_map(|index| index.to_le_bytes().into_iter().take(width)).collect();
    pass.set_index_buffer(gpu.buffer(&bytes, BufferUsages::INDEX).slice(width as u64..), format);
}

#[test]
fn a_list_starts_at_its_first_vertex_and_drops_an_unfinished_triangle() {
    let triangles = exact::scatter(1, SIZE, 700, 5);
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        let pipeline = canvas.pipeline(State::default());
        for range in [0..0, 0..2, 3..8, 30..81, 1..20, 0..2100, 300..2099] {
            canvas.pass(|pass| {
                canvas.bind(pass, &pipeline, &exact::vertices(SIZE, &triangles));
                pass.draw(range.clone(), 0..1);
            });
            let corners = &triangles.as_flattened()[range.start as usize..range.end as usize];
            canvas.expect(range, &exact::paint(SIZE, corners.as_chunks().0));
        }
    }
}

#[test]
fn indices_may_be_scattered_shared_and_moved_by_a_base_vertex() {
    // A format, the number of vertex slots, and the base vertex.
    let cases = [
        (Uint16, 900, 0),
        (Uint16, 65_536, 0),
        (Uint16, 65_536, 40),
        (Uint32, 900, -500),
        (Uint32, 100_000, 3),
    ];
    let gpus = Gpu::every_target();
    for case @ (format, slots, base) in cases {
        let random = &mut Rng::with_seed(2);
        let corners = exact::scatter(2, SIZE, 300, 9).into_flattened();
        let mut places: Vec<u32> = (0..slots - 1).collect();
        random.shuffle(&mut places);
        // In a list, the largest 16-bit index is a vertex like any other.
        places.insert(400, slots - 1);
        let skipped = i32::max(base, 0) as usize;
        let mut vertices = vec![[[0.0; 4]; 2]; slots as usize + skipped];
        for (corner, &place) in corners.iter().zip(&places) {
            vertices[place as usize + skipped] = corner.vertex(SIZE);
        }
        // Each triangle comes back some times, led by any of its corners.
        let mut order = Vec::new();
        for triangle in (0..1500).map(|_| random.usize(..300)).collect::<Vec<_>>() {
            let first = random.usize(..3);
            order.extend([0, 1, 2].map(|corner| triangle * 3 + (first + corner) % 3));
        }
        let indices: Vec<_> =
            order.iter().map(|&at| places[at] + i32::max(-base, 0) as u32).collect();
        let drawn: Vec<_> = order[6..].iter().map(|&at| corners[at]).collect();
        let expected = exact::paint(SIZE, drawn.as_chunks().0);
        for gpu in &gpus {
            let canvas = Canvas::new(gpu, SIZE);
            canvas.pass(|pass| {
                canvas.bind(pass, &canvas.pipeline(State::default()), &vertices);
                set_indices(gpu, pass, format, &indices);
                pass.draw_indexed(6..indices.len() as u32, base, 0..1);
            });
            canvas.expect(case, &expected);
        }
    }
}

/// A random walk, so that the strip through it has triangles of both windings.
fn walk(random: &mut Rng, count: usize) -> Vec<Corner> {
    let mut at = exact::random_point(random, SIZE);
    let step = |_| {
        at = exact::near(random, SIZE, at, 6 * PIXEL);
        Corner::random(random, at)
    };
    (0..count).map(step).collect()
}

/// The triangles that face the viewer. Every other one is turned over, but keeps its first vertex.
fn front_of_strip(corners: &[Corner]) -> Vec<Triangle> {
    let triangle = |(index, at): (usize, &[Corner])| [at[0], at[1 + index % 2], at[2 - index % 2]];
    corners.windows(3).enumerate().map(triangle).filter(|at| !exact::is_clockwise(at)).collect()
}

fn strips(strip_index_format: Option<IndexFormat>) -> State<'static> {
    let cull_mode = Some(wgpu::Face::Back);
    let primitive = PrimitiveState {
        topology: TriangleStrip,
        strip_index_format,
        cull_mode,
        ..Default::default()
    };
    State { primitive, ..Default::default() }
}

#[test]
fn a_strip_alternates_its_winding() {
    let corners = walk(&mut Rng::with_seed(3), 5000);
    let vertices: Vec<_> = corners.iter().map(|corner| corner.vertex(SIZE)).collect();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        let pipeline = canvas.pipeline(strips(None));
        for range in [0..2, 0..4, 7..40, 0..5000] {
            canvas.pass(|pass| {
                canvas.bind(pass, &pipeline, &vertices);
                pass.draw(range.start as u32..range.end as u32, 0..1);
            });
            canvas.expect(&range, &exact::paint(SIZE, &front_of_strip(&corners[range.clone()])));
        }
    }
}

#[test]
fn the_largest_index_restarts_a_strip() {
    const BASE: usize = 2;
    let random = &mut Rng::with_seed(4);
    let (mut corners, mut indices, mut triangles) = (walk(random, BASE), Vec::new(), Vec::new());
    for run in 0..400 {
        let length = if run == 200 { 3001 } else { random.usize(..9) };
        let strip = walk(random, length);
        indices.extend((0..length).map(|at| (corners.len() + at - BASE) as u32).chain([u32::MAX]));
        triangles.extend(front_of_strip(&strip));
        corners.extend(strip);
    }
    let vertices: Vec<_> = corners.iter().map(|corner| corner.vertex(SIZE)).collect();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        for format in [Uint16, Uint32] {
            canvas.pass(|pass| {
                canvas.bind(pass, &canvas.pipeline(strips(Some(format))), &vertices);
                set_indices(&gpu, pass, format, &indices);
                pass.draw_indexed(0..indices.len() as u32, BASE as i32, 0..1);
            });
            canvas.expect(format, &exact::paint(SIZE, &triangles));
        }
    }
}

/// One mesh at many places, in colours that tell the vertex index and the instance index.
struct Crowd {
    mesh: Vec<Triangle>,
    shifts: Vec<[i64; 2]>,
}

impl Crowd {
    fn new() -> Self {
        let random = &mut Rng::with_seed(5);
        let shifts = (0..250).map(|_| exact::random_point(random, [112, 48])).collect();
        Self { mesh: exact::scatter(5, [16, 16], 10, 5), shifts }
    }

    /// Binds the mesh, the instances, and indices that count from 0.
    fn bind(&self, canvas: &Canvas, pass: &mut RenderPass) {
        let instances = wgpu::VertexBufferLayout {
            array_stride: 8,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &wgpu::vertex_attr_array![2 => Float32x2],
        };
        let pipeline = canvas.pipeline(State {
            vertex: "@vertex fn vertex(
                in: Vertex,
                @location(2) shift: vec2f,
                @builtin(vertex_index) vertex: u32,
                @builtin(instance_index) instance: u32,
            ) -> Varyings {
                let color = vec4f(vec2f(f32(vertex), f32(instance)) / 255.0, in.color.ba);
                return varyings(in.position + vec4f(shift * vec2f(2, -2) / vec2f(128, 64), 0, 0), color);
            }",
            buffers: &[Some(VERTICES), Some(instances)],
            ..Default::default()
        });
        let all = canvas.bind(pass, &pipeline, &exact::vertices(SIZE, &self.mesh));
        let shifts: Vec<_> =
            self.shifts.as_flattened().iter().map(|&at| at as f32 / PIXEL as f32).collect();
        pass.set_vertex_buffer(1, canvas.gpu.buffer(&shifts, BufferUsages::VERTEX).slice(..));
        set_indices(canvas.gpu, pass, Uint16, &all.collect::<Vec<_>>());
    }

    fn triangles(&self, vertices: Range<u32>, instances: Range<u32>) -> Vec<Triangle> {
        let corner = |vertex: u32, instance: u32| {
            let (mut corner, shift) =
                (self.mesh.as_flattened()[vertex as usize], self.shifts[instance as usize]);
            corner.at = [0, 1].map(|axis| corner.at[axis] + shift[axis]);
            corner.color[..2].copy_from_slice(&[vertex as u8, instance as u8]);
            corner
        };
        let mesh = |instance| vertices.clone().map(move |vertex| corner(vertex, instance));
        instances.flat_map(mesh).collect::<Vec<_>>().as_chunks().0.to_vec()
    }
}

#[test]
fn instances_draw_in_order_from_the_first_instance() {
    let crowd = Crowd::new();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        for (vertices, instances) in
            [(0..30, 0..250), (6..9, 0..250), (9..24, 17..60), (3..30, 4..4)]
        {
            let expected =
                exact::paint(SIZE, &crowd.triangles(vertices.clone(), instances.clone()));
            canvas.pass(|pass| {
                crowd.bind(&canvas, pass);
                pass.draw(vertices.clone(), instances.clone());
            });
            canvas.expect((&vertices, &instances), &expected);
            canvas.pass(|pass| {
                crowd.bind(&canvas, pass);
                pass.draw_indexed(
                    0..vertices.len() as u32,
                    vertices.start as i32,
                    instances.clone(),
                );
            });
            canvas.expect(("indexed", &vertices, &instances), &expected);
        }
    }
}

#[test]
fn indirect_draws_read_their_arguments_when_they_run() {
    let crowd = Crowd::new();
    let triangles = [crowd.triangles(3..15, 0..40), crowd.triangles(15..30, 0..9)].concat();
    // A word of padding, then two draws.
    let plain: &[u32] = &[99, 12, 40, 3, 0, 15, 9, 15, 0];
    let indexed: &[u32] = &[99, 12, 40, 3, 0, 0, 15, 9, 6, 9, 0];
    // The first word is a count, here of fewer draws than there are.
    let counted: &[u32] = &[2, 12, 40, 3, 0, 15, 9, 15, 0, 30, 40, 0, 0];
    type Draw = fn(&mut RenderPass, &wgpu::Buffer);
    let cases: [(&str, _, Draw); 6] = [
        ("counted", counted, |pass, at| pass.multi_draw_indirect_count(at, 4, at, 0, 3)),
        ("counted indexed", indexed, |pass, at| {
            pass.multi_draw_indexed_indirect_count(at, 4, at, 0, 2)
        }),
        ("single", plain, |pass, at| {
            [4, 20].into_iter().for_each(|offset| pass.draw_indirect(at, offset))
        }),
        ("multi", plain, |pass, at| pass.multi_draw_indirect(at, 4, 2)),
        ("single indexed", indexed, |pass, at| {
            [4, 24].into_iter().for_each(|offset| pass.draw_indexed_indirect(at, offset));
        }),
        ("multi indexed", indexed, |pass, at| pass.multi_draw_indexed_indirect(at, 4, 2)),
    ];
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        for (name, words, draw) in cases {
            let arguments = gpu.buffer(&[0; 13], BufferUsages::INDIRECT | BufferUsages::COPY_DST);
            canvas.pass(|pass| {
                crowd.bind(&canvas, pass);
                draw(pass, &arguments);
                gpu.queue.write_buffer(&arguments, 0, bytemuck::cast_slice(words));
            });
            canvas.expect(name, &exact::paint(SIZE, &triangles));
        }
    }
}

/// wgpu skips these on its own backends. There are 30 vertices and indices, and 250 instances.
#[test]
fn indirect_draws_that_reach_too_far_are_skipped() {
    let crowd = Crowd::new();
    let records = [
        [3, 1, 28, 0],
        [33, 1, 0, 0],
        [3, 251, 0, 0],
        [3, 2, 0, 249],
        [6, 1, u32::MAX - 2, 0],
        [3, 2, 0, u32::MAX],
        [3, 250, 27, 0],
        [3, 1, 0, 249],
    ];
    let indexed =
        records.map(|[count, instances, first, instance]| [count, instances, first, 0, instance]);
    let (all, mut plain) = (Gpu::widest(), Gpu::widest());
    (plain.device, plain.queue) =
        pollster::block_on(plain.adapter.request_device(&Default::default())).unwrap();
    // Without its feature, a first instance is invalid too.
    for (gpu, last_instance) in [(all, 249..250), (plain, 0..0)] {
        let triangles = [crowd.triangles(27..30, 0..250), crowd.triangles(0..3, last_instance)];
        let canvas = Canvas::new(&gpu, SIZE);
        for is_indexed in [false, true] {
            canvas.pass(|pass| {
                crowd.bind(&canvas, pass);
                match is_indexed {
                    true => pass.multi_draw_indexed_indirect(
                        &gpu.buffer(&indexed, BufferUsages::INDIRECT),
                        0,
                        8,
                    ),
                    false => pass.multi_draw_indirect(
                        &gpu.buffer(&records, BufferUsages::INDIRECT),
                        0,
                        8,
                    ),
                }
            });
            canvas.expect(is_indexed, &exact::paint(SIZE, &triangles.concat()));
        }
    }
}

/// What such a draw shows is open, so it is confined to a pixel that is then drawn over.
#[test]
fn indices_beyond_the_vertex_buffer_do_no_harm() {
    let triangles = exact::scatter(6, SIZE, 30, 20);
    let mut expected = exact::paint(SIZE, &triangles);
    expected[0] = [255; 4];
    let wild = [0, 1, 90, 91, 5000, 2, 65_535, 1 << 27, 3, 1 << 31, u32::MAX - 1, u32::MAX];
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        let pipeline = canvas.pipeline(State::default());
        canvas.pass(|pass| {
            canvas.draw(pass, &pipeline, &exact::vertices(SIZE, &triangles));
            pass.set_scissor_rect(0, 0, 1, 1);
            for format in [Uint16, Uint32] {
                set_indices(&gpu, pass, format, &wild);
                for base in [0, -1, 1 << 20, i32::MAX, i32::MIN] {
                    pass.draw_indexed(0..12, base, 0..1);
                }
            }
            canvas.draw(pass, &pipeline, &WHOLE_TARGET);
        });
        canvas.expect("wild indices", &expected);
    }
}
