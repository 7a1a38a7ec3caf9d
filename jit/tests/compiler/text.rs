//! The text form: it loses nothing, and no text upsets the parser or the verifier.

use fastrand::Rng;
use softlane_jit::{
    Backend, Compiler,
    ir::{Function, Node, ParseError, Region, verify},
    x86::{Isa, Target},
};

use crate::{files, kernel, parse_valid};

pub const SHADERS: [&str; 3] = [
    "@group(0) @binding(0) var<storage, read_write> data: array<vec4f>;
    @group(0) @binding(1) var<uniform> transform: mat4x4f;
    const WEIGHTS = array(0.1, -0.0, 1e-40, 3e38, 0.25);
    fn escape(c: vec2f) -> f32 {
        var z = c;
        for (var n = 0; n < 100; n++) {
            if dot(z, z) > 4.0 { return log2(f32(n)); }
            z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        }
        return -1.0;
    }
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
        let point = transform * data[id.x];
        data[id.y] = sin(point) * escape(point.xy) * WEIGHTS[id.x % 5];
    }",
    "@group(0) @binding(0) var<storage, read_write> counts: array<atomic<i32>>;
    var<workgroup> sums: array<u32, 200>;
    var<workgroup> largest: atomic<u32>;
    @compute @workgroup_size(200) fn main(@builtin(local_invocation_index) i: u32) {
        sums[i] = i / u32(atomicLoad(&counts[0]));
        for (var step = 1u; step < 200; step *= 2) {
            let other = sums[i - step];
            workgroupBarrier();
            sums[i] += other;
        }
        atomicMin(&counts[i], i32(atomicMax(&largest, sums[i])));
        atomicCompareExchangeWeak(&counts[1], -1, 7);
    }",
    "enable f16;
    @group(0) @binding(0) var<storage, read_write> halves: array<f16>;
    @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
        var stack: array<f32, 40>;
        stack[i * 7] = quadSwapX(f32(halves[i]));
        switch i {
            case 0, 1 { halves[i] = f16(stack[u32(halves[9])]); }
            default { halves[i << i] = 1h; }
        }
    }",
];

/// Each instruction as it is in memory, in program order, less the numbers of its operands.
fn instructions(function: &Function, region: &Region) -> Vec<String> {
    let node = |node: &Node| match node {
        Node::Inst(value) => {
            let inst = &function[*value];
            vec![format!("{:?}", (inst.op, inst.ty, inst.args.len(), inst.span))]
        }
        Node::If(_, body) | Node::Scope(_, body) => instructions(function, body),
    };
    let body = region.end.body.iter().flat_map(|body| instructions(function, body));
    region.nodes.iter().flat_map(node).chain(body).collect()
}

#[test]
fn every_stage_of_a_shader_survives_printing_and_parsing() {
    for (source, isa) in SHADERS.iter().flat_map(|s| [(s, Isa::Sse41), (s, Isa::Avx512)]) {
        let compiler = Compiler { backend: Backend::X86(Target::new(isa)), optimize: true };
        compiler.lower(kernel::function(&kernel::parse(source)), &mut |pass, _, function| {
            let text = function.to_string();
            let parsed = parse_valid(&text);
            assert!(text.contains(" @"), "no span is left after {pass}");
            assert_eq!(parsed.to_string(), text, "after {pass}");
            let facts =
                |f: &Function| (f.lanes, f.scratch, f.data.clone(), instructions(f, &f.body));
            assert_eq!(facts(&parsed), facts(function), "after {pass}");
        });
    }
}

#[test]
fn a_span_is_the_source_of_its_instruction() {
    let text = kernel::function(&kernel::parse(SHADERS[1])).to_string();
    let start = SHADERS[1].find("i - step").unwrap();
    let span = format!("@{start}..{}", start + "i - step".len());
    assert!(text.lines().any(|line| line.contains("= sub ") && line.ends_with(&span)), "{text}");
}

#[test]
fn names_comments_and_literals_leave_no_trace() {
    let written = "; A comment.
        function f lanes 16 scratch 64 data 1 0x10 {
            pointer: i64 = arg ; Another.

            nan: f32 = const 0x7fc00001
            scope done result: f32 {
                jump done -0.0
            }
            store pointer -1 true result at=-4 @3..9
            jump L0
        }
        ; The end.";
    let printed = "\
function f lanes 16 scratch 64 data 1 16 {
    v0: f32 = const -0.0
    v1: i32 = const -1
    v2: bool = const 1
    v3: i64 = arg
    v4: f32 = const 0x7fc00001
    scope L1 v5: f32 {
        jump L1 v0
    }
    store v3 v1 v2 v5 at=-4 @3..9
    jump L0
}
";
    assert_eq!(parse_valid(written).to_string(), printed);
}

fn error(text: &str) -> ParseError {
    text.parse::<Function>().expect_err(text)
}

#[test]
fn an_error_names_its_line_and_its_cause() {
    for (line, message) in [
        ("x: i32 = frobnicate", "unknown word `frobnicate`"),
        ("x: i33 = lane", "unknown word `i33`"),
        ("x: i32 lane", "expected `=`"),
        ("x: i32 = add y 1", "unknown value `y`"),
        ("x: i32 = const", "the line ends too soon"),
        ("x: i32 = const one", "bad number `one`"),
        ("x: i32 = const 0x100000000", "bad number `0x100000000`"),
        ("x: f32 = const 0x100000000", "bad number `0x100000000`"),
        ("x: f32 = const half", "bad number `half`"),
        ("x: i32 = quad 256 1", "bad number `256`"),
        ("store p 0 true 1 speed=3", "unknown attribute `speed`"),
        ("x: i32 = lane @5", "a span is `@start..end`"),
        ("x: i32 = lane @5..6 more", "unexpected `more`"),
        ("jump nowhere", "unknown label `nowhere`"),
        ("if true false {", "`if` takes one condition"),
        ("scope end", "expected `{`"),
    ] {
        let text = format!("function f {{\n; A comment.\n\np: i64 = arg\n{line}\njump L0\n}}");
        assert_eq!(error(&text).to_string(), format!("line 5: {message}"));
    }
}

#[test]
fn a_text_is_one_whole_function() {
    assert_eq!(error("function f {\njump L0").to_string(), "line 2: the text ends too soon");
    assert_eq!(error("function f {\njump L0\n} }").to_string(), "line 3: unexpected `}`");
    assert_eq!(error("function f {\njump L0\n}\n\nmore").to_string(), "line 5: unexpected `more`");
}

#[test]
fn endless_nesting_is_refused() {
    let text = format!("function f {{\n{}", "if true {\n".repeat(100_000));
    assert!(error(&text).message.contains("nest"));
}

/// Changes a word or a line, mostly to one from elsewhere in the text.
fn mutate(lines: &mut Vec<Vec<String>>, random: &mut Rng) {
    const ODD: [&str; 12] =
        ["{", "}", "=", ":", "@", "@é..", "0x", "-1", "L0", "count=0", "size=255", "words"];
    let [line, other] = [(); 2].map(|_| random.usize(..lines.len()));
    let word = match random.choice(&lines[other]) {
        Some(word) if random.u8(..4) > 0 => word.clone(),
        _ => random.choice(ODD).unwrap().into(),
    };
    let at = random.usize(..lines[line].len().max(1));
    match random.u8(..8) {
        0 => lines.swap(line, other),
        1 => lines.insert(line, lines[other].clone()),
        2 => lines[line].clear(),
        3 => lines[line].truncate(at),
        4 => lines[line].insert(at, word),
        _ => lines[line].iter_mut().skip(at).take(1).for_each(|old| old.clone_from(&word)),
    }
}

#[test]
fn mutated_text_is_refused_or_survives() {
    let files = files::read("");
    let seeds: Vec<&str> = files.iter().flat_map(files::File::sources).collect();
    let mut random = Rng::with_seed(1);
    let [mut unparsed, mut invalid, mut valid] = [0; 3];
    for _ in 0..6000 {
        let lines = random.choice(&seeds).unwrap().lines().filter(|line| !line.starts_with(';'));
        let words = |line: &str| line.split_whitespace().map(String::from).collect();
        let mut lines: Vec<Vec<String>> = lines.map(words).collect();
        (0..random.u8(1..3)).for_each(|_| mutate(&mut lines, &mut random));
        let text: String = lines.iter().map(|words| words.join(" ") + "\n").collect();
        match text.parse::<Function>() {
            Err(error) => {
                assert!((1..=lines.len()).contains(&error.line), "{error}\n{text}");
                unparsed += 1;
            }
            Ok(function) if verify(&function).is_err() => invalid += 1,
            Ok(function) => {
                let printed = function.to_string();
                assert_eq!(parse_valid(&printed).to_string(), printed, "{text}");
                valid += 1;
            }
        }
    }
    assert!(unparsed.min(invalid).min(valid) > 100, "{unparsed}, {invalid} and {valid}");
}
