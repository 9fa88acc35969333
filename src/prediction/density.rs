//! The joint density of observations at several points.

use std::f64::consts::TAU;

use faer::Mat;
use nalgebra::DMatrix;

use super::distribution::{Distribution, Point, log_density};
use crate::error::{Error, Result};
use crate::model::{Response, Scale, log_sum_exp};
use crate::numerics::matrix::view_mut;
use crate::numerics::pivoted::ROUNDING;
use crate::numerics::threads::Threads;
use crate::numerics::{cholesky, triangular};

/// Its logarithm. `of_f` is the covariance of f, whose rounding errors are in proportion to `scales`.
pub fn joint(
    response: &Response,
    points: &[Point],
    of_f: &DMatrix<f64>,
    scales: &[f64],
    y: &[f64],
) -> Result<f64> {
    let transform = response.transform;
    let continuous = y.iter().filter(|&&y| response.point_mass() != Some(y));
    let jacobian: f64 = continuous.map(|&y| transform.slope_at(transform.forward(y)).ln()).sum();
    if !response.is_symmetric() {
        let of_scale =
            |it: Scale| it.probability.ln() + in_turn(response, points, of_f.clone(), it.factor, y);
        return Ok(log_sum_exp(Vec::from_iter(response.tails.scales().map(of_scale)).into_iter())
            + jacobian);
    }
    let (mut covariance, count) = (of_f.clone(), y.len() as f64);
    points.iter().enumerate().for_each(|(i, point)| covariance[(i, i)] += point.variance.noise);
    let floors = Vec::from_iter(scales.iter().map(|scale| ROUNDING * scale));
    let (mut root, threads) = (view_mut(&mut covariance), Threads::for_flops(count.powi(3)));
    threads
        .enter(|| cholesky::factorize(root.as_mut(), &floors, threads))
        .map_err(|_| Error::NoDensity)?;
    let mut errors = Mat::from_fn(y.len(), 1, |i, _| transform.forward(y[i]) - points[i].location);
    triangular::forward(root.as_ref(), errors.as_mut());
    let squares = errors.squared_norm_l2();
    let of_scale = move |Scale { probability, factor }| {
        probability.ln() - count * factor.ln() - 0.5 * squares / (factor * factor)
    };
    let normalizer = 0.5 * (cholesky::log_determinant(root.as_ref()) + count * TAU.ln());
    Ok(log_sum_exp(response.tails.scales().map(of_scale)) - normalizer + jacobian)
}

/// The chain rule of probability, for one factor of the tails. After each value, f is taken to be
/// normal with the moments that it then has (assumed density filtering).
fn in_turn(
    response: &Response,
    points: &[Point],
    mut of_f: DMatrix<f64>,
    factor: f64,
    y: &[f64],
) -> f64 {
    let (mut points, mut total) = (points.to_vec(), 0.0);
    for (i, &y) in y.iter().enumerate() {
        points[i].variance.signal = of_f[(i, i)].max(0.0);
        let (at, z) = (Distribution { response, point: points[i] }, response.transform.forward(y));
        if response.point_mass() == Some(y) {
            total += at.point.share.ln();
            continue;
        }
        let parts = at.parts_given(factor).filter(|part| part.variance > 0.0);
        let density = log_density(parts.clone(), z);
        // The first two derivatives of the log density with respect to the location.
        let (mut slope, mut curvature) = (0.0, 0.0);
        for part in parts {
            let (weight, pull) = (
                (log_density([part].into_iter(), z) - density).exp(),
                (z - part.mean) / part.variance,
            );
            slope += weight * pull;
            curvature += weight * (pull * pull - 1.0 / part.variance);
        }
        let (own, rest) = (of_f.column(i).rows_range(i..).into_owned() * factor, points.len() - i);
        points[i..]
            .iter_mut()
            .zip(&own)
            .for_each(|(point, own)| point.location += factor * own * slope);
        of_f.view_mut((i, i), (rest, rest)).ger(curvature - slope * slope, &own, &own, 1.0);
        total += density;
    }
    total
}
