//! Derivatives, and the helper invocations that they rest on.

use crate::{
    canvas::{Canvas, Size, State, WHOLE_TARGET, centres, shade},
    exact,
    support::Gpu,
};

const SIZE: Size = [67, 21];

#[test]
fn derivatives_are_differences_within_aligned_quads() {
    // Not linear, so that each pair of pixels has a difference of its own.
    let expression = "in.position.x * in.position.x * in.position.y";
    let value = |x: f64, y: f64| x * x * y;
    let pair = |at: f64| [0.5, 1.5].map(|centre| (at / 2.0).floor() * 2.0 + centre);
    let across = |x, y| value(pair(x)[1], y) - value(pair(x)[0], y);
    let down = |x, y| value(x, pair(y)[1]) - value(x, pair(y)[0]);
    // A coarse derivative may come from either row or column.
    type Allowed<'a> = &'a dyn Fn(f64, f64) -> [f64; 2];
    let cases: [(&str, Allowed); 7] = [
        ("dpdxFine", &|x, y| [across(x, y); 2]),
        ("dpdyFine", &|x, y| [down(x, y); 2]),
        ("fwidthFine", &|x, y| [across(x, y) + down(x, y); 2]),
        ("dpdxCoarse", &|x, y| pair(y).map(|y| across(x, y))),
        ("dpdyCoarse", &|x, y| pair(x).map(|x| down(x, y))),
        ("dpdx", &|x, y| pair(y).map(|y| across(x, y))),
        ("dpdy", &|x, y| pair(x).map(|x| down(x, y))),
    ];
    let small = exact::vertices(SIZE, &exact::one_per_pixel(1, SIZE));
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        for (function, model) in cases {
            let fragment = shade(&format!("encode({function}({expression}))"));
            let pipeline =
                canvas.pipeline(State { fragment: Some(&fragment), ..Default::default() });
            let allowed: Vec<_> = centres(SIZE).map(|[x, y]| model(x, y)).collect();
            for vertices in [&WHOLE_TARGET[..], &small] {
                canvas.render(&pipeline, vertices);
                let case = (function, vertices.len());
                canvas.check(case, &canvas.pixels::<f32>(), &allowed, |&value, allowed| {
                    allowed.contains(&value.into())
                });
            }
        }
    }
}

#[test]
fn helpers_extend_attributes_beyond_their_own_triangle() {
    let triangles = exact::one_per_pixel(2, SIZE);
    type Slope = fn([f32; 3]) -> f32;
    let cases: [(&str, Slope); 2] = [
        ("encode(dpdx(in.perspective.x))", |[a, b, _]| b - a),
        ("encode(dpdy(in.linear.x))", |[a, b, c]| c - (a + b) / 2.0),
    ];
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        for (color, slope) in cases {
            let red = |corner: exact::Corner| f32::from(corner.color[0]) / 255.0;
            let expected: Vec<_> =
                triangles.iter().map(|corners| slope(corners.map(red))).collect();
            let state = State { fragment: Some(&shade(color)), ..Default::default() };
            canvas.render(&canvas.pipeline(state), &exact::vertices(SIZE, &triangles));
            canvas.check(color, &canvas.pixels::<f32>(), &expected, |a, e| (a - e).abs() < 1e-3);
        }
    }
}

#[test]
fn a_discarded_invocation_goes_on_as_a_helper() {
    let fragment = Some(
        "@fragment fn fragment(in: Varyings) -> @location(0) vec4f {
            if u32(in.position.x) % 3u == 0u { discard; }
            return encode(dpdxFine(in.position.x * 5.0));
        }",
    );
    let expected: Vec<f32> =
        centres(SIZE).map(|[x, _]| if x % 3.0 < 1.0 { 0.0 } else { 5.0 }).collect();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        canvas.render(&canvas.pipeline(State { fragment, ..Default::default() }), &WHOLE_TARGET);
        canvas.check("discard", &canvas.pixels(), &expected, f32::eq);
    }
}
