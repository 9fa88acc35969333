//! The prediction at a single point.

use super::distribution::{Distribution, Level, Point, require_number};
use super::function::Summary;
use super::interval::Interval;
use crate::error::{Result, require_computed};
use crate::model::Response;
use crate::posterior::Normals;

/// The prediction of the first target at one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PointPrediction {
    response: Response,
    point: Point,
    summary: Summary,
}

impl PointPrediction {
    pub(crate) fn new(normals: &Normals) -> Result<Self> {
        let (response, point) = (&normals.response, normals.point(0, 0));
        let summary = Distribution { response, point }.summary();
        require_computed("the prediction", &[summary.mean, summary.observation])?;
        Ok(Self { response: *response, point, summary })
    }

    fn distribution(&self) -> Distribution<'_> {
        Distribution { response: &self.response, point: self.point }
    }

    /// Where the function lies with probability `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval<f64>> {
        Interval::between(Level::ends(self.response.tails, level)?, |end| {
            self.distribution().latent_quantile(end)
        })
    }

    /// Where a new observation falls with probability `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn observation_interval(&self, level: f64) -> Result<Interval<f64>> {
        Interval::between(Level::ends(self.response.tails, level)?, |end| {
            self.distribution().quantile(end)
        })
    }

    /// The median of a new observation.
    #[must_use]
    pub fn median(&self) -> f64 {
        self.distribution().quantile(Level::MEDIAN)
    }

    /// The value that a new observation falls below with probability `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn quantile(&self, level: f64) -> Result<f64> {
        let quantile = self.distribution().quantile(Level::new(self.response.tails, level)?);
        require_computed("the quantile", &[quantile])?;
        Ok(quantile)
    }

    /// The probability that a new observation falls below `y`.
    ///
    /// # Errors
    /// If `y` is NaN.
    pub fn probability_below(&self, y: f64) -> Result<f64> {
        require_number(y)?;
        Ok(self.distribution().probability_below(y))
    }

    /// The mean of a new observation, and of the function.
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
