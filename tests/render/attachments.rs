//! Several targets, and what a pass does to them at its start and its end.

use wgpu::{Color, LoadOp, Operations, StoreOp, TextureFormat::*};

use crate::{
    canvas::{Canvas, Rgba, Size, State, WHOLE_TARGET, attach, centres, shade, stored},
    exact,
    formats::{self, FORMATS},
    support::Gpu,
};

const SIZE: Size = [131, 67];
const PIXELS: usize = (SIZE[0] * SIZE[1]) as usize;
const CLEAR: Color = Color { r: 0.2, g: 0.4, b: 0.8, a: 0.6 };
const CLEAR_BYTES: Rgba = [51, 102, 204, 153];

#[test]
fn each_output_goes_to_its_own_target() {
    let fragment = Some(
        "struct Outputs {
            @location(3) d: vec4f, @location(0) a: vec4f, @location(2) c: vec2f, @location(1) b: f32,
        }
        @fragment fn fragment(in: Varyings) -> Outputs {
            return Outputs(in.first.argb, in.first, in.first.ba, in.first.g);
        }",
    );
    let triangles = exact::scatter(1, SIZE, 100, 20);
    let painted = exact::paint(SIZE, &triangles);
    for gpu in Gpu::every_target() {
        let canvas =
            Canvas::with_formats(&gpu, SIZE, &[Rgba8Unorm, R8Unorm, Rg8Unorm, Bgra8UnormSrgb]);
        let pipeline = canvas.pipeline(State { fragment, ..Default::default() });
        canvas.render(&pipeline, &exact::vertices(SIZE, &triangles));
        for target in 0..4 {
            let rotated =
                |color: &Rgba| [0, 1, 2, 3].map(|at| f64::from(color[(at + target) % 4]) / 255.0);
            formats::expect(
                &canvas,
                target,
                target,
                &painted.iter().map(rotated).collect::<Vec<_>>(),
            );
        }
    }
}

#[test]
fn unorm_outputs_round_to_the_nearest_step() {
    let fragment = shade("(floor(in.position.x) + vec4f(-0.35, 0.0, 0.35, 0.65)) / 255.0");
    let expected: Vec<_> = (0..=255).map(|x: u8| [x, x, x, x.saturating_add(1)]).collect();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, [256, 1]);
        let state = State { fragment: Some(&fragment), ..Default::default() };
        canvas.render(&canvas.pipeline(state), &WHOLE_TARGET);
        canvas.expect("rounding", &expected);
    }
}

#[test]
fn a_pass_without_draws_clears_every_format() {
    for gpu in Gpu::every_target() {
        for (format, [r, g, b, a]) in FORMATS
            .iter()
            .flat_map(|&at| [(at, [0.2, 0.4, 0.8, 0.6]), (at, [1.5, -1.0, 0.002, 1.0])])
        {
            let canvas = Canvas::with_formats(&gpu, SIZE, &[format]).with_depth();
            let clear = stored(LoadOp::Clear(Color { r, g, b, a }));
            canvas.pass_with(clear, stored(LoadOp::Clear(0.3)), |_| {});
            formats::expect(&canvas, 0, "clear", &vec![[r, g, b, a]; PIXELS]);
            canvas.expect_depths("clear", &[0.3; PIXELS]);
        }
    }
}

/// The triangles leave most of the target, and some whole tiles, untouched.
#[test]
fn colour_and_depth_are_loaded_or_cleared_independently() {
    let (first, second) = (exact::scatter(1, SIZE, 30, 40), exact::scatter(2, SIZE, 4, 15));
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE).with_depth();
        let always = State { depth_compare: wgpu::CompareFunction::Always, ..Default::default() };
        let pipeline = canvas.pipeline(always);
        for case @ (load_color, load_depth) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            canvas.render(&pipeline, &exact::vertices(SIZE, &first));
            canvas.pass_with(
                stored(if load_color { LoadOp::Load } else { LoadOp::Clear(CLEAR) }),
                stored(if load_depth { LoadOp::Load } else { LoadOp::Clear(0.3) }),
                |pass| canvas.draw(pass, &pipeline, &exact::vertices(SIZE, &second)),
            );
            let seen =
                |loaded| if loaded { [&first[..], &second].concat() } else { second.clone() };
            let color = if load_color { [0; 4] } else { CLEAR_BYTES };
            let depth = if load_depth { 1.0 } else { 0.3 };
            let colors =
                exact::rasterize(SIZE, &seen(load_color), color, |at, [a, ..]| *at = a.color);
            let depths =
                exact::rasterize(SIZE, &seen(load_depth), depth, |at, [a, ..]| *at = a.depth);
            canvas.expect(case, &colors);
            canvas.expect_depths(case, &depths);
        }
    }
}

#[test]
fn a_discarded_attachment_works_within_its_pass_and_is_zero_after_it() {
    let triangles = exact::scatter(3, SIZE, 60, 40);
    let nearest = exact::rasterize(SIZE, &triangles, (CLEAR_BYTES, 1.0), |pixel, [first, ..]| {
        if first.depth < pixel.1 {
            *pixel = (first.color, first.depth);
        }
    });
    let (colors, depths): (Vec<_>, Vec<_>) = nearest.into_iter().unzip();
    for gpu in Gpu::every_target() {
        let canvas = Canvas::new(&gpu, SIZE).with_depth();
        let pipeline = canvas.pipeline(State::default());
        let render = |color, depth| {
            canvas.pass_with(
                Operations { load: LoadOp::Clear(CLEAR), store: color },
                Operations { load: LoadOp::Clear(1.0), store: depth },
                |pass| canvas.draw(pass, &pipeline, &exact::vertices(SIZE, &triangles)),
            );
        };
        render(StoreOp::Store, StoreOp::Discard);
        canvas.expect("depth discarded", &colors);
        canvas.expect_depths("depth discarded", &[0.0; PIXELS]);
        render(StoreOp::Discard, StoreOp::Store);
        canvas.expect("colour discarded", &[[0; 4]; PIXELS]);
        canvas.expect_depths("colour discarded", &depths);
    }
}

#[test]
fn a_view_of_one_layer_and_level_is_all_that_a_pass_touches() {
    let size = [35, 18];
    let triangles = exact::scatter(4, size, 20, 10);
    let blank: Vec<Rgba> = centres(size).map(|_| [0; 4]).collect();
    let level = [&blank[..], &exact::paint(size, &triangles), &blank].concat();
    for gpu in Gpu::every_target() {
        let (canvas, texture) = (Canvas::new(&gpu, size), gpu.texture(Rgba8Unorm, [71, 37], 3, 3));
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2),
            base_mip_level: 1,
            mip_level_count: Some(1),
            base_array_layer: 1,
            array_layer_count: Some(1),
            ..Default::default()
        });
        // Reading zeroes the levels now, so that wgpu does not wipe away a stray write later.
        let levels = || [0, 1, 2].map(|level| gpu.mip_bytes(&texture, level));
        let mut expected = levels();
        expected[1] = level.as_flattened().to_vec();

        let mut encoder = gpu.encoder();
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[attach(&view, stored(LoadOp::Load))],
            ..Default::default()
        });
        canvas.draw(
            &mut pass,
            &canvas.pipeline(State::default()),
            &exact::vertices(size, &triangles),
        );
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
        assert!(levels() == expected, "{}", gpu.name);
    }
}
