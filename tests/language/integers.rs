//! Operators and built-in functions on integers and booleans.

use crate::kernel::{Kernel, random_words};
use crate::table::{Table, pairs, triples, vectors, zip};

#[rustfmt::skip]
const UNSIGNED: &[u32] = &[
    0, 1, 2, 3, 7, 31, 32, 33, 255, 0xffff, 0x1_0000, 0x100_0001, 0x1234_5678, 0x7fff_ffff,
    0x8000_0000, 0x8000_0001, 0xdead_0000, 0xffff_fff9, 0xffff_fffe, 0xffff_ffff,
];

/// Offsets and counts of bits.
const FIELDS: &[u32] = &[0, 1, 5, 16, 31, 32, 33, u32::MAX];

/// Every position of the highest and the lowest bit, and numbers of every length.
fn many_words() -> Vec<u32> {
    let edges = (0..32).flat_map(|bit| [1 << bit, (1 << bit) - 1, !(1 << bit), u32::MAX << bit]);
    let random = random_words(96).into_iter().zip(0..).map(|(word, index)| word >> (index % 32));
    edges.chain(random).chain(UNSIGNED.iter().copied()).collect()
}

/// The tests that read the same for `u32` and `i32`.
macro_rules! integer_tests {
    ($module:ident, $int:ident) => {
        mod $module {
            use super::*;

            pub fn typed(words: &[u32]) -> Vec<$int> {
                words.iter().map(|&word| $int::from_ne_bytes(word.to_ne_bytes())).collect()
            }

            /// Where the quotient doesn't exist, WGSL divides by one.
            fn divide(a: $int, b: $int) -> $int {
                a.checked_div(b).unwrap_or(a)
            }

            fn remainder(a: $int, b: $int) -> $int {
                a.checked_rem(b).unwrap_or(0)
            }

            #[test]
            fn binary_operators() {
                Table::over(&pairs(&typed(UNSIGNED), &typed(UNSIGNED)))
                    .check("a + b", |(a, b)| a.wrapping_add(b))
                    .check("a - b", |(a, b)| a.wrapping_sub(b))
                    .check("a * b", |(a, b)| a.wrapping_mul(b))
                    .check("a / b", |(a, b)| divide(a, b))
                    .check("a % b", |(a, b)| remainder(a, b))
                    .check("vec3(a & b, a | b, a ^ b)", |(a, b)| [a & b, a | b, a ^ b])
                    .check("vec2(min(a, b), max(a, b))", |(a, b)| [a.min(b), a.max(b)])
                    .check("vec2(a == b, a != b)", |(a, b)| [a == b, a != b])
                    .check("vec2((a < b), (a <= b))", |(a, b)| [a < b, a <= b])
                    .check("vec2((a > b), (a >= b))", |(a, b)| [a > b, a >= b]);
            }

            #[test]
            fn division_of_random_numbers() {
                let words = typed(&many_words());
                Table::over(&pairs(&words[128..160], &words[150..214]))
                    .check("vec2(a / b, a % b)", |(a, b)| [divide(a, b), remainder(a, b)]);
            }

            #[test]
            fn division_and_multiplication_by_constants() {
                let mut table = Table::over(&typed(&many_words()));
                let positive = [1, 2, 3, 6, 7, 10, 16, 641, 1 << 30, 0x7fff_ffff];
                let high = [0x8000_0000, 0x8000_0001, !9, !7, !6, !2, !1, !0];
                for b in typed(&[&positive[..], &high].concat()) {
                    let constant = format!("{}({b})", stringify!($int));
                    table.check(&"vec3(a / K, a % K, a * K)".replace('K', &constant), |a| {
                        [divide(a, b), remainder(a, b), a.wrapping_mul(b)]
                    });
                }
            }

            #[test]
            fn shifts_take_their_count_modulo_32() {
                Table::over(&pairs(&typed(UNSIGNED), UNSIGNED))
                    .check("a << b", |(a, b)| a.wrapping_shl(b))
                    .check("a >> b", |(a, b)| a.wrapping_shr(b))
                    .check("vec3(a << 0u, a << 7u, a << 31u)", |(a, _)| [a, a << 7, a << 31])
                    .check("vec3(a >> 0u, a >> 7u, a >> 31u)", |(a, _)| [a, a >> 7, a >> 31]);
            }

            #[test]
            fn bit_counts() {
                let int = |count: u32| count as $int;
                Table::over(&typed(&many_words()))
                    .check("~a", |a| !a)
                    .check("reverseBits(a)", $int::reverse_bits)
                    .check("countOneBits(a)", |a| int(a.count_ones()))
                    .check("countLeadingZeros(a)", |a| int(a.leading_zeros()))
                    .check("countTrailingZeros(a)", |a| int(a.trailing_zeros()))
                    .check("firstTrailingBit(a)", |a| {
                        if a == 0 { !0 } else { int(a.trailing_zeros()) }
                    });
            }

            #[test]
            fn bit_fields_are_clamped_to_the_word() {
                let clamp =
                    |offset: u32, count: u32| (offset.min(32), count.min(32 - offset.min(32)));
                let rows = triples(&typed(&[0x1234_5678, 0xedcb_a987, !0]), FIELDS, FIELDS);
                Table::over(&rows)
                    .check("extractBits(a, b, c)", |(a, b, c)| match clamp(b, c) {
                        (_, 0) => 0,
                        (offset, count) => a << (32 - offset - count) >> (32 - count),
                    })
                    .check("insertBits(a, a * 3, b, c)", |(a, b, c)| {
                        let (offset, count) = clamp(b, c);
                        let mask = (((1u64 << count) - 1) << offset) as $int;
                        a & !mask | a.wrapping_mul(3).wrapping_shl(offset) & mask
                    })
                    .check("extractBits(a, 4u, 8u)", |(a, ..)| a << 20 >> 24);
            }

            #[test]
            fn clamp_applies_the_upper_bound_last() {
                let values = typed(&[0, 1, 7, 0x7fff_ffff, 0x8000_0000, !6, !0]);
                Table::over(&triples(&values, &values, &values))
                    .check("clamp(a, b, c)", |(a, b, c)| a.max(b).min(c));
            }

            #[test]
            fn vector_operators() {
                let values = vectors::<_, 3>(&typed(UNSIGNED));
                Table::over(&pairs(&values, &values))
                    .check("a - b", |(a, b)| zip(a, b, $int::wrapping_sub))
                    .check("a / b", |(a, b)| zip(a, b, divide))
                    .check("a % b.y", |(a, b)| a.map(|a| remainder(a, b[1])))
                    .check("a.z * b", |(a, b)| b.map(|b| b.wrapping_mul(a[2])))
                    .check("select(a, b.zxy, a > b)", |(a, b)| {
                        [0, 1, 2].map(|i| if a[i] > b[i] { b[(i + 2) % 3] } else { a[i] })
                    })
                    .check("dot(a, b)", |(a, b)| {
                        zip(a, b, $int::wrapping_mul).into_iter().fold(0, $int::wrapping_add)
                    });
            }
        }
    };
}

integer_tests!(unsigned, u32);
integer_tests!(signed, i32);

#[test]
fn functions_of_the_sign() {
    let highest_bit = |word: u32| word.checked_ilog2().unwrap_or(u32::MAX);
    Table::over(&many_words()).check("abs(a)", |a| a).check("firstLeadingBit(a)", highest_bit);
    Table::over(&signed::typed(&many_words()))
        .check("-a", i32::wrapping_neg)
        .check("abs(a)", i32::wrapping_abs)
        .check("sign(a)", i32::signum)
        .check("firstLeadingBit(a)", |a| highest_bit(if a < 0 { !a } else { a } as u32) as i32);
}

/// A literal zero is a compile error, but one that appears after inlining must not be.
#[test]
fn division_by_constants_that_only_the_optimizer_sees() {
    let source = "
        fn both(a: i32, b: i32) -> vec2<u32> { return vec2<u32>(vec2(a / b, a % b)); }

        @compute @workgroup_size(1)
        fn main() {
            let loaded = i32(input[0]);
            let lowest = i32(-2147483648);
            let results = array(both(loaded, 0), both(7, 0), both(loaded, -1), both(lowest, -1));
            for (var i = 0; i < 8; i++) { output[i] = results[i / 2][i % 2]; }
        }";
    let lowest = i32::MIN as u32;
    Kernel::on_words(source).input(&[lowest]).expect(&[lowest, 0, 7, 0, lowest, 0, lowest, 0]);
}

#[test]
fn booleans() {
    let both = [false, true];
    Table::over(&triples(&both, &both, &both))
        .check("vec4(!a, a & b, a | b, a == b)", |(a, b, _)| [!a, a & b, a | b, a == b])
        .check("vec3(a != b, a && b, a || b)", |(a, b, _)| [a != b, a && b, a || b])
        .check("a && (b || !c)", |(a, b, c)| a && (b || !c))
        .check("select(a, b, c)", |(a, b, c)| if c { b } else { a })
        .check("!vec2(a, b) | vec2(c)", |(a, b, c)| [!a | c, !b | c])
        .check("vec2(all(vec3(a, b, c)), all(a))", |(a, b, c)| [a && b && c, a])
        .check("vec2(any(vec3(a, b, c)), any(a))", |(a, b, c)| [a || b || c, a]);
}
