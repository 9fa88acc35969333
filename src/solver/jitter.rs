//! The variance that is added to every row of a matrix that is singular to rounding.

use faer::Mat;

use crate::error::{Error, Result};
use crate::kernel::Variance;
use crate::numerics::matrix::{column, scale_rows};
use crate::numerics::simd;

/// The least eigenvalue that the correlation matrix may have. At a thousand times the rounding error
/// of its entries, a change in their last digit moves the results by a thousandth of a deviation.
pub const MARGIN: f64 = 2.5e-13;

/// The least share that clears the margin.
pub const LEAST_SHARE: f64 = 1e-12;

/// The shares of the mean signal variance that are tried in turn.
const SHARES: [f64; 4] = [LEAST_SHARE, 1e-10, 1e-8, 1e-6];

/// How a solver reports such a matrix. The backend fills in its jitter.
pub const SINGULAR: Error = Error::NotPositiveDefinite { jitter: 0.0 };

/// Whether the noise alone keeps the least eigenvalue above [`MARGIN`].
pub fn has_enough_noise(diagonal: &[Variance]) -> bool {
    // Without an early exit the loop vectorises.
    diagonal.iter().fold(true, |all, v| all & (v.noise >= MARGIN * v.signal))
}

/// Whether the least eigenvalue of the correlation matrix is above [`MARGIN`]. `solve` multiplies by
/// K⁻¹. Small pivots are no test of that, as they can exceed the eigenvalue by many orders.
pub fn has_margin(diagonal: &[Variance], solve: impl FnOnce(Mat<f64>) -> Mat<f64>) -> bool {
    if has_enough_noise(diagonal) {
        return true;
    }
    // The Rayleigh quotient after one step of inverse iteration, from a vector without pattern.
    let deviations = Vec::from_iter(diagonal.iter().map(|v| (v.signal + v.noise).sqrt()));
    let start = |i: usize, _| deviations[i] * ((i + 1) as f64).powi(2).sin();
    let start = Mat::from_fn(diagonal.len(), 1, start);
    let mut solved = solve(start.clone());
    let quadratic_form = simd::dot(column(start.as_ref(), 0), column(solved.as_ref(), 0));
    scale_rows(solved.as_mut(), &deviations);
    quadratic_form >= MARGIN * solved.squared_norm_l2()
}

/// The share to try after this one failed, if more jitter might help.
pub fn share_after(share: f64, error: &Error) -> Option<f64> {
    let is_singular = matches!(error, Error::NotPositiveDefinite { .. });
    // Updates make shares drift, so one that is close is skipped.
    SHARES.into_iter().find(|&next| is_singular && next > 1.5 * share)
}

/// The result of `attempt` with the least share that works, from `first` up.
pub fn with_least_jitter<T>(first: f64, mut attempt: impl FnMut(f64) -> Result<T>) -> Result<T> {
    let mut share = first;
    loop {
        match attempt(share) {
            Err(error) => share = share_after(share, &error).ok_or(error)?,
            success => return success,
        }
    }
}

/// The diagonal of the covariance matrix.
#[derive(Debug, Clone)]
pub struct Diagonal {
    /// For each row. The noise includes the jitter.
    pub entries: Vec<Variance>,
    /// The variance that was added to every row.
    pub jitter: f64,
    /// The signal variance that is in the basis and not in the entries. It counts for the jitter too.
    pub of_basis: f64,
}

impl Diagonal {
    /// With jitter of `share` times the mean signal variance.
    pub fn new(entries: Vec<Variance>, share: f64) -> Self {
        Self::with_basis(entries, 0.0, share)
    }

    pub fn with_basis(mut entries: Vec<Variance>, of_basis: f64, share: f64) -> Self {
        let mut jitter = 0.0;
        if share > 0.0 {
            jitter = share * (mean_signal(&entries) + of_basis);
            entries.iter_mut().for_each(|entry| entry.noise += jitter);
        }
        Self { entries, jitter, of_basis }
    }

    /// Adds rows with the same jitter.
    pub fn append(&mut self, more: &[Variance]) {
        self.entries.extend(more.iter().map(|v| Variance { noise: v.noise + self.jitter, ..*v }));
    }

    /// The jitter as a share of the mean signal variance.
    pub fn jitter_share(&self) -> f64 {
        let signal = || mean_signal(&self.entries) + self.of_basis;
        if self.jitter == 0.0 { 0.0 } else { (self.jitter / signal()).min(1.0) }
    }

    /// Completes derivatives with respect to the entries: each row's signal also moves the jitter.
    /// Returns the derivative with respect to the signal of the basis.
    pub fn add_jitter_derivative(&self, weights: &mut [Variance]) -> f64 {
        if self.jitter == 0.0 {
            return 0.0;
        }
        let by_signal =
            weights.iter().map(|weight| weight.noise).sum::<f64>() * self.jitter_share();
        let share = by_signal / weights.len() as f64;
        weights.iter_mut().for_each(|weight| weight.signal += share);
        by_signal
    }
}

/// Noise is left out: it causes no rounding trouble, and one row can have vastly more than the rest.
fn mean_signal(entries: &[Variance]) -> f64 {
    let share = 1.0 / entries.len() as f64;
    entries.iter().map(|entry| share * entry.signal).sum()
}
