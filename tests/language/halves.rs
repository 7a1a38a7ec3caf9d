//! `f16`: arithmetic, conversions and memory.

use half::f16;

use crate::kernel::{Kernel, UNWRITTEN, random_words};
use crate::table::{Table, pairs, triples, vectors, zip};

#[rustfmt::skip]
fn halves() -> Vec<f16> {
    [
        0.0, 1.0, -1.0, 0.1, -0.3, 0.5, 1.001, 2.5, -3.5, 7.75, 0.000_488_3, 255.9, 1025.0, 2048.0,
        -65504.0, 6.104e-5, 6e-8, -3e-5,
    ]
    .map(f16::from_f32)
    .into()
}

fn through_f32(value: f16, function: fn(f32) -> f32) -> f16 {
    f16::from_f32(function(value.into()))
}

fn word([low, high]: [f16; 2]) -> u32 {
    u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16
}

#[test]
fn operators() {
    Table::over(&pairs(&halves(), &halves()))
        .check("vec4(a + b, a - b, a * b, -a)", |(a, b)| [a + b, a - b, a * b, -a])
        .check("vec2(min(a, b), max(a, b))", |(a, b)| [a.min(b), a.max(b)])
        .check("vec4((a < b), (a <= b), a == b, a != b)", |(a, b)| [a < b, a <= b, a == b, a != b])
        .check("select(a, b, a > 1.0h)", |(a, b)| if a > f16::ONE { b } else { a })
        .check("vec4(floor(a), ceil(a), trunc(a), round(a))", |(a, _)| {
            [f32::floor, f32::ceil, f32::trunc, f32::round_ties_even].map(|f| through_f32(a, f))
        })
        .check("vec3(abs(a), saturate(a), modf(a).fract)", |(a, _)| {
            [f32::abs, |x: f32| x.clamp(0.0, 1.0), f32::fract].map(|f| through_f32(a, f))
        });
    let vectors = vectors::<_, 3>(&halves());
    Table::over(&pairs(&vectors, &vectors)).check("a * b", |(a, b)| zip(a, b, |a, b| a * b));
}

#[test]
fn every_step_is_rounded_to_a_half() {
    let values = [0.1, 1.0, -1.0, 0.000_488_3, 2048.0, -2048.0].map(f16::from_f32);
    Table::over(&triples(&values, &values, &values)).check("(a + b) + c", |(a, b, c)| (a + b) + c);
}

/// Not `frexp`: naga gives it a 16-bit exponent, and then rejects that type.
#[test]
fn matrices_and_exponents() {
    let small = [1.0, -2.0, 3.0, 0.5, 8.0].map(f16::from_f32);
    let columns = vectors::<_, 2>(&small);
    Table::over(&pairs(&vectors::<_, 2>(&columns), &columns))
        .check("a * b", |(a, b)| zip(a[0], a[1], |x, y| x * b[0] + y * b[1]))
        .check("mat2x2<f32>(a)", |(a, _)| a.map(|column| column.map(f32::from)))
        .check("ldexp(b, vec2(1, 0))", |(_, [x, y])| [x + x, y]);
}

#[test]
fn floats_round_to_the_nearest_half() {
    // Each half of a stride through all of them, and the tie above it with both its neighbours.
    let around = |bits: u16| {
        let (low, high) = (f16::from_bits(bits).to_f32(), f16::from_bits(bits + 1).to_f32());
        let tie = low.midpoint(high);
        [low, tie.next_down(), -tie, tie.next_up()]
    };
    let floats: Vec<_> = (0..0x7bff).step_by(61).flat_map(around).chain([65504.0]).collect();
    Table::over(&floats)
        .check("f16(a)", f16::from_f32)
        .check("quantizeToF16(a)", |a| f16::from_f32(a).to_f32());
    Table::over(&[65536.0, -1e10, f32::INFINITY, f32::NAN]).check("f16(a)", f16::from_f32);
}

#[test]
fn conversions_with_integers_and_booleans() {
    Table::over(&halves())
        .check("i32(a)", |a| a.to_f32() as i32)
        .check("u32(a)", |a| a.to_f32() as u32)
        .check("f16(bool(a))", |a| f16::from(u8::from(a != f16::ZERO)));
    Table::over(&[0, 1, -7, 2049, 2051, -4098, 65504])
        .check("vec2(f16(a), f16(u32(abs(a))))", |a: i32| {
            [a, a.abs()].map(|x| f16::from_f32(x as f32))
        });
}

/// naga has no bitcast that changes the number of components, so pairs become words by packing.
#[test]
fn bits_survive_bitcasts_and_packing() {
    Table::over(&vectors::<_, 2>(&halves()))
        .check("bitcast<vec2<f16>>(a)", |a| a)
        .check("pack2x16float(vec2<f32>(a))", word);
}

/// Each invocation shares its word with a neighbour, and every third half stays as it was.
#[test]
fn stores_leave_the_other_half_of_the_word() {
    let source = "
        enable f16;
        @group(0) @binding(0) var<storage, read_write> output: array<f16>;
        @group(0) @binding(1) var<storage> input: array<f16>;
        var<workgroup> tile: array<f16, 25>;

        @compute @workgroup_size(25)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {
            let lane = id.x % 25u;
            tile[lane] = input[id.x];
            workgroupBarrier();
            if id.x % 3u != 0u { output[id.x] = -tile[24u - lane]; }
        }";
    // With one bit of the exponent clear, no half is a NaN.
    let input: Vec<_> = random_words(100).iter().map(|word| word & 0xbfff_bfff).collect();
    let mut expected = [UNWRITTEN; 100];
    let expected_halves: &mut [u16] = bytemuck::cast_slice_mut(&mut expected);
    for id in (0..200).filter(|id| id % 3 != 0) {
        let mirrored = id / 25 * 25 + 24 - id % 25;
        expected_halves[id] = bytemuck::cast_slice::<_, u16>(&input)[mirrored] ^ 0x8000;
    }
    Kernel::wgsl(source).input(&input).workgroups([8, 1, 1]).expect(&expected);
}

#[test]
fn layout_in_storage_and_uniform_buffers() {
    // The input holds each half's own position.
    let members = [
        ("a", 0u8),
        ("b.y", 3),
        ("c.z", 6),
        ("d", 7),
        ("e[1].x", 12),
        ("e[2].z", 18),
        ("f[2].y", 25),
        ("g.w", 31),
    ];
    let input: Vec<_> = (0..16u8).map(|i| word([2 * i, 2 * i + 1].map(f16::from))).collect();
    for declaration in ["@binding(1) var<storage>", "@binding(2) var<uniform>"] {
        let stores = members.iter().enumerate();
        let stores = stores.map(|(i, (path, _))| format!("output[{i}] = u32(data.{path});"));
        let source = format!(
            "enable f16;
            struct Data {{
                a: f16, b: vec2<f16>, c: vec3<f16>, d: f16,
                e: mat3x3<f16>, f: mat3x2<f16>, g: vec4<f16>,
            }}
            @group(0) @binding(0) var<storage, read_write> output: array<u32>;
            @group(0) {declaration} data: Data;
            @compute @workgroup_size(1) fn main() {{ {} }}",
            stores.collect::<String>()
        );
        Kernel::wgsl(&source).input(&input).expect(&members.map(|(_, position)| position.into()));
    }
}
