//! Fetches attributes, runs the vertex shader, and stores what later stages read.

use naga::{Binding, BuiltIn};
use softlane_jit::{
    dsl::{self, Ptr, Scalar, Uint},
    ir::{Function, Lanes},
};
use wgpu_types::VertexStepMode;

use super::field;
use crate::{
    RenderPipeline, VertexBuffer, compute::subgroup_input, format::Layout, library::Lazy,
    stage::Variant,
};

#[repr(C)]
pub struct VertexArgs {
    pub table: *const u64,
    /// For each vertex buffer: its address, and its last element.
    pub buffers: *const u64,
    pub vertex_ids: *const u32,
    pub instance_ids: *const u32,
    pub count: u32,
    pub output: *mut u8,
}

pub fn vertex(pipeline: &RenderPipeline, variant: &Variant<Lazy>) -> Function {
    dsl::function(&pipeline.vertex.shader.entry_point().name, Lanes::Free, |args| {
        let (count, output): (Uint, Ptr) =
            (field!(args, VertexArgs, count), field!(args, VertexArgs, output));
        let shade = |index: Uint| {
            let lists: [Ptr; 2] =
                [field!(args, VertexArgs, vertex_ids), field!(args, VertexArgs, instance_ids)];
            let [vertex, instance] = lists.map(|list| list.at(index * 4).constant().load::<Uint>());
            let input = |binding: &Binding, count: usize| match *binding {
                Binding::Location { location, .. } => {
                    let buffers = &pipeline.state.vertex_buffers;
                    fetch(buffers, field!(args, VertexArgs, buffers), location, [vertex, instance])
                        [..count]
                        .to_vec()
                }
                Binding::BuiltIn(BuiltIn::VertexIndex) => vec![vertex],
                Binding::BuiltIn(BuiltIn::InstanceIndex) => vec![instance],
                _ => subgroup_input(binding),
            };
            let outputs = pipeline.vertex.inline(
                variant,
                field!(args, VertexArgs, table),
                index.lt(count),
                input,
            );

            let mut words = vec![Uint::undefined(); pipeline.vertex_words];
            for (binding, values) in outputs.values {
                let passed_as = |location| {
                    pipeline.varyings.iter().find(|varying| varying.location == location)
                };
                let places = match binding {
                    Binding::BuiltIn(BuiltIn::Position { .. }) => Some(0..4),
                    Binding::BuiltIn(BuiltIn::ClipDistances) => {
                        passed_as(None).map(|varying| varying.words.clone())
                    }
                    Binding::Location { location, .. } => {
                        passed_as(Some(location)).map(|varying| varying.words.clone())
                    }
                    Binding::BuiltIn(_) => None,
                };
                places
                    .into_iter()
                    .flatten()
                    .zip(values)
                    .for_each(|(place, value)| words[place] = value);
            }
            output.at(index * (4 * pipeline.vertex_words as u32)).store_words(&words);
        };
        dsl::for_range(0, count, dsl::lane_count(), |first| {
            let index = first + dsl::lane();
            if pipeline.vertex.shader.traits.uses_quads {
                // Lanes that only pad the vector must not join a subgroup.
                dsl::when(index.lt(count), || shade(index));
            } else {
                shade(index);
            }
        });
    })
}

fn fetch(
    buffers: &[VertexBuffer],
    table: Ptr,
    location: u32,
    [vertex, instance]: [Uint; 2],
) -> [Uint; 4] {
    let mut attributes = buffers.iter().enumerate().flat_map(|(slot, buffer)| {
        buffer.attributes.iter().map(move |attribute| (slot, attribute))
    });
    let (slot, attribute) = attributes
        .find(|(_, attribute)| attribute.shader_location == location)
        .expect("every input has an attribute");
    let (buffer, base, last): (_, Ptr, Uint) =
        (&buffers[slot], table.field(16 * slot), table.field(16 * slot + 8));
    let id = if buffer.step == VertexStepMode::Vertex { vertex } else { instance };
    let element = base.at(id.min(last) * buffer.stride).constant();

    // The element is loaded four words at a time, and attributes that lie together share the loads.
    let word = |index: usize| {
        let count = (buffer.span().div_ceil(4) - index / 4 * 4).min(4).next_power_of_two();
        element.plus(16 * (index as u32 / 4)).load_words::<Uint>(count)[index % 4]
    };
    let (layout, offset) = (Layout::of_attribute(attribute.format), attribute.offset as usize);
    let words: Vec<Uint> = (0..layout.words())
        .map(|index| word(offset / 4 + index) >> (offset as u32 % 4 * 8))
        .collect();
    layout.decode(&words)
}
