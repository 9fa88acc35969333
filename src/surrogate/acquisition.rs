//! The acquisition function, on the transformed scale, where predictions are normal.

use std::f64::consts::{SQRT_2, TAU};

use nalgebra::DMatrix;

use crate::kernel::{Group, Points, expression};
use crate::posterior::{Component, Posterior};
use crate::solver::Covariance;

/// What the next point is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Goal {
    /// To find the least value, by the greatest expected improvement.
    Minimize,
    /// To find the greatest value, likewise.
    Maximize,
    /// To know the function better, by trying where it is least certain.
    Explore,
}

impl Goal {
    /// A value as a gain.
    pub(super) fn gain(self, value: f64) -> f64 {
        if self == Self::Minimize { -value } else { value }
    }
}

/// Its logarithm at a point, and its derivatives by the gain and by the variance.
struct LogAcquisition {
    value: f64,
    by_gain: f64,
    by_variance: f64,
}

/// ln E max(0, u + Z) for a standard normal Z, and its derivative (Ament et al. 2023).
fn log_improvement(u: f64) -> (f64, f64) {
    let log_density = -0.5 * (u * u + TAU.ln());
    if u > -20.0 {
        let probability = 0.5 * libm::erfc(-u / SQRT_2);
        let improvement = log_density.exp() + u * probability;
        return (improvement.ln(), probability / improvement);
    }
    // Further out the two terms cancel and then underflow, but the asymptotic series is exact to rounding.
    let series = (1..=10).rev().fold(1.0, |rest, k| 1.0 - f64::from(2 * k + 1) * rest / (u * u));
    (log_density + series.ln() - 2.0 * (-u).ln(), -u / series + 1.0 / u)
}

pub struct Acquisition<'a> {
    pub posterior: &'a Posterior,
    pub goal: Goal,
    /// The gain to improve on.
    pub best: f64,
}

impl Acquisition<'_> {
    fn at(&self, mean: f64, variance: f64) -> LogAcquisition {
        let variance = variance.max(f64::MIN_POSITIVE);
        let (half_log, half_slope) = (0.5 * variance.ln(), 0.5 / variance);
        if self.goal == Goal::Explore {
            return LogAcquisition { value: half_log, by_gain: 0.0, by_variance: half_slope };
        }
        let deviation = variance.sqrt() * self.posterior.response().tails.scale;
        let u = (self.goal.gain(mean) - self.best) / deviation;
        let (value, slope) = log_improvement(u);
        LogAcquisition {
            value: half_log + value,
            by_gain: slope / deviation,
            by_variance: half_slope * (1.0 - u * slope),
        }
    }

    /// The offset of a repeated number holds at that number alone, and must not attract the search. So
    /// the search sees the function just beside it.
    fn beside_offsets(&self, mut points: DMatrix<f64>) -> DMatrix<f64> {
        for group in
            expression::terms(&*self.posterior.model.kernel).into_iter().filter_map(Group::of)
        {
            let offsets = group
                .functions()
                .as_offsets()
                .filter(|_| group.functions().label_column().is_none());
            offsets.inspect(|it| points.column_mut(it.column).apply(|x| *x = x.next_up()));
        }
        points
    }

    pub fn values(&self, points: &DMatrix<f64>) -> Vec<f64> {
        let points = &self.beside_offsets(points.clone());
        let normals = self.posterior.predict(Component::Whole, points.into(), Covariance::Diagonal);
        let values = normals
            .variances
            .iter()
            .enumerate()
            .map(|(i, v)| self.at(normals.means[(i, 0)], v.signal).value);
        values.map(|value| if value.is_nan() { f64::NEG_INFINITY } else { value }).collect()
    }

    pub fn value_and_gradient(&self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let point = self.beside_offsets(DMatrix::from_row_slice(1, point.len(), point));
        let point = point.as_slice();
        let normals =
            self.posterior.predict(Component::Whole, Points::single(point), Covariance::Diagonal);
        let (log, slopes) = (
            self.at(normals.means[(0, 0)], normals.variances[0].signal),
            self.posterior.slopes(point),
        );
        for (j, entry) in gradient.iter_mut().enumerate() {
            *entry = log.by_gain * self.goal.gain(slopes.means[(j, 0)])
                + log.by_variance * slopes.latent_variance[j];
        }
        log.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_improvement_is_its_integral_far_into_the_tail() {
        for u in [3.0f64, 0.0, -5.0, -19.9, -20.1, -60.0, -1e4] {
            // ∫ t φ(t − u) dt from 0, over φ(u), by the midpoint rule.
            let step = 1e-4 / (-u).max(1.0);
            let terms = (0..400_000)
                .map(|i| (f64::from(i) + 0.5) * step)
                .map(|t| step * t * (t * u - 0.5 * t * t).exp());
            let expected = terms.sum::<f64>().ln() - 0.5 * (u * u + TAU.ln());
            let (value, slope) = log_improvement(u);
            assert!((value - expected).abs() < 1e-7, "{u}");
            let difference = (log_improvement(u + 1e-3).0 - log_improvement(u - 1e-3).0) / 2e-3;
            assert!((slope / difference - 1.0).abs() < 1e-6, "{u}");
        }
    }
}
