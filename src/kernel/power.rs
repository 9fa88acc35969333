//! A kernel to a power.

use super::operands::Operands;
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Geometry, Hyperparameter, Kernel, Points, Variance};
use crate::error::{Result, require};

use crate::numerics::simd::{self, Math};

/// k = k₁^exponent, for a fixed exponent of at least 0.05. [`Kernel::pow`] builds one.
///
/// A whole exponent always gives a valid kernel. A fractional one needs k₁ ≥ 0, and is valid for
/// some kernels only, such as the RBF and the rational quadratic.
#[derive(Debug, Clone)]
pub struct Power {
    pub(super) operands: Operands,
    pub(super) exponent: f64,
}

impl Power {
    /// `base` to the power `exponent`.
    pub fn new(base: impl Into<Box<dyn Kernel>>, exponent: f64) -> Self {
        Self { operands: Operands::new([base.into()]), exponent }
    }

    pub(super) fn base(&self) -> &dyn Kernel {
        &*self.operands.kernels()[0]
    }

    /// The weights that the chain rule hands to the base, and Σ weight × k.
    fn chain(&self, a: Points<'_>, b: Points<'_>, weights: &[f64]) -> (Vec<f64>, f64) {
        let mut tile = vec![0.0; weights.len()];
        self.base().fill(a, b, &mut tile);
        let exponent = Exponent::new(self.exponent);
        let [total] = simd::update_and_sum(
            &mut tile,
            weights,
            #[inline(always)]
            |entry, weight, math| {
                let base = *entry;
                let power = exponent.raise(base, math);
                *entry = weight * exponent.slope(base, power);
                [weight * power]
            },
        );
        (tile, total)
    }
}

#[derive(Clone, Copy)]
struct Exponent {
    value: f64,
    /// (−1)^value: NaN unless it is whole.
    sign_if_negative: f64,
}

impl Exponent {
    fn new(value: f64) -> Self {
        Self { value, sign_if_negative: (-1f64).powf(value) }
    }

    #[inline(always)]
    fn raise(self, base: f64, math: Math) -> f64 {
        // Adding 0 · base carries a NaN or an overflow in the base through.
        let size = math.exp(self.value * math.ln(base.abs())) + 0.0 * base;
        let signed = if base < 0.0 { self.sign_if_negative * size } else { size };
        if base.abs() < f64::MIN_POSITIVE { 0.0 } else { signed }
    }

    /// The derivative at `base`, whose power is `power`. A base that underflowed to 0 has derivatives
    /// that did too, so an infinite slope there counts as 0.
    #[inline(always)]
    fn slope(self, base: f64, power: f64) -> f64 {
        let at_zero = if self.value == 1.0 { 1.0 } else { 0.0 };
        if base.abs() < f64::MIN_POSITIVE { at_zero } else { self.value * power / base }
    }
}

impl Kernel for Power {
    pairwise_from_tiles!();
    hyperparameters!(of operands);

    fn settings(&self) -> Vec<f64> {
        vec![self.exponent]
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        self.base().geometry(typical)
    }

    fn validate(&self, columns: usize) -> Result<()> {
        // A smaller one would lift values that have underflowed to 0 back above rounding error.
        let valid = (0.05..=f64::MAX).contains(&self.exponent);
        require(valid, "the exponent of a kernel", self.exponent, "finite and at least 0.05")?;
        self.operands.validate(columns)
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        self.base().fill(a, b, tile);
        let exponent = Exponent::new(self.exponent);
        simd::update(
            tile,
            #[inline(always)]
            |base, math| exponent.raise(base, math),
        );
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let (weights, total) = self.chain(a, b, weights);
        self.base().contract(a, b, &weights, sums);
        total
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        self.base().fill_diagonal(points, out);
        let exponent = Exponent::new(self.exponent);
        for variance in out {
            // The noise is (s + n)ᵖ − sᵖ, in a form that keeps the digits of a small n.
            let Variance { signal, noise } = *variance;
            let share = if noise == 0.0 {
                0.0
            } else {
                -(-self.exponent * (noise / signal).ln_1p()).exp_m1()
            };
            *variance = Variance {
                signal: exponent.raise(signal, Math::default()),
                noise: share * exponent.raise(signal + noise, Math::default()),
            };
        }
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        let mut chained = weights.to_vec();
        self.base().fill_diagonal(points, &mut chained);
        let exponent = Exponent::new(self.exponent);
        let slope = |base| exponent.slope(base, exponent.raise(base, Math::default()));
        for (entry, weight) in chained.iter_mut().zip(weights) {
            let (latent, observed) = (slope(entry.signal), slope(entry.signal + entry.noise));
            let signal = weight.signal * latent + weight.noise * (observed - latent);
            *entry = Variance { signal, noise: weight.noise * observed };
        }
        self.base().contract_diagonal(points, &chained, sums);
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let (weights, _) = self.chain(a, Points::single(query), weights);
        self.base().contract_query(a, query, &weights, sums);
    }
}
