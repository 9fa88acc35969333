//! The mean's coefficients by generalised least squares, and the likelihood at them.

use std::f64::consts::TAU;

use faer::Mat;

use super::Trend;
use crate::error::{Error, Result};
use crate::numerics::{cholesky, triangular};
use crate::solver::Summary;

const FAILURE: Error = Error::NotComputable { what: "the log marginal likelihood" };

#[derive(Debug, Clone)]
pub struct Estimate {
    /// [I; −β], which turns the trend's columns [Y H] into the residuals Y − Hβ.
    pub combination: Mat<f64>,
    /// The mean's coefficients in all: β and the least-squares fit that was taken out before.
    pub coefficients: Mat<f64>,
    /// The factor of HᵀK⁻¹H, the precision of β.
    pub root: Mat<f64>,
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
        let total = of_targets.diagonal().column_vector().sum();
        let misfit = total - beta.squared_norm_l2();
        // Where the rows' variances differ by twenty orders, that difference can be all rounding.
        if f64::EPSILON * total > 1.0 + 0.01 * misfit {
            return Err(FAILURE);
        }
        triangular::backward(root.as_ref(), beta.as_mut());

        let per_target = summary.log_determinant + summary.slack + rows * TAU.ln();
        let units: f64 = trend.scales.iter().map(|scale| rows * scale.ln()).sum();
        let log_marginal_likelihood = -0.5 * (misfit + targets as f64 * per_target) - units;
        if !(log_marginal_likelihood.is_finite() && beta.is_all_finite()) {
            return Err(FAILURE);
        }
        let entry =
            |i: usize, j| if i < targets { f64::from(i == j) } else { -beta[(i - targets, j)] };
        let combination = Mat::from_fn(targets + beta.nrows(), targets, entry);
        Ok(Self {
            combination,
            coefficients: beta + &trend.least_squares,
            root,
            log_marginal_likelihood,
        })
    }
}
