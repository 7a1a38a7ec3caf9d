//! What moves or limits a fragment's depth: bias, clipping and clamping.

use wgpu::{DepthBiasState, PrimitiveState, TextureAspect, TextureFormat::*};

use crate::{
    canvas::{Canvas, Size, State, WHOLE_TARGET, centres},
    checks::{check_each, everywhere},
    formats::DEPTH_FORMATS,
};

const SIZE: Size = [32, 16];

/// A plane of depth: its value at the top left corner, and its change for a pixel along x and y.
type Plane = [f64; 3];

fn depth_at([corner, along_x, along_y]: Plane, [x, y]: [f64; 2]) -> f64 {
    corner + along_x * x + along_y * y
}

/// Draws the plane over a depth of 1, through a viewport with this range.
fn draw(
    format: wgpu::TextureFormat,
    state: State,
    plane: Plane,
    [near, far]: [f32; 2],
) -> Vec<f64> {
    let vertices = WHOLE_TARGET.map(|[[x, y, _, w], color]| {
        let at = [(1.0 + x) * SIZE[0] as f32 / 2.0, (1.0 - y) * SIZE[1] as f32 / 2.0];
        [[x, y, depth_at(plane, at.map(f64::from)) as f32, w], color]
    });
    everywhere((format, plane), |gpu| {
        let canvas = Canvas::with_formats(gpu, SIZE, &[]).with_depth_stencil(format);
        canvas.pass(|pass| {
            pass.set_viewport(0.0, 0.0, SIZE[0] as f32, SIZE[1] as f32, near, far);
            canvas.draw(pass, &canvas.pipeline(State { fragment: None, ..state }), &vertices);
        });
        let depths = gpu.load(canvas.depth.as_ref().unwrap(), TextureAspect::DepthOnly);
        depths.into_iter().map(|[depth, ..]| depth).collect()
    })
}

#[test]
fn bias_is_steps_of_the_format_plus_the_steeper_slope_within_a_limit() {
    // The deepest vertex is between a quarter and a half.
    let plane @ [_, _, steeper]: Plane = [0.25, 1.0 / 1024.0, -1.0 / 256.0];
    let biases = [
        (300, 0.0, 0.0),
        (0, -2.5, 0.0),
        (-100, 4.0, 1.0),
        (50, 8.0, 0.02),
        (0, -8.0, -0.02),
        (0, -70.0, 0.0),
    ];
    for format in DEPTH_FORMATS {
        let (step, precision) = match format {
            Depth16Unorm => (1.0 / 65535.0, 0.51 / 65535.0),
            Depth24Plus | Depth24PlusStencil8 => (2f64.powi(-24), 1e-7),
            _ => (2f64.powi(-2 - 23), 1e-7),
        };
        for (constant, slope_scale, clamp) in biases {
            let bias = DepthBiasState { constant, slope_scale, clamp };
            let sum = f64::from(constant) * step + f64::from(slope_scale) * steeper.abs();
            let offset =
                if clamp != 0.0 && sum / f64::from(clamp) > 1.0 { clamp.into() } else { sum };
            let expected: Vec<_> =
                centres(SIZE).map(|at| (depth_at(plane, at) + offset).max(0.0)).collect();
            let actual = draw(format, State { bias, ..Default::default() }, plane, [0.0, 1.0]);
            check_each((format, bias), &actual, &expected, |a, e| (a - e).abs() <= precision);
        }
    }
}

#[test]
fn unclipped_depth_is_clamped_to_the_viewport_instead() {
    let plane = [-1.0, 0.125, 0.0];
    for (unclipped_depth, format) in
        [(false, Depth32Float), (true, Depth32Float), (true, Depth16Unorm)]
    {
        let model = |at| match depth_at(plane, at) {
            depth if unclipped_depth || (0.0..=1.0).contains(&depth) => {
                0.25 + 0.5 * depth.clamp(0.0, 1.0)
            }
            _ => 1.0,
        };
        let primitive = PrimitiveState { unclipped_depth, ..Default::default() };
        let actual = draw(format, State { primitive, ..Default::default() }, plane, [0.25, 0.75]);
        let expected: Vec<_> = centres(SIZE).map(model).collect();
        check_each((unclipped_depth, format), &actual, &expected, |a, e| (a - e).abs() < 1e-5);
    }
}
