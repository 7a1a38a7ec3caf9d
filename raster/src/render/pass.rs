//! A recorded render pass.
//!
//! Draws that differ only in what their vertex shaders read share a [`State`], so their pixels are
//! shaded together.

use std::{ops::Range, sync::Arc};

use wgpu_types::{Face, FrontFace, IndexFormat, PrimitiveState};

use super::{
    RenderPipeline, RenderTargets,
    pipeline::FragmentRoutines,
    routines::{Constants, SUBPIXELS},
};
use crate::{
    BufferSlice, Commands, MAX_VERTEX_BUFFERS, Query,
    bindings::{Bound, Inputs},
    library::Lazy,
    stage::Variant,
};

#[derive(Clone, Copy, PartialEq)]
pub struct Viewport {
    pub origin: [f32; 2],
    pub size: [f32; 2],
    pub depth: [f32; 2],
}

pub struct DrawCall {
    pub indexed: bool,
    pub arguments: Arguments,
}

pub enum Arguments {
    Direct {
        /// Vertices, or indices.
        elements: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    },
    /// As many draws as `records` holds, or as the word in `count` says if that is fewer.
    /// Without a `count`, one is skipped if it reaches beyond its buffers, or if it starts past the
    /// first instance and `any_instance` isn't set.
    Indirect { records: BufferSlice, count: Option<BufferSlice>, any_instance: bool },
}

pub(crate) struct RenderPass {
    pub(super) targets: RenderTargets,
    pub(super) states: Vec<State>,
    pub(super) draws: Vec<Draw>,
    pub(super) index_buffers: Vec<(BufferSlice, IndexFormat)>,
}

pub(super) struct State {
    pub pipeline: Arc<RenderPipeline>,
    pub vertex: Arc<Variant<Lazy>>,
    pub fragment: Option<Arc<Variant<FragmentRoutines>>>,
    pub fragment_table: usize,
    pub constants: Constants,
    pub query: Option<Query>,
}

pub(super) struct Draw {
    pub state: usize,
    pub table: usize,
    /// Also in the tables: for each vertex buffer, its address and its last element.
    pub vertex_buffers: usize,
    pub index_buffer: Option<usize>,
    /// The vertices and the instances that the vertex buffers hold.
    pub available: [u64; 2],
    pub arguments: Arguments,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Dynamic {
    pub viewport: Viewport,
    pub scissor: [Range<u32>; 2],
    pub blend_constant: [f32; 4],
    pub stencil_reference: u32,
}

impl Dynamic {
    fn constants(&self, primitive: &PrimitiveState) -> Constants {
        let Viewport { origin, size, depth: [near, far] } = self.viewport;
        let half = size.map(|side| side * 0.5 * SUBPIXELS as f32);
        // The viewport holds the pixels whose centres are inside it.
        let edge = |at: f32| (at - 0.5).ceil() as i32;
        let first = |axis: usize| edge(origin[axis]).max(self.scissor[axis].start as i32);
        let end = |axis: usize| edge(origin[axis] + size[axis]).min(self.scissor[axis].end as i32);
        Constants {
            scale: [half[0], -half[1], far - near],
            center: [
                origin[0] * SUBPIXELS as f32 + half[0],
                origin[1] * SUBPIXELS as f32 + half[1],
                near,
            ],
            depth_range: [near.min(far), near.max(far)],
            first_pixel: [first(0), first(1)],
            last_pixel: [end(0) - 1, end(1) - 1],
            blend_constant: self.blend_constant,
            stencil_reference: self.stencil_reference & 0xff,
            winding: if primitive.front_face == FrontFace::Cw { 1.0 } else { -1.0 },
            is_culled: [Face::Front, Face::Back]
                .map(|face| (primitive.cull_mode == Some(face)).into()),
        }
    }
}

pub(crate) struct PassRecorder {
    pass: RenderPass,
    pipeline: Option<Arc<RenderPipeline>>,
    vertex: Option<Arc<Variant<Lazy>>>,
    fragment: Option<Arc<Variant<FragmentRoutines>>>,
    dynamic: Dynamic,
    query: Option<Query>,
    /// Each one's address and size.
    vertex_buffers: [(u64, usize); MAX_VERTEX_BUFFERS],
    /// The tables of the last draw: the vertex shader's, the fragment shader's, the vertex buffers'.
    tables: [usize; 3],
    available: [u64; 2],
    /// What has changed since then.
    touched: Inputs,
    state_changed: bool,
    vertex_buffers_changed: bool,
}

impl PassRecorder {
    pub fn new(targets: RenderTargets) -> Self {
        let viewport = Viewport {
            origin: [0.0; 2],
            size: targets.size.map(|side| side as f32),
            depth: [0.0, 1.0],
        };
        let scissor = targets.size.map(|side| 0..side);
        Self {
            pass: RenderPass {
                targets,
                states: Vec::new(),
                draws: Vec::new(),
                index_buffers: Vec::new(),
            },
            pipeline: None,
            vertex: None,
            fragment: None,
            dynamic: Dynamic { viewport, scissor, blend_constant: [0.0; 4], stencil_reference: 0 },
            query: None,
            vertex_buffers: Default::default(),
            tables: [0; 3],
            available: [0; 2],
            touched: Inputs::ALL,
            state_changed: true,
            vertex_buffers_changed: true,
        }
    }

    pub fn finish(self) -> RenderPass {
        self.pass
    }

    pub fn touch(&mut self, inputs: Inputs) {
        self.touched.add(inputs);
    }

    pub fn change(&mut self, change: impl FnOnce(&mut Dynamic)) {
        let before = self.dynamic.clone();
        change(&mut self.dynamic);
        self.state_changed |= self.dynamic != before;
    }

    pub fn set_query(&mut self, query: Option<Query>) {
        (self.query, self.state_changed) = (query, true);
    }

    pub fn set_pipeline(&mut self, pipeline: &Arc<RenderPipeline>) {
        if self.pipeline.as_ref().is_none_or(|current| !Arc::ptr_eq(current, pipeline)) {
            (self.pipeline, self.vertex, self.fragment) = (Some(pipeline.clone()), None, None);
            (self.state_changed, self.vertex_buffers_changed) = (true, true);
        }
    }

    pub fn set_vertex_buffer(&mut self, slot: usize, slice: &BufferSlice) {
        self.vertex_buffers[slot] = (slice.address(), slice.size);
        self.vertex_buffers_changed = true;
    }

    pub fn set_index_buffer(&mut self, slice: BufferSlice, format: IndexFormat) {
        self.pass.index_buffers.push((slice, format));
    }

    pub fn draw(&mut self, call: DrawCall, bound: &Bound, commands: &mut Commands) {
        let pipeline = self.pipeline.as_ref().expect("a pipeline is set");
        let touched = std::mem::take(&mut self.touched);
        if self.vertex.is_none() || touched.meets(pipeline.vertex.inputs) {
            let (table, changed) = pipeline.vertex.bind(bound, commands, &mut self.vertex);
            self.tables[0] = table;
            self.state_changed |= changed;
        }
        if let Some(stage) = &pipeline.fragment
            && (self.fragment.is_none() || touched.meets(stage.inputs))
        {
            let (table, changed) = stage.bind(bound, commands, &mut self.fragment);
            // Programs often bind the same resources again.
            let (earlier, new) = commands.tables.split_at(table);
            if changed || !earlier[self.tables[1]..].starts_with(new) {
                (self.tables[1], self.state_changed) = (table, true);
            }
        }
        if std::mem::take(&mut self.vertex_buffers_changed) {
            (self.tables[2], self.available) = (commands.tables.len(), [1 << 32; 2]);
            for (layout, &(address, size)) in
                pipeline.state.vertex_buffers.iter().zip(&self.vertex_buffers)
            {
                commands.tables.extend(layout.table_entry(address, size));
                let available = &mut self.available[layout.step as usize];
                *available = layout.elements(size).min(*available);
            }
        }
        if std::mem::take(&mut self.state_changed) {
            self.pass.states.push(State {
                pipeline: pipeline.clone(),
                vertex: self.vertex.clone().expect("binding chooses a variant"),
                fragment: self.fragment.clone(),
                fragment_table: self.tables[1],
                constants: softlane_jit::with_ieee_floats(|| {
                    self.dynamic.constants(&pipeline.state.primitive)
                }),
                query: self.query.clone(),
            });
        }
        self.pass.draws.push(Draw {
            state: self.pass.states.len() - 1,
            table: self.tables[0],
            vertex_buffers: self.tables[2],
            index_buffer: call.indexed.then(|| self.pass.index_buffers.len() - 1),
            available: self.available,
            arguments: call.arguments,
        });
    }
}
