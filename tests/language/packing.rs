//! Packing vectors into words, and back.

use half::f16;

use crate::kernel::random_words;
use crate::table::{Table, cases, pairs, vectors, zip};

const FLOATS: &[f32] = &[0.0, 1.0, -1.0, 0.2, -0.21, 0.003, 0.77, 0.999, -0.998, 1.5, -7.0, 6e4];

const INTEGERS: &[i32] = &[0, 1, -1, 127, 128, -128, -129, 255, 256, 0x1234, i32::MAX, i32::MIN];

/// Keeps the low bits of each field, the first one lowest.
fn pack<const N: usize>(fields: [i32; N]) -> u32 {
    let bits = 32 / N;
    fields.iter().rev().fold(0, |word, &field| word << bits | field as u32 & ((1 << bits) - 1))
}

fn quantize<const N: usize>(values: [f32; N], lowest: f32, scale: f32) -> u32 {
    pack(values.map(|value| (0.5 + scale * value.clamp(lowest, 1.0)).floor() as i32))
}

fn halves(word: u32) -> [u16; 2] {
    [word as u16, (word >> 16) as u16]
}

/// Every byte in every position, and the ends of both 16-bit ranges.
fn words() -> Vec<u32> {
    let bytes = (0..256).map(|byte| pack([byte, byte + 1, byte + 100, 255 - byte]));
    bytes.chain([0, !0, 0x8000_7fff, 0x7fff_8000, 0x8001_0001]).collect()
}

#[test]
fn packing_floats() {
    Table::over(&vectors::<_, 4>(FLOATS))
        .check("pack4x8unorm(a)", |a| quantize(a, 0.0, 255.0))
        .check("pack4x8snorm(a)", |a| quantize(a, -1.0, 127.0));
    Table::over(&vectors::<_, 2>(FLOATS))
        .check("pack2x16unorm(a)", |a| quantize(a, 0.0, 65535.0))
        .check("pack2x16snorm(a)", |a| quantize(a, -1.0, 32767.0))
        .check("pack2x16float(a)", |a| pack(a.map(|x| f16::from_f32(x).to_bits().into())));
}

/// The spec's formula is `floor(0.5 + x)`, which differs from rounding to even below zero.
#[test]
fn packing_rounds_ties_up() {
    cases(
        "vec3(pack4x8unorm(vec4(a)), pack4x8snorm(vec4(a)), pack2x16snorm(vec2(a)))",
        &[
            (0.5f32, [pack([128; 4]), pack([64; 4]), pack([16384; 2])]),
            (-0.5, [0, pack([-63; 4]), pack([-16383; 2])]),
        ],
    );
}

#[test]
fn unpacking_floats() {
    let signed = |field: f32, scale: f32| (field / scale).max(-1.0);
    Table::over(&words())
        .check("unpack2x16float(a)", |a| halves(a).map(|x| f16::from_bits(x).to_f32()))
        .within_ulps(3)
        .check("unpack4x8unorm(a)", |a| a.to_le_bytes().map(|x| f32::from(x) / 255.0))
        .check("unpack4x8snorm(a)", |a| a.to_le_bytes().map(|x| signed((x as i8).into(), 127.0)))
        .check("unpack2x16unorm(a)", |a| halves(a).map(|x| f32::from(x) / 65535.0))
        .check("unpack2x16snorm(a)", |a| halves(a).map(|x| signed((x as i16).into(), 32767.0)));
}

#[test]
fn packing_and_unpacking_integers() {
    Table::over(&vectors::<_, 4>(INTEGERS))
        .check("pack4xI8(a)", pack)
        .check("pack4xU8(vec4<u32>(a))", pack)
        .check("pack4xI8Clamp(a)", |a| pack(a.map(|x| x.clamp(-128, 127))))
        .check("pack4xU8Clamp(vec4<u32>(a))", |a| pack(a.map(|x| (x as u32).min(255) as i32)));
    Table::over(&words())
        .check("unpack4xU8(a)", |a| a.to_le_bytes().map(u32::from))
        .check("unpack4xI8(a)", |a| a.to_le_bytes().map(|x| i32::from(x as i8)));
}

#[test]
fn packed_dot_products() {
    let words = [&random_words(12)[..], &[0, !0, 0x8080_8080, 0x7f7f_7f7f]].concat();
    let dot = |a: u32, b: u32, widen: fn(u8) -> i32| -> i32 {
        zip(a.to_le_bytes(), b.to_le_bytes(), |a, b| widen(a) * widen(b)).iter().sum()
    };
    Table::over(&pairs(&words, &words))
        .check("dot4U8Packed(a, b)", |(a, b)| dot(a, b, i32::from) as u32)
        .check("dot4I8Packed(a, b)", |(a, b)| dot(a, b, |byte| (byte as i8).into()));
}
