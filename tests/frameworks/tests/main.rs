//! Real frameworks render on Softlane, at every width, and agree with lavapipe.
//! The pictures are left in `target/tmp/frameworks`.

#[path = "../../support/mod.rs"]
mod support;

mod drawings;
mod egui;
mod vello;

use std::{fs, path::Path};

use image::RgbaImage;
use support::Gpu;

/// How far a picture may be from lavapipe's.
#[derive(Clone, Copy)]
struct Tolerance {
    /// What rounding accounts for, in 8-bit steps.
    steps: u8,
    /// The pixels in a million that may be further off, because an edge falls on a sample.
    strays: usize,
}

fn check_agreement(name: &str, tolerance: Tolerance, mut render: impl FnMut(&Gpu) -> RgbaImage) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("frameworks");
    fs::create_dir_all(&folder).unwrap();
    let expected = render(&Gpu::lavapipe());
    expected.save(folder.join(format!("{name}-lavapipe.png"))).unwrap();
    let area = expected.pixels().len();
    let drawn = expected.pixels().filter(|&pixel| *pixel != expected[(0, 0)]).count();
    assert!(drawn > area / 20, "{name} is all but blank on lavapipe");

    for gpu in Gpu::compiled_targets() {
        let actual = render(&gpu);
        actual.save(folder.join(format!("{name}.png"))).unwrap();
        assert_eq!(actual.dimensions(), expected.dimensions());
        let errors = actual.pixels().zip(expected.pixels()).map(|(actual, expected)| {
            actual.0.iter().zip(expected.0).map(|(a, b)| a.abs_diff(b)).fold(0, u8::max)
        });
        let strays = errors.filter(|&error| error > tolerance.steps).count();
        assert!(
            strays <= area * tolerance.strays / 1_000_000,
            "{name}: {strays} of {area} pixels differ from lavapipe's on {}",
            gpu.name
        );
    }
}
