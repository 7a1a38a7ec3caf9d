//! Reads textures and buffers back from any wgpu device.

use half::f16;
use wgpu::{BufferUsages, TextureFormat, TextureSampleType, TextureUsages};

use crate::compare::{Grid, Number};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("reading back needs the usage COPY_SRC")]
    Usage,
    #[error("a multisampled texture can't be read: resolve it first")]
    Multisampled,
    #[error("the texture has no such level, origin or aspect")]
    NoSuchPart,
    #[error("the format {0:?} is not supported")]
    Format(TextureFormat),
    #[error("the copy would take {0} bytes, more than the device's largest buffer")]
    TooLarge(u64),
    #[error(transparent)]
    Poll(#[from] wgpu::PollError),
    #[error(transparent)]
    Map(#[from] wgpu::MapRangeError),
}

/// A mapped copy of a texture's pixels.
pub struct Texels {
    mapped: wgpu::BufferView,
    format: TextureFormat,
    size: [u32; 2],
    row_bytes: usize,
}

/// Copies one layer of one level, from the origin to the far corner, and waits for it.
///
/// ```
/// # use softlane::wgpu;
/// fn first_row(device: &wgpu::Device, queue: &wgpu::Queue, texture: &wgpu::Texture) -> Vec<u8> {
///     let texels = softlane::read_texture(device, queue, texture.as_image_copy()).unwrap();
///     texels.rows().next().unwrap().to_vec()
/// }
/// ```
pub fn read_texture(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    source: wgpu::TexelCopyTextureInfo,
) -> Result<Texels, ReadError> {
    let wgpu::TexelCopyTextureInfo { texture, mip_level, origin, aspect } = source;
    if !texture.usage().contains(TextureUsages::COPY_SRC) {
        return Err(ReadError::Usage);
    } else if texture.sample_count() > 1 {
        return Err(ReadError::Multisampled);
    } else if mip_level >= texture.mip_level_count() {
        return Err(ReadError::NoSuchPart);
    }
    let level = texture.size().mip_level_size(mip_level, texture.dimension());
    let is_inside =
        origin.x < level.width && origin.y < level.height && origin.z < level.depth_or_array_layers;
    let format = texture.format().aspect_specific_format(aspect).filter(|_| is_inside);
    let format = format.ok_or(ReadError::NoSuchPart)?;
    let texel_bytes = format.block_copy_size(None).filter(|_| !format.is_compressed());

    let (width, height) = (level.width - origin.x, level.height - origin.y);
    let row_bytes = width * texel_bytes.ok_or(ReadError::Format(format))?;
    let stride = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let mapped = stage(device, queue, u64::from(stride) * u64::from(height), |encoder, buffer| {
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        encoder.copy_texture_to_buffer(source, wgpu::TexelCopyBufferInfo { buffer, layout }, size);
    })?;
    Ok(Texels { mapped, format, size: [width, height], row_bytes: row_bytes as usize })
}

/// Copies a buffer, whose size is a multiple of four, and waits for it.
pub fn read_buffer(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    source: &wgpu::Buffer,
) -> Result<Vec<u8>, ReadError> {
    if !source.usage().contains(BufferUsages::COPY_SRC) {
        return Err(ReadError::Usage);
    }
    let mapped = stage(device, queue, source.size(), |encoder, buffer| {
        encoder.copy_buffer_to_buffer(source, 0, buffer, 0, None);
    })?;
    Ok(mapped.to_vec())
}

fn stage(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    size: u64,
    copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Result<wgpu::BufferView, ReadError> {
    if size > device.limits().max_buffer_size {
        return Err(ReadError::TooLarge(size));
    }
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("read-back"),
        size,
        usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    copy(&mut encoder, &buffer);
    queue.submit([encoder.finish()]);
    // A failure to map shows when the range is asked for.
    buffer.map_async(wgpu::MapMode::Read, .., drop);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(buffer.get_mapped_range(..)?)
}

impl Texels {
    /// The width and the height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn format(&self) -> TextureFormat {
        self.format
    }

    /// Without padding.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        let stride = self.mapped.len() / self.size[1] as usize;
        self.mapped.chunks(stride).map(|row| &row[..self.row_bytes])
    }

    /// The channels as they are stored, in the order RGBA: a normalized one is its integer. Formats
    /// whose channels aren't whole bytes are not supported.
    pub fn to_grid(&self) -> Result<Grid, ReadError> {
        use {TextureFormat::*, TextureSampleType::Sint};
        let format = self.format.remove_srgb_suffix();
        let channels = usize::from(format.components());
        let bytes = self.row_bytes / self.size[0] as usize / channels;
        let decode: fn(u32) -> Number = match format {
            Rgb10a2Uint | Rgb10a2Unorm | Rg11b10Ufloat | Rgb9e5Ufloat | R64Uint => {
                return Err(ReadError::Format(format));
            }
            R16Float | Rg16Float | Rgba16Float => |bits| f16::from_bits(bits as u16).into(),
            R32Float | Rg32Float | Rgba32Float | Depth32Float => |bits| f32::from_bits(bits).into(),
            R8Snorm | Rg8Snorm | Rgba8Snorm | R8Sint | Rg8Sint | Rgba8Sint => {
                |bits| Number::Int((bits as i8).into())
            }
            R16Snorm | Rg16Snorm | Rgba16Snorm | R16Sint | Rg16Sint | Rgba16Sint => {
                |bits| Number::Int((bits as i16).into())
            }
            _ if format.sample_type(None, None) == Some(Sint) => |bits| Number::Int(bits as i32),
            _ => Number::Uint,
        };
        let word =
            |channel: &[u8]| channel.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let mut values: Vec<_> =
            self.rows().flat_map(|row| row.chunks(bytes)).map(word).map(decode).collect();
        if format == Bgra8Unorm {
            values.chunks_mut(4).for_each(|pixel| pixel.swap(0, 2));
        }
        Ok(Grid::new(self.size[0] as usize, channels, values))
    }
}
