//! Decides, a vector of primitives at a time, which are dropped, which must be clipped, and which
//! tiles the rest may touch. It reads nothing but positions.

use softlane_jit::{
    dsl::{self, Bool, Ptr, Uint, Var, Word},
    ir::{Function, Lanes},
};

use super::{
    Constants, GUARD_BAND, Primitive, Rasterization, Shape, field,
    project::{Vertex, project},
};
use crate::render::TILE;

#[repr(C)]
pub struct CullArgs {
    pub constants: *const Constants,
    pub vertices: *const u8,
    pub primitives: *const Primitive,
    pub count: u32,
    /// Not zero if the primitives come from the clipper.
    pub clipped: u32,
    pub tiles: *mut [u8; 4],
    pub masks: *mut [u64; 3],
}

#[derive(Default)]
pub struct Verdicts {
    /// For each primitive: its first column and row of tiles, and its last.
    pub tiles: Vec<[u8; 4]>,
    /// For each vector: the primitives to bin, those to clip, and those that face the front.
    pub masks: Vec<[u64; 3]>,
}

pub(super) fn cull(state: Rasterization) -> Function {
    dsl::function("cull", Lanes::Fixed(16), |args| {
        let count: Uint = field!(args, CullArgs, count);
        let (tiles, masks): (Ptr, Ptr) =
            (field!(args, CullArgs, tiles), field!(args, CullArgs, masks));
        let may_cross = Uint::eq(field!(args, CullArgs, clipped), 0);
        let masks = Var::new(masks);
        dsl::for_range(0, count, dsl::lane_count(), |first| {
            let (constants, vertices) =
                (field!(args, CullArgs, constants), field!(args, CullArgs, vertices));
            let projected =
                project(state, constants, vertices, field!(args, CullArgs, primitives), first);
            let is_real = (first + dsl::lane()).lt(count);
            let inside = all(projected.vertices.iter().map(|vertex| is_inside(vertex, state)));
            let crossing = Var::new(is_real & may_cross & !inside);
            dsl::when(crossing.get().any(), || {
                crossing.set(crossing.get() & !all_beyond_one_plane(&projected.vertices, state))
            });

            let [low, high] = projected.bounds;
            let has_samples = projected.area.ne(0.0) & low[0].le(high[0]) & low[1].le(high[1]);
            let [front, back]: [Uint; 2] = field!(constants, Constants, is_culled[..]);
            let kept = projected.front.select(front, back).eq(0) | (state.shape != Shape::Triangle);
            let visible = is_real & (inside | !may_cross) & kept & (has_samples | !state.is_filled);

            let rectangle = (0..)
                .zip([low, high].concat())
                .map(|(byte, at): (u32, _)| (at.cast::<Uint>() / TILE) << (8 * byte));
            tiles
                .at((first + dsl::lane()) * 4)
                .store(rectangle.fold(Uint::from(0), |word, byte| word | byte));
            for (index, mask) in (0..).zip([visible, crossing.get(), projected.front]) {
                masks.get().at(8 * index).store(mask.ballot());
            }
            masks.update(|masks| masks.offset(size_of::<[u64; 3]>() as u64));
        });
    })
}

fn all(conditions: impl Iterator<Item = Bool>) -> Bool {
    conditions.fold(true.into(), |all, condition| all & condition)
}

/// False for NaN.
fn is_inside(vertex: &Vertex, state: Rasterization) -> Bool {
    let [_, _, z, w] = vertex.clip;
    let in_band =
        vertex.exact.map(|at| at.clamp(GUARD_BAND[0] as f32, GUARD_BAND[1] as f32).eq(at));
    let in_depth = if state.clips_depth { z.ge(0.0) & z.le(w) } else { z.abs().lt(f32::INFINITY) };
    in_band[0] & in_band[1] & in_depth & w.gt(0.0)
}

/// Most of what lies outside the frustum is dropped here, and never reaches the clipper.
fn all_beyond_one_plane(vertices: &[Vertex], state: Rasterization) -> Bool {
    let beyond = |&Vertex { clip: [x, y, z, w], .. }: &Vertex| {
        // Points and lines reach half a pixel further, so the sides leave a wide margin.
        let side = w * 2.0;
        let depth = [z.lt(0.0), z.gt(w)].map(|beyond| beyond & state.clips_depth);
        [w.le(0.0), x.gt(side), x.lt(-side), y.gt(side), y.lt(-side), depth[0], depth[1]]
    };
    let planes: Vec<_> = vertices.iter().map(beyond).collect();
    (0..7).fold(false.into(), |any, plane| any | all(planes.iter().map(|vertex| vertex[plane])))
}
