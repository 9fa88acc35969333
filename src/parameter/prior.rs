//! Priors on hyperparameters.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use crate::error::{Result, require_positive};

/// A prior belief about one hyperparameter. With any, a fit finds the maximum a posteriori.
///
/// Densities are over the hyperparameter's logarithm, where the search works. So a log-normal prior
/// pulls towards its median, and a gamma prior towards its mean.
#[derive(Debug, Clone)]
pub struct Prior(pub(crate) Family);

/// A prior's log density at one point.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct LogDensity {
    /// The log density of the hyperparameter's logarithm. A constant may be left out.
    pub value: f64,
    /// The derivative of `value` with respect to that logarithm.
    pub slope: f64,
}

#[derive(Debug, Clone)]
pub(crate) enum Family {
    LogNormal { median: f64, log_deviation: f64 },
    Gamma { shape: f64, rate: f64 },
    Custom(Custom),
}

#[derive(Clone)]
pub(crate) struct Custom {
    pub name: String,
    density: Arc<dyn Fn(f64) -> LogDensity + Send + Sync>,
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

impl Prior {
    /// The logarithm is normal, with mean ln `median` and deviation `log_deviation`.
    #[must_use]
    pub fn log_normal(median: f64, log_deviation: f64) -> Self {
        Self(Family::LogNormal { median, log_deviation })
    }

    /// The value has a gamma distribution, with mean `shape / rate`.
    #[must_use]
    pub fn gamma(shape: f64, rate: f64) -> Self {
        Self(Family::Gamma { shape, rate })
    }

    /// Your own prior. `density` receives the logarithm of the hyperparameter, and `name` stands
    /// for the prior in a saved model.
    #[must_use]
    pub fn custom(
        name: impl Into<String>,
        density: impl Fn(f64) -> LogDensity + Send + Sync + 'static,
    ) -> Self {
        Self(Family::Custom(Custom { name: name.into(), density: Arc::new(density) }))
    }

    /// The log density where the hyperparameter's logarithm is `theta`.
    #[must_use]
    pub fn log_density(&self, theta: f64) -> LogDensity {
        match &self.0 {
            Family::LogNormal { median, log_deviation } => {
                let score = (theta - median.ln()) / log_deviation;
                let value = -0.5 * (score * score + TAU.ln()) - log_deviation.ln();
                LogDensity { value, slope: -score / log_deviation }
            }
            Family::Gamma { shape, rate } => {
                let scaled = rate * theta.exp();
                let value = shape * (theta + rate.ln()) - scaled - puruspe::ln_gamma(*shape);
                LogDensity { value, slope: shape - scaled }
            }
            Family::Custom(custom) => (custom.density)(theta),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        match self.0 {
            Family::LogNormal { median, log_deviation } => {
                require_positive("the median of a log-normal prior", median)?;
                require_positive("the deviation of a log-normal prior", log_deviation)
            }
            Family::Gamma { shape, rate } => {
                require_positive("the shape of a gamma prior", shape)?;
                require_positive("the rate of a gamma prior", rate)
            }
            Family::Custom(_) => Ok(()),
        }
    }
}
