//! Takes private arrays out of memory: into a table that all lanes share if they only ever hold
//! constants, and into variables if they are tiny or every index is a constant.

use rustc_hash::FxHashMap;

use crate::{
    build::rewrite::map_insts,
    dsl::{Bool, Ptr, Scalar, Uint, Var},
    ir::{Function, Node, Op, Region, Value},
};

/// Up to this many words, selecting among variables beats a gather or a scatter.
const MAX_SELECTED: u32 = 16;
/// Beyond this many, variables would only be spilled.
const MAX_VARIABLES: u32 = 256;

struct Uses {
    /// The depth of the declaring region, until the first read.
    initializing_at: Option<usize>,
    /// The contents, while all writes are constants that come before any read.
    table: Option<Vec<u32>>,
    constant_indices: bool,
}

enum Home {
    Table(Ptr),
    Variables(Vec<Var<Uint>>),
}

pub(super) fn run(function: Function) -> Function {
    let mut uses = FxHashMap::default();
    survey(&function, &function.body, 0, &mut uses);
    let mut homes = FxHashMap::default();
    map_insts(&function, function.header(), |value, args| {
        let inst = &function[value];
        if let Op::Array(words) = inst.op {
            let Uses { table, constant_indices, .. } = &uses[&value];
            let limit = if *constant_indices { MAX_VARIABLES } else { MAX_SELECTED };
            let home = match table {
                Some(table) if !constant_indices || words > limit => Home::Table(Ptr::data(table)),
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
        let known = function.constant(inst.args[1]);
        let candidates = (0..)
            .zip(variables)
            .filter(|(at, _)| known.is_none_or(|known| known == u64::from(*at)));
        let read = candidates.fold(Uint::from(0), |other, (at, variable): (u32, _)| {
            if let Some(word) = written {
                variable.update(|old| (mask & index.eq(at)).select(word, old));
            }
            index.eq(at).select(variable.get(), other)
        });
        Some(mask.select(read, 0).value())
    })
}

fn survey(function: &Function, region: &Region, depth: usize, all: &mut FxHashMap<Value, Uses>) {
    for node in &region.nodes {
        let value = match node {
            Node::Inst(value) => *value,
            Node::If(_, body) | Node::Scope(_, body) => {
                survey(function, body, depth + 1, all);
                continue;
            }
        };
        let inst = &function[value];
        if let Op::Array(words) = inst.op {
            let table = Some(vec![0; words as usize]);
            all.insert(value, Uses { initializing_at: Some(depth), table, constant_indices: true });
        } else if let Some(uses) = inst.args.first().and_then(|array| all.get_mut(array)) {
            let constant = |index: usize| function.constant(inst.args[index]);
            uses.constant_indices &= constant(1).is_some();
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
        survey(function, body, depth + 1, all);
    }
}
