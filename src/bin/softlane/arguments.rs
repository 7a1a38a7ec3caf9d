//! The arguments that commands share.

use std::{path::PathBuf, str::FromStr};

use anyhow::{Context, Result, ensure};

use crate::shader::Language;

/// A shader and what it is given.
#[derive(clap::Args)]
pub struct Job {
    /// A shader in WGSL (.wgsl) or GLSL (.frag, .fs, .comp, .glsl).
    pub shader: PathBuf,
    /// The shader's language [default: by its extension].
    #[arg(long)]
    pub language: Option<Language>,
    /// The entry point, where WGSL has several for the stage. Repeatable.
    #[arg(long = "entry", value_name = "NAME")]
    pub entries: Vec<String>,
    /// A uniform's value, such as `gain=2` or `light.color=1,0.5,0`. Repeatable.
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub settings: Vec<Named<String>>,
    /// An image in PNG, JPEG, GIF or EXR. The first is iChannel0 or u_tex0. Repeatable.
    #[arg(long = "texture", value_name = "FILE")]
    pub textures: Vec<PathBuf>,
    /// A buffer's contents: numbers in a .txt, .csv or .tsv file, or else raw bytes. Repeatable.
    #[arg(long = "input", value_name = "NAME=FILE")]
    pub inputs: Vec<Named<PathBuf>>,
    /// A buffer of zeros, whose array has this many elements. Repeatable.
    #[arg(long, value_name = "NAME=COUNT")]
    pub zeros: Vec<Named<u32>>,
    /// The shader's time, in seconds.
    #[arg(long, value_name = "T", default_value = "0", value_parser = finite)]
    #[arg(allow_negative_numbers = true)]
    pub time: f64,
}

/// What makes a job a picture.
#[derive(clap::Args)]
pub struct Canvas {
    /// The picture's width and height in pixels.
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size)]
    pub size: [u32; 2],
    /// A vertex shader [default: the WGSL file's own, or a triangle that covers the picture].
    #[arg(long, value_name = "FILE")]
    pub vertex: Option<PathBuf>,
    /// How many vertices the vertex shader makes, three to a triangle.
    #[arg(long, value_name = "N", default_value = "3")]
    pub vertices: u32,
}

/// `NAME=VALUE`
#[derive(Clone)]
pub struct Named<T> {
    pub name: String,
    pub value: T,
}

impl<T: FromStr<Err: Into<anyhow::Error>>> FromStr for Named<T> {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = text.split_once('=').context("expected a name, `=` and a value")?;
        Ok(Self { name: name.trim().into(), value: value.parse().map_err(Into::into)? })
    }
}

/// Whole numbers between commas or `x`s.
pub fn integers(text: &str) -> Option<Vec<u32>> {
    text.split([',', 'x', 'X']).map(|number| number.trim().parse().ok()).collect()
}

fn size(text: &str) -> Result<[u32; 2]> {
    let sides =
        integers(text).filter(|sides| !sides.contains(&0)).and_then(|it| it.try_into().ok());
    sides.context("expected a width and a height above zero, such as 1280x720")
}

pub fn workgroups(text: &str) -> Result<[u32; 3]> {
    let counts = integers(text).filter(|counts| counts.len() <= 3 && !counts.contains(&0));
    let counts = counts.context("expected one to three counts above zero, such as 64 or 8,8")?;
    Ok(std::array::from_fn(|axis| counts.get(axis).copied().unwrap_or(1)))
}

fn finite(text: &str) -> Result<f64> {
    let number: f64 = text.parse()?;
    ensure!(number.is_finite(), "expected a finite number");
    Ok(number)
}

pub fn positive(text: &str) -> Result<f64> {
    let number = finite(text)?;
    ensure!(number > 0.0, "expected a number above zero");
    Ok(number)
}
