//! Numbers a pass's primitives, across its draws and their instances, so that any range of them
//! can be a chunk: a large draw is cut up, and small ones are merged.

use std::ops::Range;

use wgpu_types::{IndexFormat, PrimitiveTopology};

use super::{Arguments, RenderPass, pass::Draw};

use crate::BufferSlice;

#[derive(Clone, Copy)]
pub(super) enum Indices<'a> {
    /// Element `n` is vertex `n`.
    None,
    Short(&'a [u16]),
    Long(&'a [u32]),
}

impl Indices<'_> {
    fn len(self) -> Option<u64> {
        match self {
            Self::None => None,
            Self::Short(indices) => Some(indices.len() as u64),
            Self::Long(indices) => Some(indices.len() as u64),
        }
    }
}

/// A draw with its arguments known, or one strip of a draw whose indices restart.
pub(super) struct Batch<'a> {
    pub draw: &'a Draw,
    pub indices: Indices<'a>,
    pub base_vertex: u32,
    pub instances: Range<u32>,
    /// The first element, and the primitives before it, for each strip. A list is one strip.
    pub strips: smallvec::SmallVec<[(u32, u32); 1]>,
    /// In one instance.
    pub primitives: u32,
    /// The pass's primitives before this batch.
    first: u64,
}

pub(super) struct Plan<'a> {
    batches: Vec<Batch<'a>>,
    pub primitives: u64,
}

/// Some of a batch's primitives, for some of its instances.
pub(super) struct Piece<'a> {
    pub batch: &'a Batch<'a>,
    pub primitives: Range<u32>,
    pub instances: Range<u32>,
}

impl<'a> Plan<'a> {
    /// # Safety
    ///
    /// Nothing may write the pass's index and indirect buffers while the plan lives.
    pub unsafe fn new(pass: &'a RenderPass) -> Self {
        let mut plan = Self { batches: Vec::with_capacity(pass.draws.len()), primitives: 0 };
        for draw in &pass.draws {
            let indices = draw.index_buffer.map_or(Indices::None, |index| {
                let (slice, format) = &pass.index_buffers[index];
                // SAFETY: the caller rules out writers.
                let bytes = unsafe { slice.bytes() };
                match format {
                    IndexFormat::Uint16 => Indices::Short(whole_elements(bytes)),
                    IndexFormat::Uint32 => Indices::Long(whole_elements(bytes)),
                }
            });
            let topology = pass.states[draw.state].pipeline.state.primitive.topology;
            let mut add = |elements, base_vertex, instances| {
                plan.add(draw, topology, indices, elements, base_vertex, instances)
            };
            match &draw.arguments {
                Arguments::Direct { elements, base_vertex, instances } => {
                    add(elements.clone(), *base_vertex as u32, instances.clone());
                }
                Arguments::Indirect { records, count, any_instance } => {
                    let words = |slice: &'a BufferSlice| {
                        // SAFETY: the caller rules out writers.
                        whole_elements::<u32>(unsafe { slice.bytes() })
                    };
                    let most = count.as_ref().map_or(usize::MAX, |count| words(count)[0] as usize);
                    let indexed = draw.index_buffer.is_some();
                    let available = [indices.len().unwrap_or(draw.available[0]), draw.available[1]];
                    for record in words(records).chunks_exact(4 + usize::from(indexed)).take(most) {
                        let firsts = [record[2], record[record.len() - 1]];
                        let fits = |axis: usize| {
                            u64::from(firsts[axis]) + u64::from(record[axis]) <= available[axis]
                        };
                        let is_valid = fits(0) && fits(1) && (*any_instance || firsts[1] == 0);
                        if is_valid || count.is_some() {
                            let [elements, instances] = [0, 1].map(|axis| {
                                firsts[axis]..firsts[axis].saturating_add(record[axis])
                            });
                            add(elements, if indexed { record[3] } else { 0 }, instances);
                        }
                    }
                }
            }
        }
        plan
    }

    fn add(
        &mut self,
        draw: &'a Draw,
        topology: PrimitiveTopology,
        indices: Indices<'a>,
        elements: Range<u32>,
        base_vertex: u32,
        instances: Range<u32>,
    ) {
        let available = indices.len().map_or(u32::MAX, |count| count as u32);
        let elements = elements.start.min(available)..elements.end.min(available);
        let (mut strips, mut primitives) = (smallvec::SmallVec::new(), 0);
        let mut start = elements.start;
        let is_restart = |&at: &u32| match indices {
            Indices::None => false,
            Indices::Short(indices) => indices[at as usize] == u16::MAX,
            Indices::Long(indices) => indices[at as usize] == u32::MAX,
        };
        let may_restart = topology.is_strip() && !matches!(indices, Indices::None);
        let searched = if may_restart { elements.clone() } else { 0..0 };
        for end in searched.filter(is_restart).chain([elements.end]) {
            let count = match topology {
                PrimitiveTopology::PointList => end - start,
                PrimitiveTopology::LineList => (end - start) / 2,
                PrimitiveTopology::TriangleList => (end - start) / 3,
                PrimitiveTopology::LineStrip => (end - start).saturating_sub(1),
                PrimitiveTopology::TriangleStrip => (end - start).saturating_sub(2),
            };
            strips.extend((count > 0).then_some((start, primitives)));
            (start, primitives) = (end.saturating_add(1), primitives + count);
        }
        // No pass could get as far as the end of a count that overflows.
        let total = self
            .primitives
            .saturating_add(u64::from(primitives) * instances.len() as u64)
            .min(1 << 62);
        if total > self.primitives {
            let first = std::mem::replace(&mut self.primitives, total);
            self.batches.push(Batch {
                draw,
                indices,
                base_vertex,
                instances,
                strips,
                primitives,
                first,
            });
        }
    }

    /// Large chunks shade fewer vertices twice, and small ones share the work more evenly.
    pub fn chunk_size(&self, threads: usize) -> u64 {
        (self.primitives / (8 * threads as u64)).clamp(1024, 32768)
    }

    pub fn pieces(&'a self, chunk: Range<u64>) -> impl Iterator<Item = Piece<'a>> {
        let (mut next, end) = (chunk.start, chunk.end.min(self.primitives));
        let mut index = self.batches.partition_point(|batch| batch.first <= next) - 1;
        std::iter::from_fn(move || {
            let batch = self.batches.get(index).filter(|_| next < end)?;
            let per_instance = u64::from(batch.primitives);
            let instance = batch.instances.start + ((next - batch.first) / per_instance) as u32;
            let first = (next - batch.first) % per_instance;
            let count = (per_instance - first).min(end - next);
            let whole = ((end - next) / per_instance).min((batch.instances.end - instance).into());
            let instances = if count == per_instance { whole } else { 1 };
            next += count * instances;
            index +=
                usize::from(self.batches.get(index + 1).is_some_and(|later| later.first <= next));
            Some(Piece {
                batch,
                primitives: first as u32..(first + count) as u32,
                instances: instance..instance + instances as u32,
            })
        })
    }
}

fn whole_elements<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
    bytemuck::cast_slice(&bytes[..bytes.len() - bytes.len() % size_of::<T>()])
}
