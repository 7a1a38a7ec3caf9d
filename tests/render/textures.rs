//! Copies to, from and between textures: random boxes of random levels and layers.

use std::array;

use fastrand::Rng;
use wgpu::{
    Extent3d, TexelCopyBufferInfo, TexelCopyBufferLayout, TextureAspect,
    TextureDimension::{self, *},
    TextureFormat,
};

use crate::{
    canvas::random_bytes,
    compressed,
    formats::EVERY_FORMAT,
    resources::{describe, level_shape, texel_bytes},
    support::Gpu,
};

/// A box in one level. It counts blocks, if the format has them.
#[derive(Clone, Copy, Debug)]
struct Region {
    level: u32,
    origin: [u32; 3],
    size: [u32; 3],
}

/// Where a region's bytes lie in some memory.
#[derive(Clone, Copy)]
struct Strides {
    start: u32,
    row: u32,
    rows: u32,
}

impl Strides {
    fn layout(self) -> TexelCopyBufferLayout {
        let Self { start, row, rows } = self;
        TexelCopyBufferLayout {
            offset: start.into(),
            bytes_per_row: Some(row),
            rows_per_image: Some(rows),
        }
    }

    fn at(self, y: u32, layer: u32) -> usize {
        (self.start + (layer * self.rows + y) * self.row) as usize
    }
}

/// A texture, and what each of its levels should hold.
struct Mirror {
    texture: wgpu::Texture,
    levels: Vec<Vec<u8>>,
    texel: u32,
}

impl Mirror {
    fn new(gpu: &Gpu, format: TextureFormat, dimension: TextureDimension) -> Self {
        let (size, mip_level_count) = match (dimension, format.block_dimensions()) {
            (D1, _) => ([75, 1, 1], 1),
            (_, (1, 1)) => ([75, 38, 5], 7),
            (_, (width, height)) => ([7 * width, 3 * height, 5], 5),
        };
        let descriptor =
            wgpu::TextureDescriptor { dimension, mip_level_count, ..describe(format, size) };
        let texture = gpu.device.create_texture(&descriptor);
        let mut mirror = Self { texel: texel_bytes(&texture), texture, levels: Vec::new() };
        let zeros =
            |level| vec![0; (mirror.size(level).iter().product::<u32>() * mirror.texel) as usize];
        mirror.levels = (0..mip_level_count).map(zeros).collect();
        mirror
    }

    fn blank_like(&self, gpu: &Gpu) -> Self {
        Self::new(gpu, self.texture.format(), self.texture.dimension())
    }

    fn size(&self, level: u32) -> [u32; 3] {
        let (size, row, rows) = level_shape(&self.texture, level);
        [row / self.texel, rows, size.depth_or_array_layers]
    }

    fn any_region(&self, random: &mut Rng) -> Region {
        let levels = ..self.texture.mip_level_count();
        let level = random.u32(levels).min(random.u32(levels));
        let size = self.size(level).map(|side| random.u32(1..=side));
        self.placed(random, level, size)
    }

    fn placed(&self, random: &mut Rng, level: u32, size: [u32; 3]) -> Region {
        let origin = array::from_fn(|axis| random.u32(..=self.size(level)[axis] - size[axis]));
        Region { level, origin, size }
    }

    fn in_texels(&self, [x, y, z]: [u32; 3]) -> [u32; 3] {
        let (width, height) = self.texture.format().block_dimensions();
        [x * width, y * height, z]
    }

    fn extent(&self, region: Region) -> Extent3d {
        let [width, height, depth_or_array_layers] = self.in_texels(region.size);
        Extent3d { width, height, depth_or_array_layers }
    }

    fn info(&self, region: Region) -> wgpu::TexelCopyTextureInfo<'_> {
        let [x, y, z] = self.in_texels(region.origin);
        let origin = wgpu::Origin3d { x, y, z };
        wgpu::TexelCopyTextureInfo {
            mip_level: region.level,
            origin,
            ..self.texture.as_image_copy()
        }
    }

    fn strides(&self, region: Region) -> Strides {
        let ([width, rows, _], [x, y, layer]) = (self.size(region.level), region.origin);
        let start = ((layer * rows + y) * width + x) * self.texel;
        Strides { start, row: width * self.texel, rows }
    }

    /// Random bytes that hold `region` with gaps everywhere, in rows aligned to `alignment`.
    fn padded(&self, random: &mut Rng, region: Region, alignment: u32) -> (Vec<u8>, Strides) {
        let strides = Strides {
            start: random.u32(..9) * self.texel,
            row: (region.size[0] * self.texel + random.u32(..9)).next_multiple_of(alignment),
            rows: region.size[1] + random.u32(..3),
        };
        (random_bytes(random, strides.at(0, region.size[2]).next_multiple_of(4)), strides)
    }

    /// Models a copy into `region`.
    fn store(&mut self, region: Region, source: (&[u8], Strides)) {
        let strides = self.strides(region);
        copy(region, self.texel, source, (&mut self.levels[region.level as usize], strides));
    }

    fn source(&self, region: Region) -> (&[u8], Strides) {
        (&self.levels[region.level as usize], self.strides(region))
    }

    /// Fills random regions from the queue.
    fn scribble(&mut self, gpu: &Gpu, random: &mut Rng) {
        for _ in 0..20 {
            let region = self.any_region(random);
            let (bytes, strides) = self.padded(random, region, 1);
            gpu.queue.write_texture(
                self.info(region),
                &bytes,
                strides.layout(),
                self.extent(region),
            );
            self.store(region, (&bytes, strides));
        }
    }

    #[track_caller]
    fn check(&self, gpu: &Gpu) {
        for (level, expected) in (0..).zip(&self.levels) {
            let format = self.texture.format();
            assert!(gpu.mip_bytes(&self.texture, level) == *expected, "{format:?}, level {level}");
        }
        // What shaders see of compressed blocks doesn't depend on how those arrived.
        if self.texture.format().is_compressed() {
            let at_once = self.blank_like(gpu).texture;
            gpu.fill_level(&at_once, 1, &self.levels[1]);
            let [actual, expected] = [&self.texture, &at_once]
                .map(|texture| gpu.load_from(texture, TextureAspect::All, 1, 1));
            assert!(actual == expected, "{:?}", at_once.format());
        }
    }
}

fn copy(region: Region, texel: u32, source: (&[u8], Strides), target: (&mut [u8], Strides)) {
    let [width, height, layers] = region.size;
    let length = (width * texel) as usize;
    for (y, layer) in (0..layers).flat_map(|layer| (0..height).map(move |y| (y, layer))) {
        let row = &source.0[source.1.at(y, layer)..][..length];
        target.0[target.1.at(y, layer)..][..length].copy_from_slice(row);
    }
}

fn for_each_format(test: impl Fn(&Gpu, &mut Rng, Mirror)) {
    let (gpu, random) = (Gpu::widest(), &mut Rng::with_seed(1));
    let formats = EVERY_FORMAT.into_iter().chain(compressed::every_format());
    for (format, dimension) in formats.zip([D2, D3, D2, D1, D3].into_iter().cycle()) {
        let is_etc = format.required_features() == wgpu::Features::TEXTURE_COMPRESSION_ETC2;
        let must_be_flat = is_etc || (format.is_compressed() && dimension == D1);
        test(&gpu, random, Mirror::new(&gpu, format, if must_be_flat { D2 } else { dimension }));
    }
}

#[test]
fn the_queue_writes_regions_and_the_rest_is_zero() {
    for_each_format(|gpu, random, mut mirror| {
        mirror.scribble(gpu, random);
        mirror.check(gpu);
    });
}

#[test]
fn buffer_to_texture() {
    for_each_format(|gpu, random, mut mirror| {
        let mut encoder = gpu.encoder();
        for _ in 0..20 {
            let region = mirror.any_region(random);
            let (bytes, strides) =
                mirror.padded(random, region, wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
            let source =
                TexelCopyBufferInfo { buffer: &gpu.scratch(&bytes), layout: strides.layout() };
            encoder.copy_buffer_to_texture(source, mirror.info(region), mirror.extent(region));
            mirror.store(region, (&bytes, strides));
        }
        gpu.queue.submit([encoder.finish()]);
        mirror.check(gpu);
    });
}

#[test]
fn texture_to_buffer_leaves_the_gaps_alone() {
    for_each_format(|gpu, random, mut mirror| {
        mirror.scribble(gpu, random);
        for _ in 0..20 {
            let region = mirror.any_region(random);
            let (mut bytes, strides) =
                mirror.padded(random, region, wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
            let (buffer, mut encoder) = (&gpu.scratch(&bytes), gpu.encoder());
            let target = TexelCopyBufferInfo { buffer, layout: strides.layout() };
            encoder.copy_texture_to_buffer(mirror.info(region), target, mirror.extent(region));
            copy(region, mirror.texel, mirror.source(region), (&mut bytes, strides));
            assert!(
                gpu.finish(encoder, buffer) == bytes,
                "{:?}, {region:?}",
                mirror.texture.format()
            );
        }
    });
}

#[test]
fn texture_to_texture_across_levels_and_layers() {
    for_each_format(|gpu, random, mut source| {
        source.scribble(gpu, random);
        let (mut target, mut encoder) = (source.blank_like(gpu), gpu.encoder());
        for _ in 0..20 {
            let from = source.any_region(random);
            let level = random.u32(..=from.level);
            let to = target.placed(random, level, from.size);
            encoder.copy_texture_to_texture(
                source.info(from),
                target.info(to),
                source.extent(from),
            );
            target.store(to, source.source(from));
        }
        gpu.queue.submit([encoder.finish()]);
        target.check(gpu);
    });
}

#[test]
fn a_clear_zeroes_its_levels_and_layers() {
    for_each_format(|gpu, random, mut mirror| {
        mirror.scribble(gpu, random);
        let (mut encoder, level) = (gpu.encoder(), mirror.texture.mip_level_count().min(2) - 1);
        let (first, bytes) =
            (u32::from(mirror.texture.dimension() == D2), mirror.levels[level as usize].len());
        let range = wgpu::ImageSubresourceRange {
            base_mip_level: level,
            mip_level_count: Some(1),
            base_array_layer: first,
            ..Default::default()
        };
        encoder.clear_texture(&mirror.texture, &range);
        gpu.queue.submit([encoder.finish()]);
        let kept = first as usize * bytes / mirror.size(level)[2] as usize;
        mirror.levels[level as usize][kept..].fill(0);
        mirror.check(gpu);
    });
}
