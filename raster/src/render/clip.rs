//! Clips the few primitives that cross the near or far plane, or leave the guard band.
//!
//! A new vertex is always computed from the inner end of its edge, so two triangles that share the
//! edge get the same one, and no crack opens.

use naga::Interpolation;

use super::{
    arena::{Arena, Full, Slab},
    pass::State,
    routines::{GUARD_BAND, Primitive, SUBPIXELS, Shape},
};

/// Vertices are kept this far in front of the eye, so that they can be projected.
const LEAST_W: f64 = 1e-30;

/// A vertex, and how it is mixed from the primitive's own.
#[derive(Clone, Copy)]
struct Corner {
    position: [f64; 4],
    weights: [f64; 3],
}

#[derive(Default)]
pub(super) struct Clipper {
    polygon: Vec<Corner>,
    previous: Vec<Corner>,
}

fn read(arena: &Arena, vertex: u32, words: usize) -> &[u32] {
    // SAFETY: this thread shaded the vertex, and nothing writes it again during the round.
    bytemuck::cast_slice(unsafe { arena.memory.bytes(vertex as usize, 4 * words) })
}

fn float(word: u32) -> f64 {
    f32::from_bits(word).into()
}

impl Clipper {
    /// The pieces that are left, on new vertices.
    pub fn clip(
        &mut self,
        primitive: Primitive,
        shape: Shape,
        state: &State,
        arena: &Arena,
        slab: &mut Slab,
    ) -> Result<Vec<Primitive>, Full> {
        self.start(primitive, shape, arena);
        if self.polygon.iter().any(|corner| !corner.position.iter().all(|value| value.is_finite()))
        {
            return Ok(Vec::new());
        }
        for plane in planes(state) {
            self.cut(plane, shape);
        }
        let vertices = self.write(primitive, state, arena, slab)?;
        Ok(match (shape, &vertices[..]) {
            (Shape::Triangle, [first, rest @ ..]) => {
                let last = rest.len().saturating_sub(1);
                let piece = |(index, pair): (usize, &[u32])| {
                    let shown = [index == 0, true, index + 1 == last];
                    Primitive { vertices: [*first, pair[0], pair[1]], ..primitive }
                        .showing_edges(shown)
                };
                rest.windows(2).enumerate().map(piece).collect()
            }
            (Shape::Line, &[from, to]) => vec![Primitive { vertices: [from, to, to], ..primitive }],
            (Shape::Point, &[point]) => vec![Primitive { vertices: [point; 3], ..primitive }],
            _ => Vec::new(),
        })
    }

    /// Copies of a triangle's vertices that all have the first one's flat values.
    pub fn share_flat_values(
        &mut self,
        triangle: Primitive,
        state: &State,
        arena: &Arena,
        slab: &mut Slab,
    ) -> Result<[u32; 3], Full> {
        self.start(triangle, Shape::Triangle, arena);
        let vertices = self.write(triangle, state, arena, slab)?;
        Ok([vertices[0], vertices[1], vertices[2]])
    }

    fn start(&mut self, primitive: Primitive, shape: Shape, arena: &Arena) {
        self.polygon.clear();
        self.polygon.extend((0..shape.vertices()).map(|index| {
            let words = read(arena, primitive.vertices[index], 4);
            Corner {
                position: std::array::from_fn(|axis| float(words[axis])),
                weights: std::array::from_fn(|other| f64::from(other == index)),
            }
        }));
    }

    /// Keeps what has `plane · (x, y, z, w, 1) >= 0`.
    fn cut(&mut self, plane: [f64; 5], shape: Shape) {
        let distance = |corner: &Corner| {
            corner.position.iter().zip(plane).map(|(value, factor)| value * factor).sum::<f64>()
                + plane[4]
        };
        std::mem::swap(&mut self.polygon, &mut self.previous);
        self.polygon.clear();
        for (index, from) in self.previous.iter().enumerate() {
            let is_inside = distance(from) >= 0.0;
            self.polygon.extend(is_inside.then_some(*from));
            let to = self
                .previous
                .get(index + 1)
                .or(self.previous.first().filter(|_| shape == Shape::Triangle));
            if let Some(to) = to.filter(|to| (distance(to) >= 0.0) != is_inside) {
                let (inner, outer) = if is_inside { (from, to) } else { (to, from) };
                let share = distance(inner) / (distance(inner) - distance(outer));
                let mix = |inner: f64, outer: f64| inner + (outer - inner) * share;
                self.polygon.push(Corner {
                    position: std::array::from_fn(|at| mix(inner.position[at], outer.position[at])),
                    weights: std::array::from_fn(|at| mix(inner.weights[at], outer.weights[at])),
                });
            }
        }
    }

    fn write(
        &self,
        primitive: Primitive,
        state: &State,
        arena: &Arena,
        slab: &mut Slab,
    ) -> Result<Vec<u32>, Full> {
        let words = state.pipeline.vertex_words;
        let originals = primitive.vertices.map(|vertex| read(arena, vertex, words));
        let write = |corner: &Corner| {
            let offset = arena.allocate(slab, 4 * words, 0)?;
            // SAFETY: the bytes were just allocated.
            let vertex: &mut [u32] =
                bytemuck::cast_slice_mut(unsafe { arena.memory.bytes_mut(offset, 4 * words) });
            vertex[..4].copy_from_slice(&corner.position.map(|value| (value as f32).to_bits()));
            let on_screen = std::array::from_fn(|at| {
                corner.weights[at] * float(originals[at][3]) / corner.position[3]
            });
            for varying in &state.pipeline.varyings {
                let weights = if varying.interpolation == Interpolation::Linear {
                    on_screen
                } else {
                    corner.weights
                };
                for word in varying.words.clone() {
                    let [a, b, c] = originals.map(|original| float(original[word]));
                    vertex[word] = match varying.interpolation {
                        Interpolation::Flat => originals[0][word],
                        _ => ((a + (b - a) * weights[1] + (c - a) * weights[2]) as f32).to_bits(),
                    };
                }
            }
            Ok(offset as u32)
        };
        self.polygon.iter().map(write).collect()
    }
}

fn planes(state: &State) -> impl Iterator<Item = [f64; 5]> {
    let depth = [[0.0, 0.0, 1.0, 0.0, 0.0], [0.0, 0.0, -1.0, 1.0, 0.0]];
    let depth = depth.into_iter().filter(|_| !state.pipeline.state.primitive.unclipped_depth);
    let side = |(axis, limit, sign): (usize, i32, f64)| {
        let mut plane = [0.0; 5];
        // A pixel inside the band, so that rounding can't take a vertex back out.
        let limit = f64::from(limit) + sign * f64::from(SUBPIXELS);
        plane[axis] = sign * f64::from(state.constants.scale[axis]);
        plane[3] = sign * (f64::from(state.constants.center[axis]) - limit);
        plane
    };
    let sides = [0, 1]
        .into_iter()
        .flat_map(|axis| [(axis, GUARD_BAND[0], 1.0), (axis, GUARD_BAND[1], -1.0)]);
    depth.chain(sides.map(side)).chain([[0.0, 0.0, 0.0, 1.0, -LEAST_W]])
}
