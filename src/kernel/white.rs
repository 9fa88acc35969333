//! White noise.

use super::markov::MarkovForm;
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Hyperparameter, Kernel, Kind, Points, Variance};

/// Independent noise of one variance on every observation.
///
/// It is in the training data's variance and in a prediction's observation variance, and nowhere
/// else: its [`value`](Kernel::value) is 0 even for two equal points.
#[derive(Debug, Clone)]
pub struct White {
    variance: Hyperparameter,
}

impl White {
    /// Noise of this variance, in the squared units of y.
    pub fn new(variance: impl Into<Hyperparameter>) -> Self {
        Self { variance: variance.into().named("variance", Kind::Noise) }
    }
}

impl Kernel for White {
    pairwise_from_tiles!();
    hyperparameters!(variance);

    fn markov_form(&self) -> Option<MarkovForm> {
        Some(MarkovForm::default())
    }

    fn uniform_value(&self) -> Option<f64> {
        Some(0.0)
    }

    fn fill(&self, _: Points<'_>, _: Points<'_>, tile: &mut [f64]) {
        tile.fill(0.0);
    }

    fn contract(&self, _: Points<'_>, _: Points<'_>, _: &[f64], _: &mut [f64]) -> f64 {
        0.0
    }

    fn has_uniform_diagonal(&self) -> bool {
        true
    }

    fn fill_diagonal(&self, _: Points<'_>, out: &mut [Variance]) {
        out.fill(Variance { signal: 0.0, noise: self.variance.value() });
    }

    fn contract_diagonal(&self, _: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        sums[0] += self.variance.value() * weights.iter().map(|weight| weight.noise).sum::<f64>();
    }

    fn contract_query(&self, _: Points<'_>, _: &[f64], _: &[f64], _: &mut [f64]) {}
}
