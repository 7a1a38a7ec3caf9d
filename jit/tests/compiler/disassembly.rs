//! The instructions that each target is given. Reading them needs no processor that runs them.

use softlane_jit::{
    Backend, Compiler,
    ir::{Function, Node, Op, Region},
    x86::{Isa, Target},
};

use crate::{files, kernel, parse_valid};

const ISAS: [Isa; 3] = [Isa::Sse41, Isa::Avx2, Isa::Avx512];

fn compiler(isa: Isa) -> Compiler {
    Compiler { backend: Backend::X86(Target::new(isa)), optimize: true }
}

fn lower(function: &Function, isa: Isa) -> Function {
    compiler(isa).lower(function.clone(), &mut |_, _, _| {})
}

struct Listing(Vec<String>);

impl Listing {
    fn of_lowered(lowered: &Function, isa: Isa) -> Self {
        Self(compiler(isa).assembly(lowered).into_iter().map(|line| line.text).collect())
    }

    fn new(function: &Function, isa: Isa) -> Self {
        Self::of_lowered(&lower(function, isa), isa)
    }

    fn count(&self, part: &str) -> usize {
        self.0.iter().filter(|line| line.contains(part)).count()
    }

    #[track_caller]
    fn assert_has(&self, part: &str) {
        assert!(self.count(part) > 0, "no `{part}` in\n{}", self.0.join("\n"));
    }

    #[track_caller]
    fn assert_lacks(&self, part: &str) {
        assert!(self.count(part) == 0, "`{part}` in\n{}", self.0.join("\n"));
    }

    #[track_caller]
    fn assert_fetches_no_single_lanes(&self) {
        ["gather", "pinsr", "insertps"].into_iter().for_each(|part| self.assert_lacks(part));
    }
}

/// Squares what `load` puts in `x`.
fn square(lanes: u32, load: &str) -> Function {
    parse_valid(&format!(
        "function square lanes {lanes} {{
            p: i64 = arg
            lane: i32 = lane
            uniform: i32 = load p 0 true
            {load}
            y: f32 = fmul x x
            store p 1024 true y stride=4
            jump L0
        }}"
    ))
}

#[test]
fn arithmetic_fills_the_targets_registers() {
    let function = square(64, "x: f32 = load p 0 true stride=4");
    for (isa, multiply) in ISAS.into_iter().zip(["mulps xmm", "vmulps ymm", "vmulps zmm"]) {
        let (listing, registers) = (Listing::new(&function, isa), 64 * 32 / isa.bits() as usize);
        assert_eq!([listing.count(multiply), listing.count("mul")], [registers; 2], "{isa:?}");
    }
}

#[test]
fn a_uniform_load_is_done_once() {
    let function = square(64, "x: f32 = load p uniform true");
    for isa in ISAS {
        let listing = Listing::new(&function, isa);
        listing.assert_fetches_no_single_lanes();
        assert_eq!(listing.count("mulps"), 1, "{isa:?}");
    }
    Listing::new(&function, Isa::Avx512).assert_has("broadcast");
}

#[test]
fn an_affine_load_moves_whole_registers() {
    for (bytes, load) in [
        (1, "n: i32 = load p offset true size=1\nx: f32 = tofloat n"),
        (2, "n: i32 = load p offset true size=2\nx: f32 = tofloat n"),
        (4, "x: f32 = load p offset true"),
        (8, "all: words = load p offset true count=2\nx: f32 = word 1 all"),
        (16, "all: words = load p offset true count=4\nx: f32 = word 2 all"),
    ] {
        let load =
            format!("index: i32 = add lane uniform\noffset: i32 = mul index {bytes}\n{load}");
        for isa in ISAS {
            Listing::new(&square(32, &load), isa).assert_fetches_no_single_lanes();
        }
    }
}

#[test]
fn a_scattered_load_goes_lane_by_lane_unless_it_is_seldom_run() {
    let scattered = |hint| {
        square(
            16,
            &format!("offset: i32 = load p 0 true stride=4\nx: f32 = load p offset true {hint}"),
        )
    };
    let shader = compute("64", "output[id.x] = input[u32(input[id.x])];");
    for function in [scattered(""), shader] {
        for isa in [Isa::Sse41, Isa::Avx2, Isa::Avx512] {
            Listing::new(&function, isa).assert_has("pinsrd");
        }
    }
    Listing::new(&scattered("seldom=1"), Isa::Avx2).assert_has("vpgatherdd ymm");
    Listing::new(&scattered("seldom=1"), Isa::Avx512).assert_has("vpgatherdd zmm");
}

fn compute(size: &str, statements: &str) -> Function {
    kernel::function(&kernel::parse(&format!(
        "@group(0) @binding(0) var<storage> input: array<f32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        @group(0) @binding(2) var<uniform> size: vec3u;
        var<workgroup> tile: array<array<f32, 16>, 16>;
        @compute @workgroup_size({size})
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) own: vec3u) {{
            {statements}
        }}"
    )))
}

/// Whether a loop in the region goes over the lanes of a mask.
fn loops_over_lanes(function: &Function, region: &Region) -> bool {
    let node = |node: &Node| match node {
        Node::Inst(value) => function[*value].op == Op::LowestBit,
        Node::If(_, body) | Node::Scope(_, body) => loops_over_lanes(function, body),
    };
    region.nodes.iter().any(node)
        || region.end.body.as_ref().is_some_and(|body| loops_over_lanes(function, body))
}

#[test]
fn a_grid_with_bounds_checks_needs_no_gather() {
    let statements = "
        if any(id >= size) { return; }
        let row = (id.z * size.y + id.y) * size.x;
        output[row + id.x] = input[row + id.x] * input[size.z] + input[row + id.x + 1];";
    for (size, width) in [("64", 64), ("256", 256), ("8, 8", 8), ("16, 16", 16), ("4, 4, 4", 4)] {
        for isa in ISAS {
            let lowered = lower(&compute(size, statements), isa);
            Listing::of_lowered(&lowered, isa).assert_fetches_no_single_lanes();
            // A row that fills a register is one masked move, even where some lanes are off.
            if isa > Isa::Sse41 && width >= isa.bits() / 32 {
                assert!(!loops_over_lanes(&lowered, &lowered.body), "{isa:?}\n{lowered}");
            }
        }
    }
}

#[test]
fn a_tiled_matrix_product_needs_no_gather() {
    let statements = "
        var sum = 0.0;
        for (var start = 0u; start < size.x; start += 16) {
            tile[own.y][own.x] = input[id.y * size.x + start + own.x];
            workgroupBarrier();
            for (var k = 0; k < 16; k++) { sum += tile[own.y][k] * tile[k][own.x]; }
            workgroupBarrier();
        }
        output[id.y * size.x + id.x] = sum;";
    for (size, isa) in ISAS.into_iter().flat_map(|isa| [("8, 8", isa), ("16, 16", isa)]) {
        Listing::new(&compute(size, statements), isa).assert_fetches_no_single_lanes();
    }
}

#[test]
fn a_value_for_each_row_needs_no_gather() {
    let statements = "output[id.y * size.x + id.x] = input[id.y];";
    for (size, isa) in ISAS.into_iter().flat_map(|isa| [("8, 8", isa), ("16, 16", isa)]) {
        Listing::new(&compute(size, statements), isa).assert_fetches_no_single_lanes();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_page_is_writable_and_executable() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    let (function, done) = (square(16, "x: f32 = load p 0 true"), AtomicBool::new(false));
    let compiler = crate::run::compilers(function.lanes).pop().unwrap();
    let maps = || {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains(" rwx"), "{maps}");
        maps
    };
    let routines: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                maps();
            }
        });
        let routines = (0..200).map(|_| compiler.compile(function.clone())).collect();
        done.store(true, Relaxed);
        routines
    });
    let is_code = |line: &str| line.contains(" r-xp ") && line.split_whitespace().count() == 5;
    assert!(routines.iter().all(Result::is_ok));
    assert!(maps().lines().any(is_code) || compiler.backend == Backend::Interpreter);
}

/// Checks the encoding of each instruction of a function, on the targets that have limits.
fn assert_within_instruction_sets(function: &Function) {
    for isa in [Isa::Sse41, Isa::Avx2] {
        for line in compiler(isa).assembly(&lower(function, isa)) {
            let needed = match line.bytes[0] {
                // EVEX, or an instruction of the mask registers, which have only a VEX prefix.
                first if first == 0x62 || line.text.starts_with('k') => Isa::Avx512,
                0xc4 | 0xc5 => Isa::Avx2,
                _ => Isa::Sse41,
            };
            assert!(needed <= isa, "{isa:?} has no `{}`", line.text);
        }
    }
}

#[test]
fn narrow_targets_keep_to_their_encodings() {
    let files = files::read("run");
    let functions = files.iter().flat_map(files::File::sources).map(parse_valid);
    let shaders = crate::text::SHADERS.map(|source| kernel::function(&kernel::parse(source)));
    let functions = functions.chain(shaders).chain(crate::operations::samples());
    functions.chain(crate::memory::samples()).for_each(|f| assert_within_instruction_sets(&f));
}
