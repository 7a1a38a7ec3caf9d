//! The code that runs per vertex, per primitive and per pixel, and the data that it shares with
//! the Rust that calls it.

mod blend;
mod cull;
mod depth;
mod fragment;
mod interpolate;
pub(super) mod pixels;
mod project;
mod resolve;
mod scan;
mod setup;
mod swizzle;
mod vertex;

use bytemuck::{Pod, Zeroable};
use softlane_jit::ir::Function;
use wgpu_types::{DepthBiasState, TextureFormat};

pub(super) use self::{
    blend::blends,
    cull::{CullArgs, Verdicts},
    depth::Tests,
    fragment::{FragmentArgs, Packing, Quad, fragment},
    project::{GUARD_BAND, Rasterization, SUBPIXELS, Shape},
    resolve::ResolveArgs,
    scan::{Header, ScanArgs},
    setup::{Record, SetupArgs},
    swizzle::{Swizzle, SwizzleArgs},
    vertex::{VertexArgs, vertex},
};
use crate::format::Layout;

/// The blocks of 8x8 pixels in a tile.
pub(super) const BLOCKS: usize = 64;

/// Reads a field of the `repr(C)` structure that a pointer points at.
macro_rules! field {
    ($pointer:expr, $type:ty, $field:ident) => {
        $pointer.field(std::mem::offset_of!($type, $field))
    };
    ($pointer:expr, $type:ty, $field:ident[..]) => {
        std::array::from_fn(|index| $pointer.field(std::mem::offset_of!($type, $field) + 4 * index))
    };
}
use field;

/// A routine that depends on no shader, with all that it does depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Shared {
    Cull(Rasterization),
    Setup(Rasterization, Option<(DepthBiasState, TextureFormat)>),
    Scan { shape: Shape, samples: u32, mask: u8, tests: Option<Tests>, large: bool },
    Resolve(Layout, u32),
    Swizzle(Swizzle),
}

impl Shared {
    /// What nearly every program that draws will need.
    pub(crate) fn usual() -> [Self; 3] {
        let triangles = Rasterization::new(Shape::Triangle, true, &Default::default(), 1);
        let to_rgba8 = Swizzle { texel_bytes: 4, samples: 1, to_texture: true };
        [Self::Cull(triangles), Self::Setup(triangles, None), Self::Swizzle(to_rgba8)]
    }

    pub(crate) fn write(&self) -> Function {
        match *self {
            Self::Cull(rasterization) => cull::cull(rasterization),
            Self::Setup(rasterization, bias) => setup::setup(rasterization, bias),
            Self::Scan { shape, samples, mask, ref tests, large } => {
                scan::scan(shape, samples, mask, tests.as_ref(), large)
            }
            Self::Swizzle(swizzle) => swizzle::swizzle(swizzle),
            Self::Resolve(layout, samples) => resolve::resolve(layout, samples),
        }
    }
}

/// The state that changes without a change of code.
#[repr(C)]
pub(super) struct Constants {
    /// From normalised coordinates to subpixels and depth.
    pub scale: [f32; 3],
    pub center: [f32; 3],
    pub depth_range: [f32; 2],
    /// What is inside both the viewport and the scissor.
    pub first_pixel: [i32; 2],
    pub last_pixel: [i32; 2],
    pub blend_constant: [f32; 4],
    pub stencil_reference: u32,
    /// Positive if triangles that go clockwise face the front.
    pub winding: f32,
    /// Not zero to drop the triangles that face the front, and those that face the back.
    pub is_culled: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Primitive {
    /// Offsets in the arena, the provoking vertex first. Points and lines repeat their last.
    pub vertices: [u32; 3],
    /// The primitive's index in its draw, under four flags.
    pub tag: u32,
}

impl Primitive {
    const INDEX: u32 = (1 << 28) - 1;
    /// For each edge that only clipping made, a bit from here up.
    const HIDDEN_EDGE: u32 = 1 << 28;
    const BACK: u32 = 1 << 31;

    pub fn new(vertices: [u32; 3], index: u32) -> Self {
        Self { vertices, tag: index & Self::INDEX }
    }

    /// Points and lines face the front, unless they outline a triangle that doesn't.
    pub fn facing(self, front: bool) -> Self {
        Self { tag: self.tag | if front { 0 } else { Self::BACK }, ..self }
    }

    pub fn showing_edges(self, shown: [bool; 3]) -> Self {
        let hidden = shown.iter().rfold(0, |bits, &shown| bits << 1 | u32::from(!shown));
        Self { tag: self.tag | (hidden * Self::HIDDEN_EDGE), ..self }
    }

    pub fn hides_edge(self, edge: u32) -> bool {
        self.tag & Self::HIDDEN_EDGE << edge != 0
    }
}
