//! Machine code as text, for people and tests to read.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use super::MachineCode;
use crate::AssemblyLine;

pub(crate) fn disassemble(code: &MachineCode) -> Vec<AssemblyLine> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    let decoder =
        Decoder::with_ip(64, &code.bytes[code.entry..], code.entry as u64, DecoderOptions::NONE);
    let line = |instruction: iced_x86::Instruction| {
        let (offset, mut text) = (instruction.ip() as usize, String::new());
        formatter.format(&instruction, &mut text);
        let earlier = &code.spans[..code.spans.partition_point(|&(start, _)| start <= offset)];
        AssemblyLine {
            offset,
            bytes: code.bytes[offset..][..instruction.len()].into(),
            text,
            span: earlier.last().map(|&(_, span)| span).unwrap_or_default(),
        }
    };
    decoder.into_iter().map(line).collect()
}
