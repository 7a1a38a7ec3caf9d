//! Sorts one state's fragments into whole blocks and packed quads, and shades them.
//!
//! Each pixel must see its fragments in order. So a block never waits in both lists at once, and
//! no two quads in one vector cover the same sample.

use super::{
    Round,
    pass::State,
    routines::{BLOCKS, FragmentArgs, Header, Packing, Quad, Record},
    transfer::Pixels,
};
use crate::{Fault, engine::Caller};

/// Quads that are shaded at a time, so that they stay in the first cache.
const QUADS: usize = 1024;
/// A heavy shader runs on a whole block only if it has so many of its 64 pixels.
const DENSE: u32 = 52;

#[derive(Default)]
pub(super) struct Queue {
    blocks: Vec<u64>,
    quads: Vec<Quad>,
    quads_used: usize,
    /// For each packing: the blocks of the tile that wait in its list.
    waiting: [u64; 2],
    /// While the log wants them: lanes that were shaded, and those with a covered pixel.
    lanes: [u64; 2],
}

/// Where fragments are shaded to, and how.
pub(super) struct Target<'a> {
    pub round: &'a Round<'a>,
    pub state: &'a State,
    pub origin: [u32; 2],
    pub records: &'a [Record],
    pub pixels: &'a mut Pixels,
    pub caller: &'a mut Caller,
}

impl Queue {
    pub fn shade<const WORDS: usize>(
        &mut self,
        fragments: &[[u64; WORDS]],
        mut target: Target,
    ) -> Result<(), Fault> {
        let pipeline = &target.state.pipeline;
        // Opaque fragments have been made disjoint, so their order no longer matters.
        let (ordered, least_dense) =
            (!pipeline.is_opaque, if pipeline.is_heavy { DENSE } else { 1 });
        self.quads.resize(QUADS + 64, Quad::default());
        self.blocks.clear();
        (self.quads_used, self.waiting) = (0, [0; 2]);
        // For each block: the last vector that has quads of it, and then the samples that they cover.
        let mut latest = [[u64::MAX; WORDS]; BLOCKS];
        let mut flushes = 0;
        for fragment in fragments {
            let (header, masks) = (Header::from_bits(fragment[0]), &fragment[1..]);
            let covered = masks.iter().fold(0, |all, mask| all | mask);
            let is_dense = header.is_large() && covered.count_ones() >= least_dense;
            let (own, other) = if is_dense {
                (Packing::Blocks, Packing::Quads)
            } else {
                (Packing::Quads, Packing::Blocks)
            };
            if ordered && covered != 0 {
                if self.waiting[other as usize] >> header.block() & 1 == 1 {
                    self.flush::<WORDS>(other, &mut target)?;
                    flushes += u64::from(other == Packing::Quads);
                }
                self.waiting[own as usize] |= 1 << header.block();
            }
            if is_dense {
                self.blocks.extend(fragment);
                continue;
            }
            if ordered && covered != 0 {
                let per_vector = target.state.fragment_routine(Packing::Quads).lanes() as usize / 4;
                let vector = |quads: usize| (flushes << 32) + (quads / per_vector) as u64;
                let latest = &mut latest[header.block()];
                if latest[0] != vector(self.quads_used) {
                    latest.fill(0);
                } else if latest[1..].iter().zip(masks).any(|(earlier, mask)| earlier & mask != 0) {
                    self.fill_vector(per_vector);
                    latest.fill(0);
                }
                latest[1..].iter_mut().zip(masks).for_each(|(earlier, mask)| *earlier |= mask);
                self.add_quads(header, masks, covered);
                latest[0] = vector(self.quads_used - 1);
            } else {
                self.add_quads(header, masks, covered);
            }
            if self.quads_used >= QUADS {
                self.flush::<WORDS>(Packing::Quads, &mut target)?;
                flushes += 1;
            }
        }
        self.flush::<WORDS>(Packing::Blocks, &mut target)?;
        self.flush::<WORDS>(Packing::Quads, &mut target)
    }

    #[inline(always)]
    fn add_quads(&mut self, header: Header, masks: &[u64], mut covered: u64) {
        while covered != 0 {
            // Four quads at a time, without a branch: a small primitive's fragment has no more.
            let first = covered.trailing_zeros() & !15;
            covered &= !(0xffff << first);
            let room = &mut self.quads[self.quads_used..][..4];
            let mut added = 0;
            for pixel in [0, 4, 8, 12].map(|quad| first + quad) {
                let coverage =
                    masks.iter().rfold(0, |all, mask| all << 4 | (mask >> pixel) as u32 & 15);
                room[added % 4] = Quad::new(header, pixel, coverage);
                added += usize::from(coverage != 0);
            }
            self.quads_used += added;
        }
    }

    /// Pads the list to a whole vector, with quads that cover nothing.
    fn fill_vector(&mut self, per_vector: usize) {
        let (empty, end) = (
            Quad { coverage: 0, ..self.quads[self.quads_used - 1] },
            self.quads_used.next_multiple_of(per_vector),
        );
        self.quads[self.quads_used..end].fill(empty);
        self.quads_used = end;
    }

    fn flush<const WORDS: usize>(
        &mut self,
        packing: Packing,
        target: &mut Target,
    ) -> Result<(), Fault> {
        self.waiting[packing as usize] = 0;
        if [self.blocks.len(), self.quads_used][packing as usize] == 0 {
            return Ok(());
        }
        let Target { round, state, .. } = *target;
        let routine = state.fragment_routine(packing);
        if packing == Packing::Quads {
            self.fill_vector(routine.lanes() as usize / 4);
        }
        let work: &[u8] = match packing {
            Packing::Blocks => bytemuck::cast_slice(&self.blocks),
            Packing::Quads => bytemuck::cast_slice(&self.quads[..self.quads_used]),
        };
        let mut passed = 0;
        let args = FragmentArgs {
            constants: &state.constants,
            table: round.tables[state.fragment_table..].as_ptr(),
            vertices: round.arena.memory.pointer(0).as_ptr(),
            records: target.records.as_ptr(),
            pixels: target.pixels.pointer(),
            origin: target.origin,
            work: work.as_ptr(),
            work_bytes: work.len() as u32,
            passed: &mut passed,
        };
        // SAFETY: the table was made for this variant, and the work is whole vectors from the scan.
        unsafe { target.caller.call(routine, &args) }?;
        if let Some(query) = state.query.as_ref().filter(|_| passed != 0) {
            query.result().store(1, std::sync::atomic::Ordering::Relaxed);
        }
        if log::log_enabled!(log::Level::Debug) {
            self.count_lanes::<WORDS>(packing);
        }
        match packing {
            Packing::Blocks => self.blocks.clear(),
            Packing::Quads => self.quads_used = 0,
        }
        Ok(())
    }

    fn count_lanes<const WORDS: usize>(&mut self, packing: Packing) {
        let blocks = self.blocks.as_chunks::<WORDS>().0.iter();
        let blocks =
            blocks.map(|fragment| (64, fragment[1..].iter().fold(0, |all, mask| all | mask)));
        let quads = self.quads[..self.quads_used].iter();
        let quads = quads.map(|quad| {
            (4, (0..8).fold(0, |all, sample| all | u64::from(quad.coverage) >> (4 * sample) & 15))
        });
        let count = |[all, busy]: [u64; 2], (lanes, covered): (u64, u64)| {
            [all + lanes, busy + u64::from(covered.count_ones())]
        };
        self.lanes = match packing {
            Packing::Blocks => blocks.fold(self.lanes, count),
            Packing::Quads => quads.fold(self.lanes, count),
        };
    }
}

/// Logs how full the pass kept its vectors, at debug level.
pub(super) fn log_statistics<'a>(queues: impl Iterator<Item = &'a mut Queue>) {
    let counts = queues.map(|queue| std::mem::take(&mut queue.lanes));
    let [all, busy] = counts.fold([0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    if all > 0 {
        log::debug!(
            "a render pass shaded {all} lanes, {:.1}% of them busy",
            100.0 * busy as f64 / all as f64
        );
    }
}
