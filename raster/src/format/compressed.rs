//! Block-compressed formats.

use wgpu_types::TextureFormat;

pub(super) fn decoded_format(_: TextureFormat) -> Option<TextureFormat> {
    None
}

pub(crate) fn decode_block(_: TextureFormat, _: &[u8], _: &mut [u8]) {}
