//! For each tile, the primitives that may touch it. Each thread has bins of its own, and a tile
//! puts their contents back in order by chunk.

use smallvec::SmallVec;

use super::routines::Primitive;

#[derive(Default)]
pub(super) struct Bins {
    columns: usize,
    bins: Vec<Bin>,
    /// The bins that aren't empty.
    used: Vec<usize>,
}

#[derive(Default, Clone)]
struct Bin {
    primitives: Vec<Primitive>,
    /// Where each label's primitives start.
    starts: Vec<(Label, usize)>,
    last: Option<Label>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Label {
    pub chunk: u32,
    pub state: u32,
}

pub(super) type Runs<'a> = SmallVec<[(Label, &'a [Primitive]); 16]>;

impl Bins {
    /// A bin keeps no more than this between passes, so that bins can't each hoard a round's worth.
    const KEPT: usize = 4096;

    pub fn clear(&mut self, columns: usize, rows: usize) {
        for index in self.used.drain(..) {
            let bin = &mut self.bins[index];
            bin.primitives.clear();
            bin.primitives.shrink_to(Self::KEPT);
            bin.starts.clear();
            bin.last = None;
        }
        self.columns = columns;
        if self.bins.len() < columns * rows {
            self.bins.resize(columns * rows, Bin::default());
        }
    }

    /// Adds a primitive to each tile of a rectangle, given by its first and last column and row.
    /// Returns how many those are.
    #[inline]
    pub fn add(
        &mut self,
        label: Label,
        primitive: Primitive,
        [left, top, right, bottom]: [u8; 4],
    ) -> usize {
        let [left, top, right, bottom] =
            [left as usize, top as usize, right as usize, bottom as usize];
        if left == right && top == bottom {
            self.push(top * self.columns + left, label, primitive);
            return 1;
        }
        for row in top..=bottom {
            (left..=right)
                .for_each(|column| self.push(row * self.columns + column, label, primitive));
        }
        (right + 1 - left) * (bottom + 1 - top)
    }

    #[inline]
    fn push(&mut self, index: usize, label: Label, primitive: Primitive) {
        let bin = &mut self.bins[index];
        if bin.last != Some(label) {
            self.used.extend(bin.last.is_none().then_some(index));
            bin.starts.push((label, bin.primitives.len()));
            bin.last = Some(label);
        }
        bin.primitives.push(primitive);
    }

    /// A tile's primitives from the first `chunks` chunks, in order.
    pub fn runs(all: &[Self], tile: usize, chunks: usize) -> Runs<'_> {
        let mut runs = Runs::new();
        for Bin { primitives, starts, .. } in all.iter().map(|bins| &bins.bins[tile]) {
            let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([primitives.len()]);
            let own = starts
                .iter()
                .zip(ends)
                .map(|(&(label, start), end)| (label, &primitives[start..end]));
            runs.extend(own.take_while(|(label, _)| (label.chunk as usize) < chunks));
        }
        runs.sort_by_key(|(label, _)| label.chunk);
        runs
    }
}
