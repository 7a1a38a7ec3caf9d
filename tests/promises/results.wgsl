@group(0) @binding(1) var<storage, read_write> sums: array<vec4u>;
@group(0) @binding(2) var picture: texture_2d<f32>;
@group(0) @binding(3) var filtering: sampler;

var<private> sum: vec4u;

// NaN's payload is exempt.
fn add(value: vec4f) {
    let bits = bitcast<vec4u>(value);
    sum = sum * 31 + select(bits, vec4u(1), (bits & vec4u(0x7fffffff)) > vec4u(0x7f800000));
}

fn noise(seed: u32) -> vec4u {
    var bits = (vec4u(1, 2, 3, 4) + 4 * seed) * 0x9e3779b1u;
    bits = (bits ^ (bits >> vec4u(15))) * 0x2c9277b5u;
    return bits ^ (bits >> vec4u(13));
}

// From -1 to 1.
fn signed(seed: u32) -> vec4f {
    return vec4f(bitcast<vec4i>(noise(seed))) * 0x1p-31f;
}

// A small number, a larger one, any bits at all, and one that is denormal or nearly so.
fn argument(seed: u32) -> vec4f {
    return vec4f(signed(seed).xy * vec2f(1, 40), bitcast<vec2f>(noise(seed).zw & vec2u(~0u, 0x81ffffff)));
}

@compute @workgroup_size(64) fn maths(@builtin(global_invocation_id) id: vec3u) {
    let a = argument(id.x);
    let b = argument(id.x + 4096);
    add(a + b); add(a * b.x); add(a / b); add(a % b); add(a * b.y + b); add(fma(a, b, a));
    add(sqrt(a)); add(inverseSqrt(a)); add(exp(a)); add(exp2(a)); add(log(a)); add(log2(a));
    add(pow(abs(a), b)); add(sin(a)); add(cos(a)); add(tan(a));
    add(asin(a)); add(acos(a)); add(atan(a)); add(atan2(a, b));
    add(sinh(a)); add(cosh(a)); add(tanh(a)); add(asinh(a)); add(acosh(a)); add(atanh(a));
    add(round(a)); add(fract(a)); add(min(a, b)); add(mix(a, b, b.x)); add(smoothstep(a, b, b.xxxx));
    add(vec4f(normalize(a.xy), length(b.xy), determinant(mat2x2f(a.xy, b.xy))));
    add(vec4f(cross(a.xyw, b.xyw), dot(a, b))); add(ldexp(a, vec4i(b.yyyy))); add(frexp(a).fract);
    add(quantizeToF16(a)); add(vec4f(vec4u(a))); add(vec4f(noise(id.x)));
    add(unpack4x8snorm(pack4x8snorm(a))); add(unpack2x16unorm(pack2x16unorm(a.xw)).xyxy);
    sums[id.x] = sum;
}

struct Painted { @builtin(position) clip: vec4f, @location(0) @interpolate(perspective, centroid) color: vec4f }

// Some vertices are beyond each plane.
@vertex fn vertex(@builtin(vertex_index) index: u32) -> Painted {
    let clip = signed(index) * vec4f(2, 2, 0.75, 0.75) + vec4f(0, 0, 0.5, 1);
    return Painted(clip, signed(index + 100) * 0.625 + 0.5);
}

@fragment fn fragment(in: Painted) -> @location(0) vec4f {
    return in.color + fwidth(in.color);
}

@compute @workgroup_size(64) fn read(@builtin(global_invocation_id) id: vec3u) {
    sum = sums[id.x];
    add(textureSampleLevel(picture, filtering, signed(id.x).xy * 2, 0));
    sums[id.x] = sum;
}
