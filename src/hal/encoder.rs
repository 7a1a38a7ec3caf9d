//! Records commands.

use std::{ops::Range, sync::Arc};

use softlane_raster::{
    Arguments, Attachment, ColorAttachment, Copy, DrawCall, Footprint, Library, Query, Recorder,
    Region, RenderTargets, Viewport, Workgroups,
};
use wgpu::{
    LoadOp, Operations, StoreOp, TextureUses,
    hal::{self, AttachmentOps, DeviceError},
};

use super::{Api, device::aspect, methods, resources::*};

pub(super) struct Encoder {
    library: Arc<Library>,
    features: wgpu::Features,
    recorder: Recorder,
    /// The timestamp to take when the open pass ends.
    end_of_pass: Option<Query>,
}

impl Encoder {
    pub fn new(library: Arc<Library>, features: wgpu::Features) -> Self {
        Self { library, features, recorder: Recorder::default(), end_of_pass: None }
    }

    fn begin_pass(&mut self, timestamps: &Option<hal::PassTimestampWrites<QuerySet>>) {
        let Some(writes) = timestamps else { return };
        writes
            .beginning_of_pass_write_index
            .inspect(|&index| self.recorder.write_timestamp(writes.query_set.query(index)));
        self.end_of_pass =
            writes.end_of_pass_write_index.map(|index| writes.query_set.query(index));
    }

    fn end_pass(&mut self) {
        self.end_of_pass.take().into_iter().for_each(|query| self.recorder.write_timestamp(query));
    }

    fn draw_direct(
        &mut self,
        indexed: bool,
        [first, count]: [u32; 2],
        base_vertex: i32,
        instances: [u32; 2],
    ) {
        let range = |[first, count]: [u32; 2]| first..first.saturating_add(count);
        let arguments = Arguments::Direct {
            elements: range([first, count]),
            base_vertex,
            instances: range(instances),
        };
        self.recorder.draw(DrawCall { indexed, arguments });
    }

    fn draw_from(
        &mut self,
        indexed: bool,
        buffer: &Buffer,
        offset: u64,
        most: u32,
        count: Option<(&Buffer, u64)>,
    ) {
        let record = if indexed {
            size_of::<wgpu::util::DrawIndexedIndirectArgs>()
        } else {
            size_of::<wgpu::util::DrawIndirectArgs>()
        };
        let records = buffer.slice(offset, record as u64 * u64::from(most));
        let count = count.map(|(buffer, offset)| buffer.slice(offset, 4));
        let any_instance = self.features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE);
        let arguments = Arguments::Indirect { records, count, any_instance };
        self.recorder.draw(DrawCall { indexed, arguments });
    }
}

fn region(texture: &Texture, base: &hal::TextureCopyBase) -> Region {
    let origin = [base.origin.x, base.origin.y, base.origin.z + base.array_layer];
    Region {
        texture: texture.0.clone(),
        aspect: aspect(base.aspect),
        level: base.mip_level,
        origin,
    }
}

fn extent(size: hal::CopyExtent) -> [u32; 3] {
    [size.width, size.height, size.depth]
}

fn footprint(buffer: &Buffer, texture: &Texture, copy: &hal::BufferTextureCopy) -> Footprint {
    let (layout, (_, block_height)) =
        (copy.buffer_layout, texture.0.shape().format.block_dimensions());
    Footprint {
        memory: buffer.memory.clone(),
        offset: layout.offset as usize,
        // A layout may leave out the pitch of what there is only one of.
        bytes_per_row: layout.bytes_per_row.unwrap_or(0) as usize,
        rows_per_image: layout.rows_per_image.unwrap_or(copy.size.height.div_ceil(block_height))
            as usize,
    }
}

fn attachment<V>(
    target: &hal::Attachment<TextureView>,
    slice: Option<u32>,
    ops: AttachmentOps,
    clear: V,
) -> Attachment<V> {
    // Where the contents don't matter, clearing is cheaper than loading, and gives the same bits each time.
    let load = if ops.contains(AttachmentOps::LOAD) { LoadOp::Load } else { LoadOp::Clear(clear) };
    let store = if ops.contains(AttachmentOps::STORE) { StoreOp::Store } else { StoreOp::Discard };
    Attachment {
        view: target.view.0.clone(),
        slice: slice.unwrap_or(0),
        operations: Operations { load, store },
        read_only: target.usage.contains(TextureUses::DEPTH_STENCIL_READ),
    }
}

impl hal::CommandEncoder for Encoder {
    type A = Api;

    unsafe fn begin_encoding(&mut self, _: hal::Label) -> Result<(), DeviceError> {
        Ok(())
    }

    unsafe fn discard_encoding(&mut self) {
        *self = Self::new(self.library.clone(), self.features);
    }

    unsafe fn end_encoding(&mut self) -> Result<CommandBuffer, DeviceError> {
        Ok(CommandBuffer(self.recorder.finish()))
    }

    unsafe fn reset_all<I: Iterator>(&mut self, buffers: I) {
        buffers.for_each(drop);
    }

    unsafe fn transition_buffers<'a, T: Iterator<Item = hal::BufferBarrier<'a, Buffer>>>(
        &mut self,
        _: T,
    ) {
    }

    unsafe fn transition_textures<'a, T: Iterator<Item = hal::TextureBarrier<'a, Texture>>>(
        &mut self,
        _: T,
    ) {
    }

    unsafe fn clear_buffer(&mut self, buffer: &Buffer, range: hal::MemoryRange) {
        self.recorder.copy(Copy::Clear(buffer.slice(range.start, range.end - range.start)));
    }

    unsafe fn copy_buffer_to_buffer<T: Iterator<Item = hal::BufferCopy>>(
        &mut self,
        from: &Buffer,
        to: &Buffer,
        copies: T,
    ) {
        for hal::BufferCopy { src_offset, dst_offset, size } in copies {
            self.recorder.copy(Copy::Buffers {
                from: from.slice(src_offset, size.get()),
                to: to.slice(dst_offset, size.get()),
            });
        }
    }

    unsafe fn copy_texture_to_texture<T: Iterator<Item = hal::TextureCopy>>(
        &mut self,
        from: &Texture,
        _: TextureUses,
        to: &Texture,
        copies: T,
    ) {
        for hal::TextureCopy { src_base, dst_base, size } in copies {
            // A copy of depth and stencil together is one for each.
            for aspect in src_base.aspect {
                let [from, to] = [(from, &src_base), (to, &dst_base)].map(|(texture, base)| {
                    region(texture, &hal::TextureCopyBase { aspect, ..base.clone() })
                });
                self.recorder.copy(Copy::Textures { from, to, size: extent(size) });
            }
        }
    }

    unsafe fn copy_buffer_to_texture<T: Iterator<Item = hal::BufferTextureCopy>>(
        &mut self,
        from: &Buffer,
        to: &Texture,
        copies: T,
    ) {
        for copy in copies {
            self.recorder.copy(Copy::Upload {
                from: footprint(from, to, &copy),
                to: region(to, &copy.texture_base),
                size: extent(copy.size),
            });
        }
    }

    unsafe fn copy_texture_to_buffer<T: Iterator<Item = hal::BufferTextureCopy>>(
        &mut self,
        from: &Texture,
        _: TextureUses,
        to: &Buffer,
        copies: T,
    ) {
        for copy in copies {
            self.recorder.copy(Copy::Download {
                from: region(from, &copy.texture_base),
                to: footprint(to, from, &copy),
                size: extent(copy.size),
            });
        }
    }

    unsafe fn set_bind_group(
        &mut self,
        _: &Nothing,
        index: u32,
        group: &BindGroup,
        offsets: &[u32],
    ) {
        self.recorder.set_bind_group(index, group.0.clone(), offsets);
    }

    unsafe fn set_immediates(&mut self, _: &Nothing, offset: u32, words: &[u32]) {
        self.recorder.set_immediates(offset as usize, words);
    }

    unsafe fn begin_query(&mut self, set: &QuerySet, index: u32) {
        self.recorder.set_occlusion_query(Some(set.query(index)));
    }

    unsafe fn end_query(&mut self, _: &QuerySet, _: u32) {
        self.recorder.set_occlusion_query(None);
    }

    unsafe fn write_timestamp(&mut self, set: &QuerySet, index: u32) {
        self.recorder.write_timestamp(set.query(index));
    }

    unsafe fn reset_queries(&mut self, set: &QuerySet, range: Range<u32>) {
        self.recorder.reset_queries(set.query(range.start), range.len());
    }

    unsafe fn copy_query_results(
        &mut self,
        set: &QuerySet,
        range: Range<u32>,
        buffer: &Buffer,
        offset: u64,
        stride: wgpu::BufferSize,
    ) {
        let to = buffer.slice(offset, stride.get() * range.len() as u64);
        self.recorder.resolve_queries(set.query(range.start), to, stride.get() as usize);
    }

    unsafe fn begin_render_pass(
        &mut self,
        pass: &hal::RenderPassDescriptor<QuerySet, TextureView>,
    ) -> Result<(), DeviceError> {
        self.begin_pass(&pass.timestamp_writes);
        let color = |color: &hal::ColorAttachment<TextureView>| ColorAttachment {
            attachment: attachment(&color.target, color.depth_slice, color.ops, color.clear_value),
            resolve: color.resolve_target.as_ref().map(|target| target.view.0.clone()),
        };
        let with = |aspect| {
            pass.depth_stencil_attachment.as_ref().filter(|both| {
                hal::FormatAspects::from(both.target.view.0.format()).contains(aspect)
            })
        };
        self.recorder.begin_render_pass(RenderTargets {
            library: self.library.clone(),
            size: [pass.extent.width, pass.extent.height],
            samples: pass.sample_count,
            colors: pass.color_attachments.iter().flatten().map(color).collect(),
            depth: with(hal::FormatAspects::DEPTH)
                .map(|both| attachment(&both.target, None, both.depth_ops, both.clear_value.0)),
            stencil: with(hal::FormatAspects::STENCIL)
                .map(|both| attachment(&both.target, None, both.stencil_ops, both.clear_value.1)),
        });
        Ok(())
    }

    unsafe fn end_render_pass(&mut self) {
        self.recorder.end_render_pass();
        self.end_pass();
    }

    unsafe fn set_render_pipeline(&mut self, pipeline: &RenderPipeline) {
        self.recorder.set_render_pipeline(&pipeline.0);
    }

    unsafe fn set_index_buffer(
        &mut self,
        binding: hal::BufferBinding<'_, Buffer>,
        format: wgpu::IndexFormat,
    ) {
        self.recorder.set_index_buffer(bound_range(&binding), format);
    }

    unsafe fn set_vertex_buffer(&mut self, slot: u32, binding: hal::BufferBinding<'_, Buffer>) {
        self.recorder.set_vertex_buffer(slot as usize, bound_range(&binding));
    }

    unsafe fn set_viewport(&mut self, rect: &hal::Rect<f32>, depth: Range<f32>) {
        self.recorder.set_viewport(Viewport {
            origin: [rect.x, rect.y],
            size: [rect.w, rect.h],
            depth: [depth.start, depth.end],
        });
    }

    unsafe fn set_scissor_rect(&mut self, rect: &hal::Rect<u32>) {
        self.recorder.set_scissor(rect.x..rect.x + rect.w, rect.y..rect.y + rect.h);
    }

    unsafe fn set_stencil_reference(&mut self, reference: u32) {
        self.recorder.set_stencil_reference(reference);
    }

    unsafe fn set_blend_constants(&mut self, color: &[f32; 4]) {
        self.recorder.set_blend_constant(*color);
    }

    unsafe fn draw(&mut self, first: u32, count: u32, first_instance: u32, instances: u32) {
        self.draw_direct(false, [first, count], 0, [first_instance, instances]);
    }

    unsafe fn draw_indexed(
        &mut self,
        first: u32,
        count: u32,
        base_vertex: i32,
        first_instance: u32,
        instances: u32,
    ) {
        self.draw_direct(true, [first, count], base_vertex, [first_instance, instances]);
    }

    unsafe fn draw_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) {
        self.draw_from(false, buffer, offset, count, None);
    }

    unsafe fn draw_indexed_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) {
        self.draw_from(true, buffer, offset, count, None);
    }

    unsafe fn draw_indirect_count(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        counts: &Buffer,
        at: u64,
        most: u32,
    ) {
        self.draw_from(false, buffer, offset, most, Some((counts, at)));
    }

    unsafe fn draw_indexed_indirect_count(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        counts: &Buffer,
        at: u64,
        most: u32,
    ) {
        self.draw_from(true, buffer, offset, most, Some((counts, at)));
    }

    unsafe fn begin_compute_pass(&mut self, pass: &hal::ComputePassDescriptor<QuerySet>) {
        self.begin_pass(&pass.timestamp_writes);
    }

    unsafe fn end_compute_pass(&mut self) {
        self.end_pass();
    }

    unsafe fn set_compute_pipeline(&mut self, pipeline: &ComputePipeline) {
        self.recorder.set_compute_pipeline(pipeline.0.clone());
    }

    unsafe fn dispatch_workgroups(&mut self, counts: [u32; 3]) {
        self.recorder.dispatch(Workgroups::Direct(counts));
    }

    unsafe fn dispatch_workgroups_indirect(&mut self, buffer: &Buffer, offset: u64) {
        self.recorder.dispatch(Workgroups::Indirect(buffer.slice(offset, 12)));
    }

    methods! { ignored(&mut Self):
        insert_debug_marker(&str);
        begin_debug_marker(&str);
        end_debug_marker();
        place_acceleration_structure_barrier(hal::AccelerationStructureBarrier);
    }

    methods! { not_offered(&mut Self):
        draw_mesh_tasks(u32, u32, u32);
        draw_mesh_tasks_indirect(&Buffer, u64, u32);
        draw_mesh_tasks_indirect_count(&Buffer, u64, &Buffer, u64, u32);
        begin_ray_tracing_pass(&hal::RayTracingPassDescriptor);
        end_ray_tracing_pass();
        set_ray_tracing_pipeline(&Nothing);
        trace_rays([u32; 3], hal::PipelineGroupData<'_, Buffer>, hal::PipelineGroupData<'_, Buffer>, hal::PipelineGroupData<'_, Buffer>);
        copy_acceleration_structure_to_acceleration_structure(&Nothing, &Nothing, wgpu::wgt::AccelerationStructureCopy);
        read_acceleration_structure_compact_size(&Nothing, &Buffer);
    }

    unsafe fn build_acceleration_structures<'a, T>(&mut self, _: u32, _: T)
    where
        Api: 'a,
        T: IntoIterator<Item = hal::BuildAccelerationStructureDescriptor<'a, Buffer, Nothing>>,
    {
    }

    unsafe fn set_acceleration_structure_dependencies(_: &[&CommandBuffer], _: &[&Nothing]) {}
}
