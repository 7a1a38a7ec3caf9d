//! Every shape of load and store on each target, against the interpreter.

use fastrand::Rng;
use softlane_jit::ir::Function;

use crate::run::compare;

/// The words that a function is given: a start and a flag for each lane, four rows of values, and
/// the area that is accessed.
const STARTS: usize = 0;
const FLAGS: usize = 64;
const VALUES: usize = 128;
const AREA: usize = VALUES + 4 * 64;
const WORDS: usize = AREA + 1536;
/// Where offsets count from, in bytes. They are signed.
const BASE: usize = 4 * AREA + 3072;
/// Far from anything that is mapped nearby, so that an access which ignores its mask crashes.
const WILD: u32 = 0x7000_0000;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Mask {
    None,
    Uniform,
    Varying,
}

#[derive(Clone, Copy)]
struct Shape {
    size: i32,
    count: usize,
    /// Each so many lanes start at an address of their own, and go on by `stride`.
    run: usize,
    stride: i32,
    mask: Mask,
    lanes: usize,
}

impl Shape {
    /// With `access`, which has `base`, `offset` and `mask` to use.
    fn function(self, access: impl Fn(&str) -> String) -> String {
        let Self { size, count, run, stride, lanes, .. } = self;
        let mask = match self.mask {
            Mask::None => "mask: bool = const 1".into(),
            Mask::Uniform => {
                format!("flag: i32 = load p {} true\nmask: bool = ne flag 0", 4 * FLAGS)
            }
            Mask::Varying => {
                format!("flag: i32 = load p {} true stride=4\nmask: bool = ne flag 0", 4 * FLAGS)
            }
        };
        // A stride may be in the offsets or, if it holds for all lanes, in the access itself.
        let (computed, own) = if run == lanes && lanes != 16 { (0, stride) } else { (stride, 0) };
        format!(
            "function access lanes {lanes} {{
                p: i64 = arg
                lane: i32 = lane
                distance: i64 = const {BASE}
                base: i64 = add p distance
                run: i32 = udiv lane {run}
                entry: i32 = mul run 4
                start: i32 = load p entry true at={}
                member: i32 = and lane {}
                within: i32 = mul member {computed}
                offset: i32 = add start within
                {mask}
                {}
                jump L0
            }}",
            4 * STARTS,
            run - 1,
            access(&format!("size={size} count={count} stride={own} at=8")),
        )
    }

    /// Inputs with all lanes on, none, and some.
    fn inputs(self) -> impl Iterator<Item = Vec<u32>> {
        let mut random =
            Rng::with_seed((self.run * self.lanes + self.count) as u64 + self.size as u64);
        [1.0, 0.0, 0.5, 0.9].into_iter().map(move |share| {
            let mut words: Vec<u32> = (0..WORDS).map(|_| random.u32(..)).collect();
            words[FLAGS..VALUES].fill_with(|| (random.f32() < share).into());
            for run in 0..self.lanes / self.run {
                let is_used = match self.mask {
                    Mask::None => true,
                    Mask::Uniform => words[FLAGS] == 1,
                    Mask::Varying => words[FLAGS + run * self.run..][..self.run].contains(&1),
                };
                // So near to each other that runs often overlap.
                let start = (random.i32(-40..40) * self.size) as u32;
                words[STARTS + run] = if is_used { start } else { WILD };
            }
            words
        })
    }

    fn load(self) -> String {
        let keep = |word: usize| format!("store p {} true w stride=4\n", 4 * (VALUES + 64 * word));
        self.function(|shape| match self.count {
            1 => format!("w: i32 = load base offset mask {shape}\n{}", keep(0)),
            count => {
                let words =
                    (0..count).map(|word| format!("w: i32 = word {word} all\n") + &keep(word));
                format!("all: words = load base offset mask {shape}\n") + &String::from_iter(words)
            }
        })
    }

    fn store(self, value_stride: u32) -> String {
        let fetch = |word: usize| {
            format!(
                "w{word}: i32 = load p {} true stride={value_stride}\n",
                4 * (VALUES + 64 * word)
            )
        };
        let words = ["w0", "w1", "w2", "w3"][..self.count].join(" ");
        let fetches: String = (0..self.count).map(fetch).collect();
        self.function(|shape| format!("{fetches}store base offset mask {words} {shape}"))
    }
}

fn shapes() -> Vec<Shape> {
    let mut shapes = Vec::new();
    for (size, count) in [(1, 1), (2, 1), (4, 1), (4, 2), (4, 4)] {
        let bytes = size * count as i32;
        for (lanes, runs) in [(4, &[4][..]), (8, &[8]), (16, &[1, 2, 4, 8, 16]), (32, &[1, 16, 32])]
        {
            for &run in runs {
                // The same place, consecutive, with gaps, backwards, and overlapping.
                let strides = [0, bytes, 2 * bytes + size, -bytes, size];
                let kinds = if run == 1 { 1 } else { 4 + usize::from(count > 1) };
                for &stride in &strides[..kinds] {
                    let masks = [Mask::None, Mask::Uniform, Mask::Varying];
                    shapes.extend(masks.map(|mask| Shape {
                        size,
                        count,
                        run,
                        stride,
                        mask,
                        lanes,
                    }));
                }
            }
        }
    }
    shapes
}

/// A load and a store of each shape that has a mask, and so also a path without one.
pub fn samples() -> impl Iterator<Item = Function> {
    let shapes =
        shapes().into_iter().filter(|shape| (shape.lanes, shape.mask) == (16, Mask::Varying));
    shapes.flat_map(|shape| [shape.load(), shape.store(4)]).map(|text| crate::parse_valid(&text))
}

#[test]
fn loads() {
    shapes().into_iter().for_each(|shape| compare(&shape.load(), shape.inputs()));
}

#[test]
fn stores() {
    shapes().into_iter().for_each(|shape| compare(&shape.store(4), shape.inputs()));
}

#[test]
fn stores_of_uniform_values() {
    let shapes = shapes().into_iter().filter(|shape| shape.run == 16 && shape.stride >= 0);
    shapes.for_each(|shape| compare(&shape.store(0), shape.inputs()));
}

#[test]
fn the_most_lanes() {
    for shape in shapes().into_iter().filter(|shape| shape.lanes == 32 && shape.size == 4) {
        let run = if shape.run == 32 { 64 } else { shape.run };
        let shape = Shape { lanes: 64, run, ..shape };
        if shape.mask == Mask::Varying && shape.stride <= 4 {
            compare(&shape.load(), shape.inputs());
            compare(&shape.store(4), shape.inputs());
        }
    }
}

#[test]
fn wide_elements() {
    for mask in [Mask::None, Mask::Uniform] {
        let shape = Shape { size: 8, count: 1, run: 16, stride: 0, mask, lanes: 16 };
        let copy = |shape: &str| {
            format!(
                "w: i64 = load base offset mask {shape}
                store p {} true w size=8
                store base offset mask distance {shape}",
                4 * VALUES
            )
        };
        compare(&shape.function(copy), shape.inputs());
    }
}

#[test]
fn atomics() {
    let names = "add and or xor min max umin umax exchange compareexchange".split(' ');
    for (name, shared) in names.flat_map(|name| [(name, 0), (name, 1)]) {
        for (run, mask) in [(1, Mask::None), (1, Mask::Varying), (16, Mask::Varying)] {
            let shape = Shape { size: 4, count: 1, run, stride: 0, mask, lanes: 16 };
            let expected = if name == "compareexchange" { "seen" } else { "" };
            let update = |_: &str| {
                format!(
                    "w: i32 = load p {at} true stride=4
                    seen: i32 = load base offset mask
                    old: i32 = atomic {name} base offset mask w {expected} shared={shared}
                    store p {at} true old stride=4",
                    at = 4 * VALUES
                )
            };
            compare(&shape.function(update), shape.inputs());
        }
    }
}
