//! GLSL and SPIR-V, which reach parts of naga's IR that WGSL does not.

use crate::kernel::{Kernel, random_words};

/// A shader of 20 invocations whose `body` computes `result` from `word`, or from `x`, its float.
fn glsl(body: &str) -> Kernel {
    let source = format!(
        "#version 450
        layout(local_size_x = 20) in;
        layout(set = 0, binding = 0) buffer Results {{ uint results[]; }};
        layout(set = 0, binding = 1) readonly buffer Words {{ uint words[]; }};
        shared uint tile[20];

        void split(in uint value, out uint low, inout uint sum) {{
            low = value & 255u;
            sum += value >> 8u;
        }}

        void main() {{
            uint lane = gl_LocalInvocationIndex;
            uint word = words[lane];
            float x = uintBitsToFloat(word);
            uint result = 0u;
            {body}
            results[gl_GlobalInvocationID.x] = result;
        }}"
    );
    let stage = wgpu::naga::ShaderStage::Compute;
    Kernel::new(wgpu::ShaderSource::Glsl { shader: source.into(), stage, defines: &[] })
}

fn check_words(body: &str, model: impl Fn(u32) -> u32) {
    let input: [u32; 20] = std::array::from_fn(|lane| lane as u32 * 1237);
    glsl(body).input(&input).expect(&input.map(model));
}

/// Checks a float `value` of `x`, on quarters so that the arithmetic is exact.
fn check_floats(body: &str, model: impl Fn(f32) -> f32) {
    let input: [f32; 20] = std::array::from_fn(|lane| lane as f32 * 0.75 - 7.0);
    glsl(&format!("float value; {body} result = uint(int(round(value * 1024.0)));"))
        .input(&input.map(f32::to_bits))
        .expect(&input.map(|x| (model(x) * 1024.0) as i32 as u32));
}

#[test]
fn glsl_switch_falls_through() {
    let body = "
        switch (int(word % 7u)) {
            case 0: result += 1u;
            case 1: result += 10u; break;
            case 2: result += 100u; if (word > 10000u) { break; }
            default: result += 1000u;
            case 4:
            case 5: result += 10000u;
        }";
    check_words(body, |word| match word % 7 {
        0 => 11,
        1 => 10,
        2 if word > 10000 => 100,
        2 => 11100,
        4 | 5 => 10000,
        _ => 11000,
    });
}

#[test]
fn glsl_loops_and_out_parameters() {
    let body = "
        uint low;
        do {
            split(word, low, result);
            result += low;
            word /= 16u;
        } while (word != 0u);";
    check_words(body, |word| {
        (0..8).map(|digit| word >> (4 * digit)).map(|rest| (rest >> 8) + (rest & 255)).sum()
    });
}

#[test]
fn glsl_shared_memory_and_array_length() {
    let body = "
        tile[lane] = word;
        barrier();
        result = tile[19u - lane] + uint(words.length());";
    check_words(body, |word| 19 * 1237 - word + 20);
}

#[test]
fn glsl_mod_has_the_sign_of_the_divisor() {
    check_floats("value = mod(x, 2.0);", |x| x.rem_euclid(2.0));
    check_floats("value = mod(vec2(x), -4.0).y;", |x| x + 4.0 * (x / -4.0).floor());
}

/// Square, because naga rejects any other shape.
#[test]
fn glsl_outer_product() {
    let body = "
        mat3 product = outerProduct(vec3(x, 2.0, 3.0), vec3(5.0, x, 7.0));
        value = product[1][0] + product[0][2] + product[1][1];";
    check_floats(body, |x| x * x + 15.0 + 2.0 * x);
}

#[test]
fn glsl_inverse() {
    // Each is a lower triangle times an upper one, so it is dense and its determinant is two.
    for (size, lower, upper) in [
        (2, "1, x, 0, 1", "2, 0, 3, 1"),
        (3, "1, x, 2, 0, 1, -1, 0, 0, 1", "2, 0, 0, 3, 1, 0, 1, x, 1"),
        (
            4,
            "1, x, 2, 1, 0, 1, -1, 3, 0, 0, 1, 2, 0, 0, 0, 1",
            "2, 0, 0, 0, 3, 1, 0, 0, 1, x, 1, 0, -2, 1, 1, 1",
        ),
    ] {
        let body = format!(
            "mat{size} dense = mat{size}({lower}) * mat{size}({upper});
            vec{size} weights = vec{size}(vec4(1.0, 2.0, 3.0, 4.0));
            value = dot(inverse(dense) * (dense * weights), weights);"
        );
        check_floats(&body, |_| (1..=size).map(|weight| (weight * weight) as f32).sum());
    }
}

#[test]
fn glsl_isnan_and_isinf() {
    let kinds = [0.0, f32::NAN, f32::INFINITY, -f32::NAN, f32::NEG_INFINITY, f32::MAX, 1e-40];
    let input: [f32; 20] = std::array::from_fn(|lane| kinds[lane % kinds.len()]);
    glsl("result = (isnan(x) ? 1u : 0u) + (isinf(x) ? 2u : 0u);")
        .input(&input.map(f32::to_bits))
        .expect(&input.map(|x| u32::from(x.is_nan()) + 2 * u32::from(x.is_infinite())));
}

fn spirv(wgsl: &str) -> Kernel {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::wgsl::parse_str(wgsl).unwrap();
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let words = naga::back::spv::write_vec(&module, &info, &Default::default(), None).unwrap();
    Kernel::new(wgpu::ShaderSource::SpirV(words.into()))
}

#[test]
fn spirv_with_loops_calls_and_barriers() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> output: array<u32>;
        @group(0) @binding(1) var<storage> input: array<u32>;
        var<workgroup> tile: array<u32, 20>;

        fn add_digits(number: u32, sum: ptr<function, vec2<i32>>) {
            for (var rest = number; rest != 0u; rest /= 10u) {
                let digit = i32(rest % 10u);
                switch digit {
                    case 0: { continue; }
                    case 7: { return; }
                    default: { (*sum)[digit % 2] += digit; }
                }
            }
        }

        @compute @workgroup_size(20)
        fn main(@builtin(local_invocation_index) lane: u32) {
            var sum = vec2(0);
            add_digits(input[lane], &sum);
            tile[lane] = u32(dot(vec2<f32>(sum), vec2(1.0, 100.0)));
            workgroupBarrier();
            output[lane] = tile[arrayLength(&input) - 1u - lane];
        }";
    let input = random_words(20);
    let model = |number: &u32| {
        let digits = (0..10).map(|place| number / 10u32.pow(place) % 10);
        digits.take_while(|&digit| digit != 7).map(|d| if d % 2 == 0 { d } else { 100 * d }).sum()
    };
    spirv(source).input(&input).expect(&input.iter().rev().map(model).collect::<Vec<u32>>());
}
