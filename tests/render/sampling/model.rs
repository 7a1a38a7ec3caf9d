//! Vulkan's texel filtering in f64, with weights rounded to 8 bits. Where rounding in f32 could tip
//! a decision, it takes both ways, so its answer is a range.

use std::array;

use wgpu::{AddressMode::*, FilterMode, MipmapFilterMode, SamplerBorderColor, SamplerDescriptor};

use super::case::{Function, Lookup};
use crate::checks::passes;

/// The least and the most of each channel.
pub type Range = [[f64; 2]; 4];

/// How far either way f32 may stray, in texels or levels.
const DOUBT: [f64; 2] = [-3e-4, 3e-4];

/// For each face: the axis and the sign of its normal, then of s, then of t.
const FACES: [[(usize, f64); 3]; 6] = [
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, -1.0), (2, 1.0), (1, -1.0)],
    [(1, 1.0), (0, 1.0), (2, 1.0)],
    [(1, -1.0), (0, 1.0), (2, -1.0)],
    [(2, 1.0), (0, 1.0), (1, -1.0)],
    [(2, -1.0), (0, -1.0), (1, -1.0)],
];

pub struct Level {
    /// The last counts layers, unless the texture is 3D.
    pub size: [i64; 3],
    pub texels: Vec<[f64; 4]>,
}

/// What a view shows, and how it is sampled.
pub struct Sampling<'a> {
    pub levels: &'a [Level],
    pub axes: usize,
    pub is_cube: bool,
    pub channels: usize,
    pub clamps_reference: bool,
    pub sampler: &'a SamplerDescriptor<'a>,
    pub offset: [i32; 3],
}

#[derive(Clone, Copy)]
struct Place {
    coordinate: [f64; 3],
    layer: i64,
    face: usize,
    reference: f64,
}

fn union(ranges: impl IntoIterator<Item = Range>) -> Range {
    let both =
        |a: Range, b: Range| array::from_fn(|at| [a[at][0].min(b[at][0]), a[at][1].max(b[at][1])]);
    ranges.into_iter().reduce(both).unwrap()
}

fn sum(terms: impl IntoIterator<Item = (f64, Range)>) -> Range {
    terms.into_iter().fold([[0.0; 2]; 4], |sum, (weight, range)| {
        array::from_fn(|at| [0, 1].map(|end| sum[at][end] + weight * range[at][end]))
    })
}

/// The whole number below `at`, and the way from there to the next in 256ths.
fn split(at: f64) -> (i64, f64) {
    let rounded = (at * 256.0).round() / 256.0;
    (rounded.floor() as i64, rounded - rounded.floor())
}

fn on_face(face: usize, vector: [f64; 3]) -> [f64; 3] {
    FACES[face].map(|(axis, sign)| vector[axis] * sign)
}

/// The face that a direction points at, and where on it.
fn project(direction: [f64; 3]) -> (usize, [f64; 3]) {
    let outward = |&face: &usize| on_face(face, direction)[0];
    let face = (0..6).max_by(|a, b| outward(a).total_cmp(&outward(b))).unwrap();
    let [out, s, t] = on_face(face, direction);
    (face, [0.5 + 0.5 * s / out, 0.5 + 0.5 * t / out, 0.0])
}

/// The texel that lands at `at` when the cube is unfolded around `face`.
fn fold(face: usize, at: [i64; 2], size: i64) -> (usize, [i64; 2]) {
    let [s, t] = at.map(|at| (2 * at + 1) as f64 / size as f64 - 1.0);
    let local =
        [1.0 - (s.abs().max(t.abs()) - 1.0).max(0.0), s.clamp(-1.0, 1.0), t.clamp(-1.0, 1.0)];
    let mut direction = [0.0; 3];
    FACES[face].iter().zip(local).for_each(|(&(axis, sign), part)| direction[axis] = part * sign);
    let (face, coordinate) = project(direction);
    (face, [0, 1].map(|axis| (coordinate[axis] * size as f64) as i64))
}

impl Sampling<'_> {
    pub fn evaluate(&self, function: Function, lookup: &Lookup) -> Range {
        let wide = |vector: [f32; 4]| [0, 1, 2].map(|axis| f64::from(vector[axis]));
        let (given, size) = (wide(lookup.coordinate), self.levels[0].size);
        let (face, mut coordinate) = if self.is_cube { project(given) } else { (0, given) };
        if function == Function::ClampToEdge {
            let margin = size.map(|side| 0.5 / side as f64);
            coordinate = array::from_fn(|at| coordinate[at].clamp(margin[at], 1.0 - margin[at]));
        }
        let faces = if self.is_cube { 6 } else { 1 };
        let layer = i64::from(lookup.layer).clamp(0, size[2] / faces - 1) * faces;
        let reference = f64::from(lookup.reference);
        let reference = if self.clamps_reference { reference.clamp(0.0, 1.0) } else { reference };
        let place = Place { coordinate, layer, face, reference };

        let sides = lookup.sides.map(wide).map(|side| match self.is_cube {
            false => side,
            true => {
                let (at, by) = (on_face(face, given), on_face(face, side));
                let rate = |axis: usize| 0.5 * (by[axis] - at[axis] * by[0] / at[0]) / at[0];
                [rate(1), rate(2), 0.0]
            }
        });
        union(DOUBT.map(|doubt| match function {
            Function::Gather(channel) => self.gather(place, channel),
            Function::GatherCompare => self.gather(place, 0),
            Function::CompareLevel | Function::ClampToEdge => self.at_level(place, 0.0, doubt),
            Function::Level => self.at_level(place, lookup.level.into(), doubt),
            Function::Bias => self.stretched(place, sides, lookup.level.into(), doubt),
            Function::Sample | Function::Grad | Function::Compare => {
                self.stretched(place, sides, 0.0, doubt)
            }
        }))
    }

    /// Anisotropy is as docs/webgpu.md has it.
    fn stretched(&self, place: Place, sides: [[f64; 3]; 2], bias: f64, doubt: f64) -> Range {
        let size = self.levels[0].size;
        let length = |side: [f64; 3]| {
            (0..self.axes).map(|axis| (side[axis] * size[axis] as f64).powi(2)).sum::<f64>().sqrt()
        };
        let [x, y] = sides;
        let [long, short] = if length(x) >= length(y) { [x, y] } else { [y, x] };
        let ratio = length(long) / length(short).max(1.0);
        let probes =
            (ratio - 1.0 / 64.0 + doubt).ceil().clamp(1.0, self.sampler.anisotropy_clamp.into());
        let level = (length(long) / probes).log2() + bias;
        sum((0..probes as u32).map(|probe| {
            let along = (f64::from(probe) + 0.5) / probes - 0.5;
            let coordinate = array::from_fn(|axis| place.coordinate[axis] + along * long[axis]);
            let ranges =
                DOUBT.map(|doubt| self.at_level(Place { coordinate, ..place }, level, doubt));
            (1.0 / probes, union(ranges))
        }))
    }

    fn at_level(&self, place: Place, level: f64, doubt: f64) -> Range {
        let SamplerDescriptor { lod_min_clamp, lod_max_clamp, .. } = *self.sampler;
        // Whole levels are given, not computed.
        let level = if level.fract() == 0.0 { level } else { level + doubt };
        let level = level.clamp(lod_min_clamp.into(), lod_max_clamp.into());
        let filter = if level > 0.0 { self.sampler.min_filter } else { self.sampler.mag_filter };
        let last = self.levels.len() - 1;
        let from = |index: usize| self.filtered(&self.levels[index.min(last)], place, filter);
        if self.sampler.mipmap_filter == MipmapFilterMode::Nearest {
            return from(((level + 0.5).ceil() - 1.0) as usize);
        }
        let (first, share) = split(level);
        sum([(1.0 - share, from(first as usize)), (share, from(first as usize + 1))])
    }

    /// Every position in texels that f32 may arrive at.
    fn positions(&self, level: &Level, place: Place) -> impl Iterator<Item = [f64; 3]> {
        (0..1 << self.axes).map(move |choice: usize| {
            array::from_fn(|axis| {
                let exact = place.coordinate[axis] * level.size[axis] as f64;
                exact + f64::from(self.offset[axis]) + DOUBT[choice >> axis & 1]
            })
        })
    }

    fn filtered(&self, level: &Level, place: Place, filter: FilterMode) -> Range {
        union(self.positions(level, place).map(|mut position| {
            if self.is_cube {
                // Probes that leave their face stay within half a texel of it.
                let (side, reach) =
                    (level.size[0] as f64, f64::from(filter == FilterMode::Linear) / 2.0);
                position = position.map(|at| at.clamp(-reach, side + reach - 1.0 / 256.0));
            }
            if filter == FilterMode::Nearest {
                return self.texel(level, place, position.map(|at| at.floor() as i64));
            }
            let parts = position.map(|at| split(at - 0.5));
            sum((0..1 << self.axes).map(|corner: i64| {
                let share = |axis: usize| {
                    if corner >> axis & 1 == 1 { parts[axis].1 } else { 1.0 - parts[axis].1 }
                };
                let at = array::from_fn(|axis| parts[axis].0 + (corner >> axis & 1));
                ((0..self.axes).map(share).product(), self.texel(level, place, at))
            }))
        }))
    }

    fn gather(&self, place: Place, channel: usize) -> Range {
        let level = &self.levels[0];
        union(self.positions(level, place).map(|position| {
            let [x, y, _] = position.map(|at| split(at - 0.5).0);
            let corners = [[x, y + 1, 0], [x + 1, y + 1, 0], [x + 1, y, 0], [x, y, 0]];
            corners.map(|at| self.texel(level, place, at)[channel])
        }))
    }

    fn texel(&self, level: &Level, place: Place, at: [i64; 3]) -> Range {
        let [width, height, _] = level.size;
        let stored = |[x, y, z]: [i64; 3]| level.texels[((z * height + y) * width + x) as usize];
        let finish = |mut texel: [f64; 4]| {
            if let Some(compare) = self.sampler.compare {
                texel[0] = passes(compare, place.reference, texel[0]).into();
            }
            texel.map(|value| [value; 2])
        };
        if self.is_cube {
            // Only three texels meet at a corner, and any of them may stand for the fourth.
            let ([x, y, _], [near_x, near_y, _]) = (at, at.map(|at| at.clamp(0, width - 1)));
            let is_corner = x != near_x && y != near_y;
            let choices =
                if is_corner { [[x, near_y], [near_x, y], [near_x, near_y]] } else { [[x, y]; 3] };
            return union(choices.map(|at| {
                let (face, [x, y]) = fold(place.face, at, width);
                finish(stored([x, y, place.layer + face as i64]))
            }));
        }
        let SamplerDescriptor { address_mode_u, address_mode_v, address_mode_w, .. } =
            *self.sampler;
        let mut inside = [0, 0, place.layer];
        for (axis, mode) in
            [address_mode_u, address_mode_v, address_mode_w][..self.axes].iter().enumerate()
        {
            let (at, size) = (at[axis], level.size[axis]);
            inside[axis] = match mode {
                Repeat => at.rem_euclid(size),
                MirrorRepeat => at.rem_euclid(2 * size).min((-1 - at).rem_euclid(2 * size)),
                ClampToBorder if !(0..size).contains(&at) => return finish(self.border()),
                ClampToEdge | ClampToBorder => at.clamp(0, size - 1),
            };
        }
        finish(stored(inside))
    }

    /// It replaces only the channels that the format has.
    fn border(&self) -> [f64; 4] {
        let color = match self.sampler.border_color.unwrap() {
            SamplerBorderColor::OpaqueWhite => [1.0; 4],
            SamplerBorderColor::OpaqueBlack => [0.0, 0.0, 0.0, 1.0],
            SamplerBorderColor::TransparentBlack | SamplerBorderColor::Zero => [0.0; 4],
        };
        array::from_fn(|at| if at < self.channels { color[at] } else { f64::from(at == 3) })
    }
}
