//! Priors on hyperparameters.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use crate::error::{Result, require_positive};

/// A prior belief about one hyperparameter. With any, a fit finds the maximum a posteriori.
///
/// Densities are over the hyperparameter's logarithm, where the search works. So a log-normal prior
/// pulls towards its median, and a gamma prior towards its mean.
#[derive(Debug, Clone, PartialEq)]
pub struct Prior(pub(crate) Family);

/// A prior's log density at one point.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct LogDensity {
    /// The log density of the hyperparameter's logarithm. A constant may be left out.
    pub value: f64,
    /// The derivative of `value` with respect to that logarithm.
    pub slope: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Family {
    LogNormal {
        median: f64,
        log_deviation: f64,
    },
    Gamma {
        shape: f64,
        rate: f64,
    },
    /// With one scale below its centre and another above. That is the median if they are equal.
    LogStudent {
        median: f64,
        below: f64,
        above: f64,
    },
    Custom(Custom),
}

#[derive(Clone)]
pub(crate) struct Custom {
    pub name: String,
    density: Arc<dyn Fn(f64) -> LogDensity + Send + Sync>,
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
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

    /// The logarithm has Student's distribution with four degrees of freedom, about ln `median` and
    /// with the scale `log_scale`. Its heavy tails let the data overrule it.
    #[must_use]
    pub fn log_student(median: f64, log_scale: f64) -> Self {
        Self::two_piece(median, log_scale, log_scale)
    }

    /// The same with a scale for each side of `centre`.
    pub(crate) fn two_piece(centre: f64, below: f64, above: f64) -> Self {
        Self(Family::LogStudent { median: centre, below, above })
    }

    /// The value has a gamma distribution, with mean `shape / rate`.
    #[must_use]
    pub fn gamma(shape: f64, rate: f64) -> Self {
        Self(Family::Gamma { shape, rate })
    }

    /// Your own prior. `density` receives the logarithm of the hyperparameter, and `name` stands
    /// for the prior in a saved model and in comparisons.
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
            Family::LogStudent { median, below, above } => {
                let log_scale = if theta < median.ln() { below } else { above };
                let score = (theta - median.ln()) / log_scale;
                let value = (0.75 / (below + above)).ln() - 2.5 * (score * score / 4.0).ln_1p();
                LogDensity { value, slope: -5.0 * score / (4.0 + score * score) / log_scale }
            }
            Family::Gamma { shape, rate } => {
                let scaled = rate * theta.exp();
                let value = shape * (theta + rate.ln()) - scaled - libm::lgamma(*shape);
                LogDensity { value, slope: shape - scaled }
            }
            Family::Custom(custom) => (custom.density)(theta),
        }
    }

    /// The same belief about a value in other units. A custom prior stays as it is.
    pub(crate) fn scaled(&self, factor: f64) -> Self {
        match self.0 {
            Family::LogNormal { median, log_deviation } => {
                Self::log_normal(median * factor, log_deviation)
            }
            Family::LogStudent { median, below, above } => {
                Self::two_piece(median * factor, below, above)
            }
            Family::Gamma { shape, rate } => Self::gamma(shape, rate / factor),
            Family::Custom(_) => self.clone(),
        }
    }

    pub(crate) fn log_density_at_median(&self) -> Option<f64> {
        Some(self.log_density(self.median()?.ln()).value)
    }

    /// For the priors that are given by their median.
    pub(crate) fn median(&self) -> Option<f64> {
        match self.0 {
            Family::LogNormal { median, .. } | Family::LogStudent { median, .. } => Some(median),
            Family::Gamma { .. } | Family::Custom(_) => None,
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        match self.0 {
            Family::LogNormal { median, log_deviation } => {
                require_positive("the median of a log-normal prior", median)?;
                require_positive("the deviation of a log-normal prior", log_deviation)
            }
            Family::LogStudent { median, below, above } => {
                require_positive("the median of a log-Student prior", median)?;
                [below, above]
                    .into_iter()
                    .try_for_each(|it| require_positive("the scale of a log-Student prior", it))
            }
            Family::Gamma { shape, rate } => {
                require_positive("the shape of a gamma prior", shape)?;
                require_positive("the rate of a gamma prior", rate)
            }
            Family::Custom(_) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn densities_integrate_to_one_and_have_their_slopes() {
        for prior in [
            Prior::log_normal(2.0, 0.7),
            Prior::log_student(2.0, 0.7),
            Prior::two_piece(2.0, 0.5, 1.2),
            Prior::gamma(0.6, 3.0),
        ] {
            let at = |theta| prior.log_density(theta);
            let total: f64 =
                (-9000..9000).map(|i| 0.01 * at(0.01 * f64::from(i)).value.exp()).sum();
            assert!((total - 1.0).abs() < 1e-6, "{prior:?}");
            assert!(((at(0.3001).value - at(0.2999).value) / 2e-4 - at(0.3).slope).abs() < 1e-6);
        }
    }

    #[test]
    fn a_gamma_prior_may_have_a_tiny_shape() {
        assert!(
            (Prior::gamma(1e-17, 1.0).log_density(0.0).value - (1e-17f64.ln() - 1.0)).abs() < 1e-12
        );
    }
}
