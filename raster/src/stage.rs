//! What all shader stages have in common: a table of their resources, and a variant of their code
//! for each combination of texture formats and sampler states that they meet.

use std::sync::Arc;

use naga::{AddressSpace, Binding, ResourceBinding};
use smallvec::SmallVec;
use softlane_jit::{
    dsl::{Bool, Ptr, Uint},
    front::{
        Environment, Global, Outputs, Shader,
        texture::{Query, Sample, Texel, Textures},
    },
};

use crate::{
    Commands, Resource,
    bindings::{Bound, Inputs},
    library::Cache,
    sample::{Image, ImageKind, SamplerKind, SamplerRef},
};

/// What a variant's code assumes about each texture and sampler, in the order of their slots.
type Assumptions = SmallVec<[Assumption; 8]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Assumption {
    Image(ImageKind),
    Sampler(SamplerKind),
}

/// `R` holds the variant's routines.
pub(crate) struct Variant<R> {
    assumptions: Assumptions,
    pub routines: R,
}

/// A table has an address and a size for each slot, and then the immediates.
struct Slot {
    global: Global,
    binding: ResourceBinding,
    /// For a texture or a sampler, its place among the assumptions.
    assumption: Option<usize>,
}

pub(crate) struct Stage<R> {
    pub shader: Shader,
    slots: Vec<Slot>,
    immediate_words: usize,
    /// What the table depends on.
    pub inputs: Inputs,
    /// The only variant, if there is nothing to assume.
    pub sole: Option<Arc<Variant<R>>>,
    variants: Cache<Assumptions, Variant<R>>,
}

impl<R: Default> Stage<R> {
    pub fn new(shader: Shader) -> Self {
        let (mut slots, mut immediate_words, mut inputs) = (Vec::new(), 0, Inputs::default());
        let mut assumptions = 0..;
        for (global, variable) in shader.globals() {
            if let Some(binding) = variable.binding {
                let assumption =
                    (variable.space == AddressSpace::Handle).then(|| assumptions.next()).flatten();
                slots.push(Slot { global, binding, assumption });
                inputs.add(Inputs::group(binding.group));
            } else if variable.space == AddressSpace::Immediate {
                let module = shader.module();
                immediate_words =
                    module.types[variable.ty].inner.size(module.to_ctx()).div_ceil(8) as usize;
                inputs.add(Inputs::IMMEDIATES);
            }
        }
        let sole = Variant { assumptions: Assumptions::new(), routines: R::default() };
        let sole = (assumptions.start == 0).then(|| Arc::new(sole));
        Self { shader, slots, immediate_words, inputs, sole, variants: Cache::default() }
    }

    /// Appends the stage's table to the commands', and makes `variant` the one that suits it.
    /// Returns where the table starts, and whether the variant changed.
    pub fn bind(
        &self,
        bound: &Bound,
        commands: &mut Commands,
        variant: &mut Option<Arc<Variant<R>>>,
    ) -> (usize, bool) {
        let start = commands.tables.len();
        let mut assumptions = Assumptions::new();
        for Slot { binding, .. } in &self.slots {
            let group = &bound.groups[binding.group as usize];
            commands.tables.extend(match commands.groups[group.index].get(binding.binding) {
                Resource::Buffer(slice) => [slice.address(), slice.size as u64],
                Resource::DynamicBuffer(slice, index) => {
                    [slice.address() + u64::from(group.offsets[*index]), slice.size as u64]
                }
                Resource::Texture(view) => {
                    assumptions.push(Assumption::Image(view.kind));
                    [address_of(&view.descriptor), 0]
                }
                Resource::Sampler(sampler) => {
                    assumptions.push(Assumption::Sampler(sampler.kind));
                    [address_of(&sampler.descriptor), 0]
                }
            });
        }
        commands.tables.extend(&bound.immediates[..self.immediate_words]);
        let changed = variant.as_ref().is_none_or(|variant| variant.assumptions != assumptions);
        if changed {
            let make = || Variant { assumptions: assumptions.clone(), routines: R::default() };
            *variant = self.sole.clone().or_else(|| Some(self.variants.get(&assumptions, make)));
        }
        (start, changed)
    }

    /// Writes the shader into the open routine.
    pub fn inline(
        &self,
        variant: &Variant<R>,
        table: Ptr,
        alive: Bool,
        input: impl FnMut(&Binding, usize) -> Vec<Uint>,
    ) -> Outputs {
        let (slots, assumptions) = (&self.slots[..], &variant.assumptions[..]);
        let is_fragment = self.shader.entry_point().stage == naga::ShaderStage::Fragment;
        self.shader.inline(&mut Resources { slots, assumptions, table, is_fragment, input }, alive)
    }
}

fn address_of<T>(descriptor: &T) -> u64 {
    std::ptr::from_ref(descriptor).expose_provenance() as u64
}

struct Resources<'a, I> {
    slots: &'a [Slot],
    assumptions: &'a [Assumption],
    table: Ptr,
    is_fragment: bool,
    input: I,
}

impl<I> Resources<'_, I> {
    fn slot(&self, global: Global) -> Option<(usize, Option<Assumption>)> {
        let index = self.slots.iter().position(|slot| slot.global == global)?;
        Some((16 * index, self.slots[index].assumption.map(|at| self.assumptions[at])))
    }

    fn image(&self, global: Global) -> Image {
        match self.slot(global) {
            Some((at, Some(Assumption::Image(kind)))) => Image {
                kind,
                descriptor: self.table.field(at),
                prefetches: self.is_fragment && kind.is_large,
            },
            _ => unreachable!("the layout matches the shader"),
        }
    }

    fn sampler(&self, global: Global) -> SamplerRef {
        match self.slot(global) {
            Some((at, Some(Assumption::Sampler(kind)))) => {
                SamplerRef { kind, descriptor: self.table.field(at) }
            }
            _ => unreachable!("the layout matches the shader"),
        }
    }
}

impl<I: FnMut(&Binding, usize) -> Vec<Uint>> Environment for Resources<'_, I> {
    fn input(&mut self, binding: &Binding, count: usize) -> Vec<Uint> {
        (self.input)(binding, count)
    }

    fn buffer(&mut self, global: Global) -> (Ptr, Uint) {
        match self.slot(global) {
            Some((at, _)) => (self.table.field(at), self.table.field(at + 8)),
            None => (self.table.offset(16 * self.slots.len() as u64), 0.into()),
        }
    }
}

impl<I> Textures for Resources<'_, I> {
    fn sample(&mut self, sample: Sample) -> [Uint; 4] {
        self.image(sample.image).sample(self.sampler(sample.sampler), sample)
    }

    fn load(&mut self, texel: Texel) -> [Uint; 4] {
        self.image(texel.image).load(&texel)
    }

    fn store(&mut self, texel: Texel, value: [Uint; 4], alive: Bool) {
        self.image(texel.image).store(&texel, value, alive);
    }

    fn query(&mut self, image: Global, query: Query) -> Vec<Uint> {
        self.image(image).query(query)
    }
}
