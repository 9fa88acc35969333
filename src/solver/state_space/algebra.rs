//! Products with one row's transition, and the other small operations of the recursions.

use super::lanes::Lanes;
use super::layout::{Layout, Link};

/// The transition A into one row, or its transpose.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    entries: &'a [Lanes],
    lane: usize,
    is_transposed: bool,
}

impl<'a> Transition<'a> {
    #[inline(always)]
    pub fn new(entries: &'a [Lanes], lane: usize) -> Self {
        Self { entries, lane, is_transposed: false }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// Visits the row, the column and the value of each entry.
    #[inline(always)]
    pub fn for_each(self, layout: &impl Layout, mut visit: impl FnMut(usize, usize, f64)) {
        for &Link { row, column, entry } in layout.transitions() {
            let (row, column) = if self.is_transposed { (column, row) } else { (row, column) };
            visit(row, column, self.entries[entry][self.lane]);
        }
    }

    /// out ← Ax.
    #[inline(always)]
    pub fn apply(self, layout: &impl Layout, x: &[f64], out: &mut [f64]) {
        out.fill(-0.0);
        self.for_each(
            layout,
            #[inline(always)]
            |row, column, value| out[row] += value * x[column],
        );
    }

    /// out ← AM.
    #[inline(always)]
    fn apply_to_matrix(self, layout: &impl Layout, matrix: &[f64], out: &mut [f64]) {
        out.fill(-0.0);
        self.for_each(
            layout,
            #[inline(always)]
            |to, from, value| {
                layout.add_scaled(row_mut(layout, out, to), value, row(layout, matrix, from));
            },
        );
    }

    /// M ← AMAᵀ for a symmetric M, and half ← MAᵀ.
    #[inline(always)]
    pub fn transform(self, layout: &impl Layout, matrix: &mut [f64], half: &mut [f64]) {
        self.apply_to_matrix(layout, matrix, half);
        let width = layout.width();
        for i in 0..layout.states() {
            for j in 0..layout.states() {
                matrix[i * width + j] = half[j * width + i];
            }
        }
        half.copy_from_slice(matrix);
        self.apply_to_matrix(layout, half, matrix);
    }
}

/// One of several vectors that lie one after another.
#[inline(always)]
pub fn row<'a>(layout: &impl Layout, vectors: &'a [f64], i: usize) -> &'a [f64] {
    &vectors[i * layout.width()..][..layout.width()]
}

#[inline(always)]
pub fn row_mut<'a>(layout: &impl Layout, vectors: &'a mut [f64], i: usize) -> &'a mut [f64] {
    &mut vectors[i * layout.width()..][..layout.width()]
}

/// out ← Mx, for a symmetric M.
#[inline(always)]
pub fn multiply(layout: &impl Layout, matrix: &[f64], x: &[f64], out: &mut [f64]) {
    out.fill(-0.0);
    for (i, &x) in x[..layout.states()].iter().enumerate() {
        layout.add_scaled(out, x, row(layout, matrix, i));
    }
}

/// out ← Mu, for a symmetric M and the features u.
#[inline(always)]
pub fn multiply_observed(layout: &impl Layout, matrix: &[f64], u: &[f64], out: &mut [f64]) {
    out.fill(-0.0);
    for &state in layout.observed() {
        layout.add_scaled(out, u[state], row(layout, matrix, state));
    }
}
