//! A kernel's positive numbers, each with what the search needs to know about it.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::Prior;
use crate::error::{Error, Result, require_positive};

/// What a hyperparameter measures. Its default bounds and its starts follow from this and the data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A distance between inputs.
    Length {
        /// The column that it lies along, or `None` for all that the kernel sees.
        column: Option<usize>,
    },
    /// The distance after which the function repeats.
    Period {
        /// The column that it lies along, or `None` for all that the kernel sees.
        column: Option<usize>,
    },
    /// A factor of the kernel's value.
    Variance,
    /// A factor of the kernel's noise.
    Noise,
    /// A number added to an inner product of inputs.
    Offset,
    /// A number without units, typically near 1.
    Shape,
    /// The quality factor of the period just before it: that cycle stays in phase for about this
    /// number over π of its periods.
    Quality,
    /// A number without units that says how alike the levels of a categorical column are.
    Level {
        /// That column.
        column: usize,
    },
    /// One of many numbers that mean something only together, so reports leave them out.
    Coordinate,
}

/// A named positive number of a kernel, which a fit may adjust.
///
/// Built-in kernels take a plain number, or the result of [`fixed`], [`bounded`] or [`free`]:
///
/// ```
/// use gaussian_process::kernel::{Kernel, Periodic, Prior, Rbf, bounded, fixed, free};
///
/// let season = Periodic::new(bounded(1.0, 0.1, 10.0), fixed(365.25));
/// let decay = Rbf::new(free(900.0).with_prior(Prior::log_normal(900.0, 1.0)));
/// assert_eq!((season * decay).theta().len(), 2);
/// ```
///
/// Two are equal if their names, values, kinds, bounds and priors are, and both or neither are fixed.
#[derive(Debug, Clone, PartialEq)]
pub struct Hyperparameter {
    name: Cow<'static, str>,
    value: f64,
    kind: Kind,
    bounds: Option<RangeInclusive<f64>>,
    fixed: bool,
    prior: Option<Prior>,
}

/// A hyperparameter that a fit adjusts, starting from `value`. A plain number means the same.
#[must_use]
pub fn free(value: f64) -> Hyperparameter {
    Hyperparameter::new("value", value, Kind::Shape)
}

/// A hyperparameter that a fit leaves as it is.
#[must_use]
pub fn fixed(value: f64) -> Hyperparameter {
    free(value).fix()
}

/// A hyperparameter that a fit keeps between `lower` and `upper`.
#[must_use]
pub fn bounded(value: f64, lower: f64, upper: f64) -> Hyperparameter {
    free(value).with_bounds(lower, upper)
}

impl From<f64> for Hyperparameter {
    fn from(value: f64) -> Self {
        free(value)
    }
}

impl Hyperparameter {
    /// A free hyperparameter, for a kernel of your own.
    #[must_use]
    pub fn new(name: impl Into<Cow<'static, str>>, value: f64, kind: Kind) -> Self {
        Self { name: name.into(), value, kind, bounds: None, fixed: false, prior: None }
    }

    /// Gives the name and the kind, as a kernel's constructor does with what it is passed.
    #[must_use]
    pub fn named(self, name: impl Into<Cow<'static, str>>, kind: Kind) -> Self {
        Self { name: name.into(), kind, ..self }
    }

    /// Replaces the bounds that the data would give. `lower` may be 0 and `upper` infinite. A fit
    /// moves a value outside them to the nearer one; conditioning ignores them.
    #[must_use]
    pub fn with_bounds(self, lower: f64, upper: f64) -> Self {
        Self { bounds: Some(lower..=upper), ..self }
    }

    /// Adds a prior.
    #[must_use]
    pub fn with_prior(self, prior: Prior) -> Self {
        Self { prior: Some(prior), ..self }
    }

    /// Takes it out of θ, so that a fit leaves it as it is.
    #[must_use]
    pub fn fix(self) -> Self {
        Self { fixed: true, ..self }
    }

    /// Its name within its kernel.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its value, in the data's own units.
    #[must_use]
    #[inline]
    pub fn value(&self) -> f64 {
        self.value
    }

    /// What it measures.
    #[must_use]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The bounds that were set, if any.
    #[must_use]
    pub fn bounds(&self) -> Option<RangeInclusive<f64>> {
        self.bounds.clone()
    }

    /// The prior that was set, if any.
    #[must_use]
    pub fn prior(&self) -> Option<&Prior> {
        self.prior.as_ref()
    }

    /// Whether it is in θ. A variance of exactly 0 is not, as it has no logarithm.
    #[must_use]
    pub fn is_free(&self) -> bool {
        !self.fixed && self.value != 0.0
    }

    /// Whether it is a factor of the kernel's value or noise, and so may carry the units of y².
    pub(crate) fn is_variance(&self) -> bool {
        matches!(self.kind, Kind::Variance | Kind::Noise)
    }

    /// Names it as the length scale of one column of numbers.
    pub(crate) fn length_of_numbers(self, column: usize) -> Self {
        self.named(format!("length_scale[{column}]"), Kind::Length { column: Some(column) })
    }

    /// Names it as the length scale of one column of labels.
    pub(crate) fn length_of_labels(self, column: usize) -> Self {
        self.named(format!("length_scale[{column}]"), Kind::Level { column })
    }

    pub(crate) fn set_value(&mut self, value: f64) {
        self.value = value;
    }

    /// Sets the value from its logarithm. If that has not changed, neither does the value, which a
    /// round trip would disturb: exp(ln 3) ≠ 3.
    pub(crate) fn set_theta(&mut self, theta: f64) {
        if theta != self.value.ln() {
            self.value = theta.exp();
        }
    }

    /// Checks the value, the bounds and the prior. `label` is called only to word an error.
    pub(crate) fn validate(&self, label: impl Fn() -> String) -> Result<()> {
        let may_vanish = matches!(self.kind, Kind::Variance | Kind::Noise | Kind::Offset);
        let kept_above_zero =
            !self.fixed && self.bounds().is_some_and(|bounds| *bounds.start() > 0.0);
        if !(may_vanish && self.value == 0.0) || kept_above_zero {
            require_positive("", self.value).or_else(|_| require_positive(&label(), self.value))?;
        }
        if let Some((lower, upper)) = self.bounds().map(RangeInclusive::into_inner)
            && !(0.0 <= lower && lower <= upper && lower.is_finite() && upper >= f64::MIN_POSITIVE)
        {
            return Err(Error::InvalidBounds { name: label(), lower, upper });
        }
        self.prior.as_ref().map_or(Ok(()), Prior::validate)
    }
}
