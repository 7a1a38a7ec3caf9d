//! Makes a shader log its values. The log is, in WGSL,
//! `struct { count: atomic<u32>, records: array<array<vec4u, 2>> }`, and a record is the number of its
//! probe, the number of its invocation, two words of padding and four of data.

use std::{collections::HashMap, mem, num::NonZeroU32, ops::Range};

use naga::{
    AddressSpace, ArraySize, Block, Expression, Function, GlobalVariable, Handle, ImageQuery,
    Literal, Module, ResourceBinding, Scalar, ScalarKind, Span, Statement, StorageAccess,
    StructMember, Type, TypeInner, VectorSize,
    valid::{FunctionInfo, ModuleInfo},
};

pub const LOG: &str = "softlane_trace";
/// Larger values go unlogged when they are copied whole.
const MAX_VALUE_BYTES: u32 = 256;

type Expr = Handle<Expression>;

pub struct Probe {
    pub source: Range<usize>,
    pub purpose: Purpose,
    pub kind: ScalarKind,
    /// Of components.
    pub count: usize,
}

pub enum Purpose {
    Value(Vec<Piece>),
    /// A result that might be the first NaN.
    Arithmetic,
    /// An index and a length.
    Bounds,
    Discard,
}

/// A part of a value's name.
#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// The index that this probe last saw.
    Index(usize),
}

/// How many records the shader tried to write, and the room for them.
pub fn records(log: &[u32]) -> (usize, &[[u32; 8]]) {
    log.split_first_chunk()
        .map_or((0, &[]), |([count, _, _, _], rest)| (*count as usize, rest.as_chunks().0))
}

pub fn insert(
    original: &Module,
    info: &ModuleInfo,
    entry_point: usize,
    binding: ResourceBinding,
) -> (Module, Vec<Probe>) {
    let mut module = original.clone();
    let (log, mut probes) = (Log::declare(&mut module, binding), Vec::new());
    module.entry_points = vec![module.entry_points.swap_remove(entry_point)];
    let functions = module.functions.iter_mut().map(|(handle, it)| (it, &info[handle], false));
    let entry = (&mut module.entry_points[0].function, info.get_entry_point(entry_point), true);
    for (function, info, is_entry_point) in functions.chain([entry]) {
        let (out, bounds) = (Block::new(), HashMap::new());
        Writer { module: original, info, function, log, probes: &mut probes, bounds, out }
            .function(is_entry_point);
    }
    (module, probes)
}

#[derive(Clone, Copy)]
struct Log {
    buffer: Handle<GlobalVariable>,
    /// A private variable with the invocation's number.
    invocation: Handle<GlobalVariable>,
    word: Handle<Type>,
    vector: Handle<Type>,
}

impl Log {
    fn declare(module: &mut Module, binding: ResourceBinding) -> Self {
        let mut ty = |inner| module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
        let (word, atomic) =
            (ty(TypeInner::Scalar(Scalar::U32)), ty(TypeInner::Atomic(Scalar::U32)));
        let vector = ty(TypeInner::Vector { size: VectorSize::Quad, scalar: Scalar::U32 });
        let two = ArraySize::Constant(NonZeroU32::MIN.saturating_add(1));
        let record = ty(TypeInner::Array { base: vector, size: two, stride: 16 });
        let records = ty(TypeInner::Array { base: record, size: ArraySize::Dynamic, stride: 32 });
        let member = |ty, offset| StructMember { name: None, ty, binding: None, offset };
        let log = ty(TypeInner::Struct {
            members: vec![member(atomic, 0), member(records, 16)],
            span: 48,
        });

        let mut variable = |name: Option<&str>, space, binding, ty| {
            let (name, memory_decorations) =
                (name.map(Into::into), naga::MemoryDecorations::empty());
            let variable =
                GlobalVariable { name, space, binding, ty, init: None, memory_decorations };
            module.global_variables.append(variable, Span::UNDEFINED)
        };
        let space = AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE };
        let buffer = variable(Some(LOG), space, Some(binding), log);
        Self { buffer, invocation: variable(None, AddressSpace::Private, None, word), word, vector }
    }
}

struct Writer<'a> {
    module: &'a Module,
    info: &'a FunctionInfo,
    function: &'a mut Function,
    log: Log,
    probes: &'a mut Vec<Probe>,
    /// The probe of each computed index.
    bounds: HashMap<Expr, usize>,
    out: Block,
}

impl<'a> Writer<'a> {
    fn function(mut self, is_entry_point: bool) {
        if is_entry_point {
            // The number of a record that no probe owns serves as the invocation's.
            let (pointer, value) =
                (self.emit(Expression::GlobalVariable(self.log.invocation)), self.claim());
            self.out.push(Statement::Store { pointer, value }, Span::UNDEFINED);
            self.write_record(value, u32::MAX, &[]);
        }
        let arguments = self.function.expressions.iter();
        let arguments = arguments.filter(|(_, it)| matches!(it, Expression::FunctionArgument(_)));
        for argument in arguments.map(|(handle, _)| handle).collect::<Vec<_>>() {
            self.probe_if_named(argument);
        }
        let body = mem::take(&mut self.function.body);
        self.statements(body);
        self.function.body = self.out;
    }

    fn statements(&mut self, block: Block) {
        for (mut statement, span) in block.span_into_iter() {
            match &mut statement {
                Statement::Block(body) => self.nested([body]),
                Statement::If { accept, reject, .. } => self.nested([accept, reject]),
                Statement::Loop { body, continuing, .. } => self.nested([body, continuing]),
                Statement::Switch { cases, .. } => {
                    self.nested(cases.iter_mut().map(|it| &mut it.body))
                }
                Statement::Kill => self.probe(span, Purpose::Discard, ScalarKind::Uint, &[]),
                &mut Statement::Return { value: Some(value) } => {
                    self.value(span, &[Piece::Text("return".into())], value, self.type_of(value));
                }
                &mut Statement::Store { pointer, value } => {
                    if let Some(name) = self.name_of(pointer) {
                        self.value(span, &name, value, self.type_of(value));
                    }
                }
                _ => {}
            }
            let results: Vec<_> = match &statement {
                Statement::Emit(range) => range.clone().collect(),
                Statement::Call { result, .. } | Statement::Atomic { result, .. } => {
                    Vec::from_iter(*result)
                }
                _ => Vec::new(),
            };
            self.out.push(statement, span);
            results.into_iter().for_each(|result| self.expression(result));
        }
    }

    fn nested<'b>(&mut self, blocks: impl IntoIterator<Item = &'b mut Block>) {
        for block in blocks {
            let outer = mem::take(&mut self.out);
            self.statements(mem::take(block));
            *block = mem::replace(&mut self.out, outer);
        }
    }

    fn type_of(&self, expression: Expr) -> &'a TypeInner {
        self.info[expression].ty.inner_with(&self.module.types)
    }

    /// The type, or what it points at.
    fn pointee(&self, expression: Expr) -> &'a TypeInner {
        match self.type_of(expression) {
            TypeInner::Pointer { base, .. } => &self.module.types[*base].inner,
            other => other,
        }
    }

    fn expression(&mut self, handle: Expr) {
        let span = self.function.expressions.get_span(handle);
        match self.function.expressions[handle] {
            Expression::Access { base, index } => {
                self.bounds.insert(handle, self.probes.len());
                self.index(span, base, index, self.type_of(index));
            }
            Expression::AccessIndex { base, index }
                if matches!(
                    self.pointee(base),
                    TypeInner::Array { size: ArraySize::Dynamic, .. }
                ) =>
            {
                let index = self.word(index);
                self.index(span, base, index, &TypeInner::Scalar(Scalar::U32));
            }
            Expression::ImageLoad { image, coordinate, level, .. } => {
                let size =
                    self.emit(Expression::ImageQuery { image, query: ImageQuery::Size { level } });
                let ty = self.type_of(coordinate);
                for (at, length) in
                    self.components(coordinate, ty).into_iter().zip(self.components(size, ty))
                {
                    self.check(span, at, ty, length);
                }
            }
            Expression::Binary { .. }
            | Expression::Math { .. }
            | Expression::As { .. }
            | Expression::Derivative { .. }
                if self.type_of(handle).scalar_kind() == Some(ScalarKind::Float) =>
            {
                self.vector(span, Purpose::Arithmetic, handle, self.type_of(handle));
            }
            _ => {}
        }
        self.probe_if_named(handle);
    }

    fn probe_if_named(&mut self, handle: Expr) {
        if let Some(name) = self.function.named_expressions.get(&handle).cloned() {
            let span = self.function.expressions.get_span(handle);
            self.value(span, &[Piece::Text(name)], handle, self.type_of(handle));
        }
    }

    fn index(&mut self, span: Span, base: Expr, index: Expr, ty: &TypeInner) {
        let length = match *self.pointee(base) {
            TypeInner::Array { size: ArraySize::Constant(length), .. } => self.word(length.get()),
            TypeInner::Array { size: ArraySize::Dynamic, .. } => {
                self.emit(Expression::ArrayLength(base))
            }
            TypeInner::Vector { size, .. }
            | TypeInner::Matrix { columns: size, .. }
            | TypeInner::ValuePointer { size: Some(size), .. } => self.word(size as u32),
            _ => self.word(u32::MAX),
        };
        self.check(span, index, ty, length);
    }

    fn check(&mut self, span: Span, index: Expr, ty: &TypeInner, length: Expr) {
        let index =
            self.emit(Expression::As { expr: index, kind: ScalarKind::Uint, convert: None });
        self.probe(
            span,
            Purpose::Bounds,
            ty.scalar_kind().unwrap_or(ScalarKind::Uint),
            &[index, length],
        );
    }

    /// `None` for a temporary that the front end made.
    fn name_of(&self, pointer: Expr) -> Option<Vec<Piece>> {
        let (base, piece) = match self.function.expressions[pointer] {
            Expression::Access { base, .. } => (base, Piece::Index(*self.bounds.get(&pointer)?)),
            Expression::AccessIndex { base, index } => (base, part_name(self.pointee(base), index)),
            ref root => {
                let name = match *root {
                    Expression::LocalVariable(local) => &self.function.local_variables[local].name,
                    Expression::GlobalVariable(global) => {
                        &self.module.global_variables[global].name
                    }
                    Expression::FunctionArgument(index) => {
                        &self.function.arguments[index as usize].name
                    }
                    _ => &None,
                };
                return Some(vec![Piece::Text(name.clone()?)]);
            }
        };
        Some([self.name_of(base)?, vec![piece]].concat())
    }

    fn value(&mut self, span: Span, name: &[Piece], value: Expr, ty: &TypeInner) {
        let inner = |ty: Handle<Type>| self.module.types[ty].inner.clone();
        let parts = match *ty {
            _ if ty.try_size(self.module.to_ctx()).is_none_or(|size| size > MAX_VALUE_BYTES) => {
                Vec::new()
            }
            TypeInner::Struct { ref members, .. } => {
                members.iter().map(|it| inner(it.ty)).collect()
            }
            TypeInner::Array { base, size: ArraySize::Constant(length), .. } => {
                vec![inner(base); length.get() as usize]
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                vec![TypeInner::Vector { size: rows, scalar }; columns as usize]
            }
            _ => return self.vector(span, Purpose::Value(name.to_vec()), value, ty),
        };
        for (part_type, index) in parts.iter().zip(0..) {
            let part = self.emit(Expression::AccessIndex { base: value, index });
            self.value(span, &[name, &[part_name(ty, index)]].concat(), part, part_type);
        }
    }

    /// Logs a scalar or a vector, and ignores anything else.
    fn vector(&mut self, span: Span, purpose: Purpose, value: Expr, ty: &TypeInner) {
        let Some((_, Scalar { kind, .. })) = ty.vector_size_and_scalar() else { return };
        let wide = if kind == ScalarKind::Bool { ScalarKind::Uint } else { kind };
        let expr = self.emit(Expression::As { expr: value, kind: wide, convert: Some(4) });
        let bits = self.emit(Expression::As { expr, kind: ScalarKind::Uint, convert: None });
        let words = self.components(bits, ty);
        self.probe(span, purpose, kind, &words);
    }

    fn components(&mut self, base: Expr, ty: &TypeInner) -> Vec<Expr> {
        let TypeInner::Vector { size, .. } = *ty else { return vec![base] };
        (0..size as u32).map(|index| self.emit(Expression::AccessIndex { base, index })).collect()
    }

    fn probe(&mut self, span: Span, purpose: Purpose, kind: ScalarKind, words: &[Expr]) {
        // What has no place in the source is the front end's own work.
        let Some(source) = span.to_range() else { return };
        let record = self.claim();
        self.write_record(record, self.probes.len() as u32, words);
        self.probes.push(Probe { source, purpose, kind, count: words.len() });
    }

    fn log_member(&mut self, index: u32) -> Expr {
        let base = self.emit(Expression::GlobalVariable(self.log.buffer));
        self.emit(Expression::AccessIndex { base, index })
    }

    /// The number of a new record.
    fn claim(&mut self) -> Expr {
        let (pointer, value, fun) = (self.log_member(0), self.word(1), naga::AtomicFunction::Add);
        let result = Expression::AtomicResult { ty: self.log.word, comparison: false };
        let result = self.function.expressions.append(result, Span::UNDEFINED);
        self.out
            .push(Statement::Atomic { pointer, fun, value, result: Some(result) }, Span::UNDEFINED);
        result
    }

    /// Softlane drops the stores if the log is full.
    fn write_record(&mut self, record: Expr, probe: u32, words: &[Expr]) {
        let base = self.log_member(1);
        let base = self.emit(Expression::Access { base, index: record });
        let pointer = self.emit(Expression::GlobalVariable(self.log.invocation));
        let header = [self.word(probe), self.emit(Expression::Load { pointer })];
        for (words, index) in [&header[..], words].into_iter().zip(0..) {
            let mut components = words.to_vec();
            components.resize(4, header[0]);
            let value = self.emit(Expression::Compose { ty: self.log.vector, components });
            let pointer = self.emit(Expression::AccessIndex { base, index });
            self.out.push(Statement::Store { pointer, value }, Span::UNDEFINED);
        }
    }

    fn word(&mut self, word: u32) -> Expr {
        self.emit(Expression::Literal(Literal::U32(word)))
    }

    fn emit(&mut self, expression: Expression) -> Expr {
        let needs_statement = !expression.needs_pre_emit();
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        if needs_statement {
            self.out.push(
                Statement::Emit(naga::Range::new_from_bounds(handle, handle)),
                Span::UNDEFINED,
            );
        }
        handle
    }
}

fn part_name(whole: &TypeInner, index: u32) -> Piece {
    Piece::Text(match whole {
        TypeInner::Struct { members, .. } => {
            format!(".{}", members[index as usize].name.as_deref().unwrap_or_default())
        }
        TypeInner::Vector { .. } | TypeInner::ValuePointer { .. } => {
            format!(".{}", ["x", "y", "z", "w"][index as usize])
        }
        _ => format!("[{index}]"),
    })
}
