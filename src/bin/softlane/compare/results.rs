//! The things that are compared.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use image::{DynamicImage, ImageFormat};
use naga::Scalar;
use softlane::compare::{Difference, Grid, Number};

use crate::{
    buffers,
    field::{Field, Slot},
    output,
    picture::{self, channel_bytes},
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ScalarType {
    F32,
    F16,
    I32,
    U32,
}

pub enum Outcome<'a> {
    Picture(DynamicImage),
    Buffer(Field<'a>, Vec<u8>),
    /// A saved buffer, with no shader to give it a shape.
    Numbers(Vec<Number>),
}

impl Outcome<'_> {
    pub fn load(path: &Path, ty: Option<ScalarType>) -> Result<Self> {
        let name = path.display();
        let scalar = match ty {
            Some(ScalarType::F32) => Scalar::F32,
            Some(ScalarType::F16) => Scalar::F16,
            Some(ScalarType::I32) => Scalar::I32,
            Some(ScalarType::U32) => Scalar::U32,
            None => {
                let is_picture = ImageFormat::from_path(path).ok();
                is_picture.with_context(|| format!("{name} is not a picture: give --type"))?;
                return picture::load(path).map(Self::Picture);
            }
        };
        let width = usize::from(scalar.width);
        let slots = |count| (0..count).map(move |index| Slot::new(index * width, scalar));
        let bytes = match buffers::is_text(path) {
            true => {
                buffers::read_numbers(path, |count| Ok((count * width, slots(count).collect())))?
            }
            false => buffers::read_bytes(path)?,
        };
        ensure!(!bytes.is_empty(), "{name} is empty");
        ensure!(
            bytes.len().is_multiple_of(width),
            "{name} is not a whole number of {width}-byte values"
        );
        Ok(Self::Numbers(slots(bytes.len() / width).map(|slot| slot.read(&bytes)).collect()))
    }

    /// For [`Self::load_alike`].
    pub fn save(&self, path: &Path) -> Result<()> {
        match self {
            Self::Picture(image) => picture::save(image, path),
            Self::Buffer(_, bytes) => output::replace(path, bytes),
            Self::Numbers(_) => unreachable!("no job gives these"),
        }
    }

    /// The same job's result from elsewhere.
    pub fn load_alike(&self, path: &Path) -> Result<Self> {
        match self {
            Self::Buffer(field, _) => Ok(Self::Buffer(field.clone(), buffers::read_bytes(path)?)),
            _ => picture::load(path).map(Self::Picture),
        }
    }

    /// Only results of one kind have numbers that mean the same.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Picture(image) => match channel_bytes(image) {
                1 => "an 8-bit picture",
                2 => "a 16-bit picture",
                _ => "a picture of floats",
            },
            _ => "a buffer",
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Picture(_) => "picture",
            Self::Buffer(field, _) => &field.name,
            Self::Numbers(_) => "buffer",
        }
    }

    pub fn grid(&self) -> Grid {
        match self {
            Self::Picture(image) => match (image.width() as usize, channel_bytes(image)) {
                (width, 1) => Grid::new(width, 4, image.to_rgba8().into_raw()),
                (width, 2) => Grid::new(width, 4, image.to_rgba16().into_raw()),
                (width, _) => Grid::new(width, 4, image.to_rgba32f().into_raw()),
            },
            Self::Buffer(field, bytes) => {
                let slots = field.slots();
                Grid::new(slots.len(), 1, slots.iter().map(|slot| slot.read(bytes)))
            }
            Self::Numbers(numbers) => Grid::new(numbers.len(), 1, numbers.iter().copied()),
        }
    }

    pub fn place(&self, &Difference { x, y, channel, .. }: &Difference) -> String {
        match self {
            Self::Picture(_) => {
                format!("{x},{y} in {}", ["red", "green", "blue", "alpha"][channel])
            }
            Self::Buffer(field, _) => field.name_of(field.slots()[x]),
            Self::Numbers(_) => format!("index {x}"),
        }
    }
}
