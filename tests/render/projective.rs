//! A model in f64 of any triangle in clip space. It works in homogeneous coordinates, so it needs
//! no clipping and shares no method with a rasterizer that clips.

use std::{array, ops::RangeInclusive};

use fastrand::Rng;

use crate::canvas::{Size, Vertex, centres};

/// How far, in pixels, snapping and rounding may move an edge or an attribute.
const SLACK: f64 = 1.0 / 64.0;

/// A point of the triangle's plane, as seen through one point of the screen.
pub struct Point<'a> {
    triangle: &'a [Vertex; 3],
    /// The vertices' (x, y, w), so weighted, sum to the screen point's (x, y, 1).
    weights: [f64; 3],
}

impl<'a> Point<'a> {
    fn new(triangle: &'a [Vertex; 3], size: Size, [x, y]: [f64; 2]) -> Self {
        let screen = [2.0 * x / f64::from(size[0]) - 1.0, 1.0 - 2.0 * y / f64::from(size[1]), 1.0];
        let [a, b, c] = triangle.map(homogeneous);
        let weights = [[screen, b, c], [a, screen, c], [a, b, screen]]
            .map(|columns| determinant(columns) / determinant([a, b, c]));
        Self { triangle, weights }
    }

    fn sum(&self, value: impl Fn(&Vertex) -> f64) -> f64 {
        self.triangle.iter().zip(self.weights).map(|(vertex, weight)| value(vertex) * weight).sum()
    }

    pub fn depth(&self) -> f64 {
        self.sum(|[position, _]| position[2].into())
    }

    pub fn inverse_w(&self) -> f64 {
        self.sum(|_| 1.0)
    }

    pub fn perspective(&self, channel: usize) -> f64 {
        self.sum(|[_, color]| color[channel].into()) / self.inverse_w()
    }

    pub fn linear(&self, channel: usize) -> f64 {
        self.sum(|[position, color]| f64::from(position[3]) * f64::from(color[channel]))
    }

    /// Whether it is within each edge, the near plane and the far plane.
    fn within(&self) -> [bool; 5] {
        let [a, b, c] = self.weights;
        [a, b, c, self.depth(), 1.0 - self.depth()].map(|distance| distance >= 0.0)
    }
}

fn homogeneous([[x, y, _, w], _]: Vertex) -> [f64; 3] {
    [x, y, w].map(f64::from)
}

/// The winding, on the screen, of the part that is before the eye.
pub fn is_clockwise(triangle: &[Vertex; 3]) -> bool {
    determinant(triangle.map(homogeneous)) < 0.0
}

fn determinant([a, b, c]: [[f64; 3]; 3]) -> f64 {
    (0..3).map(|i| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3])).sum()
}

/// The corners of the square, [`SLACK`] around a pixel's centre, that a rasterizer may sample in.
pub struct Sample<'a>([Point<'a>; 4]);

impl Sample<'_> {
    /// `None` where an edge or a clip plane passes too close to tell.
    pub fn covered(&self) -> Option<bool> {
        let corners = self.0.each_ref().map(Point::within);
        let outside = (0..5).any(|bound| corners.iter().all(|within| !within[bound]));
        (outside || corners == [[true; 5]; 4]).then_some(!outside)
    }

    /// The values that `value` may have here, with room for f32 rounding.
    pub fn range(&self, value: impl Fn(&Point) -> f64) -> RangeInclusive<f64> {
        let mut values = self.0.each_ref().map(value);
        values.sort_by(f64::total_cmp);
        let rounding = 1e-4 * values[0].abs().max(1.0);
        values[0] - rounding..=values[3] + rounding
    }
}

pub fn samples(size: Size, triangle: &[Vertex; 3]) -> impl Iterator<Item = Sample<'_>> {
    centres(size).map(move |[x, y]| {
        let corners = [[-SLACK, -SLACK], [SLACK, -SLACK], [-SLACK, SLACK], [SLACK, SLACK]];
        Sample(corners.map(|[right, down]| Point::new(triangle, size, [x + right, y + down])))
    })
}

/// Where a random triangle's vertices go.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    Inside,
    BeyondTheScreen,
    FarBeyondTheScreen,
    ThroughNearAndFar,
    BehindTheEye,
    LevelWithTheEye,
}

impl Placement {
    pub const ALL: [Self; 6] = [
        Self::Inside,
        Self::BeyondTheScreen,
        Self::FarBeyondTheScreen,
        Self::ThroughNearAndFar,
        Self::BehindTheEye,
        Self::LevelWithTheEye,
    ];

    /// Each placement, with `seeds` seeds.
    pub fn cases(seeds: u64) -> impl Iterator<Item = (Self, u64)> {
        Self::ALL
            .into_iter()
            .flat_map(move |placement| (0..seeds).map(move |seed| (placement, seed)))
    }

    pub fn triangle(self, seed: u64) -> [Vertex; 3] {
        let mut random = Rng::with_seed(seed);
        let mut between = |low: f32, high: f32| low + random.f32() * (high - low);
        let mut triangle = array::from_fn(|corner| {
            let [x, y, z, w] =
                [between(-1.0, 1.0), between(-1.0, 1.0), between(0.0, 1.0), between(0.5, 4.0)];
            // A lens whose near plane is at w = 0.25 and whose far plane is at infinity.
            let lens = |w: f32| [x, y, w - 0.25, w];
            let position = match (self, corner) {
                (Self::BeyondTheScreen, _) => [x * w * 3.0, y * w * 3.0, z * w, w],
                (Self::FarBeyondTheScreen, 1..) => [x * w * 500.0, y * w * 500.0, z * w, w],
                (Self::ThroughNearAndFar, _) => [x * w, y * w, (z * 3.0 - 1.0) * w, w],
                (Self::BehindTheEye, 0) => lens(-w),
                (Self::BehindTheEye, 1) => lens(w - 2.0),
                (Self::LevelWithTheEye, 0) => lens(0.0),
                (Self::BehindTheEye | Self::LevelWithTheEye, _) => lens(w),
                _ => [x * w, y * w, z * w, w],
            };
            [position, array::from_fn(|_| between(0.1, 1.0))]
        });
        triangle.rotate_left(seed as usize % 3);
        triangle
    }
}
