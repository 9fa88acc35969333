//! Predictions of separate points.

use std::f64::consts::SQRT_2;

use nalgebra::{DMatrix, DVector};

use crate::data::{AsRows, known_noise, matrix};
use crate::error::{Result, require, require_computed, require_index};
use crate::numerics::matrix::column;
use crate::posterior::Normals;

/// The prediction of one target.
#[derive(Debug, Clone, PartialEq)]
struct Marginals {
    mean: DVector<f64>,
    latent: DVector<f64>,
    observation: DVector<f64>,
}

/// A mean and two variances for each of some points.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    targets: Vec<Marginals>,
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
    pub(crate) fn new(parts: impl IntoIterator<Item = Normals>) -> Result<Self> {
        let mut targets = Vec::new();
        for Normals { means, variances } in parts {
            let latent = DVector::from_vec(variances.iter().map(|v| v.signal).collect());
            let observation =
                DVector::from_vec(variances.iter().map(|v| v.signal + v.noise).collect());
            targets.extend((0..means.ncols()).map(|j| Marginals {
                mean: DVector::from_column_slice(column(means.as_ref(), j)),
                latent: latent.clone(),
                observation: observation.clone(),
            }));
        }
        Self { targets }.checked()
    }

    fn checked(self) -> Result<Self> {
        for target in &self.targets {
            require_computed("the predicted mean", target.mean.as_slice())?;
            require_computed("the predicted variance", target.observation.as_slice())?;
        }
        Ok(self)
    }

    /// The posterior mean.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.targets[0].mean
    }

    /// The variance of the function itself: how well the model knows it.
    #[must_use]
    pub fn latent_variance(&self) -> &DVector<f64> {
        &self.targets[0].latent
    }

    /// The variance of a new observation: the latent variance plus the kernel's noise.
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
    pub fn with_known_noise(mut self, variances: &(impl AsRows + ?Sized)) -> Result<Self> {
        let variances = known_noise(self.mean().len(), &matrix("the known noise", variances)?)?;
        let variances = DVector::from_vec(variances);
        self.targets.iter_mut().for_each(|target| target.observation += &variances);
        self.checked()
    }

    /// Where the function lies with probability `level`, point by point.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval> {
        self.interval(level, self.latent_variance())
    }

    /// Where a new observation falls with probability `level`, point by point.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn observation_interval(&self, level: f64) -> Result<Interval> {
        self.interval(level, self.observation_variance())
    }

    fn interval(&self, level: f64, variance: &DVector<f64>) -> Result<Interval> {
        let reach = variance.map(f64::sqrt) * deviations_for(level)?;
        Ok(Interval { lower: self.mean() - &reach, upper: self.mean() + reach })
    }
}

/// The prediction of the first target at one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PointPrediction {
    mean: f64,
    latent: f64,
    observation: f64,
}

impl PointPrediction {
    pub(crate) fn new(Normals { means, variances }: &Normals) -> Result<Self> {
        let (mean, latent) = (means[(0, 0)], variances[0].signal);
        let observation = latent + variances[0].noise;
        require_computed("the prediction", &[mean, observation])?;
        Ok(Self { mean, latent, observation })
    }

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

    /// The standard deviation of the function itself.
    #[must_use]
    pub fn latent_std(&self) -> f64 {
        self.latent.sqrt()
    }

    /// The standard deviation of a new observation.
    #[must_use]
    pub fn observation_std(&self) -> f64 {
        self.observation.sqrt()
    }
}
