//! Solves with a lower-triangular matrix L. Its upper triangle is never read.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use pulp::{Simd, WithSimd};

use super::matrix::{add_product, column, column_mut};
use super::simd::{self, Math};
use super::threads::{Threads, row_bands};

/// The largest triangle solved in registers. Larger ones are halved, leaving matrix products.
const SMALL: usize = 32;

/// X ← X L⁻ᵀ, which turns each row x of X into L⁻¹x.
///
/// Right-hand sides are rows so that the vector lanes run across them and never wait on each other.
pub fn forward_rows(l: MatRef<'_, f64>, mut x: MatMut<'_, f64>) {
    let size = l.nrows();
    if x.nrows() <= 2 && l.row_stride() == 1 {
        let mut columns = x.rb().transpose().to_owned();
        forward(l, columns.as_mut());
        return x.copy_from(columns.transpose());
    }
    if size <= SMALL {
        return simd::run_explicit(SmallSolve { l, x });
    }
    let half = (size / 2).next_multiple_of(8);
    let (top, _, coupling, bottom) = l.split_at(half, half);
    let (mut left, mut right) = x.split_at_col_mut(half);
    forward_rows(top, left.rb_mut());
    add_product(right.rb_mut(), -1.0, left.rb(), coupling.transpose());
    forward_rows(bottom, right);
}

/// [`forward_rows`] for any number of rows, in bands that stay in the cache and that threads share.
pub fn forward_tall(l: MatRef<'_, f64>, x: MatMut<'_, f64>) {
    const ROWS: usize = 192;
    if l.nrows() <= SMALL {
        return forward_rows(l, x);
    }
    let threads = Threads::for_flops(x.nrows() as f64 * (l.nrows() as f64).powi(2));
    threads.map(row_bands(x, ROWS), |band| forward_rows(l, band.entries));
}

/// X ← X L⁻¹, which turns each row x of X into L⁻ᵀx.
pub fn backward_rows(l: MatRef<'_, f64>, x: MatMut<'_, f64>) {
    // Read from its last row and column, Lᵀ is lower triangular.
    forward_rows(l.transpose().reverse_rows_and_cols(), x.reverse_cols_mut());
}

struct SmallSolve<'l, 'x> {
    l: MatRef<'l, f64>,
    x: MatMut<'x, f64>,
}

impl WithSimd for SmallSolve<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { l, mut x } = self;
        let mut coefficients = [0.0; SMALL * (SMALL + 1) / 2];
        let mut next = 0;
        for j in 0..l.nrows() {
            let row = coefficients[next..next + j].iter_mut().zip(l.row(j).iter());
            row.for_each(|(coefficient, entry)| *coefficient = -entry);
            coefficients[next + j] = 1.0 / l[(j, j)];
            next += j + 1;
        }
        x = solve_strips::<S, 6>(simd, &coefficients, x);
        x = solve_strips::<S, 3>(simd, &coefficients, x);
        solve_strips::<S, 1>(simd, &coefficients, x);
    }
}

/// Solves strips of `WIDTH` vectors while they come out more than half full, and returns the rest.
#[inline(always)]
fn solve_strips<'x, S: Simd, const WIDTH: usize>(
    simd: S,
    coefficients: &[f64],
    mut x: MatMut<'x, f64>,
) -> MatMut<'x, f64> {
    let height = WIDTH * S::F64_LANES;
    let too_few = WIDTH / 2 * S::F64_LANES;
    if x.nrows() <= too_few {
        return x;
    }
    let mut solved = [[simd.splat_f64s(0.0); WIDTH]; SMALL];
    while x.nrows() > too_few {
        let rows = height.min(x.nrows());
        let (mut strip, rest) = x.split_at_row_mut(rows);
        for (j, vectors) in solved[..strip.ncols()].iter_mut().enumerate() {
            copy(bytemuck::cast_slice_mut(vectors), column(strip.rb(), j), height);
        }
        // Two columns at a time halve the loads, and keep twice as many sums in flight.
        for j in (0..strip.ncols()).step_by(2) {
            let (first, second) = coefficients[j * (j + 1) / 2..][..2 * j + 3].split_at(j + 1);
            let (mut sums, mut next) = (solved[j], solved[j + 1]);
            for ((&a, &b), earlier) in first[..j].iter().zip(second).zip(&solved) {
                let (a, b) = (simd.splat_f64s(a), simd.splat_f64s(b));
                for lane in 0..WIDTH {
                    sums[lane] = simd.mul_add_e_f64s(a, earlier[lane], sums[lane]);
                    next[lane] = simd.mul_add_e_f64s(b, earlier[lane], next[lane]);
                }
            }
            for lane in 0..WIDTH {
                let own = simd.mul_f64s(sums[lane], simd.splat_f64s(first[j]));
                let next = simd.mul_add_e_f64s(simd.splat_f64s(second[j]), own, next[lane]);
                solved[j][lane] = own;
                solved[j + 1][lane] = simd.mul_f64s(next, simd.splat_f64s(second[j + 1]));
            }
        }
        for (j, vectors) in solved[..strip.ncols()].iter().enumerate() {
            copy(column_mut(strip.rb_mut(), j), bytemuck::cast_slice(vectors), height);
        }
        x = rest;
    }
    x
}

/// Copies what both slices hold. The usual length is a constant, which makes that case inline.
#[inline(always)]
fn copy(to: &mut [f64], from: &[f64], usual: usize) {
    let length = to.len().min(from.len());
    if length == usual {
        to[..usual].copy_from_slice(&from[..usual]);
    } else {
        to[..length].copy_from_slice(&from[..length]);
    }
}

/// From this many columns on, it pays to transpose them and solve them as rows.
const MANY_COLUMNS: usize = 6;

/// The columns of L in one sweep over x. A cache line of rows keeps the sweeps aligned.
const GROUP: usize = 8;

/// X ← L⁻¹X.
pub fn forward(l: MatRef<'_, f64>, x: MatMut<'_, f64>) {
    if x.ncols() >= MANY_COLUMNS {
        return as_rows(x, |rows| forward_rows(l, rows));
    }
    simd::run_explicit(Substitution { l, x });
}

struct Substitution<'l, 'x> {
    l: MatRef<'l, f64>,
    x: MatMut<'x, f64>,
}

impl WithSimd for Substitution<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { l, mut x } = self;
        for start in (0..l.nrows()).step_by(GROUP) {
            for target in 0..x.ncols() {
                eliminate(simd, l, start, column_mut(x.rb_mut(), target));
            }
        }
    }
}

/// Forward substitution with a group of columns of L at once, so that x is seldom stored.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, l: MatRef<'_, f64>, start: usize, x: &mut [f64]) {
    let (x, math) = (&mut x[start..], Math::with::<S>());
    let Some((head, tail)) = x.split_first_chunk_mut::<GROUP>() else {
        for j in 0..x.len() {
            let l = &column(l, start + j)[start..];
            x[j] *= 1.0 / l[j];
            for i in j + 1..x.len() {
                x[i] -= l[i] * x[j];
            }
        }
        return;
    };
    let (mut solved, mut below) = (*head, [&[][..]; GROUP]);
    for j in 0..GROUP {
        let (top, rest) = column(l, start + j)[start..].split_at(GROUP);
        below[j] = &rest[..tail.len()];
        solved[j] *= 1.0 / top[j];
        for i in j + 1..GROUP {
            solved[i] = math.mul_add(-top[i], solved[j], solved[i]);
        }
    }
    *head = solved;
    // The compiler would unroll a plain loop for far longer columns, and finish it an entry at a time.
    let (vectors, rest) = S::as_mut_simd_f64s(tail);
    let (mut scales, mut columns) = ([simd.splat_f64s(0.0); GROUP], [&[][..]; GROUP]);
    for j in 0..GROUP {
        scales[j] = simd.splat_f64s(-solved[j]);
        columns[j] = &S::as_simd_f64s(below[j]).0[..vectors.len()];
    }
    for (i, x) in vectors.iter_mut().enumerate() {
        for j in 0..GROUP {
            *x = simd.mul_add_e_f64s(columns[j][i], scales[j], *x);
        }
    }
    for (x, i) in rest.iter_mut().zip(vectors.len() * S::F64_LANES..) {
        for j in 0..GROUP {
            *x = math.mul_add(below[j][i], -solved[j], *x);
        }
    }
}

/// X ← L⁻ᵀX.
pub fn backward(l: MatRef<'_, f64>, mut x: MatMut<'_, f64>) {
    if x.ncols() >= MANY_COLUMNS {
        return as_rows(x, |rows| backward_rows(l, rows));
    }
    simd::run(
        #[inline(always)]
        || {
            for j in (0..l.nrows()).rev() {
                let l = column(l, j);
                for target in 0..x.ncols() {
                    let x = column_mut(x.rb_mut(), target);
                    x[j] = (x[j] - simd::dot(&l[j + 1..], &x[j + 1..])) * (1.0 / l[j]);
                }
            }
        },
    );
}

/// X ← (LLᵀ)⁻¹X.
pub fn solve(l: MatRef<'_, f64>, mut x: MatMut<'_, f64>) {
    forward(l, x.rb_mut());
    backward(l, x);
}

fn as_rows(mut x: MatMut<'_, f64>, solve: impl FnOnce(MatMut<'_, f64>)) {
    let mut rows = x.rb().transpose().to_owned();
    solve(rows.as_mut());
    x.copy_from(rows.transpose());
}
