//! The mean's coefficients by generalised least squares, and the likelihood at them.

use std::f64::consts::TAU;

use faer::Mat;

use crate::error::{Error, Result};
use crate::model::Trend;
use crate::numerics::{cholesky, triangular};
use crate::solver::{Gram, Summary};

/// Cancellation left no digits, so the covariance matrix is as good as singular.
const LOST_TO_ROUNDING: Error = Error::NotComputable { what: "the log marginal likelihood" };

#[derive(Debug, Clone)]
pub struct Estimate {
    /// What the mean adds to the least-squares fit that the trend took out, h × t.
    pub beta: Mat<f64>,
    /// The sum of both.
    pub coefficients: Mat<f64>,
    /// The factor of HᵀK⁻¹H, the precision of β.
    pub root: Mat<f64>,
    /// For each target, rᵀK⁻¹r of its residuals r.
    pub quadratic_forms: Vec<f64>,
    /// The worst rounding error in one of those, as a share of the most that is tolerable.
    pub rounding: f64,
}

impl Estimate {
    /// β = (HᵀK⁻¹H)⁻¹HᵀK⁻¹Y (Rasmussen and Williams, section 2.7).
    pub fn new(trend: &Trend, gram: &Gram) -> Result<Self> {
        let (mixed, of_basis) = gram.basis.split_at_col(trend.targets());
        let root = cholesky::factor_of(of_basis.to_owned()).map_err(|_| LOST_TO_ROUNDING)?;
        let mut beta = mixed.to_owned();
        triangular::forward(root.as_ref(), beta.as_mut());
        let forms = gram.targets.iter().enumerate();
        let quadratic_forms =
            Vec::from_iter(forms.map(|(j, total)| total - beta.col(j).squared_norm_l2()));
        // Where the rows' variances differ by twenty orders, those differences can be all rounding.
        let of_targets = gram.targets.iter().zip(&quadratic_forms);
        let of_targets = of_targets.map(|(total, form)| total / (1.0 + 0.01 * form.abs()));
        let of_basis = (0..root.nrows()).map(|i| of_basis[(i, i)] / root[(i, i)].powi(2));
        let rounding = f64::EPSILON * of_targets.chain(of_basis).fold(0.0, f64::max);
        triangular::backward(root.as_ref(), beta.as_mut());
        if !(quadratic_forms.iter().sum::<f64>().is_finite() && beta.is_all_finite()) {
            return Err(LOST_TO_ROUNDING);
        }
        let coefficients = &beta + &trend.least_squares;
        Ok(Self { beta, coefficients, root, quadratic_forms, rounding })
    }

    /// The same, if its rounding error is tolerable and the likelihood finite.
    pub fn checked(trend: &Trend, summary: &Summary) -> Result<Self> {
        let estimate = Self::new(trend, &summary.gram)?;
        let is_finite = estimate.log_likelihood(trend, summary).is_finite();
        if is_finite && estimate.rounding <= 1.0 { Ok(estimate) } else { Err(LOST_TO_ROUNDING) }
    }

    /// The log marginal likelihood at β, summed over the targets.
    pub fn log_likelihood(&self, trend: &Trend, summary: &Summary) -> f64 {
        let rows = trend.columns.nrows() as f64;
        let shared = summary.log_determinant + summary.trace_residual + rows * TAU.ln();
        self.quadratic_forms.iter().map(|form| -0.5 * (form + shared)).sum()
    }
}
