//! The model that any kernel must beat: the mean function plus independent noise.

use std::f64::consts::TAU;

use faer::RowRef;

use crate::posterior::Posterior;

/// The log likelihood that the posterior gains over that model. It is not finite if the mean function
/// leaves nothing to explain.
pub fn gain_over_noise(posterior: &Posterior) -> f64 {
    let (data, trend) = (posterior.transformed_data(), &posterior.problem.trend);
    let variance = trend.winsorized_residuals(data).squared_norm_l2() / data.y.len() as f64;
    let log_density = |(row, residuals): (usize, RowRef<'_, f64>)| {
        let variance = variance.max(data.known_noise(row));
        -0.5 * (residuals.ncols() as f64 * (TAU * variance).ln()
            + residuals.squared_norm_l2() / variance)
    };
    let of_noise: f64 = trend.residuals().row_iter().enumerate().map(log_density).sum();
    posterior.log_likelihood() - posterior.problem.log_jacobian() - of_noise
}
