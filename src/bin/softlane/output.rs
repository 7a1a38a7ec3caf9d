//! Writes pictures to files.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use image::{
    RgbaImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
};

pub fn parse_path(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    let extension = path.extension().unwrap_or_default();
    ensure!(extension.eq_ignore_ascii_case("png"), "expected a name that ends in .png");
    Ok(path)
}

pub fn save(picture: &RgbaImage, path: &Path) -> Result<()> {
    let mut png = Vec::new();
    // Searching for the best filter or match would take longer than most frames do.
    let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
    picture.write_with_encoder(encoder)?;
    replace(path, &png).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes beside `path` and renames, so that a failure leaves the previous file whole.
fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    // `make_in`, because tempfile's own files are readable by their owner alone.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(contents)?;
    file.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
