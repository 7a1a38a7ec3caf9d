//! Loads the texels around a position in one mip level.

use softlane_jit::dsl::{self, Bool, Float, Uint, Var};
use wgpu_types::AddressMode;

use super::{
    Image, SamplerRef,
    address::{Filtering, Taps},
    cube::Face,
    image::Mip,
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

/// A position in one level, and the texels around it.
pub(super) struct Footprint {
    image: Image,
    mip: Mip,
    /// Where the layer starts, or a cube's first face.
    start: Uint,
    face: Option<Face>,
    taps: Vec<Taps>,
}

pub(super) struct Corner {
    pub words: Vec<Uint>,
    /// Where this doesn't hold, the border's colour stands in.
    pub inside: Option<Bool>,
}

impl Footprint {
    /// `is_finite` says that a texel with no weight has no effect.
    pub fn new(
        image: Image,
        sampler: SamplerRef,
        position: &Position,
        level: Uint,
        filtering: Filtering,
        is_finite: bool,
    ) -> Self {
        let mip = image.mip(level);
        let taps = |(axis, &at): (usize, &Float)| {
            let (size, offset) = (mip.size[axis], position.offset.get(axis));
            let at = offset.map_or(at, |&texels| at.rounded() + texels / size.to_float());
            match image.is_cube() {
                true => Taps::new(at, size, AddressMode::ClampToEdge, filtering, false),
                false => Taps::new(at, size, sampler.kind.address[axis], filtering, is_finite),
            }
        };
        let footprint = Self {
            image,
            mip,
            start: position.slice.map_or(mip.offset, |slice| mip.offset + slice * mip.pitches[2]),
            face: position.face,
            taps: position.coordinate.iter().enumerate().map(taps).collect(),
        };
        if let (true, [x, y]) = (image.prefetches, &footprint.taps[..]) {
            // Every other lane asks for the second row of its footprint.
            let row = ((dsl::lane() ^ (dsl::lane() >> 1)) & 1).to_float();
            let below = [x.a_block_below((-0.5).into()), y.a_block_below(row - 0.5)];
            image.texels(footprint.locate(position.face.map(Face::index), &below)).prefetch();
        }
        footprint
    }

    /// The share of the second texel along each axis.
    pub fn weights(&self) -> Vec<Uint> {
        self.taps.iter().map(|taps| taps.weight()).collect()
    }

    /// Where the first corner is all that counts. Never on a cube, where it may be across a seam.
    pub fn is_centred(&self) -> Bool {
        self.weights().into_iter().fold(Uint::from(0), |any, weight| any | weight).eq(0)
            & self.face.is_none()
    }

    /// The first corner alone.
    pub fn first(&self, seldom: bool) -> Corner {
        let texel = self.image.texels(self.offset(0)).constant();
        self.corner(0, self.image.read(if seldom { texel.seldom() } else { texel }))
    }

    /// The corners of a line, a square or a box, with x changing fastest.
    pub fn corners(&self) -> Vec<Corner> {
        let mut offsets: Vec<Uint> =
            (0..1 << self.taps.len()).map(|corner| self.offset(corner)).collect();
        if let Some(face) = self.face {
            offsets = self.across_seams(face, &offsets);
        }
        let texels = self.read_pairs(&offsets).into_iter().enumerate();
        texels.map(|(corner, words)| self.corner(corner, words)).collect()
    }

    /// Each axis, with which of its two texels a corner has.
    fn sides(&self, corner: usize) -> impl Iterator<Item = (Taps, usize)> {
        self.taps.iter().enumerate().map(move |(axis, &taps)| (taps, corner >> axis & 1))
    }

    fn locate(&self, face: Option<Uint>, texel: &[Uint]) -> Uint {
        let pitches = self.mip.pitches;
        let start = face.map_or(self.start, |face| self.start + face * pitches[2]);
        texel.iter().zip(pitches).rfold(start, |offset, (&at, pitch)| offset + at * pitch)
    }

    fn offset(&self, corner: usize) -> Uint {
        let texel: Vec<Uint> = self.sides(corner).map(|(taps, tap)| taps.texel(tap)).collect();
        self.locate(self.face.map(Face::index), &texel)
    }

    /// Whether a corner is inside along the axes that have `mode`, if any has.
    fn is_inside(&self, corner: usize, mode: AddressMode) -> Option<Bool> {
        let sides = self.sides(corner).filter(|(taps, _)| taps.mode == mode);
        sides.map(|(taps, tap)| taps.is_inside(tap)).reduce(|a, b| a & b)
    }

    fn corner(&self, corner: usize, words: Vec<Uint>) -> Corner {
        Corner { words, inside: self.is_inside(corner, AddressMode::ClampToBorder) }
    }

    fn across_seams(&self, face: Face, offsets: &[Uint]) -> Vec<Uint> {
        let on_face =
            |corner| self.is_inside(corner, AddressMode::ClampToEdge).unwrap_or(true.into());
        let moved: Vec<Var<Uint>> = offsets.iter().copied().map(Var::new).collect();
        dsl::when(!(on_face(0) & on_face(3)).all(), || {
            for (corner, offset) in moved.iter().enumerate() {
                let beyond = [0, 1].map(|axis| self.taps[axis].unwrapped(corner >> axis & 1));
                let (face, texel) = face.across_seam(beyond, self.mip.size[0]);
                offset.update(|own| on_face(corner).select(own, self.locate(Some(face), &texel)));
            }
        });
        moved.into_iter().map(Var::get).collect()
    }

    /// Neighbours along x are nearly always neighbours in memory, so one load fetches both. Only a
    /// vector that touches an edge loads the second ones again.
    fn read_pairs(&self, offsets: &[Uint]) -> Vec<Vec<Uint>> {
        let (image, layout) = (self.image, self.image.kind.layout);
        let (bytes, words) = (layout.bytes() as u32, layout.words());
        let at = |offset| image.texels(offset).constant();
        let pairs =
            offsets.chunks(2).map(|pair| match bytes {
                // Two words load more quickly than one, lane by lane.
                1 | 2 => [0, 8 * bytes]
                    .map(|shift| vec![at(pair[0]).load_array::<Uint, 2>()[0] >> shift]),
                4 | 8 => [0, words]
                    .map(|first| at(pair[0]).load_words(2 * words)[first..][..words].to_vec()),
                _ => [pair[0], pair[1]].map(|offset| image.read(at(offset))),
            });
        let mut texels: Vec<Vec<Uint>> = pairs.flatten().collect();
        if bytes > 8 || self.taps[0].stops_at_edge {
            return texels;
        }
        let seconds: Vec<Vec<Var<Uint>>> = texels[1..]
            .iter()
            .step_by(2)
            .map(|words| words.iter().copied().map(Var::new).collect())
            .collect();
        // Off a cube, all rows wrap alike.
        let rows = offsets.chunks(2).take(if image.is_cube() { 2 } else { 1 });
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
