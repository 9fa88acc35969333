//! The rational quadratic kernel.

use super::radial::Pass;
use super::{Correlation, Hyperparameter, Kind, Math, Profile, Radial};

/// k = (1 + r²/2α)^−α, with r the distance in length scales and α the shape.
///
/// A blend of [`Rbf`](super::Rbf) kernels over many length scales, which narrows to one as α grows.
pub type RationalQuadratic = Radial<RationalQuadraticProfile>;

/// The profile of [`RationalQuadratic`].
#[derive(Debug, Clone)]
pub struct RationalQuadraticProfile {
    shape: Hyperparameter,
}

impl RationalQuadratic {
    /// One length scale for all columns.
    pub fn new(length_scale: impl Into<Hyperparameter>, shape: impl Into<Hyperparameter>) -> Self {
        Self::isotropic(RationalQuadraticProfile::new(shape.into()), length_scale)
    }

    /// One length scale for each column.
    pub fn ard(
        length_scales: impl IntoIterator<Item: Into<Hyperparameter>>,
        shape: impl Into<Hyperparameter>,
    ) -> Self {
        Self::per_column(RationalQuadraticProfile::new(shape.into()), length_scales)
    }
}

impl RationalQuadraticProfile {
    pub(crate) fn new(shape: Hyperparameter) -> Self {
        Self { shape: shape.named("shape", Kind::Shape) }
    }
}

impl Profile for RationalQuadraticProfile {
    #[inline(always)]
    fn at(&self, squared_distance: f64, math: Math) -> Correlation {
        let shape = self.shape.value();
        let excess = (squared_distance * (0.5 / shape)).min(f64::MAX);
        let (logarithm, reciprocal) = (math.ln_1p(excess), 1.0 / (1.0 + excess));
        let value = math.exp(-shape * logarithm);
        let shape_derivative = value * shape * (excess * reciprocal - logarithm);
        Correlation { value, slope: -0.5 * value * reciprocal, shape_derivative }
    }

    fn name(&self) -> &str {
        "RationalQuadratic"
    }

    fn shape(&self) -> Option<&Hyperparameter> {
        Some(&self.shape)
    }

    fn shape_mut(&mut self) -> Option<&mut Hyperparameter> {
        Some(&mut self.shape)
    }

    // Not inherited, so that the loops compile in this crate and with its optimisation level.
    fn apply(&self, pass: Pass<'_>) {
        pass.run(self);
    }
}
