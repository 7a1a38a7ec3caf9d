//! Orders moves that must seem to happen at once.

use rustc_hash::FxHashMap;

use crate::x86::mir::Location::{self, Register, Spill};

/// Where a move can park a value.
#[derive(Clone, Copy)]
pub(super) struct Spare {
    /// A register that holds nothing, if there is one.
    pub free: Option<u8>,
    /// Any register, to borrow.
    pub borrowed: u8,
    pub slots: [i32; 2],
}

/// Takes `(to, from)` pairs with distinct `to`, and emits them with a register in each.
pub(super) fn sequence(
    mut pending: Vec<(Location, Location)>,
    spare: Spare,
    mut emit: impl FnMut(Location, Location),
) {
    // A move from slot to slot needs a register. A borrowed one is given back when a move names it.
    let (through, saved) = (Register(spare.free.unwrap_or(spare.borrowed)), Spill(spare.slots[0]));
    let mut is_borrowed = false;
    let mut copy = |to, from| {
        let in_memory = matches!((to, from), (Spill(_), Spill(_)));
        if in_memory && spare.free.is_none() && !std::mem::replace(&mut is_borrowed, true) {
            emit(saved, through);
        } else if [to, from].contains(&through) && std::mem::take(&mut is_borrowed) {
            emit(through, saved);
        }
        if in_memory {
            emit(through, from);
        }
        emit(to, if in_memory { through } else { from });
    };
    pending.retain(|(to, from)| to != from);
    let in_registers = pending.iter().all(|&(to, _)| matches!(to, Register(_)));
    let parking = spare.free.filter(|_| in_registers).map_or(Spill(spare.slots[1]), Register);
    let mut sources: FxHashMap<Location, Location> = pending.iter().copied().collect();
    let mut readers = FxHashMap::<Location, u32>::default();
    pending.iter().for_each(|&(_, from)| *readers.entry(from).or_default() += 1);
    for only_cycles_left in [false, true] {
        for &(mut to, from) in &pending {
            // Parking one value opens a cycle.
            if only_cycles_left && let Some(source) = sources.get_mut(&to) {
                copy(parking, from);
                (*source, to) = (parking, from);
                readers.remove(&from);
            }
            // Each move may be the last to read the place that another is waiting to write.
            while readers.get(&to).is_none_or(|&count| count == 0)
                && let Some(from) = sources.remove(&to)
            {
                copy(to, from);
                readers.entry(from).and_modify(|count| *count -= 1);
                to = from;
            }
        }
    }
    if is_borrowed {
        emit(through, saved);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn any_set_of_moves_arrives() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let places: Vec<Location> = (0..4).map(Register).chain((0..4).map(Spill)).collect();
            let moves = places.iter().map(|&to| (to, places[random.usize(..places.len())]));
            let moves: Vec<_> = moves.collect();
            let spare = Spare { free: random.bool().then_some(9), borrowed: 0, slots: [8, 9] };
            let mut contents: HashMap<_, _> = places.iter().map(|&place| (place, place)).collect();
            sequence(moves.clone(), spare, |to, from| {
                assert!(matches!(to, Register(_)) || matches!(from, Register(_)));
                contents.insert(to, contents[&from]);
            });
            assert!(moves.iter().all(|(to, from)| contents[to] == *from), "{moves:?}");
        }
    }
}
