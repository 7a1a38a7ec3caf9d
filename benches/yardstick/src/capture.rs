//! What a frame produced, in memory and on disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use image::RgbaImage;

/// The bytes of a scene's [`Output`](crate::Output).
#[derive(PartialEq, Eq)]
pub enum Capture {
    Image(RgbaImage),
    Floats(Vec<u8>),
    Words(Vec<u8>),
}

impl Capture {
    /// Writes `stem` with an extension that tells [`Capture::load`] the kind.
    pub(crate) fn save(&self, stem: &Path) -> Result<PathBuf> {
        let path = stem.with_extension(match self {
            Self::Image(_) => "png",
            Self::Floats(_) => "f32",
            Self::Words(_) => "u32",
        });
        match self {
            Self::Image(image) => image.save(&path)?,
            Self::Floats(bytes) | Self::Words(bytes) => fs::write(&path, bytes)?,
        }
        Ok(path)
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        Ok(match path.extension().and_then(|extension| extension.to_str()) {
            Some("png") => Self::Image(image::open(path)?.into_rgba8()),
            Some("f32") => Self::Floats(fs::read(path)?),
            _ => Self::Words(fs::read(path)?),
        })
    }
}
