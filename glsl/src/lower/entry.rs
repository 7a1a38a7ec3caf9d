//! The entry point. GLSL's inputs and outputs are global variables, and naga's are arguments and a
//! result, so the entry point copies the one to the other around a call of `main`.

use naga::{
    AddressSpace, Binding, BuiltIn, Expression, FunctionArgument, FunctionResult, Interpolation,
    Module, Sampling, ShaderStage, Span, Statement, TypeInner,
};

use super::{
    Lowering,
    call::Argument,
    layout::Layout,
    place::{Place, Root, Variable},
    value::Value,
};
use crate::{
    MAIN_IMAGE, Result,
    ast::{Binary, Name, Qualifiers, Storage},
    fail,
    types::{Kind, Type},
};

/// More than any device has.
const MAX_LOCATIONS: usize = 128;
const POSITION: BuiltIn = BuiltIn::Position { invariant: false };

pub struct Port {
    name: Name,
    variable: Variable,
    link: Link,
    is_output: bool,
    /// An input that is declared and never used needs nothing from the stage before.
    is_used: bool,
}

#[derive(Clone, Copy)]
enum Link {
    BuiltIn(BuiltIn),
    Location(Option<u32>, Option<Interpolation>),
}

/// Its type, its link, and whether it is an output.
fn built_in(name: &str, stage: ShaderStage) -> Option<(Type, Link, bool)> {
    use {BuiltIn::*, Kind::*, ShaderStage::*};
    let input = |ty: Type, built_in| (ty, Link::BuiltIn(built_in), false);
    let color = Link::Location(Some(0), None);
    Some(match (stage, name.strip_prefix("gl_")?) {
        (Vertex, "VertexID" | "VertexIndex") => input(Int.scalar(), VertexIndex),
        (Vertex, "InstanceID" | "InstanceIndex") => input(Int.scalar(), InstanceIndex),
        (Vertex, "Position") => (Float.vector(4), Link::BuiltIn(POSITION), true),
        (Fragment, "FragCoord") => input(Float.vector(4), POSITION),
        (Fragment, "FrontFacing") => input(Bool.scalar(), FrontFacing),
        (Fragment, "FragDepth") => (Float.scalar(), Link::BuiltIn(FragDepth), true),
        (Fragment, "FragColor") => (Float.vector(4), color, true),
        (Fragment, "FragData") => (Type::Array(Float.vector(4).into(), Some(1)), color, true),
        (Compute, "GlobalInvocationID") => input(Uint.vector(3), GlobalInvocationId),
        (Compute, "LocalInvocationID") => input(Uint.vector(3), LocalInvocationId),
        (Compute, "LocalInvocationIndex") => input(Uint.scalar(), LocalInvocationIndex),
        (Compute, "WorkGroupID") => input(Uint.vector(3), WorkGroupId),
        (Compute, "NumWorkGroups") => input(Uint.vector(3), NumWorkGroups),
        _ => return None,
    })
}

impl Lowering<'_> {
    fn port(&mut self, name: &Name, ty: &Type, link: Link, is_output: bool) -> Result<Variable> {
        if self.ports.len() == MAX_LOCATIONS {
            fail!(self.span, "there are too many inputs and outputs");
        }
        let variable = self.global_variable(name, ty, AddressSpace::Private, Layout::Private)?;
        let variable = Variable { writable: is_output, ..variable };
        let name = name.clone();
        self.ports.push(Port {
            name,
            variable: variable.clone(),
            link,
            is_output,
            is_used: is_output,
        });
        Ok(variable)
    }

    pub(super) fn built_in_variable(&mut self, name: &Name) -> Result<Variable> {
        match built_in(name, self.stage) {
            Some((ty, link, is_output)) => self.port(name, &ty, link, is_output),
            // WebGPU's points are one pixel wide.
            None if &**name == "gl_PointSize" => self.global_variable(
                name,
                &Kind::Float.scalar(),
                AddressSpace::Private,
                Layout::Private,
            ),
            None => fail!(self.span, "`{name}` is not declared"),
        }
    }

    pub(super) fn varying(
        &mut self,
        qualifiers: &Qualifiers,
        name: &Name,
        ty: &Type,
    ) -> Result<Variable> {
        let is_output = match qualifiers.storage {
            Storage::Varying => self.stage == ShaderStage::Vertex,
            storage => storage == Storage::Out,
        };
        let location = self.layout_value(qualifiers, "location")?;
        self.port(name, ty, Link::Location(location, qualifiers.interpolation), is_output)
    }

    pub(super) fn note_use(&mut self, root: Root) {
        self.ports
            .iter_mut()
            .filter(|it| it.variable.root == root)
            .for_each(|it| it.is_used = true);
    }

    pub(super) fn finish(mut self) -> Result<Module> {
        self.span = Span::UNDEFINED;
        let name = self.call_main()?;
        let ports = std::mem::take(&mut self.ports);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        let (mut prologue, ()) = self.apart(|this| {
            for port in ports.iter().filter(|port| port.is_used) {
                this.wire(port, if port.is_output { &mut outputs } else { &mut inputs })?;
            }
            inputs.iter().try_for_each(|(place, binding)| this.receive(place, binding))
        })?;
        self.send(&outputs)?;
        prologue.append(&mut self.body.function.body);
        self.body.function.body = prologue;

        self.bind_resources()?;
        self.put_callees_first()?;
        let is_compute = self.stage == ShaderStage::Compute;
        self.module.entry_points.push(naga::EntryPoint {
            name: name.into(),
            stage: self.stage,
            early_depth_test: None,
            workgroup_size: if is_compute { self.workgroup_size } else { [0; 3] },
            workgroup_size_overrides: None,
            function: self.body.function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        Ok(self.module)
    }

    /// Gives the name of what it called.
    fn call_main(&mut self) -> Result<&'static str> {
        let first_span = |name: &str| Some(self.overloads.get(name)?.first()?.span);
        let toy = first_span(MAIN_IMAGE).filter(|_| self.stage == ShaderStage::Fragment);
        if let Some(span) = first_span("main") {
            self.at(span, |this| this.call_function("main", &[]))?;
            return Ok("main");
        }
        let Some(span) = toy else { fail!(self.span, "there is no `main` or `{MAIN_IMAGE}`") };
        let color = self.argument_named("gl_FragColor")?;
        let position = self.argument_named("gl_FragCoord")?.value;
        let position = Argument { value: self.swizzle(&position, &[0, 1])?, place: None };
        let alpha = color.place.as_ref().map(|color| self.part_of(color, 3));
        self.at(span, |this| this.call_function(MAIN_IMAGE, &[color, position]))?;
        alpha.map(|alpha| self.store(&alpha, &Value::float(1.0))).transpose()?;
        Ok(MAIN_IMAGE)
    }

    fn argument_named(&mut self, name: &str) -> Result<Argument> {
        self.name(&name.into()).and_then(|operand| self.argument(operand))
    }

    /// Adds each of the port's scalars and vectors, with its binding.
    fn wire(&mut self, port: &Port, wires: &mut Vec<(Place, Binding)>) -> Result<()> {
        let whole = Place { writable: true, ..self.place(&port.variable) };
        let (location, interpolation) = match port.link {
            Link::Location(location, interpolation) => (location, interpolation),
            Link::BuiltIn(built_in) => {
                wires.push((whole, Binding::BuiltIn(built_in)));
                return Ok(());
            }
        };
        let vectors = self.vectors(whole)?;
        let is_varying = port.is_output == (self.stage == ShaderStage::Vertex);
        let varyings = &mut self.program.varyings;
        let first = match (location, is_varying) {
            (Some(location), _) => location as usize,
            (None, false) => wires.iter().filter(|it| !matches!(it.1, Binding::BuiltIn(_))).count(),
            (None, true) => {
                varyings.iter().position(|it| **it == *port.name).unwrap_or(varyings.len())
            }
        };
        let end = first + vectors.len();
        if end > MAX_LOCATIONS {
            fail!(self.span, "`{}` goes past location {MAX_LOCATIONS}", port.name);
        } else if is_varying {
            varyings.resize(end.max(varyings.len()), String::new());
            varyings[first] = port.name.to_string();
        }
        for (place, location) in vectors.into_iter().zip(first as u32..) {
            let (interpolation, sampling) =
                match interpolation.unwrap_or(Interpolation::Perspective) {
                    _ if !is_varying => (None, None),
                    smooth if smooth != Interpolation::Flat && is_float(&place) => {
                        (Some(smooth), Some(Sampling::Center))
                    }
                    _ => (Some(Interpolation::Flat), None),
                };
            let (blend_src, per_primitive) = (None, false);
            let binding =
                Binding::Location { location, interpolation, sampling, blend_src, per_primitive };
            wires.push((place, binding));
        }
        Ok(())
    }

    fn vectors(&mut self, place: Place) -> Result<Vec<Place>> {
        if place.whole.shape().is_some_and(|shape| !shape.is_matrix()) {
            return Ok(vec![place]);
        }
        let parts = self.indices(&place.whole)?.map(|index| {
            let part = self.part_of(&place, index);
            self.vectors(part)
        });
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    fn receive(&mut self, place: &Place, binding: &Binding) -> Result<()> {
        let is_index = matches!(binding, Binding::BuiltIn(_)) && place.whole == Kind::Int.scalar();
        let ty = if is_index { Kind::Uint.scalar() } else { place.ty() };
        let argument = FunctionArgument {
            name: None,
            ty: self.naga_type(&ty)?,
            binding: Some(binding.clone()),
        };
        let value = Value::computed(ty, self.add_argument(argument));
        let value = if is_index { self.cast(&value, Kind::Int)? } else { value };
        self.store(place, &value).map(drop)
    }

    fn send(&mut self, outputs: &[(Place, Binding)]) -> Result<()> {
        let (mut members, mut components) = (Vec::new(), Vec::new());
        for ((place, binding), offset) in outputs.iter().zip((0..).step_by(16)) {
            let mut value = self.load(place)?;
            if *binding == Binding::BuiltIn(POSITION) {
                value = self.in_webgpu_clip_space(&value)?;
            }
            let (ty, binding) = (self.naga_type(&value.ty)?, Some(binding.clone()));
            members.push(naga::StructMember { name: None, ty, binding, offset });
            components.push(self.handle(&value)?);
        }
        if !members.is_empty() {
            let inner = TypeInner::Struct { span: 16 * members.len() as u32, members };
            let ty = self.module.types.insert(naga::Type { name: None, inner }, self.span);
            self.body.function.result = Some(FunctionResult { ty, binding: None });
            let value = Some(self.emit(Expression::Compose { ty, components }));
            self.push(Statement::Return { value });
        }
        Ok(())
    }

    /// OpenGL has y = -1 in row 0, and z from -1 to 1.
    fn in_webgpu_clip_space(&mut self, position: &Value) -> Result<Value> {
        let mut parts = self.parts(position)?;
        parts[1] = self.binary(Binary::Multiply, &parts[1], &Value::float(-1.0))?;
        parts[2] = self.binary(Binary::Add, &parts[2], &parts[3])?;
        parts[2] = self.binary(Binary::Multiply, &parts[2], &Value::float(0.5))?;
        self.compose(position.ty.clone(), &parts)
    }
}

fn is_float(place: &Place) -> bool {
    place.whole.shape().is_some_and(|shape| shape.kind == Kind::Float)
}
