//! `fma` rounds once on every target, including the one that has to emulate it.

use crate::kernel::random_words;
use crate::table::Table;

fn check(rows: &[(f32, f32, f32)]) {
    Table::over(rows).check("fma(a, b, c)", |(a, b, c)| a.mul_add(b, c));
}

/// Sums so close to halfway between two floats that `f64` rounds them onto the tie.
fn double_rounding_cases(addends: &[f32]) -> Vec<(f32, f32, f32)> {
    let mut rows = Vec::new();
    for &c in addends {
        let half_ulp = f64::from(c.next_up() - c) / 2.0;
        for nudge in [1.0, 2.0, 5.0].map(|steps| steps * f64::from(f32::EPSILON)) {
            // The product is `half_ulp * (1 - nudge^2)`, split so that both factors are normal.
            let scale = 2f64.powi(half_ulp.log2() as i32 / 2);
            let (a, b) =
                (((1.0 + nudge) * scale) as f32, ((1.0 - nudge) * half_ulp / scale) as f32);
            rows.extend([(a, b, c), (-a, b, c), (a, b, -c), (a, -b, -c)]);
        }
    }
    for &(a, b, c) in &rows {
        let through_f64 = (f64::from(a) * f64::from(b) + f64::from(c)) as f32;
        assert_ne!(through_f64, a.mul_add(b, c), "{a} * {b} + {c} is not a hard case");
    }
    rows
}

#[test]
fn near_ties_are_not_rounded_twice() {
    check(&double_rounding_cases(
        &[0x3f80_0001, 0x4b12_3457, 0x0d7f_fffd, 0x7e00_0003].map(f32::from_bits),
    ));
}

#[test]
fn subnormal_near_ties_are_not_rounded_twice() {
    check(&double_rounding_cases(&[0x0040_0001, 0x007f_ffff, 0x0001_2345].map(f32::from_bits)));
}

#[test]
fn cancellation_leaves_the_error_of_the_product() {
    let floats: Vec<_> = random_words(600).iter().map(|&word| word as i32 as f32 / 1e9).collect();
    check(&floats.chunks(2).map(|x| (x[0], x[1], -(x[0] * x[1]))).collect::<Vec<_>>());
}

#[test]
fn random_bits() {
    let floats: Vec<_> = random_words(6000).into_iter().map(f32::from_bits).collect();
    check(&floats.chunks(3).map(|x| (x[0], x[1], x[2])).collect::<Vec<_>>());
}

#[test]
fn only_the_sum_can_overflow() {
    check(&[
        (f32::MAX, 2.0, -f32::MAX),
        (f32::MAX, 2.0, 0.0),
        (f32::MAX, f32::MAX, f32::NEG_INFINITY),
        (f32::INFINITY, 2.0, 1.0),
        (f32::INFINITY, 0.0, 1.0),
        (f32::INFINITY, 1.0, f32::NEG_INFINITY),
        (1.0, 1.0, f32::NAN),
    ]);
}
