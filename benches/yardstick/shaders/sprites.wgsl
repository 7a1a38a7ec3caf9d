@group(0) @binding(1) var leaves: texture_2d<f32>;
@group(0) @binding(2) var trilinear: sampler;

struct Sprite { @builtin(position) clip: vec4f, @location(0) uv: vec2f, @location(1) color: vec3f }

// A turned square, `radius` pixels from its centre to a side.
fn sprite(index: u32, radius: f32) -> Sprite {
    let place = random(index / 6u);
    let angle = place.w * 6.0 + view.time;
    let offset = mat2x2f(cos(angle), sin(angle), -sin(angle), cos(angle)) * corner(index);
    let position = place.xy * 2.0 - 1.0 + offset * radius * 2.0 / view.size;
    return Sprite(vec4f(position, place.z, 1.0), corner(index), random(index / 6u + 77777u).rgb);
}

@vertex fn leaf(@builtin(vertex_index) index: u32) -> Sprite { return sprite(index, 24.0); }

@fragment fn cut_out(in: Sprite) -> @location(0) vec4f {
    let texel = textureSample(leaves, trilinear, in.uv * 0.2 + in.color.xy);
    if texel.a < dot(in.uv, in.uv) * 0.7 { discard; }
    return vec4f(texel.rgb * 0.2 + in.color * 0.1, 1.0);
}

@vertex fn spark(@builtin(vertex_index) index: u32) -> Sprite { return sprite(index, 7.0); }

@fragment fn glow(in: Sprite) -> @location(0) vec4f {
    return vec4f(in.color * 0.2 * saturate(1.0 - dot(in.uv, in.uv)), 0.0);
}

struct Mark { @builtin(position) clip: vec4f, @location(0) color: vec3f }

// Each pair of vertices is up to 40 pixels apart.
@vertex fn mark(@builtin(vertex_index) index: u32) -> Mark {
    let position = random(index / 2u).xy * 2.0 - 1.0 + (random(index + 9u).xy - 0.5) * view.time * 80.0 / view.size;
    return Mark(vec4f(position, 0.0, 1.0), random(index).rgb);
}

// Faint, since renderers may differ on a line's last pixel.
@fragment fn faint(in: Mark) -> @location(0) vec4f { return vec4f(in.color * 0.012, 0.0); }

// A star of 64 triangles around one centre, for each instance.
@vertex fn fan(@builtin(vertex_index) index: u32, @builtin(instance_index) star: u32) -> Mark {
    let spoke = (index / 3u + index % 3u / 2u) % 64u;
    let angle = f32(spoke) * 0.2945243 + view.time;
    let reach = select(0.15 + 0.1 * random(spoke + star).x, 0.0, index % 3u == 0u);
    return Mark(vec4f(random(star).xy * 1.6 - 0.8 + reach * vec2f(cos(angle), sin(angle)), 0.0, 1.0), vec3f(0.0));
}

@vertex fn cover(@builtin(vertex_index) index: u32, @builtin(instance_index) star: u32) -> Mark {
    return Mark(vec4f(random(star).xy * 1.6 - 0.8 + 0.26 * corner(index), 0.0, 1.0), random(star + 500u).rgb);
}

@fragment fn paint(in: Mark) -> @location(0) vec4f { return vec4f(in.color, 1.0); }
