//! Declares and defines functions.

use std::{mem, rc::Rc};

use naga::{
    AddressSpace, Block, Expression, FunctionArgument, FunctionResult, Handle, Span, Statement,
    TypeInner,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Body, Expr, Lowering, Symbol,
    global::resource_parts,
    place::{Root, Variable},
    value::{Content, Value},
};
use crate::{
    Result,
    ast::{Action, Declarator, Function, Storage},
    fail,
    types::Type,
};

type Callee = Handle<naga::Function>;

pub struct Overload {
    pub handle: Callee,
    pub parameters: Vec<Parameter>,
    pub result: Type,
    pub span: Span,
}

#[derive(PartialEq)]
pub struct Parameter {
    pub ty: Type,
    /// `out` or `inout`.
    pub is_output: bool,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub callee: Callee,
    pub span: Span,
}

impl Lowering<'_> {
    pub(super) fn prototype(&mut self, function: &Function) -> Result<Rc<Overload>> {
        let (name, span, result) = (&function.name, function.span, self.resolve(&function.result)?);
        self.span = span;
        if result != Type::Void && !result.is_data() {
            fail!(span, "a function can't return `{result}`");
        }
        let mut parameters = Vec::new();
        for declaration in &function.parameters {
            let base = self.resolve(&declaration.ty)?;
            let ty = self.with_lengths(base, &declaration.declarators[0].lengths)?;
            let is_output = matches!(declaration.qualifiers.storage, Storage::Out | Storage::InOut);
            if !ty.is_data() && (is_output || !ty.is_resource()) {
                fail!(declaration.ty.span, "this parameter can't be of type `{ty}`");
            }
            parameters.push(Parameter { ty, is_output });
        }

        let same_types = |other: &&Rc<Overload>| {
            other.parameters.iter().map(|it| &it.ty).eq(parameters.iter().map(|it| &it.ty))
        };
        match self.overloads_of(name, parameters.len())?.iter().find(same_types) {
            Some(other) if other.parameters == parameters && other.result == result => {
                Ok(other.clone())
            }
            Some(_) => fail!(span, "`{name}` was declared differently before"),
            None => {
                let empty = naga::Function { name: Some(name.to_string()), ..Default::default() };
                let handle = self.module.functions.append(empty, span);
                let overload = Rc::new(Overload { handle, parameters, result, span });
                self.overloads.entry(name.clone()).or_default().push(overload.clone());
                Ok(overload)
            }
        }
    }

    pub(super) fn overloads_of(&mut self, name: &str, arity: usize) -> Result<Vec<Rc<Overload>>> {
        let mut overloads = self.overloads.get(name).cloned().unwrap_or_default();
        self.charge((overloads.len() * (arity + 1)) as u64)?;
        overloads.retain(|overload| overload.parameters.len() == arity);
        Ok(overloads)
    }

    pub(super) fn define(&mut self, function: &Function, overload: &Overload) -> Result<()> {
        let Some(statements) = &function.body else { return Ok(()) };
        self.span = function.span;
        let entry_point = mem::replace(&mut self.body, Body::new(overload.result.clone()));
        self.scoped(|this| {
            for (declaration, parameter) in function.parameters.iter().zip(&overload.parameters) {
                let Declarator { name, span, .. } = &declaration.declarators[0];
                let symbol = this.at(*span, |this| this.parameter(name, parameter))?;
                this.bind(name, symbol)?;
            }
            this.scoped(|this| this.statements(statements))
        })?;
        if overload.result != Type::Void {
            let ty = self.naga_type(&overload.result)?;
            self.body.function.result = Some(FunctionResult { ty, binding: None });
            // GLSL lets a function run off its end.
            if !statements.last().is_some_and(|last| matches!(last.action, Action::Return(_))) {
                let value = Some(self.emit(Expression::ZeroValue(ty)));
                self.push(Statement::Return { value });
            }
        }
        let body = mem::replace(&mut self.body, entry_point);
        if self.callees.insert(overload.handle, body.calls).is_some() {
            fail!(function.span, "`{}` is already defined", function.name);
        }
        let name = Some(function.name.to_string());
        self.module.functions[overload.handle] = naga::Function { name, ..body.function };
        Ok(())
    }

    pub(super) fn add_argument(&mut self, argument: FunctionArgument) -> Expr {
        let index = self.body.function.arguments.len() as u32;
        self.body.function.arguments.push(argument);
        self.emit(Expression::FunctionArgument(index))
    }

    fn parameter(&mut self, name: &str, Parameter { ty, is_output }: &Parameter) -> Result<Symbol> {
        let mut argument = |ty: &Type| {
            let mut ty = self.naga_type(ty)?;
            if *is_output {
                let inner = TypeInner::Pointer { base: ty, space: AddressSpace::Function };
                ty = self.module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED);
            }
            Ok(self.add_argument(FunctionArgument { name: Some(name.into()), ty, binding: None }))
        };
        if ty.is_resource() {
            let parts = resource_parts(ty);
            let roots = parts.iter().map(|part| argument(part).map(Root::Local));
            let content = Content::Resource(roots.collect::<Result<_>>()?);
            return Ok(Symbol::Value(Value { ty: ty.clone(), content }));
        }
        let argument = argument(ty)?;
        if *is_output {
            return Ok(Symbol::Variable(Variable::private(ty.clone(), Root::Local(argument))));
        }
        let copy = self.local(Some(name), ty)?;
        self.initialize(&copy, &Value::computed(ty.clone(), argument))?;
        Ok(Symbol::Variable(copy))
    }

    /// naga wants each function before its callers. Those that are never called are left out.
    pub(super) fn put_callees_first(&mut self) -> Result<()> {
        let mut unordered = self.module.functions.take();
        let (mut moved, mut entered) = (FxHashMap::default(), FxHashSet::default());
        // A call is met twice: before what it calls, and after.
        let mut pending: Vec<_> = self.body.calls.iter().map(|&call| (call, false)).collect();
        while let Some((call @ Call { callee, span }, is_ready)) = pending.pop() {
            let name = unordered[callee].name.as_deref().unwrap_or_default();
            if is_ready {
                let mut function = mem::take(&mut unordered[callee]);
                redirect(&mut function, &moved);
                moved.insert(
                    callee,
                    self.module.functions.append(function, unordered.get_span(callee)),
                );
            } else if entered.insert(callee) {
                let Some(calls) = self.callees.get(&callee) else {
                    fail!(span, "`{name}` has no body")
                };
                pending.push((call, true));
                pending.extend(calls.iter().map(|&call| (call, false)));
            } else if !moved.contains_key(&callee) {
                fail!(span, "`{name}` ends up calling itself, which GLSL forbids");
            }
        }
        redirect(&mut self.body.function, &moved);
        Ok(())
    }
}

fn redirect(function: &mut naga::Function, moved: &FxHashMap<Callee, Callee>) {
    let update = |callee: &mut Callee| *callee = moved.get(callee).copied().unwrap_or(*callee);
    for (_, expression) in function.expressions.iter_mut() {
        if let Expression::CallResult(callee) = expression {
            update(callee);
        }
    }
    let mut blocks: Vec<&mut Block> = vec![&mut function.body];
    while let Some(block) = blocks.pop() {
        for statement in block.iter_mut() {
            match statement {
                Statement::Call { function, .. } => update(function),
                Statement::If { accept, reject, .. } => blocks.extend([accept, reject]),
                Statement::Loop { body, continuing, .. } => blocks.extend([body, continuing]),
                Statement::Switch { cases, .. } => {
                    blocks.extend(cases.iter_mut().map(|it| &mut it.body))
                }
                _ => {}
            }
        }
    }
}
