//! How a prediction changes with the query.

use nalgebra::DVector;

use super::moments::{Moments, moments};
use crate::error::{Result, require_computed, require_index};
use crate::kernel::{Points, Variance};
use crate::numerics::matrix::column;
use crate::posterior::{Component, Posterior, Slopes};
use crate::solver::Covariance;

/// The gradients of a prediction with respect to the query, with an entry for each column of x.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct QueryGradient {
    targets: Vec<OfTarget>,
}

#[derive(Debug, Clone, PartialEq)]
struct OfTarget {
    mean: DVector<f64>,
    latent: DVector<f64>,
}

impl QueryGradient {
    pub(crate) fn new<'a>(
        parts: impl IntoIterator<Item = &'a Posterior>,
        point: &[f64],
    ) -> Result<Self> {
        let mut targets = Vec::new();
        for posterior in parts {
            let Slopes { means, latent_variance, response } = posterior.slopes(point);
            for j in 0..means.ncols() {
                let [mean, latent] =
                    [column(means.as_ref(), j), &latent_variance].map(DVector::from_column_slice);
                let target = if response.transform.is_identity() {
                    OfTarget { mean, latent: latent * response.tails.variance() }
                } else {
                    OfTarget { mean, latent }.in_units_of_y(posterior, point, j)
                };
                require_computed("the gradient of the mean", target.mean.as_slice())?;
                require_computed("the gradient of the variance", target.latent.as_slice())?;
                targets.push(target);
            }
        }
        Ok(Self { targets })
    }

    /// The gradient of the mean.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.targets[0].mean
    }

    /// The gradient of the latent variance.
    #[must_use]
    pub fn latent_variance(&self) -> &DVector<f64> {
        &self.targets[0].latent
    }

    /// The gradients for one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        require_index("target", target, self.targets.len())?;
        Ok(Self { targets: vec![self.targets[target].clone()] })
    }
}

impl OfTarget {
    /// The chain rule through the moments, whose own derivatives are central differences.
    fn in_units_of_y(self, posterior: &Posterior, point: &[f64], target: usize) -> Self {
        const STEP: f64 = 1e-5;
        let at = posterior.predict(Component::Whole, Points::single(point), Covariance::Diagonal);
        let (location, Variance { signal, noise }) = (at.means[(0, target)], at.variances[0]);
        let partials = |variance: f64, moment: fn(Moments) -> f64| {
            let value = |shift: f64, stretch: f64| {
                moment(moments(at.response, location + shift, variance * (1.0 + stretch)))
            };
            let by_location = (value(STEP, 0.0) - value(-STEP, 0.0)) / (2.0 * STEP);
            let by_variance = (value(0.0, STEP) - value(0.0, -STEP)) / (2.0 * STEP * variance);
            (by_location, if variance > 0.0 { by_variance } else { 0.0 })
        };
        let (of_mean, of_latent) =
            (partials(signal + noise, |it| it.mean), partials(signal, |it| it.variance));
        let observation = &self.latent + DVector::from_vec(posterior.noise_slopes(point));
        Self {
            mean: &self.mean * of_mean.0 + observation * of_mean.1,
            latent: self.mean * of_latent.0 + self.latent * of_latent.1,
        }
    }
}
