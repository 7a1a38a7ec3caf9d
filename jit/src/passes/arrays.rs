//! Takes private arrays out of memory: into a table that all lanes share if they only ever hold
//! constants, and into variables if every index is a constant, or if they are tiny and an index
//! differs between lanes. One that doesn't is a plain vector move, which is quicker than selecting.

use rustc_hash::FxHashMap;

use crate::{
    build::rewrite::map_insts,
    dsl::{Bool, Ptr, Scalar, Uint, Var},
    ir::{Function, Node, Op, Region, Value},
    vectorize::Classes,
};

/// Up to this many words, selecting among variables beats a gather or a scatter.
const MAX_SELECTED: u32 = 16;
/// Beyond this many, variables would only be spilled.
pub(super) const MAX_VARIABLES: u32 = 256;

struct Uses {
    /// The depth of the declaring region, until the first read.
    initializing_at: Option<usize>,
    /// The contents, while all writes are constants that come before any read.
    table: Option<Vec<u32>>,
    indices: Indices,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Indices {
    Constant,
    Uniform,
    Varying,
}

enum Home {
    Table(Ptr),
    Variables(Vec<Var<Uint>>),
}

pub(super) fn run(function: Function) -> Function {
    let mut uses = FxHashMap::default();
    survey(&function, &Classes::new(&function), &function.body, 0, &mut uses);
    let mut homes = FxHashMap::default();
    map_insts(&function, function.header(), |value, args| {
        let inst = &function[value];
        if let Op::Array(words) = inst.op {
            let Uses { table, indices, .. } = &uses[&value];
            let limit = match indices {
                Indices::Constant => MAX_VARIABLES,
                Indices::Uniform => 0,
                Indices::Varying => MAX_SELECTED,
            };
            let home = match table {
                Some(table) if *indices != Indices::Constant || words > limit => {
                    Home::Table(Ptr::data(table))
                }
                _ if words > limit => return None,
                _ => Home::Variables((0..words).map(|_| Var::new(Uint::undefined())).collect()),
            };
            homes.insert(value, home);
            return Some(Uint::undefined().value());
        }
        let home = homes.get(inst.args.first()?)?;
        let (index, mask) = (Uint::wrap(args[1]), Bool::wrap(args[2]));
        let written = args.get(3).map(|&word| Uint::wrap(word));
        let variables = match home {
            Home::Variables(variables) => variables,
            Home::Table(table) => {
                let read = || table.at(index * 4).masked(mask).constant().load();
                return Some(written.unwrap_or_else(read).value());
            }
        };
        let (known, bits) = known_bits(&function, inst.args[1]);
        let candidates = (0..).zip(variables).filter(|(at, _)| (at ^ bits) & known == 0);
        let read = candidates.fold(Uint::from(0), |other, (at, variable): (u32, _)| {
            if let Some(word) = written {
                variable.update(|old| (mask & index.eq(at)).select(word, old));
            }
            index.eq(at).select(variable.get(), other)
        });
        Some(mask.select(read, 0).value())
    })
}

/// Which bits of an index are known, and what they are. In an array of vectors, the lowest are.
fn known_bits(function: &Function, index: Value) -> (u32, u32) {
    let inst = &function[index];
    let low_bits_of = |value: Value| match (function[value].op, &function[value].args[..]) {
        (Op::Shl, &[_, count]) => {
            function.constant(count).map_or(0, |count| (1 << (count & 31)) - 1)
        }
        _ => 0,
    };
    match (inst.op, inst.args.get(1).and_then(|&arg| function.constant(arg))) {
        (Op::Const(bits), _) => (u32::MAX, bits as u32),
        (Op::Add, Some(bits)) => (low_bits_of(inst.args[0]), bits as u32),
        _ => (low_bits_of(index), 0),
    }
}

fn survey(
    function: &Function,
    classes: &Classes,
    region: &Region,
    depth: usize,
    all: &mut FxHashMap<Value, Uses>,
) {
    for node in &region.nodes {
        let value = match node {
            Node::Inst(value) => *value,
            Node::If(_, body) | Node::Scope(_, body) => {
                survey(function, classes, body, depth + 1, all);
                continue;
            }
        };
        let inst = &function[value];
        if let Op::Array(words) = inst.op {
            let table = Some(vec![0; words as usize]);
            all.insert(
                value,
                Uses { initializing_at: Some(depth), table, indices: Indices::Constant },
            );
        } else if let Some(uses) = inst.args.first().and_then(|array| all.get_mut(array)) {
            let constant = |index: usize| function.constant(inst.args[index]);
            uses.indices = uses.indices.max(match constant(1) {
                Some(_) => Indices::Constant,
                None if classes.is_uniform(inst.args[1]) => Indices::Uniform,
                None => Indices::Varying,
            });
            if inst.op == Op::Read {
                uses.initializing_at = None;
            } else if let (Some(table), Some(index), Some(1), Some(word)) =
                (&mut uses.table, constant(1), constant(2), constant(3))
                && uses.initializing_at == Some(depth)
            {
                table[index as usize] = word as u32;
            } else {
                uses.table = None;
            }
        }
    }
    if let Some(body) = &region.end.body {
        survey(function, classes, body, depth + 1, all);
    }
}
