//! Vectors and matrices, on small whole numbers so that any order of operations is exact.

use std::array::from_fn;

use fastrand::Rng;

use crate::table::{Table, zip};

type Matrix<const COLUMNS: usize, const ROWS: usize> = [[f32; ROWS]; COLUMNS];

fn rows<T>(row: impl Fn(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(1);
    (0..30).map(|_| row(&mut rng)).collect()
}

fn vector<const N: usize>(rng: &mut Rng) -> [f32; N] {
    from_fn(|_| rng.i8(-9..10).into())
}

fn matrix<const C: usize, const R: usize>(rng: &mut Rng) -> Matrix<C, R> {
    from_fn(|_| vector(rng))
}

fn dot<const N: usize>(a: [f32; N], b: [f32; N]) -> f32 {
    zip(a, b, |a, b| a * b).iter().sum()
}

fn transpose<const C: usize, const R: usize>(matrix: Matrix<C, R>) -> Matrix<R, C> {
    from_fn(|row| matrix.map(|column| column[row]))
}

fn transform<const C: usize, const R: usize>(matrix: Matrix<C, R>, vector: [f32; C]) -> [f32; R] {
    transpose(matrix).map(|row| dot(row, vector))
}

/// By expansion along the first column.
fn determinant(columns: &[Vec<f32>]) -> f32 {
    let Some((first, others)) = columns.split_first() else { return 1.0 };
    let term = |row: usize| {
        let minor: Vec<_> = others.iter().map(|c| [&c[..row], &c[row + 1..]].concat()).collect();
        (-1f32).powi(row as i32) * first[row] * determinant(&minor)
    };
    (0..first.len()).map(term).sum()
}

fn check_vectors<const N: usize>() {
    Table::over(&rows(|rng| (vector::<N>(rng), vector::<N>(rng), vector::<N>(rng))))
        .check("dot(a, b)", |(a, b, _)| dot(a, b))
        .check("reflect(a, b)", |(a, b, _)| zip(a, b, |x, y| x - 2.0 * dot(a, b) * y))
        .check("faceForward(a, b, c)", |(a, b, c)| if dot(b, c) < 0.0 { a } else { a.map(|x| -x) })
        .check("mix(a, b, c.x)", |(a, b, c)| zip(a, b, |a, b| a + (b - a) * c[0]))
        .check("a[u32(abs(b.x)) % 2u]", |(a, b, _)| a[b[0].abs() as usize % 2])
        // `length` inherits the errors of a division and of `inverseSqrt`.
        .within_ulps(6)
        .check("length(a)", |(a, ..)| dot(a, a).sqrt());
}

#[test]
fn vector_functions() {
    check_vectors::<2>();
    check_vectors::<3>();
    check_vectors::<4>();
}

#[test]
fn cross_product() {
    Table::over(&rows(|rng| (vector::<3>(rng), vector::<3>(rng))))
        .check("cross(a, b)", |(a, b)| {
            [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i])
        });
}

/// `a` and `b` have `C` columns and `R` rows, and `c` has `K` columns and `C` rows.
fn check_matrices<const C: usize, const R: usize, const K: usize>() {
    Table::over(&rows(|rng| (matrix::<C, R>(rng), matrix::<C, R>(rng), matrix::<K, C>(rng))))
        .check("a + b * 2.0", |(a, b, _)| zip(a, b, |a, b| zip(a, b, |a, b| a + b * 2.0)))
        .check("c[0].y * a - b", |(a, b, c)| zip(a, b, |a, b| zip(a, b, |a, b| c[0][1] * a - b)))
        .check("transpose(a)", |(a, ..)| transpose(a))
        .check("a * c[1]", |(a, _, c)| transform(a, c[1]))
        .check("a[1] * b", |(a, b, _)| b.map(|column| dot(a[1], column)))
        .check("a * c", |(a, _, c)| c.map(|column| transform(a, column)))
        .check("a[u32(abs(b[0].x)) % 2u]", |(a, b, _)| a[b[0][0].abs() as usize % 2]);
}

#[test]
fn matrix_operators() {
    check_matrices::<2, 2, 2>();
    check_matrices::<3, 3, 3>();
    check_matrices::<4, 4, 4>();
    check_matrices::<2, 3, 4>();
    check_matrices::<4, 2, 3>();
    check_matrices::<3, 4, 2>();
}

#[test]
fn determinants() {
    fn check<const N: usize>() {
        Table::over(&rows(matrix::<N, N>))
            .check("determinant(a)", |a| determinant(&a.map(Vec::from)));
    }
    check::<2>();
    check::<3>();
    check::<4>();
}
