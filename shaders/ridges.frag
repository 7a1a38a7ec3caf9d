#version 450
// Mountain ridges in morning mist, drifting past. In GLSL, y points up.

layout(set = 0, binding = 0) uniform Inputs {
    vec2 resolution;
    float time;
};
layout(location = 0) out vec4 pixel;

const int RIDGES = 7;
const vec2 SUN = vec2(0.32, 0.66);

float lattice(ivec2 cell) {
    uint bits = uint(cell.x) * 0x2c1b3c6du + uint(cell.y) * 0x297a2d39u;
    bits = (bits ^ (bits >> 15u)) * 0x9e3779b1u;
    return float((bits ^ (bits >> 13u)) & 0xffffu) / 65535.0;
}

float smooth_noise(vec2 at) {
    ivec2 cell = ivec2(floor(at));
    vec2 weight = smoothstep(0.0, 1.0, fract(at));
    return mix(
        mix(lattice(cell), lattice(cell + ivec2(1, 0)), weight.x),
        mix(lattice(cell + ivec2(0, 1)), lattice(cell + ivec2(1, 1)), weight.x),
        weight.y);
}

float fractal_noise(vec2 at) {
    float sum = 0.0;
    for (float weight = 0.5; weight > 0.005; weight *= 0.47) {
        sum += weight * smooth_noise(at);
        at = at * 2.1 + 7.3;
    }
    return sum;
}

vec3 sky(vec2 at) {
    vec3 color = mix(vec3(1.0, 0.72, 0.5), vec3(0.27, 0.33, 0.58), smoothstep(0.5, 1.1, at.y));
    float cloud = fractal_noise(at * vec2(2.0, 13.0) + vec2(time * 0.03, 0.0));
    color = mix(color, vec3(1.0, 0.66, 0.58), 0.7 * smoothstep(0.45, 0.8, cloud));
    float disc = smoothstep(0.0, 0.003, 0.055 - distance(at, SUN));
    return mix(color, vec3(1.0, 0.97, 0.85), disc);
}

void main() {
    vec2 at = (gl_FragCoord.xy - vec2(resolution.x / 2.0, 0.0)) / resolution.y;
    vec3 color = sky(at);
    for (int ridge = 0; ridge < RIDGES; ridge++) {
        float near = float(ridge) / float(RIDGES - 1);
        float along = at.x * mix(4.5, 2.0, near) + time * mix(0.02, 0.2, near);
        float relief = fractal_noise(vec2(along, float(ridge) * 5.0)) - 0.5;
        float below = mix(0.58, 0.1, near) + relief * mix(0.2, 0.34, near) - at.y;

        vec3 rock = mix(vec3(0.72, 0.5, 0.54), vec3(0.03, 0.05, 0.13), pow(near, 0.7));
        vec3 mist = mix(vec3(1.0, 0.74, 0.58), vec3(0.14, 0.16, 0.32), near);
        float veil = smoothstep(0.0, 0.22, below) * (0.5 + smooth_noise(at * vec2(3.0, 9.0)) / 2.0);
        color = mix(color, mix(rock, mist, veil), clamp(below * resolution.y + 0.5, 0.0, 1.0));
    }
    color += vec3(0.4, 0.24, 0.1) * exp(-5.0 * distance(at, SUN));
    pixel = vec4(color, 1.0);
}
