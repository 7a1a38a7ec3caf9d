//! From naga's IR to ours.
//!
//! A shader is not a function of its own: [`Shader::inline`] writes it into the routine that the
//! engine is building, with every call inlined and every vector, matrix and small array taken apart
//! into scalars. The engine supplies inputs and resources through [`Environment`].
//!
//! [`Shader::new`] does all the refusing, so inlining can't fail.

mod builtin;
mod expression;
mod geometry;
mod operator;
mod place;
mod shape;
mod statement;
mod subgroup;
mod survey;
pub mod texture;

use std::sync::Arc;

use naga::{Handle, valid::ModuleInfo};
use rustc_hash::FxHashMap;

pub use self::survey::{ShaderError, Traits};
use self::{
    place::Place,
    shape::{Shape, Shapes},
    texture::Textures,
};
use crate::{
    build,
    dsl::{self, Bool, Ptr, Scalar, Uint, Var},
    ir::{Label, Op, Type, Value, Values},
};

/// The invocations in a subgroup: one quad, which is the size that packing quads can't disturb.
pub const SUBGROUP_SIZE: u32 = 4;

pub type Global = Handle<naga::GlobalVariable>;

/// What a shader gets from the stage that runs it.
pub trait Environment: Textures {
    /// The bits of an input's `count` components. A boolean is 0 or 1. Inputs that the shader
    /// doesn't read are asked for too, and may be anything.
    fn input(&mut self, binding: &naga::Binding, count: usize) -> Vec<Uint>;

    /// The address and size of a uniform, storage or immediate variable. The size is at least what
    /// the variable's type asks for.
    fn buffer(&mut self, global: Global) -> (Ptr, Uint);
}

/// A validated module.
pub struct Module {
    pub ir: naga::Module,
    pub info: ModuleInfo,
}

/// An entry point whose overrides are resolved, and that is known to compile.
pub struct Shader {
    module: Arc<Module>,
    entry: usize,
    shapes: Shapes,
    pub traits: Traits,
}

/// An input or output of an entry point.
#[derive(Clone, Debug)]
pub struct Port {
    pub binding: naga::Binding,
    pub components: usize,
}

/// What a shader gave.
pub struct Outputs {
    /// The bits of each output's components.
    pub values: Vec<(naga::Binding, Vec<Uint>)>,
    /// The lanes that were alive and didn't discard.
    pub alive: Bool,
}

impl Shader {
    pub fn new(module: Arc<Module>, entry: usize) -> Result<Self, ShaderError> {
        let shapes = Shapes::new(&module.ir);
        let traits = survey::survey(&module, entry, &shapes)?;
        Ok(Self { module, entry, shapes, traits })
    }

    pub fn module(&self) -> &naga::Module {
        &self.module.ir
    }

    pub fn entry_point(&self) -> &naga::EntryPoint {
        &self.module.ir.entry_points[self.entry]
    }

    /// The global variables that the entry point uses.
    pub fn globals(&self) -> impl Iterator<Item = (Global, &naga::GlobalVariable)> {
        survey::used_globals(&self.module, self.entry)
    }

    /// The inputs that the shader reads.
    pub fn inputs(&self) -> Vec<Port> {
        let arguments = (0..).zip(&self.entry_point().function.arguments);
        let used = |(index, argument): (u32, &naga::FunctionArgument)| {
            let is_read = survey::members_read(&self.module, self.entry, index);
            let whole = argument.binding.is_some();
            let ports = (0..).zip(self.ports(argument.ty, &argument.binding));
            ports.filter(move |&(member, _)| whole || is_read(member)).map(|(_, port)| port)
        };
        arguments.flat_map(used).collect()
    }

    pub fn outputs(&self) -> Vec<Port> {
        let result = self.entry_point().function.result.iter();
        result.flat_map(|result| self.ports(result.ty, &result.binding)).collect()
    }

    fn ports(&self, ty: Handle<naga::Type>, binding: &Option<naga::Binding>) -> Vec<Port> {
        match (binding, &self.module().types[ty].inner) {
            (Some(binding), _) => {
                let components = self.shapes.leaves(self.shapes.of(ty)) as usize;
                vec![Port { binding: binding.clone(), components }]
            }
            (None, naga::TypeInner::Struct { members, .. }) => {
                members.iter().flat_map(|member| self.ports(member.ty, &member.binding)).collect()
            }
            (None, _) => Vec::new(),
        }
    }

    /// Writes the shader into the open function. Lanes that aren't `alive` have no side effects.
    pub fn inline(&self, environment: &mut dyn Environment, alive: Bool) -> Outputs {
        let function = &self.entry_point().function;
        let result = function.result.as_ref().map(|result| self.shapes.of(result.ty));
        let scalars = result.map(|shape| self.shapes.scalars(shape)).unwrap_or_default();
        let types = || scalars.iter().map(|&scalar| shape::ir_type(scalar));
        let nothing: Values = types().map(|ty| build::emit(Op::Undef, ty, &[])).collect();
        // A lane with no pixel or vertex of its own might never leave a loop.
        let wanted = match self.traits {
            Traits { has_loops: false, .. } => true.into(),
            Traits { uses_quads: true, .. } => dsl::quad_any(alive),
            _ => alive,
        };
        let alive = Var::new(alive);
        if self.traits.has_loops {
            build::emit(Op::Rearm, Type::Unit, &[]);
        }

        let results = build::scope(types(), |exit| {
            build::branch((!wanted).value(), || build::jump(exit, &nothing));
            let mut lowering = Lowering {
                shader: self,
                module: self.module(),
                shapes: &self.shapes,
                environment,
                globals: FxHashMap::default(),
                tables: FxHashMap::default(),
                alive,
                exit: (exit, nothing.clone()),
            };
            lowering.declare_globals();
            let arguments = function.arguments.iter().map(|argument| lowering.input(argument));
            let arguments = arguments.collect();
            let info = self.module.info.get_entry_point(self.entry);
            lowering.function(function, info, arguments, Return::Values(exit));
        });
        build::set_span(Default::default());

        let mut words = results.iter().map(|&value| Uint::from_value(value));
        let values = self.outputs().into_iter();
        let values =
            values.map(|port| (port.binding, words.by_ref().take(port.components).collect()));
        Outputs { values: values.collect(), alive: alive.get() }
    }
}

/// What a naga expression has become.
#[derive(Clone)]
enum Operand {
    /// A value, leaf by leaf. An `f16` is held as the `f32` that equals it.
    Scalars(Values),
    /// A value too large to take apart, in memory that no longer changes.
    Bulk(Place),
    Pointer(Place),
    /// A texture or a sampler.
    Resource(Global),
}

/// Where a function's result goes.
#[derive(Clone)]
enum Return {
    Values(Label),
    Bulk(Label, Place),
}

/// The state of inlining one entry point.
struct Lowering<'a> {
    shader: &'a Shader,
    module: &'a naga::Module,
    shapes: &'a Shapes,
    environment: &'a mut dyn Environment,
    globals: FxHashMap<Global, Operand>,
    /// Constant tables that are already in the function's data.
    tables: FxHashMap<Vec<u32>, Ptr>,
    alive: Var<Bool>,
    /// The end of the shader, and results for lanes that have none.
    exit: (Label, Values),
}

/// The state of inlining one call.
struct Frame<'a> {
    function: &'a naga::Function,
    info: &'a naga::valid::FunctionInfo,
    arguments: Vec<Operand>,
    locals: Vec<Place>,
    operands: Vec<Option<Operand>>,
    result: Return,
    break_to: Label,
    continue_to: Label,
    /// Whether a `continuing` block is open, whose loop body's values must be exported to it.
    continuing: bool,
}

type Expr = Handle<naga::Expression>;

impl<'a> Lowering<'a> {
    fn input(&mut self, argument: &naga::FunctionArgument) -> Operand {
        let ports = self.shader.ports(argument.ty, &argument.binding).into_iter();
        let words = ports.flat_map(|port| self.environment.input(&port.binding, port.components));
        let scalars = self.shapes.scalars(self.shapes.of(argument.ty));
        let value = |(word, scalar)| shape::narrowed(shape::from_word(word, scalar), scalar);
        Operand::Scalars(words.zip(scalars).map(value).collect())
    }

    fn function(
        &mut self,
        function: &'a naga::Function,
        info: &'a naga::valid::FunctionInfo,
        arguments: Vec<Operand>,
        result: Return,
    ) {
        let mut frame = Frame {
            function,
            info,
            arguments,
            locals: Vec::new(),
            operands: vec![None; function.expressions.len()],
            result,
            break_to: Label::RETURN,
            continue_to: Label::RETURN,
            continuing: false,
        };
        for (_, local) in function.local_variables.iter() {
            let first = local.init.map(|init| self.operand(&mut frame, init));
            frame.locals.push(self.variable(self.shapes.of(local.ty), first));
        }
        self.block(&mut frame, &function.body);
        // GLSL lets a function that has a result run off its end.
        let zero = function.result.as_ref().map(|result| self.zero(self.shapes.of(result.ty)));
        self.leave(&frame, zero);
    }

    fn shape(&self, frame: &Frame, expression: Expr) -> Shape {
        self.shapes.resolve(&frame.info[expression].ty)
    }

    fn scalars(&mut self, frame: &mut Frame<'a>, expression: Expr) -> Values {
        match self.operand(frame, expression) {
            Operand::Scalars(values) => values,
            Operand::Bulk(place) => self.load_scalars(&place),
            _ => unreachable!("naga has checked that this is a value"),
        }
    }

    fn scalar<T: Scalar>(&mut self, frame: &mut Frame<'a>, expression: Expr) -> T {
        T::wrap(self.scalars(frame, expression)[0])
    }

    fn vector<T: Scalar>(&mut self, frame: &mut Frame<'a>, expression: Expr) -> Vec<T> {
        wrap_all(&self.scalars(frame, expression))
    }

    fn pointer(&mut self, frame: &mut Frame<'a>, expression: Expr) -> Place {
        match self.operand(frame, expression) {
            Operand::Pointer(place) => place,
            _ => unreachable!("naga has checked that this is a pointer"),
        }
    }
}

fn wrap_all<T: Scalar>(values: &[Value]) -> Vec<T> {
    values.iter().map(|&value| T::wrap(value)).collect()
}

fn unwrap_all<T: Scalar>(scalars: impl IntoIterator<Item = T>) -> Values {
    scalars.into_iter().map(T::value).collect()
}

fn select(condition: Bool, yes: Value, no: Value) -> Value {
    build::select(condition.value(), yes, no)
}
