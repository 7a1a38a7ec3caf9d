//! Samplers: the state that code is specialised for, and the numbers that it reads.

use std::{mem::offset_of, ops::Range};

use softlane_jit::dsl::{Bool, Float, Ptr};
use wgpu_types::{AddressMode, CompareFunction, FilterMode, MipmapFilterMode, SamplerBorderColor};

pub struct SamplerState {
    pub address: [AddressMode; 3],
    pub magnify: FilterMode,
    pub minify: FilterMode,
    pub mipmap: MipmapFilterMode,
    pub levels: Range<f32>,
    pub compare: Option<CompareFunction>,
    pub anisotropy: u16,
    pub border: Option<SamplerBorderColor>,
}

#[derive(Debug)]
pub struct Sampler {
    pub(crate) kind: SamplerKind,
    pub(crate) descriptor: SamplerDescriptor,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct SamplerKind {
    pub address: [AddressMode; 3],
    pub magnify: FilterMode,
    pub minify: FilterMode,
    pub mipmap: MipmapFilterMode,
    pub compare: Option<CompareFunction>,
    pub is_anisotropic: bool,
    pub border: SamplerBorderColor,
}

#[derive(Debug)]
#[repr(C)]
pub(crate) struct SamplerDescriptor {
    least_level: f32,
    most_level: f32,
    anisotropy: f32,
}

impl Sampler {
    pub fn new(state: SamplerState) -> Self {
        let SamplerState { address, magnify, minify, mipmap, levels, compare, anisotropy, border } =
            state;
        let border = border.unwrap_or(SamplerBorderColor::Zero);
        Self {
            kind: SamplerKind {
                address,
                magnify,
                minify,
                mipmap,
                compare,
                is_anisotropic: anisotropy > 1,
                border,
            },
            descriptor: SamplerDescriptor {
                least_level: levels.start,
                most_level: levels.end,
                anisotropy: anisotropy.into(),
            },
        }
    }
}

/// A sampler as a routine sees it.
#[derive(Clone, Copy)]
pub(crate) struct SamplerRef {
    pub kind: SamplerKind,
    pub descriptor: Ptr,
}

impl SamplerRef {
    pub(super) fn clamp_level(self, level: Float) -> Float {
        let [least, most]: [Float; 2] =
            [offset_of!(SamplerDescriptor, least_level), offset_of!(SamplerDescriptor, most_level)]
                .map(|at| self.descriptor.field(at));
        level.clamp(least, most)
    }

    pub(super) fn anisotropy(self) -> Float {
        self.descriptor.field(offset_of!(SamplerDescriptor, anisotropy))
    }

    pub(super) fn border(self) -> [f32; 4] {
        match self.kind.border {
            SamplerBorderColor::OpaqueBlack => [0.0, 0.0, 0.0, 1.0],
            SamplerBorderColor::OpaqueWhite => [1.0; 4],
            SamplerBorderColor::TransparentBlack | SamplerBorderColor::Zero => [0.0; 4],
        }
    }
}

pub(crate) fn compare(function: CompareFunction, new: Float, old: Float) -> Bool {
    match function {
        CompareFunction::Never => false.into(),
        CompareFunction::Less => new.lt(old),
        CompareFunction::Equal => new.eq(old),
        CompareFunction::LessEqual => new.le(old),
        CompareFunction::Greater => new.gt(old),
        CompareFunction::NotEqual => new.ne(old),
        CompareFunction::GreaterEqual => new.ge(old),
        CompareFunction::Always => true.into(),
    }
}
