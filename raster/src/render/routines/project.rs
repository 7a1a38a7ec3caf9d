//! From a primitive's vertices to its outline on the screen, a primitive to each lane. Culling and
//! set-up both start here, which is cheaper than keeping the result between them.

use softlane_jit::dsl::{self, Bool, Float, Int, Ptr, Uint, Word};
use wgpu_types::PrimitiveState;

use super::{Constants, Primitive, field, pixels::sample_offset};

/// Positions are fixed-point, with this many steps in a pixel.
pub const SUBPIXELS: i32 = 256;
/// Within it, no two positions are 2²³ apart, so edge functions fit in 32 bits across a tile.
pub const GUARD_BAND: [i32; 2] = [-8190 * SUBPIXELS, 24574 * SUBPIXELS];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Point,
    Line,
    Triangle,
}

impl Shape {
    pub fn vertices(self) -> usize {
        self as usize + 1
    }

    /// A point is drawn as a square, and a line as a rectangle.
    pub(super) fn edges(self) -> usize {
        if self == Self::Triangle { 3 } else { 4 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rasterization {
    pub(super) shape: Shape,
    /// The primitive itself is drawn, rather than its outline.
    pub(super) is_filled: bool,
    pub(super) clips_depth: bool,
    samples: u32,
}

impl Rasterization {
    pub fn new(shape: Shape, is_filled: bool, state: &PrimitiveState, samples: u32) -> Self {
        Self { shape, is_filled, clips_depth: !state.unclipped_depth, samples }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Vertex {
    pub clip: [Float; 4],
    pub inverse_w: Float,
    /// In subpixels, before it is snapped or clamped.
    pub exact: [Float; 2],
    pub snapped: [Int; 2],
    pub depth: Float,
}

pub(super) struct Projected {
    /// A [`Primitive`]'s words.
    pub words: [Uint; 4],
    pub vertices: Vec<Vertex>,
    pub corners: Vec<[Int; 2]>,
    /// Twice the area of the first three corners: positive if they go clockwise, and exact in sign.
    pub area: Float,
    pub front: Bool,
    /// The first and last pixels that may be covered.
    pub bounds: [[Int; 2]; 2],
}

/// `a * b - c * d` with Kahan's correction, so that the difference survives cancellation.
fn difference_of_products(a: Float, b: Float, c: Float, d: Float) -> Float {
    let product = (c * d).rounded();
    (a * b - product) - (c * d - product)
}

/// Reads the primitives from `first` on.
pub(super) fn project(
    state: Rasterization,
    constants: Ptr,
    vertices: Ptr,
    primitives: Ptr,
    first: Uint,
) -> Projected {
    let words: [Uint; 4] = primitives
        .at((first + dsl::lane()) * size_of::<Primitive>() as u32)
        .constant()
        .load_array();
    let [scale, center]: [[Float; 3]; 2] =
        [field!(constants, Constants, scale[..]), field!(constants, Constants, center[..])];
    let vertex = |&offset: &Uint| {
        let clip: [Float; 4] = vertices.at(offset).constant().load_array();
        let inverse_w = 1.0 / clip[3];
        let [x, y, depth] =
            [0, 1, 2].map(|axis| (clip[axis] * inverse_w).mul_add(scale[axis], center[axis]));
        let snapped =
            [x, y].map(|at| at.clamp(GUARD_BAND[0] as f32, GUARD_BAND[1] as f32).round_to_int());
        Vertex { clip, inverse_w, exact: [x, y], snapped, depth }
    };
    let vertices: Vec<Vertex> = words[..state.shape.vertices()].iter().map(vertex).collect();
    let corners = corners(&vertices);

    let side = |corner: usize, axis: usize| (corners[corner][axis] - corners[0][axis]).to_float();
    let area = difference_of_products(side(1, 0), side(2, 1), side(2, 0), side(1, 1));
    let front = match state.shape {
        Shape::Triangle => area.times_sign_of(field!(constants, Constants, winding)).gt(0.0),
        _ => words[3].cast::<Int>().ge(0),
    };

    let allowed: [[Int; 2]; 2] = [
        field!(constants, Constants, first_pixel[..]),
        field!(constants, Constants, last_pixel[..]),
    ];
    let [x, y] = [0, 1].map(|axis| {
        let along = || corners.iter().map(|corner| corner[axis]);
        let samples = || {
            (0..state.samples).map(|sample| {
                sample_offset(state.samples, sample.into())[axis] * (SUBPIXELS / 16) + SUBPIXELS / 2
            })
        };
        let extreme = |values: &mut dyn Iterator<Item = Int>, pick: fn(Int, Int) -> Int| {
            values.reduce(pick).expect("there are some")
        };
        let low = extreme(&mut along(), Int::min) - extreme(&mut samples(), Int::max);
        let high = extreme(&mut along(), Int::max) - extreme(&mut samples(), Int::min);
        [((low + (SUBPIXELS - 1)) >> 8).max(allowed[0][axis]), (high >> 8).min(allowed[1][axis])]
    });
    Projected { words, vertices, corners, area, front, bounds: [[x[0], y[0]], [x[1], y[1]]] }
}

fn corners(vertices: &[Vertex]) -> Vec<[Int; 2]> {
    const HALF: i32 = SUBPIXELS / 2;
    match *vertices {
        [Vertex { snapped: [x, y], .. }] => {
            [(-HALF, -HALF), (HALF, -HALF), (HALF, HALF), (-HALF, HALF)]
                .map(|(dx, dy)| [x + dx, y + dy])
                .into()
        }
        // A pixel wide, as Vulkan's strict lines are.
        [Vertex { snapped: from, .. }, Vertex { snapped: to, .. }] => {
            let along = [0, 1].map(|axis| (to[axis] - from[axis]).to_float());
            let scale = HALF as f32 / dsl::dot(&along, &along).sqrt().max(1.0);
            let across = [-along[1], along[0]].map(|part| (part * scale).round_to_int());
            let moved =
                |(end, sign): ([Int; 2], i32)| [0, 1].map(|axis| end[axis] + across[axis] * sign);
            [(from, -1), (to, -1), (to, 1), (from, 1)].map(moved).into()
        }
        _ => vertices.iter().map(|vertex| vertex.snapped).collect(),
    }
}
