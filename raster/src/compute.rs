//! Compute pipelines and their dispatches.
//!
//! A workgroup stays on one thread, so its memory and atomics need no lock. Threads claim runs of
//! workgroups from a counter, so workgroups start in order, and one may wait for an earlier one.

use std::{mem::offset_of, sync::Arc};

use naga::{Binding, BuiltIn};
use softlane_jit::{
    Routine,
    dsl::{self, Ptr, Uint},
    front::{SUBGROUP_SIZE, Shader},
    ir::{Function, Lanes},
};

use crate::{
    BufferSlice, Fault, Library,
    engine::Caller,
    library::{Errand, Lazy},
    stage::{Stage, Variant},
    threads::{Jobs, Threads},
};

pub const MAX_INVOCATIONS: u32 = 1024;
pub const MAX_WORKGROUP_BYTES: u32 = 64 << 10;
const MAX_WORKGROUPS: u32 = 65535;

/// Invocations times operations: a claim covers about so much, and less isn't worth a thread.
const WORK_PER_CLAIM: u64 = 1 << 19;

pub struct ComputePipeline {
    pub(crate) stage: Stage<Lazy>,
    library: Arc<Library>,
}

pub enum Workgroups {
    Direct([u32; 3]),
    /// Three words, read when the dispatch runs.
    Indirect(BufferSlice),
}

pub(crate) struct Dispatch {
    pub pipeline: Arc<ComputePipeline>,
    pub variant: Arc<Variant<Lazy>>,
    pub table: usize,
    pub workgroups: Workgroups,
}

/// A run of workgroups along x.
#[repr(C)]
struct Args {
    table: *const u64,
    counts: [u32; 3],
    first: [u32; 3],
    end: u32,
}

impl ComputePipeline {
    /// The workgroup must be within [`MAX_INVOCATIONS`] and [`MAX_WORKGROUP_BYTES`].
    pub fn new(library: Arc<Library>, shader: Shader) -> Arc<Self> {
        let pipeline = Arc::new(Self { stage: Stage::new(shader), library });
        pipeline.library.foresee(&pipeline, |pipeline| {
            let sole = pipeline.stage.sole.iter();
            sole.filter_map(|variant| pipeline.errand(variant)).for_each(|errand| errand());
        });
        pipeline
    }

    fn routine<'a>(&self, variant: &'a Variant<Lazy>) -> &'a Routine {
        let depth = self.stage.shader.traits.depth;
        variant.routines.get(|| self.library.compile(depth, || self.write(variant)))
    }

    fn errand<'a>(&'a self, variant: &'a Variant<Lazy>) -> Option<Errand<'a>> {
        variant.routines.errand(|| self.routine(variant))
    }

    fn invocations(&self) -> u32 {
        self.stage.shader.entry_point().workgroup_size.iter().product()
    }

    fn write(&self, variant: &Variant<Lazy>) -> Function {
        let entry = self.stage.shader.entry_point();
        let (size, invocations) = (entry.workgroup_size, self.invocations());
        dsl::function(&entry.name, Lanes::Workgroup(invocations), |args: Ptr| {
            let triple = |at: usize| [0, 4, 8].map(|word| args.field::<Uint>(at + word));
            let [first_x, y, z] = triple(offset_of!(Args, first));
            let index = if invocations == 1 { 0.into() } else { dsl::lane() };
            // An axis that is the last to be longer than one needs no remainder.
            let along = |axis: usize| {
                let steps = index / size[..axis].iter().product::<u32>();
                match size[axis..] {
                    [1, ..] => 0.into(),
                    [_] | [_, 1] | [_, 1, 1] => steps,
                    _ => steps % size[axis],
                }
            };
            let local = [0, 1, 2].map(along);
            dsl::for_range(first_x, args.field::<Uint>(offset_of!(Args, end)), 1, |x| {
                let group = [x, y, z];
                let input = |binding: &Binding, _| match binding.to_built_in() {
                    Some(BuiltIn::GlobalInvocationId) => {
                        (0..3).map(|axis| group[axis] * size[axis] + local[axis]).collect()
                    }
                    Some(BuiltIn::LocalInvocationId) => local.into(),
                    Some(BuiltIn::LocalInvocationIndex) => vec![index],
                    Some(BuiltIn::WorkGroupId) => group.into(),
                    Some(BuiltIn::WorkGroupSize) => size.map(Uint::from).into(),
                    Some(BuiltIn::NumWorkGroups) => triple(offset_of!(Args, counts)).into(),
                    Some(BuiltIn::NumSubgroups) => vec![invocations.div_ceil(SUBGROUP_SIZE).into()],
                    Some(BuiltIn::SubgroupId) => vec![index / SUBGROUP_SIZE],
                    _ => subgroup_input(binding),
                };
                self.stage.inline(variant, args.field(offset_of!(Args, table)), true.into(), input);
                // The next workgroup takes over this one's memory.
                dsl::barrier();
            });
        })
    }
}

/// The built-in inputs that every stage has.
pub(crate) fn subgroup_input(binding: &Binding) -> Vec<Uint> {
    match binding.to_built_in() {
        Some(BuiltIn::SubgroupSize) => vec![SUBGROUP_SIZE.into()],
        Some(BuiltIn::SubgroupInvocationId) => vec![dsl::lane() % SUBGROUP_SIZE],
        _ => unreachable!("{binding:?} needs a feature that isn't offered"),
    }
}

impl Dispatch {
    pub fn errand(&self) -> Option<Errand<'_>> {
        self.pipeline.errand(&self.variant)
    }

    /// # Safety
    ///
    /// As for [`crate::Engine::execute`].
    pub unsafe fn run(
        &self,
        tables: &[u64],
        threads: &Threads,
        callers: &mut [Caller],
    ) -> Result<(), Fault> {
        let counts: [u32; 3] = match &self.workgroups {
            Workgroups::Direct(counts) => *counts,
            // SAFETY: a dispatch can't write the buffer that it takes its arguments from.
            Workgroups::Indirect(slice) => bytemuck::pod_read_unaligned(unsafe { slice.bytes() }),
        };
        if counts.iter().any(|count| !(1..=MAX_WORKGROUPS).contains(count)) {
            return Ok(());
        }
        let (pipeline, traits) = (&self.pipeline, self.pipeline.stage.shader.traits);
        let routine = pipeline.routine(&self.variant);
        let [width, height, depth] = counts.map(|count| count as usize);
        let total = width * height * depth;
        let work =
            u64::from(pipeline.invocations()) * traits.size * if traits.has_loops { 64 } else { 1 };
        let per_claim = (WORK_PER_CLAIM / work.max(1)).max(1) as usize;
        let jobs = Jobs::new(total.div_ceil(per_claim));
        threads.each(callers.iter_mut().take(jobs.end()), |caller| {
            for job in jobs.claim() {
                let (mut next, end) = (job * per_claim, total.min((job + 1) * per_claim));
                while next < end {
                    let first = [next % width, next / width % height, next / width / height];
                    let count = (width - first[0]).min(end - next);
                    let (table, end) = (tables[self.table..].as_ptr(), (first[0] + count) as u32);
                    let args = Args { table, counts, first: first.map(|at| at as u32), end };
                    // SAFETY: the table was made for this variant, from resources that are alive.
                    unsafe { caller.call(routine, &args) }.inspect_err(|_| jobs.stop_at(0))?;
                    next += count;
                }
            }
            Ok(())
        })
    }
}
