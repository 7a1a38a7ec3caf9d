//! Statements that don't branch.

use super::control_flow::Flow;
use super::program::{Access, Flavour, Function, Generator};
use super::types::{BOOL, Scalar, Type, U32};

/// The most statements that one call site may execute, over all iterations of its loops.
const MAX_CALL_STEPS: u32 = 400;

/// Row `n` of a `tallies` array only ever sees operation `n`, so the order cannot matter.
const ATOMIC_OPERATIONS: [&str; 7] = ["Add", "Sub", "Min", "Max", "And", "Or", "Xor"];

#[rustfmt::skip]
const SUBGROUP_OPERATIONS: &[&str] = &[
    "subgroupAdd({T})", "subgroupMul({T})", "subgroupMin({T})", "subgroupMax({T})",
    "subgroupExclusiveAdd({T})", "subgroupInclusiveAdd({T})", "subgroupInclusiveMul({T})",
    "subgroupBroadcastFirst({T})", "subgroupBroadcast({T}, 2u)", "subgroupShuffle({T}, {u1} % 4u)",
    "subgroupShuffleXor({T}, 1u)", "subgroupShuffleUp({T}, 1u)", "subgroupShuffleDown({T}, 2u)",
    "quadBroadcast({T}, 3u)", "quadSwapX({T})", "quadSwapY({T})", "quadSwapDiagonal({T})",
    "{type}(subgroupXor({u}))", "{type}({unsigned}(subgroupBallot({b1}).x))",
    "select({T}, {T}, subgroupAny({b1}))", "select({T}, {T}, subgroupAll({b1}))",
];

impl Generator {
    /// Part of a function's body. It opens with variables for branches and loops to carry.
    pub fn statements_to_limit(&mut self, flow: Flow) {
        for _ in 0..self.rng.u32(1..5) {
            let ty = self.variable_type();
            self.local_variable(ty);
        }
        while self.size < self.size_limit {
            self.statement(flow);
        }
    }

    pub fn statement(&mut self, flow: Flow) {
        self.size += 1;
        self.steps += flow.repeats;
        let may_nest = flow.depth < 4 && self.size < self.size_limit;
        match self.rng.u32(..100) {
            ..14 if may_nest => self.if_statement(flow),
            14..18 if may_nest => self.switch_statement(flow),
            18..30 if may_nest && flow.repeats <= 25 => self.loop_statement(flow),
            30..40 => self.call(flow),
            40..50 if flow.converged => self.barrier(),
            50..55 if self.flavour == Flavour::Everything => self.subgroup_operation(),
            55..59 => self.atomic(),
            59..61 => self.pointer(),
            61 => self.group_store(),
            62 if flow.depth < 2 => self.crowd(),
            63..78 => self.declaration(flow),
            _ => self.assignment(flow),
        }
    }

    /// Often a uniform one, which turns varying when stored in divergent control flow.
    fn value(&mut self, ty: &Type) -> String {
        let (uniform, depth) = (self.percent(15), self.pick(&[0, 1, 1, 2, 2, 3]));
        self.uniformly(uniform, |this| this.expression(ty, depth))
    }

    fn bind(&mut self, ty: Type, value: &str, uniform: bool) -> String {
        let name = self.fresh("v");
        self.line(format!("let {name} = {value};"));
        self.declare(&name, ty, Access::ReadOnly, uniform);
        name
    }

    fn declaration(&mut self, flow: Flow) {
        let ty = if flow.repeats == 1 { self.variable_type() } else { self.value_type() };
        let uniform = self.percent(20);
        self.uniformly(uniform, |this| {
            if ty.is_large() || this.percent(65) {
                this.local_variable(ty);
            } else {
                let value = this.value(&ty);
                this.bind(ty, &value, uniform);
            }
        });
    }

    fn local_variable(&mut self, ty: Type) -> String {
        let name = self.fresh("v");
        if ty.is_large()
            && let Some((element, length)) = ty.elements()
        {
            self.line(format!("var {name}: {ty};"));
            let first = self.rng.u32(..3);
            self.line(format!("for (var i = {first}u; i < {length}u; i++) {{"));
            let value = self.expression(&element, 0);
            let other = self.fill("{type}({unsigned}(input[i]))", &element, 0);
            self.line(format!("{name}[i] = select({value}, {other}, i % 3u != 0u);"));
            self.line("}");
            self.steps += length;
        } else {
            let value = match self.rng.u32(..10) {
                0 => String::new(),
                1 => format!(" = {}", self.literal(&ty)),
                _ => format!(" = {}", self.value(&ty)),
            };
            self.line(format!("var {name}: {ty}{value};"));
        }
        self.declare(&name, ty, Access::Passable, self.uniform_only);
        name
    }

    /// More values than there are registers, all live to the end of the block.
    fn crowd(&mut self) {
        for _ in 0..self.rng.u32(17..40) {
            let ty = Type::Vector(self.scalar(), 1);
            let value = self.expression(&ty, 1);
            self.bind(ty, &value, false);
        }
    }

    /// The type of the whole of `ty`, or of some part of it.
    fn some_part(&mut self, ty: &Type) -> Type {
        let parts = ty.parts();
        if parts.is_empty() || !ty.is_large() && self.percent(40) {
            return ty.clone();
        }
        let part = self.pick(&parts);
        self.some_part(&part)
    }

    fn assignment(&mut self, flow: Flow) {
        let locals_only = self.percent(55);
        let target = self.variable(|variable| match variable.access {
            Access::ReadOnly => false,
            Access::Writable => !locals_only,
            Access::Passable => flow.converged || !variable.uniform,
        });
        let Some(target) = target else { return };
        let ty = self.some_part(&target.ty);
        let operator = match ty {
            Type::Vector(Scalar::U32 | Scalar::I32, _) => {
                self.pick(&["=", "=", "=", "+=", "+=", "-=", "*=", "^=", "|="])
            }
            Type::Vector(Scalar::F32 | Scalar::F16, _) => self.pick(&["=", "=", "+=", "-=", "*="]),
            _ => "=",
        };
        self.uniformly(target.uniform, |this| {
            let place = this.path(target.name, &target.ty, &ty);
            let value = if this.percent(8) { this.literal(&ty) } else { this.value(&ty) };
            this.line(format!("{place} {operator} {value};"));
        });
    }

    /// A store to a uniform address, by one invocation.
    fn group_store(&mut self) {
        let value = self.value(&U32);
        self.line("if lane == WORKGROUP_SIZE - 1u {");
        self.line(format!("output.group_words[group] += {value};"));
        self.line("}");
    }

    /// Names an element through a pointer, whose index is then fixed.
    fn pointer(&mut self) {
        let Some(array) = self.variable(|v| {
            v.access != Access::ReadOnly && !v.uniform && matches!(v.ty, Type::Array(..))
        }) else {
            return;
        };
        let (name, element) = (self.fresh("p"), self.pick(&array.ty.parts()));
        let place = self.path(array.name, &array.ty, &element);
        self.line(format!("let {name} = &{place};"));
        // naga's SPIR-V back end panics on such a pointer as an argument, so lavapipe gets none.
        let access = if self.flavour == Flavour::Integer { Access::Writable } else { array.access };
        self.declare(format!("(*{name})"), element, access, false);
    }

    fn call(&mut self, flow: Flow) {
        let mut callable = self.functions.clone();
        callable.retain(|function| {
            (flow.converged || !function.converged)
                && function.steps * flow.repeats <= MAX_CALL_STEPS
        });
        let Some(function) = self.rng.choice(callable) else { return self.assignment(flow) };
        self.size += function.size;
        self.steps += function.steps * flow.repeats;

        let call = format!("{}({})", function.name, self.arguments(&function));
        if !function.converged && self.percent(25) {
            // Whether the call's side effects happen shows whether the operator short-circuits.
            let (left, operator) = (self.expression(&BOOL, 1), self.pick(&["&&", "||"]));
            let word = first_word(call, &function.result);
            self.bind(BOOL, &format!("{left} {operator} ({word} % 2u == 0u)"), false);
        } else {
            self.bind(function.result, &call, false);
        }
    }

    fn arguments(&mut self, function: &Function) -> String {
        let arguments = function.parameters.iter().map(|parameter| {
            let ty = &parameter.ty;
            if parameter.access == Access::ReadOnly {
                return self.uniformly(parameter.uniform, |this| this.expression(ty, 1));
            }
            let local =
                self.variable(|v| v.access == Access::Passable && !v.uniform && v.ty == *ty);
            format!(
                "&{}",
                local.map_or_else(|| self.local_variable(ty.clone()), |local| local.name)
            )
        });
        arguments.collect::<Vec<_>>().join(", ")
    }

    fn barrier(&mut self) {
        let (barrier, place) = match self.rng.u32(..10) {
            0 => return self.line("workgroupBarrier();"),
            1 => return self.line("absorb_tallies();"),
            2 | 3 => {
                let index = self.uniformly(true, |this| this.expression(&U32, 0));
                let load = format!("workgroupUniformLoad(&tile[{index} % WORKGROUP_SIZE])");
                self.bind(U32, &load, true);
                return;
            }
            4 | 5 => ("storageBarrier();", "output.mail[id]"),
            6 => ("workgroupBarrier();", "tile[WORKGROUP_SIZE - 1u - lane]"),
            _ => ("workgroupBarrier();", "tile[lane]"),
        };
        let value = self.value(&U32);
        let value = self.bind(U32, &value, false);
        self.line(barrier);
        self.line(format!("{place} = {value};"));
        self.line(barrier);
        let other = self.expression(&U32, 0) + " % WORKGROUP_SIZE";
        let load = format!("tile[{other}] ^ output.mail[group * WORKGROUP_SIZE + {other}]");
        self.bind(U32, &load, false);
    }

    fn atomic(&mut self) {
        let tallies = self.pick(&["tallies", "output.tallies"]);
        let (row, column, value) = (self.rng.usize(..7), self.index(4), self.value(&U32));
        let operation = ATOMIC_OPERATIONS[row];
        self.line(format!("atomic{operation}(&{tallies}[{row}][{column}], {value});"));
    }

    fn subgroup_operation(&mut self) {
        let scalar = self.pick(&[Scalar::U32, Scalar::I32, Scalar::F32]);
        let ty = Type::Vector(scalar, self.pick(&[1, 1, 1, 2]));
        let template = self.pick(SUBGROUP_OPERATIONS);
        let value = self.fill(template, &ty, 1);
        self.bind(ty, &value, false);
    }

    pub fn return_statement(&mut self) {
        if let Some(ty) = self.result.clone() {
            let value = self.value(&ty);
            self.line(format!("return {value};"));
        } else {
            self.line("output.checksums[id] = checksum;");
            self.line("return;");
        }
    }

    /// Adds the variables from `first` on to the checksum. A few are left out, to be dead code.
    pub fn absorb_variables(&mut self, first: usize) {
        for index in first..self.scope.len() {
            let variable = self.scope[index].clone();
            if self.percent(90) {
                self.absorb(&variable.name, &variable.ty);
            }
        }
    }

    fn absorb(&mut self, value: &str, ty: &Type) {
        if ty.is_large()
            && let Some((element, length)) = ty.elements()
        {
            self.line(format!("for (var i = 0u; i < {length}u; i++) {{"));
            self.absorb(&format!("{value}[i]"), &element);
            self.line("}");
            self.steps += length;
        } else {
            self.line(format!("absorb({});", digest(value, ty)));
        }
    }
}

fn word(scalar: &str, ty: &Type) -> String {
    match ty {
        Type::Vector(Scalar::F32 | Scalar::F16, _) => format!("bits(f32({scalar}))"),
        _ => format!("u32({scalar})"),
    }
}

fn first_word(value: String, ty: &Type) -> String {
    match (ty, ty.parts().first()) {
        (Type::Struct(..), Some(member)) => first_word(value + ".m0", member),
        (_, Some(element)) => first_word(value + "[0]", element),
        (_, None) => word(&value, ty),
    }
}

/// One word from all scalars of `value`. Each part has its own odd weight, so that a swap shows.
fn digest(value: &str, ty: &Type) -> String {
    let parts = ty.parts();
    if parts.is_empty() {
        return word(value, ty);
    }
    let terms = parts.iter().enumerate().map(|(index, part)| {
        let value = match ty {
            Type::Struct(..) => format!("{value}.m{index}"),
            _ => format!("{value}[{index}]"),
        };
        format!("{} * {}u", digest(&value, part), 2 * index + 3)
    });
    format!("({})", terms.collect::<Vec<_>>().join(" + "))
}
