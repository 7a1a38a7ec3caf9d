//! Tells the ASTC blocks that can be decoded from those that are malformed or need high dynamic
//! range. The decoding library assumes the former, and would panic on some of the others.

/// What a weight costs in each of its twelve ranges, in fifteenths of a bit.
const WEIGHT_COSTS: [u32; 12] = [15, 24, 30, 35, 39, 45, 50, 54, 60, 65, 69, 75];
const HIGH_RANGE_MODES: [u32; 6] = [2, 3, 7, 11, 14, 15];

#[derive(Clone, Copy)]
struct Block(u128);

struct Weights {
    grid: (u32, u32),
    planes: u32,
    range: u32,
}

pub(super) fn is_valid(block: [u8; 16], (width, height): (u32, u32)) -> bool {
    let block = Block(u128::from_le_bytes(block));
    if block.bits(0, 9) == 0x1fc {
        let [left, right, top, bottom] = [12, 25, 38, 51].map(|start| block.bits(start, 13));
        let is_unbounded = left & right & top & bottom == 0x1fff;
        return block.bits(9, 3) == 0b110 && (is_unbounded || (left < right && top < bottom));
    }
    block.weights().is_some_and(|Weights { grid: (columns, rows), planes, range }| {
        let count = columns * rows * planes;
        let bits = (count * WEIGHT_COSTS[range as usize]).div_ceil(15);
        (columns <= width && rows <= height && count <= 64)
            && (24..=96).contains(&bits)
            && block.has_valid_colors(128 - bits, planes)
    })
}

impl Block {
    fn bits(self, start: u32, count: u32) -> u32 {
        (self.0 >> start) as u32 & ((1 << count) - 1)
    }

    /// `None` if the block's mode is reserved.
    fn weights(self) -> Option<Weights> {
        let (a, b, mut flags) = (self.bits(5, 2), self.bits(7, 2), self.bits(9, 2));
        let (range, grid) = match (self.bits(0, 2), self.bits(2, 2), b) {
            (0, 0, _) => return None,
            (0, range, 0) => (range, (12, a + 2)),
            (0, range, 1) => (range, (a + 2, 12)),
            (0, range, 2) => (range, (a + 6, std::mem::take(&mut flags) + 6)),
            (0, range, _) => (range, *[(6, 10), (10, 6)].get(a as usize)?),
            (range, 0, _) => (range, (b + 4, a + 2)),
            (range, 1, _) => (range, (b + 8, a + 2)),
            (range, 2, _) => (range, (a + 2, b + 8)),
            (range, _, 0 | 1) => (range, (a + 2, b + 6)),
            (range, ..) => (range, (b, a + 2)),
        };
        let range = 2 * (range - 1) + self.bits(4, 1) + 6 * (flags & 1);
        Some(Weights { grid, planes: 1 + flags / 2, range })
    }

    /// The weights take all from bit `end` up.
    fn has_valid_colors(self, end: u32, planes: u32) -> bool {
        let partitions = 1 + self.bits(11, 2);
        let class = if partitions == 1 { 0 } else { self.bits(23, 2) };
        // Partitions whose modes differ keep some of those below the weights.
        let extra = if class == 0 { 0 } else { 3 * partitions - 4 };
        let choices = Self((self.bits(25, 4) | self.bits(end - extra, extra) << 4).into());
        let modes = (0..partitions).map(|at| match class {
            _ if partitions == 1 => self.bits(13, 4),
            0 => self.bits(25, 4),
            _ => (class - 1 + choices.bits(at, 1)) << 2 | choices.bits(partitions + 2 * at, 2),
        });
        let values: u32 = modes.clone().map(|mode| 2 * (mode / 4 + 1)).sum();
        let taken = if partitions == 1 { 17 } else { 29 } + extra + 2 * (planes - 1);
        (partitions < 4 || planes == 1)
            && !modes.clone().any(|mode| HIGH_RANGE_MODES.contains(&mode))
            && values <= 18
            && taken + (13 * values).div_ceil(5) <= end
    }
}
