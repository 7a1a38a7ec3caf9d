//! What is refused, and where. The program's tests check what accepted shaders compute.

use naga::{
    ShaderStage,
    valid::{Capabilities, ValidationFlags, Validator},
};
use softlane_glsl::{Error, Program};

fn parse(source: &str) -> Result<naga::Module, Error> {
    Program::default().parse(source, ShaderStage::Fragment)
}

fn is_valid(module: &naga::Module) -> bool {
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).is_ok()
}

#[test]
fn an_error_points_at_its_cause() {
    for (source, cause, message) in [
        ("void main() { float x = 1.0 }", "}", "expected `,` or `;`"),
        ("void main() { float x = 1.0.0; }", "1.0.0", "not a number"),
        ("void main() { int x = 1.5; }", "1.5", "expected `int`, found `float`"),
        ("void main() { vec2 a; a = a + a.xyx * 2.; }", "a + a.xyx * 2.", "`vec2` and `vec3`"),
        ("void main() { vec2 a; a.z; }", "a.z", "no member `z`"),
        ("void main() { float a[2]; a[2]; }", "2", "outside"),
        ("void main() { float a[iFrame]; }", "iFrame", "constant"),
        ("void main() { vec3(1, 2); }", "vec3(1, 2)", "3 components"),
        ("void main() { sin(1., 2.); }", "sin(1., 2.)", "`sin(float, float)`"),
        ("void main() { iTime = 1.; }", "iTime = 1.", "read-only"),
        ("void main() { break; }", "break;", "can't be used here"),
        ("void main() { int a; bool a; }", "a", "already declared"),
        ("void f(out int a) {} void main() { f(1); }", "f(1)", "must be a variable"),
        ("void f(); void main() { f(); }", "f()", "no body"),
        ("void f() { f(); } void main() { f(); }", "f()", "calling itself"),
        ("uniform U { layout(row_major) mat3 m; }; void main() {}", "U", "row_major"),
        ("#define BAD(x) x + oops\n\nvoid \\\n main() { BAD(1); }", "BAD(1)", "`oops`"),
        ("#define ID(x) x\nvoid main() { ID(1 + oops); }", "oops", "`oops`"),
        ("#ifdef A\nvoid main() {}", "ifdef", "#endif"),
        ("#include \"noise.glsl\"", "include", "not a directive"),
        ("/* \u{e9} */ void main() {} /* open", "/*", "never ends"),
    ] {
        let error = parse(source).expect_err(source);
        assert!(error.message.contains(message), "{source}: {error}");
        assert_eq!(&source[error.span], cause, "{source}: {error}");
    }
}

/// The lines that `line` makes of each number and the one before it.
fn chain(length: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=length).map(|number| line(number, number - 1) + "\n").collect()
}

#[test]
fn what_would_exhaust_the_stack_the_memory_or_the_patience_is_refused() {
    let in_main = |body: String| format!("void main() {{ float x; {body}; }}");
    let structs = chain(99, |n, m| format!("struct S{n} {{ S{m} a; }};"));
    for (source, message) in [
        (in_main("(".repeat(100_000)), "too deeply"),
        (in_main("{".repeat(100_000)), "too deeply"),
        (in_main("- ".repeat(100_000)), "too deeply"),
        (in_main("x = ".repeat(100_000)), "too deeply"),
        (in_main("x".to_owned() + &".x".repeat(100_000)), "too deeply"),
        (in_main("if (true) x; else ".repeat(100_000)), "too deeply"),
        ("struct S { ".repeat(100_000), "too deeply"),
        (format!("#define F(x) x\n{}{}", "F(".repeat(1000), ")".repeat(1000)), "too deeply"),
        (chain(60, |n, m| format!("#define M{n} M{m} M{m}")) + "M60", "too long"),
        (format!("#define D(x) x x\n{}x{}", "D(".repeat(60), ")".repeat(60)), "too long"),
        (in_main("float a[60000][60000]".into()), "too large"),
        (in_main("float a[60000000]; a == a".into()), "too large"),
        (format!("struct S0 {{ int a; }}; {structs}"), "too large"),
    ] {
        let error = parse(&source).expect_err(&source[..60.min(source.len())]);
        assert!(error.message.contains(message), "{source:.60}: {error}");
    }
}

#[test]
fn what_is_merely_long_or_deep_is_taken() {
    let calls = chain(5000, |n, m| format!("void f{n}() {{ f{m}(); }}"));
    for source in [
        format!("void main() {{ gl_FragColor.x = iTime{}; }}", " + iTime".repeat(20_000)),
        format!(
            "void main() {{ gl_FragColor.x = {}iTime{}; }}",
            "sin(".repeat(240),
            ")".repeat(240)
        ),
        format!("void main() {{ {} discard; }}", "if (iFrame == 1) return; else ".repeat(240)),
        format!("void main() {{ f5000(); }} {calls} void f0() {{}}"),
    ] {
        assert!(is_valid(&parse(&source).unwrap()), "{source:.60}");
    }
}

const SEED: &str = "#define TWICE( x ) ( x ) * 2
#if defined ( TWICE ) && 1 < 2
struct S { vec3 a ; float b [ 2 ] ; } ; uniform S s ; in vec2 uv ; out vec4 color ;
#endif
layout ( std430 ) buffer B { uint n ; mat3 m [ ] ; } ; const int N = max ( 2 , 1 << 1 ) ;
float f ( inout vec2 p , sampler2D t ) { p . yx *= mat2 ( 1 ) ; return textureProj ( t , s . a ) . x ; }
void main ( ) { vec2 p = TWICE ( uv ) ; float w [ N ] = { 1. , modf ( p . x , p . y ) } ;
for ( int i = 0 ; i < m . length ( ) ; i ++ ) switch ( i ) { case 1 : continue ; default : atomicAdd ( n , 1u ) ; }
color = s == S ( m [ 0 ] [ n ] , w ) ? vec4 ( f ( p , iChannel0 ) ) : mix ( color , - color , true ) ; }";

#[test]
fn no_mutation_of_a_shader_panics_or_points_outside_it() {
    let words: Vec<_> = SEED.split(' ').collect();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut mutant = words.clone();
        for _ in 0..random.usize(1..3) {
            let (at, word) = (random.usize(..mutant.len()), words[random.usize(..words.len())]);
            mutant.splice(at..at + random.usize(..2), random.bool().then_some(word));
        }
        let source = mutant.join(" ");
        match parse(&source) {
            Ok(module) => accepted += usize::from(is_valid(&module)),
            Err(error) => {
                assert!(error.span.to_range().is_none_or(|it| source.get(it).is_some()), "{source}")
            }
        }
    }
    assert!(accepted > 1000, "only {accepted} mutants got past the type checker");
}
