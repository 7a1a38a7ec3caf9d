//! How texels and vertex attributes lie in memory. One table drives sampling, rendering, blending,
//! storage, copies and vertex fetch.

mod astc;
mod codec;
mod compressed;

pub(crate) use codec::Texel;
pub(crate) use compressed::decode_block;
use wgpu_types::{TextureFormat, VertexFormat};

/// What a channel's bits mean.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Kind {
    Unorm,
    /// Alpha is `Unorm`.
    Srgb,
    Snorm,
    Uint,
    Sint,
    /// Of 32 or 16 bits, or of 11 or 10 without a sign.
    Float,
    /// Mantissas, with one exponent in the top five bits.
    SharedExponent,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Layout {
    pub kind: Kind,
    /// The bits of each channel, from the low end. Those that are missing have none.
    bits: [u8; 4],
    /// Blue comes first and red third.
    swapped: bool,
}

impl Layout {
    const fn new(kind: Kind, bits: u8, channels: usize) -> Self {
        let mut all = [0; 4];
        let mut channel = 0;
        while channel < channels {
            all[channel] = bits;
            channel += 1;
        }
        Self::packed(kind, all)
    }

    const fn packed(kind: Kind, bits: [u8; 4]) -> Self {
        Self { kind, bits, swapped: false }
    }

    const fn bgra(kind: Kind) -> Self {
        Self { swapped: true, ..Self::new(kind, 8, 4) }
    }

    pub const STENCIL: Self = Self::new(Kind::Uint, 8, 1);

    /// What shaders read and write: for a compressed format its decoded form, and for a depth and
    /// stencil format its depth.
    pub fn of_texture(format: TextureFormat) -> Self {
        Self::if_supported(format).expect("only supported formats are offered")
    }

    fn if_supported(format: TextureFormat) -> Option<Self> {
        use {Kind::*, TextureFormat::*};
        let color = if format.is_srgb() { Srgb } else { Unorm };
        let (kind, bits) = match format {
            R8Unorm | Rg8Unorm | Rgba8Unorm | Rgba8UnormSrgb => (color, 8),
            R8Snorm | Rg8Snorm | Rgba8Snorm => (Snorm, 8),
            R8Uint | Rg8Uint | Rgba8Uint | Stencil8 => (Uint, 8),
            R8Sint | Rg8Sint | Rgba8Sint => (Sint, 8),
            R16Unorm | Rg16Unorm | Rgba16Unorm | Depth16Unorm => (Unorm, 16),
            R16Snorm | Rg16Snorm | Rgba16Snorm => (Snorm, 16),
            R16Uint | Rg16Uint | Rgba16Uint => (Uint, 16),
            R16Sint | Rg16Sint | Rgba16Sint => (Sint, 16),
            R16Float | Rg16Float | Rgba16Float => (Float, 16),
            R32Uint | Rg32Uint | Rgba32Uint => (Uint, 32),
            R32Sint | Rg32Sint | Rgba32Sint => (Sint, 32),
            R32Float | Rg32Float | Rgba32Float => (Float, 32),
            Depth24Plus | Depth24PlusStencil8 | Depth32Float | Depth32FloatStencil8 => {
                return Some(Self::new(Float, 32, 1));
            }
            Bgra8Unorm | Bgra8UnormSrgb => return Some(Self::bgra(color)),
            Rgb10a2Unorm => return Some(Self::packed(Unorm, [10, 10, 10, 2])),
            Rgb10a2Uint => return Some(Self::packed(Uint, [10, 10, 10, 2])),
            Rg11b10Ufloat => return Some(Self::packed(Float, [11, 11, 10, 0])),
            Rgb9e5Ufloat => return Some(Self::packed(SharedExponent, [9, 9, 9, 0])),
            _ => return Self::if_supported(compressed::decoded_format(format)?),
        };
        Some(Self::new(kind, bits, format.components().into()))
    }

    pub fn of_attribute(format: VertexFormat) -> Self {
        use {Kind::*, VertexFormat::*};
        let (kind, bits) = match format {
            Uint8 | Uint8x2 | Uint8x4 => (Uint, 8),
            Sint8 | Sint8x2 | Sint8x4 => (Sint, 8),
            Unorm8 | Unorm8x2 | Unorm8x4 => (Unorm, 8),
            Snorm8 | Snorm8x2 | Snorm8x4 => (Snorm, 8),
            Uint16 | Uint16x2 | Uint16x4 => (Uint, 16),
            Sint16 | Sint16x2 | Sint16x4 => (Sint, 16),
            Unorm16 | Unorm16x2 | Unorm16x4 => (Unorm, 16),
            Snorm16 | Snorm16x2 | Snorm16x4 => (Snorm, 16),
            Float16 | Float16x2 | Float16x4 => (Float, 16),
            Uint32 | Uint32x2 | Uint32x3 | Uint32x4 => (Uint, 32),
            Sint32 | Sint32x2 | Sint32x3 | Sint32x4 => (Sint, 32),
            Float32 | Float32x2 | Float32x3 | Float32x4 => (Float, 32),
            Unorm10_10_10_2 => return Self::packed(Unorm, [10, 10, 10, 2]),
            Unorm8x4Bgra => return Self::bgra(Unorm),
            Float64 | Float64x2 | Float64x3 | Float64x4 => {
                unreachable!("64-bit attributes aren't offered")
            }
        };
        Self::new(kind, bits, (format.size() * 8 / u64::from(bits)) as usize)
    }

    pub fn bytes(self) -> usize {
        self.bits.iter().map(|&bits| usize::from(bits)).sum::<usize>().div_ceil(8)
    }

    pub fn words(self) -> usize {
        self.bytes().div_ceil(4)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Uint | Kind::Sint)
    }

    /// Where red, green, blue or alpha lies, if it is there.
    pub fn field(self, channel: usize) -> Option<Field> {
        let position = if self.swapped && channel < 3 { 2 - channel } else { channel };
        let start: u32 = self.bits[..position].iter().map(|&bits| u32::from(bits)).sum();
        let bits = self.bits[position].into();
        (bits > 0).then_some(Field { word: start as usize / 32, shift: start % 32, bits })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub word: usize,
    pub shift: u32,
    pub bits: u32,
}

pub fn is_supported(format: TextureFormat) -> bool {
    Layout::if_supported(format).is_some()
}
