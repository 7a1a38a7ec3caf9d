//! Expressions, grown from templates.
//!
//! A template's holes name the type to generate: `{u}`, `{i}`, `{f}` and `{b}` have that
//! scalar and the result's size, `{T}` has the result's scalar, `{N}` has one numeric scalar for
//! the whole template, and a digit, as in `{f3}`, fixes the size. [`Generator::hole`] has the rest.
//!
//! No expression is constant, because constants that overflow or divide by zero are compile
//! errors. Literals come in only through `{T?}`, beside a run-time operand.

use super::program::{Flavour, Generator, INPUT_LENGTH, Variable};
use super::types::{Scalar, Type, U32};

type Templates = &'static [&'static str];

#[rustfmt::skip]
const BOOLEAN: Templates = &[
    "({N} < {N?})", "({N} <= {N})", "({N?} > {N})", "({N} >= {N?})", "({N} == {N?})",
    "({N} != {N?})", "({u} % 3u == {unsigned}(1))", "(!{T})", "({T} & {T})", "({T} | {T})",
    "({T} != {T})", "select({T}, {T?}, {b})",
];

#[rustfmt::skip]
const CONDITION: Templates = &[
    "({b} && {b})", "({b} || {b})", "any({b3})", "all({b2})", "(({u} & 1u) == 0u)",
    "(({u} & 6u) != 0u)", "({position} < {shift})",
];

#[rustfmt::skip]
const INTEGER: Templates = &[
    "({T} + {T?})", "({T} + {T})", "({T?} - {T})", "({T} - {T?})", "({T} * {T?})", "({T} * {T1})",
    "({T} / {T})", "({T} % {T})", "({T} / {divisor})", "({T} % {divisor})", "({T} & {T?})",
    "({T} | {T?})", "({T} ^ {T?})", "({T} ^ {T})", "(~{T})", "({T} << {u})", "({T} >> {u})",
    "({T} << {unsigned}({shift}))", "({T} >> {unsigned}({shift}))", "min({T}, {T?})",
    "max({T}, {T?})", "clamp({T}, {T?}, {T})", "abs({T})", "select({T?}, {T}, {b})",
    "select({T}, {T?}, {b1})", "countOneBits({T})", "reverseBits({T})", "countLeadingZeros({T})",
    "countTrailingZeros({T})", "firstLeadingBit({T})", "firstTrailingBit({T})",
    "extractBits({T}, {u1} % 40u, {u1} % 40u)", "insertBits({T}, {T?}, {u1} % 40u, {shift})",
    "{type}({b})", "{type}({N})", "{type}({N})", "bitcast<{type}>(-{i})", "{type}(sign({i}))",
    "{type}(dot({T3}, {T3}))",
];

#[rustfmt::skip]
const FLOAT: Templates = &[
    "({T} + {T?})", "({T?} - {T})", "({T} * {T?})", "({T} * {T1})", "({T} / {T})",
    "({T} / {divisor})", "({T} % {T})", "(-{T})", "({T} * {T?} + {T?})", "({T?} - {T} * {T})",
    "({T} * {T} + {T} * {T})", "fma({T}, {T?}, {T?})", "min({T}, {T?})", "max({T?}, {T})",
    "clamp({T}, {T?}, {T})", "select({T?}, {T}, {b})", "mix({T?}, {T}, {T1})", "step({T?}, {T})",
    "smoothstep({T}, {T}, {T})", "{type}({N})", "{type}({b})", "{exact}({T})", "{exact}({T})",
    "{maths}({T})", "{maths}({T})", "{maths}(fract({T}))", "pow(abs({T}), {T?})",
    "atan2({T}, {T?})", "ldexp({T}, {i} % 40)", "modf({T}).fract",
    "{type}(dot({T3}, {T3}))", "{type}(length({T2}))", "{type}(distance({T4}, {T4}))",
    "{type}(cross({T3}, {T3}).y)", "{type}(normalize({T3}).z)", "{type}(quantizeToF16({f}))",
];

#[rustfmt::skip]
const EXACT_FUNCTIONS: Templates =
    &["abs", "sign", "floor", "ceil", "round", "trunc", "fract", "saturate"];

#[rustfmt::skip]
const MATHS_FUNCTIONS: Templates = &[
    "sqrt", "inverseSqrt", "exp", "exp2", "log", "log2", "sin", "cos", "tan", "asin", "acos",
    "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "degrees", "radians",
];

#[rustfmt::skip]
const WORD_FROM_FLOATS: Templates = &[
    "bits({f})", "pack4x8unorm({f4})", "pack2x16snorm({f2})",
    "pack2x16float(vec2(bitcast<f32>(bits({f})), 1.0))",
];

#[rustfmt::skip]
const SINGLE: Templates = &[
    "bitcast<f32>({u})", "unpack2x16float({u}).y", "unpack4x8snorm({u}).z", "determinant({square})",
    "frexp({T}).fract", "f32(frexp({T}).exp)",
];

#[rustfmt::skip]
const VECTOR: Templates = &["{parts}", "{parts}", "{type}({T1})", "{T4}.{swizzle}"];

#[rustfmt::skip]
const UNIFORM_LOADS: Templates = &[
    "input[{shift}]", "input[group + {shift}]", "constants[{shift} / 2u].y", "group",
    "constants[group % 16u][{shift} % 4u]",
];

#[rustfmt::skip]
const VARYING_LOADS: Templates = &[
    "id", "lane", "input[id + {shift}]", "input[lane]", "input[id * 2u + 1u]", "input[id * 3u]",
    "input[id * 4u + {shift}]", "input[1000u - id]", "input[id / 4u]", "input[id ^ {shift}]",
    "input[global_id.y * 50u + global_id.x]", "input[local_id.x * 16u + local_id.y]",
    "input[global_id.z + global_id.y]", "constants[lane % 16u].w", "tile[lane]",
    "tile[(lane + {shift}) % WORKGROUP_SIZE]",
    "output.mail[group * WORKGROUP_SIZE + (lane + {shift}) % WORKGROUP_SIZE]",
];

/// Vectors of addresses that begin or end outside the binding.
#[rustfmt::skip]
const STRAYING_LOADS: Templates = &[
    "input[id + arrayLength(&input) - {shift}]", "input[id - {shift}]", "input[id * 67u]",
    "input[id << 30u]", "tile[lane + {shift}]",
];

impl Generator {
    /// An expression with up to `depth` levels of operators.
    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 || self.percent(15) {
            return self.leaf(ty, depth);
        }
        match *ty {
            Type::Vector(scalar, size) => {
                let templates = self.templates(scalar, size);
                let template = self.pick(templates);
                self.fill(template, ty, depth - 1)
            }
            Type::Matrix(columns, rows) if self.percent(60) => {
                let inner = self.rng.u32(2..5);
                let mut matrix = |c, r| self.expression(&Type::Matrix(c, r), depth - 1);
                match inner {
                    4 => format!("transpose({})", matrix(rows, columns)),
                    _ => format!("({} * {})", matrix(inner, rows), matrix(columns, inner)),
                }
            }
            _ => self.leaf(ty, depth),
        }
    }

    /// Runs `generate` with expressions restricted to uniform values, if `uniform`.
    pub fn uniformly<T>(&mut self, uniform: bool, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.uniform_only;
        self.uniform_only |= uniform;
        let generated = generate(self);
        self.uniform_only = outer;
        generated
    }

    fn templates(&mut self, scalar: Scalar, size: u32) -> Templates {
        let floats = self.flavour == Flavour::Everything;
        match (scalar, size) {
            (Scalar::F32, 2..) if self.percent(15) => &["({square} * {T})", "({T} * {square})"],
            (_, 2..) if self.percent(30) => VECTOR,
            (Scalar::Bool, 1) if self.percent(50) => CONDITION,
            (Scalar::U32, 1) if floats && self.percent(10) => WORD_FROM_FLOATS,
            (Scalar::F32, 1) if self.percent(8) => SINGLE,
            (Scalar::Bool, _) => BOOLEAN,
            (Scalar::U32 | Scalar::I32, _) => INTEGER,
            (Scalar::F32 | Scalar::F16, _) => FLOAT,
        }
    }

    /// Fills the holes of a template whose result has type `ty`.
    pub fn fill(&mut self, template: &str, ty: &Type, depth: u32) -> String {
        let numeric = match self.scalar() {
            Scalar::Bool => Scalar::I32,
            scalar => scalar,
        };
        let mut filled = String::new();
        for (index, piece) in template.split(['{', '}']).enumerate() {
            match index % 2 {
                0 => filled += piece,
                _ => filled += &self.hole(piece, ty, numeric, depth),
            }
        }
        filled
    }

    fn hole(&mut self, hole: &str, ty: &Type, numeric: Scalar, depth: u32) -> String {
        let &Type::Vector(scalar, size) = ty else { unreachable!("templates make vectors") };
        match hole {
            "type" => ty.to_string(),
            "unsigned" => Type::Vector(Scalar::U32, size).to_string(),
            "parts" => self.constructor(ty, depth),
            "shift" => format!("{}u", self.rng.u32(..32)),
            "position" => if self.uniform_only { "group" } else { "lane" }.into(),
            "swizzle" => (0..size).map(|_| self.pick(&['x', 'y', 'z', 'w'])).collect(),
            "exact" => self.pick(EXACT_FUNCTIONS).into(),
            "maths" => self.pick(MATHS_FUNCTIONS).into(),
            "square" => self.expression(&Type::Matrix(size.max(2), size.max(2)), depth),
            "divisor" => {
                let sign = if scalar != Scalar::U32 && self.percent(30) { -1 } else { 1 };
                format!("{ty}({})", sign * self.pick(&[1, 2, 3, 5, 7, 8, 10, 64, 641, 1000]))
            }
            _ => {
                let scalar = match &hole[..1] {
                    "T" => scalar,
                    "N" => numeric,
                    "b" => Scalar::Bool,
                    "u" => Scalar::U32,
                    "i" => Scalar::I32,
                    "f" => Scalar::F32,
                    _ => unreachable!("no hole is called {hole}"),
                };
                let ty = Type::Vector(scalar, hole[1..].parse().unwrap_or(size));
                if hole.ends_with('?') && self.percent(50) {
                    self.literal(&ty)
                } else {
                    self.expression(&ty, depth)
                }
            }
        }
    }

    pub fn literal(&mut self, ty: &Type) -> String {
        let floats = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.1, -3.75, 100.0];
        match ty {
            Type::Vector(Scalar::Bool, 1) => self.rng.bool().to_string(),
            Type::Vector(Scalar::U32, 1) => format!("{}u", self.word()),
            Type::Vector(Scalar::I32, 1) => format!("i32({})", self.word() as i32),
            Type::Vector(_, 1) => format!("{ty}({:?})", self.pick(&floats)),
            _ => {
                let parts: Vec<_> = ty.parts().iter().map(|part| self.literal(part)).collect();
                format!("{ty}({})", parts.join(", "))
            }
        }
    }

    fn constructor(&mut self, ty: &Type, depth: u32) -> String {
        let depth = depth.saturating_sub(1);
        let parts: Vec<_> = ty.parts().iter().map(|part| self.expression(part, depth)).collect();
        format!("{ty}({})", parts.join(", "))
    }

    /// Part of a variable, or a value made from loaded words.
    fn leaf(&mut self, ty: &Type, depth: u32) -> String {
        let uniform_only = self.uniform_only;
        if self.percent(75)
            && let Some(variable) =
                self.variable(|v| v.ty.contains(ty) && (v.uniform || !uniform_only))
        {
            return self.path(variable.name, &variable.ty, ty);
        }
        let Type::Vector(scalar, 1) = ty else { return self.constructor(ty, depth) };
        let word = self.load();
        match scalar {
            Scalar::U32 => word,
            Scalar::I32 => format!("i32({word})"),
            Scalar::Bool => format!("({word} % 3u == 1u)"),
            // Modest numbers, or most results would be infinite or NaN.
            Scalar::F32 | Scalar::F16 => format!("({ty}({word} % 1021u) * 0.013 - 4.0)"),
        }
    }

    fn load(&mut self) -> String {
        let templates = match self.rng.u32(..100) {
            ..15 => return format!("input[{}]", self.index(INPUT_LENGTH)),
            15..35 => UNIFORM_LOADS,
            _ if self.uniform_only => UNIFORM_LOADS,
            35..42 if self.flavour == Flavour::Everything => STRAYING_LOADS,
            _ => VARYING_LOADS,
        };
        let template = self.pick(templates);
        self.fill(template, &U32, 0)
    }

    /// A suitable variable. Recent ones are likelier, so that values flow into each other.
    pub fn variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let suitable: Vec<_> = self.scope.iter().filter(|variable| suits(variable)).collect();
        let count = suitable.len().max(1);
        let index = self.rng.usize(..count).max(self.rng.usize(..count));
        suitable.get(index).map(|&variable| variable.clone())
    }

    /// Extends `base`, of type `ty`, with members and indices down to a part of type `wanted`.
    pub fn path(&mut self, base: String, ty: &Type, wanted: &Type) -> String {
        if ty == wanted {
            return base;
        }
        if let Some((element, count)) = ty.elements() {
            let base = format!("{base}[{}]", self.index(count));
            return self.path(base, &element, wanted);
        }
        let members = ty.parts().into_iter().enumerate();
        let suitable: Vec<_> = members.filter(|(_, member)| member.contains(wanted)).collect();
        let (index, member) = self.pick(&suitable);
        self.path(format!("{base}.m{index}"), &member, wanted)
    }

    /// An index for `count` elements, which only [`Flavour::Everything`] lets out of bounds.
    pub fn index(&mut self, count: u32) -> String {
        if self.percent(if count <= 4 { 65 } else { 25 }) {
            return self.rng.u32(..count).to_string();
        }
        let word = self.leaf(&U32, 0);
        let may_stray = self.flavour == Flavour::Everything;
        match self.rng.u32(..12) {
            0 if may_stray => word,
            1 if may_stray => format!("i32({word} % {}u) - 1", count + 2),
            2 => format!("i32({word} % {count}u)"),
            3 => format!("min({word}, {}u)", count - 1),
            4 => format!("{word} & {}u", count - 1),
            _ => format!("{word} % {count}u"),
        }
    }
}
