//! Checks WGSL expressions against Rust models, over a table of operands.
//!
//! The operands are called `a`, `b`, `c` and `d`, and come from a buffer so that nothing folds. The
//! compiler treats uniform and varying values differently, so each expression runs in every
//! [`FORMS`] entry. A float result may have any NaN and either zero, but the sign of its zero must
//! be the same on every target.

use std::fmt::Debug;

use half::f16;

use crate::kernel::{Kernel, UNWRITTEN};
use crate::support::Gpu;

/// More than the widest register, and a multiple of no width above four.
const LANES: usize = 20;

/// The row that `a` comes from, and the row of the other operands. `fixed` is uniform, `spread`
/// differs in each lane, and `hidden` equals `fixed` without the compiler being able to tell.
const FORMS: [(&str, &str); 4] =
    [("spread", "spread"), ("fixed", "fixed"), ("fixed", "hidden"), ("hidden", "fixed")];

/// Reports all wrong expressions together, when it is dropped.
pub struct Table<A> {
    rows: Vec<A>,
    targets: Vec<Gpu>,
    ulps: u32,
    failures: Vec<String>,
}

impl<A: Operands> Table<A> {
    pub fn over(rows: &[A]) -> Self {
        Self { rows: rows.to_vec(), targets: Gpu::every_target(), ulps: 0, failures: Vec::new() }
    }

    /// Lets the `f32` results of later checks be this far off.
    pub fn within_ulps(&mut self, ulps: u32) -> &mut Self {
        self.ulps = ulps;
        self
    }

    pub fn check<R: Value>(&mut self, expression: &str, model: impl Fn(A) -> R) -> &mut Self {
        let expected: Vec<R> = self.rows.iter().map(|&row| model(row)).collect();
        self.compare(expression, &R::shape(), &flatten(&expected));
        self
    }

    fn compare(&mut self, expression: &str, result: &Shape, expected: &[u32]) {
        let (rows, width) = (self.rows.len(), result.paths().len());
        let mut input = vec![0; LANES];
        input.extend(self.rows.iter().flat_map(|row| row.row_words()));
        let kernel = Kernel::on_words(&shader(expression, &A::shapes(), result))
            .input(&input)
            .workgroups([rows as u32, 1, 1]);

        let mut first_output = None;
        for gpu in &self.targets {
            let output = kernel.run(gpu, &vec![UNWRITTEN; rows * LANES * FORMS.len() * width]);
            let output: Vec<u32> = output.into_iter().map(|word| result.one_nan(word)).collect();
            let wrong = output.chunks(width).enumerate().find_map(|(index, actual)| {
                let (invocation, form) = (index / FORMS.len(), index % FORMS.len());
                let lane = if form == 0 { invocation % LANES } else { 0 };
                let row = (invocation / LANES + lane) % rows;
                let expected = &expected[row * width..][..width];
                let right = |(&actual, &expected)| result.matches(actual, expected, self.ulps);
                (!actual.iter().zip(expected).all(right)).then(|| {
                    let (actual, expected) = (result.show(actual), result.show(expected));
                    format!(
                        "{:?} as {:?} gives {actual}, not {expected}",
                        self.rows[row], FORMS[form]
                    )
                })
            });
            let differs = output != *first_output.get_or_insert_with(|| output.clone());
            if let Some(problem) = wrong.or(differs.then(|| "other bits than the first".into())) {
                self.failures.push(format!("`{expression}` on {}: {problem}", gpu.name));
            }
        }
    }
}

impl<A> Drop for Table<A> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(self.failures.is_empty(), "{}", self.failures.join("\n"));
        }
    }
}

/// Checks one expression against a list of operands and their results.
pub fn cases<A: Operands, R: Value>(expression: &str, cases: &[(A, R)]) {
    let (rows, expected): (Vec<A>, Vec<R>) = cases.iter().copied().unzip();
    Table::over(&rows).compare(expression, &R::shape(), &flatten(&expected));
}

fn shader(expression: &str, operands: &[Shape], result: &Shape) -> String {
    let stride: usize = operands.iter().map(|shape| shape.paths().len()).sum();
    let mut body = String::new();
    for (first_row, other_row) in FORMS {
        body += "{\n";
        let mut offsets = LANES..;
        for (name, shape) in ('a'..).zip(operands) {
            let row = if name == 'a' { first_row } else { other_row };
            let words = offsets.by_ref().take(shape.paths().len());
            let words = words.map(|offset| format!("input[{row} * {stride}u + {offset}u]"));
            body += &format!("let {name} = {};\n", shape.decode(words));
        }
        body += &format!("let result: {} = {expression};\n", result.name());
        for path in result.paths() {
            body +=
                &format!("output[next] = {}; next++;\n", result.encode(&format!("result{path}")));
        }
        body += "}\n";
    }
    let words_each = FORMS.len() * result.paths().len();
    format!(
        "enable f16;
        @compute @workgroup_size({LANES})
        fn main(
            @builtin(local_invocation_index) lane: u32,
            @builtin(workgroup_id) group: vec3<u32>,
            @builtin(num_workgroups) rows: vec3<u32>,
        ) {{
            let fixed = group.x;
            let spread = (fixed + lane) % rows.x;
            let hidden = fixed + input[lane];
            var next = (fixed * {LANES}u + lane) * {words_each}u;
            {body}
        }}"
    )
}

/// A WGSL scalar, vector or matrix type. Each scalar travels in a word, an `f16` as an `f32`.
pub struct Shape {
    scalar: &'static str,
    dimensions: Vec<usize>,
}

impl Shape {
    fn name(&self) -> String {
        match self.dimensions[..] {
            [size] => format!("vec{size}<{}>", self.scalar),
            [columns, rows] => format!("mat{columns}x{rows}<{}>", self.scalar),
            _ => self.scalar.into(),
        }
    }

    /// The indices that lead to each scalar, such as `[1][0]`.
    fn paths(&self) -> Vec<String> {
        self.dimensions.iter().fold(vec![String::new()], |paths, &size| {
            paths.iter().flat_map(|path| (0..size).map(move |i| format!("{path}[{i}]"))).collect()
        })
    }

    fn is_float(&self) -> bool {
        self.scalar.starts_with('f')
    }

    fn decode(&self, words: impl Iterator<Item = String>) -> String {
        let cast = if self.is_float() { "bitcast<f32>" } else { "" };
        let scalars: Vec<_> =
            words.map(|word| format!("{}({cast}({word}))", self.scalar)).collect();
        format!("{}({})", self.name(), scalars.join(", "))
    }

    fn encode(&self, scalar: &str) -> String {
        if self.is_float() {
            format!("bitcast<u32>(f32({scalar}))")
        } else {
            format!("u32({scalar})")
        }
    }

    fn one_nan(&self, word: u32) -> u32 {
        if self.is_float() { one_nan(word) } else { word }
    }

    fn matches(&self, actual: u32, expected: u32, ulps: u32) -> bool {
        let both_zero = self.is_float() && (actual | expected) << 1 == 0;
        both_zero || actual.abs_diff(self.one_nan(expected)) <= ulps
    }

    fn show(&self, words: &[u32]) -> String {
        match self.scalar {
            "f32" | "f16" => format!("{:?}", bytemuck::cast_slice::<_, f32>(words)),
            "i32" => format!("{:?}", bytemuck::cast_slice::<_, i32>(words)),
            _ => format!("{words:?}"),
        }
    }
}

/// The bits of a float, with all NaNs made alike.
pub fn one_nan(bits: u32) -> u32 {
    if f32::from_bits(bits).is_nan() { f32::NAN.to_bits() } else { bits }
}

/// A Rust value with a WGSL twin. Arrays are vectors, and arrays of columns are matrices.
pub trait Value: Copy + Debug {
    fn shape() -> Shape;
    fn words(self) -> Vec<u32>;
}

macro_rules! scalar_values {
    ($($scalar:ident => $word:expr),*) => {$(
        impl Value for $scalar {
            fn shape() -> Shape {
                Shape { scalar: stringify!($scalar), dimensions: Vec::new() }
            }

            fn words(self) -> Vec<u32> {
                vec![$word(self)]
            }
        }
    )*};
}

scalar_values! {
    bool => u32::from,
    u32 => u32::from,
    i32 => i32::cast_unsigned,
    f32 => f32::to_bits,
    f16 => |half: f16| half.to_f32().to_bits()
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn shape() -> Shape {
        let mut shape = T::shape();
        shape.dimensions.insert(0, N);
        shape
    }

    fn words(self) -> Vec<u32> {
        flatten(&self)
    }
}

fn flatten<T: Value>(values: &[T]) -> Vec<u32> {
    values.iter().flat_map(|value| value.words()).collect()
}

/// One value, or a tuple of them.
pub trait Operands: Copy + Debug {
    fn shapes() -> Vec<Shape>;
    fn row_words(self) -> Vec<u32>;
}

macro_rules! operands {
    ($($tuple:ty: $pattern:pat => $($value:ident: $ty:ident),*;)*) => {$(
        impl<$($ty: Value),*> Operands for $tuple {
            fn shapes() -> Vec<Shape> {
                vec![$($ty::shape()),*]
            }

            fn row_words(self) -> Vec<u32> {
                let $pattern = self;
                [$($value.words()),*].concat()
            }
        }
    )*};
}

operands! {
    A: a => a: A;
    (A, B): (a, b) => a: A, b: B;
    (A, B, C): (a, b, c) => a: A, b: B, c: C;
    (A, B, C, D): (a, b, c, d) => a: A, b: B, c: C, d: D;
}

pub fn pairs<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<(A, B)> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b))).collect()
}

pub fn triples<A: Copy, B: Copy, C: Copy>(
    first: &[A],
    second: &[B],
    third: &[C],
) -> Vec<(A, B, C)> {
    pairs(&pairs(first, second), third).into_iter().map(|((a, b), c)| (a, b, c)).collect()
}

/// Vectors in which each of `values` takes each position once.
pub fn vectors<T: Copy, const N: usize>(values: &[T]) -> Vec<[T; N]> {
    let vector = |first| std::array::from_fn(|index| values[(first + index) % values.len()]);
    (0..values.len()).map(vector).collect()
}

/// Applies `operation` to each pair of components.
pub fn zip<A: Copy, B: Copy, R, const N: usize>(
    a: [A; N],
    b: [B; N],
    operation: impl Fn(A, B) -> R,
) -> [R; N] {
    std::array::from_fn(|index| operation(a[index], b[index]))
}
