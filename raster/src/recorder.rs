//! Turns a stream of state changes and draws into commands. A draw costs no allocation of its own,
//! and only what has changed since the last one is looked at again.

use std::{ops::Range, sync::Arc};

use wgpu_types::IndexFormat;

use crate::{
    BindGroup, BufferSlice, Commands, ComputePipeline, Copy, DrawCall, Query, RenderPipeline,
    RenderTargets, Viewport, Workgroups,
    bindings::{Bound, BoundGroup, Inputs},
    commands::Command,
    compute::Dispatch,
    query::Action,
    render::PassRecorder,
};

pub const MAX_BIND_GROUPS: usize = 8;
pub const MAX_VERTEX_BUFFERS: usize = 16;
pub const MAX_IMMEDIATE_BYTES: usize = 256;

#[derive(Default)]
pub struct Recorder {
    commands: Commands,
    bound: Bound,
    compute: Option<Arc<ComputePipeline>>,
    pass: Option<PassRecorder>,
    /// Timestamps from inside the open render pass, which are taken when it has run.
    deferred: Vec<Command>,
}

impl Recorder {
    pub fn finish(&mut self) -> Commands {
        std::mem::take(self).commands
    }

    pub fn copy(&mut self, copy: Copy) {
        self.commands.list.push(Command::Copy(copy));
    }

    pub fn reset_queries(&mut self, first: Query, count: usize) {
        self.commands.list.push(Command::Query(first, Action::Reset { count }));
    }

    pub fn resolve_queries(&mut self, first: Query, to: BufferSlice, stride: usize) {
        self.commands.list.push(Command::Query(first, Action::Resolve { to, stride }));
    }

    pub fn write_timestamp(&mut self, query: Query) {
        let list = if self.pass.is_some() { &mut self.deferred } else { &mut self.commands.list };
        list.push(Command::Query(query, Action::Timestamp));
    }

    /// Starts an occlusion query, or with `None` ends it.
    pub fn set_occlusion_query(&mut self, query: Option<Query>) {
        query.iter().for_each(|query| self.reset_queries(query.clone(), 1));
        self.pass().set_query(query);
    }

    pub fn set_bind_group(&mut self, index: u32, group: Arc<BindGroup>, offsets: &[u32]) {
        self.bound.groups[index as usize] =
            BoundGroup { index: self.commands.groups.len(), offsets: offsets.into() };
        self.commands.groups.push(group);
        self.pass.iter_mut().for_each(|pass| pass.touch(Inputs::group(index)));
    }

    pub fn set_immediates(&mut self, offset: usize, words: &[u32]) {
        let all: &mut [u32] = bytemuck::cast_slice_mut(&mut self.bound.immediates);
        all[offset / 4..][..words.len()].copy_from_slice(words);
        self.pass.iter_mut().for_each(|pass| pass.touch(Inputs::IMMEDIATES));
    }

    pub fn set_compute_pipeline(&mut self, pipeline: Arc<ComputePipeline>) {
        self.compute = Some(pipeline);
    }

    pub fn dispatch(&mut self, workgroups: Workgroups) {
        let (pipeline, mut variant) = (self.compute.clone().expect("a pipeline is set"), None);
        let (table, _) = pipeline.stage.bind(&self.bound, &mut self.commands, &mut variant);
        let variant = variant.expect("binding chooses a variant");
        self.commands.list.push(Command::Dispatch(Dispatch {
            pipeline,
            variant,
            table,
            workgroups,
        }));
    }

    pub fn begin_render_pass(&mut self, targets: RenderTargets) {
        self.pass = Some(PassRecorder::new(targets));
    }

    pub fn end_render_pass(&mut self) {
        self.commands
            .list
            .extend(self.pass.take().map(|pass| Command::Render(Box::new(pass.finish()))));
        self.commands.list.append(&mut self.deferred);
    }

    fn pass(&mut self) -> &mut PassRecorder {
        self.pass.as_mut().expect("a render pass is open")
    }

    pub fn set_render_pipeline(&mut self, pipeline: &Arc<RenderPipeline>) {
        self.pass().set_pipeline(pipeline);
    }

    pub fn set_vertex_buffer(&mut self, slot: usize, slice: BufferSlice) {
        self.pass().set_vertex_buffer(slot, &slice);
        self.commands.buffers.push(slice.memory);
    }

    pub fn set_index_buffer(&mut self, slice: BufferSlice, format: IndexFormat) {
        self.pass().set_index_buffer(slice, format);
    }

    pub fn set_viewport(&mut self, viewport: Viewport) {
        self.pass().change(|dynamic| dynamic.viewport = viewport);
    }

    pub fn set_scissor(&mut self, x: Range<u32>, y: Range<u32>) {
        self.pass().change(|dynamic| dynamic.scissor = [x, y]);
    }

    pub fn set_blend_constant(&mut self, color: [f32; 4]) {
        self.pass().change(|dynamic| dynamic.blend_constant = color);
    }

    pub fn set_stencil_reference(&mut self, reference: u32) {
        self.pass().change(|dynamic| dynamic.stencil_reference = reference);
    }

    pub fn draw(&mut self, call: DrawCall) {
        self.pass.as_mut().expect("a render pass is open").draw(
            call,
            &self.bound,
            &mut self.commands,
        );
    }
}
