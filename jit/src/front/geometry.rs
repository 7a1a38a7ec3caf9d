//! Built-in functions on whole vectors and matrices. Matrices are stored column by column.

use naga::MathFunction;

use super::shape::Shape;
use crate::dsl::{Float, dot};

/// `None` if `function` isn't one of these. `shape` is the first argument's.
pub(super) fn call(
    function: MathFunction,
    shape: Shape,
    args: &[Vec<Float>],
) -> Option<Vec<Float>> {
    let a = &args[0][..];
    let zip = |op: &dyn Fn(Float, Float) -> Float| -> Vec<Float> {
        a.iter().zip(&args[1]).map(|(&a, &b)| op(a, b).rounded()).collect()
    };
    Some(match function {
        MathFunction::Dot => vec![dot(a, &args[1])],
        MathFunction::Length => vec![length(a)],
        MathFunction::Distance => vec![length(&zip(&|a, b| a - b))],
        MathFunction::Normalize => scale(a, dot(a, a).inverse_sqrt()),
        MathFunction::Cross => {
            let b = &args[1];
            [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]).into()
        }
        MathFunction::FaceForward => {
            let facing = dot(&args[1], &args[2]).lt(0.0);
            a.iter().map(|&x| facing.select(x, -x)).collect()
        }
        MathFunction::Reflect => {
            let twice = 2.0 * dot(&args[1], a);
            zip(&|incident, normal| incident - twice * normal)
        }
        MathFunction::Refract => {
            let (ratio, cosine) = (args[2][0], dot(&args[1], a));
            let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
            let (bend, reflected) = (ratio * cosine + square.sqrt(), square.lt(0.0));
            zip(&|incident, normal| {
                reflected.select(Float::from(0.0), ratio * incident - bend * normal)
            })
        }
        MathFunction::Outer => args[1].iter().flat_map(|&factor| scale(a, factor)).collect(),
        MathFunction::Transpose => rows(a, height(shape)).concat(),
        MathFunction::Determinant => vec![determinant(a, height(shape))],
        MathFunction::Inverse => {
            let size = height(shape);
            let cofactors = (0..size * size).map(|at| cofactor(a, size, at % size, at / size));
            scale(&cofactors.collect::<Vec<_>>(), 1.0 / determinant(a, size))
        }
        _ => return None,
    })
}

/// A matrix times a matrix or a vector, or a vector times a matrix.
pub(super) fn multiply(a: &[Float], b: &[Float], shapes: [Shape; 2]) -> Vec<Float> {
    let rows = rows(a, height(shapes[0]));
    let columns = b.chunks(rows[0].len());
    columns.flat_map(|column| rows.iter().map(|row| dot(row, column))).collect()
}

/// A vector counts as one row.
fn height(shape: Shape) -> usize {
    match shape {
        Shape::Matrix { rows, .. } => rows as usize,
        _ => 1,
    }
}

fn rows(matrix: &[Float], height: usize) -> Vec<Vec<Float>> {
    (0..height).map(|row| matrix[row..].iter().step_by(height).copied().collect()).collect()
}

fn scale(vector: &[Float], factor: Float) -> Vec<Float> {
    vector.iter().map(|&x| x * factor).collect()
}

fn length(vector: &[Float]) -> Float {
    match vector {
        [x] => x.abs(),
        _ => dot(vector, vector).sqrt(),
    }
}

fn determinant(matrix: &[Float], size: usize) -> Float {
    if size == 1 {
        return matrix[0];
    }
    let cofactors: Vec<Float> = (0..size).map(|row| cofactor(matrix, size, 0, row)).collect();
    dot(&matrix[..size], &cofactors)
}

fn cofactor(matrix: &[Float], size: usize, column: usize, row: usize) -> Float {
    let kept = (0..size * size).filter(|at| at / size != column && at % size != row);
    let minor = determinant(&kept.map(|at| matrix[at]).collect::<Vec<_>>(), size - 1);
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}
