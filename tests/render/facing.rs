//! Winding: `front_facing` and culling.

use wgpu::{Face, FrontFace, PrimitiveState};

use crate::{
    canvas::{Canvas, Rgba, State},
    exact,
    projective::{self, Placement},
    support::Gpu,
};

const FRAGMENT: &str = "
    @fragment fn fragment(@builtin(front_facing) front: bool) -> @location(0) vec4f {
        return select(vec4f(1, 0, 0, 1), vec4f(0, 1, 0, 1), front);
    }";

fn states() -> impl Iterator<Item = State<'static>> {
    let with_culling = |front_face| {
        [None, Some(Face::Front), Some(Face::Back)].map(|cull_mode| State {
            fragment: Some(FRAGMENT),
            primitive: PrimitiveState { front_face, cull_mode, ..Default::default() },
            ..Default::default()
        })
    };
    [FrontFace::Ccw, FrontFace::Cw].into_iter().flat_map(with_culling)
}

/// `None` if the triangle is culled.
fn color(primitive: PrimitiveState, clockwise: bool) -> Option<Rgba> {
    let front = clockwise == (primitive.front_face == FrontFace::Cw);
    let (face, color) =
        if front { (Face::Front, [0, 255, 0, 255]) } else { (Face::Back, [255, 0, 0, 255]) };
    (primitive.cull_mode != Some(face)).then_some(color)
}

#[test]
fn facing_follows_the_winding_on_the_screen() {
    let size = [75, 41];
    let triangles = exact::scatter(1, size, 300, 6);
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, size);
        for state in states() {
            let expected = exact::rasterize(size, &triangles, [0; 4], |pixel, triangle| {
                *pixel = color(state.primitive, exact::is_clockwise(triangle)).unwrap_or(*pixel);
            });
            canvas.render(&canvas.pipeline(state), &exact::vertices(size, &triangles));
            canvas.expect(state.primitive, &expected);
        }
    }
}

#[test]
fn a_clipped_triangle_faces_as_its_visible_part_does() {
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, [31, 23]);
        for state in states() {
            let pipeline = canvas.pipeline(state);
            for (placement, seed) in Placement::cases(4) {
                let triangle = placement.triangle(seed);
                let color = color(state.primitive, projective::is_clockwise(&triangle));
                let expected: Vec<_> = projective::samples(canvas.size, &triangle)
                    .map(|sample| {
                        sample.covered().map(|hit| color.filter(|_| hit).unwrap_or([0; 4]))
                    })
                    .collect();
                canvas.render(&pipeline, &triangle);
                let case = (state.primitive, placement, seed);
                canvas.check(case, &canvas.pixels::<Rgba>(), &expected, |&pixel, expected| {
                    expected.is_none_or(|expected| pixel == expected)
                });
            }
        }
    }
}
