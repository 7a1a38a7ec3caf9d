@group(0) @binding(1) var first: texture_2d<f32>;
@group(0) @binding(2) var second: texture_2d<f32>;
@group(0) @binding(3) var filtering: sampler;
@group(0) @binding(4) var sky: texture_cube<f32>;

fn both(uv: vec2f) -> vec4f {
    return vec4f((textureSample(first, filtering, uv) + textureSample(second, filtering, uv + 0.3)).rgb * 0.5, 1.0);
}

// Slightly magnified.
fn place(in: Screen) -> vec2f { return in.clip.xy * 0.8 / vec2f(textureDimensions(first)); }

@fragment fn upright(in: Screen) -> @location(0) vec4f { return both(place(in) + view.time); }

@fragment fn rotated(in: Screen) -> @location(0) vec4f {
    return both(mat2x2f(cos(view.time), sin(view.time), -sin(view.time), cos(view.time)) * place(in) * 2.0);
}

@fragment fn copy(in: Screen) -> @location(0) vec4f { return textureSample(first, filtering, in.uv); }

@vertex fn vertex(in: Vertex) -> Surface { return project(in.position, in.normal, in.uv); }

@fragment fn ground(in: Surface) -> @location(0) vec4f { return both(in.uv * 6.0); }

@fragment fn mirror(in: Surface) -> @location(0) vec4f {
    return textureSample(sky, filtering, reflect(in.world - eye(), normalize(in.normal)));
}

@fragment fn backdrop(in: Screen) -> @location(0) vec4f {
    return textureSample(sky, filtering, vec3f(in.uv * 3.0 - 1.5, 0.0) - eye() * 0.2);
}
