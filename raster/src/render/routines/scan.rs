//! Finds the samples that each primitive covers, a square of pixels at a time, and runs the early
//! depth and stencil tests. Small primitives go in squares of 4x4 and large ones in blocks of 8x8.

use std::mem::offset_of;

use softlane_jit::{
    dsl::{self, Bool, Float, Int, Memory, Ptr, Uint, Var, Wide, Word},
    ir::{Function, Lanes},
};

use super::{
    Constants, Record, Shape, Tests, field,
    interpolate::Planes,
    pixels::{self, Patch},
};

#[repr(C)]
pub struct ScanArgs<'a> {
    pub constants: *const Constants,
    pub records: *const Record,
    pub first: u32,
    pub end: u32,
    pub pixels: *mut u32,
    /// Each is a [`Header`], and then for each sample a bit for each pixel of the block.
    pub fragments: *mut u64,
    pub bytes_written: &'a mut u32,
}

/// The low half is the record's index, over the index of the block's first pixel in the low 16
/// bits. The high half isn't zero for a large primitive.
#[derive(Clone, Copy)]
pub struct Header(pub u64);

impl Header {
    #[inline(always)]
    pub fn block(self) -> usize {
        self.0 as usize >> 6 & 63
    }

    #[inline(always)]
    pub fn is_large(self) -> bool {
        self.0 >> 32 != 0
    }
}

#[derive(Clone, Copy)]
struct Edge {
    normal: [Int; 2],
    /// At the tile's first pixel.
    value: Int,
    rest: Int,
}

impl Edge {
    fn all(record: Memory, shape: Shape) -> Vec<Self> {
        let edge = |index: usize| {
            let [a, b, value, rest] =
                record.plus((offset_of!(Record, edges) + 16 * index) as u32).load_array();
            Self { normal: [a, b], value, rest }
        };
        (0..shape.edges()).map(edge).collect()
    }

    fn at(self, [x, y]: [Int; 2]) -> Int {
        self.normal[0] * x + self.normal[1] * y
    }

    /// The value at one sample of the tile's first pixel.
    fn for_sample(self, samples: u32, sample: u32) -> Int {
        if samples == 1 {
            self.value
        } else {
            self.value
                + (((self.rest >> 4) + self.at(pixels::sample_offset(samples, sample.into()))) >> 4)
        }
    }

    /// Bounds on how much the value differs, within a block, from that at its first pixel.
    fn spread(self) -> [Int; 2] {
        // Samples reach less than a pixel beyond the centres.
        let ends = |pick: fn(Int, Int) -> Int| {
            pick(-self.normal[0], self.normal[0] * 8) + pick(-self.normal[1], self.normal[1] * 8)
        };
        [ends(Int::min) - 1, ends(Int::max) + 1]
    }
}

fn is_inside(edges: &[Edge], pixel: [Int; 2], samples: u32, sample: u32) -> Bool {
    let values = edges.iter().map(|edge| edge.at(pixel) + edge.for_sample(samples, sample));
    values.fold(Int::from(0), |signs, value| signs | value).ge(0)
}

/// Which of a pixel's samples lie within a primitive's outline.
pub(super) fn outlined(record: Memory, shape: Shape, pixel: [Int; 2], samples: u32) -> Vec<Bool> {
    let edges = Edge::all(record.constant(), shape);
    (0..samples).map(|sample| is_inside(&edges, pixel, samples, sample)).collect()
}

struct Scan<'a> {
    samples: u32,
    mask: u8,
    tests: Option<&'a Tests>,
    constants: Ptr,
    tile: Ptr,
    record: Memory,
    edges: Vec<Edge>,
    first: [Int; 2],
    size: [Int; 2],
}

pub(super) fn scan(
    shape: Shape,
    samples: u32,
    mask: u8,
    tests: Option<&Tests>,
    large: bool,
) -> Function {
    dsl::function("scan", Lanes::Fixed(if large { 64 } else { 16 }), |args| {
        let (records, fragments): (Ptr, Ptr) =
            (field!(args, ScanArgs, records), field!(args, ScanArgs, fragments));
        let (first, end): (Uint, Uint) =
            (field!(args, ScanArgs, first), field!(args, ScanArgs, end));
        let written = Var::new(Uint::from(0));
        dsl::for_range(first, end, 1, |index| {
            let record = records.at(index * size_of::<Record>() as u32).constant();
            let [left, top, width, height]: [Int; 4] =
                record.plus(offset_of!(Record, first) as u32).load_array();
            let scan = Scan {
                samples,
                mask,
                tests,
                constants: field!(args, ScanArgs, constants),
                tile: field!(args, ScanArgs, pixels),
                record,
                edges: Edge::all(record, shape),
                first: [left, top],
                size: [width, height],
            };
            let add = |corner: [Int; 2], covered: Vec<Wide>| {
                let first_pixel = pixels::index_of_square(corner);
                let within = if large { 0.into() } else { first_pixel & 63 };
                let masks = scan.test(corner, first_pixel, covered);

                let fragment = fragments.at(written.get());
                let place = (index << 16) + (first_pixel - within);
                fragment.store(place.widen() | (u64::from(large) << 32));
                for (word, &mask) in (1..).zip(&masks) {
                    fragment.plus(8 * word).store(mask << within.widen());
                }
                let any = masks.iter().fold(Wide::from(0), |any, &mask| any | mask).ne(0);
                written.update(|bytes| bytes + any.select(Uint::from(8 + 8 * samples), 0));
            };
            if large { scan.each_block(add) } else { scan.each_square(add) }
        });
        let count: Ptr = field!(args, ScanArgs, bytes_written);
        count.at(0).store(written.get());
    })
}

impl Scan<'_> {
    /// For each sample, which pixels of the square at `corner` have it covered.
    fn coverage(&self, corner: [Int; 2]) -> Vec<Wide> {
        let offset = pixels::position(dsl::lane());
        let pixel = [0, 1].map(|axis| corner[axis] + offset[axis]);
        let within = [0, 1].map(|axis| {
            (pixel[axis] - self.first[axis]).cast::<Uint>().lt(self.size[axis].cast::<Uint>())
        });
        // Moving the edges, not the pixels, leaves the vectors' products outside the loop.
        let moved = |&edge: &Edge| Edge { value: edge.value + edge.at(corner), ..edge };
        let edges: Vec<Edge> = self.edges.iter().map(moved).collect();
        let covered =
            |sample| is_inside(&edges, offset, self.samples, sample) & (within[0] & within[1]);
        (0..self.samples).map(covered).map(Bool::ballot).collect()
    }

    /// Visits each square of 4x4 pixels in the primitive's rectangle.
    fn each_square(&self, visit: impl Fn([Int; 2], Vec<Wide>)) {
        let [start, top] = self.first.map(|at| at & -4);
        let [right, bottom] = [0, 1].map(|axis| self.first[axis] + self.size[axis]);
        let corner = [start, top].map(Var::new);
        // One loop rather than two, so that only one exit is hard to predict.
        dsl::repeat(|done| {
            let [x, y] = corner.map(Var::get);
            visit([x, y], self.coverage([x, y]));
            let wraps = (x + 4).ge(right);
            corner[0].set(wraps.select(start, x + 4));
            corner[1].set(wraps.select(y + 4, y));
            done.leave_if(corner[1].get().ge(bottom));
        });
    }

    /// Visits each block that the primitive touches. With a lane for each block of the tile, it
    /// first finds those that are wholly outside or inside, which is most of them.
    fn each_block(&self, visit: impl Fn([Int; 2], Vec<Wide>)) {
        let corner_of = |block: Uint| [block & 7, block >> 3].map(|at| (at * 8).cast::<Int>());
        let corner = corner_of(dsl::lane());
        // Where a block's best pixel is inside, and where its worst is.
        let [touched, filled] = [(1, [7, 1]), (0, [0, 8])].map(|(end, [before, after])| {
            let values =
                self.edges.iter().map(|edge| edge.at(corner) + (edge.value + edge.spread()[end]));
            let margins = [0, 1].map(|axis| {
                let (at, first) = (corner[axis], self.first[axis]);
                (at - (first - before)) | (first + self.size[axis] - after - at)
            });
            values.fold(margins[0] | margins[1], |signs, value| signs | value).ge(0).ballot()
        });
        dsl::for_each_bit(touched, |block| {
            let covered: Vec<Var<Wide>> =
                (0..self.samples).map(|_| Var::new(u64::MAX.into())).collect();
            dsl::when(((filled >> block.widen()) & 1).eq(0), || {
                let exact = self.coverage(corner_of(block));
                covered.iter().zip(exact).for_each(|(covered, exact)| covered.set(exact));
            });
            visit(corner_of(block), covered.into_iter().map(Var::get).collect());
        });
    }

    /// Which of the covered samples pass the sample mask and the early tests.
    fn test(&self, corner: [Int; 2], first_pixel: Uint, covered: Vec<Wide>) -> Vec<Wide> {
        let patch = Patch {
            tile: self.tile,
            index: first_pixel + dsl::lane(),
            samples: self.samples,
            may_overlap: false,
        };
        let offset = pixels::position(dsl::lane());
        let pixel: [Float; 2] = [0, 1].map(|axis| (corner[axis] + offset[axis]).to_float());
        let planes = Planes::new(self.record);
        let passed = |(sample, covered): (u32, Wide)| match self.tests {
            _ if self.mask >> sample & 1 == 0 => 0.into(),
            None => covered,
            Some(tests) => {
                let (sample, covered) = (sample.into(), covered.lane_bit());
                let depth = planes.depth(pixels::sample_position(pixel, self.samples, sample));
                tests.run(self.constants, patch, sample, depth, planes.is_front(), covered).ballot()
            }
        };
        (0..).zip(covered).map(passed).collect()
    }
}
