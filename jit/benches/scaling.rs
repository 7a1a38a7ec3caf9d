//! Shows that compiling takes time and memory in proportion to the shader. It compiles each shape
//! of shader at one size and at ten times that, from naga's IR to machine code.
//! Each compilation has a process of its own, as a user's has: one that followed another would
//! find the memory for a small shader warm, and not that for a large one.
//!
//! `cargo bench -p softlane-jit --bench scaling [-- SHAPES]`

#[path = "../tests/compiler/kernel.rs"]
mod kernel;

use std::{
    alloc::{GlobalAlloc, Layout, System},
    collections::BTreeMap,
    process::Command,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use softlane_jit::{
    Backend, Compiler,
    front::Shader,
    x86::{Isa, Target},
};

const RUNS: usize = 3;
const MEASURE: &str = "--measure";

/// A name, the smaller size, and the shader of each size.
type Shape = (&'static str, usize, fn(usize) -> String);

/// Small shaders run on more lanes, and so get more code, which would flatter the ratios. These are
/// too large for that, but for the nested ones, whose depth has a limit.
const SHAPES: &[Shape] = &[
    ("arithmetic", 1600, |n| body(n, "x = x * y + #.0; y = y - x * x;")),
    ("ifs", 400, |n| body(n, "if x > #.0 { data[i + #] = x; x -= y; } else { y += x; }")),
    ("selects", 800, |n| body(n, "if x > #.0 { x -= y; }")),
    ("loops", 600, |n| body(n, "for (var k = 0.0; k < y; k += 1.0) { x = x * k + #.0; }")),
    ("constant loops", 600, |n| body(n, "for (var k = 0; k < 4; k++) { x = x * y + #.0; }")),
    ("calls", 600, |n| {
        let callee = "fn g#(a: f32) -> f32 { if a < #.0 { return sqrt(a); } return a * a; }";
        repeat(n, callee) + &body(n, "x += g#(x);")
    }),
    ("live variables", 800, |n| across_a_loop(n, "x + #.0", &repeat(n, "v# = v# * y + x;"))),
    ("delay line", 800, |n| {
        let shift: String = (1..n).map(|next| format!("v{} = v{next};", next - 1)).collect();
        across_a_loop(n, "#.0", &format!("{shift} v{} = x;", n - 1))
    }),
    ("early returns", 600, |n| body(n, "if x == #.0 { data[i] = y; return; } x *= y;")),
    ("breaks", 800, |n| {
        let steps = repeat(n, "var t# = x * y; x += t#; if x == #.0 { break; }");
        shader(&format!("loop {{ {steps} }}"))
    }),
    ("variables and breaks", 400, |n| {
        across_a_loop(n, "#.0", &repeat(n, "v# += x; x *= y; if x == #.0 { break; }"))
    }),
    ("switch", 800, |n| {
        let cases = repeat(n, "case #u { var t = #.0; t += x; x = t * y; }");
        shader(&format!("switch u32(y) {{ {cases} default {{ x = y; }} }}"))
    }),
    ("barriers", 400, |n| body(n, "tile[i] = x; workgroupBarrier(); x += tile[(i + #) % 256];")),
    ("nested ifs", 16, |n| nest(n, "if x > 1.0 { x = inner(x - 1.0) * a; data[u32(a)] = x; }")),
    ("nested loops", 16, |n| nest(n, "for (var k = 0; k < i32(a); k++) { x = inner(x) * a; }")),
    ("buffer accesses", 300, |n| body(n, "data[i + #] = x; x += data[u32(x) + #];")),
    ("array accesses", 300, |n| body(n, "own[u32(x)] = y; x += own[(i + #) % 64];")),
];

/// `text`, so many times, with `#` counting up.
fn repeat(count: usize, text: &str) -> String {
    (0..count).map(|index| text.replace('#', &index.to_string()) + "\n").collect()
}

fn shader(statements: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
        var<workgroup> tile: array<f32, 256>;
        var<private> own: array<f32, 64>;
        @compute @workgroup_size(256) fn main(@builtin(local_invocation_index) i: u32) {{
            var x = data[i];
            var y = data[i + 256];
            {statements}
            data[i] = x + y;
        }}"
    )
}

fn body(count: usize, statements: &str) -> String {
    shader(&repeat(count, statements))
}

fn across_a_loop(count: usize, first: &str, update: &str) -> String {
    let (declare, sum) = (repeat(count, &format!("var v# = {first};")), repeat(count, "x += v#;"));
    shader(&format!("{declare} for (var k = 0.0; k < data[0]; k += 1.0) {{ {update} }} {sum}"))
}

/// WGSL limits how deep braces go, so each level is a function.
fn nest(depth: usize, statement: &str) -> String {
    let level = |level: usize| {
        let statement = statement.replace("inner", &format!("g{}", level - 1));
        format!("fn g{level}(a: f32) -> f32 {{ var x = a; {statement} return x; }}\n")
    };
    let levels: String = (1..=depth).map(level).collect();
    format!(
        "fn g0(a: f32) -> f32 {{ return a; }} {levels} {}",
        shader(&format!("x = g{depth}(x);"))
    )
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The thread's processor time where Linux tells it, so that other programs don't count.
fn milliseconds() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    // The kernel brings its count up to date when the thread yields.
    std::thread::yield_now();
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    let on_processor = statistics.split(' ').next().and_then(|time| time.parse().ok());
    on_processor.unwrap_or(START.elapsed().as_nanos()) as f64 / 1e6
}

/// Compiles one shader, and prints its peak of memory and then the time of each stage.
fn measure(source: &str) {
    let isas = [Isa::Avx512, Isa::Avx2, Isa::Sse41].into_iter();
    let widest = isas.filter_map(|isa| Target::on_this_cpu(isa, true)).next();
    let backend = widest.map_or(Backend::Interpreter, Backend::X86);
    let compiler = Compiler { backend, optimize: true };
    // The first compilation has tables to set up.
    compiler.compile(kernel::function(&kernel::parse(&shader("")))).unwrap();

    let shader = kernel::parse(source);
    let (held, mut stages, mut last) = (HELD.load(Relaxed), Vec::new(), milliseconds());
    PEAK.store(held, Relaxed);
    let mut lap = |stage| {
        let start = std::mem::replace(&mut last, milliseconds());
        stages.push((stage, last - start));
    };
    let lowered = compiler.lower(kernel::function(&shader), &mut |pass, _, _| lap(pass));
    compiler.finish(lowered).unwrap();
    lap("back end");
    println!("{}", PEAK.load(Relaxed) - held);
    stages.iter().for_each(|(stage, time)| println!("{stage}={time}"));
}

struct Cost {
    /// Milliseconds in each stage.
    stages: BTreeMap<String, f64>,
    peak_bytes: f64,
}

impl Cost {
    fn of(shape: &str, size: usize) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args([MEASURE, shape, &size.to_string()]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let (mut lines, mut stages) = (text.lines(), BTreeMap::new());
        let peak_bytes = lines.next().expect("the shader compiles").parse().unwrap();
        for (stage, time) in lines.filter_map(|line| line.split_once('=')) {
            *stages.entry(stage.into()).or_default() += time.parse::<f64>().unwrap();
        }
        Self { stages, peak_bytes }
    }

    fn time(&self) -> f64 {
        self.stages.values().sum()
    }
}

fn report(&(name, size, _): &Shape) {
    // The sizes take turns, so that the machine's drift hits both.
    let mut runs: Vec<_> =
        (0..RUNS).map(|_| [size, 10 * size].map(|size| Cost::of(name, size))).collect();
    runs.sort_by(|[a, ten_a], [b, ten_b]| {
        (ten_a.time() / a.time()).total_cmp(&(ten_b.time() / b.time()))
    });
    let [small, large] = &runs[RUNS / 2];
    let excess = |stage: &&String| large.stages[*stage] - 10.0 * small.stages[*stage];
    let worst = large.stages.keys().max_by(|a, b| excess(a).total_cmp(&excess(b))).unwrap();
    println!(
        "{name:<20}{size:>5}{:>9.1}{:>9.1}{:>7.1}x{:>9.1}{:>7.1}x  {worst} ({:.1}x)",
        small.time(),
        large.time(),
        large.time() / small.time(),
        large.peak_bytes / 1e6,
        large.peak_bytes / small.peak_bytes,
        large.stages[worst] / small.stages[worst],
    );
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, shape, size] = &arguments[..]
        && flag == MEASURE
    {
        let (.., source) = SHAPES.iter().find(|(name, ..)| name == shape).unwrap();
        return measure(&source(size.parse().unwrap()));
    }
    let filters: Vec<_> = arguments.iter().filter(|arg| !arg.starts_with('-')).collect();
    let is_chosen =
        |name: &str| filters.is_empty() || filters.iter().any(|part| name.contains(*part));
    println!("shape                   n     n ms   10n ms    time   10n MB  memory  least linear");
    SHAPES.iter().filter(|(name, ..)| is_chosen(name)).for_each(report);
}
