//! Runs an expression over its domain, and holds each result to the interval that is allowed.

use std::ops::Range;

use fastrand::Rng;

use super::interval::{Format, Interval};
use crate::kernel::{Kernel, UNWRITTEN};
use crate::support::Gpu;
use crate::table::one_nan;

/// Of each kind: evenly spaced, geometrically spaced, and wild.
const SAMPLES: usize = 1 << 14;

/// Sweeps the operands `a`, `b` and so on over their `domains`, on every target.
pub fn sweep<const N: usize>(
    format: Format,
    expression: &str,
    domains: [Range<f64>; N],
    bound: fn([Interval; N]) -> Interval,
) {
    let mut rng = Rng::with_seed(0);
    let columns = domains.map(|domain| samples(format, domain, &mut rng));
    let operands = |row: usize| columns.each_ref().map(|column| column[row]);
    let allowed: Vec<_> = (0..3 * SAMPLES)
        .map(|row| bound(operands(row).map(|value| Interval::exactly(value.into(), format))))
        .collect();
    let bounded = allowed.iter().filter(|interval| interval.is_bounded()).count();
    assert!(bounded > SAMPLES / 2, "the spec bounds only {bounded} samples of `{expression}`");

    let kernel = kernel(format, expression, &columns);
    let targets = Gpu::every_target();
    let results = targets.iter().map(|gpu| kernel.run(gpu, &vec![UNWRITTEN; allowed.len()]));
    let results: Vec<_> = results.collect();
    for (gpu, words) in targets.iter().zip(&results) {
        for (row, (&word, allowed)) in words.iter().zip(&allowed).enumerate() {
            let (value, first) = (f32::from_bits(word), f32::from_bits(results[0][row]));
            let problem =
                || format!("`{expression}` of {:?} is {value:e} on {}", operands(row), gpu.name);
            let Interval { low, high, .. } = allowed;
            assert!(allowed.allows(value.into()), "{}, outside {low:e} to {high:e}", problem());
            let same = one_nan(word) == one_nan(first.to_bits());
            assert!(same, "{}, but {first:e} on {}", problem(), targets[0].name);
        }
    }
}

fn samples(format: Format, domain: Range<f64>, rng: &mut Rng) -> Vec<f32> {
    let (low, high) = (domain.start.max(-format.max()), domain.end.min(format.max()));
    let (smallest, largest) = (low.max(format.min_normal()), high.max(-low));
    let steps = || (0..SAMPLES).map(|step| step as f64 / (SAMPLES - 1) as f64);

    let mut even: Vec<_> = steps().map(|t| low + (high - low) * t).collect();
    let mut geometric: Vec<_> = steps()
        .map(|t| smallest * (largest / smallest).powf(t))
        .map(|magnitude| if -magnitude >= low && rng.bool() { -magnitude } else { magnitude })
        .collect();
    // Shuffled, so that each operand is independent of the others.
    rng.shuffle(&mut even);
    rng.shuffle(&mut geometric);
    // Mostly outside the domain, where the targets must still agree with each other.
    let wild = steps().map(|_| match rng.u32(..4) {
        0 => {
            rng.choice([0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]).unwrap()
        }
        _ => format
            .column(f32::from_bits(rng.u32(..)).into(), half::f16::from_bits(rng.u16(..)).into()),
    });
    even.into_iter().chain(geometric).chain(wild).map(|value| format.nearest(value)).collect()
}

fn kernel(format: Format, expression: &str, columns: &[Vec<f32>]) -> Kernel {
    let (float, rows) = (format.column("f32", "f16"), columns[0].len());
    let operands = ('a'..).zip(0..columns.len()).map(|(name, column)| {
        format!("let {name} = {float}(bitcast<f32>(input[{}u + id.x]));", column * rows)
    });
    let source = format!(
        "enable f16;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
            {}
            output[id.x] = bitcast<u32>(f32({expression}));
        }}",
        operands.collect::<String>()
    );
    let input = columns.concat();
    Kernel::on_words(&source).input(bytemuck::cast_slice(&input)).workgroups([
        rows as u32 / 64,
        1,
        1,
    ])
}
