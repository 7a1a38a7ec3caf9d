//! Block-compressed formats, which are decoded when they are written. Any bytes may be written: the
//! specifications give malformed blocks a colour.

use texture2ddecoder::{
    decode_astc_block, decode_etc2_a8_block, decode_etc2_rgb_block, decode_etc2_rgba1_block,
    decode_etc2_rgba8_block,
};
use wgpu_types::{
    AstcChannel,
    TextureFormat::{self, *},
};

/// A format that holds all of a compressed one's precision.
pub(super) fn decoded_format(format: TextureFormat) -> Option<TextureFormat> {
    Some(match format {
        Bc4RUnorm | EacR11Unorm => R16Unorm,
        Bc4RSnorm | EacR11Snorm => R16Snorm,
        Bc5RgUnorm | EacRg11Unorm => Rg16Unorm,
        Bc5RgSnorm | EacRg11Snorm => Rg16Snorm,
        Bc6hRgbUfloat | Bc6hRgbFloat => Rgba16Float,
        Astc { channel: AstcChannel::Hdr, .. } => return None,
        _ if !format.is_compressed() => return None,
        _ if format.is_srgb() => Rgba8UnormSrgb,
        _ => Rgba8Unorm,
    })
}

/// Fills `texels` with the block's rows, in the [`decoded_format`].
pub(crate) fn decode_block(format: TextureFormat, block: &[u8], texels: &mut [u8]) {
    match format.remove_srgb_suffix() {
        Bc1RgbaUnorm => bcdec_rs::bc1(block, texels, 16),
        Bc2RgbaUnorm => bcdec_rs::bc2(block, texels, 16),
        Bc3RgbaUnorm => bcdec_rs::bc3(block, texels, 16),
        Bc4RUnorm | Bc5RgUnorm => channels(bc4, false, block, texels),
        Bc4RSnorm | Bc5RgSnorm => channels(bc4, true, block, texels),
        Bc6hRgbUfloat | Bc6hRgbFloat => bc6h(format == Bc6hRgbFloat, block, texels),
        Bc7RgbaUnorm => bcdec_rs::bc7(block, texels, 16),
        Etc2Rgb8Unorm => etc2(decode_etc2_rgb_block, block, texels),
        Etc2Rgb8A1Unorm => {
            etc2(decode_etc2_rgba1_block, block, texels);
            // A transparent texel is black, which the library leaves out.
            texels.chunks_mut(4).filter(|texel| texel[3] == 0).for_each(|texel| texel.fill(0));
        }
        Etc2Rgba8Unorm => etc2(decode_etc2_rgba8_block, block, texels),
        EacR11Unorm | EacRg11Unorm => channels(eac, false, block, texels),
        EacR11Snorm | EacRg11Snorm => channels(eac, true, block, texels),
        _ => astc(format.block_dimensions(), block, texels),
    }
}

/// Decodes a block that has eight bytes for each channel, to 16 normalised bits.
fn channels(decode: fn(&[u8], bool) -> [f32; 16], signed: bool, block: &[u8], texels: &mut [u8]) {
    let (count, one) = (block.len() / 8, if signed { 32767.0 } else { 65535.0 });
    for (channel, part) in block.chunks(8).enumerate() {
        let places = texels.as_chunks_mut().0.iter_mut().skip(channel).step_by(count);
        for (place, value) in places.zip(decode(part, signed)) {
            *place = ((value * one).round() as i32 as u16).to_le_bytes();
        }
    }
}

fn bc4(block: &[u8], signed: bool) -> [f32; 16] {
    let mut values = [0.0; 16];
    bcdec_rs::bc4_float(block, &mut values, 4, signed);
    values
}

/// The library would keep 8 of the 11 bits. But ETC2's alpha has the same layout and tables, so
/// with a base of 128 and a multiplier of 1 it gives each texel's modifier.
fn eac(block: &[u8], signed: bool) -> [f32; 16] {
    let (mut alpha, mut texels) = ([128, 0x10 | block[1] & 15, 0, 0, 0, 0, 0, 0], [0; 16]);
    alpha[2..].copy_from_slice(&block[2..]);
    decode_etc2_a8_block(&alpha, &mut texels);
    let multiplier = (8 * i32::from(block[1] >> 4)).max(1);
    let (base, least, most) = match signed {
        true => (8 * i32::from(block[0] as i8).max(-127), -1023, 1023),
        false => (8 * i32::from(block[0]) + 4, 0, 2047),
    };
    texels.map(|texel| {
        let modifier = (texel >> 24) as i32 - 128;
        (base + modifier * multiplier).clamp(least, most) as f32 / most as f32
    })
}

fn bc6h(signed: bool, block: &[u8], texels: &mut [u8]) {
    const ONE: u16 = 0x3c00;
    let mut halves = [0; 16 * 3];
    bcdec_rs::bc6h_half(block, &mut halves, 4 * 3, signed);
    for (texel, &[red, green, blue]) in texels.chunks_mut(8).zip(halves.as_chunks().0) {
        texel.copy_from_slice([red, green, blue, ONE].map(u16::to_le_bytes).as_flattened());
    }
}

fn etc2(decode: fn(&[u8], &mut [u32]), block: &[u8], texels: &mut [u8]) {
    let mut words = [0; 16];
    decode(block, &mut words);
    from_bgra(&words, texels);
}

fn astc(size @ (width, height): (u32, u32), block: &[u8], texels: &mut [u8]) {
    const MAGENTA: u32 = 0xffff_00ff;
    let mut words = [MAGENTA; 12 * 12];
    if super::astc::is_valid(block.as_chunks().0[0], size) {
        decode_astc_block(block, width as usize, height as usize, &mut words);
    }
    from_bgra(&words, texels);
}

fn from_bgra(words: &[u32], texels: &mut [u8]) {
    for (texel, word) in texels.as_chunks_mut().0.iter_mut().zip(words) {
        let [blue, green, red, alpha] = word.to_le_bytes();
        *texel = [red, green, blue, alpha];
    }
}
