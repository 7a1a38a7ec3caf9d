//! Finds an equal instruction that is still visible.
//!
//! An instruction is listed under its newest argument, which is nearly always in the cache and has
//! few users. A hash table of them all would not be, in a long shader. It takes only the rest.

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use super::Builder;
use crate::ir::{Op, Type, Value};

/// The longest list.
const LISTED: usize = 4;

pub(super) type Table = FxHashMap<(Op, Type, [Value; 3]), Value>;

#[derive(Clone, Copy, Default)]
pub(super) struct Users {
    /// The last instruction to be listed under this value.
    last: PackedOption<Value>,
    /// The one before this instruction, in the list that it is in.
    earlier: PackedOption<Value>,
}

impl Builder {
    /// `op(args)`, placed at `depth` if it is new.
    pub(super) fn number(&mut self, op: Op, ty: Type, args: &[Value], depth: u32) -> Value {
        if let Some(&newest) = args.iter().max() {
            let last = self.facts[newest].users.last;
            let (mut next, mut listed) = (last, 0);
            while let Some(user) = next.expand() {
                let inst = &self.function[user];
                if inst.op == op && inst.ty == ty && *inst.args == *args && self.is_visible(user) {
                    return user;
                }
                (next, listed) = (self.facts[user].users.earlier, listed + 1);
            }
            if listed < LISTED {
                let value = self.place(op, ty, args, depth);
                self.facts[value].users.earlier = last;
                self.facts[newest].users.last = value.into();
                return value;
            }
        }
        let key = (op, ty, std::array::from_fn(|at| args.get(at).copied().unwrap_or_default()));
        match self.numbering.get(&key) {
            Some(&value) if self.is_visible(value) => value,
            _ => {
                let value = self.place(op, ty, args, depth);
                self.numbering.insert(key, value);
                value
            }
        }
    }
}
