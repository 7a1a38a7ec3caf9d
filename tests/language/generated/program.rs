//! The generator's state, and a program's globals, functions and entry point.
//!
//! A program's output depends on nothing but its text and its input, because:
//! - every loop counts towards a bound, and nothing else writes its counter;
//! - an invocation stores only to memory of its own, except between two barriers;
//! - barriers appear only where the whole workgroup is together (see [`Flow`]);
//! - each atomic sees one commutative operation, whose result is dropped;
//! - floats become bits only through `bits`, which makes all NaNs alike.

use fastrand::Rng;

use super::control_flow::Flow;
use super::types::{Scalar, Type, U32};

/// The words of a program's input.
pub const INPUT_LENGTH: u32 = 4096;

const WORKGROUP_SHAPES: &[[u32; 3]] = &[
    [1, 1, 1],
    [3, 1, 1],
    [7, 1, 1],
    [16, 1, 1],
    [33, 1, 1],
    [64, 1, 1],
    [256, 1, 1],
    [1, 9, 1],
    [5, 3, 1],
    [8, 8, 1],
    [16, 4, 1],
    [12, 6, 1],
    [16, 16, 1],
    [2, 2, 2],
    [3, 5, 2],
    [4, 4, 4],
];

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    /// Only what the WGSL spec defines to the bit.
    Integer,
    /// Also floats, subgroups and indices out of bounds, which Softlane defines to the bit.
    Everything,
}

pub struct Program {
    pub source: String,
    pub workgroups: [u32; 3],
    pub input: Vec<u32>,
    /// The output before the run.
    pub output: Vec<u32>,
}

impl Program {
    pub fn generate(seed: u64, flavour: Flavour) -> Self {
        let mut generator = Generator::new(seed, flavour);
        let shape = generator.pick(WORKGROUP_SHAPES);
        generator.workgroup_size = shape.iter().product();
        let workgroups = match generator.workgroup_size {
            ..100 => generator.pick(&[[1, 1, 1], [3, 1, 1], [2, 2, 1], [1, 1, 2]]),
            _ => [2, 1, 1],
        };
        let invocations = generator.workgroup_size * workgroups.iter().product::<u32>();

        generator.globals(invocations);
        for _ in 0..generator.rng.u32(..5) {
            generator.function();
        }
        generator.entry_point(shape);

        let input = (0..INPUT_LENGTH).map(|_| generator.word()).collect();
        // More than `Output` needs; the rest lengthens its last array.
        let output = (0..32 + 24 * invocations).map(|_| generator.rng.u32(..)).collect();
        Self { source: generator.source, workgroups, input, output }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadOnly,
    Writable,
    /// Writable, and fit to be a pointer argument.
    Passable,
}

/// Anything that can be read by name, such as `v_3`, `(*p_4)` or `output.rows[id]`.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub access: Access,
    /// The same for the whole workgroup, wherever the workgroup is together.
    pub uniform: bool,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// A writable parameter is a pointer.
    pub parameters: Vec<Variable>,
    pub result: Type,
    /// Whether it may hold barriers.
    pub converged: bool,
    /// Its statements, with calls inlined.
    pub size: u32,
    /// The most statements that one call executes.
    pub steps: u32,
}

pub struct Generator {
    pub rng: Rng,
    pub flavour: Flavour,
    pub workgroup_size: u32,
    pub scope: Vec<Variable>,
    pub functions: Vec<Function>,
    /// What the current function returns. The entry point has no result.
    pub result: Option<Type>,
    /// Restricts expressions to uniform values.
    pub uniform_only: bool,
    /// The current function's [`Function::size`] so far, and the size at which it stops growing.
    pub size: u32,
    pub size_limit: u32,
    /// The current function's [`Function::steps`] so far.
    pub steps: u32,
    aggregates: Vec<Type>,
    names: u32,
    indent: usize,
    source: String,
}

impl Generator {
    fn new(seed: u64, flavour: Flavour) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            flavour,
            workgroup_size: 1,
            scope: Vec::new(),
            functions: Vec::new(),
            result: None,
            uniform_only: false,
            size: 0,
            size_limit: 0,
            steps: 0,
            aggregates: Vec::new(),
            names: 0,
            indent: 0,
            source: String::new(),
        }
    }

    fn globals(&mut self, invocations: u32) {
        if self.flavour == Flavour::Everything {
            self.line("enable f16;");
        }
        self.line(format!("const WORKGROUP_SIZE = {}u;", self.workgroup_size));
        self.line(format!("const INVOCATIONS = {invocations}u;"));
        self.source += include_str!("prelude.wgsl");

        let pair = Type::Vector(Scalar::U32, 2);
        let triple = Type::Vector(Scalar::U32, 3);
        let members = vec![Type::Vector(Scalar::I32, 1), pair, triple.clone()];
        let record = Type::Struct("Record".into(), members);
        self.declare("group", U32, Access::ReadOnly, true);
        for name in ["id", "lane", "local_id.x", "global_id.y"] {
            self.declare(name, U32, Access::ReadOnly, false);
        }
        self.declare("local_id", triple, Access::ReadOnly, false);
        for (name, ty) in [
            ("output.records[id]", record.clone()),
            ("output.rows[id]", U32.array(3)),
            ("output.words[id]", U32),
            ("output.words[2u * INVOCATIONS - 1u - id]", U32),
            ("output.words[2u * INVOCATIONS + id * 2u]", U32),
            // The factor is a prime above any count of invocations, so this is a permutation.
            ("output.words[4u * INVOCATIONS + id * 7919u % INVOCATIONS]", U32),
            ("scratch[lane]", Type::Vector(Scalar::I32, 2)),
        ] {
            self.declare(name, ty, Access::Writable, false);
        }

        self.aggregates.push(record);
        for _ in 0..3 {
            self.aggregate();
        }
        for _ in 0..self.rng.u32(..4) {
            let (name, ty) = (self.fresh("g"), self.variable_type());
            self.line(format!("var<private> {name}: {ty};"));
            self.declare(name, ty, Access::Writable, false);
        }
    }

    /// Adds a struct or a small array to the few that the program uses, so that they recur.
    fn aggregate(&mut self) {
        let part = |this: &mut Self| match this.aggregates.len() {
            ..3 if this.percent(25) => this.value_type(),
            _ => this.vector_type(),
        };
        let ty = if self.percent(50) {
            part(self).array(self.rng.u32(1..6))
        } else {
            let name = self.fresh("S");
            let members: Vec<_> = (0..self.rng.u32(1..4)).map(|_| part(self)).collect();
            let list = members.iter().enumerate().map(|(index, ty)| format!("m{index}: {ty}"));
            self.line(format!("struct {name} {{ {} }}", list.collect::<Vec<_>>().join(", ")));
            Type::Struct(name, members)
        };
        self.aggregates.push(ty);
    }

    fn function(&mut self) {
        let (name, result, converged) = (self.fresh("f"), self.value_type(), self.percent(35));
        let globals = self.scope.len();
        let mut signature = Vec::new();
        // One pointer at most, since WGSL forbids two that alias.
        if self.percent(60) {
            let (name, ty) = (self.fresh("p"), self.value_type());
            signature.push(format!("{name}: ptr<function, {ty}>"));
            self.declare(format!("(*{name})"), ty, Access::Passable, false);
        }
        for _ in 0..self.rng.u32(..4) {
            let (name, ty, uniform) = (self.fresh("a"), self.value_type(), self.percent(30));
            signature.push(format!("{name}: {ty}"));
            self.declare(name, ty, Access::ReadOnly, uniform);
        }
        let parameters = self.scope[globals..].to_vec();

        self.result = Some(result.clone());
        (self.size, self.steps, self.size_limit) = (0, 0, self.rng.u32(2..14));
        self.line(format!("\nfn {name}({}) -> {result} {{", signature.join(", ")));
        self.statements_to_limit(Flow::function(converged));
        self.absorb_variables(globals + parameters.len());
        self.return_statement();
        self.line("}");

        self.scope.truncate(globals);
        let (size, steps) = (self.size, self.steps);
        self.functions.push(Function { name, parameters, result, converged, size, steps });
    }

    fn entry_point(&mut self, [x, y, z]: [u32; 3]) {
        self.result = None;
        (self.size, self.steps) = (0, 0);
        self.line(format!("\n@compute @workgroup_size({x}, {y}, {z})"));
        self.line("fn main(ids: Ids) {");
        self.line("start(ids);");
        // Mesa 22's lavapipe loses the invocations of a last, partly filled vector in some loops
        // with barriers, so it cannot judge those.
        let may_wait = self.flavour == Flavour::Everything
            || self.workgroup_size <= 8
            || self.workgroup_size.is_multiple_of(8);
        // Only the first half has barriers, and only the second may return divergently.
        if self.percent(60) && may_wait {
            self.size_limit = self.rng.u32(5..35);
            self.statements_to_limit(Flow::function(true));
            self.line("absorb_tallies();");
        }
        self.size_limit = self.size + self.rng.u32(5..35);
        self.statements_to_limit(Flow::function(false));
        // The output buffer speaks for itself.
        self.scope.retain(|variable| !variable.name.starts_with("output."));
        self.absorb_variables(0);
        self.return_statement();
        self.line("}");
    }

    pub fn scalar(&mut self) -> Scalar {
        use Scalar::{Bool, F16, F32, I32, U32};
        match self.flavour {
            Flavour::Integer => self.pick(&[Bool, U32, U32, U32, I32, I32]),
            Flavour::Everything => self.pick(&[Bool, U32, U32, I32, F32, F32, F32, F16]),
        }
    }

    pub fn vector_type(&mut self) -> Type {
        Type::Vector(self.scalar(), self.pick(&[1, 1, 1, 1, 1, 2, 3, 4]))
    }

    /// A type that an expression can have.
    pub fn value_type(&mut self) -> Type {
        match self.rng.u32(..100) {
            ..15 => self.pick(&self.aggregates.clone()),
            15..21 if self.flavour == Flavour::Everything => {
                Type::Matrix(self.rng.u32(2..5), self.rng.u32(2..5))
            }
            _ => self.vector_type(),
        }
    }

    /// A value's type, or a large array.
    pub fn variable_type(&mut self) -> Type {
        if self.percent(8) {
            Type::Vector(self.scalar(), self.pick(&[1, 1, 2])).array(self.pick(&[17, 40, 70]))
        } else {
            self.value_type()
        }
    }

    /// Random bits, with small numbers and edge cases over-represented.
    pub fn word(&mut self) -> u32 {
        match self.rng.u32(..10) {
            0 => self.pick(&[0, 1, u32::MAX, 1 << 31, (1 << 31) - 1, 0xffff, 32]),
            1 => 1 << self.rng.u32(..32),
            2..5 => self.rng.u32(..12),
            _ => self.rng.u32(..),
        }
    }

    pub fn declare(&mut self, name: impl Into<String>, ty: Type, access: Access, uniform: bool) {
        self.scope.push(Variable { name: name.into(), ty, access, uniform });
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}_{}", self.names)
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(..100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Appends a line, indented by the braces that are open.
    pub fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.indent -= usize::from(text.starts_with('}'));
        self.source += &format!("{}{text}\n", "    ".repeat(self.indent));
        self.indent += usize::from(text.ends_with('{'));
    }
}
