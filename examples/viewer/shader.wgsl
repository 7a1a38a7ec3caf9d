// A sun with shadows, a sky, and glTF's metallic-roughness materials.

const PI = 3.14159265;
const SUN = vec3f(3.4, 3.2, 2.9);
const SKY = vec3f(0.34, 0.42, 0.58);
const GROUND = vec3f(0.2, 0.19, 0.18);

struct Frame { world_to_clip: mat4x4f, world_to_shadow: mat4x4f, eye: vec3f, to_sun: vec3f }
@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var shadow_map: texture_depth_2d;
@group(0) @binding(2) var shadow_sampler: sampler_comparison;

struct Material { color: vec4f, metallic: f32, roughness: f32, alpha_cutoff: f32 }
@group(1) @binding(0) var<uniform> material: Material;
@group(1) @binding(1) var color_map: texture_2d<f32>;
@group(1) @binding(2) var color_sampler: sampler;

struct Vertex { @location(0) position: vec3f, @location(1) normal: vec3f, @location(2) uv: vec2f }

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
}

@vertex fn cast_shadow(@location(0) position: vec3f) -> @builtin(position) vec4f {
    return frame.world_to_shadow * vec4f(position, 1);
}

@vertex fn project(vertex: Vertex) -> Point {
    let clip = frame.world_to_clip * vec4f(vertex.position, 1);
    return Point(clip, vertex.position, vertex.normal, vertex.uv);
}

@fragment fn solid(point: Point) -> @location(0) vec4f {
    return shade(point.position, normal_at(point, 1), color_at(point).rgb);
}

@fragment fn thin(point: Point, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let color = color_at(point);
    let normal = normal_at(point, select(-1.0, 1.0, is_front));
    if color.a < material.alpha_cutoff { discard; }
    return shade(point.position, normal, color.rgb);
}

fn color_at(point: Point) -> vec4f {
    return material.color * textureSample(color_map, color_sampler, point.uv);
}

// A mesh without normals is shaded flat.
fn normal_at(point: Point, side: f32) -> vec3f {
    let facet = cross(dpdy(point.position), dpdx(point.position));
    return normalize(select(point.normal * side, facet, all(point.normal == vec3f())));
}

fn sunlight(position: vec3f, normal: vec3f) -> f32 {
    // Stepping off the surface keeps it from shadowing itself.
    let seen = (frame.world_to_shadow * vec4f(position + 0.004 * normal, 1)).xyz;
    let uv = seen.xy * vec2f(0.5, -0.5) + 0.5;
    return textureSampleCompareLevel(shadow_map, shadow_sampler, uv, min(seen.z, 1));
}

fn surroundings(direction: vec3f, blur: f32) -> vec3f {
    return mix(GROUND, SKY, smoothstep(-blur, blur, direction.y));
}

fn shade(position: vec3f, normal: vec3f, color: vec3f) -> vec4f {
    let to_eye = normalize(frame.eye - position);
    let halfway = normalize(to_eye + frame.to_sun);
    let diffuse = color * (1 - material.metallic);
    let mirror = mix(vec3f(0.04), color, material.metallic);

    // GGX, with Kelemen's visibility term.
    let roughness = max(material.roughness, 0.08);
    let alpha = roughness * roughness;
    let slope = dot(normal, halfway);
    let peak = alpha / (slope * slope * (alpha * alpha - 1) + 1);
    let spread = max(dot(to_eye, halfway), 0.1);
    let specular = mirror * (peak * peak / (4 * spread * spread));

    let sun = SUN * (max(dot(normal, frame.to_sun), 0) * sunlight(position, normal) / PI);
    let light = (diffuse + specular) * sun
        + diffuse * surroundings(normal, 1)
        + mirror * surroundings(reflect(-to_eye, normal), roughness);
    // Highlights roll off rather than clip.
    return vec4f(light * inverseSqrt(1 + light * light), 1);
}
