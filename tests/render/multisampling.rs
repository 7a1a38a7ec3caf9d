//! Where a multisampled fragment's inputs are taken, and where its samples go.

use fastrand::Rng;
use wgpu::{LoadOp, TextureAspect, TextureFormat::*, TextureUsages};

use crate::{
    canvas::{Canvas, Size, State, Vertex, attach, stored},
    checks::{check_close, everywhere},
    exact::{self, Corner, PIXEL, Triangle},
    resources::{describe, part},
    support::Gpu,
};

const SIZE: Size = [70, 19];

/// A sliver would magnify rounding at centres that lie outside it.
fn stout_triangles() -> Vec<Triangle> {
    let mut triangles = [exact::scatter(1, SIZE, 8, 60), exact::scatter(2, SIZE, 150, 5)].concat();
    triangles.retain(|triangle| {
        let [a, b, c] = triangle.map(|corner| corner.at);
        let longest =
            [[a, b], [b, c], [c, a]].map(|[p, q]| (p[0] - q[0]).abs().max((p[1] - q[1]).abs()));
        exact::turn(a, b, c).abs() > 2 * PIXEL * longest.into_iter().max().unwrap()
    });
    // No two are level with each other, which rounding in the vertex stage would decide.
    for (index, triangle) in (0u16..).zip(&mut triangles) {
        triangle
            .iter_mut()
            .for_each(|corner| corner.depth = f32::from(1 + index * 37 % 199) / 201.0);
    }
    triangles
}

/// Draws `color` for each sample. It may use `at(in.perspective)` and `in.linear`, which give the
/// position on the screen where they were interpolated, and `extra` parameters.
fn draw(gpu: &Gpu, samples: u32, sampling: &str, extra: &str, color: &str) -> Vec<[f64; 4]> {
    let vertex = &format!(
        "struct Places {{
            @builtin(position) position: vec4f,
            @location(0) @interpolate(perspective, {sampling}) perspective: vec3f,
            @location(1) @interpolate(linear, {sampling}) linear: vec2f,
        }}
        fn at(clip: vec3f) -> vec2f {{ return (clip.xy / clip.z * vec2(0.5, -0.5) + 0.5) * vec2f({}, {}); }}
        @vertex fn vertex(in: Vertex) -> Places {{ return Places(in.position, in.position.xyw, at(in.position.xyw)); }}",
        SIZE[0], SIZE[1]
    );
    let fragment = format!(
        "@fragment fn fragment(in: Places, {extra}) -> @location(0) vec4f {{ return vec4f({color}); }}"
    );
    let random = &mut Rng::with_seed(1);
    let recede = |[position, color]: Vertex| {
        let w = 1.0 + random.f32() / 4.0;
        [position.map(|value| value * w), color]
    };
    let vertices: Vec<_> =
        exact::vertices(SIZE, &stout_triangles()).into_iter().map(recede).collect();
    let canvas = Canvas::multisampled(gpu, SIZE, &[Rgba32Float], samples).with_depth();
    canvas.render(
        &canvas.pipeline(State { vertex, fragment: Some(&fragment), ..Default::default() }),
        &vertices,
    );
    gpu.load(&canvas.colors[0], TextureAspect::All)
}

/// What the model knows of a sample.
struct Covered {
    /// Its pixel's.
    centre: [f64; 2],
    centroid: [f64; 2],
    own: [f64; 2],
    index: f64,
    /// All that its triangle covers of the pixel, whatever hides that.
    mask: f64,
}

#[track_caller]
fn check(sampling: &str, extra: &str, color: &str, model: impl Fn(Covered) -> [[f64; 2]; 2]) {
    for samples in [1, 2, 4, 8] {
        let (triangles, positions) = (stout_triangles(), exact::sample_positions(samples));
        let mut expected = vec![[0.0; 4]; (SIZE[0] * SIZE[1] * samples) as usize];
        let mut depths = vec![1.0; expected.len()];
        for ([Corner { depth, .. }, ..], pixel, mask) in exact::fragments(SIZE, samples, &triangles)
        {
            let corner = [pixel as u32 % SIZE[0], pixel as u32 / SIZE[0]].map(f64::from);
            let at = |within: [f64; 2]| [corner[0] + within[0], corner[1] + within[1]];
            let (centre, first) = (at([0.5; 2]), at(positions[mask.trailing_zeros() as usize]));
            let centroid = if mask.count_ones() == samples { centre } else { first };
            for place in exact::covered(samples, pixel, mask) {
                let index = place % positions.len();
                let own = at(positions[index]);
                let [[r, g], [b, a]] = model(Covered {
                    centre,
                    centroid,
                    own,
                    index: index as f64,
                    mask: mask.into(),
                });
                if *depth < depths[place] {
                    (expected[place], depths[place]) = ([r, g, b, a], *depth);
                }
            }
        }
        let case = (samples, sampling, color);
        check_close(
            case,
            &everywhere(case, |gpu| draw(gpu, samples, sampling, extra, color)),
            &expected,
            2e-3,
        );
    }
}

const BOTH: &str = "at(in.perspective), in.linear";

#[test]
fn inputs_are_taken_at_the_centre_even_where_that_is_not_covered() {
    check("center", "", BOTH, |it| [it.centre; 2]);
}

#[test]
fn a_centroid_is_the_centre_of_a_whole_pixel_or_else_its_first_covered_sample() {
    check("centroid", "", BOTH, |it| [it.centroid; 2]);
}

#[test]
fn sample_interpolation_shades_each_sample_where_it_is() {
    check("sample", "", BOTH, |it| [it.own; 2]);
    check("sample", "", "in.position.xy, dpdx(in.linear.x), dpdy(in.linear.y)", |it| {
        [it.own, [1.0; 2]]
    });
}

#[test]
fn a_shader_sees_the_samples_that_it_runs_for() {
    let mask = "@builtin(sample_mask) mask: u32";
    check("center", mask, "in.position.xy, f32(mask), 0", |it| [it.centre, [it.mask, 0.0]]);
    let both = format!("{mask}, @builtin(sample_index) index: u32");
    check("center", &both, "in.linear, f32(mask), f32(index)", |it| {
        [it.centre, [it.index.exp2(), it.index]]
    });
}

#[test]
fn one_layer_of_a_multisampled_array_resolves_to_one_level_of_another() {
    let triangles = exact::scatter(3, SIZE, 40, 20);
    let paint = |at: &mut [f64; 4], [first, ..]: &Triangle| {
        *at = first.color.map(|byte| f64::from(byte) / 255.0)
    };
    let painted = exact::rasterize_samples(SIZE, 4, &triangles, [0.0; 4], paint);
    let mean =
        |pixel: &[[f64; 4]]| [0, 1, 2, 3].map(|at| pixel.iter().map(|color| color[at] / 4.0).sum());
    let means: Vec<[f64; 4]> = painted.chunks(4).map(mean).collect();

    let layers = everywhere("array", |gpu| {
        let mut descriptor = wgpu::TextureDescriptor {
            sample_count: 4,
            ..describe(Rgba8Unorm, [SIZE[0], SIZE[1], 3])
        };
        descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
        let (deep, flat) = (
            gpu.device.create_texture(&descriptor),
            gpu.texture(Rgba8Unorm, SIZE.map(|side| 2 * side), 3, 2),
        );
        let layers = || {
            [0, 1, 2].map(|layer| {
                [(&deep, 0), (&flat, 1)].map(|(texture, level)| {
                    gpu.load_from(texture, TextureAspect::All, level, layer)
                })
            })
        };
        // Reading zeroes the layers now, so that wgpu does not wipe away a stray write later.
        layers();
        let [target, resolved] =
            [(&deep, 0), (&flat, 1)].map(|(texture, level)| part(texture, level, 1));
        let color = attach(&target, stored(LoadOp::Load)).map(|color| {
            wgpu::RenderPassColorAttachment { resolve_target: Some(&resolved), ..color }
        });
        let canvas = Canvas::multisampled(gpu, SIZE, &[Rgba8Unorm], 4);
        canvas.render_into(color, &exact::vertices(SIZE, &triangles));
        layers()
    });
    check_close("samples", &layers[1][0], &painted, 1e-6);
    check_close("resolved", &layers[1][1], &means, 0.501 / 255.0);
    assert!(
        [&layers[0], &layers[2]].into_iter().flatten().flatten().all(|&color| color == [0.0; 4])
    );
}
