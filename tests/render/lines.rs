//! Points, lines, and triangles drawn as either.

use std::array;

use fastrand::Rng;
use wgpu::{
    BufferUsages, Face, IndexFormat, PolygonMode, PrimitiveState,
    PrimitiveTopology::{self, *},
    TextureAspect, TextureFormat,
};

use crate::{
    canvas::{Canvas, Rgba, SUBTRACT, Size, State, centres, shade},
    checks::{TARGETS, check_each, everywhere},
    exact::{self, Corner, PIXEL, Triangle},
    support::Gpu,
};

const SIZE: Size = [128, 32];
const HALF: i64 = PIXEL / 2;

/// A walk in short and long steps. Half of its corners lie on the edges or centres of pixels.
fn walk(seed: u64, count: usize) -> Vec<Corner> {
    let random = &mut Rng::with_seed(seed);
    let mut at = [0; 2];
    let step = |_| {
        let reach = random.choice([1, 5, 5, 100]).unwrap() * PIXEL;
        at = exact::near(random, SIZE, at, reach);
        let grid = if random.bool() { HALF } else { 1 };
        Corner::random(random, at.map(|at| at / grid * grid))
    };
    (0..count).map(step).collect()
}

/// What sweeping a segment, from `across` before to `across` after, from one end to the other covers.
fn sweep([from, to]: [[i64; 2]; 2], across: [i64; 2], like: Corner) -> [Triangle; 2] {
    let corner = |end: [i64; 2], sign: i64| Corner {
        at: [0, 1].map(|axis| end[axis] + sign * across[axis]),
        ..like
    };
    [
        [corner(from, -1), corner(to, -1), corner(to, 1)],
        [corner(from, -1), corner(to, 1), corner(from, 1)],
    ]
}

fn square(point: Corner) -> [Triangle; 2] {
    sweep([-HALF, HALF].map(|step| [point.at[0] + step, point.at[1]]), [0, HALF], point)
}

fn rectangle(from: Corner, to: Corner) -> [Triangle; 2] {
    let [x, y] = [0, 1].map(|axis| (to.at[axis] - from.at[axis]) as f64);
    let across = [-y, x].map(|part| (part / x.hypot(y) * HALF as f64).round() as i64);
    sweep([from.at, to.at], across, from)
}

/// Subtracts, so that each hit and their order show. Back faces swap their channels.
fn draw(
    gpu: &Gpu,
    samples: u32,
    primitive: PrimitiveState,
    corners: &[Corner],
    indices: &[u16],
) -> Vec<Rgba> {
    let fragment = Some(
        "@fragment fn fragment(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
            return select(in.first.abgr, in.first, front);
        }",
    );
    let blend = Some(SUBTRACT);
    let canvas = Canvas::multisampled(gpu, SIZE, &[TextureFormat::Rgba8Unorm], samples);
    let pipeline = canvas.pipeline(State { fragment, primitive, blend, ..Default::default() });
    canvas.pass(|pass| {
        canvas.bind(
            pass,
            &pipeline,
            &corners.iter().map(|corner| corner.vertex(SIZE)).collect::<Vec<_>>(),
        );
        pass.set_index_buffer(
            gpu.buffer(indices, BufferUsages::INDEX).slice(..),
            IndexFormat::Uint16,
        );
        pass.draw_indexed(0..indices.len() as u32, 0, 0..1);
    });
    let colors = gpu.load(&canvas.colors[0], TextureAspect::All).into_iter();
    colors.map(|color| color.map(|value| (value * 255.0).round() as u8)).collect()
}

#[track_caller]
fn check(primitive: PrimitiveState, corners: &[Corner], indices: &[u16], shapes: &[[Triangle; 2]]) {
    for samples in [1, 4] {
        let expected = exact::rasterize_samples(
            SIZE,
            samples,
            shapes.as_flattened(),
            [0; 4],
            |at, [first, ..]| {
                *at = array::from_fn(|channel| first.color[channel].saturating_sub(at[channel]));
            },
        );
        let actual = everywhere(primitive, |gpu| draw(gpu, samples, primitive, corners, indices));
        check_each((samples, primitive), &actual, &expected, Rgba::eq);
    }
}

fn topology(topology: PrimitiveTopology) -> PrimitiveState {
    let strip_index_format = topology.is_strip().then_some(IndexFormat::Uint16);
    PrimitiveState { topology, strip_index_format, ..Default::default() }
}

fn in_order(corners: &[Corner]) -> Vec<u16> {
    (0..corners.len() as u16).collect()
}

#[test]
fn a_point_is_a_square_of_one_pixel() {
    let corners = walk(1, 500);
    let squares: Vec<_> = corners.iter().copied().map(square).collect();
    check(topology(PointList), &corners, &in_order(&corners), &squares);
}

#[test]
fn a_line_is_a_rectangle_one_pixel_wide() {
    let corners = walk(2, 301);
    let lines: Vec<_> =
        corners.as_chunks().0.iter().map(|&[from, to]| rectangle(from, to)).collect();
    check(topology(LineList), &corners, &in_order(&corners), &lines);
}

#[test]
fn a_strip_of_lines_restarts() {
    let corners = walk(3, 200);
    let mut indices = in_order(&corners);
    [0, 7, 9, 10, 100].into_iter().for_each(|at| indices[at] = u16::MAX);
    let pairs = indices.split(|&index| index == u16::MAX).flat_map(|strip| strip.windows(2));
    let lines: Vec<_> =
        pairs.map(|pair| rectangle(corners[pair[0] as usize], corners[pair[1] as usize])).collect();
    check(topology(LineStrip), &corners, &indices, &lines);
}

#[test]
fn an_outline_has_the_facing_and_the_flat_values_of_its_triangle() {
    let corners = walk(4, 240);
    let modes = [PolygonMode::Line, PolygonMode::Point];
    for (polygon_mode, cull_mode) in
        modes.into_iter().flat_map(|mode| [(mode, None), (mode, Some(Face::Back))])
    {
        let is_back =
            |triangle: &Triangle| exact::turn(triangle[0].at, triangle[1].at, triangle[2].at) >= 0;
        let outline = |triangle: &Triangle| {
            let [r, g, b, a] = triangle[0].color;
            let color = if is_back(triangle) { [a, b, g, r] } else { [r, g, b, a] };
            let [a, b, c] = triangle.map(|corner| Corner { color, ..corner });
            let part = |(from, to)| {
                if polygon_mode == PolygonMode::Line { rectangle(from, to) } else { square(from) }
            };
            [(a, b), (b, c), (c, a)].map(part)
        };
        let kept = corners
            .as_chunks()
            .0
            .iter()
            .filter(|triangle| cull_mode.is_none() || !is_back(triangle));
        let primitive = PrimitiveState { polygon_mode, cull_mode, ..Default::default() };
        check(
            primitive,
            &corners,
            &in_order(&corners),
            &kept.flat_map(outline).collect::<Vec<_>>(),
        );
    }
}

/// Both ends are outside the depth range, and far outside the screen in the second case.
#[test]
fn a_clipped_line_interpolates_at_the_foot_of_each_pixel() {
    let fragment = shade("vec4(in.perspective.x, in.linear.x, in.position.zw)");
    for (ends, depths) in
        [([[3, 4], [120, 27]], [-0.25, 1.5]), ([[-59_936, -9984], [60_064, 10_016]], [0.0, 1.0])]
    {
        let corners = [0, 1].map(|end| Corner {
            at: ends[end].map(|at| at * PIXEL + 40),
            depth: depths[end],
            color: [255 * end as u8; 4],
        });
        let mut vertices = corners.map(|corner| corner.vertex(SIZE));
        vertices[1][0] = vertices[1][0].map(|value| value * 4.0);
        let actual = everywhere(ends, |gpu| {
            let canvas = Canvas::with_formats(gpu, SIZE, &[TextureFormat::Rgba32Float]);
            let state = State {
                fragment: Some(&fragment),
                primitive: topology(LineList),
                ..Default::default()
            };
            canvas.render(&canvas.pipeline(state), &vertices);
            canvas.pixels::<[f32; 4]>()
        });
        let covered =
            exact::rasterize(SIZE, &rectangle(corners[0], corners[1]), false, |at, _| *at = true);
        let model = |(centre, is_covered): ([f64; 2], bool)| {
            let [from, to] = corners.map(|corner| corner.at.map(|at| at as f64 / PIXEL as f64));
            let along = |point: [f64; 2]| {
                (0..2).map(|axis| (point[axis] - from[axis]) * (to[axis] - from[axis])).sum::<f64>()
            };
            let share = along(centre) / along(to);
            let (depth, inverse_w) = (
                f64::from(depths[0]) + share * f64::from(depths[1] - depths[0]),
                1.0 - 0.75 * share,
            );
            // A line's new end may be up to a pixel from where its depth says.
            let is_sure = depth.abs().min((depth - 1.0).abs()) > 0.015;
            let is_drawn = is_covered && (0.0..=1.0).contains(&depth);
            is_sure.then_some(if is_drawn {
                [share / 4.0 / inverse_w, share, depth, inverse_w]
            } else {
                [0.0; 4]
            })
        };
        let expected: Vec<_> = centres(SIZE).zip(covered).map(model).collect();
        assert!(expected.iter().flatten().filter(|color| color[3] > 0.0).count() > 60);
        check_each(ends, &actual, &expected, |actual, expected| {
            expected.iter().flatten().zip(actual).all(|(e, &a)| (f64::from(a) - e).abs() < 1e-4)
        });
    }
}

/// lavapipe doesn't round a line's width to subpixels, so a few samples on its edges may differ.
#[test]
#[ignore = "needs lavapipe"]
fn points_and_lines_agree_with_lavapipe() {
    let (peer, corners) = (Gpu::lavapipe(), walk(5, 300));
    for (kind, samples, share) in
        [(PointList, 1, 0.0), (PointList, 4, 0.0), (LineList, 1, 0.01), (LineStrip, 1, 0.01)]
    {
        let [actual, expected] = [&TARGETS[0], &peer]
            .map(|gpu| draw(gpu, samples, topology(kind), &corners, &in_order(&corners)));
        let drawn = expected.iter().filter(|&&color| color != [0; 4]).count();
        let differing = actual.iter().zip(&expected).filter(|(a, e)| a != e).count();
        assert!(
            drawn > 80 && differing as f64 <= share * drawn as f64,
            "{kind:?}: {differing} of {drawn}"
        );
    }
}
