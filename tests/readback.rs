//! Reading textures back, for comparison.

mod support;

use half::f16;
use softlane::{
    ReadError,
    compare::{Grid, Number},
    read_texture,
};
use support::Gpu;
use wgpu::{TextureFormat, TextureFormat::*, TextureUsages, util::DeviceExt};

/// Two layers of 4x2 and 2x1 texels, whose bytes count up from `first`.
fn counting(gpu: &Gpu, format: TextureFormat, usage: TextureUsages, first: u8) -> wgpu::Texture {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 4, height: 2, depth_or_array_layers: 2 },
        mip_level_count: 2,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    };
    let bytes: Vec<_> = (first..=255).cycle().take(320).collect();
    gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), &bytes)
}

#[test]
fn any_level_and_layer_is_read_without_padding() {
    let gpu = Gpu::widest();
    let texture = counting(&gpu, R8Unorm, TextureUsages::COPY_SRC, 0);
    let read = |mip_level, [x, y, z]: [u32; 3]| {
        let origin = wgpu::Origin3d { x, y, z };
        let source = wgpu::TexelCopyTextureInfo { mip_level, origin, ..texture.as_image_copy() };
        read_texture(&gpu.device, &gpu.queue, source).map(|texels| texels.to_grid().unwrap())
    };
    assert_eq!(read(0, [0, 0, 0]).unwrap(), Grid::new(4, 1, 0..8u8));
    assert_eq!(read(0, [1, 0, 1]).unwrap(), Grid::new(3, 1, [11u8, 12, 13, 15, 16, 17]));
    assert_eq!(read(1, [0, 0, 1]).unwrap(), Grid::new(2, 1, [18u8, 19]));
    for (level, origin) in [(2, [0; 3]), (40, [0; 3]), (1, [2, 0, 0]), (0, [0, 0, 2])] {
        assert!(matches!(read(level, origin), Err(ReadError::NoSuchPart)));
    }
}

#[test]
fn channels_are_decoded_by_the_format() {
    let gpu = Gpu::widest();
    let read = |format, usage| {
        let texture = counting(&gpu, format, usage, 0x80);
        read_texture(&gpu.device, &gpu.queue, texture.as_image_copy())?.to_grid()
    };
    for (format, pixel) in [
        (Bgra8UnormSrgb, [0x82, 0x81, 0x80, 0x83].map(Number::Uint).to_vec()),
        (Rg8Snorm, vec![Number::Int(-128), Number::Int(-127)]),
        (R16Sint, vec![Number::Int(0x8180 - 0x10000)]),
        (R16Float, vec![f16::from_bits(0x8180).into()]),
        (R32Sint, vec![Number::Int(0x83828180u32 as i32)]),
        (R32Float, vec![f32::from_bits(0x83828180).into()]),
    ] {
        assert_eq!(read(format, TextureUsages::COPY_SRC).unwrap().pixel(0, 0), pixel, "{format:?}");
    }
    assert!(matches!(read(Rgb10a2Unorm, TextureUsages::COPY_SRC), Err(ReadError::Format(_))));
    assert!(matches!(read(R8Unorm, TextureUsages::TEXTURE_BINDING), Err(ReadError::Usage)));
}
