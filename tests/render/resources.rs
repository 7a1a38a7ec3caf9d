//! Shorthand over wgpu: making buffers and textures, and reading them back.

use wgpu::{
    BindGroupLayout, BindingResource, BufferUsages, Extent3d, Texture, TextureAspect,
    TextureDescriptor, TextureFormat, TextureUsages, util::DeviceExt,
};

use crate::{canvas::Size, formats::Scalar, support::Gpu};

impl Gpu {
    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn buffer<T: bytemuck::Pod>(&self, data: &[T], usage: BufferUsages) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(data);
        let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
        self.device.create_buffer_init(&descriptor)
    }

    /// A buffer to copy from and to.
    pub fn scratch(&self, bytes: &[u8]) -> wgpu::Buffer {
        self.buffer(bytes, BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    pub fn texture(&self, format: TextureFormat, size: Size, layers: u32, mips: u32) -> Texture {
        let mut descriptor = describe(format, [size[0], size[1], layers]);
        descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
        self.device.create_texture(&TextureDescriptor { mip_level_count: mips, ..descriptor })
    }

    pub fn attachment(&self, format: TextureFormat, size: Size, sample_count: u32) -> Texture {
        let mut descriptor = describe(format, [size[0], size[1], 1]);
        descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
        self.device.create_texture(&TextureDescriptor { sample_count, ..descriptor })
    }

    /// Fills every layer of the first level.
    pub fn fill(&self, texture: &Texture, bytes: &[u8]) {
        self.fill_level(texture, 0, bytes);
    }

    pub fn fill_level(&self, texture: &Texture, mip_level: u32, bytes: &[u8]) {
        let (size, row, rows) = level_shape(texture, mip_level);
        let target = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
        self.queue.write_texture(target, bytes, layout(row, rows), size);
    }

    pub fn texels<T: bytemuck::Pod>(&self, texture: &Texture) -> Vec<T> {
        values(&self.mip_bytes(texture, 0))
    }

    /// Every layer of one level, without padding.
    pub fn mip_bytes(&self, texture: &Texture, mip_level: u32) -> Vec<u8> {
        let (size, row, rows) = level_shape(texture, mip_level);
        let stride = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer =
            &self.scratch(&vec![0xcd; (stride * rows * size.depth_or_array_layers) as usize]);
        let target = wgpu::TexelCopyBufferInfo { buffer, layout: layout(stride, rows) };
        let mut encoder = self.encoder();
        let source = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
        encoder.copy_texture_to_buffer(source, target, size);
        let padded = self.finish(encoder, buffer);
        padded.chunks(stride as usize).flat_map(|padded| &padded[..row as usize]).copied().collect()
    }

    pub fn read<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer) -> Vec<T> {
        values(&self.finish(self.encoder(), buffer))
    }

    /// A buffer for shaders to use, and to read back.
    pub fn storage<T: bytemuck::Pod>(&self, data: &[T]) -> wgpu::Buffer {
        self.buffer(data, BufferUsages::STORAGE | BufferUsages::COPY_SRC)
    }

    pub fn queries(&self, ty: wgpu::QueryType, count: u32) -> wgpu::QuerySet {
        self.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count })
    }

    pub fn results(&self, queries: &wgpu::QuerySet, count: u32) -> Vec<u64> {
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let (buffer, mut encoder) =
            (self.buffer(&vec![7u64; count as usize], usage), self.encoder());
        encoder.resolve_query_set(queries, 0..count, &buffer, 0);
        values(&self.finish(encoder, &buffer))
    }

    pub fn pass<'p>(
        &self,
        descriptor: &wgpu::RenderPassDescriptor,
        record: impl FnOnce(&mut wgpu::RenderPass<'p>),
    ) {
        let mut encoder = self.encoder();
        record(&mut encoder.begin_render_pass(descriptor).forget_lifetime());
        self.queue.submit([encoder.finish()]);
    }

    pub fn shader(&self, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    /// Binds `resources` from 0 up.
    pub fn group(
        &self,
        layout: &BindGroupLayout,
        resources: &[BindingResource],
    ) -> wgpu::BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: &Vec<_> = &(0..).zip(resources.iter().cloned()).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    pub fn dispatch(&self, source: &str, resources: &[BindingResource], [x, y, z]: [u32; 3]) {
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.shader(source),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let mut encoder = self.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &self.group(&pipeline.get_bind_group_layout(0), resources), &[]);
        pass.dispatch_workgroups(x, y, z);
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    /// What `textureLoad` gives for each sample of each texel of a 2D texture's first layer.
    pub fn load(&self, texture: &Texture, aspect: TextureAspect) -> Vec<[f64; 4]> {
        self.load_from(texture, aspect, 0, 0)
    }

    pub fn load_from(
        &self,
        texture: &Texture,
        aspect: TextureAspect,
        level: u32,
        layer: u32,
    ) -> Vec<[f64; 4]> {
        let is_solid = texture.dimension() == wgpu::TextureDimension::D3;
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            aspect,
            dimension: (!is_solid).then_some(wgpu::TextureViewDimension::D2),
            base_mip_level: level,
            base_array_layer: if is_solid { 0 } else { layer },
            ..Default::default()
        });
        let scalar = Scalar::of(texture.format().aspect_specific_format(aspect).unwrap());
        let samples = texture.sample_count();
        let (kind, at) = match samples {
            _ if is_solid => ("3d", format!("vec3u(id.xy, {layer})")),
            1 => ("2d", "id.xy".into()),
            _ => ("multisampled_2d", "id.xy".into()),
        };
        let source = format!(
            "@group(0) @binding(0) var image: texture_{kind}<{scalar}>;
            @group(0) @binding(1) var<storage, read_write> texels: array<vec4<{scalar}>>;
            @compute @workgroup_size(16, 4) fn main(@builtin(global_invocation_id) id: vec3u) {{
                let size = textureDimensions(image).xy;
                if any(id.xy >= size) {{ return; }}
                texels[(id.y * size.x + id.x) * {samples} + id.z] = textureLoad(image, {at}, id.z);
            }}"
        );
        let Extent3d { width, height, .. } =
            texture.size().mip_level_size(level, texture.dimension());
        let texels = self.storage(&vec![[0u32; 4]; (width * height * samples) as usize]);
        let resources = [BindingResource::TextureView(&view), texels.as_entire_binding()];
        self.dispatch(&source, &resources, [width.div_ceil(16), height.div_ceil(4), samples]);
        self.read(&texels).into_iter().map(|bits| scalar.values(bits)).collect()
    }
}

/// A 2D texture to sample and to copy.
pub fn describe(format: TextureFormat, size: [u32; 3]) -> TextureDescriptor<'static> {
    TextureDescriptor {
        label: None,
        size: Extent3d { width: size[0], height: size[1], depth_or_array_layers: size[2] },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
        view_formats: &[],
    }
}

pub fn whole(texture: &Texture) -> wgpu::TextureView {
    texture.create_view(&Default::default())
}

/// One level of one layer.
pub fn part(texture: &Texture, base_mip_level: u32, base_array_layer: u32) -> wgpu::TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::D2),
        base_mip_level,
        mip_level_count: Some(1),
        base_array_layer,
        ..Default::default()
    })
}

pub fn texel_bytes(texture: &Texture) -> u32 {
    texture.format().block_copy_size(None).unwrap()
}

/// A level's size in whole blocks, the bytes in a row of them, and the rows.
pub fn level_shape(texture: &Texture, level: u32) -> (Extent3d, u32, u32) {
    let size = texture.size().mip_level_size(level, texture.dimension());
    let (size, (width, height)) =
        (size.physical_size(texture.format()), texture.format().block_dimensions());
    (size, size.width / width * texel_bytes(texture), size.height / height)
}

fn layout(bytes_per_row: u32, rows: u32) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout {
        offset: 0,
        bytes_per_row: Some(bytes_per_row),
        rows_per_image: Some(rows),
    }
}

pub fn values<T: bytemuck::Pod>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}
