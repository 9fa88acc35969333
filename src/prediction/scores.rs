//! How well predictions match observations.

use std::fmt;

use nalgebra::DVector;

use super::distribution::Level;
use super::marginal::Prediction;
use crate::data::{AsRows, Limits, Targets, require_filled};
use crate::error::{Error, Result, require_computed, require_size};
use crate::model::{Distribution, Tails, is_code, ordinary_range};
use crate::numerics::statistics;
use crate::text::{Number, write_table};

/// A run of nines with a smaller standardised residual may be a real value.
const RESIDUAL_OF_CODE: f64 = 5.0;

/// Predictions measured against what was observed, from [`Prediction::score`].
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Scores {
    /// The root mean square error.
    pub rmse: f64,
    /// The share of the observations' variance that was predicted. `None` if they do not vary.
    pub r_squared: Option<f64>,
    /// The mean log predictive density. Higher is better; it rewards honest error bars too.
    pub log_predictive_density: f64,
    /// The log predictive density of each observation.
    #[cfg_attr(feature = "serde", serde(with = "as_list"))]
    pub log_densities: DVector<f64>,
    /// Each error over its predicted deviation, or where the prediction is not normal, the standard
    /// normal value that is as rare. Those of a good model look standard normal.
    #[cfg_attr(feature = "serde", serde(with = "as_list"))]
    pub standardized_residuals: DVector<f64>,
    /// The rows whose value is a code such as −9999, far from the other values and from its prediction.
    /// They count in none of the summaries, and their entries in the two vectors are 0.
    pub codes: Vec<usize>,
}

/// nalgebra would write a vector with its shape, in which there is a null that TOML cannot hold.
#[cfg(feature = "serde")]
mod as_list {
    use nalgebra::DVector;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(vector: &DVector<f64>, to: S) -> Result<S::Ok, S::Error> {
        vector.as_slice().serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<DVector<f64>, D::Error> {
        Vec::deserialize(from).map(DVector::from_vec)
    }
}

/// Observed values of one target at this many points.
pub(super) fn observed(points: usize, y: &(impl AsRows + ?Sized)) -> Result<Vec<Limits>> {
    let Targets { y, limits } = Targets::new(y)?;
    require_size("rows of y, one for each predicted point", points, y.nrows())?;
    require_filled("y", &y)?;
    require_size("columns of y, as targets are scored one at a time", 1, y.ncols())?;
    Ok(if limits.is_empty() { y.iter().copied().map(Limits::exact).collect() } else { limits })
}

#[derive(Clone, Copy, PartialEq)]
enum Codes {
    LeftOut,
    Scored,
}

/// That of one observation.
struct Score {
    residual: f64,
    log_density: f64,
}

impl Distribution<'_> {
    /// The limits that an observed value stands for, if the model can give it.
    pub(super) fn checked(self, row: usize, limits: Limits) -> Result<Limits> {
        let (response, value) = (self.response, limits.typical());
        response.check(row, limits, self.point.exposure)?;
        if response.transform.forward(limits.upper) == f64::NEG_INFINITY {
            return Err(Error::OutsideTransform { row, value });
        }
        Ok(response.limits_of(limits))
    }

    /// Even a model without noise knows a value only to its last digit.
    fn score(mut self, limits: Limits, last_digit: f64) -> Score {
        if !limits.is_exact() {
            let residual = self.normal_equivalent_between(limits);
            return Score { residual, log_density: self.log_probability_between(limits) };
        }
        let (y, transform) = (limits.lower, self.response.transform);
        let least = (last_digit * transform.slope_at(transform.forward(y))).powi(2);
        let variance = &mut self.point.variance;
        variance.signal = variance.signal.max(least.max(f64::MIN_POSITIVE) - variance.noise);
        Score { residual: self.normal_equivalent(y), log_density: self.log_density(y) }
    }
}

impl Prediction {
    /// Compares the prediction of the first target with its observed values. A censored value, a whole
    /// number or a value at a limit of y scores its log probability, and its error is from the nearest value that
    /// it may be.
    ///
    /// # Errors
    /// Unless `y` has one finite value for each point, or if the model gives one no probability.
    pub fn score(&self, y: &(impl AsRows + ?Sized)) -> Result<Scores> {
        self.scores(y, Codes::LeftOut)
    }

    /// Of every value. Where models are compared, one must not gain by missing a run of nines.
    pub(crate) fn log_densities(&self, y: &(impl AsRows + ?Sized)) -> Result<DVector<f64>> {
        Ok(self.scores(y, Codes::Scored)?.log_densities)
    }

    fn scores(&self, y: &(impl AsRows + ?Sized), treatment: Codes) -> Result<Scores> {
        let limits = observed(self.mean().len(), y)?;
        let nearest = |row: usize, _| self.mean()[row].clamp(limits[row].lower, limits[row].upper);
        let y = DVector::from_fn(limits.len(), nearest);
        let errors = &y - self.mean();
        let (mut standardized_residuals, mut log_densities) = (0.0 * &y, 0.0 * &y);
        let ordinary =
            Some(ordinary_range(&y)).filter(|it| treatment == Codes::LeftOut && !it.is_empty());
        let largest = ordinary.as_ref().map_or(y.amax(), |it| it.end.max(-it.start));
        let last_digit = (f64::EPSILON * largest).max(f64::MIN_POSITIVE);
        let (mut codes, mut rows) = (Vec::new(), Vec::new());
        for (row, at) in self.distributions().enumerate() {
            let score = at.checked(row, limits[row]).map(|limits| at.score(limits, last_digit));
            let is_far = !score.as_ref().is_ok_and(|it| it.residual.abs() < RESIDUAL_OF_CODE);
            if is_far && ordinary.as_ref().is_some_and(|it| is_code(y[row], it)) {
                codes.push(row);
                continue;
            }
            let Score { residual, log_density } = score?;
            (standardized_residuals[row], log_densities[row]) = (residual, log_density);
            rows.push(row);
        }
        let (y, errors) = (y.select_rows(&rows), errors.select_rows(&rows));
        let rmse = statistics::spread_about(0.0, errors.as_slice());
        let log_predictive_density = log_densities.select_rows(&rows).mean();
        require_computed("the log predictive density", &[rmse, log_predictive_density])?;
        let r_squared = Some(1.0 - (rmse / statistics::deviation(y.as_slice())).powi(2))
            .filter(|r| r.is_finite());
        Ok(Scores {
            rmse,
            r_squared,
            log_predictive_density,
            log_densities,
            standardized_residuals,
            codes,
        })
    }
}

impl Scores {
    /// The share of the observations that fell inside their interval of this level.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn coverage(&self, level: f64) -> Result<f64> {
        let [_, Level { error: reach, .. }] = Level::ends(Tails::default(), level)?;
        let residuals = self.standardized_residuals.iter().enumerate();
        let scored = residuals.filter(|(row, _)| self.codes.binary_search(row).is_err());
        Ok(statistics::mean(&Vec::from_iter(scored.map(|(_, z)| f64::from(z.abs() <= reach)))))
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = [
            ("RMSE", Some(self.rmse)),
            ("R²", self.r_squared),
            ("mean log predictive density", Some(self.log_predictive_density)),
            ("coverage of 95% intervals", self.coverage(0.95).ok()),
        ];
        let cell = |value: Option<f64>| value.map_or("–".to_owned(), |it| Number(it).to_string());
        let mut rows = Vec::from(rows.map(|(name, value)| vec![name.to_owned(), cell(value)]));
        if !self.codes.is_empty() {
            rows.push(vec!["codes left out".to_owned(), self.codes.len().to_string()]);
        }
        write_table(f, &rows)
    }
}
