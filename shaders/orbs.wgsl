// Polished orbs on a tiled floor at dusk: ray tracing, with reflections and soft shadows.

struct Inputs { resolution: vec2f, time: f32 }
@group(0) @binding(0) var<uniform> inputs: Inputs;

const TAU = 6.2831853;
const SUN = vec3f(-0.64, 0.48, -0.6);
const ORBS = 8;
const FLOOR = -1;
const FAR = 1e4;

struct Hit { distance: f32, object: i32 }

// Centre and radius: one large orb, and a ring of small ones that bounce around it.
fn orb(index: i32) -> vec4f {
    if index == 0 { return vec4f(0.0, 1.0, 0.0, 1.0); }
    let angle = f32(index) * TAU / f32(ORBS - 1) + inputs.time * 0.3;
    let radius = 0.36 + 0.1 * sin(f32(index) * 2.4);
    let bounce = 0.6 * max(sin(inputs.time * 1.5 + f32(index) * 2.0), 0.0);
    return vec4f(2.2 * cos(angle), radius + bounce, 2.2 * sin(angle), radius);
}

fn tint(index: i32) -> vec3f {
    if index == 0 { return vec3f(0.9, 0.86, 0.8); }
    return 0.5 + 0.45 * cos(f32(index) * TAU / f32(ORBS - 1) + vec3f(0.0, 2.0, 4.0));
}

fn trace(origin: vec3f, ray: vec3f) -> Hit {
    var hit = Hit(FAR, FLOOR);
    if ray.y < 0.0 { hit.distance = -origin.y / ray.y; }
    for (var index = 0; index < ORBS; index++) {
        let ball = orb(index);
        let offset = ball.xyz - origin;
        let along = dot(offset, ray);
        let chord = ball.w * ball.w - dot(offset, offset) + along * along;
        if along > 0.0 && chord > 0.0 && along - sqrt(chord) < hit.distance {
            hit = Hit(along - sqrt(chord), index);
        }
    }
    return hit;
}

// How much of the sun (x) and of the sky (y) the orbs leave to a point on `object`.
fn openness(point: vec3f, normal: vec3f, object: i32) -> vec2f {
    var open = vec2f(1.0);
    for (var index = 0; index < ORBS; index++) {
        if index == object { continue; }
        let ball = orb(index);
        let offset = ball.xyz - point;
        let along = dot(offset, SUN);
        if along > 0.0 {
            open.x *= smoothstep(-0.08, 0.08, (length(offset - SUN * along) - ball.w) / along);
        }
        open.y *= 1.0 - max(dot(normal, normalize(offset)), 0.0) * ball.w * ball.w / dot(offset, offset);
    }
    return open;
}

fn sky(ray: vec3f) -> vec3f {
    let haze = exp(-5.0 * max(ray.y, 0.0));
    let toward_sun = max(dot(ray, SUN), 0.0);
    let glow = 0.6 * pow(toward_sun, 8.0) + 30.0 * pow(toward_sun, 400.0);
    return mix(vec3f(0.03, 0.1, 0.35), vec3f(1.2, 0.55, 0.3), haze) + vec3f(1.0, 0.8, 0.55) * glow;
}

fn radiance(eye: vec3f, direction: vec3f) -> vec3f {
    var origin = eye;
    var ray = direction;
    var light = vec3f(0.0);
    var carried = vec3f(1.0);
    for (var bounce = 0; bounce < 4; bounce++) {
        let hit = trace(origin, ray);
        if hit.distance >= FAR { break; }
        origin += ray * hit.distance;

        let tiles = sin(origin.x * TAU / 2.0) * sin(origin.z * TAU / 2.0);
        let blur = 0.0004 * hit.distance * hit.distance + 0.001;
        var color = mix(vec3f(0.02, 0.03, 0.05), vec3f(0.4), smoothstep(-blur, blur, tiles));
        var mirror = vec3f(0.06);
        var normal = vec3f(0.0, 1.0, 0.0);
        if hit.object != FLOOR {
            normal = normalize(origin - orb(hit.object).xyz);
            mirror = tint(hit.object) * select(0.45, 0.9, hit.object == 0);
            color = tint(hit.object) * tint(hit.object) * 0.8;
        }
        mirror = mix(mirror, vec3f(1.0), pow(saturate(1.0 + dot(ray, normal)), 5.0));

        let open = openness(origin, normal, hit.object);
        let sunlight = vec3f(2.6, 1.9, 1.3) * max(dot(normal, SUN), 0.0) * open.x;
        light += carried * (1.0 - mirror) * color * (sunlight + vec3f(0.2, 0.25, 0.45) * open.y);
        carried *= mirror;
        ray = reflect(ray, normal);
    }
    return light + carried * sky(ray);
}

@fragment fn main(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let eye = vec3f(0.6, 1.7, -6.2);
    let forward = normalize(vec3f(0.0, 0.75, 0.0) - eye);
    let right = normalize(cross(vec3f(0.0, 1.0, 0.0), forward));
    let down = cross(right, forward);

    // Four rays to a pixel, on a rotated grid.
    var color = vec3f(0.0);
    var jitter = vec2f(0.125, 0.375);
    for (var ray = 0; ray < 4; ray++) {
        let at = (pixel.xy + jitter - inputs.resolution / 2.0) / inputs.resolution.y;
        let light = radiance(eye, normalize(forward * 1.45 + right * at.x + down * at.y));
        color += (1.0 - exp(-1.3 * light)) / 4.0;
        jitter = vec2f(-jitter.y, jitter.x);
    }
    return vec4f(pow(color, vec3f(1.0 / 2.2)), 1.0);
}
