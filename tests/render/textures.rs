//! Copies to, from and between textures: random boxes of random levels and layers.

use std::array;

use fastrand::Rng;
use wgpu::{Extent3d, TexelCopyBufferInfo, TexelCopyBufferLayout, TextureFormat};

use crate::{
    canvas::{random_bytes, texel_bytes},
    formats::FORMATS,
    support::Gpu,
};

const SIZE: [u32; 2] = [75, 38];
const LAYERS: u32 = 3;
const LEVELS: u32 = 7;

fn level_size(level: u32) -> [u32; 3] {
    [(SIZE[0] >> level).max(1), (SIZE[1] >> level).max(1), LAYERS]
}

/// A box of texels in one level.
#[derive(Clone, Copy, Debug)]
struct Region {
    level: u32,
    origin: [u32; 3],
    size: [u32; 3],
}

impl Region {
    fn random(random: &mut Rng) -> Self {
        let level = random.u32(..LEVELS).min(random.u32(..LEVELS));
        let size = level_size(level).map(|side| random.u32(1..=side));
        Self::placed(random, level, size)
    }

    fn placed(random: &mut Rng, level: u32, size: [u32; 3]) -> Self {
        let origin = array::from_fn(|axis| random.u32(..=level_size(level)[axis] - size[axis]));
        Self { level, origin, size }
    }

    fn extent(self) -> Extent3d {
        let [width, height, depth_or_array_layers] = self.size;
        Extent3d { width, height, depth_or_array_layers }
    }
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
    fn new(gpu: &Gpu, format: TextureFormat) -> Self {
        let texture = gpu.texture(format, SIZE, LAYERS, LEVELS);
        let texel = texel_bytes(&texture);
        let zeros = |level| vec![0; (level_size(level).iter().product::<u32>() * texel) as usize];
        Self { texture, levels: (0..LEVELS).map(zeros).collect(), texel }
    }

    fn info(&self, region: Region) -> wgpu::TexelCopyTextureInfo<'_> {
        let [x, y, z] = region.origin;
        let origin = wgpu::Origin3d { x, y, z };
        wgpu::TexelCopyTextureInfo {
            mip_level: region.level,
            origin,
            ..self.texture.as_image_copy()
        }
    }

    fn strides(&self, region: Region) -> Strides {
        let ([width, rows, _], [x, y, layer]) = (level_size(region.level), region.origin);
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
            let region = Region::random(random);
            let (bytes, strides) = self.padded(random, region, 1);
            gpu.queue.write_texture(self.info(region), &bytes, strides.layout(), region.extent());
            self.store(region, (&bytes, strides));
        }
    }

    #[track_caller]
    fn check(&self, gpu: &Gpu) {
        for (level, expected) in (0..).zip(&self.levels) {
            let format = self.texture.format();
            assert!(gpu.mip_bytes(&self.texture, level) == *expected, "{format:?}, level {level}");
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
    for format in FORMATS {
        test(&gpu, random, Mirror::new(&gpu, format));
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
            let region = Region::random(random);
            let (bytes, strides) =
                mirror.padded(random, region, wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
            let source =
                TexelCopyBufferInfo { buffer: &gpu.scratch(&bytes), layout: strides.layout() };
            encoder.copy_buffer_to_texture(source, mirror.info(region), region.extent());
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
            let region = Region::random(random);
            let (mut bytes, strides) =
                mirror.padded(random, region, wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
            let (buffer, mut encoder) = (&gpu.scratch(&bytes), gpu.encoder());
            let target = TexelCopyBufferInfo { buffer, layout: strides.layout() };
            encoder.copy_texture_to_buffer(mirror.info(region), target, region.extent());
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
        let (mut target, mut encoder) = (Mirror::new(gpu, source.texture.format()), gpu.encoder());
        for _ in 0..20 {
            let from = Region::random(random);
            let level = random.u32(..=from.level);
            let to = Region::placed(random, level, from.size);
            encoder.copy_texture_to_texture(source.info(from), target.info(to), from.extent());
            target.store(to, source.source(from));
        }
        gpu.queue.submit([encoder.finish()]);
        target.check(gpu);
    });
}
