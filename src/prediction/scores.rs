//! How well predictions match observations.

use std::fmt;

use nalgebra::DVector;

use super::distribution::Level;
use super::marginal::Prediction;
use crate::data::{AsRows, Limits, Targets, require_filled};
use crate::error::{Error, Result, require_computed, require_size};
use crate::model::{Distribution, Tails, is_code_among, ordinary_size};
use crate::numerics::statistics;
use crate::text::{Number, write_table};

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
    /// The rows whose value is a code such as −9999, far beyond all other values. They are in the two
    /// vectors, but in none of the summaries.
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
}

impl Prediction {
    /// Compares the prediction of the first target with its observed values. A censored value, a whole
    /// number or a value at a limit of y scores its log probability, and its error is from the nearest value that
    /// it may be.
    ///
    /// # Errors
    /// Unless `y` has one finite value for each point, or if the model gives one no probability.
    pub fn score(&self, y: &(impl AsRows + ?Sized)) -> Result<Scores> {
        let limits = observed(self.mean().len(), y)?;
        let nearest = |row: usize, _| self.mean()[row].clamp(limits[row].lower, limits[row].upper);
        let y = DVector::from_fn(limits.len(), nearest);
        let errors = &y - self.mean();
        let (mut standardized_residuals, mut log_densities) = (y.clone(), y.clone());
        let last_digit = (f64::EPSILON * y.amax()).max(f64::MIN_POSITIVE);
        for (row, mut at) in self.distributions().enumerate() {
            let limits = at.checked(row, limits[row])?;
            if !limits.is_exact() {
                standardized_residuals[row] = at.normal_equivalent_between(limits);
                log_densities[row] = at.log_probability_between(limits);
                continue;
            }
            let (transform, variance) = (at.response.transform, &mut at.point.variance);
            let z = transform.forward(y[row]);
            // Even a model without noise knows a value only to its last digit.
            let least = (last_digit * transform.slope_at(z)).powi(2).max(f64::MIN_POSITIVE);
            variance.signal = variance.signal.max(least - variance.noise);
            standardized_residuals[row] = at.normal_equivalent(y[row]);
            log_densities[row] = at.log_density(y[row]);
        }
        let (size, mass) = (
            ordinary_size(&y),
            self.distributions().next().and_then(|at| at.response.point_mass()),
        );
        let (codes, rows): (Vec<_>, Vec<_>) = (0..y.len()).partition(|&row| {
            size > 0.0
                && is_code_among(y[row], size.max(self.mean()[row].abs()))
                && mass != Some(y[row])
        });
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
