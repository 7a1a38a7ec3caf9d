//! The first half of a pass: from a chunk of primitives to bins.

use std::ops::Range;

use softlane_jit::ir::Lanes;

use super::{
    Round,
    arena::{Full, Slab},
    assemble::Assembly,
    bins::{Bins, Label},
    clip::Clipper,
    pass::State,
    plain_for,
    plan::{Piece, Plan},
    routines::{CullArgs, Primitive, Shape, Verdicts, VertexArgs},
};
use crate::{Fault, engine::Caller, threads::Jobs};

/// Primitives that are culled at a time: enough to fill vectors, and few enough to stay in cache.
const BATCH: usize = 1024;
const LANES: usize = Lanes::MAX as usize;

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Geometry {
    assembly: Assembly,
    vertex_ids: Vec<u32>,
    instance_ids: Vec<u32>,
    /// Primitives of one state that wait to be culled.
    pending: Vec<Primitive>,
    clipper: Clipper,
    /// For each depth of `Worker::cull`.
    verdicts: Vec<Verdicts>,
}

enum Stop {
    Full,
    Fault(Fault),
}

impl From<Full> for Stop {
    fn from(_: Full) -> Self {
        Self::Full
    }
}

struct Worker<'a> {
    round: &'a Round<'a>,
    own: &'a mut Geometry,
    caller: &'a mut Caller,
    bins: &'a mut Bins,
    slab: Slab,
    label: Label,
    /// Bin entries that the round hasn't been told of.
    entries: usize,
}

impl Geometry {
    /// Bins chunks until there are none, or no memory for more. `first` is chunk 0.
    pub fn run(
        &mut self,
        round: &Round,
        plan: &Plan,
        chunks: &Jobs,
        first: Range<u64>,
        caller: &mut Caller,
        bins: &mut Bins,
    ) -> Result<(), Fault> {
        self.pending.clear();
        let label = Label { chunk: 0, state: 0 };
        let mut worker =
            Worker { round, own: self, caller, bins, slab: Slab::default(), label, entries: 0 };
        for chunk in chunks.claim() {
            let skipped = chunk as u64 * (first.end - first.start);
            worker.label.chunk = chunk as u32;
            let mut pieces = plan.pieces(first.start + skipped..first.end + skipped);
            match pieces.try_for_each(|piece| worker.piece(&piece)).and_then(|()| worker.flush()) {
                Ok(()) => {}
                Err(Stop::Full) => chunks.stop_at(chunk),
                Err(Stop::Fault(fault)) => {
                    chunks.stop_at(0);
                    return Err(fault);
                }
            }
        }
        Ok(())
    }
}

impl<'a> Worker<'a> {
    fn state(&self) -> &'a State {
        &self.round.pass.states[self.label.state as usize]
    }

    fn piece(&mut self, piece: &Piece) -> Result<(), Stop> {
        if piece.batch.draw.state != self.label.state as usize {
            self.flush()?;
            self.label.state = piece.batch.draw.state as u32;
        }
        let pipeline = &self.state().pipeline;
        self.own.assembly.assemble(
            piece,
            pipeline.state.primitive.topology,
            pipeline.vertex.shader.traits.has_effects,
        );
        let stride = 4 * pipeline.vertex_words as u32;
        let mut base = self.shade(piece)? as u32;
        for _ in piece.instances.clone() {
            let mut done = 0;
            while done < self.own.assembly.corners.len() {
                let Geometry { assembly, pending, .. } = &mut *self.own;
                let corners = &assembly.corners[done..];
                let corners = &corners[..corners.len().min(BATCH - pending.len())];
                let (first, start) = (piece.primitives.start + done as u32, pending.len());
                pending.resize(start + corners.len(), bytemuck::Zeroable::zeroed());
                let added = &mut pending[start..][..corners.len()];
                plain_for!(at in 0..corners.len(), {
                    let [a, b, c] = corners[at];
                    let vertices = [base + a * stride, base + b * stride, base + c * stride];
                    added[at] = Primitive::new(vertices, first + at as u32);
                });
                done += corners.len();
                if pending.len() == BATCH {
                    self.flush()?;
                }
            }
            base += self.own.assembly.vertices.len() as u32 * stride;
        }
        Ok(())
    }

    /// Shades the assembled vertices for each instance, and returns where the first went.
    fn shade(&mut self, piece: &Piece) -> Result<usize, Stop> {
        let (state, draw) = (self.state(), piece.batch.draw);
        let Geometry { assembly, vertex_ids, instance_ids, .. } = &mut *self.own;
        vertex_ids.clear();
        instance_ids.clear();
        for instance in piece.instances.clone() {
            vertex_ids.extend(
                assembly.vertices.iter().map(|id| id.wrapping_add(piece.batch.base_vertex)),
            );
            instance_ids.resize(vertex_ids.len(), instance);
        }
        let (routine, count) = (state.vertex_routine(), vertex_ids.len());
        let padded = count.next_multiple_of(routine.lanes() as usize);
        vertex_ids.resize(padded, vertex_ids[0]);
        instance_ids.resize(padded, instance_ids[0]);

        let (arena, stride) = (self.round.arena, 4 * state.pipeline.vertex_words);
        let offset = arena.allocate(&mut self.slab, count * stride, (padded - count) * stride)?;
        let args = VertexArgs {
            table: self.round.tables[draw.table..].as_ptr(),
            buffers: self.round.tables[draw.vertex_buffers..].as_ptr(),
            vertex_ids: vertex_ids.as_ptr(),
            instance_ids: instance_ids.as_ptr(),
            count: count as u32,
            output: arena.memory.pointer(offset).as_ptr(),
        };
        // SAFETY: the tables were made for this variant, and lists and output are whole vectors.
        unsafe { self.caller.call(routine, &args) }.map_err(Stop::Fault)?;
        Ok(offset)
    }

    fn flush(&mut self) -> Result<(), Stop> {
        let mut pending = std::mem::take(&mut self.own.pending);
        let result = if pending.is_empty() {
            Ok(())
        } else {
            self.cull(&mut pending, self.state().pipeline.assembled, false)
        };
        pending.clear();
        self.own.pending = pending;
        result?;
        Ok(self.round.arena.count_entries(std::mem::take(&mut self.entries))?)
    }

    /// Bins those of `primitives` that can be seen, in order.
    fn cull(
        &mut self,
        primitives: &mut Vec<Primitive>,
        shape: Shape,
        clipped: bool,
    ) -> Result<(), Stop> {
        let (state, arena, count) = (self.state(), self.round.arena, primitives.len());
        let is_drawn = shape == state.pipeline.drawn;
        let routine = state.pipeline.cull[usize::from(is_drawn)].get();
        let lanes = routine.lanes() as usize;
        primitives.resize(count.next_multiple_of(lanes), primitives[0]);
        let mut verdicts = self.own.verdicts.pop().unwrap_or_default();
        verdicts.tiles.resize(BATCH + LANES, [0; 4]);
        verdicts.masks.resize(BATCH, [0; 3]);
        let args = CullArgs {
            constants: &state.constants,
            vertices: arena.memory.pointer(0).as_ptr(),
            primitives: primitives.as_ptr(),
            count: count as u32,
            clipped: clipped.into(),
            tiles: verdicts.tiles.as_mut_ptr(),
            masks: verdicts.masks.as_mut_ptr(),
        };
        // SAFETY: the primitives are whole vectors of shaded vertices, and the verdicts have room.
        unsafe { self.caller.call(routine, &args) }.map_err(Stop::Fault)?;

        for (first, &[visible, crossing, front]) in (0..count).step_by(lanes).zip(&verdicts.masks) {
            let mut remaining = visible | crossing;
            while remaining != 0 {
                let lane = remaining.trailing_zeros();
                remaining &= remaining - 1;
                let index = first + lane as usize;
                if crossing >> lane & 1 == 1 {
                    self.clip(primitives[index], shape)?;
                } else if is_drawn {
                    self.entries +=
                        self.bins.add(self.label, primitives[index], verdicts.tiles[index]);
                } else {
                    self.outline(primitives[index].facing(front >> lane & 1 == 1))?;
                }
            }
            if self.entries > BATCH * LANES {
                arena.count_entries(std::mem::take(&mut self.entries))?;
            }
        }
        self.own.verdicts.push(verdicts);
        Ok(())
    }

    #[cold]
    fn clip(&mut self, primitive: Primitive, shape: Shape) -> Result<(), Stop> {
        let state = self.state();
        let mut pieces =
            self.own.clipper.clip(primitive, shape, state, self.round.arena, &mut self.slab)?;
        if pieces.is_empty() { Ok(()) } else { self.cull(&mut pieces, shape, true) }
    }

    /// Draws a triangle's edges or corners, as the polygon mode says.
    #[cold]
    fn outline(&mut self, triangle: Primitive) -> Result<(), Stop> {
        let (state, arena) = (self.state(), self.round.arena);
        let [a, b, c] =
            self.own.clipper.share_flat_values(triangle, state, arena, &mut self.slab)?;
        let shape = state.pipeline.drawn;
        let part = |(from, to)| Primitive {
            vertices: if shape == Shape::Line { [from, to, to] } else { [from; 3] },
            ..triangle
        };
        let drawn =
            (0..).zip([(a, b), (b, c), (c, a)]).filter(|&(edge, _)| !triangle.hides_edge(edge));
        let mut parts: Vec<Primitive> = drawn.map(|(_, edge)| part(edge)).collect();
        if parts.is_empty() { Ok(()) } else { self.cull(&mut parts, shape, true) }
    }
}
