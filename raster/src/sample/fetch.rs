//! Loads the texels around a position in one mip level.

use softlane_jit::dsl::{self, Bool, Float, Uint, Var};
use wgpu_types::AddressMode;

use super::{
    Image, SamplerRef,
    address::{Filtering, Taps},
    cube::Face,
};

/// A position in an image, for any of its levels.
#[derive(Clone)]
pub(super) struct Position {
    pub coordinate: Vec<Float>,
    /// In texels.
    pub offset: Vec<Float>,
    /// An array's layer, or a cube's first face.
    pub slice: Option<Uint>,
    pub face: Option<Face>,
}

pub(super) struct Footprint {
    /// One texel, or the corners of a line, a square or a box, with x changing fastest.
    pub corners: Vec<Corner>,
    /// For each axis that has two.
    pub weights: Vec<Uint>,
}

pub(super) struct Corner {
    pub words: Vec<Uint>,
    /// Where this doesn't hold, the border's colour stands in.
    pub inside: Option<Bool>,
}

impl Image {
    pub(super) fn footprint(
        self,
        sampler: SamplerRef,
        position: &Position,
        level: Uint,
        filtering: Filtering,
    ) -> Footprint {
        let mip = self.mip(level);
        let mode = |axis: usize| {
            if self.is_cube() { AddressMode::ClampToEdge } else { sampler.kind.address[axis] }
        };
        let taps = |(axis, &at): (usize, &Float)| {
            let at = position
                .offset
                .get(axis)
                .map_or(at, |&texels| at.rounded() + texels / mip.size[axis].to_float());
            Taps::new(at, mip.size[axis], mode(axis), filtering)
        };
        let taps: Vec<Taps> = position.coordinate.iter().enumerate().map(taps).collect();
        let is_linear = !matches!(filtering, Filtering::Nearest);
        let corners = 0..if is_linear { 1 << taps.len() } else { 1 };

        let start = position.slice.map_or(mip.offset, |slice| mip.offset + slice * mip.pitches[2]);
        let locate = |face: Option<Uint>, texel: &[Uint]| {
            let start = face.map_or(start, |face| start + face * mip.pitches[2]);
            texel.iter().zip(mip.pitches).rfold(start, |offset, (&at, pitch)| offset + at * pitch)
        };
        let chosen = |corner: usize| {
            taps.iter().enumerate().map(move |(axis, taps)| (axis, taps, corner >> axis & 1))
        };
        let locate_corner = |corner| {
            let texel: Vec<Uint> = chosen(corner).map(|(_, taps, tap)| taps.texels[tap]).collect();
            locate(position.face.map(Face::index), &texel)
        };
        let inside = |corner, which: &dyn Fn(usize) -> bool| {
            let checks = chosen(corner).filter(|&(axis, ..)| which(axis));
            checks.map(|(axis, taps, tap)| taps.is_inside(tap, mip.size[axis])).reduce(|a, b| a & b)
        };
        if let (true, [x, y]) = (self.prefetches, &taps[..]) {
            // Every other lane asks for the second row of its footprint.
            let row = (dsl::lane() ^ (dsl::lane() >> 1)) & 1;
            let below = [x.a_block_below(), y.a_block_below() + row];
            self.texels(locate(position.face.map(Face::index), &below)).prefetch();
        }
        let mut offsets: Vec<Uint> = corners.clone().map(locate_corner).collect();

        if let Some(face) = position.face.filter(|_| is_linear) {
            let on_face: Vec<Bool> =
                corners.clone().filter_map(|corner| inside(corner, &|_| true)).collect();
            let moved: Vec<Var<Uint>> = offsets.iter().copied().map(Var::new).collect();
            dsl::when(!(on_face[0] & on_face[3]).all(), || {
                for corner in corners.clone() {
                    let (face, texel) = face.across_seam(
                        [0, 1].map(|axis| taps[axis].unwrapped[corner >> axis & 1]),
                        mip.size[0],
                    );
                    moved[corner]
                        .set(on_face[corner].select(offsets[corner], locate(Some(face), &texel)));
                }
            });
            offsets = moved.into_iter().map(Var::get).collect();
        }

        let texels = if is_linear {
            self.read_pairs(&offsets)
        } else {
            vec![self.read(self.texels(offsets[0]).constant())]
        };
        let corner = |(corner, words)| Corner {
            words,
            inside: inside(corner, &|axis| mode(axis) == AddressMode::ClampToBorder),
        };
        Footprint {
            corners: corners.zip(texels).map(corner).collect(),
            weights: taps.iter().filter(|_| is_linear).map(|taps| taps.weight).collect(),
        }
    }

    /// Neighbours along x are nearly always neighbours in memory, so one load fetches both. Only a
    /// vector that touches an edge loads the second ones again.
    fn read_pairs(self, offsets: &[Uint]) -> Vec<Vec<Uint>> {
        let (bytes, words) = (self.kind.layout.bytes() as u32, self.kind.layout.words());
        let at = |offset| self.texels(offset).constant();
        let pairs =
            offsets.chunks(2).map(|pair| match bytes {
                // Two words load more quickly than one, lane by lane.
                1 | 2 => [0, 8 * bytes]
                    .map(|shift| vec![at(pair[0]).load_array::<Uint, 2>()[0] >> shift]),
                4 | 8 => [0, words]
                    .map(|first| at(pair[0]).load_words(2 * words)[first..][..words].to_vec()),
                _ => [pair[0], pair[1]].map(|offset| self.read(at(offset))),
            });
        let mut texels: Vec<Vec<Uint>> = pairs.flatten().collect();
        if bytes > 8 {
            return texels;
        }
        let seconds: Vec<Vec<Var<Uint>>> = texels[1..]
            .iter()
            .step_by(2)
            .map(|words| words.iter().copied().map(Var::new).collect())
            .collect();
        // Off a cube, all rows wrap alike.
        let rows = offsets.chunks(2).take(if self.is_cube() { 2 } else { 1 });
        let apart = rows.fold(Bool::from(false), |any, pair| any | pair[1].ne(pair[0] + bytes));
        dsl::when(apart.any(), || {
            for (second, pair) in seconds.iter().zip(offsets.chunks(2)) {
                let texel = at(pair[1]).seldom();
                (0..).zip(second).for_each(|(index, word)| word.set(texel.plus(4 * index).load()));
            }
        });
        for (texel, second) in texels[1..].iter_mut().step_by(2).zip(seconds) {
            *texel = second.into_iter().map(Var::get).collect();
        }
        texels
    }
}
