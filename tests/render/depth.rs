//! The depth test, depth writes, and the shaders that interfere with them.

use wgpu::CompareFunction::*;

use crate::{
    canvas::{Canvas, Rgba, Size, State},
    checks::{COMPARISONS, passes},
    exact::{self, Corner, Triangle},
    projective::{self, Placement},
    support::Gpu,
};

const SIZE: Size = [97, 70];

/// Large and small triangles, many at equal depths.
fn layers(seed: u64) -> Vec<Triangle> {
    let mut triangles =
        [exact::scatter(seed, SIZE, 20, 90), exact::scatter(seed + 100, SIZE, 400, 5)].concat();
    fastrand::Rng::with_seed(seed).shuffle(&mut triangles);
    triangles
}

/// Lays down a backdrop of mixed depths, then draws with `state`. `fragment_depth` models its
/// shader, with `None` for a discard.
fn check(gpu: &Gpu, state: State, fragment_depth: impl Fn(&Corner) -> Option<f32>) {
    let canvas = Canvas::new(gpu, SIZE).with_depth();
    let (backdrop, tested) = (layers(1), layers(2));
    let clear = ([0; 4], 1.0);
    let start = exact::rasterize(SIZE, &backdrop, clear, |pixel, [first, ..]| {
        *pixel = (first.color, first.depth);
    });
    let hits = exact::rasterize(SIZE, &tested, Vec::new(), |hits, [first, ..]| hits.push(*first));
    let settle = |((mut color, mut depth), hits): ((Rgba, f32), Vec<Corner>)| {
        for (hit, new) in hits.iter().filter_map(|hit| Some((hit, fragment_depth(hit)?))) {
            if passes(state.depth_compare, new, depth) {
                color = hit.color;
                depth = if state.depth_write { new } else { depth };
            }
        }
        (color, depth)
    };
    let (colors, depths): (Vec<_>, Vec<_>) = start.into_iter().zip(hits).map(settle).unzip();

    canvas.pass(|pass| {
        let always = canvas.pipeline(State { depth_compare: Always, ..Default::default() });
        canvas.draw(pass, &always, &exact::vertices(SIZE, &backdrop));
        canvas.draw(pass, &canvas.pipeline(state), &exact::vertices(SIZE, &tested));
    });
    let case = (state.depth_compare, state.depth_write);
    canvas.expect(case, &colors);
    canvas.expect_depths(case, &depths);
}

#[test]
fn every_comparison_with_and_without_writes() {
    for gpu in Gpu::every_target() {
        for depth_compare in COMPARISONS {
            for depth_write in [false, true] {
                let state = State { depth_compare, depth_write, ..Default::default() };
                check(&gpu, state, |corner| Some(corner.depth));
            }
        }
    }
}

#[test]
fn a_discarded_fragment_writes_neither_colour_nor_depth() {
    let fragment = Some(
        "@fragment fn fragment(in: Varyings) -> @location(0) vec4f {
            if in.first.r < 0.5 { discard; }
            return in.first;
        }",
    );
    for gpu in Gpu::every_target() {
        for depth_compare in [Less, GreaterEqual, Always] {
            let state = State { fragment, depth_compare, ..Default::default() };
            check(&gpu, state, |corner| (corner.color[0] >= 128).then_some(corner.depth));
        }
    }
}

#[test]
fn frag_depth_is_clamped_then_tested_and_written() {
    let fragment = Some(
        "struct Output { @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }
        @fragment fn fragment(in: Varyings) -> Output {
            return Output(in.first, round(in.first.g * 255.0) / 128.0 - 0.5);
        }",
    );
    for gpu in Gpu::every_target() {
        for (depth_compare, depth_write) in [(Less, true), (GreaterEqual, true), (Equal, false)] {
            let state = State { fragment, depth_compare, depth_write, ..Default::default() };
            check(&gpu, state, |corner| {
                Some((f32::from(corner.color[1]) / 128.0 - 0.5).clamp(0.0, 1.0))
            });
        }
    }
}

#[test]
fn a_pipeline_without_a_fragment_stage_writes_interpolated_depth() {
    for gpu in Gpu::every_target() {
        let canvas = Canvas::with_formats(&gpu, [71, 37], &[]).with_depth();
        let pipeline = canvas.pipeline(State { fragment: None, ..Default::default() });
        for (placement, seed) in Placement::cases(4) {
            let triangle = placement.triangle(seed);
            let ranges: Vec<_> = projective::samples(canvas.size, &triangle)
                .map(|sample| match sample.covered() {
                    Some(true) => sample.range(|point| point.depth()),
                    Some(false) => 1.0..=1.0,
                    None => 0.0..=1.0,
                })
                .collect();
            canvas.render(&pipeline, &triangle);
            canvas.check((placement, seed), &canvas.depths(), &ranges, |&depth, range| {
                range.contains(&depth.into())
            });
        }
    }
}

#[test]
fn a_depth_prepass_matches_the_pass_that_shades() {
    let triangles: Vec<_> =
        Placement::cases(3).flat_map(|(placement, seed)| placement.triangle(seed + 20)).collect();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE).with_depth();
        canvas.render(&canvas.pipeline(State::default()), &triangles);
        let one_pass: Vec<Rgba> = canvas.pixels();

        let prepass = State { write_mask: wgpu::ColorWrites::empty(), ..Default::default() };
        canvas.render(&canvas.pipeline(prepass), &triangles);
        let equal = State { depth_compare: Equal, depth_write: false, ..Default::default() };
        canvas.resume(|pass| canvas.draw(pass, &canvas.pipeline(equal), &triangles));
        assert!(one_pass.iter().any(|&pixel| pixel != [0; 4]));
        canvas.expect("two passes", &one_pass);
    }
}
