//! How well predictions match observations.

use std::f64::consts::TAU;
use std::fmt;

use nalgebra::DVector;

use super::marginal::{Prediction, deviations_for};
use crate::data::{AsRows, matrix, require_filled};
use crate::error::{Result, require_computed, require_size};
use crate::numerics::statistics;
use crate::text::{Number, write_table};

/// Predictions measured against what was observed, from [`Prediction::score`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The root mean square error.
    pub rmse: f64,
    /// The share of the observations' variance that was predicted. `None` if they do not vary.
    pub r_squared: Option<f64>,
    /// The mean log predictive density. Higher is better; it rewards honest error bars too.
    pub log_predictive_density: f64,
    /// The log predictive density of each observation.
    pub log_densities: DVector<f64>,
    /// Each error over its predicted deviation. Those of a good model look standard normal.
    pub standardized_residuals: DVector<f64>,
}

/// Observed values of one target at this many points.
pub(super) fn observed(points: usize, y: &(impl AsRows + ?Sized)) -> Result<DVector<f64>> {
    let y = matrix("y", y)?;
    require_size("rows of y, one for each predicted point", points, y.nrows())?;
    require_filled("y", &y)?;
    require_size("columns of y, as targets are scored one at a time", 1, y.ncols())?;
    Ok(y.column(0).into_owned())
}

impl Prediction {
    /// Compares the prediction of the first target with its observed values.
    ///
    /// # Errors
    /// Unless `y` has one finite value for each point, or if the model gives one no probability.
    pub fn score(&self, y: &(impl AsRows + ?Sized)) -> Result<Scores> {
        let y = observed(self.mean().len(), y)?;
        let errors = &y - self.mean();
        // Even a model without noise knows a value only to its last digit.
        let last_digit = (f64::EPSILON * y.amax()).max(f64::MIN_POSITIVE);
        let deviations =
            self.observation_variance().map(|variance| variance.sqrt().max(last_digit));
        let standardized_residuals = errors.component_div(&deviations);
        let log_densities = standardized_residuals
            .zip_map(&deviations, |z, deviation| -0.5 * (z * z + TAU.ln()) - deviation.ln());
        let (rmse, log_predictive_density) =
            (statistics::spread_about(0.0, errors.as_slice()), log_densities.mean());
        require_computed("the log predictive density", &[rmse, log_predictive_density])?;
        let r_squared = Some(1.0 - (rmse / statistics::deviation(y.as_slice())).powi(2))
            .filter(|r| r.is_finite());
        Ok(Scores {
            rmse,
            r_squared,
            log_predictive_density,
            log_densities,
            standardized_residuals,
        })
    }
}

impl Scores {
    /// The share of the observations that fell inside their interval of this level.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn coverage(&self, level: f64) -> Result<f64> {
        let reach = deviations_for(level)?;
        Ok(self.standardized_residuals.map(|z| f64::from(z.abs() <= reach)).mean())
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
        write_table(
            f,
            &rows.map(|(name, value)| {
                vec![
                    name.to_owned(),
                    value.map_or("–".to_owned(), |value| Number(value).to_string()),
                ]
            }),
        )
    }
}
