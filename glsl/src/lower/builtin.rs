//! The built-in functions, but for those of textures. Each gives `None` if it isn't the one meant.

use naga::{
    AtomicFunction, Barrier, DerivativeAxis, DerivativeControl, Expression, MathFunction as Math,
    PredeclaredType, RelationalFunction, Statement,
};

use super::{Lowering, call::Argument, fold, layout::vector_size, value::Value};
use crate::{
    Result,
    ast::{Binary, Unary},
    types::{Kind, Type},
};

/// The functions whose arguments and result all have one type, and the narrowest kind they take.
fn componentwise(name: &str, arity: usize) -> Option<(Math, Kind)> {
    let function = match (name, arity) {
        ("abs", 1) => return Some((Math::Abs, Kind::Int)),
        ("sign", 1) => return Some((Math::Sign, Kind::Int)),
        ("min", 2) => return Some((Math::Min, Kind::Int)),
        ("max", 2) => return Some((Math::Max, Kind::Int)),
        ("clamp", 3) => return Some((Math::Clamp, Kind::Int)),
        ("radians", 1) => Math::Radians,
        ("degrees", 1) => Math::Degrees,
        ("sin", 1) => Math::Sin,
        ("cos", 1) => Math::Cos,
        ("tan", 1) => Math::Tan,
        ("asin", 1) => Math::Asin,
        ("acos", 1) => Math::Acos,
        ("atan", 1) => Math::Atan,
        ("atan", 2) => Math::Atan2,
        ("sinh", 1) => Math::Sinh,
        ("cosh", 1) => Math::Cosh,
        ("tanh", 1) => Math::Tanh,
        ("asinh", 1) => Math::Asinh,
        ("acosh", 1) => Math::Acosh,
        ("atanh", 1) => Math::Atanh,
        ("pow", 2) => Math::Pow,
        ("exp", 1) => Math::Exp,
        ("log", 1) => Math::Log,
        ("exp2", 1) => Math::Exp2,
        ("log2", 1) => Math::Log2,
        ("sqrt", 1) => Math::Sqrt,
        ("inversesqrt", 1) => Math::InverseSqrt,
        ("floor", 1) => Math::Floor,
        ("ceil", 1) => Math::Ceil,
        ("trunc", 1) => Math::Trunc,
        ("round" | "roundEven", 1) => Math::Round,
        ("fract", 1) => Math::Fract,
        ("mix", 3) => Math::Mix,
        ("step", 2) => Math::Step,
        ("smoothstep", 3) => Math::SmoothStep,
        ("fma", 3) => Math::Fma,
        _ => return None,
    };
    Some((function, Kind::Float))
}

/// The functions that pack a vector into a `uint` and unpack it, and the vector's size.
fn packing(format: &str) -> Option<(Math, Math, u32)> {
    Some(match format {
        "Snorm2x16" => (Math::Pack2x16snorm, Math::Unpack2x16snorm, 2),
        "Unorm2x16" => (Math::Pack2x16unorm, Math::Unpack2x16unorm, 2),
        "Half2x16" => (Math::Pack2x16float, Math::Unpack2x16float, 2),
        "Snorm4x8" => (Math::Pack4x8snorm, Math::Unpack4x8snorm, 4),
        "Unorm4x8" => (Math::Pack4x8unorm, Math::Unpack4x8unorm, 4),
        _ => return None,
    })
}

fn comparison(name: &str) -> Option<Binary> {
    Some(match name {
        "lessThan" => Binary::Less,
        "lessThanEqual" => Binary::LessEqual,
        "greaterThan" => Binary::Greater,
        "greaterThanEqual" => Binary::GreaterEqual,
        "equal" => Binary::Equal,
        "notEqual" => Binary::NotEqual,
        _ => return None,
    })
}

fn derivative(name: &str) -> Option<(DerivativeAxis, DerivativeControl)> {
    let axes = [
        ("dFdx", DerivativeAxis::X),
        ("dFdy", DerivativeAxis::Y),
        ("fwidth", DerivativeAxis::Width),
    ];
    axes.into_iter().find_map(|(prefix, axis)| match name.strip_prefix(prefix)? {
        "" => Some((axis, DerivativeControl::None)),
        "Fine" => Some((axis, DerivativeControl::Fine)),
        "Coarse" => Some((axis, DerivativeControl::Coarse)),
        _ => None,
    })
}

type Found = Result<Option<Value>>;

impl Lowering<'_> {
    pub(super) fn built_in(&mut self, name: &str, arguments: &[Argument]) -> Found {
        let values: Vec<_> = arguments.iter().map(|it| it.value.clone()).collect();
        match (name, arguments) {
            (_, []) => Ok(self.barrier(name)),
            (_, [first, ..]) if first.value.ty.is_resource() => {
                self.texture_function(name, &values)
            }
            _ if values.iter().any(|value| value.ty.shape().is_none()) => Ok(None),
            ("modf" | "frexp", [x, output]) => self.split(name, &x.value, output),
            (_, [target, _, ..]) if name.starts_with("atomic") => {
                self.atomic(name, target, &values[1..])
            }
            _ if self.shape(&values[0])?.is_matrix() => self.matrix_function(name, &values),
            _ => self.vector_function(name, &values),
        }
    }

    fn math(&mut self, ty: Type, fun: Math, values: &[Value]) -> Result<Value> {
        let known: Option<Vec<_>> = values.iter().map(Value::bits).collect();
        let folded = known.zip(ty.shape()).and_then(|(known, shape)| {
            let component =
                |at| known.iter().map(|bits| bits.get(at).copied()).collect::<Option<Vec<_>>>();
            let each =
                (0..shape.rows as usize).map(|at| fold::math(fun, shape.kind, &component(at)?));
            each.collect::<Option<Vec<_>>>()
        });
        if let Some(bits) = folded {
            return Ok(Value::known(ty, bits));
        }
        let handles = self.handles(values)?;
        let [arg1, arg2, arg3] = [1, 2, 3].map(|at| handles.get(at).copied());
        Ok(self.compute(ty, Expression::Math { fun, arg: handles[0], arg1, arg2, arg3 }))
    }

    /// The values as one type of scalar or vector, whose kind is at least `least`.
    fn unify(&mut self, values: &[Value], least: Kind) -> Result<Option<Vec<Value>>> {
        let shapes = values.iter().map(|value| self.shape(value)).collect::<Result<Vec<_>>>()?;
        let kind = shapes.iter().map(|shape| shape.kind).fold(least, Kind::max);
        let rows = shapes.iter().map(|shape| shape.rows).fold(1, u32::max);
        let fits =
            |value: &Value| [1, rows].iter().any(|&rows| value.ty.widens_to(&kind.vector(rows)));
        let convert = |value| self.cast(value, kind).and_then(|value| self.splat(&value, rows));
        values.iter().all(fits).then(|| values.iter().map(convert).collect()).transpose()
    }

    fn vector_function(&mut self, name: &str, values: &[Value]) -> Found {
        let kind = self.shape(&values[0])?.kind;
        let result = match (name, values) {
            ("any" | "all", [x]) if kind == Kind::Bool => self.reduce(name == "all", x),
            ("not", [x]) => self.unary(Unary::Not, x),
            ("mix", [a, b, picks]) if self.shape(picks)?.kind == Kind::Bool => {
                let Some(sides) = self.unify(&[a.clone(), b.clone()], Kind::Bool)? else {
                    return Ok(None);
                };
                let (reject, accept) = (self.handle(&sides[0])?, self.handle(&sides[1])?);
                let condition = self.handle(picks)?;
                Ok(self
                    .compute(sides[0].ty.clone(), Expression::Select { condition, accept, reject }))
            }
            ("floatBitsToInt", [x]) if kind == Kind::Float => self.bitcast(x, Kind::Int),
            ("floatBitsToUint", [x]) if kind == Kind::Float => self.bitcast(x, Kind::Uint),
            ("intBitsToFloat" | "uintBitsToFloat", [x]) if kind.is_integer() => {
                self.bitcast(x, Kind::Float)
            }
            ("ldexp", [x, _]) => self.math(x.ty.clone(), Math::Ldexp, values),
            ("outerProduct", [column, row]) if column.ty.count().and(row.ty.count()).is_some() => {
                let (column, factors) = (self.cast(column, Kind::Float)?, self.parts(row)?);
                let columns =
                    factors.iter().map(|it| self.componentwise(Binary::Multiply, &column, it));
                let columns = columns.collect::<Result<Vec<_>>>()?;
                self.aggregate(
                    Type::matrix(columns.len() as u32, self.shape(&column)?.rows),
                    &columns,
                )
            }
            (_, [a, b]) if comparison(name).is_some() => {
                return comparison(name).map(|it| self.componentwise(it, a, b)).transpose();
            }
            (_, [x]) if name.contains("pack") => return self.pack(name, x),
            _ if name.starts_with("bit") || name.starts_with("find") => {
                return self.bits(name, values);
            }
            ("refract", [_, _, ratio]) => {
                let Some(mut floats) = self.unify(&values[..2], Kind::Float)? else {
                    return Ok(None);
                };
                floats.push(self.coerce(ratio, &Kind::Float.scalar())?);
                self.geometric(Math::Refract, floats)
            }
            _ => {
                let known = componentwise(name, values.len());
                let least = known.map_or(Kind::Float, |(_, least)| least);
                let Some(values) = self.unify(values, least)? else { return Ok(None) };
                let Some((function, _)) = known else { return self.float_function(name, values) };
                self.math(values[0].ty.clone(), function, &values)
            }
        };
        result.map(Some)
    }

    /// `values` are floats of one type.
    fn float_function(&mut self, name: &str, values: Vec<Value>) -> Found {
        let (ty, float) = (values[0].ty.clone(), Kind::Float.scalar());
        let result = match (name, &values[..]) {
            ("mod", [x, y]) => {
                let quotient = self.binary(Binary::Divide, x, y)?;
                let whole = self.math(ty, Math::Floor, &[quotient])?;
                let multiple = self.binary(Binary::Multiply, y, &whole)?;
                self.binary(Binary::Subtract, x, &multiple)
            }
            ("length", [_]) => self.math(float, Math::Length, &values),
            ("distance", [_, _]) => self.math(float, Math::Distance, &values),
            ("dot", [a, b]) if ty == float => self.binary(Binary::Multiply, a, b),
            ("dot", [_, _]) => self.math(float, Math::Dot, &values),
            ("cross", [_, _]) if ty.count() == Some(3) => self.math(ty, Math::Cross, &values),
            ("normalize", [_]) => self.geometric(Math::Normalize, values),
            ("reflect", [_, _]) => self.geometric(Math::Reflect, values),
            ("faceforward", [_, _, _]) => self.geometric(Math::FaceForward, values),
            ("isnan" | "isinf", [x]) => {
                let fun = if name == "isnan" {
                    RelationalFunction::IsNan
                } else {
                    RelationalFunction::IsInf
                };
                let (ty, argument) = (Kind::Bool.vector(self.shape(x)?.rows), self.handle(x)?);
                Ok(self.compute(ty, Expression::Relational { fun, argument }))
            }
            (_, [x]) => {
                let Some((axis, ctrl)) = derivative(name) else { return Ok(None) };
                let expr = self.handle(x)?;
                Ok(self.compute(ty, Expression::Derivative { axis, ctrl, expr }))
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    /// naga has these for vectors alone, so a scalar goes as a vector along x.
    fn geometric(&mut self, function: Math, mut values: Vec<Value>) -> Result<Value> {
        if !self.shape(&values[0])?.is_scalar() {
            return self.math(values[0].ty.clone(), function, &values);
        }
        let ty = Kind::Float.vector(2);
        for value in values.iter_mut().take(if function == Math::Refract { 2 } else { 3 }) {
            *value = self.compose(ty.clone(), &[value.clone(), Value::float(0.0)])?;
        }
        self.math(ty, function, &values).and_then(|result| self.part(&result, 0))
    }

    fn matrix_function(&mut self, name: &str, values: &[Value]) -> Found {
        let (ty, shape) = (values[0].ty.clone(), self.shape(&values[0])?);
        let is_square = shape.rows == shape.columns;
        let result = match (name, values) {
            ("matrixCompMult", [a, b]) if a.ty == b.ty => {
                self.componentwise(Binary::Multiply, a, b)
            }
            ("transpose", [_]) => {
                self.math(Type::matrix(shape.rows, shape.columns), Math::Transpose, values)
            }
            ("determinant", [_]) if is_square => {
                self.math(Kind::Float.scalar(), Math::Determinant, values)
            }
            ("inverse", [_]) if is_square => self.math(ty, Math::Inverse, values),
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn pack(&mut self, name: &str, value: &Value) -> Found {
        let Some((prefix @ ("" | "un"), format)) = name.split_once("pack") else { return Ok(None) };
        let Some((pack, unpack, rows)) = packing(format) else { return Ok(None) };
        let (vector, word) = (Kind::Float.vector(rows), Kind::Uint.scalar());
        let (function, from, to) =
            if prefix.is_empty() { (pack, vector, word) } else { (unpack, word, vector) };
        self.coerce(value, &from).and_then(|value| self.math(to, function, &[value])).map(Some)
    }

    fn bits(&mut self, name: &str, values: &[Value]) -> Found {
        let shape = self.shape(&values[0])?;
        // After the operands come a field's offset and width.
        let (function, operands, kind) = match (name, values.len()) {
            _ if !shape.kind.is_integer() => return Ok(None),
            ("bitCount", 1) => (Math::CountOneBits, 1, Kind::Int),
            ("findLSB", 1) => (Math::FirstTrailingBit, 1, Kind::Int),
            ("findMSB", 1) => (Math::FirstLeadingBit, 1, Kind::Int),
            ("bitfieldReverse", 1) => (Math::ReverseBits, 1, shape.kind),
            ("bitfieldExtract", 3) => (Math::ExtractBits, 1, shape.kind),
            ("bitfieldInsert", 4) => (Math::InsertBits, 2, shape.kind),
            _ => return Ok(None),
        };
        let (ty, word) = (values[0].ty.clone(), Kind::Uint.scalar());
        let values = (values.iter().zip(0..))
            .map(|(value, at)| self.coerce(value, if at < operands { &ty } else { &word }))
            .collect::<Result<Vec<_>>>()?;
        self.math(ty, function, &values).and_then(|result| self.cast(&result, kind)).map(Some)
    }

    /// `modf` or `frexp`.
    fn split(&mut self, name: &str, x: &Value, output: &Argument) -> Found {
        let rows = self.shape(x)?.rows;
        let x = self.coerce(x, &Kind::Float.vector(rows))?;
        let (size, scalar) = ((rows > 1).then(|| vector_size(rows)), naga::Scalar::F32);
        let (function, result, kind) = match name {
            "modf" => (Math::Modf, PredeclaredType::ModfResult { size, scalar }, Kind::Float),
            _ => (Math::Frexp, PredeclaredType::FrexpResult { size, scalar }, Kind::Int),
        };
        self.module.generate_predeclared_type(result);
        let members = vec![("".into(), x.ty.clone()), ("".into(), kind.vector(rows))];
        let pair = self.math(Type::structure(name.into(), members), function, &[x])?;
        let second = self.part(&pair, 1)?;
        self.store(self.output(output)?, &second)?;
        self.part(&pair, 0).map(Some)
    }

    fn barrier(&mut self, name: &str) -> Option<Value> {
        self.push(match name {
            "barrier" => Statement::ControlBarrier(Barrier::WORK_GROUP | Barrier::STORAGE),
            "memoryBarrierShared" => Statement::MemoryBarrier(Barrier::WORK_GROUP),
            "memoryBarrier" | "memoryBarrierBuffer" | "groupMemoryBarrier" => {
                Statement::MemoryBarrier(Barrier::WORK_GROUP | Barrier::STORAGE)
            }
            _ => return None,
        });
        Some(Value::VOID)
    }

    fn atomic(&mut self, name: &str, target: &Argument, operands: &[Value]) -> Found {
        let (ty, pointer) = (target.value.ty.clone(), self.output(target)?.pointer);
        let operands =
            operands.iter().map(|it| self.coerce(it, &ty)).collect::<Result<Vec<_>>>()?;
        let (fun, value) = match (name, &self.handles(&operands)?[..]) {
            _ if !ty.widens_to(&Kind::Uint.scalar()) => return Ok(None),
            ("atomicAdd", &[value]) => (AtomicFunction::Add, value),
            ("atomicMin", &[value]) => (AtomicFunction::Min, value),
            ("atomicMax", &[value]) => (AtomicFunction::Max, value),
            ("atomicAnd", &[value]) => (AtomicFunction::And, value),
            ("atomicOr", &[value]) => (AtomicFunction::InclusiveOr, value),
            ("atomicXor", &[value]) => (AtomicFunction::ExclusiveOr, value),
            ("atomicExchange", &[value]) => (AtomicFunction::Exchange { compare: None }, value),
            ("atomicCompSwap", &[old, new]) => {
                (AtomicFunction::Exchange { compare: Some(old) }, new)
            }
            _ => return Ok(None),
        };
        let comparison = operands.len() == 2;
        let pair = PredeclaredType::AtomicCompareExchangeWeakResult(
            self.shape(&operands[0])?.kind.to_naga(),
        );
        let result = if comparison {
            self.module.generate_predeclared_type(pair)
        } else {
            self.naga_type(&ty)?
        };
        let result = self.append(Expression::AtomicResult { ty: result, comparison });
        self.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
        let old = comparison.then(|| self.emit(Expression::AccessIndex { base: result, index: 0 }));
        Ok(Some(Value::computed(ty, old.unwrap_or(result))))
    }
}
