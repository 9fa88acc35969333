//! Views between nalgebra and faer, and faer's products on the calling thread.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use nalgebra::DMatrix;

use super::simd;

/// A faer view of nalgebra's storage.
pub fn view(matrix: &DMatrix<f64>) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

/// A mutable faer view of nalgebra's storage.
pub fn view_mut(matrix: &mut DMatrix<f64>) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

/// A column of a column-major matrix.
#[inline(always)]
pub fn column(matrix: MatRef<'_, f64>, j: usize) -> &[f64] {
    matrix.col(j).try_as_col_major().expect("matrices here are column-major").as_slice()
}

/// A mutable column of a column-major matrix.
#[inline(always)]
pub fn column_mut(matrix: MatMut<'_, f64>, j: usize) -> &mut [f64] {
    matrix.col_mut(j).try_as_col_major_mut().expect("matrices here are column-major").as_slice_mut()
}

/// The product a·b.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(a.nrows(), b.ncols());
    set_product(result.as_mut(), 1.0, a, b);
    result
}

/// target ← scale · a·b.
pub fn set_product(target: MatMut<'_, f64>, scale: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    matmul(target, Accum::Replace, a, b, scale, Par::Seq);
}

/// target ← target + scale · a·b.
pub fn add_product(target: MatMut<'_, f64>, scale: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    matmul(target, Accum::Add, a, b, scale, Par::Seq);
}

/// [`add_product`] on the lower triangle alone, at half the cost.
pub fn add_lower_product(
    target: MatMut<'_, f64>,
    scale: f64,
    a: MatRef<'_, f64>,
    b: MatRef<'_, f64>,
) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(target, lower, Accum::Add, a, full, b, full, scale, Par::Seq);
}

/// target ← source, several times faster than faer's general copy.
pub fn copy(mut target: MatMut<'_, f64>, source: MatRef<'_, f64>) {
    for j in 0..source.ncols() {
        column_mut(target.rb_mut(), j).copy_from_slice(column(source, j));
    }
}

/// target ← sourceᵀ, a cache line of each target column at a time.
pub fn copy_transposed(mut target: MatMut<'_, f64>, source: MatRef<'_, f64>) {
    const LINE: usize = 8;
    let whole = source.ncols() / LINE * LINE;
    for first in (0..whole).step_by(LINE) {
        let columns: [&[f64]; LINE] =
            std::array::from_fn(|k| &column(source, first + k)[..source.nrows()]);
        for i in 0..source.nrows() {
            column_mut(target.rb_mut(), i)[first..first + LINE]
                .copy_from_slice(&columns.map(|column| column[i]));
        }
    }
    target.get_mut(whole.., ..).copy_from(source.get(.., whole..).transpose());
}

/// Copies the lower triangle of a square matrix onto its upper one.
pub fn mirror_lower(mut matrix: MatMut<'_, f64>) {
    let size = matrix.nrows();
    if size <= 16 {
        return (1..size).for_each(|j| (0..j).for_each(|i| matrix[(i, j)] = matrix[(j, i)]));
    }
    let half = (size / 2).next_multiple_of(8);
    let (top, upper, lower, bottom) = matrix.split_at_mut(half, half);
    copy_transposed(upper, lower.rb());
    mirror_lower(top);
    mirror_lower(bottom);
}

/// target ← target − source.
pub fn subtract(mut target: MatMut<'_, f64>, source: MatRef<'_, f64>) {
    simd::run(
        #[inline(always)]
        || {
            for j in 0..source.ncols() {
                simd::add_scaled(column_mut(target.rb_mut(), j), -1.0, column(source, j));
            }
        },
    );
}

/// Adds `scale` times the dot product of each row of `a` with the same row of `b` to `sums`.
pub fn add_row_dots(sums: &mut [f64], scale: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    simd::run(
        #[inline(always)]
        || {
            for j in 0..a.ncols() {
                for ((sum, a), b) in sums.iter_mut().zip(column(a, j)).zip(column(b, j)) {
                    *sum += scale * a * b;
                }
            }
        },
    );
}

/// Adds `scale` times the squared length of each column of `a` to `sums`.
pub fn add_column_squares(sums: &mut [f64], scale: f64, a: MatRef<'_, f64>) {
    simd::run(
        #[inline(always)]
        || {
            for (j, sum) in sums.iter_mut().enumerate() {
                *sum += scale * simd::dot(column(a, j), column(a, j));
            }
        },
    );
}

/// Multiplies each row by its own factor.
pub fn scale_rows(mut matrix: MatMut<'_, f64>, factors: &[f64]) {
    simd::run(
        #[inline(always)]
        || {
            for j in 0..matrix.ncols() {
                column_mut(matrix.rb_mut(), j)
                    .iter_mut()
                    .zip(factors)
                    .for_each(|(entry, factor)| *entry *= factor);
            }
        },
    );
}

/// AᵀB.
pub fn inner_products(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    // A general product takes longer to set up than a few dot products take to run.
    if a.ncols() * b.ncols() > 12 {
        return product(a.transpose(), b);
    }
    let mut products = Mat::zeros(a.ncols(), b.ncols());
    simd::run(
        #[inline(always)]
        || {
            for j in 0..b.ncols() {
                for i in 0..a.ncols() {
                    products[(i, j)] = simd::dot(column(a, i), column(b, j));
                }
            }
        },
    );
    products
}

/// The given rows of a matrix.
pub fn select_rows(matrix: MatRef<'_, f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, j| matrix[(rows[i], j)])
}
