//! What a shader is given.

use crate::desk::*;

#[test]
fn wgsl_has_y_pointing_down() {
    let shader = "@fragment
        fn main(@builtin(position) at: vec4f, @location(0) uv: vec2f) -> @location(0) vec4f {
            return vec4f(floor(at.xy), floor(uv.y * 5.0), 100.0 + 50.0 * dpdy(at.y)) / 255.0;
        }";
    let picture = Desk::with("a.wgsl", shader).render("a.wgsl --size 67x5");
    expect(&picture, (67, 5), |x, y| [x, y, y, 150]);
}

#[test]
fn glsl_has_y_pointing_up() {
    let shader = "#version 450
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() {
            float slope = gl_FrontFacing ? dFdy(gl_FragCoord.y) : 0.0;
            color = vec4(floor(uv.x * 67.0), floor(gl_FragCoord.y), floor(uv.y * 5.0), 100.0 + 50.0 * slope);
            color /= 255.0;
        }";
    let picture = Desk::with("a.frag", shader).render("a.frag --size 67x5");
    expect(&picture, (67, 5), |x, y| [x, 4 - y, 4 - y, 150]);
}

/// Shaders that show the resolution and 100 plus the time. They declare them in different orders.
const SHOW_INPUTS: [(&str, &str); 2] = [
    (
        "a.wgsl",
        "struct Inputs { time: f32, resolution: vec2f }
        @group(0) @binding(0) var<uniform> inputs: Inputs; // Optional.
        @fragment fn main() -> @location(0) vec4f {
            return vec4f(inputs.resolution, 100.0 + inputs.time, 255.0) / 255.0;
        }\n",
    ),
    (
        "a.glsl",
        "#version 450
        #define BASE \\\n 100.0
        layout(set = 0, binding = 0) uniform Inputs { vec2 resolution; float time; }; // Optional.
        layout(location = 0) out vec4 color;
        void main() { color = vec4(resolution, BASE + time, 255.0) / 255.0; }\n",
    ),
];

#[test]
fn a_shader_gets_the_resolution_and_the_time() {
    for (name, shader) in SHOW_INPUTS {
        let desk = Desk::with(name, shader);
        for (time, blue) in [("", 100), ("--time 7", 107), ("--time -2.0", 98)] {
            expect(&desk.render(&format!("{name} --size 9x4 {time}")), (9, 4), |_, _| {
                [9, 4, blue, 255]
            });
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    for (name, shader) in SHOW_INPUTS {
        let desk = Desk::with(name, &format!("\u{feff}{}", shader.replace('\n', "\r\n")));
        expect(&desk.render(&format!("{name} --size 9x4")), (9, 4), |_, _| [9, 4, 100, 255]);
    }
}

#[test]
fn resources_that_go_unused_need_no_binding() {
    let shader = format!("@group(1) @binding(3) var<storage> unused: f32; {GREEN}");
    expect(&Desk::with("a.wgsl", &shader).render("a.wgsl"), (1280, 720), |_, _| [0, 255, 0, 255]);
}

#[test]
fn shadertoy_and_glsl_viewer_get_their_inputs() {
    let toy = "void mainImage(out vec4 color, vec2 at) {
        color = vec4(iResolution.x * iResolution.z, iResolution.y + iMouse.x, iTime, 0) / 255.;
        if (at.x < 1.) discard;
    }";
    let picture =
        Desk::with("a.glsl", toy).render("a.glsl --size 9x4 --time 7 --set iMouse=30,0,0,0");
    expect(&picture, (9, 4), |x, _| if x == 0 { [0, 0, 0, 255] } else { [9, 34, 7, 255] });

    let viewer = "uniform vec2 u_resolution, u_mouse; uniform float u_time;
        varying vec4 v_never_read; varying vec2 v_texcoord;
        void main() { gl_FragColor = vec4(floor(v_texcoord * u_resolution), u_mouse.y, u_time) / 255.; }";
    let picture =
        Desk::with("a", viewer).render("a --language glsl --size 9x4 --time 7 --set u_mouse.y=3");
    expect(&picture, (9, 4), |x, y| [x, 3 - y, 3, 7]);
}

#[test]
fn uniforms_are_set_by_name_and_otherwise_zero() {
    let wgsl = "struct Light { on: u32, color: vec3f }
        struct Inputs { time: f32, gain: i32, lights: array<Light, 2> }
        @group(2) @binding(5) var<uniform> inputs: Inputs;
        @group(0) @binding(1) var<uniform> turn: mat3x3f;
        override extra = 20.0;
        @fragment fn main() -> @location(0) vec4f {
            let light = inputs.lights[1];
            return vec4f(f32(-inputs.gain) + inputs.time, light.color.z * f32(light.on), turn[1].x, extra) / 255;
        }";
    let glsl = "struct Light { bool on; vec3 color; };
        uniform float time, extra = 20.; uniform int gain; uniform Light lights[2]; uniform mat3 turn;
        void main() {
            Light light = lights[1];
            gl_FragColor = vec4(time - gain, light.on ? light.color.z : 0., turn[1].x, extra) / 255;
        }";
    for (name, shader) in [("a.wgsl", wgsl), ("a.frag", glsl)] {
        let desk = Desk::with(name, shader);
        expect(&desk.render(&format!("{name} --size 1x1")), (1, 1), |_, _| [0, 0, 0, 20]);
        let settings = "--time 99 --set time=2 --set gain=-5 --set lights[1].on=true \
            --set lights[1].color=1,2,3 --set turn=1,2,3,4,5,6,7,8,9 --set extra=50";
        expect(&desk.render(&format!("{name} --size 1x1 {settings}")), (1, 1), |_, _| {
            [7, 3, 4, 50]
        });
        for (setting, part) in [
            ("gian=1", "`gian`"),
            ("gain=0.5", "`0.5`"),
            ("turn=1,2", "9 numbers"),
            ("extra=big", "`big`"),
        ] {
            fail_in_one_line(
                &mut desk.command(&format!("render {name} -o out.png --set {setting}")),
                &[part],
            );
        }
    }
}

#[test]
fn a_texture_comes_out_the_right_way_up() {
    let wgsl = "@group(0) @binding(7) var first: texture_2d<f32>;
        @group(0) @binding(3) var second: texture_2d<f32>;
        @group(0) @binding(0) var filtering: sampler;
        @fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
            return textureSample(second, filtering, uv);
        }";
    let toy = "void mainImage(out vec4 color, vec2 at) {
        color = texture(iChannel1, at / iChannelResolution[1].xy + 1.);
    }";
    let viewer = "uniform sampler2D u_tex1; uniform vec2 u_tex1Resolution;
        void main() { gl_FragColor = texture2D(u_tex1, gl_FragCoord.xy / u_tex1Resolution); }";
    let vulkan = "#version 450
        layout(set = 0, binding = 0) uniform texture2D first;
        layout(set = 0, binding = 1) uniform texture2D second;
        layout(set = 0, binding = 2) uniform sampler filtering;
        layout(location = 0) out vec4 color;
        void main() { color = texelFetch(sampler2D(second, filtering), ivec2(gl_FragCoord), 0); }";
    let pixel = |x, y| [30 * x, 60 * y, 7, 255];
    for (name, shader) in
        [("a.wgsl", wgsl), ("a.frag", toy), ("a.frag", viewer), ("a.frag", vulkan)]
    {
        let desk = Desk::with(name, shader);
        desk.draw("other.png", (2, 2), |_, _| [255; 4]);
        desk.draw("image.png", (8, 4), pixel);
        let arguments = format!("{name} --size 8x4 --texture other.png --texture image.png");
        expect(&desk.render(&arguments), (8, 4), pixel);
    }
}

#[test]
fn a_texture_has_mipmaps_and_a_channel_can_be_a_cube() {
    let toy = "float far(samplerCube sky) { return textureLod(sky, vec3(0, 1, 0), 9.).g; }
        void mainImage(out vec4 color, vec2 at) {
            color = vec4(textureLod(iChannel0, at, 9.).r, far(iChannel0), texture(iChannel0, vec3(1, 0, 0)).b, 1);
        }";
    let desk = Desk::with("a.frag", toy);
    desk.draw("image.png", (4, 4), |x, y| [x * 20, y * 40, 9, 255]);
    expect(&desk.render("a.frag --size 2x2 --texture image.png"), (2, 2), |_, _| [30, 60, 9, 255]);
}

#[test]
fn a_vertex_shader_draws_its_triangles_with_a_depth_test() {
    // The first triangle covers the top half and faces the viewer. The second is behind it.
    let glsl = Desk::with(
        "a.frag",
        "#version 330
        flat in int index; in vec3 tint; out vec4 color;
        void main() { color = vec4(tint.xy, float(index / 3), gl_FrontFacing); }",
    );
    glsl.write("a.vert", "#version 330
        out vec3 tint; flat out int index; uniform float red;
        void main() {
            const vec2 corners[] = vec2[](vec2(-9, 0), vec2(9, 0), vec2(0, 9), vec2(-9, -9), vec2(0, 9), vec2(9, -9));
            gl_Position = vec4(corners[gl_VertexID], gl_VertexID < 3 ? -0.5 : 0.5, 1);
            tint = vec3(red, 0, 0);
            index = gl_VertexID;
        }");
    let wgsl = Desk::with("a.wgsl", "
        struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) index: u32 }
        @group(0) @binding(0) var<uniform> red: f32;
        @vertex fn place(@builtin(vertex_index) index: u32) -> Out {
            let corners = array(vec2f(-9, 0), vec2(9, 0), vec2(0, 9), vec2(-9, -9), vec2(0, 9), vec2(9, -9));
            return Out(vec4f(corners[index], select(0.75, 0.25, index < 3), 1), index);
        }
        @fragment fn other() -> @location(0) vec4f { return vec4f(); }
        @fragment fn shade(in: Out, @builtin(front_facing) front: bool) -> @location(0) vec4f {
            return vec4f(red, 0, f32(in.index / 3), f32(front));
        }");
    for (desk, arguments) in [(&glsl, "a.frag --vertex a.vert"), (&wgsl, "a.wgsl --entry shade")] {
        let picture = desk.render(&format!("{arguments} --vertices 6 --size 4x4 --set red=1"));
        expect(&picture, (4, 4), |_, y| if y < 2 { [255, 0, 0, 255] } else { [255, 0, 255, 0] });
    }
    fail_in_one_line(&mut wgsl.command("render a.wgsl -o out.png"), &["--entry", "other, shade"]);
}

#[test]
fn what_cannot_be_supplied_is_named_in_one_line() {
    for (declaration, value, part) in [
        ("@group(0) @binding(0) var<storage> data: array<f32>;", "data[0]", "--input data="),
        ("@group(0) @binding(0) var map: texture_2d<u32>;", "f32(textureNumLevels(map))", "`map`"),
    ] {
        let shader = format!("\n{declaration}\n{}", GREEN.replace("0, 1, 0, 1", value));
        let desk = Desk::with("a.wgsl", &shader);
        fail_in_one_line(&mut desk.command("render a.wgsl -o out.png"), &["a.wgsl:2", part]);
    }
}
