//! The viewport and the scissor rectangle.

use crate::{
    canvas::{Canvas, Size, State, WHOLE_TARGET, centres},
    exact::{self, Corner, PIXEL},
    support::Gpu,
};

const SIZE: Size = [131, 70];
/// Left, top, width and height.
const RECTANGLES: [[u32; 4]; 6] = [
    [0, 0, 131, 70],
    [3, 5, 17, 9],
    [63, 1, 2, 66],
    [64, 0, 64, 64],
    [130, 69, 1, 1],
    [9, 9, 0, 5],
];

fn contains(rectangle: [u32; 4], [x, y]: [f64; 2]) -> bool {
    let [left, top, width, height] = rectangle.map(f64::from);
    (left..left + width).contains(&x) && (top..top + height).contains(&y)
}

#[test]
fn each_draw_keeps_within_its_own_scissor() {
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        let pipeline = canvas.pipeline(State::default());
        let mut expected = exact::paint(SIZE, &[]);
        canvas.pass(|pass| {
            for (seed, rectangle @ [left, top, width, height]) in (0..).zip(RECTANGLES) {
                let triangles = exact::scatter(seed, SIZE, 200, 12);
                pass.set_scissor_rect(left, top, width, height);
                canvas.draw(pass, &pipeline, &WHOLE_TARGET);
                canvas.draw(pass, &pipeline, &exact::vertices(SIZE, &triangles));
                let drawn =
                    exact::rasterize(SIZE, &triangles, [255; 4], |at, [a, ..]| *at = a.color);
                for ((pixel, drawn), at) in expected.iter_mut().zip(drawn).zip(centres(SIZE)) {
                    if contains(rectangle, at) {
                        *pixel = drawn;
                    }
                }
            }
        });
        canvas.expect("scissors", &expected);
    }
}

#[test]
fn the_viewport_places_triangles_even_where_it_overhangs_the_target() {
    let viewports: [([f32; 2], Size); 4] = [
        ([0.0, 0.0], [40, 30]),
        ([61.0, 7.0], [70, 63]),
        ([-20.0, -33.0], [200, 150]),
        ([10.25, 3.5], [64, 32]),
    ];
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE);
        let pipeline = canvas.pipeline(State::default());
        for (origin, size) in viewports {
            let triangles = exact::scatter(1, size, 100, 12);
            canvas.pass(|pass| {
                pass.set_viewport(origin[0], origin[1], size[0] as f32, size[1] as f32, 0.0, 1.0);
                canvas.draw(pass, &pipeline, &exact::vertices(size, &triangles));
            });
            let place = |corner: Corner| Corner {
                at: [0, 1].map(|axis| corner.at[axis] + (origin[axis] * PIXEL as f32) as i64),
                ..corner
            };
            let placed: Vec<_> = triangles.iter().map(|triangle| triangle.map(place)).collect();
            canvas.expect((origin, size), &exact::paint(SIZE, &placed));
        }
    }
}

#[test]
fn the_viewport_clips_and_maps_depth_to_its_range() {
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE).with_depth();
        let pipeline = canvas.pipeline(State::default());
        for rectangle in RECTANGLES {
            canvas.pass(|pass| {
                let [left, top, width, height] = rectangle.map(|pixels| pixels as f32);
                pass.set_viewport(left, top, width, height, 0.125, 0.625);
                canvas.draw(pass, &pipeline, &WHOLE_TARGET);
            });
            let pixel =
                |at| if contains(rectangle, at) { ([255; 4], 0.375) } else { ([0; 4], 1.0) };
            let (colors, depths): (Vec<_>, Vec<_>) = centres(SIZE).map(pixel).unzip();
            canvas.expect(rectangle, &colors);
            canvas.expect_depths(rectangle, &depths);
        }
    }
}
