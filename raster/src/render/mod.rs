//! A render pass, in two parallel halves.
//!
//! **Geometry.** The pass's primitives are cut into ordered chunks ([`plan`]). A thread takes a
//! chunk, finds its vertices ([`assemble`]), shades each once, culls a vector of primitives at a
//! time, clips the few that need it, and sorts the rest into its own [`bins`].
//!
//! **Tiles.** A thread takes a [`tile`] and keeps it in cache for the whole pass. It sets the
//! tile's primitives up, scans them for coverage and depth, drops what later opaque primitives
//! hide, and shades what is left: whole blocks where primitives are large, and quads of different
//! primitives packed together where they are small.
//!
//! Memory between the halves is bounded. A pass that outgrows it runs in several rounds.

mod arena;
mod assemble;
mod bins;
mod clip;
mod compile;
mod geometry;
mod pass;
mod pipeline;
mod plan;
mod queue;
mod routines;
mod targets;
mod tile;
mod transfer;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use self::{
    arena::Arena, bins::Bins, geometry::Geometry, plan::Plan, tile::Tile, transfer::Transfer,
};
pub use self::{
    pass::{Arguments, DrawCall, Viewport},
    pipeline::{RenderPipeline, RenderState, VertexBuffer},
    targets::{Attachment, ColorAttachment, RenderTargets},
};
pub(crate) use self::{
    pass::{PassRecorder, RenderPass},
    routines::Shared,
};
use crate::{
    Fault,
    engine::Caller,
    threads::{Jobs, Threads},
};

/// Pixels along a tile's side. Its colour and depth then take 32 KiB, which fits the first cache.
const TILE: u32 = 64;

/// A `for` over a range, for what runs per primitive or per fragment. Users' tests build this crate
/// unoptimised, where each step of an iterator is several calls.
macro_rules! plain_for {
    ($index:ident in $start:literal..$end:expr, $body:expr) => {{
        let (mut $index, end): (usize, usize) = ($start, $end);
        while $index < end {
            $body;
            $index += 1;
        }
    }};
}
use plain_for;

/// Each thread's working memory, which passes reuse.
pub(crate) struct Renderers {
    arena: Option<Arena>,
    geometry: Vec<Geometry>,
    bins: Vec<Bins>,
    tiles: Vec<Tile>,
}

impl Renderers {
    pub fn new(threads: usize) -> Self {
        fn each<T: Default>(threads: usize) -> Vec<T> {
            (0..threads).map(|_| T::default()).collect()
        }
        Self { arena: None, geometry: each(threads), bins: each(threads), tiles: each(threads) }
    }
}

pub(crate) struct Renderer<'a> {
    pub pass: &'a RenderPass,
    pub tables: &'a [u64],
    pub threads: &'a Threads,
}

/// What the threads share during one round.
struct Round<'a> {
    pass: &'a RenderPass,
    tables: &'a [u64],
    arena: &'a Arena,
}

impl Renderer<'_> {
    /// # Safety
    ///
    /// As for [`crate::Engine::execute`]. The rest of this module relies on it.
    pub unsafe fn run(
        &self,
        renderers: &mut Renderers,
        callers: &mut [Caller],
    ) -> Result<(), Fault> {
        let Self { pass, tables, threads } = *self;
        let Renderers { arena, geometry, bins, tiles } = renderers;
        let arena = match arena {
            Some(arena) => arena,
            None => arena.insert(Arena::new()?),
        };
        // SAFETY: a pass can't write the buffers that it takes indices and arguments from.
        let plan = unsafe { Plan::new(pass) };
        let transfer = Transfer::new(&pass.targets);
        let [columns, rows] = pass.targets.size.map(|side| side.div_ceil(TILE) as usize);
        let started: Vec<AtomicBool> =
            (0..columns * rows).map(|_| AtomicBool::new(false)).collect();

        let (mut done, mut chunk_size, mut workers) =
            (0, plan.chunk_size(threads.count()), threads.count());
        loop {
            arena.clear();
            bins.iter_mut().for_each(|bins| bins.clear(columns, rows));
            let round = Round { pass, tables, arena };
            let chunks = Jobs::new(
                (plan.primitives - done).div_ceil(chunk_size).min(u32::MAX.into()) as usize,
            );
            let states = callers
                .iter_mut()
                .zip(&mut *geometry)
                .zip(&mut *bins)
                .take(workers.min(chunks.end()));
            threads.each(states, |((caller, geometry), bins)| {
                geometry.run(&round, &plan, &chunks, done..done + chunk_size, caller, bins)
            })?;
            if chunks.end() == 0 && done < plan.primitives {
                // Not even the first chunk fitted. A smaller one will, with no rival for the memory.
                (chunk_size, workers) = (chunk_size.div_ceil(4), 1);
                continue;
            }
            done = plan.primitives.min(done + chunks.end() as u64 * chunk_size);
            let last = done == plan.primitives;
            workers = threads.count();

            let (jobs, bins) = (Jobs::new(columns * rows), &*bins);
            threads.each(
                callers.iter_mut().zip(&mut *tiles).take(jobs.end()),
                |(caller, tile)| {
                    jobs.claim().try_for_each(|index| {
                        let runs = Bins::runs(bins, index, chunks.end());
                        let is_fresh = !started[index].load(Relaxed);
                        if runs.is_empty() && !(last && transfer.has_work(is_fresh)) {
                            return Ok(());
                        }
                        started[index].store(true, Relaxed);
                        let origin = [index % columns, index / columns].map(|at| at as u32 * TILE);
                        // SAFETY: each tile is one job's, and the pass alone has its attachments.
                        unsafe { transfer.load(origin, is_fresh, &mut tile.pixels, caller) }?;
                        tile.draw(&round, origin, &runs, caller)
                            .inspect_err(|_| jobs.stop_at(0))?;
                        // SAFETY: as above.
                        unsafe { transfer.store(origin, last, &mut tile.pixels, caller) }
                    })
                },
            )?;
            if last {
                queue::log_statistics(tiles.iter_mut().map(|tile| &mut tile.queue));
                return Ok(());
            }
        }
    }
}
