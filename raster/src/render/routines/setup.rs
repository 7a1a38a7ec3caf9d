//! Makes, a vector of primitives at a time, the equations that one tile needs.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use softlane_jit::{
    dsl::{self, Float, Int, Ptr, Uint, Word},
    ir::{Function, Lanes},
};
use wgpu_types::{DepthBiasState, TextureFormat};

use super::{
    Constants, Primitive, Rasterization, SUBPIXELS, Shape, field,
    project::{Projected, project},
};
use crate::render::TILE;

#[repr(C)]
pub struct SetupArgs {
    pub constants: *const Constants,
    pub vertices: *const u8,
    pub primitives: *const Primitive,
    pub count: u32,
    /// The tile's first pixel.
    pub origin: [u32; 2],
    pub records: *mut Record,
}

/// A primitive as a tile sees it. Positions are in pixels, from the centre of the tile's first.
/// Planes start at the first vertex, so their values don't depend on the tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Record {
    /// The first vertex: x, y, depth and 1/w.
    pub(super) anchor: [f32; 4],
    /// Along x and y: depth, and then 1/w.
    pub(super) slopes: [f32; 4],
    /// Along x and y: the second vertex's weight over its w, and then the third's.
    pub(super) weights: [f32; 4],
    pub(super) primitive: Primitive,
    /// The pixels that may be covered.
    pub(super) first: [i32; 2],
    pub size: [i32; 2],
    /// `[a, b, c, rest]`: a pixel's centre is inside if `a x + b y + c` isn't negative. `rest` is
    /// what was rounded off `c`, in 256ths.
    pub(super) edges: [[i32; 4]; 4],
}

pub(super) fn setup(
    state: Rasterization,
    bias: Option<(DepthBiasState, TextureFormat)>,
) -> Function {
    dsl::function("setup", Lanes::Fixed(16), |args| {
        let origin: [Int; 2] = field!(args, SetupArgs, origin[..]);
        let center = origin.map(|at| at * SUBPIXELS + SUBPIXELS / 2);
        let (records, count): (Ptr, Uint) =
            (field!(args, SetupArgs, records), field!(args, SetupArgs, count));
        dsl::for_range(0, count, dsl::lane_count(), |first| {
            let (constants, vertices) =
                (field!(args, SetupArgs, constants), field!(args, SetupArgs, vertices));
            let projected =
                project(state, constants, vertices, field!(args, SetupArgs, primitives), first);
            let record = records.at((first + dsl::lane()) * size_of::<Record>() as u32);
            let part = |offset: usize| record.plus(offset as u32);

            let [low, high] = projected.bounds;
            let first = [0, 1].map(|axis| (low[axis] - origin[axis]).max(0));
            let size =
                [0, 1].map(|axis| (high[axis] - origin[axis] + 1).min(TILE as i32) - first[axis]);
            part(offset_of!(Record, first)).store_words(&[first, size].concat());

            let [a, b, c, tag] = projected.words;
            let tag =
                (tag & Primitive::INDEX) | projected.front.select(Uint::from(0), Primitive::BACK);
            part(offset_of!(Record, primitive)).store_words(&[a, b, c, tag]);

            let (corners, clockwise) = (&projected.corners, projected.area.gt(0.0));
            for (index, &from) in corners.iter().enumerate() {
                let to = corners[(index + 1) % corners.len()];
                let normal =
                    [from[1] - to[1], to[0] - from[0]].map(|part| clockwise.select(part, -part));
                part(offset_of!(Record, edges) + 16 * index)
                    .store_words(&edge(normal, [0, 1].map(|axis| center[axis] - from[axis])));
            }

            let (vertices, gradients) = (&projected.vertices, gradients(&projected, state.shape));
            let vertex = |index: usize| vertices[index.min(vertices.len() - 1)];
            let slopes = |value: &dyn Fn(usize) -> Float| {
                [0, 1].map(|axis| {
                    (value(1) - value(0)) * gradients[0][axis]
                        + (value(2) - value(0)) * gradients[1][axis]
                })
            };
            let depth_slopes = slopes(&|index| vertex(index).depth);
            part(offset_of!(Record, slopes))
                .store_words(&[depth_slopes, slopes(&|index| vertex(index).inverse_w)].concat());
            let weights = [1, 2]
                .map(|index| gradients[index - 1].map(|slope| slope * vertex(index).inverse_w));
            part(offset_of!(Record, weights)).store_words(&weights.concat());

            let [x, y] = [0, 1]
                .map(|axis| (vertex(0).snapped[axis] - center[axis]).to_float() / SUBPIXELS as f32);
            let depth = bias.map_or(vertex(0).depth, |(bias, format)| {
                vertex(0).depth + depth_bias(bias, format, &projected, depth_slopes)
            });
            part(offset_of!(Record, anchor)).store_words(&[x, y, depth, vertex(0).inverse_w]);
        });
    })
}

/// The edge with this inward normal, where the tile's first pixel is `offset` from a point on it.
fn edge(normal: [Int; 2], offset: [Int; 2]) -> [Int; 4] {
    // A centre that lies on a top or a left edge is inside, and on any other, outside.
    let is_top_left = normal[0].gt(0) | (normal[0].eq(0) & normal[1].gt(0));
    // The product needs 47 bits, so it is taken in parts. They wrap, and still add up if it is small.
    let [(high_x, low_x), (high_y, low_y)] = [0, 1].map(|axis| {
        let (normal, offset) = (normal[axis], offset[axis]);
        (normal * (offset >> 8) + (normal >> 8) * (offset & 255), (normal & 255) * (offset & 255))
    });
    let low = low_x + low_y + is_top_left.select(Int::from(0), -1);
    let exact = high_x + high_y + (low >> 8);
    // If it is large, no pixel of the tile can change its sign, and any large number will do.
    const FAR: f32 = (1u64 << 38) as f32;
    let estimate = dsl::dot(&normal.map(Int::to_float), &offset.map(Int::to_float));
    let far = estimate.gt(0.0).select(Int::from(1 << 30), -(1 << 30));
    [normal[0], normal[1], estimate.abs().gt(FAR).select(far, exact), low & 255]
}

/// How the second and the third vertex's weights change for a pixel along x and y.
fn gradients(projected: &Projected, shape: Shape) -> [[Float; 2]; 2] {
    let vertices = &projected.vertices;
    let side = |vertex: usize| {
        [0, 1].map(|axis| (vertices[vertex].snapped[axis] - vertices[0].snapped[axis]).to_float())
    };
    let none = [Float::from(0.0); 2];
    match shape {
        Shape::Point => [none; 2],
        Shape::Line => {
            let scale = SUBPIXELS as f32 / dsl::dot(&side(1), &side(1));
            [side(1).map(|part| (part * scale).rounded()), none]
        }
        Shape::Triangle => {
            let (scale, [x1, y1], [x2, y2]) = (SUBPIXELS as f32 / projected.area, side(1), side(2));
            [[y2, -x2], [-y1, x1]].map(|gradient| gradient.map(|part| (part * scale).rounded()))
        }
    }
}

fn depth_bias(
    bias: DepthBiasState,
    format: TextureFormat,
    projected: &Projected,
    slopes: [Float; 2],
) -> Float {
    // The least difference that the format is sure to keep.
    let step = match format {
        TextureFormat::Depth16Unorm => Float::from(1.0 / 65535.0),
        TextureFormat::Depth24Plus | TextureFormat::Depth24PlusStencil8 => {
            Float::from(2f32.powi(-24))
        }
        _ => {
            let deepest = projected
                .vertices
                .iter()
                .fold(Float::from(0.0), |most, vertex| vertex.depth.abs().max(most));
            (deepest.cast::<Uint>() & 0x7f80_0000).cast::<Float>() * 2f32.powi(-23)
        }
    };
    let sum = slopes[0].abs().max(slopes[1].abs()) * bias.slope_scale + step * bias.constant as f32;
    match bias.clamp {
        limit if limit > 0.0 => sum.min(limit),
        limit if limit < 0.0 => sum.max(limit),
        _ => sum,
    }
}
