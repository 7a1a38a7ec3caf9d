//! Whether two renderers produced the same result, within what WebGPU leaves open.

use anyhow::{Result, ensure};

use crate::Capture;

pub fn check(reference: &Capture, actual: &Capture) -> Result<()> {
    match (reference, actual) {
        (Capture::Image(reference), Capture::Image(actual)) => images(reference, actual),
        (Capture::Floats(reference), Capture::Floats(actual)) => floats(reference, actual),
        _ => {
            ensure!(reference == actual, "wrong result: words differ");
            Ok(())
        }
    }
}

/// SwiftShader and lavapipe differ by at most 0.4 in the mean, with 0.25% of values over 8.
fn images(reference: &[u8], actual: &[u8]) -> Result<()> {
    let errors = || reference.iter().zip(actual).map(|(a, b)| a.abs_diff(*b));
    let count = reference.len() as f64;
    let mean = errors().map(f64::from).sum::<f64>() / count;
    let far = errors().filter(|&error| error > 8).count() as f64 / count * 100.0;
    ensure!(mean <= 1.0 && far <= 0.4, "wrong result: mean error {mean:.2}, {far:.2}% over 8");
    Ok(())
}

fn floats(reference: &[u8], actual: &[u8]) -> Result<()> {
    let float = |bytes: &[u8]| bytemuck::pod_read_unaligned::<f32>(bytes);
    let pairs = reference.chunks_exact(4).map(float).zip(actual.chunks_exact(4).map(float));
    let close = pairs.filter(|(a, b)| (a - b).abs() <= 1e-3 * a.abs().max(1.0)).count();
    let wrong = reference.len() / 4 - close;
    ensure!(wrong == 0, "wrong result: {wrong} floats differ");
    Ok(())
}
