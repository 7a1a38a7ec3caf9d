//! Block-compressed formats: blocks built from the specifications, other decoders, and noise.

use astc_decode::{Footprint, astc_decode_block};
use fastrand::Rng;
use texture2ddecoder as other;
use wgpu::{
    AstcBlock::*,
    AstcChannel, TextureAspect,
    TextureFormat::{self, *},
};

use crate::{
    canvas::random_bytes,
    checks::{TARGETS, check_close, everywhere},
    formats::srgb_to_linear,
    resources::describe,
    support::Gpu,
};

const STEP: f64 = 1.0 / 255.0;

fn astc_formats() -> impl Iterator<Item = TextureFormat> {
    let blocks = [
        B4x4, B5x4, B5x5, B6x5, B6x6, B8x5, B8x6, B8x8, B10x5, B10x6, B10x8, B10x10, B12x10, B12x12,
    ];
    blocks.into_iter().map(|block| Astc { block, channel: AstcChannel::Unorm })
}

pub fn every_format() -> Vec<TextureFormat> {
    #[rustfmt::skip]
    let others = [
        Bc1RgbaUnorm, Bc2RgbaUnorm, Bc3RgbaUnorm, Bc4RUnorm, Bc4RSnorm, Bc5RgUnorm, Bc5RgSnorm,
        Bc6hRgbUfloat, Bc6hRgbFloat, Bc7RgbaUnorm, Etc2Rgb8Unorm, Etc2Rgb8A1Unorm, Etc2Rgba8Unorm,
        EacR11Unorm, EacR11Snorm, EacRg11Unorm, EacRg11Snorm,
    ];
    let linear = others.into_iter().chain(astc_formats());
    let mut all: Vec<_> = linear.flat_map(|format| [format, format.add_srgb_suffix()]).collect();
    all.dedup();
    all
}

fn block_bytes(format: TextureFormat) -> usize {
    format.block_copy_size(None).unwrap() as usize
}

/// Loads a column of blocks, so that each one's texels follow each other.
fn decode(gpu: &Gpu, format: TextureFormat, blocks: &[u8]) -> Vec<[f64; 4]> {
    let ((width, height), count) = (format.block_dimensions(), blocks.len() / block_bytes(format));
    let texture = gpu.device.create_texture(&describe(format, [width, height * count as u32, 1]));
    gpu.fill(&texture, blocks);
    gpu.load(&texture, TextureAspect::All)
}

/// `expected` takes a texel's index in its block.
#[track_caller]
fn check_block(
    format: TextureFormat,
    block: &[u8],
    tolerance: f64,
    expected: impl Fn(usize) -> [f64; 4],
) {
    let actual = everywhere(format, |gpu| decode(gpu, format, block));
    let expected: Vec<_> = (0..actual.len()).map(expected).collect();
    check_close(format, &actual, &expected, tolerance);
}

/// Joins fields of given widths, from the lowest bit up.
fn pack(fields: impl IntoIterator<Item = (u32, u32), IntoIter: DoubleEndedIterator>) -> u128 {
    let fields = fields.into_iter();
    fields.rfold(0, |all, (value, bits)| all << bits | u128::from(value) & ((1 << bits) - 1))
}

fn unorm(bytes: [u8; 4]) -> [f64; 4] {
    bytes.map(|byte| f64::from(byte) * STEP)
}

#[test]
fn bc4_and_bc5_keep_the_values_between_their_ends() {
    let block = |ends: [i32; 2]| {
        let indices = (0..16).map(|texel| (texel % 8, 3));
        (pack(ends.map(|end| (end as u32, 8)).into_iter().chain(indices)) as u64).to_le_bytes()
    };
    let cases = [
        ([Bc4RUnorm, Bc5RgUnorm], [201, 198], [3, 250], 255.0, 0.0),
        ([Bc4RSnorm, Bc5RgSnorm], [1, -2], [-128, 90], 127.0, -1.0),
    ];
    for ([one, two], falling, rising, whole, least) in cases {
        let mix = |ends: [i32; 2], index: usize, parts: f64| {
            let [from, to] = ends.map(|end| (f64::from(end) / whole).max(-1.0));
            from + (to - from) * if index < 2 { index as f64 } else { (index - 1) as f64 / parts }
        };
        let red = |texel| mix(falling, texel % 8, 7.0);
        let green = |texel: usize| match texel % 8 {
            6 => least,
            7 => 1.0,
            index => mix(rising, index, 5.0),
        };
        check_block(one, &block(falling), 2e-5, |texel| [red(texel), 0.0, 0.0, 1.0]);
        let both = [block(falling), block(rising)].concat();
        check_block(two, &both, 2e-5, |texel| [red(texel), green(texel), 0.0, 1.0]);
    }
}

/// The mode with one region and ends of ten bits. Every texel is the first end.
#[test]
fn bc6h_gives_halves_beyond_one_and_below_zero() {
    for (format, ends) in [(Bc6hRgbUfloat, [1000, 3, 495]), (Bc6hRgbFloat, [-500i32, 3, 250])] {
        let block = pack([(3, 5)].into_iter().chain(ends.map(|end| (end as u32, 10))));
        let [red, green, blue] = ends.map(|end| {
            let bits = (end.abs() * 64 + 32) * 31 / if format == Bc6hRgbFloat { 32 } else { 64 };
            f64::from(half::f16::from_bits(bits as u16)).copysign(end.into())
        });
        check_block(format, &block.to_le_bytes(), 0.0, |_| [red, green, blue, 1.0]);
    }
}

/// ETC numbers texels down the columns.
fn down_columns(texel: usize) -> usize {
    texel % 4 * 4 + texel / 4
}

/// A block that takes each modifier of table 13 twice, and those modifiers.
fn eac_block(base: i32, multiplier: i32) -> ([u8; 8], impl Fn(usize) -> i32) {
    let indices = (0..16).rev().map(|texel| (texel % 8, 3));
    let block = pack(indices.chain([(13, 4), (multiplier as u32, 4), (base as u32, 8)]));
    ((block as u64).to_be_bytes(), |texel| [-1, -2, -3, -10, 0, 1, 2, 9][down_columns(texel) % 8])
}

#[test]
fn eac_keeps_eleven_bits() {
    let cases = [
        ([EacR11Unorm, EacRg11Unorm], 4, [0, 2047], [100, 0, 250]),
        ([EacR11Snorm, EacRg11Snorm], 0, [-1023, 1023], [-5, -128, 120]),
    ];
    for ([one, two], half_step, [least, most], bases) in cases {
        let channel = |base: i32, multiplier: i32| {
            let (block, modifier) = eac_block(base, multiplier);
            let scale = if multiplier == 0 { 1 } else { 8 * multiplier };
            let value = move |texel| base.max(-127) * 8 + half_step + modifier(texel) * scale;
            (block, move |texel| f64::from(value(texel).clamp(least, most)) / f64::from(most))
        };
        let [(a, fine), (b, low), (c, high)] =
            [0, 1, 2].map(|at| channel(bases[at], 3 * at as i32));
        check_block(one, &a, 2e-5, |texel| [fine(texel), 0.0, 0.0, 1.0]);
        check_block(two, &[b, c].concat(), 2e-5, |texel| [low(texel), high(texel), 0.0, 1.0]);
    }
}

#[test]
fn etc2_has_colour_alpha_and_black_holes() {
    // Differential, with no difference and table 1. Each column takes the four modifiers in turn.
    let block = |opaque: u8| [0x20, 0x80, 0xf8, 0x24 | opaque << 1, 0xcc, 0xcc, 0xaa, 0xaa];
    let color = |modifier: i8, alpha| {
        let [red, green, blue] =
            [0x21u8, 0x84, 0xff].map(|base| base.saturating_add_signed(modifier));
        unorm([red, green, blue, alpha])
    };
    let opaque = |texel: usize, alpha| color([5, 17, -5, -17][texel / 4], alpha);
    check_block(Etc2Rgb8Unorm, &block(1), 1e-6, |texel| opaque(texel, 255));
    check_block(Etc2Rgb8A1Unorm, &block(1), 1e-6, |texel| opaque(texel, 255));
    check_block(Etc2Rgb8A1Unorm, &block(0), 1e-6, |texel| {
        [color(0, 255), color(17, 255), [0.0; 4], color(-17, 255)][texel / 4]
    });
    let (alpha, modifier) = eac_block(100, 3);
    check_block(Etc2Rgba8Unorm, &[alpha, block(1)].concat(), 1e-6, |texel| {
        opaque(texel, (100 + 3 * modifier(texel)) as u8)
    });
}

#[test]
fn astc_has_constant_blocks_and_magenta_for_those_that_are_malformed() {
    let constant = pack([(0xffff_fdfc, 32), (!0, 32), (0x4040_1010, 32), (0xc0c0_8080, 32)]);
    for format in astc_formats().step_by(6) {
        check_block(format, &constant.to_le_bytes(), 1e-6, |_| unorm([0x10, 0x40, 0x80, 0xc0]));
        check_block(format, &[0; 16], 0.0, |_| [1.0, 0.0, 1.0, 1.0]);
    }
}

/// The other decoder accepts blocks of high dynamic range. It also misreads a few of those whose
/// colours are short of bits, so colours are compared only where there is room for them.
#[test]
fn astc_noise_is_refused_and_decoded_as_by_another_decoder() {
    const MAGENTA: [f64; 4] = [1.0, 0.0, 1.0, 1.0];
    let (random, mut compared) = (&mut Rng::with_seed(1), 0);
    for format in astc_formats() {
        let ((width, height), blocks) =
            (format.block_dimensions(), random_bytes(random, 16 * 1200));
        let decoded = decode(&TARGETS[0], format, &blocks);
        for (block, actual) in
            blocks.as_chunks().0.iter().zip(decoded.chunks((width * height) as usize))
        {
            let mut expected = vec![MAGENTA; actual.len()];
            let is_well_formed =
                astc_decode_block(block, Footprint::new(width, height), |x, y, color| {
                    expected[(y * width + x) as usize] = unorm(color);
                });
            let field =
                |start: u32, bits: u32| u128::from_le_bytes(*block) >> start & ((1 << bits) - 1);
            let is_refused = actual.iter().all(|&color| color == MAGENTA);
            let shared_mode = match (field(11, 2), field(23, 2)) {
                _ if field(0, 9) == 0x1fc => None,
                (0, _) => Some(field(13, 4)),
                (_, 0) => Some(field(25, 4)),
                _ => None,
            };
            let is_high_range = matches!(shared_mode, Some(2 | 3 | 7 | 11 | 14 | 15));
            if !is_well_formed || is_high_range {
                assert!(is_refused, "{format:?}: {block:?}");
            } else if field(11, 2) == 0 && shared_mode.is_some_and(|mode| mode < 12) {
                check_close((format, block), actual, &expected, 1.01 * STEP);
                compared += 1;
            } else if shared_mode.is_some() {
                assert!(!is_refused || expected.contains(&MAGENTA), "{format:?}: {block:?}");
            }
        }
    }
    assert!(compared > 400, "{compared}");
}

#[test]
fn bc_noise_agrees_with_another_decoder() {
    type Decoder = fn(&[u8], &mut [u32]);
    let others: [(_, Decoder); 4] = [
        (Bc1RgbaUnorm, other::decode_bc1a_block),
        (Bc2RgbaUnorm, other::decode_bc2_block),
        (Bc3RgbaUnorm, other::decode_bc3_block),
        (Bc7RgbaUnorm, other::decode_bc7_block),
    ];
    for (format, other) in others {
        let (mut blocks, mut expected) =
            (random_bytes(&mut Rng::with_seed(1), 16 * 200), Vec::new());
        for block in blocks.chunks_mut(block_bytes(format)) {
            if matches!(format, Bc2RgbaUnorm | Bc3RgbaUnorm) {
                // The other decoder would take ends in the opposite order for BC1's second mode.
                (block[9], block[11]) = (block[9] | 0x80, block[11] & 0x7f);
            }
            let mut texels = [0; 16];
            other(block, &mut texels);
            expected.extend(texels.map(u32::to_le_bytes).map(|[b, g, r, a]| unorm([r, g, b, a])));
        }
        // Decoders may round what they interpolate either way.
        check_close(format, &decode(&TARGETS[0], format, &blocks), &expected, 1.01 * STEP);
    }
}

#[test]
fn noise_decodes_to_numbers_and_srgb_is_the_same_bytes_on_a_curve() {
    for format in every_format().into_iter().filter(|format| !format.is_srgb()) {
        let blocks = random_bytes(&mut Rng::with_seed(1), 300 * block_bytes(format));
        let plain = decode(&TARGETS[0], format, &blocks);
        assert!(!plain.as_flattened().iter().any(|value| value.is_nan()), "{format:?}");
        if format.add_srgb_suffix() != format {
            let curved = |&[r, g, b, a]: &[f64; 4]| {
                [srgb_to_linear(r), srgb_to_linear(g), srgb_to_linear(b), a]
            };
            let actual = decode(&TARGETS[0], format.add_srgb_suffix(), &blocks);
            check_close(format, &actual, &plain.iter().map(curved).collect::<Vec<_>>(), 4e-4);
        }
    }
}

/// lavapipe has only the BC formats, and interpolates most of them coarsely in 8 bits.
#[test]
#[ignore = "needs lavapipe"]
fn noise_agrees_with_lavapipe() {
    let peer = Gpu::lavapipe();
    let shared = |format: &TextureFormat| {
        !format.is_srgb() && peer.device.features().contains(format.required_features())
    };
    for format in every_format().into_iter().filter(shared) {
        let blocks = random_bytes(&mut Rng::with_seed(2), 600 * block_bytes(format));
        let [actual, expected] = [&TARGETS[0], &peer].map(|gpu| decode(gpu, format, &blocks));
        let step = match format {
            Bc6hRgbUfloat | Bc6hRgbFloat | Bc7RgbaUnorm => 1e-6,
            Bc4RSnorm | Bc5RgSnorm => 1.0 / 127.0,
            _ => STEP,
        };
        check_close(format, &actual, &expected, 2.01 * step);
    }
}
