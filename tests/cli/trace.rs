//! `softlane trace`

use crate::desk::*;

/// Without the indentation.
fn trace(desk: &Desk, arguments: &str) -> Vec<String> {
    desk.output(&format!("trace {arguments}")).lines().map(|line| line.trim().into()).collect()
}

#[test]
fn wgsl_is_traced_line_by_line() {
    let shader = "struct Hit { near: bool, at: vec2i }
        fn root(x: f32) -> f32 {
            return sqrt(x);
        }
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let hit = Hit(at.x < 9, vec2i(at.xy));
            var sums: array<f32, 2>;
            for (var i = hit.at.y; i < 3; i++) {
                sums[i] = root(5.5 - at.x * f32(i));
            }
            return vec4f(sums[1], dpdx(at.x * 3), 0, 1);
        }";
    let lines = trace(&Desk::with("a.wgsl", shader), "a.wgsl --size 8x8 --pixel 4,1");
    // The stray index is clamped, so its NaN lands in the last element.
    let expected = "5 │ @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
        │     at = (4.5, 1.5, 0.0, 1.0)
        6 │ let hit = Hit(at.x < 9, vec2i(at.xy));
        │     hit.near = true
        │     hit.at = (4, 1)
        8 │ for (var i = hit.at.y; i < 3; i++) {
        │     i = 1
        2 │ fn root(x: f32) -> f32 {
        │     x = 1.0
        3 │ return sqrt(x);
        │     return = 1.0
        9 │ sums[i] = root(5.5 - at.x * f32(i));
        │     sums[1] = 1.0
        8 │ for (var i = hit.at.y; i < 3; i++) {
        │     i = 2
        9 │ sums[i] = root(5.5 - at.x * f32(i));
        │     !! out of bounds: sums[i] has the index 2, and the length is 2
        2 │ fn root(x: f32) -> f32 {
        │     x = -3.5
        3 │ return sqrt(x);
        │     !! first NaN: sqrt
        │     return = NaN
        9 │ sums[i] = root(5.5 - at.x * f32(i));
        │     sums[2] = NaN
        8 │ for (var i = hit.at.y; i < 3; i++) {
        │     i = 3
        11 │ return vec4f(sums[1], dpdx(at.x * 3), 0, 1);
        │     return = (NaN, 3.0, 0.0, 1.0)
        The first NaN is on line 3: sqrt
        Accesses out of bounds: 1, the first on line 9
        Pixel 4,1 is (NaN, 3.0, 0.0, 1.0).";
    assert_eq!(lines, expected.lines().map(str::trim).collect::<Vec<_>>());
}

#[test]
fn glsl_is_traced_from_the_top_left_with_its_textures_and_its_discard() {
    let shader = "void mainImage(out vec4 color, vec2 at) {
            color.g = texelFetch(iChannel0, ivec2(at.x, -1), 0).g;
            if (at.y > 7.) discard;
        }";
    let lines = trace(&Desk::with("a.frag", shader), "a.frag --size 8x8 --pixel 0,0").join("\n");
    for part in [
        "at = (0.5, 7.5)",
        "the index -1, and the length is 1",
        "color.y = 0.0",
        "discard;\n│     discarded",
    ] {
        assert!(lines.contains(part), "no {part:?} in {lines}");
    }
    assert!(!lines.contains("NaN"), "{lines}");
}

#[test]
fn the_traced_pixel_has_the_bits_that_render_gives() {
    for name in ["orbs.wgsl", "julia.wgsl", "ridges.frag"] {
        let path = format!("{}/shaders/{name}", env!("CARGO_MANIFEST_DIR"));
        let desk = Desk::with(name, &std::fs::read_to_string(path).unwrap());
        desk.output(&format!("render {name} --size 32x18 -o out.exr"));
        let [r, g, b, a] = image::open(desk.path("out.exr")).unwrap().into_rgba32f()[(15, 9)].0;
        let lines = trace(&desk, &format!("{name} --size 32x18 --pixel 15,9"));
        assert_eq!(lines.last().unwrap(), &format!("Pixel 15,9 is {:?}.", (r, g, b, a)));
    }
}

#[test]
fn a_pixel_outside_the_picture_is_one_line() {
    let desk = Desk::with("a.wgsl", GREEN);
    fail_in_one_line(&mut desk.command("trace a.wgsl --size 8x8 --pixel 3,8"), &["3,8", "8x8"]);
    fail_in_one_line(&mut desk.command("trace a.wgsl --pixel 3"), &["X,Y"]);
}
