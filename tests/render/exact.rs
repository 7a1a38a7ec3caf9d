//! An exact rasterizer in integers, for triangles whose corners lie on the subpixel grid.

use std::array;

use fastrand::Rng;

use crate::canvas::{Rgba, Size, Vertex};

/// One pixel, with 8 subpixel bits.
pub const PIXEL: i64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Corner {
    /// In subpixels from the top left.
    pub at: [i64; 2],
    pub depth: f32,
    pub color: Rgba,
}

pub type Triangle = [Corner; 3];

impl Corner {
    pub fn random(random: &mut Rng, at: [i64; 2]) -> Self {
        Self { at, depth: 0.5, color: array::from_fn(|_| random.u8(1..)) }
    }

    pub fn vertex(&self, size: Size) -> Vertex {
        let [x, y] = [0, 1].map(|axis| self.at[axis] as f64 / (size[axis] as i64 * PIXEL) as f64);
        let position = [(2.0 * x - 1.0) as f32, (1.0 - 2.0 * y) as f32, self.depth, 1.0];
        [position, self.color.map(|byte| f32::from(byte) / 255.0)]
    }
}

pub fn vertices(size: Size, triangles: &[Triangle]) -> Vec<Vertex> {
    triangles.as_flattened().iter().map(|corner| corner.vertex(size)).collect()
}

pub fn random_point(random: &mut Rng, size: Size) -> [i64; 2] {
    size.map(|side| random.i64(0..=i64::from(side) * PIXEL))
}

/// A point of the target, at most `reach` subpixels from `centre` on each axis.
pub fn near(random: &mut Rng, size: Size, centre: [i64; 2], reach: i64) -> [i64; 2] {
    let limit = size.map(|side| i64::from(side) * PIXEL);
    [0, 1].map(|axis| (centre[axis] + random.i64(-reach..=reach)).clamp(0, limit[axis]))
}

/// Triangles of either winding, each level at one of nine depths, up to `pixels` from their centre.
pub fn scatter(seed: u64, size: Size, count: usize, pixels: i64) -> Vec<Triangle> {
    let random = &mut Rng::with_seed(seed);
    let triangle = |_| {
        let (centre, depth) = (random_point(random, size), f32::from(random.u8(0..=8)) / 8.0);
        array::from_fn(|_| {
            let at = near(random, size, centre, pixels * PIXEL);
            Corner { depth, ..Corner::random(random, at) }
        })
    };
    (0..count).map(triangle).collect()
}

/// One triangle for each pixel, row by row, that covers it alone.
pub fn one_per_pixel(seed: u64, [width, height]: Size) -> Vec<Triangle> {
    let random = &mut Rng::with_seed(seed);
    let triangle = |pixel: u32| {
        let [x, y] = [pixel % width, pixel / width].map(|at| i64::from(at) * PIXEL);
        [[x, y], [x + PIXEL, y], [x + PIXEL / 2, y + PIXEL]].map(|at| Corner::random(random, at))
    };
    (0..width * height).map(triangle).collect()
}

/// Positive where `a`, `b`, `c` run clockwise on the screen.
pub fn turn(a: [i64; 2], b: [i64; 2], c: [i64; 2]) -> i64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

pub fn is_clockwise([a, b, c]: &Triangle) -> bool {
    turn(a.at, b.at, c.at) > 0
}

/// A point on an edge belongs to the triangle only if that is a top or a left edge.
fn covers(triangle: &Triangle, point: [i64; 2]) -> bool {
    let [a, b, c] = triangle.map(|corner| corner.at);
    let edges =
        if is_clockwise(triangle) { [[a, b], [b, c], [c, a]] } else { [[b, a], [c, b], [a, c]] };
    edges.into_iter().all(|[from, to]| {
        let (top, left) = (to[1] == from[1] && to[0] > from[0], to[1] < from[1]);
        turn(from, to, point) >= if top || left { 0 } else { 1 }
    })
}

/// Vulkan's standard sample positions, from the pixel's top left corner.
pub fn sample_positions(samples: u32) -> &'static [[f64; 2]] {
    match samples {
        1 => &[[0.5, 0.5]],
        2 => &[[0.75, 0.75], [0.25, 0.25]],
        4 => &[[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]],
        _ => &[
            [0.5625, 0.3125],
            [0.4375, 0.6875],
            [0.8125, 0.5625],
            [0.3125, 0.1875],
            [0.1875, 0.8125],
            [0.0625, 0.4375],
            [0.6875, 0.9375],
            [0.9375, 0.0625],
        ],
    }
}

/// In order, each triangle with each pixel that it reaches and a bit for each covered sample.
pub fn fragments(
    size: Size,
    samples: u32,
    triangles: &[Triangle],
) -> impl Iterator<Item = (&Triangle, usize, u32)> {
    triangles.iter().flat_map(move |triangle| {
        let span = move |axis: usize| {
            let [a, b, c] = triangle.map(|corner| corner.at[axis] / PIXEL);
            a.min(b).min(c).max(0)..=a.max(b).max(c).min(i64::from(size[axis]) - 1)
        };
        let pixels = span(1).flat_map(move |y| span(0).map(move |x| [x, y]));
        pixels.filter_map(move |pixel| {
            let mask = sample_positions(samples).iter().rfold(0, |mask, within| {
                let at =
                    [0, 1].map(|axis| pixel[axis] * PIXEL + (within[axis] * PIXEL as f64) as i64);
                mask << 1 | u32::from(covers(triangle, at))
            });
            (mask != 0).then_some((
                triangle,
                (pixel[1] * i64::from(size[0]) + pixel[0]) as usize,
                mask,
            ))
        })
    })
}

/// The places of a pixel's covered samples, among those of all pixels.
pub fn covered(samples: u32, pixel: usize, mask: u32) -> impl Iterator<Item = usize> {
    let set = (0..samples as usize).filter(move |sample| mask >> sample & 1 == 1);
    set.map(move |sample| pixel * samples as usize + sample)
}

/// Starting from `clear`, calls `hit` in order on each pixel that each triangle covers.
pub fn rasterize<T: Clone>(
    size: Size,
    triangles: &[Triangle],
    clear: T,
    hit: impl FnMut(&mut T, &Triangle),
) -> Vec<T> {
    rasterize_samples(size, 1, triangles, clear, hit)
}

pub fn rasterize_samples<T: Clone>(
    size: Size,
    samples: u32,
    triangles: &[Triangle],
    clear: T,
    mut hit: impl FnMut(&mut T, &Triangle),
) -> Vec<T> {
    let mut all = vec![clear; (size[0] * size[1] * samples) as usize];
    for (triangle, pixel, mask) in fragments(size, samples, triangles) {
        covered(samples, pixel, mask).for_each(|place| hit(&mut all[place], triangle));
    }
    all
}

/// What the default pipeline draws.
pub fn paint(size: Size, triangles: &[Triangle]) -> Vec<Rgba> {
    rasterize(size, triangles, [0; 4], |pixel, [first, ..]| *pixel = first.color)
}
