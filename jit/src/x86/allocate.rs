//! Register allocation, by regalloc2.

use regalloc2::{self as ra, MachineEnv, PReg, PRegSet, RegClass};

use super::{
    Isa,
    mir::{Allocated, Bank, Exit, Inst, Location, Program, Role, Virtual},
};

struct Adapter {
    blocks: Vec<(ra::InstRange, Vec<ra::Block>, Vec<ra::Block>, Vec<ra::VReg>, Vec<ra::VReg>)>,
    operands: Vec<ra::Operand>,
    insts: Vec<(std::ops::Range<usize>, u8)>,
    vregs: usize,
}

fn vreg(register: Virtual) -> ra::VReg {
    let class = [RegClass::Int, RegClass::Float, RegClass::Vector][register.view.bank() as usize];
    ra::VReg::new(register.index as usize, class)
}

impl ra::Function for Adapter {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }
    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        self.blocks[block.index()].0
    }
    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].1
    }
    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].2
    }
    fn block_params(&self, block: ra::Block) -> &[ra::VReg] {
        &self.blocks[block.index()].3
    }
    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].1 == 2
    }
    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].1 == 1
    }
    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[ra::VReg] {
        &self.blocks[block.index()].4
    }
    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        &self.operands[self.insts[inst.index()].0.clone()]
    }
    fn inst_clobbers(&self, _: ra::Inst) -> PRegSet {
        PRegSet::empty()
    }
    fn num_vregs(&self) -> usize {
        self.vregs
    }
    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}

pub(super) fn allocate(program: &Program, isa: Isa) -> Allocated {
    let mut adapter = Adapter {
        blocks: Vec::new(),
        operands: Vec::new(),
        insts: Vec::new(),
        vregs: program.banks.len(),
    };
    let mut origin = Vec::new();
    for block in &program.blocks {
        let first = adapter.insts.len();
        for index in block.insts.clone() {
            let start = adapter.operands.len();
            let mut tied = Vec::new();
            program.insts[index].registers(|register, role| {
                let position = adapter.operands.len() - start;
                adapter.operands.push(match role {
                    Role::Def => ra::Operand::reg_def(vreg(register)),
                    Role::Source => ra::Operand::any_use(vreg(register)),
                    _ => ra::Operand::reg_use(vreg(register)),
                });
                if let Role::Consumed(new) = role {
                    tied.push(ra::Operand::reg_reuse_def(vreg(new), position));
                }
            });
            adapter.operands.extend(tied);
            adapter.insts.push((start..adapter.operands.len(), 0));
            origin.push(Some(index));
        }
        let (successors, args) = match &block.exit {
            Exit::Return => (vec![], vec![]),
            Exit::Jump(to, args) => (vec![*to], args.iter().copied().map(vreg).collect()),
            Exit::Branch(_, to) => (to.to_vec(), vec![]),
        };
        adapter.insts.push((0..0, if successors.is_empty() { 2 } else { 1 }));
        origin.push(None);
        let range = ra::InstRange::new(ra::Inst::new(first), ra::Inst::new(adapter.insts.len()));
        let params = block.params.iter().copied().map(vreg).collect();
        adapter.blocks.push((
            range,
            successors.into_iter().map(ra::Block::new).collect(),
            vec![],
            params,
            args,
        ));
    }
    for index in 0..adapter.blocks.len() {
        for successor in adapter.blocks[index].1.clone() {
            adapter.blocks[successor.index()].2.push(ra::Block::new(index));
        }
    }
    let set = |class, numbers: &mut dyn Iterator<Item = usize>| {
        numbers.map(|n| PReg::new(n, class)).collect::<PRegSet>()
    };
    let env = MachineEnv {
        preferred_regs_by_class: [
            set(RegClass::Int, &mut [2, 3].into_iter().chain(6..16)),
            set(RegClass::Float, &mut (1..8)),
            set(RegClass::Vector, &mut (0..if isa == Isa::Avx512 { 32 } else { 16 })),
        ],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let output = ra::run(&adapter, &env, &Default::default()).expect("allocation succeeds");
    let base = program.frame_bytes.next_multiple_of(64);
    let locate = |allocation: ra::Allocation| match allocation.as_reg() {
        Some(register) => Location::Register(register.hw_enc() as u8),
        None => Location::Spill(base as i32 + 64 * allocation.index() as i32),
    };
    let mut allocated = Allocated {
        insts: Vec::new(),
        blocks: Vec::new(),
        frame_bytes: base + 64 * output.num_spillslots as u32,
    };
    for block in 0..adapter.blocks.len() {
        let start = allocated.insts.len();
        for item in output.block_insts_and_edits(&adapter, ra::Block::new(block)) {
            match item {
                ra::InstOrEdit::Inst(inst) => {
                    if let Some(index) = origin[inst.index()] {
                        let locations: Vec<Location> =
                            output.inst_allocs(inst).iter().copied().map(locate).collect();
                        allocated.insts.push((
                            program.insts[index].resolve(&locations),
                            program.insts[index].span,
                        ));
                    }
                }
                ra::InstOrEdit::Edit(&ra::Edit::Move { from, to }) => {
                    let class =
                        from.as_reg().or(to.as_reg()).expect("one side is a register").class();
                    let bank = [Bank::General, Bank::Mask, Bank::Vector][class as usize];
                    allocated.insts.push((
                        Inst::copy(bank, isa, locate(to), locate(from)),
                        Default::default(),
                    ));
                }
            }
        }
        allocated.blocks.push(start..allocated.insts.len());
    }
    allocated
}
