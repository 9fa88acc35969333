//! Kernels that depend on the inner product a·b alone.

use super::markov::{MarkovForm, Primitive};
use super::pairs::sum_over_coordinates;
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Hyperparameter, Kernel, Kind, Points, Variance};
use crate::error::{Result, require};
use crate::numerics::simd;

/// k = variance · a·b.
///
/// Its functions are planes through the origin; add a [`Constant`](super::Constant) for an intercept.
#[derive(Debug, Clone)]
pub struct Linear {
    variance: Hyperparameter,
}

/// k = (a·b + offset)^degree.
///
/// Its functions are polynomials of that degree. The degree is not fitted.
#[derive(Debug, Clone)]
pub struct Polynomial {
    degree: u32,
    offset: Hyperparameter,
}

impl Linear {
    /// The kernel whose slopes have this variance.
    pub fn new(variance: impl Into<Hyperparameter>) -> Self {
        Self { variance: variance.into().named("variance", Kind::Variance) }
    }

    #[inline(always)]
    fn at(&self, dot: f64) -> Response {
        let value = self.variance.value() * dot;
        Response { value, slope: self.variance.value(), derivative: value }
    }
}

impl Polynomial {
    const MAX_DEGREE: u32 = 64;

    /// The kernel of this degree, from 1 to 64, and offset.
    pub fn new(degree: u32, offset: impl Into<Hyperparameter>) -> Self {
        Self { degree, offset: offset.into().named("offset", Kind::Offset) }
    }

    #[inline(always)]
    fn at(&self, dot: f64) -> Response {
        let base = dot + self.offset.value();
        // Squaring a fixed number of times vectorises, where `powi` is a call.
        let (mut lower_power, mut square) = (1.0, base);
        for bit in 0..Self::MAX_DEGREE.ilog2() {
            lower_power *= if self.degree.wrapping_sub(1) >> bit & 1 == 1 { square } else { 1.0 };
            square *= square;
        }
        let slope = f64::from(self.degree) * lower_power;
        Response { value: lower_power * base, slope, derivative: slope * self.offset.value() }
    }
}

/// A kernel at one inner product.
struct Response {
    value: f64,
    /// With respect to the inner product.
    slope: f64,
    /// With respect to the log of the one hyperparameter.
    derivative: f64,
}

fn fill_inner_products(a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
    sum_over_coordinates(a, b, tile, |_| 1.0, |a, b, _, _| a * b);
}

fn squared_norm(point: &[f64]) -> f64 {
    point.iter().map(|x| x * x).sum()
}

/// Writes the tile methods from the kernel's `at`.
macro_rules! tiles_from_response {
    () => {
        fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
            fill_inner_products(a, b, tile);
            simd::update(
                tile,
                #[inline(always)]
                |dot, _| self.at(dot).value,
            );
        }

        fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
            let mut tile = vec![0.0; weights.len()];
            fill_inner_products(a, b, &mut tile);
            let [value, derivative] = simd::update_and_sum(
                &mut tile,
                weights,
                #[inline(always)]
                |&mut dot, weight, _| {
                    let k = self.at(dot);
                    [weight * k.value, weight * k.derivative]
                },
            );
            sums[0] += derivative;
            value
        }

        fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
            points.for_each(|i, a| {
                out[i] = Variance { signal: self.at(squared_norm(a)).value, noise: 0.0 }
            });
        }

        fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
            points.for_each(|i, a| {
                sums[0] += weights[i].signal * self.at(squared_norm(a)).derivative
            });
        }

        fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
            a.for_each(|i, a| {
                simd::add_scaled(sums, weights[i] * self.at(simd::dot(a, query)).slope, a)
            });
        }
    };
}

impl Kernel for Linear {
    pairwise_from_tiles!();
    tiles_from_response!();
    hyperparameters!(variance);

    fn markov_form(&self) -> Option<MarkovForm> {
        Some(MarkovForm::of(Primitive::Linear { variance: self.variance.value() }))
    }
}

impl Kernel for Polynomial {
    pairwise_from_tiles!();
    tiles_from_response!();
    hyperparameters!(offset);

    fn settings(&self) -> Vec<f64> {
        vec![self.degree.into()]
    }

    fn validate(&self, _: usize) -> Result<()> {
        let valid = (1..=Self::MAX_DEGREE).contains(&self.degree);
        require(valid, "the degree of Polynomial", self.degree.into(), "from 1 to 64")
    }
}
