// A Julia set in gold on deep blue. Neighbouring pixels leave the loop at different times.

struct Inputs { resolution: vec2f, time: f32 }
@group(0) @binding(0) var<uniform> inputs: Inputs;

const STEPS = 400;

fn multiply(a: vec2f, b: vec2f) -> vec2f {
    return vec2f(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

@fragment fn main(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let pixel_size = 1.9 / inputs.resolution.y;
    let c = vec2f(-0.775, 0.135) + 0.012 * vec2f(cos(inputs.time * 0.4), sin(inputs.time * 0.4));
    var z = (pixel.xy - inputs.resolution / 2.0) * pixel_size;
    var slope = 1.0;
    var steps = 0;
    while steps < STEPS && dot(z, z) < 1e4 {
        slope *= 2.0 * length(z);
        z = multiply(z, z) + c;
        steps++;
    }
    if steps == STEPS { return vec4f(1.0, 0.93, 0.75, 1.0); }

    // The orbit's last point gives a count without bands, and the distance to the set.
    let escape = f32(steps) - log2(log2(length(z))) + 3.0;
    let pixels_away = length(z) * log(length(z)) / slope / pixel_size;
    let depth = 1.0 - exp(-max(escape, 0.0) / 45.0);
    let water = mix(vec3f(0.0, 0.002, 0.012), vec3f(0.0, 0.16, 0.3), depth * depth);
    let gold = mix(vec3f(0.9, 0.25, 0.04), vec3f(1.0, 0.85, 0.5), smoothstep(30.0, 220.0, escape));
    let color = mix(water, gold, 1.0 / (1.0 + 12.0 * pixels_away));
    return vec4f(pow(color, vec3f(1.0 / 2.2)), 1.0);
}
