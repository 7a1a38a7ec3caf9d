//! A texture view as a routine sees it, and the functions that need no sampler.

use std::{mem::offset_of, ops::Range};

use softlane_jit::{
    dsl::{Bool, Memory, Ptr, Uint},
    front::texture::{Query, Texel as Place},
};
use wgpu_types::TextureViewDimension as Dimension;

use crate::{
    format::{Layout, Texel},
    texture::Plane,
};

const MAX_LEVELS: usize = 16;

/// What code is specialised for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct ImageKind {
    pub(super) layout: Layout,
    pub(super) dimension: Dimension,
    pub(super) has_mips: bool,
    /// It won't stay in a core's own caches.
    pub is_large: bool,
}

impl ImageKind {
    pub fn new(layout: Layout, dimension: Dimension, descriptor: &ImageDescriptor) -> Self {
        let is_large = descriptor.mips[0].slice_pitch > 512 << 10;
        Self { layout, dimension, has_mips: descriptor.levels > 1, is_large }
    }
}

#[derive(Debug)]
#[repr(C, align(32))]
pub(crate) struct ImageDescriptor {
    mips: [MipDescriptor; MAX_LEVELS],
    texels: u64,
    levels: u32,
    layers: u32,
    samples: u32,
}

/// A 2D image needs only the first four words.
#[derive(Clone, Copy, Default, Debug)]
#[repr(C, align(32))]
struct MipDescriptor {
    offset: u32,
    row_pitch: u32,
    size: [u32; 3],
    slice_pitch: u32,
}

impl ImageDescriptor {
    pub fn new(plane: &Plane, samples: u32, levels: Range<u32>, layers: Range<u32>) -> Self {
        let mut mips = [MipDescriptor::default(); MAX_LEVELS];
        for (mip, index) in mips.iter_mut().zip(levels.clone()) {
            let level = &plane.levels[index as usize];
            let offset = plane.offset(index, [0, 0, layers.start * samples]) as u32;
            *mip = MipDescriptor {
                offset,
                row_pitch: level.row_pitch as u32,
                size: level.size,
                slice_pitch: level.slice_pitch as u32,
            };
        }
        Self {
            mips,
            texels: plane.memory.address(0),
            levels: levels.len() as u32,
            layers: layers.len() as u32,
            samples,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub kind: ImageKind,
    pub descriptor: Ptr,
    /// Sampling asks for texels ahead of time. That takes lanes that are pixels.
    pub prefetches: bool,
}

/// Each lane's mip level.
#[derive(Clone, Copy)]
pub(super) struct Mip {
    pub offset: Uint,
    pub size: [Uint; 3],
    /// The bytes from one texel to the next along x, y, and z or the layers.
    pub pitches: [Uint; 3],
}

impl Image {
    pub(super) fn levels(self) -> Uint {
        if self.kind.has_mips {
            self.descriptor.field(offset_of!(ImageDescriptor, levels))
        } else {
            1.into()
        }
    }

    /// A cube counts as one.
    pub(super) fn layers(self) -> Uint {
        self.descriptor.field::<Uint>(offset_of!(ImageDescriptor, layers))
            / if self.is_cube() { 6 } else { 1 }
    }

    fn samples(self) -> Uint {
        self.descriptor.field(offset_of!(ImageDescriptor, samples))
    }

    pub(super) fn is_cube(self) -> bool {
        matches!(self.kind.dimension, Dimension::Cube | Dimension::CubeArray)
    }

    /// The coordinates of a texel within a layer or a face.
    pub(super) fn axes(self) -> usize {
        match self.kind.dimension {
            Dimension::D1 => 1,
            Dimension::D3 => 3,
            _ => 2,
        }
    }

    /// A level past the last is the last.
    pub(super) fn mip(self, level: Uint) -> Mip {
        let level = if self.kind.has_mips { level.min(self.levels() - 1) } else { 0.into() };
        let words = self
            .descriptor
            .at(level * size_of::<MipDescriptor>() as u32)
            .constant()
            .load_array::<Uint, 6>();
        let [offset, row_pitch, width, height, depth, slice_pitch] = words;
        // The masks change nothing, and tell the compiler that these are small.
        let size = [width, height, depth].map(|size| size & 0xffff);
        Mip {
            offset,
            size,
            pitches: [(self.kind.layout.bytes() as u32).into(), row_pitch, slice_pitch],
        }
    }

    pub(super) fn texels(self, offset: Uint) -> Memory {
        self.descriptor.field::<Ptr>(offset_of!(ImageDescriptor, texels)).at(offset)
    }

    /// The words of the texel at `memory`.
    pub(super) fn read(self, memory: Memory) -> Vec<Uint> {
        match self.kind.layout.bytes() {
            // A whole word is quicker to gather, and decoding ignores the rest of it.
            ..4 => vec![memory.load()],
            _ => memory.load_words(self.kind.layout.words()).to_vec(),
        }
    }

    /// Where a texel is, masked by whether there is such a texel.
    fn locate(self, place: &Place) -> Memory {
        let mip = self.mip(place.level.unwrap_or(0.into()));
        let mut inside = place.level.map_or(true.into(), |level| level.lt(self.levels()));
        let mut offset = mip.offset;
        let mut step = |at: Uint, size: Uint, pitch: Uint| {
            (inside, offset) = (inside & at.lt(size), offset + at * pitch)
        };
        (0..)
            .zip(&place.coordinate)
            .for_each(|(axis, &at)| step(at, mip.size[axis], mip.pitches[axis]));
        let layer_pitch = place.sample.map_or(mip.pitches[2], |_| mip.pitches[2] * self.samples());
        place.layer.inspect(|&layer| step(layer, self.layers(), layer_pitch));
        place.sample.inspect(|&sample| step(sample, self.samples(), mip.pitches[2]));
        self.texels(offset).masked(inside)
    }

    pub fn load(self, place: &Place) -> Texel {
        // Only storage textures, which can change, are loaded without a level or a sample.
        let (memory, is_constant) = (self.locate(place), place.level.or(place.sample).is_some());
        self.kind.layout.decode(&self.read(if is_constant { memory.constant() } else { memory }))
    }

    pub fn store(self, place: &Place, texel: Texel, alive: Bool) {
        let (memory, layout) = (self.locate(place), self.kind.layout);
        memory.masked(alive).sized(layout.bytes().min(4) as u32).store_words(&layout.encode(texel));
    }

    pub fn query(self, query: Query) -> Vec<Uint> {
        match query {
            Query::Size { level } => {
                self.mip(level.unwrap_or(0.into())).size[..self.axes()].to_vec()
            }
            Query::Levels => vec![self.levels()],
            Query::Layers => vec![self.layers()],
            Query::Samples => vec![self.samples()],
        }
    }
}
