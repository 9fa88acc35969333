//! The layout of any kernel. Its transition is a band matrix, and vector code runs along the state.

use faer::Mat;
use pulp::{Scalar, Simd};

use super::layout::{Layout, Pattern, SparseEntry, Transition};
use crate::numerics::matrix::{column, column_mut};

/// The numbers in the widest vector instruction.
const WIDEST: usize = 8;

/// The length of a vector.
pub fn width(pattern: &Pattern) -> usize {
    pattern.states.next_multiple_of(WIDEST)
}

/// Whether a vector is as short as can be. That is worth compiling apart, as its loops then vanish.
pub fn is_narrow(pattern: &Pattern) -> bool {
    width(pattern) == WIDEST
}

pub struct Banded<'a, S, const NARROW: bool> {
    simd: S,
    pattern: &'a Pattern,
    /// The diagonals on each side of the main one.
    reach: usize,
    off_diagonal: Vec<SparseEntry>,
}

/// Numbers that start on a cache line, with zeros on both sides for reads along a shifted row.
pub struct Buffer {
    storage: Mat<f64>,
    margin: usize,
}

impl Buffer {
    fn new(len: usize, reach: usize) -> Self {
        let margin = reach.next_multiple_of(WIDEST);
        Self { storage: Mat::zeros(len + 2 * margin, 1), margin }
    }
}

impl AsMut<[f64]> for Buffer {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [f64] {
        let end = self.storage.nrows() - self.margin;
        &mut column_mut(self.storage.as_mut(), 0)[self.margin..end]
    }
}

pub struct Scratch {
    half: Buffer,
    /// The transition's diagonals from the lowest up, each by row.
    diagonals: Buffer,
}

impl<'a, S: Simd, const NARROW: bool> Banded<'a, S, NARROW> {
    #[inline(always)]
    pub fn new(simd: S, pattern: &'a Pattern) -> Self {
        let reach = pattern.transitions.iter().map(|link| link.row.abs_diff(link.column)).max();
        let off_diagonal =
            pattern.transitions.iter().copied().filter(|it| it.row != it.column).collect();
        Self { simd, pattern, reach: reach.unwrap_or(0), off_diagonal }
    }

    /// out ← MAᵀ. Each diagonal scales a shifted copy of M, one strip of columns at a time.
    #[inline(always)]
    fn multiply_from_right(&self, matrix: &Buffer, diagonals: &[f64], out: &mut [f64]) {
        let (simd, strips) = (self.simd, self.width() / S::F64_LANES);
        let (padded, out) = (column(matrix.storage.as_ref(), 0), S::as_mut_simd_f64s(out).0);
        let shifted =
            |diagonal| S::as_simd_f64s(&padded[matrix.margin + diagonal - self.reach..]).0;
        for strip in 0..strips {
            let scales =
                |diagonal| &self.row(diagonals, diagonal)[strip * S::F64_LANES..][..S::F64_LANES];
            let (main, from) =
                (S::as_simd_f64s(scales(self.reach)).0[0], &shifted(self.reach)[..out.len()]);
            let mut i = strip;
            while i < out.len() {
                out[i] = simd.mul_f64s(main, from[i]);
                i += strips;
            }
            for diagonal in (0..=2 * self.reach).filter(|&diagonal| diagonal != self.reach) {
                if scales(diagonal).iter().all(|&scale| scale == 0.0) {
                    continue;
                }
                let (scale, from) =
                    (S::as_simd_f64s(scales(diagonal)).0[0], &shifted(diagonal)[..out.len()]);
                let mut i = strip;
                while i < out.len() {
                    out[i] = simd.mul_add_e_f64s(scale, from[i], out[i]);
                    i += strips;
                }
            }
        }
    }
}

impl<S: Simd, const NARROW: bool> Layout for Banded<'_, S, NARROW> {
    type Simd = Scalar;
    type Vector = Buffer;
    type Matrix = Buffer;
    type Scratch = Scratch;

    #[inline(always)]
    fn simd(&self) -> Scalar {
        Scalar
    }

    fn vector(&self) -> Buffer {
        Buffer::new(self.width(), 0)
    }

    fn matrix(&self) -> Buffer {
        Buffer::new(self.states() * self.width(), self.reach)
    }

    fn scratch(&self) -> Scratch {
        Scratch {
            half: self.matrix(),
            diagonals: Buffer::new((2 * self.reach + 1) * self.width(), 0),
        }
    }

    #[inline(always)]
    fn states(&self) -> usize {
        self.pattern.states
    }

    #[inline(always)]
    fn width(&self) -> usize {
        if NARROW { WIDEST } else { width(self.pattern) }
    }

    #[inline(always)]
    fn transitions(&self) -> &[SparseEntry] {
        &self.pattern.transitions
    }

    #[inline(always)]
    fn noise(&self) -> &[SparseEntry] {
        &self.pattern.noise
    }

    #[inline(always)]
    fn observed(&self) -> &[usize] {
        &self.pattern.observed
    }

    #[inline(always)]
    fn has_features(&self) -> bool {
        self.pattern.has_features
    }

    #[inline(always)]
    fn add_scaled(&self, y: &mut [f64], scale: f64, x: &[f64]) {
        let (scale, y, x) = (self.simd.splat_f64s(scale), self.row_mut(y, 0), self.row(x, 0));
        for (y, &x) in S::as_mut_simd_f64s(y).0.iter_mut().zip(S::as_simd_f64s(x).0) {
            *y = self.simd.mul_add_e_f64s(scale, x, *y);
        }
    }

    #[inline(always)]
    fn add_observed(&self, y: &mut [f64], scale: f64, u: &[f64]) {
        self.add_scaled(y, scale, u);
    }

    #[inline(always)]
    fn dot(&self, a: &[f64], b: &[f64]) -> f64 {
        let (mut sums, a, b) = (self.simd.splat_f64s(0.0), self.row(a, 0), self.row(b, 0));
        for (&a, &b) in S::as_simd_f64s(a).0.iter().zip(S::as_simd_f64s(b).0) {
            sums = self.simd.mul_add_e_f64s(a, b, sums);
        }
        self.simd.reduce_sum_f64s(sums)
    }

    #[inline(always)]
    fn observe(&self, u: &[f64], x: &[f64]) -> f64 {
        self.dot(u, x)
    }

    #[inline(always)]
    fn apply_again(
        &self,
        transition: Transition<'_>,
        scratch: &mut Scratch,
        x: &[f64],
        out: &mut [f64],
    ) {
        out.fill(0.0);
        self.add_diagonal_products(out, self.row(scratch.diagonals.as_mut(), self.reach), x);
        for &link in &self.off_diagonal {
            let SparseEntry { row, column, entry } = transition.orient(link);
            out[row] += transition.entries[entry][transition.step] * x[column];
        }
    }

    #[inline(always)]
    fn single_links(&self) -> &[SparseEntry] {
        &self.off_diagonal
    }

    #[inline(always)]
    fn add_diagonal_products(&self, sums: &mut [f64], a: &[f64], b: &[f64]) {
        let (a, b) = (S::as_simd_f64s(self.row(a, 0)).0, S::as_simd_f64s(self.row(b, 0)).0);
        for (sum, (&a, &b)) in S::as_mut_simd_f64s(sums).0.iter_mut().zip(a.iter().zip(b)) {
            *sum = self.simd.mul_add_e_f64s(a, b, *sum);
        }
    }

    /// One strip at a time, whose sums stay in registers.
    #[inline(always)]
    fn multiply(&self, matrix: &[f64], x: &[f64], out: &mut [f64]) {
        let (simd, strips) = (self.simd, self.width() / WIDEST);
        let matrix = matrix[..self.states() * self.width()].as_chunks::<WIDEST>().0;
        for (strip, out) in self.row_mut(out, 0).as_chunks_mut::<WIDEST>().0.iter_mut().enumerate()
        {
            let mut sums = [0.0; WIDEST];
            for (row, &x) in matrix.chunks_exact(strips).zip(x) {
                let entries =
                    S::as_mut_simd_f64s(&mut sums).0.iter_mut().zip(S::as_simd_f64s(&row[strip]).0);
                for (sum, &entry) in entries {
                    *sum = simd.mul_add_e_f64s(simd.splat_f64s(x), entry, *sum);
                }
            }
            *out = sums;
        }
    }

    #[inline(always)]
    fn transform<'a>(
        &self,
        transition: Transition<'_>,
        matrix: &mut Buffer,
        scratch: &'a mut Scratch,
    ) -> &'a [f64] {
        let (half, diagonals) = (scratch.half.as_mut(), scratch.diagonals.as_mut());
        for &link in self.transitions() {
            let SparseEntry { row, column, entry } = transition.orient(link);
            diagonals[(self.reach + column - row) * self.width() + row] =
                transition.entries[entry][transition.step];
        }
        self.multiply_from_right(matrix, diagonals, half);
        let matrix = matrix.as_mut();
        for (i, &scale) in self.row(diagonals, self.reach)[..self.states()].iter().enumerate() {
            let (to, scale) =
                (S::as_mut_simd_f64s(self.row_mut(matrix, i)).0, self.simd.splat_f64s(scale));
            for (to, &from) in to.iter_mut().zip(S::as_simd_f64s(self.row(half, i)).0) {
                *to = self.simd.mul_f64s(scale, from);
            }
        }
        for &link in &self.off_diagonal {
            let SparseEntry { row, column, entry } = transition.orient(link);
            let value = transition.entries[entry][transition.step];
            self.add_scaled(self.row_mut(matrix, row), value, self.row(half, column));
        }
        half
    }
}
