//! Encodes a routine: `extern "sysv64" fn(frame, arg, timer) -> timed_out`.
//! Its only use of the stack is to save six registers.

use iced_x86::{Code, Encoder, Instruction, MemoryOperand, OpKind, Register};

use super::{
    Isa,
    mir::{Allocated, Exit, Program},
};
use crate::ir::Span;

const SAVED: [Register; 6] =
    [Register::RBP, Register::RBX, Register::R12, Register::R13, Register::R14, Register::R15];

/// Runs at any address that is a multiple of 64.
pub(crate) struct MachineCode {
    /// The constant pool, and then the instructions.
    pub bytes: Vec<u8>,
    pub entry: usize,
    pub frame_bytes: usize,
    /// The offsets at which the span changes.
    pub spans: Vec<(usize, Span)>,
}

struct Emitter {
    encoder: Encoder,
    position: usize,
    /// The end of each jump, and the block that it goes to.
    jumps: Vec<(usize, usize)>,
}

impl Emitter {
    fn put(&mut self, instruction: &Instruction) {
        match self.encoder.encode(instruction, self.position as u64) {
            Ok(length) => self.position += length,
            Err(error) => panic!("{:?} can't be encoded: {error}", instruction.code()),
        }
    }

    fn put_new(&mut self, instruction: Result<Instruction, iced_x86::IcedError>) {
        self.put(&instruction.expect("the operands suit the instruction"));
    }

    /// QEMU 7.2 takes `ymm4` for "no index", as in a scalar address. So the gather's index and
    /// result trade registers, which they can because a gather writes every lane.
    fn gather_around_ymm4(&mut self, mut gather: Instruction) {
        let (result, index) = (gather.op0_register(), Register::YMM4);
        self.put_new(Instruction::with2(Code::VEX_Vmovaps_ymm_ymmm256, result, index));
        gather.set_op0_register(index);
        gather.set_memory_index(result);
        self.put(&gather);
        for (to, from) in [(result, index), (index, result), (result, index)] {
            self.put_new(Instruction::with3(Code::VEX_Vpxor_ymm_ymm_ymmm256, to, to, from));
        }
    }

    fn jump(&mut self, code: Code, block: usize) {
        self.put_new(Instruction::with_branch(code, 0));
        self.jumps.push((self.position, block));
    }
}

pub(super) fn emit(allocated: &Allocated, program: &Program, isa: Isa) -> MachineCode {
    let mut bytes: Vec<u8> = bytemuck::cast_slice(&program.pool).to_vec();
    bytes.resize(bytes.len().next_multiple_of(64), 0);
    let entry = bytes.len();
    let mut out = Emitter { encoder: Encoder::new(64), position: entry, jumps: Vec::new() };
    out.encoder.set_buffer(bytes);
    SAVED
        .into_iter()
        .for_each(|register| out.put_new(Instruction::with1(Code::Push_r64, register)));
    out.put_new(Instruction::with2(Code::Mov_r64_rm64, Register::RBP, Register::RDI));
    out.put_new(Instruction::with2(
        Code::Mov_rm64_r64,
        MemoryOperand::with_base(Register::RBP),
        Register::RDX,
    ));

    // Two more blocks follow the program's: the return, and the way out once time is up.
    let (finished, timed_out) = (program.blocks.len(), program.blocks.len() + 1);
    let targets = final_targets(allocated, program);
    let kept: Vec<usize> =
        (0..=finished).filter(|&block| block == 0 || targets[block] == block).collect();
    let mut starts = vec![0; timed_out + 1];
    let mut spans = Vec::new();
    for (&block, &next) in kept.iter().zip(&kept[1..]) {
        starts[block] = out.position;
        for (instruction, span) in &allocated.insts[allocated.blocks[block].clone()] {
            if span.end > 0 && spans.last().is_none_or(|(_, last)| last != span) {
                spans.push((out.position, *span));
            }
            match instruction.op0_kind() {
                OpKind::NearBranch64 => out.jump(instruction.code(), timed_out),
                _ if instruction.memory_index() == Register::YMM4 => {
                    out.gather_around_ymm4(*instruction)
                }
                _ => out.put(instruction),
            }
        }
        let last = match program.blocks[block].exit {
            Exit::Return => finished,
            Exit::Jump(to, _) => targets[to],
            Exit::Branch(condition, [yes, no]) => {
                let (condition, yes, no) =
                    if targets[yes] == next { (!condition, no, yes) } else { (condition, yes, no) };
                out.jump(condition.codes().0, targets[yes]);
                targets[no]
            }
        };
        if last != next {
            out.jump(Code::Jmp_rel32_64, last);
        }
    }
    for (block, result) in [(finished, 0), (timed_out, 1)] {
        starts[block] = out.position;
        out.put_new(Instruction::with2(Code::Mov_r32_imm32, Register::EAX, result));
        if isa != Isa::Sse41 {
            out.put(&Instruction::with(Code::VEX_Vzeroupper));
        }
        SAVED
            .into_iter()
            .rev()
            .for_each(|register| out.put_new(Instruction::with1(Code::Pop_r64, register)));
        out.put(&Instruction::with(Code::Retnq));
    }

    let mut bytes = out.encoder.take_buffer();
    for (end, block) in out.jumps {
        bytes[end - 4..end].copy_from_slice(&(starts[block] as i32 - end as i32).to_le_bytes());
    }
    MachineCode { bytes, entry, frame_bytes: allocated.frame_bytes as usize, spans }
}

/// Where a jump to each block ends up, once it has passed those that only jump on.
fn final_targets(allocated: &Allocated, program: &Program) -> Vec<usize> {
    let finished = program.blocks.len();
    let mut targets: Vec<usize> = (0..=finished).collect();
    for block in (1..finished).rev().filter(|&block| allocated.blocks[block].is_empty()) {
        targets[block] = match program.blocks[block].exit {
            Exit::Return => finished,
            Exit::Jump(to, _) if to > block => targets[to],
            // A loop's head that does nothing but jump may itself be dropped.
            Exit::Jump(to, _) if !allocated.blocks[to].is_empty() => to,
            _ => block,
        };
    }
    targets
}
