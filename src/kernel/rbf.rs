//! The squared-exponential kernel.

use super::{Correlation, Hyperparameter, Math, Profile, Radial};

/// k = exp(−r²/2), with r the distance in length scales.
///
/// Its functions are infinitely smooth. Where that is in doubt, prefer [`Matern`](super::Matern).
pub type Rbf = Radial<RbfProfile>;

/// The profile of [`Rbf`].
#[derive(Debug, Clone, Copy)]
pub struct RbfProfile;

impl Rbf {
    /// One length scale for all columns.
    pub fn new(length_scale: impl Into<Hyperparameter>) -> Self {
        Self::isotropic(RbfProfile, length_scale)
    }

    /// One length scale for each column.
    pub fn ard(length_scales: impl IntoIterator<Item: Into<Hyperparameter>>) -> Self {
        Self::per_column(RbfProfile, length_scales)
    }
}

impl Profile for RbfProfile {
    #[inline(always)]
    fn at(&self, squared_distance: f64, math: Math) -> Correlation {
        let value = math.exp(-0.5 * squared_distance);
        Correlation::new(value, -0.5 * value)
    }

    fn name(&self) -> &str {
        "Rbf"
    }

    // Not inherited, so that the loops compile in this crate and with its optimisation level.
    fn apply(&self, pass: super::radial::Pass<'_>) {
        pass.run(self);
    }
}
