//! Random control flow around variables, on each target against the interpreter. Values are
//! uniform, affine and varying by turns, and most variables are used in only a part of a function.

use fastrand::Rng;

use crate::run::compare;

const LANES: usize = 16;
const VARIABLES: u32 = 12;
/// Each store has a row of its own, until they run out.
const ROWS: usize = 64;

struct Generator {
    random: Rng,
    lines: Vec<String>,
    /// The labels of the open scopes.
    exits: Vec<String>,
}

impl Generator {
    /// Defines `name`, from a variable near `near` or from something else.
    fn operand(&mut self, name: &str, near: u32) {
        let source = match self.random.u8(..10) {
            0 => "lane".into(),
            1 => "load p 0 true".into(),
            2 | 3 => format!("const {}", self.random.u32(..8)),
            _ => format!("get x{}", self.variable(near)),
        };
        self.lines.push(format!("{name}: i32 = {source}"));
    }

    fn variable(&mut self, near: u32) -> u32 {
        (near + self.random.u32(..2)) % VARIABLES
    }

    fn statement(&mut self, depth: u32, near: u32) {
        let id = self.lines.len();
        self.operand("a", near);
        self.operand("b", near);
        match self.random.u8(..if depth == 0 { 5 } else { 10 }) {
            0..3 => {
                let op = self.random.choice(["add", "add", "sub", "mul", "and", "shr"]).unwrap();
                let variable = self.variable(near);
                self.lines.push(format!("c: i32 = {op} a b\nset x{variable} c"));
            }
            3 | 4 => {
                let row = 4 * LANES * (1 + id % ROWS);
                self.lines.push(format!("store p {row} true a stride=4"));
            }
            5 | 6 => {
                self.lines.push("c: bool = ult a b\nif c {".into());
                self.statements(depth - 1, near);
                let outwards = self.random.usize(..self.exits.len()).min(self.random.usize(..3));
                let exit = &self.exits[self.exits.len() - 1 - outwards];
                self.lines.push(format!("jump {exit}\n}}"));
            }
            7 | 8 => self.scope(id, |this| {
                this.statements(depth - 1, near);
                this.lines.push(format!("jump end{id}"));
            }),
            _ => self.scope(id, |this| {
                this.lines.push(format!("loop head{id} i{id}: i32 = 0 {{\npoll"));
                this.lines.push(format!("c: bool = eq i{id} 3\nif c {{\njump end{id}\n}}"));
                this.statements(depth - 1, near);
                this.lines.push(format!("c: i32 = add i{id} 1\njump head{id} c\n}}"));
            }),
        }
    }

    fn scope(&mut self, id: usize, body: impl FnOnce(&mut Self)) {
        self.lines.push(format!("scope end{id} {{"));
        self.exits.push(format!("end{id}"));
        body(self);
        self.exits.pop();
        self.lines.push("}".into());
    }

    fn statements(&mut self, depth: u32, near: u32) {
        let near = near + self.random.u32(..3);
        (0..self.random.u8(2..6)).for_each(|_| self.statement(depth, near));
    }
}

#[test]
fn random_functions() {
    for seed in 0..400 {
        let mut lines = vec![format!("function seed{seed} lanes {LANES} {{\np: i64 = arg")];
        lines.extend((0..VARIABLES).map(|index| format!("x{index}: i32 = declare {index}")));
        let mut generator =
            Generator { random: Rng::with_seed(seed), lines, exits: vec!["L0".into()] };
        generator.statements(4, 0);
        let inputs = [2, 7].map(|word| vec![word; LANES * (1 + ROWS)]);
        compare(&(generator.lines.join("\n") + "\njump L0\n}"), inputs);
    }
}
