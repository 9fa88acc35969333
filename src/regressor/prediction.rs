//! Predictions of separate points.

use std::f64::consts::SQRT_2;

use nalgebra::{DMatrix, DVector};

use crate::data::{AsRows, known_noise, matrix};
use crate::error::{Result, require, require_computed, require_index};

/// One vector for each target of a model, with the scale of each.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct PerTarget {
    pub vectors: Vec<DVector<f64>>,
    pub scales: Vec<f64>,
}

impl PerTarget {
    /// One target alone, and the factor that turns the first target's variances into its own.
    pub fn only(&self, target: usize) -> Result<(Self, f64)> {
        require_index("target", target, self.vectors.len())?;
        let alone = Self { vectors: vec![self.vectors[target].clone()], scales: vec![1.0] };
        Ok((alone, self.scales[target].powi(2)))
    }

    pub fn check(&self, what: &'static str) -> Result<()> {
        self.vectors.iter().try_for_each(|vector| require_computed(what, vector.as_slice()))
    }
}

/// A mean and two variances for each of some points.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    pub(super) means: PerTarget,
    pub(super) latent: DVector<f64>,
    pub(super) observation: DVector<f64>,
}

/// The ends of a central interval at each of some points.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Interval {
    /// The lower ends.
    pub lower: DVector<f64>,
    /// The upper ends.
    pub upper: DVector<f64>,
}

/// How many deviations either side of a normal distribution's mean hold this share of it.
pub(super) fn deviations_for(level: f64) -> Result<f64> {
    require(0.0 < level && level < 1.0, "the level", level, "between 0 and 1, such as 0.95")?;
    // Rounding takes the quantile of a tiny level below 0.
    Ok(SQRT_2 * puruspe::inverfc(1.0 - level).max(0.0))
}

impl Prediction {
    pub(super) fn zeros(points: usize, scales: &[f64]) -> Self {
        let zeros = DVector::zeros(points);
        let means =
            PerTarget { vectors: vec![zeros.clone(); scales.len()], scales: scales.to_vec() };
        Self { means, latent: zeros.clone(), observation: zeros }
    }

    /// Copies the points of `part` to these positions.
    pub(super) fn place(
        &mut self,
        positions: impl IntoIterator<Item = usize> + Clone,
        part: &Self,
    ) {
        let from = part.means.vectors.iter().chain([&part.latent, &part.observation]);
        for (to, from) in
            self.means.vectors.iter_mut().chain([&mut self.latent, &mut self.observation]).zip(from)
        {
            positions
                .clone()
                .into_iter()
                .zip(from.as_slice())
                .for_each(|(position, &value)| to[position] = value);
        }
    }

    pub(super) fn checked(self) -> Result<Self> {
        self.means.check("the predicted mean")?;
        require_computed("the predicted variance", self.observation.as_slice())?;
        Ok(self)
    }

    /// The posterior mean.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.means.vectors[0]
    }

    /// The variance of the function itself: how well the model knows it.
    #[must_use]
    pub fn latent_variance(&self) -> &DVector<f64> {
        &self.latent
    }

    /// The variance of a new observation: the latent variance plus the kernel's noise.
    #[must_use]
    pub fn observation_variance(&self) -> &DVector<f64> {
        &self.observation
    }

    /// The means of all targets, a column for each.
    #[must_use]
    pub fn means(&self) -> DMatrix<f64> {
        DMatrix::from_columns(&self.means.vectors)
    }

    /// The prediction of one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        let (means, factor) = self.means.only(target)?;
        Self { means, latent: &self.latent * factor, observation: &self.observation * factor }
            .checked()
    }

    /// Adds a known noise variance at each point to the observation variance.
    ///
    /// # Errors
    /// Unless there is one finite, non-negative variance for each point.
    pub fn with_known_noise(mut self, variances: &(impl AsRows + ?Sized)) -> Result<Self> {
        self.observation += DVector::from_vec(known_noise(
            self.latent.len(),
            &matrix("the known noise", variances)?,
        )?);
        self.checked()
    }

    /// Where the function lies with probability `level`, point by point.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval> {
        self.interval(level, &self.latent)
    }

    /// Where a new observation falls with probability `level`, point by point.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn observation_interval(&self, level: f64) -> Result<Interval> {
        self.interval(level, &self.observation)
    }

    fn interval(&self, level: f64, variance: &DVector<f64>) -> Result<Interval> {
        let reach = variance.map(f64::sqrt) * deviations_for(level)?;
        Ok(Interval { lower: self.mean() - &reach, upper: self.mean() + reach })
    }
}

/// The prediction of the first target at one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PointPrediction {
    pub(super) mean: f64,
    pub(super) latent: f64,
    pub(super) observation: f64,
}

impl PointPrediction {
    /// The posterior mean.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The variance of the function itself.
    #[must_use]
    pub fn latent_variance(&self) -> f64 {
        self.latent
    }

    /// The variance of a new observation.
    #[must_use]
    pub fn observation_variance(&self) -> f64 {
        self.observation
    }
}
