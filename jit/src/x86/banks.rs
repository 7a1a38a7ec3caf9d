//! Decides which registers each value is computed in, and which others it is wanted in.
//!
//! Floats and whatever varies are vectors. A uniform float is one register with every lane alike,
//! which costs no more than scalar code and needs no broadcast. Uniform integers and booleans, the
//! addresses and counters, are in general registers, unless they were made from vectors.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::{
    ir::{self, Access, Function, Op, Step, Type, Value},
    vectorize::Classes,
};

#[derive(Clone, Copy, Default)]
pub(super) struct Wanted {
    pub scalar: bool,
    pub vector: bool,
    /// In the frame, to be read lane by lane.
    pub lanes: bool,
    pub uses: u32,
}

pub(super) struct Banks<'f> {
    function: &'f Function,
    pub classes: Classes,
    scalar: SecondaryMap<Value, bool>,
    pub wanted: SecondaryMap<Value, Wanted>,
    /// Each lane's bits, for the words that follow from the lane's number alone.
    pub tables: rustc_hash::FxHashMap<Value, Vec<u64>>,
    /// Whether single words are fetched by an instruction that takes their offsets as a vector.
    has_gather: bool,
    /// What takes each load of several words apart.
    pub words: rustc_hash::FxHashMap<Value, SmallVec<[Value; 4]>>,
}

impl<'f> Banks<'f> {
    pub fn new(function: &'f Function, has_gather: bool) -> Self {
        let mut banks = Self {
            function,
            classes: Classes::new(function),
            scalar: SecondaryMap::with_capacity(function.insts.len()),
            wanted: SecondaryMap::with_capacity(function.insts.len()),
            tables: Default::default(),
            has_gather,
            words: Default::default(),
        };
        for &param in function.params.values().flatten() {
            banks.scalar[param] = banks.may_be_scalar(param);
        }
        function.body.walk(&mut |step| match step {
            Step::Inst(value) => banks.inst(value),
            Step::Branch(condition) => banks.want_flags(condition),
            Step::End(end) => {
                for (&param, &arg) in function.params[end.label].iter().zip(&end.args) {
                    banks.want(arg, banks.scalar[param]);
                }
            }
        });
        banks
    }

    pub fn is_scalar(&self, value: Value) -> bool {
        self.scalar[value]
    }

    /// Whether the value can be had as processor flags, by redoing its last step where it is used.
    pub fn is_flags(&self, value: Value) -> bool {
        let op = self.function[value].op;
        self.scalar[value] && (matches!(op, Op::Not | Op::Any) || op.negated().is_some())
    }

    fn may_be_scalar(&self, value: Value) -> bool {
        self.classes.is_uniform(value) && self.function[value].ty != Type::F32
    }

    fn want(&mut self, value: Value, scalar: bool) {
        let wanted = &mut self.wanted[value];
        wanted.scalar |= scalar;
        wanted.vector |= !scalar;
        wanted.uses += 1;
    }

    fn want_flags(&mut self, condition: Value) {
        if !self.is_flags(condition) {
            self.want(condition, true);
        }
    }

    /// A gather is a tenth of the code of loading lane by lane, and on Zen 5 up to 1.5x slower.
    pub fn is_gather(&self, offset: Value, access: Access) -> bool {
        let run = self.classes.of_address(offset, access.stride).run;
        self.has_gather
            && access.seldom
            && (access.size, access.count, access.stride) == (4, 1, 0)
            && run < 2
    }

    fn table(&self, value: Value) -> Option<Vec<u64>> {
        let (inst, lanes) = (&self.function[value], self.function.lanes.padded());
        if inst.op == Op::Lane {
            return Some((0..lanes.into()).collect());
        }
        let is_known =
            |&arg: &Value| self.tables.contains_key(&arg) || self.function.constant(arg).is_some();
        if inst.ty == Type::Bool
            || self.classes.is_uniform(value)
            || !inst.args.iter().all(is_known)
        {
            return None;
        }
        let bits = |arg: Value, lane: usize| {
            self.function.constant(arg).or_else(|| Some(self.tables[&arg][lane]))
        };
        let ty = self.function[*inst.args.first()?].ty;
        (0..lanes as usize)
            .map(|lane| ir::fold(inst.op, ty, inst.args.iter().map(|&arg| bits(arg, lane))))
            .collect()
    }

    fn inst(&mut self, value: Value) {
        use Op::*;
        if let Some(table) = self.table(value) {
            self.tables.insert(value, table);
            return;
        }
        let inst = &self.function[value];
        let args = &inst.args[..];
        let has_scalar_form = !matches!(inst.op, Mul16 | MulHigh16 | Dot16 | Quad(_) | LaneBit);
        let scalar = match inst.op {
            Any | Ballot | First | Word(_) | Load(_) | Atomic(_) => self.may_be_scalar(value),
            _ if inst.ty == Type::I64 => true,
            Store(access) => {
                access.stride == 0 && args.iter().all(|&arg| self.classes.is_uniform(arg))
            }
            _ => {
                has_scalar_form
                    && self.may_be_scalar(value)
                    && args.iter().all(|&arg| self.scalar[arg])
            }
        };
        self.scalar[value] = scalar;
        match inst.op {
            Word(_) => self.words.entry(args[0]).or_default().push(value),
            Load(_) | Store(_) | Toggle(_) | Atomic(_) | Prefetch => {
                self.want(args[0], true);
                match inst.op {
                    _ if self.classes.is_uniform(args[1]) => self.want(args[1], true),
                    Load(access) if self.is_gather(args[1], access) => self.want(args[1], false),
                    _ => self.wanted[args[1]].lanes = true,
                }
                args[2..].iter().for_each(|&arg| self.want(arg, scalar));
            }
            Any | Ballot | First => self.want(args[0], false),
            LaneBit => self.want(args[0], true),
            Not if scalar => self.want_flags(args[0]),
            Select if scalar => {
                self.want_flags(args[0]);
                args[1..].iter().for_each(|&arg| self.want(arg, true));
            }
            _ => args.iter().for_each(|&arg| self.want(arg, scalar)),
        }
    }
}
