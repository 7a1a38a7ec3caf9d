//! One register's loads and stores, by how their addresses vary within it.
//!
//! From the cheapest: the same address (a broadcast), consecutive ones (a vector move), either of
//! those for each quad (128-bit pieces), and any addresses (a load for each lane and, for several
//! words, a transposition).

use iced_x86::Code;

use super::{
    Isa,
    assembler::{Assembler, Input},
    mir::{Address, Operand, View, Virtual},
    opcodes::*,
    select::Parts,
};
use crate::ir::Access;

/// Makes each lane's address. One access's instructions leave `rax` to it.
pub(super) struct Addresses {
    pub base: Address,
    /// The offsets in the frame, if they differ.
    pub offsets: Option<Address>,
    /// The offsets, if they are known now.
    pub table: Option<Vec<u64>>,
    /// Within aligned runs of so many lanes, addresses are `stride` apart.
    pub run: usize,
    pub stride: i32,
    /// The part of the stride that isn't in the offsets.
    pub own_stride: i32,
}

impl Addresses {
    pub fn of(&self, lane: usize, asm: &mut Assembler) -> Operand {
        Operand::Memory(self.at(lane, asm))
    }

    fn at(&self, lane: usize, asm: &mut Assembler) -> Address {
        let first = lane - lane % self.run;
        if let Some(offsets) = self.offsets {
            asm.index_by(Operand::Memory(offsets.plus(4 * first as i32)));
        }
        let within = self.stride.wrapping_mul((lane - first) as i32);
        let known = self.table.as_ref().map_or(0, |table| table[first] as i32);
        self.base.plus(known).plus(within).plus(self.own_stride.wrapping_mul(first as i32))
    }

    /// Whether, for `lanes` lanes at a time, addresses are `stride` apart.
    fn step(&self, stride: u8, lanes: usize) -> bool {
        self.stride == stride.into() && self.run >= lanes
    }
}

impl Assembler {
    /// A workgroup reads its share of an array in an order that the hardware can't follow.
    pub(super) fn prefetch_ahead(&mut self, addresses: &Addresses, part: usize) {
        const AHEAD: i32 = 4096;
        let (width, stride) = (self.width(), addresses.stride as usize);
        if addresses.run >= width && (1..=16).contains(&stride) {
            let lanes = part * width..(part + 1) * width;
            for lane in lanes.filter(|lane| lane * stride % 64 < stride) {
                let line = addresses.at(lane, self).plus(AHEAD);
                self.push(Code::Prefetcht0_m8, &[Operand::Memory(line)]);
            }
        }
    }

    pub(super) fn load_masked(
        &mut self,
        addresses: &Addresses,
        part: usize,
        mask: Virtual,
    ) -> Virtual {
        let place = addresses.of(part * self.width(), self);
        if self.isa() == Isa::Avx2 {
            return self.define(
                Code::VEX_Vmaskmovps_ymm_ymm_m256,
                View::Ymm,
                &[Operand::Use(mask), place],
            );
        }
        let result = self.define(LOAD.code(Isa::Avx512), View::Zmm, &[place]);
        (self.last().mask, self.last().zeroing) = (Some(Operand::Use(mask)), true);
        result
    }

    pub(super) fn store_masked(
        &mut self,
        addresses: &Addresses,
        part: usize,
        mask: Virtual,
        word: Virtual,
    ) {
        let (place, [mask, word]) =
            (addresses.of(part * self.width(), self), [mask, word].map(Operand::Use));
        match self.isa() {
            Isa::Avx2 => _ = self.push(Code::VEX_Vmaskmovps_m256_ymm_ymm, &[place, mask, word]),
            isa => self.push(STORE.code(isa), &[place, word]).mask = Some(mask),
        }
    }

    pub(super) fn gather(&mut self, address: Address) -> Virtual {
        let (zero, ones) = (self.splat_constant(0), self.constant(!0, self.mask_view()));
        let (zero, all) = (self.register(zero), self.register(ones));
        let mask = Operand::Update { old: all, new: self.fresh(all.view) };
        if self.isa() == Isa::Avx2 {
            return self.update(
                Code::VEX_Vpgatherdd_ymm_vm32y_ymm,
                zero,
                &[Operand::Memory(address), mask],
            );
        }
        let result =
            self.update(Code::EVEX_Vpgatherdd_zmm_k1_vm32z, zero, &[Operand::Memory(address)]);
        self.last().mask = Some(mask);
        result
    }

    /// Builds a register from 128-bit pieces. `piece` gets each one's first lane.
    fn join(&mut self, part: usize, mut piece: impl FnMut(&mut Self, usize) -> Input) -> Virtual {
        let (first, view) = (part * self.width(), self.vector_view());
        let low = piece(self, first);
        let low = self.register(low).viewed(view);
        (1..self.width() / 4).fold(low, |joined, index| {
            let next = piece(self, first + 4 * index);
            let next = self.source(next);
            self.combine(INSERT_128, view, joined, &[next, Operand::byte(index as u8)])
        })
    }

    /// Joins the 16 bytes at the address of lane `member` of each quad.
    fn join_loads(&mut self, addresses: &Addresses, part: usize, member: usize) -> Virtual {
        self.join(part, |asm, quad| Input::Memory(addresses.at(quad + member, asm), View::Xmm))
    }

    fn piece(&mut self, vector: Virtual, index: usize) -> Virtual {
        if index == 0 {
            return vector.viewed(View::Xmm);
        }
        self.define(
            EXTRACT_128.code(self.isa()),
            View::Xmm,
            &[Operand::Use(vector), Operand::byte(index as u8)],
        )
    }

    /// Transposes each 4x4 matrix that the same 128 bits of `rows` make.
    fn transpose(&mut self, rows: &[Virtual], wanted: [bool; 4]) -> [Option<Virtual>; 4] {
        let pairs = [(UNPCKLPS, 0), (UNPCKHPS, 2)].map(|(unpack, first)| {
            (wanted[first] || wanted[first + 1])
                .then(|| [0, 2].map(|row| self.binary(unpack, rows[row], rows[row + 1])))
        });
        std::array::from_fn(|index| {
            let [top, bottom] = pairs[index / 2].filter(|_| wanted[index])?;
            Some(self.shuffle(top, bottom, [0x44, 0xee][index % 2]))
        })
    }

    pub(super) fn load_part(
        &mut self,
        addresses: &Addresses,
        part: usize,
        access: Access,
        wanted: [bool; 4],
    ) -> [Option<Virtual>; 4] {
        let (isa, width, view) = (self.isa(), self.width(), self.vector_view());
        let each_wanted = |asm: &mut Self, word: &mut dyn FnMut(&mut Self, usize) -> Virtual| {
            std::array::from_fn(|index| wanted[index].then(|| word(asm, index)))
        };
        match (access.size, access.count) {
            (4, _) if addresses.step(0, width) => {
                let address = addresses.at(part * width, self);
                each_wanted(self, &mut |asm, word| {
                    asm.broadcast(Operand::Memory(address.plus(4 * word as i32)))
                })
            }
            (size, 1) if addresses.step(size, width) => {
                let (opcode, place) = (
                    [WIDEN_BYTES, WIDEN_HALVES, LOAD][size.ilog2() as usize],
                    addresses.of(part * width, self),
                );
                [Some(self.define(opcode.code(isa), view, &[place])); 4]
            }
            (4, 1) if addresses.step(4, 4) => [Some(self.join_loads(addresses, part, 0)); 4],
            (4, count) if addresses.step(0, 4) => {
                let records = match count {
                    4 => self.join_loads(addresses, part, 0),
                    _ => self.join(part, |asm, quad| {
                        let place = addresses.of(quad, asm);
                        asm.define(
                            [LOAD_32, LOAD_LOW_64][usize::from(count) - 1].code(isa),
                            View::Xmm,
                            &[place],
                        )
                        .into()
                    }),
                };
                each_wanted(self, &mut |asm, word| asm.permute(records, 0x55 * word as u8))
            }
            (_, 4) => {
                let rows = [0, 1, 2, 3].map(|member| self.join_loads(addresses, part, member));
                self.transpose(&rows, wanted)
            }
            (_, 2) => {
                let [front, back] = [0, 2].map(|member| {
                    if addresses.step(8, 2) {
                        return self.join_loads(addresses, part, member);
                    }
                    self.join(part, |asm, quad| {
                        let place = addresses.of(quad + member, asm);
                        let low = asm.define(LOAD_LOW_64.code(isa), View::Xmm, &[place]);
                        let place = addresses.of(quad + member + 1, asm);
                        asm.combine(LOAD_HIGH_64, View::Xmm, low, &[place]).into()
                    })
                });
                each_wanted(self, &mut |asm, word| asm.shuffle(front, back, [0x88, 0xdd][word]))
            }
            (size, _) => {
                let insert = [INSERT_8, INSERT_16, INSERT_32][size.ilog2() as usize];
                let joined = self.join(part, |asm, quad| {
                    let (start, first) = match size {
                        4 => {
                            let place = addresses.of(quad, asm);
                            (asm.define(LOAD_32.code(isa), View::Xmm, &[place]).into(), 1)
                        }
                        _ => (asm.constant(0, View::Xmm), 0),
                    };
                    (first..4).fold(start, |piece, member| {
                        let (place, position) =
                            (addresses.of(quad + member, asm), member as u8 * 4 / size);
                        asm.combine(insert, View::Xmm, piece, &[place, Operand::byte(position)])
                            .into()
                    })
                });
                [Some(joined); 4]
            }
        }
    }

    pub(super) fn store_part(
        &mut self,
        addresses: &Addresses,
        part: usize,
        size: u8,
        words: &[Virtual],
    ) {
        let (isa, width) = (self.isa(), self.width());
        let first = part * width;
        if (size, words.len()) == (4, 1) && addresses.step(4, width) {
            let place = addresses.of(first, self);
            self.push(STORE.code(isa), &[place, Operand::Use(words[0])]);
            return;
        }
        // Each of these holds the words of one, two or all four lanes of every quad.
        let rows: Parts = match *words {
            [a, b] => [UNPCKLPS, UNPCKHPS].map(|unpack| self.binary(unpack, a, b))[..].into(),
            [_, _, _, _] => self.transpose(words, [true; 4]).into_iter().flatten().collect(),
            _ => words.into(),
        };
        let whole_pieces =
            size == 4 && (rows.len() == 4 || addresses.step(4 * rows.len() as u8, 4 / rows.len()));
        for (quad, (row, &vector)) in
            (0..width / 4).flat_map(|quad| std::iter::repeat(quad).zip(rows.iter().enumerate()))
        {
            let lane = first + 4 * quad + row * 4 / rows.len();
            if whole_pieces {
                let place = addresses.of(lane, self);
                match quad {
                    0 => self.push(
                        STORE_128.code(isa),
                        &[place, Operand::Use(vector.viewed(View::Xmm))],
                    ),
                    _ => self.push(
                        EXTRACT_128.code(isa),
                        &[place, Operand::Use(vector), Operand::byte(quad as u8)],
                    ),
                };
                continue;
            }
            let piece = Operand::Use(self.piece(vector, quad));
            for member in 0..4 / rows.len() {
                let place = addresses.of(lane + member, self);
                if rows.len() == 2 {
                    self.push([STORE_LOW_64, STORE_HIGH_64][member].code(isa), &[place, piece]);
                } else {
                    let extract = [EXTRACT_8, EXTRACT_16, EXTRACT_32][size.ilog2() as usize];
                    self.push(
                        extract.code(isa),
                        &[place, piece, Operand::byte(member as u8 * 4 / size)],
                    );
                }
            }
        }
    }

    pub(super) fn toggle_part(&mut self, addresses: &Addresses, part: usize, bits: Virtual) {
        let (isa, width) = (self.isa(), self.width());
        let first = part * width;
        let (whole, quads) = (addresses.step(4, width), addresses.step(4, 4));
        let flip = |asm: &mut Self, lane, bits: Virtual, [load, xor, store]: [Opcode; 3]| {
            let place = addresses.of(lane, asm);
            let old = asm.define(load.code(isa), bits.view, &[place]);
            let new = asm.binary(xor, old, bits);
            asm.push(store.code(isa), &[place, Operand::Use(new)]);
        };
        if whole {
            return flip(self, first, bits, [LOAD, PXOR, STORE]);
        }
        assert!(quads, "only whole quads are toggled");
        for quad in 0..width / 4 {
            let piece = self.piece(bits, quad);
            flip(self, first + 4 * quad, piece, [LOAD_128, XOR_128, STORE_128]);
        }
    }
}
