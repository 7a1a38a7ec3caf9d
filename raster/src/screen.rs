//! The texture that a window shows, and its conversion to the window's pixels.

use std::{mem::offset_of, sync::Arc};

use softlane_jit::{
    Context, Routine,
    dsl::{self, Ptr, Uint},
    ir::{Function, Lanes},
    with_ieee_floats,
};
use wgpu_types::{Extent3d, TextureDimension, TextureFormat};

use crate::{Aspect, Library, OutOfMemory, Texture, TextureShape, format::Layout};

pub struct Screen {
    texture: Arc<Texture>,
    convert_row: Routine,
}

#[repr(C)]
struct Row {
    texels: u64,
    pixels: *mut u32,
    width: u32,
}

impl Screen {
    /// The preferred one is first. Each has texels of one word.
    pub const FORMATS: [TextureFormat; 5] = [
        TextureFormat::Bgra8UnormSrgb,
        TextureFormat::Rgba8UnormSrgb,
        TextureFormat::Bgra8Unorm,
        TextureFormat::Rgba8Unorm,
        TextureFormat::Rgb10a2Unorm,
    ];

    pub fn new(
        library: &Library,
        format: TextureFormat,
        size: Extent3d,
    ) -> Result<Self, OutOfMemory> {
        assert!(Self::FORMATS.contains(&format));
        let shape =
            TextureShape { format, dimension: TextureDimension::D2, size, levels: 1, samples: 1 };
        let texture = Arc::new(Texture::new(shape, true)?);
        Ok(Self { texture, convert_row: library.compile(0, || convert_row(format)) })
    }

    pub fn texture(&self) -> &Arc<Texture> {
        &self.texture
    }

    /// Fills `pixels`, row by row, with `0x00rrggbb`.
    ///
    /// # Safety
    ///
    /// Nothing may be writing the texture.
    pub unsafe fn read(&self, pixels: &mut [u32]) -> Result<(), OutOfMemory> {
        let (plane, size) = (self.texture.plane(Aspect::Main), self.texture.shape.size);
        let mut context = Context::default();
        for (y, pixels) in (0..size.height).zip(pixels.chunks_exact_mut(size.width as usize)) {
            let texels = plane.memory.address(plane.offset(0, [0, y, 0]));
            let row = Row { texels, pixels: pixels.as_mut_ptr(), width: size.width };
            // SAFETY: both rows hold `width` words, and the caller rules out writers.
            with_ieee_floats(|| unsafe { self.convert_row.call(&mut context, &row) })
                .map_err(|_| OutOfMemory)?;
        }
        Ok(())
    }
}

fn convert_row(format: TextureFormat) -> Function {
    // A window takes its values for sRGB whatever the format says, so no curve is applied.
    let [from, to] =
        [format.remove_srgb_suffix(), TextureFormat::Bgra8Unorm].map(Layout::of_texture);
    dsl::function("present", Lanes::Free, |row| {
        let texels: Ptr = row.field(offset_of!(Row, texels));
        let pixels: Ptr = row.field(offset_of!(Row, pixels));
        let width: Uint = row.field(offset_of!(Row, width));
        dsl::for_range(0, width, dsl::lane_count(), |first| {
            let x = first + dsl::lane();
            let [texel, pixel] = [texels, pixels].map(|row| row.at(x * 4).masked(x.lt(width)));
            let [red, green, blue, _] = from.decode(&[texel.load()]);
            pixel.store(to.encode([red, green, blue, 0.into()])[0]);
        });
    })
}
