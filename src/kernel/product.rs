//! Products of kernels.

use super::markov::MarkovForm;
use super::operands::{Operand, Operands, total};
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Geometry, Hyperparameter, Kernel, Points, Variance, expression};
use crate::error::Result;
use crate::numerics::simd;

/// k = k₁ · k₂ · …, high only where every factor is. `*` builds one.
#[derive(Debug, Clone)]
pub struct Product {
    pub(super) operands: Operands,
}

const ONE: Variance = Variance { signal: 1.0, noise: 0.0 };

/// The variance of a product. Whatever involves either factor's noise is noise.
fn times(a: Variance, b: Variance) -> Variance {
    Variance {
        signal: a.signal * b.signal,
        noise: a.noise * (b.signal + b.noise) + a.signal * b.noise,
    }
}

impl Product {
    /// The product of these kernels. A factor that is itself a product contributes its own factors.
    pub fn new(factors: impl IntoIterator<Item: Into<Box<dyn Kernel>>>) -> Self {
        Self { operands: expression::flatten(factors, |product: Self| product.operands) }
    }

    /// The factors, in the order written.
    #[must_use]
    pub fn factors(&self) -> &[Box<dyn Kernel>] {
        self.operands.kernels()
    }

    /// The product of the uniform factors, but for the one at `skipped`.
    fn uniform_part(&self, skipped: Option<usize>) -> f64 {
        let kept = self.factors().iter().enumerate().filter(|(i, _)| Some(*i) != skipped);
        kept.filter_map(|(_, factor)| factor.uniform_value()).product()
    }

    /// The product rule: visits each varying factor with the weights times the other varying ones.
    /// It never divides, as a factor may be 0.
    fn for_each_varying(
        &self,
        a: Points<'_>,
        b: Points<'_>,
        weights: &[f64],
        mut visit: impl FnMut(&Operand<'_>, &[f64]),
    ) {
        let varying: Vec<_> =
            self.operands.iter().filter(|factor| factor.kernel.uniform_value().is_none()).collect();
        if let [only] = &varying[..] {
            return visit(only, weights);
        }
        let mut tiles = vec![vec![0.0; weights.len()]; varying.len()];
        varying.iter().zip(&mut tiles).for_each(|(factor, tile)| factor.kernel.fill(a, b, tile));
        let mut scaled = weights.to_vec();
        for (i, factor) in varying.iter().enumerate() {
            scaled.copy_from_slice(weights);
            for tile in tiles[..i].iter().chain(&tiles[i + 1..]) {
                simd::run(
                    #[inline(always)]
                    || scaled.iter_mut().zip(tile).for_each(|(weight, value)| *weight *= value),
                );
            }
            visit(factor, &scaled);
        }
    }
}

impl Kernel for Product {
    pairwise_from_tiles!();
    hyperparameters!(of operands);

    fn markov_form(&self) -> Option<MarkovForm> {
        self.operands.markov_form(MarkovForm::one(), MarkovForm::times)
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        // A factor of 0, such as the signal of noise, hides all the others.
        let factors = if self.uniform_value().is_some() { &[] } else { self.factors() };
        Geometry::of_product(factors, typical)
    }

    fn validate(&self, columns: usize) -> Result<()> {
        self.operands.validate(columns)
    }

    fn uniform_value(&self) -> Option<f64> {
        let values = self.factors().iter().map(|factor| factor.uniform_value());
        values.clone().product::<Option<f64>>().or_else(|| values.flatten().find(|&it| it == 0.0))
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        self.operands.fill_combined(a, b, tile, 1.0, |a, b| a * b);
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        // A factor of 0, such as noise, stays 0 whatever its logarithmic hyperparameters are.
        if weights.is_empty() || self.uniform_value() == Some(0.0) {
            return 0.0;
        }
        let mut unscaled = vec![0.0; sums.len()];
        let mut total = None;
        self.for_each_varying(a, b, weights, |factor, weights| {
            total = Some(factor.kernel.contract(a, b, weights, &mut unscaled[factor.span.clone()]));
        });
        let total = total.unwrap_or_else(|| simd::sum(weights));
        let scale = self.uniform_part(None);
        simd::add_scaled(sums, scale, &unscaled);
        // To a uniform factor all pairs are alike, so one pair can carry the whole weight.
        for (i, factor) in self.operands.iter().enumerate() {
            if factor.kernel.uniform_value().is_some() {
                let weight = total * self.uniform_part(Some(i));
                factor.kernel.contract(
                    a.rows(0..1),
                    b.rows(0..1),
                    &[weight],
                    &mut sums[factor.span],
                );
            }
        }
        scale * total
    }

    fn has_uniform_diagonal(&self) -> bool {
        self.operands.have_uniform_diagonals()
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        self.operands.fill_combined_diagonal(points, out, ONE, times);
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        if points.len() > 1 && self.has_uniform_diagonal() {
            return self.contract_diagonal(points.rows(0..1), &[total(weights)], sums);
        }
        let mut diagonals = vec![weights.to_vec(); self.factors().len()];
        self.factors()
            .iter()
            .zip(&mut diagonals)
            .for_each(|(factor, out)| factor.fill_diagonal(points, out));
        for (i, factor) in self.operands.iter().enumerate() {
            let mut scaled = weights.to_vec();
            for diagonal in diagonals[..i].iter().chain(&diagonals[i + 1..]) {
                for (weight, other) in scaled.iter_mut().zip(diagonal) {
                    weight.signal = weight.signal * other.signal + weight.noise * other.noise;
                    weight.noise *= other.signal + other.noise;
                }
            }
            factor.kernel.contract_diagonal(points, &scaled, &mut sums[factor.span]);
        }
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let mut unscaled = vec![0.0; sums.len()];
        self.for_each_varying(a, Points::single(query), weights, |factor, weights| {
            factor.kernel.contract_query(a, query, weights, &mut unscaled);
        });
        simd::add_scaled(sums, self.uniform_part(None), &unscaled);
    }
}
