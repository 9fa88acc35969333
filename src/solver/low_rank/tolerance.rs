//! How much a low-rank factor may leave out and still count as exact.

use faer::MatRef;

use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::matrix::add_row_dots;
use crate::numerics::pivoted::ROUNDING;
use crate::solver::summary::Summary;
use crate::solver::system::System;

/// The trace residual that is negligible for data that the model fits.
pub const GOAL: f64 = 1e-6;

/// The trace residual allowed where rounding stops the pivots short of the goal: for each row, and in all.
const CEILING_PER_ROW: f64 = 5e-9;
const CEILING: f64 = 1e-4;

/// The same with no limit in all. It moves the likelihood by 1e-8 a row at most.
const RELATIVE_CEILING_PER_ROW: f64 = 2e-8;

/// The most that the trace residual times the excess of yᵀK⁻¹y/n may be. The error in the
/// likelihood grows with that product.
const PRODUCT_LIMIT: f64 = 1e-7;

/// The squared error that a prediction may have, as a share of its prior variance.
const PREDICTION_ERROR: f64 = 1e-15;

/// What counts as exact where the likelihood is huge: for very many rows, or a very bad fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorBound {
    /// The same absolute error as anywhere else, even if that takes the dense route.
    Absolute,
    /// The same relative error, which is all that a search needs, and all that there is to have
    /// where the dense route does not fit.
    Relative,
}

/// The prior variance that each row of features leaves out.
pub fn residuals(variances: &[Variance], features: MatRef<'_, f64>) -> Vec<f64> {
    let mut residuals = Vec::from_iter(variances.iter().map(|v| v.signal));
    add_row_dots(&mut residuals, -1.0, features, features);
    residuals
}

/// Σ |residualᵢ| / noiseᵢ. Rounding can make a residual negative, and that is an error too.
pub fn absolute_trace_residual(residuals: &[f64], diagonal: &[Variance]) -> f64 {
    residuals.iter().zip(diagonal).map(|(residual, v)| residual.abs() / v.noise).sum()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance {
    /// For data that the model fits.
    pub trace_residual: f64,
    /// The trace residual that rounding alone may cause.
    rounding: f64,
    bound: ErrorBound,
}

impl Tolerance {
    /// `None` if some row has too little noise for any low-rank factor to be exact.
    pub fn new(system: &System<'_>, bound: ErrorBound) -> Option<Self> {
        let of_row =
            |v: &Variance| if v.noise.is_normal() { v.signal / v.noise } else { f64::INFINITY };
        let rounding = ROUNDING * system.diagonal.iter().map(of_row).sum::<f64>();
        let rows = system.len() as f64;
        let ceiling = match bound {
            ErrorBound::Absolute => (CEILING_PER_ROW * rows).clamp(GOAL, CEILING),
            ErrorBound::Relative => (RELATIVE_CEILING_PER_ROW * rows).max(GOAL),
        };
        (rounding <= 8.0 * ceiling).then(|| Self {
            trace_residual: (2.0 * rounding).clamp(GOAL, ceiling),
            rounding,
            bound,
        })
    }

    /// The tolerance of a factor that was exact when it was saved.
    pub fn restored(trace_residual: f64) -> Self {
        Self {
            trace_residual: trace_residual.max(GOAL),
            rounding: 0.0,
            bound: ErrorBound::Relative,
        }
    }

    /// The tolerance for a kernel with more rounding error than most, if its bound has room.
    pub fn relaxed_to(self, trace_residual: f64, system: &System<'_>) -> Option<Self> {
        let ceiling = RELATIVE_CEILING_PER_ROW * system.len() as f64;
        (self.bound == ErrorBound::Relative && trace_residual <= ceiling)
            .then(|| Self { trace_residual: (2.0 * trace_residual).min(ceiling), ..self })
    }

    /// The queries whose features leave too much of their variance for an exact prediction.
    ///
    /// A query's covariance with row i is off by at most √(its residual · that row's).
    pub fn missed(
        self,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        features: MatRef<'_, f64>,
    ) -> Vec<usize> {
        let variances = tiles::diagonal(kernel, queries);
        let residuals = residuals(&variances, features);
        let is_missed = |&i: &usize| {
            residuals[i].abs() * self.trace_residual > PREDICTION_ERROR * variances[i].signal
        };
        (0..queries.len()).filter(is_missed).collect()
    }

    /// The trace residual allowed, given how well the model fits. It is negative if none would do.
    pub fn limit_for(self, system: &System<'_>, summary: &Summary) -> f64 {
        // yᵀK⁻¹y is about n for data that the model could have drawn.
        let worst = summary.gram.targets.iter().copied().fold(0.0, f64::max);
        let excess = worst / system.len() as f64 - 1.3;
        if self.bound == ErrorBound::Relative || excess <= 0.0 {
            self.trace_residual
        } else {
            self.trace_residual.min(PRODUCT_LIMIT / excess - self.rounding / 8.0)
        }
    }
}
