//! When each virtual register is needed. Positions count instructions and block exits in program
//! order, and a value lives from its definition to its last use, or to the end of any loop that
//! uses it and doesn't define it.

use crate::x86::mir::{Exit, Program, Role, Virtual};

pub(super) const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Life {
    pub start: u32,
    pub end: u32,
    last_written: u32,
    /// Entries of `Liveness::uses`: the first that may still lie ahead, and the last.
    next: u32,
    last: u32,
    /// A value whose register this one would best be in, to save a move.
    pub hint: Option<u32>,
}

#[derive(Default)]
pub(super) struct Loop {
    start: u32,
    end: u32,
    /// What it uses and doesn't define.
    pub invariants: Vec<u32>,
    /// For each bank, the most of its own values that live at once.
    pub pressure: [u32; 3],
}

pub(super) struct Liveness {
    pub lives: Vec<Life>,
    /// A position, and the entry of the same value's next use.
    uses: Vec<(u32, u32)>,
    /// For each block that heads one.
    pub loops: Vec<Option<Loop>>,
}

/// The positions of a block's first instruction and of its exit.
pub(super) fn span(program: &Program, block: usize) -> (u32, u32) {
    let insts = &program.blocks[block].insts;
    ((insts.start + 2 * block + 1) as u32, (insts.end + 2 * block + 1) as u32)
}

impl Liveness {
    pub fn new(program: &Program) -> Self {
        let unused =
            Life { start: 0, end: 0, last_written: 0, next: NEVER, last: NEVER, hint: None };
        let mut this = Self {
            lives: vec![unused; program.banks.len()],
            uses: Vec::with_capacity(2 * program.insts.len()),
            loops: program.blocks.iter().map(|_| None).collect(),
        };
        for (index, block) in program.blocks.iter().enumerate() {
            if let Exit::Jump(head, _) = block.exit
                && head <= index
            {
                let (start, end) = (span(program, head).0 - 1, span(program, index).1);
                this.loops[head] = Some(Loop { start, end, ..Default::default() });
            }
        }
        // The open loops' heads, and for each value the innermost one that has it as an invariant.
        let (mut open, mut listed_in) = (Vec::new(), vec![0; program.banks.len()]);
        for (index, block) in program.blocks.iter().enumerate() {
            let (first, exit) = span(program, index);
            open.extend(this.loops[index].is_some().then_some(index));
            block.params.iter().for_each(|param| this.define(param.index, first - 1));
            let mut used = |this: &mut Self, register: Virtual, position| {
                this.add_use(register.index, position);
                let start = this.lives[register.index as usize].start;
                let listed = &mut listed_in[register.index as usize];
                let enclosing = open.iter().rev().take_while(|&&head| head > *listed);
                for &head in enclosing {
                    match this.loops[head].as_mut().filter(|inner| inner.start > start) {
                        Some(inner) => inner.invariants.push(register.index),
                        None => break,
                    }
                }
                *listed = open.last().map_or(*listed, |&head| head.max(*listed));
            };
            for (position, inst) in (first..).zip(&program.insts[block.insts.clone()]) {
                inst.registers(|register, role| match role {
                    Role::Def => this.define(register.index, position),
                    Role::Use | Role::Source => used(&mut this, register, position),
                    Role::Consumed(new) => {
                        used(&mut this, register, position);
                        this.define(new.index, position);
                    }
                });
            }
            let Exit::Jump(target, args) = &block.exit else { continue };
            for (&arg, param) in args.iter().zip(&program.blocks[*target].params) {
                used(&mut this, arg, exit);
                this.lives[arg.index as usize].hint = Some(param.index);
                this.lives[param.index as usize].last_written = exit;
            }
            if let Some(finished) = this.loops[*target].take_if(|_| *target <= index) {
                // The next iteration needs them too.
                finished.invariants.iter().for_each(|&value| this.add_use(value, exit + 1));
                this.loops[*target] = Some(finished);
                open.pop();
            }
        }
        this.measure_pressure(program);
        this
    }

    fn define(&mut self, value: u32, position: u32) {
        let life = &mut self.lives[value as usize];
        (life.start, life.end) = (position, position);
    }

    fn add_use(&mut self, value: u32, position: u32) {
        let (life, entry) = (&mut self.lives[value as usize], self.uses.len() as u32);
        self.uses.push((position, NEVER));
        match self.uses.get_mut(life.last as usize) {
            Some((_, next)) => *next = entry,
            None => life.next = entry,
        }
        (life.last, life.end) = (entry, position);
    }

    /// How long a value's slot is written or read: a loop's parameter is written as it repeats.
    pub fn held_until(&self, value: u32) -> u32 {
        let life = &self.lives[value as usize];
        life.end.max(life.last_written)
    }

    /// The first use after `position`, which must not go backwards from call to call.
    pub fn next_use(&mut self, value: u32, position: u32) -> u32 {
        let life = &mut self.lives[value as usize];
        while let Some(&(at, next)) = self.uses.get(life.next as usize) {
            if at > position {
                return at;
            }
            life.next = next;
        }
        NEVER
    }

    fn measure_pressure(&mut self, program: &Program) {
        let positions = span(program, program.blocks.len() - 1).1 as usize + 2;
        let mut alive = vec![[0i32; 3]; positions];
        for (life, &bank) in self.lives.iter().zip(&program.banks) {
            alive[life.start as usize][bank as usize] += 1;
            alive[life.end as usize][bank as usize] -= 1;
        }
        for position in 1..positions {
            alive[position] =
                [0, 1, 2].map(|bank| alive[position][bank] + alive[position - 1][bank]);
        }
        for own in self.loops.iter_mut().flatten() {
            let (before, inside) =
                (alive[own.start as usize - 1], &alive[own.start as usize..=own.end as usize]);
            let most = inside
                .iter()
                .fold(before, |most, alive| [0, 1, 2].map(|bank| most[bank].max(alive[bank])));
            own.pressure = [0, 1, 2].map(|bank| (most[bank] - before[bank]) as u32);
        }
    }
}
