//! The average of the function over many points.
//!
//! Its variance is the mean of all the covariances between the points. Where there are too many, random
//! batches of points give the mean of those off the diagonal without bias.

use nalgebra::DVector;

use super::distribution::{Interval, Level};
use super::joint::JointPrediction;
use crate::error::{Result, require_computed};
use crate::model::{Distribution, Outcome, Point, Response};
use crate::numerics::statistics::mean;

/// The average of the function E[y | x] over some points, in the units of y, from
/// [`predict_average`](crate::GaussianProcessRegressor::predict_average).
#[derive(Debug, Clone, PartialEq)]
pub struct Average {
    mean: f64,
    variance: f64,
    /// Some of the points, whose intervals give the shape of its own.
    sample: Batch,
}

/// What the joint distribution of a batch of points says about all of them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Batch {
    response: Response,
    points: Vec<Point>,
    pub means: DVector<f64>,
    /// The means over its points, over its pairs of different points, and of the squares of those.
    deviation: f64,
    variance: f64,
    covariance: f64,
    square_of_covariance: f64,
}

impl Batch {
    pub fn new(joint: &JointPrediction) -> Self {
        let (all, (response, points)) = (joint.latent_covariance(), joint.marginals());
        let (count, diagonal) = (all.nrows() as f64, all.diagonal());
        let (pairs, variance) = ((count * (count - 1.0)).max(1.0), diagonal.mean());
        // In units of the variance, the squares cannot overflow.
        let squares = |it: &[f64]| it.iter().map(|it| (it / variance).powi(2)).sum::<f64>();
        let of_pairs = squares(all.as_slice()) - squares(diagonal.as_slice());
        Self {
            response,
            points: points.to_vec(),
            means: joint.mean().clone(),
            deviation: diagonal.map(f64::sqrt).mean(),
            variance,
            covariance: (all.sum() - diagonal.sum()) / pairs,
            square_of_covariance: of_pairs.max(0.0) / pairs,
        }
    }

    /// The nearest value that an average of the function can have.
    fn possible(&self, value: f64) -> f64 {
        let Response { outcome, range, .. } = self.response;
        let trials = self.points.iter().map(|it| it.exposure).fold(0.0, f64::max);
        match outcome {
            Some(Outcome::Bernoulli) if value > trials => trials,
            Some(_) if value < 0.0 => 0.0,
            _ => range.nearest(value),
        }
    }
}

impl Average {
    /// Of `count` points with this mean. The batches are of one size, and there is at least one.
    pub(crate) fn new(of_all: f64, count: usize, mut batches: Vec<Batch>) -> Result<Self> {
        let over = |part: fn(&Batch) -> f64| mean(&Vec::from_iter(batches.iter().map(part)));
        let (count, size) = (count as f64, batches[0].points.len() as f64);
        let (alone, together) = (over(|it| it.variance), over(|it| it.covariance));
        // The covariances nearly cancel where the data are dense, so claim no less than their error.
        let pairs = 0.5 * batches.len() as f64 * size * size;
        let unseen = (1.0 - 2.0 * pairs / (count * count)).max(0.0);
        let error = alone * (unseen * over(|it| it.square_of_covariance) / pairs).sqrt();
        let variance = (together + (alone - together) / count).max(error);
        require_computed("the average", &[of_all, variance])?;
        Ok(Self { mean: of_all, variance, sample: batches.swap_remove(0) })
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
    /// It has the skew of the points' own intervals, less as much as averaging narrows them. That of a
    /// rate or a probability stays within their range.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn latent_interval(&self, level: f64) -> Result<Interval<f64>> {
        let Batch { response, points, means, deviation, .. } = &self.sample;
        let share = if *deviation > 0.0 { self.latent_std() / deviation } else { 0.0 };
        let [lower, upper] = Level::ends(response.tails, level)?.map(|end| {
            let ends =
                points.iter().map(|&point| Distribution { response, point }.latent_quantile(end));
            let alone = mean(&Vec::from_iter(ends)) - means.mean();
            let symmetric = end.error * deviation / response.tails.variance().sqrt();
            let reach = symmetric + share.min(1.0) * (alone - symmetric);
            // No average is less certain than its points are, but for an error of sampling.
            let most = share.max(1.0) * alone.abs();
            self.sample.possible(self.mean + (share * reach).max(-most).min(most))
        });
        require_computed("the interval", &[upper - lower])?;
        Ok(Interval { lower, upper })
    }
}
