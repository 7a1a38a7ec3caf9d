//! A render pipeline: its state, what follows from that, and its routines.

use std::sync::Arc;

use naga::{Binding, BuiltIn, Interpolation, Sampling};
use softlane_jit::front::{Port, Shader};
use wgpu_types::{
    ColorTargetState, ColorWrites, CompareFunction, DepthStencilState, MultisampleState,
    PolygonMode, PrimitiveState, PrimitiveTopology, VertexAttribute, VertexStepMode,
};

use super::routines::{self, Rasterization, Shape, Shared, Tests};
use crate::{
    Library,
    format::Layout,
    library::{Lazy, SharedRoutine},
    stage::Stage,
};

/// Shaders larger than this are worth packing the edges of large primitives for.
const HEAVY_SHADER: u64 = 300;

pub struct RenderState {
    /// By slot. One that isn't used has no attributes.
    pub vertex_buffers: Vec<VertexBuffer>,
    pub primitive: PrimitiveState,
    pub depth_stencil: Option<DepthStencilState>,
    pub multisample: MultisampleState,
    pub targets: Vec<Option<ColorTargetState>>,
}

#[derive(Default)]
pub struct VertexBuffer {
    pub stride: u32,
    pub step: VertexStepMode,
    pub attributes: Vec<VertexAttribute>,
}

impl VertexBuffer {
    /// The bytes of an element that attributes reach into.
    pub(super) fn span(&self) -> usize {
        self.attributes
            .iter()
            .map(|attribute| attribute.offset + attribute.format.size())
            .max()
            .unwrap_or(0) as usize
    }

    /// The whole elements in so many bytes.
    pub(super) fn elements(&self, size: usize) -> u64 {
        let in_room = |room: usize| {
            (room as u64).checked_div(self.stride.into()).map_or(u64::MAX, |last| last + 1)
        };
        size.checked_sub(self.span()).map_or(0, in_room)
    }

    /// The address and last whole element of a bound range. Vertices past that read the last.
    pub(super) fn table_entry(&self, address: u64, size: usize) -> [u64; 2] {
        /// As long as the longest stride, and a load.
        static ZEROS: [u32; 516] = [0; _];
        match self.elements(size) {
            0 => [ZEROS.as_ptr().expose_provenance() as u64, 0],
            count => [address, count - 1],
        }
    }
}

/// A value that the vertex stage passes on, in the words after a vertex's position.
#[derive(Clone)]
pub(super) struct Varying {
    /// A location, or the clip distances.
    pub location: Option<u32>,
    pub words: std::ops::Range<usize>,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
}

/// For each [`routines::Packing`].
pub(super) type FragmentRoutines = [Lazy; 2];

pub struct RenderPipeline {
    pub(super) state: RenderState,
    pub(super) vertex: Stage<Lazy>,
    pub(super) fragment: Option<Stage<FragmentRoutines>>,
    /// For when there is no fragment shader, but clip distances to apply.
    pub(super) shaderless: FragmentRoutines,
    pub(super) varyings: Vec<Varying>,
    /// The words of a shaded vertex.
    pub(super) vertex_words: usize,
    /// What the topology makes, and what the polygon mode makes of that.
    pub(super) assembled: Shape,
    pub(super) drawn: Shape,
    /// Depth and stencil wait for the fragment shader.
    pub(super) tests_late: bool,
    pub(super) shades_samples: bool,
    /// Covered pixels end up the same whatever was there before.
    pub(super) is_opaque: bool,
    pub(super) has_effects: bool,
    pub(super) is_heavy: bool,
    /// There is more to do for a fragment after the scan.
    pub(super) shades: bool,
    /// For what is assembled, and for what is drawn.
    pub(super) cull: [SharedRoutine; 2],
    pub(super) setup: SharedRoutine,
    /// For small primitives and for large ones.
    pub(super) scan: [SharedRoutine; 2],
    pub(super) library: Arc<Library>,
}

impl RenderPipeline {
    pub fn new(
        library: Arc<Library>,
        vertex: Shader,
        fragment: Option<Shader>,
        state: RenderState,
    ) -> Arc<Self> {
        let (inputs, outputs) =
            fragment.as_ref().map(|shader| (shader.inputs(), shader.outputs())).unwrap_or_default();
        let traits = fragment.as_ref().map(|shader| shader.traits).unwrap_or_default();
        let varyings = varyings(&vertex.outputs(), &inputs);
        let has = |ports: &[Port], built_in| {
            ports.iter().any(|port| port.binding == Binding::BuiltIn(built_in))
        };

        let writes_depth = has(&outputs, BuiltIn::FragDepth);
        let changes_coverage = traits.discards
            || has(&outputs, BuiltIn::SampleMask)
            || state.multisample.alpha_to_coverage_enabled
            || varyings.iter().any(|varying| varying.location.is_none());
        let tests_late = changes_coverage || writes_depth || traits.has_effects;
        let tests = state.depth_stencil.as_ref().map(Tests::new);
        let early = match &tests {
            _ if !tests_late => tests.clone(),
            Some(tests) if !writes_depth && !traits.has_effects => tests.conservative(),
            _ => None,
        };
        let overwrites = |(index, target): (usize, &Option<ColorTargetState>)| {
            let is_written = outputs.iter().any(|port| matches!(port.binding, Binding::Location { location, .. } if location as usize == index));
            target.as_ref().is_none_or(|target| {
                let layout = Layout::of_texture(target.format);
                is_written
                    && !routines::blends(target)
                    && layout.bits_of(target.write_mask) == layout.bits_of(ColorWrites::ALL)
            })
        };
        let has_color = fragment.is_some()
            && state.targets.iter().flatten().any(|target| !target.write_mask.is_empty());

        let PrimitiveState { topology, polygon_mode, .. } = state.primitive;
        let assembled = match topology {
            PrimitiveTopology::PointList => Shape::Point,
            PrimitiveTopology::LineList | PrimitiveTopology::LineStrip => Shape::Line,
            PrimitiveTopology::TriangleList | PrimitiveTopology::TriangleStrip => Shape::Triangle,
        };
        let drawn = match (assembled, polygon_mode) {
            (Shape::Triangle, PolygonMode::Line) => Shape::Line,
            (Shape::Triangle, PolygonMode::Point) => Shape::Point,
            _ => assembled,
        };
        let samples = state.multisample.count;
        let rasterization =
            |shape| Rasterization::new(shape, shape == drawn, &state.primitive, samples);
        let bias = state
            .depth_stencil
            .as_ref()
            .filter(|depth| depth.bias.is_enabled())
            .map(|depth| (depth.bias, depth.format));
        let scan = |large| Shared::Scan {
            shape: drawn,
            samples,
            mask: state.multisample.mask as u8,
            tests: early.clone(),
            large,
        };
        let pipeline = Arc::new(Self {
            vertex_words: varyings
                .last()
                .map_or(4, |varying| varying.words.end)
                .next_multiple_of(2),
            assembled,
            drawn,
            tests_late,
            shades_samples: samples > 1
                && (has(&inputs, BuiltIn::SampleIndex)
                    || varyings.iter().any(|varying| varying.sampling == Sampling::Sample)),
            is_opaque: has_color && !tests_late && state.targets.iter().enumerate().all(overwrites),
            has_effects: traits.has_effects,
            is_heavy: traits.size > HEAVY_SHADER || traits.has_loops,
            shades: has_color || tests_late,
            cull: [assembled, drawn]
                .map(|shape| library.shared(Shared::Cull(rasterization(shape)))),
            setup: library.shared(Shared::Setup(rasterization(drawn), bias)),
            scan: [false, true].map(|large| library.shared(scan(large))),
            vertex: Stage::new(vertex),
            fragment: fragment.map(Stage::new),
            shaderless: Default::default(),
            varyings,
            state,
            library,
        });
        pipeline.library.foresee(&pipeline, |pipeline| pipeline.prepare());
        pipeline
    }
}

/// Only what the fragment shader reads is passed on.
fn varyings(outputs: &[Port], inputs: &[Port]) -> Vec<Varying> {
    let distances =
        outputs.iter().filter(|port| port.binding == Binding::BuiltIn(BuiltIn::ClipDistances));
    let mut next = 4;
    let varying = |port: &Port| {
        let (location, interpolation, sampling) = match port.binding {
            Binding::Location { location, interpolation, sampling, .. } => {
                (Some(location), interpolation, sampling)
            }
            Binding::BuiltIn(BuiltIn::ClipDistances) => (None, None, None),
            Binding::BuiltIn(_) => return None,
        };
        next += port.components;
        Some(Varying {
            location,
            words: next - port.components..next,
            interpolation: interpolation.unwrap_or(Interpolation::Perspective),
            sampling: sampling.unwrap_or(Sampling::Center),
        })
    };
    inputs.iter().chain(distances).filter_map(varying).collect()
}

impl Tests {
    /// A test that writes nothing, and passes whatever the real one will, even while earlier
    /// fragments have yet to write their depth.
    fn conservative(&self) -> Option<Self> {
        use CompareFunction::*;
        let monotonic =
            !self.writes_depth || matches!(self.depth, Less | LessEqual | Greater | GreaterEqual);
        (monotonic && !self.writes_stencil()).then(|| Self { writes_depth: false, ..self.clone() })
    }
}
