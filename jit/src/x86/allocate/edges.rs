//! Chooses where values are at the start of a block, and moves them there on the way in.

use super::{
    Allocator, BANKS, FREE, Registers,
    liveness::{self, Loop},
    moves::{self, Spare},
};
use crate::x86::mir::{Bank, Exit, Inst, Location};

/// When a loop's invariants don't all fit, so many registers are left to load them into.
const FOR_RELOADS: u32 = 2;

impl Allocator<'_> {
    /// Starts a block that jumps lead to.
    pub(super) fn join(&mut self, block: usize, header: Option<&Loop>) {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        let (first, registers) = arrivals[0];
        self.restore(&registers);
        // A value keeps its register only if no path has to load it.
        for (bank, register, value) in self.occupants() {
            if !arrivals[1..].iter().all(|(_, other)| other[bank as usize].contains(&value)) {
                self.evict(bank, register);
            }
        }
        if let Some(header) = header {
            self.choose_invariants(header);
        }
        let earliest = liveness::span(self.program, first).1;
        for (&param, arg) in self.program.blocks[block].params.iter().zip(self.arguments(first)) {
            let bank = param.view.bank();
            let incoming = registers[bank as usize].iter().position(|&value| value == arg.index);
            let needed_at = self.liveness.next_use(param.index, self.position);
            let register =
                self.free_register(bank, incoming.map(|register| register as u8)).or_else(|| {
                    let (victim, victim_needed_at) = self.least_urgent(bank)?;
                    (victim_needed_at > needed_at).then(|| self.evict(bank, victim))
                });
            match register {
                Some(register) => {
                    self.define(param.index, bank, register);
                    self.pinned[bank as usize] |= 1 << register;
                }
                None => self.give_slot(param.index, bank, earliest),
            }
        }
        self.pinned = [0; 3];
        self.entries[block] = Some(Box::new(self.registers));
        arrivals.iter().for_each(|(from, registers)| self.connect(*from, registers, block));
    }

    /// Of the values from outside a loop, keeps as many as its own leave room for: first those that
    /// it uses. Any more would be evicted inside it, and loaded again for each iteration.
    fn choose_invariants(&mut self, header: &Loop) {
        for bank in BANKS {
            let used = header
                .invariants
                .iter()
                .copied()
                .filter(|&value| self.program.banks[value as usize] == bank);
            let mut wanted: Vec<u32> = used.collect();
            let room = self.usable[bank as usize]
                .count_ones()
                .saturating_sub(header.pressure[bank as usize]);
            let room =
                if wanted.len() as u32 > room { room.saturating_sub(FOR_RELOADS) } else { room };
            wanted.truncate(room as usize);
            let resident = self.registers[bank as usize];
            let passing: Vec<u32> = resident
                .into_iter()
                .filter(|value| *value != FREE && !wanted.contains(value))
                .collect();
            for &value in passing.iter().skip(room as usize - wanted.len()) {
                self.evict(bank, self.values[value as usize].register.expect("it is resident"));
            }
            for value in wanted {
                if let (None, Some(register)) =
                    (self.values[value as usize].register, self.free_register(bank, None))
                {
                    self.occupy(value, bank, register);
                }
            }
        }
    }

    fn arguments(&self, block: usize) -> Vec<crate::x86::mir::Virtual> {
        match &self.program.blocks[block].exit {
            Exit::Jump(_, args) => args.clone(),
            _ => Vec::new(),
        }
    }

    /// Ends block `from`, which leaves `before`, with the moves that block `to` needs.
    pub(super) fn connect(&mut self, from: usize, before: &Registers, to: usize) {
        let (params, args) = (&self.program.blocks[to].params, self.arguments(from));
        let after = **self.entries[to].as_ref().expect("the block has been started");
        for bank in BANKS {
            let (before, after) = (&before[bank as usize], &after[bank as usize]);
            let place = |registers: &[u32; 32], value: u32| match registers
                .iter()
                .position(|&held| held == value)
            {
                Some(register) => Location::Register(register as u8),
                None => Location::Spill(self.values[value as usize].slot.expect("it was evicted")),
            };
            let passed = params.iter().zip(&args).filter(|(param, _)| param.view.bank() == bank);
            let mut pending: Vec<_> = passed
                .map(|(param, arg)| (place(after, param.index), place(before, arg.index)))
                .collect();
            let kept = (0..).zip(after).filter(|&(register, &value)| {
                value != FREE && before[usize::from(register)] != value
            });
            let kept = kept.map(|(register, &value)| (Location::Register(register), value));
            let is_param = |value: u32| params.iter().any(|param| param.index == value);
            pending.extend(
                kept.filter(|&(_, value)| !is_param(value))
                    .map(|(register, value)| (register, place(before, value))),
            );
            if pending.iter().all(|(to, from)| to == from) {
                continue;
            }
            let mut usable =
                (0..32u8).filter(|register| self.usable[bank as usize] >> register & 1 == 1);
            let borrowed = usable.clone().next().expect("every bank has registers");
            let free = usable.find(|&register| {
                [before, after].iter().all(|side| side[usize::from(register)] == FREE)
            });
            let (isa, out) = (self.isa, &mut self.out[from].exit_moves);
            moves::sequence(
                pending,
                Spare { free, borrowed, slots: self.spare_slots },
                |to, from| out.push(Inst::copy(bank, isa, to, from)),
            );
        }
    }

    fn occupants(&self) -> Vec<(Bank, u8, u32)> {
        let all = BANKS.into_iter().flat_map(|bank| {
            (0..)
                .zip(self.registers[bank as usize])
                .map(move |(register, value)| (bank, register, value))
        });
        all.filter(|&(.., value)| value != FREE).collect()
    }

    /// Goes on from a state that an earlier block left, less what has died since.
    pub(super) fn restore(&mut self, registers: &Registers) {
        self.occupants().into_iter().for_each(|(bank, register, _)| self.vacate(bank, register));
        for bank in BANKS {
            for (register, &value) in (0..).zip(&registers[bank as usize]) {
                if value != FREE && self.liveness.lives[value as usize].end > self.position {
                    self.occupy(value, bank, register);
                }
            }
        }
    }
}
