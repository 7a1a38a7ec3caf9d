//! The depth and stencil tests, for the scan or for after the shader.

use softlane_jit::dsl::{Bool, Float, Ptr, Uint, Word};
use wgpu_types::{
    CompareFunction, DepthStencilState, StencilFaceState, StencilOperation, StencilState,
};

use super::{
    Constants, field,
    pixels::{DEPTH, Patch, STENCIL},
};
use crate::{
    format::{Kind, Layout},
    sample::compare,
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tests {
    pub depth: CompareFunction,
    pub writes_depth: bool,
    pub layout: Layout,
    pub stencil: Option<StencilState>,
}

impl Tests {
    pub fn new(state: &DepthStencilState) -> Self {
        let has_depth = state.format.has_depth_aspect();
        let ignores_stencil =
            [state.stencil.front, state.stencil.back] == [StencilFaceState::IGNORE; 2];
        Self {
            depth: state.depth_compare.filter(|_| has_depth).unwrap_or(CompareFunction::Always),
            writes_depth: has_depth && state.depth_write_enabled == Some(true),
            layout: Layout::of_texture(state.format),
            stencil: (state.format.has_stencil_aspect() && !ignores_stencil)
                .then(|| state.stencil.clone()),
        }
    }

    pub fn writes_stencil(&self) -> bool {
        self.stencil.as_ref().is_some_and(|stencil| !stencil.is_read_only(None))
    }

    /// Tests and updates one sample of each `covered` lane, and returns the lanes that pass.
    pub(super) fn run(
        &self,
        constants: Ptr,
        patch: Patch,
        sample: Uint,
        depth: Float,
        front: Bool,
        covered: Bool,
    ) -> Bool {
        let (old, depth) = (patch.load(DEPTH, sample), clamp_depth(constants, depth));
        let (new, depth_passes) = if self.layout.kind == Kind::Unorm {
            let new = self.layout.encode([depth.cast(); 4])[0];
            (new, compare(self.depth, new.to_float(), old.to_float()))
        } else {
            (depth.cast(), compare(self.depth, depth, old.cast()))
        };
        let mut passed = covered & depth_passes;
        if let Some(stencil) = &self.stencil {
            let (old, reference) =
                (patch.load(STENCIL, sample), field!(constants, Constants, stencil_reference));
            let [(front_passes, front_new), (back_passes, back_new)] =
                [stencil.front, stencil.back]
                    .map(|face| test_face(face, stencil.read_mask, old, reference, depth_passes));
            if self.writes_stencil() {
                let changed =
                    (front.select(front_new, back_new) ^ old) & (stencil.write_mask & 0xff);
                patch.update(STENCIL, sample, old, old ^ changed, covered);
            }
            passed = passed & front.select(front_passes, back_passes);
        }
        if self.writes_depth {
            patch.update(DEPTH, sample, old, new, passed);
        }
        passed
    }
}

pub(super) fn clamp_depth(constants: Ptr, depth: Float) -> Float {
    let [low, high]: [Float; 2] = field!(constants, Constants, depth_range[..]);
    depth.clamp(low, high)
}

/// Whether the stencil test passes, and the value to write.
fn test_face(
    face: StencilFaceState,
    read_mask: u32,
    old: Uint,
    reference: Uint,
    depth_passes: Bool,
) -> (Bool, Uint) {
    let [wanted, found] = [reference, old].map(|value| (value & (read_mask & 0xff)).to_float());
    let passes = compare(face.compare, wanted, found);
    let apply = |operation| match operation {
        StencilOperation::Keep => old,
        StencilOperation::Zero => 0.into(),
        StencilOperation::Replace => reference,
        StencilOperation::Invert => !old,
        StencilOperation::IncrementClamp => (old + 1).min(0xff),
        StencilOperation::DecrementClamp => old.max(1) - 1,
        StencilOperation::IncrementWrap => old + 1,
        StencilOperation::DecrementWrap => old - 1,
    };
    (
        passes,
        passes.select(
            depth_passes.select(apply(face.pass_op), apply(face.depth_fail_op)),
            apply(face.fail_op),
        ),
    )
}
