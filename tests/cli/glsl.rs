//! GLSL as people write it. The expected values follow from the language's specification.

use std::fs;

use crate::desk::*;

#[test]
fn every_form_draws_green() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/glsl-forms")).unwrap()
    {
        let path = entry.unwrap().path();
        let picture =
            Desk::with("a.frag", &fs::read_to_string(&path).unwrap()).render("a.frag --size 5x3");
        assert!(picture.pixels().all(|pixel| pixel.0 == [0, 255, 0, 255]), "{path:?}");
    }
}

#[test]
fn every_version_is_taken() {
    for version in [
        "100",
        "110",
        "120",
        "130",
        "150",
        "300 es",
        "320 es",
        "330 core",
        "410",
        "460 compatibility",
    ] {
        let (number, embedded) = (&version[..3], version.ends_with("es") || version == "100");
        let shader = format!(
            "// A comment first.\n#version {version}\n#extension GL_OES_standard_derivatives : enable
            #if __LINE__ == 4 && __VERSION__ == {number} && defined GL_ES == {}
            void main() {{ gl_FragData[0] = vec4(0, 1, 0, 1); }}
            #endif",
            u8::from(embedded)
        );
        expect(&Desk::with("a.frag", &shader).render("a.frag --size 1x1"), (1, 1), |_, _| {
            [0, 255, 0, 255]
        });
    }
}

/// Each check is the body of a function that must return true, and has a pixel to itself. It runs
/// twice, since constants take another path: `F`, `I` and `U` are zeros, known or not until the draw.
#[track_caller]
fn check(globals: &str, checks: &[&str]) {
    for zero in ["0", "iFrame"] {
        let mut shader =
            format!("#define I {zero}\n#define F float(I)\n#define U uint(I)\n{globals}\n");
        let mut calls = String::new();
        for (index, check) in checks.iter().enumerate() {
            let body = if check.contains("return") {
                check.to_string()
            } else {
                format!("return {check};")
            };
            shader += &format!("bool check{index}() {{ {body} }}\n");
            calls += &format!("if (int(at.x) == {index}) color = vec4(check{index}());\n");
        }
        shader += &format!("void mainImage(out vec4 color, vec2 at) {{ {calls} }}");
        let picture =
            Desk::with("a.frag", &shader).render(&format!("a.frag --size {}x1", checks.len()));
        let failed = checks.iter().zip(picture.pixels()).filter(|(_, pixel)| pixel[0] != 255);
        assert_eq!(failed.map(|(check, _)| *check).collect::<Vec<_>>(), [""; 0], "with {zero}");
    }
}

#[test]
fn constructors() {
    check(
        "struct Ray { vec2 at; float times[2]; };",
        &[
            "vec4(F + 1., ivec2(2, 3), true) == vec4(1, 2, 3, 1)",
            "vec2(vec4(1, 2, 3, 4) + F) == vec2(1, 2) && float(vec3(F + 5.)) == 5.",
            "vec3(vec2(1, 2), vec4(3, 4, 5, 6) + F) == vec3(1, 2, 3)",
            "ivec3(vec3(-1.7, 2.9, F)) == ivec3(-1, 2, 0) && uint(I - 1) == 0xFFFFFFFFu",
            "bvec3(vec3(F, -0.5, 2)) == bvec3(false, true, true) && vec2(bvec2(I, 3)) == vec2(0, 1)",
            "mat2(F + 3.) == mat2(3, 0, 0, 3) && mat3x2(I + 2)[2] == vec2(0)",
            "mat3(mat2(1, 2, 3, F + 4.)) == mat3(1, 2, 0, 3, 4, 0, 0, 0, 1)",
            "mat2(mat3(1, 2, 3, 4, 5, 6, 7, 8, F)) == mat2(1, 2, 4, 5)",
            "mat2(vec3(1, 2, 3) + F, 4)[1] == vec2(3, 4) && vec4(mat2(1, 2, 3, F)) == vec4(1, 2, 3, 0)",
            "Ray(vec2(1), float[](F, 2.)).times[I + 1] == 2.",
            "Ray ray = { vec2(F), { 1, 2 } }; return ray == Ray(vec2(0), float[2](1., 2.));",
            "int grid[][] = { { 1, 2, 3 }, { 4, 5, I } }; return grid[1][I] == 4 && grid[0].length() == 3;",
            "010 + 0x1F + I == 39 && 1.e1 + .5 + 25E-2f == 10.75 && isinf(1e39 + F)",
        ],
    );
}

#[test]
fn operators() {
    check(
        "",
        &[
            "I + 2 + 3 * 4 - 6 / 2 % 2 == 13 && (I + 1 << 2 | 1 ^ 3 & 6) == 7 && 10 - 3 - I - 2 == 5",
            "(I - 7) / 2 == -3 && (I - 8) >> 1 == -4 && (U - 8u) >> 28 == 15u && ~I == -1",
            "-uvec2(U + 1u, 0) == uvec2(0xffffffffu, 0) && 1 << ivec2(I, 3).y == 8",
            "I + 1 + 0.5 == 1.5 && U + 1 == 1u && (true ^^ F > 0.) && I - 1 < 0 && U - 1u > 0u",
            "mat2(1, 2, 3, F) + 1. == mat2(2, 3, 4, 1) && 6. / mat2(1, 2, 3, F + 6.) == mat2(6, 3, 2, 1)",
            "-mat2(1, 2, 3, F + 4.) == mat2(-1, -2, -3, -4) && mat2(F + 1.) != mat2(1, 0, 0, 2)",
            "vec2(1, F + 10.) * mat3x2(1, 2, 3, 4, 5, 6) == vec3(21, 43, 65)",
            "mat3x2(1, 2, 3, 4, 5, 6) * vec3(1, 10, F) == vec2(31, 42)",
            "mat2(1, 2, 3, 4) * mat2(F, 1, 1, 0) == mat2(3, 4, 1, 2)",
            "vec3 v = vec3(1, 2, 3); v.zx *= mat2(F, 1, 2, 0); return v == vec3(6, 2, 1);",
            "vec4 v = vec4(F); v.wzy.xy = vec2(1, 2); v.yx[I + 1] = 3.; v.g++; return v == vec4(3, 1, 2, 1);",
            "float x = F + 2.; return x.xx == vec2(2) && vec3(1, 2, x).pts.r == 2.;",
            "if (I != 0) return 1 / 0 + (1 << 40) == 2; return true;",
        ],
    );
}

#[test]
fn side_effects_happen_once_and_in_order() {
    check(
        "int count; int next() { return ++count; }
        void swap(inout float a, inout float b) { float t = a; a = b; b = t; }
        void turn(inout vec2 p, out int n) { p = vec2(-p.y, p.x); n = 7; }
        float halve(float x) { x /= 2.; return x; }",
        &[
            "int i = I; int a = i++, b = ++i; return a == 0 && b == 2 && i-- == 2 && i == 1;",
            "bool b = I == 1 && next() > 0; b = I == 0 || next() > 0; return count == 0;",
            "int n = I == 0 ? next() : next() + next(); return n == 1 && count == 1;",
            "int a[3]; a[next()] += 5; return count == 1 && a[1] == 5 && a[2] == 0;",
            "float a = F, b = (a += 2., a *= 3., a + 1.); return a == 6. && b == 7.;",
            "float a, b; a = b = F + 4.; I == 0 ? a++ : b++; return a == 5. && b == 4.;",
            "vec3 v = vec3(1, 2, F); swap(v.x, v[I + 2]); return v == vec3(0, 2, 1);",
            "vec3 v = vec3(1, 2, 3); int n; turn(v.zx, n); return v == vec3(3, 2, -1) && n == 7;",
            "float x = F + 4.; return halve(x) == 2. && x == 4.;",
            "vec2 v = vec2(F + 1.); return v * (v = vec2(3)) == vec2(3);",
        ],
    );
}

#[test]
fn control_flow_and_scopes() {
    check(
        "int pick(int i) {
            int sum = 0;
            switch (i) { case -1: sum += 1; case 1 + 1: sum += 2; break; default: sum += 4; case 5: sum += 8; }
            return sum;
        }
        float which(float x) { return 1.; } float which(int x) { return 2.; } float which(vec2 x) { return 3.; }
        float step(float a, float b, float c) { return 9.; }
        float early = F + 3., later = early * 2.;
        const int SIDE = int(sqrt(16.)) * max(1, 2); const vec2 UP = normalize(vec2(0, 5));",
        &[
            "pick(I - 1) == 3 && pick(I + 2) == 2 && pick(I) == 12 && pick(I + 5) == 8",
            "int n; for (int i = I; i < 9; i++) { if (i % 2 == 0) continue; if (i > 5) break; n += i; } return n == 9;",
            "int n = I; do { n++; continue; } while (n < 0); while (n < 4) n += 2; return n == 5;",
            "int n; for (int i = I; i++ < 3;) { int fresh; n += ++fresh; } return n == 3;",
            "int n; for (; n < 5; n++) switch (n) { case 3: break; default: continue; } return n == 5;",
            "int x = I + 1; { int x = x + 1; if (x != 2) return false; } return x == 1;",
            "float length = F + 2.; return length == 2. && later == 6.;",
            "which(F) == 1. && which(I) == 2. && which(ivec2(I)) == 3. && which(U) == 1.",
            "step(F, F, F) == 9. && step(F + 1., 2.) == 1.",
            "float grid[SIDE]; return grid.length() == 8 && abs(UP.y - 1.) < 1e-6;",
        ],
    );
}

#[test]
fn built_in_functions() {
    check(
        "#define NEAR(a, b) (distance(a, b) < 1e-5)",
        &[
            "mod(vec2(F - 1., 7), 3.) == vec2(2, 1) && mod(F + 1., -4.) == -3.",
            "vec2 whole; return modf(vec2(F - 1.5, 2.25), whole) == vec2(-.5, .25) && whole == vec2(-1, 2);",
            "int e; return frexp(F + 12., e) == .75 && e == 4 && ldexp(F + .75, e) == 12.;",
            "clamp(ivec2(I - 5, 9), 0, 3) == ivec2(0, 3) && max(vec2(F, 2), 1.) == vec2(1, 2) && min(U, 3u) == 0u",
            "mix(vec2(F), vec2(4), .25) == vec2(1) && mix(vec2(F), vec2(4), bvec2(1, 0)) == vec2(4, 0)",
            "step(1., vec2(F, 1)) == vec2(0, 1) && smoothstep(2., F, vec2(.5, 3)) == vec2(.84375, 0)",
            "NEAR(atan(F + 1., -1.), radians(135.)) && NEAR(pow(F + 2., 3.), 8.) && sign(I - 4) == -1",
            "NEAR(normalize(F - 3.), -1.) && length(F - 3.) == 3. && reflect(F + 2., 1.) == -2.",
            "NEAR(refract(vec2(F, -1), vec2(0, 1), .5), vec2(0, -1)) && faceforward(F + 2., 1., 1.) == -2.",
            "cross(vec3(1, F, 0), vec3(0, 1, 0)) == vec3(0, 0, 1) && roundEven(F + 2.5) == 2.",
            "all(lessThan(vec2(F), vec2(1))) && !any(not(equal(ivec2(I), ivec2(0)))) && isnan(F / 0.)",
            "outerProduct(vec2(1, F + 2.), vec3(1, 10, 100)) == mat3x2(1, 2, 10, 20, 100, 200)",
            "inverse(mat2(2, F, 0, 4)) == mat2(.5, 0, 0, .25) && determinant(mat3(F + 2.)) == 8.",
            "transpose(mat3x2(1, 2, 3, 4, 5, F))[1] == vec3(2, 4, 0) && matrixCompMult(mat2(F + 2.), mat2(3)) == mat2(6)",
            "floatBitsToUint(F + 1.) == 0x3f800000u && intBitsToFloat(I + 0x40000000) == 2.",
            "packHalf2x16(vec2(1, F - 2.)) == 0xc0003c00u && unpackUnorm4x8(U + 0xff00u) == vec4(0, 1, 0, 0)",
            "bitCount(U + 7u) == 3 && findMSB(I + 9) == 3 && findLSB(U) == -1 && bitfieldExtract(I + 0xf0, 4, 4) == -1",
            "bitfieldInsert(U, 3u, 4, 2) == 48u && bitfieldReverse(U + 1u) == 0x80000000u",
            "textureSize(iChannel2, I) == ivec2(1) && textureProj(iChannel2, vec3(F + 1.)) == vec4(0, 0, 0, 1)",
            "textureGradOffset(iChannel2, vec2(F), vec2(1), vec2(1), ivec2(1)).a + textureGather(iChannel2, vec2(F), 3).x == 2.",
        ],
    );
}

#[test]
fn the_preprocessor() {
    check(
        "#define TWICE(x) ((x) * 2)
        #define JOIN(a, b) a ## b
        #define ALIAS TWICE
        #define NOT_A_CALL (3)
        #define NOTHING()
        #define LONG 1 + \\\n 2 /* over\n lines */ + 3 // and \\\n on
        const int shadowed = 1;
        #define shadowed (shadowed + 1)
        #if 0
            it's not \"GLSL\" \u{e9}
            #if 1 / 0
            #endif
        #elif defined(TWICE) && TWICE(2) > 3 && !UNKNOWN
            #define BRANCH 2
        #else
            #error not this one
        #endif
        #undef TWICE
        #define TWICE(x) ((x) + (x))",
        &[
            "TWICE(TWICE(I + 1)) == 4 && ALIAS(\nivec2(1, 2)) == ivec2(2, 4)",
            "JOIN(1, 2) == 12 && JOIN(vec, 2)(F) == vec2(0) && JOIN(, 5) == 5",
            "NOT_A_CALL NOTHING() == 3 && LONG == 6 && BRANCH == 2",
            "int TWICE = 7; return TWICE == 7 && TWICE(shadowed) == 4;",
        ],
    );
}
