//! Turns a WGSL compute shader into IR, much as the engine does.

use std::sync::Arc;

use naga::{
    Binding, BuiltIn,
    valid::{Capabilities, ValidationFlags, Validator},
};
use softlane_jit::{
    dsl::{self, Bool, Ptr, Uint},
    front::{
        Environment, Global, Module, Shader,
        texture::{Query, Sample, Texel, Textures},
    },
    ir::{Function, Lanes},
};

pub fn parse(source: &str) -> Shader {
    let ir = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&ir)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    Shader::new(Arc::new(Module { ir, info }), 0).unwrap()
}

/// A function that runs one workgroup. Its argument holds the workgroup's id, and then the address
/// and size of each buffer, 16 bytes apart.
pub fn function(shader: &Shader) -> Function {
    let size = shader.entry_point().workgroup_size;
    dsl::function("kernel", Lanes::Workgroup(size.iter().product()), |args| {
        shader.inline(&mut Workgroup { args, size }, true.into());
    })
}

struct Workgroup {
    args: Ptr,
    size: [u32; 3],
}

impl Environment for Workgroup {
    fn input(&mut self, binding: &Binding, _: usize) -> Vec<Uint> {
        let ([width, height, _], index) = (self.size, dsl::lane());
        let local = [index % width, index / width % height, index / (width * height)];
        let global =
            |axis: usize| self.args.field::<Uint>(4 * axis) * self.size[axis] + local[axis];
        match binding.to_built_in() {
            Some(BuiltIn::LocalInvocationIndex) => vec![index],
            Some(BuiltIn::LocalInvocationId) => local.into(),
            Some(BuiltIn::GlobalInvocationId) => (0..3).map(global).collect(),
            _ => unreachable!("no kernel here reads {binding:?}"),
        }
    }

    fn buffer(&mut self, global: Global) -> (Ptr, Uint) {
        let at = 16 * (1 + global.index());
        (self.args.field(at), self.args.field(at + 8))
    }
}

const NO_TEXTURES: &str = "no kernel here has a texture";

impl Textures for Workgroup {
    fn sample(&mut self, _: Sample) -> [Uint; 4] {
        unreachable!("{NO_TEXTURES}")
    }

    fn load(&mut self, _: Texel) -> [Uint; 4] {
        unreachable!("{NO_TEXTURES}")
    }

    fn store(&mut self, _: Texel, _: [Uint; 4], _: Bool) {
        unreachable!("{NO_TEXTURES}")
    }

    fn query(&mut self, _: Global, _: Query) -> Vec<Uint> {
        unreachable!("{NO_TEXTURES}")
    }
}
