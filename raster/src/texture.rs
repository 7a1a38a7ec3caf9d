//! Textures and views.
//!
//! Texels lie in rows, so that neighbours load in pairs and copies are `memcpy`. Depth and stencil
//! are separate planes, samples are separate slices, and a compressed texture has a second, decoded
//! plane for shaders to read.

use std::{ops::Range, sync::Arc};

use wgpu_types::{Extent3d, TextureDimension, TextureFormat, TextureViewDimension};

use crate::{
    MAX_ALLOCATION, Memory, OutOfMemory,
    format::Layout,
    sample::{ImageDescriptor, ImageKind},
};

#[derive(Clone, Copy, Debug)]
pub struct TextureShape {
    pub format: TextureFormat,
    pub dimension: TextureDimension,
    pub size: Extent3d,
    pub levels: u32,
    pub samples: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Aspect {
    /// Colour, or depth.
    Main,
    Stencil,
}

/// One mip level of a plane. Sizes count elements: texels, or compressed blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub offset: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
    pub size: [u32; 3],
}

#[derive(Debug)]
pub(crate) struct Plane {
    pub memory: Memory,
    pub element_bytes: usize,
    pub levels: Vec<Level>,
}

#[derive(Debug)]
pub struct Texture {
    pub(crate) shape: TextureShape,
    main: Plane,
    stencil: Option<Plane>,
    /// The blocks of a compressed texture, as they were written.
    pub(crate) blocks: Option<Plane>,
    pub(crate) for_shaders: bool,
}

impl Plane {
    fn new(
        shape: &TextureShape,
        element_bytes: usize,
        (block_width, block_height): (u32, u32),
    ) -> Result<Self, OutOfMemory> {
        let mut bytes = 0;
        let levels = (0..shape.levels).map(|level| {
            let size = shape.size.mip_level_size(level, shape.dimension);
            let size = [
                size.width.div_ceil(block_width),
                size.height.div_ceil(block_height),
                size.depth_or_array_layers * shape.samples,
            ];
            let row = (size[0] as usize * element_bytes).next_multiple_of(4);
            // Rows a power of two apart would all compete for the same few cache sets.
            let row_pitch = if row.is_multiple_of(1024) && row < 1 << 16 { row + 64 } else { row };
            let level =
                Level { offset: bytes, row_pitch, slice_pitch: row_pitch * size[1] as usize, size };
            bytes += level.slice_pitch * size[2] as usize;
            level
        });
        let levels = levels.collect();
        Ok(Self { memory: Memory::new(bytes as u64)?, element_bytes, levels })
    }

    /// Where an element is.
    pub fn offset(&self, level: u32, [x, y, slice]: [u32; 3]) -> usize {
        let level = &self.levels[level as usize];
        level.offset
            + slice as usize * level.slice_pitch
            + y as usize * level.row_pitch
            + x as usize * self.element_bytes
    }
}

impl Texture {
    /// The format must be supported. Shaders can't address more than [`MAX_ALLOCATION`] bytes, so a
    /// larger texture is refused if they are to.
    pub fn new(shape: TextureShape, for_shaders: bool) -> Result<Self, OutOfMemory> {
        let format = shape.format;
        let layout = Layout::of_texture(format);
        let main = Plane::new(&shape, layout.bytes(), (1, 1))?;
        if for_shaders && main.memory.size() as u64 > MAX_ALLOCATION {
            log::error!("a texture that shaders use can't exceed {MAX_ALLOCATION} bytes");
            return Err(OutOfMemory);
        }
        let stencil =
            format.is_combined_depth_stencil_format().then(|| Plane::new(&shape, 1, (1, 1)));
        let block_bytes = format.block_copy_size(None).filter(|_| format.is_compressed());
        let blocks =
            block_bytes.map(|bytes| Plane::new(&shape, bytes as usize, format.block_dimensions()));
        let (stencil, blocks) = (stencil.transpose()?, blocks.transpose()?);
        Ok(Self { shape, main, stencil, blocks, for_shaders })
    }

    pub(crate) fn plane(&self, aspect: Aspect) -> &Plane {
        self.stencil.as_ref().filter(|_| aspect == Aspect::Stencil).unwrap_or(&self.main)
    }

    pub fn shape(&self) -> TextureShape {
        self.shape
    }
}

#[derive(Debug)]
pub struct View {
    pub(crate) texture: Arc<Texture>,
    pub(crate) format: TextureFormat,
    pub(crate) level: u32,
    pub(crate) layer: u32,
    pub(crate) kind: ImageKind,
    pub(crate) descriptor: ImageDescriptor,
}

impl View {
    pub fn format(&self) -> TextureFormat {
        self.format
    }

    pub fn new(
        texture: Arc<Texture>,
        format: TextureFormat,
        dimension: TextureViewDimension,
        aspect: Aspect,
        levels: Range<u32>,
        layers: Range<u32>,
    ) -> Self {
        let layout = match aspect {
            Aspect::Main => Layout::of_texture(format),
            Aspect::Stencil => Layout::STENCIL,
        };
        let (level, layer) = (levels.start, layers.start);
        let descriptor =
            ImageDescriptor::new(texture.plane(aspect), texture.shape.samples, levels, layers);
        let kind = ImageKind::new(layout, dimension, &descriptor);
        Self { texture, format, level, layer, kind, descriptor }
    }
}
