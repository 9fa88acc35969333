//! Whole kernel matrices, walked in tiles that stay in the first-level cache.

use std::ops::Range;

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};

use super::{Kernel, Points, Variance};
use crate::numerics::matrix::column_mut;
use crate::numerics::simd;
use crate::numerics::threads::pieces;

/// The most pairs in a tile.
pub const AREA: usize = 2048;

/// The columns of a tile, in a matrix that has enough rows and columns.
const WIDTH: usize = 16;

/// Where a tile lies in its matrix.
pub struct Block {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// Visits each tile of a `rows` × `columns` matrix, with a buffer of its size.
pub fn for_each_tile(rows: usize, columns: usize, mut visit: impl FnMut(Block, &mut [f64])) {
    let height = (AREA / columns.clamp(1, WIDTH) / 32 * 32).min(rows).max(1);
    let width = AREA / height;
    let mut buffer = vec![0.0; height * width.min(columns)];
    for rows in pieces(0..rows, height) {
        for columns in pieces(0..columns, width) {
            let tile = &mut buffer[..rows.len() * columns.len()];
            visit(Block { rows: rows.clone(), columns }, tile);
        }
    }
}

/// Writes k(aᵢ, bⱼ) + `floor` into `out`.
pub fn fill_matrix(
    kernel: &dyn Kernel,
    a: Points<'_>,
    b: Points<'_>,
    floor: f64,
    mut out: MatMut<'_, f64>,
) {
    for_each_tile(a.len(), b.len(), |Block { rows, columns }, tile| {
        kernel.fill(a.rows(rows.clone()), b.rows(columns.clone()), tile);
        simd::run(
            #[inline(always)]
            || {
                for (j, values) in columns.zip(tile.chunks_exact(rows.len())) {
                    let out = &mut column_mut(out.rb_mut(), j)[rows.clone()];
                    out.iter_mut().zip(values).for_each(|(out, value)| *out = value + floor);
                }
            },
        );
    });
}

/// k(aᵢ, bⱼ).
pub fn matrix(kernel: &dyn Kernel, a: Points<'_>, b: Points<'_>) -> Mat<f64> {
    let mut out = Mat::zeros(a.len(), b.len());
    if b.len() == 1 {
        // One column is contiguous, so the kernel can write straight into it.
        for rows in pieces(0..a.len(), AREA) {
            kernel.fill(a.rows(rows.clone()), b, &mut column_mut(out.as_mut(), 0)[rows]);
        }
    } else {
        fill_matrix(kernel, a, b, 0.0, out.as_mut());
    }
    out
}

/// Adds Σᵢⱼ wᵢⱼ ∂k(aᵢ, bⱼ)/∂ ln p to `sums`. `weigh` writes the weights of some rows of a column.
pub fn contract_matrix(
    kernel: &dyn Kernel,
    a: Points<'_>,
    b: Points<'_>,
    sums: &mut [f64],
    weigh: impl Fn(Range<usize>, usize, &mut [f64]),
) {
    for_each_tile(a.len(), b.len(), |Block { rows, columns }, tile| {
        simd::run(
            #[inline(always)]
            || {
                for (j, weights) in columns.clone().zip(tile.chunks_exact_mut(rows.len())) {
                    weigh(rows.clone(), j, weights);
                }
            },
        );
        kernel.contract(a.rows(rows), b.rows(columns), tile, sums);
    });
}

/// The prior variance at each point.
pub fn diagonal(kernel: &dyn Kernel, points: Points<'_>) -> Vec<Variance> {
    let mut variances = vec![Variance::default(); points.len()];
    for rows in pieces(0..points.len(), AREA) {
        kernel.fill_diagonal(points.rows(rows.clone()), &mut variances[rows]);
    }
    variances
}
