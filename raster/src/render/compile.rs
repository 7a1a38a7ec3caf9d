//! A pipeline's own routines, and which routines are worth compiling before they are needed.

use softlane_jit::Routine;

use super::{
    Arguments, RenderPass, RenderPipeline,
    pass::State,
    pipeline::FragmentRoutines,
    routines::{self, Packing},
};
use crate::{
    library::{Errand, Lazy},
    stage::Variant,
};

/// A lone draw with no more vertices than two triangles have probably covers its target with them.
const COVERING: u64 = 6;

impl RenderPipeline {
    fn vertex_routine<'a>(&self, variant: &'a Variant<Lazy>) -> &'a Routine {
        let depth = self.vertex.shader.traits.depth;
        variant.routines.get(|| self.library.compile(depth, || routines::vertex(self, variant)))
    }

    fn fragment_routine<'a>(
        &'a self,
        variant: Option<&'a Variant<FragmentRoutines>>,
        packing: Packing,
    ) -> &'a Routine {
        let depth = self.fragment.as_ref().map_or(0, |stage| stage.shader.traits.depth);
        variant.map_or(&self.shaderless, |variant| &variant.routines)[packing as usize]
            .get(|| self.library.compile(depth, || routines::fragment(self, variant, packing)))
    }

    /// The longest come first. A shader whose variant isn't known has none.
    fn errands<'a>(
        &'a self,
        vertex: Option<&'a Variant<Lazy>>,
        fragment: Option<&'a Variant<FragmentRoutines>>,
        has_small_primitives: bool,
    ) -> impl Iterator<Item = Errand<'a>> {
        let shading = |packing: Packing| {
            let lazy = &fragment.filter(|_| self.shades)?.routines[packing as usize];
            lazy.errand(move || self.fragment_routine(fragment, packing))
        };
        let errands = [
            shading(Packing::Blocks),
            has_small_primitives.then(|| shading(Packing::Quads)).flatten(),
            vertex.and_then(|variant| variant.routines.errand(|| self.vertex_routine(variant))),
            self.setup.errand(),
            self.cull[0].errand(),
            self.scan[1].errand(),
            has_small_primitives.then(|| self.scan[0].errand()).flatten(),
        ];
        errands.into_iter().flatten()
    }

    /// Compiles what is known of the pipeline before anything is bound to it.
    pub(super) fn prepare(&self) {
        let fragment = self.fragment.as_ref().and_then(|stage| stage.sole.as_deref());
        let draws_meshes = !self.state.vertex_buffers.is_empty();
        self.errands(self.vertex.sole.as_deref(), fragment, draws_meshes)
            .for_each(|errand| errand());
    }
}

impl State {
    pub(super) fn vertex_routine(&self) -> &Routine {
        self.pipeline.vertex_routine(&self.vertex)
    }

    pub(super) fn fragment_routine(&self, packing: Packing) -> &Routine {
        self.pipeline.fragment_routine(self.fragment.as_deref(), packing)
    }
}

impl RenderPass {
    pub(crate) fn errands(&self) -> Vec<Errand<'_>> {
        let is_mesh = self.draws.len() > 1
            || self.draws.iter().any(|draw| match &draw.arguments {
                Arguments::Direct { elements, instances, .. } => {
                    elements.len() as u64 * instances.len() as u64 > COVERING
                }
                Arguments::Indirect { .. } => true,
            });
        let states = self.states.iter();
        states
            .flat_map(|state| {
                state.pipeline.errands(Some(&state.vertex), state.fragment.as_deref(), is_mesh)
            })
            .collect()
    }
}
