//! The coefficients of the basis by generalised least squares, and the likelihood at them.
//!
//! The mean's coefficients have no prior, and the likelihood is taken at their best values. Those of
//! the groups' functions Φ have the prior variances Λ, and are integrated out. So their precision
//! ΦᵀK⁻¹Φ becomes A = Λ⁻¹ + ΦᵀK⁻¹Φ, and ln det K gains ln det ΛA (Rasmussen and Williams, section 2.7).

use std::f64::consts::TAU;

use faer::Mat;

use super::split::Split;
use crate::error::{Error, Result};
use crate::model::Trend;
use crate::numerics::threads::Threads;
use crate::numerics::{cholesky, elementary, triangular};
use crate::solver::{Coefficients, Gram, MARGIN, SINGULAR, Summary};

/// Cancellation left no digits, so the covariance matrix is as good as singular.
const LOST_TO_ROUNDING: Error = Error::NotComputable { what: "the log marginal likelihood" };

#[derive(Debug, Clone)]
pub struct Estimate {
    /// What the basis adds to the least-squares fit that the trend took out: a row for each function
    /// of the mean and then of the groups, and a column for each target.
    pub beta: Mat<f64>,
    /// The sum of both.
    pub coefficients: Mat<f64>,
    /// The factor of the precision of β.
    pub root: Mat<f64>,
    /// The factor of A, its part for the groups.
    root_of_groups: Mat<f64>,
    /// ln det ΛA.
    log_determinant: f64,
    /// For each target, rᵀK⁻¹r of its residuals r, plus βᵀΛ⁻¹β of the groups.
    pub quadratic_forms: Vec<f64>,
    /// The worst rounding error in one of those or in a pivot, as a share of the most that is tolerable.
    pub rounding: f64,
    /// The same for the mean alone. It is large if the rows barely determine the mean.
    pub rounding_of_mean: f64,
}

impl Estimate {
    pub fn new(trend: &Trend, split: &Split, gram: &Gram) -> Result<Self> {
        let (mixed, of_basis) = gram.basis.split_at_col(trend.targets());
        let (flat, all) = (trend.basis.len(), of_basis.nrows());
        let variances = split.variances(&trend.groups);
        // More jitter keeps ΦᵀK⁻¹Φ from drowning Λ⁻¹, on which dependent functions rely.
        let failure = || if variances.is_empty() { LOST_TO_ROUNDING } else { SINGULAR };
        let mut precision = of_basis.to_owned();
        (flat..).zip(&variances).for_each(|(i, variance)| precision[(i, i)] += 1.0 / variance);
        let of_groups = precision.get(flat.., flat..).to_owned();
        let root_of_groups = cholesky::factor_of(of_groups).map_err(|_| failure())?;
        let root = cholesky::factor_of(precision).map_err(|_| failure())?;
        let pivots = variances.iter().enumerate();
        let log_determinant = elementary::sum_ln(
            pivots.map(|(i, variance)| variance * root_of_groups[(i, i)].powi(2)),
        );

        let mut beta = mixed.to_owned();
        triangular::forward(root.as_ref(), beta.as_mut());
        // What the first `count` functions leave of a target.
        let form = |j: usize, count| gram.targets[j] - beta.col(j).get(..count).squared_norm_l2();
        let quadratic_forms = Vec::from_iter((0..beta.ncols()).map(|j| form(j, all)));
        // Where the rows' variances differ by twenty orders, those differences can be all rounding.
        let rounding_up_to = |count: usize| {
            let of_target = |j| gram.targets[j] / (1.0 + 0.01 * form(j, count).abs());
            // Groups stand for a part of K, so their pivots keep the margin that K does.
            let least_pivot = if count > flat { MARGIN } else { f64::EPSILON };
            let of_basis =
                (0..count).map(|i| least_pivot * (of_basis[(i, i)] / root[(i, i)].powi(2)));
            (0..beta.ncols())
                .map(|j| f64::EPSILON * of_target(j))
                .chain(of_basis)
                .fold(0.0, f64::max)
        };
        let (rounding_of_mean, rounding) = (rounding_up_to(flat), rounding_up_to(all));
        triangular::backward(root.as_ref(), beta.as_mut());
        if !(quadratic_forms.iter().sum::<f64>().is_finite() && beta.is_all_finite()) {
            return Err(LOST_TO_ROUNDING);
        }
        let mut coefficients = beta.clone();
        let mut of_mean = coefficients.get_mut(..flat, ..);
        of_mean += &trend.least_squares;
        Ok(Self {
            beta,
            coefficients,
            root,
            root_of_groups,
            log_determinant,
            quadratic_forms,
            rounding,
            rounding_of_mean,
        })
    }

    /// The same, if its rounding error is tolerable and the likelihood finite.
    pub fn checked(trend: &Trend, split: &Split, summary: &Summary) -> Result<Self> {
        let estimate = Self::new(trend, split, &summary.gram)?;
        if !estimate.log_likelihood(trend, summary).is_finite() || estimate.rounding_of_mean > 1.0 {
            return Err(LOST_TO_ROUNDING);
        }
        if estimate.rounding <= 1.0 { Ok(estimate) } else { Err(SINGULAR) }
    }

    /// The log marginal likelihood at β, summed over the targets.
    pub fn log_likelihood(&self, trend: &Trend, summary: &Summary) -> f64 {
        let rows = trend.columns.nrows() as f64;
        let log_determinant = summary.log_determinant + self.log_determinant;
        let shared = log_determinant + summary.trace_residual + rows * TAU.ln();
        self.quadratic_forms.iter().map(|form| -0.5 * (form + shared)).sum()
    }

    /// What a solver needs of it for the gradient.
    pub fn for_solver(&self) -> Coefficients<'_> {
        Coefficients { beta: self.beta.as_ref(), root: self.root_of_groups.as_ref() }
    }

    /// Adds the derivative in each group's ln λ to its sum. For each target and each of the group's
    /// functions i, that has a term ½[(βᵢ² + (A⁻¹)ᵢᵢ)/λ − 1].
    pub fn add_gradient(&self, trend: &Trend, split: &Split, sums: &mut [f64]) {
        if split.functions(&trend.groups) == 0 {
            return;
        }
        let mut inverse = self.root_of_groups.clone();
        cholesky::invert(inverse.as_mut(), Threads::One);
        let beta = self.beta.get(trend.basis.len().., ..);
        for (group, member) in split.in_basis(&trend.groups) {
            for i in member.columns.clone() {
                let term =
                    |beta: &f64| 0.5 * ((beta * beta + inverse[(i, i)]) / group.variance - 1.0);
                sums[group.hyperparameter] += beta.row(i).iter().map(term).sum::<f64>();
            }
        }
    }
}
