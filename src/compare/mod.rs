//! Compares two results, such as one program's on Softlane and on a GPU.
//!
//! A texture becomes a [`Grid`] through [`read_texture`](crate::read_texture) and
//! [`Texels::to_grid`](crate::Texels::to_grid), and anything else through [`Grid::new`].
//!
//! ```
//! use softlane::compare::{Grid, Tolerance, compare};
//!
//! let expected = Grid::new(3, 1, [10u8, 20, 30]);
//! let actual = Grid::new(3, 1, [11u8, 20, 35]);
//! let comparison = compare(&expected, &actual, &Tolerance::absolute(1.0))?;
//! assert!(!comparison.agrees);
//! assert_eq!((comparison.differing, comparison.failing), (2, 1));
//! assert_eq!(comparison.worst.map(|worst| (worst.x, worst.error())), Some((2, 5.0)));
//! # Ok::<(), softlane::compare::ShapeError>(())
//! ```

mod number;

use std::fmt;

pub use number::Number;

/// Pixels, row after row. A buffer is one row of pixels with one channel.
#[derive(Clone, PartialEq, Debug)]
pub struct Grid {
    shape: Shape,
    values: Vec<Number>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Shape {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("the sizes differ: {expected} and {actual}")]
pub struct ShapeError {
    pub expected: Shape,
    pub actual: Shape,
}

/// What may differ. A channel passes if it is within either of the first two. The default is nothing.
#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub struct Tolerance {
    /// The absolute error of each channel, as it is stored: an 8-bit channel counts to 255.
    pub channels: [f64; 4],
    /// The error of a float, in units in the last place.
    pub ulps: u32,
    /// The share of the pixels that may fail, from 0 to 1.
    pub share: f64,
    /// Passes a pixel if each picture has the other's value there within one pixel of it.
    pub edge_shifts: bool,
}

/// One channel of one pixel.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Difference {
    pub x: usize,
    pub y: usize,
    pub channel: usize,
    pub expected: Number,
    pub actual: Number,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub agrees: bool,
    pub shape: Shape,
    /// The pixels that differ at all.
    pub differing: usize,
    /// Those of them that are beyond the tolerance.
    pub failing: usize,
    /// The largest error that is beyond the tolerance, or if there is none the largest of all.
    pub worst: Option<Difference>,
    /// Each pixel's.
    severities: Vec<Severity>,
}

/// Any failure outranks any error that is tolerated.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug, Default)]
struct Severity {
    fails: bool,
    error: f64,
}

impl Grid {
    /// # Panics
    ///
    /// Unless there are one to four channels, and the values are whole rows.
    pub fn new(
        width: usize,
        channels: usize,
        values: impl IntoIterator<Item: Into<Number>>,
    ) -> Self {
        let values: Vec<_> = values.into_iter().map(Into::into).collect();
        assert!((1..=4).contains(&channels), "a pixel can't have {channels} channels");
        assert!(values.len().is_multiple_of(width * channels), "the values are not whole rows");
        let height = values.len().checked_div(width * channels).unwrap_or(0);
        Self { shape: Shape { width, height, channels }, values }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn pixel(&self, x: usize, y: usize) -> &[Number] {
        let Shape { width, channels, .. } = self.shape;
        &self.values[(y * width + x) * channels..][..channels]
    }

    fn around(&self, x: usize, y: usize) -> impl Iterator<Item = &[Number]> {
        let near = |at: usize, end: usize| at.saturating_sub(1)..end.min(at + 2);
        near(y, self.shape.height)
            .flat_map(move |y| near(x, self.shape.width).map(move |x| self.pixel(x, y)))
    }
}

impl Shape {
    pub fn pixels(self) -> usize {
        self.width * self.height
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { width, height: ..=1, channels: 1 } => write!(out, "{width} values"),
            Self { width, height, channels } => {
                write!(out, "{width}x{height} of {channels} channels")
            }
        }
    }
}

impl Tolerance {
    /// The same for every channel.
    pub fn absolute(error: f64) -> Self {
        Self { channels: [error; 4], ..Self::default() }
    }

    fn passes(&self, channel: usize, a: Number, b: Number) -> bool {
        a.error(b) <= self.channels[channel] || a.ulps(b).is_some_and(|ulps| ulps <= self.ulps)
    }

    fn passes_pixel(&self, a: &[Number], b: &[Number]) -> bool {
        (0..a.len()).all(|channel| self.passes(channel, a[channel], b[channel]))
    }

    /// It looks both ways, or a missing dot would pass for the background beside it.
    fn passes_as_shifted(&self, a: &Grid, b: &Grid, x: usize, y: usize) -> bool {
        let is_near =
            |grid: &Grid, pixel| grid.around(x, y).any(|near| self.passes_pixel(near, pixel));
        self.edge_shifts && is_near(a, b.pixel(x, y)) && is_near(b, a.pixel(x, y))
    }
}

impl Difference {
    pub fn error(&self) -> f64 {
        self.expected.error(self.actual)
    }

    pub fn ulps(&self) -> Option<u32> {
        self.expected.ulps(self.actual)
    }
}

pub fn compare(
    expected: &Grid,
    actual: &Grid,
    tolerance: &Tolerance,
) -> Result<Comparison, ShapeError> {
    let shape = expected.shape;
    if shape != actual.shape {
        return Err(ShapeError { expected: shape, actual: actual.shape });
    }
    let mut severities = vec![Severity::default(); shape.pixels()];
    let (mut worst, mut highest) = (None, Severity::default());
    for (index, of_pixel) in severities.iter_mut().enumerate() {
        let (x, y) = (index % shape.width, index / shape.width);
        let (a, b) = (expected.pixel(x, y), actual.pixel(x, y));
        let passes =
            tolerance.passes_pixel(a, b) || tolerance.passes_as_shifted(expected, actual, x, y);
        for (channel, (&expected, &actual)) in a.iter().zip(b).enumerate() {
            let fails = !passes && !tolerance.passes(channel, expected, actual);
            let severity = Severity { fails, error: expected.error(actual) };
            if severity > *of_pixel {
                *of_pixel = severity;
            }
            if severity > highest {
                (worst, highest) = (Some(Difference { x, y, channel, expected, actual }), severity);
            }
        }
    }
    let differing = severities.iter().filter(|severity| severity.error > 0.0).count();
    let failing = severities.iter().filter(|severity| severity.fails).count();
    let agrees = failing == 0 || failing as f64 / shape.pixels() as f64 <= tolerance.share;
    Ok(Comparison { agrees, shape, differing, failing, worst, severities })
}

impl Comparison {
    /// RGBA for each pixel: black where the two are alike, blue where the difference is tolerated,
    /// and otherwise from red to yellow, which is the largest finite error. White is a NaN or an
    /// infinity on one side.
    pub fn heat_map(&self) -> Vec<[u8; 4]> {
        let failures = self.severities.iter().filter(|it| it.fails && it.error.is_finite());
        let largest = failures.map(|severity| severity.error).fold(0.0, f64::max);
        let color = |&Severity { fails, error }: &Severity| match fails {
            false if error == 0.0 => [0, 0, 0, 255],
            false => [0, 64, 192, 255],
            true if error.is_finite() => [255, (255.0 * error / largest) as u8, 0, 255],
            true => [255; 4],
        };
        self.severities.iter().map(color).collect()
    }
}
