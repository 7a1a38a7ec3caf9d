//! Compute pipelines and their dispatches.
//!
//! A workgroup stays on one thread, so its memory and atomics need no lock. Threads claim runs of
//! workgroups from a counter, so workgroups start in order, and one may wait for an earlier one.
//! Workgroups that would leave most of a vector empty run side by side in it, if they can't tell.

use std::{mem::offset_of, sync::Arc};

use naga::{Binding, BuiltIn, TypeInner};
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

/// A workgroup of fewer invocations is small.
const SMALL: u32 = 16;

/// For one workgroup at a time, and for several.
type Routines = [Lazy; 2];

pub struct ComputePipeline {
    pub(crate) stage: Stage<Routines>,
    library: Arc<Library>,
    /// The workgroups that can run side by side.
    abreast: u32,
}

pub enum Workgroups {
    Direct([u32; 3]),
    /// Three words, read when the dispatch runs.
    Indirect(BufferSlice),
}

pub(crate) struct Dispatch {
    pub pipeline: Arc<ComputePipeline>,
    pub variant: Arc<Variant<Routines>>,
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
        let abreast = abreast(&shader);
        let pipeline = Arc::new(Self { stage: Stage::new(shader), library, abreast });
        pipeline.library.foresee(&pipeline, |pipeline| {
            let sole = pipeline.stage.sole.iter().filter(|_| pipeline.abreast == 1);
            sole.filter_map(|variant| pipeline.errand(variant, 1)).for_each(|errand| errand());
        });
        pipeline
    }

    /// The workgroups to run at a time, in rows of `width`. One that is nearly alone is quicker by
    /// itself, since more of its values are then the same in all lanes.
    fn abreast_in(&self, width: u32) -> u32 {
        if 2 * width >= self.abreast { self.abreast } else { 1 }
    }

    fn routine<'a>(&self, variant: &'a Variant<Routines>, abreast: u32) -> &'a Routine {
        let (lazy, depth) =
            (&variant.routines[usize::from(abreast > 1)], self.stage.shader.traits.depth);
        lazy.get(|| self.library.compile(depth, || self.write(variant, abreast)))
    }

    fn errand<'a>(&'a self, variant: &'a Variant<Routines>, abreast: u32) -> Option<Errand<'a>> {
        variant.routines[usize::from(abreast > 1)].errand(move || self.routine(variant, abreast))
    }

    fn invocations(&self) -> u32 {
        self.stage.shader.entry_point().workgroup_size.iter().product()
    }

    fn write(&self, variant: &Variant<Routines>, abreast: u32) -> Function {
        let entry = self.stage.shader.entry_point();
        let (size, invocations) = (entry.workgroup_size, self.invocations());
        dsl::function(&entry.name, Lanes::Workgroup(invocations * abreast), |args: Ptr| {
            let triple = |at: usize| [0, 4, 8].map(|word| args.field::<Uint>(at + word));
            let [first_x, y, z] = triple(offset_of!(Args, first));
            let (beside, index) = match (abreast, invocations) {
                (1, 1) => (0.into(), 0.into()),
                (1, _) => (0.into(), dsl::lane()),
                _ => (dsl::lane() / invocations, dsl::lane() % invocations),
            };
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
            let end: Uint = args.field(offset_of!(Args, end));
            dsl::for_range(first_x, end, abreast, |x| {
                let group: [Uint; 3] = [x + beside, y, z];
                let input = |binding: &Binding, _| match binding.to_built_in() {
                    // In this form it can be seen to count up through the lanes.
                    Some(BuiltIn::GlobalInvocationId) if size[0] == invocations && abreast > 1 => {
                        vec![x * invocations + dsl::lane(), y, z]
                    }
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
                    Some(BuiltIn::SubgroupInvocationId) => vec![index % SUBGROUP_SIZE],
                    _ => subgroup_input(binding),
                };
                let table = args.field(offset_of!(Args, table));
                let is_real = if abreast == 1 { true.into() } else { group[0].lt(end) };
                self.stage.inline(variant, table, is_real, input);
                // The next workgroup takes over this one's memory.
                dsl::barrier();
            });
        })
    }
}

/// How many workgroups can share a vector: they must have no memory or subgroups of their own, and
/// no way to wait for each other.
fn abreast(shader: &Shader) -> u32 {
    let (traits, invocations) =
        (shader.traits, shader.entry_point().workgroup_size.iter().product::<u32>());
    let has_atomics =
        shader.module().types.iter().any(|(_, ty)| matches!(ty.inner, TypeInner::Atomic(_)));
    let can_tell =
        traits.workgroup_bytes > 0 || traits.uses_quads || (traits.has_loops && has_atomics);
    if invocations < SMALL && !can_tell { Lanes::MAX / invocations } else { 1 }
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
        let width = match self.workgroups {
            Workgroups::Direct([width, ..]) => width,
            Workgroups::Indirect(_) => MAX_WORKGROUPS,
        };
        self.pipeline.errand(&self.variant, self.pipeline.abreast_in(width))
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
        let abreast = pipeline.abreast_in(counts[0]);
        let routine = pipeline.routine(&self.variant, abreast);
        let [width, height, depth] = counts.map(|count| count as usize);
        let total = width * height * depth;
        let work =
            u64::from(pipeline.invocations()) * traits.size * if traits.has_loops { 64 } else { 1 };
        let per_claim =
            (WORK_PER_CLAIM / work.max(1)).max(1).next_multiple_of(abreast.into()) as usize;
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
