//! Runs IR as it stands, at any stage of compilation, with its lanes in lockstep.
//!
//! It is the reference for the JIT, and so has its own, simple, idea of divergence: a region runs
//! with a set of lanes, and a jump leaves them waiting at its label.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::{
    Stopped, Timer,
    ir::{self, Access, Atomic, Function, Inst, Label, Lanes, Node, Op, Region, Value},
};

type LaneSet = SmallVec<[bool; 64]>;

/// The lanes that the interpreter gives a function.
pub(crate) fn lanes(function: &Function) -> u32 {
    match function.lanes {
        Lanes::Free => Lanes::MAX,
        Lanes::Fixed(count) | Lanes::Workgroup(count) => count,
    }
}

/// The memory that [`run`] needs.
pub(crate) fn frame_bytes(function: &Function) -> usize {
    function.scratch as usize
        + 8 * function.insts.len() * lanes(function).next_multiple_of(4) as usize
}

/// # Safety
///
/// Every address that the function makes from `arg` must be valid for what it does there.
pub(crate) unsafe fn run(
    function: &Function,
    frame: &mut [u64],
    timer: &Timer,
    arg: *const u8,
) -> Result<(), Stopped> {
    let (scratch, values) = frame.split_at_mut(function.scratch.div_ceil(8) as usize);
    let width = lanes(function).next_multiple_of(4) as usize;
    let mut interpreter = Interpreter {
        function,
        width,
        values,
        result: vec![0; width],
        waiting: SecondaryMap::with_default(LaneSet::from_elem(false, width)),
        arrays: SecondaryMap::new(),
        scratch: scratch.as_mut_ptr().expose_provenance() as u64,
        arg: arg.expose_provenance() as u64,
        timer,
    };
    let executing = (0..width as u32).map(|lane| lane < lanes(function)).collect();
    interpreter.region(&function.body, executing)
}

struct Interpreter<'a> {
    function: &'a Function,
    /// The lanes, rounded up to whole quads.
    width: usize,
    values: &'a mut [u64],
    result: Vec<u64>,
    waiting: SecondaryMap<Label, LaneSet>,
    /// Private arrays and the results of loads of several words, each word's lanes together.
    arrays: SecondaryMap<Value, Vec<u64>>,
    scratch: u64,
    arg: u64,
    timer: &'a Timer,
}

fn members(lanes: &[bool]) -> impl Iterator<Item = usize> {
    (0..lanes.len()).filter(|&lane| lanes[lane])
}

impl Interpreter<'_> {
    fn get(&self, value: Value) -> &[u64] {
        &self.values[value.index() * self.width..][..self.width]
    }

    fn set(&mut self, value: Value, lane: usize, bits: u64) {
        self.values[value.index() * self.width + lane] = bits;
    }

    fn take_waiting(&mut self, label: Label) -> LaneSet {
        std::mem::replace(&mut self.waiting[label], LaneSet::from_elem(false, self.width))
    }

    fn region(&mut self, region: &Region, mut executing: LaneSet) -> Result<(), Stopped> {
        for node in &region.nodes {
            match node {
                Node::Inst(value) => {
                    self.inst(*value, &executing)?;
                    continue;
                }
                Node::If(condition, body) => {
                    let conditions = executing.iter_mut().zip(self.get(*condition));
                    let taken: LaneSet = conditions
                        .map(|(lane, &holds)| holds != 0 && std::mem::take(lane))
                        .collect();
                    if taken.contains(&true) {
                        self.region(body, taken)?;
                    }
                }
                Node::Scope(label, body) => {
                    self.region(body, executing)?;
                    executing = self.take_waiting(*label);
                }
            }
            if !executing.contains(&true) {
                return Ok(());
            }
        }
        let (function, end) = (self.function, &region.end);
        for lane in members(&executing) {
            let args: SmallVec<[u64; 16]> =
                end.args.iter().map(|&arg| self.get(arg)[lane]).collect();
            function.params[end.label]
                .iter()
                .zip(args)
                .for_each(|(&param, bits)| self.set(param, lane, bits));
            self.waiting[end.label][lane] = true;
        }
        while let Some(body) = end.body.as_ref().filter(|_| self.waiting[end.label].contains(&true))
        {
            let repeating = self.take_waiting(end.label);
            self.region(body, repeating)?;
        }
        Ok(())
    }

    fn inst(&mut self, value: Value, executing: &[bool]) -> Result<(), Stopped> {
        let inst = &self.function[value];
        let mut result = std::mem::take(&mut self.result);
        let operand = |index: usize| {
            inst.args.get(index).or(inst.args.first()).map_or(&[][..], |&arg| self.get(arg))
        };
        let ty = inst.args.first().map_or(inst.ty, |&arg| self.function[arg].ty);
        if !ir::evaluate(inst.op, ty, [0, 1, 2].map(operand), &mut result) {
            match inst.op {
                Op::Rearm => self.timer.rearm(),
                Op::Poll if self.timer.is_up() => return Err(Stopped::TimedOut),
                Op::Array(words) => {
                    let (array, len) = (&mut self.arrays[value], words as usize * self.width);
                    array.try_reserve_exact(len - array.len()).map_err(|_| Stopped::OutOfMemory)?;
                    array.resize(len, 0);
                }
                _ => self.across_lanes(value, inst, executing, &mut result),
            }
        }
        self.values[value.index() * self.width..][..self.width].copy_from_slice(&result);
        self.result = result;
        Ok(())
    }

    /// The operations that look beyond one lane's arguments.
    fn across_lanes(&mut self, value: Value, inst: &Inst, executing: &[bool], out: &mut [u64]) {
        let width = self.width;
        let arg = |index: usize| self.get(inst.args[index]);
        let mut each =
            |lane: &dyn Fn(usize) -> u64| (0..width).for_each(|index| out[index] = lane(index));
        match inst.op {
            Op::Const(bits) => out.fill(bits),
            Op::Arg => out.fill(self.arg),
            Op::Scratch(offset) => out.fill(self.scratch + u64::from(offset)),
            Op::Data(offset) => {
                out.fill(self.function.data.as_ptr().expose_provenance() as u64 + u64::from(offset))
            }
            Op::Lanes => out.fill(lanes(self.function).into()),
            Op::Lane => each(&|lane| lane as u64),
            Op::Active => each(&|lane| executing[lane].into()),
            Op::Any => out.fill(arg(0).contains(&1).into()),
            Op::Ballot => out.fill(arg(0).iter().rfold(0, |bits, bit| bits << 1 | bit)),
            Op::LaneBit => each(&|lane| arg(0)[lane] >> lane & 1),
            Op::First => out.fill(arg(0)[0]),
            Op::Quad(pattern) => {
                each(&|lane| arg(0)[lane & !3 | usize::from(pattern >> (lane % 4 * 2) & 3)])
            }
            Op::Declare | Op::Get => out.copy_from_slice(arg(0)),
            Op::Set => members(executing)
                .for_each(|lane| self.set(inst.args[0], lane, self.get(inst.args[1])[lane])),
            Op::Word(index) => out
                .copy_from_slice(&self.arrays[inst.args[0]][usize::from(index) * width..][..width]),
            Op::Read | Op::Write | Op::Load(_) | Op::Store(_) | Op::Toggle(_) | Op::Atomic(_) => {
                self.memory(value, inst, executing, out);
            }
            _ => out.fill(0),
        }
    }

    fn memory(&mut self, value: Value, inst: &Inst, executing: &[bool], out: &mut [u64]) {
        let width = self.width;
        out.fill(0);
        if let Op::Load(Access { count: count @ 2.., .. }) = inst.op {
            self.arrays[value].clear();
            self.arrays[value].resize(usize::from(count) * width, 0);
        }
        for lane in members(executing) {
            let args: SmallVec<[u64; 8]> =
                inst.args.iter().map(|&arg| self.get(arg)[lane]).collect();
            let element = |access: Access, index: usize| {
                let offset = i64::from(args[1] as i32)
                    + i64::from(access.displacement)
                    + i64::from(access.stride) * lane as i64;
                let address = args[0].wrapping_add_signed(offset) as usize + 4 * index;
                Element { address, size: access.size.into() }
            };
            match inst.op {
                Op::Toggle(access) => element(access, 0).write(element(access, 0).read() ^ args[2]),
                _ if args[2] == 0 => {}
                Op::Read => out[lane] = self.arrays[inst.args[0]][args[1] as usize * width + lane],
                Op::Write => self.arrays[inst.args[0]][args[1] as usize * width + lane] = args[3],
                Op::Load(access) if access.count == 1 => out[lane] = element(access, 0).read(),
                Op::Load(access) => {
                    for index in 0..access.count.into() {
                        self.arrays[value][index * width + lane] = element(access, index).read();
                    }
                }
                Op::Store(access) => {
                    args[3..]
                        .iter()
                        .enumerate()
                        .for_each(|(index, &bits)| element(access, index).write(bits));
                }
                Op::Atomic(atomic) if atomic.once => {
                    return out.fill(element(Access::WORD, 0).update(atomic, &args[3..]));
                }
                Op::Atomic(atomic) => {
                    out[lane] = element(Access::WORD, 0).update(atomic, &args[3..])
                }
                _ => unreachable!("only memory operations come here"),
            }
        }
    }
}

/// Memory that the caller of [`run`] has vouched for.
struct Element {
    address: usize,
    size: usize,
}

impl Element {
    fn pointer<T>(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    /// An aligned word may be one that other threads are using.
    fn word(&self) -> Option<&AtomicU32> {
        // SAFETY: the memory is valid, and has an atomic's size and alignment.
        (self.size == 4 && self.address.is_multiple_of(4))
            .then(|| unsafe { AtomicU32::from_ptr(self.pointer()) })
    }

    fn read(&self) -> u64 {
        let mut bytes = [0; 8];
        match self.word() {
            Some(word) => return word.load(Relaxed).into(),
            // SAFETY: the memory is valid, and no element is larger than `bytes`.
            None => unsafe { self.pointer::<u8>().copy_to(bytes.as_mut_ptr(), self.size) },
        }
        u64::from_le_bytes(bytes)
    }

    fn write(&self, bits: u64) {
        match self.word() {
            Some(word) => word.store(bits as u32, Relaxed),
            // SAFETY: the memory is valid, and no element is larger than `bits`.
            None => unsafe {
                self.pointer::<u8>().copy_from(bits.to_le_bytes().as_ptr(), self.size)
            },
        }
    }

    fn update(&self, atomic: Atomic, operands: &[u64]) -> u64 {
        let updated = |old: u32| match (atomic.op.combiner(), operands) {
            (Some(op), _) => {
                ir::fold(op, ir::Type::I32, [old.into(), operands[0]].into_iter().map(Some))
            }
            (None, &[value, expected]) => (u64::from(old) == expected).then_some(value),
            (None, _) => Some(operands[0]),
        };
        let order = std::sync::atomic::Ordering::SeqCst;
        let word = self.word().expect("atomics are aligned words");
        let (Ok(old) | Err(old)) =
            word.fetch_update(order, order, |old| updated(old).map(|new| new as u32));
        old.into()
    }
}
