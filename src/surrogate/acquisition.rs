//! The logarithm of the acquisition function: the expected improvement, times the probability that
//! each measured constraint is met (Gardner et al. 2014; Gelbart et al. 2014).

use nalgebra::DMatrix;

use super::normal::{Logarithm, log_improvement, log_probability};
use super::space::Space;
use crate::{GaussianProcessRegressor, Result};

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

/// A factor of the acquisition function, from a model's [process](GaussianProcessRegressor::process),
/// on whose scale the posterior is normal.
#[derive(Clone, Copy)]
pub enum Factor {
    /// The standard deviation.
    Deviation,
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
        let deviation =
            LogFactor { value: 0.5 * variance.ln(), by_mean: 0.0, by_variance: 0.5 / variance };
        let of_score = |threshold: Threshold, logarithm: fn(f64) -> Logarithm| {
            let u = threshold.margin(mean) / variance.sqrt();
            let Logarithm { value, slope } = logarithm(u);
            let by_mean = threshold.side * slope / variance.sqrt();
            LogFactor { value, by_mean, by_variance: -0.5 * u * slope / variance }
        };
        match self {
            Self::Deviation => deviation,
            Self::Probability(threshold) => of_score(threshold, log_probability),
            Self::Improvement(threshold) => {
                let own = of_score(threshold, log_improvement);
                let by_variance = own.by_variance + deviation.by_variance;
                LogFactor { value: own.value + deviation.value, by_variance, ..own }
            }
        }
    }

    /// Returns its logarithm at a point, and adds the gradient of that.
    fn add_gradient(
        self,
        process: &GaussianProcessRegressor,
        point: &[f64],
        sums: &mut [f64],
    ) -> Result<f64> {
        let (at, slopes) = (process.predict_one(point)?, process.predict_gradient(point)?);
        let LogFactor { value, by_mean, by_variance } = self.at(at.mean(), at.latent_variance());
        for (j, sum) in sums.iter_mut().enumerate() {
            *sum += by_mean * slopes.mean()[j] + by_variance * slopes.latent_variance()[j];
        }
        Ok(value)
    }
}

pub struct Acquisition<'a> {
    pub space: &'a Space<'a>,
    pub factors: Vec<(&'a GaussianProcessRegressor, Factor)>,
}

impl Acquisition<'_> {
    /// The offset of a repeated number holds at that number alone, and must not attract the search. So
    /// the search sees the function just beside it.
    fn beside_offsets(&self, mut points: DMatrix<f64>) -> DMatrix<f64> {
        for (mut column, range) in points.column_iter_mut().zip(&self.space.ranges) {
            if range.is_interval() {
                column.apply(|x| *x = x.next_up());
            }
        }
        points
    }

    /// The shares that the space allows, the best first.
    pub fn ranked(&self, mut shares: Vec<Vec<f64>>) -> Result<Vec<Vec<f64>>> {
        shares.retain(|shares| self.space.allows(&self.space.point(shares)));
        let points = self.beside_offsets(self.space.points(&shares));
        let mut values = vec![0.0; shares.len()];
        for (process, factor) in &self.factors {
            let prediction = process.predict(&points)?;
            for (i, value) in values.iter_mut().enumerate() {
                *value += factor.at(prediction.mean()[i], prediction.latent_variance()[i]).value;
            }
        }
        Ok(best_first(shares, &values))
    }

    pub fn value_and_gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let point = self.beside_offsets(DMatrix::from_row_slice(1, point.len(), point));
        gradient.fill(0.0);
        let factors = self.factors.iter();
        factors
            .map(|(process, factor)| factor.add_gradient(process, point.as_slice(), gradient))
            .sum()
    }
}

/// NaN comes last.
pub fn best_first<T>(items: Vec<T>, values: &[f64]) -> Vec<T> {
    let mut valued = Vec::from_iter(values.iter().map(|it| it.max(f64::NEG_INFINITY)).zip(items));
    valued.sort_by(|a, b| b.0.total_cmp(&a.0));
    valued.into_iter().map(|(_, item)| item).collect()
}
