@group(0) @binding(1) var albedos: texture_2d<f32>;
@group(0) @binding(2) var normals: texture_2d<f32>;
@group(0) @binding(3) var places: texture_2d<f32>;

struct Layers { @location(0) albedo: vec4f, @location(1) normal: vec4f, @location(2) place: vec4f }

@vertex fn vertex(in: Vertex) -> Surface { return project(in.position * 1.4, in.normal, in.uv); }

@fragment fn fragment(in: Surface) -> Layers {
    return Layers(vec4f(0.55 + in.world * 0.1, 1.0), vec4f(normalize(in.normal) * 0.5 + 0.5, 1.0), vec4f(in.world, 1.0));
}

@fragment fn light(in: Screen) -> @location(0) vec4f {
    let pixel = vec2u(in.clip.xy);
    let normal = textureLoad(normals, pixel, 0).xyz * 2.0 - 1.0;
    let world = textureLoad(places, pixel, 0).xyz;
    var light = vec3f(0.1);
    for (var lamp = 0u; lamp < 8u; lamp++) {
        let to_lamp = random(lamp).xyz * 12.0 - 6.0 - world;
        light += random(lamp + 8u).rgb * 6.0 * max(dot(normal, normalize(to_lamp)), 0.0) / (1.0 + dot(to_lamp, to_lamp));
    }
    return vec4f(textureLoad(albedos, pixel, 0).rgb * light, 1.0);
}
