//! Values that are known only to lie between two limits.

use super::arrays::AsRows;

/// Values of y that may be known only by their limits, as survival times and readings below a
/// detection limit are. It goes wherever y goes.
///
/// ```
/// use gaussian_process::{Censored, GaussianProcessRegressor};
///
/// // The last two parts had not yet failed when the trial ended, after 10 days.
/// let load = [9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0];
/// let lower = [2.1, 3.9, 6.2, 7.8, 9.9, 10.0, 10.0];
/// let upper = [2.1, 3.9, 6.2, 7.8, 9.9, f64::INFINITY, f64::INFINITY];
/// let gp = GaussianProcessRegressor::fit(&load, &Censored::between(&lower, &upper))?;
/// assert!(gp.predict_one(&[3.0])?.median() > 11.0);
/// # Ok::<(), gaussian_process::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Censored {
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
}

/// The limits of one value, or of all that y can be. The default holds every number.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    pub lower: f64,
    pub upper: f64,
}

impl Censored {
    /// Each value lies between its `lower` and its `upper` limit. One of the two may be infinite, and
    /// where they are equal the value is exact. Whatever takes it checks it.
    #[must_use]
    pub fn between(lower: &[f64], upper: &[f64]) -> Self {
        Self { lower: lower.to_vec(), upper: upper.to_vec() }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY }
    }
}

impl Limits {
    pub fn exact(value: f64) -> Self {
        Self { lower: value, upper: value }
    }

    pub fn is_exact(self) -> bool {
        self.lower == self.upper
    }

    pub fn are_open(self) -> bool {
        self == Self::default()
    }

    /// The value within them that is nearest to this one. NaN stays NaN.
    pub fn nearest(self, value: f64) -> f64 {
        match value {
            _ if value < self.lower => self.lower,
            _ if value > self.upper => self.upper,
            _ => value,
        }
    }

    /// Whether they hold some number, and not every number.
    pub fn are_valid(self) -> bool {
        self.lower <= self.upper && self.typical().is_finite()
    }

    /// The middle, or else the finite limit.
    pub fn typical(self) -> f64 {
        match (self.lower.is_finite(), self.upper.is_finite()) {
            (true, true) if !self.is_exact() => 0.5 * self.lower + 0.5 * self.upper,
            (true, _) => self.lower,
            (false, _) => self.upper,
        }
    }
}

/// One column, with the middle of each value's limits, or else the finite one.
impl AsRows for Censored {
    fn row_count(&self) -> usize {
        self.lower.len().min(self.upper.len())
    }

    fn row_length(&self, _: usize) -> usize {
        1
    }

    fn entry(&self, row: usize, _: usize) -> f64 {
        Limits { lower: self.lower[row], upper: self.upper[row] }.typical()
    }

    fn as_censored(&self) -> Option<&Censored> {
        Some(self)
    }
}
