//! Each operation on each target against the interpreter, whatever its operands are held in.

use std::{fmt::Write, iter::repeat};

use fastrand::Rng;
use softlane_jit::ir::Function;

use crate::run::compare;

/// Names, the types of their operands, and the type of their result.
type Family = (&'static str, &'static [&'static str], &'static str);

const INTEGERS: &[Family] = &[
    ("add sub mul mulhigh udiv and or xor shl shr sar", &["i32", "i32"], "i32"),
    ("min max umin umax mul16 mulhigh16 dot16", &["i32", "i32"], "i32"),
    ("eq ne lt le ult ule", &["i32", "i32"], "bool"),
];
const FLOATS: &[Family] = &[
    ("fadd fsub fmul fdiv fmin fmax", &["f32", "f32"], "f32"),
    ("fma fms fnma", &["f32", "f32", "f32"], "f32"),
    ("neg abs sqrt floor ceil trunc round", &["f32"], "f32"),
    ("feq fne flt fle fnotlt fnotle", &["f32", "f32"], "bool"),
];
const CONVERSIONS: &[Family] = &[
    ("tofloat utofloat fromhalf bitcast", &["i32"], "f32"),
    ("trunctoint roundtoint tohalf bitcast", &["f32"], "i32"),
];
const LOGIC: &[Family] = &[
    ("and andnot or xor", &["bool", "bool"], "bool"),
    ("not", &["bool"], "bool"),
    ("select", &["bool", "bool", "bool"], "bool"),
    ("select", &["bool", "i32", "i32"], "i32"),
    ("select", &["bool", "f32", "f32"], "f32"),
];
const WIDE: &[Family] = &[
    ("add sub mul and or xor shl shr", &["i64", "i64"], "i64"),
    ("eq ne", &["i64", "i64"], "bool"),
    ("narrow lowestbit", &["i64"], "i32"),
    ("widen", &["i32"], "i64"),
    ("select", &["bool", "i64", "i64"], "i64"),
];
const ACROSS_LANES: &[Family] = &[
    ("any", &["bool"], "bool"),
    ("ballot", &["bool"], "i64"),
    ("lanebit", &["i64"], "bool"),
    ("first quad:0x1b quad:0xb1 quad:0xaa quad:0x50", &["i32"], "i32"),
    ("quad:0x4e quad:0x00", &["f32"], "f32"),
];

#[rustfmt::skip]
const INTEGER_EDGES: &[u32] = &[
    0, 1, 2, 3, 7, 31, 32, 33, 64, 0x3ff, 0x7c00, 0x7fff, 0x8000, 0xffff, 0x1_0000, 0x100_0001,
    0x7fff_ffff, 0x8000_0000, 0x8000_0001, 0x8000_8000, 0xffff_ff7f, 0xffff_fffe, 0xffff_ffff,
];
/// Among them are ties, denormals, and the limits of `i32` and of half precision.
#[rustfmt::skip]
const FLOAT_EDGES: &[f32] = &[
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, 4.0, 0.499_999_97, 1.000_000_1, 8_388_607.5,
    2_147_483_648.0, -2_147_483_648.0, 65_519.0, 65_520.0, 2.980_232_2e-8, 1e-45,
    f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN,
];
const RANDOM_CASES: usize = 256;

fn edges(ty: &str) -> Vec<u32> {
    match ty {
        "bool" => vec![0, 1],
        "f32" => FLOAT_EDGES.iter().map(|edge| edge.to_bits()).collect(),
        _ => INTEGER_EDGES.into(),
    }
}

fn random_word(ty: &str, random: &mut Rng) -> u32 {
    match ty {
        "bool" => random.u32(..2),
        "f32" if random.bool() => (random.f32() * 16.0 - 8.0).to_bits(),
        "f32" => random.u32(..),
        _ => random.u32(..) >> (random.u32(..32) * random.u32(..2)),
    }
}

/// Every pair of edge values for the first two operands, and then random values.
fn cases(types: &[&str], random: &mut Rng) -> Vec<Vec<u32>> {
    let mut cases = vec![Vec::new()];
    for (index, ty) in types.iter().enumerate() {
        let mut extend = |case: Vec<u32>| {
            let mut edges = edges(ty);
            if index == 2 && edges.len() > 2 {
                edges = vec![random.choice(edges).unwrap()];
            }
            edges.into_iter().map(move |edge| [&case[..], &[edge]].concat())
        };
        cases = cases.into_iter().flat_map(&mut extend).collect();
    }
    let mut random_case = |_| types.iter().map(|ty| random_word(ty, random)).collect();
    cases.extend((0..RANDOM_CASES).map(&mut random_case));
    cases
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Varying,
    Uniform,
    /// Uniform, but made from a float, so that it is in a vector register.
    Broadcast,
    Constant(u32),
}

/// A function that works on rows of a word for each lane: one for each operand, and then one for
/// each result.
struct Kernel {
    text: String,
    lanes: usize,
    rows: usize,
}

impl Kernel {
    /// Applies the operation to each list of operands.
    fn new(name: &str, family: &Family, lists: &[Vec<Operand>], lanes: usize) -> Self {
        let text = format!("function {name} lanes {lanes} {{\np: i64 = arg\n");
        let mut kernel = Self { text, lanes, rows: family.1.len() };
        lists.iter().for_each(|operands| kernel.apply(name, family, operands));
        kernel.line("jump L0\n}".into());
        kernel
    }

    /// Runs it with every `step`th case in lane 0, and the cases that follow in the other lanes.
    fn check(&self, types: &[&str], step: usize) {
        let (lanes, cases) = (self.lanes, cases(types, &mut Rng::with_seed(self.lanes as u64)));
        let input = |first: usize| {
            let word =
                |at: usize| cases[(first + at % lanes) % cases.len()].get(at / lanes).copied();
            (0..self.rows * lanes).map(|at| word(at).unwrap_or(0)).collect()
        };
        compare(&self.text, (0..cases.len()).step_by(step).map(input));
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn operand(&mut self, row: usize, ty: &str, operand: Operand) {
        let load = format!("load p {} true", 4 * row * self.lanes);
        let word = match operand {
            Operand::Constant(bits) => return self.line(format!("x{row}: {ty} = const {bits:#x}")),
            _ if ty == "i64" => return self.line(format!("x{row}: i64 = {load} size=8")),
            Operand::Varying => format!("w: i32 = {load} stride=4"),
            Operand::Uniform => format!("w: i32 = {load}"),
            Operand::Broadcast => format!("w: f32 = {load}\nw: i32 = bitcast w"),
        };
        let convert = match ty {
            "bool" => "ne w 0",
            "f32" => "bitcast w",
            _ => "or w 0",
        };
        self.line(format!("{word}\nx{row}: {ty} = {convert}"));
    }

    fn apply(&mut self, name: &str, &(_, types, result): &Family, operands: &[Operand]) {
        (0..types.len()).for_each(|row| self.operand(row, types[row], operands[row]));
        let args = ["x0", "x1", "x2"][..types.len()].join(" ");
        self.line(format!("r: {result} = {} {args}", name.replace(':', " ")));
        // Which NaN comes out is left open.
        let tidy = match (name, result) {
            (_, "f32") => "nan: bool = fne r r\nr: f32 = select nan 12345.0 r",
            ("tohalf", _) => {
                "m: i32 = and r 0x7fff\nnan: bool = lt 0x7c00 m\nr: i32 = select nan -1 r"
            }
            (_, "bool") => "r: i32 = select r 5 9",
            _ => "",
        };
        let shape = if result == "i64" { "size=8" } else { "stride=4" };
        self.line(format!("{tidy}\nstore p {} true r {shape}", 4 * self.rows * self.lanes));
        self.rows += 1;
    }
}

/// Every way for the operands to be held, and every edge value as a constant in each position.
fn operand_lists(name: &str, &(_, types, result): &Family) -> [Vec<Vec<Operand>>; 2] {
    // An `i64` is the same in every lane, and so is what it is made from.
    let may_vary = result != "i64" || name == "ballot";
    let kinds =
        &[Operand::Uniform, Operand::Broadcast, Operand::Varying][..2 + usize::from(may_vary)];
    let combinations = types.iter().fold(vec![Vec::new()], |lists, _| {
        let longer = |&kind| lists.iter().map(move |list| [list, &[kind][..]].concat());
        kinds.iter().flat_map(longer).collect()
    });
    let mut with_constants = Vec::new();
    for (position, ty) in types.iter().enumerate() {
        for (&kind, bits) in kinds.iter().step_by(2).flat_map(|kind| repeat(kind).zip(edges(ty))) {
            let mut operands = vec![kind; types.len()];
            operands[position] = Operand::Constant(bits);
            with_constants.push(operands);
        }
    }
    [combinations, with_constants]
}

fn operations(families: &[Family]) -> impl Iterator<Item = (&str, &Family)> {
    families.iter().flat_map(|family| family.0.split(' ').zip(repeat(family)))
}

fn check_all(families: &[Family]) {
    for (name, family) in operations(families) {
        let [combinations, with_constants] = operand_lists(name, family);
        // Only lane 0 has the uniform operands, so at one width every case gets a turn there.
        for (lanes, step) in [(4, 4), (8, 8), (16, 1), (32, 32), (64, 64)] {
            Kernel::new(name, family, &combinations, lanes).check(family.1, step);
        }
        for lists in with_constants.chunks(48) {
            Kernel::new(name, family, lists, 16).check(family.1, 12);
        }
    }
}

/// A function for each operation, with its operands held in every way.
pub fn samples() -> impl Iterator<Item = Function> {
    let families = [INTEGERS, FLOATS, CONVERSIONS, LOGIC, WIDE, ACROSS_LANES];
    families.into_iter().flat_map(operations).map(|(name, family)| {
        crate::parse_valid(&Kernel::new(name, family, &operand_lists(name, family)[0], 16).text)
    })
}

#[test]
fn integers() {
    check_all(INTEGERS);
}

#[test]
fn floats() {
    check_all(FLOATS);
}

#[test]
fn conversions() {
    check_all(CONVERSIONS);
}

#[test]
fn logic() {
    check_all(LOGIC);
}

#[test]
fn wide_integers() {
    check_all(WIDE);
}

#[test]
fn across_lanes() {
    check_all(ACROSS_LANES);
}
