//! Looks a shader over before anything is compiled: what it does, and whether it can be compiled.
//! Each function is read once, however often it is called.

use naga::{
    AddressSpace, Block, Expression, ScalarKind, Statement, TypeInner, valid::FunctionInfo,
};

use super::{
    Global, Module,
    shape::{Shape, Shapes},
};

/// The most operations on scalars that a shader may have once every call is inlined.
const MAX_SIZE: u64 = 2_000_000;
/// The most levels of blocks, calls and types inside each other.
const MAX_DEPTH: u32 = 512;
/// The most bytes of private and local arrays for one invocation, counting every call's.
const MAX_PRIVATE_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ShaderError {
    #[error("Softlane doesn't support {0}")]
    Unsupported(&'static str),
    #[error(
        "the shader exceeds the size limit of {MAX_SIZE} operations once its calls are inlined"
    )]
    TooLarge,
    #[error("the shader's blocks, calls and types exceed the nesting limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("the shader's arrays exceed the limit of {MAX_PRIVATE_BYTES} bytes for an invocation")]
    TooMuchMemory,
}

/// What a shader does, as far as the engine needs to know.
#[derive(Clone, Copy, Default, Debug)]
pub struct Traits {
    pub discards: bool,
    /// Takes derivatives, or otherwise reads other lanes of its quad.
    pub uses_quads: bool,
    /// Writes to a buffer or a texture.
    pub has_effects: bool,
    pub has_loops: bool,
    /// Roughly the operations on scalars, with every call inlined.
    pub size: u64,
    /// Levels of blocks, calls and types inside each other, which the compiler's stack must hold.
    pub depth: u32,
    pub private_bytes: u64,
    pub workgroup_bytes: u64,
}

pub(super) fn used_globals(
    module: &Module,
    entry: usize,
) -> impl Iterator<Item = (Global, &naga::GlobalVariable)> {
    let uses = module.info.get_entry_point(entry);
    module.ir.global_variables.iter().filter(|&(handle, _)| !uses[handle].is_empty())
}

/// Whether the entry point may read a member of one of its arguments.
pub(super) fn members_read(
    module: &Module,
    entry: usize,
    argument: u32,
) -> impl Fn(u32) -> bool + use<> {
    let (expressions, info) =
        (&module.ir.entry_points[entry].function.expressions, module.info.get_entry_point(entry));
    let is_argument = |handle| matches!(expressions[handle], Expression::FunctionArgument(index) if index == argument);
    let (mut uses, mut members) = (0, Vec::new());
    for (handle, expression) in expressions.iter() {
        match *expression {
            Expression::AccessIndex { base, index } if is_argument(base) => members.push(index),
            _ if is_argument(handle) => uses += info[handle].ref_count,
            _ => {}
        }
    }
    move |member| uses > members.len() || members.contains(&member)
}

pub(super) fn survey(
    module: &Module,
    entry: usize,
    shapes: &Shapes,
) -> Result<Traits, ShaderError> {
    let mut survey = Survey { module: &module.ir, shapes, callees: Vec::new() };
    // naga orders functions so that callees come first.
    for (handle, function) in module.ir.functions.iter() {
        survey.callees.push(survey.function(function, &module.info[handle]));
    }
    let uses = module.info.get_entry_point(entry);
    let mut traits = survey
        .function(&module.ir.entry_points[entry].function, uses)
        .map_err(ShaderError::Unsupported)?;
    traits.depth += shapes.depth();
    for (handle, global) in used_globals(module, entry) {
        let inner = &module.ir.types[global.ty].inner;
        supported_type(inner).map_err(ShaderError::Unsupported)?;
        let writes =
            !(naga::valid::GlobalUse::READ | naga::valid::GlobalUse::QUERY).contains(uses[handle]);
        match global.space {
            AddressSpace::Private => {
                traits.private_bytes += 4 * u64::from(shapes.leaves(shapes.of(global.ty)))
            }
            AddressSpace::WorkGroup => {
                let bytes = inner.try_size(module.ir.to_ctx()).unwrap_or(u32::MAX);
                traits.workgroup_bytes += u64::from(bytes).next_multiple_of(16);
            }
            _ => traits.has_effects |= writes,
        }
    }
    match traits {
        Traits { size, .. } if size > MAX_SIZE => Err(ShaderError::TooLarge),
        Traits { depth, .. } if depth > MAX_DEPTH => Err(ShaderError::TooDeep),
        Traits { private_bytes, .. } if private_bytes > MAX_PRIVATE_BYTES => {
            Err(ShaderError::TooMuchMemory)
        }
        _ => Ok(traits),
    }
}

/// The error names what isn't supported.
type Surveyed<T> = Result<T, &'static str>;

struct Survey<'a> {
    module: &'a naga::Module,
    shapes: &'a Shapes,
    callees: Vec<Surveyed<Traits>>,
}

impl Survey<'_> {
    fn function(&self, function: &naga::Function, info: &FunctionInfo) -> Surveyed<Traits> {
        let mut traits = Traits::default();
        for (_, local) in function.local_variables.iter() {
            let shape = self.shapes.of(local.ty);
            traits.size += self.store_size(shape);
            if self.shapes.has_array(shape) || self.shapes.is_bulky(shape) {
                traits.private_bytes += 4 * u64::from(self.shapes.leaves(shape));
            }
        }
        for (handle, expression) in function.expressions.iter() {
            supported_type(info[handle].ty.inner_with(&self.module.types))?;
            let shape = self.shapes.resolve(&info[handle].ty);
            let leaves = u64::from(self.shapes.leaves(shape));
            if self.shapes.is_bulky(shape) {
                let is_copy =
                    !matches!(expression, Expression::Constant(_) | Expression::ZeroValue(_));
                traits.private_bytes += 4 * leaves * u64::from(is_copy);
            }
            let weight = match expression {
                Expression::ImageSample { level, .. } => {
                    traits.uses_quads |=
                        matches!(level, naga::SampleLevel::Auto | naga::SampleLevel::Bias(_));
                    64
                }
                Expression::Derivative { .. } => {
                    traits.uses_quads = true;
                    4
                }
                Expression::Math { .. } | Expression::ImageLoad { .. } => 8,
                Expression::Override(_) => return Err("unresolved overrides"),
                _ => 1,
            };
            traits.size += weight * self.shapes.copy_size(shape).max(1);
        }
        self.block(&function.body, info, 1, &mut traits)?;
        Ok(traits)
    }

    /// What storing a value costs beyond storing a vector.
    fn store_size(&self, shape: Shape) -> u64 {
        self.shapes.copy_size(shape).saturating_sub(4)
    }

    fn block(
        &self,
        block: &Block,
        info: &FunctionInfo,
        depth: u32,
        traits: &mut Traits,
    ) -> Surveyed<()> {
        traits.depth = traits.depth.max(depth);
        if depth > MAX_DEPTH {
            return Ok(());
        }
        for statement in block {
            traits.size = traits.size.saturating_add(1);
            let mut inner = |block| self.block(block, info, depth + 1, traits);
            match statement {
                Statement::Block(block) => inner(block)?,
                Statement::If { accept, reject, .. } => {
                    [accept, reject].into_iter().try_for_each(inner)?
                }
                Statement::Switch { cases, .. } => {
                    cases.iter().try_for_each(|case| inner(&case.body))?
                }
                Statement::Loop { body, continuing, .. } => {
                    [body, continuing].into_iter().try_for_each(inner)?;
                    traits.has_loops = true;
                }
                Statement::Call { function, .. } => {
                    let callee = self.callees[function.index()]?;
                    traits.discards |= callee.discards;
                    traits.uses_quads |= callee.uses_quads;
                    traits.has_loops |= callee.has_loops;
                    traits.size = traits.size.saturating_add(callee.size);
                    traits.private_bytes = traits
                        .private_bytes
                        .saturating_add(callee.private_bytes)
                        .min(u32::MAX.into());
                    traits.depth = traits.depth.max(depth + callee.depth);
                }
                Statement::Store { value, .. } | Statement::Return { value: Some(value) } => {
                    let size = self.store_size(self.shapes.resolve(&info[*value].ty));
                    traits.size = traits.size.saturating_add(size);
                }
                Statement::Kill => traits.discards = true,
                Statement::SubgroupBallot { .. }
                | Statement::SubgroupGather { .. }
                | Statement::SubgroupCollectiveOperation { .. } => traits.uses_quads = true,
                Statement::ImageAtomic { .. } => return Err("texture atomics"),
                Statement::RayQuery { .. } | Statement::RayPipelineFunction(_) => {
                    return Err("ray tracing");
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn supported_type(inner: &TypeInner) -> Surveyed<()> {
    match *inner {
        TypeInner::BindingArray { .. } => Err("binding arrays"),
        TypeInner::CooperativeMatrix { .. } => Err("cooperative matrices"),
        TypeInner::AccelerationStructure { .. } | TypeInner::RayQuery { .. } => Err("ray tracing"),
        TypeInner::Image { class: naga::ImageClass::External, .. } => Err("external textures"),
        _ => match inner.scalar().map(|scalar| (scalar.kind, scalar.width)) {
            Some((_, 8)) => Err("64-bit numbers"),
            Some((ScalarKind::Sint | ScalarKind::Uint, 2)) => Err("16-bit integers"),
            _ => Ok(()),
        },
    }
}
