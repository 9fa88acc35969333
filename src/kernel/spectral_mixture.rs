//! The spectral mixture kernel, as an expression of simpler ones.

use super::{Constant, Cosine, Hyperparameter, Kernel, Product, Rbf, Sum};

/// One peak in the spectrum of a [`spectral_mixture`].
#[derive(Debug, Clone)]
pub struct SpectralComponent(Product);

impl SpectralComponent {
    /// A component for inputs with one column.
    pub fn new(
        variance: impl Into<Hyperparameter>,
        length_scale: impl Into<Hyperparameter>,
        period: impl Into<Hyperparameter>,
    ) -> Self {
        Self(Constant::new(variance) * Rbf::new(length_scale) * Cosine::new(period))
    }

    /// A component with a length scale and a period for each column.
    pub fn ard(
        variance: impl Into<Hyperparameter>,
        length_scales: impl IntoIterator<Item: Into<Hyperparameter>>,
        periods: impl IntoIterator<Item: Into<Hyperparameter>>,
    ) -> Self {
        let waves = periods
            .into_iter()
            .enumerate()
            .map(|(column, period)| Cosine::new(period).on_columns(&[column]));
        Self(waves.fold(Constant::new(variance) * Rbf::ard(length_scales), |product, wave| {
            product * wave
        }))
    }
}

/// k = Σ variance · Πₖ exp(−(aₖ − bₖ)²/2ℓₖ²) cos(2π(aₖ − bₖ)/periodₖ), over the components.
///
/// Each component is an oscillation that stays in phase for about a length scale. A fit starts their
/// periods from the peaks of the data's periodogram.
pub fn spectral_mixture(components: impl IntoIterator<Item = SpectralComponent>) -> Sum {
    Sum::new(components.into_iter().map(|component| component.0))
}
