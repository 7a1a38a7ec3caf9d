//! Calls: which function is meant, and how its arguments get there and back.

use naga::Statement;

use super::{
    Lowering,
    expression::Operand,
    function::{Call, Overload, Parameter},
    place::Place,
    value::{Content, Value},
};
use crate::{
    Result,
    ast::{Expression, Lengths, Name},
    fail,
    types::Type,
};

/// Whether its value or its place is wanted isn't known until the function is.
pub struct Argument {
    pub value: Value,
    pub place: Option<Place>,
}

/// How far the argument is from what the parameter takes, if it will do.
fn distance(Argument { value, .. }: &Argument, parameter: &Parameter) -> Option<u32> {
    match (&value.content, &parameter.ty) {
        (_, ty) if value.ty == *ty => Some(0),
        (Content::Channel(_), Type::Sampled(_)) => Some(1),
        (_, ty) if parameter.is_output || !value.ty.widens_to(ty) => None,
        (_, ty) => Some(ty.shape()?.kind as u32),
    }
}

impl Lowering<'_> {
    pub(super) fn argument(&mut self, operand: Operand) -> Result<Argument> {
        let value = self.read(&operand)?;
        Ok(Argument {
            value,
            place: if let Operand::Place(it) = operand { Some(it) } else { None },
        })
    }

    pub(super) fn call(
        &mut self,
        name: &Name,
        lengths: &Lengths,
        given: &[Expression],
    ) -> Result<Value> {
        let mut arguments = Vec::new();
        for expression in given {
            let operand = self.operand(expression)?;
            arguments.push(self.at(expression.span, |this| this.argument(operand))?);
        }
        // Outside Vulkan's GLSL, `texture2D` is a function and `sampler` is anyone's name.
        let is_function = |ty: &Type| matches!(ty, Type::Texture(_) | Type::Sampler);
        match self.type_named(name).filter(|ty| !is_function(ty)) {
            Some(ty) => {
                let values: Vec<_> = arguments.into_iter().map(|it| it.value).collect();
                self.with_lengths(ty, lengths).and_then(|ty| self.construct(ty, &values))
            }
            None if lengths.is_empty() => self.call_function(name, &arguments),
            None => fail!(self.span, "the type `{name}` is unknown"),
        }
    }

    pub(super) fn call_function(&mut self, name: &str, arguments: &[Argument]) -> Result<Value> {
        let overloads = self.overloads_of(name, arguments.len())?;
        let candidates = overloads.iter().filter_map(|overload| {
            let distances = arguments.iter().zip(&overload.parameters).map(|(a, p)| distance(a, p));
            Some((distances.sum::<Option<u32>>()?, overload))
        });
        if let Some((_, overload)) = candidates.min_by_key(|&(distance, _)| distance) {
            return self.call_overload(overload, arguments);
        }
        self.built_in(name, arguments)?.map_or_else(
            || {
                let types: Vec<_> = arguments.iter().map(|it| it.value.ty.to_string()).collect();
                fail!(self.span, "there is no function `{name}({})`", types.join(", "))
            },
            Ok,
        )
    }

    pub(super) fn output<'p>(&self, argument: &'p Argument) -> Result<&'p Place> {
        let Some(place) = &argument.place else {
            fail!(self.span, "an argument that is written to must be a variable");
        };
        Ok(place)
    }

    fn call_overload(&mut self, overload: &Overload, given: &[Argument]) -> Result<Value> {
        let (mut arguments, mut outputs) = (Vec::new(), Vec::new());
        for (argument, Parameter { ty, is_output }) in given.iter().zip(&overload.parameters) {
            let value = self.coerce(&argument.value, ty)?;
            if *is_output {
                // Even `out` starts with the caller's value: it does on GPUs, and shaders count on it.
                let copy = self.temporary(ty)?;
                self.store(&copy, &value)?;
                arguments.push(copy.pointer);
                outputs.push((self.output(argument)?, copy));
            } else if ty.is_resource() {
                arguments.extend(value.roots().into_iter().map(|root| self.root(root)));
            } else {
                arguments.push(self.handle(&value)?);
            }
        }
        let (function, ty) = (overload.handle, overload.result.clone());
        let result =
            (ty != Type::Void).then(|| self.append(naga::Expression::CallResult(function)));
        self.push(Statement::Call { function, arguments, result });
        self.body.calls.push(Call { callee: function, span: self.span });
        for (place, copy) in outputs {
            self.load(&copy).and_then(|value| self.store(place, &value))?;
        }
        Ok(result.map_or(Value::VOID, |result| Value::computed(ty, result)))
    }
}
