//! A model of the colour formats.

use std::fmt::Debug;

use wgpu::TextureFormat::{self, *};

use crate::canvas::Canvas;

pub const FORMATS: [TextureFormat; 6] =
    [Rgba8Unorm, Bgra8Unorm, Rgba8UnormSrgb, Bgra8UnormSrgb, R8Unorm, Rg8Unorm];

/// The channel in each byte of a texel.
fn channels(format: TextureFormat) -> &'static [usize] {
    match format {
        Bgra8Unorm | Bgra8UnormSrgb => &[2, 1, 0, 3],
        _ => &[0, 1, 2, 3][..format.components().into()],
    }
}

pub fn decode(format: TextureFormat, texel: &[u8]) -> [f64; 4] {
    let mut color = [0.0, 0.0, 0.0, 1.0];
    for (&channel, &byte) in channels(format).iter().zip(texel) {
        color[channel] = match f64::from(byte) / 255.0 {
            value if !format.is_srgb() || channel == 3 => value,
            value if value <= 0.04045 => value / 12.92,
            value => ((value + 0.055) / 1.055).powf(2.4),
        };
    }
    color
}

fn encode(format: TextureFormat, color: [f64; 4]) -> Vec<u8> {
    let stored = |&channel: &usize| match color[channel].clamp(0.0, 1.0) {
        value if !format.is_srgb() || channel == 3 => value,
        value if value <= 0.0031308 => value * 12.92,
        value => 1.055 * value.powf(1.0 / 2.4) - 0.055,
    };
    channels(format).iter().map(stored).map(|value| (value * 255.0).round() as u8).collect()
}

/// Checks that a target holds these linear colours, to within one step.
#[track_caller]
pub fn expect(canvas: &Canvas, target: usize, case: impl Debug, colors: &[[f64; 4]]) {
    let format = canvas.colors[target].format();
    let bytes = canvas.gpu.mip_bytes(&canvas.colors[target], 0);
    let actual: Vec<_> = bytes.chunks(channels(format).len()).collect();
    let expected: Vec<_> = colors.iter().map(|&color| encode(format, color)).collect();
    canvas.check((format, case), &actual, &expected, |actual, expected| {
        actual.iter().zip(expected).all(|(a, e)| a.abs_diff(*e) <= 1)
    });
}
