//! Pictures, to and from files.

use std::{io::Cursor, path::Path};

use anyhow::{Context, Result, anyhow};
use image::{ColorType, DynamicImage, ImageBuffer, ImageFormat, ImageReader};
use wgpu::TextureFormat;

use crate::{banded_png, gpu::Gpu, output};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Bytes,
    Floats,
}

impl Precision {
    pub fn of(image: &DynamicImage) -> Self {
        let is_float = matches!(image.color(), ColorType::Rgb32F | ColorType::Rgba32F);
        if is_float { Self::Floats } else { Self::Bytes }
    }

    pub fn format(self) -> TextureFormat {
        match self {
            Self::Bytes => TextureFormat::Rgba8Unorm,
            Self::Floats => TextureFormat::Rgba32Float,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Bytes => "png",
            Self::Floats => "exr",
        }
    }
}

pub fn channel_bytes(image: &DynamicImage) -> u8 {
    image.color().bytes_per_pixel() / image.color().channel_count()
}

/// A frame that has been drawn.
pub struct Picture {
    texels: softlane::Texels,
    y_points_up: bool,
}

impl Picture {
    pub fn read(gpu: &Gpu, texture: &wgpu::Texture, y_points_up: bool) -> Result<Self> {
        let read = || softlane::read_texture(&gpu.device, &gpu.queue, texture.as_image_copy());
        let texels = gpu.checked(read)?.context("cannot read the picture back")?;
        Ok(Self { texels, y_points_up })
    }

    /// From the top.
    fn rows(&self) -> Vec<&[u8]> {
        if self.y_points_up {
            self.texels.rows().rev().collect()
        } else {
            self.texels.rows().collect()
        }
    }

    fn is_float(&self) -> bool {
        self.texels.format() == Precision::Floats.format()
    }

    pub fn to_image(&self) -> DynamicImage {
        let ([width, height], bytes) = (self.texels.size(), self.rows().concat());
        let image = if self.is_float() {
            let floats = bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
            ImageBuffer::from_vec(width, height, floats.collect()).map(DynamicImage::ImageRgba32F)
        } else {
            ImageBuffer::from_vec(width, height, bytes).map(DynamicImage::ImageRgba8)
        };
        image.expect("the rows make a whole picture")
    }

    /// As PNG, or as EXR for floats.
    pub fn save(&self, path: &Path) -> Result<()> {
        if self.is_float() {
            save(&self.to_image(), path)
        } else {
            output::replace_with(path, |file| banded_png::write(file, &self.rows()))
        }
    }
}

/// In the format that the name tells.
pub fn save(image: &DynamicImage, path: &Path) -> Result<()> {
    let mut encoded = Cursor::new(Vec::new());
    image.write_to(&mut encoded, ImageFormat::from_path(path)?)?;
    output::replace(path, encoded.get_ref())
}

pub fn load(path: &Path) -> Result<DynamicImage> {
    let decode = || ImageReader::open(path)?.with_guessed_format()?.decode();
    // image's errors repeat their causes, and some run over several lines.
    decode().map_err(|error| {
        anyhow!("cannot read {}: {}", path.display(), error.to_string().trim().replace('\n', " "))
    })
}
