//! What a model believes of its function, on the scale where that belief is normal.

use nalgebra::DMatrix;

use super::normal::{Logarithm, log_improvement, log_probability};
use crate::{GaussianProcessRegressor, Result};

/// It holds the model's [process](GaussianProcessRegressor::process).
pub struct Belief(pub GaussianProcessRegressor);

/// What a belief is worth at a point: a factor of the acquisition function.
#[derive(Clone, Copy)]
pub enum Factor {
    /// The standard deviation.
    Doubt,
    /// The expected amount by which the function passes a threshold.
    Improvement(Threshold),
    /// The probability that it does.
    Probability(Threshold),
}

#[derive(Clone, Copy)]
pub struct Threshold {
    pub value: f64,
    /// 1 if the function is to lie above it, and −1 if below.
    pub side: f64,
}

impl Threshold {
    pub fn margin(self, value: f64) -> f64 {
        self.side * (value - self.value)
    }
}

/// The logarithm of a factor, and its derivatives.
struct LogFactor {
    value: f64,
    by_mean: f64,
    by_variance: f64,
}

impl Factor {
    fn at(self, mean: f64, variance: f64) -> LogFactor {
        let variance = variance.max(f64::MIN_POSITIVE);
        let doubt =
            LogFactor { value: 0.5 * variance.ln(), by_mean: 0.0, by_variance: 0.5 / variance };
        let of_score = |threshold: Threshold, logarithm: fn(f64) -> Logarithm| {
            let u = threshold.margin(mean) / variance.sqrt();
            let Logarithm { value, slope } = logarithm(u);
            let by_mean = threshold.side * slope / variance.sqrt();
            LogFactor { value, by_mean, by_variance: -0.5 * u * slope / variance }
        };
        match self {
            Self::Doubt => doubt,
            Self::Probability(threshold) => of_score(threshold, log_probability),
            Self::Improvement(threshold) => {
                let own = of_score(threshold, log_improvement);
                let by_variance = own.by_variance + doubt.by_variance;
                LogFactor { value: own.value + doubt.value, by_variance, ..own }
            }
        }
    }
}

impl Belief {
    /// Adds the logarithm of the factor at each row of `points`.
    pub fn add_values(
        &self,
        factor: Factor,
        points: &DMatrix<f64>,
        sums: &mut [f64],
    ) -> Result<()> {
        let prediction = self.0.predict(points)?;
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum += factor.at(prediction.mean()[i], prediction.latent_variance()[i]).value;
        }
        Ok(())
    }

    /// Returns the logarithm of the factor, and adds its gradient.
    pub fn add_gradient(&self, factor: Factor, point: &[f64], sums: &mut [f64]) -> Result<f64> {
        let (at, slopes) = (self.0.predict_one(point)?, self.0.predict_gradient(point)?);
        let LogFactor { value, by_mean, by_variance } = factor.at(at.mean(), at.latent_variance());
        for (j, sum) in sums.iter_mut().enumerate() {
            *sum += by_mean * slopes.mean()[j] + by_variance * slopes.latent_variance()[j];
        }
        Ok(value)
    }

    /// Takes it that a run at this point will come out as predicted.
    pub fn expect(&mut self, point: &[f64]) -> Result<()> {
        let mean = self.0.predict_one(point)?.mean();
        self.0.add_observations_with_noise(&[point], &[mean], &[0.0])
    }
}
