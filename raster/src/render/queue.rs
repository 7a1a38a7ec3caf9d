//! Sorts one state's fragments into whole blocks and packed quads, and shades them.
//!
//! Each pixel must see its fragments in order. So a block never waits in both lists at once, and
//! no two quads in one vector cover the same sample.

use super::{
    Round,
    pass::State,
    plain_for,
    routines::{
        BLOCKS, FragmentArgs, Header,
        Packing::{self, Blocks, Quads},
        Quad, Record,
    },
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

/// What waits to be shaded. A fragment has `WORDS` words.
struct Lists<'a, const WORDS: usize> {
    target: Target<'a>,
    blocks: &'a mut [[u64; WORDS]],
    quads: &'a mut [Quad],
    /// For each packing: the entries in its list, and the blocks of the tile that they are in.
    used: [usize; 2],
    waiting: [u64; 2],
    /// The vectors of quads that have been shaded.
    vectors: usize,
    /// The base-2 logarithm of the quads in a vector, once that has been needed.
    per_vector: Option<u32>,
    /// For each block: the last vector that has quads of it, and then the samples that they cover.
    latest: [[u64; WORDS]; BLOCKS],
    lanes: &'a mut [u64; 2],
}

impl Queue {
    pub fn shade<const WORDS: usize>(
        &mut self,
        fragments: &[[u64; WORDS]],
        target: Target,
    ) -> Result<(), Fault> {
        self.quads.resize(QUADS + 64, Quad::default());
        self.blocks.resize(self.blocks.len().max(fragments.len() * WORDS), 0);
        let mut lists = Lists {
            target,
            blocks: self.blocks.as_chunks_mut().0,
            quads: &mut self.quads,
            used: [0; 2],
            waiting: [0; 2],
            vectors: 0,
            per_vector: None,
            latest: [[0; WORDS]; BLOCKS],
            lanes: &mut self.lanes,
        };
        lists.add(fragments)?;
        lists.flush(Blocks)?;
        lists.flush(Quads)
    }
}

impl<const WORDS: usize> Lists<'_, WORDS> {
    fn add(&mut self, mut fragments: &[[u64; WORDS]]) -> Result<(), Fault> {
        let pipeline = &self.target.state.pipeline;
        // Opaque fragments have been made disjoint, so their order no longer matters.
        let (ordered, least_dense) =
            (!pipeline.is_opaque, if pipeline.is_heavy { DENSE } else { 1 });
        while let [fragment, rest @ ..] = fragments {
            fragments = rest;
            let (header, covered) = (Header(fragment[0]), covered(fragment));
            let is_dense = header.is_large() && covered.count_ones() >= least_dense;
            let (own, other) = if is_dense { (Blocks, Quads) } else { (Quads, Blocks) };
            if ordered && covered != 0 {
                if self.waiting[other as usize] >> header.block() & 1 == 1 {
                    self.flush(other)?;
                }
                self.waiting[own as usize] |= 1 << header.block();
            }
            if is_dense {
                self.blocks[self.used[Blocks as usize]] = *fragment;
                self.used[Blocks as usize] += 1;
                continue;
            }
            if !ordered {
                self.add_quads(fragment, covered);
            } else if covered != 0 {
                self.add_quads_in_order(fragment, covered);
            }
            if self.used[Quads as usize] >= QUADS {
                self.flush(Quads)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_quads(&mut self, fragment: &[u64; WORDS], mut covered: u64) {
        let mut used = self.used[Quads as usize];
        loop {
            // Four quads at a time, without a branch: a small primitive's fragment has no more.
            let first = covered.trailing_zeros() & 48;
            plain_for!(quad in 0..4, {
                let (pixel, mut coverage) = (first + 4 * quad as u32, 0);
                plain_for!(word in 1..WORDS, {
                    coverage |= ((fragment[word] >> pixel) as u32 & 15) << (4 * (word - 1));
                });
                self.quads[used] = Quad { place: fragment[0] as u32 + pixel, coverage };
                used += (coverage != 0) as usize;
            });
            covered &= !(0xffff << first);
            if covered == 0 {
                break;
            }
        }
        self.used[Quads as usize] = used;
    }

    /// Starts a new vector if the open one has any of the fragment's samples.
    #[inline(always)]
    fn add_quads_in_order(&mut self, fragment: &[u64; WORDS], covered: u64) {
        let (block, per_vector) = (Header(fragment[0]).block(), self.per_vector());
        let (mut latest, mut overlap) = (self.latest[block], 0);
        let open = self.vectors + (self.used[Quads as usize] >> per_vector);
        // Whether the block is in the open vector is hard to predict, so it is a mask.
        let kept = -((latest[0] == open as u64) as i64) as u64;
        plain_for!(word in 1..WORDS, {
            overlap |= latest[word] & kept & fragment[word];
            latest[word] = latest[word] & kept | fragment[word];
        });
        if overlap != 0 {
            self.fill_vector();
            latest = *fragment;
        }
        self.add_quads(fragment, covered);
        latest[0] = (self.vectors + ((self.used[Quads as usize] - 1) >> per_vector)) as u64;
        self.latest[block] = latest;
    }

    #[inline(always)]
    fn per_vector(&mut self) -> u32 {
        match self.per_vector {
            Some(known) => known,
            None => *self
                .per_vector
                .insert(self.target.state.fragment_routine(Quads).lanes().ilog2() - 2),
        }
    }

    /// Pads the quads to a whole vector, with some that cover nothing.
    fn fill_vector(&mut self) {
        let used = self.used[Quads as usize];
        let end = used.next_multiple_of(1 << self.per_vector());
        let empty = Quad { coverage: 0, ..self.quads[used - 1] };
        self.quads[used..end].fill(empty);
        self.used[Quads as usize] = end;
    }

    fn flush(&mut self, packing: Packing) -> Result<(), Fault> {
        self.waiting[packing as usize] = 0;
        if self.used[packing as usize] == 0 {
            return Ok(());
        }
        if packing == Quads {
            self.fill_vector();
            self.vectors += self.used[Quads as usize] >> self.per_vector();
        }
        let count = std::mem::take(&mut self.used[packing as usize]);
        if log::log_enabled!(log::Level::Debug) {
            self.count_lanes(packing, count);
        }
        self.target.shade(
            packing,
            match packing {
                Blocks => bytemuck::cast_slice(self.blocks[..count].as_flattened()),
                Quads => bytemuck::cast_slice(&self.quads[..count]),
            },
        )
    }

    fn count_lanes(&mut self, packing: Packing, count: usize) {
        let pixels =
            |quad: Quad| (0..8).fold(0, |all, sample| all | quad.coverage >> (4 * sample) & 15);
        for entry in 0..count {
            let (lanes, busy) = match packing {
                Blocks => (64, covered(&self.blocks[entry]).count_ones()),
                Quads => (4, pixels(self.quads[entry]).count_ones()),
            };
            *self.lanes = [self.lanes[0] + lanes, self.lanes[1] + u64::from(busy)];
        }
    }
}

/// The pixels that have a sample covered.
#[inline(always)]
fn covered<const WORDS: usize>(fragment: &[u64; WORDS]) -> u64 {
    let mut pixels = 0;
    plain_for!(word in 1..WORDS, pixels |= fragment[word]);
    pixels
}

impl Target<'_> {
    fn shade(&mut self, packing: Packing, work: &[u8]) -> Result<(), Fault> {
        let (round, state, mut passed) = (self.round, self.state, 0);
        let args = FragmentArgs {
            constants: &state.constants,
            table: round.tables[state.fragment_table..].as_ptr(),
            vertices: round.arena.memory.pointer(0).as_ptr(),
            records: self.records.as_ptr(),
            pixels: self.pixels.pointer(),
            origin: self.origin,
            work: work.as_ptr(),
            work_bytes: work.len() as u32,
            passed: &mut passed,
        };
        // SAFETY: the table was made for this variant, and the work is whole vectors from the scan.
        unsafe { self.caller.call(state.fragment_routine(packing), &args) }?;
        if let Some(query) = state.query.as_ref().filter(|_| passed != 0) {
            query.result().store(1, std::sync::atomic::Ordering::Relaxed);
        }
        Ok(())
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
