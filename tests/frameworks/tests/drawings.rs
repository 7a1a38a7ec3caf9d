//! A poster whose panels, between them, use every kind of thing that Vello draws.

use std::{f64::consts::TAU, sync::Arc};

use vello::{
    Glyph, Scene,
    kurbo::{Affine, BezPath, Cap, Circle, Join, Point, Rect, Shape, Stroke, Vec2},
    peniko::{
        BlendMode, Blob, BrushRef, Color, Compose, Extend, Fill, FontData, Gradient,
        ImageAlphaType, ImageBrush, ImageData, ImageFormat, ImageQuality, Mix,
        color::palette::css::{BLACK, CRIMSON, GOLD, NAVY, TEAL, WHITE},
    },
};

/// A panel is a square of this side.
const SIDE: u32 = 256;
pub const WIDTH: u32 = 4 * SIDE;
pub const HEIGHT: u32 = 2 * SIDE;

const HERE: Affine = Affine::IDENTITY;
const EXTENDS: [Extend; 3] = [Extend::Pad, Extend::Repeat, Extend::Reflect];

pub fn poster() -> Scene {
    let mut poster = Scene::new();
    let panels = [fills, strokes, gradients, images, blends, clips, text, confetti];
    for (place, draw) in grid(4, SIDE.into()).zip(panels) {
        let mut panel = Scene::new();
        draw(&mut panel);
        poster.append(&panel, Some(place));
    }
    poster
}

fn grid(columns: u32, step: f64) -> impl Iterator<Item = Affine> {
    (0..).map(move |cell| {
        Affine::translate(step * Vec2::new((cell % columns).into(), (cell / columns).into()))
    })
}

fn fill<'a>(scene: &mut Scene, place: Affine, brush: impl Into<BrushRef<'a>>, shape: impl Shape) {
    scene.fill(Fill::NonZero, place, brush, None, &shape);
}

/// A path that crosses itself.
fn star(center: f64, radius: f64) -> BezPath {
    let tip = |index: u32| {
        Point::new(center, center)
            + radius * Vec2::from_angle(0.1 + f64::from(index) * TAU * 3. / 7.)
    };
    let mut path = BezPath::new();
    path.move_to(tip(0));
    (1..7).for_each(|index| path.line_to(tip(index)));
    path.close_path();
    path
}

fn fills(scene: &mut Scene) {
    let mut places = grid(2, 128.0);
    for (rule, place) in [Fill::NonZero, Fill::EvenOdd].into_iter().zip(&mut places) {
        scene.fill(rule, place, CRIMSON, None, &star(64.0, 60.0));
    }
    for (blur, place) in [1.0, 9.0].into_iter().zip(places) {
        scene.draw_blurred_rounded_rect(place, Rect::new(24., 30., 104., 98.), NAVY, 16.0, blur);
    }
}

fn strokes(scene: &mut Scene) {
    let path = BezPath::from_svg("M15 65 L30 15 L42 55 C90 90 40 -10 72 25").unwrap();
    let styles = [Cap::Butt, Cap::Round, Cap::Square].into_iter().flat_map(|cap| {
        [Join::Bevel, Join::Miter, Join::Round]
            .map(|join| Stroke::new(9.0).with_caps(cap).with_join(join))
    });
    for (style, place) in styles.zip(grid(3, 85.0)) {
        scene.stroke(&style, place, TEAL, None, &path);
        scene.stroke(&Stroke::new(1.5).with_dashes(0.0, [6.0, 3.0]), place, BLACK, None, &path);
    }
}

fn gradients(scene: &mut Scene) {
    let gradients = [
        Gradient::new_linear((30.0, 30.0), (55.3, 47.1)),
        Gradient::new_two_point_radial((35.2, 38.1), 3.0, (43.0, 43.0), 22.0),
        Gradient::new_sweep((42.3, 42.7), 0.3, 2.2),
    ];
    let styles = gradients.iter().flat_map(|gradient| {
        let stops = [CRIMSON, GOLD.with_alpha(0.6), TEAL, CRIMSON];
        EXTENDS.map(|extend| gradient.clone().with_stops(stops).with_extend(extend))
    });
    for (gradient, place) in styles.zip(grid(3, 85.0)) {
        fill(scene, place, &gradient, Rect::new(3.0, 3.0, 82.0, 82.0).to_rounded_rect(12.0));
    }
}

fn images(scene: &mut Scene) {
    let mut random = fastrand::Rng::with_seed(1);
    let bytes: Vec<u8> = (0..6 * 5 * 4).map(|_| random.u8(..)).collect();
    let image = ImageBrush::new(ImageData {
        data: Blob::new(Arc::new(bytes)),
        format: ImageFormat::Rgba8,
        alpha_type: ImageAlphaType::Alpha,
        width: 6,
        height: 5,
    });
    let brushes =
        [ImageQuality::Low, ImageQuality::Medium, ImageQuality::High].into_iter().flat_map(
            |quality| EXTENDS.map(|ends| image.clone().with_quality(quality).with_extend(ends)),
        );
    let tilt = Affine::translate((30.0, 20.0)) * Affine::rotate(0.3) * Affine::scale(6.3);
    for (brush, place) in brushes.zip(grid(3, 85.0)) {
        scene.fill(Fill::NonZero, place, &brush, Some(tilt), &Circle::new((42.0, 42.0), 40.0));
    }
}

fn blends(scene: &mut Scene) {
    use {Compose::*, Mix::*};
    let mixes = [
        Multiply, Screen, Overlay, Darken, Lighten, ColorDodge, ColorBurn, HardLight, SoftLight,
        Difference, Exclusion, Hue, Saturation, Color, Luminosity,
    ];
    let operators = [Copy, DestOver, SrcIn, DestIn, SrcOut, DestOut, SrcAtop, DestAtop, Xor, Plus];
    let modes = mixes.map(BlendMode::from).into_iter().chain(operators.map(BlendMode::from));
    let cell = Rect::new(0.0, 0.0, 50.0, 50.0);
    let backdrop = Gradient::new_linear((0.0, 0.0), (40.0, 40.0)).with_stops([GOLD, NAVY]);
    for (mode, place) in modes.zip(grid(5, 51.0)) {
        scene.push_layer(Fill::NonZero, Normal, 1.0, place, &cell);
        fill(scene, place, &backdrop, Rect::new(2.0, 2.0, 36.0, 36.0));
        scene.push_layer(Fill::NonZero, mode, 0.9, place, &cell);
        fill(scene, place, CRIMSON, Circle::new((30.0, 30.0), 18.0));
        scene.pop_layer();
        scene.pop_layer();
    }
}

/// Deep enough that layers spill from the shader's own stack into a buffer.
fn clips(scene: &mut Scene) {
    const DEPTH: u32 = 12;
    let all = Rect::new(0.0, 0.0, 256.0, 256.0);
    for depth in 0..DEPTH {
        let turn = Affine::rotate_about(0.13 * f64::from(depth), all.center());
        let shape = all.inset(-12.0 - 6.0 * f64::from(depth)).to_rounded_rect(30.0);
        match depth % 2 {
            0 => scene.push_clip_layer(Fill::NonZero, turn, &shape),
            _ => scene.push_layer(Fill::NonZero, Mix::Normal, 0.95, turn, &shape),
        }
        fill(scene, HERE, [NAVY, GOLD, TEAL][depth as usize % 3], all);
    }
    scene.push_luminance_mask_layer(Fill::NonZero, 1.0, HERE, &all);
    fill(scene, HERE, WHITE, star(128.0, 60.0));
    (0..=DEPTH).for_each(|_| scene.pop_layer());
}

/// The lines are tilted. For an upright edge, `Area` divides a rounding error by a millionth, so
/// whether a multiply-add is fused, which WebGPU leaves open, would show.
fn text(scene: &mut Scene) {
    let font = FontData::new(Blob::new(Arc::new(epaint_default_fonts::HACK_REGULAR)), 0);
    let (mut y, mut first) = (0.0, 36);
    for size in (8..32).step_by(2).map(|size| size as f32) {
        y += size + 1.5;
        let count = (400.0 / size) as u32;
        let glyph = |index| Glyph { id: first + index, x: 4.0 + index as f32 * 0.6 * size, y };
        scene
            .draw_glyphs(&font)
            .transform(Affine::rotate(0.02))
            .font_size(size)
            .draw(Fill::NonZero, (0..count).map(glyph));
        first += count;
    }
}

/// So many segments that the prefix sums take their longer way, in three passes.
fn confetti(scene: &mut Scene) {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let [x, y] = [(); 2].map(|()| 8.0 + 236.0 * random.f64());
        let [red, green, blue] = [(); 3].map(|()| random.u8(..));
        let place = Affine::translate((x, y)) * Affine::rotate(random.f64());
        let shape = Rect::new(0.0, 0.0, 5.0, 3.0).to_rounded_rect(1.2);
        fill(scene, place, Color::from_rgba8(red, green, blue, 160), shape);
    }
}
