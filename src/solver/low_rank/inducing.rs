//! Inducing points Z, chosen greedily, and the features that they give any other point.

use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};
use nalgebra::DMatrix;

use super::expansion::Expansion;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::matrix::select_rows;
use crate::numerics::pivoted::{Candidate, Pivoted, ROUNDING};
use crate::numerics::threads::pieces;
use crate::numerics::triangular::forward_rows;
use crate::solver::system::System;

/// An inducing point needs this share of its variance left. Such points are not the data's own
/// pivots, so the rounding error in a smaller one would be magnified.
pub const DISTINCT: f64 = 1e3 * ROUNDING;

/// Features v, with k(a, b) ≈ v(a)·v(b).
pub trait FeatureMap: Sync {
    fn len(&self) -> usize;

    /// Writes a row for each point.
    fn fill_features(&self, kernel: &dyn Kernel, points: Points<'_>, out: MatMut<'_, f64>);
}

/// Z, with the factor L of k(Z, Z).
#[derive(Debug, Clone)]
pub struct InducingSet {
    pub points: DMatrix<f64>,
    pub root: Mat<f64>,
}

impl InducingSet {
    /// As many of `points` as the kernel can tell apart: each has `floor` of its variance left.
    pub fn among(kernel: &dyn Kernel, points: &DMatrix<f64>, floor: f64) -> Self {
        let variances = tiles::diagonal(kernel, points.into());

        let candidate =
            |v: &Variance| Candidate { variance: v.signal, floor: floor * v.signal, weight: 1.0 };
        let candidates = Vec::from_iter(variances.iter().map(candidate));
        let mut selection = Selection {
            kernel,
            points: points.clone(),
            variances,
            pivoted: Pivoted::new(&candidates),
        };
        selection.grow(usize::MAX);
        selection.inducing()
    }

    pub fn features(&self, kernel: &dyn Kernel, points: Points<'_>) -> Mat<f64> {
        let mut features = Mat::zeros(points.len(), self.len());
        self.fill_features(kernel, points, features.as_mut());
        features
    }
}

/// v = L⁻¹k(Z, a).
impl FeatureMap for InducingSet {
    fn len(&self) -> usize {
        self.points.nrows()
    }

    fn fill_features(&self, kernel: &dyn Kernel, points: Points<'_>, mut out: MatMut<'_, f64>) {
        if points.len() == 1 {
            out.copy_from(tiles::matrix(kernel, (&self.points).into(), points).transpose());
        } else {
            tiles::fill_matrix(kernel, points, (&self.points).into(), 0.0, out.rb_mut());
        }
        forward_rows(self.root.as_ref(), out);
    }
}

/// A greedy choice in progress: each step takes the point that is worst explained so far.
pub struct Selection<'a> {
    kernel: &'a dyn Kernel,
    points: DMatrix<f64>,
    variances: Vec<Variance>,
    pivoted: Pivoted,
}

fn floor(variance: &Variance, tolerance: f64) -> f64 {
    (tolerance * variance.noise).max(ROUNDING * variance.signal)
}

impl<'a> Selection<'a> {
    /// Among these rows, each of which is explained once its residual is `tolerance` times its noise.
    /// With an `expansion`, the rows so moved are further candidates, which come after them.
    pub fn new(
        system: &System<'a>,
        rows: &[usize],
        expansion: Option<&Expansion>,
        tolerance: f64,
    ) -> Self {
        let mut variances = Vec::from_iter(rows.iter().map(|&row| system.diagonal[row]));
        let mut points = system.x.select_rows(rows);
        if let Some(expansion) = expansion {
            points = expansion.with_moved(points);
            let moved = Points::from(&points).rows(rows.len()..points.nrows());
            for (i, v) in tiles::diagonal(system.kernel, moved).into_iter().enumerate() {
                variances.push(Variance { signal: v.signal, noise: variances[i].noise });
            }
        }
        let candidate = |v: &Variance| Candidate {
            variance: v.signal,
            floor: floor(v, tolerance),
            weight: 1.0 / v.noise,
        };
        let pivoted = Pivoted::new(&Vec::from_iter(variances.iter().map(candidate)));
        Self { kernel: system.kernel, points, variances, pivoted }
    }

    pub fn len(&self) -> usize {
        self.pivoted.pivots().len()
    }

    pub fn pivots(&self) -> &[usize] {
        self.pivoted.pivots()
    }

    /// Whether so many rows are repeats of pivots that `rank` pivots should explain all the data.
    pub fn repeats_within(&self, rank: usize) -> bool {
        let others = self.pivoted.explained().saturating_sub(self.len());
        self.points.nrows() * self.len() <= rank * others
    }

    pub fn tighten(&mut self, tolerance: f64) {
        self.pivoted.lower_floors(self.variances.iter().map(|v| floor(v, tolerance)));
    }

    /// Chooses up to `most` points in all, and says whether they explain every candidate.
    pub fn grow(&mut self, most: usize) -> bool {
        let points = Points::from(&self.points);
        self.pivoted.grow(most, |pivot, column| {
            for rows in pieces(0..points.len(), tiles::AREA) {
                self.kernel.fill(
                    points.rows(rows.clone()),
                    points.rows(pivot..pivot + 1),
                    &mut column[rows],
                );
            }
        })
    }

    pub fn log_excess_residual(&self) -> f64 {
        self.pivoted.log_excess_residual()
    }

    pub fn inducing(&self) -> InducingSet {
        let pivots = self.pivoted.pivots();
        InducingSet {
            points: self.points.select_rows(pivots),
            root: select_rows(self.pivoted.factor(), pivots),
        }
    }
}
