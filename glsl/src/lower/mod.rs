//! Checks types and writes naga's IR, in one walk.
//!
//! Global declarations go first, with their initializers into the entry point, and then the bodies
//! of functions, which may therefore come in any order.

mod builtin;
mod call;
mod construct;
mod declare;
mod entry;
mod expression;
mod fold;
mod function;
mod global;
mod layout;
mod operator;
mod place;
mod statement;
mod texture;
mod value;

use std::{mem, ops::Range, rc::Rc};

use naga::{Block, Handle, Module, ShaderStage, Span, Statement, front::SymbolTable};
use rustc_hash::{FxHashMap, FxHashSet};

use self::{
    entry::Port,
    function::{Call, Overload},
    layout::{Laid, Layout},
    place::Variable,
    value::Value,
};
use crate::{
    Program, Result,
    ast::{Item, Name, Unit},
    fail,
    types::Type,
};

type Expr = Handle<naga::Expression>;

/// The most steps that a shader may take to lower. Copying a large array is one short line.
const MAX_WORK: u64 = 16_000_000;
const WORK_PER_EXPRESSION: u64 = 8;

pub fn lower(unit: &Unit, stage: ShaderStage, program: &mut Program) -> Result<Module> {
    let mut lowering = Lowering {
        stage,
        program,
        atomics: &unit.atomics,
        module: Module::default(),
        types: FxHashMap::default(),
        constants: FxHashMap::default(),
        symbols: SymbolTable::default(),
        overloads: FxHashMap::default(),
        callees: FxHashMap::default(),
        uniforms: None,
        channels: FxHashMap::default(),
        ports: Vec::new(),
        workgroup_size: [1; 3],
        body: Body::new(Type::Void),
        span: Span::UNDEFINED,
        work: 0,
    };
    let mut definitions = Vec::new();
    for item in &unit.items {
        match item {
            Item::Declaration(declaration) => lowering.global(declaration)?,
            Item::Defaults(qualifiers) => lowering.defaults(qualifiers)?,
            Item::Function(function) => definitions.push((function, lowering.prototype(function)?)),
        }
    }
    for (function, overload) in definitions {
        lowering.define(function, &overload)?;
    }
    lowering.finish()
}

#[derive(Clone)]
enum Symbol {
    /// A constant, a texture or a sampler.
    Value(Value),
    Variable(Variable),
    Type(Type),
}

struct Lowering<'a> {
    stage: ShaderStage,
    program: &'a mut Program,
    atomics: &'a FxHashSet<Name>,
    module: Module,
    types: FxHashMap<(Type, Layout, bool), Laid>,
    constants: FxHashMap<(Type, Rc<[u32]>), Handle<naga::Constant>>,
    symbols: SymbolTable<Name, Symbol>,
    overloads: FxHashMap<Name, Vec<Rc<Overload>>>,
    /// What each function that has a body calls.
    callees: FxHashMap<Handle<naga::Function>, Vec<Call>>,
    uniforms: Option<global::Uniforms>,
    /// Shadertoy's channels, as each type that they are used as.
    channels: FxHashMap<(Name, Type), Value>,
    ports: Vec<Port>,
    workgroup_size: [u32; 3],
    body: Body,
    /// Of what is being lowered. Errors and new IR get it.
    span: Span,
    work: u64,
}

/// The function that is being written.
struct Body {
    /// Its `body` is the innermost open block.
    function: naga::Function,
    result: Type,
    calls: Vec<Call>,
    in_loop: bool,
    in_switch: bool,
}

impl Body {
    fn new(result: Type) -> Self {
        let function = naga::Function::default();
        Self { function, result, calls: Vec::new(), in_loop: false, in_switch: false }
    }
}

impl Lowering<'_> {
    fn charge(&mut self, work: u64) -> Result<()> {
        self.work += work;
        if self.work > MAX_WORK {
            fail!(self.span, "the shader is too large");
        }
        Ok(())
    }

    /// The indices of a type's parts, for whatever handles them one by one.
    fn indices(&mut self, ty: &Type) -> Result<Range<u32>> {
        let Some(count) = ty.count() else { fail!(self.span, "`{ty}` has no known length") };
        self.charge(u64::from(count) * WORK_PER_EXPRESSION)?;
        Ok(0..count)
    }

    fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = mem::replace(&mut self.span, span);
        self.charge(1)?;
        let result = lower(self);
        self.span = outer;
        result
    }

    fn push(&mut self, statement: Statement) {
        self.body.function.body.push(statement, self.span);
    }

    /// An expression that some statement will give a value.
    fn append(&mut self, expression: naga::Expression) -> Expr {
        self.work += WORK_PER_EXPRESSION;
        self.body.function.expressions.append(expression, self.span)
    }

    fn emit(&mut self, expression: naga::Expression) -> Expr {
        let needs_statement = !expression.needs_pre_emit();
        let handle = self.append(expression);
        if needs_statement {
            self.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    /// What `lower` writes, as a block of its own.
    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Block, T)> {
        self.extending(Block::new(), lower)
    }

    fn extending<T>(
        &mut self,
        block: Block,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Block, T)> {
        let outer = mem::replace(&mut self.body.function.body, block);
        let result = lower(self)?;
        Ok((mem::replace(&mut self.body.function.body, outer), result))
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.symbols.push_scope();
        let result = lower(self);
        self.symbols.pop_scope();
        result
    }

    fn bind(&mut self, name: &Name, symbol: Symbol) -> Result<()> {
        if name.starts_with("gl_") {
            fail!(self.span, "names that start with `gl_` are reserved");
        } else if !name.is_empty() && self.symbols.add(name.clone(), symbol).is_some() {
            fail!(self.span, "`{name}` is already declared");
        }
        Ok(())
    }
}
