//! The joint density of observations at several points.

use std::f64::consts::TAU;

use faer::Mat;
use nalgebra::DMatrix;

use crate::data::Limits;
use crate::error::{Error, Result};
use crate::model::{
    Cavity, Distribution, Part, Point, Response, Scale, Tilted, censored, log_sum_exp,
};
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
    limits: &[Limits],
) -> Result<f64> {
    let (transform, y) = (response.transform, Vec::from_iter(limits.iter().map(|it| it.lower)));
    let continuous =
        limits.iter().filter(|it| it.is_exact() && response.point_mass() != Some(it.lower));
    let jacobian: f64 =
        continuous.map(|it| it.lower).map(|y| transform.slope_at(transform.forward(y)).ln()).sum();
    if !(response.is_symmetric() && limits.iter().all(|it| it.is_exact())) {
        let of_scale = |it: Scale| {
            it.probability.ln() + by_chain_rule(response, points, of_f.clone(), it.factor, limits)
        };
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
fn by_chain_rule(
    response: &Response,
    points: &[Point],
    mut of_f: DMatrix<f64>,
    factor: f64,
    limits: &[Limits],
) -> f64 {
    let (mut points, mut total) = (points.to_vec(), 0.0);
    for (i, &limits) in limits.iter().enumerate() {
        points[i].variance.signal = of_f[(i, i)].max(0.0);
        let Tilted { log_probability, slope, curvature, .. } =
            tilted(Distribution { response, point: points[i] }, factor, limits);
        let (own, rest) = (of_f.column(i).rows_range(i..).into_owned() * factor, points.len() - i);
        points[i..]
            .iter_mut()
            .zip(&own)
            .for_each(|(point, own)| point.location += factor * own * slope);
        of_f.view_mut((i, i), (rest, rest)).ger(-curvature, &own, &own, 1.0);
        total += log_probability;
    }
    total
}

/// The logarithm of the density or the probability of one value, and its derivatives by the location.
fn tilted(at: Distribution<'_>, factor: f64, limits: Limits) -> Tilted {
    if let Some(outcome) = at.response.outcome {
        return outcome.tilted(limits.lower, at.point.exposure, at.point.as_cavity());
    }
    let z = at.response.transformed_limits(limits);
    let is_mass = limits.is_exact() && at.response.point_mass() == Some(limits.lower);
    let of_part = |part: Part| {
        let cavity = Cavity { mean: part.mean, variance: part.variance };
        let own = if part.variance == 0.0 || is_mass || !z.are_valid() {
            let is_within =
                (z.lower..=z.upper).contains(&part.mean) && (part.variance == 0.0) >= is_mass;
            let log_probability = f64::from(is_within).ln();
            Tilted { log_probability, slope: 0.0, curvature: 0.0, left: 1.0 }
        } else if z.is_exact() {
            cavity.exact(z.lower)
        } else {
            censored::tilted(z, cavity)
        };
        Tilted { log_probability: part.probability.ln() + own.log_probability, ..own }
    };
    let parts = Vec::from_iter(at.parts_given(factor).map(of_part));
    let log_probability = log_sum_exp(parts.iter().map(|it| it.log_probability));
    let mean = |of: fn(&Tilted) -> f64| -> f64 {
        parts.iter().map(|it| (it.log_probability - log_probability).exp() * of(it)).sum()
    };
    let slope = mean(|it| it.slope);
    Tilted {
        log_probability,
        slope,
        curvature: mean(|it| it.curvature - it.slope * it.slope) + slope * slope,
        left: 1.0,
    }
}
