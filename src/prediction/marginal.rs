//! Predictions of separate points, and of a single one.

use nalgebra::{DMatrix, DVector};

use super::distribution::{Interval, Level, require_number};
use super::function::Summary;
use crate::data::{AsRows, known_noise, matrix};
use crate::error::{Error, Result, require_computed, require_index};
use crate::model::{Distribution, Point, Response};
use crate::posterior::Normals;

/// The prediction of one target.
#[derive(Debug, Clone, PartialEq)]
struct Marginals {
    response: Response,
    points: Vec<Point>,
    /// In the units of y.
    mean: DVector<f64>,
    latent: DVector<f64>,
    observation: DVector<f64>,
}

/// A distribution for each of some points, in the units of y.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    targets: Vec<Marginals>,
}

impl Prediction {
    pub(crate) fn new(parts: impl IntoIterator<Item = Normals>) -> Result<Self> {
        let mut targets = Vec::new();
        for normals in parts {
            for j in 0..normals.means.ncols() {
                let points = (0..normals.variances.len()).map(|i| normals.point(i, j));
                targets.push(Marginals::new(normals.response, points.collect())?);
            }
        }
        Ok(Self { targets })
    }

    /// The mean of a new observation. It is that of the function too, which is the expected y at x.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.targets[0].mean
    }

    /// The variance of the function itself: how well the model knows it.
    #[must_use]
    pub fn latent_variance(&self) -> &DVector<f64> {
        &self.targets[0].latent
    }

    /// The variance of a new observation: that of the function with the noise.
    #[must_use]
    pub fn observation_variance(&self) -> &DVector<f64> {
        &self.targets[0].observation
    }

    /// The standard deviation of the function itself.
    #[must_use]
    pub fn latent_std(&self) -> DVector<f64> {
        self.latent_variance().map(f64::sqrt)
    }

    /// The standard deviation of a new observation.
    #[must_use]
    pub fn observation_std(&self) -> DVector<f64> {
        self.observation_variance().map(f64::sqrt)
    }

    /// The means of all targets, a column for each.
    #[must_use]
    pub fn means(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.mean().len(), self.targets.len(), |i, j| self.targets[j].mean[i])
    }

    /// The prediction of one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        require_index("target", target, self.targets.len())?;
        Ok(Self { targets: vec![self.targets[target].clone()] })
    }

    /// Adds a known noise variance at each point to the observation variance.
    ///
    /// # Errors
    /// Unless there is one finite, non-negative variance for each point.
    pub fn with_known_noise(self, variances: &(impl AsRows + ?Sized)) -> Result<Self> {
        let variances = known_noise(self.mean().len(), &matrix("the known noise", variances)?)?;
        let targets = self.targets.iter().map(|target| target.with_known_noise(&variances));
        Ok(Self { targets: targets.collect::<Result<_>>()? })
    }

    /// Where the function lies with probability `level`, point by point.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval> {
        self.interval(level, |at, end| at.latent_quantile(end))
    }

    /// Where a new observation falls with probability `level`, point by point.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn observation_interval(&self, level: f64) -> Result<Interval> {
        self.interval(level, |at, end| at.quantile(end))
    }

    fn interval(
        &self,
        level: f64,
        quantile: impl Fn(Distribution<'_>, Level) -> f64,
    ) -> Result<Interval> {
        let ends = Level::ends(self.targets[0].response.tails, level)?;
        let of_point = |at| Interval::between(ends, |end| quantile(at, end));
        Interval::of_points(self.distributions().map(of_point))
    }

    /// The median of a new observation. Under a transform it is a more typical value than the mean.
    #[must_use]
    pub fn median(&self) -> DVector<f64> {
        self.each(|at| at.quantile(Level::MEDIAN))
    }

    /// The value that a new observation falls below with probability `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn quantile(&self, level: f64) -> Result<DVector<f64>> {
        let level = Level::new(self.targets[0].response.tails, level)?;
        let quantiles = self.each(|at| at.quantile(level));
        require_computed("the quantile", quantiles.as_slice())?;
        Ok(quantiles)
    }

    /// The probability that a new observation falls below `y`.
    ///
    /// # Errors
    /// If `y` is NaN.
    pub fn probability_below(&self, y: f64) -> Result<DVector<f64>> {
        require_number(y)?;
        Ok(self.each(|at| at.probability_below(y)))
    }

    /// That of the first target at each point.
    pub(super) fn distributions(&self) -> impl Iterator<Item = Distribution<'_>> {
        self.targets[0].distributions()
    }

    fn each(&self, value: impl Fn(Distribution<'_>) -> f64) -> DVector<f64> {
        DVector::from_vec(self.distributions().map(value).collect())
    }
}

impl Marginals {
    fn new(response: Response, points: Vec<Point>) -> Result<Self> {
        let [mut mean, mut latent, mut observation] =
            [(); 3].map(|()| DVector::zeros(points.len()));
        for (i, &point) in points.iter().enumerate() {
            let summary = Distribution { response: &response, point }.summary();
            (mean[i], latent[i], observation[i]) =
                (summary.mean, summary.latent, summary.observation);
        }
        require_computed("the predicted mean", mean.as_slice())?;
        require_computed("the predicted variance", latent.as_slice())?;
        require_computed("the predicted variance", observation.as_slice())?;
        Ok(Self { response, points, mean, latent, observation })
    }

    fn distributions(&self) -> impl Iterator<Item = Distribution<'_>> {
        self.points.iter().map(|&point| Distribution { response: &self.response, point })
    }

    fn with_known_noise(&self, known: &[f64]) -> Result<Self> {
        if self.response.outcome.is_some() {
            let reason = "whole numbers have no known noise".to_owned();
            return Err(Error::ConflictingSettings { reason });
        }
        let Response { transform, tails, errors, .. } = self.response;
        let (parts, mut points) = (errors.parts().iter(), self.points.clone());
        let unit: f64 = parts
            .map(|it| it.probability * (it.mean * it.mean + it.variance * tails.variance()))
            .sum();
        for (point, &known) in points.iter_mut().zip(known) {
            point.variance.noise += transform.variance_at(point.location, known) / unit;
        }
        Self::new(self.response, points)
    }
}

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
        require_computed("the prediction", &[summary.mean, summary.latent, summary.observation])?;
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
