//! What a fragment shader receives, on whole and on clipped triangles.

use crate::{
    canvas::{Canvas, State, Vertex, WHOLE_TARGET, centres, shade},
    exact,
    projective::{self, Placement, Point},
    support::Gpu,
};

/// Checks the float `expression` against `model` wherever a triangle is surely seen.
fn check(expression: &str, model: impl Fn(&Point, &[Vertex; 3]) -> f64) {
    let fragment = shade(&format!("encode({expression})"));
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, [71, 37]);
        let pipeline = canvas.pipeline(State { fragment: Some(&fragment), ..Default::default() });
        for (placement, seed) in Placement::cases(9) {
            let triangle = placement.triangle(seed);
            let ranges: Vec<_> = projective::samples(canvas.size, &triangle)
                .map(|sample| {
                    (sample.covered()?).then(|| sample.range(|point| model(point, &triangle)))
                })
                .collect();
            canvas.render(&pipeline, &triangle);
            let case = (expression, placement, seed);
            canvas.check(case, &canvas.pixels::<f32>(), &ranges, |&value, range| {
                range.as_ref().is_none_or(|range| range.contains(&value.into()))
            });
        }
    }
}

#[test]
fn perspective() {
    check("in.perspective.x", |point, _| point.perspective(0));
    check("in.perspective.w", |point, _| point.perspective(3));
}

#[test]
fn linear() {
    check("in.linear.y", |point, _| point.linear(1));
}

#[test]
fn flat_takes_the_first_vertex_even_if_it_is_clipped_away() {
    check("in.first.z", |_, [[_, color], ..]| color[2].into());
}

#[test]
fn position_holds_depth_and_inverse_w() {
    check("in.position.z", |point, _| point.depth());
    check("in.position.w", |point, _| point.inverse_w());
}

#[test]
fn position_is_the_pixel_centre_from_the_top_left() {
    let size = [131, 67];
    let fragment = shade("encode(in.position.y * 1024.0 + in.position.x)");
    let expected: Vec<_> = centres(size).map(|[x, y]| (y * 1024.0 + x) as f32).collect();
    let small = exact::vertices(size, &exact::one_per_pixel(1, size));
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, size);
        let pipeline = canvas.pipeline(State { fragment: Some(&fragment), ..Default::default() });
        for vertices in [&WHOLE_TARGET[..], &small] {
            canvas.render(&pipeline, vertices);
            canvas.check(vertices.len(), &canvas.pixels(), &expected, f32::eq);
        }
    }
}

/// Here one vector holds pixels of many triangles.
#[test]
fn neighbouring_small_triangles_keep_their_own_attributes() {
    let size = [67, 21];
    let triangles = exact::one_per_pixel(2, size);
    // The centre lies half way to the third corner, from the middle of the first edge.
    let centre = |[a, b, c]: [f32; 3]| (a + b + 2.0 * c) / 4.0 / 255.0;
    let expected: Vec<_> =
        triangles.iter().map(|corners| centre(corners.map(|at| at.color[0].into()))).collect();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, size);
        for color in ["encode(in.perspective.x)", "encode(in.linear.x)"] {
            let state = State { fragment: Some(&shade(color)), ..Default::default() };
            canvas.render(&canvas.pipeline(state), &exact::vertices(size, &triangles));
            canvas.check(color, &canvas.pixels::<f32>(), &expected, |a, e| (a - e).abs() < 1e-3);
        }
    }
}
