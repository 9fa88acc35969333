//! The average of the function over many points.
//!
//! Its variance is the mean of all the covariances between the points. Where there are too many, random
//! batches of points give the mean of those off the diagonal without bias.

use super::interval::Interval;
use super::joint::JointPrediction;
use super::marginal::Prediction;
use crate::error::{Result, require_computed};
use crate::numerics::statistics::mean;

/// The average of the function E[y | x] over some points, in the units of y, from
/// [`predict_average`](crate::GaussianProcessRegressor::predict_average).
#[derive(Debug, Clone, PartialEq)]
pub struct Average {
    mean: f64,
    variance: f64,
    /// Some of the points, whose intervals give the shape of its own.
    sample: Prediction,
}

/// What the joint distribution of a batch of points says about all of them.
pub(crate) struct Batch {
    pub marginals: Prediction,
    /// The means over its points, over its pairs of different points, and of the squares of those.
    variance: f64,
    covariance: f64,
    square_of_covariance: f64,
}

impl Batch {
    pub fn new(joint: &JointPrediction) -> Result<Self> {
        let (all, marginals) = (joint.latent_covariance(), joint.marginals()?);
        let (count, diagonal) = (all.nrows() as f64, all.diagonal());
        let (pairs, variance) = ((count * (count - 1.0)).max(1.0), diagonal.mean());
        // In units of the variance, the squares cannot overflow.
        let squares = |it: &[f64]| it.iter().map(|it| (it / variance).powi(2)).sum::<f64>();
        let of_pairs = squares(all.as_slice()) - squares(diagonal.as_slice());
        Ok(Self {
            marginals,
            variance,
            covariance: (all.sum() - diagonal.sum()) / pairs,
            square_of_covariance: of_pairs.max(0.0) / pairs,
        })
    }
}

impl Average {
    /// Of `count` points with this mean. The batches are of one size, and there is at least one.
    pub(crate) fn new(of_all: f64, count: usize, mut batches: Vec<Batch>) -> Result<Self> {
        let over = |part: fn(&Batch) -> f64| mean(&Vec::from_iter(batches.iter().map(part)));
        let (count, size) = (count as f64, batches[0].marginals.mean().len() as f64);
        let (alone, together) = (over(|it| it.variance), over(|it| it.covariance));
        // The covariances nearly cancel where the data are dense, so claim no less than their error.
        let pairs = 0.5 * batches.len() as f64 * size * size;
        let unseen = (1.0 - 2.0 * pairs / (count * count)).max(0.0);
        let error = alone * (unseen * over(|it| it.square_of_covariance) / pairs).sqrt();
        let variance = (together + (alone - together) / count).max(error);
        require_computed("the average", &[of_all, variance])?;
        Ok(Self { mean: of_all, variance, sample: batches.swap_remove(0).marginals })
    }

    /// With a further error that is independent of the model's.
    pub(crate) fn with_error(self, variance: f64) -> Result<Self> {
        require_computed("the average", &[self.variance + variance])?;
        Ok(Self { variance: self.variance + variance, ..self })
    }

    /// The mean of the average.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Its variance: how well the model knows it. The noise of new observations is no part of this.
    #[must_use]
    pub fn latent_variance(&self) -> f64 {
        self.variance
    }

    /// Its standard deviation.
    #[must_use]
    pub fn latent_std(&self) -> f64 {
        self.variance.sqrt()
    }

    /// Where the average lies with probability `level`.
    ///
    /// This is the average of the points' own intervals, narrowed by as much as averaging narrows the
    /// deviation. So it has their skew, and that of a rate or a probability stays within its range.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval<f64>> {
        let (ends, centre) = (self.sample.latent_interval(level)?, self.sample.mean().mean());
        let alone = self.sample.latent_std().mean();
        let share = if alone > 0.0 { self.latent_std() / alone } else { 0.0 };
        let [lower, upper] =
            [ends.lower, ends.upper].map(|end| self.mean + share * (end.mean() - centre));
        require_computed("the interval", &[upper - lower])?;
        Ok(Interval { lower, upper })
    }
}
