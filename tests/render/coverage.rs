//! Which pixels a triangle hits, counted by additive blending.

use std::{array, f64::consts::TAU, fmt::Debug};

use fastrand::Rng;
use wgpu::{BlendComponent, BlendFactor::One, BlendOperation, BlendState};

use crate::{
    canvas::{Canvas, Rgba, Size, State, Vertex, WHOLE_TARGET, shade},
    exact::{self, Corner, PIXEL, near, random_point},
    projective::{self, Placement},
    support::Gpu,
};

const SIZES: [Size; 6] = [[1, 1], [3, 70], [64, 64], [65, 63], [131, 67], [257, 129]];

struct Counter<'a> {
    canvas: Canvas<'a>,
    pipeline: wgpu::RenderPipeline,
}

impl<'a> Counter<'a> {
    fn new(gpu: &'a Gpu, size: Size) -> Self {
        let add =
            BlendComponent { src_factor: One, dst_factor: One, operation: BlendOperation::Add };
        let canvas = Canvas::new(gpu, size);
        let pipeline = canvas.pipeline(State {
            fragment: Some(&shade("vec4f(1.0 / 255.0)")),
            blend: Some(BlendState { color: add, alpha: add }),
            ..Default::default()
        });
        Self { canvas, pipeline }
    }

    /// `None` allows one hit or none.
    #[track_caller]
    fn expect(&self, case: impl Debug, vertices: &[Vertex], hits: &[Option<u8>]) {
        self.canvas.render(&self.pipeline, vertices);
        self.canvas.check(case, &self.canvas.pixels::<Rgba>(), hits, |&[count, ..], hits| {
            hits.map_or(count <= 1, |hits| count == hits)
        });
    }

    #[track_caller]
    fn expect_each_pixel_once(&self, case: impl Debug, vertices: &[Vertex]) {
        let [width, height] = self.canvas.size;
        self.expect(case, vertices, &vec![Some(1); (width * height) as usize]);
    }
}

type Shape = fn(&mut Rng, Size) -> [[i64; 2]; 3];

fn around(random: &mut Rng, size: Size, centre: [i64; 2], reach: i64) -> [[i64; 2]; 3] {
    array::from_fn(|_| near(random, size, centre, reach))
}

fn anywhere(random: &mut Rng, size: Size, reach: i64) -> [[i64; 2]; 3] {
    let centre = random_point(random, size);
    around(random, size, centre, reach)
}

/// Moves corners to pixel centres and borders, so that many centres lie exactly on edges.
fn tied(corners: [[i64; 2]; 3]) -> [[i64; 2]; 3] {
    corners.map(|at| at.map(|at| at - at % (PIXEL / 2)))
}

/// A name, how many to draw, and how to make one.
const SHAPES: [(&str, usize, Shape); 8] = [
    ("tiny", 600, |random, size| anywhere(random, size, PIXEL)),
    ("small", 300, |random, size| anywhere(random, size, 6 * PIXEL)),
    ("large", 12, |random, size| array::from_fn(|_| random_point(random, size))),
    ("small, tied", 300, |random, size| tied(anywhere(random, size, 3 * PIXEL))),
    ("large, tied", 12, |random, size| tied(array::from_fn(|_| random_point(random, size)))),
    ("sliver", 60, |random, size| {
        let [a, b] = array::from_fn(|_| random_point(random, size));
        [a, b, near(random, size, b, PIXEL / 4)]
    }),
    ("without area", 30, |random, size| {
        let [a, b, _] = tied(anywhere(random, size, 9 * PIXEL));
        [a, b, [0, 1].map(|axis| (a[axis] + b[axis]) / 2)]
    }),
    ("at tile corners", 100, |random, size| {
        let corner = random_point(random, size).map(|at| (at + 32 * PIXEL) & -(64 * PIXEL));
        tied(around(random, size, corner, 4 * PIXEL))
    }),
];

#[test]
fn triangles_hit_exactly_the_pixels_of_the_top_left_rule() {
    let gpus = Gpu::every_target();
    let random = &mut Rng::with_seed(1);
    for size in SIZES {
        let counters: Vec<_> = gpus.iter().map(|gpu| Counter::new(gpu, size)).collect();
        for (name, count, shape) in SHAPES {
            let triangle = |_| shape(random, size).map(|at| Corner::random(random, at));
            let triangles: Vec<_> = (0..count).map(triangle).collect();
            let hits = exact::rasterize(size, &triangles, 0, |hits, _| *hits += 1);
            let hits: Vec<_> =
                hits.into_iter().map(|hits| Some(u8::try_from(hits).unwrap())).collect();
            for counter in &counters {
                counter.expect(name, &exact::vertices(size, &triangles), &hits);
            }
        }
    }
}

/// The vertex that projects to this place in pixels, from a random distance.
fn unproject(random: &mut Rng, size: Size, [x, y]: [f64; 2]) -> Vertex {
    let (x, y) = (2.0 * x / f64::from(size[0]) - 1.0, 1.0 - 2.0 * y / f64::from(size[1]));
    let w = 0.5 + 3.0 * random.f64();
    [[x, y, 0.5, 1.0].map(|at| (at * w) as f32), [1.0; 4]]
}

/// A grid that overhangs the target, with shaken vertices and random diagonals and windings.
fn grid(random: &mut Rng, size: Size, cell: f64) -> Vec<Vertex> {
    let [columns, rows] = size.map(|side| (f64::from(side) / cell) as usize + 3);
    let point = |index: usize| {
        let shaken = |at: usize| (at as f64 - 0.5 + 0.4 * (random.f64() - 0.5)) * cell;
        let at = [index % columns, index / columns].map(shaken);
        unproject(random, size, at)
    };
    let points: Vec<_> = (0..columns * rows).map(point).collect();
    let mut vertices = Vec::new();
    for first in (0..columns * (rows - 1)).filter(|index| index % columns != columns - 1) {
        let mut quad = [first, first + 1, first + columns + 1, first + columns];
        quad.rotate_left(random.usize(..4));
        for mut half in [[0, 1, 2], [0, 2, 3]] {
            random.shuffle(&mut half);
            vertices.extend(half.map(|corner| points[quad[corner]]));
        }
    }
    vertices
}

#[test]
fn a_mesh_has_no_gap_and_no_double_hit() {
    for gpu in Gpu::every_target() {
        let random = &mut Rng::with_seed(2);
        for size in SIZES {
            let counter = Counter::new(&gpu, size);
            for cell in [2.3, 9.0, 64.0, 700.0] {
                counter.expect_each_pixel_once(cell, &grid(random, size, cell));
            }
        }
    }
}

#[test]
fn a_fan_that_reaches_far_beyond_the_screen_has_no_gap_and_no_double_hit() {
    for gpu in Gpu::every_target() {
        let (random, size) = (&mut Rng::with_seed(3), [131, 67]);
        let counter = Counter::new(&gpu, size);
        for radius in [3e2, 2e3, 1e4, 4e4, 1e5, 1e6, 1e7] {
            for spokes in [5, 23] {
                let centre = size.map(|side| f64::from(side) * random.f64());
                let spoke = |index: usize| {
                    let angle = (index as f64 + random.f64() / 2.0) * TAU / spokes as f64;
                    unproject(random, size, [radius * angle.cos(), radius * angle.sin()])
                };
                let rim: Vec<_> = (0..spokes).map(spoke).collect();
                let hub = unproject(random, size, centre);
                let fan: Vec<_> =
                    (0..spokes).flat_map(|at| [hub, rim[at], rim[(at + 1) % spokes]]).collect();
                counter.expect_each_pixel_once((radius, spokes), &fan);
            }
        }
    }
}

fn subdivide([a, b, c]: [Vertex; 3], times: u32) -> Vec<Vertex> {
    if times == 0 {
        return vec![a, b, c];
    }
    let middle =
        |[p, color]: Vertex, [q, _]: Vertex| [array::from_fn(|i| (p[i] + q[i]) / 2.0), color];
    let [ab, bc, ca] = [middle(a, b), middle(b, c), middle(c, a)];
    let parts = [[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]];
    parts.into_iter().flat_map(|part| subdivide(part, times - 1)).collect()
}

#[test]
fn a_clipped_triangle_and_a_mesh_cut_from_it_cover_what_is_in_view() {
    let (gpus, size) = (Gpu::every_target(), [83, 69]);
    let counters: Vec<_> = gpus.iter().map(|gpu| Counter::new(gpu, size)).collect();
    for placement in Placement::ALL {
        let mut covered = 0;
        for seed in 0..16 {
            let triangle = placement.triangle(seed);
            let samples = projective::samples(size, &triangle);
            let hits: Vec<_> = samples.map(|sample| sample.covered().map(u8::from)).collect();
            covered += hits.iter().filter(|&&hits| hits == Some(1)).count();
            for (counter, times) in counters.iter().flat_map(|counter| [(counter, 0), (counter, 3)])
            {
                counter.expect((placement, seed, times), &subdivide(triangle, times), &hits);
            }
        }
        assert!(covered > 1000, "{placement:?} shows too little to be a test");
    }
}

#[test]
fn triangles_outside_the_clip_volume_draw_nothing() {
    type Place = fn([f32; 4]) -> [f32; 4];
    let outside: [(&str, Place); 6] = [
        ("negative w", |position| position.map(|at| -at)),
        ("zero w", |[x, y, z, _]| [x, y, z, 0.0]),
        ("before near", |[x, y, _, w]| [x, y, -0.001, w]),
        ("beyond far", |[x, y, _, w]| [x, y, 1.001, w]),
        ("right", |[x, y, z, w]| [x + 2.0, y, z, w]),
        ("far below", |[x, y, z, w]| [x, y - 1e6, z, w]),
    ];
    for gpu in Gpu::every_target() {
        let counter = Counter::new(&gpu, [9, 7]);
        for (name, place) in outside {
            let vertices = WHOLE_TARGET.map(|[at, color]| [place(at), color]);
            counter.expect(name, &vertices, &[Some(0); 9 * 7]);
        }
    }
}
