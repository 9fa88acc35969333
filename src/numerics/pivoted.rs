//! Greedy pivoted Cholesky, which asks for only the columns that it pivots on.

use faer::{MatMut, MatRef};

use super::matrix::add_product;
use super::simd;

/// A residual below this share of its variance is rounding error.
pub const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// One row of the matrix to factorise.
#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    /// The diagonal entry.
    pub variance: f64,
    /// The residual at which the row counts as explained.
    pub floor: f64,
    /// What a unit of this row's residual costs. The costliest row is the next pivot.
    pub weight: f64,
}

/// A ≈ FFᵀ, where F grows a column at a time.
#[derive(Debug)]
pub struct Pivoted {
    residuals: Vec<f64>,
    floors: Vec<f64>,
    weights: Vec<f64>,
    pivots: Vec<usize>,
    columns: Vec<f64>,
}

impl Pivoted {
    pub fn new(candidates: &[Candidate]) -> Self {
        Self {
            residuals: candidates.iter().map(|row| row.variance).collect(),
            floors: candidates.iter().map(|row| row.floor).collect(),
            weights: candidates.iter().map(|row| row.weight).collect(),
            pivots: Vec::new(),
            columns: Vec::new(),
        }
    }

    /// Pivots until every row is explained, which it reports, or the rank is `most`.
    /// `column` writes one column of A.
    pub fn grow(&mut self, most: usize, mut column: impl FnMut(usize, &mut [f64])) -> bool {
        while let Some(pivot) = self.costliest() {
            if self.pivots.len() >= most {
                return false;
            }
            let (size, rank) = (self.residuals.len(), self.pivots.len());
            self.columns.resize(size * (rank + 1), 0.0);
            let (earlier, new) = self.columns.split_at_mut(size * rank);
            let earlier = MatRef::from_column_major_slice(earlier, size, rank);
            column(pivot, new);
            let target = MatMut::from_column_major_slice_mut(new, size, 1);
            add_product(target, -1.0, earlier, earlier.row(pivot).transpose().as_mat());
            let root = self.residuals[pivot].sqrt();
            let (residuals, floors) = (&mut self.residuals, &self.floors);
            simd::run(
                #[inline(always)]
                || {
                    for ((entry, residual), floor) in new.iter_mut().zip(residuals).zip(floors) {
                        // Only rounding breaks this bound, and a small pivot would magnify the breach.
                        let bound = (residual.max(0.0) + floor).sqrt();
                        let value = *entry * (1.0 / root);
                        *entry = if value.abs() > bound { bound.copysign(value) } else { value };
                        *residual -= *entry * *entry;
                    }
                },
            );
            new[pivot] = root;
            self.residuals[pivot] = 0.0;
            self.pivots.push(pivot);
        }
        true
    }

    fn costs(&self) -> impl Iterator<Item = f64> {
        let rows = self.residuals.iter().zip(&self.floors).zip(&self.weights);
        rows.map(
            |((residual, floor), weight)| if residual > floor { residual * weight } else { 0.0 },
        )
    }

    /// How many rows are explained, the pivots included.
    pub fn explained(&self) -> usize {
        self.costs().filter(|&cost| cost == 0.0).count()
    }

    fn costliest(&self) -> Option<usize> {
        let (mut best, mut highest) = (None, 0.0);
        for (row, cost) in self.costs().enumerate() {
            if cost > highest {
                (best, highest) = (Some(row), cost);
            }
        }
        best
    }

    /// How far the mean row is from being explained: the log of its residual over its floor.
    pub fn log_excess_residual(&self) -> f64 {
        let total: f64 = self
            .residuals
            .iter()
            .zip(&self.floors)
            .map(|(residual, floor)| (residual / floor).max(0.0))
            .sum();
        (total / self.residuals.len() as f64).ln()
    }

    /// Asks more of every row, down to the rounding error in it.
    pub fn lower_floors(&mut self, floors: impl IntoIterator<Item = f64>) {
        self.floors.iter_mut().zip(floors).for_each(|(floor, lower)| *floor = lower);
    }

    pub fn pivots(&self) -> &[usize] {
        &self.pivots
    }

    /// F. Its pivot rows, in order, are a Cholesky factor in their lower triangle.
    pub fn factor(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.columns, self.residuals.len(), self.pivots.len())
    }
}
