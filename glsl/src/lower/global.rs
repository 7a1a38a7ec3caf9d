//! Uniforms, buffers and textures, and what Shadertoy declares for a shader.

use naga::{
    AddressSpace, GlobalVariable, Handle, ImageDimension, ResourceBinding, ShaderStage,
    StorageAccess,
};

use super::{
    Lowering, Symbol,
    layout::Layout,
    place::{Root, Variable},
    value::{Content, Value},
};
use crate::{
    PLAIN_UNIFORMS, Result,
    ast::{Declaration, Declarator, Name, Qualifiers, Storage},
    fail,
    types::{Kind, Type},
};

const LOCAL_SIZES: [&str; 3] = ["local_size_x", "local_size_y", "local_size_z"];
const OTHER_LAYOUT_QUALIFIERS: [&str; 9] = [
    "binding",
    "column_major",
    "early_fragment_tests",
    "location",
    "push_constant",
    "set",
    "shared",
    "std140",
    "std430",
];

/// Those outside any block. The variable gets its type when all are known.
pub struct Uniforms {
    global: Handle<GlobalVariable>,
    members: Vec<(Name, Type)>,
}

fn shadertoy_uniform(name: &str) -> Option<Type> {
    let for_each_channel = |rows| Type::Array(Kind::Float.vector(rows).into(), Some(4));
    Some(match name {
        "iTime" | "iGlobalTime" | "iTimeDelta" | "iFrameRate" | "iSampleRate" => {
            Kind::Float.scalar()
        }
        "iFrame" => Kind::Int.scalar(),
        "iResolution" => Kind::Float.vector(3),
        "iMouse" | "iDate" => Kind::Float.vector(4),
        "iChannelTime" => for_each_channel(1),
        "iChannelResolution" => for_each_channel(3),
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Ignoring a qualifier such as `row_major` would give wrong results in silence.
    pub(super) fn check_layout(&self, qualifiers: &Qualifiers) -> Result<()> {
        let is_known =
            |name| LOCAL_SIZES.contains(&name) || OTHER_LAYOUT_QUALIFIERS.contains(&name);
        match qualifiers.layout.iter().find(|(name, _)| !is_known(name)) {
            Some((name, _)) => fail!(self.span, "`layout({name})` is not supported"),
            None => Ok(()),
        }
    }

    pub(super) fn layout_value(
        &mut self,
        qualifiers: &Qualifiers,
        key: &str,
    ) -> Result<Option<u32>> {
        let found = qualifiers.layout.iter().find(|(name, _)| **name == *key);
        found.and_then(|(_, value)| value.as_ref()).map(|it| self.constant_integer(it)).transpose()
    }

    pub(super) fn defaults(&mut self, qualifiers: &Qualifiers) -> Result<()> {
        self.check_layout(qualifiers)?;
        for (axis, key) in LOCAL_SIZES.into_iter().enumerate() {
            if let Some(size) = self.layout_value(qualifiers, key)? {
                self.workgroup_size[axis] = size;
            }
        }
        Ok(())
    }

    pub(super) fn global(&mut self, declaration: &Declaration) -> Result<()> {
        let Declaration { qualifiers, ty, is_block, declarators } = declaration;
        self.span = ty.span;
        self.check_layout(qualifiers)?;
        let base = match &ty.members {
            _ if qualifiers.storage == Storage::Plain => return self.variables(declaration, true),
            _ if ty.name.starts_with("gl_") => return Ok(()),
            Some(members) if *is_block => {
                self.structure(&ty.name, members, qualifiers.storage == Storage::Buffer)?
            }
            _ => self.resolve(ty)?,
        };
        if *is_block && declarators.is_empty() {
            let block = self.linked_variable(declaration, &ty.name, &base)?;
            return base.members().iter().zip(0..).try_for_each(|((name, ty), index)| {
                let member = Variable { ty: ty.clone(), member: Some(index), ..block.clone() };
                self.bind(name, Symbol::Variable(member))
            });
        }
        let mut declarators = declarators.iter().filter(|it| !it.name.starts_with("gl_"));
        declarators.try_for_each(|declarator @ Declarator { name, span, .. }| {
            self.span = *span;
            let (ty, value) = self.declared(&base, declarator)?;
            let is_uniform = qualifiers.storage == Storage::Uniform && !is_block;
            if let Some(value) = value {
                let Some(bits) = value.bits().filter(|_| is_uniform) else {
                    fail!(*span, "`{name}` can't have this initializer");
                };
                self.charge(ty.leaves())?;
                self.program.initial_values.insert(name.to_string(), bits.into());
            }
            let symbol = match is_uniform {
                true if ty.is_resource() => Symbol::Value(self.resource(name, &ty)?),
                true => Symbol::Variable(self.uniform(name, ty)?),
                false => Symbol::Variable(self.linked_variable(declaration, name, &ty)?),
            };
            self.bind(name, symbol)
        })
    }

    /// A block, workgroup memory, an input or an output.
    fn linked_variable(&mut self, from: &Declaration, name: &Name, ty: &Type) -> Result<Variable> {
        let qualifiers = &from.qualifiers;
        let has = |key: &str| qualifiers.layout.iter().any(|(name, _)| **name == *key);
        let access = match qualifiers.constant {
            true => StorageAccess::LOAD,
            false => StorageAccess::LOAD | StorageAccess::STORE,
        };
        let (space, layout) = match qualifiers.storage {
            Storage::Uniform => (AddressSpace::Uniform, Layout::Std140),
            Storage::Buffer if has("std140") => (AddressSpace::Storage { access }, Layout::Std140),
            Storage::Buffer => (AddressSpace::Storage { access }, Layout::Std430),
            Storage::Shared => (AddressSpace::WorkGroup, Layout::Std430),
            // Stages know a block by the name of its type.
            _ => {
                return self.varying(
                    qualifiers,
                    if from.is_block { &from.ty.name } else { name },
                    ty,
                );
            }
        };
        self.global_variable(name, ty, space, layout)
    }

    pub(super) fn global_variable(
        &mut self,
        name: &str,
        ty: &Type,
        space: AddressSpace,
        layout: Layout,
    ) -> Result<Variable> {
        let is_block = matches!((space, ty), (AddressSpace::Storage { .. }, Type::Struct(_)));
        if !(ty.is_data() || is_block) {
            fail!(self.span, "a variable can't be of type `{ty}`");
        }
        let handle = self.lay_out(ty, layout, self.atomics.contains(name))?.handle;
        let root = Root::Global(self.append_global(name, handle, space));
        let writable = space.access().contains(StorageAccess::STORE);
        Ok(Variable { ty: ty.clone(), root, member: None, layout, writable })
    }

    fn append_global(
        &mut self,
        name: &str,
        ty: Handle<naga::Type>,
        space: AddressSpace,
    ) -> Handle<GlobalVariable> {
        let (name, memory_decorations) = (Some(name.into()), naga::MemoryDecorations::empty());
        let global =
            GlobalVariable { name, space, binding: None, ty, init: None, memory_decorations };
        self.module.global_variables.append(global, self.span)
    }

    fn resource(&mut self, name: &str, ty: &Type) -> Result<Value> {
        let roots = resource_parts(ty).into_iter().map(|part| {
            let part = self.naga_type(&part)?;
            Ok(Root::Global(self.append_global(name, part, AddressSpace::Handle)))
        });
        Ok(Value { ty: ty.clone(), content: Content::Resource(roots.collect::<Result<_>>()?) })
    }

    pub(super) fn channel(&mut self, name: &Name, ty: &Type) -> Result<Value> {
        let key = (name.clone(), ty.clone());
        if let Some(channel) = self.channels.get(&key) {
            return Ok(channel.clone());
        }
        let channel = self.resource(name, ty)?;
        Ok(self.channels.entry(key).or_insert(channel).clone())
    }

    fn uniform(&mut self, name: &Name, ty: Type) -> Result<Variable> {
        if !ty.is_data() {
            fail!(self.span, "a uniform can't be of type `{ty}`");
        }
        let (stand_in, access) = (self.naga_type(&Kind::Float.scalar())?, StorageAccess::LOAD);
        let uniforms = self.uniforms.take().unwrap_or_else(|| Uniforms {
            global: self.append_global(PLAIN_UNIFORMS, stand_in, AddressSpace::Storage { access }),
            members: Vec::new(),
        });
        let Uniforms { global, members } = self.uniforms.insert(uniforms);
        let (root, member) = (Root::Global(*global), Some(members.len() as u32));
        members.push((name.clone(), ty.clone()));
        Ok(Variable { ty, root, member, layout: Layout::Std430, writable: false })
    }

    /// Declares, on its first use, what a shader needn't declare.
    pub(super) fn predeclared(&mut self, name: &Name) -> Result<Symbol> {
        let symbol = if let Some(ty) = shadertoy_uniform(name) {
            Symbol::Variable(self.uniform(name, ty)?)
        } else if let Some("0" | "1" | "2" | "3") = name.strip_prefix("iChannel") {
            let ty = Type::Sampled(ImageDimension::D2);
            Symbol::Value(Value { ty, content: Content::Channel(name.clone()) })
        } else if &**name == "gl_WorkGroupSize" {
            Symbol::Value(Value::known(Kind::Uint.vector(3), self.workgroup_size))
        } else {
            Symbol::Variable(self.built_in_variable(name)?)
        };
        self.symbols.add_root(name.clone(), symbol.clone());
        Ok(symbol)
    }

    pub(super) fn bind_resources(&mut self) -> Result<()> {
        if let Some(Uniforms { global, members }) = self.uniforms.take() {
            let ty = self.bounded(Type::structure(PLAIN_UNIFORMS.into(), members))?;
            self.module.global_variables[global].ty =
                self.lay_out(&ty, Layout::Std430, false)?.handle;
        }
        let group = u32::from(self.stage == ShaderStage::Vertex);
        let globals = self.module.global_variables.iter_mut().map(|(_, global)| global);
        globals
            .filter(|global| {
                !matches!(global.space, AddressSpace::Private | AddressSpace::WorkGroup)
            })
            .zip(0..)
            .for_each(|(global, binding)| {
                global.binding = Some(ResourceBinding { group, binding })
            });
        Ok(())
    }
}

/// What naga has for a texture, a sampler, or both in one.
pub fn resource_parts(ty: &Type) -> Vec<Type> {
    match *ty {
        Type::Sampled(dimension) => vec![Type::Texture(dimension), Type::Sampler],
        _ => vec![ty.clone()],
    }
}
