//! The Cholesky factor of a few rows, with as much jitter as they need themselves.

use faer::Mat;

use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::cholesky;
use crate::numerics::threads::{Threads, pieces};
use crate::solver::jitter::{LEAST_SHARE, SINGULAR, with_least_jitter};

/// A narrow band of columns wastes little above the diagonal.
pub const BAND: usize = 16;

/// Each point's noise is raised to the least share of its signal that works.
pub fn small_factor(
    kernel: &dyn Kernel,
    points: Points<'_>,
    diagonal: &[Variance],
) -> Result<Mat<f64>> {
    let size = points.len();
    let least_signal = diagonal.iter().map(|v| v.signal).fold(f64::INFINITY, f64::min);
    with_least_jitter(LEAST_SHARE, |share| {
        let mut lower = Mat::zeros(size, size);
        for band in pieces(0..size, BAND) {
            let (below, out) =
                (points.rows(band.start..size), lower.get_mut(band.start.., band.clone()));
            // The floor keeps slow subnormal numbers out of the factor.
            tiles::fill_matrix(kernel, below, points.rows(band), 1e-100 * least_signal, out);
        }
        for (i, v) in diagonal.iter().enumerate() {
            lower[(i, i)] = v.signal + v.noise.max(share * v.signal);
        }
        let floors = Vec::from_iter(diagonal.iter().map(|v| 0.5 * share * v.signal));
        cholesky::factorize(lower.as_mut(), &floors, Threads::One).map_err(|_| SINGULAR)?;
        Ok(lower)
    })
}
