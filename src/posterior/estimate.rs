//! The mean's coefficients by generalised least squares, and the likelihood at them.

use std::f64::consts::TAU;

use faer::Mat;

use super::Trend;
use crate::error::{Error, Result};
use crate::numerics::{cholesky, triangular};
use crate::solver::Summary;

const FAILURE: Error = Error::NotComputable { what: "the log marginal likelihood" };

/// Targets share one ratio of signal to noise. Without this limit on their scales, one that has no
/// noise would set that ratio, and the others would be overfitted.
const MOST_STRETCH: f64 = 30.0;

/// The most likely factor on a target's scale, given its misfit for each row.
pub fn best_stretch(misfit: f64) -> f64 {
    misfit.max(0.0).sqrt().clamp(1.0 / MOST_STRETCH, MOST_STRETCH)
}

#[derive(Debug, Clone)]
pub struct Estimate {
    /// [I; −β], which turns the trend's columns [Y H] into the residuals Y − Hβ. Where scales are
    /// free, it gives those of the targets that count, at their best scales.
    pub combination: Mat<f64>,
    /// The mean's coefficients in all: β and the least-squares fit that was taken out before.
    pub coefficients: Mat<f64>,
    /// The factor of HᵀK⁻¹H, the precision of β.
    pub root: Mat<f64>,
    /// For each target, rᵀK⁻¹r of its residuals.
    pub quadratic_forms: Vec<f64>,
    pub log_marginal_likelihood: f64,
}

impl Estimate {
    /// β = (HᵀK⁻¹H)⁻¹HᵀK⁻¹Y (Rasmussen and Williams, section 2.7).
    pub fn new(trend: &Trend, summary: &Summary) -> Result<Self> {
        let (rows, targets) = (trend.columns.nrows() as f64, trend.targets());
        let (of_targets, _, mixed, of_basis) = summary.gram.split_at(targets, targets);
        let root = cholesky::factor_of(of_basis.to_owned()).map_err(|_| FAILURE)?;
        let mut beta = mixed.to_owned();
        triangular::forward(root.as_ref(), beta.as_mut());
        let misfit = |j: usize| of_targets[(j, j)] - beta.col(j).squared_norm_l2();
        let quadratic_forms = Vec::from_iter((0..targets).map(misfit));
        // Where the rows' variances differ by twenty orders, that difference can be all rounding.
        if (0..targets).any(|j| f64::EPSILON * of_targets[(j, j)] > 1.0 + 0.01 * quadratic_forms[j])
        {
            return Err(FAILURE);
        }
        triangular::backward(root.as_ref(), beta.as_mut());

        let counted = trend.free_targets.clone().unwrap_or_else(|| (0..targets).collect());
        let per_target = summary.log_determinant + summary.trace_residual + rows * TAU.ln();
        let mut log_marginal_likelihood = 0.0;
        let mut combination = Mat::zeros(targets + beta.nrows(), counted.len());
        for (column, j) in counted.into_iter().enumerate() {
            let is_free = column > 0 && trend.free_targets.is_some();
            let stretch = if is_free { best_stretch(quadratic_forms[j] / rows) } else { 1.0 };
            log_marginal_likelihood -= 0.5
                * (quadratic_forms[j] / (stretch * stretch) + per_target)
                + rows * (stretch * trend.scales[j]).ln();
            combination[(j, column)] = 1.0 / stretch;
            (0..beta.nrows())
                .for_each(|i| combination[(targets + i, column)] = -beta[(i, j)] / stretch);
        }
        if !(log_marginal_likelihood.is_finite() && beta.is_all_finite()) {
            return Err(FAILURE);
        }
        let coefficients = beta + &trend.least_squares;
        Ok(Self { combination, coefficients, root, quadratic_forms, log_marginal_likelihood })
    }
}
