//! The prediction at a single point.

use super::distribution::{Distribution, Summary, error_at, half_width, require_number};
use super::interval::{Deviation, Interval};
use crate::error::{Result, require_computed};
use crate::posterior::Normals;

/// The prediction of the first target at one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PointPrediction {
    distribution: Distribution,
    summary: Summary,
}

impl PointPrediction {
    pub(crate) fn new(Normals { means, variances, response }: &Normals) -> Result<Self> {
        let distribution =
            Distribution { response: *response, location: means[(0, 0)], variance: variances[0] };
        let summary = distribution.summary();
        require_computed("the prediction", &[summary.mean, summary.observation])?;
        Ok(Self { distribution, summary })
    }

    /// Where the function lies with probability `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval<f64>> {
        self.interval(level, Distribution::latent_deviation)
    }

    /// Where a new observation falls with probability `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn observation_interval(&self, level: f64) -> Result<Interval<f64>> {
        self.interval(level, Distribution::observation_deviation)
    }

    fn interval(&self, level: f64, deviation: Deviation) -> Result<Interval<f64>> {
        let reach = half_width(self.distribution.response.tails, level)?;
        Interval::around(&self.distribution, reach, deviation)
    }

    /// The median of a new observation.
    #[must_use]
    pub fn median(&self) -> f64 {
        self.distribution.value_at(0.0)
    }

    /// The value that a new observation falls below with probability `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn quantile(&self, level: f64) -> Result<f64> {
        let error = error_at(self.distribution.response.tails, level)?;
        let quantile =
            self.distribution.value_at(error * self.distribution.observation_deviation());
        require_computed("the quantile", &[quantile])?;
        Ok(quantile)
    }

    /// The probability that a new observation falls below `y`.
    ///
    /// # Errors
    /// If `y` is NaN.
    pub fn probability_below(&self, y: f64) -> Result<f64> {
        require_number(y)?;
        Ok(self.distribution.probability_below(y))
    }

    /// The mean of a new observation.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.summary.mean
    }

    /// The variance of the function itself.
    #[must_use]
    pub fn latent_variance(&self) -> f64 {
        self.summary.latent
    }

    /// The variance of a new observation.
    #[must_use]
    pub fn observation_variance(&self) -> f64 {
        self.summary.observation
    }

    /// The standard deviation of the function itself.
    #[must_use]
    pub fn latent_std(&self) -> f64 {
        self.summary.latent.sqrt()
    }

    /// The standard deviation of a new observation.
    #[must_use]
    pub fn observation_std(&self) -> f64 {
        self.summary.observation.sqrt()
    }
}
