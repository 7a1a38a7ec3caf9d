//! The second half of a pass: from a tile's bins to its pixels.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use softlane_jit::ir::Lanes;

use super::{
    Round,
    bins::Runs,
    pass::State,
    plain_for,
    queue::{Queue, Target},
    routines::{BLOCKS, Header, Primitive, Record, ScanArgs, SetupArgs},
    transfer::Pixels,
};
use crate::{Fault, engine::Caller};

/// Primitives whose visibility is settled together, before any is shaded.
const BATCH: usize = 1024;
/// Primitives that are scanned at a time. Each may add a fragment for every block.
const SCANNED: usize = 256;
/// Where the depth test is late, fragments are shaded as soon as they may cover so many pixels:
/// until then they can't hide later primitives from the scan.
const LATE_PIXELS: i32 = 4096;
/// Beyond this many fragments, they are shaded without waiting for what may hide them.
const MAX_WAITING: usize = 1 << 14;
/// A header, and a mask for each of eight samples.
const MAX_WORDS: usize = 9;
/// A primitive whose rectangle in the tile has more pixels is scanned in blocks of 8x8, not 4x4.
const LARGE: i32 = 256;

/// One thread's working memory.
#[derive(Default)]
pub(super) struct Tile {
    pub pixels: Pixels,
    pub queue: Queue,
    /// Primitives of one state that wait to be set up.
    primitives: Vec<Primitive>,
    records: Vec<Record>,
    records_used: usize,
    /// What the scan has found. A fragment is a [`Header`] and a mask for each sample.
    fragments: Vec<u64>,
    fragments_used: usize,
    /// The states of the fragments, and where each one's are.
    segments: Vec<(usize, Range<usize>)>,
}

impl Tile {
    pub fn draw(
        &mut self,
        round: &Round,
        origin: [u32; 2],
        runs: &Runs,
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        if self.records.is_empty() {
            // Pages that stay untouched cost nothing, which they would if these were filled.
            self.records = bytemuck::zeroed_vec(BATCH + Lanes::MAX as usize);
            self.fragments = vec![0; MAX_WAITING + (SCANNED * BLOCKS + 1) * MAX_WORDS];
        }
        self.primitives.clear();
        self.segments.clear();
        (self.records_used, self.fragments_used) = (0, 0);
        for runs in runs.chunk_by(|(a, _), (b, _)| a.state == b.state) {
            let state = runs[0].0.state as usize;
            for &(_, mut primitives) in runs {
                while !primitives.is_empty() {
                    let room = BATCH - self.records_used - self.primitives.len();
                    self.primitives.extend(
                        primitives.split_off(..room.min(primitives.len())).unwrap_or_default(),
                    );
                    if self.records_used + self.primitives.len() == BATCH {
                        self.scan(round, origin, state, caller)?;
                        self.shade(round, origin, caller)?;
                        self.records_used = 0;
                    }
                }
            }
            self.scan(round, origin, state, caller)?;
        }
        self.shade(round, origin, caller)
    }

    /// Sets the waiting primitives up, and finds their fragments.
    fn scan(
        &mut self,
        round: &Round,
        origin: [u32; 2],
        index: usize,
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        let (state, count) = (&round.pass.states[index], self.primitives.len());
        let Some(&first) = self.primitives.first() else { return Ok(()) };
        let routine = state.pipeline.setup.get();
        self.primitives.resize(count.next_multiple_of(routine.lanes() as usize), first);
        let args = SetupArgs {
            constants: &state.constants,
            vertices: round.arena.memory.pointer(0).as_ptr(),
            primitives: self.primitives.as_ptr(),
            count: count as u32,
            origin,
            records: self.records[self.records_used..].as_mut_ptr(),
        };
        // SAFETY: the primitives are whole vectors of shaded vertices, and the records have room.
        unsafe { caller.call(routine, &args) }?;
        self.primitives.clear();

        let (end, mut late_pixels) = (self.records_used + count, 0);
        while self.records_used < end {
            let records = &self.records[self.records_used..end.min(self.records_used + SCANNED)];
            let area = |record: &Record| record.size[0] * record.size[1];
            let (large, is_late) = (area(&records[0]) > LARGE, state.pipeline.tests_late);
            let mut alike = 0;
            while alike < records.len()
                && late_pixels < LATE_PIXELS
                && (area(&records[alike]) > LARGE) == large
            {
                late_pixels += if is_late { area(&records[alike]) } else { 0 };
                alike += 1;
            }
            self.scan_alike(round, index, alike, large, caller)?;
            self.records_used += alike;
            // The next state's scan must see the depth that a late test writes.
            let is_due = is_late && (self.records_used == end || late_pixels >= LATE_PIXELS);
            if is_due || self.fragments_used > MAX_WAITING {
                late_pixels = 0;
                self.shade(round, origin, caller)?;
            }
        }
        Ok(())
    }

    fn scan_alike(
        &mut self,
        round: &Round,
        index: usize,
        count: usize,
        large: bool,
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        let (state, start) = (&round.pass.states[index], self.fragments_used);
        assert!(start <= MAX_WAITING && count <= SCANNED, "the fragments have room");
        let mut bytes_written = 0;
        let args = ScanArgs {
            constants: &state.constants,
            records: self.records.as_ptr(),
            first: self.records_used as u32,
            end: (self.records_used + count) as u32,
            pixels: self.pixels.pointer(),
            fragments: self.fragments[start..].as_mut_ptr(),
            bytes_written: &mut bytes_written,
        };
        // SAFETY: the records are set up, the pixels are the pass's, and the fragments have room.
        unsafe { caller.call(state.pipeline.scan[usize::from(large)].get(), &args) }?;
        if bytes_written == 0 {
            return Ok(());
        }
        if let Some(query) = state.query.as_ref().filter(|_| !state.pipeline.tests_late) {
            query.result().store(1, Relaxed);
        }
        if state.pipeline.shades {
            self.fragments_used += bytes_written as usize / 8;
            match self.segments.last_mut() {
                Some((last, range)) if *last == index => range.end = self.fragments_used,
                _ => self.segments.push((index, start..self.fragments_used)),
            }
        }
        Ok(())
    }

    fn shade(&mut self, round: &Round, origin: [u32; 2], caller: &mut Caller) -> Result<(), Fault> {
        let result = match round.pass.targets.samples {
            1 => self.shade_samples::<2>(round, origin, caller),
            2 => self.shade_samples::<3>(round, origin, caller),
            4 => self.shade_samples::<5>(round, origin, caller),
            _ => self.shade_samples::<MAX_WORDS>(round, origin, caller),
        };
        self.segments.clear();
        self.fragments_used = 0;
        result
    }

    /// `WORDS` is the size of a fragment.
    fn shade_samples<const WORDS: usize>(
        &mut self,
        round: &Round,
        origin: [u32; 2],
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        let state = |index: usize| -> &State { &round.pass.states[index] };
        if self.segments.iter().any(|&(index, _)| state(index).pipeline.is_opaque) {
            let mut hidden = [[0; WORDS]; BLOCKS];
            for (index, range) in
                self.segments.iter().rev().filter(|(index, _)| !state(*index).pipeline.has_effects)
            {
                hide(
                    self.fragments[range.clone()].as_chunks_mut().0,
                    state(*index).pipeline.is_opaque,
                    &mut hidden,
                );
            }
        }
        for (index, range) in &self.segments {
            let (records, pixels) = (&self.records[..], &mut self.pixels);
            let target = Target { round, state: state(*index), origin, records, pixels, caller };
            self.queue.shade::<WORDS>(self.fragments[range.clone()].as_chunks().0, target)?;
        }
        Ok(())
    }
}

/// Walks back through fragments, removing the samples that later opaque ones will overwrite.
fn hide<const WORDS: usize>(
    mut fragments: &mut [[u64; WORDS]],
    opaque: bool,
    hidden: &mut [[u64; WORDS]; BLOCKS],
) {
    let hides = if opaque { u64::MAX } else { 0 };
    while let [earlier @ .., fragment] = fragments {
        let hidden = &mut hidden[Header(fragment[0]).block()];
        plain_for!(word in 1..WORDS, {
            fragment[word] &= !hidden[word];
            hidden[word] |= fragment[word] & hides;
        });
        fragments = earlier;
    }
}
