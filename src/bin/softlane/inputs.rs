//! What a shader is told about the picture, through its uniform struct at group 0, binding 0.

use anyhow::{Context, Result, bail};
use naga::{
    AddressSpace, GlobalVariable, Module, ResourceBinding, Scalar, TypeInner, VectorSize::Bi,
};

use crate::shader::Shader;

pub struct Inputs {
    pub resolution: [u32; 2],
    pub time: f32,
}

/// Gives one member's floats.
type Reader = fn(&Inputs) -> Vec<f32>;

/// The struct as one shader declares it. Members go by name, so that no order is a wrong one.
pub struct Layout {
    size: usize,
    members: Vec<(usize, Reader)>,
}

impl Layout {
    /// `None` if the shader does without the struct; an error if it wants anything else bound.
    pub fn of(shader: &Shader) -> Result<Option<Self>> {
        let mut layout = None;
        for (global, span) in shader.resources() {
            layout = Some(Self::read(&shader.module, global).with_context(|| shader.place(span))?);
        }
        Ok(layout)
    }

    fn read(module: &Module, global: &GlobalVariable) -> Result<Self> {
        let ty = &module.types[global.ty];
        let (
            AddressSpace::Uniform,
            Some(ResourceBinding { group: 0, binding: 0 }),
            TypeInner::Struct { members, span },
        ) = (global.space, global.binding, &ty.inner)
        else {
            bail!(
                "nothing is bound to `{}`: a shader gets one uniform struct, at group 0, binding 0",
                global.name.as_ref().or(ty.name.as_ref()).map_or("", String::as_str),
            );
        };
        let members = members.iter().map(|member| {
            let name = member.name.as_deref().unwrap_or_default();
            Ok((member.offset as usize, reader(name, &module.types[member.ty].inner)?))
        });
        Ok(Self { size: *span as usize, members: members.collect::<Result<_>>()? })
    }

    pub fn bytes(&self, inputs: &Inputs) -> Vec<u8> {
        let mut words = vec![[0; 4]; self.size / 4];
        for (offset, read) in &self.members {
            for (word, value) in words[offset / 4..].iter_mut().zip(read(inputs)) {
                *word = value.to_le_bytes();
            }
        }
        words.into_flattened()
    }
}

fn reader(name: &str, ty: &TypeInner) -> Result<Reader> {
    Ok(match (name, ty) {
        ("time", TypeInner::Scalar(Scalar::F32)) => |inputs| vec![inputs.time],
        ("resolution", TypeInner::Vector { size: Bi, scalar: Scalar::F32 }) => {
            |inputs| inputs.resolution.map(|side| side as f32).into()
        }
        _ => bail!("no value for `{name}`: the members are `resolution` (2 floats) and `time` (1)"),
    })
}
