//! The constant kernel.

use super::markov::{MarkovForm, Primitive};
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Hyperparameter, Kernel, Kind, Points, Variance};
use crate::numerics::simd;

/// k = variance.
///
/// As a factor it sets the size of the signal. As a term it adds an unknown offset.
#[derive(Debug, Clone)]
pub struct Constant {
    variance: Hyperparameter,
}

impl Constant {
    /// The kernel with this value: a variance, in the squared units of y.
    pub fn new(variance: impl Into<Hyperparameter>) -> Self {
        Self { variance: variance.into().named("variance", Kind::Variance) }
    }
}

impl Kernel for Constant {
    pairwise_from_tiles!();
    hyperparameters!(variance);

    fn markov_form(&self) -> Option<MarkovForm> {
        Some(MarkovForm::of(Primitive::Constant { variance: self.variance.value() }))
    }

    fn uniform_value(&self) -> Option<f64> {
        Some(self.variance.value())
    }

    fn fill(&self, _: Points<'_>, _: Points<'_>, tile: &mut [f64]) {
        tile.fill(self.variance.value());
    }

    fn contract(&self, _: Points<'_>, _: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let total = self.variance.value() * simd::sum(weights);
        sums[0] += total;
        total
    }

    fn has_uniform_diagonal(&self) -> bool {
        true
    }

    fn fill_diagonal(&self, _: Points<'_>, out: &mut [Variance]) {
        out.fill(Variance { signal: self.variance.value(), noise: 0.0 });
    }

    fn contract_diagonal(&self, _: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        sums[0] += self.variance.value() * weights.iter().map(|weight| weight.signal).sum::<f64>();
    }

    fn contract_query(&self, _: Points<'_>, _: &[f64], _: &[f64], _: &mut [f64]) {}
}
