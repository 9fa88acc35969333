//! The Cholesky factor of a symmetric matrix, and the inverse from it, both in place.
//!
//! Both are arranged so that nearly all the work is in faer's matrix product. faer's own versions
//! share work through spinning barriers, which stall when the caller's pool is busy.

use std::mem;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef, Par};

use super::matrix::{
    add_lower_product, add_product, copy, copy_transposed, mirror_lower, set_product,
};
use super::threads::{Threads, column_bands, pieces, row_bands};
use super::triangular::{backward_rows, forward_rows};
use super::{elementary, simd};

/// The factorisation met a pivot that was NaN, or no larger than its floor.
#[derive(Debug, Clone, Copy)]
pub struct NotPositiveDefinite;

/// Columns to a panel: wide enough for an efficient product, and a small part of the whole.
fn panel_width(size: usize) -> usize {
    match size {
        0..=240 => 24,
        241..=1200 => 48,
        1201..=2500 => 144,
        _ => 192,
    }
}

/// Rows to a task: a multiple of faer's 48, and few enough to keep all threads busy.
fn band_height(size: usize) -> usize {
    if (241..=1200).contains(&size) { 48 } else { 96 }
}

/// Overwrites the lower triangle of A with L, where A = LLᵀ. Each Lᵢᵢ² must exceed `floors[i]`.
pub fn factorize(
    mut a: MatMut<'_, f64>,
    floors: &[f64],
    threads: Threads,
) -> Result<(), NotPositiveDefinite> {
    let size = a.nrows();
    if size <= 128 {
        return factorize_small(a, floors);
    }
    let height = band_height(size);
    for panel in pieces(0..size, panel_width(size)) {
        let width = panel.len();
        let (done, current) =
            a.rb_mut().get_mut(panel.start.., ..panel.end).split_at_col_mut(panel.start);
        let (beside, done_below) = done.rb().split_at_row(width);
        let (mut corner, mut below) = current.split_at_row_mut(width);
        let (factorized, _) = threads.join(
            || {
                add_lower_product(corner.rb_mut(), -1.0, beside, beside.transpose());
                factorize(corner.rb_mut(), &floors[panel], Threads::One)
            },
            || {
                threads.map(row_bands(below.rb_mut(), height), |band| {
                    add_product(
                        band.entries,
                        -1.0,
                        done_below.get(band.range, ..),
                        beside.transpose(),
                    );
                })
            },
        );
        factorized?;
        threads.map(row_bands(below, height), |band| forward_rows(corner.rb(), band.entries));
    }
    Ok(())
}

fn factorize_small(mut a: MatMut<'_, f64>, floors: &[f64]) -> Result<(), NotPositiveDefinite> {
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(a.nrows(), Par::Seq, Default::default()));
    cholesky_in_place(
        a.rb_mut(),
        Default::default(),
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    )
    .map_err(|_| NotPositiveDefinite)?;
    // faer accepts any positive pivot, including one that is nothing but rounding error.
    let sound = floors.iter().enumerate().all(|(i, &floor)| a[(i, i)].powi(2) > floor);
    if sound { Ok(()) } else { Err(NotPositiveDefinite) }
}

/// The same for a matrix of a few rows that may be singular, stored row after row. L has a column of
/// zeros wherever no variance is left.
pub fn factorize_semidefinite(a: &mut [f64], size: usize) {
    for j in 0..size {
        let dot = |a: &[f64], i: usize| simd::dot(&a[i * size..][..j], &a[j * size..][..j]);
        let pivot = a[j * size + j] - dot(a, j);
        let scale = if pivot > f64::EPSILON * a[j * size + j] { 1.0 / pivot.sqrt() } else { 0.0 };
        (j..size).for_each(|i| a[i * size + j] = (a[i * size + j] - dot(a, i)) * scale);
    }
}

/// ln det(LLᵀ).
pub fn log_determinant(l: MatRef<'_, f64>) -> f64 {
    2.0 * elementary::sum_ln(l.diagonal().column_vector().iter().copied())
}

/// The factor of a small symmetric matrix, given by its lower triangle.
pub fn factor_of(mut a: Mat<f64>) -> Result<Mat<f64>, NotPositiveDefinite> {
    let floors = vec![0.0; a.nrows()];
    factorize(a.as_mut(), &floors, Threads::One)?;
    Ok(a)
}

/// Overwrites the factor L with the whole of Z = (LLᵀ)⁻¹.
///
/// With T = L₂₁L₁₁⁻¹, the blocks of ZL = L⁻ᵀ give Z₂₁ = −Z₂₂T and Z₁₁ = (L₁₁L₁₁ᵀ)⁻¹ − TᵀZ₂₁. So Z
/// grows from the bottom right corner a panel at a time, in 2n³/3 operations and no second matrix.
pub fn invert(mut l: MatMut<'_, f64>, threads: Threads) {
    let size = l.nrows();
    let (width, height) = (panel_width(size), band_height(size));
    let mut scratch = Mat::zeros(size.saturating_sub(width), 2 * width);
    let (mut scratch, mut next_scratch) = scratch.split_at_col_mut(width);
    for panel in pieces(0..size, width).rev() {
        let (earlier, trailing) = l.rb_mut().split_at_col_mut(panel.start);
        let (mut corner, mut right, below, inverted) =
            trailing.get_mut(panel.start.., ..).split_at_mut(panel.len(), panel.len());
        let t = scratch.rb().get(..below.nrows(), ..panel.len());
        let bands = row_bands(below, height).zip(column_bands(right.rb_mut(), height));
        threads.join(
            || invert_small(corner.rb_mut()),
            || {
                threads.map(bands, |(mut band, mirror)| {
                    set_product(band.entries.rb_mut(), -1.0, inverted.rb().get(band.range, ..), t);
                    copy_transposed(mirror.entries, band.entries.rb());
                })
            },
        );
        // The corner is little work for many threads, so the others get the next T ready.
        threads.join(
            || {
                threads.map(row_bands(corner.rb_mut(), 48), |band| {
                    let lower = ..band.range.end;
                    let (rows, t) = (right.rb().get(band.range, ..), t.get(.., lower));
                    add_product(band.entries.get_mut(.., lower), -1.0, rows, t);
                });
                mirror_lower(corner);
            },
            || {
                let Some(next) = panel.start.checked_sub(width) else { return };
                let (corner, below) = earlier.rb().get(next.., next..).split_at_row(width);
                let t = next_scratch.rb_mut().get_mut(..below.nrows(), ..);
                threads.map(row_bands(t, height), |mut band| {
                    copy(band.entries.rb_mut(), below.get(band.range, ..));
                    backward_rows(corner, band.entries);
                });
            },
        );
        mem::swap(&mut scratch, &mut next_scratch);
    }
}

fn invert_small(mut l: MatMut<'_, f64>) {
    let mut root = Mat::identity(l.nrows(), l.nrows());
    forward_rows(l.rb(), root.as_mut());
    set_product(l.rb_mut(), 1.0, root.as_ref(), root.transpose());
}
